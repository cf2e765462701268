"""A header with a slash is a quantity over its unit, as in F / N, or a ratio, as in Area / IS."""

import re

from ...expressions.units import is_unit

_QUOTIENT = re.compile(r"([^/]*?[^\W\d][^/]*?)\s*/\s*(\S.{0,15})")
_UNKNOWN_TO_PINT = re.compile(
    r"10[\^⁻²³⁴⁵⁶⁷⁸⁹].*|m?V vs\b.*|[mkµμ]?[A-Z]{0,3}U|a\.? ?u\.?|arb\b.*|dB\w?|OD|Abs|ppt|(?:wt|vol|mol)\.? ?%|[$€£¥]"
)
_SYMBOL = re.compile(r"°?[^\W\d_⁰¹²³⁴⁵⁶⁷⁸⁹]+|[%‰°]")
_SUBSCRIPT = re.compile(r"[^\W\d](?:[015-9₀-₉]|\d\d)")  # V0 and A280 are no powers of volts or amperes


def split_slash(header: str) -> tuple[str, str]:
    """What stands before and after the first slash."""
    found = _QUOTIENT.fullmatch(header) if "/" in header and len(header) < 200 else None
    return (found[1], found[2]) if found else (header, "")


def bracketed(header: str) -> str:
    """`F / N` as `F (N)`."""
    quantity, unit = split_slash(header)
    return f"{quantity} ({unit})" if unit else header


def is_over_unit(header: str) -> bool:
    quantity, unit = split_slash(header)
    return bool(unit) and unit.rstrip("0123456789") != quantity and is_unit_like(unit)


def is_unit_like(text: str) -> bool:
    """Loads Pint. Anything may be counted per unit, as in cells/mL."""
    text = text.rpartition("/")[2].strip()
    if _UNKNOWN_TO_PINT.fullmatch(text):
        return True
    symbols = [] if _SUBSCRIPT.search(text) else _SYMBOL.findall(text)
    return bool(symbols) and all(_UNKNOWN_TO_PINT.fullmatch(each) or is_unit(each) for each in symbols)
