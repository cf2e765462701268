"""Where each group has a curve of its own, page one's answer is a table, with a verdict in each row."""

import math
from itertools import compress
from typing import Any

from msgspec import structs

from ...analysis.results import FitResults
from ...document.language import all_of, sentences, tr
from ...document.nodes import Block
from ...document.rounding import from_to
from ..context import SectionContext
from ..phrasing.checks import CHECK_WORDS, VERDICT_WORDS
from ..phrasing.intervals import AnswerLine
from ..phrasing.wording import headed, with_unit_in_brackets
from .answers import answer, answer_box, derived_line, left_out_of_parameters, no_response

MAX_VALUES = 2


def answer_blocks(context: SectionContext, chosen: list[AnswerLine]) -> list[Block]:
    if table := context.answer_table:
        return [structs.replace(table, note=sentences(table.note, *left_out_of_parameters(context)))]
    is_plain = not (chosen or context.is_answered or context.config.tests or context.part.systematics)
    results = [each for each in context.results if not each.is_flat]
    if context.is_linear or not (is_plain and context.are_fits_separate and results and len(context.groups) > 1):
        return [answer(context, chosen)]
    leading = _leading(context, results[0])
    header = [
        heading
        for each in leading
        for heading in (
            with_unit_in_brackets(context.names.of(each.name), each.unit),
            tr("{level} interval", level=context.level),
        )
    ]
    blank = [""] * len(header)
    rows = {each.group: [[*blank, tr("The curve fits no better than a constant")]] for each in context.results}
    rows |= {each.group: [[*_cells(context, each), _verdict(each)]] for each in results}
    rows |= {group: [[*blank, tr("No fit was found")]] for group in context.unfitted}
    rows |= {group: [[*blank, no_response(context, group)]] for group in context.inactive}
    table = context.table_of("answers", tr("The result for each group."), [*header, tr("Verdict")], rows)
    if len(results[0].derived) > MAX_VALUES:
        table.add_note(tr("The tables give the other results."))
    across = [derived_line(each, context.names, context.rounder, context.level) for each in context.part.derived]
    note = tr("± is one standard error.") if any(each.has_errors for each in across) else ""
    return [answer_box(across, note), table] if across else [table]


def _leading(context: SectionContext, result: FitResults) -> list[Any]:
    by_name = {each.name: each for each in result.estimates}
    are_common = (all(name in {found.name for found in each.estimates} for each in context.results) for name in by_name)
    common = {*compress(by_name, are_common)}
    main = (by_name[name] for name in context.mean.main_parameters(context, result) if name in common)
    return [*result.derived, *main][:MAX_VALUES]


def _cells(context: SectionContext, result: FitResults) -> list[str]:
    cells = []
    for each in _leading(context, result):
        estimate, _, lower, upper = context.cells(each)
        # An estimate that the data do not bound is no result, and its closed end is.
        is_closed = math.isfinite(each.lower), math.isfinite(each.upper)
        bound = f"> {lower}" if is_closed[0] else f"< {upper}" if is_closed[1] else tr("not determined")
        cells += [estimate, from_to(lower, upper)] if all(is_closed) else [bound, ""]
    return cells


def _verdict(result: FitResults) -> str:
    concerns = [tr(CHECK_WORDS[each.name].name) for each in result.checks if each.is_concern and not each.is_secondary]
    concerns += [tr("extrapolated")] * any(each.extrapolated for each in result.derived)
    return headed(tr(VERDICT_WORDS[result.verdict]), all_of(concerns, most=2))
