"""Other processes. Each has its own pipe, so that one which dies takes only its own work with it."""

import multiprocessing
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from multiprocessing.connection import wait
from types import ModuleType
from typing import Any, TypeVar

from ...errors import ReportError
from ...job import A, B, Executor, T

K = TypeVar("K")
DIED = "The process that was building this stopped without a result. The machine may have run out of memory."
_starting = threading.Lock()


def _serve(connection: Any, prepare: Callable[[], object]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    with suppress(ReportError, OSError):  # it comes again with the work, where it can be reported
        prepare()
    with suppress(EOFError, OSError):
        while True:
            function, arguments, has_more = connection.recv()
            rest = [cache(connection.recv)] if has_more else []
            try:
                reply: tuple[Any, Any] = function(*arguments, *rest), None
            except Exception as error:
                error.add_note(traceback.format_exc())
                reply = None, error
            for receive in rest:
                receive()  # even if the function failed first, or it would be taken for the next task
            connection.send(reply)


def _leave_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


@contextmanager
def _without_main() -> Iterator[None]:
    """A spawned process would first run the caller's script again, of which it needs nothing."""
    with _starting:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        method = multiprocessing.get_start_method(allow_none=True)  # spawning would settle it for the caller
        try:
            yield
        finally:
            sys.modules["__main__"] = main
            multiprocessing.set_start_method(method, force=True)


class Worker(Executor):
    def __init__(self, may_fork: bool, prepare: Callable[[], object] = object) -> None:
        context: Any = multiprocessing.get_context("fork" if may_fork and sys.platform == "linux" else "spawn")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, prepare), daemon=True)
        with _without_main():
            self.process.start()
        theirs.close()

    def start(self, function: Callable[..., T], *arguments: Any) -> Callable[[], T]:
        self._send((function, arguments, False))
        return self.result

    def call_early(self, function: Callable[[A, Callable[[], B]], T], first: A, second: Callable[[], B]) -> T:
        self._send((function, (first,), True))
        try:
            self._send(second())
        except BaseException:
            self.stop()  # it would wait for ever
            raise
        return self.result()

    def _send(self, message: object) -> None:
        with suppress(OSError):  # a dead worker shows when its result is asked for
            self.connection.send(message)

    def result(self) -> Any:
        try:
            value, error = self.connection.recv()
        except (EOFError, OSError):
            self.stop()
            raise ReportError(DIED) from None
        if error:
            raise error
        return value

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


Completed = Iterator[tuple[K, Callable[[], T]]]


def here(function: Callable[..., T], tasks: Iterable[tuple[K, tuple[Any, ...]]]) -> Completed[K, T]:
    return ((key, Executor().start(function, *arguments)) for key, arguments in tasks)


def in_workers(
    function: Callable[..., T], tasks: Iterable[tuple[K, tuple[Any, ...]]], count: int, may_fork: bool
) -> Completed[K, T]:
    """Each task's key as it finishes, with a function that gives its result or raises its error."""
    busy: dict[Any, tuple[Worker, K]] = {}
    started: list[Worker] = []
    pending = iter(tasks)

    def assign(worker: Worker | None) -> bool:
        for key, arguments in pending:
            if not (worker and worker.process.is_alive()):
                started.append(worker := Worker(may_fork))
            busy[worker.connection] = worker, key
            worker.start(function, *arguments)
            return True
        if worker:
            worker.stop()
        return False

    try:
        while len(busy) < count and assign(None):
            pass
        while busy:
            connection = wait(list(busy))[0]
            worker, key = busy[connection]
            outcome = _held(worker.result)
            del busy[connection]
            assign(worker)
            yield key, outcome
    finally:
        for worker in started:
            worker.stop()


def _held(result: Callable[[], T]) -> Callable[[], T]:
    """Fetches now, so that the worker can go on while its files are written."""
    try:
        value = result()
    except Exception as error:
        failure = error

        def fail() -> T:
            raise failure

        return fail
    return lambda: value
