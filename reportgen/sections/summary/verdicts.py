"""The checks in words: what was found, whether it changes the answer, and the config line that remedies it."""

import math

from ...analysis.diagnostics.checks import Check
from ...analysis.diagnostics.remedies import MAX_ROWS_EXCLUDED, Remedy
from ...analysis.export import worst_checks
from ...analysis.fit_results import FitResults
from ...config.reference import as_tree, as_yaml
from ...document.nodes import Finding, Verdicts
from ...document.rounding import percent, significant, significant_apart, statistic
from ...text import listing
from ..context import SectionContext
from ..phrasing.units import unit_finding
from ..phrasing.wording import CHI2, S, capital, p_is, parameter_labels, row_noun, rows_named, term_label, with_unit

NAMES = {
    "linearity": "Shape",
    "equal_variance": "Equal scatter",
    "normality": "Normality",
    "independence": "Independence",
    "outliers": "Outliers",
    "influence": "Influence",
    "collinearity": "Collinearity",
    "error_bars": "Error bars",
    "identifiability": "Parameters",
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
}
_UNKNOWN = {
    "few_rows": "Too few rows to tell.",
    "exact": "The fit is exact, so there are no residuals to check.",
    "untestable": "These data leave nothing to test it with.",
    "no_order": "Not checked, since no “order” key names a column of run order.",
}
_SOUND = {
    "linearity": "No clear departure from the {noun}",
    "equal_variance": "No clear trend in the size of the residuals",
    "normality": "No clear departure from normal residuals",
    "independence": "No clear link between neighbouring residuals",
    "outliers": "No {row} stands clearly apart",
}


def verdicts(context: SectionContext) -> Verdicts:
    """With groups, a check speaks for the one where it fares worst."""
    findings = []
    for worst_result, worst in worst_checks(context.analysis):
        concerns = [
            (result, check)
            for result in context.results
            for check in result.checks
            if check.name == worst.name and check.verdict == "concern"
        ]
        text, config = _describe(context, worst_result, worst)
        if context.is_grouped and worst.name != "units" and worst.basis != "no_order":
            others = listing((result.group for result, _ in concerns if result is not worst_result), most=6)
            if worst.verdict == "ok":
                text = (
                    text.replace(" (", f" ({worst_result.group}, the closest: ", 1)
                    if worst.test and worst.basis != "negligible"
                    else text
                )
            else:
                text = f"{worst_result.group}{f' (also {others})' * bool(others)}: {text}"
        findings.append(Finding(worst.verdict, NAMES[worst.name], text, config))
    return Verdicts(findings)


def trust(context: SectionContext) -> str:
    """Whether to trust the fit, in one sentence."""
    checks = [check for _, check in worst_checks(context.analysis)]
    concerns = [check for result in context.results for check in result.checks if check.verdict == "concern"]
    unknown = sum(check.verdict == "unknown" for check in checks)
    if not concerns:
        if 2 * unknown > len(checks):
            return (
                f"These data cannot show whether to trust the fit: {unknown} of the {len(checks)} checks could "
                "not be made."
            )
        return "No check raises a concern" + f", though {unknown} could not be made" * bool(unknown) + "."
    names = list(dict.fromkeys(NAMES[check.name].lower() for check in concerns))
    raised = (
        f"{'one check raises a concern' if len(names) == 1 else f'{len(names)} checks raise concerns'} "
        f"({listing(names)})"
    )
    changes = [check.remedy and check.remedy.changes_answer for check in concerns]
    if any(
        changed and check.name in ("linearity", "outliers", "influence") for check, changed in zip(concerns, changes)
    ):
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
    text = _concern(context, result, check)
    if not (remedy := check.remedy):
        return text, ""
    text += f" {_consequence(context, result, check, remedy)}"
    is_read_off = check.name == "equal_variance" and context.config.calibration
    if is_read_off and remedy.kind != "weights":
        text += " Amounts read off the fit still take the scatter as equal."
    if check.name == "outliers" and len(check.rows) > MAX_ROWS_EXCLUDED and remedy.changes_answer:
        text += " If they hold a code such as −999, list it under missing."
    if not remedy.keys:
        return text, ""
    (key,) = remedy.keys
    action = "If you find a fault there" if remedy.kind == "without_rows" else _OFFERS.get(key, "To do so")
    if key == "weights":
        action = "Amounts read off the fit need those weights; to use them"
    elif key == "standard_errors" and (check.name == "normality" or is_read_off):
        action = "To use robust errors"
    edit = f"replace your {key} line with" if key in as_tree(context.config) else "add"
    return f"{text} {action}, {'set this in the part' if context.analysis.name else edit}:", as_yaml(remedy.keys)


_CHANGES = {
    True: "This changes the answer",
    False: "This changes the answer little",
    None: "This changes the estimates little",
}
_OFFERS = {
    "compare": "To see that model beside this one",
    "y": "The residuals are skewed; to try logarithms",
    "weights": "To weight the rows as well",
    "average": "If replicates share an error, fit their means; to do so",
}


def _evidence(check: Check) -> str:
    return f" ({TESTS[check.basis]} {p_is(check.test.p_value)})" if check.test and check.basis in TESTS else ""


def _sound(context: SectionContext, result: FitResults, check: Check) -> str:
    if check.basis == "negligible" and check.test:
        return "A departure can be detected, but it is too small to matter."
    match check.name:
        case "influence" if check.basis == "in_line":
            return (
                f"{capital(rows_named(result.fit.frame, check.rows))} has much pull (Cook’s distance "
                f"{significant_apart(check.size, [1], 2)}), but is no clear outlier."
            )
        case "influence":
            return (
                f"No {row_noun(context.frame)} dominates the fit (largest Cook’s distance "
                f"{significant_apart(check.size, [1], 2)})."
            )
        case "collinearity":
            # The table of estimates has a VIF for each of a term's coefficients, which may be larger.
            whose = " of a whole term" if result.fit.p - result.fit.model.has_intercept > len(result.anova) else ""
            return f"The terms can be told apart (largest VIF{whose} {significant_apart(check.size, [10], 2)})."
        case "error_bars":
            return f"The scatter is consistent with the error bars ({_chi_square(result, check)})."
        case "identifiability":
            return "The data pin down every parameter."
    return _SOUND[check.name].format(noun=context.noun, row=row_noun(context.frame)) + f"{_evidence(check)}."


def _chi_square(result: FitResults, check: Check) -> str:
    assert check.test
    return f"{CHI2} = {statistic(check.test.statistic)} on {result.fit.df:,} df, {p_is(check.test.p_value)}"


def _concern(context: SectionContext, result: FitResults, check: Check) -> str:
    fit, evidence = result.fit, _evidence(check)
    rows, is_one = capital(rows_named(fit.frame, check.rows)), len(check.rows) == 1
    match check.name:
        case "linearity" if check.basis == "lack_of_fit":
            return f"The replicates agree with each other better than with the {context.noun}{evidence}."
        case "linearity":
            has_level = context.config.model.intercept
            text = f"The data {'bend' if has_level else 'stray'} away from the {context.noun}{evidence}."
            return text if context.design or check.remedy else f"{text} Another curve may suit them better."
        case "equal_variance":
            return f"The scatter is wider in some parts of the data than in others{evidence}."
        case "normality":
            return f"The residuals are not normally distributed{evidence}."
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
                f"{significant_apart(check.size, [1], 2)})."
            )
        case "collinearity":
            terms = listing((term_label(fit, name) for name in check.subjects), most=5)
            return (
                f"Other terms nearly duplicate {terms} (VIF {significant(check.size, 3)}), so the separate "
                "coefficients are uncertain."
            )
        case "error_bars":
            guess = "they are too small, or the model is wrong" if check.size > 1 else "they are probably too large"
            return (
                f"The scatter is {significant_apart(check.size, [1], 2)} times what the error bars imply "
                f"({_chi_square(result, check)}): {guess}."
            )
    return (
        f"The data barely pin down {listing(check.subjects)}. Measure over a wider range, or hold a parameter "
        "with fixed."
    )


def _consequence(context: SectionContext, result: FitResults, check: Check, remedy: Remedy) -> str:
    fit = result.fit
    verdict = _CHANGES[remedy.changes_answer]
    match remedy.kind:
        case "allowed_for":
            return "The standard errors already allow for this."
        case "rests_on_rows":
            return (
                f"Without {'it' if len(check.rows) == 1 else 'them'} the model cannot be fitted, so the answer "
                "rests there. Measure at more values."
            )
        case "no_term":
            return "No one added term mends this."
        case "other_curve":
            size = with_unit(significant(remedy.shift, 2), context.y.unit)
            return f"{verdict}: the bend reaches {size}, which is outside the confidence band. Try another curve."
        case "intercept" | "offset" | "square" | "cube" | "power" | "product":
            added = {
                "offset": "an offset",
                "intercept": "an intercept",
                "square": "a squared term",
                "cube": "terms up to the cube",
                "power": "a higher power",
                "product": f"the product {remedy.term}",
            }[remedy.kind]
            if len(context.spec.predictors) > 1 and remedy.kind not in ("product", "intercept"):
                added += f" ({remedy.term})"
            scatter = (
                f", and takes {S} from {significant(fit.s, 3)} to {significant(remedy.s, 3)}"
                if not fit.frame.errors
                else ""
            )
            return (
                f"{verdict}: adding {added} moves the fit by up to "
                f"{with_unit(significant(remedy.shift, 2), context.y.unit)}{scatter}."
            )
    before, after = remedy.before, remedy.after
    if not (before and after):
        return ""
    means = {
        "without_rows": f"without {'it' if len(check.rows) == 1 else 'them'}",
        "without_term": f"without {term_label(fit, remedy.term)}",
        "rescaled": "with errors rescaled by the scatter",
        "weights": f"with weights {remedy.term}",
        "hac": "with Newey–West errors",
    }.get(remedy.kind, f"with robust ({remedy.kind.upper()}) errors")
    label = parameter_labels(fit)[before.name]
    if label in ("slope", "intercept"):
        label = f"the {label}"
    elif context.design:
        label = f"the coefficient of {label}"
    text = (
        f"{verdict}: {means}, {label} is {context.rounder.pair(after.estimate, after.se)}, against "
        f"{context.rounder.pair(before.estimate, before.se)}."
    )
    if check.name == "normality" and not math.isnan(remedy.shift):
        text += (
            f" Prediction intervals may be off; {percent(remedy.shift)} of the {row_noun(fit.frame)}s lie within "
            f"the {context.level} range."
        )
    return text
