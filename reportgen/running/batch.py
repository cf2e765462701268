"""Build many reports and their index. A report that fails does not stop the rest."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct, structs

from ..analysis.diagnostics.verdicts import worst_of
from ..analysis.export import SCHEMA
from ..analysis.key_figures import HistoryEntry
from ..build import Printable, Report
from ..config.schema import Config
from ..document.catalogue import in_language, language_of
from ..document.language import tr
from ..document.nodes import Document
from ..document.rounding import Rounder
from ..errors import ReportError
from ..job import Job
from ..sections.batch.index import Member, Note, index_document, missing_note, tally
from ..sections.phrasing.names import Names
from ..writers import Backend, Files, Theme, pdf
from .execution.dispatch import as_completed, preload
from .members import JobSource, failed_member
from .plan import Options, Plan
from .publishing.provenance import earlier_members
from .publishing.publish import Publisher, as_resource_error

WEASYPRINT_SECONDS = 0.7  # for a usual report, on one core
MIN_SECONDS_FOR_TIP = 10
ProgressCallback = Callable[[int, int, Member], None]  # It takes the count done, the total and the latest member.
STATUSES = ("passed", "failed", "error")


class BuildOutput(Struct):
    member: Member
    files: Files
    entry: HistoryEntry
    headline: list[str]
    warnings: list[str]


def build(job: Job, formats: Sequence[str]) -> BuildOutput:
    """Build one report. This is the function that every worker runs, here or on a cluster."""
    try:
        report = Report(job)
        return BuildOutput(report.as_member(), report.files(formats), report.entry, report.headline(), report.warnings)
    except (MemoryError, OSError) as error:
        raise as_resource_error(error) or error from None


class Index(Printable):
    def __init__(
        self,
        *,
        name: str,
        title: Note,
        config: Config,
        theme: Theme,
        built: datetime,
        members: list[Member],
        notes: Sequence[Note] = (),
    ) -> None:
        self.name, self.theme, self.members, self.notes = name, theme, members, list(notes)
        self.missing: list[str] = []  # The last build had these members, and this one does not.
        self.warnings = []
        self.warned: list[Note] = []
        self.title, self.config, self.built, self.language = title, config, built, language_of(config)
        self.status = max((each.status for each in members), key=STATUSES.index)

    def results(self) -> dict[str, Any]:
        reports = [
            {
                "name": each.name,
                "status": each.status,
                "verdict": None if each.status == "error" else each.verdict,
                "results": each.results or None,
                "error": each.why if each.status == "error" else None,
            }
            for each in self.members
        ]
        notes = [note() for note in self.notes]
        extras = {name: each for name, each in {"notes": notes, "missing": self.missing}.items() if each}
        return {"schema": SCHEMA, "status": self.status, "reports": reports} | extras

    def warn(self, note: Note) -> None:
        self.notes.append(note)
        self.warned.append(note)
        self.warnings.append(note())

    def publish(self, directory: Path, formats: Sequence[str], publisher: Publisher) -> list[Path]:
        stem, names = directory / self.name, dict.fromkeys(each.name for each in self.members)
        self.missing = [name for name in earlier_members(stem) if name not in names]
        if self.missing:
            self.warn(partial(missing_note, self.missing))
        return publisher.publish(stem, self.files(formats), list(names))

    def _compose(self) -> Document:
        return index_document(
            self.title(), self.config.author, self.built, self.members, Rounder(self.config.output.rounding), self.notes
        )

    def files(self, formats: Sequence[str], backend: Backend | None = None, name: str = "") -> Files:
        try:
            return super().files(formats, backend, name)
        except ReportError:
            # The user's template may ask for a report's values, or be the very fault that the index must tell of.
            self.theme = self.theme.bare()
            return super().files(formats, backend, name)

    def headline(self) -> list[str]:
        return [tally(self.members), *(note() for note in self.notes)]

    def as_member(self) -> Member:
        verdict = worst_of(each.verdict for each in self.members)
        has_limits = any(each.has_limits for each in self.members)
        with in_language(self.language):
            in_words = " ".join(self.headline())
        why = " ".join(self.headline())
        return Member(self.name, self.status, why, in_words, verdict=verdict, has_limits=has_limits, is_batch=True)


def index_of(source: JobSource, members: list[Member]) -> Index:
    plan = source.plan

    def title() -> str:
        titles = {each.title for each in members if each.title}
        name = plan.config.title or (titles.pop() if len(titles) == 1 else plan.name)
        if plan.config.title or not plan.config.by:
            return name
        return tr("{name}, by {column}", name=name, column=Names(plan.config).of_any(plan.config.by))

    return Index(
        name=plan.name,
        title=title,
        config=plan.config,
        theme=source.prototype.theme,
        built=source.built,
        members=members,
        notes=source.notes,
    )


def with_links(member: Member, stem: str, formats: Sequence[str]) -> Member:
    page = next((f"{stem}.{each}" for each in ("html", "pdf", "docx") if each in formats), "")
    return structs.replace(member, page=page, results=f"{stem}.json" if "json" in formats else "")


def with_history(job: Job, plan: Plan, publisher: Publisher) -> Job:
    return structs.replace(job, past=publisher.history(plan.stem).past(job.member)) if plan.config.history else job


def publish_report(
    plan: Plan, files: Files, entry: Callable[[], HistoryEntry], publisher: Publisher, key: "TaskKey | None" = None
) -> list[Path]:
    """Write a report's files, and add to its history if it keeps one. Only a task of a Batch has a `key`."""
    stem, member, position = (key.stem, key.member, key.position) if key else ("", "", 0)
    recording = publisher.history(plan.stem).recording(member, entry(), position) if plan.config.history else None
    return publisher.publish(plan.stem / stem if member else plan.stem, files, [], recording)


def job_source_for(plan: Plan, built: datetime, publisher: Publisher) -> JobSource:
    source = JobSource(plan, publisher.inputs, built)
    if plan.is_batch or earlier_members(plan.stem):
        publisher.add_member_folder(plan.stem)
    # What a user's template makes is known only once it is rendered.
    if plan.is_batch and not source.prototype.theme.templates:
        publisher.check_ahead(plan.stem, plan.formats)
    return source


class TaskKey(NamedTuple):
    """A TaskKey says where a task's result belongs."""

    plan_number: int
    position: int
    stem: str
    member: str


class Batch:
    """A Batch builds every plan's members as one stream of tasks. `members` has a list for each plan, in order."""

    def __init__(
        self, sources: Sequence[JobSource], options: Options, publisher: Publisher, progress: ProgressCallback
    ) -> None:
        self.sources, self.options, self.publisher, self.progress = sources, options, publisher, progress
        self.members: list[list[Member]] = [[] for _ in sources]
        self.stopped: dict[int, ReportError] = {}  # These plans failed as a whole.
        self.bug: Exception | None = None
        self.paths: list[Path] = []
        self.done = 0
        self._open: set[TaskKey] = set()

    def run(self) -> None:
        preload([(each.plan.formats, each.prototype.theme) for each in self.sources], self.options.may_fork)
        self._suggest_typst()
        tasks = self._tasks()
        try:
            with closing(as_completed(build, tasks, self.options)) as finished:
                for key, result in finished:
                    self._take(key, result)
        except ReportError as error:
            if not self.done:
                raise
            # The cluster was lost. Fail the remaining tasks, since the old index would be untrue of the new members.
            deque(tasks, maxlen=0)
            for key in sorted(self._open):
                self._fail(key, error)

    def _suggest_typst(self) -> None:
        """Say what Typst would save, if WeasyPrint is only the default and will take long."""
        free = (
            each
            for each in self.sources
            if not (each.prototype.theme.needs_weasyprint or each.prototype.theme.typesetter)
        )
        count = sum(each.count for each in free if "pdf" in each.plan.formats)
        seconds = count * WEASYPRINT_SECONDS / self.options.jobs
        if seconds > MIN_SECONDS_FOR_TIP and not self.options.cluster and pdf.load():
            self.options.tip(
                f"These PDFs will take about {seconds:.0f} s. With typesetter: typst under output, they would take "
                "about a sixth of that."
            )

    def publish_index(self, plan_number: int) -> tuple[Index, list[Path]]:
        """Write the index of one plan's members, or raise the error that stopped that plan."""
        if plan_number in self.stopped:
            raise self.stopped[plan_number]
        source = self.sources[plan_number]
        index = index_of(source, self.members[plan_number])
        return index, index.publish(source.plan.directory, source.plan.formats, self.publisher)

    def _take(self, key: TaskKey, result: Callable[[], BuildOutput]) -> None:
        plan = self.sources[key.plan_number].plan
        try:
            built = result()
            paths = publish_report(plan, built.files, lambda: built.entry, self.publisher, key)
        except ReportError as error:
            self._fail(key, error)
        except Exception as error:
            self.bug = error
            self._fail(key, ReportError(f"A bug in reportgen stopped this report: {error!r}"))
        else:
            self.paths += [] if key.member else paths
            stem = f"{plan.name}/{key.stem}" if key.member else key.stem
            self._finish(key, with_links(built.member, stem, plan.formats))

    def _fail(self, key: TaskKey, error: ReportError) -> None:
        self._finish(key, failed_member(key.member or key.stem, error, self.sources[key.plan_number].plan.folder))

    def _finish(self, key: TaskKey, member: Member) -> None:
        self._open.discard(key)
        self.members[key.plan_number][key.position] = member
        self.done += 1
        if key.member and len(self.sources) > 1:
            member = structs.replace(member, name=f"{self.sources[key.plan_number].plan.name}/{member.name}")
        self.progress(self.done, sum(each.count for each in self.sources), member)

    def _tasks(self) -> Iterator[tuple[TaskKey, tuple[Any, ...]]]:
        for plan_number, source in enumerate(self.sources):
            try:
                for position, job in enumerate(source):
                    self.members[plan_number].append(Member("", "error"))
                    if isinstance(job, Member):
                        self._finish(TaskKey(plan_number, position, "", job.name), job)
                        continue
                    self._open.add(key := TaskKey(plan_number, position, job.name, job.member))
                    try:
                        arguments = with_history(job, source.plan, self.publisher), source.plan.formats
                    except ReportError as error:
                        self._fail(key, error)
                    else:
                        yield key, arguments
            except ReportError as error:
                self.stopped[plan_number] = error
                source.count = len(self.members[plan_number])
