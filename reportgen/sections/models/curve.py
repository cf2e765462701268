"""A curve in words."""

import re
from collections.abc import Iterator, Sequence

from ...analysis.derived.derivation import DerivedValue
from ...analysis.estimator import SHARING
from ...analysis.fit import Fit
from ...analysis.inference.parameters import Parameter
from ...analysis.models.means.curve import Curve
from ...analysis.numerics.distributions import TestResult
from ...analysis.results import FitResults
from ...config.schema import ModelKeys
from ...document.inline import bold
from ...document.language import tr
from ...document.rounding import as_given
from ...text import listing
from ..context import SectionContext
from ..phrasing.estimates import (
    MAX_COEFFICIENTS,
    apa_estimates,
    apa_statement,
    course,
    equation,
    estimates_by_group,
    is_clear,
    too_many_to_print,
)
from ..phrasing.intervals import has_errors, statement
from ..phrasing.wording import capital, operand, owned, p_is
from .contract import FLAT, AnswerLine, MeanWording


class CurveWording(MeanWording):
    is_law = True

    @property
    def group_note(self) -> str:
        return tr("Each test lets the other parameters differ, unless they are shared.")

    @property
    def misfit_advice(self) -> str:
        return tr("Another curve may suit the data better.")

    def noun(self, fit: Fit) -> str:
        return "curve" if fit.frame.spec.axis else "model"

    def equation(self, context: SectionContext, result: FitResults) -> str:
        assert isinstance(result.fit.model, Curve)
        return _formula(context, result.fit.model)

    def answers(self, context: SectionContext) -> Iterator[AnswerLine]:
        first, shared = context.results[0], context.config.model.shared
        if common := [each for each in first.parameters if each.name in shared and not context.fitted[0].is_flat]:
            yield from (line._replace(text=f"All groups: {line.text}") for line in _lines(context, common))
        yield from super().answers(context)

    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        own, owner = [each for each in result.parameters if each.name not in context.config.model.shared], result.group
        count = context.config.model.count
        if result.is_flat:
            yield AnswerLine(owned(owner, FLAT) if owner else capital(FLAT))
        elif count:
            for suffix in map(str, range(1, count + 1)):
                of_peak = [
                    [each for each in kind if re.sub(r"^\D+", "", each.name) == suffix] for kind in (own, result.quoted)
                ]
                yield from _one_line(context, owner, *of_peak)
        elif len(own) > MAX_COEFFICIENTS:
            yield too_many_to_print(context, result)
        elif len(own) > 4 or context.is_grouped:
            yield from _one_line(context, owner, own, result.quoted)
        else:
            yield from _lines(context, [*own, *result.quoted])

    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        return iter(()) if result.is_flat else course(context, result)

    def description(self, context: SectionContext) -> str:
        return tr("The model was {equation}.", equation=equation(context, context.results[0]))

    def qualifiers(self, context: SectionContext) -> list[str]:
        keys = context.config.model
        held = [f"{name} held at {as_given(value)}" for name, value in keys.fixed.items()]
        return [*held, *_bounds(keys), *([f"{listing(keys.shared)} shared"] if keys.shared else [])]

    def table_notes(self, context: SectionContext) -> Iterator[str]:
        if fixed := context.config.model.fixed:
            yield f"Held fixed: {listing(f'{name} = {as_given(value)}' for name, value in fixed.items())}."
        if bounds := list(_bounds(context.config.model)):
            yield f"Bounds: {listing(bounds)}."
        if shared := context.config.model.shared:
            yield f"All groups share {listing(shared)}."

    def group_differences(self, context: SectionContext, tests: dict[str, TestResult]) -> Iterator[str]:
        tests = dict(tests)
        if sharing := tests.pop(SHARING, None):
            shared, p = listing(context.config.model.shared), p_is(sharing.p_value)
            yield (
                bold(f"The data reject sharing {shared} ({p}): separate fits do better.")
                if is_clear(context, sharing.p_value)
                else f"The data do not reject sharing {shared} ({p})."
            )
        worded = {f"{name} ({p_is(test.p_value)})": is_clear(context, test.p_value) for name, test in tests.items()}
        if differ := [words for words, differs in worded.items() if differs]:
            yield f"The groups differ in {listing(differ)}."
        if alike := [words for words, differs in worded.items() if not differs]:
            yield f"The data do not show a difference in {listing(alike, 'or')}."

    def group_hypothesis(self, context: SectionContext, name: str) -> str:
        return super().group_hypothesis(context, listing(context.config.model.shared) if name == SHARING else name)

    def plain_result(self, context: SectionContext, notes: str) -> str:
        model, found = equation(context, context.results[0]), estimates_by_group(context, " = ")
        return tr("A fit of {equation} gave {estimates} ({notes}).", equation=model, estimates=found, notes=notes)

    def apa_sentence(self, context: SectionContext) -> str:
        def parts(result: FitResults) -> Iterator[str]:
            found = apa_estimates(context, result.parameters, lambda each: each.name, lambda each: "")
            return iter([FLAT]) if result.is_flat else found

        return apa_statement(context, self.description(context)[:-1], ":", parts)


def _bounds(keys: ModelKeys) -> Iterator[str]:
    for name, ends in keys.bounds.items():
        yield from (
            f"{name} {sign} {as_given(end)}" for sign, end in (("≥", ends.min), ("≤", ends.max)) if end is not None
        )


def _lines(context: SectionContext, values: Sequence[Parameter | DerivedValue]) -> Iterator[AnswerLine]:
    for each in values:
        text, details, shows_errors = statement(each.name, each, each.unit, context.rounder, context.level)
        yield AnswerLine(text, details, has_errors=shows_errors)


def _one_line(
    context: SectionContext,
    owner: str | None,
    values: Sequence[Parameter | DerivedValue],
    lesser: Sequence[Parameter | DerivedValue],
) -> Iterator[AnswerLine]:
    if values:
        text, details = (
            ", ".join(line.text for line in _lines(context, values)),
            [line.text for line in _lines(context, lesser)],
        )
        yield AnswerLine(owned(owner, text), details, has_errors=has_errors(*values, *lesser))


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
