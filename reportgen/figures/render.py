"""A laid-out chart, drawn on a sheet."""

import numpy as np

from .canvas import Canvas, joined
from .layout import KEY_WIDTH, LABEL_SIZE, LEADING, TICK_LENGTH, ChartLayout, PanelLayout
from .marks import PlotArea, legend_handle
from .scales import TICK_SIZE
from .text_metrics import text_width


def render_chart(layout: ChartLayout) -> Canvas:
    canvas = Canvas(layout.width, layout.height)
    for left, base, text, marks in layout.legend():
        for mark in marks:
            PlotArea(canvas, (left, base - 1, left + KEY_WIDTH, base + 6), np.asarray, np.asarray).draw(
                legend_handle(mark)
            )
        canvas.text(left + KEY_WIDTH + 4, base, text, LABEL_SIZE, "left")
    for left, top, plot in layout.plots():
        _draw_panel(plot, canvas, left + plot.left, top)
    return canvas


def _draw_panel(plot: PanelLayout, canvas: Canvas, left: float, top: float) -> None:
    right, bottom = left + plot.width, top - plot.height
    frame = PlotArea(canvas, (left, bottom, right, top), plot.x, plot.y)
    xs, ys = frame.x([at for at, _ in plot.x_ticks]), frame.y([at for at, _ in plot.y_ticks])
    strokes = [
        ([left, left, right, np.nan], [top, bottom, bottom, np.nan]),
        (joined(xs, xs), joined(0 * xs + bottom, 0 * xs + bottom - TICK_LENGTH)),
        (joined(0 * ys + left, 0 * ys + left - TICK_LENGTH), joined(ys, ys)),
    ]
    if plot.x.zero is not None:
        cuts = xs[0] + 0.055 * plot.width + np.array([-1.5, 1.5])
        strokes.append((joined(cuts - 1.5, cuts + 1.5), joined([bottom - 3] * 2, [bottom + 3] * 2)))
    canvas.line(np.concatenate([x for x, _ in strokes]), np.concatenate([y for _, y in strokes]))
    for mark in plot.panel.marks:
        frame.draw(mark)
    for x, (_, lines) in zip(xs, plot.x_ticks):
        for at, line in enumerate(lines, 1):
            canvas.text(min(x, canvas.width - text_width(line, TICK_SIZE) / 2), bottom - at * LEADING, line, TICK_SIZE)
    for y, (_, text) in zip(ys, plot.y_ticks):
        canvas.text(left - TICK_LENGTH - 2, y - 0.33 * TICK_SIZE, text, TICK_SIZE, "right")
    for at, line in enumerate(plot.x_label, plot.tick_lines + 1):
        canvas.text((left + right) / 2, bottom - at * LEADING - 1, line, LABEL_SIZE)
    for at, line in enumerate(plot.y_label):
        canvas.text(left - plot.left + 8 + at * LEADING, (top + bottom) / 2 - 3, line, LABEL_SIZE, upright=True)
    for at, line in enumerate(reversed(plot.title)):
        canvas.text(left, top + 5 + at * LEADING, line, LABEL_SIZE, "left")
