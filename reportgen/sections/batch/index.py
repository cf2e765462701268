"""The index puts a batch on one page: the failures first, then every member's estimates."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from urllib.parse import quote

import numpy as np
from msgspec import Struct

from ...analysis.diagnostics.verdicts import Trust
from ...analysis.key_figures import KeyFigure
from ...data.table import LeftOut
from ...document.charts import Axis, Chart, Dots, Notes, Panel, Rule
from ...document.inline import link
from ...document.language import all_of, one_of, sentences, tr, tr_noop, trn
from ...document.nodes import Block, Document, Figure, Finding, Paragraph, Section, Status, Table, Verdicts
from ...document.rounding import Rounder, as_given, at_distance, formatted, significant
from ...document.typography import named
from ...text import shortened
from ..phrasing.checks import VERDICT_WORDS
from ..phrasing.wording import owned, places_named
from .history import figure_cell, figure_key, figure_label, figure_marks

MAX_COLUMNS = 4
MAX_NAMED_ON_AXIS = 40
MAX_LETTERS_ON_AXIS = 24
MAX_MISSING_NAMED = 100
MIN_FOR_A_BULK = 5
WILD = 15  # times the usual distance from the median, or the usual width of an interval
_ORDER = ("error", "failed", "passed")
_OUTCOMES = {"ERROR": tr_noop("ERROR"), "FAIL": tr_noop("FAIL"), "pass": tr_noop("pass"), "built": tr_noop("built")}
Note = Callable[[], str]  # worded when it is used, since the terminal and the page may differ in language


class Member(Struct):
    name: str
    status: str
    why: str = ""  # the error, or the limits that failed
    why_in_words: str = ""  # those limits, as its own page has them
    figures: list[KeyFigure] = []
    names: list[str] = []  # of the figures, as its own page has them
    accepted: dict[str, float] = {}  # by the figure's name
    title: str = ""  # of its own page
    verdict: Trust = "unknown"
    has_limits: bool = False
    is_batch: bool = False
    page: str = ""  # its files, relative to the index
    results: str = ""


def tally(members: Sequence[Member]) -> str:
    counts = Counter(map(_outcome, members))
    errors, failed, passed, built = (counts[outcome] for outcome in _OUTCOMES)
    outcomes = [
        trn("{count} could not be built in full", "{count} could not be built in full", errors)
        if any(each.status == "error" and each.is_batch for each in members)
        else trn("{count} could not be built", "{count} could not be built", errors),
        trn("{count} failed a limit", "{count} failed a limit", failed),
        trn("{count} passed", "{count} passed", passed),
        trn("{count} was built without limits", "{count} were built without limits", built)
        if any(each.has_limits for each in members)
        else trn("{count} was built", "{count} were built", built),
    ]
    listed = all_of(text for text, outcome in zip(outcomes, _OUTCOMES) if counts[outcome])
    unreliable = sum(each.verdict == "unreliable" and _outcome(each) == "pass" for each in members)
    return sentences(
        trn("Of {count} report, {outcomes}.", "Of {count} reports, {outcomes}.", len(members), outcomes=listed),
        trn(
            "Do not rely on the fit of {count} that passed.",
            "Do not rely on the fits of {count} that passed.",
            unreliable,
        )
        if unreliable
        else "",
    )


def missing_note(names: Sequence[str]) -> str:
    return trn(
        "The last build had {count} report that this one lacks: {names}.",
        "The last build had {count} reports that this one lacks: {names}.",
        len(names),
        names=all_of(names, MAX_MISSING_NAMED),
    )


def unassigned_note(file: str, rows: Sequence[LeftOut], column: str) -> str:
    count = len({row.well or row.line for row in rows})
    fields = {"file": file, "column": column, "places": places_named(rows)}
    if rows[0].well:
        return trn(
            "In {file}, {count} well with no {column} went into no report: {places}.",
            "In {file}, {count} wells with no {column} went into no report: {places}.",
            count,
            **fields,
        )
    return trn(
        "In {file}, {count} row with no {column} went into no report: {places}.",
        "In {file}, {count} rows with no {column} went into no report: {places}.",
        count,
        **fields,
    )


def _outcome(member: Member) -> str:
    return {"error": "ERROR", "failed": "FAIL"}.get(member.status, "pass" if member.has_limits else "built")


def index_document(
    title: str,
    authors: list[str],
    built: datetime,
    members: Sequence[Member],
    rounder: Rounder,
    notes: Sequence[Note] = (),
) -> Document:
    ranked = sorted(members, key=lambda each: _ORDER.index(each.status))
    troubled = [each for each in ranked if each.status != "passed"]
    front: list[Block] = [Paragraph(tally(members))]
    if troubled or any(each.has_limits for each in members):
        front = [Status("pass" if not troubled else "fail", tally(members))]
    if troubled:
        front.append(Verdicts(list(map(_finding, troubled))))
    if any(each.status == "error" and not each.is_batch for each in troubled):
        text = tr(
            "A report that could not be built has no current files. Any under its name are from an earlier build."
        )
        front.append(Paragraph(text, "note"))
    front += (Paragraph(note()) for note in notes)
    return Document(title, authors, built, [Section("summary", "", [*front, *_estimates(members, ranked, rounder)])])


def _finding(member: Member) -> Finding:
    if member.status == "error" and not member.is_batch:
        return Finding("error", _linked(member), sentences(tr("This report could not be built."), member.why))
    return Finding("error" if member.status == "error" else "fail", _linked(member), member.why_in_words or member.why)


def _linked(member: Member) -> str:
    return link(member.name, quote(member.page)) if member.page else member.name


def _estimates(members: Sequence[Member], ranked: Sequence[Member], rounder: Rounder) -> Iterator[Block]:
    built = [each for each in members if each.status != "error"]
    shared: dict[tuple[str, str, bool], dict[int, KeyFigure]] = {}
    spellings: dict[tuple[str, str, bool], dict[str, None]] = {}  # an EC₅₀ in one report may be an IC₅₀ in another
    for member in built:
        for each, name in zip(member.figures, member.names, strict=True):
            shared.setdefault(each.key, {})[id(member)] = each
            spellings.setdefault(each.key, {})[name] = None
    first = next(iter(shared), None)
    names = {key: one_of(spelled, most=3) for key, spelled in spellings.items()}

    def rank(key: tuple[str, str, bool]) -> tuple[int, bool, bool]:
        """Put first the figures that most reports have; of those, the main answer, then estimates with limits."""
        return -len(shared[key]), key != first, not any(each.bounds and each.se > 0 for each in shared[key].values())

    # Reports of different kinds share little but R² and s, so each names its own answer instead.
    answers = Counter(each.key for member in built for each in member.figures[:1])
    is_alike = not answers or 2 * max(answers.values()) > answers.total()
    chosen = sorted(shared, key=rank)[:MAX_COLUMNS] if is_alike else []
    drawn = [key for key in chosen[:2] if sum(math.isfinite(each.value) for each in shared[key].values()) > 1]
    if panels := [_panel(built, shared[key], Axis(names[key], unit=key[1])) for key in drawn]:
        key_to_marks = figure_key(
            [each for key in drawn for each in shared[key].values()],
            any(isinstance(mark, Rule) and mark.ink == "alert" for panel in panels for mark in panel.marks),
            any(each.status == "failed" for each in built),
        )
        marks = [mark for panel in panels for mark in panel.marks]
        accepted = [as_given(each.at) for each in marks if isinstance(each, Rule) and each.ink == "faint"]
        caption = sentences(
            tr("The reports’ estimates."),
            key_to_marks,
            tr("Grey dashes mark what is accepted: {values}.", values=all_of(accepted)) * bool(accepted),
            tr("A value far from the rest is written at the edge.") * any(isinstance(each, Notes) for each in marks),
        )
        height = 24 + 11 * len(built) if len(built) <= MAX_NAMED_ON_AXIS else 150
        yield Figure("estimates", caption, Chart(panels, height))
    header = (
        [figure_label(next(iter(shared[key].values())), names[key]) for key in chosen]
        if is_alike
        else [tr("Main result")]
    )
    rows = []
    for member in ranked:
        if is_alike:
            cells = [_cell(shared[key].get(id(member)), rounder) for key in chosen]
        else:
            cells = [
                "".join(owned(figure_label(each, member.names[0]), _cell(each, rounder)) for each in member.figures[:1])
            ]
        trust = "" if member.status == "error" else named(tr(VERDICT_WORDS[member.verdict]), member.verdict)
        rows.append([_linked(member), named(tr(_OUTCOMES[_outcome(member)]), _outcome(member)), *cells, trust])
    figures = [each for key in chosen for each in shared[key].values()] or [
        each for member in built for each in member.figures[:1]
    ]
    caption = sentences(
        tr("Every report, failures first.")
        if any(each.status != "passed" for each in members)
        else tr("Every report."),
        tr("± is one standard error.") if any(each.se > 0 for each in figures) else "",
        tr("The verdict is that of each fit’s checks, whatever its limits."),
    )
    yield Table("reports", caption, [tr("Report"), tr("Status"), *header, tr("Verdict")], rows)


def _cell(figure: KeyFigure | None, rounder: Rounder) -> str:
    if not figure:
        return ""
    if figure.se > 0 and math.isnan(figure.lower) != math.isnan(figure.upper):
        sign, end = (">", figure.lower) if math.isnan(figure.upper) else ("<", figure.upper)
        return f"{sign} {at_distance(end, abs(figure.value - end))}"
    return (
        formatted(rounder.pair(figure.value, figure.se), figure.value)
        if figure.se > 0
        else figure_cell(figure, rounder)
    )


def _bulk(figures: list[KeyFigure]) -> tuple[float, float]:
    """Return the range beyond which an estimate would flatten the others' plot."""
    values, reaches = np.array([(each.value, each.upper - each.lower) for each in figures]).T
    if len(values := values[np.isfinite(values)]) < MIN_FOR_A_BULK:
        return -math.inf, math.inf
    middle = float(np.median(values))
    spread = max(np.median(np.abs(values - middle)), np.median(np.nan_to_num(reaches))) or math.inf
    return middle - WILD * spread, middle + WILD * spread


def _panel(members: Sequence[Member], figures: dict[int, KeyFigure], axis: Axis) -> Panel:
    shown = [(at, member) for at, member in enumerate(members) if id(member) in figures]
    found = [figures[id(member)] for _, member in shown]
    is_named = len(members) <= MAX_NAMED_ON_AXIS
    positions = [len(members) - 1 - at if is_named else at + 1 for at, _ in shown]
    bounds = found[0].bounds if all(each.bounds == found[0].bounds for each in found) else []
    low, high = _bulk(found)
    wild = {at: each.value for at, each in enumerate(found) if each.value < low or each.value > high}
    tame = [KeyFigure(each.name, math.nan) if at in wild else each for at, each in enumerate(found)]
    marks = figure_marks(positions, tame, [member.status == "failed" for _, member in shown], bounds)
    accepted = {member.accepted.get(figures[id(member)].name) for _, member in shown}
    marks += [Rule(value, ink="faint") for value in accepted if value is not None and len(accepted) == 1]
    if wild:
        ends = [end for each in tame for end in (each.value, each.lower, each.upper) if math.isfinite(end)]
        margin = 0.3 * np.ptp(ends)
        edges = [max(ends) + margin if value > high else min(ends) - margin for value in wild.values()]
        places, texts = [positions[at] for at in wild], [significant(value, 3) for value in wild.values()]
        marks += [Dots(places, edges, ink="alert"), Notes(places, edges, [*texts])]
    if is_named:
        return Panel(
            Axis(names=[shortened(member.name, MAX_LETTERS_ON_AXIS) for member in members][::-1]), axis, marks
        ).transposed()
    return Panel(Axis(tr("Report, in order of name"), "count"), axis, marks)
