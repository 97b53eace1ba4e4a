"""Associative memory: recall with the defaults, the discrete model's speed, and a large image memory."""

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import hopfield_analog as ha
from benchmarks.measure import COMMAND, best_time, print_table, run_process
from hopfield_analog.model.arrays import Array


def table(title: str, header: list[str], rows: list[list[object]]) -> None:
    print(f"### {title}\n")
    print_table(header, rows)


def random_memory(size: int, count: int, seed: int) -> ha.Spec:
    patterns, cue = {"random": count, "size": size}, {"pattern": 1, "flip": "15%"}
    return ha.load({"network": {"type": "memory", "patterns": patterns, "cue": cue}, "seed": seed})


def default_recall() -> None:
    rows: list[list[object]] = []
    for engine, runs in (("ode", 300), ("discrete", 300), ("spice", 5)):
        specs = (random_memory(100, 5, seed) for seed in range(runs))
        right = sum(np.array_equal(ha.recall(spec, engine).state, spec.design.stored[0]) for spec in specs)
        rows.append([engine, f"{right} of {runs}", "at least 98%"])
    title = "Recall with defaults: 100 neurons, 5 new random patterns a run, 15% flipped"
    table(title, ["Engine", "Recalled exactly", "Target"], rows)


def plain_loop(weights: Array, cue: Array, order: list[int]) -> Array:
    state, changed = cue.copy(), True
    while changed:
        changed = False
        for i in order:
            if (weights[i] @ state) * state[i] < 0:
                state[i], changed = -state[i], True
    return state


def hebb_then_loop(stored: Array, cue: Array, order: list[int]) -> Array:
    weights = stored.T @ stored
    np.fill_diagonal(weights, 0.0)
    return plain_loop(weights, cue, order)


def contenders(case: str, spec: ha.Spec) -> tuple[Callable[[], Array], Callable[[], Array]]:
    """The plain loop and this package, each giving the last state."""
    stored, cue, weights = spec.design.stored, np.sign(spec.start), spec.network.weights.dense()
    order = ha.simulate(spec, "discrete").order.tolist()
    if case == "learning and one recall":
        given = {"network": {"type": "memory", "patterns": stored, "cue": cue}, "seed": spec.seed}
        return partial(hebb_then_loop, stored, cue, order), lambda: ha.recall(given, "discrete").state
    loop = partial(plain_loop, weights, cue, order)
    if case == "recall":
        return loop, lambda: ha.recall(spec, "discrete").state
    dense = ha.load(
        {"network": {"type": "weights", "W": weights}, "initial": {"voltages": cue}, "seed": spec.seed}
    )
    return loop, lambda: ha.simulate(dense, "discrete").outputs[-1]


def discrete_speed() -> None:
    rows: list[list[object]] = []
    cases = [("recall", count) for count in (10, 50, 100, 140)]
    for case, count in [*cases, ("the same W as a dense matrix", 100), ("learning and one recall", 100)]:
        times = np.zeros(2)
        for seed in range(10):
            jobs = contenders(case, random_memory(1000, count, seed))
            if not np.array_equal(jobs[0](), jobs[1]()):
                raise SystemExit("the discrete engine and the plain loop ended on different states")
            times += [best_time(job, 7) / 10 for job in jobs]
        target = "at least 10x" if case == "recall" else "none"
        rows.append([case, count, *(f"{1e3 * t:.2f}" for t in times), f"{times[0] / times[1]:.1f}x", target])
    title = "Discrete model, Hebb, N = 1,000, 15% flipped: equal order and last state; warm, best of 7"
    table(title, ["Job", "Patterns", "NumPy loop (ms)", "Ours (ms)", "Ratio", "Target"], rows)


def write_images(folder: Path, count: int) -> None:
    """Smooth blots, which overlap more than random bits do."""
    random = np.random.default_rng(0)
    for k in range(count):
        coarse = Image.fromarray(random.integers(0, 256, (24, 24), dtype=np.uint8))
        coarse.resize((128, 128), Image.Resampling.BICUBIC).save(folder / f"blot{k + 1}.png")


def image_memory() -> None:
    rows: list[list[object]] = []
    with tempfile.TemporaryDirectory() as name:
        write_images(Path(name), 10)
        spec = Path(name) / "images.yaml"
        spec.write_text("network: {type: memory, patterns: blot*.png, cue: {pattern: 3, flip: 25%}}")
        rules = ("hebb", "projection", "storkey")
        costs = [run_process([*COMMAND, "recall", spec, "--set", f"network.rule={rule}"]) for rule in rules]
        for rule, (seconds, megabytes) in zip(rules, costs, strict=True):
            result = ha.recall(ha.load(spec, {"network.rule": rule}))
            rows.append(
                [rule, f"{result.outcome}, pattern {result.pattern}", seconds, megabytes, "under 500"]
            )
    title = "Ten 128 x 128 images, 25% of the third flipped: the whole `recall` command with the ODE engine"
    table(title, ["Rule", "Outcome", "Time (s)", "Peak memory (MB)", "Target (MB)"], rows)


def known_capacities() -> None:
    rows: list[list[object]] = []
    shares = {"hebb": {9: 1.0, 19: 0.955, 28: 0.55}, "storkey": {40: 1.0, 61: 0.99}, "projection": {190: 1.0}}
    cases = [(rule, 200, "stable", known) for rule, known in shares.items()]
    for rule, size, figure, known in [*cases, ("hebb", 1000, "overlap", {100: 0.998, 140: 0.977, 200: 0.36})]:
        loads = [count / size for count in known]
        points = ha.capacity(neurons=size, rules=[rule], loads=loads, noise=[0], sets=100).points()
        for point, reference in zip(points, known.values(), strict=True):
            value, low, high = (point[figure + part] for part in ("", "_low", "_high"))
            rows.append(
                [rule, size, point["patterns"], figure, f"{value:.3f} ({low:.3f} to {high:.3f})", reference]
            )
    header = ["Rule", "Neurons", "Patterns", "Figure", "Measured (95%)", "Reference (a small sample)"]
    table(
        "Capacity: the share of patterns that are stable, and the final overlap from a pattern", header, rows
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="not used: this benchmark makes its own patterns")
    parser.parse_args()
    # First, because a child's peak memory starts from its parent's.
    image_memory()
    discrete_speed()
    default_recall()
    known_capacities()
