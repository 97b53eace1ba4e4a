"""`solve`."""

from typing import Annotated

import typer

import hopfield_analog as ha
from hopfield_analog.cli.cluster import Scheduler, executor_at
from hopfield_analog.cli.options import AsJson, Changes, PlotPath, SpecPath, check_plot, load_spec
from hopfield_analog.cli.output import progress_bar, show, wrote

app = typer.Typer()


@app.command()
def solve(
    path: SpecPath,
    starts: Annotated[
        int | None,
        typer.Option(metavar="K", help="How many runs. By default, as many as take a few seconds."),
    ] = None,
    engine: Annotated[str, typer.Option(metavar="ode|spice", help="What runs them.")] = "ode",
    rtol: Annotated[float | None, typer.Option(help="The solver's own relative tolerance.")] = None,
    scheduler: Scheduler = None,
    changes: Changes = None,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Let the circuit solve its QUBO, Ising, max-cut or salesman problem, or convert its input."""
    spec = load_spec(path, changes)
    check_plot(plot, spec.files)
    with executor_at(scheduler) as executor, progress_bar("starts") as progress:
        found = ha.solve(spec, starts, engine.lower(), rtol=rtol, executor=executor, progress=progress)
    if plot:
        ha.save_figure(ha.plot_solution(found, title=spec.name), plot)
    show({"name": spec.name, **found.summary()}, as_json)
    wrote(plot)
