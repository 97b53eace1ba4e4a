"""Lyapunov spectra and phase portraits."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hopfield_analog.errors import InputError
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.trace import Trace
from hopfield_analog.studies.compare import Comparison
from hopfield_analog.studies.exponents import Exponents
from hopfield_analog.views.figures import AxesLike, in_units, panels
from hopfield_analog.views.traces import engine_name

_CURVES_SHOWN = 6
# An exponent this many times larger than the rest would flatten them on a shared axis.
_OUT_OF_SCALE = 20
_RUN_STYLES = (("C0", "-", 1.3), ("C1", "--", 0.9), ("C2", ":", 0.9))


def plot_exponents(result: Exponents, axes: AxesLike = None) -> Figure:
    """Three panels: the running estimates, the spectrum with its error bars, and the end of the orbit."""
    title = f"{result.name}: " * bool(result.name) + result.verdict
    figure, (running, spectrum, orbit) = panels(axes, 1, 3, size=(14, 4.4), title=title)
    in_scale = _in_scale(result.exponents)
    _draw_running(running, result, min(in_scale, _CURVES_SHOWN))
    numbers = np.arange(1, len(result.exponents) + 1)
    spectrum.errorbar(numbers, result.exponents, result.errors, fmt="o", capsize=3, markersize=4)
    spectrum.axhline(0, color="k", linewidth=0.6)
    spectrum.xaxis.get_major_locator().set_params(integer=True, min_n_ticks=1)  # type: ignore[call-arg]
    if in_scale < len(numbers):
        spectrum.set_yscale(
            "symlog", linthresh=10 ** np.ceil(np.log10(np.abs(result.exponents[:in_scale]).max()))
        )
    spectrum.set(xlabel="number", ylabel="exponent (1/s)")
    spectrum.set_title(
        f"sum {result.exponents.sum():.5g}, mean trace {result.mean_trace:.5g}", fontsize="medium"
    )
    spectrum.grid(alpha=0.25)
    _draw_orbit(orbit, result.orbit)
    return figure


def plot_phase_portrait(
    runs: Comparison | Trace | Sequence[Trace],
    axes: AxesLike = None,
    neurons: Sequence[int] | None = None,
    title: str = "",
) -> Figure:
    """Node voltages against each other, with every run overlaid: a panel for each pair of `neurons`.

    Those are two or three numbers from 1, by default the first. One neuron is drawn against its own speed.
    """
    if isinstance(runs, Comparison):
        title = title or runs.name
        runs = [runs.ode, runs.spice]
    traces = [runs] if isinstance(runs, Trace) else list(runs)
    if len({trace.network.size for trace in traces}) != 1:
        raise InputError("give one or more runs of the same number of neurons")
    pairs = neuron_pairs(neurons, traces[0].network.size)
    figure, drawn = panels(axes, 1, len(pairs), size=(4.4 * len(pairs) + 0.8, 4.6), title=title)
    for panel, pair in zip(drawn, pairs, strict=True):
        _draw_pair(panel, traces, *pair)
    drawn[0].legend(fontsize="small", loc="upper left")
    return figure


def _in_scale(exponents: Array) -> int:
    """How many of the leading exponents fit one linear axis."""
    sizes = np.maximum.accumulate(np.abs(exponents))
    jumps = np.flatnonzero((sizes[1:] > _OUT_OF_SCALE * sizes[:-1]) & (sizes[:-1] > 0))
    # The zero of a cycle sets no scale.
    jumps = jumps[jumps > 0]
    return int(jumps[0]) + 1 if len(jumps) else len(exponents)


def _draw_running(panel: Axes, result: Exponents, count: int) -> None:
    seconds, label = in_units(result.time, "averaging time", "s")
    for k in range(count):
        value, error = result.exponents[k], result.errors[k]
        name = f"λ{k + 1} = {value:.4g}" + f" ± {error:.2g}" * bool(error)
        panel.plot(result.time / seconds, result.running[:, k], color=f"C{k}", label=name)
        panel.axhspan(value - error, value + error, color=f"C{k}", alpha=0.25, linewidth=0)
    panel.axhline(0, color="k", linewidth=0.6)
    panel.set(xlabel=label, ylabel="running estimate (1/s)")
    panel.set_title(f"the largest {count}" * (count < len(result.exponents)), fontsize="medium")
    panel.legend(fontsize="small")
    panel.grid(alpha=0.25)


def _draw_orbit(panel: Axes, voltages: Array) -> None:
    last = voltages.shape[1]
    (across, x_label), (up, y_label) = (in_units(2 * voltages[:, k - 1], f"n{k}", "V") for k in (1, last))
    if last == 1:
        panel.plot(voltages[:, 0] / up, marker="o" * (len(voltages) == 1), linewidth=0.7)
        x_label = "step"
    else:
        panel.plot(
            voltages[:, 0] / across, voltages[:, -1] / up, marker="o" * (len(voltages) == 1), linewidth=0.7
        )
    panel.set(xlabel=x_label, ylabel=y_label)
    panel.set_title("the end of the run", fontsize="medium")
    panel.grid(alpha=0.25)


def neuron_pairs(neurons: Sequence[int] | None, size: int) -> list[tuple[int, int | None]]:
    """The axes of each panel of a portrait, checked."""
    chosen = list(range(1, min(size, 3) + 1) if neurons is None else neurons)
    if not (
        1 <= len(chosen) <= 3 and len(set(chosen)) == len(chosen) and all(1 <= k <= size for k in chosen)
    ):
        raise InputError(f"neurons is {chosen}; give up to three different numbers from 1 to {size}")
    return list(combinations(chosen, 2)) or [(chosen[0], None)]


def _draw_pair(panel: Axes, traces: list[Trace], first: int, second: int | None) -> None:
    """With no second neuron, the first one's dn/dt takes its place."""
    across = [trace.voltages[:, first - 1] for trace in traces]
    if second is None:
        up = [np.gradient(values, trace.time) for values, trace in zip(across, traces, strict=True)]
    else:
        up = [trace.voltages[:, second - 1] for trace in traces]
    x_scale, x_label = in_units(2 * across[0], f"n{first}", "V")
    y_scale, y_label = in_units(2 * up[0], *((f"n{second}", "V") if second else (f"dn{first}/dt", "V/s")))
    for k, trace in enumerate(traces):
        colour, dashes, width = _RUN_STYLES[k % len(_RUN_STYLES)]
        x, y = across[k] / x_scale, up[k] / y_scale
        panel.plot(x, y, color=colour, linestyle=dashes, linewidth=width, label=engine_name(trace))
    panel.plot(across[0][0] / x_scale, up[0][0] / y_scale, "ko", markersize=4, label="start")
    panel.set(xlabel=x_label, ylabel=y_label)
    panel.grid(alpha=0.25)
