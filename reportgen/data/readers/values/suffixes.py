"""The units written on a column's cells, as in 5 mm, $5, or 100 nM beside 1 µM."""

import re
from collections import Counter
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc

from ....arrays import Mask
from ....expressions.units import factor_between, parse_unit
from ...column import Column
from . import cells as cell
from .interpret import mask, matches, null_unless

MAX_UNITS = 20
_ZERO = "0(?:[.,]0+)?"  # the same in any unit, and so often written with none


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
