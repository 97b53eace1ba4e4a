"""The synapse matrix T: dense, sparse, or low-rank plus diagonal, behind one interface."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hopfield_analog.model.arrays import Array, Indices
from hopfield_analog.model.symmetry import SYMMETRY_TOLERANCE, balancing_scale

_BLOCK_ENTRIES = 2**21


class Weights(ABC):
    """T[i, j] carries output j into node i."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def product(self, outputs: Array) -> Array:
        """T a for outputs of shape (N,) or (P, N)."""

    @abstractmethod
    def transposed(self) -> "Weights": ...

    @abstractmethod
    def scaled(self, rows: Array) -> "Weights":
        """diag(rows) T, in the same form."""

    @abstractmethod
    def diagonal(self) -> Array: ...

    @abstractmethod
    def dense(self) -> Array:
        """The N x N array. Not for large structured networks."""

    @property
    @abstractmethod
    def abs_row_sums(self) -> Array: ...

    @property
    @abstractmethod
    def stored_entries(self) -> int:
        """How many entries of T may be non-zero."""

    @property
    def abs_row_bounds(self) -> Array:
        """At least `abs_row_sums`, in a time that grows no faster than the product's."""
        return self.abs_row_sums

    def entries(self) -> tuple[Indices, Indices, Array]:
        """Rows, columns and values of the non-zero entries, row by row."""
        matrix = self.dense()
        rows, columns = np.nonzero(matrix)
        return rows, columns, matrix[rows, columns]

    def balances(self, rows: Array) -> bool:
        """Whether diag(rows) T is symmetric, tested on random vectors so that T is never formed."""
        probes = np.random.default_rng(0).uniform(-1, 1, (4, self.size))
        mismatch = rows * self.product(probes) - self.transposed().product(rows * probes)
        size = np.maximum(rows * self.abs_row_bounds, 1e-3 * np.max(rows * self.abs_row_bounds))
        return bool(np.all(np.abs(mismatch) <= SYMMETRY_TOLERANCE * size))

    @cached_property
    def is_symmetric(self) -> bool:
        return self.balances(np.ones(self.size))

    @cached_property
    def symmetrizer(self) -> Array | None:
        """Positive row factors that make T symmetric: ones if it already is, None if there are none."""
        if self.is_symmetric:
            return np.ones(self.size)
        rows = self._symmetrizer_candidate()
        return rows if rows is not None and self.balances(rows) else None

    def _symmetrizer_candidate(self) -> Array | None:
        # Row and column 1 fix the factors wherever they are full, which spares a search of the graph.
        first = np.zeros(self.size)
        first[0] = 1.0
        row, column = self.transposed().product(first), self.product(first)
        row[0] = column[0] = 1.0
        if np.any(np.sign(row) != np.sign(column)):
            return None
        if np.all(row != 0):
            logarithms = np.log(row / column)
            return np.exp(logarithms - logarithms.mean())
        return self._search_symmetrizer()

    def _search_symmetrizer(self) -> Array | None:
        return balancing_scale(self.size, *self.entries())


@dataclass(frozen=True, eq=False)
class DenseWeights(Weights):
    matrix: Array  # (N, N)

    @property
    def size(self) -> int:
        return len(self.matrix)

    def product(self, outputs: Array) -> Array:
        return outputs @ self.matrix.T

    def transposed(self) -> Weights:
        return DenseWeights(self.matrix.T)

    def scaled(self, rows: Array) -> Weights:
        return DenseWeights(rows[:, None] * self.matrix)

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def dense(self) -> Array:
        return self.matrix

    @cached_property
    def abs_row_sums(self) -> Array:
        return np.abs(self.matrix).sum(axis=1)

    @property
    def stored_entries(self) -> int:
        return int(np.count_nonzero(self.matrix))


@dataclass(frozen=True, eq=False)
class SparseWeights(Weights):
    matrix: Any  # scipy.sparse.csr_array, (N, N)

    @property
    def size(self) -> int:
        return int(self.matrix.shape[0])

    def product(self, outputs: Array) -> Array:
        return (self.matrix @ outputs.T).T

    def transposed(self) -> Weights:
        return SparseWeights(self.matrix.T.tocsr())

    def scaled(self, rows: Array) -> Weights:
        return SparseWeights(self.matrix.multiply(rows[:, None]).tocsr())

    def diagonal(self) -> Array:
        return self.matrix.diagonal()

    def dense(self) -> Array:
        return self.matrix.toarray()

    @cached_property
    def abs_row_sums(self) -> Array:
        return np.asarray(abs(self.matrix).sum(axis=1)).ravel()

    @property
    def stored_entries(self) -> int:
        return int(self.matrix.nnz)

    def entries(self) -> tuple[Indices, Indices, Array]:
        listed = self.matrix.tocoo(copy=True)
        listed.sum_duplicates()
        listed.eliminate_zeros()
        return listed.row.astype(np.intp), listed.col.astype(np.intp), listed.data


@dataclass(frozen=True, eq=False)
class FactoredWeights(Weights):
    """T = left @ right + diag(extra_diagonal), as a memory of a few patterns has it."""

    left: Array  # (N, rank)
    right: Array  # (rank, N)
    extra_diagonal: Array  # (N,)

    @property
    def size(self) -> int:
        return len(self.left)

    def product(self, outputs: Array) -> Array:
        return (outputs @ self.right.T) @ self.left.T + self.extra_diagonal * outputs

    def transposed(self) -> Weights:
        return FactoredWeights(self.right.T, self.left.T, self.extra_diagonal)

    def scaled(self, rows: Array) -> Weights:
        return FactoredWeights(rows[:, None] * self.left, self.right, rows * self.extra_diagonal)

    def diagonal(self) -> Array:
        return np.einsum("ir,ri->i", self.left, self.right) + self.extra_diagonal

    def dense(self) -> Array:
        matrix = self._rows(0, self.size)
        # Terms that cancel leave rounding noise, which would otherwise be built as resistors.
        noise = 1e-13 * np.abs(self.left) @ np.abs(self.right)
        return np.where(np.abs(matrix) > noise, matrix, 0.0)

    @cached_property
    def abs_row_sums(self) -> Array:
        block = max(1, _BLOCK_ENTRIES // self.size)
        starts = range(0, self.size, block)
        return np.concatenate([np.abs(self._rows(first, first + block)).sum(axis=1) for first in starts])

    @cached_property
    def abs_row_bounds(self) -> Array:
        if self.stored_entries <= _BLOCK_ENTRIES // 8:
            return self.abs_row_sums
        # Cauchy-Schwarz: about a quarter over the sum for random patterns, whatever the rank.
        squares = np.einsum("ir,ir->i", self.left @ (self.right @ self.right.T), self.left)
        return np.sqrt(self.size * np.maximum(squares, 0.0)) + np.abs(self.extra_diagonal)

    @property
    def stored_entries(self) -> int:
        return self.size**2

    def _rows(self, first: int, end: int) -> Array:
        rows = self.left[first:end] @ self.right
        index = np.arange(len(rows))
        rows[index, first + index] += self.extra_diagonal[first:end]
        return rows

    def _search_symmetrizer(self) -> Array | None:
        return super()._search_symmetrizer() if self.stored_entries <= _BLOCK_ENTRIES else None
