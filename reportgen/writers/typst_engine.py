"""Typst, which is given our own source and one JSON value, and can reach nothing else."""

import io
import os
import re
import threading
from functools import cache
from typing import Any

import msgspec
import typst
from PIL import Image

from ..document.nodes import Picture
from ..errors import ReportError
from ..figures import FONTS
from ..figures.text_metrics import has_glyph
from ..text import decode
from .pictures import check_drawable
from .styles import picture_uri

WORD_JOINER = "\u2060"  # which is never drawn
_lock = threading.Lock()  # a compiler serves one thread at a time


@cache
def _compiler(with_other_fonts: bool) -> Any:
    # Typst reads only below its root, and there is nothing below a file.
    return typst.Compiler(root=__file__, font_paths=typst.Fonts(with_other_fonts, with_other_fonts, [FONTS]))


@cache
def _first_process() -> int:
    return os.getpid()


def typeset(source: str, data: object, has_own_svg: bool = False, **options: Any) -> bytes:
    """The source finds `data` in `sys.inputs.data`. The options are those of `typst.Compiler.compile`."""
    if _first_process() != os.getpid():  # it would wait for ever, for threads that a fork leaves behind
        raise ReportError('Typst cannot run in a fork of a process that has used it. Start processes with "spawn".')
    text = msgspec.json.encode(data).decode()
    # The machine's fonts take long to find, so they are left alone while ours has every letter.
    needs_fonts = has_own_svg or not all(map(has_glyph, set(text) - {WORD_JOINER}))
    try:
        with _lock:
            return _compiler(needs_fonts).compile(source.encode(), sys_inputs={"data": text}, **options)
    except typst.TypstError as error:
        reason = " ".join(word[:60] for word in error.message.partition(" (file not found")[0].split())
        if "SVG" not in error.message:
            raise ReportError(f"Typst cannot set this report: {reason}.") from None
        raise ReportError(
            f"An SVG image cannot be drawn: {reason}.\n"
            "A report loads only the files that the config names. Mend the image, embed what it links to, or use a PNG."
        ) from None


def as_data(picture: Picture) -> dict[str, Any]:
    """As an SVG, since JSON holds only text. One that states no size may grow to fill its room, as in a browser."""
    check_drawable(picture)
    if picture.kind != "svg":
        size = 'width="{}" height="{}"'.format(*Image.open(io.BytesIO(picture.content)).size)
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" {size}><image {size} href="{picture_uri(picture)}"/></svg>'
    elif decoded := decode(picture.content):
        svg = decoded[0]
    else:
        raise ReportError("An SVG image cannot be read as text. Save it as UTF-8, or use a PNG.")
    opening = svg.partition("<svg")[2].partition(">")[0]
    return {"svg": svg, "may_grow": not re.search(r"""\s(width|height)\s*=\s*["'][^"'%]+["']""", opening)}
