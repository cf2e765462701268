"""Units as the page sets them. The results keep the user's spelling."""

import re
from functools import lru_cache

from ..expressions.syntax import SUPERSCRIPTS, TO_SUPERSCRIPT
from ..expressions.units import Unit, parse_unit
from .inline import styled
from .rounding import as_given

# Without a caret, a number is a power only after these: CO2, OD600 and IL-2 have none.
_LENGTH_OR_TIME = r"[kdcmµμun]?m|ft|in|s"
_SYMBOL = r"[GMkdcmµμunp]?(?:mol|min|Hz|Pa|eV|[gmsLlMKJNWVAC])|h|ha|d|day|yr|sr"
_POWER = re.compile(
    rf"(?:\^|\*\*)(?:\((-?\d+)\)|(-?\d+)(?![\d.]\d|\d))"
    rf"|(?<![^\W\d])(?:({_LENGTH_OR_TIME})([234])|({_SYMBOL})(-[1-4]))(?!\w)"
)
_FRACTION = re.compile(r"(?:\^|\*\*)(?:\((-?\d+\.\d+)\)|(-?\d+\.\d+))")
# In a denominator, as in J/(mol·K), L/(mol·cm) and g/(L·h). Any other symbol stands between these.
_FIRST, _LAST = ("mol", "mmol", "kg", "g", "mg"), ("s", "min", "h", "d", "K", "°C")


def _raised(found: re.Match[str]) -> str:
    *symbol, power = filter(None, found.groups())
    return "".join(symbol) + power.translate(TO_SUPERSCRIPT)


def _rank(factor: str) -> tuple[int, str]:
    symbol = factor.rstrip(SUPERSCRIPTS)
    return -1 if symbol in _FIRST else _LAST.index(symbol) + 1 if symbol in _LAST else 0, symbol.casefold()


def typeset_unit(spelt: str) -> str:
    """`1/s` as s⁻¹, `m/s^2` as m/s² and `m2` as m², with a denominator's factors always in one order."""
    # Not cached, since the decimal mark is the language's.
    return _FRACTION.sub(lambda found: styled("sup", as_given(float(found[1] or found[2]))), _evenly(spelt))


@lru_cache(maxsize=256)
def _evenly(spelt: str) -> str:
    text = _POWER.sub(_raised, spelt)
    text = re.sub(r"(?<=/\()[^()/]+(?=\)$)", lambda found: "·".join(sorted(found[0].split("·"), key=_rank)), text)
    if re.fullmatch(r"1/(\(.*\)|\S+)", text):
        powers = parse_unit(text).powers
        return Unit(powers).spelling if all(power < 0 for _, power in powers) else text
    return text
