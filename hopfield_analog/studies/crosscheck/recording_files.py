"""Reading recorded waveforms: our CSV and NPZ, ngspice's raw files, LTspice's text, an oscilloscope's CSV."""

import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hopfield_analog.errors import InputError, quoted, suggest
from hopfield_analog.files.headings import name_and_unit
from hopfield_analog.files.reading import PathLike, reading
from hopfield_analog.files.tables import Table, read_table
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.trace import Trace
from hopfield_analog.spice.raw import RawFileError, read_raw
from hopfield_analog.studies.crosscheck.recording import Node, Recording
from hopfield_analog.studies.crosscheck.scopes import (
    find_channel,
    has_time_column,
    with_channel_names,
    without_clock,
)

TraceLike = Trace | PathLike
Columns = Mapping[str | int, str]
"""A column's name, or its number from 1 -> the node that it shows, or `time`."""

_NODE = re.compile(r"(?:v\()?(n|x|an?)([1-9]\d{0,6})\)?\s*(?:[(\[][^()\[\]]*[)\]])?", re.IGNORECASE)
_TIME = re.compile(r"(time|t|x-axis|seconds?)(\s*[(\[].*|( ?/ ?| in |_)s)?", re.IGNORECASE)
_COUNTER = re.compile(r"index|samples?|points?|n[or]\.?", re.IGNORECASE)


def read_recording(source: TraceLike, columns: Columns | None = None, time_zero: float = 0.0) -> Recording:
    """`time_zero` is the file's time at which the run starts."""
    if isinstance(source, Trace):
        return _in_order(
            _from_arrays(source.engine, source.time - time_zero, source.voltages, source.outputs)
        )
    path = Path(source)
    with reading(path), path.open("rb") as file:
        head = file.read(4096)
    if not head:
        raise InputError(f"{path}: the file is empty; save the trace again")
    wanted = _meanings(columns or {})
    if head.startswith(b"PK"):
        recording = _read_npz(path)
    elif b"\nPlotname:" in head or path.suffix.lower() == ".raw":
        recording = _read_raw(path, wanted)
    else:
        recording = _read_columns(read_table(path), wanted)
    options = [f"--map {column}={node}" for column, node in (columns or {}).items()]
    options += [f"--time-zero {time_zero!r}"] if time_zero else []
    return _in_order(replace(recording, time=recording.time - time_zero, reading=" ".join(options)))


def _node(name: str) -> Node | None:
    found = _NODE.fullmatch(name.strip())
    return (found[1].lower(), int(found[2]) - 1) if found else None


def _named_node(heading: str) -> Node | None:
    return _node(heading) or _node(name_and_unit(heading)[0])


def _meanings(columns: Columns) -> dict[Node | None, str]:
    """Node -> column, with None for the time. A pair may be given either way round."""
    wanted: dict[Node | None, str] = {}
    for column, node in ((str(left).strip(), str(right).strip()) for left, right in columns.items()):
        if not _node(node) and node.lower() != "time":
            column, node = node, column
        if not _node(node) and node.lower() != "time":
            raise InputError(
                f"{quoted(f'{node}={column}')} names no node; write CH1=x1, with x, n, a, an or time"
            )
        if _node(node) in wanted:
            raise InputError(f"two columns are mapped to {node}; keep one")
        wanted[_node(node)] = column
    return wanted


def _select(
    path: Path, names: list[str], wanted: dict[Node | None, str], find: Callable[[str], int]
) -> dict[Node, int]:
    """Node -> column: those that are mapped, or else those that are named as nodes."""
    chosen = {node: find(column) for node, column in wanted.items() if node}
    named = [(node, index) for index, name in enumerate(names) if (node := _named_node(name))]
    if len(set(chosen.values())) < len(chosen):
        raise InputError(
            f"{path}: two nodes are mapped to one column; where a heading is a number, it means that heading"
        )
    if not chosen and len(dict(named)) < len(named):
        raise InputError(f"{path}: two columns name the same node; choose between them with --map")
    if not (chosen or named):
        has = f"its columns are {quoted(', '.join(names))}" if names else "it has no header"
        raise InputError(
            f"{path}: no column is a node such as n1, x1 or a1 ({has}); "
            f"say which is which, as in --map {'CH1' if names else 2}=x1"
        )
    return chosen or dict(named)


def _read_raw(path: Path, wanted: dict[Node | None, str]) -> Recording:
    try:
        with reading(path):
            waveforms = read_raw(path)
    except RawFileError as error:
        raise InputError(f"{path}: {error}; write it again (from LTspice, export the data as text)") from None

    def find(name: str) -> int:
        for spelling in (name.lower(), f"v({name.lower()})"):
            if spelling in waveforms.names:
                return waveforms.names[spelling]
        raise InputError(f"{path}: there is no vector {quoted(name)}; {suggest(name, waveforms.names)}")

    chosen = _select(path, list(waveforms.names), wanted, find)
    channels = {node: waveforms.values[:, index] for node, index in chosen.items()}
    return Recording(str(path), waveforms.time, channels, simulated=True, from_circuit=True)


def _read_npz(path: Path) -> Recording:
    try:
        with reading(path), np.load(path) as saved:
            time, voltages, outputs = (saved[key].astype(float) for key in ("time", "voltages", "outputs"))
        if (
            time.ndim == 1
            and voltages.ndim == 2
            and voltages.shape == outputs.shape == (len(time), *voltages.shape[1:])
        ):
            return _from_arrays(str(path), time, voltages, outputs)
    except (KeyError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        pass
    raise InputError(f"{path}: this is not a trace as `simulate` saves it; save the table as CSV")


def _from_arrays(name: str, time: Array, voltages: Array, outputs: Array) -> Recording:
    kinds = {"n": voltages, "a": outputs}
    channels = {(kind, i): column for kind, values in kinds.items() for i, column in enumerate(values.T)}
    return Recording(name, time, channels)


def _read_columns(table: Table, wanted: dict[Node | None, str]) -> Recording:
    if table.texts[0].startswith("Step Information"):
        raise InputError(f"{table.path}: this holds the runs of a .step; export a simulation of one run")
    table, clock = without_clock(with_channel_names(table))
    chosen = _select(table.path, table.names, wanted, partial(find_channel, table))
    time_column = _time_column(table, wanted.get(None), clock is not None) if has_time_column(table) else None
    if time_column is not None and time_column in chosen.values():
        raise InputError(
            f"{table.path}: column {time_column + 1} is taken as the time; name another with --map"
        )
    time = np.arange(len(table.texts)) if time_column is None else table.column(time_column, "s", gaps=True)
    used = [time_column or 0, *chosen.values()]
    values = np.column_stack([time, *(table.column(k, "V", gaps=True) for k in chosen.values())])
    # An oscilloscope may leave its first and last rows blank.
    whole = np.flatnonzero(np.all(np.isfinite(values), axis=1))
    first, end = (whole[0], whole[-1] + 1) if len(whole) else (0, len(values))
    for row, k in np.argwhere(np.isnan(values[first:end]))[:1]:
        raise InputError(
            f"{table.where(first + row, used[k])}: there is no value; fill it in or remove the row"
        )
    time, *channels = values[first:end].T
    for k, channel in zip(chosen.values(), channels, strict=True):
        if np.array_equal(channel, time):
            raise InputError(
                f"{table.path}: column {k + 1} repeats the time, as wrdata does before each vector; "
                "map the column after it"
            )
    kinds, names = {kind for kind, _ in chosen}, "".join(table.names).lower()
    from_circuit = "n" not in kinds and (any(wanted) or kinds != {"a"} or "v(" in names)
    time = clock[0] + clock[1] * time if clock else time
    return Recording(
        str(table.path), time, dict(zip(chosen, channels, strict=True)), from_circuit=from_circuit
    )


def _time_column(table: Table, mapped: str | None, has_clock: bool) -> int:
    if mapped is not None:
        return table.find(mapped)
    for index, name in enumerate(table.names):
        if _TIME.fullmatch(name_and_unit(name)[0]):
            return index
    if table.names and _COUNTER.fullmatch(table.names[0]) and not has_clock:
        raise InputError(
            f"{table.path}: column 1 ({quoted(table.names[0])}) counts samples; "
            "add a column of times, or name it as in --map 2=time"
        )
    return 0


def _in_order(recording: Recording) -> Recording:
    """Refuse what cannot be a trace, and drop samples that repeat a time."""
    time, name = recording.time, recording.name
    if len(time) < 2 or not recording.channels:
        raise InputError(f"{name}: the trace is cut short: it has {len(time)} sample(s); save the whole run")
    if not all(np.all(np.isfinite(values)) for values in (time, *recording.channels.values())):
        raise InputError(f"{name}: some values are not finite numbers; save the trace again")
    for k in np.flatnonzero(np.diff(time) < 0)[:1]:
        raise InputError(
            f"{name}: the time goes back from {time[k]:g} s to {time[k + 1]:g} s; keep one run, in order"
        )
    kept = np.diff(time, prepend=-np.inf) > 1e-14 * np.abs(time)
    return replace(
        recording, time=time[kept], channels={node: v[kept] for node, v in recording.channels.items()}
    )
