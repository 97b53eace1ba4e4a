"""A spec's bench: the trials that its chips must pass, and how its op-amps are modelled."""

from dataclasses import replace
from functools import partial

import numpy as np

from hopfield_analog.designs.base import Replay, Trials
from hopfield_analog.engines import exact_circuit
from hopfield_analog.errors import EngineError, InputError
from hopfield_analog.hardware.circuit import Circuit
from hopfield_analog.hardware.scaling import node_peaks
from hopfield_analog.hardware.transfer import lag
from hopfield_analog.model.arrays import Array, Mask
from hopfield_analog.model.randomness import random_stream
from hopfield_analog.ode.many import run_many
from hopfield_analog.spec.spec import Spec
from hopfield_analog.studies.chips.bench import Bench
from hopfield_analog.units import format_value

# Op-amps count as instantaneous if a swing takes less than this share of the network's shortest time.
_MUCH_FASTER = 0.05


def set_up(spec: Spec, cues: int, rule: str) -> tuple[Bench, tuple[str, ...]]:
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


def replay_of(spec: Spec, cues: int, rule: str, trial: int) -> Replay:
    """What makes the spec's own run that trial."""
    if rule != "design" or not (trials := _design_trials(spec, cues)):
        return Replay("the spec's own start", {})
    name, changes = spec.design.replay(spec.network, trials, trial)
    return Replay(name, {"initial": {}, **changes} if spec.sections.initial.model_fields_set else changes)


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
