"""Time-varying inputs. Both engines take their waves from here."""

from dataclasses import dataclass

import numpy as np

from hopfield_analog.model.arrays import Array


@dataclass(frozen=True)
class Sine:
    amplitude: float
    frequency: float  # Hz
    phase: float = 0.0  # degrees

    @property
    def peak(self) -> float:
        return abs(self.amplitude)

    @property
    def is_constant(self) -> bool:
        return self.amplitude == 0

    def __call__(self, time: float | Array) -> Array:
        return self.amplitude * np.sin(2 * np.pi * self.frequency * np.asarray(time) + np.radians(self.phase))


@dataclass(frozen=True, eq=False)
class PiecewiseLinear:
    """Straight lines between samples, held beyond the ends. A pulse train is written out as one."""

    times: Array  # (K,) s, rising
    values: Array  # (K,)

    @property
    def peak(self) -> float:
        return float(np.max(np.abs(self.values)))

    @property
    def is_constant(self) -> bool:
        return bool(np.all(self.values == self.values[0]))

    def __call__(self, time: float | Array) -> Array:
        return np.asarray(np.interp(time, self.times, self.values))

    def corners(self, stop: float) -> Array:
        """The times inside the run at which the slope changes."""
        slopes = np.concatenate([[0.0], np.diff(self.values) / np.diff(self.times), [0.0]])
        return self.times[(np.diff(slopes) != 0) & (self.times > 0) & (self.times < stop)]


Wave = Sine | PiecewiseLinear


@dataclass(frozen=True, eq=False)
class Input:
    """Adds `into` times the wave to the nodes' currents."""

    into: Array  # (N,) A per unit of the wave
    wave: Wave
    name: str = ""


def pulse_train(low: float, high: float, starts: Array, width: float, rise: float) -> PiecewiseLinear:
    """Pulses as SPICE shapes them: up in `rise`, flat for `width`, down in `rise`."""
    times = (starts[:, None] + np.array([0.0, rise, rise + width, 2 * rise + width])).ravel()
    values = np.tile([low, high, high, low], len(starts)).astype(float)
    distinct = np.diff(times, prepend=-np.inf) > 1e-6 * rise
    return PiecewiseLinear(times[distinct], values[distinct])
