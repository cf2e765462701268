"""Puts a report's files in place together, or leaves the last ones as they were."""

import errno
import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import ReportError
from ..writers import MARKER
from .inputs import identity

_HAND_WRITTEN = (".tex", ".docx")


def publish(
    directory: Path,
    files: Mapping[str, bytes],
    inputs: Collection[str] = (),
    once_staged: Callable[[], None] | None = None,
) -> list[Path]:
    """Every file is written in full under another name before any is renamed. The JSON goes last."""
    targets = {
        directory / name: files[name]
        for name in sorted(files, key=lambda name: (name.endswith(".json"), not name.endswith((".pdf", ".docx"))))
    }
    staged: dict[Path, Path] = {}
    target = directory
    try:
        for target in targets:
            _refuse_to_replace(target, inputs)
        for target in dict.fromkeys([directory, *(each.parent for each in targets)]):
            target.mkdir(parents=True, exist_ok=True)
        with _turn_in(directory) as tag:
            try:
                for target, content in targets.items():
                    staged[target] = target.with_name(f".{target.name}{tag}.partial")
                    _write(staged[target], content)
                if once_staged:
                    once_staged()
                try:
                    for target in targets:
                        staged[target].replace(target)
                except KeyboardInterrupt:  # too late to stop: the files must all be of one build
                    for target in filter(lambda each: staged[each].exists(), targets):
                        staged[target].replace(target)
                    raise
                staged.clear()
            finally:
                for leftover in staged.values():
                    with suppress(OSError):
                        leftover.unlink()
    except OSError as error:
        raise ReportError(
            f"Cannot write {target}: {error.strerror}. Check the folder and its free space, close the file if "
            "it is open, or choose another folder with --output."
        ) from None
    return [directory / name for name in files]


def machine_fault(error: BaseException) -> ReportError | None:
    """What a library's failure means to the user, if it is the machine's doing and no bug."""
    if isinstance(error, MemoryError):
        return ReportError("The machine ran out of memory.")
    is_full = getattr(error, "errno", 0) in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EROFS)
    if isinstance(error, OSError) and (is_full or "temporary directory" in str(error)):
        return ReportError(
            f"Cannot write a temporary file: {error.strerror or error}. Free some space, or set TMPDIR to "
            "another folder."
        )
    return None


def _refuse_to_replace(target: Path, inputs: Collection[str]) -> None:
    if not target.exists():
        return
    if identity(target) in inputs:
        raise ReportError(f"{target} is an input, and would be overwritten. Choose another output directory.")
    if target.is_dir():
        raise ReportError(f"Cannot write {target}: a folder has that name.")
    if target.suffix in _HAND_WRITTEN and MARKER.encode() not in target.read_bytes():
        raise ReportError(
            f"{target} is not as reportgen wrote it, and would be overwritten. Move it, or choose another "
            "output directory."
        )


def _write(path: Path, content: bytes) -> None:
    path.unlink(missing_ok=True)
    with path.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _turn_in(directory: Path) -> Iterator[str]:
    """One writer in a folder at a time, who clears what a killed one left. Without locks, each tags its own files."""
    if sys.platform == "win32":
        yield f".{os.getpid()}"
        return
    import fcntl

    handle, tag = os.open(directory, os.O_RDONLY), ""
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
        except OSError:  # some network file systems have no locks
            tag = f".{os.getpid()}"
        yield tag
    finally:
        os.close(handle)
