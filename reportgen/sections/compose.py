"""Findings to a Document: which sections there are, and in what order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime

import numpy as np

from ..analysis.key_figures import Entry
from ..analysis.study import Findings
from ..analysis.unit_check import units_check
from ..document.inline import plain
from ..document.nodes import (
    Answer,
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
from ..errors import Faults, Key
from ..text import file_name
from .answers import Result, answer, derived_result
from .averages import averages
from .calibration import calibration
from .comparison import comparison, groups
from .correlation import correlation
from .data import data
from .derived import derived, derived_blocks
from .diagnostics import diagnostics
from .effects import effects
from .history import history
from .limits import compared, limit_blocks, named_limits
from .methods import methods
from .parameters import parameters
from .prediction import prediction
from .subject import Subject
from .summary import left_out, merged_levels, summary
from .teaching import reading_r, sampling, strata
from .texts import AFTER, BEFORE, Passage, text_sections
from .units import conversions, unit_finding
from .variation import variation
from .verdicts import NAMES, trust
from .worked import worked

Writer = Callable[[Subject], Iterable[Block]]

# Name, title, writer, and whether `sections` must ask for it; the others appear when the config calls for them.
RESULTS: list[tuple[str, str, Writer, bool]] = [
    ("parameters", "Estimates", parameters, True),
    ("groups", "Differences between groups", groups, False),
    ("derived", "Derived values and constants", derived, False),
    ("calibration", "Calibration", calibration, False),
    ("averages", "Repeated readings", averages, False),
    ("comparison", "Other models", comparison, False),
    ("effects", "Each predictor’s part", effects, False),
    ("variation", "Variation", variation, True),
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

    def __init__(self, findings: Findings, passages: dict[Key, Passage], check_formula: Callable[[str], str]) -> None:
        self.findings, self.config = findings, findings.config
        self.rounder = Rounder(self.config.output.rounding)
        self.level = percent(self.config.confidence, 8)
        self.subjects = [Subject(study, self.rounder) for study in findings.studies]
        owners = [
            ((), findings.names),
            *((("parts", at), study.names) for at, study in enumerate(findings.studies) if self.config.parts),
        ]
        faults = Faults()
        self.texts: list[list[list[Section]]] = [[] for _ in owners]
        for own, (owner, names) in zip(self.texts, owners):
            for which in (BEFORE, AFTER):
                with faults.at():
                    own.append(text_sections(passages, owner, which, names, self.rounder, check_formula))
        faults.settle()

    @property
    def title(self) -> str:
        subject = self.subjects[0]
        return self.config.title or (
            "Regression report" if self.config.parts else f"{subject.y.label} against {subject.predictors}"
        )

    def document(
        self, built: datetime, subtitle: str = "", record: tuple[Sequence[Entry], Entry] | None = None
    ) -> Document:
        with np.errstate(all="ignore"):
            front = list(limit_blocks(self.findings))
            before, after = self.texts[0]
            over_time = [Section("history", "History", list(history(*record, self.rounder)))] if record else []
            if self.config.parts:
                front += self._answers()
                body = [*before, *self._chapters(), *self._combined(), *over_time, *after]
            else:
                (subject,) = self.subjects
                front += summary(subject) if "summary" in subject.wanted else []
                body = [*before, *_sections(subject, RESULTS), *over_time, *after, *_sections(subject, RECORDS)]
        return Document(
            self.title, self.config.author, built, [Section("summary", "", front), *body] if front else body, subtitle
        )

    def _chapter_title(self, subject: Subject) -> str:
        return subject.config.title or subject.study.name

    def _answers(self) -> Iterator[Block]:
        if combined := [derived_result(each, self.rounder, self.level) for each in self.findings.derived]:
            yield Answer(combined, "± is one standard error. The parts’ fits are taken as independent of each other.")
        if concern := self._unit_concern():
            yield Verdicts([Finding("concern", NAMES["units"], concern)])
        for subject in self.subjects:
            yield Paragraph(self._chapter_title(subject), "heading")
            yield answer(subject)
            yield Paragraph(trust(subject))

    def _unit_concern(self) -> str:
        check = units_check(self.findings.unit_findings)
        return unit_finding(check.finding) if check and check.finding and check.verdict == "concern" else ""

    def _chapters(self) -> Iterator[Section]:
        for subject, (before, after) in zip(self.subjects, self.texts[1:]):
            opening = summary(subject) if "summary" in subject.wanted else []
            inner = [*before, *_sections(subject, RESULTS), *after, *_sections(subject, RECORDS)]
            chapter = Section("part", self._chapter_title(subject), opening, inner)
            for section in every_section([chapter]):
                for named in [section, *(block for block in section.blocks if isinstance(block, Table | Figure))]:
                    named.name = f"{file_name(subject.study.name)}-{named.name}"
            yield chapter

    def _combined(self) -> Iterator[Section]:
        values = [(each.name, each) for each in self.findings.derived]
        if values:
            blocks = list(derived_blocks(values, self.findings.constants, self.rounder, self.level))
            blocks += [Paragraph(each, "note") for each in conversions(self.findings.unit_findings)]
            yield Section("derived", "Combined results", blocks)

    def failures(self) -> list[str]:
        return [
            f"{f'{owner}: ' * bool(owner)}{limit.rule} ({compared(limit)})"
            for owner, limit in named_limits(self.findings)
            if not limit.passed
        ]

    def headline(self) -> list[str]:
        """The result in a few lines, for a terminal."""
        lines = [f"FAIL  {failure}" for failure in self.failures()]
        if self.findings.every_limit and not lines:
            lines.append("PASS  every limit is met")
        lines += [_in_a_line(derived_result(each, self.rounder, self.level)) for each in self.findings.derived]
        lines += filter(None, [self._unit_concern()])
        for subject in self.subjects:
            own = [
                *map(_in_a_line, answer(subject).results),
                left_out(subject.study),
                *merged_levels(subject.study),
                trust(subject),
            ]
            lines += [f"{subject.study.name}: {line}" if subject.study.name else line for line in own if line]
        return list(map(plain, lines))


def _in_a_line(result: Result) -> str:
    text, detail = result
    return f"{text}  ({detail})" if detail else text


def _sections(subject: Subject, listed: list[tuple[str, str, Writer, bool]]) -> Iterator[Section]:
    for name, title, write, must_be_asked in listed:
        if (name in subject.wanted or not must_be_asked) and (blocks := list(write(subject))):
            yield Section(name, title, blocks)
