"""Choosing ideal parts that obey a Network's equation, none of them negative."""

from dataclasses import replace

import numpy as np

from hopfield_analog import limits
from hopfield_analog.errors import KeyedError
from hopfield_analog.hardware.circuit import Circuit, Synapses
from hopfield_analog.hardware.options import HardwareSection, Topology
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.network import Network

_USUAL_RESISTANCE = 1e4
_PRACTICAL_RESISTANCE = (1e2, 1e7)
_PRACTICAL_CAPACITANCE = (1e-10, 1e-5)
# A scaled node keeps at least a tenth of its conductance for the leak.
_SYNAPSE_SHARE = 0.9
_ROUNDING = 1e-12


def realise(network: Network, options: HardwareSection) -> Circuit:
    if network.weights.stored_entries > limits.SYNAPSES:
        problem = (
            f"{network.weights.stored_entries:,} synapses is past a circuit's limit of {limits.SYNAPSES:,}"
        )
        raise KeyedError("network", f"{problem}; use the ODE engine")
    topology = _topology(network, options)
    siemens = 1 / impedance_level(network, options)
    if topology == "passive":
        row_scale = _passive_scale(network)
        leak = network.conductance - row_scale * network.weights.abs_row_sums
        leak = np.where(leak > _ROUNDING * network.conductance, leak, 0.0)
    else:
        row_scale, leak = np.ones(network.size), network.conductance
    current_scale = siemens * row_scale
    target, source, weight = network.weights.entries()
    return Circuit(
        topology=topology,
        capacitance=siemens * network.capacitance,
        leak=siemens * leak,
        synapses=Synapses(target, source, current_scale[target] * np.abs(weight), weight < 0),
        bias=current_scale * network.bias,
        inputs=tuple(replace(given, into=current_scale * given.into) for given in network.inputs),
        amplifier=network.amplifier,
        node_scale=row_scale if topology == "passive" else -row_scale,
    )


def impedance_level(network: Network, options: HardwareSection) -> float:
    """The resistance that a normalised network's R = 1 is built with; 1 for a network in part values."""
    if not network.normalised:
        if options.resistance is not None:
            raise KeyedError(
                "hardware.resistance", "a `circuit` is built from its own values; remove this key"
            )
        return 1.0
    if options.resistance is not None:
        return options.resistance
    typical_tau = np.exp(np.mean(np.log(network.capacitance)))
    smallest, largest = _PRACTICAL_CAPACITANCE
    ohms = np.clip(_USUAL_RESISTANCE, typical_tau / largest, typical_tau / smallest)
    return float(10 ** np.round(np.log10(np.clip(ohms, *_PRACTICAL_RESISTANCE))))


def _topology(network: Network, options: HardwareSection) -> Topology:
    leakless = np.flatnonzero(network.conductance == 0)
    if len(leakless) and options.topology == "passive":
        problem = f"neuron {leakless[0] + 1} has 1/R = 0, which a passive node cannot have; use integrator"
        raise KeyedError("hardware.topology", problem)
    return options.topology or ("integrator" if len(leakless) else "passive")


def _passive_scale(network: Network) -> Array:
    """k: 1 where the synapses fit within 1/R, otherwise a two-digit factor that makes them fit."""
    load = network.weights.abs_row_sums / network.conductance
    bound = _SYNAPSE_SHARE / np.maximum(load, 1.0)
    last_digit = 10 ** (np.floor(np.log10(bound)) - 1)
    return np.where(load <= 1 + _ROUNDING, 1.0, np.floor(bound / last_digit + 1e-9) * last_digit)
