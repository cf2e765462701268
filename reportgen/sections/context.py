"""One analysis as the sections see it."""

from collections.abc import Callable, Iterable
from functools import cached_property

from ..analysis.fit_results import FitResults
from ..analysis.models.design import Design
from ..analysis.pipeline import Analysis
from ..analysis.plotdata.binning import BinnedPoints, bin_points, bin_points_by_log
from ..document.nodes import Table
from ..document.rounding import Rounder, percent
from ..text import listing

BRIEF = ("summary", "parameters", "methods")
STANDARD = (*BRIEF, "variation", "correlation", "prediction", "diagnostics", "data")
LEVELS = {"brief": BRIEF, "standard": STANDARD, "full": (*STANDARD, "strata", "sampling", "reading_r", "worked")}


class SectionContext:
    def __init__(self, analysis: Analysis, rounder: Rounder) -> None:
        self.analysis, self.rounder = analysis, rounder
        self.config, self.results, self.frame = analysis.config, analysis.results, analysis.frame
        self.spec, self.is_grouped = analysis.frame.spec, analysis.is_grouped
        self.first, self.fit = analysis.results[0], analysis.results[0].fit  # the only ones, unless it is grouped
        self.y, self.axis = self.spec.response, self.spec.axis
        self.level = percent(self.config.confidence, 8)
        self.design = self.fit.model if isinstance(self.fit.model, Design) else None
        self.is_line = bool(self.design and self.design.is_line)
        self.noun = "line" if self.is_line else "curve" if self.axis else "model"
        self.predictors = listing(
            (each.label for each in (self.spec.predictors if self.is_line else self.spec.inputs.values())), most=5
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
    def points(self) -> BinnedPoints:
        """y along the axis."""
        x, y = self.frame.axis_values, self.frame.y
        return bin_points_by_log(x, y) if self.has_log_axis else bin_points(len(y), lambda block: (x[block], y[block]))

    def table(
        self,
        name: str,
        caption: str,
        header: list[str],
        rows_of: Callable[[FitResults], Iterable[list[str]]],
        note: str = "",
    ) -> Table:
        """With a first column for the group, if there are groups. A column that is empty throughout is dropped."""
        group = [self.spec.group.label] if self.spec.group else []
        rows = [[str(result.group)] * len(group) + row for result in self.results for row in rows_of(result)]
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
        for result in self.results:
            for variable, level in result.fit.model.references() if isinstance(result.fit.model, Design) else ():
                found.setdefault(variable.label, {}).setdefault(level, []).append(result.group)
        return [
            (label, listing(f"{level} (in {listing(groups, most=6)})" for level, groups in levels.items()))
            if len(levels) > 1
            else (label, next(iter(levels)))
            for label, levels in found.items()
        ]

    def of_group(self, result: FitResults) -> str:
        return f"{result.group}: " if self.is_grouped else ""
