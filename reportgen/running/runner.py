"""What `run` does: one report, a batch, or several configs."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from .. import figures
from ..job import Executor, Helpers
from ..writers import FORMATS
from .execution import startup
from .inputs import Inputs
from .plan import Options, Plan, build_time, plan_of
from .publishing.locking import turn
from .publishing.publish import Publisher, machine_fault

if TYPE_CHECKING:
    from ..build import Printable
    from .batch import Index, ProgressCallback


class RunResult(Struct):
    status: str
    headline: list[str]
    paths: list[Path]
    printable: "Callable[[], Printable]"
    outdated: list[Path]  # files of earlier builds that are still there
    warnings: list[str] = []  # lines of the headline that even a quiet run prints


def run_configs(configs: Sequence[Any], options: Options, inputs: Inputs, progress: "ProgressCallback") -> RunResult:
    try:
        if len(configs) > 1:
            return _several(configs, options, inputs, progress)
        return _one(configs[0], options, inputs, progress)
    except OSError as error:
        raise machine_fault(error) or error from None


def _one(config: Any, options: Options, inputs: Inputs, progress: "ProgressCallback") -> RunResult:
    plan = plan_of(config, options, inputs)
    with turn([plan.stem], options.say) as taken:
        plan, built = plan_of(config, options, inputs) if taken.has_waited else plan, build_time()
        publisher = Publisher(inputs, taken, options.force)
        if plan.is_batch:
            return _batch(plan, options, publisher, built, progress)
        return _single(plan, options, publisher, built)


@contextmanager
def _helper(prepare: Callable[[], object]) -> Iterator[Executor]:
    from .execution.workers import Worker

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


def _single(plan: Plan, options: Options, publisher: Publisher, built: datetime) -> RunResult:
    with _helpers(plan.formats, options) as helpers:
        from ..build import Report
        from .batch import executed, members_for, put_in_place, with_past

        job = with_past(members_for(plan, built, publisher).only(), plan, publisher)
        if options.cluster:
            (remote,) = (result() for _, result in executed(iter([(None, (job, plan.formats))]), options))
            paths = put_in_place(plan, plan.name, "", remote.files, lambda: remote.entry, publisher)
            return RunResult(remote.member.status, remote.headline, paths, lambda: Report(job), publisher.outdated())
        report = Report(job, helpers.drawing)
        job.inputs.clear()  # a large file's bytes are no longer needed
        paths = put_in_place(plan, plan.name, "", report.files(plan.formats, helpers), lambda: report.entry, publisher)
        return RunResult(report.status, report.headline(), paths, lambda: report, publisher.outdated())


def _batch(
    plan: Plan, options: Options, publisher: Publisher, built: datetime, progress: "ProgressCallback"
) -> RunResult:
    if options.may_fork:
        startup.skip_unused_parts()
    from .batch import Batch, members_for

    batch = Batch([members_for(plan, built, publisher)], options, publisher, progress)
    batch.run()
    index, paths = batch.publish_index(0)
    if batch.bug:
        raise batch.bug
    return _indexed(index, paths, publisher.outdated())


def _several(configs: Sequence[Path], options: Options, inputs: Inputs, progress: "ProgressCallback") -> RunResult:
    from .multi_config import build_several

    return _indexed(*build_several(configs, options, inputs, progress))


def _indexed(index: "Index", paths: list[Path], outdated: list[Path]) -> RunResult:
    return RunResult(index.status, index.headline(), paths, lambda: index, outdated, index.warnings)
