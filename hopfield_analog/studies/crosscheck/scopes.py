"""What oscilloscopes' CSV files hold that a plain table does not."""

import re
from dataclasses import replace

from hopfield_analog.errors import InputError
from hopfield_analog.files.headings import name_and_unit
from hopfield_analog.files.tables import Table

_CHANNEL = re.compile(r"(?:ch(?:annel)?|c) ?(\d+)v?", re.IGNORECASE)
_CLOCK_HEADING = re.compile(r"(t0|tinc) *= *(.+)", re.IGNORECASE)
_SETTINGS_WIDTH = 3  # name, value and unit
_SETTINGS_ROWS = 30


def with_channel_names(table: Table) -> Table:
    """The table under its channels' names. Every column keeps its number."""
    top = replace(table, texts=table.texts[:_SETTINGS_ROWS]).rows
    first = (table.preamble or top)[0]
    is_indented = not replace(table, texts=table.texts[-1:]).rows[0][0]
    if is_indented and first[0].lower() == "record length" and any(first[_SETTINGS_WIDTH:]):
        return _beside_settings(table, table.preamble + top)
    above = table.preamble[-2] if len(table.preamble) > 1 else []
    if above and above[0].lower() in ("source", "x-axis") and table.preamble[-1][0].lower() == "second":
        # Not every word in the row of units is a unit, as in `Second,Value`.
        return replace(table, names=above, unit_row=table.preamble[-1])
    return table


def find_channel(table: Table, name: str) -> int:
    """As `Table.find`, and CH1 also finds `1`, `C1`, `CH1V` and `Channel 1`."""
    try:
        return table.find(name)
    except InputError:
        found = [k for k, own in enumerate(table.names) if _channel(own) == _channel(name)]
        found = found or [k for k, own in enumerate(table.unit_row) if own.lower() == name.lower()]
        if len(found) != 1:
            raise
        return found[0]


def without_clock(table: Table) -> tuple[Table, tuple[float, float] | None]:
    """Rigol gives a start and an increment in place of times: in the first row, or in the header."""
    if stated := _stated_clock(table):
        clock = replace(table, delimiter=";", texts=[";".join(stated)], lines=[table.lines[0] - 1], names=[])
        start, increment = clock.matrix("s")[0]
        return table, (start, increment)
    if [name.lower() for name in table.names[-2:]] != ["start", "increment"] or len(table.texts) < 2:
        return table, None
    first = replace(table, texts=table.texts[:1], lines=table.lines[:1])
    start, increment = (first.column(len(table.names) + k, "s")[0] for k in (-2, -1))
    return replace(table, texts=table.texts[1:], lines=table.lines[1:]), (start, increment)


def has_time_column(table: Table) -> bool:
    return not _stated_clock(table)


def _stated_clock(table: Table) -> list[str]:
    """The start and the increment, if the header has both."""
    stated = {found[1].lower(): found[2] for found in map(_CLOCK_HEADING.fullmatch, table.names) if found}
    return [stated["t0"], stated["tinc"]] if len(stated) == 2 else []


def _channel(heading: str) -> str:
    name = name_and_unit(heading)[0]
    return found[1] if (found := _CHANNEL.fullmatch(name)) else name


def _beside_settings(table: Table, top: list[list[str]]) -> Table:
    """Tektronix and older Siglents keep their settings to the left of the samples, not above them."""
    names = [""] * len(top[0])
    if top[0][_SETTINGS_WIDTH].lower() == "source":
        samples = slice(max(2 - len(table.preamble), 0), None)
        names[_SETTINGS_WIDTH:] = "time", *top[0][_SETTINGS_WIDTH + 1 :]
        return replace(
            table, names=names, unit_row=[], texts=table.texts[samples], lines=table.lines[samples]
        )
    for k in (k for k, cell in enumerate(top[0]) if cell.lower() == "record length"):
        source = next((row[k + 1] for row in top if row[k:-1][:1] == ["Source"]), "")
        names[k + _SETTINGS_WIDTH : k + _SETTINGS_WIDTH + 2] = "" if k else "time", source
    return replace(table, names=names)
