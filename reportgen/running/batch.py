"""Builds many reports and their index. One that fails does not stop the rest."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec import Struct, structs

from .. import figures
from ..analysis.key_figures import Entry
from ..analysis.results import SCHEMA
from ..build import Printable, Report
from ..config.schema import Config
from ..document.nodes import Document
from ..document.rounding import Rounder
from ..errors import ReportError
from ..job import Job
from ..sections.index import Member, index_document, tally
from ..writers import FORMATS, Files, Look
from .inputs import Inputs
from .members import Members
from .plan import Options, Plan
from .publish import publish
from .workers import Finished, here, in_workers

Progress = Callable[[int, int, Member], None]  # done, in all, and the latest
STATUSES = ("passed", "failed", "error")


class Built(Struct):
    member: Member
    files: Files
    entry: Entry
    headline: list[str]


def build(job: Job, formats: Sequence[str]) -> Built:
    """The function that every worker runs, here or on a cluster."""
    try:
        report = Report(job)
        return Built(report.as_member(), report.files(formats), report.entry, report.headline())
    except MemoryError:
        raise ReportError("The machine ran out of memory.") from None


class Index(Printable):
    def __init__(
        self,
        name: str,
        title: str,
        config: Config,
        look: Look,
        built: datetime,
        members: list[Member],
        notes: Sequence[str] = (),
    ) -> None:
        self.name, self.look, self.members, self.notes = name, look, members, notes
        self.title, self.config, self.built = title, config, built
        self.status = max((each.status for each in members), key=STATUSES.index)

    def results(self) -> dict[str, Any]:
        reports = [
            {
                "name": each.name,
                "status": each.status,
                "results": each.results or None,
                "error": each.why if each.status == "error" else None,
            }
            for each in self.members
        ]
        return {"schema": SCHEMA, "status": self.status, "reports": reports} | (
            {"notes": self.notes} if self.notes else {}
        )

    def document(self) -> Document:
        return index_document(
            self.title, self.config.author, self.built, self.members, Rounder(self.config.output.rounding), self.notes
        )

    def headline(self) -> list[str]:
        return [tally(self.members), *self.notes]

    def as_member(self) -> Member:
        concerns, has_limits = (
            sum(each.concerns for each in self.members),
            any(each.has_limits for each in self.members),
        )
        return Member(self.name, self.status, tally(self.members), [], concerns, has_limits)


def index_of(members: Members, found: list[Member]) -> Index:
    plan = members.plan
    title = plan.config.title or (f"{plan.name}, by {plan.config.by}" if plan.config.by else plan.name)
    return Index(plan.name, title, plan.config, members.blank.look, members.built, found, members.notes)


def linked(member: Member, stem: str, formats: Sequence[str]) -> Member:
    page = next((f"{stem}.{each}" for each in ("html", "pdf", "docx") if each in formats), "")
    return structs.replace(member, page=page, results=f"{stem}.json" * ("json" in formats))


def with_past(job: Job, plan: Plan) -> Job:
    if not plan.config.history:
        return job
    from .history import History

    return structs.replace(job, past=History(plan.directory, plan.name).past(job.member))


def put_in_place(plan: Plan, member: str, files: Files, entry: Callable[[], Entry], inputs: Inputs) -> list[Path]:
    def record() -> None:
        from .history import History

        History(plan.directory, plan.name).record(member, entry())

    return publish(
        plan.directory / plan.name if member else plan.directory,
        files,
        inputs.resolved,
        record if plan.config.history else None,
    )


def executed(tasks: Iterator[tuple[Any, tuple[Any, ...]]], options: Options) -> Finished[Any, Built]:
    if options.cluster:
        from .cluster import on_cluster

        return on_cluster(build, tasks, options.cluster)
    return in_workers(build, tasks, options.jobs, options.may_fork) if options.jobs > 1 else here(build, tasks)


def load_libraries(formats: set[str]) -> None:
    """Before the workers start, so that they share the work and a missing library is one error."""
    if any(FORMATS[each].images for each in formats - {"json"}):
        figures.prepare()
    if formats & {"html", "pdf"}:
        from ..writers import html

        html.prepare(Look())
    if "pdf" in formats:
        from ..writers import pdf

        pdf.load()


class Batch:
    """Every plan's members in one stream of work. `found` has a list for each plan, in the members' order."""

    def __init__(self, sources: Sequence[Members], options: Options, inputs: Inputs, progress: Progress) -> None:
        self.sources, self.options, self.inputs, self.progress = sources, options, inputs, progress
        self.found: list[list[Member]] = [[] for _ in sources]
        self.stopped: dict[int, ReportError] = {}  # plans that failed as a whole
        self.bug: Exception | None = None
        self.paths: list[Path] = []
        self.done = 0

    def run(self) -> None:
        load_libraries({each for source in self.sources for each in source.plan.formats})
        with closing(executed(self._tasks(), self.options)) as finished:  # type: ignore[type-var]
            for (owner, at, stem, member), result in finished:
                plan = self.sources[owner].plan
                try:
                    built = result()
                    paths = put_in_place(plan, member, built.files, lambda: built.entry, self.inputs)  # noqa: B023
                    self.paths += [] if member else paths
                    outcome = linked(built.member, f"{plan.name}/{stem}" if member else stem, plan.formats)
                except ReportError as error:
                    outcome = Member(member or stem, "error", str(error))
                except Exception as error:
                    self.bug, outcome = (
                        error,
                        Member(member or stem, "error", f"A bug in reportgen stopped this report: {error!r}"),
                    )
                self._finish(owner, at, outcome)

    def _finish(self, owner: int, at: int, member: Member) -> None:
        self.found[owner][at] = member
        self.done += 1
        self.progress(self.done, sum(each.count for each in self.sources), member)

    def _tasks(self) -> Iterator[tuple[Any, tuple[Any, ...]]]:
        for owner, source in enumerate(self.sources):
            try:
                for at, job in enumerate(source):
                    self.found[owner].append(Member("", "error"))
                    if isinstance(job, Member):
                        self._finish(owner, at, job)
                    else:
                        yield (owner, at, job.name, job.member), (with_past(job, source.plan), source.plan.formats)
            except ReportError as error:
                self.stopped[owner] = error
