"""The estimates, their tests and intervals, and how well the model fits."""

from collections.abc import Iterator

from ..analysis.fit_results import FitResults
from ..document.nodes import Block, Paragraph, Table
from ..document.rounding import as_given, at_place, p_value, proportion, significant, statistic, whole
from ..text import listing
from .context import SectionContext
from .phrasing.wording import CHI2, R2, F, N, P, S, headed, parameter_labels, t_symbol, value_of

_RELATIONS = {"two-sided": "≠", "greater": ">", "less": "<"}


def parameters(context: SectionContext) -> Iterator[Block]:
    yield _estimates(context)
    yield _goodness(context)
    if context.first.tests:
        yield _tests(context)
    if any(result.fit.is_exact for result in context.results):
        yield Paragraph("An exact fit has no scatter, so whatever divides by the scatter is undefined.", "note")


def _estimates(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        labels = parameter_labels(result.fit)
        for each in result.parameters:
            extras = ["" if value is None else at_place(value, -2) for value in (each.standardized, each.vif)]
            numbers = context.rounder.values(each.estimate, each.se, each.lower, each.upper)
            yield [
                headed(labels[each.name], each.unit),
                *numbers,
                statistic(each.statistic),
                p_value(each.p_value),
                *extras,
            ]

    caption = (
        f"Estimates, with standard errors (SE) and {context.level} confidence intervals. Each {P} tests whether "
        "the parameter is zero."
    )
    header = ["Parameter", "Estimate", "SE", "Lower", "Upper", t_symbol(context.fit), P, "Std.", "VIF"]
    return context.table("parameters", caption, header, rows, " ".join(_notes(context)))


def _notes(context: SectionContext) -> Iterator[str]:
    design, predictors = context.design, context.spec.predictors
    if any(result.parameters[-1].vif is not None for result in context.results):
        yield "Std. is the coefficient in standard deviations; VIF is the variance inflation factor, on centred terms."
    if not design:
        fixed = context.config.model.fixed
        if fixed:
            yield f"Held fixed: {listing(f'{name} = {as_given(value)}' for name, value in fixed.items())}."
        return
    if references := [f"{label} = {level}" for label, level in context.references()]:
        yield f"Levels are measured from {listing(references)}."
    if design.is_centred:
        yield f"Numeric predictors are centred on their means{' in each group' * context.is_grouped}."
    yield from (f"{each.label} counts days from {value_of(each, 0)}." for each in predictors if each.is_date)


def _goodness(context: SectionContext) -> Table:
    fit = context.fit

    def rows(result: FitResults) -> Iterator[list[str]]:
        found = result.summary
        overall = [statistic(found.f), p_value(found.f_p_value)] if context.design else ["", ""]
        chi = (
            ["", ""]
            if found.chi_square is None
            else [statistic(found.chi_square), p_value(found.chi_square_p_value or 0)]
        )
        yield [
            whole(found.n),
            whole(found.df),
            significant(found.s, 3),
            proportion(found.r_squared),
            proportion(found.adj_r_squared),
            *overall,
            *chi,
        ]

    r_squared = R2 if fit.model.has_intercept or not context.design else f"Uncentred {R2}"
    scatter = headed(S, context.y.unit if fit.weights is None else "")
    meaning = "the standard deviation about the fit"
    if fit.weights is not None:
        meaning = "the scatter in error bars" if fit.frame.errors else "the scatter of a row of weight 1"
    caption = (
        f"How well the {context.noun} fits. {S} is {meaning}"
        + f"; {F} tests it against {'a constant' if fit.model.has_intercept else 'zero'}" * bool(context.design)
    )
    note = (
        f"Without an intercept, {R2} is measured from zero and cannot be compared with the usual one."
        if r_squared != R2
        else ""
    )
    table = context.table(
        "goodness",
        f"{caption}.",
        [N, "df", scatter, r_squared, f"Adjusted {R2}", F, P, CHI2, f"{P} of {CHI2}"],
        rows,
        note,
    )
    table.keys -= 1
    return table


def _tests(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        labels, level = parameter_labels(result.fit), 1 - context.config.confidence
        for test in result.tests:
            name, value = labels[test.parameter], as_given(test.value)
            verdict = "rejected" if test.p_value < level else "not rejected" if test.p_value >= level else "no test"
            yield [
                f"{name} = {value}",
                f"{name} {_RELATIONS[test.alternative]} {value}",
                statistic(test.statistic),
                p_value(test.p_value, [round(level, 12)]),
                verdict,
            ]

    header = [
        "Null hypothesis",
        "Alternative",
        t_symbol(context.fit),
        P,
        f"At {as_given(100 * (1 - context.config.confidence), 8)}%",
    ]
    return context.table(
        "tests",
        "Tests against stated values. A hypothesis that is not rejected is not thereby shown to be true.",
        header,
        rows,
    )
