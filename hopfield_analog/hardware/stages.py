"""The op-amp stages of a neuron: one wiring for all neurons, and each neuron's own values.

A node's name is a stem that takes the neuron's number, unless it is one of SHARED_NODES.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from hopfield_analog.errors import KeyedError
from hopfield_analog.hardware.opamp import OpAmp
from hopfield_analog.hardware.options import HardwareSection
from hopfield_analog.hardware.series import best_factor
from hopfield_analog.model.amplifier import Amplifier
from hopfield_analog.model.arrays import Array

Cell = Literal["clipping", "function", "transistor"]

SHARED_NODES = ("0", "ref", "refn", "vcc", "vee")

# The transistor pair of the chaos papers.
TAIL_CURRENT = 1.1e-3  # A
CURRENT_GAIN = 200.0
THERMAL_VOLTAGE = 0.0258649  # V, at SPICE's 27 °C
COLLECTOR_FORWARD = 0.4  # V; a base further above its collector saturates the transistor
_BASE_VOLTS_PER_UNIT = 0.052
_COLLECTOR_OHMS = 1e3
_CELL_OHMS = 1e4
_PAIR_SUPPLY = 2.0  # V

_STAGE_OHMS = 1e5
_HEADROOM = 0.9
_HARDLY = 1e-9


class Resistor(NamedTuple):
    name: str
    first: str
    second: str
    role: str


class Amp(NamedTuple):
    name: str
    plus: str
    minus: str
    out: str
    role: str


@dataclass(frozen=True, eq=False)
class Stages:
    opamp: OpAmp
    cell: Cell
    amps: tuple[Amp, ...]  # K to a neuron, in the order of the signal
    resistors: tuple[Resistor, ...]  # R to a neuron
    conductance: Array  # (R, N) S
    offset: Array  # (K, N) V, at each op-amp's input
    shared_volts: dict[str, float]

    @property
    def idle_power(self) -> float:
        """What one neuron's op-amps and transistors draw from the supply with no signal, in watts."""
        amps = len(self.amps) * self.opamp.supply_current + TAIL_CURRENT * (self.cell == "transistor")
        return amps * (self.opamp.supply[1] - self.opamp.supply[0])

    def conductance_of(self, name: str) -> Array:
        """(N,) of one resistor of the wiring; 0 if it has none of that name."""
        names = [resistor.name for resistor in self.resistors]
        if name not in names:
            return np.zeros_like(self.conductance[..., 0, :])
        return self.conductance[..., names.index(name), :]

    def source_of(self, name: str) -> float:
        """The voltage of the reference that this resistor comes from."""
        return next((self.shared_volts[part.first] for part in self.resistors if part.name == name), 0.0)

    def offset_of(self, name: str) -> Array:
        return self.offset[..., [amp.name for amp in self.amps].index(name), :]

    def amp(self, name: str) -> Amp | None:
        return next((amp for amp in self.amps if amp.name == name), None)


def node_name(stem: str, neuron: int) -> str:
    """For a neuron counted from 0."""
    return stem if stem in SHARED_NODES else f"{stem}{neuron + 1}"


@dataclass(frozen=True)
class Sigmoid:
    """How the amplifier is built, and the scales that follow from that."""

    opamp: OpAmp
    amplifier: Amplifier
    cell: Cell

    @classmethod
    def of(cls, opamp: OpAmp, amplifier: Amplifier, options: HardwareSection) -> "Sigmoid":
        if amplifier.ramp and np.any(amplifier.ramp_exponent):
            raise KeyedError(
                "hardware.opamp" if options.opamp else "hardware.sigmoid",
                "fixed op-amp stages cannot ramp their gain; "
                "set amplifier.gain to one value, or use ideal amplifiers",
            )
        if options.sigmoid == "ideal":
            return cls(opamp, amplifier, "clipping" if amplifier.shape.name == "saturating" else "function")
        if amplifier.shape.curve is not np.tanh:
            problem = f"a transistor pair gives tanh or logistic, not {amplifier.shape.name}"
            raise KeyedError("hardware.sigmoid", f"{problem}; change amplifier.shape or remove this key")
        if min(opamp.supply[1], -opamp.supply[0]) < _PAIR_SUPPLY or opamp.swing < 1 / _HEADROOM:
            problem = f"the transistor cell needs a supply of ±{_PAIR_SUPPLY:g} V and rails past ±1.1 V"
            raise KeyedError("hardware.sigmoid", f"{problem}; raise hardware.opamp.supply")
        return cls(opamp, amplifier, "transistor")

    @property
    def largest_signal(self) -> float:
        """What a stage that must stay linear may reach, in volts."""
        return _HEADROOM * self.opamp.swing

    @property
    def cell_range(self) -> tuple[float, float]:
        """The middle and half the range of the clipping or transistor cell's own output."""
        low, high = self.opamp.rails if self.cell == "clipping" else (-1.0, 1.0)
        return (high + low) / 2, (high - low) / 2

    @property
    def is_direct(self) -> bool:
        """Whether the cell drives the output node itself. Otherwise a level stage shifts and scales it."""
        return self.cell == "function" or self.amplifier.middle == self.cell_range[0] == 0

    @property
    def output_scale(self) -> float:
        if self.is_direct and self.cell != "function":
            return self.cell_range[1] / self.amplifier.half_range
        return min(1.0, float(two_digits(np.array(self.largest_signal / self.amplifier.peak))))

    def check_drive(self, peaks: Array) -> None:
        """Refuse nodes whose `peaks` of abs(n) could lift a base above its collector, where tanh ends."""
        bases = np.minimum(_BASE_VOLTS_PER_UNIT * self.amplifier.steepness() * peaks, self.opamp.rails[1])
        collector = (self.opamp.supply[1] - TAIL_CURRENT * _COLLECTOR_OHMS) / (
            1 + _COLLECTOR_OHMS / _CELL_OHMS / 2
        )
        if self.cell == "transistor" and np.max(bases) > collector + COLLECTOR_FORWARD:
            raise KeyedError(
                "hardware.sigmoid",
                f"neuron {np.argmax(bases) + 1} may drive its base to {np.max(bases):.3g} V, "
                f"above the collector's {collector:.3g} V; lower amplifier.gain or raise the supply",
            )

    def largest_passive_scale(self, reference: float) -> Array:
        """(N,) a non-inverting stage cannot attenuate, so the node must be small enough to need gain."""
        if self.cell != "clipping":
            return np.full_like(self.amplifier.gain, np.inf)
        middle, half = self.cell_range
        return _HEADROOM * self.amplifier.steepness() * half / (1 + abs(middle) / reference)


def two_digits(values: Array) -> Array:
    """Rounded down."""
    last_digit = 10 ** (np.floor(np.log10(values)) - 1)
    return np.floor(values / last_digit + _HARDLY) * last_digit


def design_stages(sigmoid: Sigmoid, node_scale: Array, reference: float, series: str | None) -> Stages:
    """The stages from x to both outputs. `node_scale` is negative behind an integrator."""
    plan = _Plan(len(node_scale), series)
    floating = node_scale[0] > 0
    if not floating:
        plan.amps.append(Amp("I", "0", "s", "x", "integrator"))
    out = "a" if sigmoid.is_direct else "c"
    steepness = sigmoid.amplifier.steepness() / np.abs(node_scale)
    if sigmoid.cell == "function":
        plan.amps.append(Amp("A", "f", "a", "a", "output driver"))
    elif sigmoid.cell == "clipping":
        _add_clipping_stage(plan, sigmoid, steepness, reference, floating, out)
    else:
        _add_transistor_cell(plan, sigmoid, steepness, floating, out)
    if not sigmoid.is_direct:
        _add_level_stage(plan, sigmoid, reference)
    given, inverse = ("a", "an") if sigmoid.is_direct else ("an", "a")
    plan.add(
        Amp("N", "0", "im", inverse, "inverter"), _STAGE_OHMS, RI=(given, "im", 1), RJ=("im", inverse, 1)
    )
    opamp = sigmoid.opamp
    shared = dict(zip(SHARED_NODES, (0.0, reference, -reference, *opamp.supply[::-1]), strict=True))
    offset = np.full((len(plan.amps), plan.size), opamp.offset)
    return Stages(
        opamp, sigmoid.cell, tuple(plan.amps), tuple(plan.resistors), np.array(plan.values), offset, shared
    )


@dataclass
class _Plan:
    size: int
    series: str | None
    amps: list[Amp] = field(default_factory=list)
    resistors: list[Resistor] = field(default_factory=list)
    values: list[Array] = field(default_factory=list)

    def add(self, amp: Amp, ohms: float | Array, **parts: tuple[str, str, float | Array]) -> None:
        """An op-amp and its resistors, each by its two nodes and its conductance in units of 1/`ohms`."""
        parts = {name: part for name, part in parts.items() if np.any(part[2])}
        values = np.array([np.broadcast_to(part[2] / ohms, self.size) for part in parts.values()])
        # Only the ratios matter, so each stage takes the level at which they round best.
        if self.series and amp.name != "D":
            kinds, kind_of = np.unique(values, axis=1, return_inverse=True)
            factors = np.array([best_factor(list(kind[:, None]), None, self.series) for kind in kinds.T])
            values = values / factors[kind_of.ravel()]
        self.amps.append(amp)
        self.resistors += [Resistor(name, *part[:2], amp.role) for name, part in parts.items()]
        self.values += list(values)


def _add_clipping_stage(
    plan: _Plan, sigmoid: Sigmoid, steepness: Array, reference: float, floating: bool, out: str
) -> None:
    """A linear stage that the op-amp's own rails clip. RZ puts n = 0 midway between them."""
    middle, half = sigmoid.cell_range
    gain = _within_open_loop_gain(steepness * half, sigmoid.opamp)
    shift = abs(middle) / reference
    plan.add(
        Amp("A", "x" if floating else "0", "m", out, "clipping amplifier"),
        _STAGE_OHMS * np.sqrt(gain) * np.maximum(1, np.sqrt(gain) / 30),
        RG=("0", "m", gain - 1 - shift) if floating else ("x", "m", gain),
        RF=("m", out, 1),
        RZ=("refn" if middle > 0 else "ref", "m", shift),
    )


def _add_transistor_cell(plan: _Plan, sigmoid: Sigmoid, steepness: Array, floating: bool, out: str) -> None:
    """The base b of one transistor moves and the other is grounded. Their collectors are ka and kb."""
    if floating:
        plan.amps.append(Amp("B", "x", "xb", "xb", "buffer"))
    gain = _within_open_loop_gain(_BASE_VOLTS_PER_UNIT * steepness, sigmoid.opamp)
    given = "xb" if floating else "x"
    plan.add(Amp("A", "0", "m", "b", "base driver"), _CELL_OHMS, RG=(given, "m", 1), RF=("m", "b", 1 / gain))
    falling, rising = ("kb", "ka") if floating else ("ka", "kb")
    load = _CELL_OHMS / _COLLECTOR_OHMS
    plan.add(
        Amp("D", "dp", "dm", out, "difference amplifier"),
        _CELL_OHMS,
        RCM=("vcc", falling, load),
        RCP=("vcc", rising, load),
        RDM=(falling, "dm", 1),
        RDF=("dm", out, 1),
        RDP=(rising, "dp", 1),
        RDG=("dp", "0", 1),
    )


def _add_level_stage(plan: _Plan, sigmoid: Sigmoid, reference: float) -> None:
    middle, half = sigmoid.cell_range
    gain = sigmoid.output_scale * sigmoid.amplifier.half_range / half
    shift = sigmoid.output_scale * sigmoid.amplifier.middle - gain * middle
    plan.add(
        Amp("L", "0", "lm", "an", "level stage"),
        _STAGE_OHMS * gain,
        RM=("c", "lm", gain),
        RN=("lm", "an", 1),
        RP=("ref" if shift > 0 else "refn", "lm", abs(shift) / reference),
    )


def _within_open_loop_gain(gain: Array, opamp: OpAmp) -> Array:
    if np.max(gain) >= opamp.gain:
        raise KeyedError(
            "hardware.opamp",
            f"neuron {np.argmax(gain) + 1} needs a stage gain of {np.max(gain):.3g}, and the {opamp.name}'s "
            f"open-loop gain is {opamp.gain:.3g}; lower amplifier.gain",
        )
    return gain
