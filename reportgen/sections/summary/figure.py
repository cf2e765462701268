"""Page one's figure: the picture that suits the model."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...analysis.fit import Fit
from ...analysis.plotdata.binning import BinnedPoints
from ...analysis.plotdata.effects import Slice
from ...analysis.results import FitResults
from ...arrays import Floats, Ints
from ...data.frame import ModelFrame
from ...document.charts import Axis, Dots, Ink, Line, Mark, Panel, Segments
from ...text import listing
from ..context import SectionContext
from ..phrasing.marks import MAX_BARS, axis_of, crowding, curve_marks, level_marks, point_marks, x_axis
from ..phrasing.wording import amount_of, headed, owned, titled

MAX_RINGS = 40
MAX_LEVELS_DRAWN = 8
LEVEL_OFFSET = 0.08  # of a level's points to one side, and of its mean to the other


def fit_panel(context: SectionContext) -> tuple[Panel, str]:
    """The picture that suits the model, with a ring round any row that the fit sets aside, and its caption."""
    panel, caption = _picture(context)
    aside = [(each.fit, rows) for each in context.results if len(rows := context.wording.set_aside(each.fit))]
    if not aside:
        return panel, caption
    x = np.concatenate([_across(context, panel, fit, rows) for fit, rows in aside])
    y = np.concatenate([fit.frame.y[rows] for fit, rows in aside])
    step = -(-len(y) // MAX_BARS)
    panel.marks.append(Dots(x[::step], y[::step], "large", ink="alert", label="Set aside"))
    which = "the points" if step == 1 else f"one in {step:,} of the points"
    return panel, f"{caption} Rings mark {which} that the fit sets aside."


def _across(context: SectionContext, panel: Panel, fit: Fit, rows: Ints) -> Floats:
    """Where the picture has these rows."""
    if context.axis:
        return fit.frame.axis_values[rows]
    for predictor, x in zip(context.spec.predictors, fit.frame.xs):
        if panel.x == axis_of(predictor):
            return x[rows] - (LEVEL_OFFSET if predictor.levels else 0)
    return fit.fitted(rows)


def _picture(context: SectionContext) -> tuple[Panel, str]:
    if context.axis:
        return _along_axis(context)
    slices = [
        (result, each) for result in context.results for each in context.plots.slices(result.fit, MAX_LEVELS_DRAWN)
    ]
    if len({result.group for result, _ in slices}) == len(context.results) and len(slices) <= MAX_LEVELS_DRAWN:
        return _by_slice(context, slices)
    kinds = sorted(context.spec.predictors, key=lambda each: bool(each.levels))
    is_few = not context.is_grouped and max(map(len, context.only.fit.model.levels)) <= MAX_LEVELS_DRAWN
    if is_few and [bool(each.levels) for each in kinds] == [False, True]:
        return _by_level(context, *map(context.spec.predictors.index, kinds))
    if len(kinds) == 1 and len(kinds[0].levels) <= 3 * MAX_LEVELS_DRAWN and not context.is_grouped:
        return _of_levels(context)
    return _along_link(context) or observed_against_fitted(context)


def _along_link(context: SectionContext) -> tuple[Panel, str] | None:
    dots: list[Mark] = []
    lines: list[Mark] = []
    for at, result in enumerate(context.results):
        if not (found := context.plots.along_link(result.fit)):
            return None
        dots += point_marks(found[0], at if context.is_grouped else "data", str(result.group or ""))
        lines.append(Line(*found[1:], ink="faint" if context.is_grouped else "fit"))
    caption = f"{context.y.label} against the sum of the model’s terms, with the curve that turns that sum into a mean."
    return Panel(Axis("Linear predictor"), axis_of(context.y), dots + lines), caption + crowding(dots)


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
        grid, limits = context.plots.curve(result.fit, [each.position for each in near])
        ink: Ink = at if context.is_grouped else "fit"
        band, line = curve_marks(grid, limits, ink, str(result.group or ""))
        marks += [line] if result.is_flat else [band, line]
        marks += [Line(grid, each, True, ink=ink) for each in context.plots.components(result.fit, grid)]
        if near:
            label = "Unknowns, before dilution" if any(each.dilution != 1 for each in near) else "Unknowns"
            label = "Amount in the sample, negated" if near == [addition] else label
            size: Any = "large" if len(near) <= MAX_RINGS else "small"
            at_x, at_y = [each.position for each in near], [each.signal for each in near]
            read_off.append(Dots(at_x, at_y, size, ink="alert", label=label))
    # A line is lost under a crowd, and single points under a line.
    marks = (
        marks + data_marks(context) if context.plots.points.counts is None else data_marks(context) + marks
    ) + read_off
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
    if flat := [result.group or "" for result in context.results if result.is_flat]:
        caption += f" A curve that is no better than a constant{headed('', listing(flat, most=6))} has no band."
    if any(result.is_separated for result in context.results):
        caption += " Where outcomes are separated, there is no band, and the curve’s steepness is arbitrary."
    if context.failures:
        caption += f" There is no curve for {listing(context.failures, 'or', most=6)}."
    if any(isinstance(mark, Line) and mark.dashed for mark in marks):
        caption += " Dashes show each peak on the baseline."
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
            f" The horizontal axis is logarithmic{', with zero set apart' if frame.axis_values.min() == 0 else ''}."
        )
    return Panel(x_axis(context), axis_of(context.y), marks), caption + crowding(marks)


def error_bars(context: SectionContext, frame: ModelFrame, ink: Ink) -> Iterator[Mark]:
    if frame.size > MAX_BARS:
        return
    x, y, (up, across) = frame.axis_values, frame.y, context.plots.error_bars(frame)
    if up is not None:
        yield Segments(x, y - up, x, y + up, ink=ink)
    if across is not None:
        yield Segments(x - across, y, x + across, y, ink=ink)


def data_marks(context: SectionContext) -> list[Mark]:
    """Each group's rows in its own ink, unless they crowd."""
    if not context.is_grouped or context.plots.points.counts is not None:
        return [*error_bars(context, context.frame, "data"), *point_marks(context.plots.points)]
    marks: list[Mark] = []
    frames = {result.group: result.fit.frame for result in context.results}
    frames |= {group: failure.frame for group, failure in context.failures.items()}
    for ink, (group, frame) in enumerate(frames.items()):
        marks += [
            *error_bars(context, frame, ink),
            *point_marks(BinnedPoints(frame.axis_values, frame.y), ink, str(group)),
        ]
    return marks


def _by_level(context: SectionContext, numeric: int, category: int) -> tuple[Panel, str]:
    frame, predictors = context.frame, context.spec.predictors
    points = context.plots.points_of(frame.xs[numeric], frame.y)
    lines, dots = [], [] if points.counts is None else point_marks(points)
    for ink, level in enumerate(context.only.fit.model.levels[category]):
        own, name = frame.xs[category] == level, predictors[category].levels[level]
        effect = context.plots.effect(numeric, [level, level], frame.xs[numeric][own])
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


def _by_slice(context: SectionContext, slices: list[tuple[FitResults, Slice]]) -> tuple[Panel, str]:
    first, second = context.spec.predictors
    lines: list[Mark] = []
    dots: list[Mark] = []
    for ink, (result, each) in enumerate(slices):
        name = f"{second.label} = {amount_of(second, each.value)}"
        if context.spec.group and context.spec.group.label != second.label:
            name = owned(result.group, name)
        lines += curve_marks(each.effect.positions, each.effect.band, ink, name)
        dots += point_marks(context.plots.points_of(each.x, each.y), ink, name)
    caption = (
        f"{context.y.label} against {first.label}, with the fit and its {context.level} confidence band at each "
        f"{second.label}."
    )
    return Panel(
        axis_of(first), axis_of(context.y), dots + lines if crowding(dots) else lines + dots
    ), caption + crowding(dots)


def _of_levels(context: SectionContext) -> tuple[Panel, str]:
    frame, predictor = context.frame, context.spec.predictors[0]
    effect = context.plots.effect(0, [0])
    marks = point_marks(context.plots.points_of(frame.xs[0], frame.y, -LEVEL_OFFSET), small=True)
    marks += level_marks(effect.positions + LEVEL_OFFSET, effect.band)
    caption = (
        f"{context.y.label} at each {predictor.label}, beside its fitted mean and {context.level} confidence interval."
    )
    return Panel(axis_of(predictor), axis_of(context.y), marks), caption + crowding(marks)


def observed_against_fitted(context: SectionContext) -> tuple[Panel, str]:
    ends = [context.frame.y.min(), context.frame.y.max()]
    marks: list[Mark] = []
    for ink, result in enumerate(context.results):
        marks += point_marks(
            context.plots.against_fitted(result.fit), ink if context.is_grouped else "data", str(result.group or "")
        )
    marks.append(Line(ends, ends, ink="faint" if context.is_grouped else "fit", sets_limits=False))
    caption = f"Observed against fitted {context.y.label}. A perfect fit would put every point on the line."
    return Panel(Axis(f"Fitted {titled(context.y)}"), axis_of(context.y), marks), caption + crowding(marks)
