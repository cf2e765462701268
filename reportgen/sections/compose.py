"""Findings to a Document: which sections there are, and in what order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np

from ..analysis.key_figures import HistoryEntry
from ..analysis.results import Analysis, ReportResults
from ..config.rules import analysis_configs
from ..document.inline import plain
from ..document.nodes import (
    Block,
    Document,
    Figure,
    Finding,
    Paragraph,
    Section,
    Table,
    Verdicts,
    every_section,
)
from ..document.rounding import Rounder, percent
from ..errors import FaultCollector, Key
from ..text import file_name
from .averages import averages
from .batch.history import history
from .calibration.tables import calibration
from .comparison import comparison, groups
from .context import SectionContext
from .correlation import correlation
from .data import data
from .derived import derived, derived_blocks
from .diagnostics import diagnostics
from .effects import effects
from .methods import methods
from .models.contract import AnswerLine
from .models.registry import estimator_wording, mean_wording
from .parameters import parameters
from .phrasing.names import Names
from .phrasing.units import conversions, unit_finding
from .phrasing.wording import owned
from .plate.map import plate
from .prediction import prediction
from .summary.answers import answer, answer_box, derived_line, shown_lines
from .summary.limits import limit_blocks, worded_limits
from .summary.page import left_out, merged_levels, summary
from .summary.verdicts import NAMES, trust
from .teaching.reading_r import reading_r
from .teaching.sampling import sampling
from .teaching.strata import strata
from .teaching.worked import worked
from .texts import AFTER, BEFORE, Passage, text_sections

Writer = Callable[[SectionContext], Iterable[Block]]

# Name, title, writer, and whether `sections` must ask for it; the others appear when the config calls for them.
RESULTS: list[tuple[str, str, Writer, bool]] = [
    ("parameters", "Estimates", parameters, True),
    ("agreement", "Bias and agreement", lambda context: context.wording.agreement(context), False),
    ("groups", "Differences between groups", groups, False),
    ("derived", "Derived values and constants", derived, False),
    ("calibration", "Calibration", calibration, False),
    ("plate", "Plate", plate, False),
    ("averages", "Repeated readings", averages, False),
    ("comparison", "Other models", comparison, False),
    ("effects", "Each predictor’s part", effects, False),
    ("variation", "Variation", lambda context: context.wording.variation(context), True),
    ("correlation", "Correlation", correlation, True),
    ("prediction", "Prediction", prediction, False),
    ("diagnostics", "Diagnostics", diagnostics, True),
    ("strata", "Averages in strata", strata, True),
    ("sampling", "What another sample would give", sampling, True),
    ("reading_r", "Reading a correlation", reading_r, True),
    ("worked", "The calculation, worked", worked, True),
]
RECORDS: list[tuple[str, str, Writer, bool]] = [
    ("data", "Data", data, True),
    ("methods", "Statistical methods", methods, True),
]


class Composer:
    """The user's text is read at once, so that its faults show whatever the format."""

    def __init__(
        self, report: ReportResults, passages: dict[Key, Passage], check_formula: Callable[[str], str]
    ) -> None:
        self.report, self.config = report, report.config
        self.rounder = Rounder(self.config.output.rounding)
        self.level = percent(self.config.confidence, 8)
        self.contexts = []
        for analysis, (_, _, placing) in zip(report.analyses, analysis_configs(self.config)):
            with placing:
                Names(analysis.config).relabel(analysis)
                self.contexts.append(_context(analysis, self.rounder))
        parts = {each.analysis.name: each.names for each in self.contexts}
        self.names = Names(self.config, parts=parts) if self.config.parts else parts[""]
        owners = [
            ((), report.names),
            *((("parts", at), analysis.names) for at, analysis in enumerate(report.analyses) if self.config.parts),
        ]
        faults = FaultCollector()
        self.texts: list[list[list[Section]]] = [[] for _ in owners]
        for own, (owner, names) in zip(self.texts, owners):
            for which in (BEFORE, AFTER):
                with faults.at():
                    own.append(text_sections(passages, owner, which, names, self.rounder, check_formula))
        faults.raise_if_any()

    @property
    def title(self) -> str:
        context = self.contexts[0]
        return self.config.title or (
            "Regression report" if self.config.parts else f"{context.y.label} against {context.predictors}"
        )

    def document(
        self, built: datetime, subtitle: str = "", record: tuple[Sequence[HistoryEntry], HistoryEntry] | None = None
    ) -> Document:
        with np.errstate(all="ignore"):
            front = list(limit_blocks(self.report))
            before, after = self.texts[0]
            over_time = [Section("history", "History", list(history(*record, self.rounder)))] if record else []
            if self.config.parts:
                front += self._answers()
                body = [*before, *self._chapters(), *self._combined(), *over_time, *after]
            else:
                (context,) = self.contexts
                front += summary(context) if "summary" in context.wanted else []
                body = [*before, *_sections(context, RESULTS), *over_time, *after, *_sections(context, RECORDS)]
        return Document(
            self.title, self.config.author, built, [Section("summary", "", front), *body] if front else body, subtitle
        )

    def _chapter_title(self, context: SectionContext) -> str:
        return context.config.title or context.analysis.name

    def _answers(self) -> Iterator[Block]:
        if combined := [derived_line(each, self.rounder, self.level) for each in self.report.derived]:
            yield answer_box(
                combined, "± is one standard error. The parts’ fits are taken as independent of each other."
            )
        if concern := self._unit_concern():
            yield Verdicts([Finding("concern", NAMES["units"], concern)])
        for context in self.contexts:
            yield Paragraph(self._chapter_title(context), "heading")
            yield answer(context)
            yield Paragraph(trust(context))

    def _unit_concern(self) -> str:
        check = self.report.units_check
        return unit_finding(check.finding) if check and check.finding and check.verdict == "concern" else ""

    def _chapters(self) -> Iterator[Section]:
        for context, (before, after) in zip(self.contexts, self.texts[1:]):
            opening = summary(context) if "summary" in context.wanted else []
            inner = [*before, *_sections(context, RESULTS), *after, *_sections(context, RECORDS)]
            chapter = Section("part", self._chapter_title(context), opening, inner)
            for section in every_section([chapter]):
                for named in [section, *(block for block in section.blocks if isinstance(block, Table | Figure))]:
                    named.name = f"{file_name(context.analysis.name)}-{named.name}"
            yield chapter

    def _combined(self) -> Iterator[Section]:
        values = [(each.name, each) for each in self.report.derived]
        if values:
            blocks = list(derived_blocks(values, self.report.constants, self.rounder, self.level, self.config.derived))
            blocks += [Paragraph(each, "note") for each in conversions(self.report.unit_findings)]
            yield Section("derived", "Combined results", blocks)

    def failures(self) -> list[str]:
        return [
            owned(each.owner, f"{each.name} ({each.text})" if each.is_rule else f"{each.name}: {each.text}")
            for each in worded_limits(self.report)
            if not each.passed
        ]

    def headline(self) -> list[str]:
        """The result in a few lines, for a terminal."""
        lines = [f"FAIL  {failure}" for failure in self.failures()]
        if self.report.every_limit and not lines:
            lines.append("PASS  every limit is met")
        lines += [_in_a_line(derived_line(each, self.rounder, self.level)) for each in self.report.derived]
        lines += filter(None, [self._unit_concern()])
        for context in self.contexts:
            own = [
                *map(_in_a_line, shown_lines(context)),
                left_out(context.analysis),
                *merged_levels(context.analysis),
                trust(context),
            ]
            lines += [owned(context.analysis.name, line) for line in own if line]
        return list(map(plain, lines))


def _context(analysis: Analysis, rounder: Rounder) -> SectionContext:
    fit = analysis.results[0].fit  # all groups have one kind of model
    return SectionContext(analysis, rounder, estimator_wording(fit), mean_wording(fit))


def _in_a_line(line: AnswerLine) -> str:
    return f"{line.text}  ({line.detail})" if line.details else line.text


def _sections(context: SectionContext, listed: list[tuple[str, str, Writer, bool]]) -> Iterator[Section]:
    for name, title, write, must_be_asked in listed:
        if (name in context.wanted or not must_be_asked) and (blocks := list(write(context))):
            yield Section(name, title, blocks)
