"""Every command and its Python function, on a small input and on one ten times the size."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from scipy.signal import lfilter

import hopfield_analog as ha
from benchmarks.measure import COMMAND, best_time, print_table, run_process

BOARD = {"opamp": "TL082", "series": "E24"}


class Job(NamedTuple):
    label: str
    counted: str
    size: int
    prepare: Callable[[int], object]
    """Writes s.yaml, and whatever else the job reads, at this size."""
    command: str | None
    call: Callable[[int], object]


def write(network: dict, **sections: object) -> None:
    Path("s.yaml").write_text(json.dumps({"network": network, **sections}))


def dense(synapses: int, **sections: object) -> None:
    size = round(synapses**0.5)
    weights = np.random.default_rng(size).normal(size=(size, size)) / np.sqrt(2 * size)
    np.save("W.npy", weights + weights.T)
    write({"type": "weights", "W": "W.npy", "tau": "1ms"}, amplifier={"gain": 3}, **sections)


def memory(neurons: int, patterns: int, **sections: object) -> None:
    cue = {"pattern": 1, "flip": "10%"}
    stored = {"random": patterns, "size": neurons}
    write({"type": "memory", "patterns": stored, "cue": cue, "tau": "1ms"}, **sections)


def graph(edges: int) -> None:
    pairs = np.unique(np.sort(np.random.default_rng(edges).integers(1, edges // 4, (edges, 2))), axis=0)
    np.savetxt("edges.csv", pairs[pairs[:, 0] < pairs[:, 1]], "%d", ",")
    write({"type": "maxcut", "graph": "edges.csv"}, simulation={"stop": "200ms"})


def recording(rows: int) -> None:
    dense(16, simulation={"points": rows})
    ha.save_trace(ha.simulate("s.yaml", "spice"), "t.csv")


def plant(rows: int) -> None:
    drive = lfilter([0.3], [1, -0.8], np.random.default_rng(1).normal(size=rows))
    response = np.tanh(lfilter([0, 0.2], [1, -1.5, 0.7], drive))
    table = np.column_stack([np.arange(rows), drive, response])
    np.savetxt("d.csv", table, delimiter=",", header="time,u,y", comments="")
    source = {"name": "u", "into": [1, 0], "wave": {"type": "sine", "frequency": 0.1}}
    write(
        {"type": "weights", "W": [[0.5, -1], [1, 0]], "tau": 3}, inputs=[source], readout={"matrix": [0, 1]}
    )


def draw(figure: object) -> None:
    ha.save_figure(figure, "p.png")


# fmt: off
JOBS = [
    Job("simulate", "synapses", 100_000, dense, "simulate s.yaml", lambda n: ha.simulate("s.yaml")),
    Job("simulate -o", "points", 5000, lambda n: dense(256, simulation={"points": n}),
        "simulate s.yaml -o t.csv", lambda n: ha.save_trace(ha.simulate("s.yaml"), "t.csv")),
    Job("simulate --plot", "synapses", 4000, dense,
        "simulate s.yaml --plot p.png", lambda n: draw(ha.plot_trace(ha.simulate("s.yaml")))),
    Job("simulate --engine spice", "synapses", 200, dense,
        "simulate s.yaml --engine spice", lambda n: ha.simulate("s.yaml", "spice")),
    Job("netlist", "synapses", 50_000, dense, "netlist s.yaml", lambda n: ha.netlist("s.yaml")),
    Job("to_pyspice", "synapses", 2000, dense, None, lambda n: ha.to_pyspice("s.yaml")),
    Job("compare", "synapses", 200, dense, "compare s.yaml", lambda n: ha.compare("s.yaml")),
    Job("compare --report", "synapses", 200, dense,
        "compare s.yaml --report r.html", lambda n: ha.write_report(ha.compare("s.yaml"), "r.html")),
    Job("compare --trace", "rows", 10_000, recording,
        "compare s.yaml --trace t.csv", lambda n: ha.compare("s.yaml", trace="t.csv")),
    Job("simulate_many", "runs", 10_000, lambda n: dense(256), None, lambda n: ha.simulate_many("s.yaml", n)),
    Job("sweep", "runs", 200, lambda n: dense(256), "sweep s.yaml --vary amplifier.gain=1..5:{n}",
        lambda n: ha.sweep("s.yaml", {"amplifier.gain": f"1..5:{n}"})),
    Job("analyze", "synapses", 64, dense, "analyze s.yaml", lambda n: ha.analyze("s.yaml")),
    Job("analyze --exponents", "synapses", 64, dense,
        "analyze s.yaml --exponents", lambda n: (ha.analyze("s.yaml"), ha.lyapunov_exponents("s.yaml"))),
    Job("recall", "neurons", 500, lambda n: memory(n, 10), "recall s.yaml", lambda n: ha.recall("s.yaml")),
    Job("advise", "patterns", 30, lambda n: memory(2000, n), "advise s.yaml", lambda n: ha.advise("s.yaml")),
    Job("capacity", "sets", 2, lambda n: None, "capacity --sets {n}", lambda n: ha.capacity(sets=n)),
    Job("solve", "edges", 2000, graph, "solve s.yaml --starts 32", lambda n: ha.solve("s.yaml", 32)),
    Job("yield", "chips", 100, lambda n: memory(24, 2, hardware={"mismatch": "5%"}),
        "yield s.yaml --chips {n}", lambda n: ha.chip_yield("s.yaml", n)),
    Job("parts", "synapses", 200, lambda n: dense(n, hardware=BOARD),
        "parts s.yaml", lambda n: ha.parts("s.yaml")),
    Job("schematic", "synapses", 9, dense,
        "schematic s.yaml -o p.png", lambda n: draw(ha.schematic("s.yaml"))),
    Job("identify", "rows", 150, plant, "identify d.csv --input u --output y --restarts 2 -o m.yaml",
        lambda n: ha.identify("d.csv", "u", "y", restarts=2)),
    Job("predict", "rows", 2000, plant,
        "predict s.yaml d.csv --input u --output y", lambda n: ha.predict("s.yaml", "d.csv", "u", "y")),
]
# fmt: on


def measure(job: Job) -> Iterator[list[object]]:
    """Python and command-line seconds, and the command's peak megabytes, at each size."""
    for size, repeats in ((job.size, 2), (10 * job.size, 1)):
        job.prepare(size)
        in_python = best_time(lambda size=size: job.call(size), repeats)
        as_command = run_process([*COMMAND, *job.command.format(n=size).split()]) if job.command else ("", "")
        yield [in_python, *as_command]


def main() -> None:
    matplotlib.use("agg")
    python, command = ["Python (s)", "at 10x", "Growth"], ["Command (s)", "at 10x", "MB at 10x"]
    print_table(["Job", "Small input", *python, *command], measured_rows())


def measured_rows() -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for job in JOBS:
            small, large = measure(job)
            size = f"{job.size:,} {job.counted}"
            yield [f"`{job.label}`", size, small[0], large[0], large[0] / small[0], small[1], *large[1:]]


if __name__ == "__main__":
    main()
