"""Put what each check found into words."""

import math

from msgspec import structs

from ...analysis.diagnostics.verdicts import Check
from ...analysis.results import FitResults
from ...document.language import all_of, clauses, sentences, tr, tr_noop, trn
from ...document.rounding import as_given, significant, significant_distinct_from, whole
from ...expressions.syntax import as_name
from ..context import SectionContext
from ..phrasing.checks import CHECK_WORDS, TESTS
from ..phrasing.names import Names
from ..phrasing.units import unit_finding
from ..phrasing.wording import P, p_is, rows_named, term_label

_COUNTED = {
    "binary": tr_noop("{y} is always 0 or 1, but least squares takes it as a measurement with no such limits."),
    "coded": tr_noop("{y} takes only two values, but least squares takes it as a measurement with no such limits."),
    "proportion": tr_noop("{y} looks like a count out of a total, whose scatter shrinks towards none and all."),
    "out_of": tr_noop(
        "{y} looks like a count out of a total in the data, so its scatter shrinks towards none and all."
    ),
    "share": tr_noop("{y} moves in the steps of a count out of a total, whose scatter shrinks towards none and all."),
    "root_n": tr_noop(
        "The counts are small, and √*N* error bars give the low ones too much weight, which pulls the fit down."
    ),
    "inverse_n": tr_noop(
        "{y} looks like small counts, and weights of 1/*N* favour the low ones, which pulls the fit down."
    ),
}
_UNLIKE_THEIR_CHECKS = ("repeated_id", "constant", "incomplete", "further", "gap")  # bases with sentences of their own


def fault_text(context: SectionContext, result: FitResults, check: Check) -> str:
    """Describe a concern that follows from another, without guessing at its cause."""
    if (briefly := CHECK_WORDS[check.name].briefly) and check.basis not in _UNLIKE_THEIR_CHECKS:
        return tr(briefly, evidence=evidence_of(result, check))
    return finding_text(context, result, check)


def finding_text(context: SectionContext, result: FitResults, check: Check) -> str:
    if check.finding:
        return unit_finding(check.finding, context.names)
    by_estimator = context.wording.finding(context, result, check)
    return by_estimator or (_sound if check.verdict == "ok" else _concern)(context, result, check)


def reduced_chi_square(check: Check) -> str:
    return tr("*χ*²/df = {value}", value=significant(check.size**2, 2 if check.size**2 < 10 else 3))


def evidence_of(result: FitResults, check: Check) -> str:
    """Return a check's evidence, such as its test and p, as a phrase to go in brackets."""
    if check.name == "influence":
        return tr("Cook’s distance {size}", size=significant_distinct_from(check.size, [1], 2))
    if not check.test:
        return rows_named(result.fit.frame, check.rows)
    if check.name == "error_bars":
        return clauses([reduced_chi_square(check), p_is(check.test.p_value)])
    if check.basis == "grows":  # its p is a bound
        return f"{P} < {as_given(10.0 ** math.ceil(math.log10(max(check.test.p_value, 1e-4))))}"
    return sentences(tr(TESTS[check.basis].name) if check.basis in TESTS else "", p_is(check.test.p_value))


def _sound(context: SectionContext, result: FitResults, check: Check) -> str:
    if check.basis == "negligible" and check.test:
        return tr("A departure can be detected, but it is too small to matter.")
    match check.name:
        case "independence" if subject := context.spec.subject:
            return trn(
                "The standard errors allow for the measurements of one {subject} being alike, and take the {count} "
                "subject as independent.",
                "The standard errors allow for the measurements of one {subject} being alike, and take the {count} "
                "subjects as independent.",
                sum(each.summary.subjects for each in context.fitted),
                subject=subject.label,
            )
        case "dispersion" if check.basis == "allowed":
            return tr("The standard errors allow for more scatter than chance gives.")
        case "equal_variance" if check.basis == "own_scatter":
            return tr("Welch’s errors do not assume it: each level has its own scatter.")
        case "influence" if check.basis == "in_line":
            return (
                tr(
                    "The point from {places} has much pull ({evidence}), but is no clear outlier.",
                    places=rows_named(result.fit.frame, check.rows),
                    evidence=evidence_of(result, check),
                )
                if result.fit.frame.replicates is None
                else tr(
                    "One mean has much pull ({evidence}), but is no clear outlier.", evidence=evidence_of(result, check)
                )
            )
        case "influence" if check.basis == "anchor":
            return tr(
                "With these weights the lowest standard sets the low end (leverage {size}), where a control is the "
                "best check on it.",
                size=significant_distinct_from(check.size, [1], 2),
            )
        case "influence":
            size = significant_distinct_from(check.size, [1], 2)
            return tr("No point moves the fit enough to matter (largest Cook’s distance {size}).", size=size)
        case "collinearity":
            # The table of estimates has a VIF for each of a term's coefficients, which may be larger.
            size, terms = (
                significant_distinct_from(check.size, [10], 2),
                sum(not each.is_added for each in context.spec.terms),
            )
            if result.fit.p - result.fit.model.has_intercept > terms:
                return tr("The terms can be told apart (largest VIF of a whole term {size}).", size=size)
            return tr("The terms can be told apart (largest VIF {size}).", size=size)
        case "identifiability" if check.terms:
            return tr(
                "The data determine every parameter, though a bound cuts short the interval of {names}.",
                names=all_of(map(context.names.result, check.terms), most=6),
            )
        case "sharing":
            return _of_sharing(context, result, check)
        case "blanks":
            return tr("No blank reads above the lowest standard.")
        case "identifiability":
            return tr("The data determine every parameter.")
    return tr(CHECK_WORDS[check.name].sound, evidence=evidence_of(result, check))


def _concern(context: SectionContext, result: FitResults, check: Check) -> str:
    match check.name:
        case "response":
            return tr(_COUNTED[check.basis], y=context.y.label)
        case "outliers" | "influence":
            return _of_points(result, check)
        case "collinearity":
            return tr(
                "Other terms nearly duplicate {terms} (VIF {size}), so the separate coefficients are uncertain.",
                terms=all_of((term_label(context.spec, name) for name in check.terms), most=5),
                size=significant(check.size, 3),
            )
        case "independence" if check.basis == "incomplete":
            return trn(
                "{count} subject lacks some of the points that the others have.",
                "{count} subjects lack some of the points that the others have.",
                int(check.size),
            )
        case "equal_variance" if check.basis == "constant":
            return tr(
                "There is no scatter at all in {levels}, as when readings are scaled to a control. Pooling it with "
                "the others’ understates theirs.",
                levels=all_of(check.terms, most=4),
            )
        case "sharing":
            return _of_sharing(context, result, check)
        case "blanks":
            from ..calibration.oversights import high_blanks

            return high_blanks(context, result)
        case "accepted":
            everywhere = (each for each in context.part.concerns if each.name == check.name)
            terms = dict.fromkeys([*check.terms, *(name for each in everywhere for name in each.terms)])
            return unlike_accepted(structs.replace(check, terms=list(terms)), context.names)
        case "omitted" if check.basis == "frequency":
            return tr(
                "Each outcome is listed equally often, as in a table of counts, and {column} may hold the counts.",
                column=context.names.of_any(as_name(check.terms[0])),
            )
        case "omitted" if check.basis == "product":
            return tr(
                "The effect of one predictor depends on another ({evidence}).", evidence=evidence_of(result, check)
            )
        case "omitted":
            return tr(
                "The residuals differ by {column} ({evidence}).",
                column=context.names.of_any(as_name(check.terms[0])),
                evidence=evidence_of(result, check),
            )
        case "linearity" if check.basis == "gap":
            return tr(
                "A stretch has no events, where the fit expects {count}: {places}.",
                count=whole(round(check.size)),
                places=rows_named(result.fit.frame, check.rows),
            )
        case "linearity" if check.basis == "local_minimum":
            return tr("The fit has settled in a local minimum, which is not the best.")
        case "linearity" if not check.remedy:
            return sentences(
                tr(_misfit(check), evidence=evidence_of(result, check)), tr("Another model may suit them better.")
            )
    return tr(
        _misfit(check),
        evidence=evidence_of(result, check),
        size=significant_distinct_from(check.size, [1], 2),
        id=context.names.of_any(context.config.id) if context.config.id else "",
    )


def unlike_accepted(check: Check, names: Names) -> str:
    named = [names.result(name, False) for name in check.terms]
    if not (named[1:] or math.isnan(check.size)):
        return tr("{name} is {ratio} times the accepted value.", name=named[0], ratio=significant(check.size, 3))
    return trn(
        "{names} differs from the accepted value by more than its uncertainty explains.",
        "{names} differ from the accepted values by more than their uncertainties explain.",
        len(named),
        names=all_of(named, most=4),
    )


def _of_sharing(context: SectionContext, result: FitResults, check: Check) -> str:
    shared, curve = context.config.model.shared, context.results[0].fit.model
    fields = {"names": all_of(map(context.names.of, shared)), "evidence": evidence_of(result, check)}
    free = [curve.roles.get(name) for name in curve.names if name not in shared]
    are_parallel = free == ["position"] or (free == ["dose"] and curve.has_log_axis)
    if check.is_concern and are_parallel:
        return tr("The curves are not parallel: the data reject sharing {names} ({evidence}).", **fields)
    if check.is_concern:
        return tr("The data reject sharing {names} ({evidence}): separate fits do better.", **fields)
    if are_parallel:
        return tr("The data do not reject parallel curves, which share {names} ({evidence}).", **fields)
    return tr("The data do not reject sharing {names} ({evidence}).", **fields)


def _misfit(check: Check) -> str:
    match check.name, check.basis:
        case "linearity", "lack_of_fit":
            return tr_noop("The replicates agree with each other better than with the fit ({evidence}).")
        case "linearity", "runs":
            return tr_noop("Neighbouring points lie on the same side of the fit ({evidence}).")
        case "linearity", _:
            return tr_noop("The points depart from the fit systematically ({evidence}).")
        case "dispersion", _:
            return tr_noop(
                "The counts’ variance about the fit is {size} times what chance alone gives ({evidence}): events may "
                "come in clusters, or the model may lack something."
            )
        case "equal_variance", "grows":
            return tr_noop("The scatter grows with the signal ({evidence}).")
        case "equal_variance", _:
            return tr_noop("The scatter is wider in some parts of the data than in others ({evidence}).")
        case "normality", _:
            return tr_noop("The residuals are not normally distributed ({evidence}).")
        case "independence", "repeated_id":
            return tr_noop("Points with the same {id} have residuals that are alike ({evidence}).")
        case "independence", _ if check.test and check.test.statistic < 2:
            return tr_noop("Successive residuals are alike ({evidence}).")
        case "independence", _:
            return tr_noop("Successive residuals alternate ({evidence}).")
        case "error_bars", _ if check.size > 1:
            return tr_noop(
                "The scatter is {size} times what the error bars imply ({evidence}): they are too small, or the model "
                "is wrong."
            )
        case "error_bars", _:
            return tr_noop(
                "The scatter is {size} times what the error bars imply ({evidence}): they are probably too large."
            )
    return CHECK_WORDS[check.name].briefly


def _of_points(result: FitResults, check: Check) -> str:
    count, places = len(check.rows), rows_named(result.fit.frame, check.rows)
    if check.basis == "leverage":
        return trn(
            "One point alone sets part of the fit: {places} (leverage {size}).",
            "{count} points alone set part of the fit: {places} (leverage {size}).",
            count,
            places=places,
            size=significant(check.size, 3),
        )
    if check.basis == "pair":
        return tr(
            "One pair’s difference lies far from the others: {places} ({evidence}).",
            places=places,
            evidence=evidence_of(result, check),
        )
    places += f" ({evidence_of(result, check)})" if check.test or check.name == "influence" else ""
    if check.name == "influence":
        return trn(
            "One point pulls hard on the fit: {places}.",
            "{count} points pull hard on the fit: {places}.",
            count,
            places=places,
        )
    return trn(
        "One point lies far from the fit: {places}.",
        "{count} points lie far from the fit: {places}.",
        count,
        places=places,
    )
