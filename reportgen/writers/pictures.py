"""The user's images for formats that cannot take SVG."""

import io

from ..document.nodes import Picture
from . import Publication
from .pdf import to_pdf
from .styles import picture_address


def without_svg(picture: Picture, publication: Publication) -> Picture:
    if picture.kind != "svg":
        return picture
    import pypdfium2

    page = (
        f"<style>@page {{ size: 700px 2000px; margin: 0 }} img {{ max-width: 100% }}</style><img "
        f'src="{picture_address(picture)}">'
    )
    pixels = (
        pypdfium2.PdfDocument(publication.typeset(to_pdf, page, False))[0]
        .render(scale=4, fill_color=(0, 0, 0, 0))
        .to_pil()
    )
    file = io.BytesIO()
    pixels.crop(pixels.getbbox()).save(file, "png", dpi=(288, 288))
    return Picture(file.getvalue(), "png")
