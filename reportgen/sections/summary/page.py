"""Lay out page one: the answer, a paragraph, the figure and the checks."""

from typing import NamedTuple

from ...document.charts import Chart
from ...document.inline import bold, plain
from ...document.language import sentences
from ...document.nodes import Answer, Block, Figure, Paragraph, Table, Verdicts
from ..context import SectionContext
from ..phrasing.intervals import AnswerLine
from ..phrasing.reasons import left_out, merged_levels
from .answers import answer_lines
from .figure import fit_panels
from .group_table import answer_blocks
from .sentences import about_the_fit, opening
from .trust import trust
from .verdicts import checks_note, verdicts

# Heights are in points, and LINE_LENGTH is in characters.
ROOM, LINE, LINE_LENGTH = 585, 13.5, 102
STRIP, MIN_HEIGHT, MAX_HEIGHT = 51, 100, 200


class PageOne(NamedTuple):
    """These are page one's blocks, in the pieces that a write-up sets apart."""

    answer: list[Block]
    fit: list[Block]
    trust: Paragraph
    checks: list[Block]

    @property
    def blocks(self) -> list[Block]:
        return [*self.answer, *self.fit, self.trust, *self.checks]


def page_one(context: SectionContext, chosen: list[AnswerLine]) -> PageOne:
    """Compose page one. `chosen` holds the lines that `headline` asks for."""
    displayed = context.mean.displayed(context)
    has_equation = bool(displayed or context.answer_table) or any(
        line.is_equation for line in answer_lines(context, chosen)
    )
    text = sentences(
        *(
            [each.opening for each in context.summaries if each.opening]
            or [*opening(context, has_equation), *about_the_fit(context)]
        ),
        *(text for each in context.summaries for text in each.remarks),
        left_out(context.part),
        *(text for each in context.summaries for text in each.warnings),
        *merged_levels(context.part),
    )
    answer, trusted = answer_blocks(context, chosen), Paragraph(bold(trust(context)))
    above: list[Block] = [*filter(None, [displayed]), Paragraph(text)]
    checks: list[Block] = [verdicts(context), *(Paragraph(note, "note") for note in [checks_note(context)] if note)]
    panels, caption = fit_panels(context)
    # The figure gives way, so that the checks stay on the page.
    lines = sum(map(_lines_of, [*answer, *above, Paragraph(caption), trusted, *checks]))
    lines += 0 if context.part.name else 1.5 * len(limits := context.part.limits) + 3 * bool(limits)
    height = min(MAX_HEIGHT - 45 * len(panels[1:3]), ROOM - LINE * lines - STRIP * bool(panels[0].strip))
    height = height if context.spec.predictors else MIN_HEIGHT  # a mean's whole report should fit on the page
    chart = Chart(
        panels, max(MIN_HEIGHT, round(height)), min(len(panels), 3) * bool(panels[3:]), width=1 if panels[1:] else 0.8
    )
    return PageOne(answer, [*above, Figure("fit", caption, chart)], trusted, checks)


def _lines_of(block: Block) -> float:
    """Estimate how many lines a block takes on the page."""
    match block:
        case Paragraph(text):
            return 0.4 + -(-len(plain(text)) // LINE_LENGTH)
        case Verdicts(findings):
            return sum(-(-len(plain(each.name + each.text)) // (LINE_LENGTH - 8)) for each in findings) + 0.6
        case Answer(results, note):
            sizes = (len(plain(text)) * 1.3 + len(plain(detail)) for text, detail in results)
            lines = sum(
                -(-size // LINE_LENGTH) * 1.2 if len(results) > 2 else 1.5 + -(-size // LINE_LENGTH) for size in sizes
            )
            return lines + bool(note) + 1.2
        case Table(rows=rows):
            return 4.5 + 1.05 * len(rows)
    return 2.8
