"""Runs of one report take turns, so that a slow run never puts older data over a later run's."""

import errno
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import ReportError

MOST_MINUTES_WAITED = 60
SECONDS_BETWEEN_TRIES = 0.1


@contextmanager
def turn(stem: Path, say: Callable[[str], object]) -> Iterator[bool]:
    """Gives whether it had to wait. The system frees a killed run's lock, so a file left behind blocks nobody."""
    path = stem.with_name(f".{stem.name}.lock")
    new_folders = [each for each in path.parents if not os.path.exists(each)]  # noqa: PTH110
    deadline, has_waited, handle = time.monotonic() + 60 * MOST_MINUTES_WAITED, False, None
    try:
        # Without locks the run goes ahead; a folder that cannot be written is reported when the files are.
        with suppress(OSError):
            while (handle := _locked(path)) is None:
                if time.monotonic() > deadline:
                    raise ReportError(
                        f"Another run has been building {stem} for over {MOST_MINUTES_WAITED} minutes. Let it "
                        "finish, or stop it."
                    )
                if not has_waited:
                    say(f"Waiting for another run that is building {stem}.")
                has_waited = True
                time.sleep(SECONDS_BETWEEN_TRIES)
        yield has_waited
    finally:
        if handle is not None:
            _release(path, handle)
        with suppress(OSError):
            for folder in new_folders:
                folder.rmdir()  # only if the build failed and left it empty


def _locked(path: Path) -> int | None:
    """The open file, or None if another run holds it."""
    for _ in range(3):  # its last holder removes the file, and perhaps the folder, at any moment
        with suppress(FileNotFoundError):
            path.parent.mkdir(parents=True, exist_ok=True)
            handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
            try:
                _lock(handle)
                if os.path.samestat(os.fstat(handle), path.stat()):
                    return handle
            except OSError as error:
                if error.errno not in (errno.EAGAIN, errno.EACCES, errno.ENOENT):
                    _release(path, handle)
                    raise
            os.close(handle)
            return None
    raise FileNotFoundError(path)


if sys.platform == "win32":
    import msvcrt

    def _lock(handle: int) -> None:
        msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)

    def _release(path: Path, handle: int) -> None:
        os.close(handle)
        with suppress(OSError):  # it stays if the next run has it open
            path.unlink()

else:
    import fcntl

    def _lock(handle: int) -> None:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)

    def _release(path: Path, handle: int) -> None:
        with suppress(OSError):
            path.unlink()
        os.close(handle)
