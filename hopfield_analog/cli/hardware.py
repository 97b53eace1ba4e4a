"""`parts`, `schematic` and `yield`."""

import typer

app = typer.Typer()
