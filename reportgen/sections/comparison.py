"""Other models beside the main one, and groups beside each other."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.clouds import cloud_of
from ..analysis.comparison import Compared
from ..analysis.curves import Curve
from ..analysis.distributions import Test
from ..analysis.outcome import Outcome
from ..analysis.prediction import axis_band
from ..document.charts import Axis, Line, Mark, Panel, Segments, grid_of
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import at_place, p_value, proportion, significant, statistic, whole
from ..text import counted, listing
from .plots import MOST_BARS, axis_of, cloud_marks, fitted_cloud, grid_along
from .subject import Subject
from .wording import R2, S2, F, P, degrees, headed, parameter_labels, row_noun

MAIN = "Main model"
MOST_PANELS = 6


def comparison(subject: Subject) -> Iterator[Block]:
    models = next((outcome.comparison for outcome in subject.outcomes if outcome.comparison), [])
    if not models:
        return
    if not subject.is_grouped:
        yield Paragraph(" ".join(_sentences(subject, models)))
    yield _fits(subject, models)
    if any(each.f_test or each.step for each in models):
        yield _tests(subject)
    yield _estimates(subject)
    if not subject.is_grouped and not subject.is_brief:
        panels = [_panel(subject, each) for each in models[:MOST_PANELS]]
        caption = "The models side by side" + f" (the first {MOST_PANELS})" * (len(models) > MOST_PANELS)
        caption += ". Bars are residuals." if any(each.fit.n <= MOST_BARS for each in models[:MOST_PANELS]) else "."
        yield Figure("comparison", caption, grid_of(panels, 115))


def _name(model: Compared) -> str:
    return model.name or MAIN


def _variance(model: Compared) -> str:
    return significant(model.summary.s_squared, 5 if model.summary.s_squared >= 100 else 4)


def _is_through_zero(model: Compared) -> bool:
    return not (model.fit.model.has_intercept or isinstance(model.fit.model, Curve))


def _sentences(subject: Subject, models: list[Compared]) -> Iterator[str]:
    size, noun = models[0].fit.n, row_noun(subject.sample)
    regrouped = [each for each in models if not np.array_equal(each.fit.sample.lines, models[0].fit.sample.lines)]
    if regrouped:
        sizes = listing(f"“{each.name}” to {each.fit.n:,}" for each in regrouped)
        yield (
            f"Readings are averaged within the levels of each model’s categories, so the main model is fitted to "
            f"{counted(size, noun)}, and {sizes}. Their {S2}, {R2} and AIC cannot be compared."
        )
    elif size < subject.fit.n:
        yield f"All the models are fitted to the same {counted(size, noun)}, of the main fit’s {subject.fit.n:,}."
    else:
        yield f"All the models are fitted to the same {counted(size, noun)}."
    alike = sorted(
        (each for each in models if each.is_like_main and math.isfinite(each.summary.aic)),
        key=lambda each: each.summary.aic,
    )
    if len(alike) > 1:
        gap = alike[1].summary.aic - alike[0].summary.aic
        yield (
            f"The lowest AIC belongs to “{_name(alike[0])}”, by {at_place(gap, -1)}"
            + ", which is too little to choose on" * (gap < 2)
            + "."
        )
    if unlike := [
        f"“{each.name}”" for each in models if not (each.is_like_main or any(each is other for other in regrouped))
    ]:
        yield (
            f"The response or the weights differ in {listing(unlike)}, where {S2}, {R2} and AIC cannot be "
            "compared with the main model’s."
        )


def _fits(subject: Subject, models: list[Compared]) -> Table:
    def rows(outcome: Outcome) -> Iterator[list[str]]:
        for each in outcome.comparison:
            found = each.summary
            criteria = [at_place(value, -1) if each.is_like_main else "" for value in (found.aic, found.bic)]
            yield [
                _name(each) + "*" * _is_through_zero(each),
                whole(each.fit.p),
                _variance(each),
                proportion(found.r_squared),
                proportion(found.adj_r_squared),
                *criteria,
            ]

    table = subject.table(
        "comparison",
        f"The models compared. Lower {S2}, AIC and BIC are better.",
        ["Model", "Parameters", S2, R2, f"Adjusted {R2}", "AIC", "BIC"],
        rows,
    )
    if any(map(_is_through_zero, models)):
        table.add_note(f"* No intercept, so {R2} is uncentred.")
    return table


def _test_cells(test: Test) -> list[str]:
    return [statistic(test.statistic), degrees(test.df), p_value(test.p_value)]


def _tests(subject: Subject) -> Table:
    def rows(outcome: Outcome) -> Iterator[list[str]]:
        for before, each in zip(outcome.comparison, outcome.comparison[1:]):
            main = outcome.comparison[0]
            smaller, larger = sorted([main, each], key=lambda model: model.fit.p)
            pairs = [(smaller, larger, each.f_test), (before, each, None if before is main else each.step)]
            yield from (
                [_name(small), _name(large), at_place(test.effect or 0, -3), *_test_cells(test)]
                for small, large, test in pairs
                if test
            )

    caption = f"Nested models. A small {P} means that the larger one fits better than chance would explain."
    return subject.table("nested", caption, ["From", "To", f"Δ{R2}", F, "df", P], rows)


def _estimates(subject: Subject) -> Table:
    def rows(outcome: Outcome) -> Iterator[list[str]]:
        for model in outcome.comparison[outcome.comparison[0].fit is outcome.fit :] if outcome.comparison else ():
            labels = parameter_labels(model.fit)
            for each in model.parameters:
                numbers = subject.rounder.values(each.estimate, each.se, each.lower, each.upper)
                standardized = "" if each.standardized is None else at_place(each.standardized, -2)
                yield [
                    _name(model),
                    headed(labels[each.name], each.unit),
                    *numbers,
                    p_value(each.p_value),
                    standardized,
                ]

    header = ["Model", "Parameter", "Estimate", "SE", "Lower", "Upper", P, "Std."]
    table = subject.table(
        "comparison-estimates", f"The other models’ estimates, with {subject.level} intervals.", header, rows
    )
    table.keys += 1
    return table


def _panel(subject: Subject, model: Compared) -> Panel:
    fit, sample = model.fit, model.fit.sample
    axis, y = sample.roles.axis, sample.y
    if axis:
        x = sample.axis_values
        grid = grid_along(fit, x.min(), x.max())
        cloud, line = (
            cloud_of(fit.n, lambda block: (x[block], y[block])),
            Line(grid, axis_band(fit, grid, 0.5).estimate, ink="fit"),
        )
    else:
        x, ends = fit.fitted(slice(MOST_BARS)), [y.min(), y.max()]
        cloud, line = fitted_cloud(fit), Line(ends, ends, ink="fit", sets_limits=False)
    bars: list[Mark] = [Segments(x, y, x, fit.fitted(slice(None)), ink="faint")] if fit.n <= MOST_BARS else []
    title = f"{_name(model)}: s² = {_variance(model)}"
    return Panel(
        axis_of(axis) if axis else Axis("Fitted value"),
        axis_of(sample.roles.response),
        [*bars, *cloud_marks(cloud, small=True), line],
        title,
    )


def groups(subject: Subject) -> Iterator[Block]:
    names = {
        "equal_slopes": "Equal slopes" if subject.is_line else "Equal coefficients, intercepts aside",
        "equal_intercepts": "Equal intercepts, if parallel",
    }
    rows = [
        [names.get(name, f"Equal {name}") if subject.design else f"Equal {name}", *_test_cells(test)]
        for name, test in subject.study.group_tests.items()
        if test
    ]
    if rows:
        caption = f"Tests between the groups. A small {P} is evidence against the hypothesis."
        table = Table("groups", caption, ["Hypothesis", F, "df", P], rows)
        if not subject.design:
            table.add_note("Each test lets the other parameters differ.")
        if subject.fit.standard_errors in ("classical", "rescaled"):
            table.add_note("The tests pool the groups’ scatter.")
        yield table
