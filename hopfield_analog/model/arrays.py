"""Array types, and two ways to size arrays."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

_BLOCK_VALUES = 2**16
_FEWEST_BLOCK_ROWS = 16


def per_neuron(values: ArrayLike, size: int) -> Array:
    """A fresh (size,) array from one value or from one per neuron."""
    return np.full(size, values, dtype=float)


def row_blocks(rows: int, width: int) -> Iterator[slice]:
    """The rows a few at a time, so that the temporary arrays of a formula stay small."""
    length = max(_FEWEST_BLOCK_ROWS, _BLOCK_VALUES // width)
    return (slice(first, first + length) for first in range(0, rows, length))
