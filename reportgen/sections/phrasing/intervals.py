"""An estimate with its interval, which may be lopsided or open."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from ...analysis.inference.intervals import Estimate
from ...analysis.inference.parameters import Parameter
from ...document.rounding import Rounder, at_distance, p_value, shown, significant, statistic
from .wording import with_unit

OPEN = "open"


class Statement(NamedTuple):
    text: str
    details: list[str]  # what else a reader may want, where there is room
    has_errors: bool = False  # it shows a ±


def has_errors(*estimates: Estimate) -> bool:
    """Whether any of them is printed with a ±."""
    return any(each.se > 0 and math.isfinite(each.estimate + each.se) and not each.is_lopsided for each in estimates)


def estimate_cells(found: Estimate, rounder: Rounder) -> list[str]:
    """The estimate, its standard error and its interval's ends, rounded together."""
    if not found.is_lopsided:
        return list(rounder.values(found.estimate, found.se, found.lower, found.upper))
    arms = found.estimate - found.lower, found.upper - found.estimate
    if found.lacks_se and 0 < sum(arms) < math.inf:  # a quarter of the interval is about a standard error
        estimate, _, lower, upper = rounder.values(found.estimate, sum(arms) / 4, found.lower, found.upper)
        return [estimate, "", lower, upper]
    ends = (
        at_distance(end, arm) if math.isfinite(end) else shown(OPEN, math.nan)
        for end, arm in zip((found.lower, found.upper), arms)
    )
    se = "" if found.lacks_se else significant(found.se, 2)
    return [at_distance(found.estimate, min(arm or math.inf for arm in arms)), se, *ends]


def statement(
    label: str, found: Estimate, unit: object, rounder: Rounder, level: str, between: str = " = "
) -> Statement:
    """A lopsided interval stands in place of the ±, and an open one as a bound."""
    if not found.is_lopsided:
        interval = rounder.interval(found.estimate, found.se, found.lower, found.upper)
        text = label + between + with_unit(rounder.pair(found.estimate, found.se), unit)
        return Statement(text, [f"{level} interval {interval}"] if found.se > 0 else [], has_errors(found))
    estimate, _, lower, upper = estimate_cells(found, rounder)
    if not found.is_open:
        return Statement(f"{label}{between}{with_unit(estimate, unit)} ({level} interval {lower} to {upper})", [])
    if math.isfinite(found.lower):
        bound, side = f"> {with_unit(lower, unit)}", "above"
    elif math.isfinite(found.upper):
        bound, side = f"< {with_unit(upper, unit)}", "below"
    else:
        return Statement(f"{label} is not determined", [f"the {level} interval is open at both ends"])
    return Statement(
        f"{label} {bound}", [f"the {level} interval is open {side}", f"best fit {with_unit(estimate, unit)}"]
    )


def lopsided_note(estimates: Iterable[Estimate]) -> list[str]:
    lopsided = [each for each in estimates if each.is_lopsided]
    notes = ["Where an interval is lopsided, go by it, and not by the SE or a test from it."]
    notes *= any(not each.lacks_se for each in lopsided)
    return (
        [*notes, "An open end is one that the data do not bound."] if any(each.is_open for each in lopsided) else notes
    )


def zero_test(found: Parameter) -> list[str]:
    """Its statistic and p. They rest on the SE, so they are left out where the interval shows that to mislead."""
    is_untested = found.se > 0 and math.isnan(found.statistic)
    return ["", ""] if found.is_lopsided or is_untested else [statistic(found.statistic), p_value(found.p_value)]
