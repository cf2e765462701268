"""Page one."""

from ..analysis.checks import ALPHA
from ..analysis.study import Study
from ..data.dataset import OUTSIDE_WHERE
from ..document.charts import Chart
from ..document.inline import bold, spans
from ..document.nodes import Block, Figure, Paragraph
from ..document.rounding import as_given
from ..text import counted, listing
from .answers import answer
from .plots import fit_panel
from .sentences import sentences
from .subject import Subject
from .verdicts import trust, verdicts
from .wording import MOST_LINES_NAMED, P, line_ranges, lines_named

MOST_REASONS = 4


def summary(subject: Subject) -> list[Block]:
    found = answer(subject)
    has_equation = any("equation" in span.styles for text, _ in found.results for span in spans(text))
    panel, caption = fit_panel(subject)
    checks = verdicts(subject)
    # The figure gives way, so that the checks stay on the page.
    crowding = (
        len(found.results)
        + len(subject.study.limits)
        + sum(2 if each.verdict == "concern" else 0.7 for each in checks.findings)
    )
    crowding += len(subject.y.label + subject.predictors) // 15
    return [
        found,
        Paragraph(
            " ".join(
                filter(
                    None,
                    [
                        *sentences(subject, has_equation),
                        *standards_failing(subject),
                        left_out(subject.study),
                        *merged_levels(subject.study),
                    ],
                )
            )
        ),
        Figure("fit", caption, Chart([panel], min(215, max(125, 275 - 10 * crowding)), width=0.8)),
        Paragraph(bold(trust(subject))),
        checks,
        Paragraph(
            f"A test raises a concern when {P} < {as_given(ALPHA / len(subject.outcomes), 2)} and the "
            "departure is large enough to matter.",
            "note",
        ),
    ]


def standards_failing(subject: Subject) -> list[str]:
    found = []
    for outcome in subject.outcomes:
        if outcome.calibration and (failed := outcome.calibration.standards.failed).any():
            lines = lines_named(outcome.fit.sample.lines[failed].tolist())
            verb = "is" if failed.sum() == 1 else "are"
            found.append(
                bold(
                    f"{subject.of_group(outcome)}{failed.sum():,} of the {len(failed):,} standards {verb} outside "
                    f"the tolerance ({lines})."
                )
            )
    return found


def merged_levels(study: Study) -> list[str]:
    """Of each column, a few."""
    return [
        f"In {column}, letter case is ignored: "
        + listing((f"“{other}” counts as “{first}”" for first, others in variants.items() for other in others), most=4)
        + "."
        for column, variants in study.account.merged_levels.items()
    ]


def left_out(study: Study) -> str:
    account, parts = study.account, []
    for reason, count in account.left_out_counts.items():
        lines = account.lines_for(reason)
        is_listed = count == len(lines) and len(line_ranges(lines)) <= MOST_LINES_NAMED
        if reason == OUTSIDE_WHERE:
            parts.append(f"{counted(count, 'row')} outside {study.config.where}")
        else:
            parts.append(f"{lines_named(lines) if is_listed else counted(count, 'row')} ({reason})")
    if len(parts) > MOST_REASONS:
        return (
            f"Of {account.rows_read:,} rows read, {account.rows_read - account.rows_used:,} are not fitted; "
            "a table gives the reasons."
        )
    return f"Not fitted: {'; '.join(parts)}." if parts else ""
