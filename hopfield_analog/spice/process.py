"""Running the ngspice program, and never leaving it behind."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Thread

import numpy as np

from hopfield_analog import limits
from hopfield_analog.errors import CHECK_THE_STOP, EngineError
from hopfield_analog.spice.progress import progress_of
from hopfield_analog.spice.raw import RawFileError, Waveforms, read_raw

# These change a run even under -n.
_IGNORED_VARIABLES = ("SPICE_ASCIIRAWFILE", "SPICE_SCRIPTS")
_SILENCE_ALLOWED = 30.0  # s without output
# Reading and ordering a large circuit is silent, and grows faster than the netlist.
_SILENCE_PER_MEGABYTE_SQUARED = 60.0
_POLL = 0.25  # s
# A run's first steps are often its shortest, so its pace is judged only after so many steps or bytes.
_STEPS_THAT_SHOW_THE_PACE, _BYTES_THAT_SHOW_THE_PACE = 5_000_000, 2**29

_running: set["subprocess.Popen[bytes]"] = set()


class SpiceStalled(EngineError):
    """ngspice gave up on a time step. Other tolerances may get past it."""


def find_ngspice() -> str:
    program = shutil.which("ngspice")
    if program is None:
        raise EngineError(
            "ngspice is not installed, or not on the PATH; install it (on Debian, `apt install ngspice`). "
            "The ODE engine works without it"
        )
    return program


def ngspice_version() -> str:
    banner = subprocess.run([find_ngspice(), "--version"], capture_output=True, timeout=30, check=False)
    found = re.search(rb"ngspice-([\w.+]+)", banner.stdout)
    return found[1].decode() if found else "unknown"


class Job:
    """A running ngspice."""

    def __init__(
        self, process: "subprocess.Popen[bytes]", folder: Path, timeout: float | None, stop: float
    ) -> None:
        # Whoever sets a timeout has chosen to wait.
        self._process, self._stop = process, 0.0 if timeout else stop
        self._raw = folder / "out.raw"
        self._log = folder / "log.txt"
        megabytes = (folder / "circuit.cir").stat().st_size / 1e6
        self._silence_allowed = timeout or _SILENCE_ALLOWED + _SILENCE_PER_MEGABYTE_SQUARED * megabytes**2

    def waveforms(self) -> Waveforms:
        """Wait for the end, and return whole, finite results."""
        status = self._wait()
        if status < 0:
            raise EngineError(f"ngspice crashed (signal {-status}){self._complaint()}")
        if status > 0:
            complaint = self._complaint()
            kind = SpiceStalled if "timestep too small" in complaint.lower() else EngineError
            raise kind(f"ngspice failed (exit status {status}){complaint}")
        if not self._raw.exists():
            raise EngineError(f"ngspice wrote no results{self._complaint()}")
        try:
            waveforms = read_raw(self._raw)
        except RawFileError as error:
            raise EngineError(f"ngspice's output cannot be used: {error}{self._complaint()}") from None
        if not np.all(np.isfinite(waveforms.values)):
            raise EngineError(f"ngspice's results are not finite{self._complaint()}")
        return waveforms

    def _wait(self) -> int:
        written, last_heard = 0, time.monotonic()
        # Popen's own wait with a timeout polls, and may notice the end 50 ms late.
        waiter = Thread(target=self._process.wait, daemon=True)
        waiter.start()
        while True:
            waiter.join(_POLL)
            if self._process.returncode is not None:
                return self._process.returncode
            size = self._raw.stat().st_size if self._raw.exists() else 0
            if size > limits.DATA_BYTES:
                raise EngineError(f"ngspice wrote more than {limits.DATA_BYTES >> 30} GiB; shorten the run")
            if size > written:
                written, last_heard = size, time.monotonic()
                self._check_pace(size)
            elif time.monotonic() - last_heard > self._silence_allowed:
                raise EngineError(
                    f"ngspice hung: it wrote nothing for {self._silence_allowed:.3g} s and was stopped. "
                    "If the circuit is just large, raise simulation.timeout"
                )

    def _check_pace(self, size: int) -> None:
        steps, reached = progress_of(self._raw)
        is_shown = steps > _STEPS_THAT_SHOW_THE_PACE or size > _BYTES_THAT_SHOW_THE_PACE
        if steps and is_shown and reached * limits.DATA_BYTES < self._stop * size:
            raise EngineError(
                f"ngspice reached only {reached:.3g} s of {self._stop:.3g} s in {steps:,} steps, and would "
                f"write more than {limits.DATA_BYTES >> 30} GiB; {CHECK_THE_STOP}"
            )

    def _complaint(self) -> str:
        lines = [line.strip() for line in self._log.read_text(errors="replace").splitlines() if line.strip()]
        causes = [line for line in lines if re.search("error|too small|singular|unknown|can't", line, re.I)]
        # ngspice gives a card that it cannot read, and the reason, on the two lines after the error.
        if first := next((k + 1 for k, line in enumerate(lines) if line.startswith("Error on line")), 0):
            causes = lines[first - 1 : first + 2]
        return ": " + " ".join(causes[:3] or lines[-1:])[:400] if lines else ""


@contextmanager
def start_ngspice(netlist: str, timeout: float | None = None, stop: float = 0.0) -> Iterator[Job]:
    """Start ngspice in a fresh folder. The caller may work meanwhile; leaving the block ends it.

    A run whose pace towards the time `stop` would take it far past the limit on output is given up.
    """
    program = find_ngspice()
    environment = {name: value for name, value in os.environ.items() if name not in _IGNORED_VARIABLES}
    with tempfile.TemporaryDirectory(prefix="hopfield-analog-") as name:
        folder = Path(name)
        (folder / "circuit.cir").write_text(netlist, encoding="utf-8")
        with (folder / "log.txt").open("wb") as log:
            try:
                process = subprocess.Popen(
                    [program, "-b", "-n", "-r", "out.raw", "circuit.cir"],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=log,
                )
            except OSError as error:
                raise EngineError(f"{program} cannot be started ({error.strerror}); reinstall it") from None
        try:
            _running.add(process)
            yield Job(process, folder, timeout, stop)
        finally:
            _stop(process)
            _running.discard(process)


def stop_all() -> None:
    """End every ngspice that any thread of this process has started."""
    for process in list(_running):
        _stop(process)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is not None:
        return
    import psutil

    # `ngspice` may be a script that starts the real one.
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            child.kill()
    process.kill()
    process.wait()
