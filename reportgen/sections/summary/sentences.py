"""Page one's plain sentences. Each must hold for a flat, falling, curved or transformed fit, and claim no cause."""

import math
from collections.abc import Iterator

import numpy as np

from ...document.language import all_of, tr, trn
from ...document.rounding import whole
from ..context import SectionContext
from ..phrasing.estimates import MAX_COEFFICIENTS, equation
from ..phrasing.wording import amount_of, p_is, span_of


def opening(context: SectionContext, has_equation: bool) -> Iterator[str]:
    """What is fitted to what. `has_equation` says that the answer shows the model, or that a line below will."""
    if context.is_grouped:
        yield from _about_groups(context)
        return
    only, size, axis = context.only, context.frame.size, context.axis
    has_numbers = not all(each.levels for each in context.spec.predictors)
    if has_numbers and not (has_equation or only.is_separated or only.fit.p > MAX_COEFFICIENTS):
        yield tr("The fit is {equation}.", equation=equation(context, only))
    if context.frame.counts is None:
        points = trn("{count} point", "{count} points", size)
    else:
        points = trn("{count} mean", "{count} means", size)
    if axis:
        span = span_of(axis, context.frame.axis_values.min(), context.frame.axis_values.max())
        yield tr("The fit uses {points}, with {x} from {range}.", points=points, x=axis.label, range=span)
    else:
        yield tr("The fit uses {points}.", points=points)


def about_the_fit(context: SectionContext) -> Iterator[str]:
    yield from context.wording.meaning(context)
    if context.is_grouped:
        yield from _between_groups(context)
        return
    result, y = context.only, context.frame.y
    if not np.ptp(y[:1000]) and not np.ptp(y):
        yield tr(
            "{y} is always {value}, so there is no variation to explain.",
            y=context.y.label,
            value=amount_of(context.y, y[0]),
        )
    elif not context.config.calibration:
        yield from context.mean.relation(context, result)
    yield from context.wording.quality(context, result)
    if (free := result.free_intercept) and not math.isnan(free.p_value):
        yield (
            tr("The intercept is held at zero, which the data reject ({p}).", p=p_is(free.p_value))
            if free.excludes_zero
            else tr("The intercept is held at zero, which the data allow ({p}).", p=p_is(free.p_value))
        )


def _about_groups(context: SectionContext) -> Iterator[str]:
    assert context.spec.group
    fields = {
        "y": context.y.label,
        "x": context.predictors,
        "group": context.spec.group.label,
        "sizes": all_of(
            (tr("{group} (*n* = {size})", group=each.group, size=whole(each.fit.n)) for each in context.results), 6
        ),
    }
    if shared := all_of(map(context.names.of, context.config.model.shared)):
        yield tr(
            "{y} is fitted against {x} for each {group} at once, with {shared} in common: {sizes}.",
            shared=shared,
            **fields,
        )
    else:
        yield tr("{y} is fitted against {x} separately for each {group}: {sizes}.", **fields)
    if context.failures:
        yield tr("No fit could be found for {groups}.", groups=all_of(context.failures, most=6))


def _between_groups(context: SectionContext) -> Iterator[str]:
    tests = {name: test for name, test in context.analysis.group_tests.items() if test and not math.isnan(test.p_value)}
    if tests:
        if context.untested:
            yield tr("Tests between groups leave out {groups}.", groups=all_of(context.untested, most=6))
        yield from context.mean.group_differences(context, tests)
    elif context.config.model.shared and context.has_sandwich_cov:
        yield tr("With robust errors, the sharing is not tested.")
    elif len(context.results) > 1:
        yield tr("The groups cannot be tested against each other.")
