"""The units that reportgen knows, from the list in units.txt. Any other word is a label."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

ANGLE, CYCLES = "[angle]", "[cycles]"  # kinds of their own, so that no 2π comes between them unasked
_DEGREES = re.compile(r"(?i)(?:[°º]|deg\.?|degrees?|grad)[ _]?([cfk]|celsius|centigrade|fahrenheit|kelvin)")
_PREFIXES = {
    "peta P": 15, "tera T": 12, "giga G": 9, "mega M": 6, "kilo k": 3, "hecto h": 2, "deci d": -1, "centi c": -2,
    "milli m": -3, "micro µ": -6, "micro mc": -6, "nano n": -9, "pico p": -12, "femto f": -15, "atto a": -18,
}  # fmt: skip


class Measure(NamedTuple):
    size: float  # in SI units, radians and cycles
    dimensions: Mapping[str, float]
    symbol: str = ""  # the first spelling of the unit, with no prefix


def product(factors: Iterable[tuple[Measure, float]]) -> Measure:
    """Multiply measures, each raised to its power."""
    size, dimensions = 1.0, Counter[str]()
    for measure, power in factors:
        size *= measure.size**power
        dimensions.update({kind: own * power for kind, own in measure.dimensions.items()})
    # Rounding leaves a power of ten an ulp or two out.
    size = float(f"{size:.12g}") if float(f"{size:.12g}") == float(f"{size:.14g}") else size
    return Measure(size, {kind: power for kind, power in dimensions.items() if abs(power) > 1e-9})


@cache
def listed_units() -> tuple[dict[str, Measure], dict[str, Measure]]:
    """Return every unit by its symbols, and by its names in lower case."""
    by_symbol: dict[str, Measure] = {}
    by_name: dict[str, Measure] = {}

    def factor(word: str) -> tuple[Measure, float]:
        base, _, power = word.partition("^")
        own = Measure(1, {base: 1}) if base[0] == "[" else by_symbol.get(base) or Measure(float(base), {})
        return own, float(power or 1)

    for line in Path(__file__).with_name("units.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            symbols, prefixes, names, size = (each.strip() for each in line.split("|"))
            unit = product(map(factor, size.split()))._replace(symbol=symbols.split(", ")[0])
            for prefix, exponent in {" ": 0, **_PREFIXES}.items():
                word, letter = prefix.split(" ")
                scaled = Measure(unit.size * 10.0**exponent, unit.dimensions, unit.symbol)
                by_name.update((word + name, scaled) for name in names.split(", ") if name)
                if letter in ["", *prefixes.split()]:
                    by_symbol.update((letter + symbol, scaled) for symbol in symbols.split(", "))
    return by_symbol, by_name


@cache
def measure_of(word: str) -> Measure | None:
    """Return the size and kind of a unit, or None for a label. A u may stand for micro, and a K for kilo."""
    by_symbol, by_name = listed_units()
    if degrees := _DEGREES.fullmatch(word):
        return by_symbol[f"°{degrees[1][0].upper()}"]
    respelt = word[:1].translate(str.maketrans("uμK", "µµk")) + word[1:]
    return (
        by_symbol.get(word)
        or by_symbol.get(respelt)
        or by_name.get(word.lower())
        or by_name.get(word.lower().removesuffix("s"))
    )
