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
    # WeasyPrint's CSS parser is slow on long strings, so it is given the files themselves.
    files = {name: FONTS / f"ReportSerif-{name}.ttf" for name in _FACES}
    fonts = {
        name: file.as_uri() if for_print else data_address(file.read_bytes(), "font/ttf")
        for name, file in files.items()
    }
    faces = "".join(
        f'@font-face {{ font-family: "Report Serif"; {_FACES[name]} src: url("{fonts[name]}"); }}\n' for name in _FACES
    )
    return faces + "".join(
        (TEMPLATES / name).read_text("utf-8") for name in ["report.css", *["screen.css"] * (not for_print)]
    )
