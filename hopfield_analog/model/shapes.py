"""The amplifier shapes. Each is an odd curve from -1 to 1 with slope 1 at the origin."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hopfield_analog.model.arrays import Array

Curve = Callable[[Array], Array]


@dataclass(frozen=True)
class Shape:
    name: str
    curve: Curve
    slope: Curve
    inverse: Curve
    inverse_integral: Curve
    """The integral of `inverse` from 0 to curve(u), as a function of u: exact on the rails."""
    spice: str
    """`curve` as a B-source expression in {u}."""
    default_range: tuple[float, float] = (-1.0, 1.0)
    slope_per_gain: float = 1.0
    is_smooth: bool = True
    """False if the slope jumps anywhere."""

    def __reduce__(self) -> tuple[Callable[[str], "Shape"], tuple[str]]:
        return _named, (self.name,)


def _named(name: str) -> Shape:
    return SHAPES[name]


def _tanh_inverse_integral(u: Array) -> Array:
    # Past 20 the result is ln 2 to rounding. log cosh is written so that small u keeps its digits.
    u = np.clip(u, -20.0, 20.0)
    return u * np.tanh(u) - np.log1p(2 * np.sinh(u / 2) ** 2)


_QUARTER_TURN = np.pi / 2

_TANH = Shape(
    name="tanh",
    curve=np.tanh,
    slope=lambda u: 1 - np.tanh(u) ** 2,
    inverse=np.arctanh,
    inverse_integral=_tanh_inverse_integral,
    spice="tanh({u})",
)
_ARCTAN = Shape(
    name="arctan",
    curve=lambda u: np.arctan(_QUARTER_TURN * u) / _QUARTER_TURN,
    slope=lambda u: 1 / (1 + (_QUARTER_TURN * u) ** 2),
    inverse=lambda v: np.tan(_QUARTER_TURN * v) / _QUARTER_TURN,
    inverse_integral=lambda u: np.log1p((_QUARTER_TURN * u) ** 2) / (2 * _QUARTER_TURN**2),
    spice="0.63661977237*atan(1.5707963268*{u})",
)
_SATURATING = Shape(
    name="saturating",
    curve=lambda u: np.clip(u, -1.0, 1.0),
    slope=lambda u: (np.abs(u) < 1).astype(float),
    inverse=lambda v: v,
    inverse_integral=lambda u: np.clip(u, -1.0, 1.0) ** 2 / 2,
    spice="max(-1,min(1,{u}))",
    is_smooth=False,
)
# 1 / (1 + exp(-x)) = 1/2 + tanh(x / 2) / 2
_LOGISTIC = replace(_TANH, name="logistic", default_range=(0.0, 1.0), slope_per_gain=0.25)

SHAPES = {shape.name: shape for shape in (_TANH, _ARCTAN, _SATURATING, _LOGISTIC)}
