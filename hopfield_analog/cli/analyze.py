"""`analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import hopfield_analog as ha
from hopfield_analog.cli.options import AsJson, Changes, PlotPath, SpecPath, check_plot, load_spec
from hopfield_analog.cli.output import progress_bar, show, wrote
from hopfield_analog.errors import InputError, quoted
from hopfield_analog.results import Summary

if TYPE_CHECKING:
    from hopfield_analog.spec.spec import Spec

app = typer.Typer()

_OUTPUTS_SHOWN, _SIGNS_SHOWN, _EIGENVALUES_SHOWN = 4, 32, 4
_PORTRAIT_POINTS, _PORTRAIT_VALUES = 10_001, 5_000_000


@app.command()
def analyze(
    path: SpecPath,
    starts: Annotated[
        int | None, typer.Option(help="How many random starts measure the attractors' shares.")
    ] = None,
    exponents: Annotated[
        bool, typer.Option("--exponents", help="Add the Lyapunov spectrum; --plot then draws that.")
    ] = False,
    count: Annotated[int | None, typer.Option(help="How many of the largest exponents to find.")] = None,
    duration: Annotated[
        str | None, typer.Option(metavar="TIME", help="How long to average the exponents over, as in 2s.")
    ] = None,
    portrait: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw a phase portrait of SciPy's and ngspice's runs.")
    ] = None,
    neurons: Annotated[
        str | None, typer.Option(metavar="I,J[,K]", help="The neurons on the portrait's axes.")
    ] = None,
    patterns: Annotated[
        str | None, typer.Option(metavar="I,J", help="The stored patterns on the axes of --plot.")
    ] = None,
    changes: Changes = None,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Find the equilibria, their stability and basins, and tell a cycle from chaos."""
    spec = load_spec(path, changes)
    check_plot(plot, spec.files)
    check_plot(portrait, spec.files)
    if plot and portrait and plot.resolve() == portrait.resolve():
        raise InputError(f"{plot}: --plot and --portrait name the same file; give two names")
    if not exponents and (count is not None or duration is not None):
        raise InputError("--count and --duration are options of --exponents; add that")
    if neurons and not portrait:
        raise InputError("--neurons chooses the axes of --portrait; add --portrait FILE")
    if patterns and (exponents or not plot):
        raise InputError("--patterns chooses the axes of the landscape; give --plot FILE and no --exponents")
    axes, plane, seconds = _numbers("--neurons", neurons), _numbers("--patterns", patterns), _time(duration)
    if portrait:
        from hopfield_analog.views.portrait import neuron_pairs

        neuron_pairs(axes, spec.network.size)  # refuse wrong ones before the work
    analysis = ha.analyze(spec, starts=starts)
    summary = analysis.summary() if as_json else _for_terminal(analysis)
    if exponents:
        with progress_bar("exponents") as progress:
            spectrum = ha.lyapunov_exponents(spec, count=count, duration=seconds, progress=progress)
        summary = {**spectrum.summary(), **summary, "notes": (*spectrum.notes, *analysis.notes)}
    if plot:
        figure = ha.plot_exponents(spectrum) if exponents else ha.plot_analysis(analysis, patterns=plane)
        ha.save_figure(figure, plot)
    if portrait:
        ha.save_figure(ha.plot_phase_portrait(_both_runs(spec), neurons=axes, title=spec.name), portrait)
    show(summary, as_json)
    wrote(plot, portrait)


def _numbers(option: str, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"{option}: {quoted(text)} is not a list of numbers such as 1,3") from None


def _time(text: str | None) -> float | None:
    from hopfield_analog.units import parse_value

    try:
        return None if text is None else parse_value(text, "s")
    except InputError as error:
        raise InputError(f"--duration: {error}") from None


def _both_runs(spec: "Spec") -> list["ha.Trace"]:
    """On a grid fine enough that a long orbit is drawn as a curve."""
    points = min(_PORTRAIT_POINTS, _PORTRAIT_VALUES // spec.network.size)
    fine = ha.load(spec, {"simulation.points": max(points, spec.sections.simulation.points)})
    return [ha.simulate(fine, engine) for engine in ("ode", "spice")]


def _for_terminal(analysis: "ha.Analysis") -> Summary:
    """The summary with columns that fit a screen. The JSON has every value."""
    summary, middle = dict(analysis.summary()), analysis.network.amplifier.middle
    for fate, share in analysis.other_shares.items():
        if not share > 0:
            del summary[f"{fate}_share"]
    if summary["stable_corners"] is None:
        del summary["stable_corners"]
    for key in ("equilibria", "stable_corners"):
        if key in summary:
            summary[key] = [_short_record(record, middle) for record in summary[key]]
    return summary


def _short_record(record: Summary, middle: float) -> Summary:
    short: dict[str, Any] = {}
    if len(outputs := record["outputs"]) <= _OUTPUTS_SHOWN:
        short["outputs"] = outputs.round(12) + 0.0
    elif len(outputs) <= _SIGNS_SHOWN:
        short["signs"] = "".join("0" if abs(a) < 1e-9 else "+" if a > 0 else "-" for a in outputs - middle)
    short |= {
        key: record[key] for key in record if key not in {"outputs", "stable", "voltages", "eigenvalues"}
    }
    if (pairs := record.get("eigenvalues")) is not None:
        shown = pairs if len(pairs) <= _EIGENVALUES_SHOWN else pairs[:1]
        texts = (f"{real:.4g}" + f"±{turn:.4g}j" * bool(turn) for real, turn in shown if turn >= 0)
        short["eigenvalues (1/s)" if len(outputs) <= _EIGENVALUES_SHOWN else "leading (1/s)"] = " ".join(
            texts
        )
    return short
