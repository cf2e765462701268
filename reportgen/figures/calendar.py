"""Ticks for an axis of dates."""

from datetime import UTC

import numpy as np
from matplotlib import dates

from .settings import isolated_rc


@isolated_rc()
def date_ticks(origin: float, low: float, high: float, most: int) -> tuple[list[tuple[float, str]], str]:
    """Ticks in days from a Unix time, and what their short labels leave out, such as the year."""
    shift = origin / 86400 + dates.date2num(np.datetime64("1970-01-01"))
    ends = [dates.num2date(np.clip(end + shift, -719_000, 2_900_000), UTC) for end in (low, high)]
    locator = dates.AutoDateLocator(UTC, minticks=2, maxticks=most + 1)
    values = [value for value in locator.tick_values(*ends) if low <= value - shift <= high]
    if not values:
        return [], ""
    formatter = dates.ConciseDateFormatter(locator, UTC)
    formatter.format_ticks(values[::-1])
    at_start = formatter.get_offset()  # it describes the last tick that it was given
    texts = formatter.format_ticks(values)
    years = {dates.num2date(value, UTC).year for value in values}
    context = at_start if at_start == formatter.get_offset() else f"from {at_start}"
    context = context or ("" if any(str(year) in texts for year in years) else str(min(years)))
    return [(value - shift, text) for value, text in zip(values, texts)], context
