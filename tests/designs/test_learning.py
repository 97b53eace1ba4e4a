from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from hopfield_analog import FactoredWeights, InputError
from hopfield_analog.designs.learning import learn

TEXTBOOK = np.array([[1.0, 1, -1, -1], [1, -1, 1, -1]])


def patterns(count, size, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], (count, size))


def storkey_by_definition(stored):
    size = stored.shape[1]
    weights = np.zeros((size, size))
    for x in stored:
        h = np.zeros((size, size))
        for i, j in product(range(size), repeat=2):
            h[i, j] = sum(weights[i, k] * x[k] for k in range(size) if k not in (i, j))
        weights = weights + (np.outer(x, x) - x[:, None] * h.T - h * x[None, :]) / size
    return weights


DEFINITIONS = {
    "hebb": lambda stored: sum(np.outer(x, x) for x in stored),
    "storkey": storkey_by_definition,
    "projection": lambda stored: stored.T @ np.linalg.solve(stored @ stored.T, stored),
}


@pytest.mark.parametrize("rule", DEFINITIONS)
@pytest.mark.parametrize(("count", "size"), [(1, 5), (4, 21), (9, 14)])
def test_each_rule_gives_the_weights_of_its_definition(rule, count, size):
    stored = patterns(count, size)
    expected = DEFINITIONS[rule](stored)
    assert_allclose(learn(stored, rule, keep_diagonal=True).dense(), expected, atol=1e-12)
    without = learn(stored, rule).dense()
    assert_allclose(without, expected - np.diag(np.diag(expected)), atol=1e-12)
    assert not np.diag(without).any()


def test_the_textbook_memory_has_eigenvalues_4_4_0_0():
    weights = learn(TEXTBOOK, "hebb", keep_diagonal=True).dense()
    assert_allclose(np.linalg.eigvalsh(weights), [0, 0, 4, 4], atol=1e-12)


def test_dependent_patterns_project_onto_their_span():
    independent = np.array([[1.0, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, 1]]).repeat(5, axis=1)
    a, b, c = independent
    stored = np.array([a, b, a, c, -b, b + c - a])
    weights = learn(stored, "projection", keep_diagonal=True).dense()
    assert_allclose(weights, DEFINITIONS["projection"](independent), atol=1e-12)


def test_weights_that_cancel_are_exactly_zero_so_no_resistor_is_built():
    assert np.count_nonzero(learn(TEXTBOOK, "projection").dense()) == 4
    assert not learn(patterns(12, 6), "projection").dense().any()


@pytest.mark.parametrize("rule", DEFINITIONS)
def test_a_large_memory_keeps_only_its_factors(rule):
    weights = learn(patterns(3, 100_000), rule)
    assert isinstance(weights, FactoredWeights)
    assert len(weights.right) <= 6


def test_storkey_far_past_its_capacity_is_refused():
    with pytest.raises(InputError, match="diverges"):
        learn(patterns(2000, 4), "storkey")
