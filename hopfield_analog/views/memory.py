"""Pictures of a recall, and recall against load."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from hopfield_analog.discrete.run import DiscreteTrace
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.trace import Trace
from hopfield_analog.studies.capacity import Capacity
from hopfield_analog.studies.grouped import Estimate
from hopfield_analog.studies.memory_theory import (
    HEBB_EDGE,
    exact_recall_limit,
    hebb_overlap_curve,
    hebb_stable_share,
)
from hopfield_analog.studies.recall import Recall
from hopfield_analog.units import format_value
from hopfield_analog.views.figures import AxesLike, in_units, panels, plain_text
from hopfield_analog.views.traces import draw_energy

_SHARES_OF_WAY = (0.25, 0.5, 0.75)
_PICTURES = len(_SHARES_OF_WAY) + 3
_LONGEST_STRIP = 16
_PATTERNS_NAMED = 8
_PATTERNS_DRAWN = 100
_RULE_NAMES = {"hebb": "Hebb", "storkey": "Storkey", "projection": "projection"}
_THEORY: dict[str, Any] = {"color": "black", "linewidth": 1.2}


def plot_recall(result: Recall, axes: AxesLike = None, title: str | None = None) -> Figure:
    """Eight panels: the cue, three states on the way, the result, the nearest pattern; overlaps; energy."""
    if axes is None:
        axes = _recall_axes(result.spec.name if title is None else title)
    figure, drawn = panels(axes, 1, _PICTURES + 2)
    for panel in drawn[:_PICTURES]:
        panel.set_axis_off()
    shape = _picture_shape(result)
    for panel, (label, bits) in zip(drawn, _pictures(result), strict=False):
        _draw_picture(panel, label, bits, shape)
    trace = result.trace
    scale, time_label = in_units(trace.time, "time" if trace.time_unit else "sweep", trace.time_unit)
    _draw_overlaps(drawn[-2], trace.time / scale, result)
    draw_energy(drawn[-1], trace.time / scale, [trace])
    for panel in drawn[-2:]:
        panel.set_xlabel(time_label)
        if not trace.time_unit:
            panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        elif trace.settling_time:
            # The outputs reach their rails long before the nodes come to rest.
            way = _way(trace)
            shown = min(3 * np.searchsorted(way, 0.995 * way[-1]) + 10, len(way) - 1)
            panel.set_xlim(0, trace.time[shown] / scale)
    return figure


def _recall_axes(title: str) -> list[Axes]:
    figure = plt.figure(figsize=(11, 6), layout="constrained")
    if title:
        figure.suptitle(plain_text(title), parse_math=False)
    grid = figure.add_gridspec(2, 1, height_ratios=(2, 3))
    above, below = grid[0].subgridspec(1, _PICTURES), grid[1].subgridspec(1, 2)
    cells = [above[k] for k in range(_PICTURES)] + [below[0], below[1]]
    return [figure.add_subplot(cell) for cell in cells]


def _picture_shape(result: Recall) -> tuple[int, int]:
    """The patterns' own shape, except that a long row is wrapped."""
    rows, columns = result.design.pictures.shape[1:]
    if rows > 1 or columns <= _LONGEST_STRIP:
        return rows, columns
    width = math.ceil(math.sqrt(columns))
    return math.ceil(columns / width), width


def _pictures(result: Recall) -> list[tuple[str, Any]]:
    trace, design = result.trace, result.design
    amplifier = trace.network.amplifier
    if isinstance(trace, DiscreteTrace) and trace.order is not None:
        on_the_way = _within_sweeps(trace)
    else:
        on_the_way = _at_points(trace)
    name = plain_text(design.names[result.nearest - 1], 16)
    return [
        ("cue", result.cue),
        *((label, amplifier.levels(outputs)) for label, outputs in on_the_way),
        (f"result: {result.outcome}", amplifier.levels(trace.outputs[-1])),
        (f"{'stored' if result.pattern else 'nearest'}: {name}", design.stored[result.nearest - 1]),
    ]


def _way(trace: Trace) -> Array:
    """(P,) the distance that the outputs have covered."""
    return np.cumsum([0.0] + [np.abs(after - before).sum() for before, after in pairwise(trace.outputs)])


def _at_points(trace: Trace) -> Iterator[tuple[str, Array]]:
    """The first distinct points by which the outputs have gone each share of their way."""
    way, index = _way(trace), 0
    for share in _SHARES_OF_WAY:
        index = max(int(np.searchsorted(way, share * way[-1])), index + 1)
        if index < len(way) - 1:
            time = trace.time[index]
            label = f"t = {format_value(time, 's', 3)}" if trace.time_unit else f"sweep {time:.0f}"
            yield label, trace.outputs[index]


def _within_sweeps(trace: DiscreteTrace) -> Iterator[tuple[str, Array]]:
    """The updates by which each share of the flips has happened."""
    flips = np.flatnonzero(np.diff(trace.outputs[:, trace.order], axis=0))
    for flip in sorted({math.ceil(share * len(flips)) for share in _SHARES_OF_WAY} - {0, len(flips)}):
        sweeps, turn = divmod(int(flips[flip - 1]), trace.network.size)
        yield f"update {flips[flip - 1] + 1:,}", trace.outputs_within(sweeps + 1, turn + 1)


def _draw_picture(panel: Axes, label: str, bits: Array, shape: tuple[int, int]) -> None:
    picture = np.full(shape, np.nan)
    picture.flat[: len(bits)] = bits
    panel.set_axis_on()
    panel.imshow(picture, cmap="gray_r", vmin=-1, vmax=1)
    panel.set(xticks=[], yticks=[])
    panel.set_title(label, fontsize="medium", parse_math=False)


def _draw_overlaps(panel: Axes, time: Array, result: Recall) -> None:
    ranked = np.argsort(-np.abs(result.overlaps).max(axis=0), kind="stable")
    if len(others := ranked[_PATTERNS_NAMED:_PATTERNS_DRAWN]):
        panel.plot(time, result.overlaps[:, others], color="0.8", linewidth=0.7)
    named = np.sort(ranked[:_PATTERNS_NAMED])
    lines = panel.plot(time, result.overlaps[:, named], marker="" if result.trace.time_unit else ".")
    names = [plain_text(result.design.names[k], 16) for k in named]
    legend = panel.legend(
        lines, names, title="pattern", fontsize="small", ncols=len(names) if len(names) < 6 else 4
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    panel.set(ylabel="overlap with each pattern", ylim=(-1.05, 1.05))
    panel.grid(alpha=0.25)


def plot_capacity(result: Capacity, axes: AxesLike = None, title: str | None = None) -> Figure:
    """A column for each rule; exact recall above and the final overlap below, with 95% bands."""
    if title is None:
        title = f"Recall of random patterns: {result.neurons} neurons, {result.engine} engine, 95% intervals"
    count = len(result.rules)
    figure, drawn = panels(axes, 2, count, (3.2 * count + 3, 6.5), title, sharex=True, sharey="row")
    for column, rule in enumerate(result.rules):
        above, below = drawn[column], drawn[count + column]
        above.set_title(_RULE_NAMES[rule])
        above.set_ylim(-0.03, 1.03)
        below.set_xlabel("load: patterns / neurons")
        for level, noise in enumerate(result.noise):
            style = {"color": f"C{level}", "marker": ".", "label": f"{100 * noise:.3g}% flipped"}
            _draw_band(above, result.loads, result.recalled, (column, slice(None), level), style)
            _draw_band(below, result.loads, result.overlap, (column, slice(None), level), style)
        _draw_theory(above, below, result, rule)
    drawn[0].set_ylabel("share of cues recalled exactly")
    drawn[count].set_ylabel("mean final overlap")
    lines: dict[str, Line2D] = {str(line.get_label()): line for panel in drawn for line in panel.get_lines()}
    if axes is None:
        figure.legend(lines.values(), lines, loc="outside right center", fontsize="small")
    else:
        drawn[count - 1].legend(lines.values(), lines, fontsize="small")
    return figure


def _draw_band(panel: Axes, loads: Array, estimate: Estimate, index: Any, style: dict[str, Any]) -> None:
    low, high = estimate.low[index], estimate.high[index]
    panel.plot(loads, estimate.value[index], **style)
    panel.fill_between(loads, low, high, color=style["color"], alpha=0.15, linewidth=0)
    panel.vlines(loads, low, high, color=style["color"], alpha=0.4, linewidth=0.8)
    panel.grid(alpha=0.25)


def _draw_theory(above: Axes, below: Axes, result: Capacity, rule: str) -> None:
    """Hebb's limits stand in every column, as the mark to beat."""
    size = result.neurons
    for panel in (above, below):
        panel.axvline(exact_recall_limit(size) / size, color="0.4", linestyle=":", label="N / (4 ln N)")
        panel.axvline(HEBB_EDGE, color="0.4", linestyle="--", label="0.138 N")
    if rule != "hebb":
        return
    counts = np.linspace(1, result.patterns[-1], 200)
    stable = hebb_stable_share(size, counts, result.keep_diagonal)
    above.plot(counts / size, stable, linestyle="-.", label="theory: stable patterns", **_THEORY)
    if not result.keep_diagonal:
        loads, overlaps = hebb_overlap_curve()
        below.plot([*loads, loads[-1]], [*overlaps, 0], label="theory: overlap, large N", **_THEORY)
