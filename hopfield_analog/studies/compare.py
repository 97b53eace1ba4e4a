"""The cross-check of the two engines."""

from dataclasses import dataclass

import numpy as np

from hopfield_analog.engines import running_spice, simulate
from hopfield_analog.errors import InputError
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.trace import Trace, node_scales
from hopfield_analog.results import Result, Summary
from hopfield_analog.spec.loading import SpecLike, load
from hopfield_analog.spice.process import SpiceStalled

DEFAULT_TOLERANCE = 1e-4
_TIGHTEST_RTOL = 1e-11
_SETTLED_OUTPUT_MATCH = 0.02  # of half the range


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    name: str
    tolerance: float
    ode: Trace
    spice: Trace

    @property
    def errors(self) -> Array:
        """(P, N) the difference in each node voltage, as a share of that node's largest."""
        return np.abs(self.spice.voltages - self.ode.voltages) / node_scales(self.ode.voltages)

    @property
    def max_error(self) -> float:
        return float(self.errors.max())

    @property
    def verdict(self) -> str:
        gap = np.max(np.abs(self.spice.outputs[-1] - self.ode.outputs[-1]))
        allowed = _SETTLED_OUTPUT_MATCH * self.ode.network.amplifier.half_range
        outputs_match = self.ode.settling_time is None or gap <= allowed
        return "agree" if self.max_error <= self.tolerance and outputs_match else "disagree"

    def summary(self) -> Summary:
        return {
            "name": self.name,
            "verdict": self.verdict,
            "max_error": self.max_error,
            "tolerance": self.tolerance,
            "suspects": [],
            "ode": self.ode.summary(),
            "spice": self.spice.summary(),
        }


def compare(spec: SpecLike, tolerance: float | None = None) -> Comparison:
    """Run both engines and compare them. ngspice starts loose and is tightened after a miss."""
    spec = load(spec)
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    if not 0 < tolerance < 1:
        raise InputError(f"a tolerance of {tolerance:g} is out of range; give a share such as 1e-4")
    # ngspice's error goes as rtol to the power 2/3.
    rtol = float(np.clip(0.1 * tolerance**1.5, _TIGHTEST_RTOL, 1e-6))
    with running_spice(spec, rtol) as finish:
        check = Comparison(spec.name, tolerance, simulate(spec, "ode"), finish())
    while check.verdict != "agree" and rtol > _TIGHTEST_RTOL:
        rtol = max(rtol * min(0.1, (0.3 * tolerance / check.max_error) ** 1.5), _TIGHTEST_RTOL)
        try:
            check = Comparison(spec.name, tolerance, check.ode, simulate(spec, "spice", rtol=rtol))
        except SpiceStalled:
            break
    return check
