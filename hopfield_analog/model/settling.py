"""When a run has settled. The kernel compiles these constants in."""

import numpy as np

from hopfield_analog.model.arrays import Array

BAND = 0.01  # of a node's scale
SETTLED_SHARE_OF_RUN = 0.9
QUIETEST_NODE = 1e-3  # of the loudest
SMALLEST_SCALE = 1e-12  # V


def node_scales(voltages: Array) -> Array:
    """(N,) each node's largest abs(n), with a floor for one that barely moves."""
    peaks = np.max(np.abs(voltages), axis=0)
    return np.maximum(peaks, max(QUIETEST_NODE * np.max(peaks), SMALLEST_SCALE))


def settling_time(time: Array, voltages: Array) -> float | None:
    """From when every node stays within the band around its last value; None if only near the end."""
    band = BAND * node_scales(voltages)
    moving = np.flatnonzero(np.any(np.abs(voltages - voltages[-1]) > band, axis=1))
    settled = float(time[moving[-1] + 1] if len(moving) else time[0])
    return settled if settled - time[0] <= SETTLED_SHARE_OF_RUN * np.ptp(time) else None
