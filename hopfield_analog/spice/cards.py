"""A Circuit as SPICE elements. Every name is generated, so no user's text can become one."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from hopfield_analog.hardware.circuit import Circuit
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.inputs import Input, PiecewiseLinear, Sine

Card = tuple[str, str, float | str]
"""An element's name, its nodes, and its value."""

# The summing line moves by about 1 V over this.
_IDEAL_LOOP_GAIN = 1e8
_POINTS_PER_LINE = 4


class Block(NamedTuple):
    comment: str
    cards: Iterable[Card]


def blocks(circuit: Circuit, stop: float) -> Iterator[Block]:
    if ramp := circuit.amplifier.ramp:
        progress = PiecewiseLinear(np.array([0.0, ramp.over]), np.array([0.0, 1.0]))
        yield Block("Gain ramp: v(ramp) goes from 0 to 1", [("VRAMP", "ramp 0", _pwl(progress, stop))])
    for number, source in enumerate(circuit.inputs, start=1):
        label = f"Input {number} {comment_text(source.name)}".strip()
        yield Block(label, _input_cards(circuit, number, source, stop))
    first_synapse = np.searchsorted(circuit.synapses.target, np.arange(circuit.size + 1))
    # Sized for the fastest node's steps, at which a slow node's capacitor conducts the most.
    loading = circuit.capacitance * np.max(node_conductance(circuit, stop) / circuit.capacitance)
    for i in range(circuit.size):
        synapses = _synapse_cards(circuit, i, slice(first_synapse[i], first_synapse[i + 1]))
        cards = [*_node_cards(circuit, i, loading[i]), *synapses, *_amplifier_cards(circuit, i)]
        yield Block(f"Neuron {i + 1}: v(x{i + 1}) = {circuit.node_scale[i]:.12g} * n{i + 1}", cards)


def initial_voltages(circuit: Circuit, start: Array) -> Iterator[tuple[str, float]]:
    """The nodes that `.ic` sets: both ends of every capacitor."""
    for i, voltage in enumerate((circuit.node_scale * start + 0.0).tolist()):
        yield f"x{i + 1}", voltage
        if circuit.topology == "integrator":
            yield f"s{i + 1}", 0.0


def node_conductance(circuit: Circuit, stop: float) -> Array:
    """(N,) all that is connected to each node or summing line, the capacitor over the run included."""
    synapses = np.bincount(circuit.synapses.target, circuit.synapses.conductance, circuit.size)
    return circuit.leak + synapses + circuit.capacitance / stop


def comment_text(text: str) -> str:
    """A user's text, reduced to what no SPICE reads as a command or a continued line."""
    words = re.sub(r"[^\w .,:()/+=%'-]|(?<!\w)\.", " ", normalize("NFC", text[:200])).split()
    return " ".join(words)


def _summing_node(circuit: Circuit, i: int) -> str:
    return f"{'x' if circuit.topology == 'passive' else 's'}{i + 1}"


def _node_cards(circuit: Circuit, i: int, loading: float) -> Iterator[Card]:
    n = i + 1
    across = f"x{n} 0" if circuit.topology == "passive" else f"s{n} x{n}"
    yield f"C{n}", across, circuit.capacitance[i]
    if circuit.leak[i]:
        yield f"RL{n}", across, 1 / circuit.leak[i]
    if circuit.topology == "integrator":
        # As a voltage source of very high gain, the op-amp stalls ngspice.
        yield f"GOP{n}", f"x{n} 0 s{n} 0", float(f"{_IDEAL_LOOP_GAIN * loading:.0e}")
    if circuit.bias[i]:
        yield f"IB{n}", f"0 {_summing_node(circuit, i)}", circuit.bias[i]


def _synapse_cards(circuit: Circuit, i: int, own: slice) -> list[Card]:
    synapses, node, stem = circuit.synapses, _summing_node(circuit, i), f"RS{i + 1}_"
    sources = map(str, (synapses.source[own] + 1).tolist())
    ohms = (1 / synapses.conductance[own]).tolist()
    return [
        (stem + j, f"an{j} {node}" if inverted else f"a{j} {node}", value)
        for j, inverted, value in zip(sources, synapses.inverted[own].tolist(), ohms, strict=True)
    ]


def _amplifier_cards(circuit: Circuit, i: int) -> Iterator[Card]:
    amplifier, n = circuit.amplifier, i + 1
    argument = f"({amplifier.steepness()[i] / circuit.node_scale[i]:.11g}*v(x{n}))"
    if amplifier.ramp:
        argument = f"({argument[1:-1]}*exp({amplifier.ramp_exponent[i]:.11g}*v(ramp)))"
    output = amplifier.shape.spice.format(u=argument).replace(f"({argument})", argument)
    if amplifier.half_range != 1:
        output = f"{amplifier.half_range:.11g}*{output}"
    if amplifier.middle:
        output = f"({output}{amplifier.middle:+.11g})"
    # Two sources run faster than one and an inverter.
    yield f"BA{n}", f"a{n} 0", f"V={output}"
    yield f"BAN{n}", f"an{n} 0", f"V=-{output}"


def _input_cards(circuit: Circuit, number: int, source: Input, stop: float) -> Iterator[Card]:
    wave = source.wave
    if isinstance(wave, Sine):
        text = f"SIN(0 {wave.amplitude:.15g} {wave.frequency:.15g} 0 0 {wave.phase:.15g})"
    else:
        text = _pwl(wave, stop)
    yield f"VU{number}", f"u{number} 0", text
    for i in np.flatnonzero(source.into).tolist():
        yield f"GU{i + 1}_{number}", f"0 {_summing_node(circuit, i)} u{number} 0", source.into[i]


def _pwl(wave: PiecewiseLinear, stop: float) -> str:
    times = np.concatenate([[0.0], wave.corners(stop * (1 - 1e-13)), [stop]])
    points = [f"{t:.15g} {v:.15g}" for t, v in zip(times.tolist(), wave(times).tolist(), strict=True)]
    lines = ("  ".join(points[k : k + _POINTS_PER_LINE]) for k in range(0, len(points), _POINTS_PER_LINE))
    return "PWL(" + "\n+ ".join(lines) + ")"
