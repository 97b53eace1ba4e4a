"""Pictures of a recall, and recall against load."""

import math
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from hopfield_analog.model.arrays import Array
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

_PICTURES = 6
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
            panel.set_xlim(0, min(trace.time[-1], 2 * trace.settling_time) / scale)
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
    on_the_way = []
    for index in _moments(result):
        time = trace.time[index]
        label = f"t = {format_value(time, 's', 3)}" if trace.time_unit else f"sweep {time:.0f}"
        on_the_way.append((label, result.levels_at(index)))
    name = plain_text(design.names[result.nearest - 1], 16)
    return [
        ("cue", result.cue),
        *on_the_way,
        (f"result: {result.outcome}", result.levels_at(-1)),
        (f"{'stored' if result.pattern else 'nearest'}: {name}", design.stored[result.nearest - 1]),
    ]


def _moments(result: Recall) -> list[int]:
    """The points at which the outputs have gone a quarter, a half and three quarters of their way."""
    outputs, wanted = result.trace.outputs, _PICTURES - 3
    last = len(outputs) - 1
    if last <= wanted + 1:
        return list(range(1, last))
    way = np.cumsum([0.0] + [np.abs(outputs[k + 1] - outputs[k]).sum() for k in range(last)])
    moments = [0]
    for k in range(1, wanted + 1):
        index = int(np.searchsorted(way, way[-1] * k / (wanted + 1)))
        moments.append(min(max(index, moments[-1] + 1), last - 1 - wanted + k))
    return moments[1:]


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
    legend = panel.legend(lines, names, title="pattern", fontsize="small", ncols=min(len(names), 4))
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
