"""The results by name, and the limits that compare them."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from ..config.schema import Config
from ..data.constants import Constant
from ..errors import ReportError
from ..expressions.evaluate import BUILT_IN, RELATIONS, evaluate
from ..expressions.syntax import Call, Expression, Name, Text, beside_text, is_condition, names, walk
from ..text import quoted
from .derived.quantities import FIELDS, Quantity, bind_results, unknown_name
from .inference.intervals import Estimate

ITSELF = ""  # among the names of what is unbounded, the estimate that was asked
VERDICTS = ("ok", "concern", "unknown")


class NamedValue(NamedTuple):
    value: float | str
    se: float = math.nan  # of the estimate that it belongs to, which sets its rounding
    unit: str = ""
    is_statistic: bool = True  # reportgen named it; the user names estimates and constants
    is_shared: bool = False  # two things have this name
    owner: Estimate | None = None  # the estimate that it is, or is a part of
    # What the data do not bound, of the estimate or behind it. It may take a profile, so only a limit asks.
    unbounded: Callable[[], list[str]] = list


def in_group(name: str, group: str | None) -> str:
    """`slope.se` as `slope[After].se`."""
    base, dot, field = name.rpartition(".") if name.endswith(FIELDS) else (name, "", "")
    return name if group is None else f"{base}[{group}]{dot}{field}"


def without_fit(name: str) -> str:
    """A statistic's short name: `static.fit.s[After]` as `static.s[After]`."""
    return re.sub(r"(^|\.)fit\.(?=\w+(\[|$))", r"\1", name)


class ResultNames(dict[str, NamedValue]):
    def add(self, name: str, named: NamedValue) -> None:
        """A statistic never displaces a value that the user named."""
        if name in self:
            named = (named if self[name].is_statistic else self[name])._replace(is_shared=True)
        self[name] = named

    def add_estimate(self, name: str, found: Any, unit: str | None, unbounded: Callable[[], list[str]] = list) -> None:
        """Adds an estimate and its fields. If the data do not bound it, only a closed end of its profile may pass.

        `unbounded` is asked only where the printed interval is closed, for what that hides.
        """
        is_closed = math.isfinite(found.lower + found.upper)
        of_ends, of_the_rest = (unbounded, unbounded) if is_closed else (list, lambda: [ITSELF])
        own = NamedValue(found.estimate, found.se, unit or "", is_statistic=False, owner=found, unbounded=of_the_rest)
        self.add(name, own)
        self.add(f"{name}.se", own._replace(value=found.se))
        for field in ("lower", "upper"):
            self.add(f"{name}.{field}", own._replace(value=getattr(found, field), unbounded=of_ends))
        if hasattr(found, "p_value"):
            self.add(f"{name}.p_value", NamedValue(found.p_value, is_statistic=False, unbounded=of_the_rest))

    def add_constants(self, constants: Mapping[str, Constant]) -> None:
        for name, each in constants.items():
            self.add(name, NamedValue(each.value, each.uncertainty, str(each.unit), is_statistic=False))

    def add_all(self, others: Mapping[str, NamedValue], prefix: str = "", group: str | None = None) -> None:
        for name, named in others.items():
            self.add(prefix + in_group(name, group), named)

    def find(self, name: str) -> NamedValue:
        if name not in self:
            raise unknown_name(name, self)
        if self[name].is_shared:
            raise self.ambiguity(name)
        return self[name]

    def for_groups(self, name: str, groups: Iterable[str | None]) -> list[str]:
        """Each group's result of this name, unless there is one for them all."""
        own = [each for group in groups if (each := in_group(name, group)) in self]
        return own if own and name not in self else [name]

    def ambiguity(self, name: str) -> ReportError:
        spellings = [each for each in self if each != name and without_fit(each) == name]
        hint = f" If you mean the statistic, write {spellings[0]}." if spellings else ""
        return ReportError(f"Two results are called {quoted(name)}. Rename the one that you named.{hint}")


class Limit(Struct, omit_defaults=True):
    rule: str
    passed: bool
    values: dict[str, float | str]
    sides: list[float]  # the two sides of each comparison
    bounds: dict[str, list[float]]  # the plain numbers that each name is compared with
    group: str | None = None
    unbounded: list[str] = []  # the estimates that fail it, since the data do not bound them


def hidden_openness(found: Estimate, quantity: Quantity, config: Config) -> Callable[[], list[str]]:
    """Gives a way to ask what the data leave open, since Wald's intervals and a sandwich's are closed in any case."""

    def unbounded() -> list[str]:
        if quantity.unbounded:
            return [ITSELF if name == found.name else name for name in quantity.unbounded]
        is_unknown = config.intervals == "wald" and quantity.varies
        return [ITSELF] if is_unknown and not math.isfinite(sum(quantity.profile(config.confidence))) else []

    return unbounded


def _bound(rule: str, known: ResultNames) -> Expression:
    def resolve(name: str) -> Expression:
        if name in BUILT_IN and name not in known:
            return BUILT_IN[name]
        known.find(name)
        # A bare name in a limit also stands for every group's statistic of that name.
        in_groups = (named for each, named in known.items() if each.startswith(f"{name}["))
        if not known[name].is_statistic and "." not in name and any(each.is_statistic for each in in_groups):
            raise known.ambiguity(name)
        return Name(name)

    expression = bind_results(rule, known, resolve)
    if not is_condition(expression) or not names(expression):
        raise ReportError(f"The limit {quoted(rule)} must compare a result with something, as in slope > 0.")
    for node in walk(expression):
        if isinstance(node, Text) and node.value not in VERDICTS:
            raise ReportError(f"{quoted(node.value)} is not a verdict. Those are: {', '.join(VERDICTS)}.")
    return expression


def uses(rule: str, known: ResultNames) -> list[str]:
    return names(_bound(rule, known))


def judge(rule: str, known: ResultNames, group: str | None = None) -> Limit:
    expression = _bound(rule, known)
    values = {name: known[name].value for name in names(expression)}
    # A verdict that was never reached is not a word, and could not even be compared with one.
    is_judged = all(isinstance(values[name], str) or not math.isnan(values[name]) for name in beside_text(expression))  # type: ignore[arg-type]
    holds = is_judged and evaluate(expression, values) == 1
    comparisons = [
        node.arguments for node in walk(expression) if isinstance(node, Call) and node.operation in RELATIONS
    ]
    numeric = [pair for pair in comparisons if not any(isinstance(side, Text) for side in pair)]
    sides = [float(evaluate(side, values)) for pair in numeric for side in pair]
    bounds: dict[str, list[float]] = {}
    for pair in numeric:
        for side, other in (pair, pair[::-1]):
            if isinstance(side, Name) and not names(other):
                bounds.setdefault(side.name, []).append(float(evaluate(other, {})))
    is_defined = _all_defined([*values.values(), *sides])
    unbounded = [each or _without_field(name) for name in values if is_defined for each in known[name].unbounded()]
    return Limit(
        rule,
        bool(holds) and is_defined and not unbounded,
        values=values,
        sides=sides,
        bounds=bounds,
        group=group,
        unbounded=list(dict.fromkeys(unbounded)),
    )


def _without_field(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(FIELDS) else name


def _all_defined(values: Iterable[float | str]) -> bool:
    return all(isinstance(value, str) or math.isfinite(value) for value in values)
