"""Samples and controls, as page one gives them."""

import math
from collections.abc import Iterator

from ...analysis.calibration.unknowns import Unknown
from ...analysis.results import FitResults
from ...document.inline import bold
from ...document.rounding import aligned, as_given, distinct_from, significant
from ...text import listing
from ..context import SectionContext
from ..models.contract import AnswerLine
from ..phrasing.intervals import has_errors
from ..phrasing.wording import with_unit

MAX_READINGS_LISTED = 4
_PLACES = {
    "below_range": "below the lowest standard",
    "above_range": "above the highest standard",
    "below_loq": "below the limit of quantitation",
    "ambiguous": "the curve is flat, or meets this reading more than once",
}


def sample_lines(context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
    if not (calibration := result.calibration):
        return
    unit = calibration.amount.unit
    if addition := calibration.standard_addition:
        yield _line(context, "In the sample, by standard addition", addition, unit)
    for each in [*calibration.samples, *calibration.controls]:
        yield _line(context, each.name, each, unit)


def _line(context: SectionContext, name: str, unknown: Unknown, unit: object) -> AnswerLine:
    warnings = flags(unknown)
    diluted = [f"includes the dilution of {as_given(unknown.dilution)}"] if unknown.dilution != 1 else []
    if _is_bounded(unknown):
        bound = as_given(unknown.bound, 3 if len(as_given(unknown.bound)) > 8 else 12)
        text = f"{name}: {'>' if unknown.is_above else '<'} {with_unit(bound, unit)}"
        return AnswerLine(text, warnings + diluted, warnings)
    if math.isnan(unknown.estimate):
        return AnswerLine(f"{name}: no value", warnings, warnings)
    details = [f"{context.level} interval {context.interval(unknown)}"] if unknown.se > 0 else []
    if unknown.is_control:
        nominal = with_unit(as_given(unknown.nominal), unit)
        details = [f"a control, {signed_error(context, unknown)}% from its nominal {nominal}"]
        warnings += ["it fails"] if unknown.passed is False else []
    text = f"{name}: {with_unit(context.rounder.pair(unknown.estimate, unknown.se), unit)}"
    return AnswerLine(text, details + warnings + diluted, warnings, has_errors(unknown))


def _is_bounded(unknown: Unknown) -> bool:
    """Readings that disagree, or that lack a fellow, do not show on which side of a bound the amount lies."""
    if not math.isfinite(unknown.bound) or unknown.lost or (unknown.is_control and math.isfinite(unknown.estimate)):
        return False
    is_inside = (each <= unknown.bound if unknown.is_above else each >= unknown.bound for each in unknown.amounts)
    return not (unknown.replicates_disagree and any(is_inside))


def error_cell(context: SectionContext, error: float, allowed: float = math.nan) -> str:
    """In percent, with the digits that it takes to see on which side of the tolerance it is."""
    keys = context.config.calibration
    allowed = 100 * ((keys and keys.tolerance) or math.nan) if math.isnan(allowed) else allowed
    return distinct_from(error, [allowed, -allowed], -1)


def signed_error(context: SectionContext, control: Unknown) -> str:
    return f"{'+' if control.error_percent >= 0.05 else ''}{error_cell(context, control.error_percent)}"


def each_reading(unknown: Unknown) -> str:
    if unknown.readings <= MAX_READINGS_LISTED:
        return ", ".join(aligned(unknown.amounts, 3))
    amounts = [each for each in unknown.amounts if math.isfinite(each)] or [math.nan]
    low, high = aligned([min(amounts), max(amounts)], 3)
    return f"{unknown.readings:,} from {low} to {high}"


def flags(unknown: Unknown) -> list[str]:
    found = []
    if unknown.lost:
        cells = listing((f"“{each}”" for each in dict.fromkeys(unknown.unread)), most=3)
        lost = (
            f"{unknown.lost:,} of {unknown.lost + unknown.readings:,} readings lost"
            if unknown.readings
            else "no reading"
        )
        found.append(f"{lost}: the file says {cells}" if cells else lost)
    if unknown.flag in _PLACES:
        found.append(_PLACES[unknown.flag])
    elif math.isfinite(unknown.bound):
        found.append("above the range" if unknown.is_above else "below the range")
    if unknown.replicates_disagree:
        cv = unknown.cv_percent
        found.append(f"replicates disagree (CV {significant(cv, 2)}%)" if math.isfinite(cv) else "replicates disagree")
    return found


def cautions(context: SectionContext) -> Iterator[str]:
    """What page one must say of the unknowns, however few of them the answer has room for."""
    for result in context.results:
        if not (calibration := result.calibration):
            continue
        owner = context.of_group(result)
        if names := [each.name for each in calibration.unknowns if each.replicates_disagree]:
            yield bold(f"{owner}The replicates of {listing(names, most=6)} disagree.")
        if names := [each.name for each in calibration.unknowns if each.lost]:
            yield bold(f"{owner}A reading of {listing(names, most=6)} is lost.")
        if names := calibration.unjudged:
            yield (
                f"{owner}The file gives a {calibration.amount.label} for {listing(names, most=6)}. That is not taken "
                "as a known amount, so no such sample was judged as a control."
            )
        if calibration.controls and not calibration.standards.judged:
            yield f"{owner}No tolerance is set, so the controls were not judged."
