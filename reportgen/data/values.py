"""Arrow cells to a typed Column: numbers in any local spelling, with their unit and uncertainty."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrays import Floats, Ints, Mask, from_arrow, over_blocks, to_arrow
from ..config.schema import Data
from ..errors import ReportError
from ..text import quoted
from . import cells as cell
from .column import Column, Kind

CELLS_SAMPLED = 400


def interpret(name: str, cells: Any, lines: Ints, options: Data, decimal: str | None, usual: str = ".") -> Column:
    """`decimal` is the mark that the table as a whole shows, and `usual` the one to assume failing that."""
    if pa.types.is_floating(cells.type):
        values = from_arrow(cells)
        column = Column(name, values, decimal=decimal or usual)
        if (infinite := np.isinf(values)).any():
            column.text, column.unreadable = whole(cells.cast(pa.string())), infinite
            column.values = np.where(infinite, np.nan, values)
    else:
        column = _from_text(name, whole(cells), lines, options, decimal, usual)
    if column.kind == "number":
        for sentinel in (column.reading(text.replace(column.decimal or ".", ".")) for text in options.missing):
            column.values = np.where(column.values == sentinel, np.nan, column.values)
    return column


def whole(cells: Any) -> Any:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def mask(truths: Any) -> Mask:
    return from_arrow(truths.cast(pa.uint8())) == 1


def matches(text: Any, pattern: str) -> Mask:
    import pyarrow.compute as pc

    found = over_blocks(len(text), lambda block: mask(pc.match_substring_regex(text[block], f"^(?:{pattern})$")), 1)
    return np.concatenate([np.empty(0, bool), *found])


def only(text: Any, keep: Mask) -> Any:
    """The same cells, null where they are not kept."""
    import pyarrow.compute as pc

    return pc.if_else(to_arrow(keep.view(np.uint8)).cast(pa.bool_()), text, pa.nulls(len(text), text.type))


def _is_one_of(text: Any, spellings: Any) -> Mask:
    return matches(text, f"(?i:{'|'.join(map(re.escape, sorted(spellings)))})")


def _from_text(name: str, text: Any, lines: Ints, options: Data, decimal: str | None, usual: str) -> Column:
    import pyarrow.compute as pc

    text = pc.utf8_trim(text, " \t\r\n\u00a0\u202f\u200b\ufeff")
    # A space after the delimiter leaves a cell's quotes on. A lone one, as in 2", belongs to the text.
    if pc.any(pc.starts_with(text, '"')).as_py():
        text = pc.replace_substring_regex(text, r'(?s)^"+\s*(.*?)\s*"+$', r"\1")
    present = mask(text.is_valid())
    filled = present & ~_is_one_of(text, [*cell.MISSING, *options.missing])
    rows = np.flatnonzero(filled)
    sample = text.take(to_arrow(rows[:: len(rows) // CELLS_SAMPLED + 1].copy())).to_pylist()
    kinds = Counter(map(_kind, sample))
    kind: Kind = max(("number", "date", "clock", "text"), key=lambda each: kinds[each])
    # Sample names such as 1A and 2B look like amounts, but share no unit.
    suffixes = Counter(_unit(each) for each in sample if _kind(each) == "number")
    unit, agreeing = suffixes.most_common(1)[0] if suffixes else ("", 0)
    if kind == "number" and 2 * agreeing <= len(sample) and unit:
        kind = "text"
    column = Column(name, np.full(len(text), np.nan), kind)
    column.text = only(text, present & ~_is_one_of(text, ["", *options.missing]) if kind == "text" else filled)
    if kind in ("date", "clock"):
        from .dates import read_times

        read_times(column, lines, options.dates)
    elif suffixes:
        _read_amounts(column, lines, unit, options.decimal, decimal, usual)
    unreadable = filled & np.isnan(column.values)
    column.unreadable = unreadable if unreadable.any() and not column.doubt else None
    return column


def _kind(text: str) -> Kind:
    if cell.is_plain(text):
        return "number"
    if not cell.is_value(text.lstrip("<>≤≥~ ")):
        return "text"
    return "date" if cell.pattern(cell.DATE).fullmatch(text) else "clock" if ":" in text else "number"


def _unit(text: str) -> str:
    found = cell.pattern(f"^{cell.SIGN}({cell.CURRENCY})|({cell.SUFFIX})$").search(text)
    return found[1] or found[2] if found else ""


def _read_amounts(column: Column, lines: Ints, unit: str, given: str | None, decimal: str | None, usual: str) -> None:
    import pyarrow.compute as pc

    text = column.text
    if unit:
        place = rf"^({cell.SIGN}){re.escape(unit)}\s?|\s*{re.escape(unit)}$"
        marked = mask(pc.match_substring_regex(text, place))
        text = pc.utf8_trim_whitespace(only(pc.replace_substring_regex(text, place, r"\1"), marked))
        column.unit = unit
    spread = None
    if mask(pc.match_substring_regex(text, cell.PLUS_MINUS)).any():
        spread = only(
            pc.replace_substring_regex(text, f"^.*{cell.PLUS_MINUS}", ""), matches(text, f".*{cell.PLUS_MINUS}.*")
        )
        text = pc.replace_substring_regex(text, f"{cell.PLUS_MINUS}{cell.NUMBER}$", "")
    fits = {mark: matches(text, cell.number_pattern(mark)) for mark in ".,"}
    votes = {".": np.sum(fits["."] & ~fits[","]), ",": np.sum(fits[","] & ~fits["."])}
    mark = given or (max(votes, key=lambda each: votes[each]) if any(votes.values()) else decimal)
    if not mark:
        mark = usual
        unusual = fits[mark] & mask(pc.match_substring(text, "," if usual == "." else "."))
        if unusual.any():
            row = int(np.argmax(unusual))
            column.doubt = ReportError(
                f"In {column.name}, {quoted(column.cell(row))} could hold a decimal mark or a thousands mark. "
                'Say which is the decimal mark, with decimal: "," or decimal: "." under data.',
                line=lines[row],
            )
    column.decimal = mark
    column.values = _numbers(text, fits[mark], mark)
    if spread is not None and unit == "%" and "%" not in column.name:
        row = int(np.argmax(mask(spread.is_valid())))
        column.doubt = ReportError(
            f"In {column.name}, the uncertainty in {quoted(column.cell(row))} could be relative or in percentage "
            "points. If the values are percentages, add (%) to the header; else write it in the values' own unit.",
            line=lines[row],
        )
    if spread is not None:
        column.uncertainty = _numbers(spread, matches(spread, cell.number_pattern(mark)), mark)


def _numbers(text: Any, readable: Mask, mark: str) -> Floats:
    import pyarrow.compute as pc

    text = only(text, readable)
    if mask(pc.match_substring_regex(text, f"[^0-9eE+{mark}-]")).any():
        for spelling, plain in ((f"[^0-9eEdD+{mark}−–-]", ""), ("[−–]", "-"), ("[dD]", "e")):
            text = pc.replace_substring_regex(text, spelling, plain)
    values = from_arrow(pc.replace_substring(text, ",", ".").cast(pa.float64()))
    return np.where(np.isinf(values), np.nan, values)
