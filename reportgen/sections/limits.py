"""PASS or FAIL, with the values that were compared."""

from collections.abc import Iterator

from ..analysis.limits import Limit
from ..analysis.study import Findings
from ..document.inline import code
from ..document.nodes import Block, Finding, Status, Verdicts
from ..document.rounding import UNDEFINED, significant_apart
from ..expressions.syntax import as_name
from ..text import counted

MOST_PASSES_SHOWN = 12


def named_limits(findings: Findings) -> list[tuple[str, Limit]]:
    own = [(study.name, limit) for study in findings.studies for limit in study.limits] + [
        ("", limit) for limit in findings.limits
    ]
    return [(", ".join(filter(None, [part, limit.group])), limit) for part, limit in own]


def limit_blocks(findings: Findings) -> Iterator[Block]:
    if not (limits := named_limits(findings)):
        return
    failed = [each for each in limits if not each[1].passed]
    if failed:
        yield Status(
            "fail", f"{len(failed)} of {counted(len(limits), 'limit')} {'is' if len(failed) == 1 else 'are'} not met."
        )
    else:
        yield Status("pass", "The limit is met." if len(limits) == 1 else f"All {len(limits)} limits are met.")
    shown = failed + [each for each in limits if each[1].passed][:MOST_PASSES_SHOWN]
    yield Verdicts(
        [
            Finding("pass" if limit.passed else "fail", code(limit.rule), f"{owner}: " * bool(owner) + compared(limit))
            for owner, limit in shown
        ]
    )


def compared(limit: Limit) -> str:
    """With enough digits that the outcome can be seen from them."""
    sides = limit.sides
    values = [
        f"{as_name(name)} is {value if isinstance(value, str) else significant_apart(value, set(sides) - {value})}"
        for name, value in limit.values.items()
    ]
    pairs = list(zip(sides[::2], sides[1::2]))
    worked = [
        pair for pair in pairs if not any(side in limit.values.values() for side in pair) or len(limit.values) > 1
    ]
    text = ", ".join(values)
    for left, right in worked if UNDEFINED not in text else ():
        digits = next(
            (
                count
                for count in range(4, 17)
                if significant_apart(left, [], count) != significant_apart(right, [], count)
            ),
            4,
        )
        text += f"; {significant_apart(left, [right], digits)} against {significant_apart(right, [left], digits)}"
    return text + ", which never passes" * text.endswith(UNDEFINED)
