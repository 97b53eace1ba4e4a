"""The transient analysis: tolerances and step limits, scaled to the circuit at hand."""

from dataclasses import dataclass

import numpy as np

from hopfield_analog.hardware.circuit import Circuit
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.network import Network
from hopfield_analog.spice.cards import node_conductance

DEFAULT_RTOL = 1e-8


@dataclass(frozen=True)
class Transient:
    options: dict[str, float | str]
    first_step: float  # s
    stop: float  # s
    longest_step: float  # s


def plan_transient(circuit: Circuit, network: Network, start: Array, stop: float, rtol: float) -> Transient:
    """ngspice's defaults suit volts and milliamps. These hold from 1 ns to 1 s and from 1 Ω to 1 GΩ."""
    volts = np.abs(circuit.node_scale) * np.maximum(
        network.state_scale(start, stop), 1e-3 * network.reach(start, stop)
    )
    options: dict[str, float | str] = {
        "reltol": rtol,
        "trtol": 1,
        "vntol": rtol * float(np.min(volts)) / 100,
        "abstol": rtol * float(np.min(volts * node_conductance(circuit, stop))) / 100,
        "chgtol": float(np.min(volts * circuit.capacitance)) / 1000,
    }
    slowest = float(np.max(network.time_constants))
    fastest = 1 / max(network.fastest_rate, 1 / stop)
    # ngspice gives up below 1e-11 of its longest step, so a stiff run must keep that one short.
    wanted = max(min(slowest / 10, 1e6 * fastest), stop / 2e4)
    longest_step = min(wanted, stop / 100, network.shortest_period / 50)
    # ngspice takes its first step, a fraction of this, without checking its error.
    first_step = min(longest_step, fastest / 100)
    return Transient(options, first_step, stop, longest_step)
