"""A chart on a sheet: the legend above, then a grid of panels. Margins follow from the text's measured widths."""

import math
from collections.abc import Iterator

import numpy as np

from ..document.charts import Chart, Mark, Panel
from . import TEXT_WIDTH
from .lettering import width_of, wrapped
from .marks import Frame, sample_of
from .scales import TICK_SIZE, Scale, extent
from .sheet import Sheet, joined

LABEL_SIZE = 8.5
LEADING = 10.5
TICK_LENGTH = 2.5
RIGHT_MARGIN = 10
KEY_WIDTH = 18


class Plot:
    """A panel with its ticks found and its text broken into lines."""

    def __init__(self, panel: Panel, width: float, height: float) -> None:
        self.panel, self.height = panel, height
        self.x, self.y = (Scale(axis, np.asarray(extent(panel.marks, axis is panel.y))) for axis in (panel.x, panel.y))
        self.y_ticks = [
            (at, "".join(wrapped(text, TICK_SIZE, 0.45 * width, 1))) for at, text in self.y.ticks(height, True)
        ]
        self.y_label = wrapped(self.y.label, LABEL_SIZE, height + 14)
        self.tick_room = max((width_of(text, TICK_SIZE) + TICK_LENGTH + 2 for _, text in self.y_ticks), default=0)
        self.left = self.tick_room + LEADING * len(self.y_label) + 4

    def fit_across(self, left: float, width: float) -> None:
        """Once the column's left margin is known."""
        self.left, self.width = left, width - left - RIGHT_MARGIN
        ticks = self.x.ticks(self.width, False)
        room = self.width / len(ticks) - 2 if self.panel.x.names and ticks else math.inf
        self.x_ticks = [(at, wrapped(text, TICK_SIZE, room)) for at, text in ticks]
        self.x_label = wrapped(self.x.label, LABEL_SIZE, self.width + RIGHT_MARGIN)
        self.title = wrapped(self.panel.title, LABEL_SIZE, self.width + RIGHT_MARGIN, 2)
        self.tick_lines = max((len(lines) for _, lines in self.x_ticks), default=0)
        self.below, self.above = LEADING * (self.tick_lines + len(self.x_label)) + 7, LEADING * len(self.title) + 5

    def draw(self, sheet: Sheet, left: float, top: float) -> None:
        left += self.left
        right, bottom = left + self.width, top - self.height
        frame = Frame(sheet, left, bottom, right, top, self.x, self.y)
        xs, ys = frame.x([at for at, _ in self.x_ticks]), frame.y([at for at, _ in self.y_ticks])
        strokes = [
            ([left, left, right, np.nan], [top, bottom, bottom, np.nan]),
            (joined(xs, xs), joined(0 * xs + bottom, 0 * xs + bottom - TICK_LENGTH)),
            (joined(0 * ys + left, 0 * ys + left - TICK_LENGTH), joined(ys, ys)),
        ]
        if self.x.zero is not None:
            cuts = xs[0] + 0.055 * self.width + np.array([-1.5, 1.5])
            strokes.append((joined(cuts - 1.5, cuts + 1.5), joined([bottom - 3] * 2, [bottom + 3] * 2)))
        sheet.line(np.concatenate([x for x, _ in strokes]), np.concatenate([y for _, y in strokes]))
        for mark in self.panel.marks:
            frame.draw(mark)
        for x, (_, lines) in zip(xs, self.x_ticks):
            for at, line in enumerate(lines, 1):
                sheet.text(min(x, sheet.width - width_of(line, TICK_SIZE) / 2), bottom - at * LEADING, line, TICK_SIZE)
        for y, (_, text) in zip(ys, self.y_ticks):
            sheet.text(left - TICK_LENGTH - 2, y - 0.33 * TICK_SIZE, text, TICK_SIZE, "right")
        for at, line in enumerate(self.x_label, self.tick_lines + 1):
            sheet.text((left + right) / 2, bottom - at * LEADING - 1, line, LABEL_SIZE)
        for at, line in enumerate(self.y_label):
            sheet.text(left - self.left + 8 + at * LEADING, (top + bottom) / 2 - 3, line, LABEL_SIZE, upright=True)
        for at, line in enumerate(reversed(self.title)):
            sheet.text(left, top + 5 + at * LEADING, line, LABEL_SIZE, "left")


def _legend(chart: Chart, width: float) -> Iterator[tuple[int, float, str, list[Mark]]]:
    """Each entry's line, offset, text and marks."""
    entries: dict[str, list[Mark]] = {}
    for mark in (mark for panel in chart.panels for mark in panel.marks if mark.label):
        entries.setdefault(mark.label, []).append(mark)
    line, offset = 0, 0.0
    for label, marks in entries.items():
        text = "".join(wrapped(label, LABEL_SIZE, width - KEY_WIDTH - 6, 1))
        needed = KEY_WIDTH + 4 + width_of(text, LABEL_SIZE)
        if offset and offset + needed > width:
            line, offset = line + 1, 0.0
        yield line, offset, text, marks
        offset += needed + 10


def lay_out(chart: Chart) -> Sheet:
    width, columns = round(TEXT_WIDTH * chart.width), chart.columns or len(chart.panels)
    cell = width / columns
    plots = [Plot(panel, cell, chart.height) for panel in chart.panels]
    for column in range(columns):
        left = max((plot.left for plot in plots[column::columns]), default=0)
        for plot in plots[column::columns]:
            plot.fit_across(left, cell)
    rows = [plots[start : start + columns] for start in range(0, len(plots), columns)]
    margins = [(max(plot.above for plot in row), max(plot.below for plot in row)) for row in rows]
    legend = list(_legend(chart, width - plots[0].left))
    legend_height = (legend[-1][0] + 1) * (LEADING + 1) + 2 if legend else 0
    sheet = Sheet(
        width, math.ceil(legend_height + sum(above + chart.height + below + 3 for above, below in margins) - 5)
    )
    for line, offset, text, marks in legend:
        left, base = plots[0].left + offset, sheet.height - (line + 1) * (LEADING + 1) + 2
        for mark in marks:
            Frame(sheet, left, base - 1, left + KEY_WIDTH, base + 6, np.asarray, np.asarray).draw(sample_of(mark))
        sheet.text(left + KEY_WIDTH + 4, base, text, LABEL_SIZE, "left")
    top = sheet.height - legend_height
    for row, (above, below) in zip(rows, margins):
        for column, plot in enumerate(row):
            plot.draw(sheet, column * cell, top - above)
        top -= above + chart.height + below + 3
    return sheet
