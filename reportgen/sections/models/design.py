"""A linear model in words."""

import math
from collections.abc import Iterator

from ...analysis.fit import Fit, LinearizedFit
from ...analysis.inference.parameters import Parameter
from ...analysis.models.means.basis import NUMERIC, Factor
from ...analysis.models.means.design import Design
from ...analysis.numerics.distributions import TestResult
from ...analysis.results import FitResults
from ...data.variables import Variable
from ...document.inline import italic
from ...document.language import tr
from ...document.rounding import Rounder, as_given, statistic, superscript
from ...expressions.syntax import Call
from ...text import listing
from ..context import SectionContext
from ..phrasing.estimates import (
    MAX_COEFFICIENTS,
    MAX_IN_A_SENTENCE,
    apa_estimates,
    apa_p,
    apa_statement,
    course,
    equation,
    estimates,
    estimates_by_group,
    is_clear,
    too_many_to_print,
)
from ..phrasing.intervals import has_errors
from ..phrasing.wording import degrees, digits_to_tell, f_is, operand, p_is, term_label, value_of, with_unit
from .contract import AnswerLine, MeanWording

MAX_ROUNDING_ERROR = 0.5  # of the printed equation, in standard errors


class DesignWording(MeanWording):
    @property
    def open_advice(self) -> str:
        return tr("Add points, over a wider range.")

    def noun(self, fit: Fit) -> str:
        return "line" if design_of(fit).is_line else "curve" if fit.frame.spec.axis else "model"

    def predictors(self, fit: Fit) -> list[Variable]:
        return fit.frame.spec.predictors if design_of(fit).is_line else super().predictors(fit)

    def labels(self, fit: Fit) -> dict[str, str]:
        design = design_of(fit)
        labels = [
            " × ".join(factor_label(design, factor, False) for factor in column) or "intercept"
            for column in design.columns
        ]
        return dict(
            zip(design.names, labels if len(set(labels)) == len(labels) and not design.is_line else design.names)
        )

    def in_a_sentence(self, fit: Fit, name: str) -> str:
        label = self.labels(fit)[name]
        return f"the {label}" if label in ("slope", "intercept") else f"the coefficient of {label}"

    def in_order(self, result: FitResults) -> list[Parameter]:
        return result.parameters[::-1] if design_of(result.fit).is_line else result.parameters

    def equation(self, context: SectionContext, result: FitResults) -> str:
        return _sum(context, result)

    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        if result.fit.p > MAX_COEFFICIENTS:
            yield too_many_to_print(context, result)
            return
        details = estimates(context, result) if result.fit.p <= 4 else []
        text = context.of_group(result) + equation(context, result)
        yield AnswerLine(text, details, has_errors=bool(details) and has_errors(*result.parameters), is_equation=True)

    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if is_line(context):
            yield from _slope(context, result)
        elif (overall := context.wording.overall_p_value(result)) >= 1 - context.config.confidence:
            rival = "a constant" if context.has_intercept else "zero"
            yield (
                f"These data do not show that the {context.noun} predicts {context.y.label} better than {rival} does "
                f"({p_is(overall)})."
            )
        elif context.axis:
            yield from course(context, result)
        elif result.anova and not result.fit.is_exact:
            yield _terms(context, result)

    def description(self, context: SectionContext) -> str:
        degree = context.config.model.degree
        options = [*([f"a polynomial of degree {degree}"] if degree > 1 else []), *_options(context)]
        return f"{_regression(context)}, with {listing(options)}." if options else f"{_regression(context)}."

    def qualifiers(self, context: SectionContext) -> list[str]:
        levels = (f"levels of {label} measured from {level}" for label, level in _references(context))
        return [*_options(context), *levels]

    def table_notes(self, context: SectionContext) -> Iterator[str]:
        if any(result.parameters[-1].vif is not None for result in context.results):
            yield "Std. is the coefficient in standard deviations;"
            yield "VIF is the variance inflation factor, on centred terms."
        if references := [f"{label} = {level}" for label, level in _references(context)]:
            yield f"Levels are measured from {listing(references)}."
        if context.config.model.center:
            yield f"Numeric predictors are centred on their means{' in each group' if context.is_grouped else ''}."
        dates = (each for each in context.spec.predictors if each.is_date)
        yield from (f"{each.label} counts days from {value_of(each, 0)}." for each in dates)

    def group_differences(self, context: SectionContext, tests: dict[str, TestResult]) -> Iterator[str]:
        return _line_differences(context, tests.get("equal_slopes"), tests.get("equal_intercepts"))

    def group_hypothesis(self, context: SectionContext, name: str) -> str:
        if name == "equal_intercepts":
            return "Equal intercepts, if parallel"
        return "Equal slopes" if is_line(context) else "Equal coefficients, intercepts aside"

    def plain_result(self, context: SectionContext, notes: str) -> str:
        opening = f"A fit of {context.y.label} against {_listed_terms(context)}"
        if is_line(context):
            return f"{opening} gave {estimates_by_group(context, ' = ')} ({notes})."
        # "Weight = −3.18" would seem to give the weight, not its coefficient.
        return f"{opening} gave these coefficients: {estimates_by_group(context, ' ')} ({notes})."

    def apa_sentence(self, context: SectionContext) -> str:
        def parts(result: FitResults) -> Iterator[str]:
            fit, labels = result.fit, self.labels(result.fit)

            def test(each: Parameter) -> str:
                if each.is_lopsided:
                    return ""
                df = f"({degrees(each.df or fit.df)})" if math.isfinite(fit.test_df) else ""
                return f", {context.t_symbol}{df} = {statistic(each.statistic)}, {apa_p(each.p_value)}"

            yield from context.wording.apa_overall(result)
            yield from apa_estimates(
                context,
                result.parameters[context.has_intercept :],
                lambda each: italic("b") if is_line(context) else f"{labels[each.name]}, {italic('b')}",
                test,
            )

        return apa_statement(context, _regression(context), ",", parts)


def design_of(fit: Fit) -> Design:
    assert isinstance(fit.model, Design)
    return fit.model


def is_line(context: SectionContext) -> bool:
    return all(isinstance(result.fit.model, Design) and result.fit.model.is_line for result in context.results)


def _listed_terms(context: SectionContext) -> str:
    terms = (term_label(context.spec, each.name) for each in context.spec.terms if not each.is_added)
    return listing(terms, most=MAX_IN_A_SENTENCE)


def _regression(context: SectionContext) -> str:
    return f"{context.y.label} was regressed on {_listed_terms(context)}"


def _options(context: SectionContext) -> list[str]:
    options = {"no intercept": context.is_through_zero, "centred predictors": context.config.model.center}
    return [words for words, applies in options.items() if applies]


def _references(context: SectionContext) -> Iterator[tuple[str, str]]:
    """Each category's label, and the level that the others are measured from, by group where that differs."""
    found: dict[str, dict[str, list[str | None]]] = {}
    for result in context.results:
        for variable, level in design_of(result.fit).references():
            found.setdefault(variable.label, {}).setdefault(level, []).append(result.group)
    for label, levels in found.items():
        by_group = (f"{level} (in {listing(groups, most=6)})" for level, groups in levels.items())
        yield label, listing(by_group if len(levels) > 1 else levels)


def factor_label(design: Design, factor: Factor, with_offset: bool) -> str:
    predictor = design.spec.predictors[factor.predictor]
    if factor.level != NUMERIC:
        return f"{predictor.label}[{predictor.levels[factor.level]}]"
    base = operand(predictor)
    if with_offset and (offset := design.offsets[factor.predictor]):
        low, high = design.ranges[factor.predictor]
        base = f"({base} {'−' if offset > 0 else '+'} {as_given(abs(offset), digits_to_tell(offset, high - low, 5))})"
    elif factor.power > 1 and base[-1] in "²³":
        base = f"({base})"
    return base + superscript(factor.power) if factor.power > 1 else base


def _sum(context: SectionContext, result: FitResults) -> str:
    design = design_of(result.fit)
    text = ""
    for number, column in zip(
        _coefficients(context.rounder, result.fit, [each.se for each in result.parameters]), design.columns
    ):
        sign = (" − " if number[0] == "−" else " + ") if text else "−" if number[0] == "−" else ""
        text += sign + " × ".join([number.lstrip("−"), *(factor_label(design, factor, True) for factor in column)])
    return text


def _coefficients(rounder: Rounder, fit: Fit, errors: list[float]) -> list[str]:
    """Rounded as in the table, unless the equation would then miss the fit, as it does when terms nearly cancel."""
    for finer in range(16):
        scales = [se / 10**finer for se in errors]
        if (
            not isinstance(fit, LinearizedFit)
            or not fit.mahalanobis(list(map(rounder.rounded, fit.estimates.tolist(), scales))) > MAX_ROUNDING_ERROR
        ):
            break
    return list(map(rounder.value, fit.estimates.tolist(), scales))


def one_step(x: Variable) -> str:
    if x.is_date:
        return "day"
    return f"{with_unit('1', x.unit).replace(' ', chr(160))} of {x.label}" if str(x.unit) else f"unit of {x.label}"


def _slope(context: SectionContext, result: FitResults) -> Iterator[str]:
    slope, x, y = result.parameters[-1], context.spec.predictors[0], context.y
    interval = context.interval(slope)
    if not slope.excludes_zero:
        yield (
            f"These data do not show that it rises or falls: the slope’s {context.level} interval, "
            f"{with_unit(interval, slope.unit)}, includes zero ({p_is(slope.p_value)})."
        )
        return
    size = with_unit(context.rounder.value(abs(slope.estimate), slope.se), y.unit)
    evidence = f" (slope’s {context.level} interval {interval}; {p_is(slope.p_value)})" if slope.se > 0 else ""
    direction = "rises" if slope.estimate > 0 else "falls"
    yield f"Along it, {y.label} {direction} by {size} for each further {one_step(x)}{evidence}."
    functions = {each.expression.operation if isinstance(each.expression, Call) else "" for each in (x, y)}
    if functions in ({"log"}, {"log10"}, {"log2"}):
        yield "Without the logarithms this is a power law, and the slope is its exponent."


def _terms(context: SectionContext, result: FitResults) -> str:
    y = context.y.label
    clear = [term_label(context.spec, row.name) for row in result.anova if is_clear(context, row.p_value)]
    unclear = [term_label(context.spec, row.name) for row in result.anova if not is_clear(context, row.p_value)]
    overall = p_is(context.wording.overall_p_value(result))
    if len(result.anova) == 1:
        return (
            f"The mean of {y} is not the same at every level of {context.predictors} ({p_is(result.anova[0].p_value)})."
            if clear and result.fit.model.has_intercept
            else ""
        )
    if math.isnan(context.wording.overall_p_value(result) + sum(row.p_value for row in result.anova)):
        return ""
    if not clear:
        return f"Together the terms help to predict {y} ({overall}), but none clearly adds to the others."
    rest = f"; the data do not show that for {listing(unclear, 'or', 6)}" if unclear else ""
    adds = "adds" if len(clear) == 1 else "each add"
    return f"At the {context.level} level, {listing(clear, most=6)} {adds} to what the other terms tell of {y}{rest}."


def _line_differences(
    context: SectionContext, slopes: TestResult | None, intercepts: TestResult | None
) -> Iterator[str]:
    what = (
        "slopes" if is_line(context) else "coefficients, intercepts aside," if context.has_intercept else "coefficients"
    )
    if slopes and is_clear(context, slopes.p_value):
        yield f"The {what} differ: {f_is(slopes)}. So the gap between the groups depends on {context.predictors}."
        return
    if not slopes:
        yield f"Whether the {what} differ cannot be tested."
    else:
        yield f"The data do not show that the {what} differ: {f_is(slopes)}."
    if intercepts:
        verdict = "differ" if is_clear(context, intercepts.p_value) else "do not clearly differ"
        yield f"Taken as parallel, the {context.noun}s {verdict} in height: {f_is(intercepts)}."
