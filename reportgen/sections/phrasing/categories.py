"""Word page one's answer for a model whose predictors are all categories."""

import math
from collections.abc import Iterator

import numpy as np

from ...analysis.inference.estimates import Estimate
from ...analysis.results import FitResults
from ...arrays import Ints, factorize
from ...document.language import tr
from ...text import natural_order
from ..context import SectionContext
from .estimates import estimate_line, is_clear
from .intervals import AnswerLine
from .wording import headed, level_named, owned, p_is, term_label

MAX_MEANS = 8


def category_lines(context: SectionContext, result: FitResults) -> list[AnswerLine]:
    """Return the fitted means, or the terms' tests if the means are many; or nothing if a predictor is numeric."""
    if not all(each.levels for each in context.spec.predictors):
        return []
    codes, count = factorize(*result.fit.frame.xs)
    if count * len(context.results) <= MAX_MEANS:
        rows = np.empty(count, int)
        rows[codes] = np.arange(len(codes))
        lines = list(_means(context, result, rows))
    else:
        lines = list(_tests(context, result))
    return [line._replace(text=owned(result.group, line.text)) for line in lines]


def _means(context: SectionContext, result: FitResults, rows: Ints) -> Iterator[AnswerLine]:
    """Yield the fitted mean at each row's combination of levels, in natural order."""
    predictors, xs = context.spec.predictors, result.fit.frame.xs
    names = {row: [each.levels[int(x[row])] for each, x in zip(predictors, xs)] for row in rows.tolist()}
    order = sorted(names, key=lambda row: list(map(natural_order, names[row])))
    found = context.plots.means_at(result.fit, order)
    for row, mean, se, lower, upper in zip(order, found.estimate, found.se, found.mean_lower, found.mean_upper):
        levels = ", ".join(map(level_named, predictors, names[row]))
        estimate = Estimate(name="", estimate=mean, se=se, lower=lower, upper=upper, is_profiled=True)
        label = headed(tr("Fitted {y}", y=context.y.label), levels)
        yield estimate_line(context, label, estimate, context.y.unit)


def _tests(context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
    for row in (each for each in result.anova if not math.isnan(each.p_value)):
        fields = {"y": context.y.label, "term": term_label(context.spec, row.name), "p": p_is(row.p_value)}
        yield AnswerLine(
            tr("{y} varies with {term} ({p})", **fields)
            if is_clear(context, row.p_value)
            else tr("{y} does not clearly vary with {term} ({p})", **fields)
        )
