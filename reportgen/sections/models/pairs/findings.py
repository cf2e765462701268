"""What the checks of a comparison of methods found."""

from msgspec import structs

from ....analysis.diagnostics.verdicts import Check
from ....analysis.results import FitResults
from ....document.language import clauses, tr, tr_noop, trn
from ....document.rounding import percent, proportion, significant
from ...context import SectionContext
from ...phrasing.wording import R, p_is, rows_named
from .differences import COVERED
from .line import paired

_LIMITS = {
    "drifting": tr_noop(
        "The difference changes with the level ({p}), so one pair of limits does not hold across the range. Go "
        "by the line’s bias at each level."
    ),
    "fanning": tr_noop(
        "The scatter of the differences changes with the level ({p}), so the limits are too wide in one part of "
        "the range and too narrow in another. This does not affect the line."
    ),
    "not_normal": tr_noop(
        "The differences are not normally distributed ({p}), so the limits may not hold {share} of them."
    ),
    "absolute": tr_noop("The differences are much alike at all levels."),
    "percent": tr_noop("In percent, the differences are much alike at all levels."),
}
_RANGE = {
    "wide": tr_noop("The range is wide beside the scatter ({r})."),
    "wide_without_outliers": tr_noop("The range is wide beside the scatter ({r} without the outliers)."),
    "narrow": tr_noop(
        "The range is narrow beside the scatter ({r}), so the slope rests on what is assumed of each method’s "
        "errors. Add samples at low and high levels, or go by the mean difference."
    ),
    "unrelated": tr_noop(
        "The methods hardly rise together ({r}). The range may be far too narrow, or the results wrongly paired."
    ),
    "opposed": tr_noop("One method falls as the other rises ({r}). Check that both columns measure the same thing."),
}
# By whether the fit is weighted, and whether the scatter grows; None if it is as the fit assumes.
_SCATTER = {
    (False, None): tr_noop("No clear trend in the scatter with the level ({p})."),
    (True, None): tr_noop("The scatter is in step with the level, as the weights assume ({p})."),
    (False, True): tr_noop("The scatter grows with the level, though this fit takes it as constant ({p})."),
    (False, False): tr_noop("The scatter shrinks as the level rises, though this fit takes it as constant ({p})."),
    (True, True): tr_noop(
        "The scatter grows faster than the level, though the weights take it as a fixed share of it ({p})."
    ),
    (True, False): tr_noop(
        "The scatter grows more slowly than the level, though the weights take it as a fixed share of it ({p})."
    ),
}


def finding_of(context: SectionContext, result: FitResults, check: Check) -> str:
    fit, is_concern = paired(result.fit), check.verdict == "concern"
    p = p_is(check.test.p_value) if check.test else ""
    match check.name:
        case "linearity":
            tests = [tr("cusum {p}", p=p_is(fit.cusum.p_value))] if fit.cusum else []
            evidence = clauses(tests if check.basis == "cusum" else [*tests, tr("curvature {p}", p=p)])
            if is_concern:
                return tr(
                    "The points bend away from the line ({evidence}). Compare the methods over a narrower range.",
                    evidence=evidence,
                )
            if check.basis != "negligible":
                return tr("No clear departure from a straight line ({evidence}).", evidence=evidence)
        case "equal_variance" if check.test and check.basis != "negligible":
            return tr(_SCATTER[fit.weights is not None, check.test.statistic > 0 if is_concern else None], p=p)
        case "outliers":
            return _outliers(result, check) if is_concern else tr("No pair stands clearly apart.")
        case "range":
            return tr(_RANGE[check.basis], r=f"{R} = {proportion(check.size)}")
        case "agreement" if fit.agreement:
            return tr(_LIMITS[check.basis or fit.agreement.scale], p=p, share=percent(COVERED))
        case "ties" if check.basis == "pulled":
            untied = context.cells(structs.replace(result.parameters[1], estimate=check.size))[0]
            return tr(
                "Rounding ties many results, which pulls the slope: with the ties broken at random it is {slope}. "
                "Use results with more digits, or a Deming fit.",
                slope=untied,
            )
        case "ties" if is_concern:
            return tr(
                "The results are rounded so coarsely that the slope sticks at one value, and its interval has no "
                "width. Use results with more digits, or a Deming fit."
            )
        case "ties":
            return tr("Ties among rounded results hardly move the slope.")
        case "same_units":
            return _units(context, check)
    return ""


def _outliers(result: FitResults, check: Check) -> str:
    places, count = rows_named(result.fit.frame, check.rows), len(check.rows)
    if paired(result.fit).ranked:
        return trn(
            "One pair lies far from the line: {places}. The line resists that, but the limits of agreement do not.",
            "{count} pairs lie far from the line: {places}. The line resists a few such pairs, but the limits of "
            "agreement do not.",
            count,
            places=places,
        )
    return trn(
        "One pair lies far from the line, and counts in the limits of agreement too: {places}.",
        "{count} pairs lie far from the line, and count in the limits of agreement too: {places}.",
        count,
        places=places,
    )


def _units(context: SectionContext, check: Check) -> str:
    x, y = context.spec.predictors[0], context.y
    if check.basis == "stated":
        return tr(
            "{x} is in {x_unit} and {y} in {y_unit}, so their differences mean nothing. Convert one to the "
            "other’s unit.",
            x=x.label,
            x_unit=x.unit,
            y=y.label,
            y_unit=y.unit,
        )
    if check.basis == "factor":
        return tr(
            "{y} changes {factor} times as fast as {x}. So large a bias suggests different units, or a dilution.",
            y=y.label,
            factor=significant(check.size, 3),
            x=x.label,
        )
    return tr("Nothing suggests that the methods report in different units.")
