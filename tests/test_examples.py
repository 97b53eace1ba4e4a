from pathlib import Path

import pytest

import hopfield_analog as ha

NETLISTS = Path(__file__).parents[1] / "netlists"


@pytest.mark.parametrize("name", ha.examples())
def test_the_engines_agree_on_every_example(name):
    assert ha.compare(ha.example(name)).verdict == ("sensitive" if name == "chaos_circuit" else "agree")


@pytest.mark.parametrize("name", ha.examples())
def test_the_stored_netlist_is_current(name):
    stored = (NETLISTS / f"{name}.cir").read_text(encoding="utf-8")
    assert stored == ha.netlist(ha.example(name)), "run `make netlists`"
