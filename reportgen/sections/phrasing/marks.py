"""The data and the fit as marks, for every section that draws them."""

from ...analysis.inference.prediction import PredictionBand
from ...analysis.plotdata.binning import BinnedPoints
from ...analysis.plotdata.qq import QQPlot
from ...arrays import Floats
from ...data.variables import Variable
from ...document.charts import Axis, Band, Density, Dots, Ink, Line, Mark, Segments
from ..context import SectionContext
from .wording import titled

MAX_BARS = 300
CROWDED = " Where rows crowd, shading shows how many there are; a dot may stand for several."


def axis_of(variable: Variable) -> Axis:
    if variable.is_date and variable.column:
        return Axis(variable.label, "date", variable.column.origin)
    return Axis(titled(variable), names=variable.levels)


def point_marks(points: BinnedPoints, ink: Ink = "data", label: str = "", small: bool = False) -> list[Mark]:
    is_small = small or points.counts is not None or len(points.x) > 200
    dots = Dots(points.x, points.y, "small" if is_small else "usual", ink=ink, label=label)
    return [dots] if points.counts is None else [Density(points.counts, points.x_ends, points.y_ends), dots]


def crowding(marks: list[Mark]) -> str:
    return CROWDED if any(isinstance(mark, Density) for mark in marks) else ""


def normal_marks(plot: QQPlot) -> list[Mark]:
    return [
        Band(plot.grid, plot.lower, plot.upper, ink="fit", sets_limits=False),
        Line(plot.grid, plot.line, ink="fit", sets_limits=False),
        Dots(plot.scores, plot.values, "small"),
    ]


def x_axis(context: SectionContext) -> Axis:
    assert context.axis
    return Axis(titled(context.axis), "log") if context.has_log_axis else axis_of(context.axis)


def curve_marks(
    grid: Floats, limits: PredictionBand, ink: Ink = "fit", label: str = "", band_label: str = ""
) -> list[Mark]:
    return [
        Band(grid, limits.mean_lower, limits.mean_upper, ink=ink, label=band_label),
        Line(grid, limits.estimate, ink=ink, label=label),
    ]


def level_marks(positions: Floats, limits: PredictionBand) -> list[Mark]:
    return [
        Segments(positions, limits.mean_lower, positions, limits.mean_upper, ink="fit"),
        Dots(positions, limits.estimate, ink="fit"),
    ]
