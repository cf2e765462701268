"""The checks in words: what was found, whether it changes the answer, and the config line that remedies it."""

from ...analysis.diagnostics.verdicts import Check
from ...analysis.results import FitResults
from ...document.nodes import Finding, Verdicts
from ...document.rounding import significant, significant_distinct_from, statistic
from ...text import listing
from ..context import SectionContext
from ..phrasing.units import unit_finding
from ..phrasing.wording import CHI2, capital, p_is, row_noun, rows_named, term_label
from .doubts import parameter_doubts
from .remedies import remedy_text

NAMES = {
    "response": "Response",
    "linearity": "Shape",
    "equal_variance": "Equal scatter",
    "normality": "Normality",
    "independence": "Independence",
    "outliers": "Outliers",
    "influence": "Influence",
    "collinearity": "Collinearity",
    "dispersion": "Dispersion",
    "error_bars": "Error bars",
    "identifiability": "Parameters",
    "range": "Range",
    "ties": "Rounding",
    "agreement": "Limits of agreement",
    "same_units": "Same units",
    "units": "Units",
}
TESTS = {
    "reset": "RESET",
    "lack_of_fit": "lack of fit",
    "mandel": "Mandel",
    "breusch_pagan": "Breusch–Pagan",
    "shapiro_wilk": "Shapiro–Wilk",
    "jarque_bera": "Jarque–Bera",
    "durbin_watson": "Durbin–Watson",
    "outlier": "Bonferroni",
    "curvature": "curvature",
    "pearson": "Pearson",
}
_UPSET_BY_OUTLIERS = ("linearity", "equal_variance", "normality", "independence", "influence")
_OF_THE_ESTIMATES = ("response", "linearity", "outliers", "influence", "range", "ties", "same_units")
_UNKNOWN = {
    "few_rows": "Too few rows to tell.",
    "exact": "The fit is exact, so there are no residuals to check.",
    "untestable": "These data leave nothing to test it with.",
    "few_counts": "Too few rows, or too few counts in them, to tell.",
    "separated": "Not checked, since the outcomes are separated.",
    "no_order": "Not checked, since no “order” key names a column of run order.",
}
_COUNTED = {
    "binary": "{y} is always 0 or 1, but least squares takes it as a measurement with no such limits.",
    "proportion": "{y} looks like a count out of a total, whose scatter shrinks towards none and all.",
    "out_of": "{y} looks like a count out of a total in the data, so its scatter shrinks towards none and all.",
    "share": "{y} moves in the steps of a count out of a total, whose scatter shrinks towards none and all.",
    "root_n": "The counts are small, and √N error bars give the low ones too much weight, which pulls the fit down.",
    "inverse_n": "{y} looks like small counts, and weights of 1/N favour the low ones, which pulls the fit down.",
}
_SOUND = {
    "linearity": "No clear departure from the {noun}",
    "equal_variance": "No clear trend in the size of the residuals",
    "normality": "No clear departure from normal residuals",
    "independence": "No clear link between neighbouring residuals",
    "dispersion": "No clear scatter beyond what chance gives such counts",
    "outliers": "No {row} stands clearly apart",
}


def verdicts(context: SectionContext) -> Verdicts:
    """With groups, a check speaks for the one where it fares worst."""
    findings = []
    for worst_result, worst in context.analysis.worst_checks:
        concerns = [
            (result, check)
            for result in context.fitted
            for check in result.checks
            if check.name == worst.name and check.verdict == "concern"
        ]
        if worst.name == "identifiability" and worst.verdict == "concern":
            findings.append(Finding(worst.verdict, NAMES[worst.name], parameter_doubts(context, concerns)))
            continue
        text, config = _describe(context, worst_result, worst)
        if context.are_fits_separate and worst.name != "units" and worst.basis not in ("no_order", "subjects"):
            others = listing((result.group for result, _ in concerns if result is not worst_result), most=6)
            if worst.verdict == "ok":
                text = _sound(context, worst_result, worst, f"{worst_result.group}, the closest: ")
            else:
                text = f"{worst_result.group} (also {others}): {text}" if others else f"{worst_result.group}: {text}"
        findings.append(Finding(worst.verdict, NAMES[worst.name], text, config))
    return Verdicts(findings)


def trust(context: SectionContext) -> str:
    """Whether to trust the fit, in one sentence."""
    checks = [check for _, check in context.analysis.worst_checks]
    concerns = context.analysis.concerns
    unknown = sum(check.verdict == "unknown" for check in checks)
    if not concerns:
        if 2 * unknown > len(checks):
            return (
                f"These data cannot show whether to trust the fit: {unknown} of the {len(checks)} checks could "
                "not be made."
            )
        return (
            f"No check raises a concern, though {unknown} could not be made."
            if unknown
            else "No check raises a concern."
        )
    names = list(dict.fromkeys(NAMES[check.name].lower() for check in concerns))
    raised = (
        f"{'one check raises a concern' if len(names) == 1 else f'{len(names)} checks raise concerns'} "
        f"({listing(names)})"
    )
    if all(result.is_flat for result in context.fitted):
        return "Do not rely on this fit: it is no better than a constant."
    changes = [check.remedy and check.remedy.changes_answer for check in concerns]
    if any(changed and check.name in _OF_THE_ESTIMATES for check, changed in zip(concerns, changes)):
        which = "it" if len(names) == 1 else "at least one"
        return f"Do not rely on this fit as it is: {raised}, and {which} changes the answer."
    is_shape_in_doubt = any(check.name == "linearity" and changed is None for check, changed in zip(concerns, changes))
    if any(changes) and not is_shape_in_doubt:
        return f"Treat the uncertainties with care: {raised}, and allowing for that changes them."
    if all(each is False for each in changes):
        return (
            f"The estimates stand, with care: {raised}, but allowing for {'it' if len(names) == 1 else 'them'} "
            "changes them little."
        )
    return f"Use this fit with care: {raised}."


def _describe(context: SectionContext, result: FitResults, check: Check) -> tuple[str, str]:
    if check.finding:
        return unit_finding(check.finding), ""
    if check.verdict == "unknown":
        return _UNKNOWN[check.basis], ""
    if check.verdict == "ok":
        return _sound(context, result, check), ""
    text = context.wording.finding(context, result, check) or _concern(context, result, check)
    if check.name in _UPSET_BY_OUTLIERS and any(each.basis == "masked" for each in result.checks):
        text += " The outliers may be the cause, so look at them first."
    if not (remedy := check.remedy):
        return text, ""
    consequence, line = remedy_text(context, result, check, remedy)
    return f"{text} {consequence}", line


def _evidence(check: Check, whose: str = "") -> str:
    return f" ({whose}{TESTS[check.basis]} {p_is(check.test.p_value)})" if check.test and check.basis in TESTS else ""


def _sound(context: SectionContext, result: FitResults, check: Check, whose: str = "") -> str:
    if own := context.wording.finding(context, result, check):
        return own
    if check.basis == "negligible" and check.test:
        return "A departure can be detected, but it is too small to matter."
    match check.name:
        case "independence" if subject := context.spec.subject:
            count = sum(each.summary.subjects for each in context.fitted)
            return (
                f"The standard errors allow for rows of one {subject.label} being alike, and take the {count:,} "
                "subjects as independent."
            )
        case "influence" if check.basis == "in_line":
            return (
                f"{capital(rows_named(result.fit.frame, check.rows))} has much pull (Cook’s distance "
                f"{significant_distinct_from(check.size, [1], 2)}), but is no clear outlier."
            )
        case "influence":
            return (
                f"No {row_noun(context.frame)} dominates the fit (largest Cook’s distance "
                f"{significant_distinct_from(check.size, [1], 2)})."
            )
        case "collinearity":
            # The table of estimates has a VIF for each of a term's coefficients, which may be larger.
            terms = sum(not each.is_added for each in context.spec.terms)
            whose = " of a whole term" if result.fit.p - result.fit.model.has_intercept > terms else ""
            return f"The terms can be told apart (largest VIF{whose} {significant_distinct_from(check.size, [10], 2)})."
        case "error_bars":
            return f"The scatter is consistent with the error bars ({whose}{_chi_square(result, check)})."
        case "identifiability" if check.subjects:
            stopped = listing(check.subjects, most=6)
            return f"The data pin down every parameter, though a bound cuts short the interval of {stopped}."
        case "identifiability":
            return "The data pin down every parameter."
    return _SOUND[check.name].format(noun=context.noun, row=row_noun(context.frame)) + f"{_evidence(check, whose)}."


def _chi_square(result: FitResults, check: Check) -> str:
    assert check.test
    return f"{CHI2} = {statistic(check.test.statistic)} on {result.fit.df:,} df, {p_is(check.test.p_value)}"


def _concern(context: SectionContext, result: FitResults, check: Check) -> str:
    fit, evidence = result.fit, _evidence(check)
    rows, is_one = capital(rows_named(fit.frame, check.rows)), len(check.rows) == 1
    match check.name:
        case "response":
            return _COUNTED[check.basis].format(y=context.y.label)
        case "linearity" if check.basis == "local_minimum":
            return "The fit has settled in a local minimum, which is not the best."
        case "linearity" if check.basis == "lack_of_fit":
            return f"The replicates agree with each other better than with the {context.noun}{evidence}."
        case "linearity":
            has_level = context.config.model.intercept
            text = f"The data {'bend' if has_level else 'stray'} away from the {context.noun}{evidence}."
            return text if check.remedy else f"{text} {context.mean.misfit_advice}".strip()
        case "dispersion":
            return (
                f"The counts’ variance about the {context.noun} is {significant(check.size, 2)} times what chance "
                f"alone gives{evidence}: events may come in clusters, or the model may lack something."
            )
        case "equal_variance":
            return f"The scatter is wider in some parts of the data than in others{evidence}."
        case "normality":
            return f"The residuals are not normally distributed{evidence}."
        case "independence" if check.basis == "repeated_id" and check.test:
            return f"Rows with the same {context.config.id} have residuals that are alike ({p_is(check.test.p_value)})."
        case "independence":
            return (
                "Neighbouring residuals "
                f"{'are alike' if check.test and check.test.statistic < 2 else 'alternate'} in run "
                f"order{evidence}."
            )
        case "outliers" if check.basis == "masked":
            return f"{rows} {'stands' if is_one else 'stand'} apart from the rest, far from the {context.noun}."
        case "outliers":
            return f"{rows} {'lies' if is_one else 'lie'} far from the {context.noun}{evidence}."
        case "influence" if check.basis == "leverage":
            return (
                f"{rows} alone {'sets' if is_one else 'set'} part of the fit (leverage {significant(check.size, 3)})."
            )
        case "influence":
            return (
                f"{rows} {'pulls' if is_one else 'pull'} hard on the fit (Cook’s distance "
                f"{significant_distinct_from(check.size, [1], 2)})."
            )
        case "collinearity":
            terms = listing((term_label(context.spec, name) for name in check.subjects), most=5)
            return (
                f"Other terms nearly duplicate {terms} (VIF {significant(check.size, 3)}), so the separate "
                "coefficients are uncertain."
            )
    guess = "they are too small, or the model is wrong" if check.size > 1 else "they are probably too large"
    return (
        f"The scatter is {significant_distinct_from(check.size, [1], 2)} times what the error bars imply "
        f"({_chi_square(result, check)}): {guess}."
    )
