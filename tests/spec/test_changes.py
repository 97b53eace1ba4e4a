"""`--set`, and the `changes` of `load`."""

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal

import hopfield_analog as ha

CUT = {"network": {"type": "maxcut", "graph": [[1, 2], [2, 3], [1, 3]]}}


@pytest.mark.parametrize("form", ["coo_matrix", "csc_matrix", "dia_matrix", "lil_matrix", "csr_array"])
def test_one_entry_of_a_sparse_matrix_can_be_set(form):
    weights = getattr(scipy.sparse, form)(np.array([[0, 1.0], [2, 0]]))
    spec = ha.load({"network": {"type": "weights", "W": weights}}, {"network.W[1][2]": 7})
    assert_array_equal(spec.network.weights.dense(), [[0, 7], [2, 0]])


def test_a_huge_sparse_matrix_is_not_made_dense():
    with pytest.raises(ha.InputError, match="limit of 20,000 neurons"):
        ha.load({"network": {"type": "weights", "W": scipy.sparse.eye(10**5)}}, {"network.W[1][2]": 7})


def test_a_spec_does_not_follow_later_changes_to_the_callers_values():
    weights, bias = np.eye(2), [1, 2]
    spec = ha.load({"network": {"type": "weights", "W": weights}}, {"network.b": bias})
    weights[0, 1] = bias[0] = 7
    again = ha.load(spec, {"seed": 1}).network
    assert_array_equal(again.weights.dense(), np.eye(2))
    assert_array_equal(again.bias, [1, 2])


def test_a_file_with_one_entry_changed_is_still_protected(command, tmp_path):
    (tmp_path / "W.csv").write_text("0,1\n1,0\n")
    (tmp_path / "s.yaml").write_text("network: {type: weights, W: W.csv}")
    done = command("simulate", "s.yaml", "--set", "network.W[1][2]=3", "-o", "W.csv")
    assert (done.returncode, (tmp_path / "W.csv").read_text()) == (2, "0,1\n1,0\n")


def test_one_end_of_a_designs_ramp_can_be_set():
    own = ha.load(CUT).network.amplifier
    changed = ha.load(CUT, {"amplifier.gain.to[2]": 99}).network.amplifier
    assert_allclose(changed.gain, own.gain)
    assert_allclose(changed.ramp.final, [own.ramp.final[0], 99, own.ramp.final[2]])
    assert changed.ramp.over == own.ramp.over
    with pytest.raises(ha.InputError, match="the gain is a ramp"):
        ha.load(CUT, {"amplifier.gain[2]": 1})
    with pytest.raises(ha.InputError, match=r"gain\.from: this key is missing"):
        ha.load(ha.example("two_neurons"), {"amplifier.gain.to": 9})


def test_a_resistor_typed_as_a_weight_is_refused():
    with pytest.raises(ha.InputError, match="looks like a resistor"):
        ha.load(ha.example("flip_flop"), {"network.T[1][2]": "-10k"})
