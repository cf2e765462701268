"""This section gives the correlation r with its interval and test, and draws the two regression lines."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.models.correlation import Correlation
from ..analysis.results import FitResults
from ..data.variables import is_time
from ..document.charts import Dots, Line
from ..document.language import sentences, tr, tr_noop
from ..document.nodes import Block, Paragraph, Table
from ..document.rounding import from_to, ordinal, p_value, proportion, significant, statistic
from .context import SectionContext
from .phrasing.intervals import interval_is
from .phrasing.marks import figure_along_axis, point_marks
from .phrasing.wording import P, R, T, digits_to_tell, p_is

_NO_TEST = tr_noop("It has no interval or test here, since those take every point as independent.")


def correlation(context: SectionContext) -> Iterator[Block]:
    if not (found := next((result.correlation for result in context.results if result.correlation), None)):
        return
    if context.is_grouped:
        yield _by_group(context)
    elif math.isnan(found.r):
        text = tr(
            "{y} does not vary, so its correlation with {x} is undefined.", y=context.y.label, x=context.predictors
        )
        yield Paragraph(text)
    else:
        yield Paragraph(sentences(*_sentences(context, found)))
        is_reversible = not (context.frame.has_x_errors or is_time(context.spec.predictors[0]))
        if context.has_intercept and is_reversible and 0 < abs(found.r) < 1:
            yield from _both_lines(context, found)


def _with_interval(found: Correlation) -> list[str]:
    decimals = min(max(3, digits_to_tell(1, found.upper - found.lower, 1)), 8)
    return [proportion(each, decimals) for each in (found.r, found.lower, found.upper)]


def _by_group(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        if (found := result.correlation) and context.spec.subject:
            yield [proportion(found.r), "", "", "", ""]
        elif found:
            yield [*_with_interval(found), statistic(found.statistic), p_value(found.p_value)]

    caption = sentences(
        tr("The weighted correlation in each group.")
        if context.is_weighted
        else tr("Pearson’s correlation in each group."),
        tr(_NO_TEST)
        if context.spec.subject
        else tr("The limits are those of its {level} interval.", level=context.level),
    )
    return context.table("correlation", caption, [R, tr("Lower"), tr("Upper"), T, P], rows)


def _sentences(context: SectionContext, found: Correlation) -> Iterator[str]:
    fit = context.only.fit
    r, lower, upper = _with_interval(found)
    value = f"{r} ({interval_is(context.level, from_to(lower, upper))})" if found.upper > found.lower else r
    fields = {"x": context.predictors, "y": context.y.label, "value": value}
    if fit.weights is None:
        yield tr("Pearson’s correlation of {y} with {x} is *r* = {value}.", **fields)
    else:
        yield tr("The weighted correlation of {y} with {x} is *r* = {value}.", **fields)
    if fit.covariance.subjects:
        yield tr(_NO_TEST)
    elif found.se:
        yield tr(
            "Dividing it by {se}, its standard error if there were no correlation, gives {test}.",
            se=significant(found.se, 3),
            test=f"{T}({ordinal(fit.n - 2)}) = {statistic(found.statistic)}, {p_is(found.p_value)}",
        )
        if fit.model.has_intercept and fit.covariance.kind in ("classical", "rescaled") and not fit.frame.has_x_errors:
            yield tr("This is the same test as that of the slope.")
        if fit.n == 3:
            yield tr("With three points, *r* has no interval.")


def _both_lines(context: SectionContext, found: Correlation) -> Iterator[Block]:
    x, y, reverse = context.predictors, context.y.label, found.reverse
    slope = context.only.parameters[-1].estimate
    yield Paragraph(
        sentences(
            tr(
                "In standard units the line has slope *r*: an increase of one standard deviation in {x} goes with a "
                "change of {r} standard deviations in {y}.",
                x=x,
                y=y,
                r=proportion(found.r),
            ),
            tr(
                "Predicting {x} from {y} takes a different line, with intercept {intercept} and slope {slope}; "
                "inverting the first line would give a slope of {inverse}.",
                x=x,
                y=y,
                intercept=significant(reverse.intercept),
                slope=significant(reverse.slope),
                inverse=significant(1 / slope if slope else math.nan),
            ),
        )
    )
    forward, backward = (tr("{y} from {x}", y=to, x=source) for to, source in ((y, x), (x, y)))
    xs, ys = (np.array([each.min(), each.max()]) for each in (context.frame.xs[0], context.frame.y))
    marks = [
        *point_marks(context.plots.points, small=True),
        Line(xs, context.only.fit.mean([xs]), ink="fit", label=forward),
        Line(reverse.intercept + reverse.slope * ys, ys, True, ink="alert", label=backward, sets_limits=False),
        Dots([found.mean_x], [found.mean_y], "large", ink="alert", label=tr("The means")),
    ]
    caption = tr("The two regression lines cross at the means, and draw together as *r* nears 1 or −1.")
    yield figure_along_axis(context, "correlation", caption, marks)
