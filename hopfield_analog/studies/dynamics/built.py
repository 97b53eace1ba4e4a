"""Equilibria of a circuit whose op-amps have states of their own."""

import numpy as np
from scipy.optimize import root

from hopfield_analog.model.arrays import Array
from hopfield_analog.model.system import System
from hopfield_analog.studies.dynamics.stability import Spectrum, by_real_part
from hopfield_analog.studies.dynamics.steady import time_scale

MOST_STATES = 400
_SOLVED = 1e-7


def full_equilibrium(system: System, voltages: Array, time: float = 0.0) -> tuple[Array, Spectrum] | None:
    """The full state at rest near these node voltages, and its eigenvalues. None if there is none."""
    state = system.initial_state(voltages)
    scale = np.maximum(np.abs(state), system.state_scale(voltages, time_scale(system.network)))
    # Each state's own rate brings fast and slow equations to one size.
    rates = np.abs(system.jacobian(time, state)) @ scale + scale / time_scale(system.network)
    found = root(
        lambda x: system.derivative(time, x * scale) / rates,
        state / scale,
        jac=lambda x: system.jacobian(time, x * scale) * scale / rates[:, None],
        method="lm",
        tol=1e-14,
    )
    state = found.x * scale
    jacobian = system.jacobian(time, state)
    remaining = np.linalg.lstsq(jacobian * scale / rates[:, None], found.fun, rcond=1e-14)[0]
    if max(np.max(np.abs(remaining)), np.max(np.abs(found.fun))) > _SOLVED:
        return None
    return state, by_real_part(np.linalg.eigvals(jacobian))
