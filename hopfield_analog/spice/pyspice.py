"""The same parts as a PySpice circuit."""

from typing import Any

from hopfield_analog.errors import EngineError
from hopfield_analog.hardware.circuit import Circuit
from hopfield_analog.model.arrays import Array
from hopfield_analog.spice.analysis import Analysis
from hopfield_analog.spice.cards import Card, blocks
from hopfield_analog.spice.netlist import setup_lines, title


def pyspice_circuit(name: str, circuit: Circuit, start: Array, analysis: Analysis) -> Any:
    try:
        from PySpice.Spice.Netlist import Circuit as PySpiceCircuit
    except ImportError:
        raise EngineError("PySpice is not installed; install it with `pip install PySpice`") from None
    built = PySpiceCircuit(title(name, circuit))
    for block in blocks(circuit, analysis.stop):
        for card in block.cards:
            _add(built, card)
    built.raw_spice += "\n".join(setup_lines(circuit, start, analysis)) + "\n"
    return built


def _add(built: Any, card: Card) -> None:
    element, nodes, value = card
    letter, name = element[0], element[1:]
    if letter == "B":
        built.B(name, *nodes.split(), voltage_expression=str(value).removeprefix("V="))
    else:
        add = built.VCCS if letter == "G" else getattr(built, letter)
        add(name, *nodes.split(), value if isinstance(value, str) else float(value))
