"""Finding the row factors that would make a matrix symmetric."""

import numpy as np

from hopfield_analog.model.arrays import Array, Indices

SYMMETRY_TOLERANCE = 1e-10


def balancing_scale(size: int, rows: Indices, columns: Indices, values: Array) -> Array | None:
    """The only candidate for d > 0 with d_i T_ij = d_j T_ji, from entries listed row by row.

    It is fixed along a spanning forest, with geometric mean 1 in each tree. The caller checks the rest.
    """
    by_column = np.lexsort((rows, columns))
    mirrored = values[by_column]
    paired = np.array_equal(rows, columns[by_column]) and np.array_equal(columns, rows[by_column])
    if not paired or np.any(np.sign(values) != np.sign(mirrored)):
        return None
    steps = np.log(values / mirrored)
    row_starts = np.searchsorted(rows, np.arange(size + 1))
    logarithms = np.full(size, np.nan)
    for root in range(size):
        if not np.isnan(logarithms[root]):
            continue
        logarithms[root] = 0.0
        tree = [root]
        for node in tree:
            links = slice(row_starts[node], row_starts[node + 1])
            new = np.isnan(logarithms[columns[links]])
            logarithms[columns[links][new]] = logarithms[node] + steps[links][new]
            tree.extend(columns[links][new].tolist())
        logarithms[tree] -= logarithms[tree].mean()
    return np.exp(logarithms) if np.max(np.abs(logarithms)) < 200 else None
