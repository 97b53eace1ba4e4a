"""A crossbar as SPICE elements: its devices, and its wires as the real mesh or as its exact equivalent."""

from collections.abc import Iterator

import numpy as np

from hopfield_analog.hardware.circuit import Circuit, Crossbar
from hopfield_analog.hardware.crossbar import reduce_wires
from hopfield_analog.spice.opamps import Card

WIRES_LEGEND = "Wires: RWR<i>_<j> along a<j>, RWN<i>_<j> along an<j>, RWC along s<i>; RWE between two lines"


class CrossbarCards:
    def __init__(self, circuit: Circuit, crossbar: Crossbar) -> None:
        self._circuit, self._size = circuit, circuit.size
        self._idle = crossbar.idle.reshape(circuit.size, -1)
        self._devices = circuit.synapses.conductance.reshape(circuit.size, -1)
        self._row_wire, self._column_wire, self._ports = crossbar.row_wire, crossbar.column_wire, None
        if crossbar.has_wires and crossbar.reduced:
            self._ports = reduce_wires(self._devices, crossbar)
            self._devices, self._row_wire, self._column_wire = self._ports.transfer, 0.0, 0.0

    def device_cards(self, i: int) -> Iterator[Card]:
        idle = self._idle[i].tolist()
        for row, conductance in enumerate(self._devices[i].tolist()):
            if conductance > 0:
                name = f"R{'O' if idle[row] else 'S'}{i + 1}_{row // 2 + 1}"
                yield name, f"{self._row_node(i, row)} {self._column_node(i, row)}", 1 / conductance

    def wire_cards(self) -> Iterator[Card]:
        # Between ideal sources, or between virtual grounds, a resistor changes no voltage.
        if self._ports and self._circuit.stages:
            rows = [self._row_node(-1, row) for row in range(2 * self._size)]
            columns = list(map(self._circuit.summing_node, range(self._size)))
            for nodes, admittance in ((rows, self._ports.driving), (columns, self._ports.summing)):
                for j, k in np.argwhere(np.triu(admittance, 1) < 0):
                    yield f"RWE{nodes[j]}_{nodes[k]}", f"{nodes[j]} {nodes[k]}", -1 / admittance[j, k]
        if not (self._row_wire or self._column_wire):
            return
        for i, row in np.ndindex(self._size, 2 * self._size):
            if self._row_wire:
                joined = f"{self._row_node(i - 1, row)} {self._row_node(i, row)}"
                yield f"RW{'RN'[row % 2]}{i + 1}_{row // 2 + 1}", joined, self._row_wire
            if self._column_wire:
                joined = f"{self._column_node(i, row)} {self._column_node(i, row + 1)}"
                yield f"RWC{i + 1}_{row + 1}", joined, self._column_wire

    def _row_node(self, column: int, row: int) -> str:
        """Where a row passes a column; before the first, its driver."""
        driver = f"a{'n' * (row % 2)}{row // 2 + 1}"
        return f"{driver}_{column + 1}" if self._row_wire and column >= 0 else driver

    def _column_node(self, column: int, row: int) -> str:
        """Where a column passes a row; after the last, its summing node."""
        end = self._circuit.summing_node(column)
        return f"{end}_{row + 1}" if self._column_wire and row < 2 * self._size else end
