"""Levels of a category that differ only in letter case."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from ..arrays import to_arrow
from ..errors import ReportError
from ..text import listing, quoted
from .column import Column

Variants = dict[str, list[str]]  # the commonest spelling, and the others


def case_variants(column: Column) -> Variants:
    codes, levels = column.labels
    alike = column.levels_by_fold
    if len(alike) == len(levels):
        return {}
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    ranked = (sorted(each, key=lambda at: -counts[at]) for each in alike.values() if len(each) > 1)
    return {levels[first]: [levels[at] for at in others] for first, *others in ranked}


def may_mean_case(spellings: Iterable[str]) -> bool:
    """Whether the words that differ look like symbols or genotypes, such as Aa, ADE2, AABB or AaBb."""
    words = zip(*(re.findall(r"[^\W_]+", each) for each in spellings))
    return any(_is_symbolic(word) for forms in words if len(set(forms)) > 1 for word in forms)


def _is_symbolic(word: str) -> bool:
    is_mixed = word not in (word.lower(), word.upper(), word.capitalize())
    return len(word) <= 2 or not word.isalpha() or is_mixed or bool(re.fullmatch(r"(?:(.)\1++)++", word.lower()))


def ambiguous_case(name: str, spellings: list[str]) -> ReportError:
    return ReportError(
        f"{name} holds {listing(map(quoted, spellings))}, which differ only in letter case. Under columns, give "
        f"{name} case: keep if they are different levels, or case: ignore if they are one."
    )


def respelt(column: Column, variants: Variants) -> Column:
    codes, levels = column.labels
    usual = {other: first for first, others in variants.items() for other in others}
    spellings = pa.array([*(usual.get(level, level) for level in levels), None], pa.string())
    return column.replace(text=spellings.take(to_arrow(np.where(codes < 0, len(levels), codes))))
