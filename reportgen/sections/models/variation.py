"""This section shows where the variation in y goes: RSS beside SST, the analysis of variance, and s²."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from ...analysis.inference.parameters import AnovaRow
from ...analysis.results import FitResults
from ...arrays import Floats
from ...document.charts import Chart, Line, Panel, Segments
from ...document.language import sentences, tr
from ...document.nodes import Block, Figure, Paragraph, Table
from ...document.rounding import FormattedNumber, aligned, p_value, significant, statistic, whole
from ..context import SectionContext
from ..phrasing.marks import MAX_BARS, axis_of, crowding, point_marks, x_axis
from ..phrasing.wording import CHI2, F, P, digits_to_tell, term_label, test_cells, with_unit


def variation(context: SectionContext) -> Iterator[Block]:
    if not context.is_grouped:
        yield Paragraph(sentences(*_sums_of_squares(context)))
        if context.axis and context.only.summary.sst:
            yield _figure(context)
    if any(result.anova for result in context.results):
        yield anova_table(context)


def _sums_of_squares(context: SectionContext) -> Iterator[str]:
    fit, found = context.only.fit, context.only.summary
    sums = {"rss": significant(found.rss), "sst": significant(found.sst)}
    yield (
        tr("The points’ squared distances from the fit sum to RSS = {rss}, and from zero to SST = {sst}.", **sums)
        if context.is_through_zero
        else tr(
            "The points’ squared distances from the fit sum to RSS = {rss}, and from their mean to SST = {sst}.", **sums
        )
    )
    if fit.weights is not None:
        yield tr("Both sums are weighted.")
    yield tr("*R*² is 1\xa0−\xa0RSS/SST.")
    if not (fit.is_exact or fit.covariance.subjects):
        digits = max(3, digits_to_tell(found.s_squared, found.s_squared_upper - found.s_squared_lower, 2))
        yield tr(
            "The variance about the fit is estimated by *s*² = RSS/{df} = {variance}, with a {level} interval of "
            "{lower} to {upper} from the *χ*² distribution.",
            df=whole(found.df),
            variance=with_unit(significant(found.s_squared), context.y.unit**2 if fit.weights is None else ""),
            level=context.level,
            lower=significant(found.s_squared_lower, digits),
            upper=significant(found.s_squared_upper, digits),
        )


def _figure(context: SectionContext) -> Figure:
    fit, x, y = context.only.fit, context.frame.axis_values, context.frame.y
    found, (grid, limits) = context.only.summary, context.plots.curve(fit)
    level = 0.0 if context.is_through_zero else context.plots.mean_of_y
    rss, sst, is_from_zero = significant(found.rss), significant(found.sst), context.is_through_zero

    def panel(title: str, curve: Floats, heights: Floats) -> Panel:
        bars = [Segments(x, y, x, heights, ink="faint")] if fit.n <= MAX_BARS else []
        marks = [*bars, *point_marks(context.plots.points, small=True), Line(grid, curve, ink="fit")]
        vertical = axis_of(context.y)
        vertical.span = [level, *limits.estimate]
        return Panel(x_axis(context), vertical, marks, title)

    total = tr("From zero: SST = {sst}", sst=sst) if is_from_zero else tr("From the mean: SST = {sst}", sst=sst)
    panels = [
        panel(tr("From the fit: RSS = {rss}", rss=rss), limits.estimate, fit.fitted(slice(MAX_BARS))),
        panel(total, np.full(len(grid), level), np.full(min(fit.n, MAX_BARS), level)),
    ]
    caption = sentences(
        tr("The same data about the fit and about zero, on equal axes.")
        if context.is_through_zero
        else tr("The same data about the fit and about their mean, on equal axes."),
        tr("The closer the points lie to the fit on the left, the more of the variation it accounts for."),
    )
    return Figure("variation", caption + crowding(panels[0].marks), Chart(panels, 120))


def tests_of_terms(context: SectionContext) -> Iterator[Table]:
    if any(result.anova for result in context.results):
        yield table_of_terms(context, {result.group: result.anova for result in context.results})


def table_of_terms(context: SectionContext, terms: Mapping[str | None, list[AnovaRow]]) -> Table:
    """Tabulate the test of each term: as an analysis of variance if it is one, and otherwise with each test's df."""
    if context.is_least_squares and context.covariance.kind == "classical" and context.has_intercept:
        return anova_table(context)
    rows = {
        group: [[term_label(context.spec, row.name), *test_cells(row.test.as_chi_square())] for row in found]
        for group, found in terms.items()
    }
    header = [tr("Term"), CHI2 if math.isinf(context.covariance.max_df) else F, tr("df"), P]
    table = context.table_of(
        "anova", tr("The test of each term, after all others but the products that contain it."), header, rows
    )
    table.explain_undefined(
        tr("A test is undefined if the subjects are too few for so many levels, or the fit is exact.")
    )
    return table


def _column(values: list[float]) -> list[FormattedNumber]:
    """Round to one place, unless that would leave the least value with under three digits."""
    return aligned(values, 5) if min(values) > 0.005 * max(values) else list(map(significant, values))


def anova_table(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        fit, found, terms = result.fit, result.summary, result.anova
        names = [*(term_label(context.spec, row.name) for row in terms), tr("Residual"), tr("Total")]
        dfs = [*(row.df for row in terms), fit.df, fit.n - fit.model.has_intercept]
        sums = [*(row.sum_of_squares for row in terms), found.rss, found.sst]
        means = [*_column([total / df for total, df in zip(sums[:-1], dfs)]), ""]
        tests: list[list[str]] = [[statistic(row.statistic), p_value(row.p_value)] for row in terms]
        tests += [["", ""], ["", ""]]
        yield from (
            [name, whole(df), total, mean, *test]
            for name, df, total, mean, test in zip(names, dfs, _column(sums), means, tests)
        )

    notes = []
    if any(len(result.anova) > 1 for result in context.results):
        notes.append(
            tr(
                "Type II: each term is tested after all others but the products that contain it, so the sums "
                "need not add up."
            )
        )
    if any(power > 1 for term in context.spec.terms if not term.is_added for _, power in term.powers):
        notes.append(tr("A term that also has a higher power is tested at the mean."))
    if context.config.model.degree > 1 and len(context.spec.predictors) == 1:
        notes.append(tr("The entry for {x} covers all its powers.", x=context.predictors))
    if subject := context.spec.subject:
        notes.append(
            tr("*F* and its df come from the errors by {subject}, not from the mean squares.", subject=subject.label)
        )
    elif context.covariance.is_sandwich or context.covariance.kind == "known":
        notes.append(tr("*F* uses the fit’s own covariance, so it is not the ratio of mean squares."))
    header = [tr("Source"), tr("df"), tr("Sum of squares"), tr("Mean square"), F, P]
    return context.table("anova", tr("Analysis of variance."), header, rows, sentences(*notes))
