"""Word the stationary point of a response surface, and draw the surface's contours with the runs."""

from collections.abc import Iterator

from ..analysis.optimum import Optimum
from ..analysis.plotdata.contours import contours_of
from ..analysis.results import FitResults, PartResults
from ..document.catalogue import tr_noop
from ..document.charts import Dots, Line, Mark, Notes, Panel
from ..document.language import all_of, sentences, tr
from ..document.nodes import Block
from ..document.rounding import as_given
from .context import AnalysisSummary, AnalysisWording, Overlay, SectionContext
from .models.variation import tests_of_terms
from .phrasing.estimates import estimate_line
from .phrasing.intervals import AnswerLine, estimate_header
from .phrasing.marks import axis_of, crowding, point_marks
from .phrasing.wording import amount_of, owned, titled

_FOUND = {
    "maximum": tr_noop("Maximum {y}"),
    "minimum": tr_noop("Minimum {y}"),
    "saddle": tr_noop("{y} at the saddle point"),
}


class OptimumWording(AnalysisWording):
    title = tr_noop("The surface")
    follows_estimates = True

    def gives_the_answer(self, part: PartResults) -> bool:
        return True

    def section(self, context: SectionContext) -> Iterator[Block]:
        def rows(result: FitResults) -> Iterator[list[str]]:
            found = context.part.records(Optimum)[result.group]
            for at, each in zip(context.spec.numeric, found.at):
                yield [titled(context.spec.predictors[at]), *context.cells(each)]
            yield [titled(context.y), *context.cells(found)]

        caption = tr("The point at which the surface is level, with {level} intervals.", level=context.level)
        yield context.table("optimum", caption, [tr("Variable"), *estimate_header()], rows)
        if "variation" not in context.wanted:
            yield from tests_of_terms(context)

    def summary(self, context: SectionContext) -> AnalysisSummary:
        found = context.records(Optimum)
        return AnalysisSummary(
            answers={result.group: list(_lines(context, each)) for result, each in found},
            warnings=[owned(result.group, text) for result, each in found for text in _cautions(context, each)],
            methods=[tr("The errors of the stationary point were found by the delta method.")],
        )

    def overlay(self, context: SectionContext) -> Overlay:
        return Overlay() if context.is_grouped else Overlay(picture=_contours(context, context.records(Optimum)[0][1]))


WORDING = OptimumWording()


def _lines(context: SectionContext, found: Optimum) -> Iterator[AnswerLine]:
    if found.is_ridge:
        yield AnswerLine(tr("These data do not place an optimum of {y}", y=context.y.label))
        return
    warnings = [tr("extrapolated beyond the data")] if found.extrapolated else []
    line = estimate_line(context, tr(_FOUND[found.kind], y=context.y.label), found, context.y.unit)
    yield line._replace(details=line.details + warnings, warnings=warnings)
    for at, each in zip(context.spec.numeric, found.at):
        x = context.spec.predictors[at]
        yield estimate_line(context, tr("at {conditions}", conditions=x.label), each, x.unit)


def _cautions(context: SectionContext, found: Optimum) -> Iterator[str]:
    if found.is_ridge:
        yield tr("In some direction the surface is not clearly curved, so it may be a ridge or a slope.")
        return
    if found.kind == "saddle":
        yield tr("A saddle is no optimum: the surface rises from it in one direction, and falls in another.")
    if found.extrapolated:
        yield tr("The point lies outside the runs, so confirm it with runs around it.")
    if context.spec.has_categories:
        yield tr("Each mean gives equal weight to the levels of any other category.")


def _contours(context: SectionContext, found: Optimum) -> tuple[list[Panel], str]:
    spec, frame = context.spec, context.frame
    across, up, *others = spec.numeric
    is_inside = not (found.extrapolated or found.is_ridge)
    held = {at: each.estimate if is_inside else float(frame.xs[at].mean()) for at, each in zip(spec.numeric, found.at)}
    contours = contours_of(context.only.fit, across, up, held)
    marks: list[Mark] = [Line(each.x, each.y, ink="fit", sets_limits=False) for each in contours]
    marks += point_marks(context.plots.points_of(frame.xs[across], frame.xs[up]), label=tr("Runs"))
    x, y = (each.estimate for each in found.at[:2])
    is_in_view = all(frame.xs[at].min() <= value <= frame.xs[at].max() for at, value in ((across, x), (up, y)))
    if is_inside or (is_in_view and not (others or found.is_ridge)):
        marks.append(Dots([x], [y], "large", ink="alert", label=tr("Stationary point")))
    xs, ys = ([float(getattr(each, axis)[len(each.x) // 3]) for each in contours] for axis in "xy")
    marks.append(Notes(xs, ys, [as_given(each.height) for each in contours]))
    values = (f"{spec.predictors[at].label} = {amount_of(spec.predictors[at], held[at], 4)}" for at in others)
    caption = sentences(
        tr("Contours of the fitted {y}, with the runs.", y=titled(context.y)),
        tr("The other predictors are held at {values}.", values=all_of(values)) if others else "",
    )
    return [Panel(axis_of(spec.predictors[across]), axis_of(spec.predictors[up]), marks)], caption + crowding(marks)
