"""`compare`."""

from typing import Annotated

import typer

import hopfield_analog as ha
from hopfield_analog.cli.options import AsJson, Changes, PlotPath, SpecPath, check_plot, load_spec
from hopfield_analog.cli.output import show, wrote

app = typer.Typer()


@app.command()
def compare(
    path: SpecPath,
    tolerance: Annotated[
        float | None, typer.Option(help="The largest error allowed, as a share of each node's peak.")
    ] = None,
    changes: Changes = None,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Run SciPy and ngspice, and check that they agree."""
    spec = load_spec(path, changes)
    check_plot(plot, spec.files)
    check = ha.compare(spec, tolerance)
    if plot:
        ha.save_figure(ha.plot_comparison(check), plot)
    show(check.summary(), as_json)
    wrote(plot)
    if check.verdict != "agree":
        raise typer.Exit(1)
