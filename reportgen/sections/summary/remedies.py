"""A concern's remedy in words: what it changes, and the config line to paste."""

import math

from ...analysis.diagnostics.remedies import MAX_ROWS_EXCLUDED
from ...analysis.diagnostics.verdicts import Check, Remedy
from ...analysis.results import FitResults
from ...config.reference import as_tree, as_yaml
from ...document.rounding import percent, significant, statistic
from ..context import SectionContext
from ..phrasing.wording import CHI2, S, row_noun, term_label, with_unit

_CHANGES = {
    True: "This changes the answer",
    False: "This changes the answer little",
    None: "This changes the estimates little",
}
_FAMILIES = {"binomial": "a binomial model", "poisson": "a Poisson model"}
_OFFERS = {
    "compare": "To see that model beside this one",
    "y": "The residuals are skewed; to try logarithms",
    "weights": "To weight the rows as well",
    "average": "If replicates share an error, fit their means; to do so",
}


def remedy_text(context: SectionContext, result: FitResults, check: Check, remedy: Remedy) -> tuple[str, str]:
    """With the line of YAML, if there is one."""
    text = _consequence(context, result, check, remedy)
    is_read_off = check.name == "equal_variance" and context.config.calibration
    if is_read_off and remedy.kind != "weights":
        text += " Amounts read off the fit still take the scatter as equal."
    if check.name == "outliers" and len(check.rows) > MAX_ROWS_EXCLUDED and remedy.changes_answer:
        text += " If they hold a code such as −999, list it under missing."
    if remedy.kind == "hac" and check.test and check.test.statistic < 2 and result.fit.frame.is_ordered_by_x:
        text = f"A {context.noun} of the wrong shape does that too, so try another model first. {text}"
    if remedy.kind in ("family", "link") and not remedy.keys:
        text += f" It takes family: {remedy.term} under model, and changes to the keys that rely on this fit."
    if remedy.keys.get("weights") == "":
        text += " It takes no weights, so remove that key or leave it empty."
    if not remedy.keys:
        return text, ""
    key, *others = remedy.keys
    action = "If you find a fault there" if remedy.kind == "without_rows" else _OFFERS.get(key, "To do so")
    if remedy.kind == "start":
        action = "To use that start for every group" if context.is_grouped else "To use that start"
    elif key == "weights":
        action = "Amounts read off the fit need those weights; to use them"
    elif key == "standard_errors" and (check.name == "normality" or is_read_off):
        action = "To use robust errors"
    edit = f"replace your {key} line with" if key in as_tree(context.config) else "add"
    edit = "set these keys" if others else edit
    return f"{text} {action}, {'set this in the part' if context.analysis.name else edit}:", as_yaml(remedy.keys)


def _consequence(context: SectionContext, result: FitResults, check: Check, remedy: Remedy) -> str:
    fit = result.fit
    verdict = _CHANGES[remedy.changes_answer]
    match remedy.kind:
        case "allowed_for":
            return "The standard errors already allow for this."
        case "by_subject":
            return "Errors by subject depend little on that, but prediction intervals may be off."
        case "after_independence":
            return "See to Independence first: errors that take each row as independent would not mend this."
        case "after_response":
            return "Counted data do that, so see to Response first."
        case "no_family":
            return f"That calls for family: {remedy.term} under model, but that fit is refused. {remedy.refusal}"
        case "family_of_count":
            return (
                f"That calls for family: {remedy.term} under model, with the count itself as y. Move the rest of y "
                "into the model, such as a background into its formula, or a counting time into exposure."
            )
        case "family_of_share":
            return (
                "That calls for family: binomial under model, with the count as y and the total as trials. It fits "
                "the probability of what is counted, so restate any x_at, start, fixed or bounds for a y from 0 to 1, "
                "as in x_at: 0.5."
            )
        case "family_of_hidden_counts":
            return (
                "If it was counted, put the counts and their totals in the data. Then use family: binomial under "
                "model, with the count as y and the total as trials."
            )
        case "family_of_log":
            return (
                "That calls for family: poisson under model, with the count itself as y. Restate the model, and any "
                "x_at, for the count instead of its logarithm."
            )
        case "link":
            move = f"moves the fit by up to {significant(remedy.shift, 2)}" if remedy.shift else "gives the same fit"
            return f"{verdict}: {_FAMILIES[remedy.term]} {move}, and has intervals that follow the counts."
        case "after_shape":
            return "The wrong shape accounts for that, so see to Shape: other standard errors would not mend it."
        case "no_subject":
            return (
                "The standard errors may be far too small. Errors by subject would allow for that, but take three "
                "subjects or more, and no term that one alone sets, as it does when their column is in x."
            )
        case "sum_by_id":
            return (
                f"The standard errors may be far too small. Sum the rows of each {context.config.id} into one, with "
                "their total trials or exposure; or, if x varies "
                "among them, fit by least squares, which takes a subject key."
            )
        case "average_by_id":
            return (
                f"The standard errors may be far too small. Average the rows of each {context.config.id} into one; "
                "or, if x varies among them, fit by least squares, which takes a subject key."
            )
        case "rests_on_rows":
            return (
                f"Without {'it' if len(check.rows) == 1 else 'them'} the model cannot be fitted, so the answer "
                "rests there. Measure at more values."
            )
        case "start":
            symbol, old, new = S, significant(math.sqrt(fit.objective / fit.df), 3), significant(remedy.s, 3)
            if fit.frame.errors:
                symbol, old, new = CHI2, statistic(fit.objective), statistic(remedy.s**2 * fit.df)
            return f"{verdict}: from another start, the same formula takes {symbol} from {old} to {new}."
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
                f", and takes {S} from {significant(math.sqrt(fit.dispersion), 3)} to {significant(remedy.s, 3)}"
                if not (fit.frame.errors or math.isnan(remedy.s))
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
        "without_term": f"without {term_label(context.spec, remedy.term)}",
        "rescaled": "with errors rescaled by the scatter",
        "weights": f"with weights {remedy.term}",
        "subject": f"with errors by {context.config.id}",
        "robust": "with a robust fit, which discounts them",
        "family": f"in {_FAMILIES.get(remedy.term)}",
        "deming": "by Deming regression",
        "weighted_deming": "by weighted Deming regression",
        "hac": "with Newey–West errors",
    }.get(remedy.kind, f"with robust ({remedy.kind.upper()}) errors")
    label = context.mean.in_a_sentence(fit, before.name)
    text = (
        f"{verdict}: {means}, {label} is {context.rounder.pair(after.estimate, after.se)}, against "
        f"{context.rounder.pair(before.estimate, before.se)}."
    )
    if remedy.kind == fit.standard_errors:
        text = "The standard errors are already robust."
    if check.name == "normality" and not math.isnan(remedy.shift):
        text += (
            f" Prediction intervals may be off; {percent(remedy.shift)} of the {row_noun(fit.frame)}s lie within "
            f"the {context.level} range."
        )
    return text
