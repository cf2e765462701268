"""Decode, clean, sort and quote the text that comes from users."""

import math
import re
from collections.abc import Iterable
from unicodedata import normalize

# Controls, lone surrogates and non-characters break XML and terminals; the document uses the last as its own marks.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufeff\ufffe\uffff]")
_ENCODINGS = ["utf_16", "utf_8", "cp1252"]
_CODE_PAGES = {
    "cp1250": "Windows-1250",
    "cp932": "Shift-JIS",
    "gb18030": "GB 18030",
    "cp949": "EUC-KR",
    "cp950": "Big5",
    **{f"cp{page}": f"Windows-{page}" for page in (1251, *range(1253, 1258))},
}


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def as_label(text: str) -> str:
    """Return a name or a level on one line, and in the one form of its accents that all systems compare alike."""
    return normalize("NFC", one_line(text))


def folded(label: str) -> str:
    """Return what is left of a label without its letter case, full-width forms and a closing full stop."""
    return normalize("NFKC", label).casefold().removesuffix(".")


def quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 80 else f'"{text[:77]}…"'


def listing(items: Iterable[object], last: str = "and", most: int = 12, count: int = 0) -> str:
    """Join items as "a, b and c", naming at most `most`. `count` is their total, if only the first are given."""
    words = [str(item) for item in items]
    if (count := count or len(words)) > most:
        words[most - 1 :] = [f"{count - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


class RankedLevel(str):
    """A RankedLevel is a category's level with a stated place in the order, which it keeps when sorted."""

    rank: int


def ranked_level(text: str, rank: int) -> str:
    level = RankedLevel(text)
    level.rank = rank
    return level


def natural_order(text: str | None) -> list[tuple[float, str]]:
    """Return a key that sorts `2 mg` before `10 mg`."""
    if isinstance(text, RankedLevel):
        return [(text.rank, "")]
    pieces = re.split(r"((?:^[-−])?[0-9]+(?:\.[0-9]+)?)", text or "")
    return [
        (float(each.replace("−", "-")), "") if at % 2 else (math.inf, each.casefold()) for at, each in enumerate(pieces)
    ]


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def file_name(text: str) -> str:
    """Turn text into a file name that is safe on every system, and in a link."""
    name = re.sub(r"[^A-Za-z0-9_.+-]+", "_", normalize("NFKD", text).encode("ascii", "ignore").decode())
    name = re.sub(r"\.{2,}", "_", name)[:80].strip("._-") or "unnamed"
    return f"_{name}" if re.match(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)", name) else name


def decode(content: bytes) -> tuple[str, str] | None:
    """Return the text and the name of its encoding, or None if the bytes are not text."""
    from charset_normalizer import from_bytes

    # Validity decides, in this order: the library's own ranking takes short UTF-8 with µ or Δ for Windows-1252.
    matches = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
    best = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    return None if best is None else (str(best), best.encoding.replace("_", "-"))


def encoding_hint(content: bytes, names: Iterable[str] = ()) -> str:
    """Return a sentence, with a leading space, that blames the encoding for an error; or "" for UTF-8 or UTF-16.

    Add it to the message when a column is not found or `decode` fails, unless the config states an encoding.
    `content` is the file's own bytes. `names` are the config's texts that name columns: a few words are too few to
    detect a code page from, but the right one spells these.
    """
    from charset_normalizer import from_bytes

    head = content if b"\0" in content else content[: content.find(b"\n", 2**16) + 1 or None]
    if (decoded := decode(head)) and decoded[1] != "cp1252":
        return ""
    words = {word for name in names for word in re.findall(r"\w+", name.casefold())}
    unread = {word for word in words if not word.isascii() and not (decoded and word in decoded[0].casefold())}
    for page, name in _CODE_PAGES.items() if unread else ():
        matches = from_bytes(head, cp_isolation=[page], threshold=math.inf)
        if any(word in str(match).casefold() for match in matches for word in unread):
            return f" The file seems to be in {name}: set encoding: {page} under data."
    return (
        " The file is not in UTF-8. Unless it is in Windows-1252, name its encoding: under data, such as cp932 for "
        "Shift-JIS or cp1250 for Windows-1250."
    )


def shortened(name: str, most: int) -> str:
    """Cut a long name in the middle, since names that are alike mostly differ at one end."""
    return name if len(name) <= most else f"{name[: (most - 1) // 2]}…{name[-(most // 2) :]}"
