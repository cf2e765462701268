"""Turn the data and the fit into chart axes and marks, for every section that draws them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from msgspec import structs

from ...analysis.inference.prediction import PredictionBand
from ...analysis.plotdata.axes import AxisScale
from ...analysis.plotdata.binning import BinnedPoints
from ...analysis.plotdata.qq import QQPlot
from ...analysis.plotdata.scene import Series
from ...arrays import Floats, Ints
from ...data.frame import ModelFrame
from ...data.variables import Variable
from ...document.charts import Axis, Band, Chart, Density, Dots, Ink, Line, Mark, Panel, Segments, Tip
from ...document.inline import plain
from ...document.language import tr
from ...document.nodes import Figure
from ..context import SectionContext
from .wording import amount_of, label_of, level_named, place_heading, value_of

MAX_BARS = 300
MAX_TIPS, MAX_VALUES_IN_A_TIP = 1000, 6


def axis_of(variable: Variable) -> Axis:
    if variable.is_date and variable.column:
        return Axis(variable.label, "date", variable.column.origin)
    unit = variable.unit_of_levels or str(variable.unit)
    return Axis(variable.label, names=[variable.levels[at] for at in variable.order], unit=unit)


def level_places(variable: Variable, codes: Floats) -> Floats:
    """Return the position on the variable's axis of each level in `codes`."""
    return np.argsort(variable.order).astype(float)[codes.astype(int)]


def scaled_axis(scale: AxisScale) -> Axis:
    axis = structs.replace(axis_of(scale.variable), base=scale.base, limits=scale.limits)
    return structs.replace(axis, scale="log") if scale.is_log else axis


def point_marks(points: BinnedPoints, ink: Ink = "data", label: str = "", small: bool = False) -> list[Mark]:
    is_small = small or points.counts is not None or len(points.x) > 200
    dots = Dots(points.x, points.y, "small" if is_small else "usual", ink=ink, label=label)
    return [dots] if points.counts is None else [Density(points.counts, points.x_ends, points.y_ends), dots]


def coincident(x: Floats, y: Floats, ink: Ink) -> list[Mark]:
    """Return a heavier dot for each place where several points lie, if there is any."""
    places = [place for place, count in Counter(zip(x.tolist(), y.tolist())).items() if count > 1]
    return [Dots([x for x, _ in places], [y for _, y in places], "heavy", ink=ink)] if places else []


def crowding(marks: list[Mark]) -> str:
    """Return a caption's sentence on shading, with a leading space, if any mark shades crowded points."""
    is_crowded = any(isinstance(mark, Density) for mark in marks)
    return (
        " " + tr("Where points crowd, shading shows how many there are; a dot may stand for several.")
        if is_crowded
        else ""
    )


def normal_marks(plot: QQPlot) -> list[Mark]:
    return [
        Band(plot.grid, plot.lower, plot.upper, ink="fit"),
        Line(plot.grid, plot.line, ink="fit"),
        Dots(plot.scores, plot.values, "small"),
    ]


def x_axis(context: SectionContext) -> Axis:
    assert context.axis
    return scaled_axis(AxisScale(context.axis, context.has_log_axis))


def fitted_axis(context: SectionContext) -> Axis:
    return Axis(tr("Fitted value"), unit=str(context.y.unit))


def figure_along_axis(context: SectionContext, name: str, caption: str, marks: list[Mark]) -> Figure:
    """Return a figure of one panel, with y against the fit's axis."""
    panel = Panel(x_axis(context), axis_of(context.y), marks)
    return Figure(name, caption + crowding(marks), Chart([panel], 125, width=0.7))


def curve_marks(
    grid: Floats, limits: PredictionBand, ink: Ink = "fit", label: str = "", band_label: str = ""
) -> list[Mark]:
    return [
        Band(grid, limits.mean_lower, limits.mean_upper, ink=ink, label=band_label),
        Line(grid, limits.estimate, ink=ink, label=label),
    ]


def level_marks(positions: Floats, limits: PredictionBand, ink: Ink = "fit", label: str = "") -> list[Mark]:
    return [
        Segments(positions, limits.mean_lower, positions, limits.mean_upper, ink=ink),
        Dots(positions, limits.estimate, ink=ink, label=label),
    ]


def ink_of(context: SectionContext, at: int, alone: Ink) -> Ink:
    """Return the ink of series number `at`, or `alone` if the figure has one series and no groups."""
    return at if context.is_grouped or len(context.plots.scene.series) > 1 else alone


def series_label(context: SectionContext, series: Series) -> str:
    names, group = [], context.spec.group
    for at, value in series.setting.items():
        predictor = context.spec.predictors[at]
        if predictor.levels and len(series.setting) == 1:
            names.append(level_named(predictor, value_of(predictor, value)))
        else:
            names.append(f"{predictor.label} = {amount_of(predictor, value)}")
    is_named = any(group and group.label == context.spec.predictors[at].label for at in series.setting)
    return ", ".join(filter(None, ["" if is_named else group_label(context, series.result.group), *names]))


def group_label(context: SectionContext, group: str | None) -> str:
    return level_named(context.spec.group, group) if context.spec.group and group else ""


def all_rows(columns: Sequence[Floats]) -> Floats:
    return columns[0] if len(columns) == 1 else np.concatenate(columns)


def with_tips(context: SectionContext, dots: Mark, frame: ModelFrame, rows: slice | Ints = slice(None)) -> Mark:
    """Give each dot, if it stands for one of these rows, a tip with the row's place, id and values."""
    if context.frame.size > MAX_TIPS or not isinstance(dots, Dots):
        return dots
    chosen, spec, tips = np.arange(frame.size)[rows], frame.spec, []
    behind = [(each, frame.values[name]) for name, each in (spec.inputs | spec.outputs).items() if name in frame.values]
    columns = [
        [f"{plain(each.label)} = {value_of(each, value)}" for value in values[chosen].tolist()]
        for each, values in behind[:MAX_VALUES_IN_A_TIP]
        if isinstance(values, np.ndarray)
    ]
    heading, is_one_row = place_heading(frame), frame.are_readings and not spec.frequency
    for row, *values in zip(map(frame.row_id, chosen.tolist()), *columns):
        keys = {"id": row.well} if row.well else {"line": str(row.line)}
        name = ", ".join(filter(None, [f"{heading} {row.place}", label_of(row), row.series]))
        tips.append(Tip("\n".join([name, *values]), keys | {"series": row.series} if is_one_row else {}))
    return structs.replace(dots, tips=tips) if len(tips) == len(dots.x) else dots
