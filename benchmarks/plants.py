"""The simulated pendulum, and the linear model that identification is measured against."""

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import least_squares
from scipy.signal import lfilter


def two_sines(time):
    """The input of circuits/pendulum.yaml."""
    return np.pi / 2 * (np.sin(2 * np.pi * time / 2.5) + np.sin(2 * np.pi * time / 5))


def three_other_sines(time):
    return (
        np.sin(2 * np.pi * time / 3.3)
        + 0.8 * np.sin(2 * np.pi * time / 1.6 + 1)
        + np.sin(2 * np.pi * time / 7)
    )


def pendulum(drive, rows=401):
    """20 s of θ'' = -9.8 sin θ - 0.5 θ' + 0.5 u from rest, as the columns time, u and angle."""

    def motion(time, state):
        return state[1], -9.8 * np.sin(state[0]) - 0.5 * state[1] + 0.5 * drive(time)

    time = np.linspace(0, 20, rows)
    run = solve_ivp(motion, (0, 20), [0, 0], "DOP853", time, rtol=1e-10, atol=1e-12)
    return {"time": time, "u": drive(time), "angle": run.y[0]}


def linear_rmse(training, test, warmup, highest_order=8):
    """The free-run test error of an output-error model y = B(q) / A(q) u + c. Each record is (u, y).

    The order is chosen on the last quarter of the training record, and the model then fitted to all of it.
    """
    centres, scales = np.mean(training, axis=1, keepdims=True), np.std(training, axis=1, keepdims=True)
    (u, y), (test_u, test_y) = (training - centres) / scales, (test - centres) / scales
    cut = 3 * len(u) // 4

    def held_out_error(order):
        return np.mean((_run(_output_error_fit(u[:cut], y[:cut], order), u, y, cut) - y)[cut:] ** 2)

    order = min(range(1, highest_order + 1), key=held_out_error)
    errors = _run(_output_error_fit(u, y, order), test_u, test_y, warmup) - test_y
    return float(scales[1, 0] * np.sqrt(np.mean(errors[warmup:] ** 2))), order


def _lagged(values, count):
    return np.column_stack(
        [np.concatenate([np.zeros(lag), values[: len(values) - lag]]) for lag in range(count)]
    )


def _terms(denominator, u):
    """The columns that the numerator and the offset weigh, and those of the free response."""
    order, impulse = len(denominator) - 1, np.eye(len(u), 1)[:, 0]
    forced = np.column_stack([_lagged(lfilter([1], denominator, u), order + 1), np.ones(len(u))])
    return forced, _lagged(lfilter([1], denominator, impulse), order)


def _stable(coefficients):
    poles = np.roots([1, *coefficients])
    return np.poly(poles / np.maximum(np.abs(poles), 1)).real


def _output_error_fit(u, y, order):
    """Over the denominator, from an ARX fit and from repeated poles; all else is linear."""

    def solved(coefficients):
        terms = np.hstack(_terms(_stable(coefficients), u))
        weights = np.linalg.lstsq(terms, y)[0]
        return weights[: order + 2], terms @ weights - y

    regressors = np.column_stack([-_lagged(y, order + 1)[:, 1:], _lagged(u, order + 1), np.ones(len(u))])
    guesses = [np.linalg.lstsq(regressors[order:], y[order:])[0][:order]]
    guesses += [np.poly([pole] * order)[1:] for pole in (0.5, 0.9)]
    fits = (least_squares(lambda at: solved(at)[1], guess, max_nfev=40) for guess in guesses)
    best = min(fits, key=lambda fit: fit.cost).x
    return _stable(best), solved(best)[0]


def _run(model, u, y, known):
    """The free run whose start best explains the first `known` outputs."""
    denominator, weights = model
    forced, free = _terms(denominator, u)
    return forced @ weights + free @ np.linalg.lstsq(free[:known], (y - forced @ weights)[:known])[0]
