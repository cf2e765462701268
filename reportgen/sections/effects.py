"""This section draws the coefficients, added-variable plots and effects of a model with several predictors."""

from collections.abc import Iterator

import numpy as np

from ..analysis.fit import LinearizedFit
from ..analysis.plotdata.curves import added_variables, effect_of, held_values, standardized_intervals
from ..document.charts import Axis, Chart, Dots, Line, Panel, Rule, Segments, grid_of
from ..document.language import all_of, sentences, tr
from ..document.nodes import Block, Figure
from ..document.rounding import whole
from .context import SectionContext
from .models.design_labels import unconditional_labels
from .phrasing.marks import axis_of, crowding, curve_marks, level_marks, level_places, point_marks
from .phrasing.wording import amount_of

MAX_PANELS = 9
MAX_COEFFICIENTS_DRAWN = 30


def effects(context: SectionContext) -> Iterator[Block]:
    if len(context.spec.predictors) < 2 or context.axis or context.is_grouped or "variation" not in context.wanted:
        return
    result = context.only
    if result.anova and result.diagnostics and not result.fit.is_exact:
        if context.only.parameters[-1].standardized is not None and context.only.fit.p <= MAX_COEFFICIENTS_DRAWN:
            yield _coefficients(context, result.diagnostics.fit)
        if not (context.frame.has_x_errors or result.fit.is_correlated):
            yield _added_variables(context, result.diagnostics.fit)
    if context.spec.are_predictors_free:
        yield _effects(context)


def _coefficients(context: SectionContext, fit: LinearizedFit) -> Figure:
    terms = context.mean.in_table_order(context.only.fit, context.only.parameters)[:0:-1]
    centre, lower, upper = standardized_intervals(fit)[:, [fit.model.names.index(each.name) for each in terms]]
    rows = np.arange(len(terms))
    marks = [Rule(0, True, ink="faint"), Segments(lower, rows, upper, rows, ink="fit"), Dots(centre, rows, ink="fit")]
    # These are of centred predictors, so they do not hold only where another predictor is zero.
    labels = unconditional_labels(fit) | {name: context.names.of(name) for name in context.config.parameters}
    names = [labels[each.name] for each in terms]
    panel = Panel(Axis(tr("Standardised coefficient"), span=[0]), Axis(names=names), marks)
    caption = tr(
        "The coefficients in standard deviations, with {level} intervals. One whose interval crosses zero is not "
        "clearly different from it.",
        level=context.level,
    )
    return Figure("coefficients", caption, Chart([panel], 16 + 14 * len(terms), width=0.75))


def _added_variables(context: SectionContext, fit: LinearizedFit) -> Figure:
    panels = []
    terms = list(enumerate(context.only.parameters))[fit.model.has_intercept :]
    clearest = dict(sorted(sorted(terms, key=lambda term: -abs(term[1].statistic))[:MAX_PANELS]))
    for each, points in zip(clearest.values(), added_variables(fit, list(clearest))):
        ends = np.array(points.x_ends if points.counts is not None else [points.x.min(), points.x.max()])
        marks = [*point_marks(points, small=True), Line(ends, each.estimate * ends, ink="fit")]
        x, y = (Axis(tr("{name}, adjusted", name=name)) for name in (context.names.of(each.name), context.y.label))
        panels.append(Panel(x, y, marks))
    caption = sentences(
        tr(
            "Added-variable plots: the response against each term, both adjusted for the other terms. The slope is the "
            "term’s coefficient."
        ),
        tr("Only the {count} clearest terms are shown.", count=whole(MAX_PANELS)) if terms[MAX_PANELS:] else "",
    )
    return Figure("added-variables", caption + crowding(panels[0].marks), grid_of(panels, 100))


def _effects(context: SectionContext) -> Figure:
    predictors, held, panels = context.spec.predictors, held_values(context.only.fit), []
    found = [effect_of(context.only.fit, at, held) for at in range(len(predictors))[:MAX_PANELS]]
    ends = np.concatenate([end for each in found for end in (each.band.mean_lower, each.band.mean_upper)])
    for predictor, effect in zip(predictors, found):
        vertical = axis_of(context.y)
        vertical.span = ends.tolist()
        places = level_places(predictor, effect.positions) if predictor.levels else effect.positions
        across = axis_of(predictor)
        across.names = across.names or ["0", "1"] * (len(places) == 2)
        panels.append(Panel(across, vertical, (level_marks if across.names else curve_marks)(places, effect.band)))
    values = all_of(
        (f"{each.label} = {amount_of(each, value, 4)}" for each, value in zip(predictors, held)), most=MAX_PANELS + 1
    )
    caption = sentences(
        tr(
            "The fitted mean along each predictor, with its {level} interval, holding the others at {values}.",
            level=context.level,
            values=values,
        ),
        tr("Only the first {count} predictors are shown.", count=whole(MAX_PANELS)) if predictors[MAX_PANELS:] else "",
    )
    return Figure("effects", caption, grid_of(panels, 100))
