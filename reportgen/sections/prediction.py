"""Predictions, and the two bands."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.outcome import Outcome
from ..analysis.prediction import Prediction
from ..document.charts import Chart, Dots, Line, Mark, Panel
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import as_given, significant
from .plots import axis_of, cloud_marks, crowding, curve_marks, curve_of, x_axis
from .subject import Subject
from .wording import row_noun, titled


def prediction(subject: Subject) -> Iterator[Block]:
    has_figure = (
        subject.axis and not subject.is_grouped and subject.fit.unit_variance and "prediction" in subject.wanted
    )
    if not (has_figure or subject.first.predictions):
        return
    yield Paragraph(
        f"A confidence interval says where the mean of {subject.y.label} lies, and narrows as rows are added. "
        f"A prediction interval says where one new {row_noun(subject.sample)} will fall, "
        "and is never narrower than the scatter."
    )
    if subject.first.predictions:
        yield _table(subject)
        if any(outcome.predictions[0].original_scale for outcome in subject.outcomes):
            yield _original_scale(subject)
    if has_figure:
        yield _figure(subject)


def _at(prediction: Prediction) -> str:
    def cell(value: float | str) -> str:
        return value if isinstance(value, str) else as_given(value)

    at = prediction.at
    return ", ".join(f"{name} = {cell(value)}" for name, value in at.items()) if isinstance(at, dict) else cell(at)


def _first_header(subject: Subject) -> str:
    is_named = any(isinstance(each.at, dict) for each in subject.first.predictions)
    return "At" if is_named else titled(next(iter(subject.roles.inputs.values())))


_LIMITS = ["Mean, lower", "Mean, upper", "New, lower", "New, upper"]


def _table(subject: Subject) -> Table:
    def rows(outcome: Outcome) -> Iterator[list[str]]:
        for each in outcome.predictions:
            numbers = subject.rounder.values(
                each.estimate, each.se, each.mean_lower, each.mean_upper, each.new_lower, each.new_upper
            )
            yield [_at(each), *numbers, "extrapolated" if each.extrapolated else ""]

    every = [each for outcome in subject.outcomes for each in outcome.predictions]
    notes = []
    if any(each.extrapolated for each in every):
        notes.append("An extrapolated value lies outside the data, where nothing shows that the model holds.")
    if any(math.isnan(each.new_lower) for each in every):
        notes.append("The prediction interval is undefined where a new row’s weight is not known.")
    caption = (
        f"Predicted {titled(subject.y)}, with {subject.level} intervals for the mean and for one new "
        f"{row_noun(subject.sample)}."
    )
    return subject.table(
        "predictions", caption, [_first_header(subject), "Estimate", "SE", *_LIMITS, "Note"], rows, " ".join(notes)
    )


def _original_scale(subject: Subject) -> Table:
    def rows(outcome: Outcome) -> Iterator[list[str]]:
        for each in outcome.predictions:
            if back := each.original_scale:
                ends = (back.mean_lower, back.mean_upper, back.new_lower, back.new_upper)
                quarter = (back.mean_upper - back.mean_lower) / 4
                estimate, _, *limits = (
                    subject.rounder.values(back.estimate, quarter, *ends)
                    if quarter > 0
                    else map(significant, (back.estimate, 0, *ends))
                )
                yield [_at(each), estimate, *limits]

    back = next(filter(None, (outcome.predictions[0].original_scale for outcome in subject.outcomes)))
    caption = f"The same predictions as {titled(subject.roles.outputs[back.column])}."
    if back.meaning == "median":
        caption += " Undoing the transform gives a median, not a mean."
    header = [
        _first_header(subject),
        back.meaning.title(),
        *(name.replace("Mean", back.meaning.title()) for name in _LIMITS),
    ]
    table = subject.table("predictions-original", caption, header, rows)
    table.explain_undefined("An end is undefined where the transform cannot be undone.")
    return table


def _figure(subject: Subject) -> Figure:
    x, asked = subject.sample.axis_values, subject.first.predictions
    middle, reach = ((x.min() + x.max()) / 2, 3 * np.ptp(x)) if asked else (0, 0)
    near = [each for each in asked if each.position is not None and abs(each.position - middle) <= reach]
    grid, limits = curve_of(subject, subject.fit, [each.position or 0.0 for each in near])
    marks: list[Mark] = [
        *cloud_marks(subject.cloud, small=True),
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
    caption = f"The {subject.level} confidence band for the mean"
    caption += (
        f", inside the prediction band for new {row_noun(subject.sample)}s."
        if has_new
        else ". There is no prediction band, since a new row’s weight is not known."
    )
    if len(near) < len(asked):
        caption += " Predictions far beyond the data are not drawn."
    return Figure(
        "prediction",
        caption + crowding(marks),
        Chart([Panel(x_axis(subject), axis_of(subject.y), marks)], 125, width=0.7),
    )
