"""Other models beside the main one, and groups beside each other."""

from collections.abc import Iterator

from ..analysis.inference.comparison import ComparedModel
from ..document.charts import Axis, Line, Mark, Panel, Segments, grid_of
from ..document.nodes import Block, Figure, Paragraph, Table
from ..document.rounding import at_place
from ..text import listing
from .context import SectionContext
from .models.registry import estimator_wording, mean_wording
from .phrasing.intervals import zero_test
from .phrasing.marks import MAX_BARS, axis_of, point_marks
from .phrasing.wording import P, headed, model_name, owned, symbol_of, test_cells

MAX_PANELS = 6


def comparison(context: SectionContext) -> Iterator[Block]:
    comparisons = context.analysis.comparisons
    for group, own in comparisons.items():
        yield from (Paragraph(owned(group, f"“{each.name}” cannot be fitted. {each.error}")) for each in own.failed)
    if not (by_group := {group: own.models for group, own in comparisons.items() if len(own.models) > 1}):
        return
    yield from context.wording.comparison(context, by_group)
    yield _estimates(context, by_group)
    if not context.is_grouped and not context.is_brief:
        models = by_group[None]
        panels = [_panel(context, each) for each in models[:MAX_PANELS]]
        caption = headed("The models side by side", f"the first {MAX_PANELS}" if len(models) > MAX_PANELS else "")
        caption += ". Bars are residuals." if any(each.fit.n <= MAX_BARS for each in models[:MAX_PANELS]) else "."
        yield Figure("comparison", caption, grid_of(panels, 115))


def _estimates(context: SectionContext, by_group: dict[str | None, list[ComparedModel]]) -> Table:
    def rows(models: list[ComparedModel]) -> Iterator[list[str]]:
        for model in (each for each in models if not any(each.fit is result.fit for result in context.fitted)):
            labels = mean_wording(model.fit).labels(model.fit)
            for each in model.parameters:
                numbers = context.cells(each)
                standardized = "" if each.standardized is None else at_place(each.standardized, -2)
                yield [
                    model_name(model),
                    headed(labels[each.name], each.unit),
                    *numbers,
                    zero_test(each)[1],
                    standardized,
                ]

    header = ["Model", "Parameter", "Estimate", "SE", "Lower", "Upper", P, "Std."]
    table = context.table_of(
        "comparison-estimates",
        f"The other models’ estimates, with {context.level} intervals.",
        header,
        {group: rows(models) for group, models in by_group.items()},
    )
    table.keys += 1
    return table


def _panel(context: SectionContext, model: ComparedModel) -> Panel:
    fit, frame = model.fit, model.fit.frame
    axis, y = frame.spec.axis, frame.y
    if axis:
        x = frame.axis_values
        grid, limits = context.plots.curve(fit, is_even=True)
        points, line = context.plots.points_of(x, y), Line(grid, limits.estimate, ink="fit")
    else:
        x, ends = fit.fitted(slice(MAX_BARS)), [y.min(), y.max()]
        points, line = context.plots.against_fitted(fit), Line(ends, ends, ink="fit", sets_limits=False)
    bars: list[Mark] = [Segments(x, y, x, fit.fitted(slice(None)), ink="faint")] if fit.n <= MAX_BARS else []
    title = estimator_wording(fit).comparison_title(model)
    return Panel(
        axis_of(axis) if axis else Axis("Fitted value"),
        axis_of(frame.spec.response),
        [*bars, *point_marks(points, small=True), line],
        title,
    )


def groups(context: SectionContext) -> Iterator[Block]:
    tests = context.analysis.group_tests
    rows = [[context.mean.group_hypothesis(context, name), *test_cells(test)] for name, test in tests.items() if test]
    if rows:
        caption = f"Tests between the groups. A small {P} is evidence against the hypothesis."
        symbol = symbol_of(next(filter(None, tests.values())))
        table = Table("groups", caption, ["Hypothesis", symbol, "df", P], rows)
        if context.mean.group_note:
            table.add_note(context.mean.group_note)
        if context.standard_errors in ("classical", "rescaled"):
            table.add_note("The tests pool the groups’ scatter.")
        if context.untested:
            table.add_note(f"They leave out {listing(context.untested)}, where no curve was found.")
        yield table
