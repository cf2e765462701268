"""Unknowns, detection limits and back-calculated standards."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.results import FitResults
from ..document.nodes import Block, Paragraph, Table
from ..document.rounding import as_given, distinct_from, ordinal, significant, whole
from ..text import listing
from .context import SectionContext
from .phrasing.wording import R2, S, headed, p_is, titled, with_unit
from .summary.answers import flag_of

MAX_LISTED = 200
_NO_LIMITS = {
    "weighted": f"a weighted fit’s {S} is not in units of the signal",
    "curved": "they are defined for a straight line",
    "transformed": "the line is not on the amount’s own scale",
    "no_scatter": "the fit has no scatter or no slope",
}


def calibration(context: SectionContext) -> Iterator[Block]:
    if not context.config.calibration:
        return
    if any(result.calibration and result.calibration.unknowns for result in context.results):
        yield _unknowns(context)
    for result in context.results:
        yield Paragraph(context.of_group(result) + " ".join([_detection(context, result), *_linearity(result)]))
    if context.failures:
        yield Paragraph(f"With no fit to {listing(context.failures, 'or')}, no unknown there has a value.")
    yield _standards(context)


def _amount(context: SectionContext) -> str:
    return next(titled(result.calibration.amount) for result in context.results if result.calibration)


def _unknowns(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        assert result.calibration
        for each in result.calibration.unknowns:
            numbers = context.cells(each)
            yield [
                each.name,
                whole(each.readings),
                significant(each.signal),
                as_given(each.dilution) if is_diluted else "",
                *numbers,
                flag_of(each),
            ]

    assert context.config.calibration
    every = [each for result in context.results if result.calibration for each in result.calibration.unknowns]
    is_diluted = any(each.dilution != 1 for each in every)
    caption = (
        f"{_amount(context)} in the unknowns{', multiplied by the dilution' if is_diluted else ''}, "
        f"with {context.level} {context.config.calibration.interval.title()} intervals."
    )
    notes = ["Flags are judged before dilution."] if is_diluted and any(each.flag for each in every) else []
    if any(math.isnan(each.lower + each.upper) for each in every):
        notes.append(
            "An estimate is undefined where the fit has no single inverse, and an end where the interval is open."
        )
    if assumed := [each.name for each in every if each.weight_assumed]:
        notes.append(f"The weights give no value for {listing(assumed)}, so the nearest standard’s weight is used.")
    header = [
        "Unknown",
        "Readings",
        headed("Mean signal", context.y.unit),
        "Dilution",
        "Estimate",
        "SE",
        "Lower",
        "Upper",
        "Flag",
    ]
    return context.table("unknowns", caption, header, rows, " ".join(notes))


def _detection(context: SectionContext, result: FitResults) -> str:
    assert result.calibration and context.config.calibration
    found, unit = result.calibration.detection, result.calibration.amount.unit
    if found.undefined_because:
        return f"There are no detection limits, since {_NO_LIMITS[found.undefined_because]}."
    decision, lod, loq = (
        with_unit(significant(value, 3), unit) for value in (found.decision_limit, found.lod, found.loq)
    )
    if found.method == "ich":
        return (
            f"By ICH Q2, from the scatter about the line, the limit of detection (3.3 {S}/|slope|) is {lod} and "
            f"the limit of quantitation (10 {S}/|slope|) is {loq}."
        )
    alpha = as_given(context.config.calibration.detection.alpha)
    reason = ", since the slope is too uncertain" if math.isnan(found.loq) else ""
    return (
        f"By DIN 32645 with α = {alpha}, the decision limit is {decision}, the limit of detection {lod} and the "
        f"limit of quantitation {loq}{reason}."
    )


def _linearity(result: FitResults) -> Iterator[str]:
    names = {"mandel": "Mandel’s test for a bend", "lack_of_fit": "the test for lack of fit"}
    if tests := [
        f"{name} gives {p_is(test.p_value)}" for key, name in names.items() if (test := result.residual_tests.get(key))
    ]:
        yield f"A high {R2} does not show that the shape is right; {listing(tests)}."


def _standards(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        assert result.calibration
        found = result.calibration.standards
        # The failures come first in the choice, so that a long table drops only passes.
        for row in np.sort(np.argsort(~found.failed, kind="stable")[:MAX_LISTED]).tolist():
            allowed, error = found.allowed_percent[row], found.error_percent[row]
            verdict = "" if math.isnan(allowed) else "FAIL" if found.failed[row] else "pass"
            shown_error = distinct_from(error, [allowed, -allowed], -1) if found.nominal[row] else ""
            yield [
                ordinal(int(result.fit.frame.lines[row])),
                as_given(found.nominal[row], 6),
                significant(found.back_calculated[row]),
                shown_error,
                verdict,
            ]

    keys = context.config.calibration
    assert keys
    caption = f"The standards, read back from the fit as {_amount(context)}."
    if keys.tolerance:
        caption += f" The tolerance is {as_given(100 * keys.tolerance)}%"
        if keys.lowest_tolerance:
            caption += f", and {as_given(100 * keys.lowest_tolerance)}% at the lowest standard"
        caption += "."
    table = context.table("standards", caption, ["Line", "Nominal", "Found", "Error (%)", "Result"], rows)
    table.explain_undefined("A reading beyond the curve’s reach cannot be read back.")
    if context.frame.size > len(table.rows):
        table.add_note(f"The JSON file has all {context.frame.size:,} standards.")
    table.may_fold = True
    return table
