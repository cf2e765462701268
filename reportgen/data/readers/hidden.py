"""Rows that a sheet hides. Its formulas use them and its charts do not, so only the config can say what is meant."""

from collections import Counter

import numpy as np
from msgspec import structs

from ...config.schema import Config
from ...errors import ReportError, in_file
from ...text import listing
from ..selection import select_rows
from ..table import MAX_LINES_LISTED, Cause, DataTable, LeftOut

HIDDEN = Cause.HIDDEN.of()


def without_hidden(table: DataTable) -> DataTable:
    is_hidden = np.isin(table.lines, table.hidden)
    if is_hidden.all():
        raise ReportError("Every row of data is hidden. To fit them, write keep.", ("data", "hidden"))
    listed = table.left_out + [LeftOut(line, HIDDEN) for line in table.hidden[:MAX_LINES_LISTED]]
    return structs.replace(
        table.take(np.flatnonzero(~is_hidden)),
        left_out=sorted(listed, key=lambda row: row.line)[:MAX_LINES_LISTED],
        left_out_counts=Counter(table.left_out_counts) + Counter({HIDDEN: len(table.hidden)}),
        hidden=[],
    )


def refuse_hidden(table: DataTable, config: Config) -> None:
    """Hidden rows are no fault if the config would leave them out in any case."""
    with np.errstate(all="ignore"):
        dataset = select_rows(table, config, is_member=True)
        used = dataset.row_filter.active.copy()
        used[dataset.unknown_rows] = True
        for constant in config.constants.values():
            if constant.mean:
                used |= dataset.evaluate(dataset.scope.bind(constant.where)) == 1
    for column in dataset.numeric_columns([dataset.scope.bind(config.y)]):
        used &= ~np.isnan(column.values) | (False if column.unreadable is None else column.unreadable)
    if lines := np.intersect1d(table.lines[used], table.hidden).tolist():
        noun = "column" if table.reading.across else "row"
        rows = f"{noun.title()}s {listing(lines)} are" if len(lines) > 1 else f"{noun.title()} {lines[0]} is"
        with in_file(table.file):
            raise ReportError(
                f"{rows} hidden or filtered out, and would be used. A spreadsheet's formulas use such {noun}s and its "
                "charts do not. Say which you mean, with hidden: keep or hidden: leave-out under data."
            )
