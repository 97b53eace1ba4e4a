"""The Chebyshev method against the order conditions and a closed form."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hopfield_analog as ha
from hopfield_analog.ode.kernel.methods import METHODS


def test_chebyshev_is_of_second_order_and_stable_far_along_the_real_axis():
    method = METHODS["chebyshev"]
    coupling, nodes = np.array(method.coupling), np.array(method.nodes)
    assert_allclose([coupling[-1].sum(), coupling[-1] @ nodes[:-1]], [1, 1 / 2])
    assert_allclose([sum(method.error), method.error @ nodes], 0, atol=1e-14)
    for z in np.linspace(-22.5, -0.01, 200):
        stages = np.linalg.solve(np.eye(6) - z * coupling[:-1], np.ones(6))
        assert abs(1 + z * coupling[-1] @ stages) < 1


def test_chebyshev_follows_a_stiff_linear_network_in_fewer_steps():
    # Within the amplifier's linear range the modes decay at rates 0.1 and 100.
    network = {"type": "weights", "W": [[-49.05, -49.95], [-49.95, -49.05]]}
    spec = {"network": network, "amplifier": {"shape": "saturating"}, "simulation": {"stop": 20}}
    times = np.linspace(0, 20, 7)
    runs = {
        name: ha.simulate_many(spec, [[0.5, -0.4]], rtol=1e-3, times=times, method=name) for name in METHODS
    }
    exact = np.outer(0.45 * np.exp(-0.1 * times), [1, -1]) + 0.05 * np.exp(-100 * times)[:, None]
    assert_allclose(runs["chebyshev"].sampled_voltages[0], exact, atol=2e-3)
    assert runs["chebyshev"].steps[0] < runs["tsitouras"].steps[0] / 4


def test_an_unknown_method_is_refused():
    with pytest.raises(ha.InputError, match="did you mean 'chebyshev'"):
        ha.simulate_many({"network": {"type": "weights", "W": [[0]]}}, 1, method="chebychev")
