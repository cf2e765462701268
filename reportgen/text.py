"""Users' bytes and strings on their way in."""

import math
import re
from collections.abc import Iterable
from unicodedata import normalize

# Controls, lone surrogates and non-characters break XML and terminals; the document uses the last as its own marks.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufeff\ufffe\uffff]")
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}…"'


def listing(items: Iterable[object], last: str = "and", most: int = 12, count: int = 0) -> str:
    """`count` is of all the items, if only the first are given."""
    words = [str(item) for item in items]
    if (count := count or len(words)) > most:
        words[most - 1 :] = [f"{count - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def file_name(text: str) -> str:
    """A name that is safe on every system, and in a link."""
    name = re.sub(r"[^A-Za-z0-9_.+-]+", "_", normalize("NFKD", text).encode("ascii", "ignore").decode())
    name = re.sub(r"\.{2,}", "_", name)[:80].strip("._-") or "unnamed"
    return "_" * bool(re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name)) + name


def decode(content: bytes) -> tuple[str, str] | None:
    """The text and the name of its encoding, or None if the bytes are not text."""
    from charset_normalizer import from_bytes

    # Validity decides, in this order: the library's own ranking takes short UTF-8 with µ or Δ for Windows-1252.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    return None if best is None else (str(best), best.encoding.replace("_", "-"))
