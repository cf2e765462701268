"""Describe a figure as finished numbers. Sections say what to draw, and `figures` decides how it looks."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct, field, structs

from ..arrays import Floats, Ints
from .catalogue import Language, current

Numbers = Floats | Ints | Sequence[float]
Ink = Literal["data", "fit", "faint", "alert"] | int  # An integer is the index of a series.


STRIP_MARGIN = 0.12  # A strip is so low that a smaller margin would put its points on the frame.


class Axis(Struct):
    label: str = ""
    scale: Literal["linear", "log", "date", "count"] = "linear"  # A log axis shows zero beyond a break.
    origin: float = 0.0  # A date axis counts days from this Unix time.
    names: list[str] = []  # These are printed at 0, 1, 2… in place of numbers.
    span: Sequence[Any] = ()  # The axis covers these values as well as the marks.
    has_ticks: bool = True
    unit: str = ""
    base: float = 0.0  # If set, the marks hold logarithms to this base, and the ticks show the original values.
    limits: tuple[float | None, float | None] = (None, None)  # They are in the same terms as the marks' values.
    margin: float = 0.05  # The axis extends beyond the marks by this share of their range.


class Mark(Struct, kw_only=True):
    ink: Ink = "data"
    label: str = ""  # A mark with a label has an entry in the legend.
    sets_limits: bool = True


class Tip(Struct):
    """A Tip says, on a screen, which row a dot is. `row` holds the keys by which `exclude` would name it, if any."""

    text: str
    row: dict[str, str]


class Dots(Mark):
    x: Numbers
    y: Numbers
    size: Literal["small", "usual", "heavy", "large"] = "usual"  # A large dot is a ring; a heavy one is several rows.
    tips: Sequence[Tip] = ()  # There is one for each dot, or none.


class Line(Mark):
    x: Numbers
    y: Numbers
    dashed: bool = False
    is_thin: bool = False


class Band(Mark):
    x: Numbers
    lower: Numbers
    upper: Numbers


class Segments(Mark):
    x0: Numbers
    y0: Numbers
    x1: Numbers
    y1: Numbers
    dashed: bool = False


class Boxes(Mark):
    left: Numbers
    bottom: Numbers
    right: Numbers
    top: Numbers


class Rule(Mark):
    """A Rule is a line right across the panel. It is horizontal unless it is `upright`."""

    at: float
    upright: bool = False


class Density(Mark):
    """A Density holds counts on an even grid, from the lowest row up. `x` and `y` are the grid's outer edges."""

    counts: Ints
    x: Numbers
    y: Numbers


class Notes(Mark):
    """Notes are labels beside points, which are placed where they cover the least."""

    x: Numbers
    y: Numbers
    texts: list[str]
    is_centred: bool = False  # Each label then stands on its point instead.


class Panel(Struct):
    x: Axis
    y: Axis
    marks: list[Mark]
    title: str = ""
    strip: "Panel | None" = None  # A strip is a low panel beneath this one, with the same x axis.

    def transposed(self) -> "Panel":
        """Return the panel with its axes swapped. Its marks must be dots, segments or rules."""
        marks = []
        for mark in self.marks:
            swaps = {
                name: getattr(mark, name.translate(str.maketrans("xy", "yx")))
                for name in mark.__struct_fields__
                if name[0] in "xy"
            }
            marks.append(
                structs.replace(mark, **swaps, **{"upright": not mark.upright} if isinstance(mark, Rule) else {})
            )
        return Panel(self.y, self.x, marks, self.title)


class Chart(Struct):
    panels: list[Panel]
    height: float = 150  # Each panel's plot is this many points high.
    columns: int = 0  # With 0, all the panels stand in one row.
    width: float = 1.0  # This is a share of the text's width.
    language: Language = field(default_factory=current)  # It is kept here, since another process may draw the ticks.


class WellMark(Struct):
    row: int  # Rows count from the top.
    column: int
    ink: Ink | None
    state: Literal["", "left_out", "failed", "flagged"] = ""
    name: str = ""
    reading: str = ""
    size: float = 0.0  # The reading is scaled from 0 (lowest) to 1 (highest), and is NaN if there is none.


class PlateMap(Chart, kw_only=True):
    """A PlateMap shows a microplate from above. It has no panels."""

    rows: list[str]
    columns_named: list[str]
    wells: list[WellMark]
    legend: list[WellMark]  # Each entry is a sample well, which is labelled with its name.
    has_text: bool  # Without text, the size of a dot shows the reading.


def grid_of(panels: list[Panel], height: float) -> Chart:
    """Arrange panels three to a row, or two to a row if there are two or four."""
    return Chart(panels, height, {1: 1, 2: 2, 4: 2}.get(len(panels), 3), width=1 if panels[1:] else 0.6)
