import csv
import json
from pathlib import Path

import numpy as np

CIRCUITS = Path(__file__).parents[2] / "circuits"


def test_recall_prints_the_contracts_keys(command):
    answer = json.loads(command("recall", CIRCUITS / "memory.yaml", "--json").stdout)
    assert (answer["state"], answer["outcome"], answer["pattern"]) == ([1, 1, -1, -1], "recalled", 1)
    assert np.shape(answer["overlaps"]) == (len(answer["time"]), 2)


def test_recall_draws_the_letter(command, tmp_path):
    changes = ("--set", "network.cue.pattern=T")
    done = command("recall", CIRCUITS / "letters.yaml", "--engine", "discrete", *changes, "--plot", "t.png")
    assert [line[-10:] for line in done.stdout.splitlines()[-10:]] == ["#" * 10] * 2 + ["....##...."] * 8
    assert "pattern name T" in " ".join(done.stdout.split())
    assert (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")


def test_advise_names_the_line_of_a_wrong_pattern(command):
    done = command("advise", CIRCUITS / "memory.yaml", "--set", "network.patterns[2][1]=2")
    assert done.returncode == 2
    assert "network.patterns[2]: bit 1 is 2, which is not a bit" in done.stderr


def test_capacity_takes_its_size_from_a_spec_and_writes_its_points(command, tmp_path):
    options = ("--loads", "2%,0.5", "--noise", "0", "--rules", "hebb,projection", "--sets", 3)
    done = command(
        "capacity", CIRCUITS / "letters.yaml", *options, "--json", "-o", "c.csv", "--plot", "c.svg"
    )
    points = json.loads(done.stdout)["points"]
    assert [(point["patterns"], point["recalled"]) for point in points] == [(2, 1), (50, 0), (2, 1), (50, 1)]
    rows = csv.DictReader((tmp_path / "c.csv").read_text().splitlines())
    assert [float(row["recalled_low"]) for row in rows] == [point["recalled_low"] for point in points]
    assert "0.138 N" in (tmp_path / "c.svg").read_text()
