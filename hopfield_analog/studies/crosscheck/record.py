"""What was seen of a circuit, by ngspice or by an instrument."""

from dataclasses import dataclass, replace

import numpy as np

from hopfield_analog.model.arrays import Array, Indices, Mask
from hopfield_analog.model.trace import Steps


@dataclass(frozen=True, eq=False)
class Record:
    """Waveforms in the user's n and a. The column of a node that was not probed is NaN."""

    time: Array  # (K,) s, rising
    voltages: Array  # (K, N) V
    outputs: Array  # (K, N) V
    states: Array | None = None  # (K, S) the System's full state, where it is known
    simulated: bool = False
    """Straight from a simulator: free of noise, and at the solver's own steps."""

    @classmethod
    def of(cls, steps: Steps) -> "Record":
        return cls(steps.time, steps.voltages, steps.outputs, steps.states, simulated=True)

    @property
    def has_voltage(self) -> Mask:
        return np.isfinite(self.voltages[0])

    @property
    def has_output(self) -> Mask:
        return np.isfinite(self.outputs[0])

    @property
    def probed(self) -> Indices:
        return np.flatnonzero(self.has_voltage | self.has_output)

    def between(self, first: float, last: float) -> "Record":
        kept = slice(np.searchsorted(self.time, first), np.searchsorted(self.time, last, side="right"))
        states = None if self.states is None else self.states[kept]
        return replace(
            self,
            time=self.time[kept],
            voltages=self.voltages[kept],
            outputs=self.outputs[kept],
            states=states,
        )


def even_edges(count: int, pieces: int) -> Indices:
    """Indices from 0 to `count` that cut it into at most `pieces` nearly equal parts."""
    return np.unique(np.linspace(0, count, pieces + 1).round().astype(np.intp))


def block_means(values: Array, edges: Indices) -> Array:
    """(B, M) the mean of the rows of `values` between each edge and the next."""
    return np.add.reduceat(values[: edges[-1]], edges[:-1]) / np.diff(edges)[:, None]
