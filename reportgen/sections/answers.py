"""The answer at the top of page one: derived values or unknowns if there are any, else the equation."""

import math
import re
from collections.abc import Iterator

from ..analysis.calibration import Unknown
from ..analysis.curves import Curve
from ..analysis.derived import Derived
from ..analysis.design import Design
from ..analysis.fit import Fit
from ..analysis.outcome import Outcome
from ..document.inline import styled
from ..document.nodes import Answer
from ..document.rounding import UNDEFINED, Rounder, as_given, at_place
from ..expressions.syntax import RAISED
from ..text import counted, listing
from .subject import Subject
from .wording import factor_label, operand, parameter_labels, titled, value_of, with_unit

MOST_RESULTS = 8
MOST_COEFFICIENTS = 7
MOST_DISTURBANCE = 0.5
FLAGS = {
    "below_range": "below the lowest standard",
    "above_range": "above the highest standard",
    "below_loq": "below the limit of quantitation",
    "ambiguous": "the curve meets this reading more than once",
    "no_reading": "no reading",
}
Result = tuple[str, str]


def answer(subject: Subject) -> Answer:
    found = list(_asked_for(subject))
    results = found or [result for outcome in subject.outcomes for result in _fitted(subject, outcome)]
    notes = ["± is one standard error."] if any("±" in "".join(result) for result in results) else []
    if len(results) > MOST_RESULTS:
        notes.append(f"The tables give {counted(len(results) - MOST_RESULTS, 'more result')}.")
        unknowns = [
            each for outcome in subject.outcomes if outcome.calibration for each in outcome.calibration.unknowns
        ]
        if flagged := sum(bool(each.flag) for each in unknowns):
            notes.append(f"Of all {len(unknowns)} unknowns, {flagged} {'is' if flagged == 1 else 'are'} flagged.")
    if not found and subject.study.systematics:
        notes.append(f"It leaves out the systematic uncertainty of {listing(subject.study.systematics)}.")
    if not found:
        notes += _units(subject)
    return Answer(results[:MOST_RESULTS], " ".join(notes))


def _units(subject: Subject) -> Iterator[str]:
    variables = [subject.y, *subject.roles.predictors]
    stated = [titled(each) for each in variables if str(each.unit) and not each.is_date]
    stated += [f"{each.label} in days from {value_of(each, 0)}" for each in variables if each.is_date]
    if stated and len(variables) <= MOST_COEFFICIENTS:
        yield f"Units: {', '.join(stated)}."
    if any("log(" in each.label for each in variables if not each.is_plain):
        yield "log is the natural logarithm."


def _asked_for(subject: Subject) -> Iterator[Result]:
    for each in subject.study.derived:
        yield derived_result(each, subject.rounder, subject.level)
    for outcome in subject.outcomes:
        results = [derived_result(each, subject.rounder, subject.level) for each in outcome.derived]
        if calibration := outcome.calibration:
            amount, addition = calibration.amount, calibration.standard_addition
            if addition:
                results.append(_unknown_result(subject, "In the sample, by standard addition", addition, amount.unit))
            results += [_unknown_result(subject, each.name, each, amount.unit) for each in calibration.unknowns]
        yield from ((subject.of_group(outcome) + text, detail) for text, detail in results)


def derived_result(value: Derived, rounder: Rounder, level: str) -> Result:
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


def _unknown_result(subject: Subject, name: str, unknown: Unknown, unit: object) -> Result:
    flag = flag_of(unknown)
    if math.isnan(unknown.estimate):
        return f"{name}: no value", flag
    interval = subject.rounder.interval(unknown.estimate, unknown.se, unknown.lower, unknown.upper)
    details = [f"{subject.level} interval {interval}"] * (unknown.se > 0) + [flag] * bool(flag)
    if unknown.dilution != 1:
        details.append(f"includes the dilution of {as_given(unknown.dilution)}")
    return f"{name}: {with_unit(subject.rounder.pair(unknown.estimate, unknown.se), unit)}", "; ".join(details)


def estimates(subject: Subject, outcome: Outcome, between: str = " ") -> list[str]:
    labels = parameter_labels(outcome.fit)
    ordered = outcome.parameters[::-1] if subject.is_line else outcome.parameters
    return [
        labels[each.name] + between + with_unit(subject.rounder.pair(each.estimate, each.se), each.unit)
        for each in ordered
    ]


def _fitted(subject: Subject, outcome: Outcome) -> Iterator[Result]:
    prefix, fit = subject.of_group(outcome), outcome.fit
    if isinstance(fit.model, Curve) and fit.p <= 4 and not subject.is_grouped:
        for text, each in zip(estimates(subject, outcome, " = "), outcome.parameters):
            interval = subject.rounder.interval(each.estimate, each.se, each.lower, each.upper)
            yield text, f"{subject.level} interval {interval}" if each.se > 0 else ""
    elif fit.p > MOST_COEFFICIENTS:
        yield (
            f"{prefix}{subject.y.label} from {subject.predictors}",
            f"{fit.p} parameters, which the table of estimates lists",
        )
    elif isinstance(fit.model, Curve):
        yield prefix + ", ".join(estimates(subject, outcome, " = ")), ""
    else:
        yield prefix + equation(subject, outcome), "; ".join(estimates(subject, outcome)) * (fit.p <= 4)


def equation(subject: Subject, outcome: Outcome) -> str:
    fit = outcome.fit
    right = _formula(subject, fit.model) if isinstance(fit.model, Curve) else _sum(subject, outcome)
    # A times sign beside the letter x reads as a second x.
    right = re.sub(f" × (?!10[{RAISED}])", " · ", right) if re.search(f"\\b[xX](?![^\\W{RAISED}])", right) else right
    return styled("equation", f"{subject.y.label} = {right}")


def _sum(subject: Subject, outcome: Outcome) -> str:
    design = outcome.fit.model
    assert isinstance(design, Design)
    text = ""
    for number, column in zip(
        _coefficients(subject.rounder, outcome.fit, [each.se for each in outcome.parameters]), design.columns
    ):
        sign = (" − " if number[0] == "−" else " + ") if text else "−" * (number[0] == "−")
        text += sign + " × ".join([number.lstrip("−"), *(factor_label(design, factor, True) for factor in column)])
    return text


def _coefficients(rounder: Rounder, fit: Fit, errors: list[float]) -> list[str]:
    """Rounded as in the table, unless the equation would then miss the fit, as it does when terms nearly cancel."""
    for finer in range(16):
        scales = [se / 10**finer for se in errors]
        if not fit.disturbance(list(map(rounder.rounded, fit.estimates.tolist(), scales))) > MOST_DISTURBANCE:
            break
    return list(map(rounder.value, fit.estimates.tolist(), scales))


def _formula(subject: Subject, curve: Curve) -> str:
    predictors = subject.roles.predictors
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
