"""Derived values, and where their uncertainty comes from."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from ..analysis.derived.derivation import COVARIANCE, DerivedValue
from ..data.constants import Constant
from ..document.inline import code
from ..document.nodes import Block, Paragraph, Table
from ..document.rounding import Rounder, as_given, at_place, significant
from ..text import counted, listing
from .context import SectionContext
from .phrasing.intervals import estimate_cells, lopsided_note
from .phrasing.wording import headed, with_unit


def derived(context: SectionContext) -> Iterator[Block]:
    values = [(each.name, each) for each in context.analysis.derived]
    values += [
        (f"{each.name}[{result.group}]" if context.is_grouped else each.name, each)
        for result in context.results
        for each in [*result.derived, *result.quoted]
    ]
    yield from derived_blocks(
        values, context.analysis.constants, context.rounder, context.level, context.config.derived
    )


def derived_blocks(
    values: Sequence[tuple[str, DerivedValue]],
    constants: Mapping[str, Constant],
    rounder: Rounder,
    level: str,
    asked: Collection[str],
) -> Iterator[Block]:
    """Only the values that were `asked` for get a budget."""
    if constants:
        yield Paragraph(f"Constants: {listing((_constant(*each, rounder) for each in constants.items()), most=100)}.")
    if not values:
        return
    has_accepted = any(each.accepted is not None for _, each in values)
    rows = []
    for name, each in values:
        accepted = ["", ""] if each.accepted is None else [as_given(each.accepted), at_place(each.distance, -1)]
        rows.append(
            [
                headed(name, each.unit),
                code(each.formula),
                *estimate_cells(each, rounder),
                *(accepted if has_accepted else []),
            ]
        )
    bent = [name for name, each in values if not (each.linear_approximation_holds or each.is_profiled) and each.se > 0]
    notes = []
    if bent:
        notes.append(
            f"The formula for {listing(bent)} is far from linear over its inputs’ intervals, as when dividing by "
            "a value near zero, so the SE and interval are unreliable."
        )
    notes += [
        f"The SE of {name} combines {significant(each.se_statistical, 2)} (statistical) and "
        f"{significant(each.se_systematic, 2)} (systematic)."
        for name, each in values
        if each.se_statistical is not None and each.se_systematic is not None and each.se > 0
    ]
    notes += lopsided_note(each for _, each in values)
    if beyond := [name for name, each in values if each.extrapolated]:
        notes.append(f"Extrapolated beyond the data: {listing(beyond)}.")
    if any(math.isnan(each.se) for _, each in values):
        notes.append(
            "A value is undefined where its formula or derivative is not finite, or the fit has no one crossing."
        )
    caption = f"Derived values, with {level} intervals."
    if has_accepted:
        caption += " The distance from the accepted value is in standard errors."
    yield Table(
        "derived",
        caption,
        ["Value", "Formula", "Estimate", "SE", "Lower", "Upper", *(["Accepted", "Distance"] if has_accepted else [])],
        rows,
        " ".join(notes),
    )
    shares = [
        [
            name,
            part.name,
            "" if part.name == COVARIANCE else significant(part.uncertainty, 2),
            at_place(100 * part.share, -1),
        ]
        for name, each in values
        if each.se > 0 and each.name in asked
        for part in each.contributions
    ]
    if shares:
        note = (
            "Inputs that come from one fit are correlated, and their covariance may add to the variance or "
            "take from it."
            if any(row[1] == COVARIANCE for row in shares)
            else ""
        )
        header = ["Value", "Source", "Uncertainty from it", "Share of variance (%)"]
        yield Table(
            "contributions",
            "What each uncertainty comes from, in the value’s own unit.",
            header,
            shares,
            note=note,
            keys=2,
        )


def _constant(name: str, constant: Constant, rounder: Rounder) -> str:
    source = (
        f" (the mean of {counted(constant.rows, 'row')})"
        if constant.rows > 1
        else " (from one row)"
        if constant.rows
        else ""
    )
    return f"{name} = {with_unit(rounder.pair(constant.value, constant.uncertainty), constant.unit)}{source}"
