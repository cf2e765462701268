"""The data and the fit as marks, for every section that draws them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..analysis.clouds import Cloud, NormalPlot, cloud_of
from ..analysis.design import Design
from ..analysis.effects import effect_of
from ..analysis.fit import Fit
from ..analysis.prediction import Band as Limits
from ..analysis.prediction import axis_band
from ..analysis.tracing import traced
from ..arrays import Floats
from ..data.sample import Sample
from ..data.variables import Variable
from ..document.charts import Axis, Band, Density, Dots, Ink, Line, Mark, Panel, Segments
from ..text import listing
from .subject import Subject
from .wording import titled

MOST_BARS = 300
MOST_RINGS = 40
MOST_LEVELS_DRAWN = 8
CROWDED = " Where rows crowd, shading shows how many there are; a dot may stand for several."


def axis_of(variable: Variable) -> Axis:
    if variable.is_date and variable.column:
        return Axis(variable.label, "date", variable.column.origin)
    return Axis(titled(variable), names=variable.levels)


def cloud_marks(cloud: Cloud, ink: Ink = "data", label: str = "", small: bool = False) -> list[Mark]:
    is_small = small or cloud.counts is not None or len(cloud.x) > 200
    dots = Dots(cloud.x, cloud.y, "small" if is_small else "usual", ink=ink, label=label)
    return [dots] if cloud.counts is None else [Density(cloud.counts, cloud.x_ends, cloud.y_ends), dots]


def crowding(marks: list[Mark]) -> str:
    return CROWDED * any(isinstance(mark, Density) for mark in marks)


def normal_marks(plot: NormalPlot) -> list[Mark]:
    return [
        Band(plot.grid, plot.lower, plot.upper, ink="fit", sets_limits=False),
        Line(plot.grid, plot.line, ink="fit", sets_limits=False),
        Dots(plot.scores, plot.values, "small"),
    ]


def x_axis(subject: Subject) -> Axis:
    assert subject.axis
    return Axis(titled(subject.axis), "log") if subject.has_log_axis else axis_of(subject.axis)


def grid_along(fit: Fit, low: float, high: float) -> Floats:
    is_line = isinstance(fit.model, Design) and fit.model.is_line
    return np.linspace(low, high, 31) if is_line else traced(fit, np.linspace(low, high, 200))


def curve_of(subject: Subject, fit: Fit, reaching: list[float] | None = None) -> tuple[Floats, Limits]:
    """The fit with its bands, over its own rows and any further positions."""
    x = fit.sample.axis_values
    low, high = min([x.min(), *(reaching or [])]), max([x.max(), *(reaching or [])])
    if subject.has_log_axis:
        least = min([x[x > 0].min(), *(each for each in reaching or [] if each > 0)])
        grid = np.append([0.0] if low <= 0 else [], np.geomspace(least, high, 120))
    else:
        grid = grid_along(fit, low, high)
    return grid, axis_band(fit, grid, subject.config.confidence)


def curve_marks(grid: Floats, limits: Limits, ink: Ink = "fit", label: str = "", band_label: str = "") -> list[Mark]:
    return [
        Band(grid, limits.mean_lower, limits.mean_upper, ink=ink, label=band_label),
        Line(grid, limits.estimate, ink=ink, label=label),
    ]


def error_bars(sample: Sample, ink: Ink) -> Iterator[Mark]:
    if sample.size > MOST_BARS:
        return
    x, y = sample.axis_values, sample.y
    if sample.errors:
        up = np.sqrt(sum(bars.y**2 for bars in sample.errors))
        yield Segments(x, y - up, x, y + up, ink=ink)
        if sample.has_x_errors and len(sample.xs) == 1:
            across = np.sqrt(sum(bars.xs[0] ** 2 for bars in sample.errors))
            yield Segments(x - across, y, x + across, y, ink=ink)
    elif sample.counts is not None and sample.spreads is not None:
        up = np.nan_to_num(sample.spreads / np.sqrt(sample.counts))
        yield Segments(x, y - up, x, y + up, ink=ink)


def data_marks(subject: Subject) -> list[Mark]:
    """Each group's rows in its own ink, unless they crowd."""
    if not subject.is_grouped or subject.cloud.counts is not None:
        return [*error_bars(subject.sample, "data"), *cloud_marks(subject.cloud)]
    marks: list[Mark] = []
    for ink, outcome in enumerate(subject.outcomes):
        sample = outcome.fit.sample
        marks += [*error_bars(sample, ink), *cloud_marks(Cloud(sample.axis_values, sample.y), ink, str(outcome.group))]
    return marks


def fit_panel(subject: Subject) -> tuple[Panel, str]:
    """The picture that suits the model, and its caption."""
    if subject.axis:
        return _along_axis(subject)
    kinds = sorted(subject.roles.predictors, key=lambda each: bool(each.levels))
    is_few = subject.design and max(map(len, subject.design.levels)) <= MOST_LEVELS_DRAWN and not subject.is_grouped
    if is_few and [bool(each.levels) for each in kinds] == [False, True]:
        return _by_level(subject, *map(subject.roles.predictors.index, kinds))
    if subject.design and len(kinds) == 1 and len(kinds[0].levels) <= 3 * MOST_LEVELS_DRAWN and not subject.is_grouped:
        return _of_levels(subject)
    return observed_against_fitted(subject)


def _along_axis(subject: Subject) -> tuple[Panel, str]:
    assert subject.axis
    marks: list[Mark] = []
    read_off: list[Mark] = []
    is_any_undrawn = False
    for at, outcome in enumerate(subject.outcomes):
        unknowns = (
            [each for each in outcome.calibration.unknowns if math.isfinite(each.estimate)]
            if outcome.calibration
            else []
        )
        addition = outcome.calibration and outcome.calibration.standard_addition
        unknowns += [addition] if addition and math.isfinite(addition.position) else []
        x = outcome.fit.sample.axis_values
        # An unknown far beyond the standards would squeeze them into a corner.
        middle, reach = (x.mean(), 1.5 * np.ptp(x)) if unknowns else (0, 0)
        near = [each for each in unknowns if each is addition or abs(each.position - middle) < reach]
        is_any_undrawn |= bool(outcome.calibration and len(near) < len(outcome.calibration.unknowns) + bool(addition))
        grid, limits = curve_of(subject, outcome.fit, [each.position for each in near])
        marks += curve_marks(grid, limits, at if subject.is_grouped else "fit", str(outcome.group or ""))
        if near:
            label = "Unknowns, before dilution" if any(each.dilution != 1 for each in near) else "Unknowns"
            label = "Amount in the sample, negated" if near == [addition] else label
            size: Any = "large" if len(near) <= MOST_RINGS else "small"
            at_x, at_y = [each.position for each in near], [each.signal for each in near]
            read_off.append(Dots(at_x, at_y, size, ink="alert", label=label))
    # A line is lost under a crowd, and single points under a line.
    marks = (marks + data_marks(subject) if subject.cloud.counts is None else data_marks(subject) + marks) + read_off
    sample, several = subject.sample, subject.is_grouped
    caption = (
        f"{subject.y.label} against {subject.axis.label}, with {'each group’s' if several else 'the'} fitted "
        f"{subject.noun}"
    )
    exact = [outcome.group for outcome in subject.outcomes if outcome.fit.unit_variance == 0]
    if len(exact) == len(subject.outcomes):
        caption += "."
    else:
        caption += f" and the {subject.level} confidence band for its height."
        caption += f" The fit to {listing(exact)} is exact, and has no band." if exact else ""
    if any(isinstance(mark, Segments) for mark in marks):
        caption += (
            " Bars are one standard uncertainty."
            if sample.errors
            else " Points are means, and bars are their standard errors."
        )
    if is_any_undrawn:
        caption += " Unknowns with no value, or far beyond the standards, are not drawn."
    if subject.has_log_axis:
        caption += (
            " The horizontal axis is logarithmic" + ", with zero set apart" * bool(sample.axis_values.min() == 0) + "."
        )
    return Panel(x_axis(subject), axis_of(subject.y), marks), caption + crowding(marks)


def _by_level(subject: Subject, numeric: int, category: int) -> tuple[Panel, str]:
    assert subject.design
    sample, predictors = subject.sample, subject.roles.predictors
    cloud = cloud_of(sample.size, lambda block: (sample.xs[numeric][block], sample.y[block]))
    lines, points = [], cloud_marks(cloud) * (cloud.counts is not None)
    for ink, level in enumerate(subject.design.levels[category]):
        own, name = sample.xs[category] == level, predictors[category].levels[level]
        effect = effect_of(subject.fit, numeric, [level, level], subject.config.confidence, sample.xs[numeric][own])
        lines += curve_marks(effect.positions, effect.band, ink, name)
        points += cloud_marks(Cloud(sample.xs[numeric][own], sample.y[own]), ink, name) if cloud.counts is None else []
    caption = (
        f"{subject.y.label} against {predictors[numeric].label}, with the fit and its {subject.level} confidence "
        f"band for each {predictors[category].label}."
    )
    marks = lines + points if cloud.counts is None else points + lines
    return Panel(axis_of(predictors[numeric]), axis_of(subject.y), marks), caption + crowding(points)


def level_marks(positions: Floats, limits: Limits) -> list[Mark]:
    return [
        Segments(positions, limits.mean_lower, positions, limits.mean_upper, ink="fit"),
        Dots(positions, limits.estimate, ink="fit"),
    ]


def _of_levels(subject: Subject) -> tuple[Panel, str]:
    sample, predictor = subject.sample, subject.roles.predictors[0]
    effect = effect_of(subject.fit, 0, [0], subject.config.confidence)
    marks = cloud_marks(cloud_of(sample.size, lambda block: (sample.xs[0][block] - 0.08, sample.y[block])), small=True)
    marks += level_marks(effect.positions + 0.08, effect.band)
    caption = (
        f"{subject.y.label} at each {predictor.label}, beside its fitted mean and {subject.level} confidence interval."
    )
    return Panel(axis_of(predictor), axis_of(subject.y), marks), caption + crowding(marks)


def fitted_cloud(fit: Fit) -> Cloud:
    return cloud_of(fit.n, lambda block: (fit.fitted(block), fit.sample.y[block]))


def observed_against_fitted(subject: Subject) -> tuple[Panel, str]:
    ends = [subject.sample.y.min(), subject.sample.y.max()]
    marks: list[Mark] = []
    for ink, outcome in enumerate(subject.outcomes):
        marks += cloud_marks(fitted_cloud(outcome.fit), ink if subject.is_grouped else "data", str(outcome.group or ""))
    marks.append(Line(ends, ends, ink="faint" if subject.is_grouped else "fit", sets_limits=False))
    caption = f"Observed against fitted {subject.y.label}. A perfect fit would put every point on the line."
    return Panel(Axis(f"Fitted {titled(subject.y)}"), axis_of(subject.y), marks), caption + crowding(marks)
