"""The data and the fit as marks, for every section that draws them."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...analysis.fit import Fit
from ...analysis.inference.prediction import PredictionBand, axis_band
from ...analysis.models.design import Design
from ...analysis.plotdata.binning import BinnedPoints, QQPlot, bin_points
from ...analysis.plotdata.curve_grid import refined_grid
from ...analysis.plotdata.effects import effect_of
from ...arrays import Floats
from ...data.frame import ModelFrame
from ...data.variables import Variable
from ...document.charts import Axis, Band, Density, Dots, Ink, Line, Mark, Panel, Segments
from ...text import listing
from ..context import SectionContext
from .wording import titled

MAX_BARS = 300
MAX_RINGS = 40
MAX_LEVELS_DRAWN = 8
CROWDED = " Where rows crowd, shading shows how many there are; a dot may stand for several."


def axis_of(variable: Variable) -> Axis:
    if variable.is_date and variable.column:
        return Axis(variable.label, "date", variable.column.origin)
    return Axis(titled(variable), names=variable.levels)


def point_marks(points: BinnedPoints, ink: Ink = "data", label: str = "", small: bool = False) -> list[Mark]:
    is_small = small or points.counts is not None or len(points.x) > 200
    dots = Dots(points.x, points.y, "small" if is_small else "usual", ink=ink, label=label)
    return [dots] if points.counts is None else [Density(points.counts, points.x_ends, points.y_ends), dots]


def crowding(marks: list[Mark]) -> str:
    return CROWDED * any(isinstance(mark, Density) for mark in marks)


def normal_marks(plot: QQPlot) -> list[Mark]:
    return [
        Band(plot.grid, plot.lower, plot.upper, ink="fit", sets_limits=False),
        Line(plot.grid, plot.line, ink="fit", sets_limits=False),
        Dots(plot.scores, plot.values, "small"),
    ]


def x_axis(context: SectionContext) -> Axis:
    assert context.axis
    return Axis(titled(context.axis), "log") if context.has_log_axis else axis_of(context.axis)


def grid_along(fit: Fit, low: float, high: float) -> Floats:
    is_line = isinstance(fit.model, Design) and fit.model.is_line
    return np.linspace(low, high, 31) if is_line else refined_grid(fit, np.linspace(low, high, 200))


def curve_of(context: SectionContext, fit: Fit, reaching: list[float] | None = None) -> tuple[Floats, PredictionBand]:
    """The fit with its bands, over its own rows and any further positions."""
    x = fit.frame.axis_values
    low, high = min([x.min(), *(reaching or [])]), max([x.max(), *(reaching or [])])
    if context.has_log_axis:
        least = min([x[x > 0].min(), *(each for each in reaching or [] if each > 0)])
        grid = np.append([0.0] if low <= 0 else [], np.geomspace(least, high, 120))
    else:
        grid = grid_along(fit, low, high)
    return grid, axis_band(fit, grid, context.config.confidence)


def curve_marks(
    grid: Floats, limits: PredictionBand, ink: Ink = "fit", label: str = "", band_label: str = ""
) -> list[Mark]:
    return [
        Band(grid, limits.mean_lower, limits.mean_upper, ink=ink, label=band_label),
        Line(grid, limits.estimate, ink=ink, label=label),
    ]


def error_bars(frame: ModelFrame, ink: Ink) -> Iterator[Mark]:
    if frame.size > MAX_BARS:
        return
    x, y = frame.axis_values, frame.y
    if frame.errors:
        up = np.sqrt(sum(bars.y**2 for bars in frame.errors))
        yield Segments(x, y - up, x, y + up, ink=ink)
        if frame.has_x_errors and len(frame.xs) == 1:
            across = np.sqrt(sum(bars.xs[0] ** 2 for bars in frame.errors))
            yield Segments(x - across, y, x + across, y, ink=ink)
    elif frame.counts is not None and frame.spreads is not None:
        up = np.nan_to_num(frame.spreads / np.sqrt(frame.counts))
        yield Segments(x, y - up, x, y + up, ink=ink)


def data_marks(context: SectionContext) -> list[Mark]:
    """Each group's rows in its own ink, unless they crowd."""
    if not context.is_grouped or context.points.counts is not None:
        return [*error_bars(context.frame, "data"), *point_marks(context.points)]
    marks: list[Mark] = []
    for ink, result in enumerate(context.results):
        frame = result.fit.frame
        marks += [
            *error_bars(frame, ink),
            *point_marks(BinnedPoints(frame.axis_values, frame.y), ink, str(result.group)),
        ]
    return marks


def fit_panel(context: SectionContext) -> tuple[Panel, str]:
    """The picture that suits the model, and its caption."""
    if context.axis:
        return _along_axis(context)
    kinds = sorted(context.spec.predictors, key=lambda each: bool(each.levels))
    is_few = context.design and max(map(len, context.design.levels)) <= MAX_LEVELS_DRAWN and not context.is_grouped
    if is_few and [bool(each.levels) for each in kinds] == [False, True]:
        return _by_level(context, *map(context.spec.predictors.index, kinds))
    if context.design and len(kinds) == 1 and len(kinds[0].levels) <= 3 * MAX_LEVELS_DRAWN and not context.is_grouped:
        return _of_levels(context)
    return observed_against_fitted(context)


def _along_axis(context: SectionContext) -> tuple[Panel, str]:
    assert context.axis
    marks: list[Mark] = []
    read_off: list[Mark] = []
    is_any_undrawn = False
    for at, result in enumerate(context.results):
        unknowns = (
            [each for each in result.calibration.unknowns if math.isfinite(each.estimate)] if result.calibration else []
        )
        addition = result.calibration and result.calibration.standard_addition
        unknowns += [addition] if addition and math.isfinite(addition.position) else []
        x = result.fit.frame.axis_values
        # An unknown far beyond the standards would squeeze them into a corner.
        middle, reach = (x.mean(), 1.5 * np.ptp(x)) if unknowns else (0, 0)
        near = [each for each in unknowns if each is addition or abs(each.position - middle) < reach]
        is_any_undrawn |= bool(result.calibration and len(near) < len(result.calibration.unknowns) + bool(addition))
        grid, limits = curve_of(context, result.fit, [each.position for each in near])
        marks += curve_marks(grid, limits, at if context.is_grouped else "fit", str(result.group or ""))
        if near:
            label = "Unknowns, before dilution" if any(each.dilution != 1 for each in near) else "Unknowns"
            label = "Amount in the sample, negated" if near == [addition] else label
            size: Any = "large" if len(near) <= MAX_RINGS else "small"
            at_x, at_y = [each.position for each in near], [each.signal for each in near]
            read_off.append(Dots(at_x, at_y, size, ink="alert", label=label))
    # A line is lost under a crowd, and single points under a line.
    marks = (marks + data_marks(context) if context.points.counts is None else data_marks(context) + marks) + read_off
    frame, several = context.frame, context.is_grouped
    caption = (
        f"{context.y.label} against {context.axis.label}, with {'each group’s' if several else 'the'} fitted "
        f"{context.noun}"
    )
    exact = [result.group for result in context.results if result.fit.dispersion == 0]
    if len(exact) == len(context.results):
        caption += "."
    else:
        caption += f" and the {context.level} confidence band for its height."
        caption += f" The fit to {listing(exact)} is exact, and has no band." if exact else ""
    if any(isinstance(mark, Segments) for mark in marks):
        caption += (
            " Bars are one standard uncertainty."
            if frame.errors
            else " Points are means, and bars are their standard errors."
        )
    if is_any_undrawn:
        caption += " Unknowns with no value, or far beyond the standards, are not drawn."
    if context.has_log_axis:
        caption += (
            " The horizontal axis is logarithmic" + ", with zero set apart" * bool(frame.axis_values.min() == 0) + "."
        )
    return Panel(x_axis(context), axis_of(context.y), marks), caption + crowding(marks)


def _by_level(context: SectionContext, numeric: int, category: int) -> tuple[Panel, str]:
    assert context.design
    frame, predictors = context.frame, context.spec.predictors
    points = bin_points(frame.size, lambda block: (frame.xs[numeric][block], frame.y[block]))
    lines, dots = [], point_marks(points) * (points.counts is not None)
    for ink, level in enumerate(context.design.levels[category]):
        own, name = frame.xs[category] == level, predictors[category].levels[level]
        effect = effect_of(context.fit, numeric, [level, level], context.config.confidence, frame.xs[numeric][own])
        lines += curve_marks(effect.positions, effect.band, ink, name)
        dots += (
            point_marks(BinnedPoints(frame.xs[numeric][own], frame.y[own]), ink, name) if points.counts is None else []
        )
    caption = (
        f"{context.y.label} against {predictors[numeric].label}, with the fit and its {context.level} confidence "
        f"band for each {predictors[category].label}."
    )
    marks = lines + dots if points.counts is None else dots + lines
    return Panel(axis_of(predictors[numeric]), axis_of(context.y), marks), caption + crowding(dots)


def level_marks(positions: Floats, limits: PredictionBand) -> list[Mark]:
    return [
        Segments(positions, limits.mean_lower, positions, limits.mean_upper, ink="fit"),
        Dots(positions, limits.estimate, ink="fit"),
    ]


def _of_levels(context: SectionContext) -> tuple[Panel, str]:
    frame, predictor = context.frame, context.spec.predictors[0]
    effect = effect_of(context.fit, 0, [0], context.config.confidence)
    marks = point_marks(bin_points(frame.size, lambda block: (frame.xs[0][block] - 0.08, frame.y[block])), small=True)
    marks += level_marks(effect.positions + 0.08, effect.band)
    caption = (
        f"{context.y.label} at each {predictor.label}, beside its fitted mean and {context.level} confidence interval."
    )
    return Panel(axis_of(predictor), axis_of(context.y), marks), caption + crowding(marks)


def fitted_points(fit: Fit) -> BinnedPoints:
    return bin_points(fit.n, lambda block: (fit.fitted(block), fit.frame.y[block]))


def observed_against_fitted(context: SectionContext) -> tuple[Panel, str]:
    ends = [context.frame.y.min(), context.frame.y.max()]
    marks: list[Mark] = []
    for ink, result in enumerate(context.results):
        marks += point_marks(fitted_points(result.fit), ink if context.is_grouped else "data", str(result.group or ""))
    marks.append(Line(ends, ends, ink="faint" if context.is_grouped else "fit", sets_limits=False))
    caption = f"Observed against fitted {context.y.label}. A perfect fit would put every point on the line."
    return Panel(Axis(f"Fitted {titled(context.y)}"), axis_of(context.y), marks), caption + crowding(marks)
