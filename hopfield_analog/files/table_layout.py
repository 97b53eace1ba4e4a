"""Finding a table's separator, its header and where its numbers start."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from hopfield_analog.files.headings import stated_unit

_STARTS_AS_NUMBER = re.compile(r"[-+−]?(\d|[.,]\d|\.?(inf|nan)$)", re.IGNORECASE)
_SPACED_DECIMAL_COMMAS = re.compile(r" *(?:[-+]?\d+(?:,\d+)?(?:[eE][-+]?\d+)?(?: +|$)){2,}")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?]|##+(?=[,;\t]))")
GAPS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_LINES_SAMPLED = 20


def is_comment(text: str) -> bool:
    return text.lstrip().startswith("#") and not _SPREADSHEET_ERROR.match(text.lstrip())


def is_number(cell: str) -> bool:
    return bool(_STARTS_AS_NUMBER.match(cell))


def split_cells(text: str, delimiter: str | None) -> list[str]:
    """A row's cells, without the empty ones at its end."""
    if delimiter and '"' in text:
        cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = text.split(delimiter)
    cells = [cell.strip().strip('"') for cell in cells]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def find_delimiter(texts: Sequence[str]) -> str | None:
    """Judged on the last rows of numbers, which titles and headers cannot mislead."""
    unquoted = [re.sub(r'"[^"]*"', "0", text) for text in texts[-_LINES_SAMPLED:]]
    sample = [text for text in unquoted if re.search(r"(^|[\s,;|])[-+−.]*\d", text)] or unquoted
    for delimiter in ";\t|,":
        inner = sum(delimiter in text.strip() or delimiter == ";" == text[-1] for text in sample)
        if 2 * inner >= max(len(sample), 1):
            return None if all(map(_SPACED_DECIMAL_COMMAS.fullmatch, sample)) else delimiter
    # One value with its unit, as in `10 nF`, is one column.
    return ";" if all(re.fullmatch(r"\s*\S+ [^\d\s]+\s*", text) for text in sample) else None


def find_preamble(texts: Sequence[str], delimiter: str | None) -> list[list[str]]:
    """The rows above the numbers: titles, an instrument's settings, the header."""
    tail = [split_cells(text, delimiter) for text in texts[-_LINES_SAMPLED:]]
    widths = Counter(len(row) for row in reversed(tail) if any(map(is_number, row)))
    if not widths:
        return [[text] for text in texts]
    width = widths.most_common(1)[0][0]
    above: list[list[str]] = []
    for text in texts:
        row = split_cells(text, delimiter)
        is_title = len(row) < width and bool(re.search(r"[^\W\d]{4}", row[0]))
        if (is_number(row[0]) and not is_title) or _SPREADSHEET_ERROR.match(row[0]):
            break
        above.append(row)
    headers = [i for i, row in enumerate(above) if len(row) >= width and _is_header(row)]
    if headers:
        end = headers[-1] + 1
        return above[: end + (end < len(above) and _is_units(above[end]))]
    if len(above) == 1 and len(texts) > 2 and _is_numbered(above[0], texts[1:], delimiter):
        return above
    # No header: a full row that holds numbers is data, even if its first cell is a label or a typo.
    data = (i for i, row in enumerate(above) if len(row) >= width and any(map(is_number, row)))
    return above[: next(data, len(above))]


def _is_header(row: list[str]) -> bool:
    is_data = any(is_number(cell) or _SPREADSHEET_ERROR.match(cell) for cell in row)
    return not (is_data or all(cell.lower() in GAPS for cell in row))


def _is_numbered(header: list[str], below: Sequence[str], delimiter: str | None) -> bool:
    """Whether columns and rows are both labelled by counting, as pandas writes a matrix."""
    labels = [split_cells(text, delimiter)[0] for text in below[:_LINES_SAMPLED]]
    return not header[0] and any(
        all(line == [str(first + i) for i in range(len(line))] for line in (header[1:], labels))
        for first in (0, 1)
    )


def _is_units(row: list[str]) -> bool:
    return all(stated_unit(cell) or cell[:1] in "([" or cell == "-" for cell in row)


def find_header(preamble: list[list[str]], width: int) -> tuple[list[str], list[str]]:
    """The names, and the row of units if one stands under them."""
    if not preamble or len(preamble[-1]) < min(width, 2):
        return [], []
    last = preamble[-1]
    if _is_units(last) and len(preamble) > 1 and len(preamble[-2]) >= width:
        return preamble[-2], last
    return last, []
