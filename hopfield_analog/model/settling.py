"""When a run has settled. The kernel compiles these constants in."""

import numpy as np

from hopfield_analog.model.arrays import Array, row_blocks

BAND = 0.01  # of a node's scale
SETTLED_SHARE_OF_RUN = 0.9
QUIETEST_NODE = 1e-3  # of the loudest
SMALLEST_SCALE = 1e-12  # V
NEAREST_DISTANCE = 0.1  # bands; a sample nearer than this to the end says little of the approach


def node_scales(*runs: Array) -> Array:
    """(N,) each node's largest abs(n) in voltages (P, N), with a floor for one that barely moves."""
    peaks = np.max([np.maximum(voltages.max(axis=0), -voltages.min(axis=0)) for voltages in runs], axis=0)
    return np.maximum(peaks, max(QUIETEST_NODE * np.max(peaks), SMALLEST_SCALE))


def settling_time(*samples: tuple[Array, Array]) -> float | None:
    """From when every node stays within the band around its last value; None if only near the end.

    Each of the `samples` of the run is its times and voltages. The first ends where the run does.
    """
    last, band = samples[0][1][-1], BAND * node_scales(*(voltages for _, voltages in samples))
    blocks = (voltages[rows] for _, voltages in samples for rows in row_blocks(*voltages.shape))
    distance = np.concatenate([np.max(np.abs(block - last) / band, axis=1) for block in blocks])
    time, order = np.unique(np.concatenate([time for time, _ in samples]), return_index=True)
    order = order[time <= samples[0][0][-1]]
    time = time[: len(order)]
    outside = np.flatnonzero(distance[order] > 1)
    if not len(outside):
        return float(time[0])
    (before, after), (far, near) = (values[outside[-1] :][[0, 1]] for values in (time, distance[order]))
    # The approach is taken as exponential.
    settled = float(before + (after - before) * np.log(far) / np.log(far / max(near, NEAREST_DISTANCE)))
    return settled if settled - time[0] <= SETTLED_SHARE_OF_RUN * np.ptp(time) else None
