"""The Units check, from what the conversion of each formula found."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...data.scope import split_unit
from ...expressions.converter import Converter, UnitFinding
from ...expressions.evaluate import evaluate
from ...expressions.syntax import Defined, Name, names
from .verdicts import Check, Remedy, Verdict

# The worst first.
_VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(["rezeroed", "celsius", "angle", "relabelled", "unconverted", "base"], "concern"),
    **dict.fromkeys(["offset", "differs", "prefixed", "in_si", "factor"], "concern"),
    "replaced": "unknown",
    "unchecked": "unknown",
    "converted": "ok",
    "supplied": "ok",
    "agrees": "ok",
}
_WRONG_SCALE = ("rezeroed", "celsius", "angle", "relabelled", "unconverted", "prefixed", "in_si", "factor", "base")
_SLIPS = (math.tau, 180 / math.pi, 60, 3600)  # and any power of ten
MIN_DISTANCE = 5  # standard errors from the accepted value
TOLERANCES = (0.1, 0.2)  # of a factor; between these, three standard errors


def unit_findings(converter: Converter, values: Mapping[str, Any]) -> Iterator[UnitFinding]:
    yield from converter.findings
    for angle in converter.bare_angles:
        if not (isinstance(angle, Name | Defined) and set(names(angle)) <= values.keys()):
            continue
        if np.nanmax(np.abs(evaluate(angle, values))) > math.tau * 1.01:  # 6.3 is a whole turn, rounded
            yield UnitFinding("angle", split_unit(angle.name)[0].partition("[")[0], "argument")


def slip_between(estimate: float, se: float, accepted: float) -> float | None:
    """The factor that parts them, if it is one that a mistaken unit gives."""
    if not (0 < estimate / accepted < math.inf and abs(estimate - accepted) > MIN_DISTANCE * se):
        return None
    gap = abs(math.log(estimate / accepted))
    decades = np.clip(round(gap / math.log(10)), 1, 300)
    nearest = min([10.0**decades, *_SLIPS], key=lambda factor: abs(gap - math.log(factor)))
    is_clean = abs(gap - math.log(nearest)) < np.clip(3 * se / abs(estimate), *TOLERANCES)
    return float(f"{nearest:.3g}") if is_clean else None


def units_check(findings: Sequence[UnitFinding]) -> Check | None:
    if not findings:
        return None
    worst = min(findings, key=lambda each: list(_VERDICTS).index(each.outcome))
    check = Check("units", _VERDICTS[worst.outcome], worst.outcome, finding=worst)
    check.subjects = list(dict.fromkeys(each.subject for each in findings if _VERDICTS[each.outcome] == "unknown"))
    if check.verdict == "concern":
        check.remedy = Remedy(worst.outcome, {}, any(each.outcome in _WRONG_SCALE for each in findings) or None)
    return check
