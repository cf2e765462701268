"""Where things go in a chart: the legend, then a grid of panels. Margins follow from the text's measured widths."""

import math
from collections.abc import Iterator

import numpy as np

from ..document.charts import Chart, Mark, Panel
from . import TEXT_WIDTH
from .scales import TICK_SIZE, Scale, extent
from .text_metrics import text_width, wrap_text

LABEL_SIZE = 8.5
LEADING = 10.5
TICK_LENGTH = 2.5
RIGHT_MARGIN = 10
KEY_WIDTH = 18
ROW_GAP = 3
STRIP_HEIGHT, STRIP_GAP = 44, 7


class PanelLayout:
    """A panel with its ticks found and its text broken into lines."""

    def __init__(self, panel: Panel, width: float, height: float) -> None:
        self.panel, self.height = panel, height
        self.strip = panel.strip and PanelLayout(panel.strip, width, STRIP_HEIGHT)
        self.x = Scale(panel.x, extent(panel.marks, False, panel.x.scale == "log"))
        self.y = Scale(panel.y, extent(panel.marks, True, panel.y.scale == "log", panel.x))
        self.y_ticks = [
            (at, "".join(wrap_text(text, TICK_SIZE, 0.45 * width, 1))) for at, text in self.y.ticks(height, True)
        ]
        self.y_label = wrap_text(self.y.label, LABEL_SIZE, height + (8 if height == STRIP_HEIGHT else 14))
        self.tick_space = max((text_width(text, TICK_SIZE) + TICK_LENGTH + 2 for _, text in self.y_ticks), default=0)
        self.left = self.tick_space + LEADING * len(self.y_label) + 4
        self.left = max(self.left, self.strip.left) if self.strip else self.left

    def fit_across(self, left: float, width: float) -> None:
        """Once the column's left margin is known."""
        self.left, self.width = left, width - left - RIGHT_MARGIN
        ticks = self.x.ticks(self.width, False)
        available = self.width / len(ticks) - 2 if self.panel.x.names and ticks else math.inf
        self.x_ticks = [(at, wrap_text(text, TICK_SIZE, available)) for at, text in ticks]
        self.x_label = wrap_text(self.x.label, LABEL_SIZE, self.width + RIGHT_MARGIN)
        self.title = wrap_text(self.panel.title, LABEL_SIZE, self.width + RIGHT_MARGIN, 2)
        self.tick_lines = max((len(lines) for _, lines in self.x_ticks), default=0)
        self.below, self.above = LEADING * (self.tick_lines + len(self.x_label)) + 7, LEADING * len(self.title) + 5
        self.below += STRIP_GAP + STRIP_HEIGHT if self.strip else 0


def _legend(chart: Chart, width: float) -> Iterator[tuple[int, float, str, list[Mark]]]:
    """Each entry's line, offset, text and marks."""
    entries: dict[str, list[Mark]] = {}
    for mark in (mark for panel in chart.panels for mark in panel.marks if mark.label):
        entries.setdefault(mark.label, []).append(mark)
    line, offset = 0, 0.0
    for label, marks in entries.items():
        text = "".join(wrap_text(label, LABEL_SIZE, width - KEY_WIDTH - 6, 1))
        needed = KEY_WIDTH + 4 + text_width(text, LABEL_SIZE)
        if offset and offset + needed > width:
            line, offset = line + 1, 0.0
        yield line, offset, text, marks
        offset += needed + 10


class ChartLayout:
    """In points from the lower left corner."""

    @np.errstate(all="ignore")
    def __init__(self, chart: Chart) -> None:
        self.width, columns = round(TEXT_WIDTH * chart.width), chart.columns or len(chart.panels)
        self._cell = self.width / columns
        names = max(len(panel.y.names) for panel in chart.panels)
        height = max(chart.height, (TICK_SIZE + 1) * names)  # so that none covers the next
        plots = [PanelLayout(panel, self._cell, height) for panel in chart.panels]
        for column in range(columns):
            left = max((plot.left for plot in plots[column::columns]), default=0)
            for plot in plots[column::columns]:
                plot.fit_across(left, self._cell)
        self._rows = [plots[start : start + columns] for start in range(0, len(plots), columns)]
        self._indent = plots[0].left
        self._legend = list(_legend(chart, self.width - self._indent))
        self._legend_height = (self._legend[-1][0] + 1) * (LEADING + 1) + 2 if self._legend else 0
        self.height = math.ceil(self._legend_height + sum(map(_height, self._rows)) - 5)

    def legend(self) -> Iterator[tuple[float, float, str, list[Mark]]]:
        """Each legend entry's left edge, baseline, text and marks."""
        for line, offset, text, marks in self._legend:
            yield self._indent + offset, self.height - (line + 1) * (LEADING + 1) + 2, text, marks

    def plots(self) -> Iterator[tuple[float, float, PanelLayout]]:
        """Each with its cell's left edge and its frame's top."""
        top = self.height - self._legend_height
        for row in self._rows:
            for column, plot in enumerate(row):
                yield column * self._cell, top - max(each.above for each in row), plot
            top -= _height(row)


def _height(row: list[PanelLayout]) -> float:
    return max(plot.above for plot in row) + row[0].height + max(plot.below for plot in row) + ROW_GAP
