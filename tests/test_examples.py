import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hopfield_analog as ha

NETLISTS = Path(__file__).parents[1] / "netlists"
NUMBER = re.compile(r"(\d+\.?\d*(?:e[-+]?\d+)?)")


@pytest.mark.parametrize("name", ha.examples())
def test_the_engines_agree_on_every_example(name):
    assert ha.compare(ha.example(name)).verdict == ("sensitive" if name == "chaos_circuit" else "agree")


@pytest.mark.parametrize("name", ha.examples())
def test_the_stored_netlist_is_current(name):
    stored = (NETLISTS / f"{name}.cir").read_text(encoding="utf-8")
    old, new = (NUMBER.split(text) for text in (stored, ha.netlist(ha.example(name))))
    assert old[::2] == new[::2], "run `make netlists`"
    # Another processor may round the last digits differently.
    assert_allclose(
        np.array(old[1::2], float), np.array(new[1::2], float), 1e-7, err_msg="run `make netlists`"
    )
