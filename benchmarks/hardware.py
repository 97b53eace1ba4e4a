"""Real hardware: how well the engines agree on it, and how fast yield is beside ngspice."""

import itertools
import json
import tempfile
import time
from pathlib import Path

import numpy as np

import hopfield_analog as ha
from benchmarks.measure import COMMAND, best_time, print_table, run_process
from hopfield_analog.machine import cores
from hopfield_analog.spice.process import start_ngspice

CHIPS = 10_000
SAMPLE = 50
# The loosest tolerance that keeps ngspice within about 1e-4, so that it is not slowed unfairly.
SPICE_RTOL = 1e-6

EFFECTS = {
    "E24 rounding": {"series": "E24"},
    "5% mismatch": {"mismatch": "5%"},
    "window, 16 levels, 2% stuck": {"window": ["1uS", "100uS"], "levels": 16, "stuck": "2%"},
    "wires, 25 Ω and 10 Ω": {"wire": {"row": 25, "column": 10}, "topology": "integrator"},
    "TL082": {"opamp": "TL082"},
    "LM358": {"opamp": "LM358"},
    "MCP6002": {"opamp": "MCP6002"},
    "LM358, integrators overdriven": {"opamp": "LM358", "topology": "integrator", "scale": 20},
}


def asymmetric_spec(seed: int, shape: str, hardware: dict) -> dict:
    random = np.random.default_rng(seed)
    return {
        "network": {
            "type": "weights",
            "W": 0.6 * random.normal(size=(5, 5)),
            "b": 0.2 * random.normal(size=5),
            "tau": "50us",
        },
        "amplifier": {"shape": shape, "gain": 3},
        "initial": {"voltages": random.uniform(-0.3, 0.3, 5)},
        "simulation": {"stop": "400us"},
        "hardware": {"topology": ["passive", "integrator"][seed % 2], **hardware},
    }


def agreement() -> None:
    rows = []
    for name, hardware in EFFECTS.items():
        cases = itertools.product(range(4), ("tanh", "saturating"))
        checks = [ha.compare(asymmetric_spec(seed, shape, hardware)) for seed, shape in cases]
        slewed, clipped = (
            sum(any(note.startswith(kind) for note in check.ode.notes) for check in checks)
            for kind in ("slewing", "clipping")
        )
        worst = max(check.max_error for check in checks)
        rows.append([name, len(checks), slewed, clipped, worst, "1e-3" if "opamp" in hardware else "1e-4"])
    print_table(["Effect", "Circuits", "Slewed", "Clipped", "Largest max_error", "Target"], rows)


def memory_spec(size: int, seed: int, hardware: dict) -> dict:
    """Give a seed whose cue lies near the edge of its basin, so that some chips fail."""
    patterns = np.random.default_rng(0).choice([-1, 1], (max(4, size // 8), size))
    return {
        "network": {
            "type": "memory",
            "patterns": patterns.tolist(),
            "cue": {"pattern": 1, "flip": 0.25},
            "tau": "1us",
        },
        "simulation": {"stop": "10us"},
        "hardware": hardware,
        "seed": seed,
    }


def in_ngspice(spec: ha.Spec, numbers: range) -> tuple[float, np.ndarray]:
    """Seconds for each chip, of ngspice alone, and whether each ends with the ideal signs."""
    wanted = np.sign(ha.simulate(ha.load(spec, {"hardware": {}})).outputs[-1])
    outputs = [f"a{i + 1}" for i in range(spec.network.size)]
    seconds, passed = 0.0, []
    for number in numbers:
        text = ha.netlist(ha.load(spec, {"hardware.chip": number}), rtol=SPICE_RTOL)
        begin = time.perf_counter()
        with start_ngspice(text) as job:
            finals = job.waveforms().voltages(outputs)[-1]
        seconds += time.perf_counter() - begin
        passed.append(np.array_equal(np.sign(finals), wanted))
    return seconds / len(numbers), np.array(passed)


def speed(label: str, given: dict, chips: int, sample: int, target: int) -> list:
    spec = ha.load(given)
    result = ha.chip_yield(spec, chips, rule="signs")
    ours = best_time(lambda: ha.chip_yield(spec, chips, rule="signs"), 2) / chips
    theirs, passed = in_ngspice(spec, range(1, sample + 1))
    same = f"{np.sum(passed == result.passed[:sample])} of {sample} ({np.sum(~passed)} fail)"
    ratio = theirs / ours
    return [
        label,
        f"{chips:,}",
        result.rate,
        1e3 * ours,
        1e3 * theirs,
        round(ratio),
        round(ratio / cores()),
        target,
        same,
    ]


def whole_command(given: dict) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "chips.yaml"
        path.write_text(json.dumps(given))
        seconds, megabytes = run_process([*COMMAND, "yield", path, "--chips", CHIPS, "--rule", "signs"])
    print_table(
        ["Whole command", "Seconds", "Peak MB", "Target MB"], [["yield", seconds, round(megabytes), 1000]]
    )


def main() -> None:
    agreement()
    plain = memory_spec(64, 3, {"mismatch": "5%"})
    crossbar = {"mismatch": "5%", "window": ["1uS", "100uS"], "wire": {"row": 25, "column": 15}}
    rows = [
        speed("64 neurons, 5% mismatch", plain, CHIPS, SAMPLE, 500),
        speed("16 neurons, 5% mismatch, wire mesh", memory_spec(16, 0, crossbar), 1000, 10, 20),
    ]
    header = ["Chips", "Count", "Yield", "Ours, ms a chip", "ngspice, ms a chip", "Ratio", "Ratio per core"]
    print_table([*header, "Target", "Same verdict"], rows)
    whole_command(plain)


if __name__ == "__main__":
    main()
