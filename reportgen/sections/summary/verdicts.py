"""List the checks on page one: each verdict, one remedy for each cause, and a note on what was not checked."""

from collections.abc import Collection, Iterator

from ...analysis.diagnostics.table import CHECKS
from ...analysis.diagnostics.verdicts import ALPHA, NOT_APPLICABLE, Check, Held
from ...analysis.results import FitResults
from ...document.language import all_of, sentences, tr, tr_noop
from ...document.nodes import Finding, Table, Verdicts
from ...document.rounding import as_given
from ..context import SectionContext
from ..phrasing.checks import CHECK_WORDS
from ..phrasing.wording import owned
from .advice import advice_for
from .doubts import parameter_doubts
from .findings import fault_text, finding_text
from .remedies import remedy_text, with_level_fixed

_UNCHECKED = {
    "few_rows": tr_noop("Not checked, for lack of points: {checks}."),
    "few_counts": tr_noop("Not checked, for lack of points or of counts: {checks}."),
    "exact": tr_noop("Not checked, since the fit is exact: {checks}."),
    "untestable": tr_noop("Not checked, since these data allow no test: {checks}."),
    "separated": tr_noop("Not checked, since the outcomes are separated: {checks}."),
    "no_order": tr_noop("Independence is not checked, since the order of measurement is not known."),
    "in_a_group": tr_noop("Not checked in every group: {checks}."),
}
_CUT_SHORT = {
    "intervals": tr_noop("The search for some intervals’ ends was cut short, and those count as open."),
    "tests": tr_noop("Some tests were left out, since their fits would not settle."),
    "starts": tr_noop("The variances were not searched for from every start."),
}


def _shown(context: SectionContext) -> Iterator[tuple[FitResults, Check, list[tuple[FitResults, Check]]]]:
    """Yield each check where it fares worst, with all its concerns. A cause counts as worse than a consequence."""
    for result, check in context.part.worst_checks:
        pairs = ((each, found) for each in context.fitted for found in each.checks)
        concerns = [(each, found) for each, found in pairs if found.name == check.name and found.is_concern]
        yield (
            *max(concerns, key=lambda pair: (not pair[1].is_secondary, pair[1].severity), default=(result, check)),
            concerns,
        )


def causes(context: SectionContext) -> list[Check]:
    """Return the concerns that follow from no other, starting with those that change the answer."""
    found = [check for _, check, _ in _shown(context) if check.is_concern and not check.is_secondary]
    return sorted(
        found,
        key=lambda check: (
            not (CHECKS[check.name].moves_estimates and check.changes_estimates),
            not check.changes_answer,
        ),
    )


def _judged(context: SectionContext) -> list[tuple[FitResults, Check, list[tuple[FitResults, Check]]]]:
    shown = [each for each in _shown(context) if each[1].verdict != "unknown" or each[1].finding]
    if "parameters" not in context.wanted and context.is_answered:  # there are no coefficients to be collinear
        shown = [each for each in shown if each[1].name != "collinearity" or each[1].is_concern]
    return shown


def _is_routine(check: Check) -> bool:
    """Tell whether a check passed, and is no result in itself, as the test of parallel curves is."""
    return check.verdict == "ok" and check.name != "sharing"


def verdicts(context: SectionContext) -> Verdicts:
    """List the verdicts: the causes, the concerns that follow from them, and then the sound checks on one line."""
    shown = sorted(_judged(context), key=lambda each: (each[1].verdict != "concern", each[1].is_secondary))
    findings = [_finding(context, *each) for each in shown if not _is_routine(each[1])]
    sound = [tr(CHECK_WORDS[check.name].name) for _, check, _ in shown if _is_routine(check)]
    return Verdicts(findings + [Finding("ok", ", ".join(sound), "")] * bool(sound))


def sound_checks(context: SectionContext, left_out: Collection[str]) -> Iterator[Table]:
    """Tabulate what was found by the checks that page one only names, except those that are `left_out`."""
    sound = [each for each in _judged(context) if _is_routine(each[1]) and each[1].name not in left_out]
    if findings := [_finding(context, *each) for each in sound]:
        has_tests = any(check.test for _, check, _ in sound)
        caption = sentences(
            tr("The other checks.") if left_out else tr("The checks that were passed."),
            tr("Each check is shown for the group where it fares worst.") * (context.are_fits_separate and has_tests),
            threshold(context) * (has_tests and not left_out),
        )
        yield Table("checks", caption, [tr("Check"), tr("Finding")], [[each.name, each.text] for each in findings])


def threshold(context: SectionContext) -> str:
    return tr(
        "A concern takes *p* < {alpha} and a departure large enough to matter.",
        alpha=as_given(ALPHA / len(context.fitted), 2),
    )


def _finding(
    context: SectionContext, result: FitResults, check: Check, concerns: list[tuple[FitResults, Check]]
) -> Finding:
    name, config = tr(CHECK_WORDS[check.name].name), ""
    if check.name == "identifiability" and check.is_concern:
        text, offers = parameter_doubts(context, concerns), {each.group: found.remedy for each, found in concerns}
        for group, held in (offers | context.part.rescues).items():
            if isinstance(held, Held) and not config:
                text = sentences(text, owned(group, with_level_fixed(context, held)))
                config = advice_for(context, check, held)
        return Finding("concern", name, text, config)
    if cause := next((each for each in result.checks if each.name == check.follows_from), None):
        is_one_point = cause.name == "outliers" and len(cause.rows) == 1
        follows = tr("This probably follows from the outlier.") if is_one_point else tr(CHECK_WORDS[cause.name].follows)
        text = sentences(fault_text(context, result, check), follows)
    else:
        text = finding_text(context, result, check)
        if check.is_concern and check.remedy:
            text = sentences(text, remedy_text(context, result, check, check.remedy))
            config = advice_for(context, check, check.remedy)
    if (
        context.are_fits_separate
        and concerns
        and not (check.finding or check.is_of_all_groups or check.name == "accepted")
    ):
        others = all_of((each.group for each, _ in concerns if each is not result), most=6)
        text = sentences(
            owned(result.group, text), others and tr("This is also a concern for {groups}.", groups=others)
        )
    return Finding(check.verdict, name, text, config)


def checks_note(context: SectionContext) -> str:
    unchecked: dict[str, list[str]] = {}
    for _, check in context.part.worst_checks:
        if check.verdict == "unknown" and not check.finding and check.basis != NOT_APPLICABLE:
            alike = (each for result in context.fitted for each in result.checks if each.name == check.name)
            reason = check.basis if all(each.verdict == "unknown" for each in alike) else "in_a_group"
            unchecked.setdefault(reason, []).append(tr(CHECK_WORDS[check.name].name))
    return sentences(
        *(tr(_UNCHECKED[reason], checks=all_of(names)) for reason, names in unchecked.items()),
        *(tr(words) for kind, words in _CUT_SHORT.items() if kind in context.part.cut_short),
    )
