"""Define the blocks that a report is made of. Their text may hold the style marks of `inline`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from msgspec import Struct, field

from .catalogue import Language, current, long_date
from .charts import Chart
from .inline import plain, spans
from .language import tr, tr_noop
from .rounding import UNDEFINED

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


def verdict_words() -> dict[str, str]:
    return {verdict: tr(word) for verdict, word in _WORDS.items()}


def badge(verdict: Badge) -> str:
    """Return a verdict's sign and word, such as `✓ OK`."""
    return f"{SIGNS[verdict]} {tr(_WORDS[verdict])}"


class Paragraph(Struct):
    text: str
    role: Literal["body", "note", "quote", "heading"] = "body"


class Formula(Struct):
    tex: str


class Equation(Struct):
    """An Equation is a model on a line of its own. Unlike a Formula it is text, so it can hold any label."""

    line: str
    parts: list[str | tuple[str, str]]  # These are the line's parts; a fraction is a numerator and a denominator.


class Code(Struct):
    text: str
    is_for_screen: bool = False  # Such code helps only the config's author, so it is not printed.


class Bullets(Struct):
    items: "list[list[Block]]"
    start: int | None = None  # A numbered list starts from this number.


class Answer(Struct):
    """An Answer is the box of main results on page one. Each result is paired with a line of detail."""

    results: list[tuple[str, str]]
    note: str = ""


class Finding(Struct):
    """A Finding is the verdict on one check, limit or member, with its name and a sentence about it."""

    verdict: Badge
    name: str
    text: str
    config: str = ""  # This suggested config is shown only on a screen.


class Verdicts(Struct):
    findings: list[Finding]


class Status(Struct):
    """A Status is the banner that says whether the report passed its limits."""

    verdict: Badge
    text: str


class Table(Struct):
    name: str  # It names the table's files and anchors, and is the same from build to build.
    caption: str
    header: list[str]
    rows: list[list[str]]
    note: str = ""
    keys: int = 1  # So many leading columns name the row, and are repeated if the table is split.
    may_fold: bool = False
    unprinted: list[int] = []  # These columns appear only in the CSV file.
    flush_right: list[int] = []  # These columns of the user's text are set as numbers are.
    number: int = 0

    def add_note(self, text: str) -> None:
        self.note = f"{self.note} {text}".lstrip()

    def explain_undefined(self, why: str) -> None:
        if any(tr(UNDEFINED) in row for row in self.rows):
            self.add_note(why)


class Picture(Struct):
    """A Picture is an image that the user supplied."""

    content: bytes
    kind: Literal["png", "jpeg", "svg"]
    file: str = ""  # Error messages name this file.


class Figure(Struct):
    name: str
    caption: str
    image: Chart | Picture
    number: int = 0


Block = Paragraph | Formula | Equation | Code | Bullets | Answer | Verdicts | Status | Table | Figure


class Section(Struct):
    name: str
    title: str  # It is empty for the summary on page one.
    blocks: list[Block]
    sections: "list[Section]" = []
    number: str = ""


class Document(Struct):
    title: str
    authors: list[str]
    built: datetime
    sections: list[Section]
    subtitle: str = ""
    heading: str = ""  # This is the title with its styles; `title` itself becomes plain text.
    language: Language = field(default_factory=current)

    def __post_init__(self) -> None:
        self.heading, self.title = self.title, plain(self.title)
        _number_sections(self.sections, "")
        for kind in (Table, Figure):
            names: Counter[str] = Counter()
            for number, block in enumerate((each for each in self.blocks() if isinstance(each, kind)), 1):
                names[block.name] += 1
                block.number = number
                block.name += f"-{names[block.name]}" if names[block.name] > 1 else ""

    @property
    def short_title(self) -> str:
        title = " · ".join(filter(None, [self.title, self.subtitle]))
        return title if len(title) <= 90 else f"{title[:60]}…{title[-25:]}"

    @property
    def date(self) -> str:
        """Return the date with the time, since a report may be built many times a day."""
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
    """Return each formula's TeX, and whether it stands on a line of its own."""
    found = []
    for block in document.blocks():
        texts = []
        match block:
            case Formula(tex):
                found.append((tex, True))
            case Paragraph(text) | Figure(caption=text):
                texts = [text]
            case Table(caption=""):  # Only a table from the user's Markdown has no caption.
                texts = [*block.header, *(cell for row in block.rows for cell in row)]
        found += [(span.text, False) for text in texts for span in spans(text) if "math" in span.styles]
    return found
