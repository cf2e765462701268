"""Estimates and equations in running text."""

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ...analysis.inference.parameters import Parameter
from ...analysis.results import FitResults
from ...document.inline import italic, styled
from ...document.rounding import p_value
from ...expressions.syntax import SUPERSCRIPTS
from ...text import listing
from ..context import SectionContext
from ..models.contract import FLAT, AnswerLine
from .intervals import statement
from .wording import P, amount_of, digits_to_tell, value_of

MAX_COEFFICIENTS = 7
MAX_IN_A_SENTENCE = 30
MAX_TURNS_COUNTED = 20


def estimates(context: SectionContext, result: FitResults, between: str = " ") -> list[str]:
    labels = context.mean.labels(result.fit)
    return [
        statement(labels[each.name], each, each.unit, context.rounder, context.level, between).text
        for each in context.mean.in_order(result)
    ]


def estimates_by_group(context: SectionContext, between: str) -> str:
    return "; ".join(
        context.of_group(each)
        + (
            f"no estimates, as {FLAT}"
            if each.is_flat
            else listing(estimates(context, each, between), most=MAX_IN_A_SENTENCE)
        )
        for each in context.results
    )


def equation(context: SectionContext, result: FitResults) -> str:
    right = context.mean.equation(context, result)
    # A times sign beside the letter x reads as a second x.
    right = (
        re.sub(f" × (?!10[{SUPERSCRIPTS}])", " · ", right)
        if re.search(f"\\b[xX](?![^\\W{SUPERSCRIPTS}])", right)
        else right
    )
    return styled("equation", f"{context.y.label} = {right}")


def too_many_to_print(context: SectionContext, result: FitResults) -> AnswerLine:
    text = f"{context.of_group(result)}{context.y.label} from {context.predictors}"
    return AnswerLine(text, [f"{result.fit.p} parameters, which the table of estimates lists"])


def qualifiers(context: SectionContext) -> list[str]:
    """What a reader of the numbers alone would otherwise take wrongly."""
    notes = [f"{each.label} in days from {value_of(each, 0)}" for each in context.spec.predictors if each.is_date]
    if (degree := context.config.model.degree) > 1:
        notes.append(f"polynomial of degree {degree}")
    if context.is_weighted:
        notes.append("weighted")
    notes += context.mean.qualifiers(context)
    if subject := context.spec.subject:
        return [*notes, f"standard errors clustered by {subject.label}"]
    return [*notes, *context.wording.qualifiers(context)]


def apa_statement(
    context: SectionContext, opening: str, mark: str, parts: Callable[[FitResults], Iterable[str]]
) -> str:
    """`mark` follows the opening, unless groups make each result a sentence."""
    found = " ".join(context.of_group(result) + "; ".join(parts(result)) + "." for result in context.results)
    notes = f" ({'; '.join(listed)})" if (listed := qualifiers(context)) else ""
    return f"{opening}{notes}{'.' if context.is_grouped else mark} {found}"


def apa_estimates(
    context: SectionContext,
    parameters: list[Parameter],
    name_of: Callable[[Parameter], str],
    test_of: Callable[[Parameter], str],
) -> Iterator[str]:
    for each in parameters[:MAX_IN_A_SENTENCE]:
        estimate, se, lower, upper = context.cells(each)
        details = f", {italic('SE')} = {se}, {context.level} CI [{lower}, {upper}]{test_of(each)}" if each.se else ""
        yield f"{name_of(each)} = {estimate}{details}"
    if parameters[MAX_IN_A_SENTENCE:]:
        yield f"and {len(parameters) - MAX_IN_A_SENTENCE} more"


def without_zero(number: str) -> str:
    return re.sub(r"^(−?)0\.", r"\1.", number)


def apa_p(p: float) -> str:
    return f"{P} < .001" if p < 0.001 else f"{P} > .99" if p > 0.99 else f"{P} = {without_zero(p_value(p))}"


def is_clear(context: SectionContext, p: float) -> bool:
    return p < 1 - context.config.confidence


def course(context: SectionContext, result: FitResults) -> Iterator[str]:
    """How a curved fit runs along its axis."""
    axis, y = context.axis, context.y
    if not (axis and (found := context.plots.course(result.fit))):
        return
    is_rising, turns, grid, means = found
    digits = digits_to_tell(np.abs(means).max(), float(np.ptp(means)), 3)
    if not turns:
        yield (
            f"Over that range its {y.label} {'rises' if is_rising else 'falls'} from "
            f"{value_of(y, means[0], digits)} to {amount_of(y, means[-1], digits)}."
        )
    elif turns == 1:
        at = int(np.argmax(means if is_rising else -means))
        position = amount_of(axis, grid[at], digits_to_tell(grid[at], float(np.ptp(grid)), 3))
        yield (
            f"It is {'highest' if is_rising else 'lowest'} near {axis.label} = {position}, where its {y.label} "
            f"is {amount_of(y, means[at], digits)}."
        )
    else:
        yield f"It turns {turns if turns <= MAX_TURNS_COUNTED else 'many'} times in that range."
