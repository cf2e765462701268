"""Compose a Document from the results, deciding which sections there are and in what order."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from importlib import import_module

from ..analysis.key_figures import HistoryEntry
from ..analysis.results import PartResults, ReportResults
from ..breakdown import computing
from ..config.rules import part_configs
from ..document.inline import bold, plain
from ..document.language import all_of, sentences, tr, tr_noop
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
from ..document.typography import in_words
from ..errors import FaultCollector, Key
from ..text import file_name
from .batch.history import history
from .context import SectionContext, Writer
from .correlation import correlation
from .data import data
from .derived import derived, derived_blocks, derived_title
from .diagnostics import diagnostics
from .effects import effects
from .methods import methods, software
from .models.registry import estimator_wording, mean_wording
from .parameters import estimates_title, groups, parameters
from .phrasing.checks import CHECK_WORDS
from .phrasing.estimates import chi_square_of
from .phrasing.intervals import AnswerLine
from .phrasing.names import Names
from .phrasing.reasons import left_out, merged_levels
from .phrasing.units import conversions, unit_finding
from .phrasing.wording import owned
from .prediction import prediction
from .summary.answers import MAX_RESULTS, answer, answer_box, derived_line, shown_lines
from .summary.figure import plotted_names
from .summary.findings import unlike_accepted
from .summary.headline import chosen_lines, refuse_stray_labels
from .summary.limits import limit_blocks, worded_limits
from .summary.page import page_one
from .summary.trust import combined_doubts, trust
from .summary.verdicts import verdicts
from .texts import AFTER, BEFORE, Passage, text_sections

Listed = tuple[str, str | Callable[[SectionContext], str], Writer, bool]


def _lesson(name: str) -> Writer:
    """Return the writer of a teaching section, whose module is imported only if a report asks for it."""
    return lambda context: getattr(import_module(f".teaching.{name}", __package__), name)(context)


# Name, title, writer, and whether `sections` must ask for it; the others appear when the config calls for them.
ESTIMATES: list[Listed] = [("parameters", estimates_title, parameters, True)]
BEFORE_ANALYSES: list[Listed] = [
    ("groups", tr_noop("Differences between groups"), groups, False),
    ("derived", derived_title, derived, False),
]
AFTER_ANALYSES: list[Listed] = [
    ("effects", tr_noop("Each predictor’s part"), effects, False),
    ("variation", tr_noop("Variation"), lambda context: (), True),
    ("correlation", tr_noop("Correlation"), correlation, True),
    ("prediction", tr_noop("Prediction"), prediction, False),
    ("diagnostics", tr_noop("Diagnostics"), diagnostics, True),
    ("strata", tr_noop("Averages in strata"), _lesson("strata"), True),
    ("sampling", tr_noop("What another sample would give"), _lesson("sampling"), True),
    ("reading_r", tr_noop("Reading a correlation"), _lesson("reading_r"), True),
    ("worked", tr_noop("The calculation, worked"), _lesson("worked"), True),
]
RECORDS: list[Listed] = [
    ("data", tr_noop("Data"), data, True),
    ("methods", tr_noop("Statistical methods"), methods, True),
]


def relabel(report: ReportResults) -> None:
    """Give each part's results the labels to print. Call this once, before making any Composer."""
    for part, (_, config, placing) in zip(report.parts, part_configs(report.config)):
        with placing:
            Names(config).relabel(part)


class Composer:
    """A Composer words a report. It reads the user's text at once, so that its faults show whatever the format."""

    @computing()
    def __init__(
        self,
        report: ReportResults,
        passages: dict[Key, Passage],
        check_formula: Callable[[str], str],
        is_full: bool = False,
    ) -> None:
        self.report, self.config = report, report.config
        self.rounder = Rounder(self.config.output.rounding)
        self.level = percent(self.config.confidence, 8)
        self.contexts: list[SectionContext] = []
        self.chosen: list[list[AnswerLine]] = []  # by each one's `headline`
        for part, (_, config, placing) in zip(report.parts, part_configs(self.config)):
            with placing:
                self.contexts.append(context := _context(part, self.rounder, is_full))
                self.chosen.append(chosen_lines(config, part.names, context.names, self.rounder, [context]))
                refuse_stray_labels(config, self.config.parameters if self.config.parts else {}, [context])
        parts = {each.part.name: each.names for each in self.contexts}
        self.names = Names(self.config, parts=parts) if self.config.is_combined else parts[""]
        self.combined = [derived_line(each, self.names, self.rounder, self.level) for each in report.derived]
        if self.config.is_combined:
            refuse_stray_labels(self.config, {}, self.contexts)
            self.combined = (
                chosen_lines(self.config, report.names, self.names, self.rounder, self.contexts) or self.combined
            )
        self.limits = worded_limits(report, self.contexts, self.names)
        owners = [
            ((), report.names),
            *((("parts", at), part.names) for at, part in enumerate(report.parts) if self.config.parts),
        ]
        faults = FaultCollector()
        self.texts: list[list[list[Section]]] = [[] for _ in owners]
        for sections, (owner, names) in zip(self.texts, owners):
            for which in (BEFORE, AFTER):
                with faults.at():
                    sections.append(text_sections(passages, owner, which, names, self.rounder, check_formula))
        faults.raise_if_any()

    @property
    def title(self) -> str:
        if self.config.title or self.config.parts:
            return self.config.title or tr("Regression report")
        if self.config.is_propagation:
            return tr("The uncertainty of {names}", names=all_of(map(self.names.of, self.config.derived), most=4))
        (context,) = self.contexts
        title = (context.answering and context.answering.report_title) or context.mean.report_title
        title = tr_noop("Histogram of {x}") if context.frame.bins else title
        x, y = plotted_names(context)
        return tr(title, y=y, x=x if context.axis else context.predictors)

    @computing()
    def document(
        self, built: datetime, subtitle: str = "", record: tuple[Sequence[HistoryEntry], HistoryEntry] | None = None
    ) -> Document:
        front = list(limit_blocks(self.limits, self.report.verdict))
        before, after = self.texts[0]
        over_time = (
            [Section("history", tr("History"), list(history(*record, self.rounder, self.names)))] if record else []
        )
        if self.config.is_combined:
            front += self._answers()
            body = [*before, *self._chapters(), *self._combined(), *over_time, *after]
        else:
            (context,) = self.contexts
            opening, before = _opening(context, self.chosen[0], before)
            front += opening
            body = [*before, *_sections(context, _results(context)), *over_time, *after, *_sections(context, RECORDS)]
        return Document(
            self.title, self.config.author, built, [Section("summary", "", front), *body] if front else body, subtitle
        )

    def _chapter_title(self, context: SectionContext) -> str:
        return context.config.title or in_words(context.part.name)

    def _answers(self) -> Iterator[Block]:
        if self.combined:
            note = tr("± is one standard error.") if any(each.has_errors for each in self.combined) else ""
            independent = (
                tr("The parts are taken as independent, but for any constant or systematic error that they share.")
                if self.contexts
                else tr("The inputs are taken as independent of each other.")
            )
            yield answer_box(self.combined, sentences(note, independent))
        if concerns := self._combined_concerns():
            yield Verdicts(concerns)
        if doubts := self._combined_doubts():
            yield Paragraph(bold(doubts))
        for context, chosen in zip(self.contexts, self.chosen):
            yield Paragraph(self._chapter_title(context), "heading")
            yield answer(context, chosen)
            yield Paragraph(trust(context))

    def _combined_doubts(self) -> str:
        return combined_doubts(self.report, [(self._chapter_title(each), each) for each in self.contexts], self.names)

    def _combined_concerns(self) -> list[Finding]:
        return [
            Finding(
                "concern",
                tr(CHECK_WORDS[each.name].name),
                unit_finding(each.finding, self.names) if each.finding else unlike_accepted(each, self.names),
            )
            for each in self.report.checks
            if each.is_concern
        ]

    def _chapters(self) -> Iterator[Section]:
        for context, chosen, (before, after) in zip(self.contexts, self.chosen, self.texts[1:]):
            opening, before = _opening(context, chosen, before)
            inner = [*before, *_sections(context, _results(context)), *after, *_sections(context, RECORDS)]
            chapter = Section("part", self._chapter_title(context), opening, inner)
            for section in every_section([chapter]):
                if context is not self.contexts[-1]:  # all parts had the same software
                    section.blocks = [each for each in section.blocks if each != Paragraph(software(), "note")]
                for named in [section, *(block for block in section.blocks if isinstance(block, Table | Figure))]:
                    named.name = f"{file_name(context.part.name)}-{named.name}"
            yield chapter

    def _combined(self) -> Iterator[Section]:
        values = [(each.name, each) for each in self.report.derived]
        if self.config.is_propagation:
            from .propagation import propagation  # few reports need it

            yield from propagation(self.report, self.rounder, self.level, self.names)
        elif values:
            blocks = list(derived_blocks(values, self.report.constants, self.rounder, self.level, self.names))
            blocks += [Paragraph(each, "note") for each in conversions(self.report.unit_findings, self.names)]
            yield Section("derived", tr("Combined results"), blocks)

    def failures(self) -> list[str]:
        """Return a line for each failed limit, with its rule as the config has it."""
        return [plain(each.as_written) for each in self.limits if not each.passed]

    def failures_in_words(self) -> str:
        return sentences(*(owned(each.name, each.text) for each in self.limits if not each.passed))

    @computing()
    def headline(self) -> list[str]:
        """Return the result in a few lines for a terminal, with each remedy ready to paste."""
        lines = [f"FAIL  {failure}" for failure in self.failures()]
        if self.limits and not lines:
            lines.append(
                "PASS  every limit is met" + ", but do not rely on the fit" * (self.report.verdict == "unreliable")
            )
        lines += [
            *map(_in_a_line, self.combined),
            *(each.text for each in self._combined_concerns()),
            *filter(None, [self._combined_doubts()]),
        ]
        for context, chosen in zip(self.contexts, self.chosen):
            shown, of_the_rest = shown_lines(context, chosen)
            of_part = [
                *map(_in_a_line, shown),
                sentences(*of_the_rest),
                *(owned(each.group, text) for each in context.fitted[:MAX_RESULTS] for text in chi_square_of(each)),
                left_out(context.part),
                *(text for each in context.summaries for text in each.warnings),
                *merged_levels(context.part),
                trust(context),
            ]
            lines += [owned(context.part.name, line) for line in of_part if line]
            for each in verdicts(context).findings if context.part.concerns else ():
                if each.verdict == "concern":
                    lines += [f"  {owned(each.name, each.text)}", *each.config.splitlines()]
        return list(map(plain, lines))


def _context(part: PartResults, rounder: Rounder, is_full: bool) -> SectionContext:
    fit = part.results[0].fit  # all groups have one kind of model
    analyses = [import_module(f".{each.name}", __package__).WORDING for each in part.analyses]
    return SectionContext(part, rounder, estimator_wording(fit), mean_wording(fit), analyses, is_full)


def _opening(
    context: SectionContext, chosen: list[AnswerLine], texts: list[Section]
) -> tuple[list[Block], list[Section]]:
    """Return the blocks that open a report or a part, and the sections before its tables.

    A write-up goes from the answer to the author's introduction and method, and only then to the figure.
    """
    if "summary" not in context.wanted:
        return [], texts
    page = page_one(context, chosen)
    if context.part.name:  # the report's first page has its box already
        page = page._replace(answer=[each for each in page.answer if not isinstance(each, Answer)])
    if not texts:
        return page.blocks, []
    if context.part.name:
        return [], [*texts, Section("results", tr("Results"), page.blocks)]
    return [*page.answer, page.trust], [*texts, Section("results", tr("Results"), [*page.fit, *page.checks])]


def _in_a_line(line: AnswerLine) -> str:
    return f"{line.text}  ({line.detail})" if line.details else line.text


def _results(context: SectionContext) -> list[Listed]:
    """List the sections of results, with those of the analyses in their places."""
    first, early, late = list[Listed](), list[Listed](), list[Listed]()
    for analysis, wording in zip(context.part.analyses, context.analyses):
        place = first if wording.leads else early if wording.follows_estimates else late
        place.append((analysis.name, wording.title, wording.section, False))
    return [*first, *ESTIMATES, *early, *BEFORE_ANALYSES, *late, *AFTER_ANALYSES]


def _sections(context: SectionContext, listed: list[Listed]) -> Iterator[Section]:
    for name, title, write, must_be_asked in listed:
        if (name in context.wanted or not must_be_asked) and (
            blocks := list(context.wording.sections.get(name, write)(context))
        ):
            yield Section(name, title(context) if callable(title) else tr(title), blocks)
