"""The HTML page as a PDF, through WeasyPrint, which may read nothing but what the page itself holds."""

import io
import logging
import sys
import threading
from contextlib import redirect_stdout
from functools import cache
from typing import Any

from ..errors import ReportError
from . import Files, Publication

_INSTALL = {
    "darwin": "brew install pango",
    "win32": "conda install -c conda-forge weasyprint",
    "linux": (
        "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (on Fedora: sudo dnf install pango)"
    ),
}
_fonts_lock = threading.Lock()  # Pango's font map serves one thread at a time


def write(publication: Publication) -> Files:
    from .html import page

    return {f"{publication.name}.pdf": publication.typeset(to_pdf, page(publication, True))}


def load() -> Any:
    try:
        with redirect_stdout(io.StringIO()):
            import weasyprint
    except (OSError, ImportError):
        install = _INSTALL.get(sys.platform, _INSTALL["linux"])
        raise ReportError(
            f"PDF needs the Pango library, which is not installed. Install it with: {install}\nOr build "
            "without PDF: --format html"
        ) from None
    return weasyprint


@cache
def prepare() -> tuple[Any, Any, Any]:
    """WeasyPrint, with the fonts and the style sheet that every report shares."""
    weasyprint = load()
    from weasyprint.text.fonts import FontConfiguration

    from .styles import built_in_css

    fonts = FontConfiguration()
    own_fonts = weasyprint.urls.URLFetcher(allowed_protocols=["file"])  # no user's text is in this sheet
    return weasyprint, fonts, weasyprint.CSS(string=built_in_css(True), font_config=fonts, url_fetcher=own_fonts)


class _Complaints(logging.Handler):
    """WeasyPrint leaves out what it cannot load, and only logs it."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(" ".join(word[:60] for word in record.getMessage().split()))


def to_pdf(html: str, is_report: bool = True) -> bytes:
    with _fonts_lock:
        weasyprint, fonts, style = prepare()
        only_data = weasyprint.urls.URLFetcher(allowed_protocols=["data"])
        complaints, logger = _Complaints(), logging.getLogger("weasyprint")
        logger.addHandler(complaints)
        try:
            content = weasyprint.HTML(string=html, url_fetcher=only_data).write_pdf(
                stylesheets=[style] * is_report, font_config=fonts
            )
        finally:
            logger.removeHandler(complaints)
    if complaints.messages:
        raise ReportError(
            f"The PDF would lack something: {complaints.messages[0]}\nA report loads only the files that the "
            "config names. "
            "Check those images, and in a template or style sheet write any others as data: addresses."
        )
    return content
