"""This section shows the residual plots, the tests behind the checks, and the points that move the fit most."""

from collections.abc import Callable, Iterator

import numpy as np
from msgspec import structs

from ..analysis.diagnostics.verdicts import MIN_ROWS
from ..analysis.fit import FULL_LEVERAGE
from ..analysis.plotdata.residuals import ResidualPlots, Scatter
from ..analysis.results import FitResults
from ..data.frame import RowId, pairs_of
from ..document.charts import Axis, Chart, Line, Mark, Notes, Panel, Rule, Segments
from ..document.language import all_of, sentences, tr, tr_noop, trn
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import aligned, as_given, at_place, p_value, proportion, significant, statistic
from .context import SectionContext
from .phrasing.checks import TESTS, telling_tests
from .phrasing.marks import crowding, fitted_axis, normal_marks, point_marks
from .phrasing.wording import P, degrees, headed, label_of, place_cell, place_heading, sequence_label, symbol_of
from .summary.verdicts import sound_checks, threshold

MAX_ROWS_LISTED = 5
_UNSEEN = ("accepted", "units", "blanks", "collinearity", "identifiability")  # faults that no residual shows
DISTANCE = tr_noop("Cook’s distance")
CONTOURS = (0.5, 1)
Drawn = tuple[Panel, str]  # a panel, and its sentence for the caption


def diagnostics(context: SectionContext) -> Iterator[Block]:
    is_full = context.is_textbook or context.config.diagnostics.panels is not None
    blocks = list(_residuals(context, is_full)) if not context.frame.is_tallied else []  # a row is many outcomes
    yield from blocks
    tabulated = {block.name for block in blocks if isinstance(block, Table)}
    given = {"influence"} if "influential" in tabulated and is_full else set()
    if "diagnostic-tests" in tabulated:
        given |= {TESTS[key].check for result in context.fitted for key in telling_tests(result)}
    yield from sound_checks(context, given)


def _residuals(context: SectionContext, is_full: bool) -> Iterator[Block]:
    """Yield the plots and tables of the residuals. A short report has them only where there is a fault to see."""
    asked = context.config.diagnostics.panels
    has_concern = context.frame.size >= MIN_ROWS and any(each.name not in _UNSEEN for each in context.part.concerns)
    if not (is_full or has_concern or any(len(each.fit.set_aside) for each in context.fitted)):
        return
    if write := context.wording.sections.get("residuals"):
        yield from write(context)
    elif all(result.fit.is_exact for result in context.fitted):
        yield Paragraph(tr("The fit is exact, so there are no residuals to examine."))
    elif not any(result.fit.df for result in context.fitted):
        yield Paragraph(tr("The model has a parameter for each point, so there are no residuals to examine."))
    else:
        # In a balanced design every point has the same leverage.
        is_balanced = (plots := context.plots.residuals) and np.ptp(plots.leverage(slice(1000))) < 1e-9
        count = 3 if not is_full else 4 if context.family or (is_balanced and asked is None) else 6
        yield from _figures(context, [number for number in range(1, count + 1) if asked is None or number in asked])
        if is_full and (tests := _tests(context)).rows:
            yield tests
        if is_full or any(check.name == "influence" for check in context.part.concerns):
            yield _influential(context)


def _figures(context: SectionContext, chosen: list[int]) -> Iterator[Block]:
    if not (chosen and (residuals := context.plots.residuals)):
        return
    drawn = [_PANELS[number - 1](context, residuals) for number in chosen]
    # Two rows as one figure would often leave half a page empty above it.
    split = len(drawn) if len(drawn) <= 3 else (len(drawn) + 1) // 2
    yield _figure("diagnostics", sentences(*_opening(context)), drawn[:split])
    if drawn[split:]:
        yield _figure("influence", tr("More residual plots."), drawn[split:])
    if any(fit.leverage.max() >= FULL_LEVERAGE for fit in residuals.fits):
        text = tr("A point that the fit must pass through has no standardised residual, so most plots lack it.")
        yield Paragraph(text, "note")


def _opening(context: SectionContext) -> Iterator[str]:
    yield tr("Residual plots, each group about its own fit.") if context.are_fits_separate else tr("Residual plots.")
    if context.frame.bins or (context.spec.ids and context.frame.are_readings):
        yield tr("The most extreme points are labelled.")
    elif context.frame.wells is None:
        yield tr("The most extreme points are labelled with their line in the data.")
    else:
        yield tr("The most extreme points are labelled with their well.")
    if exact := [result.group for result in context.fitted if result.fit.is_exact or not result.fit.df]:
        yield trn(
            "The fit to {groups} is exact, and has no residuals to show.",
            "The fits to {groups} are exact, and have no residuals to show.",
            len(exact),
            groups=all_of(exact),
        )


def _figure(name: str, opening: str, drawn: list[Drawn]) -> Figure:
    panels = [panel for panel, _ in drawn]
    for letter, panel in zip("abc", panels):
        panel.title = f"({letter}) {panel.title}"
    caption = sentences(opening, *(f"({letter}) {line}" for letter, (_, line) in zip("abc", drawn)))
    chart = Chart(panels, 100 if len(panels) == 3 else 125, width=0.6 if len(panels) == 1 else 1)
    return Figure(name, caption + crowding([mark for panel in panels for mark in panel.marks]), chart)


def _scatter(drawn: Scatter) -> list[Mark]:
    smooth = [Line(*drawn.smooth, ink="fit", sets_limits=False)] if drawn.smooth else []
    return [*point_marks(drawn.points, small=True), *smooth, Notes(*drawn.labels)]


def _fitted_axis(context: SectionContext, residuals: ResidualPlots) -> Axis:
    return structs.replace(fitted_axis(context), base=10 if residuals.is_log else 0)


def _against_fitted(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    if context.family:
        label = tr("Quantile residual")
    elif residuals.fits[0].is_weighted:
        label = tr("Residual in error bars") if context.frame.errors else tr("Weighted residual")
    else:
        label = headed(tr("Residual"), context.y.unit)
    marks = [Rule(0, ink="faint"), *_scatter(residuals.against_fitted())]
    panel = Panel(_fitted_axis(context, residuals), Axis(label), marks, tr("Residuals"))
    return panel, tr("A clear bend would suggest that the model has the wrong shape.")


def _against_normal(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    plot, labels = residuals.against_normal(context.config.confidence)
    marks = [*normal_marks(plot), Notes(*labels)]
    if context.family:
        return Panel(Axis(tr("Expected quantile")), Axis(tr("Quantile residual")), marks, tr("Q–Q")), tr(
            "The quantile residuals of a sound model follow the line, mostly within its {level} band. Since counts "
            "are whole numbers, these residuals have a random part that makes them continuous.",
            level=context.level,
        )
    panel = Panel(Axis(tr("Normal quantile")), Axis(tr("Standardised residual")), marks, tr("Normal Q–Q"))
    return panel, tr("Normal residuals follow the line, mostly within its {level} band.", level=context.level)


def _scale_location(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    marks = _scatter(residuals.scale_location())
    panel = Panel(
        _fitted_axis(context, residuals),
        Axis(tr("√|quantile residual|") if context.family else tr("√|standardised residual|"), span=[0]),
        marks,
        tr("Scale–location"),
    )
    return panel, tr("A clear rise or fall would suggest unequal scatter.")


def _distances(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    lines, sizes, labels = residuals.distances()
    marks = [Segments(lines, np.zeros(len(lines)), lines, sizes), Notes(*labels)]
    panel = Panel(Axis(sequence_label(context.frame), "count"), Axis(tr(DISTANCE)), marks, tr(DISTANCE))
    thinned = tr("Each bar is the tallest of its neighbours.") if len(lines) < residuals.n else ""
    return panel, sentences(tr("The taller the bar, the more that point moves the fit."), thinned)


def _against_leverage(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    drawn = residuals.against_leverage()
    most = max(drawn.points.x.max(initial=0), drawn.points.x_ends[1])
    # A distance depends on the number of parameters, so no one curve serves groups that differ in it.
    distances = CONTOURS if len(residuals.counts) == 1 else ()
    contours = [Line(*residuals.contour(each, most), True, ink="alert", sets_limits=False) for each in distances]
    panel = Panel(
        Axis(tr("Leverage"), span=[0]),
        Axis(tr("Standardised residual")),
        [Rule(0, ink="faint"), *contours, *_scatter(drawn)],
        tr("Residuals and leverage"),
    )
    if not contours:
        return panel, tr("The further out a point is on both axes, the more it moves the fit.")
    inner, outer = map(as_given, CONTOURS)
    return panel, tr("Dashes, where in view, mark Cook’s distances of {inner} and {outer}.", inner=inner, outer=outer)


def _distance_and_leverage(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    drawn = residuals.distance_against_odds()
    most = 1.1 * max(drawn.points.x.max(initial=0), drawn.points.x_ends[1])
    sizes, heights = residuals.rays(most)
    zeros = np.zeros(len(sizes))
    rays = Segments(zeros, zeros, zeros + most, heights, True, ink="faint", sets_limits=False)
    panel = Panel(
        Axis(tr("Leverage / (1 − leverage)"), span=[0]),
        Axis(tr(DISTANCE), span=[0]),
        [rays, *_scatter(drawn)] if len(residuals.counts) == 1 else _scatter(drawn),
        tr("Distance and leverage"),
    )
    if len(residuals.counts) > 1:
        return panel, tr("A large distance at low leverage comes from misfit.")
    return panel, trn(
        "The ray marks a standardised residual of {sizes}, to tell misfit from leverage.",
        "The rays mark standardised residuals of {sizes}, to tell misfit from leverage.",
        len(sizes),
        sizes=all_of(map(as_given, sizes)),
    )


_PANELS: list[Callable[[SectionContext, ResidualPlots], Drawn]] = [
    _against_fitted,
    _against_normal,
    _scale_location,
    _distances,
    _against_leverage,
    _distance_and_leverage,
]


def _tests(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for key, test in telling_tests(result).items():
            _, name, purpose, symbol, heading = TESTS[key]
            yield [
                f"{tr(heading or name)}, {symbol or symbol_of(test)}",
                tr(purpose),
                (proportion if key == "shapiro_wilk" else statistic)(test.statistic),
                degrees(test.df),
                p_value(test.p_value),
            ]

    table = context.table_of_fits(
        "diagnostic-tests",
        sentences(tr("Tests on the residuals."), threshold(context)),
        [tr("Test"), tr("Looks for"), tr("Statistic"), tr("df"), P],
        rows,
    )
    if pairs_of(context.frame) is not None and not (context.is_weighted or context.results[0].fit.is_correlated):
        table.add_note(tr("The tests are of each subject’s difference."))
    elif context.spec.subject:
        table.add_note(tr("The tests of shape allow for the subjects; the others take every point as independent."))
    return table


def _influential(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        assert result.diagnostics
        if not result.fit.df:
            return
        found = context.plots.influential(result.diagnostics, 2 if context.are_fits_separate else MAX_ROWS_LISTED)
        for row, residual in zip(found, aligned((each.residual for each in found), 3)):
            sizes = [
                at_place(row.standardized, -2),
                at_place(row.studentized, -2),
                significant(row.leverage, 2),
                significant(row.cooks_distance, 2),
            ]
            yield [place_cell(named := RowId(row.line, row.id, well=row.well)), label_of(named), residual, *sizes]

    header = [
        place_heading(context.frame),
        context.names.of_any(context.config.id),
        headed(tr("Residual"), context.y.unit),
        tr("Standardised"),
        tr("Studentised"),
        tr("Leverage"),
        tr(DISTANCE),
    ]
    table = context.table_of_fits("influential", tr("The points that move the fit most."), header, rows)
    table.explain_undefined(
        tr("A measure is undefined for a point that the fit must pass through, or with too few other points.")
    )
    return table
