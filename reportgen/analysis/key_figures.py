"""The few results that stand for a report in a batch's index and in its history."""

import math

from msgspec import Struct

from .limits import Named, in_group
from .study import Findings, Study

MOST_OF_A_KIND = 8


class KeyFigure(Struct):
    """Stored in histories: a change here is a change of their format."""

    name: str
    value: float
    se: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    unit: str = ""
    bounds: list[float] = []  # what the limits compare it with


class Entry(Struct):
    """One build, as a history keeps it."""

    built: float  # Unix time
    data_hash: str
    config_hash: str
    status: str
    figures: list[KeyFigure]

    def repeats(self, other: "Entry") -> bool:
        return (self.data_hash, self.config_hash) == (other.data_hash, other.config_hash)


def key_figures(findings: Findings) -> list[KeyFigure]:
    """The answers first, then the parameters, R², s, and whatever else a limit names."""
    wanted = [each.name for each in findings.derived]
    bounds: dict[str, list[float]] = {}
    for prefix, limits in [("", findings.limits), *((_prefix(study), study.limits) for study in findings.studies)]:
        for limit in limits:
            for name in limit.values:
                full = prefix + (name if prefix + name in findings.names else in_group(name, limit.group))
                bounds.setdefault(full, []).extend(limit.bounds.get(name, []))
    wanted += [_prefix(study) + name for study in findings.studies for name in _main_names(study)]
    found = []
    for name in dict.fromkeys([*wanted, *bounds]):
        named = findings.names.get(name)
        if named and not isinstance(named.value, str) and name != "age_hours" and not name.endswith(".age_hours"):
            ends = [
                float(findings.names.get(f"{name}.{field}", Named(math.nan)).value)
                for field in ("se", "lower", "upper")
            ]
            found.append(KeyFigure(name, float(named.value), *ends, named.unit, sorted({*bounds.get(name, [])})))  # type: ignore[arg-type,call-arg]
    return found


def _prefix(study: Study) -> str:
    return f"{study.name}." if study.name else ""


def _main_names(study: Study) -> list[str]:
    kinds: list[list[str]] = [[each.name for each in study.derived], [], [], []]
    for outcome in study.outcomes:
        calibration = outcome.calibration
        answers = [each.name for each in outcome.derived]
        if calibration and calibration.standard_addition:
            answers.append("standard_addition")
        parameters = sorted((each.name for each in outcome.parameters), key=lambda name: name == "intercept")
        for kind, names in zip(kinds, [answers, parameters, ["r_squared"], ["s"]]):
            kind += [in_group(name, outcome.group) for name in names]
    return [name for kind in kinds for name in kind[:MOST_OF_A_KIND]]
