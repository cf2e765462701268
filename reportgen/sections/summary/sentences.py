"""Page one's plain sentences. Each must hold for a flat, falling, curved or transformed fit, and claim no cause."""

import math
from collections.abc import Iterator

import numpy as np

from ...text import counted, listing
from ..context import SectionContext
from ..phrasing.estimates import MAX_COEFFICIENTS, equation
from ..phrasing.wording import amount_of, p_is, row_noun, span_of


def sentences(context: SectionContext, has_equation: bool) -> Iterator[str]:
    if context.is_grouped:
        yield from _about_groups(context)
        yield from context.wording.meaning(context)
        return
    result, y = context.only, context.frame.y
    yield _opening(context, has_equation)
    yield from context.wording.meaning(context)
    if not np.ptp(y[:1000]) and not np.ptp(y):
        yield f"{context.y.label} is {amount_of(context.y, y[0])} in every row, so there is no variation to explain."
    else:
        yield from context.mean.relation(context, result)
    yield from context.wording.quality(context, result)
    if (free := result.free_intercept) and not math.isnan(free.p_value):
        verdict = "reject" if free.excludes_zero else "do not reject"
        yield f"The intercept is held at zero, which the data {verdict} ({p_is(free.p_value)})."


def _opening(context: SectionContext, has_equation: bool) -> str:
    rows = counted(context.frame.size, row_noun(context.frame))
    if axis := context.axis:
        x = context.frame.axis_values
        rows += f", with {axis.label} from {span_of(axis, x.min(), x.max())}"
    if has_equation or context.only.is_separated or context.only.fit.p > MAX_COEFFICIENTS:
        return f"The {context.noun} is fitted to {rows}."
    return f"The {context.noun} {equation(context, context.only)} is fitted to {rows}."


def _about_groups(context: SectionContext) -> Iterator[str]:
    assert context.spec.group
    sizes = listing((f"{each.group} ({each.fit.n:,})" for each in context.results), most=6)
    shared = context.config.model.shared
    how = f"at once, with {listing(shared)} in common," if shared else "separately"
    yield (
        f"A {context.noun} for {context.y.label} against {context.predictors} is fitted {how} to the "
        f"{row_noun(context.frame)}s of each {context.spec.group.label}: {sizes}."
    )
    if context.failures:
        yield f"{listing(context.failures, most=6)} could not be fitted."
    tests = {name: test for name, test in context.analysis.group_tests.items() if test and not math.isnan(test.p_value)}
    if tests:
        if context.untested:
            yield f"Tests between groups leave out {listing(context.untested, most=6)}."
        yield from context.mean.group_differences(context, tests)
    elif shared and context.has_sandwich_cov:
        yield "With robust errors, the sharing is not tested."
    elif len(context.results) > 1:
        yield "The groups cannot be tested against each other."
    else:
        yield "With one group there is nothing to compare."
