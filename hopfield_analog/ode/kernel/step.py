"""One Runge-Kutta step for all lanes at once, each with its own step size."""

from typing import Any

from hopfield_analog.model.arrays import Array
from hopfield_analog.ode.kernel import curves, tableau
from hopfield_analog.ode.kernel import layout as at
from hopfield_analog.ode.kernel.layout import Settings, Space
from hopfield_analog.ode.kernel.products import FACTORED, Synapses, multiply
from hopfield_analog.ode.kernel.settling import MARK_SPACING, QUIETEST_NODE
from hopfield_analog.ode.kernel.simd import (
    Row,
    filled_like,
    if_less,
    inlined,
    larger,
    magnitude,
    root,
    row,
    smaller,
)
from hopfield_analog.ode.kernel.tableau import COUPLING, NODES, STAGES

_SAFETY = 0.9
_LEAST_GROWTH, _MOST_GROWTH = 0.2, 10.0


@inlined
def attempt(settings: Settings, synapses: Synapses, shared: Array, space: Space) -> None:
    """Leave the step's result in TRIAL, its outputs in OUTPUT, and the verdict in the signals."""
    nodes, signals, size = space.nodes, row(space.signals, 0), settings.size
    for stage in range(1, STAGES):
        _combine(nodes, signals, size, stage)
        if settings.ramp_time > 0:
            _ramp(settings, shared, nodes, signals, stage)
        _amplify(settings, nodes)
        outputs, currents = row(nodes, at.OUTPUT), row(nodes, stage)
        multiply(synapses, space.matrices, size, outputs, row(nodes, at.SCRATCH), currents)
        if synapses.form == FACTORED:
            for i in range(size):
                currents[i] = currents[i] + shared[at.EXTRA_DIAGONAL, i] * outputs[i]
        _currents_to_slopes(nodes, signals, size, stage)
    _estimate_error(nodes, signals, size, settings.rtol)
    _propose_growth(signals)


@inlined
def _combine(nodes: Any, signals: Row, size: int, stage: int) -> None:
    state, trial, step = row(nodes, at.STATE), row(nodes, at.TRIAL), signals[at.STEP]
    a = COUPLING[stage]
    a0, a1, a2, a3, a4, a5 = a[0] * step, a[1] * step, a[2] * step, a[3] * step, a[4] * step, a[5] * step
    for i in range(size):
        change = a0 * row(nodes, 0)[i]
        if stage > 1:
            change = change + a1 * row(nodes, 1)[i]
        if stage > 2:
            change = change + a2 * row(nodes, 2)[i]
        if stage > 3:
            change = change + a3 * row(nodes, 3)[i]
        if stage > 4:
            change = change + a4 * row(nodes, 4)[i]
        if stage > 5:
            change = change + a5 * row(nodes, 5)[i]
        trial[i] = state[i] + change


@inlined
def _ramp(settings: Settings, shared: Array, nodes: Any, signals: Row, stage: int) -> None:
    """Put the steepness at this stage's time in SCRATCH."""
    first, now = row(nodes, at.STEEPNESS), row(nodes, at.SCRATCH)
    progress = smaller(signals[at.RAMP_DONE] + NODES[stage] * signals[at.RAMP_STEP], 1.0)
    factor = progress
    for i in range(settings.size):
        if i == 0 or not settings.ramps_alike:
            factor = curves.exp(progress * shared[at.RAMP_EXPONENT, i])
        now[i] = first[i] * factor


@inlined
def _amplify(settings: Settings, nodes: Any) -> None:
    inputs, outputs = row(nodes, at.TRIAL), row(nodes, at.OUTPUT)
    steepness = row(nodes, at.SCRATCH if settings.ramp_time > 0 else at.STEEPNESS)
    size, middle, half_range = settings.size, settings.middle, settings.half_range
    if settings.has_offset:
        for i in range(size):
            outputs[i] = inputs[i] + row(nodes, at.OFFSET)[i]
        inputs = outputs
    if settings.curve == curves.TANH:
        for i in range(size):
            outputs[i] = middle + half_range * curves.tanh(steepness[i] * inputs[i])
    elif settings.curve == curves.ARCTAN:
        for i in range(size):
            outputs[i] = middle + half_range * curves.arctan(steepness[i] * inputs[i])
    else:
        for i in range(size):
            outputs[i] = middle + half_range * curves.saturating(steepness[i] * inputs[i])


@inlined
def _currents_to_slopes(nodes: Any, signals: Row, size: int, stage: int) -> None:
    slopes, trial = row(nodes, stage), row(nodes, at.TRIAL)
    for source in range(len(nodes) - at.INTO):
        into, wave = row(nodes, at.INTO + source), signals[at.WAVE + source * STAGES + stage]
        for i in range(size):
            slopes[i] = slopes[i] + into[i] * wave
    bias, leak, elastance = row(nodes, at.BIAS), row(nodes, at.LEAK), row(nodes, at.ELASTANCE)
    for i in range(size):
        slopes[i] = (slopes[i] + bias[i] - leak[i] * trial[i]) * elastance[i]


@inlined
def _estimate_error(nodes: Any, signals: Row, size: int, rtol: float) -> None:
    """ERROR is the mean square of the step's error, and SPEED the largest dn/dt, both in tolerances."""
    state, trial, atol = row(nodes, at.STATE), row(nodes, at.TRIAL), row(nodes, at.ATOL)
    step = signals[at.STEP]
    total = speed = filled_like(step, 0.0)
    for i in range(size):
        error = tableau.ERROR[0] * row(nodes, 0)[i]
        for stage in range(1, STAGES):
            error = error + tableau.ERROR[stage] * row(nodes, stage)[i]
        weight = 1.0 / (atol[i] + rtol * larger(magnitude(state[i]), magnitude(trial[i])))
        error = error * step * weight
        total = total + error * error
        speed = larger(magnitude(row(nodes, STAGES - 1)[i]) * weight, speed)
    signals[at.ERROR], signals[at.SPEED] = total * (1 / size), speed


@inlined
def _propose_growth(signals: Row) -> None:
    """A PI controller, error^(-3/16) * previous^(1/32): square roots stand in for the slow `pow`."""
    error = signals[at.ERROR]
    eighth = root(root(root(root(error))))
    sixteenth = root(eighth)
    growth = _SAFETY * if_less(error, 1.0, signals[at.DAMPING], 1.0) / (eighth * sixteenth)
    signals[at.GROWTH] = smaller(larger(growth, _LEAST_GROWTH), _MOST_GROWTH)
    signals[at.DAMPING] = if_less(error, 1.0, larger(root(sixteenth), 0.75), 0.75)


@inlined
def commit(settings: Settings, nodes: Any, signals: Row) -> None:
    """Move the lanes whose step was accepted, and measure how far they are from their last mark."""
    state, trial = row(nodes, at.STATE), row(nodes, at.TRIAL)
    first, last = row(nodes, 0), row(nodes, STAGES - 1)
    peaks, marks = row(nodes, at.PEAK), row(nodes, at.MARK)
    accepted, top = signals[at.ACCEPTED], signals[at.TOP_PEAK]
    floor, moved = QUIETEST_NODE * top, filled_like(top, 0.0)
    for i in range(settings.size):
        voltage = if_less(accepted, 0.5, state[i], trial[i])
        peak = larger(magnitude(voltage), peaks[i])
        state[i], peaks[i], first[i] = voltage, peak, if_less(accepted, 0.5, first[i], last[i])
        top = larger(peak, top)
        moved = larger(magnitude(voltage - marks[i]) - MARK_SPACING * larger(peak, floor), moved)
    signals[at.TOP_PEAK], signals[at.MOVED] = top, moved
    if settings.rest_from < settings.stop:
        _measure_drift(settings, nodes, signals)


@inlined
def _measure_drift(settings: Settings, nodes: Any, signals: Row) -> None:
    """DRIFT is the mean square of the distance from the anchor, in tolerances."""
    state, anchor, atol = row(nodes, at.STATE), row(nodes, at.ANCHOR), row(nodes, at.ATOL)
    total = filled_like(state[0], 0.0)
    for i in range(settings.size):
        drift = (state[i] - anchor[i]) / (atol[i] + settings.rtol * magnitude(state[i]))
        total = total + drift * drift
    signals[at.DRIFT] = total * (1 / settings.size)
