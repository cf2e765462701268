"""Where the variation in y goes: RSS beside SST, the analysis of variance, and s²."""

from collections.abc import Iterator

import numpy as np

from ..analysis.fit import weighted_mean
from ..analysis.outcome import Outcome
from ..document.charts import Chart, Line, Mark, Panel, Segments
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import aligned, p_value, significant, statistic, whole
from .plots import MOST_BARS, axis_of, cloud_marks, crowding, curve_of, x_axis
from .subject import Subject
from .wording import CHI2, R2, S2, F, P, digits_to_tell, row_noun, term_label, with_unit


def variation(subject: Subject) -> Iterator[Block]:
    fit, found = subject.fit, subject.first.summary
    if not subject.is_grouped:
        about = "their mean" if fit.model.has_intercept or not subject.design else "zero"
        weighted = "weighted " if fit.weights is not None else ""
        text = (
            f"The {weighted}squared distances of the {row_noun(fit.sample)}s from the {subject.noun} sum to "
            f"RSS = {significant(fit.rss)}, "
            f"and from {about} to SST = {significant(fit.sst)}; {R2} is 1 − RSS/SST."
        )
        if not fit.is_exact:
            unit = subject.y.unit**2 if fit.weights is None else ""
            digits = max(3, digits_to_tell(found.s_squared, found.s_squared_upper - found.s_squared_lower, 2))
            text += (
                f" The variance about the {subject.noun} is estimated by {S2} = RSS/{found.df:,} = "
                f"{with_unit(significant(found.s_squared), unit)}, with a "
                f"{subject.level} interval of {significant(found.s_squared_lower, digits)} to "
                f"{significant(found.s_squared_upper, digits)} from the {CHI2} distribution."
            )
        yield Paragraph(text)
        if subject.axis and fit.sst:
            yield _figure(subject, about)
    if subject.design:
        yield _anova(subject)


def _figure(subject: Subject, about: str) -> Figure:
    fit, x, y = subject.fit, subject.sample.axis_values, subject.sample.y
    grid, limits = curve_of(subject, fit)
    level = 0.0 if about == "zero" else weighted_mean(y, fit.weights)
    has_bars = fit.n <= MOST_BARS
    panels = []
    for title, curve, heights in (
        (f"From the {subject.noun}: RSS = {significant(fit.rss)}", limits.estimate, fit.fitted(slice(MOST_BARS))),
        (
            f"From {about.replace('their', 'the')}: SST = {significant(fit.sst)}",
            np.full(len(grid), level),
            np.full(min(fit.n, MOST_BARS), level),
        ),
    ):
        marks: list[Mark] = [Segments(x, y, x, heights, ink="faint")] if has_bars else []
        vertical = axis_of(subject.y)
        vertical.span = [level, np.nanmin(limits.estimate), np.nanmax(limits.estimate)]
        panels.append(
            Panel(
                x_axis(subject),
                vertical,
                [*marks, *cloud_marks(subject.cloud, small=True), Line(grid, curve, ink="fit")],
                title,
            )
        )
    caption = (
        f"The same data about the {subject.noun} and about {about}, on equal axes. The "
        f"{'shorter the bars' if has_bars else 'closer the rows'} on the left, the more the {subject.noun} "
        "accounts for."
    )
    return Figure("variation", caption + crowding(panels[0].marks), Chart(panels, 120))


def _anova(subject: Subject) -> Table:
    def rows(outcome: Outcome) -> Iterator[list[str]]:
        fit, terms = outcome.fit, outcome.anova
        names = [*(term_label(fit, row.name) for row in terms), "Residual", "Total"]
        dfs = [*(row.df for row in terms), fit.df, fit.n - fit.model.has_intercept]
        sums = [*(row.sum_of_squares for row in terms), fit.rss, fit.sst]
        means = [*(significant(total / df) for total, df in zip(sums[:-1], dfs)), ""]
        tests: list[list[str]] = [[statistic(row.statistic), p_value(row.p_value)] for row in terms]
        tests += [["", ""]] * 2
        shown = aligned(sums, 5) if min(sums) > 0.01 * max(sums) else map(significant, sums)
        yield from (
            [name, whole(df), total, mean, *test]
            for name, df, total, mean, test in zip(names, dfs, shown, means, tests)
        )

    notes = []
    if len(subject.first.anova) > 1:
        notes.append(
            "Type II: each term is tested after all others but the products that contain it, "
            "so the sums need not add up."
        )
    if subject.config.model.degree > 1 and len(subject.roles.predictors) == 1:
        notes.append(f"The row for {subject.predictors} covers all its powers.")
    if subject.fit.is_robust or subject.fit.standard_errors == "known":
        notes.append(f"{F} uses the fit’s own covariance, so it is not the ratio of mean squares.")
    return subject.table(
        "anova", "Analysis of variance.", ["Source", "df", "Sum of squares", "Mean square", F, P], rows, " ".join(notes)
    )
