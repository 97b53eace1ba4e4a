"""An instrument's noise, estimated from the recording itself."""

from dataclasses import dataclass
from math import comb

import numpy as np

from hopfield_analog.model.arrays import Array

_SEGMENTS = 8
_SEGMENT_SAMPLES = 60
_FEWEST_SAMPLES = 20
_MEDIAN_PER_DEVIATION = 0.6745
# Differences of white noise keep their size as the order rises; those of a signal shrink.
_WHITE = 0.7
_MOST_SAMPLES = 4000  # of a segment


@dataclass(frozen=True, eq=False)
class Noise:
    spread: Array  # (M,) V, the standard deviation of one sample
    span: Array  # (M,) how many samples in a row share their noise
    rounding: Array  # (M,) V, the error of the converter's steps, which no averaging removes

    @classmethod
    def none(cls, channels: int) -> "Noise":
        return cls(np.zeros(channels), np.ones(channels), np.zeros(channels))

    def of_mean(self, samples: float | Array) -> Array:
        """The standard deviation of a mean of this many samples."""
        return self.spread * np.sqrt(np.minimum(1.0, self.span / samples))

    def band(self, count: int, samples: float | Array = 1.0) -> Array:
        """What `count` values, each a mean of `samples`, all stay within."""
        return (2 + np.sqrt(2 * np.log(count + 1))) * self.of_mean(samples) + self.rounding


def estimate_noise(observed: Array, expected: Array, smooth_samples: float) -> Noise:
    """The noise on channels (K, M). The circuit cannot move much within `smooth_samples`."""
    found = [_channel_noise(*pair, smooth_samples) for pair in zip(observed.T, expected.T, strict=True)]
    spread, span = np.array(found).T
    step = np.array([_converter_step(channel) for channel in observed.T])
    # Noise as large as a step dithers it away.
    return Noise(spread, span, np.where(spread < step, step / 2, 0.0))


def _channel_noise(observed: Array, expected: Array, smooth_samples: float) -> tuple[float, float]:
    """Noise of limited bandwidth looks white only in samples taken further apart."""
    spread, span, lag = _white_noise(observed, expected), 1, 2
    while lag <= min(smooth_samples, len(observed) / _SEGMENT_SAMPLES):
        wider = _white_noise(observed[::lag], expected[::lag])
        if wider > 1.3 * spread:
            spread, span = wider, 2 * lag
        lag *= 2
    return spread, span


def _white_noise(observed: Array, expected: Array) -> float:
    if len(observed) < _FEWEST_SAMPLES:
        return 0.0
    count = int(np.clip(len(observed) // _SEGMENT_SAMPLES, 1, _SEGMENTS))
    length = len(observed) // count
    seen, meant = (
        v[: count * length].reshape(count, length)[:, :_MOST_SAMPLES] for v in (observed, expected)
    )
    low, high = (_roughness(seen - meant, order) for order in (3, 6))
    white = high > _WHITE * low
    # Noise is there all along, and in the recording itself, so the quietest segment of either bounds it.
    bound = 2 * min(low.min(), _roughness(seen, 6).min())
    return float(min(np.median(np.minimum(low, 1.1 * high)[white]), bound)) if white.any() else 0.0


def _roughness(segments: Array, order: int) -> Array:
    """For each row, the standard deviation of the white noise that has differences like its own."""
    sizes = np.abs(np.diff(segments, order)) / np.sqrt(comb(2 * order, order))
    typical = np.sort(sizes)[:, [sizes.shape[1] // 2]] / _MEDIAN_PER_DEVIATION
    return np.sqrt(np.mean(np.minimum(sizes, 3 * typical) ** 2, axis=1))


def _converter_step(channel: Array) -> float:
    """The spacing of the levels, if the values keep returning to an evenly spaced set of them."""
    gaps = np.diff(np.unique(channel))
    if not 2 <= len(gaps) < 0.9 * len(channel):
        return 0.0
    step = np.median(gaps[gaps < 1.5 * gaps.min()])
    multiples = gaps[gaps < 4.5 * step] / step
    is_even = len(multiples) >= 2 and np.all(np.abs(multiples - multiples.round()) < 0.2)
    return float(step) if is_even else 0.0
