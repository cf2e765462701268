"""What changed since the last build, and each figure over time."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np

from ...analysis.key_figures import HistoryEntry, KeyFigure
from ...document.charts import Axis, Dots, Line, Mark, Panel, Rule, Segments, grid_of
from ...document.nodes import Block, Figure, Paragraph, Table
from ...document.rounding import Rounder, significant_distinct_from
from ...text import counted, listing
from ..phrasing.wording import capital, headed

MAX_PANELS = 12
MAX_BUILDS_DRAWN = 400
MIN_SECONDS_ON_AXIS = 3600
_CHANGED = {  # by whether the data and the config differ
    (True, True): "the data and the config have both changed",
    (True, False): "the data have changed, and the config has not",
    (False, True): "the config has changed, and the data have not",
    (False, False): "neither the data nor the config has changed",
}


def figure_cell(figure: KeyFigure, rounder: Rounder) -> str:
    return (
        rounder.value(figure.value, figure.se)
        if figure.se > 0
        else significant_distinct_from(figure.value, [1.0, *figure.bounds])
    )


def figure_label(figure: KeyFigure) -> str:
    pattern = r"(^|\.)r_squared(?=\[|$)"
    return headed(re.sub(pattern, r"\1R²", figure.name) if figure.is_statistic else figure.name, figure.unit)


def figure_key(figures: Sequence[KeyFigure], limits: str, rings: str) -> str:
    """A sentence on those marks that are drawn."""
    has_bars = any(math.isfinite(each.upper - each.lower) for each in figures)
    marks = [
        "bars are confidence intervals" if has_bars else "",
        limits and f"dashes are {limits}",
        rings and f"rings mark {rings}",
    ]
    text = listing(filter(None, marks))
    return text and f" {capital(text)}."


def _moment(entry: HistoryEntry) -> str:
    return f"{datetime.fromtimestamp(entry.built, UTC):%Y-%m-%d %H:%M} UTC"


def history(past: Sequence[HistoryEntry], now: HistoryEntry, rounder: Rounder) -> Iterator[Block]:
    is_stored = bool(past) and now.repeats(past[-1])
    entries = list(past) if is_stored else [*past, now]
    # With a fixed build time, a rebuild is the very same build, and reads the same.
    is_repeat = is_stored and past[-1].built != now.built
    said = (
        [f"The data and the config are the same as on {_moment(entries[-1])}, so this build adds no point."]
        if is_repeat
        else []
    )
    if len(entries) == 1:
        yield Paragraph(" ".join(said or ["This is the first build in the history."]))
        return
    last = entries[-2]
    changed = _CHANGED[now.data_hash != last.data_hash, now.config_hash != last.config_hash]
    said.append(f"Since the {'earlier ' if is_repeat else ''}build of {_moment(last)}, {changed}.")
    if last.status != now.status:
        said.append("That build failed a limit." if last.status == "failed" else "No limit failed in that build.")
    yield Paragraph(" ".join([*said, f"The history holds {counted(len(entries), 'build')}."]))
    before = {each.key: each for each in last.figures}
    rows = [_change(before.get(each.key), each, rounder) for each in now.figures]
    yield Table("changes", "The main figures, then and now.", ["Figure", "Before", "Now", "Change"], rows)
    drawn = entries[-MAX_BUILDS_DRAWN:]
    chosen = [each for each in now.figures if any(math.isfinite(old.value) for _, old in _series(each, drawn))]
    chosen = sorted(chosen, key=lambda each: not each.bounds)[:MAX_PANELS]
    is_timed = _is_timed(drawn)
    caption = (
        f"The main figures over {'the last ' if len(drawn) < len(entries) else ''}{counted(len(drawn), 'build')}, "
        f"{'by time in UTC' if is_timed else 'in order'}."
    ) + figure_key(
        chosen,
        "the present limits" if any(each.bounds for each in chosen) else "",
        "builds that failed any limit" if any(entry.status == "failed" for entry in drawn) else "",
    )
    if panels := [_panel(each, drawn, is_timed) for each in chosen]:
        yield Figure("history", caption, grid_of(panels, 80))


def _change(old: KeyFigure | None, new: KeyFigure, rounder: Rounder) -> list[str]:
    label, now = figure_label(new), figure_cell(new, rounder)
    if not old:
        return [label, "", now, ""]
    change = new.value - old.value
    moved = rounder.value(change, new.se) if new.se > 0 else significant_distinct_from(change, [], 2)
    return [label, figure_cell(old, rounder), now, moved if math.isfinite(change) else ""]


def _is_timed(entries: Sequence[HistoryEntry]) -> bool:
    """Builds within minutes of each other, or under one fixed time, would fall on one spot of a time axis."""
    times = [entry.built for entry in entries]
    return times == sorted(set(times)) and times[-1] - times[0] >= MIN_SECONDS_ON_AXIS


def figure_marks(
    positions: Sequence[float], figures: Sequence[KeyFigure], failed: Sequence[bool], bounds: Sequence[float]
) -> list[Mark]:
    x, is_failed = np.array(positions, float), np.array(failed, bool)
    values, lower, upper = np.array([(each.value, each.lower, each.upper) for each in figures], float).reshape(-1, 3).T
    limits: list[Mark] = [Rule(bound, ink="alert") for bound in bounds]
    return [
        *limits,
        Segments(x, lower, x, upper, ink="fit"),
        Dots(x, values, "small", ink="fit"),
        Dots(x[is_failed], values[is_failed], "large", ink="alert"),
    ]


def _series(figure: KeyFigure, entries: Sequence[HistoryEntry]) -> list[tuple[int, KeyFigure]]:
    key = figure.key
    return [(at, each) for at, entry in enumerate(entries) for each in entry.figures if each.key == key]


def _panel(figure: KeyFigure, entries: Sequence[HistoryEntry], is_timed: bool) -> Panel:
    found, start = _series(figure, entries), entries[0].built
    every_x = [(entry.built - start) / 86400 if is_timed else at + 1 for at, entry in enumerate(entries)]
    x, figures = [every_x[at] for at, _ in found], [each for _, each in found]
    marks = [
        Line(x, [each.value for each in figures], ink="faint"),
        *figure_marks(x, figures, [entries[at].status == "failed" for at, _ in found], figure.bounds),
    ]
    span = [every_x[0], every_x[-1]]
    axis = Axis("", "date", start, span=span) if is_timed else Axis("Build", "count", span=span)
    return Panel(axis, Axis(), marks, figure_label(figure))
