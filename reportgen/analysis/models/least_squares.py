"""A sample and a config's model to a finished Fit, or a refusal that names the cause."""

import math

import numpy as np
from msgspec import structs

from ...arrays import Floats, Ints
from ...config.schema import FitKeys
from ...data.frame import ModelFrame
from ...errors import TOO_FEW_ROWS, ReportError
from ...text import counted, listing
from ..fit import (
    EXACT_TOLERANCE,
    Fit,
    MeanFunction,
    dependent_columns,
    norms,
    r_factor_of,
    sum_of_products,
    weighted_mean,
)
from ..numerics import double_double as dd
from .curve import Curve
from .design import Design
from .linear import fit_linear
from .nonlinear import known_weights, minimise, misfit_of, project_onto_curve
from .presets import find_start


def fit_model(
    frame: ModelFrame, keys: FitKeys, curve: Curve | None, start: Floats | None = None, refine: bool = True
) -> Fit:
    _refuse_too_few(frame, len(curve.names) if curve else len(frame.spec.terms) + keys.model.intercept)
    _refuse_constant(frame)
    model = curve or Design(frame, keys.model)
    _refuse_too_few(frame, len(model.names))
    weights = frame.weights if frame.has_x_errors else _checked(known_weights(frame), frame)
    if isinstance(model, Curve):
        fit = _fit_curve(frame, model, weights, start)
    else:
        fit = fit_linear(frame, model, weights, refine)
        if frame.has_x_errors:
            fit = _fit_iteratively(frame, model, fit.theta, True)
            fit.estimates, fit.parameter_jacobian = model.estimates(dd.widened(fit.theta)), model.parameter_jacobian
    _add_sums(fit)
    if curve and fit.is_exact:
        _refuse_idle_parameters(fit)
    fit.standard_errors = _kind_of_errors(frame, keys.standard_errors)
    fit.scatter_root = _robust_root(fit) if fit.has_sandwich_cov else math.sqrt(fit.dispersion) * np.eye(fit.p)
    return fit


def refit(fit: Fit, keys: FitKeys, frame: ModelFrame | None = None, refine: bool = False) -> Fit:
    """The same kind of model, on other rows or under other keys."""
    curve = fit.model if isinstance(fit.model, Curve) else None
    return fit_model(frame or fit.frame, keys, curve, fit.theta, refine)


def with_errors(fit: Fit, kind: str) -> Fit:
    other = structs.replace(fit, standard_errors=kind)
    other.scatter_root = _robust_root(other) if other.has_sandwich_cov else other.s * np.eye(fit.p)
    return other


def _kind_of_errors(frame: ModelFrame, asked: str) -> str:
    if frame.errors:
        return "known" if asked == "classical" else asked
    return "classical" if asked == "rescaled" else asked


def _refuse_too_few(frame: ModelFrame, parameters: int) -> None:
    needed = parameters + 1
    if frame.size < needed:
        left = counted(frame.size, "row" if frame.counts is None else "mean")
        raise ReportError(
            f"Too few rows: the model needs at least {needed}, to fit it and to measure the scatter, and has "
            f"{left} to use.",
            code=TOO_FEW_ROWS,
        )


def _refuse_constant(frame: ModelFrame) -> None:
    for predictor, x in zip(frame.spec.predictors, frame.xs):
        if x[0] == x[-1] and not np.ptp(x):
            value = predictor.levels[int(x[0])] if predictor.levels else f"{x[0]:g}"
            raise ReportError(
                f"{predictor.name} is {value} in every fitted row, so its effect cannot be estimated. Choose "
                "a predictor that varies.",
                ("x",),
            )


def _checked(weights: Floats | None, frame: ModelFrame) -> Floats | None:
    if weights is not None and not (fine := np.isfinite(weights) & (weights > 0)).all():
        raise ReportError(
            f"Carried through {frame.spec.response.name}, this row's uncertainty is zero or infinite. Exclude the row.",
            line=frame.lines[np.argmin(fine)],
        )
    return weights


def _fit_curve(frame: ModelFrame, curve: Curve, weights: Floats | None, start: Floats | None) -> Fit:
    preset, is_close = curve.preset, start is not None or curve.preset is not None
    if preset and preset.needs_positive_x and (negative := frame.xs[0] < 0).any():
        raise ReportError(
            f"{frame.spec.predictors[0].name} is negative, and a {curve.keys.type} curve needs the amount "
            "itself, not its logarithm.",
            line=frame.lines[np.argmax(negative)],
        )
    if start is None:
        values = curve.keys.start
        if preset:
            row_weights = np.ones(frame.size) if weights is None else weights
            values = find_start(preset, frame.xs[0], frame.y, row_weights, curve.keys.start | curve.keys.fixed)
        start = np.array([values[name] for name in curve.names])
    mean, gradient = curve.evaluate(start, frame.xs)
    if not (finite := np.isfinite(mean) & np.isfinite(gradient).all(axis=0)).all():
        _refuse_distant_origin(frame, curve)
        raise ReportError(
            "With its starting values, the curve has no finite value at this row. Change start, or leave the row out.",
            line=frame.lines[np.argmin(finite)],
        )
    fit = _fit_iteratively(frame, curve, start, is_close)
    if preset and not preset.allowed(found := curve.held | dict(zip(curve.names, fit.theta))):
        # The same curve has a mirror image in its parameters; report the documented one.
        mirrored = (
            {"width": -found["width"]}
            if "width" in found
            else {"top": found["bottom"], "bottom": found["top"], "hill": -found["hill"]}
        )
        if mirrored.keys() <= set(curve.names):
            fit = _fit_iteratively(frame, curve, np.array([(found | mirrored)[name] for name in curve.names]), True)
        elif "hill" in curve.keys.fixed and found["top"] < found["bottom"]:
            raise ReportError(
                f"These data {'fall' if found['hill'] > 0 else 'rise'} with the dose, so top would lie below bottom. "
                f"Hold hill at {-found['hill']:g}.",
                ("model", "fixed"),
            )
    return fit


def _refuse_distant_origin(frame: ModelFrame, model: MeanFunction) -> None:
    """An amplitude is the height at x = 0, which no float can hold if the data lie many lifetimes from there."""
    x = frame.xs[0]
    if isinstance(model, Curve) and model.keys.type in ("exponential", "decay") and np.abs(x).min() > 10 * np.ptp(x):
        raise ReportError(
            f"The fit did not converge: {frame.spec.predictors[0].name} is far from zero, where the amplitude is "
            f"measured. Subtract its first value, {x.min():.15g}, under x.",
            ("x",),
        )


def _fit_iteratively(frame: ModelFrame, model: MeanFunction, start: Floats, is_close: bool) -> Fit:
    theta = minimise(misfit_of(model, frame), start, is_close, frame.size)
    if theta is None and isinstance(model, Design):
        raise ReportError(
            "The fit with error bars in x did not converge, so there is no result. Check that y changes with x, and "
            "that x spans much more than its error bars.",
            ("columns",),
        )
    if theta is None:
        _refuse_distant_origin(frame, model)
        raise ReportError(
            "The fit did not converge, so there is no result. Check that the data have this curve's shape "
            "and reach far "
            "enough to show it; give values nearer the answer under start; or hold a parameter with fixed.",
            ("model",),
        )
    points, residuals, weights, gradient = project_onto_curve(model, frame, theta)
    weighted = gradient if weights is None else gradient * np.sqrt(weights)
    r_factor = r_factor_of(frame.size, lambda block: weighted[:, block], len(theta))
    if len(dependent := dependent_columns(r_factor)):
        _refuse_distant_origin(frame, model)
        names = listing(model.names[at] for at in dependent)
        problem = f"cannot tell {names} apart" if len(dependent) > 1 else f"say nothing about {names}"
        raise ReportError(
            f"The fit did not converge to one answer: these data {problem}. Hold a parameter with fixed, "
            "simplify the model, or give better values under start.",
            ("model",),
        )
    r_inverse = np.linalg.inv(r_factor)
    leverage = np.sum((r_inverse.T @ weighted) ** 2, axis=0)
    return Fit(
        frame, model, theta, theta, np.eye(len(theta)), r_factor, r_inverse, points, weights, residuals, leverage
    )


def _refuse_idle_parameters(fit: Fit) -> None:
    """An exact fit with no amplitude, as to a constant y, leaves the parameters of its shape at any value."""
    gradient = fit.model.evaluate(fit.estimates, fit.points)[1]
    if not np.isfinite(gradient).all() or len(
        dependent_columns(r_factor_of(fit.n, lambda block: gradient[:, block], fit.p))
    ):
        raise ReportError(
            "These data say nothing about the curve's shape: they lie exactly on a simpler one. Simplify the model.",
            ("model",),
        )


def _add_sums(fit: Fit) -> None:
    y = fit.frame.y
    level = weighted_mean(y, fit.weights) if fit.model.has_intercept or isinstance(fit.model, Curve) else 0.0
    sums = sum_of_products(
        fit.n, lambda block: fit.weighted(np.array([fit.residuals[block], y[block] - level, y[block]]), block), 4
    )
    fit.rss, fit.sst, size = map(float, sums.diagonal())
    if not math.isfinite(size) or (size < 1e-280 and y.any()):
        raise ReportError(
            "The values are too large or small to work with. Rescale them by a power of ten, as in y: Mass*1e100."
        )
    if fit.rss <= EXACT_TOLERANCE**2 * size:
        fit.rss, fit.residuals = 0.0, np.zeros(fit.n)
        rounding = EXACT_TOLERANCE * math.sqrt(size) * norms(fit.parameter_jacobian @ fit.r_inverse, axis=1)
        fit.estimates = np.where(np.abs(fit.estimates) <= rounding, 0.0, fit.estimates)


def run_order(frame: ModelFrame) -> Ints | None:
    """The rows in run order, with ties in the file's; None if that is the order they are in."""
    if frame.order is None or (np.diff(frame.order) >= 0).all():
        return None
    return np.argsort(frame.order, kind="stable")


def newey_west_lag(size: int) -> int:
    return int(4 * (size / 100) ** (2 / 9))


def _robust_root(fit: Fit) -> Floats:
    kind = fit.standard_errors
    if kind in ("hc2", "hc3") and np.isnan(one_minus_leverage := fit.one_minus_leverage(slice(None))).any():
        raise ReportError(
            f"The fit must pass through this row, so {kind.upper()} errors are undefined. Use hc1.",
            line=fit.frame.lines[np.argmax(np.isnan(one_minus_leverage))],
        )
    order, lag = (run_order(fit.frame), newey_west_lag(fit.n)) if kind == "hac" else (None, 0)

    def scores(block: slice) -> Floats:
        # Bartlett's weights are what sums over a sliding window of lag + 1 rows give.
        first, last = max(block.start - lag, 0), min(block.stop, fit.n)
        rows = slice(first, last) if order is None else order[first:last]
        each = fit.orthonormal(rows) * fit.weighted_residuals(rows)
        if kind != "hac":
            return each / fit.one_minus_leverage(rows) ** {"hc2": 0.5, "hc3": 1}.get(kind, 0)
        running = np.cumsum(np.pad(each, ((0, 0), (1 + first - block.start + lag, block.stop - last))), axis=1)
        return (running[:, lag + 1 :] - running[:, : -lag - 1]) / math.sqrt(lag + 1)

    meat = sum_of_products(fit.n + lag, scores, fit.p) * (fit.n / fit.df if kind == "hc1" else 1)
    variances, directions = np.linalg.eigh(meat)
    return directions * np.sqrt(variances.clip(0))
