"""Put a run's files in place, over nothing but reportgen's own, and find the earlier files that it leaves."""

import errno
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import ReportError
from ...text import listing
from ...writers import Files
from ..inputs import Inputs, canonical_path
from .locking import LockState
from .provenance import Manifest, Provenance, checksum, listed_name, manifest_path, with_checksum
from .replacing import replace_together, writing

if TYPE_CHECKING:
    from .history import History

SUFFIXES = (".html", ".pdf", ".json", ".docx", ".tex")
FOLDER_ENDINGS = ("-csv", "-tex", "-figures")


class Publisher:
    """A Publisher serves one run while that holds its locks. A report's stem is its files' path without a suffix."""

    def __init__(self, inputs: Inputs, locks: LockState, force: bool) -> None:
        self.inputs, self.force = inputs, force
        # With a lock, fixed temporary names clear what a killed run left. Without one, each run needs its own.
        self._tag = "" if locks.is_exclusive else f".{os.getpid()}"
        self._written: set[Path] = set()
        self._stems: dict[Path, None] = {}
        self._member_folders: list[Path] = []
        self._histories: dict[Path, History] = {}

    def history(self, stem: Path) -> "History":
        from .history import History

        return self._histories.setdefault(stem, History(stem.parent, stem.name, self.inputs.log))

    def publish(
        self,
        stem: Path,
        files: Files,
        members: Sequence[str] | None = None,
        transaction: AbstractContextManager[object] | None = None,
    ) -> list[Path]:
        """Write a report's files and its manifest. Without an index's `members`, the manifest keeps its list."""
        directory, provenance = stem.parent, Provenance(stem)
        files = {name: with_checksum(name, content) for name, content in files.items()}
        self._check_overwrites(provenance, files)
        earlier = provenance.manifest
        checksums = {name: each for name, each in earlier.files.items() if os.path.exists(directory / name)}  # noqa: PTH110
        new = {listed_name(name): checksum(content) for name, content in files.items()}
        manifest = Manifest(checksums | new, earlier.members if members is None else list(members))
        # Until all are in place, the manifest lists both builds. A file that it never listed is judged by its traits.
        pending = {name: each for name, each in new.items() if name in checksums or not (directory / name).exists()}
        is_first = not checksums and pending == new and manifest.members == earlier.members
        interim = manifest if is_first else Manifest(checksums, earlier.members, pending)
        # The files that are most often open go first, and the JSON, which scripts watch, goes last.
        order = sorted(files, key=lambda name: (name.endswith(".json"), not name.endswith((".pdf", ".docx"))))
        targets = {manifest_path(stem): interim.encoded()} | {directory / name: files[name] for name in order}
        replace_together(targets, self._tag, transaction or nullcontext())
        if not is_first:
            with suppress(ReportError):  # The report is in place, and the interim manifest is true of it.
                replace_together({manifest_path(stem): manifest.encoded()}, self._tag, nullcontext())
        self._written.update(targets)
        self._stems[stem] = None
        return [directory / name for name in files]

    def check_ahead(self, stem: Path, formats: Iterable[str]) -> None:
        """Refuse now if an index could not be replaced, so that no member is replaced under a stale index."""
        names = [f"{stem.name}.{each}" for each in formats if f".{each}" in SUFFIXES]
        self._check_overwrites(Provenance(stem), dict.fromkeys(names, b""))

    def add_member_folder(self, folder: Path) -> None:
        self._member_folders.append(folder)

    def outdated(self) -> list[Path]:
        """Return the files of earlier builds of these reports and their members that this run did not replace."""
        stems = self._stems | dict.fromkeys(stem for folder in self._member_folders for stem in _stems_in(folder))
        found = []
        for stem in stems:
            if left := [path for path in _files_of(stem) if path not in self._written]:
                provenance = Provenance(stem)
                for path in left:
                    name = path.relative_to(stem.parent).as_posix()
                    with suppress(OSError):
                        if provenance.is_listed(name) or provenance.is_untouched(name):
                            found.append(path)
        return found

    def _check_overwrites(self, provenance: Provenance, files: Files) -> None:
        foreign = []
        for name, content in files.items():
            with writing(target := provenance.directory / name):
                if not target.exists():
                    continue
                if canonical_path(target) in self.inputs.resolved:
                    raise ReportError(
                        f"{target} is an input, and would be overwritten. Choose another output directory."
                    )
                if not target.is_file():
                    raise ReportError(f"Cannot write {target}: a folder or a device has that name.")
                if not (self.force or provenance.is_untouched(name, content)):
                    foreign.append(target)
        if foreign:
            verb, them = ("is", "it") if len(foreign) == 1 else ("are", "them")
            raise ReportError(
                f"{listing(foreign)} {verb} not as reportgen wrote {them}, and would be overwritten. Move {them}, "
                f"choose another output directory, or replace {them} with --force (in Python, force=True)."
            )


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError):
        return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    return []


def _stems_in(folder: Path) -> Iterator[Path]:
    for name in _names_in(folder):
        yield from (folder / name.removesuffix(end) for end in (*SUFFIXES, *FOLDER_ENDINGS) if name.endswith(end))


def _files_of(stem: Path) -> Iterator[Path]:
    """Return the existing files that are named as this report's files would be."""
    paths = [stem.with_name(stem.name + suffix) for suffix in SUFFIXES]
    for ending in FOLDER_ENDINGS:
        folder = stem.with_name(stem.name + ending)
        paths += [folder / name for name in _names_in(folder)]
    return filter(os.path.isfile, paths)


def as_resource_error(error: BaseException) -> ReportError | None:
    """Return a ReportError if the machine lacks memory or temporary space, and None for any other error."""
    if isinstance(error, MemoryError):
        return ReportError("The machine ran out of memory.")
    is_full = getattr(error, "errno", 0) in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT, errno.EROFS)
    if isinstance(error, OSError) and (is_full or _lacks_temporary_folder(error)):
        return ReportError(
            f"Cannot write a temporary file: {error.strerror or error}. Free some space, or set TMPDIR to "
            "another folder."
        )
    return None


def _lacks_temporary_folder(error: OSError) -> bool:
    """Test the temporary folder, since neither tempfile nor matplotlib has a class or a code for its lack."""
    if error.errno not in (None, errno.ENOENT) or error.filename:
        return False
    with suppress(OSError), tempfile.TemporaryFile():
        return False
    return True
