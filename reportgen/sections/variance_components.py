"""Word how a mixed model divides the scatter. With no x, the words are those of a precision study."""

from collections.abc import Iterator
from typing import cast

import numpy as np

from ..analysis.results import FitResults, PartResults
from ..analysis.variance_components import VarianceComponent, VarianceComponents
from ..document.catalogue import tr_noop
from ..document.charts import Axis, Band, Line, Panel
from ..document.language import all_of, sentences, tr
from ..document.nodes import Block, Table
from ..document.rounding import at_place, from_to, per_cent, significant, whole
from ..document.typography import named
from ..expressions.units import Unit
from .context import AnalysisSummary, AnalysisWording, Overlay, SectionContext
from .phrasing.estimates import estimate_line
from .phrasing.intervals import AnswerLine, interval_is
from .phrasing.marks import axis_of, level_places, point_marks
from .phrasing.wording import N, degrees, headed, owned, term_name, with_unit, with_unit_in_brackets

MAX_PANELS = 6
MAX_LEVELS_NAMED = 12
SPREAD = 0.5  # of the room for a level, over which its inner levels stand


class VarianceWording(AnalysisWording):
    title = tr_noop("Sources of scatter")
    report_title = tr_noop("The precision of {y}")
    standard_sections = ("summary", "methods")
    follows_estimates = True
    labels = {
        "residual.sd": tr_noop("Residual SD"),
        "residual.cv_percent": tr_noop("CV of repeatability"),
        "total.sd": tr_noop("Total SD"),
        "total.cv_percent": tr_noop("CV of intermediate precision"),
    }

    def gives_the_answer(self, part: PartResults) -> bool:
        return part.frame.spec.is_precision_study

    def section(self, context: SectionContext) -> Iterator[Block]:
        found = context.part.records(VarianceComponents)
        if context.is_grouped and context.spec.is_precision_study:
            yield _overview(context)

        def rows(result: FitResults) -> Iterator[list[str]]:
            for name, unit, each in _named(context, found[result.group]):
                cvs = [] if each.cv_percent is None else [each.cv_percent, each.cv_lower, each.cv_upper]
                yield [
                    named(with_unit_in_brackets(name, unit), each.name),
                    *_cells(each.sd, each.lower, each.upper),
                    *(_cells(*cast(list[float], cvs)) if cvs else [""] * 3),
                    degrees(each.df) if each.variance else "",
                    "" if each.correlation is None else at_place(each.correlation, -2),
                ]

        ends = [tr("Lower"), tr("Upper")]
        header = [
            tr("Source"),
            tr("SD"),
            *ends,
            headed(tr("CV"), "%"),
            *(headed(each, "%") for each in ends),
            tr("df"),
            tr("Correlation"),
        ]
        caption = tr(
            "The standard deviation of each source, with {level} intervals on Satterthwaite’s df.", level=context.level
        )
        slopes = all_of(dict.fromkeys(f"{each.label} = 0" for term in context.spec.random for each in term.slopes))
        note = tr("An intercept’s SD, and its correlation with a slope, are those at {conditions}.", conditions=slopes)
        yield context.table("variance-components", caption, header, rows, note if slopes else "")

    def summary(self, context: SectionContext) -> AnalysisSummary:
        found = context.records(VarianceComponents)
        zeros = (
            headed(name, result.group)
            for result, record in found
            for name, _, each in _named(context, record)
            if not each.variance
        )
        remarks = [
            tr(
                "Estimated as zero: {sources}. The data show no scatter there beyond what the other sources give.",
                sources=names,
            )
            for names in filter(None, [all_of(zeros, most=4)])
        ]
        answers = (
            {}
            if not context.spec.is_precision_study
            else {result.group: list(_lines(context, result, each)) for result, each in found}
        )
        return AnalysisSummary(answers=answers, remarks=remarks)

    def overlay(self, context: SectionContext) -> Overlay:
        if context.spec.predictors:
            return Overlay()
        outer = context.spec.random[0].factors[0]
        caption = tr(
            "The readings by {level}, with their mean and its {confidence} confidence interval.",
            level=outer.label,
            confidence=context.level,
        )
        if inner := _inner(context):
            caption = sentences(
                caption,
                tr("Those of one {level} stand one above another.", level=context.spec.random[inner].factors[-1].label),
            )
        more = (
            tr("Only the first {count} groups are shown.", count=whole(MAX_PANELS))
            if context.results[MAX_PANELS:]
            else ""
        )
        return Overlay(
            picture=([_panel(context, each) for each in context.results[:MAX_PANELS]], sentences(caption, more))
        )


WORDING = VarianceWording()


def _named(context: SectionContext, record: VarianceComponents) -> Iterator[tuple[str, Unit, VarianceComponent]]:
    """Give each component its name and unit. A precision study lists them from the repeatability upwards."""
    spec = context.spec
    if not spec.is_precision_study:
        names = [
            name
            for term in spec.random
            for name in (
                term_name(term),
                *(tr("{level}, slope on {x}", level=term_name(term), x=each.label) for each in term.slopes),
            )
        ]
        yield from zip(
            [*names, tr("Residual, at a weight of 1") if spec.weights else tr("Residual"), tr("Total")],
            spec.units_of_scatter,
            record,
        )
        return
    names = [
        name
        for term in spec.random
        for name in (
            tr("Between-{level}", level=term_name(term) if ":" in term.name else term.factors[-1].label),
            *(tr("{level}, slope on {x}", level=term_name(term), x=each.label) for each in term.slopes),
        )
    ]
    found = list(zip([*names, tr("Repeatability"), tr("Intermediate precision")], spec.units_of_scatter, record))
    yield from [*found[: len(names) + 1][::-1], *found[len(names) + 1 :]]


def _cells(value: float, lower: float, upper: float) -> list[str]:
    if not value:
        return [whole(0), "", ""]
    return [
        significant(value, 3),
        significant(lower, 3) if lower else whole(0),
        significant(upper, 3) if upper < 1000 * value else tr("open"),
    ]


def _size(context: SectionContext, found: VarianceComponent) -> str:
    return f"{tr('SD')} {with_unit(_cells(found.sd, 0, 0)[0], context.y.unit)}"


def _cv(found: VarianceComponent) -> str:
    return f"{tr('CV')} {per_cent(_cells(found.cv_percent or 0, 0, 0)[0])}"


def _lines(context: SectionContext, result: FitResults, record: VarianceComponents) -> Iterator[AnswerLine]:
    (mean,), every = result.parameters, list(_named(context, record))
    main = [(name, each) for name, _, each in every if each.name in ("residual", "total")]
    of_mean = estimate_line(context, context.names.of("mean"), mean, mean.unit)
    if context.is_grouped:
        yield AnswerLine(", ".join(f"{name} {_cv(each)}" for name, each in main), [of_mean.text], has_errors=True)
        return
    for name, each in main:
        lower, upper = _cells(each.cv_percent or 1, each.cv_lower or 0, each.cv_upper or 0)[1:]
        interval = interval_is(
            context.level, from_to(per_cent(lower), upper if upper == tr("open") else per_cent(upper))
        )
        yield AnswerLine(owned(name, f"{_size(context, each)}, {_cv(each)}"), [interval])
    yield of_mean


def _overview(context: SectionContext) -> Table:
    found = context.part.records(VarianceComponents)

    def rows(result: FitResults) -> Iterator[list[str]]:
        cvs = (_cells(each.cv_percent or 0, 0, 0)[0] for _, _, each in _named(context, found[result.group]))
        yield [whole(result.fit.n), context.cells(result.parameters[0])[0], *cvs]

    header = [
        N,
        with_unit_in_brackets(tr("Mean"), context.y.unit),
        *(name for name, _, _ in _named(context, next(iter(found.values())))),
    ]
    table = context.table("precision", tr("Each source’s CV, in percent."), header, rows)
    table.keys -= 1
    return table


def _inner(context: SectionContext) -> int:
    """Return the place of the random term that lies within the first, or 0 if there is none."""
    terms = context.spec.random
    return next((at for at, each in enumerate(terms) if each.name.startswith(f"{terms[0].name}/")), 0)


def _panel(context: SectionContext, result: FitResults) -> Panel:
    frame, (mean,), outer = result.fit.frame, result.parameters, context.spec.random[0].factors[0]
    assert outer.column
    codes = outer.column.labels[0][slice(None) if frame.rows is None else frame.rows]
    levels, places = np.unique(level_places(outer, codes.astype(float)), return_inverse=True)
    x = places.astype(float)
    if inner := _inner(context):
        cells, within = np.unique(
            places * (frame.size + 1.0) + np.unique(frame.clusters[inner], return_inverse=True)[1], return_inverse=True
        )
        owners = (cells // (frame.size + 1)).astype(int)
        ranks, counts = np.arange(len(cells)) - np.searchsorted(owners, owners), np.bincount(owners)[owners]
        x += (SPREAD * (ranks - (counts - 1) / 2) / counts)[within]
    names = [axis_of(outer).names[int(each)] for each in levels]
    is_named = len(levels) * min(len(context.results), 3) <= MAX_LEVELS_NAMED * (1 + (max(map(len, names)) < 3))
    are_counted = names == [str(each + 1) for each in range(len(names))]
    label = outer.label if is_named or are_counted else tr("{level}, counted in order", level=outer.label)
    across, x = (Axis(label, names=names), x) if is_named else (Axis(label, "count"), x + 1)
    ends = [x.min() - 0.2, x.max() + 0.2]
    marks = [Band(ends, [mean.lower] * 2, [mean.upper] * 2, ink="fit"), Line(ends, [mean.estimate] * 2, ink="fit")]
    points = point_marks(context.plots.points_of(x, frame.y), small=context.is_grouped)
    return Panel(across, axis_of(context.y), [*marks, *points], result.group or "")
