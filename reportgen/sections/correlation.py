"""r with its interval and test, and the two regression lines."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.correlation import Correlation
from ..analysis.outcome import Outcome
from ..document.charts import Chart, Dots, Line, Panel
from ..document.nodes import Block, Figure, Paragraph
from ..document.rounding import p_value, proportion, significant, statistic
from .plots import axis_of, cloud_marks, crowding, x_axis
from .subject import Subject
from .wording import P, R, T, digits_to_tell, p_is


def correlation(subject: Subject) -> Iterator[Block]:
    found = subject.first.correlation
    if subject.is_grouped and subject.is_line:
        yield subject.table(
            "correlation",
            f"{'Pearson’s' if subject.fit.weights is None else 'Weighted'} {R} in each group, with its "
            f"{subject.level} interval.",
            [R, "Lower", "Upper", T, P],
            _row,
        )
    elif found and math.isnan(found.r):
        yield Paragraph(f"{subject.y.label} does not vary, so its correlation with {subject.predictors} is undefined.")
    elif found:
        yield Paragraph(" ".join(_sentences(subject, found)))
        if subject.fit.model.has_intercept and not subject.sample.has_x_errors and 0 < abs(found.r) < 1:
            yield from _both_lines(subject, found)


def _with_interval(found: Correlation) -> list[str]:
    decimals = min(max(3, digits_to_tell(1, found.upper - found.lower, 1)), 8)
    return [proportion(each, decimals) for each in (found.r, found.lower, found.upper)]


def _row(outcome: Outcome) -> Iterator[list[str]]:
    if found := outcome.correlation:
        yield [*_with_interval(found), statistic(found.statistic), p_value(found.p_value)]


def _sentences(subject: Subject, found: Correlation) -> Iterator[str]:
    fit = subject.fit
    name = "The weighted correlation" if fit.weights is not None else "Pearson’s correlation"
    r, lower, upper = _with_interval(found)
    interval = f" ({subject.level} interval {lower} to {upper})" if found.upper > found.lower else ""
    yield f"{name} of {subject.y.label} with {subject.predictors} is {R} = {r}{interval}."
    if found.se:
        is_same = (
            fit.model.has_intercept and fit.standard_errors in ("classical", "rescaled") and not fit.sample.has_x_errors
        )
        yield (
            f"Dividing it by {significant(found.se, 3)}, its standard error if there were no correlation, "
            f"gives {T}({fit.n - 2}) = {statistic(found.statistic)}, {p_is(found.p_value)}"
            f"{', the same test as the slope’s' * is_same}."
        )
        if fit.n == 3:
            yield "With three rows its interval is undefined."


def _both_lines(subject: Subject, found: Correlation) -> Iterator[Block]:
    x, y, reverse = subject.predictors, subject.y.label, found.reverse
    slope = subject.first.parameters[-1].estimate
    yield Paragraph(
        f"In standard units the line has slope {R}: one standard deviation more of {x} goes with "
        f"{proportion(abs(found.r))} of a standard deviation "
        f"{'more' if found.r > 0 else 'less'} of {y}. Predicting {x} from {y} takes a different line, with "
        f"intercept {significant(reverse.intercept)} and slope "
        f"{significant(reverse.slope)}; turning the first line round would give a slope of "
        f"{significant(1 / slope if slope else math.nan)}."
    )
    xs, ys = (np.array([each.min(), each.max()]) for each in (subject.sample.xs[0], subject.sample.y))
    marks = [
        *cloud_marks(subject.cloud, small=True),
        Line(xs, subject.fit.mean([xs]), ink="fit", label=f"{y} from {x}"),
        Line(reverse.intercept + reverse.slope * ys, ys, True, ink="alert", label=f"{x} from {y}", sets_limits=False),
        Dots([found.mean_x], [found.mean_y], "large", ink="alert", label="The means"),
    ]
    caption = f"The two regression lines cross at the means, and close up as {R} nears 1 or −1."
    yield Figure(
        "correlation",
        caption + crowding(marks),
        Chart([Panel(x_axis(subject), axis_of(subject.y), marks)], 125, width=0.7),
    )
