"""Detection limits in words."""

import math
from collections.abc import Iterator

from ...analysis.calibration.detection import Detection
from ...analysis.results import FitResults
from ...document.rounding import as_given, significant
from ..context import SectionContext
from ..models.contract import AnswerLine
from ..phrasing.wording import with_unit

_NONE = {
    "weighted": "There are no detection limits, since a weighted fit has no one scatter to take them from. They can "
    "be taken from the intercept’s standard error, or from blanks.",
    "curved": "There are no detection limits, since this way of finding them needs a straight line. A curve takes "
    "them from blanks.",
    "transformed": "There are no detection limits, since the fit is not on the amount’s own scale.",
    "no_intercept": "There are no detection limits, since the line has no intercept to take them from.",
    "few_blanks": "There are no detection limits, since there are fewer than two blanks.",
    "no_scatter": "There are no detection limits, since the readings show no scatter, or no slope.",
}
_BASES = {
    "ich": "by ICH Q2, from the scatter about the line",
    "intercept": "by ICH Q2, from the intercept’s standard error",
    "blanks": "by ICH Q2, from the scatter of {count} blanks",
    "din32645": "by DIN 32645",
}


def basis(found: Detection) -> str:
    return _BASES[found.method].format(count=found.blanks)


def _is_doubtful(result: FitResults) -> bool:
    """Blanks have their own scatter; the other ways take it from the fit."""
    is_unequal = any(each.name == "equal_variance" and each.verdict == "concern" for each in result.checks)
    return is_unequal and not (result.calibration and result.calibration.detection.blanks)


def detection_lines(context: SectionContext) -> Iterator[AnswerLine]:
    """For page one, unless the amount is no concentration, or is found by standard addition."""
    for result in context.results:
        calibration = result.calibration
        if not calibration or calibration.standard_addition or calibration.standards.nominal.min() < 0:
            continue
        if math.isfinite((found := calibration.detection).lod):
            lod, loq = (with_unit(significant(each, 3), calibration.amount.unit) for each in (found.lod, found.loq))
            warnings = ["unreliable, since the scatter is unequal"] if _is_doubtful(result) else []
            yield AnswerLine(f"{context.of_group(result)}LOD {lod}, LOQ {loq}", [basis(found), *warnings], warnings)


def detection_sentences(context: SectionContext, result: FitResults) -> Iterator[str]:
    assert result.calibration and context.config.calibration
    found, unit = result.calibration.detection, result.calibration.amount.unit
    if found.undefined_because:
        yield _NONE[found.undefined_because]
        return
    decision, lod, loq = (
        with_unit(significant(each, 3), unit) for each in (found.decision_limit, found.lod, found.loq)
    )
    if found.method == "din32645":
        yield (
            f"By DIN 32645 with α = {as_given(context.config.calibration.detection.alpha)}, the decision limit is "
            f"{decision}, the limit of detection {lod} and the limit of quantitation {loq}."
        )
    else:
        sigma = with_unit(significant(found.sigma, 3), context.y.unit)
        yield (
            f"The limit of detection (LOD) is {lod} and the limit of quantitation (LOQ) is {loq}. At those amounts "
            f"the fit is 3.3σ and 10σ from its value at zero, with σ = {sigma} {basis(found)}."
        )
    if math.isnan(found.loq):
        yield "The fit is too uncertain, or too flat, to give a limit of quantitation."
    if _is_doubtful(result):
        yield "These limits are unreliable, since the scatter is not the same at every amount."
