"""The built-in style sheets, with the fonts inside them."""

from base64 import b64encode
from functools import cache
from typing import TYPE_CHECKING

from ..figures import FONTS

if TYPE_CHECKING:
    from ..document.nodes import Picture

TEMPLATES = FONTS.parent
_FACES = {"Regular": "", "Italic": "font-style: italic;", "Bold": "font-weight: bold;"}


def data_address(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def picture_address(picture: "Picture") -> str:
    return data_address(picture.content, f"image/{picture.kind.replace('svg', 'svg+xml')}")


@cache
def built_in_css(for_print: bool) -> str:
    fonts = {name: data_address((FONTS / f"ReportSerif-{name}.ttf").read_bytes(), "font/ttf") for name in _FACES}
    faces = "".join(
        f'@font-face {{ font-family: "Report Serif"; {_FACES[name]} src: url("{fonts[name]}"); }}\n' for name in _FACES
    )
    return faces + "".join(
        (TEMPLATES / name).read_text("utf-8") for name in ["report.css", *["screen.css"] * (not for_print)]
    )
