"""A plant's measured inputs and outputs, checked: their times, their gaps and their number."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hopfield_analog import limits
from hopfield_analog.checks import in_range
from hopfield_analog.errors import InputError, quoted
from hopfield_analog.model.arrays import Array
from hopfield_analog.studies.fitting.columns import Column, ColumnSource, as_columns, columns_of
from hopfield_analog.units import format_value

_LONGEST_INPUT_GAP = 3  # rows
_JUMP = 10  # usual intervals
_WILD = 20  # ranges of the middle nine tenths
_LONGEST_SPAN = 1e7  # shortest intervals
_TIME_HEADING = re.compile(r"t|(?i:(date[ _]?)?time(s|stamp)?([_ /](s|min|h))?|seconds|minutes|hours)")
# These may as well head a temperature or the sample interval.
_DOUBTFUL_HEADING = re.compile(r"T|(?i:ts|date)")


@dataclass(frozen=True, eq=False)
class Measurements:
    time: Array  # (K,) s, rising from 0
    inputs: Array  # (K, M) in the data's units
    outputs: Array  # (K, L) in the data's units; NaN where nothing was measured
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    origin: str
    notes: tuple[str, ...]
    """What was done about gaps, and what looks wrong."""
    jump: str
    """Where and by how much the time jumps, if it does; else empty."""


def read_measurements(
    data: Any,
    inputs: Any,
    outputs: Any,
    time: Any = None,
    dt: float | str | None = None,
    usual_interval: Callable[[int], float | None] = lambda rows: None,
) -> Measurements:
    """`inputs`, `outputs` and `time` name columns of `data`, or without `data` are the arrays themselves.

    `usual_interval` gives the sample interval for so many rows, where neither `time` nor `dt` does.
    """
    if data is None:
        data, inputs, outputs, time = _named(inputs, outputs, time)
    source = columns_of(data)
    driven, measured = ([source.column(name) for name in _names(given)] for given in (inputs, outputs))
    if not driven:
        raise InputError("there is no input; name its column with --input")
    clock = _time_column(source, time, {column.name for column in driven + measured})
    rows = _rows_in_use(source.origin, driven + measured, clock)
    seconds = _seconds(clock, rows, dt, usual_interval)
    jump = _jump(clock, rows, seconds)
    return Measurements(
        time=seconds,
        inputs=np.column_stack([_bridged(column, rows, seconds) for column in driven]),
        outputs=np.reshape([column.values[rows] for column in measured], (-1, len(rows))).T,
        input_names=tuple(column.name for column in driven),
        output_names=tuple(column.name for column in measured),
        origin=source.origin,
        notes=(
            *_gap_notes(driven, rows, "bridged by a straight line"),
            *_gap_notes(measured, rows, "left out of the error"),
            *_wild_notes(driven + measured, rows),
            *[f"{jump}; the inputs cross it in a straight line"] * bool(jump),
        ),
        jump=jump,
    )


def _named(inputs: Any, outputs: Any, time: Any) -> tuple[dict[str, Any], list[str], list[str], str | None]:
    def named(letter: str, word: str, given: Any) -> dict[str, Any]:
        columns = np.empty((0, 0)) if given is None else as_columns(word, given)
        return {f"{letter}{i + 1}": values for i, values in enumerate(columns)}

    driven, measured = named("u", "inputs", inputs), named("y", "outputs", outputs)
    clock = {} if time is None else {"time": time}
    return {**driven, **measured, **clock}, list(driven), list(measured), "time" if clock else None


def _names(given: Any) -> list[str]:
    if given is None:
        return []
    names = [given] if isinstance(given, str | int) else given
    if not all(isinstance(name, str | int) for name in names):
        raise InputError("with `data`, inputs and outputs name its columns; for arrays leave `data` out")
    return [str(name) for name in names]


def _time_column(source: ColumnSource, time: Any, taken: set[str]) -> Column | None:
    if time is not None:
        name = _names(time)[0]
        return None if name.lower() == "none" else source.column(name, is_time=True)
    stems = {name: re.split(r"\s*[(\[]", name)[0] for name in source.names if name not in taken}
    found = [name for name, stem in stems.items() if _TIME_HEADING.fullmatch(stem)]
    if len(found) > 1:
        raise InputError(f"{source.origin}: {' and '.join(map(quoted, found))} may be the time; give --time")
    if found:
        return source.column(found[0], is_time=True)
    for name in (name for name, stem in stems.items() if _DOUBTFUL_HEADING.fullmatch(stem)):
        try:
            column = source.column(name, is_time=True)
        except InputError:
            continue
        if np.all(np.diff(column.values) > 0):
            return column
    return None


def _rows_in_use(origin: str, signals: list[Column], clock: Column | None) -> range:
    """From the first row that holds any of the signals to the last."""
    columns = [*signals, *filter(None, [clock])]
    for position, column in enumerate(columns):
        if column.name in (other.name for other in columns[:position]):
            raise InputError(f"{origin}: column {quoted(column.name)} is used twice; give each one role")
        if len(column.values) != len(columns[0].values):
            lengths = (f"{quoted(one.name)} has {len(one.values)} rows" for one in (columns[0], column))
            raise InputError(f"{' and '.join(lengths)}; give one row for each sample")
        if np.isnan(column.values).all():
            raise InputError(f"{origin}: column {quoted(column.name)} is empty; choose another")
    filled = np.flatnonzero(np.any([np.isfinite(column.values) for column in signals], axis=0))
    rows = range(filled[0], filled[-1] + 1)
    if not 2 <= len(rows) <= limits.DATA_ROWS:
        raise InputError(f"{origin}: {len(rows):,} rows; give from 2 to the limit of {limits.DATA_ROWS:,}")
    return rows


def _seconds(
    clock: Column | None, rows: range, dt: float | str | None, usual: Callable[[int], float | None]
) -> Array:
    interval = None if dt is None else in_range("dt", dt, 1e-18, 1e18, "s")
    if clock is None:
        interval = interval or usual(len(rows))
        if interval is None:
            raise InputError("no time column was found; name it with --time, or give the interval with --dt")
        return interval * np.arange(len(rows), dtype=np.float64)
    seconds = clock.values[rows] - clock.values[rows[0]]
    steps = np.diff(seconds)
    for row in np.flatnonzero(np.isnan(clock.values[rows]))[:1]:
        raise InputError(f"{clock.where(rows[row])}: the time is missing; fill it in, or remove the row")
    for row in np.flatnonzero(steps <= 0)[:1] + 1:
        raise InputError(
            f"{clock.where(rows[row])}: this time is not later than the one before it; "
            "sort the rows and remove repeats, or give --time none and --dt"
        )
    if seconds[-1] > _LONGEST_SPAN * steps.min():
        row = int(np.argmax(np.abs(np.log(steps / np.median(steps))))) + 1
        problem = f"this interval is {steps[row - 1]:g} s and the usual one {np.median(steps):g} s"
        raise InputError(f"{clock.where(rows[row])}: {problem}; correct the time, or remove the row")
    if interval is None:
        return seconds
    even = interval * np.arange(len(rows), dtype=np.float64)
    for row in np.flatnonzero(np.abs(seconds - even) > 0.4 * interval + 1e-4 * even)[:1]:
        raise InputError(
            f"{clock.where(rows[row])}: this row is {seconds[row]:g} s after the first, but --dt puts it at "
            f"{even[row]:g} s; leave out --dt, or give --time none to ignore the column"
        )
    return even


def _bridged(column: Column, rows: range, seconds: Array) -> Array:
    values = column.values[rows]
    known = np.flatnonzero(np.isfinite(values))
    edges = np.concatenate([[-1], known, [len(values)]])
    for gap in np.flatnonzero(np.diff(edges) > _LONGEST_INPUT_GAP + 1)[:1]:
        raise InputError(
            f"{column.where(rows[edges[gap] + 1])}: the input is missing for {np.diff(edges)[gap] - 1} rows "
            f"from here, and only {_LONGEST_INPUT_GAP} are bridged; fill them in, or cut the record there"
        )
    return np.interp(seconds, seconds[known], values[known])


def _gap_notes(columns: Sequence[Column], rows: range, treatment: str) -> list[str]:
    gaps = ((column, np.flatnonzero(np.isnan(column.values[rows]))) for column in columns)
    return [
        f"{column.where(rows[at[0]])}: a gap, {treatment} ({len(at)} in this column)"
        for column, at in gaps
        if len(at)
    ]


def _wild_notes(columns: Sequence[Column], rows: range) -> Iterator[str]:
    """A logger's mark for a lost value, such as -9999, would ruin a fit."""
    for column in columns:
        values = column.values[rows]
        low, high = np.nanpercentile(values, [5, 95], method="nearest")
        beyond = np.fmax(values - high, low - values)
        row = int(np.nanargmax(beyond))
        if beyond[row] > _WILD * (high - low) > 0:
            problem = f"{values[row]:g} is far from the other values"
            yield f"{column.where(rows[row])}: {problem}; if it is no measurement, empty the cell"


def _jump(clock: Column | None, rows: range, seconds: Array) -> str:
    steps = np.diff(seconds)
    row = int(np.argmax(steps))
    neighbours = np.pad(steps, 1)[[row, row + 2]]
    if clock is None or steps[row] < _JUMP * max(np.median(steps), neighbours.max()):
        return ""
    return f"{clock.where(rows[row + 1])}: the time jumps by {format_value(steps[row], 's')}"
