"""A batch on one page: the failures first, then every member's estimates."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from urllib.parse import quote

from msgspec import Struct

from ..analysis.key_figures import KeyFigure
from ..document.charts import Axis, Chart, Panel
from ..document.inline import link
from ..document.nodes import Block, Document, Figure, Finding, Paragraph, Section, Status, Table, Verdicts
from ..document.rounding import Rounder, whole
from ..text import counted, listing
from .history import figure_cell, figure_marks
from .wording import headed

MOST_COLUMNS = 4
MOST_NAMED_ON_AXIS = 40
_ORDER = ("error", "failed", "passed")


class Member(Struct):
    name: str
    status: str
    why: str = ""  # the error, or the limits that failed
    figures: list[KeyFigure] = []
    concerns: int = 0
    has_limits: bool = False
    page: str = ""  # its files, relative to the index
    results: str = ""


def tally(members: Sequence[Member]) -> str:
    errors, failed = (sum(each.status == status for each in members) for status in _ORDER[:2])
    built = len(members) - errors - failed
    parts = [f"{errors:,} could not be built"] * bool(errors) + [f"{failed:,} failed a limit"] * bool(failed)
    parts += [
        f"{built:,} "
        f"{'passed' if any(each.has_limits for each in members) else 'was built' if built == 1 else 'were built'}"
    ] * bool(built)
    return f"Of {counted(len(members), 'report')}, {listing(parts)}."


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
    if any(each.status == "error" for each in troubled):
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
    shared: dict[tuple[str, str], dict[int, KeyFigure]] = {}
    for member in built:
        for each in member.figures:
            shared.setdefault((each.name, each.unit), {})[id(member)] = each
    chosen = sorted(shared, key=lambda key: -len(shared[key]))[:MOST_COLUMNS]
    if panels := [_panel(built, shared[key], headed(*key)) for key in chosen[:2] if len(shared[key]) > 1]:
        is_named = len(built) <= MOST_NAMED_ON_AXIS
        caption = (
            "The reports’ estimates with their confidence intervals."
            + " Dashes are limits, and rings mark reports that failed one." * any(each.has_limits for each in built)
        )
        yield Figure("estimates", caption, Chart(panels, 24 + 11 * len(built) if is_named else 150))
    rows = []
    for member in ranked:
        figures = [shared[key].get(id(member)) for key in chosen]
        cells = [
            "" if not each else rounder.pair(each.value, each.se) if each.se > 0 else figure_cell(each, rounder)
            for each in figures
        ]
        status = {"error": "ERROR", "failed": "FAIL"}.get(member.status, "pass" if member.has_limits else "built")
        rows.append([_linked(member), status, "" if member.status == "error" else whole(member.concerns), *cells])
    caption = "Every report, failures first. ± is one standard error; concerns are those raised by the checks."
    yield Table("reports", caption, ["Report", "Status", "Concerns", *(headed(*key) for key in chosen)], rows)


def _panel(members: Sequence[Member], figures: dict[int, KeyFigure], label: str) -> Panel:
    own = [(at, member) for at, member in enumerate(members) if id(member) in figures]
    found = [figures[id(member)] for _, member in own]
    is_named = len(members) <= MOST_NAMED_ON_AXIS
    positions = [len(members) - 1 - at if is_named else at + 1 for at, _ in own]
    bounds = found[0].bounds if all(each.bounds == found[0].bounds for each in found) else []
    marks = figure_marks(positions, found, [member.status == "failed" for _, member in own], bounds)
    if is_named:
        return Panel(Axis(names=[member.name for member in members][::-1]), Axis(label), marks).turned()
    return Panel(Axis("Report, in order of name", "count"), Axis(label), marks)
