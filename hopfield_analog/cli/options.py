"""The arguments that commands share, and their checks."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import hopfield_analog as ha

if TYPE_CHECKING:
    from hopfield_analog.spec.spec import Spec

SpecPath = Annotated[Path, typer.Argument(metavar="SPEC", help="The YAML spec.", show_default=False)]
Changes = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change a value of the spec, as in network.C=22nF."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of tables.")]
PlotPath = Annotated[
    Path | None, typer.Option("--plot", metavar="FILE", help="Draw the result to a .png, .svg or .pdf file.")
]


def load_spec(path: Path, changes: list[str] | None) -> "Spec":
    from hopfield_analog.spec.changes import parse_changes

    return ha.load(path, parse_changes(changes or []))


def check_output(path: Path | None, inputs: Sequence[Path], suffixes: Sequence[str] = ()) -> None:
    """Refuse a bad destination before the run, not after it."""
    from hopfield_analog.files.writing import check_destination

    if path is not None:
        check_destination(path, suffixes, inputs)


def check_plot(path: Path | None, inputs: Sequence[Path]) -> None:
    from hopfield_analog.files.writing import PLOT_SUFFIXES

    check_output(path, inputs, PLOT_SUFFIXES)
