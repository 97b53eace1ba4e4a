"""Array types, and the broadcasting of a value to every neuron."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


def per_neuron(values: ArrayLike, size: int) -> Array:
    """A fresh (size,) array from one value or from one per neuron."""
    return np.full(size, values, dtype=float)
