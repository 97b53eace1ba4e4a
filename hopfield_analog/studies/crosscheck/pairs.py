"""Two recordings brought to the same times and channels."""

import numpy as np

from hopfield_analog.errors import InputError
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.settling import node_scales
from hopfield_analog.spice.resample import resample
from hopfield_analog.studies.crosscheck.noise import Noise, estimate_noise
from hopfield_analog.studies.crosscheck.overlay import Overlay
from hopfield_analog.studies.crosscheck.recording import Recording


def overlay_of_pair(
    first: Recording, second: Recording, tolerance: float, corners: Array
) -> tuple[Overlay, Array]:
    """The overlay at the coarser recording's times, and (P, M) how far out the interpolation may be."""
    for one, other in ((second, first), (first, second)):
        span = max(other.time[0], 0.0), other.time[-1]
        one.require_span(*span, f"{other.name} covers", "record the same times in both")
    shared = sorted(first.channels.keys() & second.channels.keys(), key=lambda node: "n x a an".find(node[0]))
    if not shared:
        raise InputError(
            f"{second.name}: no column matches one of {first.name}; "
            "name them with --map, or give the spec, which relates x1 to n1"
        )
    nodes = sorted({i: (kind, i) for kind, i in reversed(shared)}.values(), key=lambda node: node[1])
    begins, ends = max(first.time[0], second.time[0], 0.0), min(first.time[-1], second.time[-1])
    time = min((one.time[(one.time >= begins) & (one.time <= ends)] for one in (first, second)), key=len)
    (expected, unsure), (observed, also_unsure) = (
        _at(time, one.time, np.column_stack([one.channels[node] for node in nodes]), corners)
        for one in (first, second)
    )
    noise = Noise.none(len(nodes))
    if not (first.simulated and second.simulated):
        noise = estimate_noise(observed, expected, len(time) / 200)
    neurons, is_output = np.array([i for _, i in nodes]), np.array([kind[0] == "a" for kind, _ in nodes])
    overlay = Overlay(time, neurons, is_output, expected, observed, node_scales(expected), noise, tolerance)
    return overlay, unsure + also_unsure


def _at(time: Array, known: Array, values: Array, corners: Array) -> tuple[Array, Array]:
    """The values at `time`, and a bound on their error: what leaving out every other sample changes."""
    if np.all(np.isin(time, known)):
        return values[np.searchsorted(known, time)], np.zeros((len(time), values.shape[1]))
    half = np.union1d(np.arange(0, len(known), 2), [len(known) - 1])
    fine, coarse = (
        resample(known[kept], values[kept], time, corners) for kept in (np.arange(len(known)), half)
    )
    # The change is nil at the samples that were kept, so take the largest nearby.
    change = np.pad(np.abs(fine - coarse), ((2, 2), (0, 0)))
    return fine, np.max(np.lib.stride_tricks.sliding_window_view(change, 5, axis=0), axis=-1)
