"""What a page holds besides its words: the built-in style sheets and fonts, images by address, and unbroken runs."""

from base64 import b64encode
from functools import cache
from typing import TYPE_CHECKING

from ..document.inline import NO_BREAK, tied
from ..figures import FONTS, FORMULA_SIZE, Drawing
from ..resources import TEMPLATES

if TYPE_CHECKING:
    from ..document.nodes import Picture

TABLE_SIZE = 0.88 * FORMULA_SIZE  # points
_FACES = {"Regular": "", "Italic": "font-style: italic;", "Bold": "font-weight: bold;"}
_MAX_UNBROKEN, _MAX_UNIT = 40, 16  # characters


def unbroken_runs(text: str, for_print: bool) -> list[tuple[str, bool]]:
    """The text between its spaces, and whether each run must be kept on one line.

    A no-break space alone would still let a line break within ng/mL, and would spoil a search of the PDF.
    """
    return [
        (run, (NO_BREAK in run and len(run) <= _MAX_UNBROKEN) or (for_print and "/" in run and len(run) <= _MAX_UNIT))
        for run in tied(text).split(" ")
    ]


def data_uri(content: bytes, kind: str) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def picture_uri(picture: "Picture") -> str:
    return data_uri(picture.content, f"image/{picture.kind.replace('svg', 'svg+xml')}")


def chart_uri(name: str) -> str:
    return f"chart:{name.encode().hex()}"  # in a form that nothing escapes on the way


def chart_placeholder(name: str, drawing: Drawing) -> bytes:
    """An SVG of the chart's size. WeasyPrint fetches the image inside it only when it paints the page."""
    width, height = drawing.width, drawing.height
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}">'
        f'<image href="{chart_uri(name)}" width="{width}" height="{height}"/></svg>'
    ).encode()


@cache
def built_in_css(for_print: bool) -> str:
    # WeasyPrint's CSS parser is slow on long strings, so it is given the files themselves.
    files = {name: FONTS / f"ReportSerif-{name}.ttf" for name in _FACES}
    fonts = {
        name: file.as_uri() if for_print else data_uri(file.read_bytes(), "font/ttf") for name, file in files.items()
    }
    faces = "".join(
        f'@font-face {{ font-family: "Report Serif"; {_FACES[name]} src: url("{fonts[name]}"); }}\n' for name in _FACES
    )
    return faces + "".join(
        (TEMPLATES / name).read_text("utf-8")
        for name in (["report.css"] if for_print else ["report.css", "screen.css"])
    )
