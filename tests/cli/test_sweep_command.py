import csv
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from shutil import which

import psutil
import pytest

import hopfield_analog as ha
from hopfield_analog.cli.app import app

PAIR = Path("circuits/two_neurons.yaml").resolve()
DRIVEN = Path("circuits/driven.yaml").resolve()


@pytest.fixture
def run_here(tmp_path, monkeypatch, capsys):
    """The command in this process, which has the libraries loaded already. Gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        app(["sweep", *map(str, arguments)], standalone_mode=False)
        return capsys.readouterr()

    return run


def test_a_sweep_gives_json_a_table_and_a_plot_and_leaves_nothing_else(run_here, tmp_path):
    done = run_here(PAIR, "--vary", "amplifier.gain=1.4..14:25", "-o", "t.csv", "--plot", "p.png", "--json")
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert list(rows[0]) == ["amplifier.gain", "settling_time", "energy", "n1", "n2", "a1", "a2"]
    assert float(rows[-1]["a1"]) == pytest.approx(0.970183221, abs=1e-7)
    assert [run["outputs"][0] for run in json.loads(done.out)["table"]] == [float(r["a1"]) for r in rows]
    assert {file.name for file in tmp_path.iterdir()} == {"t.csv", "p.png"}


def test_a_bifurcation_table_has_a_row_for_each_peak(run_here, tmp_path):
    vary = "network.W[1][1]=network.W[2][2]=[0.5, 0.6]"
    done = run_here(DRIVEN, "--vary", vary, "--bifurcation", "--neuron", 2, "-o", "t.csv")
    assert "distinct peaks" in done.out
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert header == ["network.W[1][1]=network.W[2][2]", "peak_n2"]
    assert len(rows) in (6, 7, 8)  # 3.75 cycles of the drive in each run's second half


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--vary", "amplifier.gain"], "not KEY=VALUES"),
        (["--vary", "seed=1..2", "--vary", "seed=3..4"], "varied twice"),
        (["--vary", "seed=1..2", "-o", "t.xlsx"], "must end in"),
        (["--vary", "seed=1..2", "-o", "t.csv", "--checkpoint", "t.csv"], "a name of its own"),
    ],
)
def test_bad_input_gets_its_cause(run_here, arguments, message):
    with pytest.raises(ha.InputError, match=message):
        run_here(PAIR, *arguments)


def test_a_missing_ngspice_exits_3(command):
    done = command("sweep", PAIR, "--vary", "seed=1..9", "--engine", "spice", PATH="")
    assert (done.returncode, done.stdout) == (3, "")
    assert "ngspice is not installed" in done.stderr


def test_a_stopped_sweep_leaves_no_ngspice_and_resumes(run_here, tmp_path):
    stops = "simulation.stop=[1ms, 2ms, 10ms]"
    arguments = ["sweep", str(DRIVEN), "--vary", stops, "--engine", "spice", "-o", "t.csv"]
    line, kept = [sys.executable, "-m", "hopfield_analog", *arguments], tmp_path / "t.csv.partial"
    # An ngspice that never ends the longest run, so that the signal finds it at work.
    (tmp_path / "ngspice").write_text(
        f'#!/bin/sh\ngrep -q "^.tran.* 0.01 " circuit.cir && exec sleep 100\nexec {which("ngspice")} "$@"\n'
    )
    (tmp_path / "ngspice").chmod(0o755)
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    # A shell's background job inherits an ignored SIGINT.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), "env": environment}
    with psutil.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, text=True, **options) as process:
        while not (kept.exists() and kept.read_text().count("\n") == 2 and (children := process.children())):
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert "give the same command to resume" in process.stderr.read()
    assert process.returncode == 128 + signal.SIGINT
    assert not any(child.is_running() for child in children)
    assert "resumed: 2 of 3 runs" in run_here(*arguments[1:]).err
    assert len((tmp_path / "t.csv").read_text().splitlines()) == 4
    assert not kept.exists()
