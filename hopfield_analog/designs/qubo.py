"""Quadratic unconstrained binary optimisation."""

from typing import Annotated, ClassVar, Literal

import numpy as np

from hopfield_analog.designs.problem import Answers
from hopfield_analog.designs.spins import SpinCost, SpinDesign, matrix_of, off_diagonal, quadratic_form
from hopfield_analog.files.fields import SquareWeights
from hopfield_analog.model.arrays import Mask
from hopfield_analog.model.weights import Weights


class QuboDesign(SpinDesign):
    """Minimise x'Qx over x in {0, 1}. Linear terms stand on the diagonal."""

    objective_name: ClassVar[str] = "x'Qx"
    default_shape: ClassVar[str] = "logistic"
    default_range: ClassVar[tuple[float, float]] = (0.0, 1.0)

    type: Literal["qubo"]
    Q: Annotated[Weights, SquareWeights()]

    def spin_cost(self) -> SpinCost:
        # With x = (1 + s) / 2, and times 4.
        pairs = off_diagonal(matrix_of(self.Q))
        couplings = pairs + pairs.T
        return SpinCost(couplings, 2 * self.Q.diagonal() + couplings.sum(axis=1))

    def decode(self, high: Mask) -> Answers:
        return Answers(high.astype(np.intp), quadratic_form(matrix_of(self.Q), high.astype(float)))
