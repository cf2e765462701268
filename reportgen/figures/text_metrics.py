"""The figures' font, and how wide text is in it."""

import textwrap
from functools import cache, lru_cache

from PIL import ImageFont

from . import FONTS

FAMILY = "Report Serif"
REGULAR = str(FONTS / "ReportSerif-Regular.ttf")
_UNITS_IN_EM = 1000
_IN_NO_FONT = "\U0010ffff"


@cache
def _face() -> ImageFont.FreeTypeFont:
    return ImageFont.FreeTypeFont(REGULAR, _UNITS_IN_EM, layout_engine=ImageFont.Layout.BASIC)


@lru_cache(maxsize=4096)
def _advance(character: str) -> float:
    """In ems. What the font lacks is taken to be as wide as an ideograph."""
    if _face().getbbox(character) == _face().getbbox(_IN_NO_FONT):
        return 1.0
    return _face().getlength(character) / _UNITS_IN_EM


def text_width(text: str, size: float) -> float:
    return size * sum(map(_advance, text))


def wrap_text(text: str, size: float, available: float, most_lines: int = 3) -> list[str]:
    if text_width(text, size) <= available:
        return [text] if text else []
    for length in range(max(4, int(1.2 * len(text) * available / text_width(text, size))), 1, -1):
        lines = textwrap.wrap(text, length)
        if len(lines) > most_lines:
            # The end is kept, since the unit is there.
            rest, tail = " ".join(lines[most_lines - 1 :]), min(12, length // 3)
            lines[most_lines - 1 :] = [f"{rest[: length - 1 - tail]}…{rest[len(rest) - tail :]}"]
        if max(text_width(line, size) for line in lines) <= available:
            break
    return lines
