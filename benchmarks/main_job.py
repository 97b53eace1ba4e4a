"""The speed and accuracy of one run in each engine."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.integrate import solve_ivp

import hopfield_analog as ha
from benchmarks.measure import COMMAND, best_time, print_table, run_process
from benchmarks.random_networks import random_spec


def write_spec(folder: Path, size: int) -> Path:
    weights = np.random.default_rng(size).normal(size=(size, size)) / np.sqrt(2 * size)
    np.save(folder / f"W{size}.npy", weights + weights.T)
    path = folder / f"n{size}.yaml"
    path.write_text(
        f"network: {{type: weights, W: W{size}.npy, tau: 1ms}}\n"
        "amplifier: {gain: 4}\ninitial: {random: 0.3}\nsimulation: {stop: 10ms}\n"
    )
    return path


def build_in_pyspice(weights: np.ndarray) -> str:
    from PySpice.Spice.Netlist import Circuit

    circuit = Circuit("peer")
    for (i, j), weight in np.ndenumerate(weights):
        circuit.R(f"S{i}_{j}", f"a{j}" if weight > 0 else f"an{j}", f"x{i}", 1e4 / abs(float(weight)))
    return str(circuit)


def process_time(line: list, cwd: Path | None = None) -> float:
    return min(run_process(line, cwd)[0] for _ in range(7))


def speed(folder: Path) -> None:
    import_scipy = process_time([sys.executable, "-c", "import scipy.integrate"])
    import_bare = process_time([sys.executable, "-c", "import scipy"])
    show_help = process_time([*COMMAND, "--help"])
    spec = write_spec(folder, 64)
    # The netlist of compare's first round, which is the only one that this network needs.
    (folder / "x.cir").write_text(ha.netlist(spec, rtol=1e-7))
    bare = import_scipy + process_time(["ngspice", "-b", "-r", "x.raw", "x.cir"], folder)
    compare = process_time([*COMMAND, "compare", spec])
    large = ha.load(write_spec(folder, 256))
    export = best_time(lambda: ha.netlist(large))
    peer = best_time(lambda: build_in_pyspice(large.network.weights.dense()))
    seconds, megabytes = run_process([*COMMAND, "simulate", write_spec(folder, 2000), "-o", folder / "t.npz"])
    print_table(
        ["Job", "Ours (s)", "Beside", "Its time (s)", "Ours / its", "Target"],
        [
            ["`--help`", show_help, "`import scipy`", import_bare, show_help / import_bare, "under 1"],
            ["`compare`, N = 64", compare, "`import scipy.integrate` + ngspice", bare, compare / bare, "1.3"],
            ["Netlist, N = 256", export, "its resistors in PySpice", peer, export / peer, "0.1"],
        ],
    )
    print(f"`simulate`, N = 2,000, dense: {seconds:.1f} s and {megabytes:.0f} MB (target 500 MB).\n")


def ode_error(spec: dict, trace: ha.Trace) -> float:
    """Against another method at a tolerance a thousand times tighter, as a share of full scale."""
    network = ha.load(spec).network
    span, start = trace.time[[0, -1]], trace.voltages[0]
    exact = solve_ivp(network.derivative, span, start, "DOP853", trace.time, rtol=1e-13, atol=1e-15).y.T
    return float(np.abs(trace.voltages - exact).max() / np.abs(exact).max())


def accuracy(count: int = 64) -> None:
    rows = []
    for tolerance in (1e-4, 1e-5):
        specs = [random_spec(seed) for seed in range(count)]
        checks = [ha.compare(spec, tolerance=tolerance) for spec in specs]
        agreed = [
            (spec, check) for spec, check in zip(specs, checks, strict=True) if check.verdict == "agree"
        ]
        verdicts = ", ".join(f"{n} {verdict}" for verdict, n in Counter(c.verdict for c in checks).items())
        worst = max(check.max_error for _, check in agreed)
        rows.append([tolerance, verdicts, worst, max(ode_error(spec, check.ode) for spec, check in agreed)])
    print_table(["Tolerance", "Verdicts", "Largest error of those that agree", "The ODE's own error"], rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        speed(Path(name))
    accuracy()
