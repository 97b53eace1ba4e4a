"""The bill of materials and the wiring list."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from hopfield_analog.engines import exact_circuit
from hopfield_analog.files.reading import PathLike
from hopfield_analog.files.writing import write_csv
from hopfield_analog.hardware.circuit import Circuit
from hopfield_analog.hardware.opamp import PRESETS
from hopfield_analog.hardware.purchase import purchased
from hopfield_analog.model.arrays import Array
from hopfield_analog.results import Result, Summary
from hopfield_analog.spec.loading import SpecLike, load, located
from hopfield_analog.spec.spec import Spec
from hopfield_analog.spice.cards import blocks
from hopfield_analog.spice.opamps import Card
from hopfield_analog.units import Quantity, format_value

_RESET_OHMS = 1e5
# Plus, minus and output of the two halves of a dual op-amp, whose supply is at pins 8 and 4.
_DUAL_PINS = ("3 2 1", "5 6 7")
_NAMES_SHOWN = 6
_ROLES = {
    "C": "neuron's capacitor",
    "RL": "leak",
    "RS": "synapse",
    "RO": "idle device of a pair",
    "RB": "bias",
    "RU": "input",
    "QA": "tanh cell",
    "QB": "tanh cell",
    "IT": "tanh cell's tail",
    "VCC": "positive supply",
    "VEE": "negative supply",
    "VREF": "reference",
    "VREFN": "negative reference",
}
_KINDS = {
    "R": ("resistor", "Ω"),
    "C": ("capacitor", "F"),
    "V": ("voltage source", "V"),
    "I": ("current source", "A"),
}


class Part(NamedTuple):
    """A row of the wiring list. Nodes are the netlist's; 0 is ground."""

    name: str
    kind: str
    value: float | str
    unit: str
    nodes: tuple[str, ...]
    role: str
    pins: str = ""


class Item(NamedTuple):
    """A row of the bill of materials."""

    kind: str
    value: float | str
    unit: str
    quantity: int
    names: tuple[str, ...]

    @property
    def label(self) -> str:
        return self.value if isinstance(self.value, str) else format_value(self.value, self.unit)


@dataclass(frozen=True, eq=False)
class Parts(Result):
    """The nominal values, which are what one buys: no chip's mismatch is in them."""

    name: str
    wiring: tuple[Part, ...] = field(repr=False)
    bill: tuple[Item, ...] = field(repr=False)
    circuit: Circuit = field(repr=False)
    worst_rounding: float
    """The largest change of a synapse by rounding or levels, as a share of the largest synapse."""
    notes: tuple[str, ...]

    def save_bill(self, path: PathLike) -> None:
        rows = ((i.kind, i.label, *_cells(i.value, i.unit), i.quantity, " ".join(i.names)) for i in self.bill)
        write_csv(path, ("kind", "label", "value", "unit", "quantity", "parts"), rows)

    def save_wiring(self, path: PathLike) -> None:
        rows = (
            (
                part.name,
                part.kind,
                *_cells(part.value, part.unit),
                *(*part.nodes, "")[:3],
                part.pins,
                part.role,
            )
            for part in self.wiring
        )
        write_csv(path, ("part", "kind", "value", "unit", "node 1", "node 2", "node 3", "pins", "role"), rows)

    def summary(self) -> Summary:
        circuit = self.circuit
        return {
            "name": self.name,
            "topology": circuit.topology,
            "impedance_level": None if circuit.level == 1 else Quantity(circuit.level, "Ω"),
            "output_scale": circuit.output_scale,
            "node_scale": circuit.node_scale,
            "worst_rounding": self.worst_rounding,
            "part_count": sum(item.quantity for item in self.bill),
            "notes": self.notes,
            "bill": [
                {
                    "kind": item.kind,
                    "value": item.value if isinstance(item.value, str) else Quantity(item.value, item.unit),
                    "quantity": item.quantity,
                    "parts": " ".join(item.names[:_NAMES_SHOWN]) + " …" * (len(item.names) > _NAMES_SHOWN),
                }
                for item in self.bill
            ],
        }


def parts(spec: SpecLike) -> Parts:
    """What to buy for the spec's circuit, and how to wire it."""
    spec = load(spec)
    with located(spec.document):
        exact = exact_circuit(spec, as_parts=True)
        circuit = purchased(exact, spec.hardware)
    if circuit.crossbar:  # nobody buys the wires
        circuit = replace(circuit, crossbar=replace(circuit.crossbar, row_wire=0.0, column_wire=0.0))
    wiring = _packaged(list(_wiring(spec, circuit)))
    wanted, got = exact.synapses.conductance, circuit.synapses.conductance
    worst = np.max(np.abs(got - wanted), initial=0.0) / (np.max(wanted, initial=0.0) or 1.0)
    return Parts(spec.name, tuple(wiring), _bill(wiring), circuit, float(worst), tuple(_notes(circuit)))


def _wiring(spec: Spec, circuit: Circuit) -> Iterator[Part]:
    roles = dict(_ROLES)
    if stages := circuit.stages:
        roles |= {part.name: part.role for part in stages.resistors}
        roles |= {f"XU{amp.name}": amp.role for amp in stages.amps}
    for block in blocks(circuit, spec.start, spec.stop):
        for card in block.cards:
            part = _part(card, circuit, roles, spec.hardware.is_programmed)
            if part is not None:
                yield part
    yield from _reset_parts(circuit, spec.start)


def _part(card: Card, circuit: Circuit, roles: dict[str, str], programmed: bool) -> Part | None:
    name, joined, value = card
    stem, number = re.split(r"(?=\d|$)", name, maxsplit=1)
    nodes, stages = tuple(joined.split()), circuit.stages
    if stem in ("GOP", "XUI"):
        model = stages.opamp.name if stages else "ideal"
        return Part(f"UI{number}", "op-amp", model, "", ("0", f"j{number}", f"x{number}"), "integrator")
    if stages and stem.startswith("XU"):
        amp = stages.amp(stem[2:])
        assert amp is not None
        nodes = tuple(node if node == "0" else node + number for node in (amp.plus, amp.minus, amp.out))
        return Part(name[1:], "op-amp", stages.opamp.name, "", nodes, amp.role)
    if stem in ("BA", "BAN"):
        shape = circuit.amplifier.shape.name + " (inverting)" * (stem == "BAN")
        return Part(name, "function block", shape, "", (f"x{number}", nodes[0]), "amplifier")
    if stem in ("VU", "VRAMP", "EUN"):
        role = {"VU": f"input {number}", "EUN": f"input {number}, inverted", "VRAMP": "gain ramp"}[stem]
        return Part(name, "signal source", "waveform", "", nodes[:2], role)
    if stem in ("QA", "QB"):
        return Part(name, "transistor", "matched NPN", "", nodes, roles[stem], "C B E")
    if stem == "BRESET":
        return None
    if stem == "C" and circuit.topology == "integrator":
        nodes = (f"j{number}", nodes[1])
    kind, unit = ("crossbar device", "Ω") if programmed and stem in ("RS", "RO") else _KINDS[name[0]]
    return Part(name, kind, float(f"{value:.6g}"), unit, nodes, roles[stem])


def _reset_parts(circuit: Circuit, start: Array) -> Iterator[Part]:
    """A passive node is switched to its start. An integrator is switched to invert its start."""
    for n, volts in enumerate((np.abs(circuit.node_scale) * start + 0.0).tolist(), start=1):
        source = f"start{n}" if volts else "0"
        if volts:
            yield Part(f"VS{n}", "voltage source", float(f"{volts:.6g}"), "V", (source, "0"), "start")
        if circuit.topology == "passive":
            yield Part(
                f"SW{n}", "switch", "SPST", "", (f"x{n}", source), "reset: closed until the run starts"
            )
            continue
        yield Part(f"SW{n}", "switch", "SPDT", "", (f"j{n}", f"s{n}", f"r{n}"), "reset", "common run reset")
        yield Part(f"RRA{n}", "resistor", _RESET_OHMS, "Ω", (source, f"r{n}"), "reset")
        yield Part(f"RRB{n}", "resistor", _RESET_OHMS, "Ω", (f"r{n}", f"x{n}"), "reset")


def _packaged(wiring: list[Part]) -> list[Part]:
    """Give each op-amp its pins. The presets come two to a package."""
    for count, place in enumerate(k for k, part in enumerate(wiring) if part.kind == "op-amp"):
        is_dual = wiring[place].value in PRESETS
        pins = f"IC{count // 2 + 1}: {_DUAL_PINS[count % 2]}" if is_dual else "in+ in- out"
        wiring[place] = wiring[place]._replace(pins=pins)
    return wiring


def _bill(wiring: list[Part]) -> tuple[Item, ...]:
    names: dict[tuple[str, float | str, str], dict[str, None]] = defaultdict(dict)
    for part in wiring:
        package, is_packaged, _ = part.pins.partition(":")
        kind, name = ("dual op-amp", package) if is_packaged else (part.kind, part.name)
        names[kind, part.value, part.unit][name] = None
    return tuple(Item(*key, len(names[key]), tuple(names[key])) for key in sorted(names))


def _notes(circuit: Circuit) -> Iterator[str]:
    yield from circuit.notes
    for number in range(1, len(circuit.inputs) + 1):
        assert circuit.feeds is not None
        yield f"VU{number} gives {format_value(circuit.feeds.volts[number], 'V')} for each unit of its input"
    if circuit.stages is None:
        yield "the amplifiers are ideal blocks; hardware.opamp builds them from op-amps"
    elif circuit.stages.cell == "function":
        yield "a function block is no stock part; use shape: saturating, or hardware.sigmoid: transistor"
    if circuit.stages and circuit.stages.opamp.name in PRESETS:
        yield "every IC takes vcc at pin 8 and vee at pin 4"


def _cells(value: float | str, unit: str) -> tuple[float | str, str]:
    return (int(value) if isinstance(value, float) and value.is_integer() else value), unit.replace(
        "Ω", "ohm"
    )
