"""Draw page one's figure, choosing the picture that suits the model."""

from collections.abc import Iterator

import numpy as np

from ...analysis.plotdata.binning import MAX_POINTS, BinnedPoints
from ...analysis.plotdata.scene import Series, StripKind
from ...arrays import Ints
from ...document.charts import STRIP_MARGIN, Axis, Dots, Line, Mark, Panel, Rule, Segments
from ...document.language import all_of, one_of, sentences, tr, trn
from ..context import SectionContext
from ..phrasing.marks import (
    MAX_BARS,
    all_rows,
    coincident,
    crowding,
    curve_marks,
    group_label,
    ink_of,
    point_marks,
    scaled_axis,
    series_label,
    with_tips,
)
from .levels import levels_panel, point_places, with_room_for_names
from .readings import readings_panels

MAX_POINTS_OVER_CURVE = 200
MAX_LARGE_DOTS = 40
MAX_UNIT_LENGTH = 10  # characters; a longer unit is left off the strip, since the panel above shows it


def fit_panels(context: SectionContext) -> tuple[list[Panel], str]:
    """Return the panels of page one's figure, and its caption."""
    for picture in filter(None, (each.picture for each in context.overlays)):
        return picture
    if context.spec.predictors:
        return context.wording.pictured(context, *_fit_panel(context))
    panel = Panel(*_axes(context), _data_marks(context))
    notes = [crowding(panel.marks).strip(), *_ring_those_set_aside(context, panel)]
    return readings_panels(
        context, panel, sentences(*notes, *_about_axes(context, panel, _count_outside(context, panel)))
    )


def _fit_panel(context: SectionContext) -> tuple[Panel, str]:
    across = context.plots.scene.across
    if not across:
        panel, caption = _along_link(context) or _against_fitted(context)
    else:
        panel, caption = _of_levels(context) if across.levels else _along(context)
    if any(isinstance(each, Dots) and each.size == "heavy" for each in panel.marks):
        caption = sentences(caption, tr("A larger dot is several equal points."))
    caption = sentences(caption + crowding(panel.marks), *_ring_those_set_aside(context, panel))
    outside = _count_outside(context, panel)
    panel = with_room_for_names(panel)
    caption = sentences(caption, *_about_axes(context, panel, outside))
    if context.config.figure.residuals and not (across and across.levels) and (found := _strip(context, panel.x)):
        panel.strip, caption = found[0], sentences(caption, found[1])
    return panel, caption


def _axes(context: SectionContext) -> tuple[Axis, Axis]:
    horizontal, vertical = map(scaled_axis, context.plots.scales)
    vertical.label = plotted_names(context)[1]
    return horizontal, vertical


def plotted_names(context: SectionContext) -> tuple[str, str]:
    """Name x and y as a reader would: by the column and not its logarithm, and a share by what is counted."""
    x, y = (each.variable.label for each in context.plots.scales)
    if (counted := context.spec.counted) and counted.is_bounded and counted.size and not context.plots.scales[1].base:
        y = tr("{count} (proportion)", count=counted.count.label)
    return x, y


def _places(context: SectionContext, at: int, rows: slice | Ints = slice(None)) -> np.ndarray:
    """Return the horizontal positions of one series' points, or of some of them."""
    scene = context.plots.scene
    return (point_places(context, at) if scene.across and scene.across.levels else scene.x(scene.series[at]))[rows]


def _data_marks(context: SectionContext, small: bool = False) -> list[Mark]:
    """Draw each series' points in its own ink, or all of them together if they crowd."""
    scene, marks = context.plots.scene, list[Mark]()
    places = [_places(context, at) for at in range(len(scene.series))]
    heights = [each.result.fit.frame.y[each.rows] for each in scene.series]
    if context.frame.size > MAX_POINTS:
        return point_marks(context.plots.scaled_points(all_rows(places), all_rows(heights)))
    small = small or context.frame.size > MAX_POINTS_OVER_CURVE
    for at, (series, x, y) in enumerate(zip(scene.series, places, heights)):
        ink = ink_of(context, at, "data")
        up, sideways = context.plots.error_bars(series.result.fit.frame)
        if up is not None and len(x) <= MAX_BARS:
            marks.append(Segments(x, y - up[series.rows], x, y + up[series.rows], ink=ink))
        if sideways is not None and len(x) <= MAX_BARS:
            marks.append(Segments(x - sideways[series.rows], y, x + sideways[series.rows], y, ink=ink))
        marks += [] if small else coincident(x, y, ink)
        marks += point_marks(BinnedPoints(x, y), ink, series_label(context, series), small)
        marks[-1] = with_tips(context, marks[-1], series.result.fit.frame, series.rows)
    for at, (group, failure) in enumerate(context.failures.items() if context.axis else (), len(scene.series)):
        marks += point_marks(
            BinnedPoints(failure.frame.axis_values, failure.frame.y), at, group_label(context, group), small
        )
    return marks


def _along(context: SectionContext) -> tuple[Panel, str]:
    curves: list[Mark] = []
    for at, series in enumerate(context.plots.scene.series):
        result, ink = series.result, ink_of(context, at, "fit")
        grid, limits = context.plots.scaled_curve(series, _reach(context, series))
        band, line = curve_marks(grid, limits, ink, series_label(context, series))
        curves += [line] if result.is_flat else [band, line]
        if context.axis:
            curves += [Line(grid, each, True, ink=ink) for each in context.plots.components(result.fit, grid)]
    data = _data_marks(context)
    # A line is lost under a crowd, and single points under a line.
    marks = data + curves if context.frame.size > MAX_POINTS_OVER_CURVE else curves + data
    notes = {
        tr("Dashes show each peak on the baseline."): any(isinstance(each, Line) and each.dashed for each in curves),
        tr("Bars are one standard uncertainty.")
        if context.frame.errors
        else tr("Points are means, and bars are their standard errors."): any(
            isinstance(each, Segments) for each in data
        ),
    }
    caption = sentences(
        *_about_curves(context),
        *(note for note, applies in notes.items() if applies),
        *(each.note for each in context.overlays),
    )
    return Panel(
        *_axes(context), [*marks, *(mark for each in context.overlays for mark in [*each.points, *each.marks])]
    ), caption


def _reach(context: SectionContext, series: Series) -> list[float]:
    """Return the extra x that a curve must reach: amounts read off it, and axis limits such as a line's origin."""
    fit = series.result.fit
    is_line, x = fit.constant_slope is not None, context.plots.scene.x(series)
    ends = [end for end in context.plots.scales[0].limits if end is not None and (is_line or x.min() < end < x.max())]
    return [*ends, *(at for each in context.overlays for at in each.reach.get(series.result.group, ()))]


def _about_curves(context: SectionContext) -> Iterator[str]:
    names = dict(zip("xy", plotted_names(context)), level=context.level)
    exact = [result.group for result in context.results if result.fit.dispersion == 0]
    if len(exact) == len(context.results):
        yield tr("{y} against {x}, with the fit.", **names)
    elif len(context.plots.scene.series) > 1:
        yield tr("{y} against {x}, with each fit and its {level} confidence band.", **names)
    else:
        yield tr("{y} against {x}, with the fit and its {level} confidence band.", **names)
    if 0 < len(exact) < len(context.results):
        yield tr("The fit is exact, and has no band, for {groups}.", groups=all_of(exact))
    if flat := [result.group for result in context.results if result.is_flat]:
        yield (
            tr("The curve is no better than a constant, and has no band, for {groups}.", groups=all_of(flat, 6))
            if context.is_grouped
            else tr("The curve is no better than a constant, so it has no band.")
        )
    if any(result.fit.is_separated for result in context.results):
        yield tr("Where outcomes are separated, there is no band, and the curve’s steepness is arbitrary.")
    if context.failures:
        yield tr("There is no curve for {groups}.", groups=one_of(context.failures, 6))


def _of_levels(context: SectionContext) -> tuple[Panel, str]:
    return levels_panel(
        context, Panel(*_axes(context), _data_marks(context, small=context.frame.size > MAX_LARGE_DOTS))
    )


def _along_link(context: SectionContext) -> tuple[Panel, str] | None:
    dots: list[Mark] = []
    lines: list[Mark] = []
    for at, series in enumerate(context.plots.scene.series):
        if not (found := context.plots.along_link(series.result.fit)):
            return None
        dots += point_marks(found[0], ink_of(context, at, "data"), series_label(context, series))
        lines.append(Line(*found[1:], ink="faint" if context.is_grouped else "fit"))
    caption = tr(
        "{y} against the sum of the model’s terms, with the curve that turns that sum into a mean.", y=context.y.label
    )
    return Panel(Axis(tr("Linear predictor")), _axes(context)[1], dots + lines), caption


def _against_fitted(context: SectionContext) -> tuple[Panel, str]:
    horizontal, vertical = _axes(context)
    horizontal.label = tr("Fitted {y}", y=vertical.label)
    ends = [context.frame.y.min(), context.frame.y.max()]
    line = Line(ends, ends, ink="faint" if context.is_grouped else "fit", sets_limits=False)
    caption = tr("Observed against fitted {y}. A perfect fit would put every point on the line.", y=vertical.label)
    return Panel(horizontal, vertical, [*_data_marks(context), line]), caption


def _ring_those_set_aside(context: SectionContext, panel: Panel) -> Iterator[str]:
    scene, xs, ys = context.plots.scene, [], []
    for at, series in enumerate(scene.series):
        fit = series.result.fit
        if len(aside := fit.set_aside):
            is_ringed = np.isin(np.arange(fit.n)[series.rows], aside)
            xs.append(_places(context, at, np.flatnonzero(is_ringed)))
            ys.append(fit.frame.y[series.rows][is_ringed])
    if xs:
        x, y = all_rows(xs), all_rows(ys)
        step = -(-len(y) // MAX_BARS)
        panel.marks.append(Dots(x[::step], y[::step], "large", ink="alert", label=tr("Set aside")))
        yield trn(
            "Rings mark the points that the fit sets aside.",
            "Rings mark one in {count} of the points that the fit sets aside.",
            step,
        )


def _about_axes(context: SectionContext, panel: Panel, outside: int) -> Iterator[str]:
    is_x_log, is_y_log = (axis.scale == "log" or bool(axis.base) for axis in (panel.x, panel.y))
    if is_x_log and is_y_log:
        yield tr("Both axes are logarithmic.")
    elif is_x_log or is_y_log:
        yield tr("The horizontal axis is logarithmic.") if is_x_log else tr("The vertical axis is logarithmic.")
    if panel.x.scale == "log" and panel.x.limits[0] is None and any((x == 0).any() for x, _ in _points(context)):
        yield tr("Zero is set apart, before a break.")
    if outside:
        yield trn("{count} point lies outside the axes.", "{count} points lie outside the axes.", outside)


def _points(context: SectionContext) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the x and y of all the points that are drawn, whether or not they were fitted."""
    scene = context.plots.scene
    yield from ((scene.x(each), each.result.fit.frame.y[each.rows]) for each in scene.series)
    yield from ((each.frame.axis_values, each.frame.y) for each in context.failures.values() if context.axis)
    yield from ((np.asarray(each.x), np.asarray(each.y)) for overlay in context.overlays for each in overlay.points)


def _count_outside(context: SectionContext, panel: Panel) -> int:
    horizontal, vertical = context.plots.scales
    if not any(each.is_log or each.limits != (None, None) for each in (horizontal, vertical)):
        return 0
    is_along_x = (panel.x.limits, panel.x.scale == "log") == (horizontal.limits, horizontal.is_log)  # not a link's x
    return sum(
        int(np.count_nonzero((is_along_x and horizontal.are_outside(x)) | vertical.are_outside(y)))
        for x, y in _points(context)
    )


def _strip(context: SectionContext, across: Axis) -> tuple[Panel, str] | None:
    """Return the strip of residuals and its sentence for the caption, or None if this fit has no strip."""
    scene, counted = context.plots.scene, context.spec.counted
    is_yes_or_no = counted and counted.is_bounded and not counted.size
    if is_yes_or_no or not context.wording.has_strip or any(each.fit.is_separated for each in context.results):
        return None
    if all(each.fit.is_exact or not each.fit.df for each in context.fitted):
        return None
    for vertical, drawn, caption in (each.strip for each in context.overlays if each.strip):
        return Panel(across, vertical, drawn), caption
    kind: StripKind = "standardised" if context.family else "plain"
    if kind == "plain" and context.plots.scales[1].is_log and _is_above_zero(context):
        kind = "percent"
    marks: list[Mark] = [Rule(0, ink="faint")]
    places, residuals = (
        list(map(context.plots.places, scene.series)),
        [context.plots.strip(each, kind) for each in scene.series],
    )
    if context.frame.size > MAX_POINTS:
        marks += point_marks(
            context.plots.scaled_points(all_rows(places), all_rows([each.values for each in residuals]), True)
        )
    else:
        for at, (x, (values, bars)) in enumerate(zip(places, residuals)):
            ink = ink_of(context, at, "data")
            if bars is not None and len(x) <= MAX_BARS:
                marks.append(Segments(x, values - bars, x, values + bars, ink=ink))
            marks += point_marks(BinnedPoints(x, values), ink, small=True)
    unit = {"plain": str(context.y.unit), "percent": "%"}.get(kind, "")
    unit = unit if len(unit) <= MAX_UNIT_LENGTH else ""
    return Panel(across, Axis(tr("Residual"), unit=unit, margin=STRIP_MARGIN), marks), _strip_caption(context, kind)


def _is_above_zero(context: SectionContext) -> bool:
    return all(each.fit.fitted(slice(None)).min() > 0 for each in context.results)


def _strip_caption(context: SectionContext, kind: StripKind) -> str:
    if kind == "standardised":
        return tr("Beneath are the quantile residuals, which are standard normal if the model is right.")
    if kind == "percent":
        return tr("Beneath are the residuals, as a percentage of the fit.")
    if context.frame.has_x_errors:
        return tr("Beneath are the residuals, whose bars combine both uncertainties.")
    if context.plots.scales[1].base:
        return tr("Beneath are the residuals of {y}.", y=context.y.label)
    return tr("Beneath are the residuals.")
