"""What not every format can take: the user's SVG images, and in pdflatex the letters of most scripts."""

import io
from collections.abc import Sequence
from contextlib import suppress
from xml.etree.ElementTree import ParseError, fromstring

from ..document.nodes import Picture
from ..errors import ReportError
from ..text import decode
from . import MARKER

_DOTS_PER_INCH = 288
_PICTURE = """
#set page(width: auto, height: auto, margin: 0pt, fill: none)
#set text(font: "Report Serif")
#let (svg, may_grow) = json(bytes(sys.inputs.data))
#let picture = image.with(bytes(svg), format: "svg")
#context {
  let size = measure(picture())
  let scale = calc.min(525pt / size.width, 1425pt / size.height)
  picture(width: size.width * if may_grow { scale } else { calc.min(1, scale) })
}
"""
_LETTERING = """
#let (texts, marker) = json(bytes(sys.inputs.data))
#set document(keywords: marker)
#set page(width: auto, height: 14pt, margin: 0pt, fill: none)
#set text(10pt, font: "Report Serif", top-edge: 10.5pt, bottom-edge: -3.5pt)
#for each in texts { page(box(each)) }
"""


def check_drawable(picture: Picture) -> None:
    """Refuses an SVG that holds HTML, which a browser draws and both typesetters leave out without a word."""
    if picture.kind != "svg" or not (decoded := decode(picture.content)):
        return
    with suppress(ParseError):  # which the typesetter reports
        for parent in fromstring(decoded[0]).iter():
            needed = parent[-1:] if parent.tag.endswith("}switch") else parent  # a switch ends with a stand-in
            if any(each.tag.endswith("}foreignObject") for each in needed):
                raise ReportError(
                    "This image holds HTML in a foreignObject, which only a browser draws. Export it with its text as "
                    "plain SVG, or as a PNG.",
                    file=picture.file,
                )


def rasterized(picture: Picture) -> Picture:
    if picture.kind != "svg":
        return picture
    from PIL import Image

    from .typst_engine import as_data, typeset

    pixels = Image.open(io.BytesIO(typeset(_PICTURE, as_data(picture), True, format="png", ppi=_DOTS_PER_INCH)))
    file = io.BytesIO()
    pixels.crop(pixels.getbbox()).save(file, "png", dpi=(_DOTS_PER_INCH, _DOTS_PER_INCH))
    return Picture(file.getvalue(), "png")


def lettering(texts: Sequence[str]) -> bytes:
    """A PDF with each text at 10 pt on a page of its own width and 14 pt high, in the machine's fonts."""
    from .typst_engine import typeset

    # pdflatex warns of any later version than it writes.
    return typeset(_LETTERING, (texts, MARKER), timestamp=0, pdf_standards=["1.5"])
