"""Predictions, and the two bands."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.inference.intervals import Estimate
from ..analysis.inference.prediction import Prediction
from ..analysis.results import FitResults
from ..document.charts import Chart, Dots, Line, Mark, Panel
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import as_given, significant
from .context import SectionContext
from .phrasing.marks import axis_of, crowding, curve_marks, point_marks, x_axis
from .phrasing.wording import row_noun, titled


def prediction(context: SectionContext) -> Iterator[Block]:
    if not context.wording.has_prediction_section:
        return
    has_figure = (
        context.axis and not context.is_grouped and context.only.fit.dispersion and "prediction" in context.wanted
    )
    if not context.wording.has_prediction_intervals:
        if context.config.predict:
            yield _table_of_means(context)
            if has_figure:
                yield _figure(context)
        return
    if not (has_figure or context.config.predict):
        return
    yield Paragraph(
        f"A confidence interval says where the mean of {context.y.label} lies, and narrows as rows are added. "
        f"A prediction interval says where one new {row_noun(context.frame)} will fall, "
        f"{'from a new subject, ' if context.spec.subject else ''}and is never narrower than the scatter."
    )
    if context.config.predict:
        yield _table(context)
        if any(result.predictions[0].original_scale for result in context.results):
            yield _original_scale(context)
    if has_figure:
        yield _figure(context)


def _at(prediction: Prediction) -> str:
    def cell(value: float | str) -> str:
        return value if isinstance(value, str) else as_given(value)

    at = prediction.at
    return ", ".join(f"{name} = {cell(value)}" for name, value in at.items()) if isinstance(at, dict) else cell(at)


def _first_header(context: SectionContext) -> str:
    is_named = any(isinstance(each, dict) for each in context.config.predict)
    return "At" if is_named else titled(next(iter(context.spec.inputs.values())))


_EXTRAPOLATED = "An extrapolated value lies outside the data, where nothing shows that the model holds."
_LIMITS = ["Mean, lower", "Mean, upper", "New, lower", "New, upper"]


def _table(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for each in result.predictions:
            numbers = context.rounder.values(
                each.estimate, each.se, each.mean_lower, each.mean_upper, each.new_lower, each.new_upper
            )
            yield [_at(each), *numbers, "extrapolated" if each.extrapolated else ""]

    every = [each for result in context.results for each in result.predictions]
    notes = []
    if any(each.extrapolated for each in every):
        notes.append(_EXTRAPOLATED)
    if any(math.isnan(each.new_lower) for each in every):
        notes.append("The prediction interval is undefined where a new row’s weight is not known.")
    caption = (
        f"Predicted {titled(context.y)}, with {context.level} intervals for the mean and for one new "
        f"{row_noun(context.frame)}."
    )
    return context.table(
        "predictions", caption, [_first_header(context), "Estimate", "SE", *_LIMITS, "Note"], rows, " ".join(notes)
    )


def _table_of_means(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for each in result.predictions:
            ends = {"lower": each.mean_lower, "upper": each.mean_upper}
            se = math.nan if math.isnan(each.mean_lower) else each.se
            mean = Estimate(name="", estimate=each.estimate, se=se, **ends, is_profiled=True)
            notes = {"the count in that exposure": each.exposure, "extrapolated": each.extrapolated}
            yield [_at(each), *context.cells(mean), "; ".join(note for note, applies in notes.items() if applies)]

    caption = f"Predicted {titled(context.y)}, with {context.level} confidence intervals for the mean."
    header = [_first_header(context), "Estimate", "SE", "Lower", "Upper", "Note"]
    table = context.table("predictions", caption, header, rows)
    if any(each.extrapolated for result in context.results for each in result.predictions):
        table.add_note(_EXTRAPOLATED)
    table.explain_undefined("An interval is undefined where the data do not bound the mean, or it is out of range.")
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
                yield [_at(each), estimate, *limits]

    back = next(filter(None, (result.predictions[0].original_scale for result in context.results)))
    caption = f"The same predictions as {titled(context.spec.outputs[back.column])}."
    if back.meaning == "median":
        caption += " Undoing the transform gives a median, not a mean."
    header = [
        _first_header(context),
        back.meaning.title(),
        *(name.replace("Mean", back.meaning.title()) for name in _LIMITS),
    ]
    table = context.table("predictions-original", caption, header, rows)
    table.explain_undefined("An end is undefined where the transform cannot be undone.")
    return table


def _figure(context: SectionContext) -> Figure:
    x, asked = context.frame.axis_values, context.only.predictions
    middle, reach = ((x.min() + x.max()) / 2, 3 * np.ptp(x)) if asked else (0, 0)
    near = [each for each in asked if each.position is not None and abs(each.position - middle) <= reach]
    grid, limits = context.plots.curve(context.only.fit, [each.position or 0.0 for each in near])
    marks: list[Mark] = [
        *point_marks(context.plots.points, small=True),
        *curve_marks(grid, limits, band_label="Confidence band"),
    ]
    if has_new := bool(np.isfinite(limits.new_lower).any()):
        both = np.concatenate([grid, [np.nan], grid]), np.concatenate([limits.new_lower, [np.nan], limits.new_upper])
        marks.append(Line(*both, True, ink="fit", label="Prediction band"))
    if near:
        marks.append(
            Dots(
                [each.position or 0.0 for each in near],
                [each.estimate for each in near],
                "large",
                ink="alert",
                label="Predictions",
            )
        )
    caption = f"The {context.level} confidence band for the mean"
    caption += (
        f", inside the prediction band for new {row_noun(context.frame)}s."
        if has_new
        else ". There is no prediction band, since a new row’s weight is not known."
        if context.wording.has_prediction_intervals
        else "."
    )
    if len(near) < sum(each.position is not None for each in asked):
        caption += " Predictions far beyond the data are not drawn."
    return Figure(
        "prediction",
        caption + crowding(marks),
        Chart([Panel(x_axis(context), axis_of(context.y), marks)], 125, width=0.7),
    )
