"""A plate map, drawn. Wells of one kind are one path, so that 1,536 of them cost little."""

from itertools import chain

import numpy as np
from matplotlib.colors import to_hex, to_rgb

from ..arrays import Floats
from ..document.charts import Ink, WellMark
from ..document.rounding import FormattedNumber
from .canvas import INK, Pen, joined
from .layout import LABEL_SIZE, LEADING
from .marks import colour_of
from .plate_layout import KEY, PlateLayout
from .scales import TICK_SIZE
from .text_metrics import text_width

GAP = 1.2
DOT_SIZES = 12
MAX_TEXT_SIZE = 7.5
MIN_ROOM = 2.7  # ems


def draw_plate(layout: PlateLayout, canvas: Pen) -> None:
    plate = layout.plate
    width, height = layout.well_width, layout.well_height
    x = layout.left + width * (np.array([well.column for well in plate.wells]) + 0.5)
    y = layout.top - height * (np.array([well.row for well in plate.wells]) + 0.5)
    _draw_wells(canvas, plate.wells, x, y, width - GAP, height - GAP)
    if plate.has_text:
        _write_in_wells(canvas, plate.wells, x, y, width - GAP - 1.5)
    else:
        steps = np.round(np.sqrt([well.size for well in plate.wells]) * DOT_SIZES)
        for step in np.unique(steps[np.isfinite(steps)]):
            canvas.dots(x[steps == step], y[steps == step], INK, 0.8 + step / DOT_SIZES * 0.55 * height)
    size = min(TICK_SIZE, 0.65 * width)
    for at, name in enumerate(plate.columns_named):
        canvas.text(layout.left + width * (at + 0.5), layout.top + 2.5, name, size)
    for at, name in enumerate(plate.rows):
        canvas.text(layout.left - 3, layout.top - height * (at + 0.5) - 0.33 * size, name, size, "right")
    for left, line, entry in layout.legend:
        base = layout.bottom - 3 - (line + 1) * (LEADING + 2)
        _draw_wells(canvas, [entry], np.array([left + KEY / 2]), np.array([base + 3]), KEY, KEY)
        canvas.text(left + KEY + 4, base, entry.name, LABEL_SIZE, "left")


def _tint(ink: Ink | None) -> str:
    share = 0.1 if ink is None else 0.55 if ink == "faint" else 0.28
    red, green, blue = (1 - share * (1 - each) for each in to_rgb(colour_of("faint" if ink is None else ink)))
    return to_hex((red, green, blue))


def _draw_wells(canvas: Pen, wells: list[WellMark], x: Floats, y: Floats, width: float, height: float) -> None:
    for ink in dict.fromkeys(well.ink for well in wells):
        own = np.array([well.ink == ink for well in wells])
        canvas.tiles(x[own], y[own], width, height, _tint(ink))
    for state in dict.fromkeys(well.state for well in wells if well.state):
        own = np.array([well.state == state for well in wells])
        left, right = (x[own] + side * (width / 2 - 0.3) for side in (-1, 1))
        low, high = (y[own] + side * (height / 2 - 0.3) for side in (-1, 1))
        if state == "left_out":
            canvas.line(joined(left, right), joined(low, high), colour_of("alert"), 0.7)
        elif state == "failed":
            xs, ys = joined(left, left, right, right, left), joined(low, high, high, low, low)
            canvas.line(xs, ys, colour_of("alert"), 1.4, cap="projecting")
        else:
            side = min(0.3 * height, 5)
            for across, up in zip(right + 0.3, high + 0.3):
                canvas.area(np.array([across - side, across, across]), np.array([up, up, up - side]), INK, 1)


def _write_in_wells(canvas: Pen, wells: list[WellMark], x: Floats, y: Floats, room: float) -> None:
    """What each holds, over its reading. The widest number sets the size, since a number cannot be cut short."""
    widest = max((text_width(well.reading, 1) for well in wells if np.isfinite(well.size)), default=1)
    size = min(MAX_TEXT_SIZE, room / max(widest, MIN_ROOM))
    for well, across, up in zip(wells, x, y):
        reading = well.reading if np.isfinite(well.size) else _shortened(well.reading, size, room, False)
        name = _shortened(well.name, size, room, not isinstance(well.name, FormattedNumber))
        for text, rise in ((name, 0.25), (reading, -0.9 if name else -0.33)):
            if text:
                canvas.text(across, up + rise * size, text, size)


def _shortened(text: str, size: float, room: float, keeps_end: bool) -> str:
    """The end is where the names of samples differ."""
    cuts = (f"…{text[-kept:]}" if keeps_end else f"{text[:kept]}…" for kept in range(min(len(text), 30), 0, -1))
    return next((each for each in chain([text], cuts) if text_width(each, size) <= room), "…")
