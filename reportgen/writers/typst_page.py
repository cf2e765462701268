"""Turn a Document into the JSON that templates/report.typ sets. None of its text is ever read as markup."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any

from ..document import nodes
from ..document.inline import bold, plain, spans, unbroken_runs
from ..document.language import page_numbering, tr
from ..document.style import STYLE
from ..figures.text_metrics import styled_ems
from ..resources import TEMPLATES
from . import MARKER, Publication
from .assets import as_data
from .table_layout import Piece, column_widths, is_long, is_one_word, pieces_of, split_long_words
from .typst_engine import WORD_JOINER, typeset

Data = dict[str, Any]
Line = str | list[str | Data]
MAX_UNBROKEN_CELL = 300  # A row may run on to the next page if a cell has more characters.
MAX_SHORT = 1000  # So few characters cannot fill a page, even in a narrow column.
MAX_WORD = 64  # A word of a paragraph may break anywhere if it has more letters.


def to_pdf(publication: Publication) -> bytes:
    document, theme, page = publication.document, publication.theme, _PageData(publication)
    language, _, region = document.language.code.partition("_")
    data = {
        "title": ": ".join(filter(None, [document.title, document.subtitle])),
        "authors": document.authors,
        "marker": MARKER,
        "style": STYLE._asdict(),
        "language": language,
        "region": region or None,
        "paper": theme.paper,
        "running": document.short_title,
        "numbering": page_numbering("page", "pages", lambda words: f"={words}"),
        "heading": page.line(document.heading, 40),
        "byline": page.line(document.byline),
        "logo": theme.logo and as_data(theme.logo) | {"alt": tr("Logo")},
        "sections": (sections := [page.section(each, 2) for each in document.sections]),
    }
    for before, section in pairwise(sections):  # The methods never have a page to themselves.
        if section["is_whole"] and before["blocks"] and not before["blocks"][-1].get("is_long"):
            before["blocks"][-1]["sticky"] = True
    images = [theme.logo, *(each.image for each in document.blocks() if isinstance(each, nodes.Figure))]
    has_user_svg = any(isinstance(each, nodes.Picture) and each.kind == "svg" for each in images)
    source = (TEMPLATES / "report.typ").read_text("utf-8")
    return typeset(source, data, has_user_svg, timestamp=int(document.built.timestamp()))


class _PageData:
    def __init__(self, publication: Publication) -> None:
        self.artwork = publication.artwork

    def line(self, marked: str, max_word: int = MAX_WORD) -> Line:
        if is_one_word(marked, max_word):
            return str(marked)
        pieces: list[str | Data] = []
        before: str | Data = " "
        for text, styles in spans(marked):
            body = [self.formula(text, False)] if "math" in styles else _pieces(text, max_word)
            pieces += [WORD_JOINER] if _needs_joining(before, body[0]) else []
            before = body[-1]
            pieces += [{"body": body, "styles": styles}] if styles else body
        return pieces[0] if len(pieces) == 1 and isinstance(pieces[0], str) else pieces

    def formula(self, tex: str, is_displayed: bool) -> Data:
        drawing = self.artwork().formulas[tex, is_displayed]
        em = STYLE.body_size * max(1, drawing.width / STYLE.text_width)  # A formula wider than the page shrinks.
        width, depth = float(drawing.width / em), float(drawing.depth / em)
        return {"svg": drawing.files["web"].decode(), "alt": tex, "width": width, "depth": depth}

    def section(self, section: nodes.Section, level: int) -> Data:
        return {
            "level": level,
            "title": self.line(f"{section.number}\u2002{section.title}") if section.title else None,
            "is_whole": section.name == "methods",
            "is_short": _is_short_prose(section.blocks),
            "blocks": self.blocks(section.blocks, level + bool(section.title), bool(section.title)),
            "sections": [self.section(each, level + 1) for each in section.sections],
        }

    def blocks(self, blocks: Sequence[nodes.Block], level: int, is_headed: bool = False) -> list[Data]:
        printed = [each for each in blocks if not (isinstance(each, nodes.Code) and each.is_for_screen)]
        return [
            {"kind": type(block).__name__.lower(), "sticky": _leads_in(printed, at, is_headed)}
            | self.block(block, level)
            for at, block in enumerate(printed)
        ]

    def block(self, block: nodes.Block, level: int) -> Data:
        line = self.line
        match block:
            case nodes.Paragraph(text, role):
                return {"kind": role, "text": line(text), "level": level}
            case nodes.Formula(tex):
                return {"kind": "equation", "parts": [{"text": [self.formula(tex, True)]}]}
            case nodes.Equation(parts=parts):
                return {
                    "parts": [
                        {"text": line(each)} if isinstance(each, str) else {"fraction": list(map(line, each))}
                        for each in parts
                    ]
                }
            case nodes.Code(text):
                return {"text": list(_breakable(text.expandtabs(), MAX_WORD))}
            case nodes.Bullets(items, start):
                return {"items": [self.blocks(item, level) for item in items], "start": start}
            case nodes.Answer(results, note):
                shown: Data = {"results": [list(map(line, each)) for each in results], "note": line(note)}
                return shown | _shortness(note, *chain(*results))
            case nodes.Status(verdict, text):
                return {"verdict": verdict, "badge": nodes.badge(verdict), "text": line(text)}
            case nodes.Verdicts(findings):
                return {"findings": list(map(self.finding, findings))}
            case nodes.Table():
                pieces = pieces_of(block)
                return {
                    "caption": self.caption(tr("Table"), block),
                    "pieces": list(map(self.table, pieces)),
                    "note": line(block.note),
                    "is_long": is_long(pieces),
                } | _shortness(block.caption, block.note, *block.header, *chain(*block.rows))
            case nodes.Figure(name, caption, image):
                shown = {"caption": self.caption(tr("Figure"), block), "alt": plain(caption) or tr("Figure")}
                shown |= _shortness(caption)
                if isinstance(image, nodes.Picture):
                    return shown | as_data(image)
                # These wait until the data are encoded, so that the tables are laid out while the charts are drawn.
                return shown | {
                    "svg": lambda: self.artwork().charts[name].files["web"].decode(),
                    "width": lambda: float(self.artwork().charts[name].width),
                }

    def finding(self, finding: nodes.Finding) -> Data:
        text = self.line(f"{bold(finding.name)}\u2002{finding.text}")
        data = {"verdict": finding.verdict, "badge": nodes.badge(finding.verdict), "text": text}
        return data | _shortness(finding.name, finding.text)

    def caption(self, word: str, block: nodes.Table | nodes.Figure) -> Line:
        return self.line(f"{bold(f'{word} {block.number}.')} {block.caption}")

    def table(self, piece: Piece) -> Data:
        """Return a piece's data. A cell is a bare text, or has a right margin in ems that lines up its decimal mark."""
        widths, size = column_widths(piece, styled_ems, lambda tex: self.formula(tex, False)["width"])
        margins, columns = piece.margins(), []
        for column, (_, right) in zip(piece.columns, margins):
            cells = [(self.line(text, STYLE.max_word), padding) for text, padding in column.padded()]
            columns.append(
                [
                    body if at and isinstance(body, str) and not padding else {"body": body, "right": right + padding}
                    for at, (body, padding) in enumerate(cells)
                ]
            )
        return {
            "size": size,
            "widths": widths,
            "margins": margins,
            "numeric": [each.is_numeric for each in piece.columns],
            "has_long_cell": any(len(cell) > MAX_UNBROKEN_CELL for each in piece.columns for cell in each.cells),
            "rows": list(zip(*columns)),
        }


def _shortness(*texts: str) -> Data:
    return {"is_short": sum(map(len, texts)) <= MAX_SHORT}


def _is_short_prose(blocks: Sequence[nodes.Block]) -> bool:
    printed = [each for each in blocks if not (isinstance(each, nodes.Code) and each.is_for_screen)]
    return sum(len(each.text) if isinstance(each, nodes.Paragraph) else math.inf for each in printed) <= 3 * MAX_SHORT


def _leads_in(blocks: Sequence[nodes.Block], at: int, is_headed: bool) -> bool:
    """Return whether a block stays on a page with the next one, as the lines between a heading and its table do."""
    match blocks[at + 1 : at + 2]:
        case [nodes.Formula() | nodes.Equation() | nodes.Code() | nodes.Verdicts() | nodes.Paragraph(role="quote")]:
            return True
        case [nodes.Table() | nodes.Paragraph(role="note")]:
            return is_headed and at < 2 and all(isinstance(each, nodes.Paragraph) for each in blocks[: at + 1])
    return False


def _needs_joining(before: str | Data, after: str | Data) -> bool:
    """Return whether Typst could break a line where there is no space, beside a run that is kept whole."""
    has_space = (isinstance(before, str) and before[-1] == " ") or (isinstance(after, str) and after[0] == " ")
    return not has_space and any(isinstance(each, dict) and "whole" in each for each in (before, after))


@lru_cache(maxsize=1024)  # Most of a page's words were on the previous page too.
def _pieces(text: str, max_word: int) -> list[str | Data]:
    loose, pieces = "", list[str | Data]()
    for at, (run, is_tied) in enumerate(unbroken_runs(re.sub(r"[ \t\n]+", " ", text), True)):
        loose += " " * bool(at)
        if is_tied:
            pieces += [*_breakable(loose, max_word), {"whole": plain(run)}]
        loose = "" if is_tied else loose + run
    return [*pieces, *_breakable(loose, max_word)]


def _breakable(text: str, max_word: int) -> Iterator[str | Data]:
    for at, part in enumerate(filter(None, split_long_words(text, max_word))):
        if at:
            yield {"break": True}
        yield part
