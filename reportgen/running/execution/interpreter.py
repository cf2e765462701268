"""A worker in a new Python. One that multiprocessing spawned would first run the caller's script again."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

_START = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = pickle.load(sys.stdin.buffer); "
    "target, *arguments = pickle.load(sys.stdin.buffer); target(*arguments)"
)


def _handed_over(end: Any, pid: int) -> Callable[[], Any]:
    """Gives the function with which the child of that id opens this end of a pipe."""
    if sys.platform == "win32":
        from _winapi import FILE_GENERIC_READ, FILE_GENERIC_WRITE
        from multiprocessing.connection import rebuild_pipe_connection  # type: ignore[attr-defined]
        from multiprocessing.reduction import DupHandle

        # A pickled connection would wait in this process for the child to take it, and so outlive one that never does.
        handle = DupHandle(end.fileno(), FILE_GENERIC_READ | FILE_GENERIC_WRITE, pid)
        return partial(rebuild_pipe_connection, handle, True, True)
    return partial(Connection, end.fileno())


class Interpreter(subprocess.Popen[bytes]):
    """Calls `target` with the connection, a function that returns once this process is gone, and the arguments."""

    def __init__(self, target: Callable[..., None], connection: Any, *arguments: object) -> None:
        self._lifeline, watched = Pipe()
        ends: list[Any] = [connection, watched]
        super().__init__(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            pass_fds=[] if sys.platform == "win32" else [each.fileno() for each in ends],
        )
        assert self.stdin
        with watched, suppress(OSError), self.stdin:  # a dead worker shows when its result is asked for
            pickle.dump(list(map(os.fspath, sys.path)), self.stdin)
            pickle.dump((_run, target, [_handed_over(each, self.pid) for each in ends], *arguments), self.stdin)

    def is_alive(self) -> bool:
        return self.poll() is None

    def join(self) -> None:
        self.wait()
        self._lifeline.close()


def _run(target: Callable[..., None], ends: list[Callable[[], Any]], *arguments: object) -> None:
    connection, watched = (each() for each in ends)

    def wait_for_parent() -> None:
        with suppress(EOFError, OSError):
            watched.recv()

    target(connection, wait_for_parent, *arguments)
