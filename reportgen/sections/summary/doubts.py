"""The Parameters check in words: what the data leave undetermined."""

from collections.abc import Iterator

from ...analysis.diagnostics.verdicts import Check
from ...analysis.results import FitResults
from ...text import counted, listing
from ..context import SectionContext
from ..models.contract import FLAT
from ..phrasing.wording import capital

MAX_GROUPS_DESCRIBED = 4
# For one name, and for several.
_DOUBTS = {
    "closed_by_bound": (
        "Its bounds, more than the data, set the interval of {}.",
        "Their bounds, more than the data, set the intervals of {}.",
    ),
    "flat_group": (
        "For {}, the curve fits no better than a constant, so its own parameters mean nothing.",
        "For {}, the curve fits no better than a constant, so their own parameters mean nothing.",
    ),
    "symmetric": (
        "The symmetric interval of {} misleads: it takes in zero, which its profile excludes.",
        "The symmetric intervals of {} mislead: they take in zero, which their profiles exclude.",
    ),
    "open": (
        "The data do not pin down {}: it has no limit on at least one side.",
        "The data do not pin down {}: each has no limit on at least one side.",
    ),
    "outside": ("The estimate of {} lies outside the data.", "The estimates of {} lie outside the data."),
    "bound": (
        "The fit stops at the bound on {}, so standard errors and tests are only a guide.",
        "The fit stops at the bounds on {}, so standard errors and tests are only a guide.",
    ),
}
_OF_THE_FIT = {
    "separated": "There is separation: the predictors mark off rows that all have no events, or only events.",
    "edge": "The fitted mean reaches the end of its possible range, so standard errors and tests are only a guide.",
}


def parameter_doubts(context: SectionContext, concerns: list[tuple[FitResults, Check]]) -> str:
    """Groups that have the same doubts are named together."""
    groups: dict[str, list[str | None]] = {}
    if context.failures:
        groups["The fit fails; the table of estimates says why."] = list(context.failures)
    for result, check in sorted(concerns, key=lambda pair: pair[1].severity, reverse=True):
        groups.setdefault(" ".join(_doubts(check)), []).append(result.group)
    texts = [f"{listing(own, most=6)}: {text}" if own != [None] else text for text, own in groups.items()]
    if rest := [group for own in list(groups.values())[MAX_GROUPS_DESCRIBED:] for group in own]:
        texts[MAX_GROUPS_DESCRIBED:] = [
            f"There are doubts in {counted(len(rest), 'more group')}: {listing(rest, most=6)}."
        ]
    if any(check.basis in ("open", "outside") for _, check in concerns):
        texts.append(context.mean.open_advice)
    return " ".join(texts)


def _doubts(check: Check) -> Iterator[str]:
    if "flat" in check.doubts:
        yield f"{capital(FLAT)}, so its parameters mean nothing."
        return
    for basis, names in check.doubts.items():
        yield _OF_THE_FIT.get(basis) or _DOUBTS[basis][len(names) > 1].format(listing(names, most=6))
