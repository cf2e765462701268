"""The answer at the top of page one gives what the config asks for, or else the model's own estimates."""

import math
from collections.abc import Iterator
from itertools import islice

from ...analysis.derived.quantities import DerivedValue
from ...analysis.inference.parameters import ParameterTest
from ...analysis.results import FitResults
from ...config.schema import MAX_HEADLINE
from ...document.language import all_of, sentences, tr, tr_noop, trn
from ...document.nodes import Answer
from ...document.rounding import Rounder, as_given, at_place, significant, statistic
from ..context import SectionContext
from ..derived import split_errors
from ..phrasing.estimates import MAX_COEFFICIENTS, estimate_line, shared_errors_left_out
from ..phrasing.intervals import AnswerLine, statement, undetermined
from ..phrasing.names import Names
from ..phrasing.wording import amount_of, owned, p_is, span_of, titled, value_of, with_unit

MAX_RESULTS = 8
MAX_TESTS = 6
# By the alternative, and whether the null hypothesis is rejected.
_TESTED = {
    ("two-sided", True): tr_noop("{name} differs from {value}"),
    ("two-sided", False): tr_noop("{name} is consistent with {value}"),
    ("greater", True): tr_noop("{name} is above {value}"),
    ("greater", False): tr_noop("{name} is not clearly above {value}"),
    ("less", True): tr_noop("{name} is below {value}"),
    ("less", False): tr_noop("{name} is not clearly below {value}"),
}
MIN_DISTANCE_FOR_RATIO = 2  # standard errors; nearer than that, a factor from the accepted value may be chance


def answer_lines(context: SectionContext, chosen: list[AnswerLine]) -> list[AnswerLine]:
    """Return all the lines of the answer. `chosen` holds those that `headline` names, which displace the others."""
    lines = chosen or asked_for(context) or context.answers
    lines = [*lines, *(AnswerLine(owned(group, no_response(context, group))) for group in context.inactive)]
    return [*lines, *(AnswerLine(tr("{group}: cannot be fitted", group=group)) for group in context.unfitted)]


def no_response(context: SectionContext, group: str | None) -> str:
    frames = {each.group: each.fit.frame for each in context.results}
    doses, x = (frames.get(group) or context.failures[group].frame).xs[0], context.spec.predictors[0]
    if doses.min() > 0:  # the least dose may already have had its full effect
        return tr("no clear response from {range}", range=span_of(x, doses.min(), doses.max()))
    return tr("no clear response up to {dose}", dose=amount_of(x, doses.max()))


def shown_lines(context: SectionContext, chosen: list[AnswerLine]) -> tuple[list[AnswerLine], list[str]]:
    """Return the lines of the answer that there is room for, and notes on the rest."""
    lines = answer_lines(context, chosen)
    tests = (_test_line(context, result, test) for result in context.results for test in result.tests)
    shown = [
        *lines[: MAX_HEADLINE if chosen else MAX_RESULTS],
        *islice(tests, MAX_TESTS),
        *islice((line for each in context.summaries for line in each.last_lines), MAX_RESULTS // 2),
    ]
    return shown, list(_unshown_notes(context, chosen, sum(line not in shown for line in lines)))


def _unshown_notes(context: SectionContext, chosen: list[AnswerLine], unshown: int) -> Iterator[str]:
    if unshown:
        yield trn("The tables give {count} more result.", "The tables give {count} more results.", unshown)
    if unshown or chosen:
        yield from (each.of_unshown for each in context.summaries if each.of_unshown)


def answer(context: SectionContext, chosen: list[AnswerLine]) -> Answer:
    shown, of_the_rest = shown_lines(context, chosen)
    notes = [tr("± is one standard error.")] if any(line.has_errors for line in shown) else []
    notes += of_the_rest
    shows_parameters = not asked_for(context) or any(
        context.mean.main_parameters(context, each) for each in context.results
    )
    if chosen or (shows_parameters and context.spec.predictors):  # a mean's answer has all its errors
        notes += left_out_of_parameters(context)
    elif context.is_answered and not any(each.needs_perturbations for each in context.part.analyses):
        notes += left_out_of_parameters(context) if context.config.derived else [shared_errors_left_out(context)]
    return answer_box(shown, sentences(*notes, *(_units(context) if any(line.is_equation for line in shown) else ())))


def answer_box(lines: list[AnswerLine], note: str) -> Answer:
    return Answer([line.in_box() for line in lines], note)


def asked_for(context: SectionContext) -> list[AnswerLine]:
    """Return lines for derived values and the analyses' answers. Derived values keep a curve's main parameters."""
    names, rounder, level = context.names, context.rounder, context.level
    lines = [derived_line(each, names, rounder, level) for each in context.part.derived]
    lines += [line for each in context.summaries for line in each.answers.get(None, ()) if context.is_grouped]
    for result in (each for each in context.results if each.group not in context.inactive):
        of_group = [derived_line(each, names, rounder, level) for each in result.derived]
        if result.is_flat:
            of_group = [flat_line(names.of(each.name)) for each in result.derived]
        of_group += [line for each in context.summaries for line in each.answers.get(result.group, ())]
        lines += [line._replace(text=owned(result.group, line.text)) for line in of_group]
    is_derived = bool(lines) and not context.is_answered
    return [*lines, *_main_lines(context)] if is_derived else lines


def _main_lines(context: SectionContext) -> Iterator[AnswerLine]:
    if not context.spec.predictors:
        yield from context.answers
        return
    shared = {}
    for result in (each for each in context.results if not each.is_flat):
        by_name = {each.name: each for each in result.estimates}
        for name in (each for each in context.mean.main_parameters(context, result) if each in by_name):
            line = estimate_line(context, context.names.of(name), by_name[name], by_name[name].unit)
            if name in context.config.model.shared:
                shared[name] = line
            else:
                yield line._replace(text=owned(result.group, line.text))
    yield from shared.values()


def flat_line(label: str) -> AnswerLine:
    why = [tr("the curve fits no better than a constant")]
    return AnswerLine(undetermined(label), why, why)


def _test_line(context: SectionContext, result: FitResults, test: ParameterTest) -> AnswerLine:
    unit = next(each.unit for each in result.parameters if each.name == test.parameter)
    fields = {"name": context.names.of(test.parameter), "value": with_unit(as_given(test.value), unit)}
    if math.isnan(test.p_value) or result.is_flat:
        return AnswerLine(owned(result.group, tr("{name} cannot be tested against {value}", **fields)))
    text = tr(_TESTED[test.alternative, test.p_value < 1 - context.config.confidence], **fields)
    details = [f"{context.t_symbol} = {statistic(test.statistic)}", p_is(test.p_value)]
    details += [tr("allowing for the errors that all points share")] * bool(result.perturbations)
    return AnswerLine(
        owned(result.group, text), details if test.alternative == "two-sided" else [*details, tr("one-sided")]
    )


def derived_line(value: DerivedValue, names: Names, rounder: Rounder, level: str, label: str = "") -> AnswerLine:
    label = label or names.of(value.name)
    if math.isnan(value.estimate):
        return AnswerLine(tr("{name} is undefined", name=label), [_why_undefined(value, names)])
    stated, warnings = statement(label, value, value.unit, rounder, level), []
    details = [*stated.details, *_against_accepted(value)]
    if stated.has_errors and (parts := split_errors(value, rounder)):
        stated = stated._replace(
            text=f"{label} = {with_unit(rounder.pair(value.estimate, value.se, *parts), value.unit)}"
        )
        details.insert(0, tr("± statistical ± systematic"))
    if value.extrapolated:
        warnings.append(tr("extrapolated beyond the data"))
    if not (value.linear_approximation_holds or value.is_profiled) and value.se > 0:
        warnings.append(tr("the formula bends too much over this range for the ± and the interval to be trusted"))
    return stated._replace(details=details + warnings, warnings=warnings)


def _against_accepted(value: DerivedValue) -> Iterator[str]:
    if value.accepted is None:
        return
    fields = {"accepted": with_unit(as_given(value.accepted), value.unit), "size": at_place(abs(value.distance), -1)}
    if value.is_lopsided and value.lower <= value.accepted <= value.upper:
        yield tr("the accepted {accepted} lies within the interval", **fields)
    elif value.ratio and abs(value.distance) > MIN_DISTANCE_FOR_RATIO:
        yield tr("{ratio} times the accepted {accepted}", ratio=significant(value.ratio, 3), **fields)
    elif value.is_lopsided:
        yield tr("the accepted {accepted} lies outside the interval", **fields)
    elif abs(value.distance) < 0.05:
        yield tr("within a tenth of a standard error of the accepted {accepted}", **fields)
    elif math.isfinite(value.distance) and value.distance > 0:
        yield tr("{size} standard errors above the accepted {accepted}", **fields)
    elif math.isfinite(value.distance):
        yield tr("{size} standard errors below the accepted {accepted}", **fields)


def _why_undefined(value: DerivedValue, names: Names) -> str:
    if value.x_at is None:
        return tr("{formula} has no finite value for this fit", formula=names.formula(value.formula))
    return tr("the fit never reaches {value}, or does so more than once", value=as_given(value.x_at))


def left_out_of_parameters(context: SectionContext) -> Iterator[str]:
    if columns := context.part.systematics:
        yield tr(
            "The parameters leave out the systematic uncertainty of {names}.",
            names=all_of(map(context.names.column, columns)),
        )
    if constants := context.part.shifting:
        yield tr("The parameters leave out the uncertainty of {names}.", names=all_of(map(context.names.of, constants)))


def _units(context: SectionContext) -> Iterator[str]:
    variables = [context.y, *context.spec.predictors]
    stated = [titled(each) for each in variables if str(each.unit) and not each.is_date]
    stated += [
        tr("{name} in days from {date}", name=each.label, date=value_of(each, 0)) for each in variables if each.is_date
    ]
    if stated and len(variables) <= MAX_COEFFICIENTS:
        yield tr("Units: {units}.", units=", ".join(stated))
