"""This section tabulates a calibration's samples, controls and standards, and gives its detection limits."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from ...analysis.calibration.acceptance import Level
from ...analysis.calibration.calibrate import Calibration
from ...analysis.calibration.unknowns import Unknown
from ...analysis.results import FitResults
from ...document.language import all_of, clauses, one_of, sentences, tr
from ...document.nodes import Block, Code, Paragraph, Table
from ...document.rounding import aligned, as_given, at_place, significant, whole
from ..context import SectionContext
from ..phrasing.intervals import estimate_header
from ..phrasing.reasons import sample_name
from ..phrasing.wording import N, headed, owned, p_is, place_cell, place_heading, titled
from .acceptance import tolerances
from .detection import detection_advice, detection_sentences
from .samples import bound_of, each_reading, error_cell, flags, has_value, in_order

MAX_LISTED = 200
MAX_SAMPLES_IN_FULL = 48
MAX_SAMPLES_LISTED = 400  # more than a 384-well plate holds


def calibration_blocks(context: SectionContext) -> Iterator[Block]:
    found = [each for _, each in context.records(Calibration)]
    if samples := [each for run in found for each in run.samples]:
        yield _samples(context, samples)
    if controls := [each for run in found for each in run.controls]:
        yield _controls(context, controls)
    for result, each in context.records(Calibration):
        yield Paragraph(
            owned(result.group, sentences(*detection_sentences(context, result, each), *_linearity(result)))
        )
    if advice := detection_advice(context):
        yield Code(advice, is_for_screen=True)
    if context.failures:
        yield Paragraph(tr("With no fit for {groups}, no sample there has a value.", groups=one_of(context.failures)))
    if any(each.n > 1 for run in found for each in run.standard_levels + run.control_levels):
        yield _levels(context, bool(controls))
    yield _standards(context, sum(int(each.standards.owners.max()) + 1 for each in found))


def _table(
    context: SectionContext,
    name: str,
    caption: str,
    header: list[str],
    rows: Callable[[Calibration], Iterable[list[str]]],
) -> Table:
    return context.table_of(
        name, caption, header, {group: rows(each) for group, each in context.part.records(Calibration).items()}
    )


def _amount(context: SectionContext) -> str:
    return titled(context.records(Calibration)[0][1].amount)


def _first_of_many(is_notable: Iterable[bool], most: int) -> list[int]:
    """Choose at most `most` rows, the notable ones before any others, and return their positions in order."""
    return np.sort(np.argsort(~np.fromiter(is_notable, bool), kind="stable")[:most]).tolist()


def _replicates(unknown: Unknown, are_any: bool) -> list[str]:
    """Return cells for the readings' amounts and their CV, which is blank unless all have the same sign."""
    is_telling = math.isfinite(unknown.cv_percent) and min(unknown.amounts) * max(unknown.amounts) > 0
    return [each_reading(unknown) if are_any else "", at_place(unknown.cv_percent, -1) if is_telling else ""]


def _samples(context: SectionContext, every: list[Unknown]) -> Table:
    is_diluted, is_replicated = any(each.dilution != 1 for each in every), any(each.readings > 1 for each in every)
    areas = list(map(context.names.column, context.records(Calibration)[0][1].areas))

    def rows(calibration: Calibration) -> Iterator[list[str]]:
        samples = in_order(context, calibration.samples)
        for each in (samples[at] for at in _first_of_many((bool(each.flag) for each in samples), MAX_SAMPLES_LISTED)):
            yield [
                sample_name(each.name),
                *(map(significant, each.areas) if each.areas else [""] * len(areas)),
                significant(each.signal) if each.readings else "",
                as_given(each.dilution) if is_diluted else "",
                *(_replicates(each, is_replicated) if has_value(each) else ["", ""]),
                *(context.cells(each) if has_value(each) else [bound_of(each), "", "", ""]),
                clauses(flags(each)),
            ]

    fields, is_long = {"x": _amount(context), "level": context.level}, len(every) > MAX_SAMPLES_IN_FULL
    caption = sentences(
        tr("{x} in the samples.", **fields) if is_long else tr("{x} in the samples, with {level} intervals.", **fields),
        tr("Each amount is multiplied by its dilution.") if is_diluted else "",
    )
    signal = headed(tr("Mean signal") if is_replicated else tr("Signal"), context.y.unit)
    readings = [*areas, signal, tr("Dilution"), tr("Replicates"), tr("CV (%)")]
    header = [tr("Sample"), *readings, *estimate_header(), tr("Flag")]
    table = _table(context, "unknowns", caption, header, rows)
    if is_long:
        table.may_fold = True
        table.unprinted = [at for at, each in enumerate(table.header) if each in (signal, *header[-3:-1])]
    notes = {
        tr("The range applies to a sample as it was measured."): is_diluted and any(each.bound > 0 for each in every),
        tr("Where replicates disagree, the SE rests on their own scatter."): any(
            each.replicates_disagree for each in every
        ),
        tr("The JSON file has all {count} samples.", count=whole(len(every))): len(every) > len(table.rows),
    }
    table.add_note(sentences(*(note for note, applies in notes.items() if applies)))
    table.explain_undefined(tr("A reading beyond the curve’s reach has no amount, and an open interval no end."))
    if assumed := [sample_name(each.name) for each in every if each.weight_assumed]:
        table.add_note(
            tr("The weights give no value for {names}, so the nearest standard’s is used.", names=all_of(assumed))
        )
    return table


def _controls(context: SectionContext, every: list[Unknown]) -> Table:
    def rows(calibration: Calibration) -> Iterator[list[str]]:
        for each in in_order(context, calibration.controls):
            yield [
                sample_name(each.name),
                as_given(each.nominal, 6),
                as_given(each.dilution) if any(other.dilution != 1 for other in every) else "",
                *_replicates(each, any(other.readings > 1 for other in every)),
                *(context.cells(each)[:2] if has_value(each) else [bound_of(each), ""]),
                error_cell(context.config, each.error_percent) if has_value(each) else "",
                "" if each.passed is None else tr("pass") if each.passed else tr("FAIL"),
                clauses(flags(each)),
            ]

    header = [
        tr("Control"),
        tr("Nominal"),
        tr("Dilution"),
        tr("Replicates"),
        tr("CV (%)"),
        tr("Found"),
        tr("SE"),
        tr("Error (%)"),
        tr("Result"),
        tr("Flag"),
    ]
    return _table(context, "controls", tr("{x} in the controls.", x=_amount(context)), header, rows)


def _levels(context: SectionContext, has_controls: bool) -> Table:
    def cells(kind: str, level: Level) -> list[str]:
        has_mean = math.isfinite(level.mean)
        return [
            kind if has_controls else "",
            as_given(level.nominal, 6),
            whole(level.n),
            significant(level.mean) if has_mean else "",
            error_cell(context.config, level.bias_percent) if has_mean else "",
            at_place(level.cv_percent, -1) if math.isfinite(level.cv_percent) else "",
            "" if level.passed is None else whole(level.passed),
        ]

    def rows(calibration: Calibration) -> Iterator[list[str]]:
        yield from (cells(tr("Standards"), each) for each in calibration.standard_levels)
        yield from (cells(tr("Controls"), each) for each in calibration.control_levels)

    caption = tr("Bias and precision at each level of {x}.", x=_amount(context))
    header = [tr("Kind"), tr("Nominal"), N, tr("Mean"), tr("Bias (%)"), tr("CV (%)"), tr("Within tolerance")]
    table = _table(context, "levels", caption, header, rows)
    if any(each.standards.rejected.any() for _, each in context.records(Calibration)):
        table.add_note(tr("The mean, bias and CV are without the standards that were left out."))
    return table


def _linearity(result: FitResults) -> Iterator[str]:
    if test := result.residual_tests.get("mandel"):
        yield tr("Mandel’s test for a bend gives {p}.", p=p_is(test.p_value))
    if test := result.residual_tests.get("lack_of_fit"):
        yield tr("The test for lack of fit gives {p}.", p=p_is(test.p_value))


def _standards(context: SectionContext, count: int) -> Table:
    def rows(calibration: Calibration) -> Iterator[list[str]]:
        found = calibration.standards
        lowest = float(np.min(np.abs(found.nominal), where=found.nominal != 0, initial=math.inf))

        def blank(amount: float) -> str:
            """Round a blank as the lowest standard is rounded."""
            return aligned([lowest, amount])[1] if math.isfinite(lowest) else significant(amount)

        firsts = np.unique(found.owners, return_index=True)[1]
        for row in firsts[_first_of_many(found.failed[firsts], MAX_LISTED)]:
            amount, allowed, wells = found.found[row], found.allowed_percent[row], found.owners == found.owners[row]
            places = [place_cell(found.frame.row_id(at)) for at in np.flatnonzero(wells).tolist()]
            verdict = tr("left out") if found.rejected[row] else tr("FAIL") if found.failed[row] else tr("pass")
            yield [
                all_of(places, most=4) if places[1:] else places[0],
                as_given(found.nominal[row], 6),
                significant(amount) if found.nominal[row] else blank(amount) if math.isfinite(amount) else "",
                error_cell(context.config, found.error_percent[row], allowed) if found.nominal[row] else "",
                tr("anchor") if found.is_anchor[row] else "" if math.isnan(allowed) else verdict,
            ]

    keys = context.config.calibration
    assert keys
    caption = sentences(
        tr("The standards, read back from the fit as {x}.", x=_amount(context)),
        tr("The tolerance is {allowed}.", allowed=tolerances(keys)) if keys.tolerance else "",
    )
    header = [place_heading(context.frame), tr("Nominal"), tr("Found"), tr("Error (%)"), tr("Result")]
    table = _table(context, "standards", caption, header, rows)
    table.explain_undefined(tr("A reading beyond the curve’s reach cannot be read back."))
    if count > len(table.rows):
        table.add_note(tr("The JSON file has all {count} standards.", count=whole(count)))
    table.may_fold = True
    return table
