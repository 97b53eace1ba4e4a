"""Two sets of waveforms at the same times, and how far apart they are."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hopfield_analog.model.arrays import Array, Indices, Mask
from hopfield_analog.model.settling import node_scales
from hopfield_analog.model.trace import Trace
from hopfield_analog.studies.crosscheck.noise import Noise, estimate_noise
from hopfield_analog.studies.crosscheck.record import Record, block_means, even_edges

_BLOCK_COUNTS = (4, 16, 64)
# Noise under this share of the tolerance does not widen it.
_NEGLIGIBLE_NOISE = 0.2


@dataclass(frozen=True, eq=False)
class Overlay:
    """One channel for each probed neuron: its node voltage, or else its output."""

    time: Array  # (P,) s
    neurons: Indices  # (M,)
    is_output: Mask  # (M,)
    expected: Array  # (P, M) V
    observed: Array  # (P, M) V
    scales: Array  # (M,) V, what an error is a share of
    noise: Noise
    tolerance: float
    """Before any allowance for noise."""
    slack: Array | float = 0.0
    """(P, M) V, the part of a difference that is not held against a channel."""

    @cached_property
    def errors(self) -> Array:
        """(P, M) each difference, as a share of its channel's peak."""
        return np.abs(self._difference) / self.scales

    @property
    def max_error(self) -> float:
        return float(self.errors.max())

    @cached_property
    def tolerances(self) -> Array:
        """(M,) the tolerance, widened by each channel's noise."""
        band = self.noise.band(self.observed.size) / self.scales
        return self.tolerance + np.where(band > _NEGLIGIBLE_NOISE * self.tolerance, band, 0.0)

    @property
    def is_noisy(self) -> bool:
        return bool(np.any(self.tolerances > self.tolerance))

    @cached_property
    def excess(self) -> Array:
        """(P, M) positive where a sample, or the mean of the samples around it, is past what is allowed."""
        excess = self.errors - self.tolerances
        for count in _BLOCK_COUNTS if self.is_noisy else ():
            edges = even_edges(len(self.time), count)
            sizes = np.diff(edges)
            band = self.noise.band(count * len(self.neurons), sizes[:, None])
            beyond = (np.abs(block_means(self._difference, edges)) - band) / self.scales - self.tolerance
            # A mean is known only at its block's end.
            excess[edges[1:] - 1] = np.maximum(excess[edges[1:] - 1], beyond)
        return excess

    @property
    def parting(self) -> tuple[int, int] | None:
        """The first sample that is past the tolerance, and its worst channel."""
        rows = np.flatnonzero(np.any(self.excess > 0, axis=1))
        return (int(rows[0]), int(np.argmax(self.excess[rows[0]]))) if len(rows) else None

    @property
    def _difference(self) -> Array:
        difference = self.observed - self.expected
        return difference - np.clip(difference, -self.slack, self.slack)


def overlay_of_engines(ode: Trace, spice: Trace, tolerance: float) -> Overlay:
    """On the grid and at every step of either engine, so that no difference can hide between two points."""
    from hopfield_analog.spice.resample import resample

    assert ode.steps is not None
    assert ode.steps.curve is not None
    assert spice.steps is not None
    time = np.unique(np.concatenate([ode.time, ode.steps.time, spice.steps.time]))
    time, size = time[time <= ode.time[-1]], ode.network.size
    expected = ode.steps.curve(time)[0]
    observed = resample(spice.steps.time, spice.steps.voltages, time, ode.network.corners(float(time[-1])))
    channels = np.arange(size), np.zeros(size, dtype=bool)
    return Overlay(time, *channels, expected, observed, node_scales(expected), Noise.none(size), tolerance)


def overlay_of_record(ode: Trace, record: Record, tolerance: float) -> Overlay:
    """`ode` is at the record's times."""
    neurons, amplifier = record.probed, ode.network.amplifier
    is_output = ~record.has_voltage[neurons]

    def channels(voltages: Array, outputs: Array) -> Array:
        return np.where(is_output, outputs[..., neurons], voltages[..., neurons])

    expected, observed = channels(ode.voltages, ode.outputs), channels(record.voltages, record.outputs)
    voltage_scales = node_scales(ode.voltages)
    scales = channels(voltage_scales, node_scales(ode.outputs))
    smooth_samples = np.min(ode.network.time_constants) / 10 / np.median(np.diff(record.time))
    noise = Noise.none(len(neurons))
    if not record.simulated:
        noise = estimate_noise(observed, expected, min(smooth_samples, len(record.time) / 200))
    # A steep amplifier magnifies an error that its node is allowed.
    above, below = (
        amplifier.output(ode.voltages + s * tolerance * voltage_scales, ode.time) for s in (1, -1)
    )
    slack = np.where(is_output, np.maximum((above - below)[:, neurons] / 2 - tolerance * scales, 0.0), 0.0)
    return Overlay(record.time, neurons, is_output, expected, observed, scales, noise, tolerance, slack)
