"""This section tabulates the predictions, and draws the confidence and prediction bands."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.inference.estimates import Estimate, Prediction
from ..analysis.results import FitResults
from ..document.charts import Dots, Line, Mark
from ..document.language import clauses, sentences, tr
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import as_given, significant
from ..document.typography import named
from .context import SectionContext
from .phrasing.estimates import shared_errors_left_out
from .phrasing.intervals import estimate_header
from .phrasing.marks import curve_marks, figure_along_axis, point_marks
from .phrasing.wording import titled, with_unit


def prediction(context: SectionContext) -> Iterator[Block]:
    has_figure = (
        context.axis and not context.is_grouped and context.only.fit.dispersion and "prediction" in context.wanted
    )
    if context.family:  # a new count is not normal about its mean, so it has no interval
        if context.config.predict:
            yield _table_of_means(context)
            if has_figure:
                yield _figure(context)
        return
    if not (has_figure or context.config.predict):
        return
    if context.is_textbook:
        yield Paragraph(_two_intervals(context))
    if context.config.predict:
        yield _table(context)
        if any(result.predictions[0].original_scale for result in context.results):
            yield _original_scale(context)
    if has_figure:
        yield _figure(context)


def _two_intervals(context: SectionContext) -> str:
    return sentences(
        tr(
            "A confidence interval says where the mean of {y} lies, and narrows as points are added.", y=context.y.label
        ),
        tr("A prediction interval says where one new point will fall, and is never narrower than the scatter."),
        tr("The new point is taken to come from a new subject.") if context.spec.subject else "",
        tr("Here a point is a mean of repeated readings.") if context.frame.replicates is not None else "",
    )


def _at(context: SectionContext, prediction: Prediction) -> str:
    def cell(value: float | str) -> str:
        return value if isinstance(value, str) else as_given(value)

    def setting(name: str, value: float | str) -> str:
        if variable := context.spec.inputs.get(name):
            return f"{variable.label} = {with_unit(cell(value), '' if isinstance(value, str) else variable.unit)}"
        return f"{context.names.of_any(name)} = {cell(value)}"

    if not isinstance(at := prediction.at, dict):
        return cell(at)
    return named(clauses(setting(*each) for each in at.items()), ", ".join(f"{name} = {cell(at[name])}" for name in at))


def _first_header(context: SectionContext) -> str:
    is_named = any(isinstance(each, dict) for each in context.config.predict)
    return tr("Predicted at") if is_named else titled(next(iter(context.spec.inputs.values())))


def _limits_header(is_median: bool = False) -> list[str]:
    centre = [tr("Median, lower"), tr("Median, upper")] if is_median else [tr("Mean, lower"), tr("Mean, upper")]
    return [*centre, tr("New point, lower"), tr("New point, upper")]


def _remark(prediction: Prediction) -> str:
    notes = {tr("count in that exposure"): prediction.exposure, tr("extrapolated"): prediction.extrapolated}
    return clauses(note for note, applies in notes.items() if applies)


def _note(context: SectionContext) -> str:
    return sentences(
        tr("An extrapolated value lies outside the data, where nothing shows that the model holds.")
        * any(each.extrapolated for result in context.results for each in result.predictions),
        shared_errors_left_out(context),
    )


def _table(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for each in result.predictions:
            numbers = context.rounder.values(
                each.estimate, each.se, each.mean_lower, each.mean_upper, each.new_lower, each.new_upper
            )
            yield [_at(context, each), *numbers, _remark(each)]

    caption = tr(
        "Predictions of {y}, with {level} intervals for the mean and for one new point.",
        y=titled(context.y),
        level=context.level,
    )
    header = [_first_header(context), tr("Estimate"), tr("SE"), *_limits_header(), tr("Note")]
    table = context.table("predictions", caption, header, rows, _note(context))
    if any(math.isnan(each.new_lower) for result in context.results for each in result.predictions):
        table.add_note(tr("The interval for a new point is undefined where its weight is not known."))
    return table


def _table_of_means(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for each in result.predictions:
            ends = {"lower": each.mean_lower, "upper": each.mean_upper}
            se = math.nan if math.isnan(each.mean_lower) else each.se
            mean = Estimate(name="", estimate=each.estimate, se=se, **ends, is_profiled=True)
            yield [_at(context, each), *context.cells(mean), _remark(each)]

    counted, are_counts = context.spec.counted, all(each.exposure for each in context.results[0].predictions)
    caption = tr(
        "Predictions of {y}, with {level} confidence intervals for the mean.",
        y=titled(counted.count if counted and are_counts else context.y),
        level=context.level,
    )
    header = [_first_header(context), *estimate_header(), tr("Note")]
    table = context.table("predictions", caption, header, rows, _note(context))
    table.explain_undefined(tr("An interval is undefined where the data do not bound the mean, or it is out of range."))
    return table


def _original_scale(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for each in result.predictions:
            if back := each.original_scale:
                ends = (back.mean_lower, back.mean_upper, back.new_lower, back.new_upper)
                quarter = (back.mean_upper - back.mean_lower) / 4
                estimate, _, *limits = (
                    context.rounder.values(back.estimate, quarter, *ends)
                    if quarter > 0
                    else map(significant, (back.estimate, 0, *ends))
                )
                yield [_at(context, each), estimate, *limits]

    back = next(filter(None, (result.predictions[0].original_scale for result in context.results)))
    is_median = back.meaning == "median"
    caption = sentences(
        tr("The same predictions as {y}.", y=titled(context.spec.outputs[back.column])),
        tr("Undoing the transformation gives a median, not a mean.") if is_median else "",
    )
    header = [_first_header(context), tr("Median") if is_median else tr("Mean"), *_limits_header(is_median)]
    table = context.table("predictions-original", caption, header, rows)
    table.explain_undefined(tr("A limit is undefined where the transformation cannot be undone."))
    return table


def _figure(context: SectionContext) -> Figure:
    x, asked = context.frame.axis_values, context.only.predictions
    middle, reach = ((x.min() + x.max()) / 2, 3 * np.ptp(x)) if asked else (0, 0)
    near = [each for each in asked if each.position is not None and abs(each.position - middle) <= reach]
    positions = [each.position or 0.0 for each in near]
    grid, limits = context.plots.curve(context.only.fit, positions)
    marks: list[Mark] = [
        *point_marks(context.plots.points, small=True),
        *curve_marks(grid, limits, band_label=tr("Confidence band")),
    ]
    if has_new := bool(np.isfinite(limits.new_lower).any()):
        both = np.concatenate([grid, [np.nan], grid]), np.concatenate([limits.new_lower, [np.nan], limits.new_upper])
        marks.append(Line(*both, True, ink="fit", label=tr("Prediction band")))
    if near:
        marks.append(Dots(positions, [each.estimate for each in near], "large", ink="alert", label=tr("Predictions")))
    caption = tr("The {level} confidence band for the mean.", level=context.level)
    if has_new:
        caption = tr(
            "The {level} confidence band for the mean, inside the prediction band for new points.", level=context.level
        )
    elif not context.family:
        caption = sentences(caption, tr("There is no prediction band, since a new point’s weight is not known."))
    if len(near) < sum(each.position is not None for each in asked):
        caption = sentences(caption, tr("Predictions far beyond the data are not drawn."))
    return figure_along_axis(context, "prediction", caption, marks)
