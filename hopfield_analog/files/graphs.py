"""Weighted graphs: edge lists in a spec, in a table, or in the format of the G-set and Biq Mac."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hopfield_analog import limits
from hopfield_analog.errors import InputError, KeyedError
from hopfield_analog.files.arrays import index_key, to_array
from hopfield_analog.files.fields import Context, Kind, Matrix
from hopfield_analog.files.tables import Table, read_table
from hopfield_analog.model.arrays import Array, Indices

_EDGE = "an edge is two node numbers and then, if it has one, a weight"
_HEADINGS = (("from", "source", "u", "i"), ("to", "target", "v", "j"), ("weight", "weights", "w"))

Refusal = Callable[[int, str], InputError]
"""From an edge's index and its problem to an error that says where the edge stands."""


@dataclass(frozen=True, eq=False)
class Graph:
    size: int
    ends: Indices  # (E, 2) nodes, from 0
    weights: Array  # (E,)


class EdgeList(Kind):
    """The name of a file, or the edges themselves."""

    def read(self, value: Any, context: Context) -> Graph:
        if isinstance(value, str | Path):
            return read_graph(context.locate(value))
        if isinstance(value, list | tuple):
            value = [[*e, 1] if isinstance(e, list | tuple) and len(e) == 2 else e for e in value]
        edges = to_array(value)
        if edges.ndim != 2 or edges.shape[1] not in (2, 3) or not len(edges):
            raise InputError(f"give a file name, or edges as in [[1, 2], [2, 3, 0.5]]: {_EDGE}")
        return _graph(edges, None, lambda edge, problem: KeyedError(index_key((edge,)), problem))

    def schema(self) -> dict[str, Any]:
        return Matrix().schema()


def read_graph(path: Path) -> Graph:
    """One edge a line. A first line of two numbers may count the nodes and the edges."""
    table = read_table(path)
    columns = _headed_columns(table)
    counts = None if columns else _counts(table)
    if counts:
        table = _rows(replace(table, names=[], unit_row=[]), slice(1, None))

    def refusal(edge: int, problem: str) -> InputError:
        return InputError(f"{path}:{table.lines[edge]}: {problem}")

    columns = columns or [*range(table.width)]
    if len(columns) not in (2, 3):
        edge = next((i for i, row in enumerate(table.rows) if len(row) not in (2, 3)), 0)
        remedy = f"{_EDGE}; or head the columns from, to and weight"
        raise refusal(edge, f"this line has {len(table.rows[edge])} values; {remedy}")
    return _graph(np.column_stack([table.column(index) for index in columns]), counts, refusal)


def _headed_columns(table: Table) -> list[int]:
    """The two ends and then the weight, if the header is one of an edge list."""
    one, other, weight = (table.headed(*names) for names in _HEADINGS)
    # A first column with no heading numbers the rows.
    rest = [index for index, name in enumerate(table.names) if name and index != weight]
    if one is None or other is None:
        if weight is None and table.names[:1] != [""]:
            return []
        ends, rest = rest, []
    else:
        ends, rest = [one, other], [index for index in rest if index not in (one, other)]
    return ends + (rest if weight is None else [weight])


def _rows(table: Table, rows: slice) -> Table:
    return replace(table, texts=table.texts[rows], lines=table.lines[rows])


def _numbers(table: Table) -> Array:
    return np.column_stack([table.column(index) for index in range(table.width)])


def _counts(table: Table) -> int | None:
    """The number of nodes, if the first line is `nodes edges`. The number of edges is checked."""
    first, rest = _rows(table, slice(1)), _rows(table, slice(1, None))
    if first.width != 2 or not rest.texts:
        return None
    nodes, edges = _numbers(first)[0].tolist()
    where, found = f"{table.path}:{table.lines[0]}", len(rest.texts)
    if rest.width == 2 and len(rest.rows[0]) == 2:
        # Without weights, the line could be an edge.
        if table.names or nodes < np.max(_numbers(rest)) or (edges != found and edges < nodes):
            return None
        if edges < nodes or edges != found:
            raise InputError(
                f"{where}: this line may be an edge, or may count {nodes:g} nodes and {edges:g} edges "
                f"({found} follow); write each edge's weight after it, if only 1"
            )
    if not (nodes.is_integer() and 1 <= nodes <= limits.NEURONS):
        raise InputError(f"{where}: {nodes:g} nodes; give a whole number from 1 to {limits.NEURONS:,}")
    if edges != found:
        raise InputError(
            f"{where}: this line counts {edges:.15g} edges, but {found} follow; "
            "see that the file is whole, or correct the count"
        )
    return int(nodes)


def _graph(edges: Array, size: int | None, refusal: Refusal) -> Graph:
    nodes, most = edges[:, :2], size or limits.NEURONS
    for edge, end in np.argwhere((nodes != np.round(nodes)) | (nodes < 1) | (nodes > most))[:1]:
        raise refusal(edge, f"there is no node {nodes[edge, end]:.15g}; number the nodes from 1 to {most:,}")
    ends = nodes.astype(np.intp) - 1
    if size is None:
        _refuse_repeats(ends, refusal)
    weights = edges[:, 2] if edges.shape[1] == 3 else np.ones(len(edges))
    return Graph(size or int(ends.max()) + 1, ends, weights)


def _refuse_repeats(ends: Indices, refusal: Refusal) -> None:
    """With no count of the edges, a repeat may be a second edge or the same one seen from its other end."""
    _, firsts = np.unique(np.sort(ends, axis=1) @ [limits.NEURONS, 1], return_index=True)
    for edge in np.setdiff1d(np.arange(len(ends)), firsts)[:1]:
        one, other = ends[edge] + 1
        raise refusal(edge, f"nodes {one} and {other} are joined already; give each edge once")
