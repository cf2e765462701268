"""Where the work runs: one report's slow steps in helper processes, or many reports here, in a pool or on a cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from ... import figures
from ...config.schema import OutputKeys
from ...writers import FORMATS, pdf
from ...writers.backend import Backend
from ..plan import Options
from . import Completed, K, T, startup

if TYPE_CHECKING:
    from .workers import Executor


def as_completed(
    function: Callable[..., T], tasks: Iterable[tuple[K, tuple[Any, ...]]], options: Options
) -> Completed[K, T]:
    """Calls `function` with each task's arguments. Tasks are taken only as there is room for them."""
    if options.cluster:
        from .cluster import on_cluster

        return on_cluster(function, tasks, options.cluster, options.log)
    if options.jobs > 1:
        from .workers import in_workers

        return in_workers(function, tasks, options.jobs, options.may_fork)
    return ((key, partial(function, *arguments)) for key, arguments in tasks)


@contextmanager
def parallel_backend(output: OutputKeys, options: Options) -> Iterator[Backend]:
    """WeasyPrint and matplotlib each load in another process if a core is free, while this one reads and analyses.

    Enter it before the analysis is imported, so that the imports overlap. The typesetter starts before NumPy loads;
    the process that draws starts just after, since matplotlib needs NumPy too.
    """
    backend, formats = Backend(), output.formats
    spare = options.jobs - 1 if options.may_fork and sys.platform == "linux" and not options.cluster else 0
    with ExitStack() as stack:
        if spare and "pdf" in formats and output.typesetter != "typst":
            executor = stack.enter_context(_forked(startup.prepare_typesetting))
            backend.start_pdf = partial(executor.submit_with_deferred, pdf.to_pdf)
            spare -= 1
        if spare and any(FORMATS[each].images for each in formats if each != "json"):
            import numpy  # noqa: F401

            executor = stack.enter_context(_forked(figures.prepare))
            backend.formula = partial(executor.call, figures.formula)
            backend.outline = partial(executor.call, figures.outline)
            backend.start_artwork = partial(executor.submit, figures.artwork)
        yield backend


def _forked(initializer: Callable[[], object]) -> "closing[Executor]":
    from .workers import Executor

    return closing(Executor(may_fork=True, initializer=initializer))
