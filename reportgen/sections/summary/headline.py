"""Word the results that the config's `headline` chooses, and check the names under its `parameters`."""

import math
from collections.abc import Collection, Iterator

from ...analysis.derived.quantities import DerivedValue
from ...analysis.names import ResultNames
from ...analysis.results import Comparison
from ...config.schema import Config
from ...document.rounding import Rounder, percent
from ...errors import FaultCollector, ReportError, suggestion
from ...text import quoted
from ..context import AnalysisWording, SectionContext
from ..phrasing.intervals import AnswerLine, statement, undetermined
from ..phrasing.names import Names
from ..phrasing.wording import with_unit
from ..texts import printed
from .answers import derived_line


def chosen_lines(
    config: Config, known: ResultNames, names: Names, rounder: Rounder, contexts: list[SectionContext]
) -> list[AnswerLine]:
    """Return a line for each result that `headline` names. With groups, a bare name gives each group's result."""
    groups = [] if config.is_combined else [*(each.group for each in contexts[0].results), *contexts[0].failures]
    analyses = [each for context in contexts for each in context.analyses]
    faults, lines = FaultCollector(), []
    for index, name in enumerate(each.replace("`", "") for each in config.headline):
        with faults.at("headline", index):
            lines += [_line(each, config, known, names, rounder, analyses) for each in known.for_groups(name, groups)]
    faults.raise_if_any()
    return lines


def _line(
    name: str, config: Config, known: ResultNames, names: Names, rounder: Rounder, analyses: list[AnalysisWording]
) -> AnswerLine:
    found, level = known.find(name), percent(config.confidence, 8)
    label, estimate = names.result(name, found.is_statistic), found.owner if f"{name}.se" in known else None
    if isinstance(estimate, DerivedValue):
        return derived_line(estimate, names, rounder, level, label)
    if estimate:
        for line in filter(None, (each.headline(label, found, config, rounder) for each in analyses)):
            return line
        return statement(label, estimate, found.unit, rounder, level)
    if isinstance(found.value, str):
        raise ReportError(f"{quoted(name)} is a verdict, which page one gives anyway. Name a number.")
    if math.isnan(found.value):
        return AnswerLine(undetermined(label))
    is_constant = found.se > 0 and not found.owner
    value = rounder.pair(found.value, found.se) if is_constant else printed(name, known, rounder)
    return AnswerLine(f"{label} = {with_unit(value, found.unit)}", has_errors=is_constant)


def refuse_stray_labels(config: Config, inherited: Collection[str], contexts: list[SectionContext]) -> None:
    """Raise if a label names no parameter, unless it is `inherited` from the top and so may suit another part."""
    known = [name for context in contexts for name in _parameters(context)]
    for name in (each for each in config.parameters if each not in known and each not in inherited):
        raise ReportError(
            f"There is no parameter {quoted(name)}.{suggestion(name, known, 'parameters')}", ("parameters", name)
        )


def _parameters(context: SectionContext) -> Iterator[str]:
    for result in context.results:
        yield from (*result.fit.model.names, *(each.name for each in result.quoted), *context.config.model.fixed)
    for comparison in context.part.records(Comparison).values():
        yield from (name for each in comparison.models for name in each.fit.model.names)
