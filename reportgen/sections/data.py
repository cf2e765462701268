"""The columns, the rows that were left out, and the rows themselves when they are few."""

from collections.abc import Iterator

import numpy as np

from ..analysis.results import Analysis
from ..arrays import Floats
from ..data.plate.keys import names_wells
from ..data.table import Reading
from ..data.variables import Variable
from ..document.nodes import Block, Paragraph, Table
from ..document.rounding import aligned_as_given, at_place, significant, whole
from ..text import counted, listing
from .context import SectionContext
from .phrasing.names import Names
from .phrasing.reasons import reason_in_words
from .phrasing.wording import N, digits_to_tell, place_cell, place_heading, place_ranges, titled, value_of

MAX_ROWS_PRINTED = 60
MAX_CORRELATED = 10
MAX_RANGES_LISTED = 150
_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "tab": "tabs", "|": "bars"}


def data(context: SectionContext) -> Iterator[Block]:
    audit, frame = context.analysis.audit, context.frame
    fitted = "all are fitted" if audit.rows_used == audit.rows_read else f"{audit.rows_used:,} are fitted"
    if frame.counts is not None:
        fitted += f", as {counted(frame.size, 'mean')}"
    source = "the data frame" if audit.file == "data frame" else audit.file
    opening = f"Of the {counted(audit.rows_read, audit.noun)} in {source}, {fitted}."
    yield Paragraph(f"{opening} {reading_in_words(audit.reading)}".strip())
    yield from left_out_table(context.analysis)
    variables = list(zip([*context.spec.predictors, context.y], [*frame.xs, frame.y]))
    numeric = [(each, values) for each, values in variables if not each.levels]
    yield from _summaries(context, numeric)
    for each, values in variables:
        if each.levels:
            counts = [
                f"{level} ({count:,})" for level, count in zip(each.levels, np.bincount(values.astype(int))) if count
            ]
            yield Paragraph(f"Rows at each {each.label}: {listing(counts, most=30)}.")
    if frame.size <= MAX_ROWS_PRINTED and frame.counts is None:
        yield _rows(context)


def reading_in_words(reading: Reading) -> str:
    if reading.first_line is None:
        return ""
    if reading.is_plate:
        return _plate_in_words(reading)
    parts = [f"sheet {reading.sheet}"] if reading.sheet else []
    place = "column" if reading.across else "line"
    names = "names in column" if reading.across else "column names on line"
    parts += ["a table that runs across, so that a “line” is a column of the file"] if reading.across else []
    if reading.second_header_line:
        parts.append(f"{names}s {reading.header_line} and {reading.second_header_line}")
    else:
        parts.append(f"{names} {reading.header_line}" if reading.header_line else "no column names")
    on = "in" if reading.across else "on"
    parts += [f"units {on} {place} {reading.units_line}"] if reading.units_line else []
    parts.append(f"data {on} {place}s {reading.first_line} to {reading.last_line}")
    return f"It was read as: {', '.join([*parts, *_dialect(reading)])}."


def _dialect(reading: Reading) -> list[str]:
    if not reading.delimiter:
        return []
    return [
        f"{_DELIMITERS.get(reading.delimiter, reading.delimiter)} between cells",
        {".": "decimal points", ",": "decimal commas"}.get(reading.decimal or "", "decimal commas and points"),
        str(reading.encoding).upper(),
    ]


def _plate_in_words(reading: Reading) -> str:
    dialect = f", with {listing(_dialect(reading))}" if reading.delimiter else ""
    by_file: dict[str, list[str]] = {}
    for each in (each for each in reading.grids if each.line):
        file = f"sheet {each.sheet} of {each.file}" if each.sheet else each.file
        by_file.setdefault(file, []).append(f"{each.name} under line {each.line}")
    sources = [f"From {file}: {listing(grids)}." for file, grids in by_file.items()]
    return " ".join([f"It was read as a plate{dialect}.", *sources])


def left_out_table(analysis: Analysis) -> Iterator[Table]:
    audit, rows = analysis.audit, []
    for reason, count in audit.left_out_counts.items():
        listed = audit.listed_for(reason)
        ranges = place_ranges(listed)
        is_cut = len(listed) < count or len(ranges) > MAX_RANGES_LISTED
        lines = ", ".join([*ranges[:MAX_RANGES_LISTED], "and more"] if is_cut else ranges)
        rows.append(
            [
                reason_in_words(reason, Names(analysis.config)),
                whole(count),
                lines if ranges else "not listed",
            ]
        )
    if rows:
        is_plate = audit.reading.is_plate
        header = ["Reason", "Number", "Wells"] if is_plate else ["Reason", "Rows", "Lines"]
        yield Table("left-out", "Wells that are not fitted." if is_plate else "Rows that are not fitted.", header, rows)


def _summaries(context: SectionContext, numeric: list[tuple[Variable, Floats]]) -> Iterator[Table]:
    means, deviations, r = context.plots.column_summary([values for _, values in numeric])
    size, rows = context.frame.size, []
    for (each, values), mean, spread in zip(numeric, means, deviations):
        digits = digits_to_tell(mean, spread)
        if each.is_date:
            rows.append(
                [
                    each.label,
                    whole(size),
                    value_of(each, mean),
                    f"{significant(spread)} days",
                    value_of(each, values.min()),
                    value_of(each, values.max()),
                ]
            )
        else:
            ends = aligned_as_given([values.min(), values.max()], digits + 2)
            rows.append([titled(each), whole(size), significant(mean, digits), significant(spread), *ends])
    yield Table(
        "columns",
        "The variables in the fitted rows, unweighted.",
        ["Variable", N, "Mean", "SD", "Minimum", "Maximum"],
        rows,
    )
    if 2 < len(numeric) <= MAX_CORRELATED:
        labels = [each.label for each, _ in numeric]
        rows = [
            [labels[row], *(at_place(r[row, at], -2) if at < row else "" for at in range(len(labels) - 1))]
            for row in range(1, len(labels))
        ]
        yield Table("correlations", "Pearson’s correlations between the variables.", ["", *labels[:-1]], rows)


def _rows(context: SectionContext) -> Table:
    frame, spec = context.frame, context.spec
    shown = {
        name: each for name, each in (spec.inputs | spec.outputs).items() if isinstance(frame.values[name], np.ndarray)
    }
    header, columns = [place_heading(frame)], [[place_cell(frame.row_id(row)) for row in range(frame.size)]]
    for label, column in (
        (context.config.id, None if frame.wells is not None and names_wells(context.config) else spec.ids),
        ("Series", spec.series),
        (
            spec.subject and spec.subject.label,
            spec.subject and context.config.subject != context.config.id and spec.subject.column,
        ),
        (spec.group and spec.group.label, spec.group and spec.group.column),
    ):
        if column:
            header.append(str(label))
            columns.append([column.cell(frame.position(row)) for row in range(frame.size)])
    for name, each in shown.items():
        values = frame.values[name]
        header.append(titled(each))
        columns.append(
            [value_of(each, value) for value in values]
            if each.levels or each.is_date
            else list(aligned_as_given(values, 12 if each.column else 5))
        )
    return Table(
        "rows",
        "The fitted rows." if frame.wells is None else "The fitted wells.",
        header,
        [list(row) for row in zip(*columns)],
        may_fold=True,
    )
