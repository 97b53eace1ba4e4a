"""A broken ngspice is played by a script, which wraps the real one where it needs real output."""

import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

import hopfield_analog as ha

SPEC = ha.example("two_neurons")


@pytest.fixture
def fake_ngspice(tmp_path, monkeypatch):
    real = shutil.which("ngspice")

    def install(script):
        program = tmp_path / "bin" / "ngspice"
        program.parent.mkdir()
        program.write_text("#!/bin/sh\n" + script.replace("REAL", f'{real} "$@"') + "\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")

    return install


def is_gone(pid_file):
    try:
        process = psutil.Process(int(pid_file.read_text()))
        for _ in range(100):
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.05)
    except psutil.NoSuchProcess:
        return True
    return False


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("kill -SEGV $$", r"crashed \(signal 11\)"),
        ("echo 'Error: no memory' >&2; exit 1", "exit status 1.*no memory"),
        ("exit 0", "wrote no results"),
        ("echo rubbish > out.raw", "cannot be used"),
        ("REAL; head -c 9000 out.raw > cut; mv cut out.raw", "cut short"),
        ("sed 's/^.tran .*/.tran 0.1 7/' circuit.cir > c; mv c circuit.cir; REAL", "cut short.* 7 s of 20 s"),
        ("sed 's/^.tran/.save v(x1)\\n&/' circuit.cir > c; mv c circuit.cir; REAL", "no node x2"),
    ],
)
def test_a_bad_run_is_an_engine_error_with_its_cause(fake_ngspice, script, cause):
    fake_ngspice(script)
    with pytest.raises(ha.EngineError, match=cause):
        ha.simulate(SPEC, "spice")


def test_a_hung_ngspice_is_stopped(fake_ngspice, tmp_path):
    fake_ngspice(f"sleep 300 & echo $! > {tmp_path}/pid; wait")
    with pytest.raises(ha.EngineError, match="hung"):
        ha.simulate(ha.load(SPEC, {"simulation.timeout": "1s"}), "spice")
    assert is_gone(tmp_path / "pid")


def test_without_ngspice_the_ode_works_and_spice_exits_3(command):
    assert command("simulate", SPEC, PATH="").returncode == 0
    failed = command("compare", SPEC, PATH="")
    assert failed.returncode == 3
    assert "ngspice is not installed" in failed.stderr


def test_the_users_ngspice_settings_change_nothing(tmp_path, monkeypatch):
    clean = ha.simulate(SPEC, "spice")
    (tmp_path / ".spiceinit").write_text("option method=gear\nset filetype=ascii\n")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("SPICE_ASCIIRAWFILE", "1")
    assert (ha.simulate(SPEC, "spice").voltages == clean.voltages).all()


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_nothing_and_keeps_the_old_file(fake_ngspice, tmp_path, interruption):
    fake_ngspice(f"echo $$ > {tmp_path}/new; mv {tmp_path}/new {tmp_path}/pid; exec sleep 300")
    work = tmp_path / "work"
    work.mkdir()
    (work / "out.csv").write_text("precious")
    process = subprocess.Popen(
        [sys.executable, "-m", "hopfield_analog", "simulate", SPEC, "--engine", "spice", "-o", "out.csv"],
        cwd=work,
        env={**os.environ, "TMPDIR": str(work)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not (tmp_path / "pid").exists() and process.poll() is None:
        time.sleep(0.05)
    time.sleep(1)
    process.send_signal(interruption)
    assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 128 + interruption
    assert is_gone(tmp_path / "pid")
    assert {path.name: path.read_text() for path in work.iterdir()} == {"out.csv": "precious"}
