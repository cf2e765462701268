"""Errors that every row shares: an uncertain constant, or a column's offset or gain."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ..config.convert import number
from ..errors import ReportError
from ..expressions.evaluate import evaluate
from ..expressions.syntax import Defined, Name
from ..text import quoted


class Shift(NamedTuple):
    """value → value·(1 + gain) + offset"""

    target: Name | Defined
    offset: float = 0.0
    gain: float = 0.0

    def times(self, factor: float) -> "Shift":
        return Shift(self.target, self.offset * factor, self.gain * factor)

    def applied(self, values: Mapping[str, Any]) -> dict[str, Any]:
        try:
            value = evaluate(self.target, values)
        except KeyError:  # these values do not rest on it, as an unknown's readings do not on x
            return dict(values)
        return {**values, self.target.name: value * (1 + self.gain) + self.offset}


def systematic_shifts(target: Name | Defined, written: str) -> Iterator[Shift]:
    """One standard uncertainty of each independent part."""
    return (Shift(target, offset=offset, gain=gain) for offset, gain in systematic_parts(written))


def systematic_parts(written: str) -> Iterator[tuple[float, float]]:
    """The offset and the gain of each part of `0.02`, `2%` or `2% + 0.02`."""
    for part in re.split(r"(?<=[\d.%])\s*\+", written):
        try:
            size = number(part.rstrip("% "))
        except ReportError:
            size = 0
        if size <= 0:
            raise ReportError(f"{quoted(written)} must be an offset such as 0.02, a gain such as 2%, or both with +.")
        yield (0.0, size / 100) if "%" in part else (size, 0.0)
