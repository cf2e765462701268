"""Least-squares fits beside each other."""

from collections.abc import Iterator

import numpy as np

from ...analysis.inference.comparison import ComparedModel
from ...document.nodes import Block, Paragraph, Table
from ...document.rounding import at_place, proportion, significant, whole
from ...text import counted, listing
from ..context import SectionContext
from ..phrasing.wording import R2, S2, F, P, model_name, row_noun, test_cells
from .compared import NESTED, lowest_aic, nested_pairs, same_rows


def comparison_blocks(context: SectionContext, by_group: dict[str | None, list[ComparedModel]]) -> Iterator[Block]:
    if None in by_group:
        yield Paragraph(" ".join(_sentences(context, by_group[None])))
    yield _fits(context, by_group)
    if any(each.nested_test or each.step for models in by_group.values() for each in models):
        yield _tests(context, by_group)


def variance_of(model: ComparedModel) -> str:
    return significant(model.summary.s_squared, 5 if model.summary.s_squared >= 100 else 4)


def _sentences(context: SectionContext, models: list[ComparedModel]) -> Iterator[str]:
    size, noun = models[0].fit.n, row_noun(context.frame)
    regrouped = [each for each in models if not np.array_equal(each.fit.frame.sequence, models[0].fit.frame.sequence)]
    if regrouped:
        sizes = listing(f"“{each.name}” to {each.fit.n:,}" for each in regrouped)
        yield (
            f"Readings are averaged within the levels of each model’s categories, so the main model is fitted to "
            f"{counted(size, noun)}, and {sizes}. Their {S2}, {R2} and AIC cannot be compared."
        )
    else:
        yield same_rows(context, size)
    yield from lowest_aic(models)
    if unlike := [
        f"“{each.name}”" for each in models if not (each.is_like_main or any(each is other for other in regrouped))
    ]:
        yield (
            f"The response or the weights differ in {listing(unlike)}, where {S2}, {R2} and AIC cannot be "
            "compared with the main model’s."
        )


def _fits(context: SectionContext, by_group: dict[str | None, list[ComparedModel]]) -> Table:
    def rows(models: list[ComparedModel]) -> Iterator[list[str]]:
        for each in models:
            found, is_ranked = each.summary, each.is_like_main and not context.spec.subject
            criteria = [at_place(value, -1) if is_ranked else "" for value in (found.aic, found.bic)]
            yield [
                f"{model_name(each)}*" if each.fit.model.is_through_zero else model_name(each),
                whole(each.fit.p),
                variance_of(each),
                proportion(found.r_squared),
                proportion(found.adj_r_squared),
                *criteria,
            ]

    table = context.table_of(
        "comparison",
        f"The models compared. Lower {f'{S2} is' if context.spec.subject else f'{S2}, AIC and BIC are'} better.",
        ["Model", "Parameters", S2, R2, f"Adjusted {R2}", "AIC", "BIC"],
        {group: rows(models) for group, models in by_group.items()},
    )
    if any(each.fit.model.is_through_zero for models in by_group.values() for each in models):
        table.add_note(f"* No intercept, so {R2} is uncentred.")
    return table


def _tests(context: SectionContext, by_group: dict[str | None, list[ComparedModel]]) -> Table:
    def rows(models: list[ComparedModel]) -> Iterator[list[str]]:
        for small, large, test in nested_pairs(models):
            yield [small, large, at_place(test.effect or 0, -3), *test_cells(test)]

    return context.table_of(
        "nested",
        NESTED,
        ["From", "To", f"Δ{R2}", F, "df", P],
        {group: rows(models) for group, models in by_group.items()},
    )
