"""r with its interval and test, and the two regression lines."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.inference.correlation import Correlation
from ..analysis.results import FitResults
from ..document.charts import Chart, Dots, Line, Panel
from ..document.nodes import Block, Figure, Paragraph
from ..document.rounding import p_value, proportion, significant, statistic
from .context import SectionContext
from .phrasing.marks import axis_of, crowding, point_marks, x_axis
from .phrasing.wording import P, R, T, digits_to_tell, p_is

_NO_TEST = "It has no interval or test here, since those take every row as independent."


def correlation(context: SectionContext) -> Iterator[Block]:
    if not (found := next((result.correlation for result in context.results if result.correlation), None)):
        return
    if context.is_grouped and context.spec.subject:
        yield context.table(
            "correlation",
            f"{'Weighted' if context.is_weighted else 'Pearson’s'} {R} in each group. {_NO_TEST}",
            [R],
            lambda result: [[proportion(result.correlation.r)]] if result.correlation else [],
        )
    elif context.is_grouped:
        yield context.table(
            "correlation",
            f"{'Weighted' if context.is_weighted else 'Pearson’s'} {R} in each group, with its "
            f"{context.level} interval.",
            [R, "Lower", "Upper", T, P],
            _row,
        )
    elif math.isnan(found.r):
        yield Paragraph(f"{context.y.label} does not vary, so its correlation with {context.predictors} is undefined.")
    else:
        yield Paragraph(" ".join(_sentences(context, found)))
        if context.only.fit.model.has_intercept and not context.frame.has_x_errors and 0 < abs(found.r) < 1:
            yield from _both_lines(context, found)


def _with_interval(found: Correlation) -> list[str]:
    decimals = min(max(3, digits_to_tell(1, found.upper - found.lower, 1)), 8)
    return [proportion(each, decimals) for each in (found.r, found.lower, found.upper)]


def _row(result: FitResults) -> Iterator[list[str]]:
    if found := result.correlation:
        yield [*_with_interval(found), statistic(found.statistic), p_value(found.p_value)]


def _sentences(context: SectionContext, found: Correlation) -> Iterator[str]:
    fit = context.only.fit
    name = "The weighted correlation" if fit.weights is not None else "Pearson’s correlation"
    r, lower, upper = _with_interval(found)
    interval = f" ({context.level} interval {lower} to {upper})" if found.upper > found.lower else ""
    yield f"{name} of {context.y.label} with {context.predictors} is {R} = {r}{interval}."
    if fit.subject_errors:
        yield _NO_TEST
    elif found.se:
        is_same = (
            fit.model.has_intercept and fit.standard_errors in ("classical", "rescaled") and not fit.frame.has_x_errors
        )
        yield (
            f"Dividing it by {significant(found.se, 3)}, its standard error if there were no correlation, "
            f"gives {T}({fit.n - 2}) = {statistic(found.statistic)}, {p_is(found.p_value)}"
            f"{', the same test as the slope’s' if is_same else ''}."
        )
        if fit.n == 3:
            yield "With three rows its interval is undefined."


def _both_lines(context: SectionContext, found: Correlation) -> Iterator[Block]:
    x, y, reverse = context.predictors, context.y.label, found.reverse
    slope = context.only.parameters[-1].estimate
    yield Paragraph(
        f"In standard units the line has slope {R}: one standard deviation more of {x} goes with "
        f"{proportion(abs(found.r))} of a standard deviation "
        f"{'more' if found.r > 0 else 'less'} of {y}. Predicting {x} from {y} takes a different line, with "
        f"intercept {significant(reverse.intercept)} and slope "
        f"{significant(reverse.slope)}; turning the first line round would give a slope of "
        f"{significant(1 / slope if slope else math.nan)}."
    )
    xs, ys = (np.array([each.min(), each.max()]) for each in (context.frame.xs[0], context.frame.y))
    marks = [
        *point_marks(context.plots.points, small=True),
        Line(xs, context.only.fit.mean([xs]), ink="fit", label=f"{y} from {x}"),
        Line(reverse.intercept + reverse.slope * ys, ys, True, ink="alert", label=f"{x} from {y}", sets_limits=False),
        Dots([found.mean_x], [found.mean_y], "large", ink="alert", label="The means"),
    ]
    caption = f"The two regression lines cross at the means, and close up as {R} nears 1 or −1."
    yield Figure(
        "correlation",
        caption + crowding(marks),
        Chart([Panel(x_axis(context), axis_of(context.y), marks)], 125, width=0.7),
    )
