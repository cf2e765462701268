"""The answer at the top of page one: derived values or unknowns if there are any, else the equation."""

import math
from collections.abc import Iterator
from itertools import islice

from ...analysis.derived.derivation import DerivedValue
from ...document.nodes import Answer
from ...document.rounding import UNDEFINED, Rounder, as_given, at_place
from ...text import counted, listing
from ..calibration.detection import detection_lines
from ..calibration.samples import sample_lines
from ..context import SectionContext
from ..models.contract import FLAT, AnswerLine
from ..phrasing.estimates import MAX_COEFFICIENTS
from ..phrasing.intervals import statement
from ..phrasing.wording import titled, value_of

MAX_RESULTS = 8


def answer_lines(context: SectionContext) -> list[AnswerLine]:
    lines = asked_for(context) or list(context.mean.answers(context))
    return [*lines, *(AnswerLine(f"{group}: cannot be fitted") for group in context.failures)]


def shown_lines(context: SectionContext) -> list[AnswerLine]:
    return [*answer_lines(context)[:MAX_RESULTS], *islice(detection_lines(context), MAX_RESULTS // 2)]


def answer(context: SectionContext) -> Answer:
    lines = answer_lines(context)
    notes = ["± is one standard error."] if any(line.has_errors for line in lines) else []
    if len(lines) > MAX_RESULTS:
        notes.append(f"The tables give {counted(len(lines) - MAX_RESULTS, 'more result')}.")
        unknowns = [each for result in context.results if result.calibration for each in result.calibration.unknowns]
        if flagged := sum(bool(each.flag) for each in unknowns):
            notes.append(f"Of all {len(unknowns):,} samples, {flagged} {'is' if flagged == 1 else 'are'} flagged.")
    if not asked_for(context):
        if context.analysis.systematics:
            notes.append(f"It leaves out the systematic uncertainty of {listing(context.analysis.systematics)}.")
        if constants := context.analysis.shifting:
            notes.append(
                f"The parameters leave out the uncertainty of {listing(constants)}; a derived value includes it."
            )
        notes += _units(context)
    return answer_box(shown_lines(context), " ".join(notes))


def answer_box(lines: list[AnswerLine], note: str) -> Answer:
    return Answer([(line.text, line.detail) for line in lines], note)


def asked_for(context: SectionContext) -> list[AnswerLine]:
    """Derived values and amounts."""
    lines = [derived_line(each, context.rounder, context.level) for each in context.analysis.derived]
    for result in context.results:
        own = [derived_line(each, context.rounder, context.level) for each in result.derived]
        if result.is_flat:
            own = [AnswerLine(f"{each.name} is not determined", [FLAT], [FLAT]) for each in result.derived]
        own += sample_lines(context, result)
        lines += [line._replace(text=context.of_group(result) + line.text) for line in own]
    return lines


def derived_line(value: DerivedValue, rounder: Rounder, level: str) -> AnswerLine:
    if math.isnan(value.estimate):
        return AnswerLine(f"{value.name} is {UNDEFINED}", [why_undefined(value)])
    stated, details, warnings = statement(value.name, value, value.unit, rounder, level), [], []
    if value.se_statistical is not None and value.se_systematic is not None and stated.has_errors:
        statistical, systematic = (
            rounder.value(each, value.se) for each in (value.se_statistical, value.se_systematic)
        )
        details.append(f"± {statistical} statistical and ± {systematic} systematic")
    details += stated.details
    if value.accepted is not None and value.is_lopsided:
        where = "within" if value.lower <= value.accepted <= value.upper else "outside"
        details.append(f"the accepted {as_given(value.accepted)} lies {where} the interval")
    elif math.isfinite(value.distance) and value.accepted is not None:
        side = "above" if value.distance > 0 else "below"
        details.append(
            f"{at_place(abs(value.distance), -1)} standard errors {side} the accepted {as_given(value.accepted)}"
        )
    if value.extrapolated:
        warnings.append("extrapolated beyond the data")
    if not (value.linear_approximation_holds or value.is_profiled) and value.se > 0:
        warnings.append("the formula bends too much over this range for the ± and the interval to be trusted")
    return AnswerLine(stated.text, details + warnings, warnings, stated.has_errors)


def why_undefined(value: DerivedValue) -> str:
    if value.x_at is None:
        return f"{value.formula} has no finite value for this fit"
    return f"the fit never reaches {as_given(value.x_at)}, or does so more than once"


def _units(context: SectionContext) -> Iterator[str]:
    variables = [context.y, *context.spec.predictors]
    stated = [titled(each) for each in variables if str(each.unit) and not each.is_date]
    stated += [f"{each.label} in days from {value_of(each, 0)}" for each in variables if each.is_date]
    if stated and len(variables) <= MAX_COEFFICIENTS:
        yield f"Units: {', '.join(stated)}."
    if any("log(" in each.label for each in variables if not each.is_plain):
        yield "log is the natural logarithm."
