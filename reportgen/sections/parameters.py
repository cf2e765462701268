"""The estimates, their tests and intervals, and how well the model fits."""

from collections.abc import Iterator

from ..analysis.results import FitResults
from ..document.nodes import Block, Paragraph, Table
from ..document.rounding import as_given, at_place, p_value, statistic
from ..text import listing
from .context import SectionContext
from .phrasing.intervals import lopsided_note, zero_test
from .phrasing.wording import P, degrees, headed

MAX_FAILURES_EXPLAINED = 6
_RELATIONS = {"two-sided": "≠", "greater": ">", "less": "<"}


def parameters(context: SectionContext) -> Iterator[Block]:
    yield _estimates(context)
    yield from context.mean.tables(context)
    for group, failure in list(context.failures.items())[:MAX_FAILURES_EXPLAINED]:
        yield Paragraph(f"{group} has no estimates. {failure.error}", "note")
    if more := list(context.failures)[MAX_FAILURES_EXPLAINED:]:
        yield Paragraph(f"Nor could {listing(more, 'or', most=100)} be fitted.", "note")
    yield context.wording.goodness(context)
    if context.config.tests:
        yield _tests(context)
    if any(result.fit.is_exact for result in context.results):
        yield Paragraph("An exact fit has no scatter, so whatever divides by the scatter is undefined.", "note")


def _estimates(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        labels = context.mean.labels(result.fit)
        for each in result.parameters:
            extras = ["" if value is None else at_place(value, -2) for value in (each.standardized, each.vif)]
            numbers = context.cells(each)
            yield [
                headed(labels[each.name], each.unit),
                *numbers,
                degrees(each.df),
                *zero_test(each),
                *extras,
            ]

    header = ["Parameter", "Estimate", "SE", "Lower", "Upper", "df", context.t_symbol, P, "Std.", "VIF"]
    notes = [
        *context.mean.table_notes(context),
        *([f"Errors and df are by {context.spec.subject.label}."] if context.spec.subject else []),
        *lopsided_note(each for own in context.results for each in own.parameters),
    ]
    table = context.table("parameters", "", header, rows, " ".join(notes))
    table.caption = (
        f"Estimates, with standard errors (SE) and {context.level} confidence intervals."
        if "SE" in table.header
        else f"Estimates, with {context.level} confidence intervals."
    )
    table.caption += f" Each {P} tests whether the parameter is zero." if P in table.header else ""
    return table


def _tests(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        labels, level = context.mean.labels(result.fit), 1 - context.config.confidence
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
        context.t_symbol,
        P,
        f"At {as_given(100 * (1 - context.config.confidence), 8)}%",
    ]
    return context.table(
        "tests",
        "Tests against stated values. A hypothesis that is not rejected is not thereby shown to be true.",
        header,
        rows,
    )
