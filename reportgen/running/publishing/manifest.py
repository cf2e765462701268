"""A hidden file beside each report, which says what its builds wrote."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

import msgspec


class Manifest(msgspec.Struct, omit_defaults=True):
    files: dict[str, str] = {}  # each one's checksum, by its path from the report's folder
    members: list[str] = []  # of an index
    pending: dict[str, str] = {}  # while files are being replaced, the checksums of the new ones

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self, order="sorted"), indent=2) + b"\n"


def manifest_path(stem: Path) -> Path:
    return stem.with_name(f".{stem.name}.reportgen")


def read_manifest(stem: Path) -> Manifest:
    """Empty if it is absent or spoilt, as by a merge; the files then speak for themselves."""
    try:
        manifest = msgspec.json.decode(manifest_path(stem).read_bytes(), type=Manifest)
    except (OSError, ValueError, msgspec.DecodeError):
        return Manifest()
    for name, new in manifest.pending.items():  # the run was stopped, so each file may be of either build
        with suppress(OSError):
            if name not in manifest.files or checksum((stem.parent / name).read_bytes()) == new:
                manifest.files[name] = new
    return Manifest(manifest.files, manifest.members)


def listed_name(name: str) -> str:
    """A file's name need not be valid Unicode, as JSON must."""
    return name.encode(errors="backslashreplace").decode()


def with_plain_line_ends(content: bytes) -> bytes:
    return re.sub(rb"\r+\n?", b"\n", content) if b"\r" in content else content


def checksum(content: bytes) -> str:
    """The same for any line ends, which a checkout may change."""
    return hashlib.sha256(with_plain_line_ends(content).rstrip(b"\n")).hexdigest()


def earlier_members(stem: Path) -> list[str]:
    """Those that an index last listed: by its manifest, or else by its JSON."""
    if (manifest := read_manifest(stem)).files:
        return manifest.members
    try:
        reports = msgspec.json.decode(stem.with_name(f"{stem.name}.json").read_bytes())["reports"]
        return [str(each["name"]) for each in reports]
    except (OSError, ValueError, LookupError, TypeError, msgspec.DecodeError):
        return []
