"""What was converted, and what the Units check found."""

import math
from collections.abc import Iterable, Iterator

from ...document.rounding import as_given
from ...expressions.converter import UnitFinding

_FOUND = {
    "celsius": "{subject} is used as an absolute temperature, but is not on an absolute scale. Convert it to kelvin; "
    "or, if it is a difference, give it the unit K.",
    "angle": "{subject} has no unit, so it is taken in radians, yet it passes 2π. If it is in degrees, give it the "
    "unit °; if not, rad.",
    "unconverted": "{what} is in {source}, not in {target}. It is not converted, since a number or a value with no "
    "unit may already do that. If none does, a factor of {factor} is missing.",
    "offset": "{what} is in {source}, not in {target}, and the two have different zeros. That is right for a "
    "difference of temperatures, and wrong for a temperature.",
    "differs": "{what} is in {source}, which cannot be converted to {target}.",
    "prefixed": "{what} has {source} in it, and nothing shows that this is converted to {target}. Give every "
    "column a unit, and make each number a constant with a unit.",
    "unchecked": "The unit of {subject} is as declared; it does not follow from the columns’ units.",
    "converted": "The units agree, once converted as the methods describe.",
    "supplied": "The units agree, once converted as the methods describe.",
    "agrees": "The declared units follow from the formulas.",
}
_WHAT = {
    "declared": "The formula for {subject}",
    "sum": "A term of {subject}",
    "argument": "A function’s argument in {subject}",
    "uncertainty": "The uncertainty of {subject}",
}


def _filled(template: str, finding: UnitFinding) -> str:
    return template.format(
        subject=finding.subject,
        what=_WHAT[finding.place].format(subject=finding.subject),
        source=finding.source or "pure numbers",
        target=finding.target if finding.target not in ("", "1") else "pure numbers",
        factor=as_given(finding.factor, 6),
    )


def unit_finding(finding: UnitFinding) -> str:
    return _filled(_FOUND[finding.outcome], finding)


def conversions(findings: Iterable[UnitFinding]) -> Iterator[str]:
    for each in dict.fromkeys(findings):
        if each.outcome == "converted" and math.isnan(each.factor):
            yield _filled("{what} is in percent, and was taken as a share of each value.", each)
        elif each.outcome == "supplied":
            yield _filled("{what} supplies a column’s factor of {factor} itself, so that is not applied twice.", each)
        elif each.outcome == "converted":
            yield _filled("{what} was converted from {source} to {target} (× {factor}).", each)
