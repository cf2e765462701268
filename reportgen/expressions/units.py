"""Units as products of symbols."""

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct, structs

from .syntax import FROM_SUPERSCRIPT, SUPERSCRIPTS, TO_SUPERSCRIPT

UNSTATED = "?"  # stands for the unit of a column that has none
CELSIUS = ("°C", "degC", "deg C", "℃")
FAHRENHEIT = ("°F", "degF", "deg F", "℉")
MAX_SCALARS = 10  # every subset of them is tried as a conversion factor
_FACTOR = re.compile(rf"([^\W\d{SUPERSCRIPTS}]+|°\w|[%‰°])(?:\^?\(?(-?\d+(?:\.\d+)?)\)?|([{SUPERSCRIPTS}]+))?")


class UnitDoubt(IntEnum):
    NONE = 0
    POSSIBLE = 1  # as in L*2.54: a factor that is still missing can be refused
    LIKELY = 2  # as in L/100: nothing can be said


class Scalar(NamedTuple):
    """A number in a formula, which may be the user's own conversion. One that is added has the power 0."""

    value: float
    power: float
    is_plain: bool  # a small whole number, a half or π, such as the laws of nature hold
    is_constant: bool = False  # named under `constants`, as a pure number


class Unit(Struct, frozen=True):
    """A unit, and what has happened to the value since a unit was last declared for it."""

    powers: tuple[tuple[str, float], ...] = ()
    written: str = ""  # the user's own spelling, kept until arithmetic changes the unit
    scalars: tuple[Scalar, ...] = ()
    doubt: UnitDoubt = UnitDoubt.NONE  # that a number has changed its scale; with any, it is not printed
    converted_by: float = 1.0  # what the conversions of computed columns have multiplied the value by
    logarithm: "tuple[str, Unit] | None" = None  # the function, and the unit of its argument

    def __mul__(self, other: "Unit") -> "Unit":
        powers = dict(self.powers)
        for symbol, power in other.powers:
            powers[symbol] = powers.get(symbol, 0) + power
        return Unit(
            tuple((symbol, power) for symbol, power in powers.items() if abs(power) > 1e-9),
            "" if self.powers and other.powers else self.written or other.written,
            tuple(sorted(self.scalars + other.scalars, key=lambda each: each.is_plain)[:MAX_SCALARS]),
            max(self.doubt, other.doubt),
            self.converted_by * other.converted_by,
        )

    def __pow__(self, exponent: float) -> "Unit":
        if exponent == 1:
            return self
        return Unit(
            tuple((symbol, power * exponent) for symbol, power in self.powers if exponent),
            "",
            tuple(each._replace(power=each.power * exponent) for each in self.scalars),
            self.doubt,
            bounded_power(self.converted_by, exponent),
        )

    def __truediv__(self, other: "Unit") -> "Unit":
        return self * other**-1

    def doubted(self, doubt: UnitDoubt) -> "Unit":
        return structs.replace(self, doubt=max(self.doubt, doubt))

    @property
    def known(self) -> bool:
        return not any(symbol.startswith(UNSTATED) for symbol, _ in self.powers)

    @property
    def symbol(self) -> str:
        """Empty unless the unit is one symbol alone."""
        return self.powers[0][0] if len(self.powers) == 1 and self.powers[0][1] == 1 else ""

    @property
    def has_offset(self) -> bool:
        return self.symbol in (*CELSIUS, *FAHRENHEIT)

    @property
    def spelling(self) -> str:
        """Empty for a pure number, and for a unit that is not wholly known."""
        if self.written or not self.known:
            return self.written
        alone = len(self.powers) == 1
        above = [_raised(symbol, power, alone) for symbol, power in self.powers if power > 0]
        below = [_raised(symbol, -power, False) for symbol, power in self.powers if power < 0]
        if not above:
            return "·".join(_raised(symbol, power, False) for symbol, power in self.powers)
        under = f"/({'·'.join(below)})" if len(below) > 1 else "".join(f"/{each}" for each in below)
        return "·".join(above) + under

    def __str__(self) -> str:
        return "" if self.doubt else self.spelling


def bounded_power(base: float, exponent: float) -> float:
    """Infinite where Python's own power would raise."""
    try:
        return abs(base) ** exponent
    except (OverflowError, ZeroDivisionError):
        return float("inf")


def _raised(symbol: str, power: float, alone: bool) -> str:
    if re.search(r"[ /·*]", symbol) and not (alone and power == 1):
        symbol = f"({symbol})"
    if power == 1:
        return symbol
    return symbol + (f"{power:.0f}".translate(TO_SUPERSCRIPT) if float(power).is_integer() else f"^{power:.3g}")


def unstated(name: str) -> Unit:
    return Unit(((UNSTATED + name, 1),))


@lru_cache(maxsize=256)
def parse_unit(text: str) -> Unit:
    """`mg/L`, `m s-2` and `J/(mol·K)` are products; anything else is one label."""
    if text in ("1", "-", "–"):
        return Unit()
    label = Unit(((text, 1),), text)
    # Words with spaces, such as "cu ft", are a label; with powers, as in "m s-2", they are a product.
    if label.has_offset or (re.search(r"\w \w", text) and not re.search(f"[-^⁻/{SUPERSCRIPTS}]", text)):
        return label
    unit = Unit()
    for index, side in enumerate(text.split("/")):
        for factor in re.split(r"[·⋅*. ]+(?!\d)", side.strip().removeprefix("(").removesuffix(")")):
            match = _FACTOR.fullmatch(factor)
            if not match and (factor != "1" or index):
                return label
            if match:
                exponent = (match[2] or match[3] or "1").translate(FROM_SUPERSCRIPT)
                if not re.fullmatch(r"-?\d(\.\d+)?", exponent):
                    return label
                unit *= Unit(((match[1].replace("μ", "µ"), float(exponent) * (-1 if index else 1)),))
    return Unit(unit.powers, text)
