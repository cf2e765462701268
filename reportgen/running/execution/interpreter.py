"""A worker in a new Python. One that multiprocessing spawned would first run the caller's script again."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.reduction import ForkingPickler
from typing import Any

_START = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = pickle.load(sys.stdin.buffer); "
    "target, *arguments = pickle.load(sys.stdin.buffer); target(*arguments)"
)


class _Inherited:
    """Unpickled as the connection whose descriptor the child was left."""

    def __init__(self, connection: Any) -> None:
        self.descriptor = connection.fileno()

    def __reduce__(self) -> tuple[Any, ...]:
        return Connection, (self.descriptor,)


class Interpreter(subprocess.Popen[bytes]):
    """Calls `target` with the connection, a function that returns once this process is gone, and the arguments."""

    def __init__(self, target: Callable[..., None], connection: Any, *arguments: object) -> None:
        self._lifeline, watched = Pipe()
        ends: list[Any] = [connection, watched]
        # On Windows a pickled connection carries its own handle.
        inherited = [] if sys.platform == "win32" else list(map(_Inherited, ends))
        super().__init__(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            pass_fds=[each.descriptor for each in inherited],
        )
        assert self.stdin
        with watched, suppress(OSError), self.stdin:  # a dead worker shows when its result is asked for
            pickle.dump(list(map(os.fspath, sys.path)), self.stdin)
            self.stdin.write(ForkingPickler.dumps((_run, target, *(inherited or ends), *arguments)))

    def is_alive(self) -> bool:
        return self.poll() is None

    def join(self) -> None:
        self.wait()
        self._lifeline.close()


def _run(target: Callable[..., None], connection: Any, watched: Any, *arguments: object) -> None:
    def wait_for_parent() -> None:
        with suppress(EOFError, OSError):
            watched.recv()

    target(connection, wait_for_parent, *arguments)
