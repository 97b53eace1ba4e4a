"""The discrete model of a Network, and its path from a start to a fixed point or a cycle."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from hopfield_analog.discrete import sweeps
from hopfield_analog.errors import KeyedError
from hopfield_analog.model.arrays import Array, Indices, Mask
from hopfield_analog.model.network import Network
from hopfield_analog.model.weights import FactoredWeights, SparseWeights, Weights

Update = Literal["asynchronous", "synchronous"]

MOST_SWEEPS = 10_000
_MOST_VALUES = 20_000_000  # sweeps x neurons
_FEWEST_SWEEPS_ALLOWED = 100
_TIE = 1e-12  # of the terms that a field is summed from
_LEAST_FIELD = 1e-300
# Up to here one run is over before Numba has loaded.
_INTERPRETED_NEURONS = 128


class Path(NamedTuple):
    outputs: list[Array]  # each (N,) V: the start, then one for each sweep
    fields: list[Array]  # each (N,) A
    period: int | None
    """1 at a fixed point; None if no state came back within the limit."""


class _Layout(NamedTuple):
    """Weights as a sweep reads them."""

    sweep: Callable[..., None]
    arrays: tuple[Any, ...]
    term_sums: Array  # (N,)


_LAYOUTS: WeakKeyDictionary[Weights, _Layout] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class DiscreteModel:
    """Each output goes to the high rail if its field T a + I is positive, and to the low one if negative."""

    network: Network
    many_runs: bool = field(default=False, kw_only=True)
    """Whether compiled sweeps will repay their loading, however small the network."""

    @cached_property
    def bias(self) -> Array:
        """(N,) the negative of the thresholds."""
        if self.network.is_driven:
            raise KeyedError(
                "inputs", "the discrete model has no time for a wave to follow; use the ODE engine"
            )
        return self.network.current(0.0)

    @cached_property
    def ties(self) -> Array:
        """(N,) the size up to which a field is rounding error."""
        rail = max(abs(self.network.amplifier.low), abs(self.network.amplifier.high))
        return _TIE * (_layout(self.network.weights).term_sums * rail + np.abs(self.bias))

    def fields(self, outputs: Array) -> Array:
        """T a + I for outputs (N,) or (P, N)."""
        return self.network.weights.product(outputs) + self.bias

    def outputs(self, signs: Array) -> Array:
        """The rails that these signs stand for. A zero is an unknown bit, held at the middle."""
        amplifier = self.network.amplifier
        return np.where(signs > 0, amplifier.high, np.where(signs < 0, amplifier.low, amplifier.middle))

    def votes(self, outputs: Array) -> Array:
        """The sign of each neuron's field, with 0 for a tie."""
        fields = self.fields(outputs)
        return np.where(np.abs(fields) > self.ties, np.sign(fields), 0.0)

    def settle(self, signs: Array, order: Indices | None) -> Path:
        """Sweep in `order`, or all at once without one, until a state comes back."""
        amplifier = self.network.amplifier
        outputs = self.outputs(signs)
        states, fields = [outputs], [self.fields(outputs)]
        seen = {outputs.tobytes(): 0}
        limit = min(MOST_SWEEPS, max(_MOST_VALUES // len(outputs), _FEWEST_SWEEPS_ALLOWED))
        for count in range(1, limit + 1):
            outputs, following = self._sweep(states[-1], fields[-1], order)
            if outputs.tobytes() in seen and np.any(unknown := outputs == amplifier.middle):
                outputs, following = self._decide(outputs, unknown, order)
            states.append(outputs)
            fields.append(following)
            if (first := seen.setdefault(outputs.tobytes(), count)) < count:
                return Path(states, fields, count - first)
        return Path(states, fields, None)

    def _decide(self, outputs: Array, unknown: Mask, order: Indices | None) -> tuple[Array, Array]:
        """Settle bits that ties have left unknown: one more sweep of them, in which a tie goes high."""
        nudged = replace(self.network, bias=self.bias + 2 * self.ties + _LEAST_FIELD, inputs=())
        model = replace(self, network=nudged)
        turns = None if order is None else order[unknown[order]]
        swept, _ = model._sweep(outputs, model.fields(outputs), turns)
        outputs = np.where(unknown, swept, outputs)
        return outputs, self.fields(outputs)

    def _sweep(self, outputs: Array, fields: Array, order: Indices | None) -> tuple[Array, Array]:
        weights, amplifier = self.network.weights, self.network.amplifier
        rails = float(amplifier.low), float(amplifier.high)
        if order is None:
            outputs = np.where(fields > self.ties, rails[1], np.where(fields < -self.ties, rails[0], outputs))
            return outputs, self.fields(outputs)
        sweep, arrays, _ = _layout(weights)
        if self.many_runs or weights.size > _INTERPRETED_NEURONS:
            sweep = sweeps.compiled(sweep)
        outputs, fields = outputs.copy(), fields.copy()
        if isinstance(weights, FactoredWeights):
            sweep(order, outputs, self.bias, self.ties, *rails, *arrays, weights.right @ outputs)
            return outputs, self.fields(outputs)
        sweep(order, outputs, fields, self.ties, *rails, *arrays)
        return outputs, fields


def update_order(update: Update, random: np.random.Generator, size: int) -> Indices | None:
    """One random order for every sweep of a run, so that a state which comes back is a true cycle."""
    return random.permutation(size) if update == "asynchronous" else None


def _layout(weights: Weights) -> _Layout:
    if weights not in _LAYOUTS:
        _LAYOUTS[weights] = _lay_out(weights)
    return _LAYOUTS[weights]


def _lay_out(weights: Weights) -> _Layout:
    if isinstance(weights, FactoredWeights):
        factors = map(np.ascontiguousarray, (weights.left, weights.right.T, weights.extra_diagonal))
        term_sums = np.abs(weights.left) @ np.abs(weights.right).sum(axis=1) + np.abs(weights.extra_diagonal)
        return _Layout(sweeps.sweep_factored, tuple(factors), term_sums)
    if isinstance(weights, SparseWeights):
        columns = weights.matrix.tocsc()
        return _Layout(
            sweeps.sweep_sparse, (columns.indptr, columns.indices, columns.data), weights.abs_row_sums
        )
    return _Layout(sweeps.sweep_dense, (np.ascontiguousarray(weights.dense().T),), weights.abs_row_sums)
