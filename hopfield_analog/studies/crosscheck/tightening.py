"""ngspice starts loose, and is tightened after a miss for as long as that can help."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hopfield_analog import engines
from hopfield_analog.errors import EngineError
from hopfield_analog.model.trace import Trace
from hopfield_analog.spec.spec import Spec
from hopfield_analog.spice.process import SpiceStalled
from hopfield_analog.studies.crosscheck.edited import EditedNetlist
from hopfield_analog.studies.crosscheck.overlay import overlay_of_engines
from hopfield_analog.studies.crosscheck.record import Record
from hopfield_analog.studies.crosscheck.verdict import Case

_TIGHTEST_RTOL = 1e-11
# ngspice's error goes as rtol to this power.
_ORDER = 2 / 3
# Traces this far apart no longer show how small the error was that parted them.
_SATURATED_ERROR = 0.1
# Steps x synapses, some tens of seconds: past this, a circuit already shown to be right is not run again.
_WORK_FOR_A_SENSITIVE_RUN = 1e8


def run_until_decided(spec: Spec, tolerance: float, edited: EditedNetlist | None) -> tuple[Case, Trace, str]:
    """The case, ngspice's last run and its netlist."""
    rtol = float(np.clip(0.1 * tolerance ** (1 / _ORDER), _TIGHTEST_RTOL, 1e-6))
    text = _netlist(spec, rtol, edited)
    with engines.running_spice(spec, rtol, keep_steps=True, text=text) as finish:
        ode, system = engines.run_ode(spec, None, keep_steps=True, keep_curve=True), engines.system_of(spec)
        with _naming(edited.path if edited else None):
            spice = finish()

    def case_of(run: Trace) -> Case:
        assert run.steps is not None
        record = Record.of(run.steps).between(0.0, spec.stop * (1 + 1e-9))
        return Case(spec, system, ode, record, overlay_of_engines(ode, run, tolerance))

    case = case_of(spice)
    while tighter := _tighter(rtol, case):
        if _work(spice, tighter / rtol) > _WORK_FOR_A_SENSITIVE_RUN and case.finding().verdict == "sensitive":
            break
        rtol = tighter
        tighter_text, before = _netlist(spec, rtol, edited), case.overlay.max_error
        try:
            with engines.running_spice(spec, rtol, keep_steps=True, text=tighter_text) as finish:
                spice, text = finish(), tighter_text
        except SpiceStalled:
            break
        case = case_of(spice)
        if case.overlay.max_error > before / 2:
            break
    return case, spice, text


def _tighter(rtol: float, case: Case) -> float:
    """The next rtol to try; 0 if the case is decided, or if even the tightest would miss."""
    if case.matches or rtol <= _TIGHTEST_RTOL or case.is_proven_wrong:
        return 0.0
    # A stretch that fails for no clear reason may be ngspice's own error.
    error, tolerance = case.local_error if case.suspects else case.overlay.max_error, case.overlay.tolerance
    if error > _SATURATED_ERROR or error * (_TIGHTEST_RTOL / rtol) ** _ORDER > tolerance:
        return 0.0
    shrink = 0.3 * tolerance / max(error, 0.1 * tolerance)
    return max(rtol * min(0.1, shrink ** (1 / _ORDER)), _TIGHTEST_RTOL)


def _work(spice: Trace, tightening: float) -> float:
    """Steps x synapses of the same run at this share of its rtol."""
    assert spice.steps is not None
    return len(spice.steps.time) * tightening ** (-_ORDER / 2) * spice.network.weights.stored_entries


def _netlist(spec: Spec, rtol: float, edited: EditedNetlist | None) -> str:
    export = engines.netlist(spec, rtol=rtol)
    return edited.text(export) if edited else export


@contextmanager
def _naming(path: Path | None) -> Iterator[None]:
    """Say whose netlist ngspice failed on."""
    try:
        yield
    except EngineError as error:
        raise (error if path is None else type(error)(f"{path}: {error}")) from None
