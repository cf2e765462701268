"""Print an estimate with its interval, which may be lopsided or open."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ...analysis.inference.estimates import Estimate, Parameter
from ...document.language import clauses, tr
from ...document.rounding import Rounder, at_distance, formatted, from_to, p_value, significant, statistic
from .wording import with_unit


class AnswerLine(NamedTuple):
    text: str
    details: list[str] = []  # what else a reader may want, where there is room
    warnings: list[str] = []  # those of the details that must go wherever the number goes
    has_errors: bool = False  # it shows a ±
    is_equation: bool = False
    interval: str = ""  # a lopsided one, with which the text ends in brackets

    @property
    def detail(self) -> str:
        return clauses(self.details)

    def in_box(self) -> tuple[str, str]:
        """Return the part to set in bold and the rest. Every interval is of the rest, whatever its shape."""
        return self.text.removesuffix(f" ({self.interval})"), clauses(filter(None, [self.interval, *self.details]))


def has_errors(*estimates: Estimate) -> bool:
    """Tell whether any of the estimates is printed with a ±."""
    return any(each.se > 0 and math.isfinite(each.estimate + each.se) and not each.is_lopsided for each in estimates)


def estimate_header() -> list[str]:
    """Return the column headings that go with `estimate_cells`."""
    return [tr("Estimate"), tr("SE"), tr("Lower"), tr("Upper")]


def estimate_cells(found: Estimate, rounder: Rounder) -> list[str]:
    """Return the estimate, its standard error and its interval's two ends, rounded together."""
    if not found.is_lopsided:
        return list(rounder.values(found.estimate, found.se, found.lower, found.upper))
    arms = found.estimate - found.lower, found.upper - found.estimate
    if found.lacks_se and not found.is_profiled and 0 < sum(arms) < math.inf:
        # A quarter of the interval is about a standard error.
        estimate, _, lower, upper = rounder.values(found.estimate, sum(arms) / 4, found.lower, found.upper)
        return [estimate, "", lower, upper]
    ends = (
        at_distance(end, arm) if math.isfinite(end) else formatted(tr("open"), math.nan)
        for end, arm in zip((found.lower, found.upper), arms)
    )
    se = "" if found.lacks_se else significant(found.se, 2)
    return [at_distance(found.estimate, min(arm or math.inf for arm in arms)), se, *ends]


def statement(
    label: str, found: Estimate, unit: object, rounder: Rounder, level: str, between: str = " = "
) -> AnswerLine:
    """State an estimate with its ±, or with its interval if that is lopsided, or as a bound if that is open."""
    if not found.is_lopsided:
        interval = rounder.interval(found.estimate, found.se, found.lower, found.upper)
        text = label + between + with_unit(rounder.pair(found.estimate, found.se), unit)
        return AnswerLine(text, [interval_is(level, interval)] if found.se > 0 else [], has_errors=has_errors(found))
    estimate, _, lower, upper = estimate_cells(found, rounder)
    if not found.is_open:
        interval = interval_is(level, from_to(lower, upper))
        return AnswerLine(f"{label}{between}{with_unit(estimate, unit)} ({interval})", interval=interval)
    best = [] if math.isnan(found.estimate) else [tr("best fit {value}", value=with_unit(estimate, unit))]
    if math.isfinite(found.lower):
        bound, note = f"> {with_unit(lower, unit)}", tr("the {level} interval is open above", level=level)
    elif math.isfinite(found.upper):
        bound, note = f"< {with_unit(upper, unit)}", tr("the {level} interval is open below", level=level)
    else:
        return AnswerLine(undetermined(label), [tr("the {level} interval is open at both ends", level=level)])
    return AnswerLine(f"{label} {bound}", [note, *best])


def interval_is(level: str, ends: str) -> str:
    return tr("{level} interval {ends}", level=level, ends=ends)


def undetermined(label: str) -> str:
    return tr("{name} is not determined", name=label)


def lopsided_note(estimates: Iterable[Estimate]) -> Iterator[str]:
    """Yield the notes that a table needs if any of its intervals is lopsided or open."""
    lopsided = [each for each in estimates if each.is_lopsided]
    if not all(each.lacks_se for each in lopsided):
        yield tr("Where an interval is asymmetric, it is a better guide than the SE.")
    if any(each.is_open for each in lopsided):
        yield tr("An open end is one that the data do not bound.")


def zero_test(found: Parameter) -> list[str]:
    """Return the statistic and p of the test against zero, or blanks if there is none or the interval is lopsided."""
    # The test rests on the SE, which a lopsided interval shows to be misleading.
    is_untested = found.se > 0 and math.isnan(found.statistic)
    return ["", ""] if found.is_lopsided or is_untested else [statistic(found.statistic), p_value(found.p_value)]
