"""Whether one model is a special case of another, decided numerically, and the test of what the larger adds."""

import numpy as np
from msgspec import structs

from ....arrays import Floats
from ...fit import Fit, LinearizedFit
from ...numerics.distributions import TestResult, f_test
from ...numerics.linalg import finite, norms, r_factor_of, scaled
from ...numerics.optimize import gauss_newton
from .basis import Basis


def nested_test(small: LinearizedFit, large: LinearizedFit) -> TestResult | None:
    """By the fall in the objective; or with a sandwich covariance, by Wald's test where there is one."""
    by_objective = f_test(small.objective - large.objective, large.p - small.p, large.dispersion, large.test_df)
    if held := _held_in_small(small, large):
        at = [large.model.names.index(name) for name in held]
        by_wald = large.wald_test(large.estimates[at] - list(held.values()), large.parameter_cov_factor[at])
        return by_wald if large.has_sandwich_cov else by_objective
    if not (isinstance(small.model, Basis) and isinstance(large.model, Basis)):
        return by_objective if not large.has_sandwich_cov and _can_imitate(large, small) else None

    def both_bases(block: slice) -> Floats:
        return np.vstack([large.q_factor(block), small.r_inverse.T @ large.weighted(small.gradient(block), block)])

    both = scaled(r_factor_of(large.n, both_bases, large.p + small.p))
    if norms(both[large.p :, large.p :], axis=0).max() > 1e-8:
        return None
    if not large.has_sandwich_cov:
        return by_objective
    inside = both[: large.p, large.p :] * np.sign(both.diagonal()[: large.p, None])
    added = np.linalg.qr(inside, mode="complete")[0][:, small.p :].T
    return large.wald_test(added @ large.r_factor @ large.theta, added @ large.effects_cov_factor)


def _held_in_small(small: Fit, large: Fit) -> dict[str, float]:
    """If the two are one curve, the parameters that only `small` holds fixed."""
    one, other = small.config.model, large.config.model
    if one.shared or other.shared or small.frame.spec.group in small.frame.spec.predictors:
        return {}
    if (one.type, one.formula.replace(" ", "")) != (other.type, other.formula.replace(" ", "")):
        return {}
    same_x = all(map(np.array_equal, small.frame.xs, large.frame.xs))
    if not (same_x and other.fixed.items() <= one.fixed.items()):
        return {}
    return {name: value for name, value in one.fixed.items() if name not in other.fixed}


def _can_imitate(large: Fit, small: Fit) -> bool:
    """Whether `large` can give exactly the values that `small` fitted, with every parameter still meaning something."""
    if large.objective > small.objective or large.frame.has_x_errors:
        return False
    fitted = small.fitted(slice(None))
    misfit = large.estimator.misfit(structs.replace(large, frame=structs.replace(large.frame, y=fitted)))
    if (theta := gauss_newton(misfit, large.theta, large.model.bounds)) is None:
        return False
    residuals, gradient = misfit(theta)
    is_reached = np.linalg.norm(residuals) <= 1e-11 * np.linalg.norm(small.weighted(fitted, slice(None)))
    return bool(is_reached and np.linalg.cond(finite(scaled(gradient.T))) < 1e7)
