"""A laid-out chart, drawn on a sheet."""

import numpy as np

from ..arrays import Floats
from ..document.charts import Numbers
from .canvas import Canvas, joined
from .layout import KEY_WIDTH, LABEL_SIZE, LEADING, STRIP_GAP, TICK_LENGTH, ChartLayout, PanelLayout
from .marks import PlotArea, legend_handle
from .scales import TICK_SIZE
from .text_metrics import text_width


def draw_chart(layout: ChartLayout, canvas: Canvas) -> None:
    for left, base, text, marks in layout.legend():
        for mark in marks:
            PlotArea(canvas, (left, base - 1, left + KEY_WIDTH, base + 6), np.asarray, np.asarray).draw(
                legend_handle(mark)
            )
        canvas.text(left + KEY_WIDTH + 4, base, text, LABEL_SIZE, "left")
    for left, top, plot in layout.plots():
        _draw_panel(plot, canvas, left + plot.left, top)


def _draw_panel(plot: PanelLayout, canvas: Canvas, left: float, top: float) -> None:
    bottom = top - plot.height
    xs = _draw_frame(plot, plot, canvas, left, top)
    if plot.strip:
        _draw_frame(plot.strip, plot, canvas, left, bottom - STRIP_GAP)
        bottom -= STRIP_GAP + plot.strip.height
    for x, (_, lines) in zip(xs, plot.x_ticks):
        for at, line in enumerate(lines, 1):
            canvas.text(min(x, canvas.width - text_width(line, TICK_SIZE) / 2), bottom - at * LEADING, line, TICK_SIZE)
    for at, line in enumerate(plot.x_label, plot.tick_lines + 1):
        canvas.text(left + plot.width / 2, bottom - at * LEADING - 1, line, LABEL_SIZE)
    for at, line in enumerate(reversed(plot.title)):
        canvas.text(left, top + 5 + at * LEADING, line, LABEL_SIZE, "left")


def _draw_frame(plot: PanelLayout, across: PanelLayout, canvas: Canvas, left: float, top: float) -> Floats:
    """Its axes, its marks and its vertical labels, on the x of `across`. Gives where that has its ticks."""
    right, bottom = left + across.width, top - plot.height
    frame = PlotArea(canvas, (left, bottom, right, top), across.x, plot.y, across.x.may_cut or plot.y.may_cut)
    xs, ys = frame.x([at for at, _ in across.x_ticks]), frame.y([at for at, _ in plot.y_ticks])
    small_xs = left + across.width * across.x.minor_ticks(across.width)
    small_ys = bottom + plot.height * plot.y.minor_ticks(plot.height)
    strokes: list[tuple[Numbers, Numbers]] = [([left, left, right, np.nan], [top, bottom, bottom, np.nan])]
    for x, y, length in ((xs, ys, TICK_LENGTH), (small_xs, small_ys, TICK_LENGTH / 2)):
        strokes.append((joined(x, x), joined(0 * x + bottom, 0 * x + bottom - length)))
        strokes.append((joined(0 * y + left, 0 * y + left - length), joined(y, y)))
    if across.x.zero is not None:
        cuts = xs[0] + 0.055 * across.width + np.array([-1.5, 1.5])
        strokes.append((joined(cuts - 1.5, cuts + 1.5), joined([bottom - 3] * 2, [bottom + 3] * 2)))
    canvas.line(np.concatenate([x for x, _ in strokes]), np.concatenate([y for _, y in strokes]))
    for mark in plot.panel.marks:
        frame.draw(mark)
    for y, (_, text) in zip(ys, plot.y_ticks):
        canvas.text(left - TICK_LENGTH - 2, y - 0.33 * TICK_SIZE, text, TICK_SIZE, "right")
    for at, line in enumerate(plot.y_label):
        canvas.text(left - across.left + 8 + at * LEADING, (top + bottom) / 2 - 3, line, LABEL_SIZE, upright=True)
    return xs
