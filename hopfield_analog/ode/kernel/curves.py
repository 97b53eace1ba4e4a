"""The amplifier shapes and the exponential on packs, free of branches and exact to a few roundings.

The C library's functions take one number at a time. A test holds these to `model.shapes`.
"""

import math

from hopfield_analog.ode.kernel.simd import (
    Pack,
    if_less,
    inlined,
    larger,
    magnitude,
    nearest_whole,
    power_of_two,
    smaller,
    with_sign,
)

TANH, ARCTAN, SATURATING = range(3)
CURVES = {"tanh": TANH, "logistic": TANH, "arctan": ARCTAN, "saturating": SATURATING}

_HALF_LOG_2 = math.log(2) / 2
_QUARTER_TURN = math.pi / 2
_TAN_SIXTEENTH_TURN = math.tan(math.pi / 8)
_ARCTAN_TERMS = 12


@inlined
def _reduced_tanh(u: Pack) -> tuple[Pack, Pack, Pack]:
    """2^k, p and q such that u = k ln(2) / 2 + r and tanh r = p / q, by Lambert's continued fraction."""
    whole = nearest_whole(u * (1 / _HALF_LOG_2))
    rest = u - whole * _HALF_LOG_2
    square = rest * rest
    odd = rest * ((21.0 * square + 1260.0) * square + 10395.0)
    even = ((square + 210.0) * square + 4725.0) * square + 10395.0
    return power_of_two(whole), odd, even


@inlined
def tanh(u: Pack) -> Pack:
    # The addition theorem, with one division. Past 20 the result is 1 to rounding.
    power, odd, even = _reduced_tanh(smaller(magnitude(u), 20.0))
    below, above = power - 1.0, power + 1.0
    return with_sign((below * even + above * odd) / (above * even + below * odd), u)


@inlined
def exp(x: Pack) -> Pack:
    power, odd, even = _reduced_tanh(0.5 * x)
    return power * ((even + odd) / (even - odd))


@inlined
def arctan(u: Pack) -> Pack:
    # Turn the angle back by none, one or two eighths of a turn, then use Gauss's continued fraction.
    x = smaller(magnitude(u) * _QUARTER_TURN, 1e30)
    low, high = _TAN_SIXTEENTH_TURN, 1 / _TAN_SIXTEENTH_TURN
    turned = if_less(x, low, 0.0, if_less(x, high, 0.5, 1.0))
    rise = if_less(x, low, x, if_less(x, high, x - 1.0, -1.0))
    rest = rise / if_less(x, low, 1.0, if_less(x, high, x + 1.0, x))
    square = rest * rest
    top, bottom = square * 0.0 + (2 * _ARCTAN_TERMS + 1), square * 0.0 + 1.0
    for term in range(_ARCTAN_TERMS, 0, -1):
        top, bottom = (2 * term - 1) * top + (term * term) * square * bottom, top
    return with_sign(turned + rest * bottom / (top * _QUARTER_TURN), u)


@inlined
def saturating(u: Pack) -> Pack:
    return larger(smaller(u, 1.0), -1.0)
