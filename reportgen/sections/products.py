"""This section explains each product of predictors by the slope of one at a few values of the other."""

from collections.abc import Iterator
from itertools import islice

from ..analysis.plotdata.curves import effect_of, held_values
from ..analysis.products import Products, SimpleSlopes
from ..analysis.results import FitResults
from ..document.catalogue import tr_noop
from ..document.charts import Chart, Mark, Panel
from ..document.language import all_of, sentences, tr
from ..document.nodes import Block, Figure
from ..document.rounding import p_value
from .context import AnalysisSummary, AnalysisWording, SectionContext
from .phrasing.estimates import terms_scale
from .phrasing.intervals import estimate_header
from .phrasing.marks import axis_of, curve_marks
from .phrasing.wording import P, amount_of, owned, with_unit, with_unit_in_brackets

MAX_SENTENCES = 2
MAX_SLOPES_IN_A_SENTENCE = 4
MAX_PANELS = 4


class ProductsWording(AnalysisWording):
    title = tr_noop("Slopes that depend on another predictor")

    def section(self, context: SectionContext) -> Iterator[Block]:
        found = context.records(Products)
        # Those at a category's levels are with its comparisons, unless the config asks for none.
        is_listed = context.config.contrasts is None

        def rows(result: FitResults) -> Iterator[list[str]]:
            for each in context.part.records(Products)[result.group]:
                x, other = (context.spec.predictors[at] for at in (each.of, each.by))
                for value, slope in zip(each.values, each.slopes) if not (other.levels and is_listed) else ():
                    name = with_unit_in_brackets(x.label, result.fit.unit_of_terms(each.of))
                    yield [
                        name,
                        f"{other.label} = {amount_of(other, value)}",
                        *context.cells(slope),
                        p_value(slope.p_value),
                    ]

        caption = sentences(
            tr(
                "The slope of {y} on each predictor of a product, with {level} intervals.",
                y=terms_scale(context),
                level=context.level,
            ),
            _about_the_others(context),
            tr("These intervals are Wald’s, and so differ a little from profile intervals.") * bool(context.family),
        )
        table = context.table("simple-slopes", caption, [tr("Slope on"), tr("At"), *estimate_header(), P], rows)
        table.keys += 1
        if table.rows:
            yield table
        if not context.is_grouped and not context.plots.scene.across and found[0][1]:
            yield _figure(context, found[0][1])

    def summary(self, context: SectionContext) -> AnalysisSummary:
        said = (
            owned(result.group, _sentence(context, result, each))
            for result, found in context.records(Products)
            for each in found
        )
        return AnalysisSummary(remarks=list(islice(said, MAX_SENTENCES)))


WORDING = ProductsWording()


def _about_the_others(context: SectionContext) -> str:
    spec = context.spec
    has_more = spec.predictors[2:] or any(power > 1 for term in spec.terms for _, power in term.powers)
    return tr("Any other number is at its mean, and other categories’ levels have equal weight.") if has_more else ""


def _sentence(context: SectionContext, result: FitResults, found: SimpleSlopes) -> str:
    x, other = (context.spec.predictors[at] for at in (found.of, found.by))
    unit, ranked = (
        result.fit.unit_of_terms(found.of),
        sorted(zip(found.slopes, found.values), key=lambda each: each[0].estimate),
    )
    shown = zip(found.slopes, found.values) if len(ranked) <= MAX_SLOPES_IN_A_SENTENCE else [ranked[0], ranked[-1]]
    slopes = (
        tr(
            "{name} at {conditions}",
            name=with_unit(context.rounder.pair(slope.estimate, slope.se), unit),
            conditions=f"{other.label} = {amount_of(other, value)}",
        )
        for slope, value in shown
    )
    is_bent = any(at == found.of and power > 1 for term in context.spec.terms for at, power in term.powers)
    name = tr("{x}, at its mean,", x=x.label) if is_bent else x.label
    return tr("The slope of {y} on {x} is {slopes}.", y=terms_scale(context), x=name, slopes=all_of(slopes))


def _figure(context: SectionContext, found: Products) -> Figure:
    fit, predictors, panels = context.only.fit, context.spec.predictors, list[Panel]()
    # One panel serves a product both ways. Along its axis runs the predictor with the more values.
    drawn = {
        frozenset([each.of, each.by]): each for each in sorted(found, key=lambda each: (-len(each.values), -each.of))
    }
    for each in list(drawn.values())[:MAX_PANELS]:
        marks: list[Mark] = []
        for at, value in enumerate(each.values):
            held = held_values(fit)
            held[each.by], other = value, predictors[each.by]
            ink = at + sum(len(panel.marks) // 2 for panel in panels)
            marks += curve_marks(*effect_of(fit, each.of, held), ink, f"{other.label} = {amount_of(other, value)}")
        panels.append(Panel(axis_of(predictors[each.of]), axis_of(context.y), marks))
    caption = sentences(
        tr(
            "The fitted mean along one predictor of a product, at a few values of the other, with {level} bands.",
            level=context.level,
        ),
        tr(
            "Any other number is at its mean, or at 0 if it is 0 or 1, and other categories are at their "
            "reference levels."
        )
        if predictors[2:]
        else "",
    )
    return Figure("products", caption, Chart(panels, 130, min(len(panels), 2), width=1 if panels[1:] else 0.7))
