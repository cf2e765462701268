"""Word the limits of detection and quantitation, or say why there are none."""

import math
from collections.abc import Iterator

from ...analysis.calibration.calibrate import Calibration
from ...analysis.calibration.detection import ICH_MULTIPLES, Detection
from ...analysis.results import FitResults
from ...document.language import tr, tr_noop, trn
from ...document.rounding import as_given, significant
from ..context import SectionContext
from ..phrasing.intervals import AnswerLine
from ..phrasing.wording import owned, with_unit

_NONE = {
    "weighted": tr_noop("No detection limits are given, since a weighted fit has no one scatter to take them from."),
    "curved": tr_noop("No detection limits are given, since the calibration is not a straight line."),
    "transformed": tr_noop("No detection limits are given, since the fit is not on the amount’s own scale."),
    "no_intercept": tr_noop("No detection limits are given, since the line has no intercept to take them from."),
    "few_blanks": tr_noop("No detection limits are given, since there are fewer than two blanks."),
    "no_scatter": tr_noop("No detection limits are given, since the readings show no scatter, or no slope."),
}
_BASES = {
    "ich": tr_noop("by ICH Q2, from the scatter about the line"),
    "intercept": tr_noop("by ICH Q2, from the intercept’s standard error"),
    "din32645": tr_noop("by DIN 32645"),
}
_ADVICE = {
    "weighted": "# For detection limits, put detection: intercept under calibration; or blanks, if you have some.",
    "curved": "# For detection limits, put detection: blanks under calibration. It needs two rows where x is 0.",
}


def _basis(found: Detection) -> str:
    if found.method == "blanks":
        return trn(
            "by ICH Q2, from the scatter of {count} blank",
            "by ICH Q2, from the scatter of {count} blanks",
            found.blanks,
        )
    return tr(_BASES[found.method])


def _is_unreliable(result: FitResults, found: Detection) -> bool:
    """Tell whether the limits rest on a fit with unequal scatter. Limits from blanks do not use its scatter."""
    is_unequal = any(each.name == "equal_variance" and each.is_concern for each in result.checks)
    return is_unequal and not found.blanks


def detection_lines(context: SectionContext) -> Iterator[AnswerLine]:
    """Yield page one's lines on the limits, except for standard addition or where a standard is negative."""
    for result, calibration in context.records(Calibration):
        if calibration.standard_addition or calibration.standards.nominal.min() < 0:
            continue
        if math.isfinite((found := calibration.detection).lod):
            lod, loq = (with_unit(significant(each, 3), calibration.amount.unit) for each in (found.lod, found.loq))
            warnings = [tr("unreliable, since the scatter is unequal")] if _is_unreliable(result, found) else []
            text = (
                tr("LOD {din_lod}, LOQ {din_loq}", din_lod=lod, din_loq=loq)
                if found.method == "din32645"  # whose limits have names of their own in German
                else tr("LOD {lod}, LOQ {loq}", lod=lod, loq=loq)
            )
            yield AnswerLine(owned(result.group, text), [_basis(found), *warnings], warnings)


def detection_advice(context: SectionContext) -> str:
    reasons = (each.detection.undefined_because for _, each in context.records(Calibration))
    return next((_ADVICE[each] for each in reasons if each in _ADVICE), "")


def detection_sentences(context: SectionContext, result: FitResults, calibration: Calibration) -> Iterator[str]:
    assert context.config.calibration
    found, unit = calibration.detection, calibration.amount.unit
    if found.undefined_because:
        yield tr(_NONE[found.undefined_because])
        return
    decision, lod, loq = (
        with_unit(significant(each, 3), unit) for each in (found.decision_limit, found.lod, found.loq)
    )
    if found.method == "din32645":
        yield tr(
            "By DIN 32645 with *α* = {alpha}, the decision limit is {decision}, the limit of detection (LOD) is {lod} "
            "and the limit of quantitation (LOQ) is {loq}.",
            alpha=as_given(context.config.calibration.detection.alpha),
            decision=decision,
            lod=lod,
            loq=loq,
        )
    else:
        yield tr(
            "The limit of detection (LOD) is {lod} and the limit of quantitation (LOQ) is {loq}.", lod=lod, loq=loq
        )
        yield tr(
            "There the fit is {low}*σ* and {high}*σ* from its value at zero, with *σ* = {sigma} ({basis}).",
            low=as_given(ICH_MULTIPLES[0]),
            high=as_given(ICH_MULTIPLES[1]),
            sigma=with_unit(significant(found.sigma, 3), context.y.unit),
            basis=_basis(found),
        )
    if math.isnan(found.loq):
        yield tr("The fit is too uncertain, or too flat, to give a limit of quantitation.")
    if _is_unreliable(result, found):
        yield tr("These limits are unreliable, since the scatter is not the same at every amount.")
