"""Where the variation in y goes: RSS beside SST, the analysis of variance, and s²."""

from collections.abc import Iterator

import numpy as np

from ...analysis.results import FitResults
from ...document.charts import Chart, Line, Mark, Panel, Segments
from ...document.nodes import Block, Figure, Paragraph, Table
from ...document.rounding import aligned, p_value, significant, statistic, whole
from ..context import SectionContext
from ..phrasing.marks import MAX_BARS, axis_of, crowding, point_marks, x_axis
from ..phrasing.wording import CHI2, R2, S2, F, P, digits_to_tell, row_noun, term_label, with_unit


def variation(context: SectionContext) -> Iterator[Block]:
    if not context.is_grouped:
        fit, found = context.only.fit, context.only.summary
        about = "zero" if context.is_through_zero else "their mean"
        weighted = "weighted " if fit.weights is not None else ""
        text = (
            f"The {weighted}squared distances of the {row_noun(fit.frame)}s from the {context.noun} sum to "
            f"RSS = {significant(found.rss)}, "
            f"and from {about} to SST = {significant(found.sst)}; {R2} is 1 − RSS/SST."
        )
        if not (fit.is_exact or fit.subject_errors):
            unit = context.y.unit**2 if fit.weights is None else ""
            digits = max(3, digits_to_tell(found.s_squared, found.s_squared_upper - found.s_squared_lower, 2))
            text += (
                f" The variance about the {context.noun} is estimated by {S2} = RSS/{found.df:,} = "
                f"{with_unit(significant(found.s_squared), unit)}, with a "
                f"{context.level} interval of {significant(found.s_squared_lower, digits)} to "
                f"{significant(found.s_squared_upper, digits)} from the {CHI2} distribution."
            )
        yield Paragraph(text)
        if context.axis and found.sst:
            yield _figure(context, about)
    if any(result.anova for result in context.results):
        yield _anova(context)


def _figure(context: SectionContext, about: str) -> Figure:
    fit, x, y = context.only.fit, context.frame.axis_values, context.frame.y
    found, (grid, limits) = context.only.summary, context.plots.curve(fit)
    level = 0.0 if about == "zero" else context.plots.mean_of_y
    has_bars = fit.n <= MAX_BARS
    panels = []
    for title, curve, heights in (
        (f"From the {context.noun}: RSS = {significant(found.rss)}", limits.estimate, fit.fitted(slice(MAX_BARS))),
        (
            f"From {about.replace('their', 'the')}: SST = {significant(found.sst)}",
            np.full(len(grid), level),
            np.full(min(fit.n, MAX_BARS), level),
        ),
    ):
        marks: list[Mark] = [Segments(x, y, x, heights, ink="faint")] if has_bars else []
        vertical = axis_of(context.y)
        vertical.span = [level, np.nanmin(limits.estimate), np.nanmax(limits.estimate)]
        panels.append(
            Panel(
                x_axis(context),
                vertical,
                [*marks, *point_marks(context.plots.points, small=True), Line(grid, curve, ink="fit")],
                title,
            )
        )
    caption = (
        f"The same data about the {context.noun} and about {about}, on equal axes. The "
        f"{'shorter the bars' if has_bars else 'closer the rows'} on the left, the more the {context.noun} "
        "accounts for."
    )
    return Figure("variation", caption + crowding(panels[0].marks), Chart(panels, 120))


def _anova(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        fit, found, terms = result.fit, result.summary, result.anova
        names = [*(term_label(context.spec, row.name) for row in terms), "Residual", "Total"]
        dfs = [*(row.df for row in terms), fit.df, fit.n - fit.model.has_intercept]
        sums = [*(row.sum_of_squares for row in terms), found.rss, found.sst]
        means = [*(significant(total / df) for total, df in zip(sums[:-1], dfs)), ""]
        tests: list[list[str]] = [[statistic(row.statistic), p_value(row.p_value)] for row in terms]
        tests += [["", ""], ["", ""]]
        shown = aligned(sums, 5) if min(sums) > 0.01 * max(sums) else map(significant, sums)
        yield from (
            [name, whole(df), total, mean, *test]
            for name, df, total, mean, test in zip(names, dfs, shown, means, tests)
        )

    notes = []
    if any(len(result.anova) > 1 for result in context.results):
        notes.append(
            "Type II: each term is tested after all others but the products that contain it, "
            "so the sums need not add up."
        )
    if context.config.model.degree > 1 and len(context.spec.predictors) == 1:
        notes.append(f"The row for {context.predictors} covers all its powers.")
    if subject := context.spec.subject:
        notes.append(f"{F} and its df come from the errors by {subject.label}, not from the mean squares.")
    elif context.has_sandwich_cov or context.standard_errors == "known":
        notes.append(f"{F} uses the fit’s own covariance, so it is not the ratio of mean squares.")
    return context.table(
        "anova", "Analysis of variance.", ["Source", "df", "Sum of squares", "Mean square", F, P], rows, " ".join(notes)
    )
