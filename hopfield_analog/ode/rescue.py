"""One of many runs on SciPy: a run that the kernel gave up, or a system that it cannot take."""

import numpy as np

from hopfield_analog.errors import EngineError
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.settling import settling_time
from hopfield_analog.model.system import System
from hopfield_analog.ode.single import integrate

_GRID_VALUES = 2**22
_FEWEST_POINTS, _MOST_POINTS = 21, 501


def rescue_run(
    system: System,
    start: Array,
    stop: float,
    times: Array,
    rtol: float,
    atol: Array | float | None,
    offset: Array | float = 0.0,
) -> tuple[Array, Array, float] | None:
    """Voltages and outputs (P + 1, N) at `times` and then at `stop`, and the settling time or NaN.

    The system's own node voltages are the run's plus `offset`. None if SciPy fails too.
    """
    # A stiff run may settle in a tiny share of its length, which an even grid would not resolve.
    points = int(np.clip(_GRID_VALUES // len(start), _FEWEST_POINTS, _MOST_POINTS))
    shares = np.concatenate([np.linspace(0, 1, points), np.geomspace(1e-12, 1, 2 * points)])
    grid = np.union1d(stop * shares, times)
    # At the same tolerance SciPy's implicit methods are less exact than the kernel.
    rtol = max(rtol / 10, 1e-13)
    state = system.initial_state(start + offset)
    try:
        with np.errstate(all="ignore"):
            atol = rtol * system.state_scale(start + offset, stop) if atol is None else atol
            voltages, outputs = system.observe(grid, integrate(system, state, grid, rtol, atol))
    except (EngineError, ValueError):  # SciPy's answer to an overflow
        return None
    voltages, kept = voltages - offset, np.searchsorted(grid, np.append(times, stop))
    settled = settling_time(grid, voltages)
    return voltages[kept], outputs[kept], np.nan if settled is None else settled
