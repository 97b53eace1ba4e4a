"""Suspects where a charge balance cannot show them: a record that lacks some nodes, or is too noisy.

Each part's effect on the probed channels is followed through the equation, linearised along the ODE's run.
"""

import numpy as np

from hopfield_analog.hardware.circuit import Circuit
from hopfield_analog.model.arrays import Array, Indices
from hopfield_analog.model.trace import Trace
from hopfield_analog.studies.crosscheck.overlay import Overlay
from hopfield_analog.studies.crosscheck.record import block_means, even_edges
from hopfield_analog.studies.crosscheck.suspects import (
    Effects,
    Fit,
    Suspect,
    fit_parts,
    leaders,
    start_suspect,
)

_MOST_NEURONS = 48
_STEPS = 240
_BLOCKS = 60
# Past this error the two runs are too far apart for the linear equation.
_LINEAR_UP_TO = 0.15
_EXPLAINS_ENOUGH = 0.85


def hidden_suspects(circuit: Circuit, ode: Trace, overlay: Overlay) -> list[Suspect]:
    """`ode` is at the overlay's times."""
    assert overlay.parting is not None
    first = int(overlay.neurons[overlay.parting[1]]) + 1
    unexplained = [Suspect(first, None, finding="it is the first to part, but the cause may be at another")]
    if circuit.size > _MOST_NEURONS:
        return unexplained
    far = np.flatnonzero(np.any(overlay.errors > _LINEAR_UP_TO + overlay.tolerances, axis=1))
    count = min(max(far[0], 12), len(ode.time)) if len(far) else len(ode.time)
    samples = even_edges(count - 1, _STEPS)
    responses = _responses(ode, overlay, samples)

    edges = even_edges(count, _BLOCKS)
    difference = block_means(overlay.observed - overlay.expected, edges)
    worst = np.maximum.accumulate(np.max(np.abs(difference) / overlay.scales, axis=1))[:, None]
    doubt = overlay.noise.of_mean(np.diff(edges)[:, None]) + overlay.noise.rounding
    doubt = doubt + overlay.scales * (overlay.tolerance / 10 + worst * (0.01 + worst))
    middles = np.interp(
        block_means(ode.time[:, None], edges)[:, 0], ode.time[samples], np.arange(len(samples))
    )
    below = np.minimum(middles.astype(np.intp), len(samples) - 2)
    share = (middles - below)[:, None, None, None]
    columns = ((1 - share) * responses[below] + share * responses[below + 1]) / doubt[:, :, None, None]
    columns, residual = columns.reshape(-1, *columns.shape[2:]), (difference / doubt).ravel()

    fits: list[Fit] = []
    for i in range(circuit.size):
        fits += fit_parts(circuit, i, Effects(residual, columns[:, i, :-1], rate_is_modelled=True))
        effects, one = Effects(residual, columns[:, i, -1:], rate_is_modelled=True), np.ones(1)
        moved = effects.best(0 * one, one)
        suspect = start_suspect(circuit, i, float(ode.voltages[0, i]), float(ode.voltages[0, i] + moved))
        fits.append(Fit(suspect, float(effects.leftover(moved * one)), 2.0, np.inf))
    # The further the runs are apart, the less the linear equation can be trusted to rank near ties.
    crudeness = min(float(worst[-1, 0]) / 4, 0.05)
    best = [fit.suspect for fit in leaders(fits, float(residual @ residual), len(residual), crudeness)]
    return best if (best[0].explains or 0.0) >= _EXPLAINS_ENOUGH else unexplained


def _responses(ode: Trace, overlay: Overlay, samples: Indices) -> Array:
    """(P, M, N, B + 1) each channel's response to `Effects`' B terms at each neuron, then to its start."""
    from scipy.linalg import expm

    network, size = ode.network, ode.network.size
    time, voltages = ode.time[samples], ode.voltages[samples]
    shared = np.ones((len(time), size, 1))
    waves = [shared * source.wave(time)[:, None, None] for source in network.inputs]
    own = [
        values[:, :, None]
        for values in (voltages, np.ones_like(voltages), network.derivative(time, voltages))
    ]
    terms = np.concatenate([shared * ode.outputs[samples][:, None, :], *own, *waves, 0 * shared], axis=2)
    slopes = np.where(overlay.is_output, network.amplifier.slope(voltages, time)[:, overlay.neurons], 1.0)
    state = np.zeros((size, *terms.shape[1:]))
    state[:, :, -1] = np.eye(size)
    responses = [state[overlay.neurons]]
    for k, step in enumerate(np.diff(time)):
        jacobian = (
            network.jacobian(time[k], voltages[k]) + network.jacobian(time[k + 1], voltages[k + 1])
        ) / 2
        both = expm(np.block([[step * jacobian, np.eye(size)], [np.zeros((size, 2 * size))]]))
        driven = step * both[:size, size:, None] * (terms[k] + terms[k + 1]) / 2
        state = np.tensordot(both[:size, :size], state, axes=1) + driven
        responses.append(state[overlay.neurons])
    return np.array(responses) * slopes[:, :, None, None]
