"""The one result type of every engine."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from hopfield_analog.model.arrays import Array
from hopfield_analog.model.energy import energy_terms, reasons_energy_may_rise
from hopfield_analog.model.network import Network
from hopfield_analog.model.settling import settling_time
from hopfield_analog.results import Result, Summary
from hopfield_analog.units import Quantity, known

# A rise below this share of the energy's largest term is the solver's error.
_ENERGY_NOISE = 1e-5
_BLOCK_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Steps:
    """A run at the solver's own steps."""

    time: Array  # (K,) s
    voltages: Array  # (K, N) V
    outputs: Array  # (K, N) V
    states: Array | None = None  # (K, S) the full state of the System, where the engine has it


@dataclass(frozen=True, eq=False)
class Trace(Result):
    """A run on an even grid, in the user's n and a."""

    engine: str
    time: Array = field(repr=False)  # (P,) s
    voltages: Array = field(repr=False)  # (P, N) V
    outputs: Array = field(repr=False)  # (P, N) V
    energy: Array = field(repr=False)  # (P,) W, or the textbook V for a normalised network
    readout: Array = field(repr=False)  # (P, K); K is 0 without a read-out
    energy_fell: bool
    """Whether the energy never rose by more than the solver's error."""
    reasons_energy_may_rise: tuple[str, ...]
    network: Network = field(repr=False)
    steps: Steps | None = field(default=None, repr=False)
    notes: tuple[str, ...] = ()
    """What the user should know of this run, such as an op-amp that clipped."""

    time_unit: ClassVar[str] = "s"

    @classmethod
    def of(
        cls,
        engine: str,
        network: Network,
        time: Array,
        voltages: Array,
        outputs: Array,
        steps: Steps | None = None,
    ) -> "Trace":
        """Complete an engine's waveforms with their energy and read-out."""
        length = max(1, _BLOCK_VALUES // network.size)
        blocks = (slice(first, first + length) for first in range(0, len(time), length))
        terms = np.hstack([energy_terms(network, time[b], voltages[b], outputs[b]) for b in blocks])
        energy = terms.sum(axis=0)
        rise = np.max(energy - np.minimum.accumulate(energy))
        return cls(
            engine=engine,
            time=time,
            voltages=voltages,
            outputs=outputs,
            energy=energy,
            readout=network.readout(voltages, outputs) if network.readout else np.empty((len(time), 0)),
            energy_fell=bool(rise <= _ENERGY_NOISE * np.max(np.abs(terms))),
            reasons_energy_may_rise=reasons_energy_may_rise(network),
            network=network,
            steps=steps,
        )

    @property
    def energy_must_fall(self) -> bool:
        """Whether theory says that the energy cannot rise."""
        return not self.reasons_energy_may_rise

    @property
    def energy_unit(self) -> str:
        return self.network.energy_unit

    @property
    def settling_time(self) -> float | None:
        """From when every node stays within 1% (of its own peak) of its last value.

        None if that happens only in the last tenth of the run.
        """
        return settling_time(self.time, self.voltages)

    def summary(self) -> Summary:
        return {
            "engine": self.engine,
            "neurons": self.network.size,
            "stop": Quantity(self.time[-1], "s"),
            "settling_time": known(self.settling_time, "s"),
            "final_voltages": self.voltages[-1],
            "final_outputs": self.outputs[-1],
            "final_readout": self.readout[-1],
            "notes": self.notes,
            "energy": {
                "start": Quantity(self.energy[0], self.energy_unit),
                "end": Quantity(self.energy[-1], self.energy_unit),
                "fell_monotonically": self.energy_fell,
                "must_fall": self.energy_must_fall,
                "may_rise_because": self.reasons_energy_may_rise,
            },
        }
