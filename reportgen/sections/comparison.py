"""Other models beside the main one, and groups beside each other."""

import math
from collections.abc import Iterator

import numpy as np

from ..analysis.fit_results import FitResults
from ..analysis.inference.comparison import ComparedModel
from ..analysis.inference.prediction import axis_band
from ..analysis.models.curve import Curve
from ..analysis.numerics.distributions import TestResult
from ..analysis.plotdata.binning import bin_points
from ..document.charts import Axis, Line, Mark, Panel, Segments, grid_of
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import at_place, p_value, proportion, significant, statistic, whole
from ..text import counted, listing
from .context import SectionContext
from .phrasing.marks import MAX_BARS, axis_of, fitted_points, grid_along, point_marks
from .phrasing.wording import R2, S2, F, P, degrees, headed, parameter_labels, row_noun

MAIN = "Main model"
MAX_PANELS = 6


def comparison(context: SectionContext) -> Iterator[Block]:
    models = next((result.comparison for result in context.results if result.comparison), [])
    if not models:
        return
    if not context.is_grouped:
        yield Paragraph(" ".join(_sentences(context, models)))
    yield _fits(context, models)
    if any(each.f_test or each.step for each in models):
        yield _tests(context)
    yield _estimates(context)
    if not context.is_grouped and not context.is_brief:
        panels = [_panel(context, each) for each in models[:MAX_PANELS]]
        caption = "The models side by side" + f" (the first {MAX_PANELS})" * (len(models) > MAX_PANELS)
        caption += ". Bars are residuals." if any(each.fit.n <= MAX_BARS for each in models[:MAX_PANELS]) else "."
        yield Figure("comparison", caption, grid_of(panels, 115))


def _name(model: ComparedModel) -> str:
    return model.name or MAIN


def _variance(model: ComparedModel) -> str:
    return significant(model.summary.s_squared, 5 if model.summary.s_squared >= 100 else 4)


def _is_through_zero(model: ComparedModel) -> bool:
    return not (model.fit.model.has_intercept or isinstance(model.fit.model, Curve))


def _sentences(context: SectionContext, models: list[ComparedModel]) -> Iterator[str]:
    size, noun = models[0].fit.n, row_noun(context.frame)
    regrouped = [each for each in models if not np.array_equal(each.fit.frame.lines, models[0].fit.frame.lines)]
    if regrouped:
        sizes = listing(f"“{each.name}” to {each.fit.n:,}" for each in regrouped)
        yield (
            f"Readings are averaged within the levels of each model’s categories, so the main model is fitted to "
            f"{counted(size, noun)}, and {sizes}. Their {S2}, {R2} and AIC cannot be compared."
        )
    elif size < context.fit.n:
        yield f"All the models are fitted to the same {counted(size, noun)}, of the main fit’s {context.fit.n:,}."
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


def _fits(context: SectionContext, models: list[ComparedModel]) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for each in result.comparison:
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

    table = context.table(
        "comparison",
        f"The models compared. Lower {S2}, AIC and BIC are better.",
        ["Model", "Parameters", S2, R2, f"Adjusted {R2}", "AIC", "BIC"],
        rows,
    )
    if any(map(_is_through_zero, models)):
        table.add_note(f"* No intercept, so {R2} is uncentred.")
    return table


def _test_cells(test: TestResult) -> list[str]:
    return [statistic(test.statistic), degrees(test.df), p_value(test.p_value)]


def _tests(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for before, each in zip(result.comparison, result.comparison[1:]):
            main = result.comparison[0]
            smaller, larger = sorted([main, each], key=lambda model: model.fit.p)
            pairs = [(smaller, larger, each.f_test), (before, each, None if before is main else each.step)]
            yield from (
                [_name(small), _name(large), at_place(test.effect or 0, -3), *_test_cells(test)]
                for small, large, test in pairs
                if test
            )

    caption = f"Nested models. A small {P} means that the larger one fits better than chance would explain."
    return context.table("nested", caption, ["From", "To", f"Δ{R2}", F, "df", P], rows)


def _estimates(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for model in result.comparison[result.comparison[0].fit is result.fit :] if result.comparison else ():
            labels = parameter_labels(model.fit)
            for each in model.parameters:
                numbers = context.rounder.values(each.estimate, each.se, each.lower, each.upper)
                standardized = "" if each.standardized is None else at_place(each.standardized, -2)
                yield [
                    _name(model),
                    headed(labels[each.name], each.unit),
                    *numbers,
                    p_value(each.p_value),
                    standardized,
                ]

    header = ["Model", "Parameter", "Estimate", "SE", "Lower", "Upper", P, "Std."]
    table = context.table(
        "comparison-estimates", f"The other models’ estimates, with {context.level} intervals.", header, rows
    )
    table.keys += 1
    return table


def _panel(context: SectionContext, model: ComparedModel) -> Panel:
    fit, frame = model.fit, model.fit.frame
    axis, y = frame.spec.axis, frame.y
    if axis:
        x = frame.axis_values
        grid = grid_along(fit, x.min(), x.max())
        points, line = (
            bin_points(fit.n, lambda block: (x[block], y[block])),
            Line(grid, axis_band(fit, grid, 0.5).estimate, ink="fit"),
        )
    else:
        x, ends = fit.fitted(slice(MAX_BARS)), [y.min(), y.max()]
        points, line = fitted_points(fit), Line(ends, ends, ink="fit", sets_limits=False)
    bars: list[Mark] = [Segments(x, y, x, fit.fitted(slice(None)), ink="faint")] if fit.n <= MAX_BARS else []
    title = f"{_name(model)}: s² = {_variance(model)}"
    return Panel(
        axis_of(axis) if axis else Axis("Fitted value"),
        axis_of(frame.spec.response),
        [*bars, *point_marks(points, small=True), line],
        title,
    )


def groups(context: SectionContext) -> Iterator[Block]:
    names = {
        "equal_slopes": "Equal slopes" if context.is_line else "Equal coefficients, intercepts aside",
        "equal_intercepts": "Equal intercepts, if parallel",
    }
    rows = [
        [names.get(name, f"Equal {name}") if context.design else f"Equal {name}", *_test_cells(test)]
        for name, test in context.analysis.group_tests.items()
        if test
    ]
    if rows:
        caption = f"Tests between the groups. A small {P} is evidence against the hypothesis."
        table = Table("groups", caption, ["Hypothesis", F, "df", P], rows)
        if not context.design:
            table.add_note("Each test lets the other parameters differ.")
        if context.fit.standard_errors in ("classical", "rescaled"):
            table.add_note("The tests pool the groups’ scatter.")
        yield table
