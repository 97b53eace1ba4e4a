import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hopfield_analog as ha

TWO = ha.example("two_neurons")


def test_an_example_is_copied_compared_and_plotted(command, tmp_path):
    assert "demo" in command("examples").stdout
    assert command("examples", "demo").returncode == 0
    done = command("compare", "demo.yaml", "--json", "--plot", "demo.png")
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["suspects"]) == (0, "agree", [])
    assert 0 < result["max_error"] < 1e-4
    assert (tmp_path / "demo.png").read_bytes().startswith(b"\x89PNG")


def test_an_edited_example_is_not_overwritten(command, tmp_path):
    (tmp_path / "demo.yaml").write_text("mine")
    assert command("examples", "demo").returncode == 2
    assert (tmp_path / "demo.yaml").read_text() == "mine"


def test_simulate_writes_the_documented_columns(command, tmp_path):
    changes = ["--set", "amplifier.gain=14", "--set", "readout.matrix=[[1, 1]]"]
    assert command("simulate", TWO, "--engine", "spice", "-o", "t.csv", *changes).returncode == 0
    table = np.genfromtxt(tmp_path / "t.csv", delimiter=",", names=True)
    assert table.dtype.names == ("time", "n1", "n2", "a1", "a2", "energy", "y1")
    assert len(table) == 501
    assert_allclose(list(table[-1]), [20, *[0.970183] * 4, -0.764003, 1.940366], atol=2e-6)


def test_simulate_writes_npz(command, tmp_path):
    assert "fell monotonically  yes" in command("simulate", TWO, "-o", "T.NPZ").stdout
    assert_allclose(np.load(tmp_path / "T.NPZ")["outputs"][0], [0.9, -0.5])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "gone.yaml"], "gone.yaml: no such file"),
        (["simulate", TWO, "--engine", "spise"], "did you mean 'spice'"),
        (["simulate", TWO, "-o", "t.xlsx"], "must end in .csv or .npz"),
        (["simulate", TWO, "--plot", "gone/t.png"], "there is no folder"),
        (["netlist", TWO, "--set", "network.tau=-1"], "--set: network.tau"),
        (["compare", TWO, "--tolerance", "nan"], "tolerance"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(command, arguments, message):
    done = command(*arguments)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr


def test_a_file_that_the_spec_reads_is_not_overwritten(command, tmp_path):
    (tmp_path / "s.yaml").write_text("network: {type: weights, W: W.csv}")
    (tmp_path / "W.csv").write_text("0,1\n1,0\n")
    assert command("simulate", "s.yaml", "-o", "W.csv").returncode == 2
    assert (tmp_path / "W.csv").read_text() == "0,1\n1,0\n"


def test_help_imports_no_heavy_library():
    line = [sys.executable, "-X", "importtime", "-m", "hopfield_analog", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "compare" in done.stdout
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "scipy", "pydantic", "matplotlib", "numba"}


def test_a_reader_that_stops_early_does_not_change_the_exit_status():
    line = [sys.executable, "-m", "hopfield_analog", "simulate", ha.example("two_neurons")]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
