"""`recall`, `advise` and `capacity`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import hopfield_analog as ha
from hopfield_analog.cli.cluster import Scheduler, executor_at
from hopfield_analog.cli.options import (
    AsJson,
    Changes,
    PlotPath,
    SpecPath,
    check_output,
    check_plot,
    load_spec,
)
from hopfield_analog.cli.output import progress_bar, show, wrote
from hopfield_analog.errors import InputError

app = typer.Typer()


@app.command()
def recall(
    path: SpecPath,
    engine: Annotated[str, typer.Option(metavar="ode|spice|discrete", help="What runs it.")] = "ode",
    changes: Changes = None,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Run a memory from its cue, and say which pattern it recalls."""
    from hopfield_analog.views.text_pictures import recall_as_text

    spec = load_spec(path, changes)
    check_plot(plot, spec.files)
    result = ha.recall(spec, engine.lower())
    if plot:
        ha.save_figure(ha.plot_recall(result), plot)
    if as_json:
        show(result.to_dict(), as_json)
    else:
        pictures = recall_as_text(result)
        hidden = "state" if pictures else None
        show(
            {key: item for key, item in result.summary().items() if key != hidden and item is not None}, False
        )
        print(f"\n{pictures}\n" if pictures else "", end="")
    wrote(plot)


@app.command()
def advise(path: SpecPath, changes: Changes = None, as_json: AsJson = False) -> None:
    """Check a memory's patterns: their load, overlaps and stability."""
    show(ha.advise(load_spec(path, changes)).summary(), as_json)


@app.command()
def capacity(
    path: Annotated[
        Path | None, typer.Argument(metavar="[SPEC]", help="A memory whose size and settings are used.")
    ] = None,
    neurons: Annotated[int | None, typer.Option(help="The size; by default the spec's, or 100.")] = None,
    loads: Annotated[
        str | None, typer.Option(metavar="LIST", help="Patterns per neuron, as in 0.05,0.1,0.2.")
    ] = None,
    noise: Annotated[
        str | None, typer.Option(metavar="LIST", help="Shares of bits flipped; by default 0,10%,20%.")
    ] = None,
    rules: Annotated[
        str | None, typer.Option(metavar="LIST", help="By default hebb,storkey,projection.")
    ] = None,
    engine: Annotated[str, typer.Option(metavar="discrete|ode", help="What runs it.")] = "discrete",
    sets: Annotated[int, typer.Option(help="Sets of random patterns at each load.")] = 20,
    cues: Annotated[int, typer.Option(help="The most cues for each set and level of noise.")] = 10,
    seed: Annotated[int | None, typer.Option(help="By default the spec's, or 0.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write every point as .csv.")
    ] = None,
    scheduler: Scheduler = None,
    changes: Changes = None,
    plot: PlotPath = None,
    as_json: AsJson = False,
) -> None:
    """Measure the recall of random patterns against load and noise, for each rule."""
    if changes and path is None:
        raise InputError("--set changes a spec; name one, or leave --set out")
    spec = None if path is None else load_spec(path, changes)
    inputs = spec.files if spec else ()
    check_output(output, inputs, (".csv",))
    check_plot(plot, inputs)
    lists = {"loads": loads, "noise": noise, "rules": rules}
    options: dict[str, Any] = {key: text.replace(",", " ").split() for key, text in lists.items() if text}
    options |= {"neurons": neurons, "engine": engine, "sets": sets, "cues": cues, "seed": seed}
    with executor_at(scheduler) as executor, progress_bar("pattern sets") as progress:
        result = ha.capacity(spec, executor=executor, progress=progress, **options)
    if output:
        result.save(output)
    if plot:
        ha.save_figure(ha.plot_capacity(result), plot)
    show(result.to_dict() if as_json else result.summary(), as_json)
    wrote(output, plot)
