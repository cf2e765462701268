"""Spellings that only a whole column can vouch for, rewritten as the plain ones of cells.py."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from . import cells as cell
from .interpret import mask, matches, null_unless, sample_of

_LABEL = r"[^\W\d_][^:=]{0,30}[:=]\s*"
_WEEKDAY = r"(?i:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?i:day)?\.?"
_MONTH_AND_YEAR = f"({cell.MONTH})-([0-9]{{2}})"
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺–", "0123456789-+-")


def normalize_spellings(text: Any) -> tuple[Any, bool]:
    """The cells, and whether they were months such as Jan-24."""
    sample = [each for each in sample_of(text) if not cell.is_plain(each)]
    if sample and _most(sample, _MONTH_AND_YEAR) and len({each[:3].lower() for each in sample}) > 1:
        text = pc.replace_substring_regex(text, f"^({cell.MONTH})-(69|[7-9][0-9])$", r"\1-19\2")
        return pc.replace_substring_regex(text, f"^{_MONTH_AND_YEAR}$", r"\1-20\2"), True
    if sample:
        text = _without_weekdays(_without_label(text, sample), sample)
    return _with_exponents(text), False


def are_numbered_replicates(amounts: list[str]) -> bool:
    """Whether they are names such as 1(1) and 1(2), and not whole numbers with their uncertainty."""
    names = {each for each in amounts if each.endswith(")")}
    numbers = {each.partition("(")[0] for each in names}
    return len(numbers) < len(names) and all(map(str.isdigit, numbers))


def _most(sample: list[str], source: str) -> bool:
    return 2 * sum(bool(cell.pattern(source).fullmatch(each)) for each in sample) > len(sample)


def _without_label(text: Any, sample: list[str]) -> Any:
    """pH:3.07 is a number if every cell has that label. Whole numbers, as in Plate:1, are names."""
    if not (found := cell.pattern(_LABEL).match(sample[0])):
        return text
    label = found[0].rstrip()
    if not pc.all(pc.starts_with(text, label)).as_py():
        return text
    rest = pc.utf8_ltrim_whitespace(pc.utf8_slice_codeunits(text, len(label)))
    return rest if (matches(rest, cell.AMOUNT) & matches(rest, ".*[.,][0-9].*")).any() else text


def _without_weekdays(text: Any, sample: list[str]) -> Any:
    if not any(map(cell.pattern(rf"\b{_WEEKDAY}").search, sample)):
        return text
    dates = pc.replace_substring_regex(text, rf"^{_WEEKDAY},?\s+|,?\s+\(?{_WEEKDAY}\)?(,?\s|$)", r"\1")
    # C's ctime and Unix's date put the year last.
    ctime = rf"^({cell.MONTH})\s+([0-9]+) ({cell.CLOCK}(?: UTC| GMT)?) ([0-9]{{4}})$"
    dates = pc.replace_substring_regex(dates, ctime, r"\1 \2 \4 \3")
    return pc.coalesce(null_unless(dates, matches(dates, cell.DATE)), text)


def _with_exponents(text: Any) -> Any:
    """2×10^-3 as 2e-3, and 10⁻³ as 1e-3."""
    content = bytes(text.buffers()[2] or b"")  # far quicker to search than each cell
    if content.isascii() and b"^" not in content and b"*" not in content:
        return text
    if not (rows := mask(pc.match_substring_regex(text, cell.POWER_OF_TEN))).any():
        return text
    scaled = null_unless(text, rows).dictionary_encode()
    plain = pa.array(map(_with_exponent, scaled.dictionary.to_pylist()), text.type)
    return pc.coalesce(plain.take(scaled.indices), text)


def _with_exponent(text: str) -> str:
    def exponent(found: re.Match[str]) -> str:
        return (
            f"{'e' if found['times'] else found['sign'] + '1e'}{found['power'][2:].strip('^*()').translate(_LOWERED)}"
        )

    source = f"(?:(?P<times>{cell.TIMES})|^(?P<sign>{cell.SIGN}))(?P<power>{cell.POWER_OF_TEN})"
    plain, count = cell.pattern(source).subn(exponent, text)
    # In 2.1±0.2×10^-3 the power may belong to both numbers or to the last, so that cell stays unread.
    return text if count == 1 and cell.pattern(cell.PLUS_MINUS).search(text) else plain
