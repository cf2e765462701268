"""What is said of how well models fit, however they were fitted."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from ...analysis.inference.comparison import ComparedModel
from ...analysis.numerics.distributions import TestResult
from ...analysis.results import FitResults
from ...document.language import all_of, sentences, tr, trn
from ...document.nodes import Table
from ...document.rounding import at_place, whole
from ...document.typography import named
from ..context import SectionContext
from ..phrasing.estimates import as_reported
from ..phrasing.wording import model_name

MIN_AIC_GAP = 2


def goodness_table(
    context: SectionContext, header: list[str], rows: Callable[[FitResults], Iterable[list[str]]], *remarks: str
) -> Table:
    table = context.table_of_fits("goodness", sentences(tr("Goodness of fit."), *remarks), header, rows)
    table.keys -= 1
    return table


def nested_caption() -> str:
    return tr("Nested models. A small *p* means that the larger one fits better than chance would explain.")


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


def nested_pairs(context: SectionContext, models: list[ComparedModel]) -> Iterator[tuple[str, str, TestResult]]:
    """The smaller model's name, the larger's, and their test."""
    main = models[0]
    for before, each in pairwise(models):
        smaller, larger = sorted([main, each], key=lambda model: model.fit.p)
        pairs = [(smaller, larger, each.nested_test), (before, each, None if before is main else each.step)]
        for small, large, test in pairs:
            if test:
                yield model_name(small), model_name(large), as_reported(context, test)
