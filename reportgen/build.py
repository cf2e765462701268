"""Turn a job's bytes into a report's bytes. Nothing here touches a disk, so it can run in any process."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Any

import msgspec
from msgspec import structs

from . import figures
from .analysis.diagnostics.pasting import mentions_of
from .analysis.export import results_of, rows_of
from .analysis.key_figures import HistoryEntry, accepted_values, key_figures
from .analysis.pipeline import RunContext, analyse_table, combine_parts
from .analysis.results import ReportResults
from .config.rules import part_configs
from .data.readers.read import table_of
from .document import tex
from .document.catalogue import ENGLISH, Language, current, in_language, language_of
from .document.charts import Chart
from .document.inline import plain
from .document.nodes import Document, charts_of, formulas_of
from .job import Job
from .sections.batch.history import figure_name
from .sections.batch.index import Member
from .sections.compose import Composer, relabel
from .sections.methods import settings_of
from .sections.phrasing.wording import owned
from .sections.texts import named_values
from .text import file_name
from .writers import FORMATS, Backend, Files, Publication, Theme, pdf


class Printable:
    """A Printable is a report or a batch's index, which can be written in any format."""

    name: str
    theme: Theme
    language: Language  # of its pages; the terminal and the JSON and CSV files are always in English
    status: str
    warnings: list[str]  # lines of the headline that even a quiet run prints

    def results(self) -> dict[str, Any]:
        raise NotImplementedError

    def _compose(self) -> Document:
        """Compose the document in the current language."""
        raise NotImplementedError

    def document(self) -> Document:
        with in_language(self.language):
            return self._compose()

    def headline(self) -> list[str]:
        raise NotImplementedError

    def values(self) -> dict[str, str]:
        return {}

    def rows(self) -> Iterator[tuple[str, dict[str, Any]]]:
        return iter(())

    def files(self, formats: Sequence[str], backend: Backend | None = None, name: str = "") -> Files:
        name = name or self.name
        files: Files = {}
        spoken = {each: ENGLISH if each == "csv" else self.language for each in formats if each != "json"}
        for language in dict.fromkeys(spoken.values()):
            with in_language(language):
                files |= self._pages([each for each in spoken if spoken[each] == language], backend or Backend(), name)
        if "json" in formats:
            files[f"{name}.json"] = msgspec.json.format(msgspec.json.encode(self.results()), indent=2) + b"\n"
        return files

    def _pages(self, formats: list[str], backend: Backend, name: str) -> Files:
        document = self._compose()
        kinds = sorted({kind for each in formats for kind in FORMATS[each].images})
        charts, formulas = charts_of(document), formulas_of(document) if "web" in kinds else []
        is_laid_out_first = "pdf" in formats and pdf.tries_weasyprint(self.theme)
        outline = backend.start_artwork(charts, [], formulas)() if is_laid_out_first else figures.Artwork()
        drawn = backend.start_artwork(charts, kinds, formulas) if kinds else figures.Artwork
        writers = {each: import_module(f".writers.{FORMATS[each].module}", __package__) for each in formats}
        publication = Publication(
            name=name,
            document=document,
            outline=outline,
            artwork=cache(drawn),
            theme=self.theme,
            results=self.results,
            values=self.values,
            rows=self.rows,
            start_pdf=backend.start_pdf,
        )
        # The PDF starts first, since its pages can be laid out while the charts are drawn.
        pending = {"pdf": pdf.start(publication)} if "pdf" in formats else {}
        written = {each: writers[each].write(publication) for each in formats if each not in pending}
        written |= {each: finish() for each, finish in pending.items()}
        return {path: content for each in formats for path, content in written[each].items()}


def analyse(job: Job, is_only_use: bool = False) -> ReportResults:
    """Analyse a job. With `is_only_use`, it drops each file's bytes once they are read, to make room for the fit."""
    parts = []
    texts = [
        (job.config.parts[int(key[1])].name if key[0] == "parts" else "", each.markdown)
        for key, each in job.passages.items()
    ]
    texts += [("", template) for template in job.theme.templates.values()]
    with job.source.locating():
        for (name, config, placing), data in zip(part_configs(job.config), job.inputs):
            with placing:
                mentions = mentions_of(config, name, job.config, texts)
                run = RunContext(data.age_hours, bool(job.member), job.is_pattern, mentions)
                table = table_of(data, config)
                if is_only_use:
                    data.content = None
                parts.append(analyse_table(table, config, run, name))
        return combine_parts(job.config, parts)


def _check_formula(draw: Callable[[str, bool], object], formula: str) -> str:
    tex.check_formula(formula)
    draw(formula, False)
    return formula


class Report(Printable):
    def __init__(
        self, job: Job, draw_formula: Callable[[str, bool], object] = figures.formula, is_only_use: bool = False
    ) -> None:
        self.name, self.theme = job.name, job.theme
        self.analysed = analyse(job, is_only_use)
        self.job = structs.replace(
            job, inputs=[structs.replace(each, content=None, layout=None) for each in job.inputs]
        )
        self.status = self.analysed.status
        self.language, self.composers = language_of(job.config), {}
        with job.source.locating():
            relabel(self.analysed)
            for language in dict.fromkeys([ENGLISH, self.language]):
                with in_language(language):
                    self.composers[language] = Composer(
                        self.analysed, job.passages, partial(_check_formula, draw_formula)
                    )
        self.composer = self.composers[ENGLISH]
        self.warnings = [f"FAIL  {failure}" for failure in self.composer.failures()]

    def results(self) -> dict[str, Any]:
        return results_of(self.analysed)

    def _compose(self) -> Document:
        job, composer = self.job, self.composers[current()]
        is_of_column = job.config.by and not job.is_pattern
        subtitle = owned(plain(composer.names.of_any(job.config.by)), job.member) if is_of_column else job.member
        return composer.document(job.built, subtitle, None if job.past is None else (job.past, self.entry))

    def charts_in_full(self) -> dict[str, Chart]:
        """Return the charts that the report would have with `sections: full`."""
        with in_language(self.language):
            return charts_of(Composer(self.analysed, {}, str, is_full=True).document(self.job.built))

    def headline(self) -> list[str]:
        return self.composer.headline()

    def values(self) -> dict[str, str]:
        return named_values(self.analysed.names, self.composer.rounder)

    def rows(self) -> Iterator[tuple[str, dict[str, Any]]]:
        return (
            (f"{file_name(part.name)}-residuals" if part.name else "residuals", rows_of(part))
            for part in self.analysed.parts
        )

    @cached_property
    def entry(self) -> HistoryEntry:
        """Return this build's history entry. A member of `by` hashes only its rows, so others cannot change it."""
        hashes = [data.own_hash or part.audit.sha256 for data, part in zip(self.job.inputs, self.analysed.parts)]
        hashes += [
            part.audit.layout.sha256
            for data, part in zip(self.job.inputs, self.analysed.parts)
            if part.audit.layout and not data.own_hash
        ]
        settings = hashlib.sha256(settings_of(self.job.config, "").encode()).hexdigest()
        return HistoryEntry(
            self.job.built.timestamp(), " ".join(hashes), settings, self.status, key_figures(self.analysed)
        )

    def as_member(self) -> Member:
        failures, composer = "; ".join(self.composer.failures()), self.composers[self.language]
        with in_language(self.language):
            in_words, title = composer.failures_in_words(), composer.title
            names = [str(figure_name(each, composer.names)) for each in self.entry.figures]
        return Member(
            self.job.member or self.name,
            self.status,
            failures,
            why_in_words=in_words,
            figures=self.entry.figures,
            names=names,
            accepted=accepted_values(self.analysed, self.entry.figures),
            title=title,
            verdict=self.analysed.verdict,
            has_limits=bool(self.analysed.every_limit),
        )
