"""Write page one's paragraph. It must hold for a flat, falling, curved or transformed fit, and claim no cause."""

import math
from collections.abc import Iterator

import numpy as np

from ...document.language import all_of, tr, tr_noop, trn
from ...document.rounding import whole
from ..context import SectionContext
from ..phrasing.estimates import MAX_COEFFICIENTS, equation
from ..phrasing.wording import amount_of, p_is, span_of

# By whether there is one x to give the range of, and whether the equation is still to be given.
_OPENINGS = {
    (True, True): tr_noop("The fit to {points}, with {x} from {range}, is {equation}."),
    (True, False): tr_noop("The fit uses {points}, with {x} from {range}."),
    (False, True): tr_noop("The fit to {points} is {equation}."),
    (False, False): tr_noop("The fit uses {points}."),
}


def opening(context: SectionContext, has_equation: bool) -> Iterator[str]:
    """Say what is fitted to what. `has_equation` means that the answer or a line below it shows the model."""
    if context.is_grouped:
        yield from _about_groups(context)
        return
    if context.frame.bins:  # the histogram's own sentence gives the events and the bins
        yield from [] if has_equation else [tr("The fit is {equation}.", equation=equation(context, context.only))]
        return
    if not context.spec.predictors:
        yield trn(
            "The result rests on {count} reading.", "The result rests on {count} readings.", context.frame.observations
        )
        return
    only, size, axis = context.only, context.frame.observations, context.axis
    has_numbers = not all(each.levels for each in context.spec.predictors)
    if context.frame.replicates is None:
        fields = {"points": trn("{count} point", "{count} points", size)}
    else:
        fields = {"points": trn("{count} mean", "{count} means", size)}
    if axis:
        values, scale = context.frame.axis_values, context.plots.scales[0]
        axis, values = (
            (scale.variable, scale.base ** np.array([values.min(), values.max()])) if scale.base else (axis, values)
        )
        fields |= {"x": axis.label, "range": span_of(axis, values.min(), values.max())}
    if has_numbers and not (has_equation or only.fit.is_separated or only.fit.p > MAX_COEFFICIENTS):
        fields["equation"] = equation(context, only)
    yield tr(_OPENINGS["x" in fields, "equation" in fields], **fields)


def about_the_fit(context: SectionContext) -> Iterator[str]:
    yield from context.wording.meaning(context)
    if context.is_grouped:
        yield from _between_groups(context)
        return
    result, y = context.only, context.frame.y
    if not np.ptp(y[:1000]) and not np.ptp(y) and context.spec.predictors:
        yield tr(
            "{y} is always {value}, so there is no variation to explain.",
            y=context.y.label,
            value=amount_of(context.y, y[0]),
        )
    elif not context.is_answered:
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
            (
                tr("{group} (*n* = {size})", group=each.group, size=whole(each.fit.frame.observations))
                for each in context.results
            ),
            6,
        ),
    }
    if not context.spec.predictors:
        yield tr("The mean of {y} is taken for each {group}: {sizes}.", **fields)
    elif shared := all_of(map(context.names.of, context.config.model.shared)):
        yield tr(
            "{y} is fitted against {x}, with {shared} common to all groups. The groups, by {group}, are {sizes}.",
            shared=shared,
            **fields,
        )
    else:
        yield tr("{y} is fitted against {x} separately for each {group}: {sizes}.", **fields)


def _between_groups(context: SectionContext) -> Iterator[str]:
    tests = {name: test for name, test in context.part.group_tests.items() if test and not math.isnan(test.p_value)}
    if tests:
        if flat := [group for group in context.untested if group not in context.failures]:
            yield tr("Tests between groups leave out {groups}.", groups=all_of(flat, most=6))
        yield from context.mean.group_differences(context, tests)
    elif len(context.results) > 1 and not (context.part.joint or context.spec.is_precision_study):
        yield tr("The groups cannot be tested against each other.")
