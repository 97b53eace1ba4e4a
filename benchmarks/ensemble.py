"""The ensemble engine beside diffrax and a `solve_ivp` loop; its scaling, memory and start-up.

    python -m benchmarks.ensemble [processes] [diffrax] [loop] [scaling]

It needs the `benchmarks` extra, a quiet machine and, for the memory figures, Linux.
"""

import sys
from collections.abc import Callable, Iterable
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import ensemble_cases as cases
from benchmarks.measure import best_times, print_table, run_process
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.network import Network
from hopfield_analog.model.weights import DenseWeights

RUNS = {3: 10_000, 16: 4000, 64: 1000, 256: 320, 1024: 64}
DENSE_TARGETS = {3: 3, 16: 3, 64: 3, 256: 1.5, 1024: 1}
HEBBIAN_TARGET, LOOP_TARGET, LOOP_TARGET_SIZE = 5, 150, 16
CHECKED_RUNS, REPEATS = 32, 5
# Ten times the size may take this many times as long, and still count as in proportion.
PROPORTIONAL = 13

METHOD = f"""\
tanh at gain {cases.GAIN:g} for {cases.STOP:g} time constants, in float64.
The tolerances are rtol {cases.RTOL:g} and atol {cases.ATOL:g}.
Times are for one run, from the best of {REPEATS} warm calls. diffrax is Tsit5 under jit and vmap.
The peers multiply by the N x N matrix unless a column says otherwise.
An error is the median over {CHECKED_RUNS} runs of the largest at the end, against DOP853 at 1e-12.
The kernel's is given first, and no target is met unless it is within twice the peer's."""


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def table(title: str, rows: Iterable[dict[str, object]]) -> None:
    print(f"### {title}\n", flush=True)
    listed = list(rows)
    print_table(list(listed[0]), [list(row.values()) for row in listed])


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def error(voltages: Array, exact: Array) -> float:
    return float(np.median(np.max(np.abs(voltages[: len(exact)] - exact), axis=1)))


def against_diffrax(network: Network, target: float) -> dict[str, object]:
    from benchmarks import ensemble_peers as peers

    matrix, starts = network.weights.dense(), cases.random_starts(RUNS[network.size], network.size)
    solvers = {
        "kernel": lambda starts: cases.run(network, starts).voltages,
        "diffrax": peers.with_diffrax(DenseWeights(matrix)),
    }
    if not isinstance(network.weights, DenseWeights):
        solvers["factored"] = peers.with_diffrax(network.weights)
    exact = peers.exact(matrix, starts[:CHECKED_RUNS])
    errors = {name: error(solve(starts), exact) for name, solve in solvers.items()}
    seconds = best_times({name: partial(solve, starts) for name, solve in solvers.items()}, REPEATS)
    micros = {name: 1e6 * value / len(starts) for name, value in seconds.items()}
    ratio = micros["diffrax"] / micros["kernel"]
    row: dict[str, object] = {
        "N": network.size,
        "Runs": f"{len(starts):,}",
        "Kernel, µs": figure(micros["kernel"]),
        "diffrax, µs": figure(micros["diffrax"]),
        "Errors": f"{errors['kernel']:.1e}, {errors['diffrax']:.1e}",
        "Ratio": f"{ratio:.2f}x",
        "Target": f"{target}x {verdict(ratio >= target and errors['kernel'] <= 2 * errors['diffrax'])}",
    }
    if "factored" in micros:
        factored = micros["factored"]
        row["diffrax given the factors, µs"] = f"{figure(factored)} ({factored / micros['kernel']:.1f}x)"
    return row


def against_the_loop(family: Callable[[int], Network], size: int) -> dict[str, object]:
    from benchmarks import ensemble_peers as peers

    network, starts = family(size), cases.random_starts(RUNS[size], size)
    matrix, few = network.weights.dense(), starts[:CHECKED_RUNS]
    loops = {name: partial(peers.with_solve_ivp(matrix, name), few) for name in ("RK45", "DOP853", "LSODA")}
    trials = best_times(loops, repeats=2)
    method = min(trials, key=trials.__getitem__)
    exact = peers.exact(matrix, few)
    loop_error = error(loops[method](), exact)
    # LSODA ends closer to the truth than its tolerance asks, so the kernel's is cut until it does too.
    for tighter in (1, 2, 4, 8, 16):
        kernel_error = error(cases.run(network, few, tighter).voltages, exact)
        if kernel_error <= 2 * loop_error:
            break
    seconds = best_times(
        {"kernel": partial(cases.run, network, starts, tighter), "loop": loops[method]}, REPEATS
    )
    kernel, loop = 1e6 * seconds["kernel"] / len(starts), 1e6 * seconds["loop"] / len(few)
    met = loop / kernel >= LOOP_TARGET and kernel_error <= 2 * loop_error
    return {
        "Weights": family.__name__.capitalize(),
        "N": size,
        "Kernel's rtol": f"{cases.RTOL / tighter:.2g}",
        "Kernel, µs": figure(kernel),
        "Loop, µs": f"{figure(loop)} ({method})",
        "Errors": f"{kernel_error:.1e}, {loop_error:.1e}",
        "Ratio": f"{figure(loop / kernel)}x",
        "Target": f"{LOOP_TARGET}x {verdict(met)}" if size <= LOOP_TARGET_SIZE else "",
    }


def diffrax() -> None:
    hebbian = (against_diffrax(cases.hebbian(size), HEBBIAN_TARGET) for size in RUNS)
    table(f"Hebbian memories at load {cases.LOAD}, beside diffrax", hebbian)
    dense = (against_diffrax(cases.unstructured(size), DENSE_TARGETS[size]) for size in RUNS)
    table("Unstructured dense weights, beside diffrax", dense)


def loop() -> None:
    families = (cases.hebbian, cases.unstructured)
    rows = (against_the_loop(family, size) for family in families for size in (3, 16, 64))
    table("Beside a `solve_ivp` loop by its fastest method", rows)


def tenfold(what: str, small: tuple[Network, int], large: tuple[Network, int]) -> dict[str, object]:
    jobs = {
        name: partial(cases.run, network, cases.random_starts(count, network.size))
        for name, (network, count) in {"small": small, "large": large}.items()
    }
    steps = {name: job().steps.mean() for name, job in jobs.items()}
    seconds = best_times(jobs, REPEATS)
    ratio = seconds["large"] / seconds["small"]
    return {
        "What grows": what,
        "Before, ms": figure(1e3 * seconds["small"]),
        "After, ms": figure(1e3 * seconds["large"]),
        "Steps a run": f"{steps['small']:.0f}, {steps['large']:.0f}",
        "Ratio": f"{ratio:.1f}x",
        "Target": f"at most {PROPORTIONAL}x {verdict(ratio <= PROPORTIONAL)}",
    }


def scaling() -> None:
    memory, sparse = cases.hebbian(16), cases.sparse(1000, 10)
    pairs = {
        "Runs, 10,000 to 100,000 (N = 16)": ((memory, 10_000), (memory, 100_000)),
        "Sparse weights a neuron, 10 to 100 (N = 1,000)": ((sparse, 64), (cases.sparse(1000, 100), 64)),
        "Sparse neurons, 1,000 to 10,000 (10 weights each)": ((sparse, 64), (cases.sparse(10_000, 10), 64)),
        "Dense weights, 200² to 632²": ((cases.unstructured(200), 64), (cases.unstructured(632), 64)),
    }
    table("Ten times the size", (tenfold(what, *pair) for what, pair in pairs.items()))


def in_new_process(job: str, cache: str) -> tuple[float, float]:
    """Seconds from launch to exit, and the peak memory in MB."""
    return run_process(["env", f"NUMBA_CACHE_DIR={cache}", sys.executable, "-m", cases.__name__, job])


def processes() -> None:
    with TemporaryDirectory() as cache:
        first = in_new_process("first", cache)
        second = min(in_new_process("first", cache) for _ in range(3))
        million, large = in_new_process("million", cache), in_new_process("sparse", cache)
    rows = [
        ("First result, compiling the kernel", first, ""),
        ("First result in a later process", second, f"under 1.5 s {verdict(second[0] < 1.5)}"),
        ("A million runs of 16 neurons", million, f"under 1 GB {verdict(million[1] < 1000)}"),
        ("16 runs of 100,000 neurons, 10 weights each", large, "runs"),
    ]
    table(
        "Whole processes, from launch to exit",
        (
            {"Job": job, "Seconds": f"{seconds:.2f}", "Peak memory, MB": f"{peak:.0f}", "Target": target}
            for job, (seconds, peak), target in rows
        ),
    )


if __name__ == "__main__":
    # A child's peak memory is at least its parent's, so the processes come before JAX is loaded.
    sections = {section.__name__: section for section in (processes, diffrax, loop, scaling)}
    print(METHOD, end="\n\n")
    for name in sys.argv[1:] or sections:
        sections[name]()
