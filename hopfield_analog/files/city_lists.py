"""The `cities` of a spec: coordinates, a table of them, or a TSPLIB file."""

from pathlib import Path
from typing import Any

import numpy as np

from hopfield_analog import limits
from hopfield_analog.errors import InputError
from hopfield_analog.files.arrays import read_array, to_array
from hopfield_analog.files.cities import Cities, central_angles, check_city_count, straight_distances
from hopfield_analog.files.fields import Context, Kind, Matrix
from hopfield_analog.files.reading import read_text
from hopfield_analog.files.tables import Table, read_table
from hopfield_analog.files.tsplib import is_tsplib, parse_tsplib
from hopfield_analog.model.arrays import Array

_EARTH_RADIUS = 6371.0088  # km, the mean
_BINARY_SUFFIXES = (".npy", ".npz", ".xlsx", ".xls", ".ods", ".mat")


class CityList(Kind):
    def read(self, value: Any, context: Context) -> Cities:
        if isinstance(value, str | Path):
            return read_cities(context.locate(value))
        return _on_a_plane(to_array(value))

    def schema(self) -> dict[str, Any]:
        return Matrix().schema()


def read_cities(path: Path) -> Cities:
    if path.suffix.lower() in _BINARY_SUFFIXES:
        return _on_a_plane(to_array(read_array(path)), f"{path}: ")
    text = read_text(path, limits.CITY_FILE_BYTES)
    if is_tsplib(text):
        return parse_tsplib(text, path)
    table = read_table(path)
    check_city_count(len(table.texts), f"{path}: ")
    latitude, longitude = table.headed("latitude", "lat"), table.headed("longitude", "lon", "long", "lng")
    if latitude is not None and longitude is not None:
        return _on_the_earth(table, latitude, longitude)
    return _on_a_plane(np.column_stack([table.column(index) for index in _coordinate_columns(table)]))


def _coordinate_columns(table: Table) -> list[int]:
    named = [index for name in "xyz" if (index := table.headed(name)) is not None]
    if len(named) >= 2:
        return named
    if table.width <= 2:
        return [0, 1]
    if table.width == 3 and all(len(row) == 3 for row in table.rows) and _are_labels(table):
        return [1, 2]
    usual = min(len(row) for row in table.rows)
    row = next((i for i, cells in enumerate(table.rows) if len(cells) != len(table.rows[0])), 0)
    raise InputError(
        f"{table.path}:{table.lines[row]}: this line has {len(table.rows[row])} values"
        f"{f' and another has {usual}' if len(table.rows[row]) > usual else ''}; "
        "give `x y` for each city, or head two columns x and y"
    )


def _are_labels(table: Table) -> bool:
    """Whether the first column names the cities, or numbers them in order."""
    cells = [row[0] for row in table.rows]
    numberings = ([str(first + i) for i in range(len(cells))] for first in (0, 1))
    return cells in numberings or all(cell[:1].isalpha() for cell in cells)


def _on_a_plane(positions: Array, where: str = "") -> Cities:
    if positions.ndim != 2 or positions.shape[1] not in (2, 3):
        raise InputError(
            f"{where}give a file name, or a row [x, y] for each city; for a matrix, use `distances`"
        )
    check_city_count(len(positions), where)
    return Cities(straight_distances(positions), positions[:, :2])


def _on_the_earth(table: Table, latitude: int, longitude: int) -> Cities:
    north, east = table.column(latitude), table.column(longitude)
    for row in np.flatnonzero(np.abs(north) > 90)[:1]:
        raise InputError(
            f"{table.where(row, latitude)}: {north[row]:g} is no latitude; give -90 to 90 degrees"
        )
    distances = _EARTH_RADIUS * central_angles(np.radians(north), np.radians(east))
    return Cities(distances, np.column_stack([east, north]), ("longitude (°)", "latitude (°)"))
