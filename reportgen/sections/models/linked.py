"""Word a linear model with a link function, in odds ratios, rate ratios and probabilities."""

import math
from collections.abc import Iterator

from ...analysis.inference.estimates import Estimate, Parameter
from ...analysis.models.means.design import NUMERIC, design_of
from ...analysis.results import FitResults
from ...arrays import Floats, is_indicator
from ...data.variables import Variable
from ...document.language import all_of, sentences, tr, tr_noop, trn
from ...document.nodes import Table
from ...document.typography import named
from ..context import SectionContext
from ..parameters import p_against_profile
from ..phrasing.estimates import MAX_COEFFICIENTS, course, estimate_line, is_clear
from ..phrasing.intervals import AnswerLine, zero_test
from ..phrasing.wording import P, amount_of, owned, p_is, with_unit
from .design import DesignWording, clearest, natural_positions

MAX_LOG_RATIO = 25  # beyond which a ratio for one unit tells a reader nothing
# These are the equation's two sides. The logit stays on the left, since its inverse needs many brackets.
_SIDES = {
    "log": ("{}", "exp({})"),
    "logit": ("logit[{}]", "{}"),
    "probit": ("{}", "Φ({})"),
    "cloglog": ("{}", "1 − exp[−exp({})]"),
}
RATIOS = {"log": tr_noop("Rate ratio"), "logit": tr_noop("Odds ratio"), "cloglog": tr_noop("Hazard ratio")}
_SCALES = {
    "log": tr_noop("Coefficients are on the log scale."),
    "logit": tr_noop("Coefficients are on the log-odds scale."),
    "probit": tr_noop("Coefficients are on the probit scale. Φ is the standard normal distribution function."),
    "cloglog": tr_noop("Coefficients are on the complementary log–log scale."),
}


class LinkedWording(DesignWording):
    group_note = tr_noop("Coefficients are compared on the scale of the link function.")

    def equation(self, context: SectionContext, result: FitResults) -> tuple[str, str]:
        (left, right), (y, terms) = _SIDES[_link_of(result)], super().equation(context, result)
        return left.format(y), right.format(terms)

    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        if result.fit.is_separated:
            yield _bounds(context, result)
        elif _are_all_ratios(result):
            yield from _ratio_lines(context, result)
        else:
            yield from super().answer(context, result)

    def answer_table(self, context: SectionContext) -> Table | None:
        table = super().answer_table(context)
        return next(self.tables(context)) if table and _are_all_ratios(context.only) else table

    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if result.fit.is_separated:
            yield tr("The outcomes are separated, so some coefficients have no finite estimate; go by their intervals.")
            return
        p = result.null_p_value
        fields = {"y": context.y.label, "p": p_is(p)}
        if not is_clear(context, p):
            yield (
                tr("These data do not show that the fit predicts {y} better than a constant does ({p}).", **fields)
                if context.has_intercept
                else tr("These data do not show that any coefficient differs from zero ({p}).", **fields)
            )
            return
        yield from course(context, result)
        if context.is_textbook or not context.is_measurement:
            yield (
                tr("The fit predicts {y} better than a constant does ({p}).", **fields)
                if context.has_intercept
                else tr("The coefficients are not all zero ({p}).", **fields)
            )
        if len(context.spec.predictors) > 1 and _are_all_ratios(result):
            yield tr("Each ratio holds the other predictors fixed.")

    def table_notes(self, context: SectionContext) -> Iterator[str]:
        yield tr(_SCALES[_link_of(context.results[0])])
        if any(result.fit.is_separated for result in context.results):
            yield tr("Under separation, a coefficient with an open end has no finite estimate.")
        yield from super().table_notes(context)

    def tables(self, context: SectionContext) -> Iterator[Table]:
        def rows(result: FitResults) -> Iterator[list[str]]:
            for change, ratio in _ratios(result):
                estimate, _, lower, upper = context.cells(ratio)
                parameter = next(each for each in result.parameters if each.name == ratio.name)
                yield [change, estimate, lower, upper, zero_test(parameter)[1]]

        if any(any(_ratios(result)) for result in context.results):
            caption = tr(
                "The effect of each predictor as a ratio, with {level} intervals. Each *p* tests it against 1, which "
                "is no change.",
                level=context.level,
            )
            header = [tr("Change"), _ratio_name(context), tr("Lower"), tr("Upper"), P]
            tested = (each for result in context.results for each in result.parameters[1:] if zero_test(each)[1])
            yield context.table("ratios", caption, header, rows, sentences(*p_against_profile(context, tested)))


def _link_of(result: FitResults) -> str:
    assert result.fit.model.link
    return result.fit.model.link.name


def _ratio_name(context: SectionContext) -> str:
    name, counted = tr(RATIOS[_link_of(context.results[0])]), context.spec.counted
    if counted and counted.outcomes and counted.count.levels:
        return named(tr("{ratio} of “{event}”", ratio=name, event=counted.outcomes[1]), name)
    return name


def _are_all_ratios(result: FitResults) -> bool:
    return 0 < len(list(_ratios(result))) == result.fit.p - 1


def _ratio_lines(context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
    ratios, name = list(_ratios(result)), _ratio_name(context)
    notes = []
    if len(ratios) > MAX_COEFFICIENTS:
        notes = [trn("the clearest of {count} ratio", "the clearest of {count} ratios", len(ratios))]
        by_name = {ratio.name: (change, ratio) for change, ratio in ratios}
        ratios = [by_name[each.name] for each in clearest(result.parameters[1:])]
    for at, (change, ratio) in enumerate(ratios):
        line = estimate_line(context, f"{name} ({change})", ratio)
        yield line._replace(text=owned(result.group, line.text), details=line.details + ([] if at else notes))


def step_of(x: Variable, values: Floats) -> str:
    if is_indicator(values):
        return tr("{x}, {level} against {reference}", x=x.label, level="1", reference="0")
    if x.is_date:
        return tr("{x}, per day", x=x.label)
    return (
        tr("{x}, per {step}", x=x.label, step=with_unit("1", x.unit)) if str(x.unit) else tr("{x}, per unit", x=x.label)
    )


def _ratios(result: FitResults) -> Iterator[tuple[str, Estimate]]:
    """Yield the change and the ratio for each coefficient whose predictor is in no product or power."""
    design, spec = design_of(result.fit), result.fit.frame.spec
    if not (_link_of(result) in RATIOS and design.has_intercept and spec.are_predictors_free):
        return
    entangled = {each.predictor for column in design.columns for each in column if len(column) > 1 or each.power > 1}
    for position in natural_positions(design)[1:]:
        (at, level, _), parameter = design.columns[position][0], result.parameters[position]
        ends = (parameter.estimate, parameter.lower, parameter.upper)
        if at not in entangled and max(map(abs, ends)) < MAX_LOG_RATIO:
            each = spec.predictors[at]
            if level == NUMERIC:
                yield step_of(each, result.fit.frame.xs[at]), exponential(parameter)
            else:
                levels = {"level": amount_of(each, level), "reference": amount_of(each, design.levels[at][0])}
                yield tr("{x}, {level} against {reference}", x=each.label, **levels), exponential(parameter)


def exponential(found: Parameter) -> Estimate:
    ratio, lower, upper = map(math.exp, (found.estimate, found.lower, found.upper))
    return Estimate(name=found.name, estimate=ratio, se=ratio * found.se, lower=lower, upper=upper, is_profiled=True)


def _bounds(context: SectionContext, result: FitResults) -> AnswerLine:
    """State the coefficients of a separated fit, whose equation would show only where the search stopped."""
    found = context.mean.in_table_order(result.fit, result.parameters)[context.has_intercept :]
    stated = (estimate_line(context, context.names.of(each.name), each, each.unit).text for each in found)
    text = all_of(stated, most=MAX_COEFFICIENTS)
    text = text if design_of(result.fit).is_line else tr("Coefficients: {estimates}", estimates=text)
    details = [tr("at the {level} level", level=context.level), tr("the outcomes are separated")]
    return AnswerLine(owned(result.group, text), details)
