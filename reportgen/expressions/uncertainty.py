"""Uncertainties as people write them: expressions in which `2%` is a share of the value, as in `1% + 0.02`."""

import re

from ..errors import ReportError
from .syntax import parse

PERCENT = " percent "  # with a number, the name of that share of the value; no user's name starts with a space
_PERCENTAGE = re.compile(r"`[^`]*`|(?<![\w.])((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)\s*%")


def _replaced(text: str, template: str) -> str:
    """The text stays as it is if it is no expression afterwards: it is then a column's name, such as `U 95%`."""
    replaced = _PERCENTAGE.sub(lambda found: template.format(found[1]) if found[1] else found[0], text)
    try:
        parse(replaced)
    except ReportError:
        return text
    return replaced


def without_percentages(text: str) -> str:
    return _replaced(text, "{}")


def with_percent_named(text: str) -> str:
    return _replaced(text, f"`{PERCENT}{{}}`")
