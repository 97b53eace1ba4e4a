"""`examples` and `schema`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import hopfield_analog as ha
from hopfield_analog.cli.options import AsJson
from hopfield_analog.cli.output import say, show

app = typer.Typer()


@app.command()
def examples(
    name: Annotated[str | None, typer.Argument(help="The example to copy; without it, list them.")] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PATH", help="The file or folder to copy it to.")
    ] = Path(),
    as_json: AsJson = False,
) -> None:
    """List the example specs, or copy one out."""
    if name is None:
        show({"examples": [{"name": key, "title": title} for key, title in ha.examples().items()]}, as_json)
    else:
        show({"wrote": str(ha.copy_example(name, output))}, as_json)


@app.command()
def schema(as_json: Annotated[bool, typer.Option("--json", help="Print it on one line.")] = False) -> None:
    """Print the JSON Schema of a spec."""
    say(json.dumps(ha.schema(), indent=None if as_json else 2))
