"""`recall` and `capacity`."""

import typer

app = typer.Typer()
