"""The answer at the top of page one: derived values or unknowns if there are any, else the equation."""

import math
import re
from collections.abc import Iterator

from ...analysis.calibration.calibrate import Unknown
from ...analysis.derived.derivation import DerivedValue
from ...analysis.fit import Fit
from ...analysis.fit_results import FitResults
from ...analysis.models.curve import Curve
from ...analysis.models.design import Design
from ...document.inline import styled
from ...document.nodes import Answer
from ...document.rounding import UNDEFINED, Rounder, as_given, at_place
from ...expressions.syntax import RAISED
from ...text import counted, listing
from ..context import SectionContext
from ..phrasing.wording import factor_label, operand, parameter_labels, titled, value_of, with_unit

MAX_RESULTS = 8
MAX_COEFFICIENTS = 7
MAX_DISTURBANCE = 0.5
FLAGS = {
    "below_range": "below the lowest standard",
    "above_range": "above the highest standard",
    "below_loq": "below the limit of quantitation",
    "ambiguous": "the curve meets this reading more than once",
    "no_reading": "no reading",
}
AnswerLine = tuple[str, str]


def answer(context: SectionContext) -> Answer:
    found = list(_asked_for(context))
    lines = found or [line for result in context.results for line in _fitted(context, result)]
    notes = ["± is one standard error."] if any("±" in "".join(line) for line in lines) else []
    if len(lines) > MAX_RESULTS:
        notes.append(f"The tables give {counted(len(lines) - MAX_RESULTS, 'more result')}.")
        unknowns = [each for result in context.results if result.calibration for each in result.calibration.unknowns]
        if flagged := sum(bool(each.flag) for each in unknowns):
            notes.append(f"Of all {len(unknowns)} unknowns, {flagged} {'is' if flagged == 1 else 'are'} flagged.")
    if not found and context.analysis.systematics:
        notes.append(f"It leaves out the systematic uncertainty of {listing(context.analysis.systematics)}.")
    if not found:
        notes += _units(context)
    return Answer(lines[:MAX_RESULTS], " ".join(notes))


def _units(context: SectionContext) -> Iterator[str]:
    variables = [context.y, *context.spec.predictors]
    stated = [titled(each) for each in variables if str(each.unit) and not each.is_date]
    stated += [f"{each.label} in days from {value_of(each, 0)}" for each in variables if each.is_date]
    if stated and len(variables) <= MAX_COEFFICIENTS:
        yield f"Units: {', '.join(stated)}."
    if any("log(" in each.label for each in variables if not each.is_plain):
        yield "log is the natural logarithm."


def _asked_for(context: SectionContext) -> Iterator[AnswerLine]:
    for each in context.analysis.derived:
        yield derived_result(each, context.rounder, context.level)
    for result in context.results:
        lines = [derived_result(each, context.rounder, context.level) for each in result.derived]
        if calibration := result.calibration:
            amount, addition = calibration.amount, calibration.standard_addition
            if addition:
                lines.append(_unknown_result(context, "In the sample, by standard addition", addition, amount.unit))
            lines += [_unknown_result(context, each.name, each, amount.unit) for each in calibration.unknowns]
        yield from ((context.of_group(result) + text, detail) for text, detail in lines)


def derived_result(value: DerivedValue, rounder: Rounder, level: str) -> AnswerLine:
    if math.isnan(value.estimate):
        return f"{value.name} is {UNDEFINED}", f"{value.formula} has no finite value for this fit"
    details = []
    if value.se_statistical is not None and value.se_systematic is not None and value.se > 0:
        statistical, systematic = (
            rounder.value(each, value.se) for each in (value.se_statistical, value.se_systematic)
        )
        details.append(f"± {statistical} statistical and ± {systematic} systematic")
    if value.se > 0:
        details.append(f"{level} interval {rounder.interval(value.estimate, value.se, value.lower, value.upper)}")
    if math.isfinite(value.distance) and value.accepted is not None:
        side = "above" if value.distance > 0 else "below"
        details.append(
            f"{at_place(abs(value.distance), -1)} standard errors {side} the accepted {as_given(value.accepted)}"
        )
    if not value.linear_approximation_holds and value.se > 0:
        details.append("the formula bends too much over this range for the ± and the interval to be trusted")
    return f"{value.name} = {with_unit(rounder.pair(value.estimate, value.se), value.unit)}", "; ".join(details)


def flag_of(unknown: Unknown) -> str:
    if not unknown.unread:
        return FLAGS.get(unknown.flag or "", "")
    where = f" in {counted(len(unknown.unread), 'row')}" if unknown.readings else ""
    cells = listing((f"“{each}”" for each in dict.fromkeys(unknown.unread)), most=3)
    return f"{FLAGS['no_reading']}{where}: the file says {cells}"


def _unknown_result(context: SectionContext, name: str, unknown: Unknown, unit: object) -> AnswerLine:
    flag = flag_of(unknown)
    if math.isnan(unknown.estimate):
        return f"{name}: no value", flag
    interval = context.rounder.interval(unknown.estimate, unknown.se, unknown.lower, unknown.upper)
    details = [f"{context.level} interval {interval}"] * (unknown.se > 0) + [flag] * bool(flag)
    if unknown.dilution != 1:
        details.append(f"includes the dilution of {as_given(unknown.dilution)}")
    return f"{name}: {with_unit(context.rounder.pair(unknown.estimate, unknown.se), unit)}", "; ".join(details)


def estimates(context: SectionContext, result: FitResults, between: str = " ") -> list[str]:
    labels = parameter_labels(result.fit)
    ordered = result.parameters[::-1] if context.is_line else result.parameters
    return [
        labels[each.name] + between + with_unit(context.rounder.pair(each.estimate, each.se), each.unit)
        for each in ordered
    ]


def _fitted(context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
    prefix, fit = context.of_group(result), result.fit
    if isinstance(fit.model, Curve) and fit.p <= 4 and not context.is_grouped:
        for text, each in zip(estimates(context, result, " = "), result.parameters):
            interval = context.rounder.interval(each.estimate, each.se, each.lower, each.upper)
            yield text, f"{context.level} interval {interval}" if each.se > 0 else ""
    elif fit.p > MAX_COEFFICIENTS:
        yield (
            f"{prefix}{context.y.label} from {context.predictors}",
            f"{fit.p} parameters, which the table of estimates lists",
        )
    elif isinstance(fit.model, Curve):
        yield prefix + ", ".join(estimates(context, result, " = ")), ""
    else:
        yield prefix + equation(context, result), "; ".join(estimates(context, result)) * (fit.p <= 4)


def equation(context: SectionContext, result: FitResults) -> str:
    fit = result.fit
    right = _formula(context, fit.model) if isinstance(fit.model, Curve) else _sum(context, result)
    # A times sign beside the letter x reads as a second x.
    right = re.sub(f" × (?!10[{RAISED}])", " · ", right) if re.search(f"\\b[xX](?![^\\W{RAISED}])", right) else right
    return styled("equation", f"{context.y.label} = {right}")


def _sum(context: SectionContext, result: FitResults) -> str:
    design = result.fit.model
    assert isinstance(design, Design)
    text = ""
    for number, column in zip(
        _coefficients(context.rounder, result.fit, [each.se for each in result.parameters]), design.columns
    ):
        sign = (" − " if number[0] == "−" else " + ") if text else "−" * (number[0] == "−")
        text += sign + " × ".join([number.lstrip("−"), *(factor_label(design, factor, True) for factor in column)])
    return text


def _coefficients(rounder: Rounder, fit: Fit, errors: list[float]) -> list[str]:
    """Rounded as in the table, unless the equation would then miss the fit, as it does when terms nearly cancel."""
    for finer in range(16):
        scales = [se / 10**finer for se in errors]
        if not fit.disturbance(list(map(rounder.rounded, fit.estimates.tolist(), scales))) > MAX_DISTURBANCE:
            break
    return list(map(rounder.value, fit.estimates.tolist(), scales))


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
