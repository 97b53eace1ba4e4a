"""One long run of a spec's circuit, taken stretch by stretch, well past its stop time."""

from dataclasses import replace

import numpy as np

from hopfield_analog import limits
from hopfield_analog.engines import system_of
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.inputs import PiecewiseLinear, Sine, Wave
from hopfield_analog.model.network import Network
from hopfield_analog.model.randomness import random_stream
from hopfield_analog.ode.many import run_many
from hopfield_analog.spec.loading import located
from hopfield_analog.spec.spec import Spec
from hopfield_analog.spec.waves import PulseSection
from hopfield_analog.studies.dynamics.metered import metered_run
from hopfield_analog.studies.dynamics.steady import at_final_gain, derivative_cost

_RTOL = 1e-7
# Enough to leave a saddle, or a line of symmetry, that the start lies on exactly.
_NUDGE = 1e-6


def drive_periods(spec: Spec) -> list[float]:
    """In seconds, of the inputs that never end: sines and pulse trains."""
    waves = (source.wave for source in spec.network.inputs if np.any(source.into))
    sines = [1 / wave.frequency for wave in waves if isinstance(wave, Sine) and not wave.is_constant]
    return sines + list(_pulse_periods(spec).values())


class Orbit:
    """It starts where the gain ramp and every input that does not repeat have ended."""

    def __init__(self, spec: Spec, span: float) -> None:
        """Pulse trains are written out for `span` seconds, or as far as they can be: up to `horizon`."""
        self.time = 0.0
        self.work = 0.0
        """A rough price of the run so far, in microseconds, from counts of steps and not from a clock."""
        periods = _pulse_periods(spec)
        waves = (source.wave for index, source in enumerate(spec.network.inputs) if index not in periods)
        ends = [
            wave.times[-1] for wave in waves if isinstance(wave, PiecewiseLinear) and not wave.is_constant
        ]
        ramp = spec.network.amplifier.ramp
        self.last_change = float(max([ramp.over if ramp else 0.0, *ends]))
        longest = limits.CORNERS / 5 * min(periods.values(), default=np.inf)
        self.horizon = min(self.last_change + span, longest)
        self.system = system_of(_with_pulses_until(spec, self.horizon))
        scale = self.system.network.state_scale(spec.start, spec.stop)
        start = spec.start + _NUDGE * scale * random_stream(spec.seed, "orbit").uniform(-1, 1, len(scale))
        self.state = self.system.initial_state(start)
        self._scale = self.system.state_scale(start, spec.stop)
        if self.last_change:
            self.advance(self.last_change, 1)
            self.work = 0.0
        if isinstance(self.system, Network):
            self.system = at_final_gain(self.system)

    def advance(self, step: float, count: int) -> tuple[Array, Array]:
        """Go on by `count` steps. Gives the times and the states (count + 1, S), the present first."""
        ahead: Array = np.linspace(0.0, step * count, count + 1)
        times = self.time + ahead
        states = self._on_kernel(self.system, ahead) if isinstance(self.system, Network) else None
        if states is None:
            states, calls = metered_run(self.system, self.state, times, self._scale)
            self.work += calls * (self._call_cost + derivative_cost(self.system.network) / 1000)
        self.time, self.state = float(times[-1]), states[-1]
        return times, states

    @property
    def _call_cost(self) -> float:
        return 25 if isinstance(self.system, Network) else 80

    def _on_kernel(self, network: Network, ahead: Array) -> Array | None:
        """None if the run is too stiff for it."""
        inputs = tuple(replace(given, wave=_later(given.wave, self.time)) for given in network.inputs)
        later = replace(network, inputs=inputs)
        runs = run_many(later, self.state[None], ahead[-1], times=ahead, rtol=_RTOL, threads=1, rescue=False)
        self.work += int(runs.steps[0]) * derivative_cost(network) / 300
        return runs.sampled_voltages[0] if runs.ok[0] else None


def _pulse_periods(spec: Spec) -> dict[int, float]:
    """By index among the network's inputs, where the design's own come first."""
    first = len(spec.network.inputs) - len(spec.sections.inputs)
    return {
        index: given.wave.period
        for index, given in enumerate(spec.sections.inputs, first)
        if isinstance(given.wave, PulseSection) and given.wave.period
    }


def _with_pulses_until(spec: Spec, horizon: float) -> Spec:
    inputs = list(spec.network.inputs)
    first = len(inputs) - len(spec.sections.inputs)
    with located(spec.document):
        for index in _pulse_periods(spec):
            wave = spec.sections.inputs[index - first].wave.wave(f"inputs[{index - first + 1}].wave", horizon)
            inputs[index] = replace(inputs[index], wave=wave)
    return replace(spec, network=replace(spec.network, inputs=tuple(inputs)))


def _later(wave: Wave, time: float) -> Wave:
    """The wave with its clock set back, so that `time` is 0."""
    if isinstance(wave, Sine):
        return replace(wave, phase=wave.phase + 360 * (wave.frequency * time % 1))
    return replace(wave, times=wave.times - time)
