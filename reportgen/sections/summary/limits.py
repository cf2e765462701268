"""PASS or FAIL, with the values that were compared."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from ...analysis.limits import Limit
from ...analysis.results import Analysis, ReportResults
from ...document.inline import code
from ...document.nodes import Block, Finding, Paragraph, Status, Verdicts
from ...document.rounding import as_given, significant_distinct_from
from ...expressions.syntax import as_name
from ...text import counted
from ..calibration.acceptance import criterion
from ..phrasing.wording import owned

MAX_PASSES_SHOWN = 12


class WordedLimit(NamedTuple):
    passed: bool
    owner: str  # its part and group
    name: str
    text: str
    is_rule: bool  # the name is the rule as it was written


def worded_limits(report: ReportResults) -> list[WordedLimit]:
    def worded(limit: Limit, analysis: Analysis | None) -> WordedLimit:
        owner = ", ".join(filter(None, [analysis.name if analysis else "", limit.group]))
        words = criterion(analysis, limit) if analysis else None
        return WordedLimit(limit.passed, owner, *(words or (limit.rule, compared(limit))), not words)

    own = [worded(limit, analysis) for analysis in report.analyses for limit in analysis.limits]
    return own + [worded(limit, None) for limit in report.limits]


def limit_blocks(report: ReportResults) -> Iterator[Block]:
    if not (limits := worded_limits(report)):
        return
    failed = [each for each in limits if not each.passed]
    if failed:
        yield Status(
            "fail", f"{len(failed)} of {counted(len(limits), 'limit')} {'is' if len(failed) == 1 else 'are'} not met."
        )
    else:
        yield Status("pass", "The limit is met." if len(limits) == 1 else f"All {len(limits)} limits are met.")
    shown = failed + [each for each in limits if each.passed][:MAX_PASSES_SHOWN]
    yield Verdicts(
        [
            Finding(
                "pass" if each.passed else "fail",
                code(each.name) if each.is_rule else each.name,
                owned(each.owner, each.text),
            )
            for each in shown
        ]
    )
    if unshown := len(limits) - len(shown):
        yield Paragraph(
            f"Not listed: {counted(unshown, 'more limit')} that {'is' if unshown == 1 else 'are'} met.", "note"
        )


def compared(limit: Limit) -> str:
    """With enough digits that the outcome can be seen from them."""
    pairs = list(zip(limit.sides[::2], limit.sides[1::2]))
    numbers = [value for value in limit.values.values() if not isinstance(value, str)]
    typed = [bound for bounds in limit.bounds.values() for bound in bounds]
    # Sides that the reader can see in neither the rule nor the named values.
    worked = [pair for pair in pairs if not all(side in numbers or side in typed for side in pair)]
    digits = max((_digits_apart(*pair) for pair in pairs if not any(side in typed for side in pair)), default=4)

    def shown(value: float, *others: float) -> str:
        facing = [pair[1 - at] for pair in pairs for at in (0, 1) if pair[at] == value != pair[1 - at]]
        is_short = math.isfinite(value) and as_given(value, 17) == as_given(value, digits)
        return as_given(value, digits) if is_short else significant_distinct_from(value, [*facing, *others], digits)

    text = ", ".join(
        f"{as_name(name)} is {value if isinstance(value, str) else shown(value, *_ends(name))}"
        for name, value in limit.values.items()
    )
    if all(map(math.isfinite, numbers)):
        text += "".join(f"; {shown(left)} against {shown(right)}" for left, right in worked)
    is_defined = all(map(math.isfinite, [*numbers, *limit.sides]))
    return text if is_defined else f"{text}; such a value never passes"


def _ends(name: str) -> tuple[float, ...]:
    """r and R² read 1 only if they are."""
    return (-1.0, 1.0) if re.search(r"(^|\.)(r|(adj_)?r_squared)(\[|$)", name) else ()


def _digits_apart(left: float, right: float) -> int:
    if left == right or not math.isfinite(left - right):
        return 4
    return next((count for count in range(4, 17) if as_given(left, count) != as_given(right, count)), 17)
