"""A Document for pdflatex, with each table and the main numbers as files that a paper can \\input."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pylatexenc.latexencode import unicode_to_latex

from ..document import nodes
from ..document.inline import plain, spans
from ..expressions.syntax import LOWERED, RAISED
from ..figures import TEXT_WIDTH
from ..text import file_name
from . import MARKER, Files, Publication
from .pictures import without_svg
from .styles import TEMPLATES

LONGEST_UNBROKEN = 35  # rows of a table
_COMMANDS = {"italic": "textit", "bold": "textbf", "code": "texttt", "sub": "textsubscript"}
_SIGNS = {
    "ok": r"\checkmark",
    "pass": r"\checkmark",
    "concern": r"\blacktriangle",
    "unknown": r"\circ",
    "fail": r"\blacksquare",
    "error": r"\blacksquare",
}
_OWN = {
    **{each: f"{{{each}}}" for each in "[]*-"},
    **{
        "−": r"\ensuremath{-}",
        "√": r"\ensuremath{\surd}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        '"': r"\textquotedbl{}",
    },
    **{each: rf"\textsubscript{{{digit}}}" for digit, each in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}
_SET_BY_PDFLATEX = re.compile(
    "[\x20-\x7e\xa0-\u0125\u0128-\u0137\u0139-\u013e\u0141-\u0148\u014a-\u0165\u0168-\u017e\u0391-\u03a9\u03b1-\u03c9–—‘’“”„†‡•…‰€™℃Ω←-↔∂∆∇∑∝∞∫≈≠≡≤≥]"
)
_SECTIONS = ("section", "subsection")


@lru_cache(maxsize=4096)
def _character(character: str) -> str:
    if character in _OWN:
        return _OWN[character]
    if character.isspace():
        return " "
    # pdflatex has no font for other scripts, and a visible stand-in is better than a failed run.
    stand_in = f"{{[}}U+{ord(character):04X}{{]}}"
    if not _SET_BY_PDFLATEX.match(character):
        return stand_in
    return unicode_to_latex(
        character,
        replacement_latex_protection="braces-all",
        unknown_char_policy=lambda _: stand_in,
        unknown_char_warning=False,
    )


def escaped(text: str) -> str:
    parts = re.split(f"([{RAISED}]+)", text)
    return "".join(
        rf"\textsuperscript{{{part.translate(LOWERED).replace('-', _OWN['−'])}}}"
        if at % 2
        else "".join(map(_character, part))
        for at, part in enumerate(parts)
    )


def _formula(tex: str) -> str:
    return re.sub(r"[^\x00-\x7f]", lambda found: rf"\text{{{escaped(found[0])}}}", tex)


def _text(marked: str) -> str:
    tex = ""
    for text, styles in spans(marked):
        piece = f"${_formula(text)}$" if "math" in styles else escaped(text)
        if "code" in styles:
            piece = re.sub(r"([0-9a-f]{16})(?=[0-9a-f])", r"\1\\allowbreak{}", piece)
        for style, target in reversed(styles.items()):
            if style == "link":
                address = re.sub("([%#&])", r"\\\1", target)
                piece = rf"\href{{{address}}}{{{piece}}}"
            elif style in _COMMANDS:
                piece = rf"\{_COMMANDS[style]}{{{piece}}}"
        tex += piece
    return tex


def write(publication: Publication) -> Files:
    writer, document = _Writer(publication), publication.document
    logo = publication.look.logo
    authors = escaped(", ".join(document.authors))
    lines = [
        f"% {MARKER}; a rebuild replaces this file.",
        rf"\documentclass[10pt,{publication.look.paper}paper]{{article}}",
        (TEMPLATES / "preamble.tex").read_text("utf-8"),
        rf"\hypersetup{{pdftitle={{{escaped(document.title)}}}, pdfauthor={{{authors}}}}}",
        rf"\lhead{{\footnotesize {escaped(document.short_title)}}}",
        rf"\input{{{writer.part('values.tex', _values(publication))}}}",
        r"\begin{document}\thispagestyle{plain}",
        rf"\includegraphics[height=36pt]{{{writer.picture('logo', logo)}}}\par" if logo else "",
        rf"{{\LARGE\bfseries\raggedright {escaped(document.title)}\par}}",
        escaped(" · ".join(filter(None, [document.subtitle, ", ".join(document.authors), document.date])))
        + r"\par\medskip",
        *(line for section in document.sections for line in writer.section(section, 0)),
        r"\label{last-page}\end{document}",
    ]
    return writer.files | {f"{publication.name}.tex": "\n".join([*lines, ""]).encode()}


def _values(publication: Publication) -> str:
    report = file_name(publication.name)
    lines = [
        r"% \result{slope} prints a value; with several reports, name one: \result[" + report + "]{slope}.",
        rf"\def\resultsof{{{report}}}",
        r"\providecommand{\result}[2][\resultsof]{\ifcsname result:#1:\detokenize{#2}\endcsname"
        r"\mbox{\csname result:#1:\detokenize{#2}\endcsname}\else\errmessage{No result is called \detokenize{#2}}\fi}",
    ]
    for name, value in publication.values().items():
        if not re.search(r"[%#\\{}]|\^\^", name):
            lines.append(
                rf"\expandafter\def\csname result:{report}:\detokenize{{{name}}}\endcsname{{{escaped(value)}}}"
            )
    return "\n".join(lines)


class _Writer:
    def __init__(self, publication: Publication) -> None:
        self.publication = publication
        self.files: Files = {}

    def part(self, name: str, content: str | bytes) -> str:
        path = f"{file_name(self.publication.name)}-tex/{name}"
        self.files[path] = f"% {MARKER}.\n{content}\n".encode() if isinstance(content, str) else content
        return path

    def picture(self, name: str, picture: nodes.Picture) -> str:
        usable = without_svg(picture, self.publication)
        return self.part(f"{name}.{usable.kind.replace('jpeg', 'jpg')}", usable.content)

    def section(self, section: nodes.Section, level: int) -> Iterator[str]:
        if section.title:
            yield rf"\{_SECTIONS[level]}{{{escaped(section.title)}}}"
        yield from (f"{self.block(block)}\n" for block in section.blocks)
        for inner in section.sections:
            yield from self.section(inner, level + 1)

    def block(self, block: nodes.Block) -> str:
        match block:
            case nodes.Paragraph(text, role):
                around = {
                    "note": r"{\footnotesize %s\par}",
                    "quote": "\\begin{quote}%s\\end{quote}",
                    "heading": r"\subsubsection*{%s}",
                }
                return around.get(role, "%s") % _text(text)
            case nodes.Formula():
                return rf"\[\fitted{{$\displaystyle {_formula(block.tex)}$}}\]"
            case nodes.Code():
                lines = (escaped(line).replace("  ", "~~") for line in block.text.split("\n"))
                return (
                    r"{\footnotesize\ttfamily\raggedright "
                    + "\\\\\n".join(rf"\mbox{{}}{line}" for line in lines)
                    + r"\par}"
                )
            case nodes.Bullets():
                items = "".join(
                    rf"\item{'' if block.start is None else f'[{block.start + at}.]'} "
                    + "\n\n".join(map(self.block, item))
                    + "\n"
                    for at, item in enumerate(block.items)
                )
                return rf"\begin{{list}}{{\textbullet}}{{}}{items}\end{{list}}"
            case nodes.Answer():
                results = "".join(
                    rf"{{\large\bfseries {_text(text)}\par}}\nobreak {_text(detail)}\par "
                    for text, detail in block.results
                )
                return rf"\begin{{answer}}{results}{{\footnotesize {_text(block.note)}\par}}\end{{answer}}"
            case nodes.Status():
                return rf"{{\large\bfseries {_verdict(block.verdict)}\quad {_text(block.text)}\par}}"
            case nodes.Verdicts():
                return "\n".join(
                    rf"\finding{{{_verdict(each.verdict)}}}{{{_text(each.name)}}}{{{_text(each.text)}"
                    + rf"\newline\texttt{{\footnotesize {escaped(each.config)}}}" * bool(each.config)
                    + "}"
                    for each in block.findings
                )
            case nodes.Table():
                return self._table(block)
            case nodes.Figure():
                if isinstance(block.image, nodes.Picture):
                    path, size = (
                        self.picture(block.name, block.image),
                        r"width=0.8\linewidth,height=300pt,keepaspectratio",
                    )
                else:
                    drawing = self.publication.artwork.charts[block.name]
                    path, size = (
                        self.part(f"{block.name}.pdf", drawing.files["pdf"]),
                        rf"width={drawing.width / TEXT_WIDTH:.2f}\linewidth",
                    )
                return rf"\begin{{display}}\includegraphics[{size}]{{{path}}}\captionof{{figure}}{{{_text(block.caption)}}}\end{{display}}"

    def _table(self, table: nodes.Table) -> str:
        pieces = table.pieces()
        is_long = sum(len(piece.rows) for piece in pieces) > LONGEST_UNBROKEN
        path = self.part(f"{table.name}.tex", "\n\\par\\medskip\n".join(_tabular(piece, is_long) for piece in pieces))
        caption, note = (
            rf"\captionof{{table}}{{{_text(table.caption)}}}",
            rf"\tablenote{{{_text(table.note)}}}" * bool(table.note),
        )
        if is_long:
            # longtable counts itself as a table, captioned or not.
            return rf"\begin{{display}}{caption}\end{{display}}\nobreak{{\small\input{{{path}}}}}\setcounter{{table}}{{{table.number}}}{note}"
        return rf"\begin{{display}}{caption}\small\input{{{path}}}{note}\end{{display}}"


def _verdict(verdict: nodes.Verdict) -> str:
    return f"${_SIGNS[verdict]}$~{nodes.WORDS[verdict]}"


def _tabular(table: nodes.Table, is_long: bool) -> str:
    columns = range(len(table.header))
    paddings, widths = table.paddings(), table.widths()
    kinds = [
        "r"
        if table.is_numeric(at)
        else "l"
        if widths[at] >= table.width(at, False)
        else rf"p{{{(widths[at] - 3) / nodes.LINE_WIDTH:.2f}\linewidth}}"
        for at in columns
    ]

    def header(at: int) -> str:
        text, side = _text(table.header[at]), "left" if kinds[at] == "r" else "right"
        if len(plain(table.header[at])) <= widths[at] - 2:
            return text
        return rf"\parbox[b]{{{(widths[at] - 2) / nodes.LINE_WIDTH:.3f}\linewidth}}{{\ragged{side} {text}\strut}}"

    def cell(row: int, at: int) -> str:
        return _text(table.rows[row][at]) + rf"\phantom{{{paddings[at][row]}}}" * bool(paddings[at][row])

    environment = "longtable" if is_long else "tabular"
    rows = [" & ".join(cell(row, at) for at in columns) + r" \\" for row in range(len(table.rows))]
    head = " & ".join(map(header, columns)) + r" \\ \midrule" + r" \endhead" * is_long
    return "\n".join(
        [
            rf"\begin{{{environment}}}{{{''.join(kinds)}}}",
            r"\toprule",
            head,
            *rows,
            r"\bottomrule",
            rf"\end{{{environment}}}",
        ]
    )
