"""When a run settled, as `model.settling` defines it, and whether it has come to rest.

The settling time depends on the last state, so it is found afterwards, from marks: states that are
kept whenever some node has moved by a quarter of the settling band.
"""

import math
from typing import Any

import numpy as np

from hopfield_analog.model.settling import BAND, NEAREST_DISTANCE, QUIETEST_NODE, SMALLEST_SCALE
from hopfield_analog.ode.kernel import layout as at
from hopfield_analog.ode.kernel.layout import Settings, Space
from hopfield_analog.ode.kernel.simd import inlined

MARK_SPACING = BAND / 4
# A run rests while it stays this many tolerances from its anchor; the solver's own jitter is less.
_REST_RADIUS = 3.0


@inlined
def leave_mark(space: Space, size: int, index: int) -> None:
    lane, nodes = space.lanes[index], space.nodes
    slot = np.uint32(lane.marks) % np.uint32(space.history.shape[1])
    for i in range(size):
        space.history[index, slot, i] = nodes[at.MARK, i, index] = nodes[at.STATE, i, index]
    space.history_times[index, slot] = lane.time
    lane.marks += 1


@inlined
def settling_time(space: Space, size: int, index: int) -> float:
    """When the run last entered the band around its present state, or its oldest mark if that is later."""
    lane, nodes, length = space.lanes[index], space.nodes, space.history.shape[1]
    floor = max(QUIETEST_NODE * space.signals[at.TOP_PEAK, index], SMALLEST_SCALE)
    for i in range(size):
        nodes[at.SCRATCH, i, index] = 1 / (BAND * max(nodes[at.PEAK, i, index], floor))
    inside_time, inside = lane.time, 0.0
    for mark in range(lane.marks - 1, max(lane.marks - length, 0) - 1, -1):
        slot = np.uint32(mark) % np.uint32(length)
        time, distance = space.history_times[index, slot], 0.0
        for i in range(size):
            gap = abs(space.history[index, slot, i] - nodes[at.STATE, i, index])
            distance = max(distance, gap * nodes[at.SCRATCH, i, index])
        if distance > 1:
            # The approach is taken as exponential.
            return time + (inside_time - time) * math.log(distance) / math.log(
                distance / max(inside, NEAREST_DISTANCE)
            )
        inside_time, inside = time, distance
    return inside_time


@inlined
def has_rested(settings: Settings, nodes: Any, lane: Any, index: int, drift: float) -> bool:
    """Whether the run has stood still for its slowest time constant since inputs and gain last changed."""
    if lane.time < settings.rest_from:
        return False
    if drift <= _REST_RADIUS**2 and lane.anchor_time <= lane.time:
        return lane.time - lane.anchor_time >= lane.patience
    for i in range(settings.size):
        nodes[at.ANCHOR, i, index] = nodes[at.STATE, i, index]
    lane.anchor_time = lane.time
    return False
