"""Page one."""

from ...analysis.diagnostics.verdicts import ALPHA
from ...document.charts import Chart
from ...document.inline import bold, plain
from ...document.nodes import Block, Figure, Paragraph
from ...document.rounding import as_given
from ..calibration.acceptance import criterion, standards_passing
from ..calibration.samples import cautions
from ..context import SectionContext
from ..phrasing.reasons import left_out, merged_levels
from ..phrasing.wording import P
from .answers import answer, answer_lines
from .figure import fit_panel
from .sentences import sentences
from .verdicts import trust, verdicts

__all__ = ["left_out", "merged_levels", "summary"]


def summary(context: SectionContext) -> list[Block]:
    found = answer(context)
    has_equation = any(line.is_equation for line in answer_lines(context))
    panels, caption = context.wording.pictured(context, *fit_panel(context))
    checks = verdicts(context)
    # The figure gives way, so that the checks stay on the page.
    crowding = (
        len(found.results)
        + len(context.analysis.limits)
        + sum(2 if each.verdict == "concern" else 0.7 for each in checks.findings)
    )
    crowding += len(plain(context.y.label + context.predictors)) // 15 + (5 if panels[0].strip else 0)
    return [
        found,
        Paragraph(
            " ".join(
                filter(
                    None,
                    [
                        *sentences(context, has_equation),
                        *standards_failing(context),
                        *cautions(context),
                        left_out(context.analysis),
                        *merged_levels(context.analysis),
                    ],
                )
            )
        ),
        Figure(
            "fit",
            caption,
            Chart(
                panels, min(215, max(125, 275 - 60 * len(panels[1:]) - 10 * crowding)), width=1 if panels[1:] else 0.8
            ),
        ),
        Paragraph(bold(trust(context))),
        checks,
        Paragraph(
            f"A test raises a concern when {P} < {as_given(ALPHA / len(context.fitted), 2)} and the "
            "departure is large enough to matter.",
            "note",
        ),
    ]


def standards_failing(context: SectionContext) -> list[str]:
    """Unless the criteria above already name them."""
    if any(
        criterion(context.analysis, each)
        for each in context.analysis.limits
        if {"failed_standards", "m10.standards"} & {*each.values}
    ):
        return []
    return [
        bold(context.of_group(result) + standards_passing(result.calibration, keys))
        for result in context.results
        if (keys := context.config.calibration) and result.calibration and result.calibration.standards.failures
    ]
