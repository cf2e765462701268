"""The calibration's section: samples, controls, detection limits, and the standards read back."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ...analysis.calibration.acceptance import Level
from ...analysis.calibration.calibrate import Calibration
from ...analysis.calibration.unknowns import Unknown
from ...analysis.results import FitResults
from ...document.nodes import Block, Paragraph, Table
from ...document.rounding import as_given, at_place, significant, whole
from ...text import listing
from ..context import SectionContext
from ..phrasing.wording import R2, N, headed, p_is, place_cell, place_heading, titled
from .acceptance import tolerances
from .detection import detection_sentences
from .samples import each_reading, error_cell, flags

MAX_LISTED = 200
MAX_SAMPLES_LISTED = 400  # more than a 384-well plate holds


def calibration(context: SectionContext) -> Iterator[Block]:
    found = [result.calibration for result in context.results if result.calibration]
    if samples := [each for own in found for each in own.samples]:
        yield _samples(context, samples)
    if controls := [each for own in found for each in own.controls]:
        yield _controls(context, controls)
    for result in context.results if found else ():
        yield Paragraph(
            context.of_group(result) + " ".join([*detection_sentences(context, result), *_linearity(result)])
        )
    if found and context.failures:
        yield Paragraph(f"With no fit to {listing(context.failures, 'or')}, no sample there has a value.")
    if any(each.n > 1 for own in found for each in own.standard_levels + own.control_levels):
        yield _levels(context, bool(controls))
    if found:
        yield _standards(context, sum(len(each.standards.nominal) for each in found))


def _table(
    context: SectionContext,
    name: str,
    caption: str,
    header: list[str],
    rows: Callable[[Calibration], Iterable[list[str]]],
) -> Table:
    return context.table(name, caption, header, lambda result: rows(result.calibration) if result.calibration else ())


def _amount(context: SectionContext) -> str:
    return next(titled(result.calibration.amount) for result in context.results if result.calibration)


def _first_of_many(is_notable: Iterable[bool], most: int) -> list[int]:
    """A long table drops only what is in order."""
    return np.sort(np.argsort(~np.fromiter(is_notable, bool), kind="stable")[:most]).tolist()


def _replicates(unknown: Unknown, are_any: bool) -> list[str]:
    """Each reading's amount, and their CV, which says nothing of amounts near zero."""
    is_telling = math.isfinite(unknown.cv_percent) and min(unknown.amounts) * max(unknown.amounts) > 0
    return [each_reading(unknown) if are_any else "", at_place(unknown.cv_percent, -1) if is_telling else ""]


def _samples(context: SectionContext, every: list[Unknown]) -> Table:
    is_diluted, is_replicated = any(each.dilution != 1 for each in every), any(each.readings > 1 for each in every)

    def rows(calibration: Calibration) -> Iterator[list[str]]:
        samples = calibration.samples
        for each in (samples[at] for at in _first_of_many((bool(each.flag) for each in samples), MAX_SAMPLES_LISTED)):
            yield [
                each.name,
                significant(each.signal) if each.readings else "",
                as_given(each.dilution) if is_diluted else "",
                *_replicates(each, is_replicated),
                *(context.cells(each) if math.isfinite(each.estimate) else [""] * 4),
                "; ".join(flags(each)),
            ]

    assert context.config.calibration
    caption = (
        f"{_amount(context)} in the samples{', multiplied by the dilution' if is_diluted else ''}, "
        f"with {context.level} {context.config.calibration.interval.title()} intervals."
    )
    signal = headed("Mean signal" if is_replicated else "Signal", context.y.unit)
    header = ["Sample", signal, "Dilution", "Replicates", "CV (%)", "Estimate", "SE", "Lower", "Upper", "Flag"]
    table = _table(context, "unknowns", caption, header, rows)
    notes = {
        "An estimate outside the range is an extrapolation, and not a result.": any(
            math.isfinite(each.bound + each.estimate) for each in every
        ),
        "The range applies to a sample as it was measured.": is_diluted and any(each.bound > 0 for each in every),
        "Where replicates disagree, the SE rests on their own scatter.": any(
            each.replicates_disagree for each in every
        ),
        f"The JSON file has all {len(every):,} samples.": len(every) > len(table.rows),
    }
    table.add_note(" ".join(note for note, applies in notes.items() if applies))
    table.explain_undefined("A reading beyond the curve’s reach has no amount, and an open interval no end.")
    if assumed := [each.name for each in every if each.weight_assumed]:
        table.add_note(f"The weights give no value for {listing(assumed, most=12)}, so the nearest standard’s is used.")
    return table


def _controls(context: SectionContext, every: list[Unknown]) -> Table:
    def rows(calibration: Calibration) -> Iterator[list[str]]:
        for each in calibration.controls:
            has_value = math.isfinite(each.estimate)
            yield [
                each.name,
                as_given(each.nominal, 6),
                *_replicates(each, any(other.readings > 1 for other in every)),
                *(context.cells(each)[:2] if has_value else ["", ""]),
                error_cell(context, each.error_percent) if has_value else "",
                "" if each.passed is None else "pass" if each.passed else "FAIL",
                "; ".join(flags(each)),
            ]

    header = ["Control", "Nominal", "Replicates", "CV (%)", "Found", "SE", "Error (%)", "Result", "Flag"]
    return _table(context, "controls", f"{_amount(context)} in the controls.", header, rows)


def _levels(context: SectionContext, has_controls: bool) -> Table:
    def cells(kind: str, level: Level) -> list[str]:
        has_mean = math.isfinite(level.mean)
        return [
            kind if has_controls else "",
            as_given(level.nominal, 6),
            whole(level.n),
            significant(level.mean) if has_mean else "",
            error_cell(context, level.bias_percent) if has_mean else "",
            at_place(level.cv_percent, -1) if math.isfinite(level.cv_percent) else "",
            "" if level.passed is None else whole(level.passed),
        ]

    def rows(calibration: Calibration) -> Iterator[list[str]]:
        yield from (cells("Standards", each) for each in calibration.standard_levels)
        yield from (cells("Controls", each) for each in calibration.control_levels)

    caption = f"Bias and precision at each level of {_amount(context)}."
    header = ["Kind", "Nominal", N, "Mean", "Bias (%)", "CV (%)", "Within tolerance"]
    table = _table(context, "levels", caption, header, rows)
    if any(each.calibration and each.calibration.standards.rejected.any() for each in context.results):
        table.add_note("The mean, bias and CV are without the standards that were left out.")
    return table


def _linearity(result: FitResults) -> Iterator[str]:
    names = {"mandel": "Mandel’s test for a bend", "lack_of_fit": "the test for lack of fit"}
    if tests := [
        f"{name} gives {p_is(test.p_value)}" for key, name in names.items() if (test := result.residual_tests.get(key))
    ]:
        yield f"A high {R2} does not show that the shape is right; {listing(tests)}."


def _standards(context: SectionContext, count: int) -> Table:
    def rows(calibration: Calibration) -> Iterator[list[str]]:
        found = calibration.standards
        for row in _first_of_many(found.failed, MAX_LISTED):
            allowed = found.allowed_percent[row]
            verdict = "left out" if found.rejected[row] else "FAIL" if found.failed[row] else "pass"
            yield [
                place_cell(found.frame.row_id(row)),
                as_given(found.nominal[row], 6),
                significant(found.back_calculated[row]),
                error_cell(context, found.error_percent[row], allowed) if found.nominal[row] else "",
                "" if math.isnan(allowed) else verdict,
            ]

    keys = context.config.calibration
    assert keys
    caption = f"The standards, read back from the fit as {_amount(context)}."
    caption += f" The tolerance is {tolerances(keys)}." if keys.tolerance else ""
    table = _table(
        context, "standards", caption, [place_heading(context.frame), "Nominal", "Found", "Error (%)", "Result"], rows
    )
    table.explain_undefined("A reading beyond the curve’s reach cannot be read back.")
    if count > len(table.rows):
        table.add_note(f"The JSON file has all {count:,} standards.")
    table.may_fold = True
    return table


def methods_of_calibration(context: SectionContext) -> Iterator[str]:
    keys, found = context.config.calibration, [each.calibration for each in context.results if each.calibration]
    if not keys:
        return
    if any(each.unknowns for each in found):
        yield f"Amounts were found by inverting the fit, with {keys.interval.title()} intervals."
    if keys.accept == "m10":
        yield (
            "The run was judged as ICH M10 asks for chromatography: the worst failed standard was left out, and the "
            "rest fitted again, in turn."
        )
    if keys.standard_addition:
        yield "The amount in the sample was found by standard addition, from where the fit meets zero signal."
    if any(not each.detection.undefined_because for each in found):
        yield f"Detection limits follow {'DIN 32645' if keys.detection.method == 'din32645' else 'ICH Q2'}."
