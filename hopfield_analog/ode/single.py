"""One run of a System through `scipy.integrate.solve_ivp`."""

import warnings
from collections.abc import Callable, Iterator
from itertools import count, pairwise
from typing import Any

import numpy as np
from scipy.integrate import solve_ivp

from hopfield_analog.errors import EngineError
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.system import System
from hopfield_analog.model.trace import Steps, Trace
from hopfield_analog.ode.switching import ExplicitUntilStiff

DEFAULT_RTOL = 1e-10
# LSODA holds a dense matrix whether or not the run is stiff.
_LSODA_STATES = 400
# A stretch this short, in units of the fastest time scale, is done before LSODA reaches a high order.
_SHORT_STRETCH = 30
_CALLS_BETWEEN_CHECKS = 300_000
_MOST_CALLS = 1e10


def run(
    system: System, start: Array, times: Array, rtol: float = DEFAULT_RTOL, keep_steps: bool = False
) -> Trace:
    """The trace at `times`, from node voltages `start` at times[0]."""
    atol = rtol * system.state_scale(start, float(times[-1]))
    states, step_times, step_states = _solve(
        system, system.initial_state(start), times, rtol, atol, keep_steps
    )
    steps = Steps(step_times, *system.observe(step_times, step_states), step_states) if keep_steps else None
    return Trace.of("ode", system.network, times, *system.observe(times, states), steps)


def integrate(system: System, state: Array, times: Array, rtol: float, atol: float | Array) -> Array:
    """(P, S) the states at rising `times`, from the full `state` at times[0]."""
    return _solve(system, state, times, rtol, atol, keep_steps=False)[0]


def _solve(
    system: System, state: Array, times: Array, rtol: float, atol: float | Array, keep_steps: bool
) -> tuple[Array, Array, Array]:
    """The states at `times`, then the solver's own times and states if they are kept."""
    states = np.empty((len(times), len(state)))
    states[0] = state
    step_times, step_states = [times[:1]], [states[:1]]
    corners = system.network.corners(float(times[-1]))
    corners = corners[corners > times[0] + 1e-13 * abs(times[0])]
    for begin, end in pairwise([times[0], *corners, times[-1]]):
        first, last = np.searchsorted(times, [begin, end], side="right")
        wanted = times[first:last]
        if first == last or wanted[-1] < end:
            wanted = np.append(wanted, end)
        options = {"rtol": rtol, "atol": atol, "t_eval": wanted, "dense_output": keep_steps}
        solution = _solve_stretch(system, state, begin, end, options)
        states[first:last] = solution.y.T[: last - first]
        state = solution.y[:, -1]
        if keep_steps:
            step_times.append(solution.sol.ts[1:])
            step_states.append(solution.sol(step_times[-1]).T)
    return states, np.concatenate(step_times), np.concatenate(step_states)


def _solve_stretch(system: System, state: Array, begin: float, end: float, options: dict[str, Any]) -> Any:
    """Integrate between two corners, by the first method that gets there."""
    options = options | {"max_step": system.network.longest_step}
    for method in _methods(system, len(state), end - begin):
        with warnings.catch_warnings(action="ignore"):  # a failure is read from the result
            solution = solve_ivp(_watched(system, begin, end), (begin, end), state, **method, **options)
        if solution.success and np.all(np.isfinite(solution.y)):
            return solution
    raise EngineError(
        f"the ODE solver failed between {begin:g} s and {end:g} s ({solution.message}); "
        "lower the gain or bring the time constants closer together"
    )


def _watched(system: System, begin: float, end: float) -> Callable[[float, Array], Array]:
    """The system's derivative, which gives up on a run that would take days."""
    calls = count(1)

    def derivative(time: float, state: Array) -> Array:
        done = next(calls)
        if done % _CALLS_BETWEEN_CHECKS == 0 and (time - begin) * _MOST_CALLS < (end - begin) * done:
            raise EngineError(
                f"the ODE solver reached only {time:.3g} s of {end:.3g} s in {done:,} evaluations, and would "
                f"need more than {_MOST_CALLS:.0e}; check the unit of simulation.stop, or shorten it"
            )
        return system.derivative(time, state)

    return derivative


def _methods(system: System, states: int, duration: float) -> Iterator[dict[str, Any]]:
    if states > _LSODA_STATES:
        yield {"method": ExplicitUntilStiff, "jac": system.newton_matrix}
        return
    if duration * system.fastest_rate < _SHORT_STRETCH:
        yield {"method": "DOP853", "first_step": duration}
    yield {"method": "LSODA", "jac": system.jacobian}
    yield {"method": "Radau", "jac": system.jacobian}
