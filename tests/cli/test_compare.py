import json
import re

import pytest

import hopfield_analog as ha
from benchmarks.planted_faults import boundary_spec

TWO = ha.example("two_neurons")


def test_an_edited_export_exits_1_with_its_suspect(command, tmp_path):
    (tmp_path / "x.cir").write_text(re.sub(r"(?m)^RS1_2 a2", "RS1_2 an2", ha.netlist(TWO)))
    done = command("compare", TWO, "--netlist", "x.cir", "--json", "--report", "x.html")
    result = json.loads(done.stdout)
    first = result["suspects"][0]
    assert (done.returncode, result["verdict"]) == (1, "disagree")
    assert (first["neuron"], first["part"], first["source"], first["element"]) == (1, "synapse", 2, "RS1_2")
    assert max(row["error"] for row in result["neurons"]) == result["max_error"]
    # The attractor of the textbook's network.
    assert result["neurons"][0]["final_a_ode"] == pytest.approx(0.572872979, abs=1e-4)
    assert [row["engine"] for row in result["engines"]] == ["ode", "spice"]
    assert result["energy"]["difference"] > 0.01
    assert "RS1_2 an2" in (tmp_path / "x.html").read_text()


def test_sensitive_exits_0(command, tmp_path):
    (tmp_path / "edge.yaml").write_text(json.dumps(boundary_spec()))
    done = command("compare", "edge.yaml")
    assert done.returncode == 0
    assert re.search(r"verdict +sensitive", done.stdout)


def test_a_netlist_that_would_run_commands_is_refused(command, tmp_path):
    block = f".control\nshell touch {tmp_path / 'ran'}\n.endc\n.end"
    (tmp_path / "x.cir").write_text(ha.netlist(TWO).replace(".end", block))
    done = command("compare", TWO, "--netlist", "x.cir")
    assert done.returncode == 2
    assert re.match(r"x\.cir:\d+: '\.control'", done.stderr)
    assert not (tmp_path / "ran").exists()


def test_two_traces_need_no_spec_and_columns_can_be_mapped(command, tmp_path):
    ha.save_trace(ha.simulate(TWO), tmp_path / "ode.csv")
    ha.save_trace(ha.simulate(TWO, "spice"), tmp_path / "spice.csv")
    (tmp_path / "scope.csv").write_text((tmp_path / "spice.csv").read_text().replace("n1,n2", "CH1,CH2"))
    done = command(
        "compare", "--trace", "ode.csv", "--trace", "scope.csv", "--map", "CH1=n1,CH2=n2", "--json"
    )
    assert (done.returncode, json.loads(done.stdout)["verdict"]) == (0, "agree")


def test_one_trace_without_a_spec_exits_2(command):
    done = command("compare", "--trace", "scope.csv")
    assert (done.returncode, done.stdout) == (2, "")
    assert "give the spec" in done.stderr
