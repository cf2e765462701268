"""reportgen run"""

import logging
import os
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ..config.load import setting
from ..errors import EXIT_STATUS, ReportError
from ..running.inputs import Inputs
from ..running.plan import Options
from ..running.runner import Finished, run_configs
from ..text import printable

if TYPE_CHECKING:
    from ..sections.index import Member

BAR_WIDTH = 30
SECONDS_BETWEEN_LINES = 5
SECONDS_BETWEEN_LOOKS = 0.25


class Progress:
    """A bar on a terminal, and a line now and then in a log. Trouble always gets a line."""

    def __init__(self, is_quiet: bool) -> None:
        self.is_quiet, self.is_terminal = is_quiet, bool(sys.stderr and sys.stderr.isatty()) and not is_quiet
        self.last_line = time.monotonic()

    def __call__(self, done: int, total: int, member: "Member") -> None:
        self.clear()
        if member.status != "passed":
            print(
                printable(f"{'error' if member.status == 'error' else 'FAIL'}: {member.name}: {member.why}"),
                file=sys.stderr,
            )
        if self.is_terminal:
            print(
                f"[{'#' * (BAR_WIDTH * done // total):<{BAR_WIDTH}}] {done:,} of {total:,}",
                end="",
                file=sys.stderr,
                flush=True,
            )
        elif not self.is_quiet and (done == total or time.monotonic() - self.last_line > SECONDS_BETWEEN_LINES):
            print(f"{done:,} of {total:,} reports done", file=sys.stderr)
            self.last_line = time.monotonic()

    def clear(self) -> None:
        if self.is_terminal:
            print(f"\r{'':{BAR_WIDTH + 24}}\r", end="", file=sys.stderr, flush=True)


def main(arguments: Namespace) -> int:
    formats = [each.strip() for listed in arguments.format for each in listed.split(",")]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    settings = list(map(setting, arguments.set))
    options = Options(
        arguments.output,
        formats,
        arguments.data,
        settings,
        arguments.jobs or cores,
        arguments.cluster,
        arguments.owns_process,
    )
    with _tidy_libraries() if arguments.owns_process else nullcontext():
        if not arguments.watch:
            return _once(arguments, options, Inputs())
        # The libraries stay loaded here between builds, which beats loading them in helpers each time.
        options.may_fork = False
        options.jobs = arguments.jobs or 1
        _watch(arguments, options)
    return 0


@contextmanager
def _tidy_libraries() -> Iterator[None]:
    """They stay silent, and their temporary files go with the run even if a worker is killed."""
    logging.getLogger().addHandler(logging.NullHandler())
    with tempfile.TemporaryDirectory(prefix="reportgen-", ignore_cleanup_errors=True) as folder:
        tempfile.tempdir = os.environ["TMPDIR"] = folder
        yield


def _once(arguments: Namespace, options: Options, inputs: Inputs) -> int:
    progress = Progress(arguments.quiet)
    try:
        finished = run_configs(arguments.configs, options, inputs, progress)
    finally:
        progress.clear()
    with suppress(BrokenPipeError):
        _tell(finished, arguments.quiet)
    if arguments.open:
        _open(finished.paths)
        arguments.open = False
    return EXIT_STATUS[finished.status]


def _tell(finished: Finished, is_quiet: bool) -> None:
    if is_quiet:
        print(*(f"{line}\n" for line in finished.headline if line.startswith("FAIL")), sep="", end="", file=sys.stderr)
        return
    shown = [
        path.parent if path.parent.name.endswith(("-csv", "-tex", "-figures")) else path for path in finished.paths
    ]
    print(
        *map(printable, [*finished.headline, *(f"Wrote {os.path.normpath(path)}" for path in dict.fromkeys(shown))]),
        sep="\n",
        flush=True,
    )


def _open(paths: list[Path]) -> None:
    import webbrowser

    pages = [path for suffix in (".html", ".pdf", ".docx") for path in paths if path.suffix == suffix] or paths
    if pages and not webbrowser.open(pages[0].resolve().as_uri()):
        print(f"No program was found to open {pages[0]}.", file=sys.stderr)


def _watch(arguments: Namespace, options: Options) -> None:
    with suppress(KeyboardInterrupt):
        while True:
            inputs = Inputs()
            try:
                _once(arguments, options, inputs)
            except ReportError as error:
                print(f"error: {error}", file=sys.stderr)
            inputs.settle()
            print("Watching for changes; Ctrl-C stops.", file=sys.stderr, flush=True)
            while not inputs.have_changed():
                time.sleep(SECONDS_BETWEEN_LOOKS)
            time.sleep(SECONDS_BETWEEN_LOOKS)  # lets the editor finish writing
