"""Elapsed times past 24 hours, which calamine gives as dates near the workbook's epoch, or in ods as ISO text."""

import re
from datetime import date, datetime, time, timedelta
from operator import itemgetter
from typing import Any

_ISO_DURATION = re.compile(r"PT(\d{1,9})H(\d\d)M(\d\d(?:\.\d+)?)S")
# Excel counts a 29 February 1900, which calamine gives as the 28th; so that day could be either.
_AMBIGUOUS_DAY = datetime(1900, 2, 28)


def restore_from_dates(rows: list[list[Any]]) -> None:
    """A column's dates are elapsed times if all are in the epoch's first weeks, or in its year and beside times."""
    for at in range(len(rows[0]) if rows else 0):
        types = set(map(type, map(itemgetter(at), rows)))
        if types.isdisjoint((date, datetime)):
            continue
        dated = [row for row in rows if isinstance(row[at], date)]
        year = dated[0][at].year
        if year not in (1900, 1904) or any(row[at].year != year for row in dated):
            continue
        if time in types or timedelta in types or (year == 1900 and all(row[at].month < 3 for row in dated)):
            for row in dated:
                row[at] = _since_epoch(row[at])


def restore_from_text(rows: list[list[Any]]) -> None:
    for row in rows:
        for at, value in enumerate(row):
            if type(value) is str and (found := _ISO_DURATION.fullmatch(value)):
                row[at] = timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=float(found[3]))


def _since_epoch(value: date) -> date | timedelta:
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    if moment.year == 1904:
        return moment - datetime(1904, 1, 1)
    if moment.date() == _AMBIGUOUS_DAY.date():
        return value
    return moment - datetime(1899, 12, 31 if moment < _AMBIGUOUS_DAY else 30)
