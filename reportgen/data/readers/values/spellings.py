"""Spellings that only a whole column can vouch for: labels, weekdays, powers of ten, and units on the cells."""

import re
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ....arrays import Mask
from ....expressions.units import factor_between, parse_unit
from ...column import Column
from . import cells as cell
from .interpret import mask, matches, null_unless, sample_of

_LABEL = r"[^\W\d_][^:=]{0,30}[:=]\s*"
_WEEKDAY = r"(?i:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?i:day)?\.?"
_MONTH_AND_YEAR = f"({cell.MONTH})-([0-9]{{2}})"
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺–", "0123456789-+-")
MAX_UNITS = 20
_ZERO = "0(?:[.,]0+)?"  # the same in any unit, and so often written with none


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


class Suffixes:
    """`unit` is the commonest on `amounts`, which are the numbers among `sampled` cells of the column `text`."""

    def __init__(self, text: Any, amounts: list[str], sampled: int) -> None:
        self.text = text
        others = [each for each in amounts if not cell.pattern(_ZERO).fullmatch(each)]
        counts = Counter(map(_suffix, others if 2 * len(others) > len(amounts) else amounts))
        self.unit = min(counts, key=lambda each: (-counts[each], each), default="")
        agreeing = len(amounts) - counts.total() + sum(counts[each] for each in self._factors(counts))
        # Sample names such as 1A and 2B look like amounts, but share no unit.
        self.are_names = bool(self.unit) and 2 * agreeing <= sampled

    def removed(self) -> Any:
        """The cells without their units; null where one has none, or one of another kind."""
        if not self.unit:
            return self.text
        units = "|".join(map(re.escape, sorted(self._rows, key=len, reverse=True)))
        bare = pc.replace_substring_regex(self.text, rf"^({cell.SIGN})(?:{units})\s?|\s*(?:{units})$", r"\1")
        marked = np.any(list(self._rows.values()), axis=0)
        marked |= matches(null_unless(self.text, ~marked), _ZERO)
        return pc.utf8_trim_whitespace(null_unless(bare, marked))

    def convert(self, column: Column) -> None:
        for unit, factor in self._factors(self._rows).items() if self.unit else ():
            if unit != self.unit:
                column.is_converted = True
                column.values = _scaled(column.values, self._rows[unit], factor)
                if column.uncertainty is not None:
                    column.uncertainty = _scaled(column.uncertainty, self._rows[unit], factor)

    @cached_property
    def _rows(self) -> dict[str, Mask]:
        """The rows in each unit that converts. The sample may have missed a rare one."""
        own = self._rows_in(self.unit)
        rest = pc.unique(
            pc.replace_substring_regex(null_unless(self.text, ~own).drop_null(), "^.*[0-9]", "0")
        ).to_pylist()
        others = self._factors(Counter(map(_suffix, rest))).keys() - {self.unit}
        return {self.unit: own} | {unit: self._rows_in(unit) for unit in sorted(others)}

    def _rows_in(self, unit: str) -> Mask:
        spelt = re.escape(unit)
        before = f"^{cell.SIGN}{spelt}|" if re.fullmatch(cell.CURRENCY, unit) else ""
        return mask(pc.match_substring_regex(self.text, rf"{before}[0-9.,)][\s{cell.GAPS}]*{spelt}$"))

    def _factors(self, units: Any) -> dict[str, float]:
        factors = {unit: _factor(unit, self.unit) for unit in list(units)[:MAX_UNITS]}
        return {self.unit: 1.0} | {unit: factor for unit, factor in factors.items() if factor}


def _suffix(text: str) -> str:
    found = cell.pattern(f"^{cell.SIGN}({cell.CURRENCY})|({cell.SUFFIX})$").search(text)
    return found[1] or found[2] if found else ""


def _factor(source: str, target: str) -> float | None:
    if source == target:
        return 1.0
    units = parse_unit(source), parse_unit(target)
    # The scales of temperature differ by more than a factor.
    return None if not (source and target) or any(unit.has_offset for unit in units) else factor_between(*units)


def _scaled(values: Any, rows: Mask, factor: float) -> Any:
    """Rounded as if typed in the new unit, so that 1.1 µM equals 1100 nM."""
    distinct, codes = np.unique(values[rows], return_inverse=True)
    values = values.copy()
    values[rows] = np.array([float(f"{value * factor:.15g}") for value in distinct.tolist()])[codes]
    return values
