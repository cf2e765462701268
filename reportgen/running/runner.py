"""What `run` does: one report, a batch, or several configs."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, structs

from .. import figures
from ..errors import ReportError
from ..job import Hand, Helpers
from ..writers import FORMATS, Look
from . import startup
from .inputs import Inputs
from .plan import INDEX, Options, Plan, build_time, plan_of, refuse_clashes

if TYPE_CHECKING:
    from ..build import Printable
    from ..sections.index import Member
    from .batch import Progress


class Finished(Struct):
    status: str
    headline: list[str]
    paths: list[Path]
    printable: "Callable[[], Printable]"


def run_configs(configs: Sequence[Any], options: Options, inputs: Inputs, progress: "Progress") -> Finished:
    built = build_time()
    if len(configs) > 1:
        return _several(configs, options, inputs, built, progress)
    plan = plan_of(configs[0], options, inputs)
    return _batch(plan, options, inputs, built, progress) if plan.is_batch else _single(plan, options, inputs, built)


@contextmanager
def _helper(prepare: Callable[[], object]) -> Iterator[Hand]:
    from .workers import Worker

    worker = Worker(True, prepare)
    try:
        yield worker
    finally:
        worker.stop()


@contextmanager
def _helpers(formats: Sequence[str], options: Options) -> Iterator[Helpers]:
    """matplotlib and WeasyPrint load in other processes, while this one reads and analyses."""
    helpers = Helpers()
    with ExitStack() as stack:
        has_help = options.may_fork and options.jobs > 1 and sys.platform == "linux" and not options.cluster
        if has_help and "pdf" in formats:
            helpers.typesetting = stack.enter_context(_helper(startup.prepare_typesetting))
        if options.may_fork:
            startup.load_numpy()
        if has_help and any(FORMATS[each].images for each in formats if each != "json"):
            helpers.drawing = stack.enter_context(_helper(figures.prepare))
        yield helpers


def _single(plan: Plan, options: Options, inputs: Inputs, built: datetime) -> Finished:
    with _helpers(plan.formats, options) as helpers:
        from ..build import Report
        from .batch import executed, put_in_place, with_past
        from .members import Members

        job = with_past(Members(plan, inputs, built).only(), plan)
        if options.cluster:
            (remote,) = (result() for _, result in executed(iter([(None, (job, plan.formats))]), options))
            paths = put_in_place(plan, "", remote.files, lambda: remote.entry, inputs)
            return Finished(remote.member.status, remote.headline, paths, lambda: Report(job))
        report = Report(job)
        job.inputs.clear()  # a large file's bytes are no longer needed
        paths = put_in_place(plan, "", report.files(plan.formats, helpers), lambda: report.entry, inputs)
        return Finished(report.status, report.headline(), paths, lambda: report)


def _batch(plan: Plan, options: Options, inputs: Inputs, built: datetime, progress: "Progress") -> Finished:
    from .batch import Batch, index_of
    from .members import Members
    from .publish import publish

    members = Members(plan, inputs, built)
    batch = Batch([members], options, inputs, progress)
    batch.run()
    for error in batch.stopped.values():
        raise error
    index = index_of(members, batch.found[0])
    paths = publish(plan.directory, index.files(plan.formats), inputs.resolved)
    if batch.bug:
        raise batch.bug
    return Finished(index.status, index.headline(), paths, lambda: index)


def _several(
    configs: Sequence[Path], options: Options, inputs: Inputs, built: datetime, progress: "Progress"
) -> Finished:
    from ..config.schema import Config
    from ..sections.index import Member
    from .batch import Batch, Index, index_of, linked
    from .members import Members
    from .publish import publish

    plans, sources, listed = [], [], []

    def failed(name: str, error: ReportError) -> None:
        listed.append(Member(name, "error", str(error)))
        progress(0, len(configs), listed[-1])

    for path in configs:
        try:
            plans.append(plan_of(path, options, inputs))
            sources.append(Members(plans[-1], inputs, built))
        except ReportError as error:
            failed(path.stem, error)
    directory = options.output or (plans[0].directory if plans else configs[0].parent / "output")
    refuse_clashes(plans, directory)
    batch = Batch(sources, options, inputs, progress)
    batch.run()
    for owner, (source, found) in enumerate(zip(sources, batch.found)):
        plan = source.plan
        try:
            if owner in batch.stopped:
                raise batch.stopped[owner]
            if plan.is_batch:
                own = index_of(source, found)
                batch.paths += publish(plan.directory, own.files(plan.formats), inputs.resolved)
                found = [linked(own.as_member(), plan.name, plan.formats)]
            listed.append(_seen_from(directory, plan.directory, found[0]))
        except ReportError as error:
            failed(plan.name, error)
    formats = [each for each in Config().output.formats if not plans or any(each in plan.formats for plan in plans)]
    index = Index(
        INDEX,
        "Reports",
        Config(),
        Look(plans[0].config.output.paper) if plans else Look(),
        built,
        sorted(listed, key=lambda each: each.name),
    )
    paths = publish(directory, index.files(options.formats or formats or ["html"]), inputs.resolved)
    if batch.bug:
        raise batch.bug
    return Finished(index.status, index.headline(), [*paths, *batch.paths], lambda: index)


def _seen_from(directory: Path, own: Path, member: "Member") -> "Member":
    page, results = (
        name and Path(os.path.relpath(own / name, directory)).as_posix() for name in (member.page, member.results)
    )
    return structs.replace(member, page=page, results=results)
