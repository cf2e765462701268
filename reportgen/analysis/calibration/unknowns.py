"""Amounts read off a fit.

An unknown x₀ is where the fit f meets the mean of its m readings, and se² = (v/m + Var f(x₀)) / f′(x₀)², where v is
the variance of one reading.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...arrays import Floats, Mask
from ...errors import ReportError
from ..derived.quantities import ErrorSource, Perturbation, Uncertain
from ..fit import Fit
from ..inference.intervals import Estimate, interval_by_test, wald_interval
from ..inference.prediction import axis_inputs, new_variance
from .inversion import amounts_at, invert, slope_along, stretch
from .readings import Readings, signals


class Unknown(Estimate, kw_only=True, omit_defaults=False):
    readings: int
    signal: float  # their mean, on y's scale
    dilution: float
    position: float = math.nan  # on the fit's axis, before dilution
    flag: str | None = None
    weight_assumed: bool = False
    unread: list[str] = []  # cells that hold a word in place of a reading


def _unknown(name: str, readings: int, signal: float, dilution: float, **more: Any) -> Unknown:
    """With no estimate yet."""
    undefined: dict[str, Any] = dict.fromkeys(["estimate", "se", "lower", "upper"], math.nan)
    return Unknown(name=name, readings=readings, signal=signal, dilution=dilution, **undefined, **more)


def read_off(fit: Fit, readings: Readings, perturbations: Sequence[Perturbation], interval: str) -> Unknown:
    frame = fit.frame
    ys = signals(readings, frame)
    if not len(ys):
        return _unknown(readings.name, 0, math.nan, readings.dilution, flag="no_reading")
    unknown = _unknown(readings.name, len(ys), float(ys.mean()), readings.dilution)
    inverse = invert(fit, np.array([unknown.signal]))
    unknown.position = float(inverse.positions[0])
    if not np.isfinite(amounts_at(frame, unknown.position)):
        is_high = inverse.is_high[0] if math.isnan(unknown.position) else unknown.position > frame.axis_values.max()
        is_rising = stretch(frame, float(np.median(frame.axis_values))) > 0
        unknown.flag = (
            "ambiguous" if inverse.is_ambiguous[0] else "above_range" if is_high == is_rising else "below_range"
        )
        return unknown
    variance = _reading_variance(fit, readings, unknown) / len(ys)

    def amount_under(perturbed: Fit) -> Floats:
        signal = signals(readings, perturbed.frame).mean(keepdims=True)
        return amounts_at(perturbed.frame, invert(perturbed, signal).positions)

    moves = {perturbation.source: perturbation.effect(amount_under) for perturbation in perturbations}
    return _with_interval(fit, unknown, variance, bool(readings.uncertainty), moves, interval)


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
) -> Unknown:
    at = np.array([unknown.position])
    slope, rate = abs(float(slope_along(fit, at)[0])) or math.nan, abs(stretch(fit.frame, unknown.position))
    from_fit, from_reading = float(fit.mean_and_se(fit.frame.along_axis(at))[1][0]), math.sqrt(variance)
    loadings = {ErrorSource("fit", fit.test_df): np.array([from_fit, 0.0 if is_known else from_reading])}
    loadings[ErrorSource("reading", math.inf)] = np.array([from_reading if is_known else 0.0])
    signal = Uncertain(unknown.signal, loadings | {source: move / rate * slope for source, move in moves.items()})
    se = signal.se / slope
    ends = wald_interval(unknown.position, se, signal.df, fit.config.confidence)
    if interval == "fieller" and se:
        ends = interval_by_test(partial(_is_rejected, fit, signal, signal.se**2 - from_fit**2), unknown.position, se)
    estimate, *limits = (amounts_at(fit.frame, np.array([unknown.position, *ends])) * unknown.dilution).tolist()
    lower, upper = limits if stretch(fit.frame, unknown.position) > 0 else limits[::-1]
    unknown.estimate, unknown.se = estimate, se * rate * unknown.dilution
    unknown.lower, unknown.upper = lower if lower <= estimate else math.nan, upper if upper >= estimate else math.nan
    return unknown


def standard_addition(fit: Fit, perturbations: Sequence[Perturbation], interval: str) -> Unknown:
    if fit.model.constant_slope(fit) is None or not fit.model.has_intercept:
        raise ReportError(
            "Standard addition needs a straight line with an intercept.", ("calibration", "standard_addition")
        )
    if amounts_at(fit.frame, 0.0) != 0:
        raise ReportError("Standard addition needs x to be the amount added.", ("calibration", "standard_addition"))

    def crossing(each: Fit) -> Floats:
        return invert(each, np.zeros(1)).positions

    moves = {
        perturbation.source: perturbation.effect(lambda each: amounts_at(each.frame, crossing(each)))
        for perturbation in perturbations
    }
    found = _with_interval(
        fit, _unknown("standard_addition", 0, 0.0, 1.0, position=float(crossing(fit)[0])), 0.0, False, moves, interval
    )
    found.estimate, found.lower, found.upper = -found.estimate, -found.upper, -found.lower
    return found


def _is_rejected(fit: Fit, signal: Uncertain, variance: float, positions: Floats) -> Mask:
    """Fieller's test: whether the signal lies outside the prediction interval there."""
    mean, se = fit.mean_and_se(fit.frame.along_axis(positions))
    lower, upper = wald_interval(mean, np.sqrt(variance + se**2), signal.df, fit.config.confidence)
    return (signal.estimate < lower) | (signal.estimate > upper)
