from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

import hopfield_analog as ha

RANDOM = np.random.default_rng(1)
LEFT, RIGHT, EXTRA = RANDOM.normal(size=(6, 2)), RANDOM.normal(size=(2, 6)), RANDOM.normal(size=6)
MATRIX = LEFT @ RIGHT + np.diag(EXTRA)
FORMS = [ha.DenseWeights(MATRIX), ha.SparseWeights(csr_array(MATRIX)), ha.FactoredWeights(LEFT, RIGHT, EXTRA)]
each_form = pytest.mark.parametrize("weights", FORMS, ids=lambda form: type(form).__name__)


@each_form
def test_every_form_acts_as_its_matrix(weights):
    outputs = np.random.default_rng(2).normal(size=(3, 6))
    assert_allclose(weights.product(outputs), outputs @ MATRIX.T)
    assert_allclose(weights.transposed().product(outputs[0]), MATRIX.T @ outputs[0])
    assert_allclose(weights.scaled(EXTRA).dense(), np.diag(EXTRA) @ MATRIX)
    assert_allclose(weights.abs_row_sums, np.abs(MATRIX).sum(axis=1))
    assert_allclose(weights.diagonal(), np.diag(MATRIX))
    rows, columns, values = weights.entries()
    assert_allclose(values, MATRIX[rows, columns])
    assert len(values) == 36
    assert weights.symmetrizer is None


@each_form
def test_the_jacobian_is_the_derivative_of_the_equation(weights):
    spec = {"network": {"type": "weights", "W": MATRIX, "tau": np.arange(1, 7)}, "amplifier": {"gain": 3}}
    network = replace(ha.load(spec).network, weights=weights)
    nudges = 1e-6 * np.eye(6)
    differences = (network.derivative(0, EXTRA + nudges) - network.derivative(0, EXTRA - nudges)).T / 2e-6
    assert_allclose(network.jacobian(0, EXTRA), differences, atol=1e-7)


@pytest.mark.parametrize("density", [1.0, 0.3])
def test_row_scaling_that_makes_the_weights_symmetric_is_found(density):
    random = np.random.default_rng(3)
    upper = np.triu(random.normal(size=(9, 9)) * (random.random((9, 9)) < density))
    skewed = random.uniform(0.1, 10, (9, 1)) * (upper + upper.T)
    weights = ha.DenseWeights(skewed)
    assert not weights.is_symmetric
    balanced = weights.symmetrizer[:, None] * skewed
    assert_allclose(balanced, balanced.T)


@pytest.mark.parametrize(
    "matrix", [[[0, 1], [-1, 0]], [[0, 1], [0, 0]], [[0, 1, 1], [1, 0, 1], [1, 1.000001, 0]]]
)
def test_no_scaling_is_claimed_where_there_is_none(matrix):
    assert ha.DenseWeights(np.array(matrix, dtype=float)).symmetrizer is None


def test_the_cheap_bound_on_row_sums_holds_and_is_close():
    patterns = np.random.default_rng(5).choice([-1.0, 1.0], (9, 600))
    sums = np.abs(patterns.T @ patterns - 9 * np.eye(600)).sum(axis=1)
    bounds = ha.FactoredWeights(patterns.T, patterns, np.full(600, -9.0)).abs_row_bounds
    assert np.all((sums <= bounds) & (bounds < 1.5 * sums))
