"""Build the tables and sentences on how well models fit that the estimators share, and compare least-squares fits."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

import numpy as np

from ...analysis.results import ComparedModel, FitResults
from ...document.language import all_of, one_of, sentences, tr, trn
from ...document.nodes import Block, Paragraph, Table
from ...document.rounding import at_place, proportion, significant, whole
from ...document.typography import named
from ..context import SectionContext
from ..phrasing.estimates import as_reported
from ..phrasing.wording import R2, S2, P, headed, model_name, symbol_of, test_cells

MIN_AIC_GAP = 2
ModelsByGroup = dict[str | None, list[ComparedModel]]


def goodness_table(
    context: SectionContext, header: list[str], rows: Callable[[FitResults], Iterable[list[str]]], caption: str
) -> Table:
    table = context.table_of_fits("goodness", caption, header, rows)
    table.keys -= 1  # only the group, if there is one, names a row
    return table


def null_heading(context: SectionContext) -> str:
    """Head the p of the whole model by what it is tested against."""
    return named(tr("*p* against zero") if context.is_through_zero else tr("*p* against a constant"), "p")


def nested_header() -> list[str]:
    return [named(tr("Smaller model"), "From"), named(tr("Larger model"), "To")]


def quoted_names(models: Iterable[ComparedModel]) -> str:
    return all_of(dict.fromkeys(tr("“{text}”", text=model_name(each)) for each in models))


def same_points(context: SectionContext, size: int) -> str:
    if size < context.frame.size:
        return tr(
            "All the models are fitted to the same {size} of the main fit’s {total} points.",
            size=whole(size),
            total=whole(context.frame.size),
        )
    return trn(
        "All the models are fitted to the same {count} point.",
        "All the models are fitted to the same {count} points.",
        size,
    )


def lowest_aic(models: list[ComparedModel]) -> str:
    """Say which of the models that can be compared with the main one has the lowest AIC, and by how much."""
    alike = sorted(
        (each for each in models if each.is_like_main and math.isfinite(each.summary.aic)),
        key=lambda each: each.summary.aic,
    )
    if len(alike) < 2:
        return ""
    gap = alike[1].summary.aic - alike[0].summary.aic
    return sentences(
        tr("“{model}” has the lowest AIC, by {gap}.", model=model_name(alike[0]), gap=at_place(gap, -1))
        if alike[0].name
        else tr("The main model has the lowest AIC, by {gap}.", gap=at_place(gap, -1)),
        tr("That is too little to choose on.") if gap < MIN_AIC_GAP else "",
    )


def nested_table(context: SectionContext, by_group: ModelsByGroup, shows_r_squared: bool = False) -> Table:
    """Tabulate the test of each model against the main one, and against the one before it, where they are nested."""
    rows, symbols = {group: list[list[str]]() for group in by_group}, []
    for group, models in by_group.items():
        for before, each in pairwise(models):
            smaller, larger = sorted([models[0], each], key=lambda model: model.fit.p)
            pairs = [(smaller, larger, each.nested_test), (before, each, None if before is models[0] else each.step)]
            for small, large, found in pairs:
                if test := found and as_reported(context, found):
                    gain = at_place(test.effect or 0, -3) if shows_r_squared else ""
                    rows[group].append([model_name(small), model_name(large), gain, *test_cells(test)])
                    symbols.append(symbol_of(test))
    caption = tr("Nested models. A small *p* means that the larger one fits better than chance would explain.")
    header = [*nested_header(), f"Δ{R2}", one_of(dict.fromkeys(symbols)), tr("df"), P]
    return context.table_of("nested", caption, header, rows)


def least_squares_comparison(context: SectionContext, by_group: ModelsByGroup) -> Iterator[Block]:
    if None in by_group:
        yield Paragraph(sentences(*_sentences(context, by_group[None])))
    every = [each for models in by_group.values() for each in models]
    uses_chi_square = not context.is_textbook and all(each.fit.frame.errors for each in every)
    yield _fits(context, by_group, uses_chi_square)
    if any(each.nested_test or each.step for each in every):
        yield nested_table(context, by_group, shows_r_squared=not uses_chi_square)


def variance_of(model: ComparedModel) -> str:
    return significant(model.summary.s_squared, 5 if model.summary.s_squared >= 100 else 4)


def _sentences(context: SectionContext, models: list[ComparedModel]) -> Iterator[str]:
    regrouped = [each for each in models if not np.array_equal(each.fit.frame.sequence, models[0].fit.frame.sequence)]
    if regrouped:
        yield tr(
            "Readings are averaged within the levels of each model’s categories, so the number of means differs: "
            "{sizes}. These models’ measures of fit cannot be compared.",
            sizes=all_of(headed(quoted_names([each]), whole(each.fit.n)) for each in (models[0], *regrouped)),
        )
    else:
        yield same_points(context, models[0].fit.n)
    yield lowest_aic(models)
    if unlike := [each for each in models if not (each.is_like_main or any(each is other for other in regrouped))]:
        yield tr(
            "The response or the weights differ in {models}, where the measures of fit cannot be compared with the "
            "main model’s.",
            models=quoted_names(unlike),
        )


def _fits(context: SectionContext, by_group: ModelsByGroup, uses_chi_square: bool) -> Table:
    def is_starred(model: ComparedModel) -> bool:
        return model.fit.model.is_through_zero and not uses_chi_square

    def rows(models: list[ComparedModel]) -> Iterator[list[str]]:
        for each in models:
            found, is_ranked = each.summary, each.is_like_main and not context.spec.subject
            shares = ["" if uses_chi_square else proportion(value) for value in (found.r_squared, found.adj_r_squared)]
            criteria = [at_place(value, -1) if is_ranked else "" for value in (found.aic, found.bic)]
            yield [model_name(each) + "*" * is_starred(each), whole(each.fit.p), variance_of(each), *shares, *criteria]

    misfit = tr("*χ*²/df") if uses_chi_square else S2
    table = context.table_of(
        "comparison",
        tr("The models compared. Lower *s*² is better.")
        if context.spec.subject
        else tr("The models compared. Lower AIC and BIC are better."),
        [tr("Model"), tr("Parameters"), misfit, R2, tr("Adjusted *R*²"), "AIC", "BIC"],
        {group: rows(models) for group, models in by_group.items()},
    )
    if any(is_starred(each) for models in by_group.values() for each in models):
        table.add_note("* " + tr("No intercept, so *R*² is uncentred."))
    return table
