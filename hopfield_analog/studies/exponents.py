"""The Lyapunov spectrum of the attractor that a spec's start leads to, and what kind of attractor it is."""

from collections import deque
from dataclasses import replace

import numpy as np

from hopfield_analog import limits
from hopfield_analog.checks import in_range, whole_number
from hopfield_analog.errors import InputError
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.network import Network
from hopfield_analog.model.randomness import random_stream
from hopfield_analog.spec.loading import SpecLike, load
from hopfield_analog.spec.spec import Spec
from hopfield_analog.studies.dynamics.averages import BATCHES, BOUNDED_GROWTH, lasting_from, standard_error
from hopfield_analog.studies.dynamics.built import full_equilibrium
from hopfield_analog.studies.dynamics.orbit import Orbit, drive_periods
from hopfield_analog.studies.dynamics.proofs import has_one_equilibrium
from hopfield_analog.studies.dynamics.roots import newton
from hopfield_analog.studies.dynamics.spectrum import Exponents
from hopfield_analog.studies.dynamics.stability import spectra, zero_rate
from hopfield_analog.studies.dynamics.steady import held, jacobian_trace, position, simplified, time_scale
from hopfield_analog.studies.dynamics.tangents import (
    FULL_SPECTRUM_NEURONS,
    RESOLVED_SPREAD,
    step_cost,
    stretch_frame,
)
from hopfield_analog.studies.parallel import Progress
from hopfield_analog.units import Quantity

_BUDGET = 6e6  # in the units of `step_cost`
_FEWEST_STEPS = 640
_LEADING_IF_LARGE = 4
_FRAME_VALUES = 2**24
# Lengths of run, in slowest time constants.
_TRANSIENT, _PILOT, _BLOCK, _SHORTEST, _LONGEST = 200, 200, 50, 2000, 40_000
_RESTING, _SHORT_TRANSIENT = 5, 20
_MOST_STEPS = 1e9
_BLOCKS_DRAWN = 6
# The error aimed at: the larger of a share of the slowest rate and a share of the exponent.
_ABSOLUTE, _RELATIVE = 0.003, 0.004
_SIGNIFICANT = 3.0  # error bars


def lyapunov_exponents(
    spec: SpecLike,
    *,
    count: int | None = None,
    duration: float | str | None = None,
    progress: Progress | None = None,
) -> Exponents:
    """The `count` largest exponents: by default all of them, or four past 64 neurons.

    The run goes on until the error bars are small or its budget is spent, whatever the spec's stop time,
    unless `duration` sets the time to average over, in seconds. `progress` is called with (done, total).
    """
    spec = load(spec)
    if duration is not None:
        duration = in_range("duration", duration, 1 / limits.MAGNITUDE, limits.MAGNITUDE, "s")
    study = _Study(spec, _checked_count(count, spec.network.size), duration)
    if (result := study.leave_transient()) is None:
        study.choose_step()
        result = study.average(progress)
    notes = [*study.notes, *result.notes]
    if len(result.exponents) < result.states:
        notes.append(f"these are the largest of the {result.states:,} exponents that sum to the mean trace")
    return replace(result, exponents=result.exponents + 0.0, notes=tuple(notes))


def _checked_count(count: int | None, size: int) -> int:
    if count is None:
        return size if size <= FULL_SPECTRUM_NEURONS else _LEADING_IF_LARGE
    return whole_number("count", count, 1, min(size, _FRAME_VALUES // size))


class _Study:
    def __init__(self, spec: Spec, count: int, duration: float | None) -> None:
        self.name, self.count, self.duration = spec.name, count, duration
        self.periods = drive_periods(spec)
        slowest = time_scale(held(spec.network))
        self.unit = max(slowest, max(self.periods, default=0.0) / 10)  # s
        self.step = min(slowest / 4, min(self.periods, default=np.inf) / 8)  # s
        self.orbit = Orbit(spec, 2 * (duration or 0.0) + 2 * _LONGEST * self.unit)
        self.steady = simplified(held(self.orbit.system.network))
        size = len(self.orbit.state)
        self.step_cost = step_cost(self.orbit.system, size, count)
        self.frame = np.linalg.qr(random_stream(spec.seed, "tangents").standard_normal((size, count)))[0]
        self.step_error = np.zeros(count)
        self.notes = []
        if self.orbit.last_change:
            ended = Quantity(self.orbit.last_change, "s")
            self.notes.append(f"measured after gain and inputs that do not repeat have settled, at {ended}")

    def leave_transient(self) -> Exponents | None:
        """Run towards the attractor. Gives the result already if that is an equilibrium."""
        # Stretches start short and double, so that a run far faster than its leaks cannot overspend.
        passed, length = 0.0, min(self.unit, 100 / max(self.steady.fastest_rate, 1e-300))
        while passed < _TRANSIENT * self.unit and self.orbit.work < _BUDGET / 3:
            stretch = self.orbit.advance(length / 2, 2)
            if length >= _RESTING * self.unit and (result := self._at_equilibrium(*stretch)):
                return result
            passed, length = passed + length, min(2 * length, 2 * _RESTING * self.unit)
        if passed < _SHORT_TRANSIENT * self.unit:
            self.notes.append(
                f"the run is so costly that its transient was cut to {Quantity(passed, 's')}; "
                "slower changes are not seen"
            )
            self.unit = passed / _SHORT_TRANSIENT
            self.step = min(self.step, self.unit / 4)
        return None

    @property
    def steps(self) -> int:
        """How many of the present step the budget pays for, with the orbit at its price so far."""
        orbit_cost = self.orbit.work * self.step / (self.orbit.time - self.orbit.last_change)
        return max(_FEWEST_STEPS, int(_BUDGET / (self.step_cost + orbit_cost)))

    def choose_step(self) -> None:
        """Halve the step until doing so changes little, or the budget would last too short a time."""
        finest = 1.5 * _PILOT * self.unit * self.step_cost / _BUDGET
        while True:
            pairs = max(4, int(min(_PILOT * self.unit / self.step, self.steps / 20) / 2))
            self.step /= 2
            times, states = self.orbit.advance(self.step, 4 * pairs)
            coarse = stretch_frame(self.orbit.system, times[::2], states[::2], self.frame)
            fine = stretch_frame(self.orbit.system, times, states, self.frame)
            self.frame, span = fine.frame, times[-1] - times[0]
            # Far less than half of the change is left, unless the amplifier has corners.
            self.step_error = np.abs(fine.logarithms - coarse.logarithms) / span / 2
            rates = fine.logarithms / span
            is_fine = self.step_error <= self._aim(rates)
            if abs(fine.trace) / span * finest > 10 * RESOLVED_SPREAD:
                # No step that the budget allows would resolve the fastest decays.
                is_fine |= (rates.max() - rates) * self.step > RESOLVED_SPREAD
            if is_fine.all() or self.step / 2 < finest:
                return

    def average(self, progress: Progress | None) -> Exponents:
        longest = self.duration or min(_LONGEST * self.unit, self.steps * self.step)
        longest = min(longest, self.orbit.horizon - self.orbit.time)
        if longest / self.step > _MOST_STEPS:
            raise InputError(f"the duration is too long; give at most {_MOST_STEPS * self.step:.3g} s")
        blocks = max(2 * BATCHES, round(longest / (_BLOCK * self.unit)))
        blocks = max(blocks, round(longest / self.step * len(self.frame) / _FRAME_VALUES))
        steps = 2 * int(np.ceil(longest / blocks / self.step / 2))
        span, rates, traces = longest / blocks, [], []
        tail: deque[Array] = deque(maxlen=_BLOCKS_DRAWN)
        for done in range(1, blocks + 1):
            times, states = self.orbit.advance(span / steps, steps)
            if span >= _RESTING * self.unit and (result := self._at_equilibrium(times, states)):
                return result
            stretching = stretch_frame(self.orbit.system, times, states, self.frame)
            voltages, outputs = self.orbit.system.observe(times, states)
            tail.append(voltages[1:, :3].copy())
            self.frame = stretching.frame
            rates.append(stretching.logarithms / span)
            traces.append(stretching.trace / span)
            if progress:
                progress(done, blocks)
            if done % BATCHES == 0 and self.duration is None and self._is_precise(np.array(rates), span):
                break
        first = lasting_from(np.array(rates)[:, 0], span)
        if first:
            self.notes.append(f"a chaotic transient of about {Quantity(first * span, 's')} is left out")
        return self._result(
            np.array(rates[first:]), span, float(np.mean(traces[first:])), np.vstack(tail), outputs
        )

    def _aim(self, exponents: Array) -> Array:
        return np.maximum(_ABSOLUTE / self.unit, _RELATIVE * np.abs(exponents))

    def _is_precise(self, rates: Array, span: float) -> bool:
        is_long = len(rates) * span >= _SHORTEST * self.unit
        return is_long and bool(np.all(standard_error(rates) <= self._aim(rates.mean(axis=0))))

    def _at_equilibrium(self, times: Array, states: Array) -> Exponents | None:
        """Where the run has come to rest on one, the exponents are the real parts of its eigenvalues."""
        system, network = self.orbit.system, self.steady
        voltages = system.observe(times[[len(times) // 2, -1]], states[[len(times) // 2, -1]])[0]
        places = position(network, voltages)
        if self.periods or np.max(np.ptp(places, axis=0)) > 1e-3:
            return None
        if isinstance(system, Network):
            roots, is_root = newton(network, voltages[-1:])
            if not is_root[0] or np.max(np.abs(position(network, roots) - places[-1])) > 0.1:
                return None
            eigenvalues = spectra(network, roots)[0]
            trace = jacobian_trace(network, network.amplifier.slope(roots))[0]
        elif full := full_equilibrium(system, voltages[-1], times[-1]):
            eigenvalues, trace = full[1], full[1].real.sum()
        else:
            return None
        if eigenvalues[0].real > zero_rate(network):
            return None
        values = eigenvalues.real[: self.count]
        note = "the run comes to rest, so the exponents are the real parts of the eigenvalues there"
        time, running = times[-1] * np.array([0.0, 1.0]), np.array([values, values])
        ends = voltages[-1:, :3]
        return Exponents(
            self.name,
            "fixed point",
            values,
            0 * values + 0.0,
            float(trace),
            time,
            running,
            ends,
            len(self.frame),
            (note,),
        )

    def _result(self, rates: Array, span: float, trace: float, orbit: Array, outputs: Array) -> Exponents:
        mean, notes = rates.mean(axis=0), []
        order = np.argsort(-mean)
        order = order[(mean.max() - mean[order]) * self.step < RESOLVED_SPREAD]
        if len(order) < self.count:
            bound = mean.max() - RESOLVED_SPREAD / self.step
            notes.append(f"{self.count - len(order)} exponents below {bound:.3g} /s are too fast to resolve")
        values, errors = mean[order], np.hypot(standard_error(rates), self.step_error)[order]
        time: Array = np.linspace(span, span * len(rates), len(rates))
        margins = np.maximum(_SIGNIFICANT * errors, BOUNDED_GROWTH / time[-1])
        verdict, remarks = self._verdict(np.sign(values) * (np.abs(values) > margins), outputs)
        if errors[0] > 5 * self._aim(values)[0] and self.duration is None:
            notes.append("the error bars are wide; a longer duration narrows them")
        running = np.cumsum(rates[:, order], axis=0) * span / time[:, None]
        return Exponents(
            self.name,
            verdict,
            values,
            errors,
            trace,
            time,
            running,
            orbit,
            len(self.frame),
            (*remarks, *notes),
        )

    def _verdict(self, signs: Array, outputs: Array) -> tuple[str, list[str]]:
        """From the exponents' signs, 0 where that is in doubt, and the last stretch of the run."""
        is_still = np.max(np.ptp(self.steady.amplifier.levels(outputs), axis=0)) < 1e-6
        must_rest = self.steady.weights.symmetrizer is not None or has_one_equilibrium(self.steady)
        if not self.periods and (
            is_still or must_rest or (signs[0] < 0 and self._circles_stable_point(outputs))
        ):
            return "fixed point", [
                "the run tends to rest, but its node voltages had not reached an equilibrium"
            ]
        if signs[0] > 0:
            return "chaos", ["more than one exponent is positive: hyperchaos"] * bool(np.sum(signs > 0) > 1)
        if self.periods and signs[0] < 0:
            return "cycle", ["the response is locked to the inputs"]
        if signs[0] < 0:
            return "cycle", ["a cycle's largest exponent is zero, so these are not well resolved"]
        if self.periods or np.sum(signs == 0) > 1:
            return "cycle", ["a further exponent may be zero: the motion may be quasi-periodic"]
        return "cycle", []

    def _circles_stable_point(self, outputs: Array) -> bool:
        roots, is_root = newton(self.steady, self.steady.amplifier.inverse(outputs.mean(axis=0))[None])
        return bool(is_root[0] and spectra(self.steady, roots)[0, 0].real <= zero_rate(self.steady))
