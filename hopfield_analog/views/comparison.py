"""The plot of a cross-check."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hopfield_analog.model.arrays import Array
from hopfield_analog.studies.compare import Comparison
from hopfield_analog.views.figures import AxesLike, in_units, panels
from hopfield_analog.views.traces import draw_energy, engine_name, spread_of_neurons

_MARKERS_PER_LINE = 40


def plot_comparison(check: Comparison, axes: AxesLike = None) -> Figure:
    """Three panels: both engines' outputs overlaid, their difference, and both energies."""
    title = f"{check.name}: " * bool(check.name) + f"{check.verdict}, largest error {check.max_error:.1e}"
    figure, (outputs, difference, energy) = panels(axes, 3, size=(8, 8.5), title=title, sharex=True)
    seconds, time_label = in_units(check.ode.time, "time", "s")
    time = check.ode.time / seconds
    _draw_outputs(outputs, time, check)
    _draw_difference(difference, time, check)
    draw_energy(energy, time, [check.ode, check.spice])
    energy.set_xlabel(time_label)
    return figure


def _draw_outputs(panel: Axes, time: Array, check: Comparison) -> None:
    size = check.ode.network.size
    shown = np.union1d(spread_of_neurons(size)[1:], [np.argmax(check.errors.max(axis=0))])
    shown = np.arange(size) if len(spread_of_neurons(size)) == size else shown
    scale, label = in_units(2 * check.ode.outputs, "output a", "V")
    every = max(1, len(time) // _MARKERS_PER_LINE)
    for order, i in enumerate(shown):
        panel.plot(time, check.ode.outputs[:, i] / scale, color=f"C{order}", linewidth=1.1)
        dots = check.spice.outputs[::every, i] / scale
        panel.plot(time[::every], dots, "o", color=f"C{order}", markersize=3.5, fillstyle="none")
    keys = [Line2D([], [], color="k"), Line2D([], [], color="k", marker="o", fillstyle="none", linestyle="")]
    panel.legend(keys, [engine_name(check.ode), engine_name(check.spice)], fontsize="small", loc="right")
    if len(shown) < size:
        panel.set_title(f"{len(shown)} of {size} neurons, the worst among them", fontsize="medium")
    panel.set_ylabel(label)
    panel.grid(alpha=0.25)


def _draw_difference(panel: Axes, time: Array, check: Comparison) -> None:
    floor = check.tolerance * 1e-5
    errors = np.maximum(check.errors, floor)
    panel.semilogy(time, errors.max(axis=1), "C3", label="worst neuron")
    panel.fill_between(
        time, errors.min(axis=1), errors.max(axis=1), color="C3", alpha=0.15, label="all neurons"
    )
    panel.axhline(check.tolerance, color="k", linestyle=":", label="tolerance")
    panel.set_ylim(floor, 30 * max(check.tolerance, check.max_error))
    panel.set_ylabel("difference in n\n(share of the node's peak)")
    panel.grid(alpha=0.25)
    panel.legend(fontsize="small", ncols=3, loc="upper right")
