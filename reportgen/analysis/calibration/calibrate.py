"""Unknowns read off a fit, detection limits, back-calculated standards and standard addition."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from ...arrays import Floats, Mask
from ...config import schema
from ...data.frame import ModelFrame
from ...data.variables import Variable
from ...errors import ReportError
from ...expressions.evaluate import differentiate
from ..derived.quantities import ErrorSource, Perturbation, Quantity
from ..fit import Fit
from ..inference.correlation import centred_products
from ..inference.prediction import axis_inputs, new_variance
from ..models.design import Design
from ..numerics.distributions import critical_value, t_quantile
from .inversion import fieller, invert, slope_along
from .readings import Readings, signals


class Unknown(Struct):
    name: str
    readings: int
    signal: float  # their mean, on y's scale
    dilution: float
    position: float = math.nan  # on the fit's axis, before dilution
    estimate: float = math.nan
    se: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    flag: str | None = None
    weight_assumed: bool = False
    unread: list[str] = []  # cells that hold a word in place of a reading


class Detection(Struct):
    method: str
    decision_limit: float = math.nan
    lod: float = math.nan
    loq: float = math.nan
    undefined_because: str | None = None  # weighted, curved, transformed or no_scatter


class Standards(Struct):
    nominal: Floats
    back_calculated: Floats
    error_percent: Floats
    allowed_percent: Floats  # NaN where none is judged
    failed: Mask


class Calibration(Struct):
    amount: Variable  # what the results are amounts of
    unknowns: list[Unknown]
    detection: Detection
    standards: Standards
    standard_addition: Unknown | None


def calibrate(
    fit: Fit,
    keys: schema.CalibrationKeys,
    readings: Sequence[Readings],
    perturbations: Sequence[Perturbation],
    confidence: float,
) -> Calibration:
    frame = fit.frame
    if not (axis := frame.spec.axis):
        raise ReportError("Calibration needs a model of one numeric column.", ("calibration",))
    solved = axis_inputs(frame, frame.axis_values)
    amount = frame.spec.inputs[next(iter(solved))] if solved else axis
    nominal = frame.values[next(iter(solved))] if solved else frame.axis_values
    detection = _detection(fit, keys.detection, np.array_equal(nominal, frame.axis_values))
    unknowns = [_unknown(fit, each, perturbations, keys.interval, confidence) for each in readings]
    for unknown, own in zip(unknowns, readings):
        if own.unread:  # the readings that are left may be just those that fell within the instrument's range
            unknown.flag, unknown.unread = "no_reading", own.unread
        undiluted = unknown.estimate / unknown.dilution
        margin = 1e-12 * np.abs(nominal).max()
        if not unknown.flag:
            flags = {
                "below_range": undiluted < nominal.min() - margin,
                "above_range": undiluted > nominal.max() + margin,
                "below_loq": undiluted < detection.loq,
            }
            unknown.flag = next((flag for flag, applies in flags.items() if applies), None)
    addition = _standard_addition(fit, perturbations, keys.interval, confidence) if keys.standard_addition else None
    return Calibration(amount, unknowns, detection, _standards(fit, nominal, keys), addition)


def _amounts(frame: ModelFrame, positions: Any) -> Floats:
    """Positions on the axis in the x column's own units, where its transform can be undone."""
    if not (solved := axis_inputs(frame, positions)):
        return np.asarray(positions, float)
    ((name, amounts),) = solved.items()
    # Past a pole, as of 1/x at zero, an amount comes back on the wrong side of the standards: there is none.
    x, nominal = frame.axis_values, frame.values[name]
    low, high = np.argmin(x), np.argmax(x)
    middle = axis_inputs(frame, (x[low] + x[high]) / 2)[name]
    is_beyond = (positions < x[low]) | (positions > x[high])
    sides = np.sign(positions - x[low]) * np.sign(amounts - middle) * np.sign(nominal[high] - nominal[low])
    return np.where(is_beyond & (sides < 0), np.nan, amounts)


def _stretch(frame: ModelFrame, position: float) -> float:
    """How fast the amount changes along the axis."""
    assert frame.spec.axis
    inputs = axis_inputs(frame, position)
    slopes = differentiate(frame.spec.axis.expression, frame.constants | inputs, inputs)[1] if inputs else {"": 1.0}
    return float(1 / np.float64(*slopes.values()))


def _unknown(
    fit: Fit, readings: Readings, perturbations: Sequence[Perturbation], interval: str, confidence: float
) -> Unknown:
    frame = fit.frame
    ys = signals(readings, frame)
    if not len(ys):
        return Unknown(readings.name, 0, math.nan, readings.dilution, flag="no_reading")
    unknown = Unknown(readings.name, len(ys), float(ys.mean()), readings.dilution)
    inverse = invert(fit, np.array([unknown.signal]))
    unknown.position = float(inverse.positions[0])
    if not np.isfinite(_amounts(frame, unknown.position)):
        is_high = inverse.is_high[0] if math.isnan(unknown.position) else unknown.position > frame.axis_values.max()
        is_rising = _stretch(frame, float(np.median(frame.axis_values))) > 0
        unknown.flag = (
            "ambiguous" if inverse.is_ambiguous[0] else "above_range" if is_high == is_rising else "below_range"
        )
        return unknown
    variance = _reading_variance(fit, readings, unknown) / len(ys)

    def amount_under(perturbed: Fit) -> Floats:
        signal = signals(readings, perturbed.frame).mean(keepdims=True)
        return _amounts(perturbed.frame, invert(perturbed, signal).positions)

    moves = {perturbation.source: perturbation.effect(amount_under) for perturbation in perturbations}
    return _with_interval(fit, unknown, variance, bool(readings.uncertainty), moves, interval, confidence)


def _reading_variance(fit: Fit, readings: Readings, unknown: Unknown) -> float:
    if readings.uncertainty:
        return readings.uncertainty**2
    # A standard that is a mean of several readings scatters less than one reading does.
    readings_in_a_mean = 1.0 if fit.frame.counts is None or fit.frame.errors else float(fit.frame.counts.mean())
    if readings.weight:
        return fit.dispersion * readings_in_a_mean / readings.weight
    inputs = readings.values | axis_inputs(fit.frame, np.full(unknown.readings, unknown.position))
    variance = float(new_variance(fit, inputs, np.full(unknown.readings, unknown.signal)).mean())
    if math.isnan(variance) and fit.frame.errors:
        raise ReportError(
            f"The standards have error bars, so the unknown {unknown.name} needs an uncertainty too.",
            ("calibration", "unknowns"),
        )
    if math.isnan(variance) and fit.weights is not None:
        # No weight follows at this amount, so the nearest standard's stands in.
        unknown.weight_assumed = True
        variance = fit.dispersion / float(fit.weights[np.argmin(np.abs(fit.frame.axis_values - unknown.position))])
    return variance * readings_in_a_mean


def _with_interval(
    fit: Fit,
    unknown: Unknown,
    variance: float,
    is_known: bool,
    moves: dict[ErrorSource, Floats],
    interval: str,
    confidence: float,
) -> Unknown:
    at = np.array([unknown.position])
    slope, stretch = abs(float(slope_along(fit, at)[0])) or math.nan, abs(_stretch(fit.frame, unknown.position))
    from_fit, from_reading = float(fit.mean_and_se(fit.frame.along_axis(at))[1][0]), math.sqrt(variance)
    loadings = {ErrorSource("fit", fit.test_df): np.array([from_fit, from_reading * (not is_known)])}
    loadings[ErrorSource("reading", math.inf)] = np.array([from_reading * is_known])
    signal = Quantity(unknown.signal, loadings | {source: move / stretch * slope for source, move in moves.items()})
    se, reach = signal.se / slope, critical_value(confidence, signal.df)
    ends = (unknown.position - reach * se, unknown.position + reach * se)
    if interval == "fieller" and se:
        ends = fieller(fit, unknown.position, unknown.signal, signal.se**2 - from_fit**2, reach, se)
    estimate, *limits = (_amounts(fit.frame, np.array([unknown.position, *ends])) * unknown.dilution).tolist()
    lower, upper = limits if _stretch(fit.frame, unknown.position) > 0 else limits[::-1]
    unknown.estimate, unknown.se = estimate, se * stretch * unknown.dilution
    unknown.lower, unknown.upper = lower if lower <= estimate else math.nan, upper if upper >= estimate else math.nan
    return unknown


def _standard_addition(fit: Fit, perturbations: Sequence[Perturbation], interval: str, confidence: float) -> Unknown:
    design, axis = fit.model, fit.frame.spec.axis
    if not (isinstance(design, Design) and design.is_line and design.has_intercept and axis):
        raise ReportError(
            "Standard addition needs a straight line with an intercept.", ("calibration", "standard_addition")
        )
    if _amounts(fit.frame, 0.0) != 0:
        raise ReportError("Standard addition needs x to be the amount added.", ("calibration", "standard_addition"))

    def crossing(each: Fit) -> Floats:
        return invert(each, np.zeros(1)).positions

    moves = {
        perturbation.source: perturbation.effect(lambda each: _amounts(each.frame, crossing(each)))
        for perturbation in perturbations
    }
    found = _with_interval(
        fit, Unknown("standard_addition", 0, 0.0, 1.0, float(crossing(fit)[0])), 0.0, False, moves, interval, confidence
    )
    found.estimate, found.lower, found.upper = -found.estimate, -found.upper, -found.lower
    return found


def _detection(fit: Fit, keys: schema.DetectionKeys, is_on_own_scale: bool) -> Detection:
    design = fit.model
    reasons = {
        "curved": not (isinstance(design, Design) and design.is_line),
        "weighted": fit.weights is not None,
        "transformed": not is_on_own_scale,
        "no_scatter": fit.is_exact or not fit.estimates[-1],
    }
    if reason := next((reason for reason, applies in reasons.items() if applies), None):
        return Detection(keys.method, undefined_because=reason)
    spread = fit.s / abs(float(fit.estimates[-1]))
    if keys.method == "ich":
        return Detection("ich", math.nan, 3.3 * spread, 10 * spread)
    (mean,), sums = (
        centred_products(fit.frame.xs)
        if design.has_intercept
        else ([0.0], fit.frame.xs[0][None] @ fit.frame.xs[0][:, None])
    )
    sxx, floor = float(sums[0, 0]), 1 + design.has_intercept / fit.n
    decision = spread * t_quantile(1 - keys.alpha, fit.df) * math.sqrt(floor + mean**2 / sxx)
    # x² = k²(floor + (x − mean)²/Sxx), whose smaller positive root is the limit.
    k_squared = (3 * spread * t_quantile(1 - keys.alpha / 2, fit.df)) ** 2
    half_b, c = k_squared * mean / sxx, k_squared * (floor + mean**2 / sxx)
    root = half_b + float(np.sqrt(half_b**2 + (1 - k_squared / sxx) * c))
    return Detection("din32645", decision, 2 * decision, c / root if root > 0 else math.nan)


def _standards(fit: Fit, nominal: Floats, keys: schema.CalibrationKeys) -> Standards:
    back = _amounts(fit.frame, invert(fit, fit.frame.y).positions)
    error = np.where(nominal != 0, 100 * (back - nominal) / np.abs(nominal), np.nan)
    allowed = np.where(nominal != 0, 100 * (keys.tolerance or np.nan), np.nan)
    if keys.lowest_tolerance:
        allowed[nominal == np.min(nominal[nominal != 0])] = 100 * keys.lowest_tolerance
    return Standards(nominal, back, error, allowed, ~np.isnan(allowed) & ~(np.abs(error) <= allowed * (1 + 1e-12)))
