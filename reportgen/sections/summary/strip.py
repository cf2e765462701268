"""The strip under page one's figure, without which a good fit's misses and error bars could not be seen."""

from ...analysis.plotdata.binning import MAX_POINTS, BinnedPoints
from ...analysis.plotdata.strips import StripKind
from ...document.charts import STRIP_MARGIN, Axis, Mark, Panel, Rule, Segments
from ...document.language import tr
from ..calibration.marks import error_strip
from ..context import SectionContext
from ..phrasing.marks import MAX_BARS, point_marks
from .series import all_rows, ink_of

MAX_UNIT_LENGTH = 10  # characters; a longer one has no room, and stands just above


def strip_of(context: SectionContext, across: Axis) -> tuple[Panel, str] | None:
    """With its sentence for the caption."""
    scene, kind = context.plots.scene, context.wording.strip_kind(context)
    if not kind or all(each.fit.is_exact or not each.fit.df for each in context.fitted):
        return None
    if found := error_strip(context, across):
        return found
    if kind == "plain" and context.plots.scales[1].is_log and _is_above_zero(context):
        kind = "percent"
    marks: list[Mark] = [Rule(0, ink="faint")]
    places, residuals = (
        list(map(scene.x, scene.series)),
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
    return Panel(across, Axis(tr("Residual"), unit=unit, margin=STRIP_MARGIN), marks), _caption(context, kind)


def _is_above_zero(context: SectionContext) -> bool:
    return all(each.fit.fitted(slice(None)).min() > 0 for each in context.results)


def _caption(context: SectionContext, kind: StripKind) -> str:
    if kind == "standardised":
        return tr("Beneath are the quantile residuals, which are standard normal if the model is right.")
    if kind == "percent":
        return tr("Beneath are the residuals, as a percentage of the fit.")
    if context.frame.has_x_errors:
        return tr("Beneath are the residuals, whose bars combine both uncertainties.")
    if context.plots.scales[1].base:
        return tr("Beneath are the residuals of {y}.", y=context.y.label)
    return tr("Beneath are the residuals.")
