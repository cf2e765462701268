"""Minimises a sum of squares, ‖r(θ)‖².

A Misfit gives r, of shape (n,), and J = −∂r/∂θ, of shape (p, n): the weighted gradient of the fitted values.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ...arrays import Floats
from .linalg import norms, r_factor_of, solved

Misfit = Callable[[Floats], tuple[Floats, Floats]]  # θ to the weighted residuals and the weighted gradient
MAX_STEPS = 200


def minimise(misfit: Misfit, start: Floats, start_is_close: bool, rows: int) -> Floats | None:
    """The least-squares θ, or None if the search does not settle."""
    if start_is_close and (theta := gauss_newton(misfit, start)) is not None:
        return theta
    for scale in (np.where(start, np.abs(start), 1.0), 1.0, "jac"):
        if (theta := gauss_newton(misfit, _trust_region(misfit, start, scale, rows))) is not None:
            return theta
    return None


def _trust_region(misfit: Misfit, start: Floats, scale: Floats | float | str, rows: int) -> Floats:
    from scipy.optimize import least_squares

    at = lru_cache(maxsize=1)(lambda theta: misfit(np.array(theta)))
    residuals = at(tuple(start))[0]
    size = np.linalg.norm(residuals) or 1.0
    try:
        return least_squares(
            lambda theta: at(tuple(theta))[0] / size,
            start,
            lambda theta: -at(tuple(theta))[1].T / size,
            x_scale=scale,
            ftol=1e-12,
            xtol=1e-14,
            gtol=None,
            max_nfev=int(np.clip(2e7 / rows, 100, 5000)),
        ).x
    except (ValueError, np.linalg.LinAlgError):
        return start


def gauss_newton(misfit: Misfit, theta: Floats) -> Floats | None:
    """Gauss-Newton steps, judged by how much of the residuals the gradient still explains: RSS is flat here."""
    residuals, gradient = misfit(theta)
    best, least, stale = None, np.inf, 0
    for _ in range(MAX_STEPS):
        if not (np.isfinite(residuals).all() and np.isfinite(gradient).all()):
            break
        step, remaining = solved(r_factor_of_misfit(residuals, gradient), 1e-14)
        length = np.linalg.norm(residuals)
        rounding = 1e-14 * np.abs(theta) @ norms(gradient, axis=1)
        if remaining <= 1e-5 * length + rounding:
            stale = 0 if remaining < 0.97 * least else stale + 1
            if remaining < least:
                best, least = theta, remaining
            if stale > 2 or remaining <= 1e-13 * length:
                break
        for share in 0.5 ** np.arange(12):
            trial = misfit(theta + share * step)
            if np.linalg.norm(trial[0]) <= length * (1 + 1e-14) + rounding:
                theta, (residuals, gradient) = theta + share * step, trial
                break
        else:
            break
    return best


def r_factor_of_misfit(residuals: Floats, gradient: Floats) -> Floats:
    """R of the gradient's columns and then the residuals."""
    return r_factor_of(
        len(residuals), lambda block: np.vstack([gradient[:, block], residuals[block]]), len(gradient) + 1
    )
