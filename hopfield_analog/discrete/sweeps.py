"""One asynchronous sweep, for each form of the weights. These loops run as they are, or under Numba.

Each visits the neurons in `order` and changes `outputs` in place. A neuron moves to a rail only when
its field is past `ties`, the rounding error within which a field counts as zero.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from hopfield_analog.model.arrays import Array, Indices


def sweep_dense(
    order: Indices, outputs: Array, fields: Array, ties: Array, low: float, high: float, columns: Array
) -> None:
    """`fields` is kept up to date, so only a neuron that moves costs a pass over the weights."""
    for i in order:
        step = (high if fields[i] > 0 else low) - outputs[i]
        if step != 0 and abs(fields[i]) > ties[i]:
            outputs[i] = high if step > 0 else low
            column = columns[i]
            for j in range(len(fields)):
                fields[j] += step * column[j]


def sweep_sparse(
    order: Indices,
    outputs: Array,
    fields: Array,
    ties: Array,
    low: float,
    high: float,
    column_starts: Indices,
    rows: Indices,
    values: Array,
) -> None:
    for i in order:
        step = (high if fields[i] > 0 else low) - outputs[i]
        if step != 0 and abs(fields[i]) > ties[i]:
            outputs[i] = high if step > 0 else low
            for entry in range(column_starts[i], column_starts[i + 1]):
                fields[rows[entry]] += step * values[entry]


def sweep_factored(
    order: Indices,
    outputs: Array,
    bias: Array,
    ties: Array,
    low: float,
    high: float,
    left: Array,
    right_columns: Array,
    diagonal: Array,
    shares: Array,
) -> None:
    """`shares`, which is right @ outputs, is kept up to date, and each field is taken from it."""
    for i in order:
        field = bias[i] + diagonal[i] * outputs[i]
        for k in range(len(shares)):
            field += left[i, k] * shares[k]
        step = (high if field > 0 else low) - outputs[i]
        if step != 0 and abs(field) > ties[i]:
            outputs[i] = high if step > 0 else low
            for k in range(len(shares)):
                shares[k] += step * right_columns[i, k]


@cache
def compiled(sweep: Callable[..., None]) -> Any:
    from numba import njit

    # Reordering a sum lets it vectorise, and changes it by far less than `ties`.
    options = {"nogil": True, "fastmath": {"reassoc", "contract"}}
    try:
        return njit(sweep, cache=True, **options)
    except RuntimeError:  # nowhere to write a cache
        return njit(sweep, **options)
