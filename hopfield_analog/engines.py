"""Spec -> Trace, by the engine asked for; and the exports of a spec's circuit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hopfield_analog.errors import InputError, quoted, suggest
from hopfield_analog.hardware.circuit import Circuit
from hopfield_analog.hardware.realise import realise
from hopfield_analog.model.system import System
from hopfield_analog.model.trace import Trace
from hopfield_analog.spec.loading import SpecLike, load, located
from hopfield_analog.spec.spec import Spec
from hopfield_analog.spice.analysis import DEFAULT_RTOL, Analysis, plan_analysis
from hopfield_analog.spice.netlist import netlist_text
from hopfield_analog.spice.process import start_ngspice
from hopfield_analog.spice.pyspice import pyspice_circuit

_RTOL_RANGE = (1e-13, 1e-1)


def simulate(
    spec: SpecLike, engine: str = "ode", *, rtol: float | None = None, keep_steps: bool = False
) -> Trace:
    """One run. `rtol` is the solver's own tolerance; `keep_steps` keeps its steps beside the even grid."""
    if engine not in ENGINES:
        raise InputError(f"there is no engine {quoted(engine)}; {suggest(engine, ENGINES)}")
    if rtol is not None and not _RTOL_RANGE[0] <= rtol <= _RTOL_RANGE[1]:
        raise InputError(f"rtol {rtol:g} is out of range; give {_RTOL_RANGE[0]:g} to {_RTOL_RANGE[1]:g}")
    return ENGINES[engine](load(spec), rtol, keep_steps)


def netlist(spec: SpecLike, *, rtol: float | None = None) -> str:
    """The ngspice netlist of the spec's circuit."""
    spec = load(spec)
    circuit = circuit_of(spec)
    return netlist_text(spec.name, circuit, spec.start, _analysis(spec, circuit, rtol))


def to_pyspice(spec: SpecLike) -> Any:
    """The same parts, start and tolerances as a `PySpice.Spice.Netlist.Circuit`."""
    spec = load(spec)
    circuit = circuit_of(spec)
    return pyspice_circuit(spec.name, circuit, spec.start, _analysis(spec, circuit, None))


def circuit_of(spec: Spec) -> Circuit:
    with located(spec.document):
        return realise(spec.network, spec.hardware)


def system_of(spec: Spec) -> System:
    """What the ODE engine integrates. With ideal parts: the Network, never read back from the Circuit."""
    return spec.network


@contextmanager
def running_spice(
    spec: Spec, rtol: float | None = None, keep_steps: bool = False, text: str | None = None
) -> Iterator[Callable[[], Trace]]:
    """Start ngspice on the spec's netlist (or on `text`), and give a function that waits for its trace."""
    times, circuit = spec.times, circuit_of(spec)
    if text is None:
        text = netlist_text(spec.name, circuit, spec.start, _analysis(spec, circuit, rtol))
    with start_ngspice(text, spec.sections.simulation.timeout) as job:

        def finish() -> Trace:
            # SciPy loads while ngspice works.
            from hopfield_analog.spice.resample import steps_of, trace_of

            steps = steps_of(job.waveforms(), circuit.node_scale, spec.stop)
            return trace_of(steps, system_of(spec).network, times, keep_steps)

        yield finish


def _analysis(spec: Spec, circuit: Circuit, rtol: float | None) -> Analysis:
    return plan_analysis(circuit, spec.network, spec.start, spec.stop, rtol or DEFAULT_RTOL)


def _run_ode(spec: Spec, rtol: float | None, keep_steps: bool) -> Trace:
    from hopfield_analog.ode import single

    return single.run(system_of(spec), spec.start, spec.times, rtol or single.DEFAULT_RTOL, keep_steps)


def _run_spice(spec: Spec, rtol: float | None, keep_steps: bool) -> Trace:
    with running_spice(spec, rtol, keep_steps) as finish:
        return finish()


def _run_discrete(spec: Spec, rtol: float | None, keep_steps: bool) -> Trace:
    from hopfield_analog.discrete.run import run

    with located(spec.document):
        return run(spec.network, spec.start, spec.sections.simulation.update, spec.seed)


ENGINES = {"ode": _run_ode, "spice": _run_spice, "discrete": _run_discrete}
