"""Word a linear model: its equation, its coefficients, and what they show."""

import math
from collections.abc import Iterator, Sequence

from ...analysis.fit import Fit, LinearizedFit
from ...analysis.inference.estimates import Parameter
from ...analysis.models.means.design import NUMERIC, Design, Factor, design_of
from ...analysis.numerics.distributions import TestResult
from ...analysis.results import FitResults
from ...document.inline import italic
from ...document.language import all_of, clauses, one_of, sentences, tr, trn
from ...document.nodes import Table
from ...document.rounding import Rounder, as_given, statistic, whole
from ...expressions.syntax import Call
from ...text import natural_order
from ..context import MeanWording, SectionContext
from ..parameters import estimates_table
from ..phrasing.categories import category_lines
from ..phrasing.estimates import (
    MAX_COEFFICIENTS,
    MAX_IN_A_SENTENCE,
    apa_estimates,
    apa_p,
    apa_results,
    as_reported,
    course,
    equation,
    estimate_line,
    estimates,
    estimates_by_group,
    is_clear,
    qualifiers,
    telling_terms,
)
from ..phrasing.intervals import AnswerLine, has_errors, interval_is
from ..phrasing.wording import (
    amount_of,
    degrees,
    f_is,
    headed,
    owned,
    p_is,
    term_label,
    value_of,
    with_level,
    with_unit,
)
from .design_labels import column_label, equation_term, level_of, spelling, where_it_holds

MAX_CLEAREST = 3
TABULATED = range(4, 14)  # so many coefficients are too many for an equation, and few enough for page one
MAX_ROUNDING_ERROR = 0.5  # of the printed equation, in standard errors


class DesignWording(MeanWording):
    def names_in(self, fits: Sequence[Fit]) -> dict[str, str]:
        designs = list(map(design_of, fits))
        found = {
            name: headed(column_label(design, column), where_it_holds(designs, design, column))
            for design in designs
            for name, column in zip(design.names, design.columns)
            if column and not design.is_line
        }
        return found if len(set(found.values())) == len(found) else {}

    def meaning_of(self, context: SectionContext, name: str) -> str:
        designs = [design_of(each.fit) for each in context.results]
        design = designs[0]
        if (
            not design.has_intercept
            or design.link
            or context.spec.is_y_transformed
            or any(each.levels != design.levels for each in designs)
        ):
            return ""
        match dict(zip(design.names, design.columns)).get(name):
            case () if [bool(each) for each in design.levels] == [True]:
                return tr("the mean of {level}", level=amount_of(context.spec.predictors[0], design.levels[0][0]))
            case (Factor(at, level),) as column if level != NUMERIC:
                levels = (amount_of(context.spec.predictors[at], each) for each in (level, design.levels[at][0]))
                return headed(
                    tr("the difference {levels}", levels=" − ".join(levels)), where_it_holds(designs, design, column)
                )
        return ""

    def spellings(self, fit: Fit) -> dict[str, str]:
        design = design_of(fit)
        found = [" × ".join(spelling(fit.config, design, each) for each in column) for column in design.columns]
        is_of_use = len(set(found)) == len(found) and not design.is_line
        return {name: text for name, text in zip(design.names, found) if text and is_of_use}

    def in_table_order(self, fit: Fit, parameters: list[Parameter]) -> list[Parameter]:
        return [parameters[at] for at in natural_positions(design_of(fit))]

    def equation(self, context: SectionContext, result: FitResults) -> tuple[str, str]:
        design, text = design_of(result.fit), ""
        numbers = _coefficients(context.rounder, result)
        for at in natural_positions(design):
            is_negative = numbers[at][0] == "−"
            sign = (" − " if is_negative else " + ") if text else "−" * is_negative
            text += sign + equation_term(design, numbers[at].lstrip("−"), design.columns[at])
        return context.y.label, text

    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        if lines := category_lines(context, result):
            yield from lines
            return
        if result.fit.p > MAX_COEFFICIENTS and not context.axis:  # a polynomial's coefficients mean nothing singly
            yield from _clearest_coefficients(context, result)
            return
        if _is_tabulated(context):
            terms = self.in_table_order(result.fit, result.parameters)[context.has_intercept :]
            yield from _coefficient_lines(context, terms)
            return
        is_detailed = result.fit.p <= 4 or not context.axis
        details = estimates(context, result, _between(context), _as_in_equation(context, result)) if is_detailed else []
        text = owned(result.group, equation(context, result))
        yield AnswerLine(text, details, has_errors=bool(details) and has_errors(*result.parameters), is_equation=True)

    def answer_table(self, context: SectionContext) -> Table | None:
        return estimates_table(context) if _is_tabulated(context) else None

    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if context.is_line:
            yield from _slope(context, result)
        elif (overall := result.null_p_value) >= 1 - context.config.confidence:
            fields = {"y": context.y.label, "p": p_is(overall)}
            yield (
                tr("These data do not show that the fit predicts {y} better than a constant does ({p}).", **fields)
                if context.has_intercept
                else tr("These data do not show that the fit predicts {y} better than zero does ({p}).", **fields)
            )
        elif context.axis:
            yield from course(context, result)
        elif result.anova and not result.fit.is_exact:
            yield from _terms(context, result)

    def description(self, context: SectionContext) -> str:
        keys, fields = context.config.model, {"y": context.y.label, "terms": _listed_terms(context)}
        if context.is_line and context.is_measurement and not context.is_textbook and not context.spec.counted:
            model = tr("A straight line was fitted to {y} against {terms}.", **fields)
        elif keys.degree > 1 and not context.spec.is_surface:
            model = tr(
                "{y} was regressed on {terms}, with a polynomial of degree {degree}.",
                degree=whole(keys.degree),
                **fields,
            )
        else:
            model = tr("{y} was regressed on {terms}.", **fields)
        return sentences(
            model, tr("The intercept was held at zero.") if context.is_through_zero else "", _centring(context)
        )

    def qualifiers(self, context: SectionContext) -> list[str]:
        options = {tr("no intercept"): context.is_through_zero, tr("centred predictors"): context.config.model.center}
        return [*(words for words, applies in options.items() if applies), *_reference_notes(context)]

    def table_notes(self, context: SectionContext) -> Iterator[str]:
        if references := [with_level(label, levels) for label, levels in _references(context)]:
            yield tr("Levels are measured from {references}.", references=all_of(references))
        if any(len(each) > 2 for result in context.results for each in result.fit.model.levels):
            yield tr("A level’s *p* and interval are not adjusted for there being several.")
        if context.config.model.center:
            yield _centring(context)
        for each in context.spec.predictors:
            if each.is_date:
                yield tr("{x} is in days from {date}.", x=each.label, date=value_of(each, 0))

    def group_differences(self, context: SectionContext, tests: dict[str, TestResult]) -> Iterator[str]:
        slopes, intercepts = tests.get("equal_slopes"), tests.get("equal_intercepts")
        is_different = bool(slopes and is_clear(context, slopes.p_value))
        test = f_is(as_reported(context, slopes)) if slopes else ""
        if not slopes:
            yield tr("Whether the fits are parallel cannot be tested.")
        elif context.is_line and is_different:
            yield tr("The slopes differ: {test}.", test=test)
        elif context.is_line:
            yield tr("The data do not show that the slopes differ: {test}.", test=test)
        elif is_different:
            yield tr("The fits are not parallel: {test}.", test=test)
        else:
            yield tr("The data do not show that the fits depart from parallel: {test}.", test=test)
        if is_different:
            yield tr("So the gap between the groups depends on {x}.", x=context.predictors)
        elif intercepts:
            test = f_is(as_reported(context, intercepts))
            yield (
                tr("Taken as parallel, the fits differ in height: {test}.", test=test)
                if is_clear(context, intercepts.p_value)
                else tr("Taken as parallel, the fits do not clearly differ in height: {test}.", test=test)
            )

    def plain_result(self, context: SectionContext, notes: str) -> str:
        found = estimates_by_group(context, _between(context))
        fields = {"y": context.y.label, "terms": _listed_terms(context), "estimates": found, "notes": notes}
        if context.is_line:
            return tr("A fit of {y} against {terms} gave {estimates} ({notes}).", **fields)
        return tr("A fit of {y} against {terms} gave these coefficients ({notes}). {estimates}.", **fields)

    def apa_sentence(self, context: SectionContext) -> str:
        def parts(result: FitResults) -> Iterator[str]:
            def name_of(each: Parameter) -> str:
                return italic("b") if context.is_line else f"{context.names.of(each.name)}, {italic('b')}"

            def test_of(each: Parameter) -> str:
                if each.is_lopsided:
                    return ""
                df = f"({degrees(each.df or result.fit.df)})" if math.isfinite(result.fit.covariance.max_df) else ""
                return f"{context.t_symbol}{df} = {statistic(each.statistic)}, {apa_p(each.p_value)}"

            yield from context.wording.apa_overall(result)
            terms = self.in_table_order(result.fit, result.parameters)[context.has_intercept :]
            yield from apa_estimates(context, terms, name_of, test_of)

        fields = {"y": context.y.label, "terms": headed(_listed_terms(context), clauses(qualifiers(context)))}
        if context.is_grouped:
            return f"{tr('{y} was regressed on {terms}.', **fields)} {apa_results(context, parts)}."
        return tr("{y} was regressed on {terms}, {results}.", results=apa_results(context, parts), **fields)


def natural_positions(design: Design) -> list[int]:
    """Return the positions of the design's columns, ordered by term and then by natural order of level."""

    def key(at: int) -> tuple[int, list[list[tuple[float, str]]]]:
        factors = (each for each in design.columns[at] if each.level != NUMERIC)
        return design.term_of[at], [natural_order(level_of(design, each)) for each in factors]

    return sorted(range(len(design.columns)), key=key)


def clearest(parameters: list[Parameter]) -> list[Parameter]:
    """Return the few parameters that lie the most standard errors from zero."""
    return sorted(parameters, key=lambda each: 0 if math.isnan(each.statistic) else -abs(each.statistic))[:MAX_CLEAREST]


def _is_tabulated(context: SectionContext) -> bool:
    fit = context.results[0].fit
    return (
        fit.p in TABULATED
        and bool(context.spec.numeric)
        and not (context.axis or context.is_grouped or fit.is_separated)
    )


def _coefficient_lines(context: SectionContext, terms: list[Parameter]) -> list[AnswerLine]:
    return [
        estimate_line(context, tr("Coefficient of {term}", term=context.names.of(each.name)), each, each.unit)
        for each in terms
    ]


def _clearest_coefficients(context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
    terms = result.parameters[context.has_intercept :]
    lines = _coefficient_lines(context, clearest(terms)[: 1 if context.is_grouped else None])
    share = trn("the clearest of {count} coefficient", "the clearest of {count} coefficients", len(terms))
    lines[0] = lines[0]._replace(details=[*lines[0].details, share, *_reference_notes(context)])
    return (line._replace(text=owned(result.group, line.text)) for line in lines)


def _between(context: SectionContext) -> str:
    """Return what joins a name to its estimate. Beyond a line it is a colon, as `Weight = −3` reads as a weight."""
    return " = " if context.is_line else ": "


def _listed_terms(context: SectionContext) -> str:
    terms = (term_label(context.spec, each.name) for each in context.spec.terms if not each.is_added)
    return all_of(terms, most=MAX_IN_A_SENTENCE)


def _centring(context: SectionContext) -> str:
    if not context.config.model.center:
        return ""
    if context.is_grouped:
        return tr("Numeric predictors are centred on their means in each group.")
    return tr("Numeric predictors are centred on their means.")


def _references(context: SectionContext) -> Iterator[tuple[str, str]]:
    """Yield each category's label and its reference level, which is given by group if the groups differ."""
    found: dict[str, dict[str, list[str | None]]] = {}
    for result in context.results:
        for variable, level in design_of(result.fit).references():
            found.setdefault(variable.label, {}).setdefault(with_unit(level, variable.unit_of_levels), []).append(
                result.group
            )
    for label, levels in found.items():
        by_group = (
            tr("{level} (in {groups})", level=level, groups=all_of(groups, most=6)) for level, groups in levels.items()
        )
        yield label, all_of(by_group if len(levels) > 1 else levels)


def _reference_notes(context: SectionContext) -> list[str]:
    return [tr("levels of {x} measured from {level}", x=label, level=level) for label, level in _references(context)]


def _more_digits(rounder: Rounder, result: FitResults) -> int:
    """Return how many more digits than the table the equation needs to match the fit, as when terms cancel."""
    if not isinstance(fit := result.fit, LinearizedFit):
        return 0
    for more in range(16):
        rounded = [rounder.rounded(each.estimate, each.se / 10**more) for each in result.parameters]
        if not fit.mahalanobis(rounded) > MAX_ROUNDING_ERROR:
            break
    return more


def _coefficients(rounder: Rounder, result: FitResults) -> list[str]:
    more = _more_digits(rounder, result)
    return [rounder.value(each.estimate, each.se / 10**more) for each in result.parameters]


def _as_in_equation(context: SectionContext, result: FitResults) -> Rounder:
    """Return a rounder with the equation's digits, since a −190 beside its −185 would seem to contradict it."""
    return Rounder(context.rounder.rule, _more_digits(context.rounder, result))


def _slope(context: SectionContext, result: FitResults) -> Iterator[str]:
    slope, x, y = result.parameters[-1], context.spec.predictors[0], context.y
    rounder = _as_in_equation(context, result)
    interval, p = rounder.interval(slope.estimate, slope.se, slope.lower, slope.upper), p_is(slope.p_value)
    if not slope.excludes_zero:
        yield tr(
            "These data do not show that {y} rises or falls with {x}: the slope’s {level} interval, {interval}, "
            "includes zero ({p}).",
            y=y.label,
            x=x.label,
            level=context.level,
            interval=with_unit(interval, slope.unit),
            p=p,
        )
        return
    is_question = context.is_textbook or not context.is_measurement
    evidence = [interval_is(context.level, interval), *[p] * is_question]
    size = headed(with_unit(rounder.value(slope.estimate, slope.se), slope.unit), clauses(evidence) * (slope.se > 0))
    if not is_question:
        yield tr("The slope is {slope}.", slope=size)
    elif slope.estimate > 0:
        yield tr("On average, {y} rises with {x}, with a slope of {slope}.", y=y.label, x=x.label, slope=size)
    else:
        yield tr("On average, {y} falls as {x} rises, with a slope of {slope}.", y=y.label, x=x.label, slope=size)
    functions = {each.expression.operation if isinstance(each.expression, Call) else "" for each in (x, y)}
    if functions in ({"log"}, {"log10"}, {"log2"}):
        yield tr("Without the logarithms this is a power law, and the slope is its exponent.")


def _terms(context: SectionContext, result: FitResults) -> Iterator[str]:
    y, overall = context.y.label, result.null_p_value
    rows = telling_terms(context, result.anova)
    clear = [term_label(context.spec, row.name) for row in rows if is_clear(context, row.p_value)]
    unclear = [term_label(context.spec, row.name) for row in rows if not is_clear(context, row.p_value)]
    if len(result.anova) == 1:
        if clear and result.fit.model.has_intercept:
            p = p_is(result.anova[0].p_value)
            yield tr("The mean of {y} is not the same at every level of {x} ({p}).", y=y, x=context.predictors, p=p)
    elif math.isnan(overall + sum(row.p_value for row in result.anova)):
        return
    elif not clear:
        yield tr(
            "Together the terms help to predict {y} ({p}), but none clearly adds to the others.", y=y, p=p_is(overall)
        )
    else:
        yield trn(
            "With the other terms allowed for, {terms} helps to predict {y} (*p* < {alpha}).",
            "With the other terms allowed for, {terms} each help to predict {y} (*p* < {alpha}).",
            len(clear),
            terms=all_of(clear, most=6),
            y=y,
            alpha=as_given(1 - context.config.confidence, 8),
        )
        if unclear:
            yield tr("The data do not show this for {terms}.", terms=one_of(unclear, most=6))
