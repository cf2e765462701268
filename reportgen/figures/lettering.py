"""The figures' font, and how wide text is in it."""

import textwrap
from functools import cache, lru_cache

from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.ft2font import FT2Font, LoadFlags

from . import FONTS

FAMILY = "Report Serif"
REGULAR = str(FONTS / "ReportSerif-Regular.ttf")


@cache
def _face() -> FT2Font:
    face = FT2Font(REGULAR)
    face.set_size(10, 72)
    return face


@lru_cache(maxsize=4096)
def _advance(character: str) -> float:
    """In ems. What the font lacks is taken to be as wide as an ideograph."""
    if not _face().get_char_index(ord(character)):
        return 1.0
    return _face().load_char(ord(character), LoadFlags.NO_HINTING).linearHoriAdvance / 65536 / 10


def width_of(text: str, size: float) -> float:
    return size * sum(map(_advance, text))


def wrapped(text: str, size: float, room: float, most_lines: int = 3) -> list[str]:
    if width_of(text, size) <= room:
        return [text] * bool(text)
    for length in range(max(4, int(1.2 * len(text) * room / width_of(text, size))), 1, -1):
        lines = textwrap.wrap(text, length)
        if len(lines) > most_lines:
            # The end is kept, since the unit is there.
            rest, tail = " ".join(lines[most_lines - 1 :]), min(12, length // 3)
            lines[most_lines - 1 :] = [f"{rest[: length - 1 - tail]}…{rest[len(rest) - tail :]}"]
        if max(width_of(line, size) for line in lines) <= room:
            break
    return lines


@lru_cache(maxsize=256)
def _file_with(characters: frozenset[str]) -> str:
    upright = (
        each.fname
        for each in fontManager.ttflist
        if each.style == "normal" and each.weight == 400 and "Last" not in each.name
    )
    for file in sorted(set(upright), key=lambda file: ("serif" not in file.lower(), file)):
        face = FT2Font(file)
        if all(face.get_char_index(ord(each)) for each in characters):
            return file
    return REGULAR


@cache
def _font(file: str, size: float) -> FontProperties:
    return FontProperties(family=[FAMILY, "serif"], fname=file, size=size)


def font_for(text: str, size: float) -> FontProperties:
    """Our own font, or one on the machine for a text that has characters which ours lacks."""
    is_ours = text.isascii() or all(_face().get_char_index(ord(each)) for each in text)
    return _font(REGULAR if is_ours else _file_with(frozenset(text)), size)
