import numpy as np
import pytest


@pytest.fixture
def asymmetric():
    """A spec of four neurons with unequal weights, a bias and a pulse, for the given hardware."""

    def spec(hardware, shape="tanh", span=None, tau=1e-4):
        random = np.random.default_rng(1)
        pulse = {"type": "pulse", "start": 3 * tau, "width": 2 * tau, "high": 0.7}
        return {
            "network": {
                "type": "weights",
                "W": 0.7 * random.normal(size=(4, 4)),
                "b": 0.2 * random.normal(size=4),
                "tau": tau,
            },
            "amplifier": {"shape": shape, "gain": 3, "range": span},
            "initial": {"voltages": random.uniform(-0.3, 0.3, 4)},
            "inputs": [{"into": [1, -0.5, 0, 0], "wave": pulse}],
            "simulation": {"stop": 8 * tau},
            "hardware": hardware,
        }

    return spec


@pytest.fixture
def gap():
    """The largest difference between two traces, each node's as a share of its own peak."""
    return lambda one, other: np.max(np.abs(one.voltages - other.voltages) / np.abs(one.voltages).max(axis=0))


@pytest.fixture
def elements():
    """A netlist's resistors and capacitors, as name -> (node, node, value)."""

    def read(text):
        rows = (line.split() for line in text.split(".ends")[-1].splitlines() if line[:1] in ("R", "C"))
        return {name: (first, second, float(value)) for name, first, second, value in rows}

    return read
