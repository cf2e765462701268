"""Page one's plain sentences. Each must hold for a flat, falling, curved or transformed fit, and claim no cause."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.curves import Curve
from ..analysis.distributions import Test
from ..analysis.outcome import Outcome
from ..analysis.tracing import finely
from ..document.rounding import proportion_percent, significant, statistic
from ..expressions.syntax import Call
from ..text import counted, listing
from .answers import MOST_COEFFICIENTS, equation
from .subject import Subject
from .wording import (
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

MOST_TURNS_COUNTED = 20


def sentences(subject: Subject, has_equation: bool) -> list[str]:
    if subject.is_grouped:
        return [_about_groups(subject), *group_differences(subject)]
    return [*_opening(subject, has_equation), *_relation(subject, subject.first), *_scatter(subject, subject.first)]


def _opening(subject: Subject, has_equation: bool) -> Iterator[str]:
    rows = counted(subject.fit.n, row_noun(subject.sample))
    if axis := subject.axis:
        x = subject.sample.axis_values
        rows += f", with {axis.label} from {span_of(axis, x.min(), x.max())}"
    if has_equation or subject.fit.p > MOST_COEFFICIENTS:
        yield f"The {subject.noun} is fitted to {rows}."
    else:
        yield f"The {subject.noun} {equation(subject, subject.first)} is fitted to {rows}."


def _is_clear(subject: Subject, p: float) -> bool:
    return p < 1 - subject.config.confidence


def _relation(subject: Subject, outcome: Outcome) -> Iterator[str]:
    fit, y = outcome.fit, subject.y
    if not np.ptp(fit.sample.y[:1000]) and not np.ptp(fit.sample.y):
        yield f"{y.label} is {amount_of(y, fit.sample.y[0])} in every row, so there is no variation to explain."
    elif subject.is_line:
        yield from _slope(subject, outcome)
    elif subject.design and outcome.summary.f_p_value >= 1 - subject.config.confidence:
        rival = "a constant" if fit.model.has_intercept else "zero"
        yield (
            f"These data do not show that the {subject.noun} predicts {y.label} better than {rival} does "
            f"({p_is(outcome.summary.f_p_value)})."
        )
    elif subject.axis:
        yield from _shape(subject, outcome)
    elif subject.design and not fit.is_exact:
        yield _terms(subject, outcome)


def _slope(subject: Subject, outcome: Outcome) -> Iterator[str]:
    slope, x, y = outcome.parameters[-1], subject.roles.predictors[0], subject.y
    interval = subject.rounder.interval(slope.estimate, slope.se, slope.lower, slope.upper)
    if not slope.excludes_zero:
        yield (
            f"These data do not show that it rises or falls: the slope’s {subject.level} interval, "
            f"{with_unit(interval, slope.unit)}, includes zero ({p_is(slope.p_value)})."
        )
        return
    size = with_unit(subject.rounder.value(abs(slope.estimate), slope.se), y.unit)
    step = f"{with_unit('1', x.unit).replace(' ', chr(160))} of {x.label}" if str(x.unit) else f"unit of {x.label}"
    step = "day" if x.is_date else step
    evidence = f" (slope’s {subject.level} interval {interval}; {p_is(slope.p_value)})" if slope.se > 0 else ""
    yield (
        f"Along it, {y.label} {'rises' if slope.estimate > 0 else 'falls'} by {size} for each further {step}{evidence}."
    )
    functions = {each.expression.operation if isinstance(each.expression, Call) else "" for each in (x, y)}
    if functions in ({"log"}, {"log10"}, {"log2"}):
        yield "Without the logarithms this is a power law, and the slope is its exponent."


def _shape(subject: Subject, outcome: Outcome) -> Iterator[str]:
    axis, y, x = subject.axis, subject.y, outcome.fit.sample.axis_values
    assert axis
    grid, means = finely(outcome.fit, x.min(), x.max())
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
        yield f"It turns {turns if turns <= MOST_TURNS_COUNTED else 'many'} times in that range."


def _terms(subject: Subject, outcome: Outcome) -> str:
    y = subject.y.label
    clear = [term_label(outcome.fit, row.name) for row in outcome.anova if _is_clear(subject, row.p_value)]
    unclear = [term_label(outcome.fit, row.name) for row in outcome.anova if not _is_clear(subject, row.p_value)]
    if len(outcome.anova) == 1:
        return (
            f"The mean of {y} is not the same at every level of {subject.predictors} "
            f"({p_is(outcome.anova[0].p_value)})."
            if clear and outcome.fit.model.has_intercept
            else ""
        )
    if not clear:
        return (
            f"Together the terms help to predict {y} ({p_is(outcome.summary.f_p_value)}), but none clearly adds "
            "to the others."
        )
    rest = f"; the data do not show that for {listing(unclear, 'or', 6)}" if unclear else ""
    adds = "adds" if len(clear) == 1 else "each add"
    return f"At the {subject.level} level, {listing(clear, most=6)} {adds} to what the other terms tell of {y}{rest}."


def _scatter(subject: Subject, outcome: Outcome) -> Iterator[str]:
    fit, noun, rows = outcome.fit, subject.noun, f"{row_noun(subject.sample)}s"
    if fit.sample.errors:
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
        spread = f"{rows} scatter about it by {S} = {with_unit(significant(fit.s, 3), subject.y.unit)}"
        share = (
            f"The {noun} accounts for {proportion_percent(fit.r_squared)} of the "
            f"{'weighted ' * (fit.weights is not None)}variation in {subject.y.label} ({R2})"
        )
        has_share = fit.model.has_intercept and math.isfinite(fit.r_squared)
        if fit.weights is None:
            yield f"{share}, and the {spread}." if has_share else f"The {spread}."
        elif has_share:
            yield f"{share}."
    if (free := outcome.free_intercept) and not math.isnan(free.p_value):
        verdict = "reject" if free.excludes_zero else "do not reject"
        yield f"The intercept is held at zero, which the data {verdict} ({p_is(free.p_value)})."


def _about_groups(subject: Subject) -> str:
    assert subject.roles.group
    sizes = listing((f"{each.group} ({each.fit.n:,})" for each in subject.outcomes), most=6)
    what = (
        equation(subject, subject.first)
        if isinstance(subject.fit.model, Curve)
        else f"for {subject.y.label} against {subject.predictors}"
    )
    return (
        f"A {subject.noun} {what} is fitted separately to the {row_noun(subject.sample)}s of each "
        f"{subject.roles.group.label}: {sizes}."
    )


def group_differences(subject: Subject) -> Iterator[str]:
    tests = {name: test for name, test in subject.study.group_tests.items() if test and not math.isnan(test.p_value)}
    if not tests:
        yield (
            "The groups cannot be tested against each other."
            if len(subject.outcomes) > 1
            else "With one group there is nothing to compare."
        )
    elif isinstance(subject.fit.model, Curve):
        differ = [f"{name} ({p_is(test.p_value)})" for name, test in tests.items() if _is_clear(subject, test.p_value)]
        alike = [
            f"{name} ({p_is(test.p_value)})" for name, test in tests.items() if not _is_clear(subject, test.p_value)
        ]
        if differ:
            yield f"The groups differ in {listing(differ)}."
        if alike:
            yield f"The data do not show a difference in {listing(alike, 'or')}."
    else:
        yield from _line_differences(subject, tests.get("equal_slopes"), tests.get("equal_intercepts"))


def _line_differences(subject: Subject, slopes: Test | None, intercepts: Test | None) -> Iterator[str]:
    what = "slopes" if subject.is_line else "coefficients" + ", intercepts aside," * subject.config.model.intercept
    if slopes and _is_clear(subject, slopes.p_value):
        yield f"The {what} differ: {f_is(slopes)}. So the gap between the groups depends on {subject.predictors}."
        return
    if not slopes:
        yield f"Whether the {what} differ cannot be tested."
    else:
        yield f"The data do not show that the {what} differ: {f_is(slopes)}."
    if intercepts:
        verdict = "differ" if _is_clear(subject, intercepts.p_value) else "do not clearly differ"
        yield f"Taken as parallel, the {subject.noun}s {verdict} in height: {f_is(intercepts)}."
