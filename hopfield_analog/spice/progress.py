"""How far a running ngspice has got, from the binary raw file that it is still writing."""

import re
from pathlib import Path

import numpy as np

_HEADER = re.compile(rb"Plotname: Transient.*?No\. Variables: *(\d+).*?\nBinary:\r?\n", re.DOTALL)
_LONGEST_HEADER = 2**20


def progress_of(path: Path) -> tuple[int, float]:
    """The steps written so far, and the last one's time in seconds. Zeros if that cannot be told."""
    with path.open("rb") as file:
        header = _HEADER.search(file.read(_LONGEST_HEADER))
    if header is None:
        return 0, 0.0
    row_bytes = 8 * int(header[1])
    steps = (path.stat().st_size - header.end()) // row_bytes
    if not steps:
        return 0, 0.0
    return steps, float(np.fromfile(path, "<f8", 1, offset=header.end() + (steps - 1) * row_bytes)[0])
