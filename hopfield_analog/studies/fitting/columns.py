"""Named columns of numbers from a file or from arrays, with the place of each cell for messages."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from hopfield_analog import limits
from hopfield_analog.errors import InputError, quoted, suggest
from hopfield_analog.files.tables import read_table
from hopfield_analog.model.arrays import Array

_LONG_UNITS = {"min": 60, "minute": 60, "h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
# More columns than these, and than rows, is a matrix on its side.
_FEW_COLUMNS = 16
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_CLOCK = re.compile(r"(\d+):(\d\d):(\d\d(?:[.,]\d+)?)")


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    values: Array  # (K,), NaN in a gap
    where: Callable[[int], str]
    """A row's place, as a message starts."""


class ColumnSource(Protocol):
    @property
    def origin(self) -> str: ...

    @property
    def names(self) -> list[str]: ...

    def column(self, name: str, is_time: bool = False) -> Column: ...


def columns_of(data: Any) -> ColumnSource:
    """From a path, a mapping of names to columns (a DataFrame too), or a matrix."""
    if isinstance(data, str | os.PathLike):
        return _FileColumns(Path(data))
    if hasattr(data, "keys"):
        return _ArrayColumns({str(name): data[name] for name in data.keys()})  # noqa: SIM118
    return _ArrayColumns({str(i + 1): values for i, values in enumerate(as_columns("data", data))})


def as_columns(name: str, given: Any) -> Array:
    """(columns, K) from (K,) or (K, columns)."""
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biufOU" and array.ndim in (1, 2):
            columns = np.atleast_2d(array.astype(float).T)
            if len(columns) <= max(columns.shape[1], _FEW_COLUMNS):
                return columns
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} is not an array of real numbers with one row for each sample")


class _ArrayColumns:
    origin = "the data"

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._arrays = arrays
        self.names = list(arrays)

    def column(self, name: str, is_time: bool = False) -> Column:
        if name not in self._arrays:
            raise InputError(f"there is no column {quoted(name)}; {suggest(name, self.names)}")
        given = self._arrays[name]
        if getattr(getattr(given, "dtype", None), "kind", "") in ("M", "m") and is_time and len(given):
            given = (np.asarray(given) - np.asarray(given)[0]) / np.timedelta64(1, "s")
        values, *others = as_columns(f"column {quoted(name)}", given)
        if others:
            raise InputError(f"column {quoted(name)} is a matrix; give each of its columns a name")
        column = Column(name, values, lambda row: f"row {row + 1}, column {quoted(name)}")
        for row in np.flatnonzero(np.abs(values) > limits.MAGNITUDE)[:1]:
            raise InputError(f"{column.where(row)}: {values[row]:g} is too large; write NaN for a gap")
        return column


class _FileColumns:
    def __init__(self, path: Path) -> None:
        if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".mat", ".npy", ".npz"):
            raise InputError(f"{path}: {path.suffix} files are not read as data; save it as CSV")
        self._table = read_table(path)
        self.origin, self.names = str(path), self._table.names

    def column(self, name: str, is_time: bool = False) -> Column:
        table, index = self._table, self._table.find(name)
        own_name = "".join(self.names[index : index + 1]) or str(index + 1)
        values = self._seconds(index, own_name) if is_time else table.column(index, gaps=True)
        return Column(own_name, values, lambda row: table.where(row, index))

    def _seconds(self, index: int, heading: str) -> Array:
        table = self._table
        cells = ["".join(row[index : index + 1]) for row in table.rows]
        if _DATE.match(cells[0]) or _CLOCK.fullmatch(cells[0]):
            return np.array([self._since(cells[0], cell, row, index) for row, cell in enumerate(cells)])
        last_word = re.findall(r"[a-z]+", " ".join([heading, *table.unit_row[index : index + 1]]).lower())[
            -1:
        ]
        if factor := _LONG_UNITS.get("".join(last_word).removesuffix("s")):
            return factor * table.column(index, gaps=True)
        return table.column(index, "s", gaps=True)

    def _since(self, first: str, cell: str, row: int, index: int) -> float:
        """Seconds from an ISO date, or from 0:00:00."""
        if _CLOCK.fullmatch(first) and (clock := _CLOCK.fullmatch(cell)):
            return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
        try:
            return (datetime.fromisoformat(cell) - datetime.fromisoformat(first)).total_seconds()
        except (TypeError, ValueError):
            problem = f"{quoted(cell)} is not a time; write every row's as 2024-03-01 14:05:00, or in seconds"
            raise InputError(f"{self._table.where(row, index)}: {problem}") from None
