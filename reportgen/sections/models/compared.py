"""What is said of compared models, however they were fitted."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ...analysis.inference.comparison import ComparedModel
from ...analysis.numerics.distributions import TestResult
from ...document.rounding import at_place
from ...text import counted
from ..context import SectionContext
from ..phrasing.wording import P, model_name, row_noun

NESTED = f"Nested models. A small {P} means that the larger one fits better than chance would explain."


def same_rows(context: SectionContext, size: int) -> str:
    among = f", of the main fit’s {context.frame.size:,}" if size < context.frame.size else ""
    return f"All the models are fitted to the same {counted(size, row_noun(context.frame))}{among}."


def lowest_aic(models: list[ComparedModel]) -> Iterator[str]:
    alike = sorted(
        (each for each in models if each.is_like_main and math.isfinite(each.summary.aic)),
        key=lambda each: each.summary.aic,
    )
    if len(alike) > 1:
        gap = alike[1].summary.aic - alike[0].summary.aic
        yield (
            f"The lowest AIC belongs to “{model_name(alike[0])}”, by {at_place(gap, -1)}"
            + (", which is too little to choose on." if gap < 2 else ".")
        )


def nested_pairs(models: list[ComparedModel]) -> Iterator[tuple[str, str, TestResult]]:
    """The smaller model's name, the larger's, and their test."""
    main = models[0]
    for before, each in pairwise(models):
        smaller, larger = sorted([main, each], key=lambda model: model.fit.p)
        pairs = [(smaller, larger, each.nested_test), (before, each, None if before is main else each.step)]
        yield from ((model_name(small), model_name(large), test) for small, large, test in pairs if test)
