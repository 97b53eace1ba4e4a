"""`simulate` and `netlist`."""

from pathlib import Path
from typing import Annotated

import typer

import hopfield_analog as ha
from hopfield_analog.cli.options import (
    AsJson,
    Changes,
    PlotPath,
    SpecPath,
    check_output,
    check_plot,
    load_spec,
)
from hopfield_analog.cli.output import show, wrote

app = typer.Typer()


@app.command()
def simulate(
    path: SpecPath,
    engine: Annotated[str, typer.Option(metavar="ode|spice|discrete", help="What runs it.")] = "ode",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write the trace as .csv or .npz.")
    ] = None,
    rtol: Annotated[float | None, typer.Option(help="The solver's own relative tolerance.")] = None,
    changes: Changes = None,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Run the network once and trace its energy."""
    from hopfield_analog.files.traces import TRACE_SUFFIXES

    spec = load_spec(path, changes)
    check_output(output, spec.files, TRACE_SUFFIXES)
    check_plot(plot, spec.files)
    trace = ha.simulate(spec, engine.lower(), rtol=rtol)
    if output:
        ha.save_trace(trace, output)
    if plot:
        ha.save_figure(ha.plot_trace(trace, title=spec.name), plot)
    show({"name": spec.name, **trace.summary()}, as_json)
    wrote(output, plot)


@app.command()
def netlist(
    path: SpecPath,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write it here, not to stdout.")
    ] = None,
    changes: Changes = None,
    as_json: AsJson = False,
) -> None:
    """Export the circuit as an ngspice netlist."""
    from hopfield_analog.files.writing import write_text

    spec = load_spec(path, changes)
    check_output(output, spec.files)
    text = ha.netlist(spec)
    if output:
        write_text(output, text)
    if as_json:
        show({"name": spec.name, "netlist": text}, as_json)
    elif not output:
        print(text, end="")
    wrote(output)
