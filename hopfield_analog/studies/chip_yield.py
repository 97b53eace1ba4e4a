"""The share of chips, drawn with all their imperfections, that do their job."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from hopfield_analog import limits
from hopfield_analog.checks import choose, whole_number
from hopfield_analog.designs.base import Trials
from hopfield_analog.engines import exact_circuit
from hopfield_analog.errors import EngineError, InputError
from hopfield_analog.hardware.circuit import Circuit
from hopfield_analog.hardware.scaling import node_peaks
from hopfield_analog.hardware.transfer import lag
from hopfield_analog.model.arrays import Array, Indices, Mask
from hopfield_analog.model.randomness import random_stream
from hopfield_analog.ode.many import run_many
from hopfield_analog.results import Result, Summary
from hopfield_analog.spec.loading import SpecLike, load, located
from hopfield_analog.spec.spec import Spec
from hopfield_analog.spice.process import find_ngspice
from hopfield_analog.studies.chip_bench import Bench, Outcomes
from hopfield_analog.studies.chip_causes import DESIGN, TOGETHER, benches_by_cause
from hopfield_analog.studies.grouped import CONFIDENCE, binomial_interval
from hopfield_analog.studies.parallel import Executor, Progress, map_tasks
from hopfield_analog.units import Quantity, format_value

_PASS_RULES = ("design", "signs")

# Op-amps count as instantaneous if a swing takes less than this share of the network's shortest time.
_MUCH_FASTER = 0.05
_FAILURES_EXAMINED = 100
_CHIPS_NAMED = 10


@dataclass(frozen=True)
class Verification:
    chip: int
    margin: float
    passed: bool
    passed_in_spice: bool
    trials_differing: int


@dataclass(frozen=True, eq=False)
class ChipYield(Result):
    """B chips in K trials each. Row b is chip number b + 1, which `hardware.chip` builds again."""

    name: str
    rule: str
    passed: Mask = field(repr=False)  # (B,)
    trials_passed: Mask = field(repr=False)  # (B, K)
    settling_time: Array = field(repr=False)  # (B, K) s; NaN if the run did not settle
    power: Array = field(repr=False)  # (B, K) W, at the end of the run
    margin: Array = field(repr=False)  # (B,) the least final abs(n), as a share of the node's full drive
    causes: dict[str, int]
    """Of the first `failures_examined` failed chips, how many fail with each cause alone."""
    failures_examined: int
    verified: tuple[Verification, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def rate(self) -> float:
        """The yield."""
        return float(self.passed.mean())

    @property
    def cue_rate(self) -> float:
        """The share of all runs that passed."""
        return float(self.trials_passed.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's 95% interval for the yield."""
        low, high = binomial_interval(self.passed.sum(dtype=float), (~self.passed).sum(dtype=float))
        return float(low), float(high)

    @property
    def failed_chips(self) -> Indices:
        return np.flatnonzero(~self.passed) + 1

    @property
    def marginal_chips(self) -> Indices:
        """Every chip's number, the most marginal first."""
        return np.argsort(self.margin, kind="stable") + 1

    @property
    def spice_agrees(self) -> bool:
        return all(check.passed == check.passed_in_spice for check in self.verified)

    def summary(self) -> Summary:
        return {
            "name": self.name,
            "yield": self.rate,
            "interval": self.interval,
            "confidence": CONFIDENCE,
            "chips": len(self.passed),
            "passed": int(self.passed.sum()),
            "rule": self.rule,
            "cues_per_chip": self.trials_passed.shape[1],
            "cue_rate": self.cue_rate,
            "runs_not_settled": int(np.isnan(self.settling_time).sum()),
            "first_failed_chips": self.failed_chips[:_CHIPS_NAMED],
            "most_marginal_chips": self.marginal_chips[:_CHIPS_NAMED],
            "notes": self.notes,
            "settling_time": _spread(self.settling_time, "s"),
            "power": _spread(self.power, "W"),
            "causes": [
                {"cause": cause, "failed_chips": count, "of_those_examined": self.failures_examined}
                for cause, count in self.causes.items()
            ],
            "verified": [vars(check) for check in self.verified],
        }


def chip_yield(
    spec: SpecLike,
    chips: int = 1000,
    *,
    cues: int = 20,
    rule: str = "design",
    verify: int = 0,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> ChipYield:
    """Draw chips 1 to `chips` from the spec's seed, and put each through the same trials.

    The rule `design` is the design's own, with about `cues` trials, where it has one. The rule `signs`
    asks for the ideal network's output signs. `verify` runs that many of the most marginal chips in ngspice.
    """
    spec = load(spec)
    chips, verify = (
        whole_number("chips", chips, 1, limits.CHIPS),
        whole_number("verify", verify, 0, limits.CHIPS),
    )
    cues, rule = whole_number("cues", cues, 1, limits.CUES_PER_CHIP), choose("rule", rule, _PASS_RULES)
    if verify:
        find_ngspice()
    with located(spec.document):
        bench, notes = _set_up(spec, cues, rule)
        if chips * len(bench.trials.starts) > limits.YIELD_RUNS:
            raise InputError(f"chips x cues is past the limit of {limits.YIELD_RUNS:,} runs; ask for fewer")
        outcomes = _run(bench, range(1, chips + 1), executor, progress)
        passed = bench.chip_passes(outcomes.passed)
        examined = (np.flatnonzero(~passed)[:_FAILURES_EXAMINED] + 1).tolist()
        causes = _causes(bench, examined, executor)
    result = ChipYield(
        spec.name, _rule_text(bench.trials), passed, *outcomes, causes, len(examined), notes=notes
    )
    checks = _verify(bench, result, result.marginal_chips[:verify].tolist(), executor)
    return replace(result, verified=tuple(checks))


def _set_up(spec: Spec, cues: int, rule: str) -> tuple[Bench, tuple[str, ...]]:
    exact = exact_circuit(spec, as_parts=True)  # even with ideal parts, so that power counts the bias
    if rule == "design" and (own := _design_trials(spec, cues)):
        trials, notes = replace(own, passes=partial(_passes_design_rule, spec, cues)), list[str]()
    else:
        trials, notes = _sign_trials(spec)
    instantaneous, opamp_notes = _judge_opamps(spec, exact)
    bench = Bench(spec, trials, exact, spec.hardware, instantaneous)
    if not bench.is_random:
        notes.append("nothing is drawn at random, so all chips are alike; see hardware.mismatch")
    return bench, (*bench.nominal.notes, *opamp_notes, *notes)


def _design_trials(spec: Spec, cues: int) -> Trials | None:
    return spec.design.trials(spec.network, random_stream(spec.seed, "trials"), cues)


def _passes_design_rule(spec: Spec, cues: int, outputs: Array) -> Mask:
    """The design's own rule is a closure, which cannot be sent to another process."""
    trials = _design_trials(spec, cues)
    assert trials is not None
    return trials.passes(outputs)


def _sign_trials(spec: Spec) -> tuple[Trials, list[str]]:
    ideal, amplifier = run_many(spec.network, spec.start[None], spec.stop, rtol=1e-9), spec.network.amplifier
    if not ideal.ok[0]:
        raise EngineError("the ideal network's run failed; lower the gain or shorten the run")
    signs = amplifier.bits(ideal.outputs[0])
    if not np.any(signs):
        raise InputError(
            "every output of the ideal network ends at the middle of its range, so there are no signs to "
            "judge a chip by; raise the gain or change the start"
        )
    notes = []
    if undecided := int(np.sum(signs == 0)):
        notes.append(f"{undecided} of the ideal outputs end at the middle of their range, and are not judged")
    if np.isnan(ideal.settling_time[0]):
        notes.append("the ideal network has not settled by the stop time, so its signs are a poor test")
    passes = partial(_has_signs, signs, amplifier.middle)
    return Trials("the ideal network's output signs", spec.start[None], passes), notes


def _has_signs(signs: Array, middle: float, outputs: Array) -> Mask:
    return np.asarray(np.all((signs == 0) | (np.sign(outputs - middle) == signs), axis=-1))


def _rule_text(trials: Trials) -> str:
    share = f", in at least {trials.share_needed:.0%} of the trials" * (trials.share_needed < 1)
    return trials.description + share


def _judge_opamps(spec: Spec, exact: Circuit) -> tuple[bool, list[str]]:
    """Whether they count as instantaneous, and the note that says so."""
    if exact.stages is None:
        return True, []
    network, opamp = spec.network, exact.stages.opamp
    swing = 2 * exact.output_scale * network.amplifier.half_range
    delay = (
        lag(exact.stages) + (np.ptp(opamp.rails) if exact.stages.cell == "clipping" else swing) / opamp.slew
    )
    shortest = min(np.min(network.time_constants), network.shortest_period / (2 * np.pi), spec.stop / 10)
    times = (
        f"a swing takes {format_value(delay, 's', 2)} beside the network's {format_value(shortest, 's', 2)}"
    )
    slow_way = "so every run includes their dynamics, which is far slower"
    vendor = ["the vendor's model runs only under verify"] * (opamp.vendor is not None)
    if np.any(np.abs(exact.node_scale) * node_peaks(network, spec.start, spec.stop) > opamp.swing):
        return False, [f"the op-amps may clip at this hardware.scale, {slow_way}", *vendor]
    if delay > _MUCH_FASTER * shortest:
        return False, [f"the op-amps are not much faster than the network ({times}), {slow_way}", *vendor]
    return True, [f"the op-amps are treated as instantaneous ({times})", *vendor]


def _run(
    bench: Bench, numbers: Sequence[int], executor: Executor | None, progress: Progress | None
) -> Outcomes:
    if not bench.is_random:
        return Outcomes.joined([bench.run(numbers[:1])] * len(numbers))
    length = bench.block_length
    blocks = [numbers[first : first + length] for first in range(0, len(numbers), length)]

    def count_chips(done: int, total: int) -> None:
        if progress:
            progress(min(done * length, len(numbers)), len(numbers))

    # SciPy's LSODA cannot run in two threads at once.
    return Outcomes.joined(map_tasks(bench.run, blocks, executor, count_chips, threaded=bench.instantaneous))


def _causes(bench: Bench, failed: list[int], executor: Executor | None) -> dict[str, int]:
    if not failed:
        return {}
    fails = {}
    for cause, alone in benches_by_cause(bench):
        fails[cause] = ~alone.chip_passes(_run(alone, failed, executor, None).passed)
        if cause == DESIGN and fails[DESIGN].all():
            return {DESIGN: len(failed)}
    fails[TOGETHER] = ~np.any(list(fails.values()), axis=0)
    return {cause: int(mask.sum()) for cause, mask in fails.items() if cause != DESIGN}


def _verify(
    bench: Bench, result: ChipYield, numbers: list[int], executor: Executor | None
) -> Iterator[Verification]:
    count, size = bench.trials.starts.shape
    tasks = [(number, trial) for number in numbers for trial in range(count)]
    outputs = map_tasks(bench.run_in_spice, tasks, executor, threaded=True)
    for number, finals in zip(numbers, np.reshape(outputs, (-1, count, size)), strict=True):
        trials, row = bench.trials.passes(finals), number - 1
        differing = int(np.sum(trials != result.trials_passed[row]))
        verdicts = bool(result.passed[row]), bool(bench.chip_passes(trials))
        yield Verification(number, float(result.margin[row]), *verdicts, differing)


def _spread(values: Array, unit: str) -> Summary:
    known = values[np.isfinite(values)]
    names, shares = ("median", "percentile_95", "largest"), (0.5, 0.95, 1.0)
    if not len(known):
        return dict.fromkeys(names)
    return {
        name: Quantity(value, unit) for name, value in zip(names, np.quantile(known, shares), strict=True)
    }
