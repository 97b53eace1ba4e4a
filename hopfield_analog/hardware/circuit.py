"""The parts of a network, as arrays. The netlist and every other view of the parts come from here."""

from dataclasses import dataclass

from hopfield_analog.hardware.options import Topology
from hopfield_analog.model.amplifier import Amplifier
from hopfield_analog.model.arrays import Array, Indices, Mask
from hopfield_analog.model.inputs import Input


@dataclass(frozen=True, eq=False)
class Synapses:
    """M resistors, ordered by target and then by source."""

    target: Indices  # (M,) the neuron whose node it feeds
    source: Indices  # (M,) the neuron whose output drives it
    conductance: Array  # (M,) S, positive
    inverted: Mask  # (M,) driven by the inverting output: a negative weight


@dataclass(frozen=True, eq=False)
class Circuit:
    topology: Topology
    capacitance: Array  # (N,) F
    leak: Array  # (N,) S; 0 is no resistor
    synapses: Synapses
    bias: Array  # (N,) A, into the node or summing line
    inputs: tuple[Input, ...]  # `into` in A
    amplifier: Amplifier
    """In terms of n. The stage itself sees x, so its gain is divided by `node_scale`."""
    node_scale: Array  # (N,) the state node's voltage is x = node_scale * n

    @property
    def size(self) -> int:
        return len(self.capacitance)
