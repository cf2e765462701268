"""One analysis as the sections see it."""

from collections.abc import Callable, Iterable
from functools import cached_property

from ..analysis.clouds import Cloud, cloud_of, log_cloud_of
from ..analysis.design import Design
from ..analysis.outcome import Outcome
from ..analysis.study import Study
from ..document.nodes import Table
from ..document.rounding import Rounder, percent
from ..text import listing

BRIEF = ("summary", "parameters", "methods")
STANDARD = (*BRIEF, "variation", "correlation", "prediction", "diagnostics", "data")
LEVELS = {"brief": BRIEF, "standard": STANDARD, "full": (*STANDARD, "strata", "sampling", "reading_r", "worked")}


class Subject:
    def __init__(self, study: Study, rounder: Rounder) -> None:
        self.study, self.rounder = study, rounder
        self.config, self.outcomes, self.sample = study.config, study.outcomes, study.sample
        self.roles, self.is_grouped = study.sample.roles, study.is_grouped
        self.first, self.fit = study.outcomes[0], study.outcomes[0].fit  # the only ones, unless it is grouped
        self.y, self.axis = self.roles.response, self.roles.axis
        self.level = percent(self.config.confidence, 8)
        self.design = self.fit.model if isinstance(self.fit.model, Design) else None
        self.is_line = bool(self.design and self.design.is_line)
        self.noun = "line" if self.is_line else "curve" if self.axis else "model"
        self.predictors = listing(
            (each.label for each in (self.roles.predictors if self.is_line else self.roles.inputs.values())), most=5
        )
        asked = self.config.sections
        self.wanted = LEVELS[asked] if isinstance(asked, str) else tuple(asked)
        self.has_log_axis = self.config.model.type == "logistic4"
        self.is_brief = asked == "brief"

    @property
    def is_textbook(self) -> bool:
        """One unweighted line with an intercept and some scatter: what the teaching sections are true of."""
        fit = self.fit
        is_plain = (
            self.is_line and fit.model.has_intercept and fit.weights is None and fit.standard_errors == "classical"
        )
        return is_plain and not self.is_grouped and not fit.is_exact

    @cached_property
    def cloud(self) -> Cloud:
        """y along the axis."""
        x, y = self.sample.axis_values, self.sample.y
        return log_cloud_of(x, y) if self.has_log_axis else cloud_of(len(y), lambda block: (x[block], y[block]))

    def table(
        self,
        name: str,
        caption: str,
        header: list[str],
        rows_of: Callable[[Outcome], Iterable[list[str]]],
        note: str = "",
    ) -> Table:
        """With a first column for the group, if there are groups. A column that is empty throughout is dropped."""
        group = [self.roles.group.label] if self.roles.group else []
        rows = [[str(outcome.group)] * len(group) + row for outcome in self.outcomes for row in rows_of(outcome)]
        kept = [at for at in range(len(group + header)) if any(row[at] for row in rows)]
        return Table(
            name,
            caption,
            [(group + header)[at] for at in kept],
            [[row[at] for at in kept] for row in rows],
            note,
            1 + len(group),
        )

    def references(self) -> list[tuple[str, str]]:
        """Each category's label, and the level that the others are measured from, by group where that differs."""
        found: dict[str, dict[str, list[str | None]]] = {}
        for outcome in self.outcomes:
            for variable, level in outcome.fit.model.references() if isinstance(outcome.fit.model, Design) else ():
                found.setdefault(variable.label, {}).setdefault(level, []).append(outcome.group)
        return [
            (label, listing(f"{level} (in {listing(groups, most=6)})" for level, groups in levels.items()))
            if len(levels) > 1
            else (label, next(iter(levels)))
            for label, levels in found.items()
        ]

    def of_group(self, outcome: Outcome) -> str:
        return f"{outcome.group}: " if self.is_grouped else ""
