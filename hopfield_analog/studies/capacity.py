"""How well each rule recalls random patterns, against load and noise."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from hopfield_analog import limits
from hopfield_analog.checks import choose, whole_number
from hopfield_analog.designs.base import Stage
from hopfield_analog.designs.cues import corrupt
from hopfield_analog.designs.learning import RULES
from hopfield_analog.designs.memory import MemoryDesign, cue_voltages
from hopfield_analog.discrete.model import DiscreteModel, Update, update_order
from hopfield_analog.errors import InputError, KeyedError, under
from hopfield_analog.files.patterns import PatternSet, random_patterns
from hopfield_analog.files.reading import PathLike
from hopfield_analog.files.writing import write_csv
from hopfield_analog.model.arrays import Array, Indices
from hopfield_analog.model.network import Network
from hopfield_analog.model.randomness import random_stream
from hopfield_analog.model.shapes import SHAPES
from hopfield_analog.results import Result, Summary, plain
from hopfield_analog.spec.loading import SpecLike, load
from hopfield_analog.studies.advice import memory_of
from hopfield_analog.studies.grouped import Estimate, mean_of_groups, share_of_groups
from hopfield_analog.studies.memory_theory import HEBB_EDGE, exact_recall_limit, hebb_stable_share
from hopfield_analog.studies.parallel import Executor, Progress, map_tasks
from hopfield_analog.units import parse_value

LOADS = (0.02, 0.05, 0.08, 0.11, 0.14, 0.17, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6)
NOISE = (0.0, 0.1, 0.2)
_NEURONS = 100
_ENGINES = ("discrete", "ode")
_ODE_RTOL = 1e-5


@dataclass(frozen=True, eq=False)
class Capacity(Result):
    """R rules, L loads and F levels of noise. Intervals are at 95%."""

    engine: str
    neurons: int
    sets: int
    keep_diagonal: bool
    rules: tuple[str, ...]
    patterns: Indices  # (L,) rising
    noise: Array  # (F,) the share of a cue's bits that are flipped, rising
    recalled: Estimate = field(repr=False)  # (R, L, F) the share of cues that end exactly on their pattern
    overlap: Estimate = field(repr=False)  # (R, L, F) of the last state with the cue's pattern
    stable: Estimate = field(repr=False)  # (R, L) the share of patterns that are discrete fixed points

    @property
    def loads(self) -> Array:
        return self.patterns / self.neurons

    @property
    def half_recall_load(self) -> Array:
        """(R, F) the load at which the share recalled first falls through a half; NaN if it does not."""
        found = np.full((len(self.rules), len(self.noise)), np.nan)
        for rule, noise in np.ndindex(found.shape):
            shares = self.recalled.value[rule, :, noise]
            if after := int(np.argmax(shares < 0.5)):
                pair = [after, after - 1]
                found[rule, noise] = np.interp(0.5, shares[pair], self.loads[pair])
        return found

    def summary(self) -> Summary:
        halves = self.half_recall_load
        return {
            "engine": self.engine,
            "neurons": self.neurons,
            "pattern_sets": self.sets,
            "hebb_limit_load": HEBB_EDGE,
            "hebb_exact_recall_load": exact_recall_limit(self.neurons) / self.neurons,
            "half_recalled_at": [
                {"rule": self.rules[r], "noise": self.noise[f], "load": halves[r, f].round(3)}
                for r, f in np.ndindex(halves.shape)
            ],
            "share_recalled": {rule: self._table(r) for r, rule in enumerate(self.rules)},
        }

    def points(self) -> list[dict[str, Any]]:
        """Every figure, in one record for each rule, load and level of noise."""
        return [plain(self._point(*index)) for index in np.ndindex(self.recalled.value.shape)]

    def to_dict(self) -> dict[str, Any]:
        rest = {key: value for key, value in super().to_dict().items() if key != "share_recalled"}
        return rest | {"points": self.points()}

    def save(self, path: PathLike) -> None:
        """Write the points as CSV."""
        points = self.points()
        write_csv(path, list(points[0]), [list(point.values()) for point in points])

    def _table(self, rule: int) -> list[Summary]:
        def cell(*index: int) -> str:
            share, low, high = self.recalled.entries("", (rule, *index)).values()
            return f"{share:.2f} ({low:.2f} to {high:.2f})"

        return [
            {"patterns": count, "load": self.loads[k], "stable": f"{self.stable.value[rule, k]:.2f}"}
            | {f"{100 * noise:.4g}% flipped": cell(k, f) for f, noise in enumerate(self.noise)}
            for k, count in enumerate(self.patterns)
        ]

    def _point(self, rule: int, load: int, noise: int) -> Summary:
        theory = hebb_stable_share(self.neurons, self.patterns[load], self.keep_diagonal)
        return {
            "rule": self.rules[rule],
            "patterns": self.patterns[load],
            "load": self.loads[load],
            "noise": self.noise[noise],
            **self.recalled.entries("recalled", (rule, load, noise)),
            **self.overlap.entries("overlap", (rule, load, noise)),
            **self.stable.entries("stable", (rule, load)),
            "stable_theory": float(theory) if self.rules[rule] == "hebb" else None,
        }


class _Setting(NamedTuple):
    """What every pattern set shares."""

    engine: str
    neurons: int
    noise: Array
    cues: int
    seed: int
    keep_diagonal: bool = False
    update: Update = "asynchronous"
    stage: Stage = Stage(SHAPES["tanh"], -1.0, 1.0)


def capacity(
    spec: SpecLike | None = None,
    *,
    neurons: int | None = None,
    loads: Sequence[float | str] = LOADS,
    noise: Sequence[float | str] = NOISE,
    rules: Sequence[str] = tuple(RULES),
    engine: str = "discrete",
    sets: int = 20,
    cues: int = 10,
    seed: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Capacity:
    """Store `sets` sets of random patterns at each load, and try `cues` cues at each level of noise.

    A memory's spec gives the size, seed, diagonal, update and the amplifier's shape and range.
    """
    given: dict[str, Any] = {"neurons": _NEURONS, "seed": 0} | (_taken_from(spec) if spec is not None else {})
    size = whole_number("neurons", given["neurons"] if neurons is None else neurons, 2, limits.NEURONS)
    given |= {"neurons": size, "seed": whole_number("seed", given["seed"] if seed is None else seed)}
    counts = np.unique(np.maximum(_bits_of("loads", loads, size), 1))
    shares = np.unique(_bits_of("noise", noise, size)) / size
    chosen = tuple(dict.fromkeys(choose("rule", rule, RULES) for rule in np.atleast_1d(rules)))
    sets = whole_number("sets", sets, 2, limits.CAPACITY_RUNS)
    shape = (len(chosen), len(counts), sets)
    cues = whole_number("cues", cues, 1, limits.PATTERNS)
    setting = _Setting(choose("engine", engine, _ENGINES), noise=shares, cues=cues, **given)
    _check_work(setting, shape, int(counts[-1]))

    tasks = list(product(chosen, counts.tolist(), range(sets)))
    results = map_tasks(partial(_try_set, setting), tasks, executor, progress)
    recalled, overlap, stable = (
        np.moveaxis(np.reshape(part, shape + np.shape(part[0])), 2, -1) for part in zip(*results, strict=True)
    )
    return Capacity(
        engine=setting.engine,
        neurons=size,
        sets=sets,
        keep_diagonal=setting.keep_diagonal,
        rules=chosen,
        patterns=counts,
        noise=shares,
        recalled=share_of_groups(recalled, np.minimum(counts, cues)[:, None]),
        overlap=mean_of_groups(overlap, -1.0, 1.0),
        stable=share_of_groups(stable, counts),
    )


def _try_set(setting: _Setting, task: tuple[Any, int, int]) -> tuple[Array, Array, float]:
    """The share recalled (F,), the mean overlap (F,) and the share stable. Every rule meets the same cues."""
    rule, count, number = task
    random = random_stream(setting.seed, "capacity", count, number)
    stored = random_patterns(random, (count, setting.neurons))
    design = MemoryDesign.model_construct(
        type="memory", patterns=PatternSet(stored[:, None]), rule=rule, keep_diagonal=setting.keep_diagonal
    )
    try:
        network = design.network(setting.stage)
    except KeyedError as error:
        raise InputError(f"loads: {error.problem}") from None
    # Not simply the first few: Storkey's rule forgets the oldest patterns first.
    targets = stored[random.permutation(count)[: setting.cues]]
    streams = (
        random_stream(setting.seed, "cues", count, number, round(share * setting.neurons))
        for share in setting.noise
    )
    cues = np.vstack([corrupt(targets, r, share) for r, share in zip(streams, setting.noise, strict=True)])
    model = DiscreteModel(network.weights, network.bias, network.amplifier, many_runs=True)
    if setting.engine == "ode":
        ends, at_rest = _ends_of_circuit(network, cues, design.stop(network))
    else:
        order = update_order(setting.update, random, network.size)
        paths = [model.settle(cue, order) for cue in cues]
        ends = np.array([path.outputs[-1] for path in paths])
        at_rest = np.array([path.period == 1 for path in paths])
    overlaps = np.mean(network.amplifier.bits(ends).reshape(-1, *targets.shape) * targets, axis=-1)
    recalled = (overlaps == 1) & at_rest.reshape(overlaps.shape)
    stable = np.all(stored * model.votes(model.outputs(stored)) >= 0, axis=1)
    return recalled.mean(axis=1), overlaps.mean(axis=1), float(stable.mean())


def _ends_of_circuit(network: Network, cues: Array, stop: float) -> tuple[Array, Any]:
    from hopfield_analog.ode.many import run_many

    runs = run_many(network, cue_voltages(network.amplifier, cues), stop, rtol=_ODE_RTOL)
    return runs.outputs, np.isfinite(runs.settling_time)


def _taken_from(source: SpecLike) -> dict[str, Any]:
    spec = load(source)
    design = memory_of(spec)
    return {
        "neurons": spec.network.size,
        "seed": spec.seed,
        "keep_diagonal": design.keep_diagonal,
        "update": spec.sections.simulation.update,
        "stage": spec.sections.amplifier.stage(design),
    }


def _bits_of(name: str, given: Sequence[float | str], size: int) -> Indices:
    """Shares of the neurons as whole numbers."""
    with under(name):
        shares = np.array([parse_value(share) for share in np.atleast_1d(np.array(given, dtype=object))])
    if len(shares) == 0 or np.any((shares < 0) | (shares > 1)):
        raise InputError(f"{name}: give shares of the neurons from 0 to 1, as in 0.1 or 10%")
    return (shares * size + 0.5).astype(np.intp)


def _check_work(setting: _Setting, shape: tuple[int, int, int], most_patterns: int) -> None:
    if not shape[0]:
        raise InputError(f"give at least one rule; choose from {', '.join(RULES)}")
    rows = max(most_patterns, len(setting.noise) * min(setting.cues, most_patterns))
    if most_patterns > limits.PATTERNS or rows * setting.neurons > limits.PATTERN_BITS:
        limit = f"{limits.PATTERNS:,} patterns and {limits.PATTERN_BITS:,} bits in all"
        raise InputError(
            f"{rows:,} patterns or cues of {setting.neurons:,} bits is past the limit of {limit}; "
            "use fewer neurons or lower loads"
        )
    if (runs := int(np.prod(shape)) * len(setting.noise) * setting.cues) > limits.CAPACITY_RUNS:
        raise InputError(
            f"{runs:,} runs is past the limit of {limits.CAPACITY_RUNS:,}; use fewer sets, cues or loads"
        )
