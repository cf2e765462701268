"""Several files replaced together, or left as they were."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from ...errors import ReportError
from ...text import listing


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ReportError(
            f"Cannot write {path}: {error.strerror or error}. Check the folder and its free space, close the file if "
            "it is open, or choose another folder with --output."
        ) from None


def replace_together(files: Mapping[Path, bytes], tag: str, transaction: AbstractContextManager[object]) -> None:
    """All are written in full before any is renamed, and the renames stand or fall with the transaction.

    The last file vouches for the others, so it is absent while they change. `tag` goes into the temporary names.
    """
    staged = {target: target.with_name(f".{target.name}{tag}.partial") for target in files}
    kept = {target: target.with_name(f".{target.name}{tag}.earlier") for target in files}
    new_folders = {target.parent for target in files if not os.path.exists(target.parent)}  # noqa: PTH110
    changed: list[Path] = []
    interrupt = None

    def rename_the_rest() -> None:
        for target in files:
            if target not in changed:
                with writing(target):
                    staged[target].replace(target)
                changed.append(target)

    *_, voucher = files
    try:
        for target, content in files.items():
            with writing(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                _stage(content, staged[target], target)
                _back_up(target, kept[target])
        try:
            with transaction:
                try:
                    with writing(voucher):
                        voucher.unlink(missing_ok=True)
                    rename_the_rest()
                except KeyboardInterrupt as error:  # too late to stop: the files must all be of one build
                    interrupt, changed[:] = error, [target for target in files if not staged[target].exists()]
                    rename_the_rest()
        except Exception:
            _roll_back({target: kept[target] for target in files if target in changed or target == voucher})
            raise
    finally:
        for leftover in [*staged.values(), *kept.values()]:
            with suppress(OSError):
                _discard(leftover)
        for folder in new_folders:
            with suppress(OSError):
                folder.rmdir()  # only if it is still empty
    if interrupt:
        raise interrupt


def _stage(content: bytes, path: Path, target: Path) -> None:
    _discard(path)
    with path.open("xb") as file:
        _copy_permissions(target, path)  # first, so that a private report is never open to others
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _copy_permissions(source: Path, path: Path) -> None:
    """As far as the file system and our rights allow."""
    with suppress(OSError):
        found = source.stat()
        if sys.platform != "win32":
            for owner, group in ((-1, found.st_gid), (found.st_uid, -1)):
                with suppress(OSError):
                    os.chown(path, owner, group)
        path.chmod(stat.S_IMODE(found.st_mode))


def _back_up(target: Path, copy: Path) -> None:
    """Under a second name, so that it can be put back with no room on the disk."""
    _discard(copy)
    if not target.exists():
        return
    if sys.platform != "win32":  # where a link to an open file could not be removed
        with suppress(OSError):
            copy.hardlink_to(target)
            return
    shutil.copyfile(target, copy)
    _copy_permissions(target, copy)


def _roll_back(copies: Mapping[Path, Path]) -> None:
    stuck: list[Path] = []
    *_, voucher = copies
    for target, copy in copies.items():
        if stuck and target == voucher:
            break
        try:
            if copy.exists():
                copy.replace(target)
            else:
                target.unlink(missing_ok=True)
        except OSError:
            stuck.append(target)
    if stuck:
        raise ReportError(
            f"The report could not be replaced in full, nor {listing(stuck)} put back, so its files are of two "
            "builds. Close any that are open, and run again."
        )


def _discard(path: Path) -> None:
    if sys.platform == "win32" and path.exists():
        path.chmod(stat.S_IWRITE)  # it removes no read-only file
    path.unlink(missing_ok=True)
