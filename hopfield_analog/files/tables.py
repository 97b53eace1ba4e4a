"""Tables of numbers as spreadsheets, instruments and people save them."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from hopfield_analog import limits
from hopfield_analog.errors import InputError, quoted, suggest
from hopfield_analog.files.reading import read_text
from hopfield_analog.model.arrays import Array
from hopfield_analog.units import parse_value, split_unit

_STARTS_AS_NUMBER = re.compile(r"[-+−]?(\d|[.,]\d|\.?(inf|nan)$)", re.IGNORECASE)
_UNIT_IN_NAME = re.compile(r"(.*?)\s*[(\[]([^()\[\]]*)[)\]]")
_UNIT_AFTER_NAME = re.compile(r"(.+?)(?: */ *| in |[_ ])(\w+)")
_SPELT_PREFIXES = {"pico": "p", "nano": "n", "micro": "u", "milli": "m", "kilo": "k"}
_MAY_GROUP_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SPACED_DECIMAL_COMMAS = re.compile(r" *(?:[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?(?: +|$)){2,}")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|##+(?=[,;\t]))")
_GAPS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_LINES_SAMPLED = 20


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

    @cached_property
    def rows(self) -> list[list[str]]:
        return [_split(text, self.delimiter) for text in self.texts]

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

    def column(self, index: int, unit: str = "", gaps: bool = False) -> Array:
        """One column in SI units, scaled by a unit in its header such as `time (ms)`. Gaps become NaN."""
        scale = self._header_scale(index, unit)
        if self._numbers is not None and index < self.width:
            return self._numbers[:, index] * scale
        self._refuse_ragged_rows()
        cells = [row[index] if index < len(row) else "" for row in self.rows]
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            try:
                if not (gaps and cell.lower() in _GAPS):
                    values[row] = self._parse(cell, unit, scale)
            except InputError as error:
                raise InputError(f"{self.where(row, index)}: {error}") from None
        return values

    def matrix(self, unit: str = "") -> Array:
        """Every column of numbers."""
        return np.column_stack([self.column(index, unit) for index in self.data_columns()])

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
        return all(row[0] and not _is_number(row[0]) for row in self.rows)

    def _header_scale(self, index: int, unit: str) -> float:
        written = name_and_unit(self.names[index])[1] if index < len(self.names) else ""
        if index < len(self.unit_row):
            written = self.unit_row[index].strip("()[]")
        stated = _unit(written) if unit else None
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
        numbers = [cell for row in self.rows for cell in row if _is_number(cell) and cell.count(".") < 2]
        if any("." in cell for cell in numbers):
            return False
        may_be_thousands = all(_MAY_GROUP_THOUSANDS.fullmatch(cell) for cell in numbers if "," in cell)
        return self.delimiter == ";" or not may_be_thousands


def read_table(path: Path) -> Table:
    """Read a table, finding its separator, its header and where its numbers start."""
    every_line = read_text(path).split("\n")
    numbered = [
        (number, text)
        for number, text in enumerate(every_line, start=1)
        if text.strip(' \t,;"\x1a\xa0') and not text.lower().startswith("sep=") and not _is_comment(text)
    ]
    texts = [text for _, text in numbered]
    delimiter = _find_delimiter(texts)
    try:
        preamble = _preamble(texts, delimiter)
    except csv.Error as error:
        raise InputError(f"{path}: this is not a table ({error}); save it as CSV") from None
    if len(preamble) == len(texts):
        raise InputError(f"{path}: there are no rows of numbers; save the table as CSV")
    body = slice(len(preamble), None)
    first_line, first_text = numbered[body.start]
    width = len(_split(first_text, delimiter))
    names, unit_row = _header(preamble, width)
    if delimiter is None and width == 1 and names:
        names = [" ".join(names)]  # one heading, as in `C (nF)`
    if not names and first_line > 1 and _is_comment(above := every_line[first_line - 2]):
        # NumPy writes its header as a comment.
        commented = _split(above.lstrip("# "), delimiter)
        names = commented if len(commented) == width else []
    return Table(path, delimiter, preamble, names, unit_row, texts[body], [n for n, _ in numbered[body]])


def _is_comment(text: str) -> bool:
    return text.lstrip().startswith("#") and not _SPREADSHEET_ERROR.match(text.lstrip())


def _is_number(cell: str) -> bool:
    return bool(_STARTS_AS_NUMBER.match(cell))


def name_and_unit(heading: str) -> tuple[str, str]:
    """Of `t (ms)` or `t [ms]`; with a prefixed unit, also of `t / ms`, `t in ms`, `t_ms` and `t ms`."""
    if parts := _UNIT_IN_NAME.fullmatch(heading):
        return parts[1], parts[2]
    parts = _UNIT_AFTER_NAME.fullmatch(heading)
    # A bare letter, as in `u_a`, is more often part of the name, and would scale nothing.
    is_prefixed = parts and (stated := _unit(parts[2])) and stated[0] != 1
    return (parts[1], parts[2]) if parts and is_prefixed else (heading, "")


def _unit(written: str) -> tuple[float, str] | None:
    for word, prefix in _SPELT_PREFIXES.items():
        if written.lower().startswith(word):
            return split_unit(prefix + written[len(word) :].lower())
    return split_unit(written)


def _split(text: str, delimiter: str | None) -> list[str]:
    """A row's cells, without the empty ones at its end."""
    if delimiter and '"' in text:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = text.split(delimiter)
    cells = [cell.strip().strip('"') for cell in cells]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _find_delimiter(texts: Sequence[str]) -> str | None:
    """Judged on the last rows of numbers, which titles and headers cannot mislead."""
    unquoted = [re.sub(r'"[^"]*"', "0", text) for text in texts[-_LINES_SAMPLED:]]
    sample = [text for text in unquoted if re.search(r"(^|[\s,;|])[-+−.]*\d", text)] or unquoted
    for delimiter in ";\t|,":
        inner = sum(delimiter in text.strip() or delimiter == ";" == text[-1] for text in sample)
        if 2 * inner >= max(len(sample), 1):
            return None if all(map(_SPACED_DECIMAL_COMMAS.fullmatch, sample)) else delimiter
    # One value with its unit, as in `10 nF`, is one column.
    return ";" if all(re.fullmatch(r"\s*\S+ [^\d\s]+\s*", text) for text in sample) else None


def _preamble(texts: Sequence[str], delimiter: str | None) -> list[list[str]]:
    """The rows above the numbers: titles, an instrument's settings, the header."""
    tail = [_split(text, delimiter) for text in texts[-_LINES_SAMPLED:]]
    widths = Counter(len(row) for row in reversed(tail) if any(map(_is_number, row)))
    if not widths:
        return [[text] for text in texts]
    width = widths.most_common(1)[0][0]
    above: list[list[str]] = []
    for text in texts:
        row = _split(text, delimiter)
        is_title = len(row) < width and bool(re.search(r"[^\W\d]{4}", row[0]))
        if (_is_number(row[0]) and not is_title) or _SPREADSHEET_ERROR.match(row[0]):
            break
        above.append(row)
    headers = [i for i, row in enumerate(above) if len(row) >= width and _is_header(row)]
    if headers:
        end = headers[-1] + 1
        return above[: end + (end < len(above) and _is_units(above[end]))]
    if len(above) == 1 and len(texts) > 2 and _is_numbered(above[0], texts[1:], delimiter):
        return above
    # No header: a full row that holds numbers is data, even if its first cell is a label or a typo.
    data = (i for i, row in enumerate(above) if len(row) >= width and any(map(_is_number, row)))
    return above[: next(data, len(above))]


def _is_header(row: list[str]) -> bool:
    is_data = any(_is_number(cell) or _SPREADSHEET_ERROR.match(cell) for cell in row)
    return not (is_data or all(cell.lower() in _GAPS for cell in row))


def _is_numbered(header: list[str], below: Sequence[str], delimiter: str | None) -> bool:
    """Whether columns and rows are both labelled by counting, as pandas writes a matrix."""
    labels = [_split(text, delimiter)[0] for text in below[:_LINES_SAMPLED]]
    return not header[0] and any(
        all(line == [str(first + i) for i in range(len(line))] for line in (header[1:], labels))
        for first in (0, 1)
    )


def _is_units(row: list[str]) -> bool:
    return all(_unit(cell) or cell[:1] in "([" or cell == "-" for cell in row)


def _header(preamble: list[list[str]], width: int) -> tuple[list[str], list[str]]:
    """The names, and the row of units if one stands under them."""
    if not preamble or len(preamble[-1]) < min(width, 2):
        return [], []
    last = preamble[-1]
    if _is_units(last) and len(preamble) > 1 and len(preamble[-2]) >= width:
        return preamble[-2], last
    return last, []
