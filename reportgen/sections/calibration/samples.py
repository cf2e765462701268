"""Word the result and the flags of each sample and control."""

import math
from collections.abc import Iterator
from functools import partial

from ...analysis.calibration.calibrate import Calibration
from ...analysis.calibration.unknowns import Unknown
from ...config.schema import Config
from ...document.inline import bold
from ...document.language import all_of, numbers, tr, tr_noop, trn
from ...document.rounding import (
    Rounder,
    aligned,
    as_given,
    distinct_from,
    from_to,
    per_cent,
    percent,
    significant,
    whole,
)
from ...text import natural_order
from ..context import SectionContext
from ..phrasing.intervals import AnswerLine, has_errors, interval_is
from ..phrasing.reasons import sample_name
from ..phrasing.wording import N, headed, owned, with_unit

MAX_READINGS_LISTED = 4
_PLACES = {
    "below_range": tr_noop("below the range"),
    "above_range": tr_noop("above the range"),
    "below_loq": tr_noop("below the LOQ"),
    "ambiguous": tr_noop("the curve is flat, or meets this reading more than once"),
}


def in_order(context: SectionContext, unknowns: list[Unknown]) -> list[Unknown]:
    """Sort a plate's unknowns by name, since it is read along its rows but mostly filled down its columns."""
    return unknowns if context.frame.wells is None else sorted(unknowns, key=lambda each: natural_order(each.name))


def sample_lines(context: SectionContext, calibration: Calibration) -> Iterator[AnswerLine]:
    """Yield page one's line for each sample, or for each control if there are no samples."""
    line = partial(sample_line, unit=calibration.amount.unit, rounder=context.rounder, config=context.config)
    if addition := calibration.standard_addition:
        yield line(tr("In the sample, by standard addition"), addition)
    yield from (
        line(sample_name(each.name), each) for each in in_order(context, calibration.samples or calibration.controls)
    )


def sample_line(name: str, unknown: Unknown, unit: object, rounder: Rounder, config: Config) -> AnswerLine:
    warnings = flags(unknown)
    diluted = (
        [tr("includes the dilution of {factor}", factor=as_given(unknown.dilution))] if unknown.dilution != 1 else []
    )
    if unknown.flag == "not_detected":
        return AnswerLine(owned(name, tr("not detected")))
    if bound := bound_of(unknown):
        return AnswerLine(owned(name, with_unit(bound, unit)), warnings + diluted, warnings)
    if not has_value(unknown):
        return AnswerLine(owned(name, tr("no value")), warnings, warnings)
    ends = rounder.interval(unknown.estimate, unknown.se, unknown.lower, unknown.upper)
    details = [interval_is(percent(config.confidence, 8), ends)] if unknown.se > 0 else []
    if unknown.is_control:
        error = f"{'+' if unknown.error_percent >= 0.05 else ''}{error_cell(config, unknown.error_percent)}"
        nominal = with_unit(as_given(unknown.nominal), unit)
        details = [tr("a control, {error} from its nominal {nominal}", error=per_cent(error), nominal=nominal)]
        warnings += [tr("it fails")] if unknown.passed is False else []
    text = owned(name, with_unit(rounder.pair(unknown.estimate, unknown.se), unit))
    return AnswerLine(text, details + warnings + diluted, warnings, has_errors(unknown))


def has_value(unknown: Unknown) -> bool:
    """Tell whether to print the estimate. Outside the range only a control has one, since its error needs it."""
    return math.isfinite(unknown.estimate) and (unknown.is_control or (unknown.has_range and math.isnan(unknown.bound)))


def bound_of(unknown: Unknown) -> str:
    """Print an amount outside the range as a bound; or return nothing, as when some reading says otherwise."""
    if not math.isfinite(unknown.bound) or has_value(unknown) or not (unknown.has_range or unknown.is_control):
        return ""
    is_inside = (each <= unknown.bound if unknown.is_above else each >= unknown.bound for each in unknown.amounts)
    if unknown.replicates_disagree and any(is_inside):
        return ""
    return (
        f"{'>' if unknown.is_above else '<'} {as_given(unknown.bound, 3 if len(as_given(unknown.bound)) > 8 else 12)}"
    )


def error_cell(config: Config, error: float, allowed: float = math.nan) -> str:
    """Print an error in percent, with enough digits to show on which side of the tolerance it lies."""
    keys = config.calibration
    allowed = 100 * ((keys and keys.tolerance) or math.nan) if math.isnan(allowed) else allowed
    return distinct_from(error, [allowed, -allowed], -1)


def each_reading(unknown: Unknown) -> str:
    if unknown.readings <= MAX_READINGS_LISTED:
        return numbers(aligned(unknown.amounts, 3))
    amounts = [each for each in unknown.amounts if math.isfinite(each)] or [math.nan]
    return f"{from_to(*aligned([min(amounts), max(amounts)], 3))} ({N} = {whole(unknown.readings)})"


def flags(unknown: Unknown) -> list[str]:
    found = []
    total = whole(unknown.lost + unknown.readings)
    if unknown.has_no_ratio:
        found.append(tr("no internal standard, and so no ratio"))
    elif unknown.flag == "not_detected":
        found.append(tr("not detected"))
    elif unknown.lost and unknown.lost == unknown.undetected:
        found.append(tr("not detected in {some} of {all} readings", some=whole(unknown.lost), all=total))
    elif unknown.lost:
        lost = trn("{count} of {all} readings lost", "{count} of {all} readings lost", unknown.lost, all=total)
        cells = all_of((tr("“{text}”", text=each) for each in dict.fromkeys(unknown.unread)), most=3)
        found.append(
            headed(lost if unknown.readings else tr("no reading"), cells and tr("the file says {cells}", cells=cells))
        )
    if not unknown.has_range and math.isfinite(unknown.bound):
        found.append(tr("cannot be quantified"))
    elif unknown.flag in _PLACES:
        found.append(tr(_PLACES["below_loq" if unknown.bound_is_loq else unknown.flag]))
    elif math.isfinite(unknown.bound):
        found.append(tr("above the range") if unknown.is_above else tr("below the range"))
    if unknown.replicates_disagree:
        cv = tr("CV {cv}", cv=per_cent(significant(unknown.cv_percent, 2))) if math.isfinite(unknown.cv_percent) else ""
        found.append(headed(tr("replicates disagree"), cv))
    if math.isfinite(unknown.internal_standard):
        found.append(tr("internal standard {share} of usual", share=percent(unknown.internal_standard, 2)))
    if unknown.fails_dilution_control:
        found.append(tr("its dilution controls fail"))
    if unknown.dilutions_disagree:
        found.append(tr("dilutions disagree"))
    if unknown.nominal_outside_range:
        found.append(tr("its nominal amount is outside the range"))
    return found


def cautions(context: SectionContext) -> Iterator[str]:
    """Yield the warnings on unknowns that page one must give, however few of them its answer has room for."""
    for result, calibration in context.records(Calibration):
        yield from (owned(result.group, each) for each in _cautions(calibration))


def _cautions(calibration: Calibration) -> Iterator[str]:
    if not all(each.has_range for each in calibration.unknowns):
        yield bold(tr("Nothing can be quantified, since the LOQ lies above the highest standard."))
    if names := [sample_name(each.name) for each in calibration.unknowns if each.dilutions_disagree]:
        yield bold(tr("Dilutions of one sample give results that disagree: {names}.", names=all_of(names, most=6)))
    if names := [sample_name(each.name) for each in calibration.unknowns if each.replicates_disagree]:
        yield bold(tr("The replicates of {names} disagree.", names=all_of(names, most=6)))
    if names := [sample_name(each.name) for each in calibration.unknowns if each.has_no_ratio]:
        yield tr("A reading has no internal standard, and so no result, for {names}.", names=all_of(names, most=6))
    lost = (each for each in calibration.unknowns if each.lost > each.undetected and not each.has_no_ratio)
    if names := [sample_name(each.name) for each in lost]:
        yield bold(tr("Readings are lost for {names}.", names=all_of(names, most=6)))
    if names := [sample_name(each.name) for each in calibration.unknowns if each.flag == "internal_standard"]:
        yield bold(tr("The internal standard is far from usual for {names}.", names=all_of(names, most=6)))
    yield from _of_dilution_controls(calibration)
    if names := calibration.unjudged:
        yield tr(
            "The file gives a value of {x} for {names}. That is not taken as a known amount, so these samples were "
            "not judged as controls.",
            x=calibration.amount.label,
            names=all_of(names, most=6),
        )
    if calibration.controls and not calibration.standards.judged:
        yield tr("No tolerance is set, so the controls were not judged.")


def _of_dilution_controls(calibration: Calibration) -> Iterator[str]:
    levels = calibration.dilution_levels
    for each in levels:
        fields = {"factor": as_given(each.factor), "passed": whole(each.passed), "all": whole(each.n)}
        yield tr("Dilution controls at ×{factor}: {passed} of {all} within the tolerance.", **fields)
    if names := [sample_name(each.name) for each in calibration.samples if each.fails_dilution_control]:
        yield bold(tr("Too few dilution controls pass for ICH M10 to accept {names}.", names=all_of(names, most=6)))
    diluted = (each for each in calibration.samples if each.dilution > calibration.least_dilution)
    uncovered = (each for each in diluted if not (levels and levels[0].factor <= each.dilution <= levels[-1].factor))
    if names := [sample_name(each.name) for each in uncovered]:
        yield tr("No dilution control covers {names}, though ICH M10 asks for one.", names=all_of(names, most=6))
