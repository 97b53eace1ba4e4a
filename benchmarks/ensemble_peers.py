"""The peers of `benchmarks.ensemble`. Each maps starts (B, N) to final voltages, on the same equation."""

from collections.abc import Callable

import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from scipy.integrate import solve_ivp

from benchmarks.ensemble_cases import ATOL, GAIN, RTOL, STOP
from hopfield_analog.model.arrays import Array
from hopfield_analog.model.weights import DenseWeights, FactoredWeights

jax.config.update("jax_enable_x64", True)

Peer = Callable[[Array], Array]


def with_diffrax(weights: DenseWeights | FactoredWeights) -> Peer:
    """Tsit5 under jit and vmap."""
    if isinstance(weights, FactoredWeights):
        arrays = (weights.left, weights.right, weights.extra_diagonal)
    else:
        arrays = (weights.matrix,)

    def derivative(_: float, voltages: jax.Array, parts: tuple[jax.Array, ...]) -> jax.Array:
        outputs = jnp.tanh(GAIN * voltages)
        if len(parts) == 1:
            return parts[0] @ outputs - voltages
        return parts[0] @ (parts[1] @ outputs) + parts[2] * outputs - voltages

    parts = tuple(map(jnp.asarray, arrays))

    def solve(start: jax.Array) -> jax.Array:
        term, controller = diffrax.ODETerm(derivative), diffrax.PIDController(RTOL, ATOL)
        solver = diffrax.Tsit5()
        return diffrax.diffeqsolve(
            term, solver, 0, STOP, None, start, parts, stepsize_controller=controller
        ).ys[-1]

    compiled = jax.jit(jax.vmap(solve))
    return lambda starts: np.asarray(compiled(starts))


def with_solve_ivp(matrix: Array, method: str) -> Peer:
    def derivative(_: float, voltages: Array) -> Array:
        return matrix @ np.tanh(GAIN * voltages) - voltages

    return lambda starts: np.array(
        [solve_ivp(derivative, (0, STOP), start, method, rtol=RTOL, atol=ATOL).y[:, -1] for start in starts]
    )


def exact(matrix: Array, starts: Array) -> Array:
    """All the runs as one system, by DOP853 at a far tighter tolerance."""

    def derivative(_: float, state: Array) -> Array:
        voltages = state.reshape(starts.shape)
        return (np.tanh(GAIN * voltages) @ matrix.T - voltages).ravel()

    solution = solve_ivp(derivative, (0, STOP), starts.ravel(), "DOP853", [STOP], rtol=1e-12, atol=1e-13)
    return solution.y.reshape(starts.shape)
