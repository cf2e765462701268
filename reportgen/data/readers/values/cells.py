"""Tell what a cell holds, alone or in an Arrow array. The patterns suit both Python's `re` and Arrow's RE2."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from ....arrays import Mask, from_arrow, map_blocks, to_arrow

DASHES = ("-", "--", "---", "–", "—", "−")
SHEET_ERRORS = (
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!", "#zahl!"),
    *("#spill!", "#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#python!", "#getting_data"),
)
MISSING = frozenset({"", "na", "n/a", "n.a.", "nan", "null", "none", "<na>", "nat", ".", "?", *DASHES, *SHEET_ERRORS})

GAPS = " \u00a0\u202f\u2009'’"
SIGN = "[-+−–]?"
CURRENCY = "[$€£¥]"
PLUS_MINUS = r"\s*(?:±|\+/?-)\s*"
SUFFIX = r"[%‰°$€£¥A-Za-zµμΩÅ][A-Za-zµμΩÅ°%/²³·⁻¹]{0,9}"
EXPONENT = "(?:[eEdD][-+−]?[0-9]+)?"
POWER_OF_TEN = r"10(?:(?:\^|\*\*)(?:[-+−–]?[0-9]+|\([-+−–]?[0-9]+\))|[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
TIMES = f"[{GAPS}]?[×xX*·⋅][{GAPS}]?"
LAST_DIGITS = r"\([0-9]+(?:[.,][0-9]+)?\)"  # the uncertainty in 2.1(2)


def number_pattern(mark: str) -> str:
    point, other = (r"\.", ",") if mark == "." else (",", ".")
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{other}{GAPS}][0-9]{{3}})+)"
    return f"{SIGN}(?:{whole}(?:{point}[0-9]*)?|{point}[0-9]+){EXPONENT}"


NUMBER = f"(?:{number_pattern('.')}|{number_pattern(',')})"
_SCALED = f"{NUMBER}(?:{LAST_DIGITS}{EXPONENT})?(?:{TIMES}{POWER_OF_TEN})?"
AMOUNT = rf"{SIGN}{CURRENCY}?\s?{_SCALED}(?:{PLUS_MINUS}{_SCALED})?\s?(?:{SUFFIX})?"
CLOCK = r"[0-9]+:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?|\.[0-9]+)?(?:\s?[AaPp][Mm])?"
MONTH = r"(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|t|t?ember|ober)?)\.?"
_DAY = (
    r"[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|[0-9]{1,2}[-/.][0-9]{1,2}[-/.](?:[0-9]{4}|[0-9]{2})"
    rf"|[0-9]{{1,2}}[- /]{MONTH}[- /][0-9]{{2,4}}|{MONTH} [0-9]{{1,2}},? [0-9]{{4}}"
    rf"|[0-9]{{4}}-(?:0[1-9]|1[0-2])|{MONTH}[- ](?:19|20)[0-9]{{2}}"
)
DATE = rf"(?:{_DAY})(?:(?:T|,?\s+){CLOCK}\s?(?:Z|UTC|GMT|[-+][0-9]{{2}}:?(?:[0-9]{{2}})?)?)?"
_BARE_VALUE = f"(?:{AMOUNT}|{DATE}|{CLOCK})"
VALUE = f'(?:{_BARE_VALUE}|="{_BARE_VALUE}"?)'
_PLAIN = re.compile(r"[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
_IN_THREES = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}(?:[eE].*)?")


@cache
def pattern(source: str) -> re.Pattern[str]:
    """Compile a pattern on first use, since a clean file needs none of the long ones."""
    return re.compile(source)


@lru_cache(maxsize=4096)  # Finding the table asks about each cell a dozen times.
def is_plain_number(cell: str) -> bool:
    return bool(_PLAIN.fullmatch(cell))


def is_value(cell: str) -> bool:
    """Tell whether a cell is data by itself. Spellings that a title or a setting shares are left to text.py."""
    if is_plain_number(cell):
        return True
    could_be = (
        cell[:1] in "0123456789+-−–.,$€£¥=" or cell[-4:].isdigit() or (":" in cell and cell[-1] in "0123456789Mm")
    )
    return could_be and any(map(str.isdigit, cell)) and bool(pattern(VALUE).fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in MISSING and cell != "nA"  # nanoamperes, in a row of units


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_value(cell))


def is_comment(cell: str) -> bool:
    return cell.startswith("#") and not is_missing(cell)


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the marks that these cells can only mean as decimal marks."""
    marks = set()
    for cell in (each.strip('="') for each in cells):
        if is_plain_number(cell):
            marks |= set() if _IN_THREES.fullmatch(cell) else {".", ","} & set(cell)
        elif is_value(cell) and pattern(AMOUNT).fullmatch(cell):
            digits = pattern(f"[0-9][0-9.,{GAPS}]*").findall(cell)[0].rstrip(GAPS)
            fitting = {mark for mark in ".," if pattern(number_pattern(mark)).fullmatch(digits)}
            marks |= fitting if len(fitting) == 1 else set()
    return marks


def whole(cells: Any) -> Any:
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def mask(truths: Any) -> Mask:
    return from_arrow(truths.cast(pa.uint8())) == 1


def matches(text: Any, pattern: str) -> Mask:
    import pyarrow.compute as pc

    found = map_blocks(len(text), lambda block: mask(pc.match_substring_regex(text[block], f"^(?:{pattern})$")), 1)
    return np.concatenate([np.empty(0, bool), *found])


def are_empty(cells: Any) -> Mask:
    """Mark the cells, of numbers or of text, that hold nothing."""
    if not pa.types.is_floating(cells.type):
        return ~matches(cells, r"(?s).*\S.*")
    return np.concatenate([np.isnan(from_arrow(chunk)) for chunk in getattr(cells, "chunks", [cells])])


def null_unless(text: Any, keep: Mask) -> Any:
    """Return the same cells, but null where they are not kept."""
    import pyarrow.compute as pc

    return pc.if_else(to_arrow(keep.view(np.uint8)).cast(pa.bool_()), text, pa.nulls(len(text), text.type))
