"""The Units check, from what the conversion of each formula found."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ...data.scope import split_unit
from ...expressions.converter import Converter, UnitFinding
from ...expressions.evaluate import evaluate
from ...expressions.syntax import Defined, Name, names
from .verdicts import Check, Verdict

# The worst first.
_VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(["celsius", "angle", "unconverted", "offset", "differs", "prefixed"], "concern"),
    "unchecked": "unknown",
    "converted": "ok",
    "supplied": "ok",
    "agrees": "ok",
}


def unit_findings(converter: Converter, values: Mapping[str, Any]) -> Iterator[UnitFinding]:
    yield from converter.findings
    for angle in converter.bare_angles:
        if not (isinstance(angle, Name | Defined) and set(names(angle)) <= values.keys()):
            continue
        if np.nanmax(np.abs(evaluate(angle, values))) > math.tau * 1.01:  # 6.3 is a whole turn, rounded
            yield UnitFinding("angle", split_unit(angle.name)[0].partition("[")[0], "argument")


def units_check(findings: Iterable[UnitFinding]) -> Check | None:
    worst = min(findings, key=lambda each: list(_VERDICTS).index(each.outcome), default=None)
    return worst and Check("units", _VERDICTS[worst.outcome], worst.outcome, finding=worst)
