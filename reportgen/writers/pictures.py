"""Stand-ins for what Word or pdflatex cannot take: the user's SVG images, and the letters of most scripts."""

import io
from collections.abc import Sequence
from html import escape

from ..document.nodes import Picture
from ..errors import ReportError
from . import Publication
from .styles import picture_uri


def rasterized(picture: Picture, publication: Publication) -> Picture:
    if picture.kind != "svg":
        return picture
    import pypdfium2

    page = (
        "<style>@page { size: 700px 2000px; margin: 0 } img { max-width: 100%; max-height: 1900px }</style>"
        f'<img src="{picture_uri(picture)}">'
    )
    try:
        content = publication.to_pdf(page, None)
    except ReportError as error:
        raise ReportError(f"An SVG image cannot be drawn for Word or LaTeX. Mend it, or use a PNG.\n{error}") from None
    with pypdfium2.PdfDocument(content) as pdf:
        pixels = pdf[0].render(scale=4, fill_color=(0, 0, 0, 0)).to_pil()
        drawn = pixels.crop(pixels.getbbox())
    file = io.BytesIO()
    drawn.save(file, "png", dpi=(288, 288))
    return Picture(file.getvalue(), "png")


def lettering(texts: Sequence[str], publication: Publication) -> tuple[bytes, list[float]]:
    """A PDF with each text at 10 pt on a page 14 pt high, in the machine's fonts; and each text's width."""
    import pypdfium2

    # The faint background is there to be measured.
    page = (
        "<style>@page { size: 500pt 14pt; margin: 0 } body { margin: 0 } div { height: 13pt; break-after: page }"
        "bdi { font: 10pt/14pt serif; white-space: pre; position: absolute; background: #ffffff02 }</style>"
    ) + "".join(f"<div><bdi>{escape(text)}</bdi></div>" for text in texts)
    content = publication.to_pdf(page, None)
    with pypdfium2.PdfDocument(content) as pdf:
        boxes = [each.render(scale=4, fill_color=(0, 0, 0, 0)).to_pil().getbbox() for each in pdf]
    return content, [box[2] / 4 if box else 1 for box in boxes]
