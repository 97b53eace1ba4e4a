"""Reading the transient analysis in an ngspice raw file, binary or text."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hopfield_analog.model.arrays import Array

_FROM_LTSPICE = "it is in LTspice's own format, which is not read"


class RawFileError(ValueError):
    """The file is not a whole raw file. Who is at fault depends on who wrote it."""


@dataclass(frozen=True, eq=False)
class Waveforms:
    names: dict[str, int]  # lower case, as in `v(x1)` -> column
    values: Array  # (K, vectors); the first is time

    @property
    def time(self) -> Array:
        return self.values[:, 0]

    def voltages(self, nodes: list[str]) -> Array:
        """(K, len(nodes))"""
        for node in nodes:
            if f"v({node})" not in self.names:
                raise RawFileError(f"it has no node {node}")
        return self.values[:, [self.names[f"v({node})"] for node in nodes]]


def read_raw(path: Path) -> Waveforms:
    with path.open("rb") as file:
        try:
            while (plot := _read_plot(file)) is not None:
                if plot.names.get("time") == 0:
                    return plot
        except RawFileError:
            raise
        except (ValueError, KeyError, IndexError):
            raise RawFileError("it is damaged, or not an ngspice raw file") from None
    raise RawFileError("it holds no transient analysis")


def _read_plot(file: BinaryIO) -> Waveforms | None:
    header: dict[str, str] = {}
    while "variables" not in header:
        if not (line := file.readline()):
            return None
        if line.startswith("Title:".encode("utf-16-le")):
            raise RawFileError(_FROM_LTSPICE)
        key, _, value = line.decode("latin-1").partition(":")
        header[key.strip().lower()] = value.strip()
    vectors, points = int(header["no. variables"]), int(header["no. points"])
    names = {file.readline().decode("latin-1").split()[1].lower(): column for column in range(vectors)}
    width = vectors * (2 if "complex" in header["flags"] else 1)
    if file.readline().startswith(b"Binary"):
        if "LTspice" in header.get("command", "") and "double" not in header["flags"]:
            raise RawFileError(_FROM_LTSPICE)
        values = np.fromfile(
            file, dtype="<f8", count=min(points * width, os.fstat(file.fileno()).st_size // 8)
        )
    else:
        values = _read_text_values(file, vectors, points)
    if points < 1 or len(values) < points * width:
        raise RawFileError("it is cut short")
    return Waveforms(names, values.reshape(points, width))


def _read_text_values(file: BinaryIO, vectors: int, points: int) -> Array:
    """One value a line; a point's first line starts with its number."""
    words: list[bytes] = []
    lines = 0
    while lines < vectors * points and (line := file.readline()).endswith(b"\n"):
        if line.strip():
            words += line.split()[-1].split(b",")
            lines += 1
    return np.array(words, dtype=float)
