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
from .publish import machine_fault, publish
from .turns import turn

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
    try:
        if len(configs) > 1:
            return _several(configs, options, inputs, progress)
        return _one(configs[0], options, inputs, progress)
    except OSError as error:
        raise machine_fault(error) or error from None


def _one(config: Any, options: Options, inputs: Inputs, progress: "Progress") -> Finished:
    plan = plan_of(config, options, inputs)
    with turn(plan.directory / plan.name, options.say) as has_waited:
        plan, built = plan_of(config, options, inputs) if has_waited else plan, build_time()
        if plan.is_batch:
            return _batch(plan, options, inputs, built, progress)
        return _single(plan, options, inputs, built)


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
    """WeasyPrint and matplotlib each load in another process if a core is free, while this one reads and analyses."""
    helpers = Helpers()
    spare = options.jobs - 1 if options.may_fork and sys.platform == "linux" and not options.cluster else 0
    with ExitStack() as stack:
        if spare and "pdf" in formats:
            helpers.typesetting = stack.enter_context(_helper(startup.prepare_typesetting))
            spare -= 1
        if options.may_fork:
            startup.skip_unused_parts()
        if spare and any(FORMATS[each].images for each in formats if each != "json"):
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
    if options.may_fork:
        startup.skip_unused_parts()
    from .batch import Batch, index_of
    from .members import Members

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


def _several(configs: Sequence[Path], options: Options, inputs: Inputs, progress: "Progress") -> Finished:
    def planned() -> tuple[dict[Path, Plan | ReportError], Path]:
        found: dict[Path, Plan | ReportError] = {}
        for path in configs:
            try:
                found[path] = plan_of(path, options, inputs)
            except ReportError as error:
                found[path] = error
        plans = [each for each in found.values() if isinstance(each, Plan)]
        directory = options.output or (plans[0].directory if plans else configs[0].parent / "output")
        refuse_clashes(plans, directory)
        return found, directory

    plans, directory = planned()
    with turn(directory / INDEX, options.say) as has_waited:
        return _together(planned()[0] if has_waited else plans, directory, options, inputs, progress)


def _together(
    plans: dict[Path, Plan | ReportError], directory: Path, options: Options, inputs: Inputs, progress: "Progress"
) -> Finished:
    from ..config.schema import Config
    from .batch import Batch, Index, index_of, linked
    from .members import Members, failed_member, names_of

    built, names = build_time(), names_of(list(plans))
    sources: dict[Path, Members] = {}
    listed: list[Member] = []

    def failed(path: Path, error: ReportError) -> None:
        listed.append(failed_member(names[path], error, path.parent))
        options.say(f"error: {names[path]}: {error}")

    for path, plan in plans.items():
        try:
            if isinstance(plan, ReportError):
                raise plan
            sources[path] = Members(plan, inputs, built)
        except ReportError as error:
            failed(path, error)
    batch = Batch(list(sources.values()), options, inputs, progress)
    batch.run()
    for owner, ((path, source), found) in enumerate(zip(sources.items(), batch.found)):
        plan = source.plan
        try:
            if owner in batch.stopped:
                raise batch.stopped[owner]
            if plan.is_batch:
                own = index_of(source, found)
                batch.paths += publish(plan.directory, own.files(plan.formats), inputs.resolved)
                found = [linked(own.as_member(), plan.name, plan.formats)]
            listed.append(structs.replace(_seen_from(directory, plan.directory, found[0]), name=names[path]))
        except ReportError as error:
            failed(path, error)
    # Every format that the index may have had before, so that none is left to tell an older story.
    usual = Config().output.formats
    formats = [each for each in options.formats if each in ("json", *FORMATS)] or [
        each
        for each in usual
        if any(each in source.plan.formats for source in sources.values())
        or not sources
        or (len(sources) < len(plans) and (directory / f"{INDEX}.{each}").exists())
    ]
    look = Look(batch.sources[0].plan.config.output.paper) if sources else Look()
    index = Index(INDEX, "Reports", Config(), look, built, sorted(listed, key=lambda each: each.name))
    paths = publish(directory, index.files(formats or ["html"]), inputs.resolved)
    if batch.bug:
        raise batch.bug
    return Finished(index.status, index.headline(), [*paths, *batch.paths], lambda: index)


def _seen_from(directory: Path, own: Path, member: "Member") -> "Member":
    try:
        way = Path(os.path.relpath(own.resolve(), directory.resolve()))
    except ValueError:  # on another Windows drive
        way = own.resolve()
    page, results = (name and (way / name).as_posix() for name in (member.page, member.results))
    return structs.replace(member, page=page, results=results)
