"""Write estimates and equations in running text, in plain and in APA style."""

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ...analysis.fit import Fit
from ...analysis.inference.estimates import Estimate, Parameter
from ...analysis.inference.parameters import AnovaRow
from ...analysis.numerics.distributions import TestResult
from ...analysis.plotdata.curves import course_of
from ...analysis.results import FitResults
from ...document.inline import has_styles, plain, styled
from ...document.language import all_of, clauses, numbers, tr, trn
from ...document.rounding import Rounder, as_given, p_value, statistic, whole
from ...document.typography import Named, named
from ...expressions.syntax import SUPERSCRIPTS
from ..context import MeanWording, SectionContext
from .intervals import AnswerLine, statement
from .names import Names
from .wording import N, P, amount_of, digits_to_tell, headed, owned, value_of, with_unit_in_brackets

MAX_COEFFICIENTS = 7
MAX_IN_A_SENTENCE = 30


def estimate_line(context: SectionContext, label: str, found: Estimate, unit: object = "") -> AnswerLine:
    return statement(label, found, unit, context.rounder, context.level)


def estimates(context: SectionContext, result: FitResults, between: str, rounder: Rounder | None = None) -> list[str]:
    """State each parameter of a fit, with `between` separating its name from its value."""
    in_table = context.mean.in_table_order(result.fit, result.parameters)
    ordered = in_table[::-1] if result.fit.model.is_line else in_table  # a slope matters more than its intercept
    return [
        statement(context.names.of(each.name), each, each.unit, rounder or context.rounder, context.level, between).text
        for each in ordered
    ]


def estimates_by_group(context: SectionContext, between: str = " = ") -> str:
    def listed(result: FitResults) -> str:
        if result.is_flat:
            return tr("no estimates")
        return all_of(estimates(context, result, between), most=MAX_IN_A_SENTENCE)

    return clauses(
        tr("{estimates} for {group}", estimates=listed(each), group=each.group) if each.group else listed(each)
        for each in context.results
    )


def parameter_cells(
    names: Names, wording: MeanWording, fit: Fit, parameters: list[Parameter]
) -> Iterator[tuple[Named, Parameter]]:
    """Yield each parameter, in table order, after the cell that names it."""
    spellings = wording.spellings(fit)
    for each in wording.in_table_order(fit, parameters):
        label, key = names.result(each.name, is_statistic=False), spellings.get(each.name, each.name)
        yield named(with_unit_in_brackets(label, each.unit), headed(key, each.unit)), each


def is_tested_against_zero(context: SectionContext, fit: Fit) -> bool:
    """Tell whether to print tests against zero, which suit a line's intercept but not a curve's EC₅₀."""
    return bool(context.spec.predictors) and (context.is_textbook or fit.model.is_linear)


def as_reported(context: SectionContext, test: TestResult) -> TestResult:
    """Restate an F(k, ∞) test as the χ²(k) that a laboratory knows, unless the report is in textbook style."""
    return test if context.is_textbook else test.as_chi_square()


def with_dots(text: str, expression: str) -> str:
    """Replace × with · in `text`, a part of `expression`, if that has a letter x for × to be mistaken for."""
    has_x = re.search(f"\\b[xX](?![^\\W{SUPERSCRIPTS}₀-₉])", plain(expression))
    return re.sub(f" × (?!10[{SUPERSCRIPTS}])", " · ", text) if has_x else text


def equation(context: SectionContext, result: FitResults) -> str:
    left, right = context.mean.equation(context, result)
    text = f"{left} = {with_dots(right, right)}"
    return text if has_styles(text) else styled("equation", text)


def qualifiers(context: SectionContext) -> list[str]:
    """Return short notes, such as "weighted fit", without which a reader would misread the numbers."""
    dates = (each for each in context.spec.predictors if each.is_date)
    notes = [tr("{x} in days from {date}", x=each.label, date=value_of(each, 0)) for each in dates]
    if (degree := context.config.model.degree) > 1:
        notes.append(tr("polynomial of degree {degree}", degree=whole(degree)))
    return [*notes, *context.mean.qualifiers(context), *qualifiers_of_estimator(context)]


def qualifiers_of_estimator(context: SectionContext) -> list[str]:
    weighted = [tr("weighted fit")] if context.is_weighted else []
    if subject := context.spec.subject:
        own = context.wording.qualifiers(context) if context.family or context.spec.random else []
        return [*weighted, *own, tr("standard errors clustered by {subject}", subject=subject.label)]
    return [*weighted, *context.wording.qualifiers(context)]


def apa_results(context: SectionContext, parts: Callable[[FitResults], Iterable[str]]) -> str:
    """Join every group's results in APA style, leaving the last full stop to the caller."""
    return ". ".join(owned(result.group, clauses(parts(result))) for result in context.results)


def apa_estimates(
    context: SectionContext,
    parameters: list[Parameter],
    name_of: Callable[[Parameter], str],
    test_of: Callable[[Parameter], str],
) -> Iterator[str]:
    for each in parameters[:MAX_IN_A_SENTENCE]:
        estimate, se, lower, upper = context.cells(each)
        error = tr("*SE* = {se}", se=se) if se else ""
        interval = tr("{level} CI [{ends}]", level=context.level, ends=numbers([lower, upper]))
        details = [error, interval, test_of(each)] if each.se else []
        yield ", ".join([f"{name_of(each)} = {estimate}", *filter(None, details)])
    if more := len(parameters[MAX_IN_A_SENTENCE:]):
        yield trn("and {count} more", "and {count} more", more)


def without_zero(number: str) -> str:
    """Drop the zero before a decimal point, as APA style asks."""
    return re.sub(r"^(−?)0(?=\.)", r"\1", number)


def apa_p(p: float) -> str:
    if p < 0.001 or p > 0.99:
        sign, bound = ("<", 0.001) if p < 0.001 else (">", 0.99)
        return f"{P} {sign} {without_zero(as_given(bound))}"
    return f"{P} = {without_zero(p_value(p))}"


def is_clear(context: SectionContext, p: float) -> bool:
    """Tell whether `p` is significant at the report's confidence level."""
    return p < 1 - context.config.confidence


def course(context: SectionContext, result: FitResults) -> Iterator[str]:
    """Say whether a curved fit rises, falls or turns once along its axis. Say nothing if it turns more often."""
    axis, y = context.axis, context.y
    if not (axis and (found := course_of(result.fit))):
        return
    is_rising, turns, grid, means = found
    digits = digits_to_tell(np.abs(means).max(), float(np.ptp(means)), 3)
    if not turns:
        ends = {"y": y.label, "first": value_of(y, means[0], digits), "last": amount_of(y, means[-1], digits)}
        yield (
            tr("Over the range of the data, the fitted {y} rises from {first} to {last}.", **ends)
            if is_rising
            else tr("Over the range of the data, the fitted {y} falls from {first} to {last}.", **ends)
        )
    elif turns == 1:
        at = int(np.argmax(means if is_rising else -means))
        width = float(np.ptp(grid[np.abs(means - means[at]) < np.ptp(means) / 2]))
        digits_of_x = max(digits_to_tell(grid[at], float(np.ptp(grid)), 3), digits_to_tell(grid[at], width, 2))
        position = amount_of(axis, grid[at], digits_of_x)
        turn = {"y": y.label, "value": amount_of(y, means[at], digits), "x": axis.label, "position": position}
        yield (
            tr("The fitted {y} has a maximum of {value} near {x} = {position}.", **turn)
            if is_rising
            else tr("The fitted {y} has a minimum of {value} near {x} = {position}.", **turn)
        )


def sample_size(context: SectionContext) -> str:
    size = context.frame.observations if context.frame.is_tallied else context.frame.size
    if context.frame.bins:
        return trn("*n* = {count} bin", "*n* = {count} bins", size)
    if context.frame.replicates is not None:
        return trn("*n* = {count} mean", "*n* = {count} means", size)
    return tr("*n* = {size} in all", size=whole(size)) if context.is_grouped else f"{N} = {whole(size)}"


def telling_terms(context: SectionContext, rows: list[AnovaRow]) -> list[AnovaRow]:
    """Drop the tests of terms that lie inside a clear product, since their effects depend on something else."""
    powers = {term.name: {*term.powers} for term in context.spec.terms}
    clear = [powers[row.name] for row in rows if is_clear(context, row.p_value)]
    return [row for row in rows if not any(powers[row.name] < each for each in clear)]


def terms_scale(context: SectionContext) -> str:
    """Name what a linear model's terms add up to: y, or y through the link."""
    link = context.results[0].fit.model.link
    return f"{link.name}({context.y.label})" if link else context.y.label


def chi_square_of(result: FitResults) -> Iterator[str]:
    """State χ², if the fit has error bars to measure it by."""
    if result.fit.frame.errors and result.fit.df:
        yield trn(
            "The fit has *χ*² = {chi_square} on {count} degree of freedom.",
            "The fit has *χ*² = {chi_square} on {count} degrees of freedom.",
            result.fit.df,
            chi_square=statistic(result.summary.rss),
        )


def shared_errors_left_out(context: SectionContext) -> str:
    """Say that some estimates rest on the scatter alone, if there are systematic errors or uncertain constants too."""
    shared = all_of(
        [*map(context.names.column, context.part.systematics), *map(context.names.of, context.part.shifting)]
    )
    return shared and tr("These leave out the uncertainty that all points share, from {names}.", names=shared)
