"""A batch on one page: the failures first, then every member's estimates."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from urllib.parse import quote

from msgspec import Struct

from ...analysis.key_figures import KeyFigure
from ...document.charts import Axis, Chart, Panel, Rule
from ...document.inline import link
from ...document.nodes import Block, Document, Figure, Finding, Paragraph, Section, Status, Table, Verdicts
from ...document.rounding import Rounder, at_distance, shown, whole
from ...text import counted, listing
from .history import figure_cell, figure_key, figure_label, figure_marks

MAX_COLUMNS = 4
MAX_NAMED_ON_AXIS = 40
MAX_LETTERS_ON_AXIS = 24
_ORDER = ("error", "failed", "passed")


class Member(Struct):
    name: str
    status: str
    why: str = ""  # the error, or the limits that failed
    figures: list[KeyFigure] = []
    concerns: int = 0
    has_limits: bool = False
    is_batch: bool = False
    page: str = ""  # its files, relative to the index
    results: str = ""


def tally(members: Sequence[Member]) -> str:
    counts = Counter(map(_verdict, members))
    words = {"ERROR": "could not be built", "FAIL": "failed a limit", "pass": "passed"}
    if any(each.status == "error" and each.is_batch for each in members):
        words["ERROR"] += " in full"
    words["built"] = "was built" if counts["built"] == 1 else "were built"
    if any(each.has_limits for each in members):
        words["built"] += " without limits"
    parts = [f"{counts[verdict]:,} {said}" for verdict, said in words.items() if counts[verdict]]
    return f"Of {counted(len(members), 'report')}, {listing(parts)}."


def _verdict(member: Member) -> str:
    return {"error": "ERROR", "failed": "FAIL"}.get(member.status, "pass" if member.has_limits else "built")


def index_document(
    title: str,
    authors: list[str],
    built: datetime,
    members: Sequence[Member],
    rounder: Rounder,
    notes: Sequence[str] = (),
) -> Document:
    ranked = sorted(members, key=lambda each: _ORDER.index(each.status))
    troubled = [each for each in ranked if each.status != "passed"]
    front: list[Block] = [Paragraph(tally(members))]
    if troubled or any(each.has_limits for each in members):
        front = [Status("pass" if not troubled else "fail", tally(members))]
    if troubled:
        front.append(
            Verdicts(
                [Finding("error" if each.status == "error" else "fail", _linked(each), each.why) for each in troubled]
            )
        )
    if any(each.status == "error" and not each.is_batch for each in troubled):
        front.append(
            Paragraph(
                "A report that could not be built has no current files. Any under its name are from an earlier build.",
                "note",
            )
        )
    front += map(Paragraph, notes)
    return Document(title, authors, built, [Section("summary", "", [*front, *_estimates(members, ranked, rounder)])])


def _linked(member: Member) -> str:
    return link(member.name, quote(member.page)) if member.page else member.name


def _estimates(members: Sequence[Member], ranked: Sequence[Member], rounder: Rounder) -> Iterator[Block]:
    built = [each for each in members if each.status != "error"]
    shared: dict[tuple[str, str, bool], dict[int, KeyFigure]] = {}
    for member in built:
        for each in member.figures:
            shared.setdefault(each.key, {})[id(member)] = each
    first = next(iter(shared), None)
    labels = {key: figure_label(next(iter(figures.values()))) for key, figures in shared.items()}

    def rank(key: tuple[str, str, bool]) -> tuple[int, bool, bool]:
        """Those that most reports have; of them the main answer, then the estimates that limits watch."""
        return -len(shared[key]), key != first, not any(each.bounds and each.se > 0 for each in shared[key].values())

    # Reports of different kinds share little but R² and s, so each names its own answer instead.
    answers = Counter(each.key for member in built for each in member.figures[:1])
    is_alike = not answers or 2 * max(answers.values()) > answers.total()
    chosen = sorted(shared, key=rank)[:MAX_COLUMNS] if is_alike else []
    drawn = [key for key in chosen[:2] if sum(math.isfinite(each.value) for each in shared[key].values()) > 1]
    if panels := [_panel(built, shared[key], labels[key]) for key in drawn]:
        caption = "The reports’ estimates." + figure_key(
            [each for key in drawn for each in shared[key].values()],
            "limits" if any(isinstance(mark, Rule) for panel in panels for mark in panel.marks) else "",
            "reports that failed any limit" if any(each.status == "failed" for each in built) else "",
        )
        height = 24 + 11 * len(built) if len(built) <= MAX_NAMED_ON_AXIS else 150
        yield Figure("estimates", caption, Chart(panels, height))
    header = [labels[key] for key in chosen] if is_alike else ["Main result"]
    rows = []
    for member in ranked:
        if is_alike:
            cells = [_cell(shared[key].get(id(member)), rounder) for key in chosen]
        else:
            cells = ["".join(f"{figure_label(each)}: {_cell(each, rounder)}" for each in member.figures[:1])]
        concerns = "" if member.status == "error" else whole(member.concerns)
        rows.append([_linked(member), _verdict(member), *cells, concerns])
    figures = [each for key in chosen for each in shared[key].values()] or [
        each for member in built for each in member.figures[:1]
    ]
    sentences = {
        "Every report, failures first." if any(each.status != "passed" for each in members) else "Every report.": True,
        "± is one standard error.": any(each.se > 0 for each in figures),
        "Concerns are those raised by the checks.": True,
    }
    caption = " ".join(sentence for sentence, applies in sentences.items() if applies)
    yield Table("reports", caption, ["Report", "Status", *header, "Concerns"], rows)


def _cell(figure: KeyFigure | None, rounder: Rounder) -> str:
    if not figure:
        return ""
    if figure.se > 0 and math.isnan(figure.lower) != math.isnan(figure.upper):
        sign, end = (">", figure.lower) if math.isnan(figure.upper) else ("<", figure.upper)
        return f"{sign} {at_distance(end, abs(figure.value - end))}"
    return shown(rounder.pair(figure.value, figure.se), figure.value) if figure.se > 0 else figure_cell(figure, rounder)


def _short(name: str) -> str:
    half = MAX_LETTERS_ON_AXIS // 2
    return name if len(name) <= MAX_LETTERS_ON_AXIS else f"{name[: half - 1]}…{name[-half:]}"


def _panel(members: Sequence[Member], figures: dict[int, KeyFigure], label: str) -> Panel:
    own = [(at, member) for at, member in enumerate(members) if id(member) in figures]
    found = [figures[id(member)] for _, member in own]
    is_named = len(members) <= MAX_NAMED_ON_AXIS
    positions = [len(members) - 1 - at if is_named else at + 1 for at, _ in own]
    bounds = found[0].bounds if all(each.bounds == found[0].bounds for each in found) else []
    marks = figure_marks(positions, found, [member.status == "failed" for _, member in own], bounds)
    if is_named:
        return Panel(Axis(names=[_short(member.name) for member in members][::-1]), Axis(label), marks).turned()
    return Panel(Axis("Report, in order of name", "count"), Axis(label), marks)
