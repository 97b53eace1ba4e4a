"""Where runs end."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from hopfield_analog.model.arrays import Array, Indices, Mask
from hopfield_analog.model.network import Network
from hopfield_analog.ode.many import Status, run_many
from hopfield_analog.studies.dynamics.roots import groups, newton
from hopfield_analog.studies.dynamics.steady import (
    DENSE_NEURONS,
    derivative_cost,
    levels,
    position,
    time_scale,
)

UNSETTLED, RUNAWAY, CONTINUUM = -1, -2, -3
"""The fates of a run other than an attractor's index."""

# In slowest time constants. Only the runs that still move, and are not stiff, go on to the next.
_ROUNDS = (40, 160, 640)
_STILL = 1e-4
_NEAR = 0.05
_PILOT_RUNS = 8
_WORK = 1e9  # steps times `derivative_cost`
_STIFF_RUNS, _RESTLESS_STIFF_RUNS = 32, 2


@dataclass(frozen=True, eq=False)
class Ends:
    voltages: Array  # (B, N) V; the equilibrium itself where `at_rest`
    at_rest: Mask  # (B,)
    runaway: Mask  # (B,) the outputs stand still while a node with no leak charges without end


def affordable_runs(network: Network, starts: Array) -> int:
    """How many of these starts can be run in a few seconds, judged by the steps that the first few take."""
    stop = _ROUNDS[0] * time_scale(network)
    runs = run_many(network, starts[:_PILOT_RUNS], stop, until_settled=True, rescue=False)
    if not runs.ok.all():
        return _affordable_stiff_runs(network, starts[:_STIFF_RUNS], stop)
    rounds = np.where(runs.status == Status.SETTLED, 1, sum(_ROUNDS) / _ROUNDS[0])
    count = _WORK / (np.mean(rounds * runs.steps) + 1) / derivative_cost(network)
    return int(min(len(starts), max(count, 2 * _PILOT_RUNS)))


def _affordable_stiff_runs(network: Network, starts: Array, stop: float) -> int:
    """SciPy takes these one at a time: quickly if they come to rest, slowly if they keep switching."""
    restless = 0
    for count, start in enumerate(starts, 1):
        restless += bool(np.isnan(run_many(network, start[None], stop).settling_time[0]))
        if restless == _RESTLESS_STIFF_RUNS:
            return count
    return len(starts)


def settle(network: Network, starts: Array) -> Ends:
    voltages = np.array(starts)
    moving, runaway = np.ones(len(starts), dtype=bool), np.zeros(len(starts), dtype=bool)
    for length in _ROUNDS:
        if not moving.any():
            break
        going, stop = np.flatnonzero(moving), length * time_scale(network)
        runs = run_many(network, voltages[going], stop, times=[0.9 * stop], until_settled=True, rescue=length == _ROUNDS[0])
        going, earlier, last = going[runs.ok], runs.sampled_voltages[runs.ok, 0], runs.voltages[runs.ok]
        voltages[going] = last
        moving[going] = np.max(np.abs(position(network, last) - position(network, earlier)), axis=1) > _STILL
        runaway[going] = moving[going] & _runs_away(network, earlier, last)
    # A slow run may be near its end all the same, but only in a small network is it cheap to find out.
    tried = ~runaway if network.size <= DENSE_NEURONS else ~moving
    at_rest = np.zeros(len(starts), dtype=bool)
    voltages[tried], at_rest[tried] = _nearby_roots(network, voltages[tried])
    return Ends(voltages, at_rest, runaway)


def fates(network: Network, ends: Ends, known: Array, labels: Indices) -> Indices:
    """(B,) the label of the equilibrium among `known` (K, N) that each run ended on, or a fate above."""
    fate = np.where(ends.runaway, RUNAWAY, UNSETTLED)
    if len(known):
        tree = KDTree(position(network, known))
        distance, nearest = tree.query(position(network, ends.voltages[ends.at_rest]), p=np.inf)
        elsewhere = CONTINUUM if CONTINUUM in labels else UNSETTLED
        fate[ends.at_rest] = np.where(distance < _NEAR, labels[nearest], elsewhere)
    return fate


def _runs_away(network: Network, earlier: Array, last: Array) -> Mask:
    change = levels(network, network.amplifier.output(last)) - levels(
        network, network.amplifier.output(earlier)
    )
    charging = (np.abs(last) > (1 + _STILL) * np.abs(earlier)) & (network.conductance == 0)
    return np.asarray((np.max(np.abs(change), axis=1) < 10 * _STILL) & charging.any(axis=1))


def _nearby_roots(network: Network, voltages: Array) -> tuple[Array, Mask]:
    firsts, group = np.unique(groups(network, voltages, 10 * _STILL), return_inverse=True)
    roots, is_root = newton(network, voltages[firsts])
    is_near = np.max(np.abs(position(network, roots[group]) - position(network, voltages)), axis=1) < _NEAR
    found = is_root[group] & is_near
    return np.where(found[:, None], roots[group], voltages), found
