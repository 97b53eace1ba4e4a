"""Finding a column that people head in several ways."""

from hopfield_analog.files.tables import Table


def headed(table: Table, *names: str) -> int | None:
    """The column with one of these headings, a unit in brackets aside."""
    headings = (heading.replace("[", "(").partition("(")[0].strip().casefold() for heading in table.names)
    return next((index for index, heading in enumerate(headings) if heading in names), None)
