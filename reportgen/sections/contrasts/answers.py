"""Word page one's answer for a comparison of levels: the test of each term, and then the differences."""

import math
from collections.abc import Iterator

from ...analysis.contrasts import ContrastFamily, Contrasts
from ...analysis.inference.estimates import Parameter
from ...analysis.results import FitResults
from ...data.variables import Variable
from ...document.catalogue import tr_noop
from ...document.language import all_of, tr, trn
from ...document.rounding import from_to, statistic, whole
from ..context import SectionContext
from ..models.linked import MAX_LOG_RATIO, RATIOS, exponential, step_of
from ..phrasing.estimates import estimate_line, is_clear, telling_terms, terms_scale
from ..phrasing.intervals import AnswerLine, interval_is
from ..phrasing.wording import degrees, f_is, headed, owned, p_is, speaks_for_itself, term_label, with_level
from ..summary.answers import MAX_RESULTS
from .phrases import difference_name, mean_in_words, ratio_name, setting_in_words, test_name, transformed_cells

MAX_TERMS_STATED = 3
MAX_DIFFERENCES_STATED = 6
# By whether the term is a product, and whether its test is clear.
_TERMS = {
    (True, True): tr_noop("The effect of {term} depends on {others}"),
    (True, False): tr_noop("The effect of {term} does not clearly depend on {others}"),
    (False, True): tr_noop("{y} varies with {term}"),
    (False, False): tr_noop("{y} does not clearly vary with {term}"),
}


def comparison_lines(context: SectionContext, result: FitResults, found: Contrasts) -> list[AnswerLine]:
    name = test_name(context, result, found)
    if [len(each) for each in result.fit.model.levels] == [2]:  # the one difference is the whole test
        family = found.families[0]
        line, only = _difference_line(context, result, family, 0), family.differences[0]
        df = f"({degrees(only.df)})" if math.isfinite(only.df) else ""
        test = f"{context.t_symbol}{df} = {statistic(only.statistic)}, {p_is(only.p_value)}"
        return [line._replace(details=[*line.details[:-1], *[owned(name, test)] * (only.se > 0)])]
    tests = list(_term_lines(context, result, found))[:MAX_TERMS_STATED]
    tests[:1] = [line._replace(details=[owned(name, line.detail)]) for line in tests[:1]]
    places = [(family, at) for family in found.families for at, each in enumerate(family.differences) if each.se >= 0]
    if len(places) <= min(MAX_DIFFERENCES_STATED, MAX_RESULTS // len(context.results) - len(tests)):
        return [*tests, *(_difference_line(context, result, *place) for place in places)]
    # A few picked from many would pass for the whole.
    clear = sum(is_clear(context, family.differences[at].p_value) for family, at in places)
    text = trn(
        "{count} of {all} differences is clear", "{count} of {all} differences are clear", clear, all=whole(len(places))
    )
    text = text if clear else tr("Not one of the {count} differences is clear", count=whole(len(places)))
    return [*tests, *[AnswerLine(text, [tr("the tables give each with its interval")])] * bool(places)]


def _term_lines(context: SectionContext, result: FitResults, found: Contrasts) -> Iterator[AnswerLine]:
    """State the test of each term that has a category, and then the slope of each number that stands alone."""
    spec, powers = context.spec, {term.name: dict(term.powers) for term in context.spec.terms}
    rows = [each for each in telling_terms(context, found.terms) if not math.isnan(each.p_value)]
    for row in sorted(rows, key=lambda row: powers[row.name].keys() <= {*spec.numeric}):
        first, *others = sorted(powers[row.name], key=lambda at: at not in spec.numeric)
        is_alone = [name for name, factors in powers.items() if first in factors] == [row.name]
        if first in spec.numeric and is_alone and not others:
            slope = next(each for each in result.parameters if each.name == row.name)
            line = _slope_line(context, result, spec.predictors[first], slope)
            yield line._replace(details=[*line.details, p_is(row.p_value)])
            continue
        text = tr(
            _TERMS[bool(others), is_clear(context, row.p_value)],
            y=context.y.label,
            term=spec.predictors[first].label if others else term_label(spec, row.name),
            others=all_of(spec.predictors[at].label for at in others),
        )
        yield AnswerLine(text, [f_is(row.test.as_chi_square())])


def _slope_line(context: SectionContext, result: FitResults, x: Variable, slope: Parameter) -> AnswerLine:
    link = result.fit.model.link
    if link and link.name in RATIOS and max(-slope.lower, slope.upper) < MAX_LOG_RATIO:
        return estimate_line(
            context,
            headed(ratio_name(context), step_of(x, result.fit.frame.xs[context.spec.predictors.index(x)])),
            exponential(slope),
        )
    return estimate_line(context, tr("Slope of {y} on {x}", y=terms_scale(context), x=x.label), slope, slope.unit)


def _difference_line(context: SectionContext, result: FitResults, family: ContrastFamily, at: int) -> AnswerLine:
    spec, found, name = context.spec, family.differences[at], difference_name(context, family, at)
    category = spec.predictors[family.of]
    if family.slope_of is not None:
        name = tr("Slope on {x}, {levels}", x=spec.predictors[family.slope_of].label, levels=name)
    elif len(spec.predictors) > len(spec.numeric) + 1 or not speaks_for_itself(category):
        name = with_level(category.label, name)
    where = [setting_in_words(context, family.setting)] if family.setting else []
    if family.slope_of is None and not context.is_grouped:
        partners = (at for at in spec.partners(family.of) if at in spec.numeric)
        where += [mean_in_words(context, at) for at in partners]
    name = headed(name, tr("at {conditions}", conditions=", ".join(where)) if where else "")
    if found.ratio and found.se > 0:
        ratio, _, lower, upper = transformed_cells(context, found.ratio)
        name = tr("{ratio}, {levels}", ratio=ratio_name(context), levels=name)
        line = AnswerLine(f"{name} = {ratio}", [interval_is(context.level, from_to(lower, upper))])
    else:
        line = estimate_line(context, name, found, result.fit.unit_of_terms(family.slope_of))
    return line._replace(details=[*line.details, p_is(found.p_value)])
