"""This section summarises the variables, lists the rows left out, and prints the points if they are few."""

from collections.abc import Iterator

import numpy as np
from msgspec import structs

from ..analysis.results import PartResults
from ..arrays import Floats
from ..data.plate import names_wells
from ..data.table import DATA_FRAME, Reading, RowAudit
from ..data.variables import Variable
from ..document.inline import plain
from ..document.language import all_of, sentences, tr, tr_noop, trn
from ..document.nodes import Block, Paragraph, Table
from ..document.rounding import aligned_as_given, at_place, ordinal, significant, whole
from ..document.typography import named
from ..expressions.evaluate import evaluate
from .context import SectionContext
from .phrasing.names import Names
from .phrasing.reasons import reason_in_words
from .phrasing.wording import N, digits_to_tell, headed, place_cell, place_heading, place_ranges, titled, value_of

MAX_ROWS_PRINTED = 60
MAX_CORRELATED = 10
MAX_RANGES_LISTED = 150
_DELIMITERS = {
    ",": tr_noop("commas between cells"),
    ";": tr_noop("semicolons between cells"),
    "|": tr_noop("bars between cells"),
    **dict.fromkeys(["\t", "tab"], tr_noop("tabs between cells")),
}
_DOWN = {
    "header": tr_noop("column names on line {number}"),
    "two_headers": tr_noop("column names on lines {first} and {second}"),
    "units": tr_noop("units on line {number}"),
    "data": tr_noop("data on lines {first} to {last}"),
}
_ACROSS = {
    "header": tr_noop("names in column {number}"),
    "two_headers": tr_noop("names in columns {first} and {second}"),
    "units": tr_noop("units in column {number}"),
    "data": tr_noop("data in columns {first} to {last}"),
}
_DECIMALS = {".": tr_noop("decimal points"), ",": tr_noop("decimal commas")}


def data(context: SectionContext) -> Iterator[Block]:
    audit, frame = context.part.audit, context.frame
    is_few = frame.size <= MAX_ROWS_PRINTED
    # A few measurements, printed in full, show for themselves how they were read and how they are spread.
    is_short = is_few and not context.is_textbook
    means = trn("They are averaged into {count} mean.", "They are averaged into {count} means.", frame.size)
    share = _share_fitted(audit)
    if aside := sum(len(each.fit.set_aside) for each in context.fitted):
        share = sentences(
            share if audit.rows_used < audit.rows_read else "",
            trn(
                "Of the {size} points, the fit sets aside {count}.",
                "Of the {size} points, the fit sets aside {count}.",
                aside,
                size=whole(frame.size),
            ),
        )
    variables = [*zip(context.spec.predictors, frame.xs), (context.y, frame.y)]
    if not context.is_textbook and frame.are_readings:  # the columns mean more to a reader than their logarithms
        variables = [(each, frame.values[name]) for name, each in _columns(context).items()]
    levels = (_level_counts(each, values) for each, values in variables if each.levels and not is_short)
    yield Paragraph(sentences(_source(audit), share, "" if frame.replicates is None else means, *levels))
    if (reading := reading_in_words(audit.reading)) and (audit.reading.across or audit.reading.sheet or not is_short):
        yield Paragraph(reading, "note")
    yield from left_out_table(context.part)
    if frame.bins:
        return
    if not is_short:
        yield from _summaries(context, [(each, values) for each, values in variables if not each.levels])
    if is_few and frame.replicates is None:
        yield _points(context)


def _source(audit: RowAudit) -> str:
    return "" if audit.file == DATA_FRAME else tr("The data are from {file}.", file=audit.file)


def _share_fitted(audit: RowAudit) -> str:
    used, read = audit.rows_used, whole(audit.rows_read)
    if audit.reading.is_plate:
        return trn(
            "Of the {read} wells, {count} is fitted.", "Of the {read} wells, {count} are fitted.", used, read=read
        )
    if used == audit.rows_read:
        return trn("The {count} measurement is fitted.", "All {count} measurements are fitted.", used)
    return trn(
        "Of the {read} entries, {count} is fitted.", "Of the {read} entries, {count} are fitted.", used, read=read
    )


def _level_counts(variable: Variable, codes: Floats) -> str:
    counts = np.bincount(codes.astype(int), minlength=len(variable.levels))
    levels = [f"{variable.levels[at]} ({N} = {whole(counts[at])})" for at in variable.order if counts[at]]
    return tr("The levels of {name} are {levels}.", name=variable.label, levels=all_of(levels, most=30))


def reading_in_words(reading: Reading) -> str:
    if reading.first_line is None:
        return ""
    if reading.is_plate:
        return _plate_in_words(reading)
    sheet = [tr("sheet {sheet}", sheet=reading.sheet)] if reading.sheet else []
    return sentences(
        tr("The file was read as: {details}.", details=", ".join([*sheet, *_layout(reading), *_dialect(reading)])),
        tr("The table runs across, so a “line” is a column of the file.") if reading.across else "",
    )


def _layout(reading: Reading) -> Iterator[str]:
    words = _ACROSS if reading.across else _DOWN
    if reading.second_header_line:
        first, second = ordinal(reading.header_line or 0), ordinal(reading.second_header_line)
        yield tr(words["two_headers"], first=first, second=second)
    else:
        yield tr(words["header"], number=ordinal(reading.header_line)) if reading.header_line else tr("no column names")
    if reading.units_line:
        yield tr(words["units"], number=ordinal(reading.units_line))
    yield tr(words["data"], first=ordinal(reading.first_line or 0), last=ordinal(reading.last_line or 0))


def _dialect(reading: Reading) -> list[str]:
    if not (mark := reading.delimiter):
        return []
    return [
        tr(_DELIMITERS[mark]) if mark in _DELIMITERS else tr("{mark} between cells", mark=mark),
        tr(_DECIMALS[reading.decimal]) if reading.decimal in _DECIMALS else tr("decimal commas and points"),
        str(reading.encoding).upper(),
    ]


def _plate_in_words(reading: Reading) -> str:
    by_source: dict[tuple[str, str | None], list[str]] = {}
    for each in (each for each in reading.grids if each.line):
        grid = tr("{name} under line {line}", name=each.name, line=ordinal(each.line))
        by_source.setdefault((each.file, each.sheet), []).append(grid)
    return sentences(
        tr("The file was read as a plate: {details}.", details=", ".join(_dialect(reading)))
        if reading.delimiter
        else tr("The file was read as a plate."),
        *(
            tr("From sheet {sheet} of {file}: {grids}.", sheet=sheet, file=file, grids=all_of(grids))
            if sheet
            else tr("From {file}: {grids}.", file=file, grids=all_of(grids))
            for (file, sheet), grids in by_source.items()
        ),
    )


def left_out_table(part: PartResults) -> Iterator[Table]:
    audit, names, rows = part.audit, Names(part.config), []
    for reason, count in audit.left_out_counts.items():
        listed = audit.listed_for(reason)
        ranges = place_ranges(listed)
        is_cut = len(listed) < count or len(ranges) > MAX_RANGES_LISTED
        places = ", ".join([*ranges[:MAX_RANGES_LISTED], "…"] if is_cut else ranges)
        rows.append([reason_in_words(reason, names), whole(count), places if ranges else ""])
    if rows:
        header = [tr("Reason"), tr("Number"), tr("Wells") if audit.reading.is_plate else tr("Lines")]
        unprinted = [] if any(places for *_, places in rows) else [2]
        yield Table("left-out", tr("What is not fitted, and why."), header, rows, unprinted=unprinted)


def _summaries(context: SectionContext, numeric: list[tuple[Variable, Floats]]) -> Iterator[Table]:
    means, deviations, r = context.plots.column_summary([values for _, values in numeric])
    size, rows = context.frame.size, []
    for (each, values), mean, spread in zip(numeric, means, deviations):
        ends = [values.min(), values.max()]
        if each.is_date:
            days = tr("{duration} days", duration=significant(spread))
            cells = [value_of(each, mean), days, *(value_of(each, end) for end in ends)]
        else:
            digits = digits_to_tell(mean, spread)
            cells = [significant(mean, digits), significant(spread), *aligned_as_given(ends, digits + 2 * each.is_bare)]
        rows.append([titled(each), whole(size), *cells])
    yield Table(
        "columns",
        tr("The variables over the fitted points, unweighted.")
        if context.is_weighted
        else tr("The variables over the fitted points."),
        [tr("Variable"), N, tr("Mean"), tr("SD"), tr("Minimum"), tr("Maximum")],
        rows,
    )
    if context.is_textbook and 2 < len(numeric) <= MAX_CORRELATED:
        labels = [each.label for each, _ in numeric]
        rows = [
            [labels[row], *(at_place(r[row, at], -2) if at < row else "" for at in range(len(labels) - 1))]
            for row in range(1, len(labels))
        ]
        yield Table("correlations", tr("Pearson’s correlations between the variables."), ["", *labels[:-1]], rows)


def _columns(context: SectionContext) -> dict[str, Variable]:
    """Return the columns that x and y are written in, by name."""
    behind = context.spec.inputs | context.spec.outputs
    return {name: each for name, each in behind.items() if isinstance(context.frame.values[name], np.ndarray)}


def _points(context: SectionContext) -> Table:
    frame, spec, shown = context.frame, context.spec, _columns(context)
    header, columns = [place_heading(frame)], [[place_cell(frame.row_id(row)) for row in range(frame.size)]]
    ids = None if frame.wells is not None and names_wells(context.config) else spec.ids
    subject = spec.subject if context.config.subject != context.config.id else None
    identifiers = [(context.names.of_any(context.config.id), ids), (tr("Series"), spec.series)]
    identifiers += [(each.label, each.column) for each in (subject, spec.group) if each]
    for label, column in identifiers:
        if column:
            header.append(str(label))
            columns.append([column.cell(frame.position(row)) for row in range(frame.size)])
    measured = {
        name: structs.replace(each, label=context.names.column(each.label))
        for name, each in spec.measured.items()
        if name not in shown and isinstance(frame.values.get(name), np.ndarray)
    }
    printed = [
        (
            each,
            frame.values[name],
            evaluate(spec.uncertainties[name], frame.values) if name in spec.uncertainties else None,
        )
        for name, each in (measured | shown).items()
    ]
    if frame.errors:  # a marker must be able to follow each error bar from the readings to the figure
        up, across = context.plots.error_bars(frame)
        for each, values, bars in [*zip(spec.predictors, frame.xs, [across]), (context.y, frame.y, up)]:
            if not (each.column and each.is_bare) and bars is not None and bars.any():
                printed = [entry for entry in printed if entry[0].label != each.label] + [(each, values, bars)]
    for each, values, bars in printed:
        header.append(titled(each))
        columns.append(
            [value_of(each, value) for value in values]
            if each.levels or each.is_date
            else list(aligned_as_given(values, 12 if each.column else 5))
        )
        if bars is not None:
            key = headed(tr("Uncertainty of {name}", name=each.label), each.unit)
            header.append(named("±", plain(key)))
            columns.append(list(aligned_as_given(np.broadcast_to(bars, frame.size), 3 if each.column else 2)))
    caption = sentences(
        tr("The fitted points.") if frame.wells is None else tr("The fitted wells."),
        tr("Each ± is the standard uncertainty of the column before it.") * ("±" in header),
    )
    return Table("rows", caption, header, [list(row) for row in zip(*columns)], may_fold=True)
