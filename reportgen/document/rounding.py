"""Turn numbers into text; no other module does. Rounding is decimal, and halves go away from zero."""

import math
from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import cache, lru_cache

from ..config.schema import Rounding
from ..expressions.syntax import TO_SUPERSCRIPT
from .catalogue import current, tr_noop, translated

UNDEFINED = tr_noop("undefined")
MAX_DIGITS = 16
PLAIN_MAGNITUDES = range(-4, 7)
_EXACT = Context(prec=700, rounding=ROUND_HALF_UP)


class FormattedNumber(str):
    """A FormattedNumber is a number as it is printed, which keeps its full value for spreadsheets."""

    value: float = math.nan


def formatted(text: str, value: float) -> FormattedNumber:
    number = FormattedNumber(text)
    number.value = value
    return number


def superscript(power: int) -> str:
    return str(power).translate(TO_SUPERSCRIPT)


def _decimal(value: float) -> Decimal:
    return _shortest(float(value) + 0.0)  # adding zero takes the sign off −0


@lru_cache(maxsize=1024)  # Each number is asked for several times.
def _shortest(value: float) -> Decimal:
    return Decimal(repr(value))


@cache
def _power_of_ten(place: int) -> Decimal:
    return Decimal(1).scaleb(place)


def _rounded(value: float, place: int) -> Decimal:
    return _decimal(value).quantize(_power_of_ten(place), context=_EXACT)


def _magnitude(value: float) -> int:
    return _decimal(value).adjusted() if value else 0


def _last_place(value: float, digits: int) -> int:
    place = (magnitude := _magnitude(value)) - digits + 1
    return place + (_rounded(value, place).adjusted() > magnitude)


def _exponent(size: float, place: int, is_exact: bool = False) -> int:
    """Return the power of ten to factor out, or 0. A long number whose last zeros are not significant has one."""
    magnitude = _rounded(size, place).adjusted() if size else 0
    if magnitude >= 5 and place >= 3 and not is_exact:
        return magnitude
    return 0 if magnitude in PLAIN_MAGNITUDES or (0 < magnitude < 13 and place <= 0) else magnitude


def _digits(value: float, place: int, exponent: int) -> str:
    number = _rounded(value, place).scaleb(-exponent, _EXACT)
    return f"{number if number else abs(number):f}".replace("-", "−").replace(".", current().decimal)


def at_place(value: float, place: int, exponent: int = 0) -> FormattedNumber:
    """Round a value to the decimal place 10^place, and write it as a multiple of 10^exponent."""
    if not math.isfinite(value):
        return formatted(translated(UNDEFINED) if math.isnan(value) else "∞" if value > 0 else "−∞", value)
    digits = _digits(value, place, exponent)
    return formatted(f"{digits} × 10{superscript(exponent)}" if exponent else digits, value)


def significant(value: float, digits: int = 4) -> FormattedNumber:
    if not value or not math.isfinite(value):
        return at_place(value, 0)
    place = _last_place(value, digits)
    exponent = _exponent(value, place)
    return at_place(value, place if exponent or digits < 3 else min(place, 0), exponent)


def as_given(value: float, most_digits: int = 12) -> FormattedNumber:
    """Write a value with no more digits than it has, as suits data and what the user typed."""
    if not value or not math.isfinite(value):
        return at_place(value, 0)
    short = _rounded(value, _last_place(value, most_digits)).normalize(_EXACT)
    place = int(short.as_tuple().exponent)
    return at_place(value, place, _exponent(value, place, is_exact=True))


def tick_label(value: float, most_digits: int = 12) -> str:
    """Write a value as `as_given` does, but write 1 × 10⁹ as 10⁹."""
    if not math.isfinite(value):
        return as_given(value)
    rounded = _rounded(value, _last_place(value, most_digits))
    exponent = rounded.adjusted()
    is_power = rounded == _power_of_ten(exponent)
    return (
        f"10{superscript(exponent)}" if is_power and exponent not in PLAIN_MAGNITUDES else as_given(value, most_digits)
    )


def whole(count: float) -> FormattedNumber:
    if not math.isfinite(count):
        return at_place(count, 0)
    return formatted(f"{count:,.0f}".replace(",", current().thousands), count)


def ordinal(number: int) -> FormattedNumber:
    """Write a line number or a position, which takes no thousands marks."""
    return formatted(str(number), number)


def statistic(value: float) -> FormattedNumber:
    return significant(value, 3) if 1000 <= abs(value) < math.inf else at_place(value, -2)


def per_cent(number: str) -> str:
    return translated(tr_noop("{number}%")).format(number=number)


def percent(share: float, digits: int = 3) -> str:
    return per_cent(as_given(100 * share, digits))


def distinct_from(value: float, others: Iterable[float], place: int, exponent: int = 0) -> FormattedNumber:
    """Round a value at `place`, or finer if it would look equal to one of the others or on its wrong side."""
    if math.isfinite(value):
        for other in filter(math.isfinite, others):
            side = _decimal(value).compare(_decimal(other))
            while _rounded(value, place).compare(_decimal(other)) != side:
                place -= 1
    return at_place(value, place, exponent)


def significant_distinct_from(value: float, others: Iterable[float], digits: int = 4) -> FormattedNumber:
    if not math.isfinite(value) or (value == round(value) and abs(value) < 1e6):
        return at_place(value, 0)
    place = _last_place(value, digits)
    return distinct_from(value, others, place, _exponent(value, place))


def _without_noise(share: float) -> float:
    """Return ±1 for a share that only the rounding errors of floats part from it."""
    return math.copysign(1, share) if abs(1 - abs(share)) < 1e-14 else share


def proportion(value: float, decimals: int = 3) -> FormattedNumber:
    """Write r or R² so that it reads 1 only if it is 1, and shows two digits of its distance from 1."""
    value = _without_noise(value)
    gap = 1 - abs(value)
    lacking = _magnitude(gap) - 1 if 0 < gap < 0.01 else 0
    return distinct_from(value, [-1.0, 1.0], min(-decimals, max(lacking, -8)))


def proportion_percent(value: float) -> str:
    value = _without_noise(value)
    return f"< {percent(0.001)}" if 0 < value < 0.0005 else per_cent(distinct_from(100 * value, [100.0], -1))


def p_value(p: float, levels: Iterable[float] = (0.05, 0.01, 0.001)) -> FormattedNumber:
    if math.isnan(p):
        return at_place(p, 0)
    if not 0.0001 <= p <= 0.99:
        return formatted(f"< {as_given(0.0001)}" if p < 0.5 else f"> {as_given(0.99)}", p)
    place = -2 if p >= 0.1 else -3 if p >= 0.001 else -4
    # Write "< 0.05" and not 0.04999, which claims more digits than any p has.
    if close := [level for level in levels if level != p and _rounded(p, place - 1) == _decimal(level)]:
        if close[0] < p < 0.01:  # Here "> 0.001" would read as no evidence.
            return at_place(p, place - 1)
        return formatted(f"{'<' if p < close[0] else '>'} {as_given(close[0])}", p)
    return distinct_from(p, levels, place)


def from_to(low: str, high: str) -> str:
    return translated(tr_noop("{low} to {high}")).format(low=low, high=high)


def aligned(values: Iterable[float], digits: int = 4) -> list[FormattedNumber]:
    """Round a column of like values to the same decimal place."""
    numbers = [float(value) for value in values]
    largest = max((abs(value) for value in numbers if math.isfinite(value)), default=0) or 1.0
    place = _last_place(largest, digits)
    exponent = _exponent(largest, place)
    return [at_place(value, place if exponent else min(place, 0), exponent) for value in numbers]


def aligned_as_given(values: Iterable[float], most_digits: int = 12) -> list[FormattedNumber]:
    """Write a column of data to the last place that any value uses, unless they differ too much in size."""
    numbers = [float(value) for value in values]
    finite = [value for value in numbers if value and math.isfinite(value)] or [1.0]
    given = [_rounded(value, _last_place(value, most_digits)).normalize(_EXACT).as_tuple() for value in finite]
    place, largest = min(int(each.exponent) for each in given), max(map(abs, finite))
    if _magnitude(largest) - place >= most_digits:
        spread = max(finite) - min(finite) or largest
        return [as_given(value, min(most_digits, 6 + _magnitude(largest) - _magnitude(spread))) for value in numbers]
    exponent, digits = _exponent(largest, place, is_exact=True), max(len(each.digits) for each in given)
    if exponent and _magnitude(largest) - _magnitude(min(map(abs, finite))) > 2:  # No one power of ten suits them all.
        return [as_given(value, most_digits) for value in numbers]
    if not exponent and place < 0 and _magnitude(largest) - place > digits:
        # The data have a fixed number of digits, not of decimals, so more zeros would claim a false precision.
        places = (max(place, _magnitude(value) - digits + 1) if math.isfinite(value) else 0 for value in numbers)
        return [at_place(value, min(last, 0)) for value, last in zip(numbers, places)]
    return [at_place(value, place, exponent) for value in numbers]


def at_distance(value: float, distance: float) -> FormattedNumber:
    """Round an estimate or an end of a lopsided interval to two digits of `distance`, or of itself if finer."""
    if not value or not math.isfinite(value):
        return at_place(value, 0)
    place = min(_last_place(value, 2), _last_place(distance, 2) if 0 < distance < math.inf else math.inf)
    place = max(int(place), _magnitude(value) - MAX_DIGITS)
    exponent = _exponent(value, place)
    return at_place(value, place, exponent if abs(value) < 1e7 else _magnitude(value))


class Rounder:
    """A Rounder rounds an uncertainty by the chosen rule, and the values that it belongs to at the same place."""

    def __init__(self, rule: Rounding, spare: int = 0) -> None:
        """Up to `spare` more digits are kept where the rule would put zeros in their place."""
        self.rule, self.spare = rule, spare

    def _place(self, estimate: float, se: float) -> tuple[int, int]:
        """Return the powers of ten of the last digit kept and of the common factor.

        The Particle Data Group's rule keeps two digits of an uncertainty whose first three are 100 to 354, one from 355
        to 949, and rounds 950 to 999 up to 1000, of which it keeps two.
        """
        if self.rule == "pdg":
            leading = _decimal(se).scaleb(2 - _magnitude(se))
            place = _magnitude(se) - (leading < 355)
        else:
            place = _last_place(se, 2 if self.rule == "two-digits" else 1)
        size = max(abs(estimate), se)
        place = max(place, _magnitude(size) - MAX_DIGITS)
        exponent = _exponent(size, place)
        if self.spare and place > 0 and not _exponent(size, place - self.spare):
            return max(0, place - self.spare), 0
        return place, exponent

    def values(self, estimate: float, se: float, *others: float) -> list[FormattedNumber]:
        """Round an estimate, its uncertainty and any like values, such as the ends of its interval."""
        if not (0 < se < math.inf and math.isfinite(estimate)):
            return [as_given(value, 6 if se else 10) for value in (estimate, se, *others)]
        place, exponent = self._place(estimate, se)
        # A value that dwarfs the common factor takes a power of ten of its own.
        return [
            significant(value) if exponent and _magnitude(value) > exponent + 4 else at_place(value, place, exponent)
            for value in (estimate, se, *others)
        ]

    def value(self, value: float, se: float) -> FormattedNumber:
        return self.values(value, se)[0]

    def rounded(self, value: float, se: float) -> float:
        return float(_rounded(value, self._place(value, se)[0])) if 0 < se < math.inf else value

    def pair(self, estimate: float, se: float, *parts: float) -> str:
        """Write `5.07 ± 0.25` or `(5.07 ± 0.25) × 10⁻⁹`. Any `parts` of the uncertainty stand in its place."""
        if not (se > 0 and math.isfinite(estimate + se)):
            return self.value(estimate, se)
        place, exponent = self._place(estimate, se)
        digits = " ± ".join(_digits(each, place, exponent) for each in (estimate, *(parts or [se])))
        return f"({digits}) × 10{superscript(exponent)}" if exponent else digits

    def interval(self, estimate: float, se: float, lower: float, upper: float) -> str:
        ends = self.values(estimate, se, lower, upper)[2:]
        if 0 < se < math.inf and math.isfinite(estimate):
            # An end that only rounding makes zero would seem to contradict the test.
            half_step = Decimal("0.5").scaleb(self._place(estimate, se)[0])
            ends = [
                significant(end.value, 1)
                if math.isfinite(end.value) and 0 < abs(_decimal(end.value)) < half_step
                else end
                for end in ends
            ]
        (low, times, power), (high, _, other) = (each.partition(" × ") for each in ends)
        if times and power == other:
            return f"({from_to(low, high)}) × {power}"
        return from_to("−∞" if math.isnan(lower) else ends[0], "∞" if math.isnan(upper) else ends[1])
