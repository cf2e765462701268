"""Word a shelf life, and draw each batch's line with the bound that sets it."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.results import PartResults
from ..analysis.stability import POOLING_LEVEL, BatchLine, Stability
from ..config.schema import StabilityKeys
from ..document.catalogue import tr_noop
from ..document.charts import Ink, Line, Mark, Panel, Rule
from ..document.inline import bold
from ..document.language import sentences, tr, trn
from ..document.nodes import Block
from ..document.rounding import aligned, as_given, at_place
from ..text import natural_order
from .context import AnalysisSummary, AnalysisWording, Overlay, SectionContext
from .phrasing.intervals import AnswerLine
from .phrasing.marks import crowding, group_label, point_marks, scaled_axis, with_tips
from .phrasing.wording import N, headed, p_is, rows_named, with_unit

MIN_BATCHES = 3
_UNITS_OF_TIME = {
    "day": (tr_noop("1 day"), tr_noop("{number} days")),
    "week": (tr_noop("1 week"), tr_noop("{number} weeks")),
    "month": (tr_noop("1 month"), tr_noop("{number} months")),
    "year": (tr_noop("1 year"), tr_noop("{number} years")),
}
FAR_FROM_READINGS = 30  # as a factor, beyond which a limit may be in another unit
MAX_REACH = 1.6  # the figure shows a crossing up to this multiple of the longest shelf life that is allowed
_MODELS = {
    "separate": tr_noop("The batches differ in slope ({slopes}), so each has its own line."),
    "common_slope": tr_noop(
        "The batches may share a slope ({slopes}) but not an intercept ({intercepts}), so their lines are parallel."
    ),
    "pooled": tr_noop("The batches may share a slope ({slopes}) and an intercept ({intercepts}), so they are pooled."),
}
_EXTRAPOLATIONS = {
    "full": tr_noop(
        "The shelf life lies beyond the data. ICH Q1E allows twice their span, and at most 12 months more, for storage "
        "at room temperature with no significant change under accelerated conditions; that is assumed here."
    ),
    "half": tr_noop(
        "The shelf life lies beyond the data. ICH Q1E allows 1.5 times their span, and at most 6 months more, for "
        "refrigerated storage with no significant change under accelerated conditions, or for room temperature with "
        "none under intermediate ones; that is assumed here."
    ),
}


class StabilityWording(AnalysisWording):
    title = tr_noop("Shelf life")
    report_title = tr_noop("Shelf life, from {y}")
    labels = {"shelf_life": tr_noop("Shelf life"), "crossing": tr_noop("Crossing")}
    standard_sections = ("summary", "diagnostics", "data", "methods")
    tests_the_groups = True

    def gives_the_answer(self, part: PartResults) -> bool:
        return True

    def section(self, context: SectionContext) -> Iterator[Block]:
        found = _record(context)
        lines = _lines_of(found)
        intercepts, slopes = (aligned(each, 4) for each in zip(*(line.intercept_and_slope for line in lines)))
        rows = {
            line.name if lines[1:] else None: [
                [as_given(line.frame.size if lines[1:] else context.frame.size), *numbers, _crossing(line)]
            ]
            for line, *numbers in zip(lines, intercepts, slopes)
        }
        caption = tr("The fitted lines, and the time at which each one’s bound meets the limit.")
        header = [N, tr("Intercept"), tr("Slope"), headed(tr("Crossing"), found.unit)]
        yield context.table_of("stability", caption, header, rows)

    def summary(self, context: SectionContext) -> AnalysisSummary:
        found = _record(context)
        pooling = tr(
            "By ICH Q1E, the batches’ slopes and then their intercepts were tested, and pooled if *p* ≥ {level}. "
            "Lines that were not pooled share the batches’ mean square error.",
            level=as_given(POOLING_LEVEL),
        )
        return AnalysisSummary(
            answers={None: [_answer(context, found)]},
            opening=sentences(*_opening(context, found)),
            warnings=list(_cautions(context, found)),
            methods=[pooling] * (len(found.batches) > 1),
        )

    def overlay(self, context: SectionContext) -> Overlay:
        return Overlay(picture=_picture(context, _record(context)))


WORDING = StabilityWording()


def _record(context: SectionContext) -> Stability:
    return context.part.records(Stability)[None]


def _keys(context: SectionContext) -> StabilityKeys:
    assert context.config.stability
    return context.config.stability


def _lines_of(found: Stability) -> list[BatchLine]:
    batches = sorted(found.batches, key=lambda each: natural_order(each.name))
    return batches[:1] if found.model == "pooled" else batches


def _rounded_down(time: float) -> str:
    place = min(-1, math.floor(math.log10(time or 1)) - 2) if time < 100 else 0
    return at_place(math.floor(time / 10.0**place + 1e-6) * 10.0**place, place) if time % 1 else as_given(time)


def _crossing(batch: BatchLine) -> str:
    return _rounded_down(batch.crossing) if math.isfinite(batch.crossing) else tr("never")


def _time(found: Stability, time: float) -> str:
    text = _rounded_down(time)
    if words := _UNITS_OF_TIME.get(str(found.unit).lower().removesuffix("s")):
        return tr(words[0]) if time == 1 else tr(words[1], number=text)
    return with_unit(text, found.unit)


def _specification(context: SectionContext) -> str:
    keys, logarithm = _keys(context), context.spec.logarithm
    y = logarithm[1] if logarithm else context.y
    lower, upper = (end is not None and with_unit(as_given(end), y.unit) for end in (keys.lower, keys.upper))
    return (
        f"{lower} ≤ {y.label} ≤ {upper}" if lower and upper else f"{y.label} {'≥' if lower else '≤'} {lower or upper}"
    )


def _answer(context: SectionContext, found: Stability) -> AnswerLine:
    details = [tr("for {specification}", specification=_specification(context))]
    if found.limited_by == "extrapolation":
        details.append(tr("the longest that data up to {time} support", time=_time(found, found.covered)))
    elif len(_lines_of(found)) > 1:
        details.append(tr("set by batch {batch}", batch=found.worst.name))
    if not found.shelf_life:
        return AnswerLine(tr("These data support no shelf life"), details)
    return AnswerLine(tr("Shelf life: {time}", time=_time(found, found.shelf_life)), details)


def _opening(context: SectionContext, found: Stability) -> Iterator[str]:
    fields = {"readings": trn("{count} reading", "{count} readings", context.frame.size)}
    yield trn(
        "There are {readings}, taken as one batch, up to {time}.",
        "There are {readings} of {count} batches, each with data up to {time} at least.",
        len(found.batches),
        time=_time(found, found.covered),
        **fields,
    )
    if len(found.batches) > 1:
        yield tr(_MODELS[found.model], slopes=p_is(found.slopes_p_value), intercepts=p_is(found.intercepts_p_value))
    if not math.isfinite(crossing := found.worst.crossing):
        yield tr("No {bound} for the mean ever meets the limit.", bound=_bound(context, found))
    elif crossing:
        fields = {"bound": _bound(context, found), "time": _time(found, crossing)}
        yield tr("A {bound} for the mean first meets the limit at {time}.", **fields)
    else:
        yield tr("A {bound} for the mean is beyond the limit from the start.", bound=_bound(context, found))


def _bound(context: SectionContext, found: Stability) -> str:
    if math.isfinite(sum(found.limits)):
        return tr("two-sided {level} confidence bound", level=context.level)
    return tr("one-sided {level} confidence bound", level=context.level)


def _cautions(context: SectionContext, found: Stability) -> Iterator[str]:
    keys, logarithm = _keys(context), context.spec.logarithm
    if found.shelf_life > found.covered:
        yield tr(_EXTRAPOLATIONS[keys.extrapolation])
    if found.is_unit_assumed:
        yield tr("{x} has no unit of time, and is taken to be in months.", x=context.predictors)
    if len(found.batches) < MIN_BATCHES:
        yield tr("ICH Q1A asks for at least three batches.")
    if math.isinf(found.worst.crossing) and math.isinf(sum(found.limits)) and np.ptp(context.frame.y):
        yield bold(tr("The readings move away from the limit, so check whether it is a lower or an upper one."))
    if rows := found.outside:
        yield bold(
            trn(
                "{count} reading is already outside the limit: {places}.",
                "{count} readings are already outside the limit: {places}.",
                len(rows),
                places=rows_named(context.frame, rows),
            )
        )
    y = logarithm[0] ** context.frame.y if logarithm else np.abs(context.frame.y)
    if 0 < (keys.lower or 0) * FAR_FROM_READINGS < y.min() or 0 < y.max() * FAR_FROM_READINGS < (keys.upper or 0):
        yield bold(tr("The limit is far from every reading, so check its unit."))


def _picture(context: SectionContext, found: Stability) -> tuple[list[Panel], str]:
    x, worst = context.frame.axis_values, found.worst
    is_shown = 0 < worst.crossing <= MAX_REACH * found.allowed
    grid = np.linspace(x.min(), x.min() + 1.06 * (max(x.max(), worst.position if is_shown else 0) - x.min()), 60)
    limits = [each for each in found.limits if math.isfinite(each)]
    marks: list[Mark] = [Line(grid[[0, -1]], [each, each], ink="data", label=tr("Limit")) for each in limits]
    marks += [Rule(worst.position, upright=True, ink="faint")] if is_shown else []
    lines = _lines_of(found)
    for at, line in enumerate(lines):
        ink: Ink = at if lines[1:] else "fit"
        mean, reach = line.at(grid)
        marks.append(Line(grid, mean, ink=ink))
        sides = (side for side, limit in zip((-1, 1), found.limits) if math.isfinite(limit))
        marks += [Line(grid, mean + side * reach, True, is_thin=True, ink=ink) for side in sides]
    for at, batch in enumerate(sorted(found.batches, key=lambda each: natural_order(each.name))):
        points = context.plots.scaled_points(batch.frame.axis_values, batch.frame.y)
        marks += point_marks(points, at if context.is_grouped else "data", group_label(context, batch.name))
        marks[-1] = with_tips(context, marks[-1], batch.frame)
    horizontal, vertical = map(scaled_axis, context.plots.scales)
    caption = sentences(
        tr("{y} against {x}, with the fit.", y=vertical.label, x=horizontal.label),
        tr("Dashes show the {bound} for each line.", bound=_bound(context, found)),
        tr("The upright line marks the first crossing.") if is_shown else "",
    )
    return [Panel(horizontal, vertical, marks)], caption + crowding(marks)
