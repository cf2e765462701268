"""The way to a minimum of Σwe², around any solver: its weights, another start if one fails, and its sums."""

import copy
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats
from ...breakdown import attempt, computing
from ...data.frame import ModelFrame
from ...data.scope import FITTED_VALUE
from ...errors import ReportError
from ...expressions.evaluate import evaluate
from ...text import listing
from ..estimator import MeanFunction
from ..numerics.levenberg_marquardt import Bounds, Misfit
from ..numerics.linalg import norms, sum_of_products, weighted, weighted_mean

if TYPE_CHECKING:
    from .means.curve import Curve

EXACT_TOLERANCE = 1e-14
MAX_REWEIGHTINGS = 200


class Solution(Struct, kw_only=True):
    """The minimum, as a solver finds it. The fields are those of a LinearizedFit."""

    theta: Floats
    estimates: Floats
    parameter_jacobian: Floats
    r_factor: Floats
    r_inverse: Floats
    points: list[Floats]
    weights: Floats | None
    residuals: Floats
    leverage: Floats


Solver = Callable[[Any, ModelFrame, Floats | None, bool], Solution]  # from a mean, its rows, a start and `refine`


def solve_or_search(
    solve: Solver, model: MeanFunction, frame: ModelFrame, start: Floats | None, refine: bool
) -> tuple[Solution, bool]:
    """With whether a formula's stated start failed, and was replaced by the best that a search found."""
    try:
        with computing():
            return solve(model, frame, start, refine), False
    except ReportError:
        from .means.curve import Curve
        from .search import lowest_minimum

        if start is None and isinstance(model, Curve):
            with attempt():
                if not model.preset and (found := lowest_minimum(model, frame, known_weights(frame))) is not None:
                    return solve(model, frame, found, refine), True
            _blame_the_bounds(solve, model, frame)
        raise


def _blame_the_bounds(solve: Solver, curve: "Curve", frame: ModelFrame) -> None:
    """If the fit succeeds without them, and lies outside."""
    free, outside = copy.copy(curve), []
    free.bounds = Bounds.none(len(curve.names))
    with attempt():
        if curve.keys.bounds:
            theta = solve(free, frame, None, False).theta
            outside = [
                f"{name} is {value:.3g}"
                for name, value, inside in zip(curve.names, theta, curve.bounds.clip(theta))
                if value != inside
            ]
    if outside:
        raise ReportError(
            f"The curve cannot be fitted within its bounds. Without them, {listing(outside)}. Widen the bounds.",
            ("model", "bounds"),
        ) from None


def reweighted(
    frame: ModelFrame, solution: Solution, solve: Callable[[ModelFrame, Floats], Solution]
) -> tuple[ModelFrame, Solution]:
    """Fits again until the weights are those of the fitted values."""
    formula = frame.spec.weights
    assert formula
    fitted = frame.y - solution.residuals
    # The unweighted fit may pass through zero where the weighted one does not, so the readings start it off.
    fitted, pace, last_change = np.where(frame.y != 0, frame.y, fitted), 1.0, math.inf
    for _ in range(MAX_REWEIGHTINGS):
        weights = np.broadcast_to(evaluate(formula, frame.values | {FITTED_VALUE: fitted}), frame.size)
        if not (fine := (weights > 0) & np.isfinite(weights)).all():
            raise ReportError(
                f"The fit is {fitted[np.argmin(fine)]:.3g} on {frame.place(int(np.argmin(fine)))}, which gives no "
                "weight that is finite and above zero. Change the weights, or leave the row out.",
                ("weights",),
            )
        frame = structs.replace(frame, weights=weights)
        solution = solve(frame, solution.theta)
        moves = frame.y - solution.residuals - fitted
        if (change := float(np.max(np.abs(moves) / np.maximum(np.abs(fitted), 1e-300)))) < 1e-9:
            return frame, solution
        pace = pace if change < last_change else max(pace / 2, 0.1)
        fitted, last_change = fitted + pace * moves, change
    raise ReportError("The weights from the fit did not settle. Use weights from x or y instead.", ("weights",))


def known_weights(frame: ModelFrame) -> Floats | None:
    """Those that do not depend on the fit."""
    if not frame.errors or frame.has_x_errors:
        return frame.weights
    weights = 1 / np.sum([bars.y**2 for bars in frame.errors], axis=0)
    if not (fine := np.isfinite(weights) & (weights > 0)).all():
        raise frame.fault(
            int(np.argmin(fine)),
            f"Carried through {frame.spec.response.name}, this row's uncertainty is zero or infinite. Exclude the row.",
        )
    return weights


def weighted_misfit(model: MeanFunction, frame: ModelFrame, weights: Floats | None) -> Misfit:
    root = 1.0 if weights is None else np.sqrt(weights)

    def misfit(theta: Floats) -> tuple[Floats, Floats]:
        mean, gradient = model.evaluate(theta, frame.xs)
        return (frame.y - mean) * root, gradient * root

    return misfit


def sums_of_squares(solution: Solution, model: MeanFunction, frame: ModelFrame) -> tuple[float, float]:
    """RSS and SST. If the residuals are only rounding, they are set to zero, and so are estimates that are."""
    y, weights = frame.y, solution.weights
    level = 0.0 if model.is_through_zero else weighted_mean(y, weights)

    def columns(block: slice) -> Floats:
        return weighted(np.array([solution.residuals[block], y[block] - level, y[block]]), weights, block)

    rss, sst, size = map(float, sum_of_products(frame.size, columns, 4).diagonal())
    if not math.isfinite(size) or (size < 1e-280 and y.any()):
        raise ReportError(
            "The values are too large or small to work with. Rescale them by a power of ten, as in y: Mass*1e100."
        )
    if rss > EXACT_TOLERANCE**2 * size:
        return rss, sst
    rounding = EXACT_TOLERANCE * math.sqrt(size) * norms(solution.parameter_jacobian @ solution.r_inverse, axis=1)
    solution.residuals = np.zeros(frame.size)
    solution.estimates = np.where(np.abs(solution.estimates) <= rounding, 0.0, solution.estimates)
    return 0.0, sst
