"""Recorded waveforms under the names that their file gives them, and their mapping onto a circuit."""

from dataclasses import dataclass, replace

import numpy as np

from hopfield_analog.errors import InputError
from hopfield_analog.hardware.circuit import Circuit
from hopfield_analog.model.arrays import Array
from hopfield_analog.studies.crosscheck.record import Record

Node = tuple[str, int]
"""The kind (n, x, a or an) and the neuron, from 0."""
# How much of a run may be missing at either end.
_MISSING_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Recording:
    name: str
    time: Array  # (K,) s, rising
    channels: dict[Node, Array]  # each (K,) V
    simulated: bool = False
    reading: str = ""
    from_circuit: bool = False
    """Whether a<i> is the netlist's node, which real op-amps scale, and not the user's a."""

    def require_span(self, first: float, last: float, whose: str, remedy: str) -> None:
        """Refuse a recording that does not cover these times."""
        begins, ends = self.time[0], self.time[-1]
        spans = f"it covers {begins:g} s to {ends:g} s, and {whose} {first:g} s to {last:g} s"
        if np.count_nonzero((self.time >= first) & (self.time <= last)) < 2:
            raise InputError(
                f"{self.name}: the times do not overlap: {spans}; check the time column and its unit"
            )
        if max(begins - first, last - ends) > _MISSING_SHARE * (last - first):
            raise InputError(f"{self.name}: the trace is cut short: {spans}; {remedy}")

    def in_network_terms(self, circuit: Circuit) -> "Recording":
        """With the netlist's nodes turned into the user's n and a, which are kept where a file has both."""
        channels: dict[Node, Array] = {}
        output_scale = circuit.output_scale if self.from_circuit else 1.0
        for (kind, i), values in sorted(self.channels.items(), key=lambda item: item[0][0] in ("n", "a")):
            if i >= circuit.size:
                problem = f"it has {kind}{i + 1}, but the spec has {circuit.size} neurons"
                raise InputError(f"{self.name}: {problem}; check that the two belong together")
            scales = {"n": 1.0, "x": circuit.node_scale[i], "a": output_scale, "an": -circuit.output_scale}
            channels["n" if kind in ("n", "x") else "a", i] = values / scales[kind]
        return replace(self, channels=channels, from_circuit=False)

    def record(self, circuit: Circuit) -> Record:
        voltages, outputs = np.full((2, len(self.time), circuit.size), np.nan)
        for (kind, i), values in self.in_network_terms(circuit).channels.items():
            (voltages if kind == "n" else outputs)[:, i] = values
        return Record(self.time, voltages, outputs, simulated=self.simulated)
