"""The blocks that a report is made of. Their text may hold the marks of `inline`."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct, field, structs

from .catalogue import Language, current, long_date
from .charts import Chart
from .inline import plain, spans
from .language import tr, tr_noop
from .rounding import UNDEFINED, FormattedNumber

Badge = Literal["ok", "concern", "unknown", "pass", "fail", "error"]
_WORDS = {
    "ok": tr_noop("OK"),
    "concern": tr_noop("Concern"),
    "unknown": tr_noop("Unknown"),
    "pass": tr_noop("PASS"),
    "fail": tr_noop("FAIL"),
    "error": tr_noop("ERROR"),
}
SIGNS = {"ok": "✓", "concern": "▲", "unknown": "○", "pass": "✓", "fail": "■", "error": "■"}
LINE_WIDTH = 100  # characters of a table that fit across the page
MIN_SCALE = 0.85  # of the type of a table that is too wide, before it is split
SPARE_GAP = 1.2  # characters that such a table saves between columns
MIN_RUN_ROWS = 6
MAX_WORD = 24  # of a heading, that is kept whole
WRAPPED_WIDTH = 16  # what a column of text can be narrowed to


def verdict_words() -> dict[str, str]:
    return {verdict: tr(word) for verdict, word in _WORDS.items()}


class Paragraph(Struct):
    text: str
    role: Literal["body", "note", "quote", "heading"] = "body"


class Formula(Struct):
    tex: str


class Equation(Struct):
    """A model on a line of its own. Unlike a Formula it is text, so it can hold any label, and needs no drawing."""

    line: str
    parts: list[str | tuple[str, str]]  # the same, with fractions as a numerator and a denominator


class Code(Struct):
    text: str
    is_for_screen: bool = False  # of use to the config's author alone, so not printed


class Bullets(Struct):
    items: "list[list[Block]]"
    start: int | None = None  # the first number, if they are numbered


class Answer(Struct):
    """What the reader came for: each result, with a line about it."""

    results: list[tuple[str, str]]
    note: str = ""


class Finding(Struct):
    verdict: Badge
    name: str
    text: str
    config: str = ""  # what to put in the config, which only a screen shows


class Verdicts(Struct):
    findings: list[Finding]


class Status(Struct):
    verdict: Badge
    text: str


class Table(Struct):
    name: str  # of its files and anchors, the same from build to build
    caption: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    keys: int = 1  # leading columns that name the row, and are repeated if the table is split
    may_fold: bool = False
    unprinted: list[int] = []  # columns that only its CSV file has
    run: int = 0  # once folded, the columns in each run
    number: int = 0

    def add_note(self, text: str) -> None:
        self.note = f"{self.note} {text}".lstrip()

    def explain_undefined(self, why: str) -> None:
        if any(tr(UNDEFINED) in row for row in self.rows):
            self.add_note(why)

    def is_numeric(self, column: int) -> bool:
        return any(isinstance(row[column], FormattedNumber) for row in self.rows)

    def numeric(self) -> list[bool]:
        return list(map(self.is_numeric, range(len(self.header))))

    def starts_run(self, column: int) -> bool:
        return bool(self.run and column and not column % self.run)

    def paddings(self) -> list[list[str]]:
        return list(map(self._padding, range(len(self.header))))

    def _padding(self, column: int) -> list[str]:
        """What each cell lacks on its right, such as `.00`, for the decimal points to line up."""
        mark, group = current().decimal, current().thousands
        tails = [
            re.sub(rf"^[^{mark}\d]*[\d{group}]*", "", row[column]) if re.search(r"\d", row[column]) else None
            for row in self.rows
        ]
        longest = max(filter(None, tails), key=len, default="")
        if not self.is_numeric(column) or " " in longest:
            return [""] * len(tails)
        return ["" if tail is None else re.sub(r"\d", "0", longest[len(tail) :]) for tail in tails]

    def heading_padding(self, column: int) -> str:
        """That of the usual cell, so that a short heading stands over digits, not over room kept for a long cell."""
        paddings = sorted(self._padding(column), key=len)
        return paddings[len(paddings) // 2] if paddings and len(plain(self.header[column])) < 8 else ""

    def width(self, column: int, wrapped: bool = True) -> int:
        """In characters."""
        cells = max((len(plain(row[column]) + room) for row, room in zip(self.rows, self._padding(column))), default=0)
        words = max(map(len, plain(self.header[column]).split()), default=0)
        if self.is_numeric(column):
            return max(cells, min(words, MAX_WORD)) + 3
        return max(min(cells, WRAPPED_WIDTH if wrapped else LINE_WIDTH), min(words, MAX_WORD)) + 3

    def is_tight(self) -> bool:
        """Whether it fits the page only with narrower gaps, and perhaps smaller type."""
        return sum(map(self.width, range(len(self.header)))) > LINE_WIDTH

    def scale(self) -> float:
        """Of its type."""
        return max(MIN_SCALE, min(1, self._room_for(range(len(self.header)))))

    def _room_for(self, columns: Iterable[int]) -> float:
        return LINE_WIDTH / sum(self.width(at) - SPARE_GAP for at in columns)

    def widths(self) -> list[int]:
        """Each column's characters, with the spare room shared among those that would wrap."""
        least = list(map(self.width, range(len(self.header))))
        wanted = [
            max(self.width(at, False), min(len(plain(text)), 30) + 3) - least[at] for at, text in enumerate(self.header)
        ]
        share = min(1, max(0, LINE_WIDTH - sum(least)) / (sum(wanted) or 1))
        return [width + int(share * more) for width, more in zip(least, wanted)]

    def pieces(self) -> "list[Table]":
        """The table as it fits the page: a wide one in stretches, and a long narrow one in side-by-side runs."""
        if self.unprinted:
            kept = [at for at in range(len(self.header)) if at not in self.unprinted]
            return structs.replace(self._of_columns(kept), unprinted=[]).pieces()
        runs = min(LINE_WIDTH // sum(map(self.width, range(len(self.header)))), len(self.rows) // MIN_RUN_ROWS, 4)
        if self.may_fold and runs > 1:
            length, blank = -(-len(self.rows) // runs), [""] * len(self.header)
            rows = [*self.rows, *[blank] * runs]
            folded = [[cell for run in range(runs) for cell in rows[run * length + at]] for at in range(length)]
            return [structs.replace(self, header=self.header * runs, rows=folded, run=len(self.header))]
        if self._room_for(range(len(self.header))) >= MIN_SCALE:
            return [self]
        keys = list(range(min(self.keys, len(self.header))))
        pieces = [keys.copy()]
        for column in range(len(keys), len(self.header)):
            if pieces[-1] != keys and sum(map(self.width, [*pieces[-1], column])) > LINE_WIDTH:
                pieces.append(keys.copy())
            pieces[-1].append(column)
        tables = list(map(self._of_columns, pieces))
        for each in tables[1:]:
            each.rows = [row for row in each.rows if any(row[len(keys) :])]
        return [tables[0], *(each for each in tables[1:] if each.rows)]

    def _of_columns(self, columns: list[int]) -> "Table":
        rows = [[row[at] for at in columns] for row in self.rows]
        return structs.replace(self, header=[self.header[at] for at in columns], rows=rows)


def ems(padding: str) -> float:
    return 0.495 * len(padding) - 0.25 * padding.count(current().decimal)


class Picture(Struct):
    """The user's own image."""

    content: bytes
    kind: Literal["png", "jpeg", "svg"]


class Figure(Struct):
    name: str
    caption: str
    image: Chart | Picture
    number: int = 0


Block = Paragraph | Formula | Equation | Code | Bullets | Answer | Verdicts | Status | Table | Figure


class Section(Struct):
    name: str
    title: str  # page one has none
    blocks: list[Block]
    sections: "list[Section]" = []
    number: str = ""


class Document(Struct):
    title: str
    authors: list[str]
    built: datetime
    sections: list[Section]
    subtitle: str = ""
    heading: str = ""  # the title with its styles
    language: Language = field(default_factory=current)

    def __post_init__(self) -> None:
        self.heading, self.title = self.title, plain(self.title)
        _number_sections(self.sections, "")
        names: Counter[tuple[type, str]] = Counter()
        for kind in (Table, Figure):
            for number, block in enumerate((each for each in self.blocks() if isinstance(each, kind)), 1):
                assert isinstance(block, Table | Figure)
                names[kind, block.name] += 1
                block.number = number
                if names[kind, block.name] > 1:
                    block.name += f"-{names[kind, block.name]}"

    @property
    def short_title(self) -> str:
        title = " · ".join(filter(None, [self.title, self.subtitle]))
        return title if len(title) <= 90 else f"{title[:60]}…{title[-25:]}"

    @property
    def date(self) -> str:
        """With the time, since reports may be built many times a day."""
        return f"{long_date(self.built.date())}, {self.built:%H:%M %Z}"

    @property
    def byline(self) -> str:
        return " · ".join(filter(None, [self.subtitle, ", ".join(self.authors), self.date]))

    def blocks(self) -> Iterator[Block]:
        for section in every_section(self.sections):
            yield from _within(section.blocks)


def every_section(sections: Sequence[Section]) -> Iterator[Section]:
    for section in sections:
        yield section
        yield from every_section(section.sections)


def _within(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        for item in block.items if isinstance(block, Bullets) else ():
            yield from _within(item)


def _number_sections(sections: Sequence[Section], prefix: str) -> None:
    for number, section in enumerate((each for each in sections if each.title), 1):
        section.number = f"{prefix}{number}"
        _number_sections(section.sections, f"{section.number}.")


def charts_of(document: Document) -> dict[str, Chart]:
    figures = (block for block in document.blocks() if isinstance(block, Figure))
    return {figure.name: figure.image for figure in figures if isinstance(figure.image, Chart)}


def formulas_of(document: Document) -> list[tuple[str, bool]]:
    """Each formula's TeX, and whether it stands on a line of its own."""
    found = []
    for block in document.blocks():
        texts = []
        match block:
            case Formula(tex):
                found.append((tex, True))
            case Paragraph(text) | Figure(caption=text):
                texts = [text]
            case Table(caption=""):  # the user's own
                texts = [*block.header, *(cell for row in block.rows for cell in row)]
        found += [(span.text, False) for text in texts for span in spans(text) if "math" in span.styles]
    return found
