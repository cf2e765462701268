"""Key figures are the few results that stand for a report in a batch's index and in its history."""

import math
from collections.abc import Iterator

from msgspec import Struct

from .derived.quantities import DerivedValue
from .names import NamedValue, ResultNames, in_group, without_fit
from .results import PartResults, ReportResults

MAX_OF_A_KIND = 8


class KeyFigure(Struct):
    """A KeyFigure is one result with its interval. Histories store it, so a change here changes their format."""

    name: str
    value: float
    se: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    unit: str = ""
    bounds: list[float] = []  # what the limits compare it with
    is_statistic: bool = False

    @property
    def key(self) -> tuple[str, str, bool]:
        """This key identifies a quantity across reports and builds. A user's `s` differs from the statistic `s`."""
        return without_fit(self.name) if self.is_statistic else self.name, self.unit, self.is_statistic


class HistoryEntry(Struct):
    """A HistoryEntry is what a history keeps of one build."""

    built: float  # Unix time
    data_hash: str
    config_hash: str
    status: str
    figures: list[KeyFigure]

    def repeats(self, other: "HistoryEntry") -> bool:
        return (self.data_hash, self.config_hash, self.status) == (other.data_hash, other.config_hash, other.status)


def key_figures(report: ReportResults) -> list[KeyFigure]:
    """List the controls and the answers first, then the parameters, R², s, and whatever else a limit names."""
    wanted = [each.name for each in report.derived]
    bounds: dict[str, list[float]] = {}
    for prefix, limits in [
        ("", report.limits),
        *((_prefix(part), part.limits) for part in report.parts),
    ]:
        for limit in limits:
            for name in limit.values:
                full = prefix + (name if prefix + name in report.names else in_group(name, limit.group))
                bounds.setdefault(_shortest(full, report.names), []).extend(limit.bounds.get(name, []))
    for part in report.parts:
        for name, ends in _controls(part):
            wanted.append(_prefix(part) + name)
            bounds.setdefault(wanted[-1], []).extend(ends)
    wanted += [_shortest(_prefix(part) + name, report.names) for part in report.parts for name in _main_names(part)]
    found = []
    for name in dict.fromkeys([*wanted, *bounds]):
        named = report.names.get(name)
        if named and not isinstance(named.value, str) and not (named.is_statistic and name.endswith("age_hours")):
            se, lower, upper = (
                float(report.names.get(f"{name}.{field}", NamedValue(math.nan)).value)
                for field in ("se", "lower", "upper")
            )
            lower, upper = (end if math.isfinite(end) else math.nan for end in (lower, upper))
            watched = sorted({*bounds.get(name, [])})
            found.append(
                KeyFigure(
                    name,
                    float(named.value),
                    se,
                    lower,
                    upper,
                    unit=named.unit,
                    bounds=watched,
                    is_statistic=named.is_statistic,
                )
            )
    return found


def accepted_values(report: ReportResults, figures: list[KeyFigure]) -> dict[str, float]:
    owners = {each.name: report.names[each.name].owner for each in figures}
    derived = {name: each for name, each in owners.items() if isinstance(each, DerivedValue)}
    return {name: each.accepted for name, each in derived.items() if each.accepted is not None}


def _shortest(name: str, names: ResultNames) -> str:
    """Shorten a statistic's name, such as `fit.s` to `s`, unless the user has taken the short name."""
    short = without_fit(name)
    return short if short in names and names[short].is_statistic and names[name].is_statistic else name


def _prefix(part: PartResults) -> str:
    return f"{part.name}." if part.name else ""


def _of_analyses(part: PartResults, group: str | None) -> dict[str, list[float] | None]:
    found = (
        analysis.key_figures(each[group], part.config) for analysis, each in part.analyses.items() if group in each
    )
    return {name: bounds for figures in found for name, bounds in figures.items()}


def _controls(part: PartResults) -> Iterator[tuple[str, list[float]]]:
    """Name each control, with the values between which it passes."""
    for result in part.results:
        found = _of_analyses(part, result.group).items()
        yield from [(in_group(name, result.group), ends) for name, ends in found if ends is not None][:MAX_OF_A_KIND]


def _main_names(part: PartResults) -> list[str]:
    kinds: list[list[str]] = [[each.name for each in part.derived], [], [], []]
    kinds[0] += _of_analyses(part, None) if part.is_grouped else ()
    for result in part.results:
        answers = [each.name for each in result.derived]
        answers += [name for name, bounds in _of_analyses(part, result.group).items() if bounds is None]
        parameters = sorted((each.name for each in result.parameters), key=lambda name: name == "intercept")
        for kind, names in zip(kinds, [answers, parameters, ["fit.r_squared"], ["fit.s"]]):
            kind += [in_group(name, result.group) for name in names]
    return [name for kind in kinds for name in kind[:MAX_OF_A_KIND]]
