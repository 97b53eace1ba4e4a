"""Many runs of one spec, on this machine's cores or on a cluster."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from hopfield_analog import limits
from hopfield_analog.engines import system_of
from hopfield_analog.errors import EngineError, InputError
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.network import Network
from hopfield_analog.model.system import System
from hopfield_analog.model.trace import Trace
from hopfield_analog.ode.batch import Batch
from hopfield_analog.ode.many import Runs, Status, run_many
from hopfield_analog.spec.loading import SpecLike, load
from hopfield_analog.spec.spec import Spec
from hopfield_analog.studies.parallel import Executor, Progress, stream_tasks, workers_of

_TASKS_PER_WORKER = 8
_FEWEST_RUNS_IN_A_TASK = 32
_MOST_VALUES_IN_A_TASK = 2**20
_SETTLING_POINTS = 501
_BY_RUN = ("voltages", "outputs", "settling_time", "status", "steps", "sampled_voltages", "sampled_outputs")


@dataclass(frozen=True, eq=False, repr=False)
class _StoredRuns(Runs):
    """Runs whose sampled outputs came with them."""

    _sampled_outputs: Array = field(repr=False)  # (B, P, N) V

    @cached_property
    def sampled_outputs(self) -> Array:
        return self._sampled_outputs


def simulate_many(
    spec: SpecLike,
    starts: ArrayLike | int,
    *,
    rtol: float = 1e-6,
    atol: ArrayLike | None = None,
    capacitance: ArrayLike | None = None,
    conductance: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    gain: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    into: ArrayLike | None = None,
    times: ArrayLike | None = None,
    until_settled: bool = False,
    rescue: bool = True,
    max_steps: int | None = None,
    threads: int | None = None,
    dtype: DTypeLike = np.float64,
    method: str = "tsitouras",
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Runs:
    """Run the spec's circuit from each row of `starts` (B, N), or from that many of the spec's own starts.

    `capacitance`, `conductance` (1/R), `bias`, `gain` and `offset` are (B, N), (B,) or (1, N), `weights` is
    (B, N, N) and `into` (B, K, N); each replaces the network's own, run by run. `times` asks for samples.
    `until_settled` stops a run at rest on a stable equilibrium, and `rescue` lets SciPy redo a stiff one.
    `progress` hears (runs done, runs in all). The result is the same whatever the threads or executor.
    """
    spec = load(spec)
    system = system_of(spec)
    parts: dict[str, Any] = {
        "capacitance": capacitance,
        "conductance": conductance,
        "bias": bias,
        "gain": gain,
    }
    parts |= {"offset": offset, "weights": weights, "into": into}
    given: dict[str, Any] = {
        name: values for name, values in (parts | {"atol": atol}).items() if values is not None
    }
    options: dict[str, Any] = {"stop": spec.stop, "rtol": rtol, "times": times, "rescue": rescue}
    options |= {"until_settled": until_settled, "max_steps": max_steps, "dtype": dtype, "method": method}
    batch = Batch.of(system.network, _starts(spec, starts), **given)
    on_kernel = isinstance(system, Network)
    if on_kernel and executor is None:
        heard = _counter(progress, len(batch))
        return run_many(batch.network, batch.starts, **given, **options, threads=threads, progress=heard)
    if not on_kernel and (varied := sorted(given.keys() & parts.keys())):
        raise InputError(
            f"{varied[0]} cannot vary by run in a circuit with states beyond its node voltages, "
            "such as real op-amps have; use `sweep`, or ideal op-amps"
        )
    runs = _blank_runs(batch, run_many(batch.network, batch.starts[:0], **options))
    # An executor has a task on each core already.
    run = (
        partial(_on_kernel, options | {"threads": threads or 1}) if on_kernel else partial(_on_scipy, options)
    )
    length = _task_length(batch, runs, executor) if on_kernel else 1
    _gather(runs, run, _tasks(system, batch, list(given), length), executor, progress)
    return runs


def _starts(spec: Spec, starts: ArrayLike | int) -> ArrayLike:
    if not isinstance(starts, Integral):
        return starts
    most = limits.TRACE_VALUES // spec.network.size
    if not 1 <= int(starts) <= most:
        raise InputError(f"starts is {starts}; give a count from 1 to {most:,}, or one row for each run")
    return spec.draw_starts(int(starts))


def _counter(progress: Progress | None, total: int) -> Callable[[int], None]:
    done = 0

    def add(more: int) -> None:
        nonlocal done
        done += more
        if progress:
            progress(done, total)

    return add


def _blank_runs(batch: Batch, none: Runs) -> Runs:
    """Room for the batch's results, shaped after those of a call with no runs."""
    if batch.starts.size * len(none.times) > limits.TRACE_VALUES:
        raise InputError(
            f"runs x neurons x times is past the limit of {limits.TRACE_VALUES:,}; ask for fewer"
        )
    arrays = {name: getattr(none, name) for name in _BY_RUN}
    room: dict[str, Any] = {name: np.empty((len(batch), *a.shape[1:]), a.dtype) for name, a in arrays.items()}
    outputs = room.pop("sampled_outputs")
    kept = {part.name: getattr(none, part.name) for part in fields(none)}
    return _StoredRuns(**(kept | room), _sampled_outputs=outputs)


def _task_length(batch: Batch, runs: Runs, executor: Executor | None) -> int:
    size = batch.network.size
    values_per_run = size * (1 + len(runs.times) + (0 if batch.weights is None else size))
    even_share = -(-len(batch) // (_TASKS_PER_WORKER * workers_of(executor)))
    return max(_FEWEST_RUNS_IN_A_TASK, min(even_share, _MOST_VALUES_IN_A_TASK // values_per_run))


_Task = tuple[System, Array, dict[str, Any]]


def _tasks(system: System, batch: Batch, given: list[str], length: int) -> Iterator[_Task]:
    for first in range(0, len(batch), length):
        share = batch.take(np.arange(first, min(first + length, len(batch))))
        yield system, share.starts, {name: getattr(share, name) for name in given}


def _gather(
    runs: Runs,
    run: Callable[[_Task], dict[str, Any]],
    tasks: Iterator[_Task],
    executor: Executor | None,
    progress: Progress | None,
) -> None:
    done = 0
    with closing(stream_tasks(run, tasks, executor)) as stream:
        for share in stream:
            rows = slice(done, done := done + len(share["status"]))
            for name, values in share.items():
                getattr(runs, name)[rows] = values
            if progress:
                progress(done, len(runs))


def _on_kernel(options: dict[str, Any], task: _Task) -> dict[str, Any]:
    system, starts, given = task
    runs = run_many(system.network, starts, **given, **options)
    return {name: getattr(runs, name) for name in _BY_RUN}


def _on_scipy(options: dict[str, Any], task: _Task) -> dict[str, Any]:
    """One run of a system that has more states than the kernel handles."""
    from hopfield_analog.ode import single

    system, (start,), given = task
    stop = options["stop"]
    wanted = np.minimum([] if options["times"] is None else options["times"], stop)
    times = np.union1d(np.linspace(0, stop, _SETTLING_POINTS), wanted)
    # At the same tolerance SciPy's implicit methods are less exact than the kernel.
    rtol = max(options["rtol"] / 10, 1e-13)
    atol = np.minimum(rtol * system.state_scale(start, stop), np.min(given.get("atol", np.inf)))
    try:
        states = single.integrate(system, system.initial_state(start), times, rtol, atol)
    except EngineError:
        return dict.fromkeys(_BY_RUN, np.nan) | {"status": [Status.FAILED], "steps": 0}
    trace = Trace.of("ode", system.network, times, *system.observe(times, states))
    samples = np.searchsorted(times, wanted)
    return {
        "voltages": trace.voltages[-1],
        "outputs": trace.outputs[-1],
        "settling_time": np.nan if trace.settling_time is None else trace.settling_time,
        "status": [Status.RESCUED],
        "steps": 0,
        "sampled_voltages": trace.voltages[samples],
        "sampled_outputs": trace.outputs[samples],
    }
