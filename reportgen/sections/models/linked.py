"""A linear model on a link's scale, in words: odds ratios, rate ratios and probabilities."""

import math
from collections.abc import Iterator

from ...analysis.fit import Fit
from ...analysis.inference.intervals import Estimate
from ...analysis.inference.parameters import Parameter
from ...analysis.models.counts.links import link_name
from ...analysis.models.means.basis import NUMERIC
from ...analysis.results import FitResults
from ...document.language import tr
from ...document.nodes import Table
from ...text import listing
from ..context import SectionContext
from ..phrasing.estimates import MAX_COEFFICIENTS, course, is_clear
from ..phrasing.intervals import statement
from ..phrasing.wording import capital, p_is
from .contract import AnswerLine
from .design import DesignWording, design_of, one_step

MAX_LOG_RATIO = 25  # beyond which a ratio for one unit tells a reader nothing
_INVERSES = {"log": "exp({})", "logit": "1/(1 + exp(−({})))", "probit": "Φ({})", "cloglog": "1 − exp(−exp({}))"}
_RATIOS = {"log": "rate ratio", "logit": "odds ratio", "cloglog": "hazard ratio"}


class LinkedWording(DesignWording):
    @property
    def group_note(self) -> str:
        return tr("Coefficients are compared on the scale of the link function.")

    def noun(self, fit: Fit) -> str:
        return "curve" if fit.frame.spec.axis else "model"

    def equation(self, context: SectionContext, result: FitResults) -> str:
        return _INVERSES[link_name(result.fit.config.model)].format(super().equation(context, result))

    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        ratios, name = list(_ratios(result)), _ratio_name(result.fit)
        if result.is_separated:
            yield from _bounds(context, result)
        elif ratios and len(ratios) == result.fit.p - 1 <= MAX_COEFFICIENTS:
            counted = context.spec.counted
            event = f" of “{counted.outcomes[1]}”" if counted and counted.outcomes and counted.count.levels else ""
            for label, ratio in ratios:
                stated = statement(f"{capital(name)}{event} {label}", ratio, "", context.rounder, context.level)
                yield AnswerLine(context.of_group(result) + stated.text, stated.details, has_errors=stated.has_errors)
        else:
            yield from super().answer(context, result)

    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if result.is_separated:
            yield "The outcomes are separated, so some coefficients have no finite estimate; go by their intervals."
            return
        p, y = context.wording.overall_p_value(result), context.y.label
        rival = "a constant does" if context.has_intercept else "coefficients of zero do"
        if not is_clear(context, p):
            yield f"These data do not show that the {context.noun} predicts {y} better than {rival} ({p_is(p)})."
            return
        yield from course(context, result)
        yield f"It predicts {y} better than {rival} ({p_is(p)})."
        if len(context.spec.predictors) > 1 and len(list(_ratios(result))) == result.fit.p - 1 <= MAX_COEFFICIENTS:
            yield f"Each {_ratio_name(result.fit)} holds the other predictors fixed."

    def table_notes(self, context: SectionContext) -> Iterator[str]:
        link = link_name(context.config.model)
        scale = {"logit": "log-odds", "cloglog": "complementary log–log"}.get(link, link)
        yield f"Coefficients are on the {scale} scale."
        if link == "probit":
            yield "Φ is the standard normal distribution function."
        if any(result.is_separated for result in context.results):
            yield "Under separation, an estimate with an open end is only where the search stopped."
        yield from super().table_notes(context)

    def tables(self, context: SectionContext) -> Iterator[Table]:
        def rows(result: FitResults) -> Iterator[list[str]]:
            for label, ratio in _ratios(result):
                estimate, _, lower, upper = context.cells(ratio)
                yield [capital(label), estimate, lower, upper]

        if any(any(_ratios(result)) for result in context.results):
            name = capital(_ratio_name(context.results[0].fit))
            caption = (
                f"{name}s, with {context.level} intervals: the exponentials of the coefficients. 1 means no change."
            )
            yield context.table("ratios", caption, ["Change", name, "Lower", "Upper"], rows)


def _ratio_name(fit: Fit) -> str:
    return _RATIOS.get(link_name(fit.config.model), "")


def _ratios(result: FitResults) -> Iterator[tuple[str, Estimate]]:
    """Of each coefficient that is a whole effect: its predictor is in no product or power."""
    design, spec = design_of(result.fit), result.fit.frame.spec
    if not (_ratio_name(result.fit) and design.has_intercept and spec.are_predictors_free):
        return
    entangled = {each.predictor for column in design.columns for each in column if len(column) > 1 or each.power > 1}
    for column, parameter in list(zip(design.columns, result.parameters))[1:]:
        at, level, _ = column[0]
        ends = (parameter.estimate, parameter.lower, parameter.upper)
        if at not in entangled and max(map(abs, ends)) < MAX_LOG_RATIO:
            each = spec.predictors[at]
            if level == NUMERIC:
                yield f"per {one_step(each)}", _exponential(parameter)
            else:
                levels = f"{each.levels[level]} against {each.levels[design.levels[at][0]]}"
                yield f"for {each.label} {levels}", _exponential(parameter)


def _exponential(found: Parameter) -> Estimate:
    ratio, lower, upper = map(math.exp, (found.estimate, found.lower, found.upper))
    return Estimate(name=found.name, estimate=ratio, se=ratio * found.se, lower=lower, upper=upper, is_profiled=True)


def _bounds(context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
    """Where the search stopped is arbitrary, so no equation is given."""
    labels, found = context.mean.labels(result.fit), result.parameters[result.fit.model.has_intercept :]
    stated = (statement(labels[each.name], each, each.unit, context.rounder, context.level).text for each in found)
    opening = "" if design_of(result.fit).is_line else "Coefficients: "
    text = context.of_group(result) + opening + listing(stated, most=MAX_COEFFICIENTS)
    yield AnswerLine(text, [f"at the {context.level} level", "the outcomes are separated"])
