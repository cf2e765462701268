"""Page one's plain sentences. Each must hold for a flat, falling, curved or transformed fit, and claim no cause."""

import math
from collections.abc import Iterator

import numpy as np

from ...analysis.fit_results import FitResults
from ...analysis.models.curve import Curve
from ...analysis.numerics.distributions import TestResult
from ...analysis.plotdata.curve_grid import fine_grid
from ...document.rounding import proportion_percent, significant, statistic
from ...expressions.syntax import Call
from ...text import counted, listing
from ..context import SectionContext
from ..phrasing.wording import (
    CHI2,
    R2,
    S,
    amount_of,
    digits_to_tell,
    f_is,
    p_is,
    row_noun,
    span_of,
    term_label,
    value_of,
    with_unit,
)
from .answers import MAX_COEFFICIENTS, equation

MAX_TURNS_COUNTED = 20


def sentences(context: SectionContext, has_equation: bool) -> list[str]:
    if context.is_grouped:
        return [_about_groups(context), *group_differences(context)]
    return [*_opening(context, has_equation), *_relation(context, context.first), *_scatter(context, context.first)]


def _opening(context: SectionContext, has_equation: bool) -> Iterator[str]:
    rows = counted(context.fit.n, row_noun(context.frame))
    if axis := context.axis:
        x = context.frame.axis_values
        rows += f", with {axis.label} from {span_of(axis, x.min(), x.max())}"
    if has_equation or context.fit.p > MAX_COEFFICIENTS:
        yield f"The {context.noun} is fitted to {rows}."
    else:
        yield f"The {context.noun} {equation(context, context.first)} is fitted to {rows}."


def _is_clear(context: SectionContext, p: float) -> bool:
    return p < 1 - context.config.confidence


def _relation(context: SectionContext, result: FitResults) -> Iterator[str]:
    fit, y = result.fit, context.y
    if not np.ptp(fit.frame.y[:1000]) and not np.ptp(fit.frame.y):
        yield f"{y.label} is {amount_of(y, fit.frame.y[0])} in every row, so there is no variation to explain."
    elif context.is_line:
        yield from _slope(context, result)
    elif context.design and result.summary.f_p_value >= 1 - context.config.confidence:
        rival = "a constant" if fit.model.has_intercept else "zero"
        yield (
            f"These data do not show that the {context.noun} predicts {y.label} better than {rival} does "
            f"({p_is(result.summary.f_p_value)})."
        )
    elif context.axis:
        yield from _shape(context, result)
    elif context.design and not fit.is_exact:
        yield _terms(context, result)


def _slope(context: SectionContext, result: FitResults) -> Iterator[str]:
    slope, x, y = result.parameters[-1], context.spec.predictors[0], context.y
    interval = context.rounder.interval(slope.estimate, slope.se, slope.lower, slope.upper)
    if not slope.excludes_zero:
        yield (
            f"These data do not show that it rises or falls: the slope’s {context.level} interval, "
            f"{with_unit(interval, slope.unit)}, includes zero ({p_is(slope.p_value)})."
        )
        return
    size = with_unit(context.rounder.value(abs(slope.estimate), slope.se), y.unit)
    step = f"{with_unit('1', x.unit).replace(' ', chr(160))} of {x.label}" if str(x.unit) else f"unit of {x.label}"
    step = "day" if x.is_date else step
    evidence = f" (slope’s {context.level} interval {interval}; {p_is(slope.p_value)})" if slope.se > 0 else ""
    yield (
        f"Along it, {y.label} {'rises' if slope.estimate > 0 else 'falls'} by {size} for each further {step}{evidence}."
    )
    functions = {each.expression.operation if isinstance(each.expression, Call) else "" for each in (x, y)}
    if functions in ({"log"}, {"log10"}, {"log2"}):
        yield "Without the logarithms this is a power law, and the slope is its exponent."


def _shape(context: SectionContext, result: FitResults) -> Iterator[str]:
    axis, y, x = context.axis, context.y, result.fit.frame.axis_values
    assert axis
    grid, means = fine_grid(result.fit, x.min(), x.max())
    steps = np.diff(means)
    signs = np.sign(steps[np.abs(steps) > max(1e-9 * np.ptp(means), 1e-14 * np.abs(means).max())])
    if not len(signs) or not np.isfinite(means).all():
        return
    turns = np.count_nonzero(np.diff(signs))
    digits = digits_to_tell(np.abs(means).max(), float(np.ptp(means)), 3)
    if not turns:
        yield (
            f"Over that range its {y.label} {'rises' if signs[0] > 0 else 'falls'} from "
            f"{value_of(y, means[0], digits)} to {amount_of(y, means[-1], digits)}."
        )
    elif turns == 1:
        at = int(np.argmax(signs[0] * means))
        position = amount_of(axis, grid[at], digits_to_tell(grid[at], float(np.ptp(grid)), 3))
        yield (
            f"It is {'highest' if signs[0] > 0 else 'lowest'} near {axis.label} = {position}, where its {y.label} "
            f"is {amount_of(y, means[at], digits)}."
        )
    else:
        yield f"It turns {turns if turns <= MAX_TURNS_COUNTED else 'many'} times in that range."


def _terms(context: SectionContext, result: FitResults) -> str:
    y = context.y.label
    clear = [term_label(result.fit, row.name) for row in result.anova if _is_clear(context, row.p_value)]
    unclear = [term_label(result.fit, row.name) for row in result.anova if not _is_clear(context, row.p_value)]
    if len(result.anova) == 1:
        return (
            f"The mean of {y} is not the same at every level of {context.predictors} ({p_is(result.anova[0].p_value)})."
            if clear and result.fit.model.has_intercept
            else ""
        )
    if not clear:
        return (
            f"Together the terms help to predict {y} ({p_is(result.summary.f_p_value)}), but none clearly adds "
            "to the others."
        )
    rest = f"; the data do not show that for {listing(unclear, 'or', 6)}" if unclear else ""
    adds = "adds" if len(clear) == 1 else "each add"
    return f"At the {context.level} level, {listing(clear, most=6)} {adds} to what the other terms tell of {y}{rest}."


def _scatter(context: SectionContext, result: FitResults) -> Iterator[str]:
    fit, noun, rows = result.fit, context.noun, f"{row_noun(context.frame)}s"
    if fit.frame.errors:
        yield (
            f"Against the error bars, the scatter gives {CHI2} = {statistic(fit.rss)} on "
            f"{counted(fit.df, 'degree')} of freedom."
        )
    elif fit.is_exact:
        yield (
            f"The {rows} fit the {noun} exactly, so there is no scatter from which to estimate an uncertainty, "
            "and the tests are undefined."
        )
    else:
        spread = f"{rows} scatter about it by {S} = {with_unit(significant(fit.s, 3), context.y.unit)}"
        share = (
            f"The {noun} accounts for {proportion_percent(fit.r_squared)} of the "
            f"{'weighted ' * (fit.weights is not None)}variation in {context.y.label} ({R2})"
        )
        has_share = fit.model.has_intercept and math.isfinite(fit.r_squared)
        if fit.weights is None:
            yield f"{share}, and the {spread}." if has_share else f"The {spread}."
        elif has_share:
            yield f"{share}."
    if (free := result.free_intercept) and not math.isnan(free.p_value):
        verdict = "reject" if free.excludes_zero else "do not reject"
        yield f"The intercept is held at zero, which the data {verdict} ({p_is(free.p_value)})."


def _about_groups(context: SectionContext) -> str:
    assert context.spec.group
    sizes = listing((f"{each.group} ({each.fit.n:,})" for each in context.results), most=6)
    what = (
        equation(context, context.first)
        if isinstance(context.fit.model, Curve)
        else f"for {context.y.label} against {context.predictors}"
    )
    return (
        f"A {context.noun} {what} is fitted separately to the {row_noun(context.frame)}s of each "
        f"{context.spec.group.label}: {sizes}."
    )


def group_differences(context: SectionContext) -> Iterator[str]:
    tests = {name: test for name, test in context.analysis.group_tests.items() if test and not math.isnan(test.p_value)}
    if not tests:
        yield (
            "The groups cannot be tested against each other."
            if len(context.results) > 1
            else "With one group there is nothing to compare."
        )
    elif isinstance(context.fit.model, Curve):
        differ = [f"{name} ({p_is(test.p_value)})" for name, test in tests.items() if _is_clear(context, test.p_value)]
        alike = [
            f"{name} ({p_is(test.p_value)})" for name, test in tests.items() if not _is_clear(context, test.p_value)
        ]
        if differ:
            yield f"The groups differ in {listing(differ)}."
        if alike:
            yield f"The data do not show a difference in {listing(alike, 'or')}."
    else:
        yield from _line_differences(context, tests.get("equal_slopes"), tests.get("equal_intercepts"))


def _line_differences(
    context: SectionContext, slopes: TestResult | None, intercepts: TestResult | None
) -> Iterator[str]:
    what = "slopes" if context.is_line else "coefficients" + ", intercepts aside," * context.config.model.intercept
    if slopes and _is_clear(context, slopes.p_value):
        yield f"The {what} differ: {f_is(slopes)}. So the gap between the groups depends on {context.predictors}."
        return
    if not slopes:
        yield f"Whether the {what} differ cannot be tested."
    else:
        yield f"The data do not show that the {what} differ: {f_is(slopes)}."
    if intercepts:
        verdict = "differ" if _is_clear(context, intercepts.p_value) else "do not clearly differ"
        yield f"Taken as parallel, the {context.noun}s {verdict} in height: {f_is(intercepts)}."
