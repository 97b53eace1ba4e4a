"""Tables of numbers as spreadsheets, instruments and people save them."""

import csv
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from hopfield_analog import limits
from hopfield_analog.errors import InputError, inside, quoted, suggest
from hopfield_analog.files.headings import name_and_unit, stated_unit, title_unit
from hopfield_analog.files.reading import read_text
from hopfield_analog.files.table_layout import (
    GAPS,
    find_delimiter,
    find_header,
    find_preamble,
    is_comment,
    is_number,
    split_cells,
)
from hopfield_analog.model.arrays import Array
from hopfield_analog.units import parse_value

_MAY_GROUP_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Table:
    """Rows are kept as text until a column is asked for, so unused columns may hold anything."""

    path: Path
    delimiter: str | None  # None is any white space
    preamble: list[list[str]]
    """The rows above the numbers, the header among them."""
    names: list[str]
    """The header; empty if there is none."""
    unit_row: list[str]
    """A row of units under the header; empty if there is none."""
    texts: list[str]
    lines: list[int]
    """Each row's line in the file, from 1."""
    above: list[str]
    """Every line above the numbers as it was written, comments too."""

    @cached_property
    def rows(self) -> list[list[str]]:
        return [split_cells(text, self.delimiter) for text in self.texts]

    @cached_property
    def width(self) -> int:
        return max(map(len, self.rows)) if self._numbers is None else self._numbers.shape[1]

    def find(self, name: str) -> int:
        """The index of a column, by its name (case and a bracketed unit aside) or its number from 1."""
        wanted = name.strip().casefold()
        for found in (
            [i for i, own in enumerate(self.names) if own == name],
            [i for i, own in enumerate(self.names) if own.casefold() == wanted],
            [i for i, own in enumerate(self.names) if name_and_unit(own)[0].casefold() == wanted],
        ):
            if len(found) > 1:
                raise InputError(f"{self.path}: several columns are called {quoted(name)}; give a number")
            if found:
                return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= self.width:
            return int(wanted) - 1
        remedy = suggest(name, self.names) if self.names else f"it has no header, so give 1 to {self.width}"
        raise InputError(f"{self.path}: there is no column {quoted(name)}; {remedy}")

    def headed(self, *names: str) -> int | None:
        """The column with one of these lower-case headings, a unit in brackets aside."""
        stems = (re.split(r"[(\[]", heading)[0].strip().casefold() for heading in self.names)
        return next((index for index, stem in enumerate(stems) if stem in names), None)

    def column(self, index: int, unit: str = "", gaps: bool = False, usual_unit: str = "") -> Array:
        """One column in SI units, scaled by a unit in its header such as `time (ms)`. Gaps become NaN."""
        scale = self._header_scale(index, unit, usual_unit)
        if self._numbers is not None and index < self.width:
            return self._numbers[:, index] * scale
        self._refuse_ragged_rows()
        cells = [row[index] if index < len(row) else "" for row in self.rows]
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            try:
                if not (gaps and cell.lower() in GAPS):
                    values[row] = self._parse(cell, unit, scale)
            except InputError as error:
                raise InputError(f"{self.where(row, index)}: {error}") from None
        return values

    def matrix(self, unit: str = "") -> Array:
        """Every column of numbers. A unit in a title holds for those that have none of their own."""
        columns = self.data_columns()
        has_own = all(stated_unit(self._own_unit(index)) for index in columns)
        with inside(self.path):
            usual = "" if has_own else title_unit(self.above, unit)
        return np.column_stack([self.column(index, unit, usual_unit=usual) for index in columns])

    def data_columns(self) -> list[int]:
        """The columns' indices, without empty ones and without a first column of row labels."""
        columns = range(int(self._has_row_labels()), self.width)
        if self._numbers is not None:
            return list(columns)
        return [i for i in columns if any(row[i] for row in self.rows if i < len(row))]

    def where(self, row: int, index: int) -> str:
        name = f" ({quoted(self.names[index])})" if index < len(self.names) and self.names[index] else ""
        return f"{self.path}:{self.lines[row]}: column {index + 1}{name}"

    @cached_property
    def _numbers(self) -> Array | None:
        """The whole table at once, if it is plain finite numbers."""
        try:
            numbers = np.loadtxt(self.texts, delimiter=self.delimiter, comments=None, ndmin=2)
        except ValueError:
            return None
        fits_header = numbers.shape[1] <= (len(self.names) or numbers.shape[1])
        return numbers if fits_header and np.all(np.abs(numbers) <= limits.MAGNITUDE) else None

    def _refuse_ragged_rows(self) -> None:
        if self.names and self.width > len(self.names):
            row = next(i for i, cells in enumerate(self.rows) if len(cells) > len(self.names))
            raise InputError(
                f"{self.path}:{self.lines[row]}: {len(self.rows[row])} values under {len(self.names)} "
                "headings; look for a stray separator or a decimal comma"
            )

    def _has_row_labels(self) -> bool:
        if self.width > 1 and self.names and not self.names[0]:
            return True
        if self._numbers is not None or self.width == 1:
            return False
        return all(row[0] and not is_number(row[0]) for row in self.rows)

    def _own_unit(self, index: int) -> str:
        if index < len(self.unit_row):
            return self.unit_row[index].strip("()[]")
        return name_and_unit(self.names[index])[1] if index < len(self.names) else ""

    def _header_scale(self, index: int, unit: str, usual_unit: str) -> float:
        written = self._own_unit(index) if stated_unit(self._own_unit(index)) else usual_unit
        stated = stated_unit(written) if unit else None
        if not stated:
            return 1.0
        # Instruments write S for seconds.
        if stated[1] != unit and {stated[1], unit} != {"s", "S"}:
            raise InputError(f"{self.path}: column {index + 1} is in {written}, but {unit} is needed here")
        if written in ("MS", "Ms", "MV", "MA", "MF"):
            raise InputError(f"{self.path}: column {index + 1}: {written} is ambiguous; write m for milli")
        return stated[0]

    def _parse(self, cell: str, unit: str, scale: float) -> float:
        if not cell:
            raise InputError("the cell is empty; write a number in it")
        if "," in cell and self._has_decimal_commas:
            cell = cell.replace(",", ".")
        # A cell with a prefix or unit of its own is not scaled again.
        return parse_value(cell, unit) * (scale if cell[-1] in "0123456789." else 1.0)

    @cached_property
    def _has_decimal_commas(self) -> bool:
        numbers = [cell for row in self.rows for cell in row if is_number(cell) and cell.count(".") < 2]
        if any("." in cell for cell in numbers):
            return False
        may_be_thousands = all(_MAY_GROUP_THOUSANDS.fullmatch(cell) for cell in numbers if "," in cell)
        return self.delimiter == ";" or not may_be_thousands


def read_table(path: Path) -> Table:
    """Read a table, finding its separator, its header and where its numbers start."""
    every_line = read_text(path).split("\n")
    # The first test spares most rows of a long table the others.
    lines = [n for n, text in enumerate(every_line, start=1) if text[:1].isdigit() or _is_row(text)]
    texts = [every_line[n - 1] for n in lines]
    delimiter = find_delimiter(texts)
    try:
        preamble = find_preamble(texts, delimiter)
    except csv.Error as error:
        raise InputError(f"{path}: this is not a table ({error}); save it as CSV") from None
    if len(preamble) == len(texts):
        raise InputError(f"{path}: there are no rows of numbers; save the table as CSV")
    body = slice(len(preamble), None)
    first_line, first_text = lines[body.start], texts[body.start]
    width = len(split_cells(first_text, delimiter))
    names, unit_row = find_header(preamble, width)
    if delimiter is None and width == 1 and names:
        names = [" ".join(names)]  # one heading, as in `C (nF)`
    if not names and first_line > 1 and is_comment(above := every_line[first_line - 2]):
        # NumPy writes its header as a comment.
        commented = split_cells(above.lstrip("# "), delimiter)
        names = commented if len(commented) == width else []
    return Table(
        path, delimiter, preamble, names, unit_row, texts[body], lines[body], every_line[: first_line - 1]
    )


def _is_row(text: str) -> bool:
    return bool(text.strip(' \t,;"\x1a\xa0')) and not text.lower().startswith("sep=") and not is_comment(text)
