"""A curve in words."""

import re
from collections.abc import Iterator

from ...analysis.fit import Fit
from ...analysis.models.means.curve import Curve
from ...analysis.numerics.distributions import TestResult
from ...analysis.results import FitResults
from ...document.rounding import as_given
from ...text import listing
from ..context import SectionContext
from ..phrasing.estimates import (
    MAX_COEFFICIENTS,
    apa_estimates,
    apa_statement,
    course,
    equation,
    estimates,
    estimates_by_group,
    has_errors,
    is_clear,
    too_many_to_print,
)
from ..phrasing.wording import operand, p_is
from .contract import AnswerLine, MeanWording


class CurveWording(MeanWording):
    group_note = "Each test lets the other parameters differ."
    misfit_advice = "Another curve may suit them better."

    def noun(self, fit: Fit) -> str:
        return "curve" if fit.frame.spec.axis else "model"

    def equation(self, context: SectionContext, result: FitResults) -> str:
        assert isinstance(result.fit.model, Curve)
        return _formula(context, result.fit.model)

    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        texts = estimates(context, result, " = ")
        if result.fit.p > MAX_COEFFICIENTS:
            yield too_many_to_print(context, result)
        elif result.fit.p > 4 or context.is_grouped:
            yield AnswerLine(context.of_group(result) + ", ".join(texts), has_errors=has_errors(*result.parameters))
        else:
            for text, each in zip(texts, result.parameters):
                details = [f"{context.level} interval {context.interval(each)}"] if each.se > 0 else []
                yield AnswerLine(text, details, has_errors=has_errors(each))

    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        return course(context, result)

    def fitted_clause(self, context: SectionContext) -> str:
        return f"The curve {self.subject_of_groups(context)} was fitted"

    def qualifiers(self, context: SectionContext) -> list[str]:
        return [f"{name} held at {as_given(value)}" for name, value in context.config.model.fixed.items()]

    def table_notes(self, context: SectionContext) -> Iterator[str]:
        if fixed := context.config.model.fixed:
            yield f"Held fixed: {listing(f'{name} = {as_given(value)}' for name, value in fixed.items())}."

    def subject_of_groups(self, context: SectionContext) -> str:
        return equation(context, context.results[0])  # it holds names, not one group's numbers

    def group_differences(self, context: SectionContext, tests: dict[str, TestResult]) -> Iterator[str]:
        worded = {f"{name} ({p_is(test.p_value)})": is_clear(context, test.p_value) for name, test in tests.items()}
        if differ := [words for words, differs in worded.items() if differs]:
            yield f"The groups differ in {listing(differ)}."
        if alike := [words for words, differs in worded.items() if not differs]:
            yield f"The data do not show a difference in {listing(alike, 'or')}."

    def plain_result(self, context: SectionContext) -> str:
        gave = "gave, for" if context.is_grouped else "gave"
        return f"A fit of {self.subject_of_groups(context)} {gave} {estimates_by_group(context, ' = ')}"

    def apa_sentence(self, context: SectionContext) -> str:
        def parts(result: FitResults) -> Iterator[str]:
            return apa_estimates(context, result.parameters, lambda each: each.name, lambda each: "")

        return apa_statement(context, self.fitted_clause(context), ":", parts)


def _formula(context: SectionContext, curve: Curve) -> str:
    predictors = context.spec.predictors
    names = {each.name: operand(each) for each in predictors} | {
        name: as_given(value) for name, value in curve.keys.fixed.items()
    }
    names = {"x": operand(predictors[0]), "pi": "π"} | (
        {name: names[name] for name in curve.keys.fixed} if curve.preset else names
    )
    names = {name: f"({text})" if text[0] == "−" else text for name, text in names.items() if name not in curve.names}
    formula = curve.formula.replace("**", "^").replace(" * ", "*")

    def printed(token: re.Match[str]) -> str:
        return {"*": " × ", "-": "−", "^2": "²", "^3": "³"}.get(token[0]) or names.get(
            token[0].strip("`"), token[0].strip("`")
        )

    return re.sub(r"`[^`]+`|\^[23](?![\d.^])|[\d.]+[eE]-?\d+|\w+|[-*]", printed, formula)
