"""The six residual plots, the tests behind the checks, and the influential rows."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ..analysis.fit import FULL_LEVERAGE
from ..analysis.plotdata.residuals import ResidualPlots, Scatter
from ..analysis.results import FitResults
from ..data.frame import RowId
from ..document.charts import Axis, Chart, Line, Mark, Notes, Panel, Rule, Segments
from ..document.inline import italic
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import aligned, at_place, p_value, proportion, significant, statistic
from ..text import listing
from .context import SectionContext
from .phrasing.marks import crowding, normal_marks, point_marks
from .phrasing.wording import (
    CHI2,
    F,
    P,
    T,
    capital,
    degrees,
    headed,
    label_of,
    place_cell,
    place_heading,
    row_noun,
    sequence_label,
)
from .summary.verdicts import TESTS

MAX_ROWS_LISTED = 5
STANDARDISED = "Standardised residual"
DISTANCE = "Cook’s distance"
_LOOKS_FOR = {
    "reset": ("A bend", F),
    "lack_of_fit": ("Misfit beyond the replicates’ scatter", F),
    "curvature": ("A bend", CHI2),
    "pearson": ("More scatter than chance gives", CHI2),
    "mandel": ("A better fit with a square", F),
    "breusch_pagan": ("Unequal scatter", CHI2),
    "shapiro_wilk": ("Residuals that are not normal", italic("W")),
    "jarque_bera": ("Skewness or heavy tails", CHI2),
    "durbin_watson": ("Correlated neighbours", italic("d")),
    "outlier": ("An outlier", f"|{T}|"),
}
Drawn = tuple[Panel, str]


def diagnostics(context: SectionContext) -> Iterator[Block]:
    if not any(result.diagnostics for result in context.fitted):
        yield from context.wording.diagnostics(context)
        return
    if all(result.fit.is_exact for result in context.fitted):
        yield Paragraph("The fit is exact, so there are no residuals to examine.")
        return
    if not any(result.fit.df for result in context.fitted):
        yield Paragraph("The model has a parameter for each row, so there are no residuals to examine.")
        return
    if (chosen := sorted({*context.config.diagnostics.panels} & {*context.wording.panels})) and (
        residuals := context.plots.residuals
    ):
        # Two rows as one figure would often leave half a page empty above it.
        rows = (
            {"diagnostics": chosen}
            if len(chosen) <= 3
            else {"diagnostics": chosen[: -(len(chosen) // 2)], "influence": chosen[-(len(chosen) // 2) :]}
        )
        for name, numbers in rows.items():
            yield _figure(context, name, [_PANELS[number - 1](context, residuals) for number in numbers])
        if any(fit.leverage.max() >= FULL_LEVERAGE for fit in residuals.fits):
            text = (
                "A point that the fit must pass through has no standardised residual or distance, so their plots "
                "lack it."
            )
            yield Paragraph(text, "note")
    yield _tests(context)
    yield _influential(context)


def _figure(context: SectionContext, name: str, drawn: list[Drawn]) -> Figure:
    panels = [panel for panel, _ in drawn]
    for letter, panel in zip("abc", panels):
        panel.title = f"({letter}) {panel.title}"
    labels = "" if context.spec.ids and context.frame.counts is None else f" by {context.frame.place_noun}"
    opening = "Residual plots, each group about its own fit" if context.are_fits_separate else "Residual plots"
    caption = f"{opening}; the three most extreme points are labelled{labels}."
    if exact := [result.group for result in context.fitted if result.fit.is_exact or not result.fit.df]:
        caption += f" The fit to {listing(exact)} is exact, and has no residuals to show."
    caption = "More residual plots." if name == "influence" else caption
    caption += "".join(f" ({letter}) {line}" for letter, (_, line) in zip("abc", drawn))
    chart = Chart(panels, 100 if len(panels) == 3 else 125, width=0.6 if len(panels) == 1 else 1)
    return Figure(name, caption + crowding([mark for panel in panels for mark in panel.marks]), chart)


def _scatter(drawn: Scatter) -> list[Mark]:
    smooth = [Line(*drawn.smooth, ink="fit", sets_limits=False)] if drawn.smooth else []
    return [*point_marks(drawn.points, small=True), *smooth, Notes(*drawn.labels)]


def _fitted_axis(context: SectionContext) -> Axis:
    return Axis(headed("Fitted value", context.y.unit))


def _against_fitted(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    label = context.wording.residual_label(context)
    marks = [Rule(0, ink="faint"), *_scatter(residuals.against_fitted())]
    panel = Panel(_fitted_axis(context), Axis(label), marks, "Residuals")
    return panel, "A bend in the smooth line means the wrong shape."


def _against_normal(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    plot, labels = residuals.against_normal(context.config.confidence)
    words = context.wording.quantile_words(context)
    panel = Panel(Axis(words.expected), Axis(words.observed), [*normal_marks(plot), Notes(*labels)], words.title)
    return panel, words.caption


def _scale_location(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    marks = _scatter(residuals.scale_location())
    panel = Panel(
        _fitted_axis(context),
        Axis(context.wording.quantile_words(context).root, span=[0]),
        marks,
        "Scale–location",
    )
    return panel, "A sloping line means unequal scatter."


def _distances(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    lines, sizes, labels = residuals.distances()
    marks = [Segments(lines, np.zeros(len(lines)), lines, sizes), Notes(*labels)]
    thinned = "; each bar is the tallest of its neighbours" if len(lines) < residuals.n else ""
    panel = Panel(Axis(sequence_label(context.frame), "count"), Axis(DISTANCE), marks, DISTANCE)
    return panel, f"A tall bar is a {row_noun(context.frame)} that moves the fit{thinned}."


def _against_leverage(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    drawn = residuals.against_leverage()
    most = max(drawn.points.x.max(initial=0), drawn.points.x_ends[1])
    # A distance depends on the number of parameters, so no one curve serves groups that differ in it.
    distances = (0.5, 1) if len(residuals.counts) == 1 else ()
    contours = [Line(*residuals.contour(each, most), True, ink="alert", sets_limits=False) for each in distances]
    panel = Panel(
        Axis("Leverage", span=[0]),
        Axis(STANDARDISED),
        [Rule(0, ink="faint"), *contours, *_scatter(drawn)],
        "Residuals and leverage",
    )
    if not contours:
        return panel, "A point that is far out on both axes is influential."
    return panel, f"Dashes, where in view, mark {DISTANCE}s of 0.5 and 1; points past them are influential."


def _distance_and_leverage(context: SectionContext, residuals: ResidualPlots) -> Drawn:
    drawn = residuals.distance_against_odds()
    most = 1.1 * max(drawn.points.x.max(initial=0), drawn.points.x_ends[1])
    sizes, heights = residuals.rays(most)
    zeros = np.zeros(len(sizes))
    rays = Segments(zeros, zeros, zeros + most, heights, True, ink="faint", sets_limits=False)
    panel = Panel(
        Axis("Leverage / (1 − leverage)", span=[0]),
        Axis(DISTANCE, span=[0]),
        [rays, *_scatter(drawn)] if len(residuals.counts) == 1 else _scatter(drawn),
        "Distance and leverage",
    )
    if len(residuals.counts) > 1:
        return panel, "A large distance at low leverage comes from misfit."
    return (
        panel,
        f"The {'rays mark standardised residuals' if len(sizes) > 1 else 'ray marks a standardised residual'} "
        f"of {listing(sizes)}, to tell misfit from leverage.",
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
        for name, (purpose, symbol) in _LOOKS_FOR.items():
            if name in result.residual_tests and not (
                name == "shapiro_wilk" and "jarque_bera" in result.residual_tests
            ):
                test = result.residual_tests[name]
                size = (proportion if name == "shapiro_wilk" else statistic)(test.statistic if test else math.nan)
                yield [
                    f"{capital(TESTS[name])}, {F if test and isinstance(test.df, tuple) else symbol}",
                    purpose,
                    size,
                    degrees(test.df if test else None),
                    p_value(test.p_value if test else math.nan),
                ]

    table = context.table_of_fits(
        "diagnostic-tests",
        f"Tests on the residuals. A small {P} is evidence of the fault that the test looks for.",
        ["Test", "Looks for", "Statistic", "df", P],
        rows,
    )
    if context.spec.subject:
        table.add_note("The tests of shape allow for the subjects; the others take every row as independent.")
    if context.frame.order is None and any("durbin_watson" in each.residual_tests for each in context.fitted):
        table.add_note("Durbin–Watson takes the rows in the file’s order, which may mean nothing.")
    table.explain_undefined("A test is undefined where there are too few rows or distinct values for it.")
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
        context.config.id,
        headed("Residual", context.y.unit),
        "Standardised",
        "Studentised",
        "Leverage",
        DISTANCE,
    ]
    table = context.table_of_fits(
        "influential", f"The {row_noun(context.frame)}s that move the fit most.", header, rows
    )
    table.explain_undefined(
        "Measures are undefined for a row that the fit must pass through, or with too few other rows."
    )
    return table
