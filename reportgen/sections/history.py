"""What changed since the last build, and each figure over time."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np

from ..analysis.key_figures import Entry, KeyFigure
from ..document.charts import Axis, Chart, Dots, Line, Mark, Panel, Rule, Segments
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import Rounder, significant_apart
from ..text import counted
from .wording import headed

MOST_PANELS = 12
MOST_BUILDS_DRAWN = 400


def figure_cell(figure: KeyFigure, rounder: Rounder) -> str:
    return (
        rounder.value(figure.value, figure.se)
        if figure.se > 0
        else significant_apart(figure.value, [1.0, *figure.bounds])
    )


def _moment(entry: Entry) -> str:
    return f"{datetime.fromtimestamp(entry.built, UTC):%Y-%m-%d %H:%M} UTC"


def history(past: Sequence[Entry], now: Entry, rounder: Rounder) -> Iterator[Block]:
    is_repeat = bool(past) and now.repeats(past[-1])
    entries = list(past) if is_repeat else [*past, now]
    opening = (
        f"The data and the config are the same as on {_moment(past[-1])}, so this build adds no point. "
        if is_repeat
        else ""
    )
    if len(entries) == 1:
        yield Paragraph(
            opening
            + ("There is no earlier build to compare with." if is_repeat else "This is the first build in the history.")
        )
        return
    last = entries[-2]
    changed = {
        (True, True): "the data and the config have both",
        (True, False): "the data have",
        (False, True): "the config has",
    }
    what = changed[now.data_hash != last.data_hash, now.config_hash != last.config_hash]
    same = (
        ", and the config has not"
        if now.config_hash == last.config_hash
        else ", and the data have not"
        if now.data_hash == last.data_hash
        else ""
    )
    status = f" That build {last.status} its limits." * (last.status != now.status)
    yield Paragraph(
        f"{opening}Since the {'different ' * is_repeat}build of {_moment(last)}, {what} "
        f"changed{same}.{status} The history holds {counted(len(entries), 'build')}."
    )
    before = {each.name: each for each in last.figures}
    rows = []
    for each in now.figures:
        old = before.get(each.name)
        is_like = old and old.unit == each.unit
        change = each.value - old.value if old and is_like else math.nan
        moved = rounder.value(change, each.se) if each.se > 0 else significant_apart(change, [], 2)
        rows.append(
            [
                headed(each.name, each.unit),
                figure_cell(old, rounder) if old and is_like else "",
                figure_cell(each, rounder),
                moved if is_like else "",
            ]
        )
    yield Table("changes", "The main figures, then and now.", ["Figure", "Before", "Now", "Change"], rows)
    drawn = entries[-MOST_BUILDS_DRAWN:]
    panels = [_panel(each, drawn) for each in sorted(now.figures, key=lambda each: not each.bounds)[:MOST_PANELS]]
    caption = (
        f"The main figures over {'the last ' * (len(drawn) < len(entries))}{counted(len(drawn), 'build')}, by "
        "time in UTC. Bars are confidence intervals, dashes are today’s limits, and rings mark builds that "
        "failed."
    )
    yield Figure("history", caption, Chart(panels, 80, 2 if len(panels) in (2, 4) else 3))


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


def _panel(figure: KeyFigure, entries: Sequence[Entry]) -> Panel:
    found = [
        (entry, each)
        for entry in entries
        for each in entry.figures
        if (each.name, each.unit) == (figure.name, figure.unit)
    ]
    days = [(entry.built - entries[0].built) / 86400 for entry, _ in found]
    figures = [each for _, each in found]
    marks = [
        Line(days, [each.value for each in figures], ink="faint"),
        *figure_marks(days, figures, [entry.status == "failed" for entry, _ in found], figure.bounds),
    ]
    return Panel(Axis("", "date", entries[0].built, span=[0]), Axis(), marks, headed(figure.name, figure.unit))
