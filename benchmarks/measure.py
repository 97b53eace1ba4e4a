"""Timing, memory and tables, as the benchmarks share them."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence

COMMAND = [sys.executable, "-m", "hopfield_analog"]


def best_time(work: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of several wall-clock times, in seconds."""
    times = []
    for _ in range(repeats):
        begin = time.perf_counter()
        work()
        times.append(time.perf_counter() - begin)
    return min(times)


def run_process(line: Sequence[object], cwd: object = None) -> tuple[float, float]:
    """Seconds and peak megabytes of a process, which must succeed."""
    begin = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(list(map(str, line)), cwd=cwd, **quiet) as process:
        complaint = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{line} failed: {complaint.decode()}")
    return time.perf_counter() - begin, usage.ru_maxrss / 1024


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(
            "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row) + " |"
        )
    print(flush=True)
