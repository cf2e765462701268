"""Unknowns read off a fit, detection limits, back-calculated standards and standard addition."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from ..arrays import Floats, Mask
from ..config import schema
from ..data.sample import Sample
from ..data.variables import Variable
from ..errors import ReportError
from ..expressions.evaluate import differentiate
from .correlation import centred_products
from .design import Design
from .distributions import critical, t_quantile
from .fit import Fit
from .inversion import fieller, invert, slope_along
from .prediction import axis_inputs, new_variance
from .quantities import Nudge, Quantity, Source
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
    fit: Fit, keys: schema.Calibration, readings: Sequence[Readings], nudges: Sequence[Nudge], confidence: float
) -> Calibration:
    sample = fit.sample
    if not (axis := sample.roles.axis):
        raise ReportError("Calibration needs a model of one numeric column.", ("calibration",))
    solved = axis_inputs(sample, sample.axis_values)
    amount = sample.roles.inputs[next(iter(solved))] if solved else axis
    nominal = sample.values[next(iter(solved))] if solved else sample.axis_values
    detection = _detection(fit, keys.detection, np.array_equal(nominal, sample.axis_values))
    unknowns = [_unknown(fit, each, nudges, keys.interval, confidence) for each in readings]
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
    addition = _standard_addition(fit, nudges, keys.interval, confidence) if keys.standard_addition else None
    return Calibration(amount, unknowns, detection, _standards(fit, nominal, keys), addition)


def _amounts(sample: Sample, positions: Any) -> Floats:
    """Positions on the axis in the x column's own units, where its transform can be undone."""
    if not (solved := axis_inputs(sample, positions)):
        return np.asarray(positions, float)
    ((name, amounts),) = solved.items()
    # Past a pole, as of 1/x at zero, an amount comes back on the wrong side of the standards: there is none.
    x, nominal = sample.axis_values, sample.values[name]
    low, high = np.argmin(x), np.argmax(x)
    middle = axis_inputs(sample, (x[low] + x[high]) / 2)[name]
    is_beyond = (positions < x[low]) | (positions > x[high])
    sides = np.sign(positions - x[low]) * np.sign(amounts - middle) * np.sign(nominal[high] - nominal[low])
    return np.where(is_beyond & (sides < 0), np.nan, amounts)


def _stretch(sample: Sample, position: float) -> float:
    """How fast the amount changes along the axis."""
    assert sample.roles.axis
    inputs = axis_inputs(sample, position)
    slopes = differentiate(sample.roles.axis.expression, sample.constants | inputs, inputs)[1] if inputs else {"": 1.0}
    return float(1 / np.float64(*slopes.values()))


def _unknown(fit: Fit, readings: Readings, nudges: Sequence[Nudge], interval: str, confidence: float) -> Unknown:
    sample = fit.sample
    ys = signals(readings, sample)
    if not len(ys):
        return Unknown(readings.name, 0, math.nan, readings.dilution, flag="no_reading")
    unknown = Unknown(readings.name, len(ys), float(ys.mean()), readings.dilution)
    inverse = invert(fit, np.array([unknown.signal]))
    unknown.position = float(inverse.positions[0])
    if not np.isfinite(_amounts(sample, unknown.position)):
        is_high = inverse.is_high[0] if math.isnan(unknown.position) else unknown.position > sample.axis_values.max()
        is_rising = _stretch(sample, float(np.median(sample.axis_values))) > 0
        unknown.flag = (
            "ambiguous" if inverse.is_ambiguous[0] else "above_range" if is_high == is_rising else "below_range"
        )
        return unknown
    variance = _reading_variance(fit, readings, unknown) / len(ys)

    def amount_under(nudged: Fit) -> Floats:
        signal = signals(readings, nudged.sample).mean(keepdims=True)
        return _amounts(nudged.sample, invert(nudged, signal).positions)

    moves = {nudge.source: nudge.effect(amount_under) for nudge in nudges}
    return _with_interval(fit, unknown, variance, bool(readings.uncertainty), moves, interval, confidence)


def _reading_variance(fit: Fit, readings: Readings, unknown: Unknown) -> float:
    if readings.uncertainty:
        return readings.uncertainty**2
    # A standard that is a mean of several readings scatters less than one reading does.
    readings_in_a_mean = 1.0 if fit.sample.counts is None or fit.sample.errors else float(fit.sample.counts.mean())
    if readings.weight:
        return fit.unit_variance * readings_in_a_mean / readings.weight
    inputs = readings.values | axis_inputs(fit.sample, np.full(unknown.readings, unknown.position))
    variance = float(new_variance(fit, inputs, np.full(unknown.readings, unknown.signal)).mean())
    if math.isnan(variance) and fit.sample.errors:
        raise ReportError(
            f"The standards have error bars, so the unknown {unknown.name} needs an uncertainty too.",
            ("calibration", "unknowns"),
        )
    if math.isnan(variance) and fit.weights is not None:
        # No weight follows at this amount, so the nearest standard's stands in.
        unknown.weight_assumed = True
        variance = fit.unit_variance / float(fit.weights[np.argmin(np.abs(fit.sample.axis_values - unknown.position))])
    return variance * readings_in_a_mean


def _with_interval(
    fit: Fit,
    unknown: Unknown,
    variance: float,
    is_known: bool,
    moves: dict[Source, Floats],
    interval: str,
    confidence: float,
) -> Unknown:
    at = np.array([unknown.position])
    slope, stretch = abs(float(slope_along(fit, at)[0])) or math.nan, abs(_stretch(fit.sample, unknown.position))
    from_fit, from_reading = float(fit.mean_and_se(fit.sample.along_axis(at))[1][0]), math.sqrt(variance)
    loadings = {Source("fit", fit.test_df): np.array([from_fit, from_reading * (not is_known)])}
    loadings[Source("reading", math.inf)] = np.array([from_reading * is_known])
    signal = Quantity(unknown.signal, loadings | {source: move / stretch * slope for source, move in moves.items()})
    se, reach = signal.se / slope, critical(confidence, signal.df)
    ends = (unknown.position - reach * se, unknown.position + reach * se)
    if interval == "fieller" and se:
        ends = fieller(fit, unknown.position, unknown.signal, signal.se**2 - from_fit**2, reach, se)
    estimate, *limits = (_amounts(fit.sample, np.array([unknown.position, *ends])) * unknown.dilution).tolist()
    lower, upper = limits if _stretch(fit.sample, unknown.position) > 0 else limits[::-1]
    unknown.estimate, unknown.se = estimate, se * stretch * unknown.dilution
    unknown.lower, unknown.upper = lower if lower <= estimate else math.nan, upper if upper >= estimate else math.nan
    return unknown


def _standard_addition(fit: Fit, nudges: Sequence[Nudge], interval: str, confidence: float) -> Unknown:
    design, axis = fit.model, fit.sample.roles.axis
    if not (isinstance(design, Design) and design.is_line and design.has_intercept and axis):
        raise ReportError(
            "Standard addition needs a straight line with an intercept.", ("calibration", "standard_addition")
        )
    if _amounts(fit.sample, 0.0) != 0:
        raise ReportError("Standard addition needs x to be the amount added.", ("calibration", "standard_addition"))

    def crossing(each: Fit) -> Floats:
        return invert(each, np.zeros(1)).positions

    moves = {nudge.source: nudge.effect(lambda each: _amounts(each.sample, crossing(each))) for nudge in nudges}
    found = _with_interval(
        fit, Unknown("standard_addition", 0, 0.0, 1.0, float(crossing(fit)[0])), 0.0, False, moves, interval, confidence
    )
    found.estimate, found.lower, found.upper = -found.estimate, -found.upper, -found.lower
    return found


def _detection(fit: Fit, keys: schema.Detection, is_on_own_scale: bool) -> Detection:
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
        centred_products(fit.sample.xs)
        if design.has_intercept
        else ([0.0], fit.sample.xs[0][None] @ fit.sample.xs[0][:, None])
    )
    sxx, floor = float(sums[0, 0]), 1 + design.has_intercept / fit.n
    decision = spread * t_quantile(1 - keys.alpha, fit.df) * math.sqrt(floor + mean**2 / sxx)
    # x² = k²(floor + (x − mean)²/Sxx), whose smaller positive root is the limit.
    k_squared = (3 * spread * t_quantile(1 - keys.alpha / 2, fit.df)) ** 2
    half_b, c = k_squared * mean / sxx, k_squared * (floor + mean**2 / sxx)
    root = half_b + float(np.sqrt(half_b**2 + (1 - k_squared / sxx) * c))
    return Detection("din32645", decision, 2 * decision, c / root if root > 0 else math.nan)


def _standards(fit: Fit, nominal: Floats, keys: schema.Calibration) -> Standards:
    back = _amounts(fit.sample, invert(fit, fit.sample.y).positions)
    error = np.where(nominal != 0, 100 * (back - nominal) / np.abs(nominal), np.nan)
    allowed = np.where(nominal != 0, 100 * (keys.tolerance or np.nan), np.nan)
    if keys.lowest_tolerance:
        allowed[nominal == np.min(nominal[nominal != 0])] = 100 * keys.lowest_tolerance
    return Standards(nominal, back, error, allowed, ~np.isnan(allowed) & ~(np.abs(error) <= allowed * (1 + 1e-12)))
