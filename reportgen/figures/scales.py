"""An axis's range and ticks."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..arrays import Floats
from ..document.charts import Axis, Band, Boxes, Density, Dots, Line, Mark, Numbers, Rule, Segments
from ..document.rounding import as_given, at_place, raised
from .lettering import width_of

MARGIN = 0.05
TICK_SIZE = 8


def extent(marks: Sequence[Mark], upright: bool) -> Floats:
    """The values along one axis that must be in view."""

    def of(mark: Mark) -> Iterator[Numbers]:
        match mark:
            case Dots() | Line() | Density():
                yield mark.y if upright else mark.x
            case Band():
                yield from (mark.lower, mark.upper) if upright else (mark.x,)
            case Segments():
                yield from (mark.y0, mark.y1) if upright else (mark.x0, mark.x1)
            case Boxes():
                yield from (mark.bottom, mark.top) if upright else (mark.left, mark.right)
            case Rule() if mark.upright != upright:
                yield [mark.at]

    def gathered(are_bands: bool) -> Floats:
        chosen = [mark for mark in marks if mark.sets_limits and isinstance(mark, Band) == are_bands]
        values = np.concatenate([np.empty(0), *(values for mark in chosen for values in of(mark))])
        return values[np.isfinite(values)]

    firm, bands = gathered(False), gathered(True)
    # A very wide band is cut off, rather than squeeze the data flat.
    return np.append(firm, bands.clip(firm.min() - np.ptp(firm), firm.max() + np.ptp(firm)) if len(firm) else bands)


class Scale:
    """Maps values to the range 0 to 1."""

    def __init__(self, axis: Axis, values: Floats) -> None:
        self.axis, self.label = axis, axis.label
        values = np.append(values, axis.span)
        values = values[np.isfinite(values)]
        self.zero: float | None = None  # where a log axis puts it
        self.is_log = axis.scale == "log" and bool((values > 0).any())
        if self.is_log:
            logs = np.log10(values[values > 0])
            self.zero = logs.min() - max(0.15 * np.ptp(logs), 0.3) if (values <= 0).any() else None
            values = self._warped(values)
        low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
        is_flat = high - low <= 1e-14 * max(abs(low), abs(high))
        margin = 0.5 if axis.names else (abs(low) * 0.1 or 1) if is_flat else MARGIN * (high - low)
        self.low, self.high = low - margin, high + margin

    def _warped(self, values: Floats) -> Floats:
        return np.where(values <= 0, self.zero or np.nan, np.log10(values)) if self.is_log else values

    def __call__(self, values: Numbers) -> Floats:
        return (self._warped(np.asarray(values, float)) - self.low) / (self.high - self.low)

    def ticks(self, length: float, upright: bool) -> list[tuple[float, str]]:
        """As many as have room along this many points."""
        if not self.axis.has_ticks:
            return []
        if self.axis.names:
            return [(at, name) for at, name in enumerate(self.axis.names) if self.low < at < self.high]
        find = self._log_ticks if self.is_log else self._date_ticks if self.axis.scale == "date" else self._even_ticks
        found: list[tuple[float, str]] = []
        for most in range(max(5, min(8, int(length / (20 if upright else 30)))), 1, -1):
            found = find(most) or found
            found = find(most + 3) if upright and len(found) < 3 else found
            gaps = np.diff(self([value for value, _ in found])) * length
            if upright or len(found) < 2 or gaps.min() > max(width_of(text, TICK_SIZE) for _, text in found) + 6:
                return found
        return found[:: len(found) - 1]

    def _even_ticks(self, most: int) -> list[tuple[float, str]]:
        # Scaled first, since the locator takes a tiny range for an empty one.
        unit = 10.0 ** math.floor(math.log10(self.high - self.low)) if self.axis.scale != "count" else 1
        locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=self.axis.scale == "count")
        base = math.floor(self.low / unit / 10) * 10
        every = np.array(locator.tick_values(self.low / unit - base, self.high / unit - base))
        place = math.floor(math.log10((every[1] - every[0]) * unit) + 1e-6)
        values = [value for value in ((every + base) * unit).tolist() if self.low <= value <= self.high]
        size = math.floor(math.log10(max(abs(self.low), abs(self.high))))
        power = 3 * (size // 3) if size < -3 or (size > 4 and place > 2) else 0
        self.label = f"{self.axis.label}  ×10{raised(power)}".strip() if power else self.axis.label
        return [(value, at_place(value, place, power).partition(" ×")[0]) for value in values]

    def _log_ticks(self, most: int) -> list[tuple[float, str]]:
        low = self.low if self.zero is None else self.zero + 0.09 * (self.high - self.low)
        decades = range(math.floor(low), math.ceil(self.high) + 1)
        for multiples, stride in (
            ((1, 2, 3, 5, 7), 1),
            ((1, 2, 5), 1),
            ((1, 3), 1),
            *(((1,), each) for each in range(1, 100)),
        ):
            values = [float(f"{each}e{power}") for power in decades if not power % stride for each in multiples]
            values = [value for value in values if low <= math.log10(value) <= self.high]
            if len(values) <= most:
                break
        return [(0.0, "0")] * (self.zero is not None) + [
            (value, as_given(value).removeprefix("1 × ")) for value in values
        ]

    def _date_ticks(self, most: int) -> list[tuple[float, str]]:
        from matplotlib import dates

        shift = self.axis.origin / 86400 + dates.date2num(np.datetime64("1970-01-01"))
        ends = [dates.num2date(np.clip(end + shift, -719_000, 2_900_000), UTC) for end in (self.low, self.high)]
        locator = dates.AutoDateLocator(UTC, minticks=2, maxticks=most + 1)
        values = [value for value in locator.tick_values(*ends) if self.low <= value - shift <= self.high]
        if not values:
            return []
        formatter = dates.ConciseDateFormatter(locator, UTC)
        texts = formatter.format_ticks(values)
        years = {dates.num2date(value, UTC).year for value in values}
        context = formatter.get_offset() or ("" if any(str(year) in texts for year in years) else str(min(years)))
        self.label = f"{self.axis.label} ({context})" if self.axis.label and context else self.axis.label or context
        return [(value - shift, text) for value, text in zip(values, texts)]
