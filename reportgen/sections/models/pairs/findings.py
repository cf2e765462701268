"""What the checks of a comparison of methods found."""

from msgspec import structs

from ....analysis.diagnostics.verdicts import Check
from ....analysis.results import FitResults
from ....document.rounding import proportion, significant
from ...context import SectionContext
from ...phrasing.wording import R, capital, p_is, rows_named
from .line import paired

_LIMITS = {
    "drifting": "The difference changes with the level ({p}), so one pair of limits does not hold across the range. Go "
    "by the line’s bias at each level.",
    "fanning": "The scatter of the differences changes with the level ({p}), so the limits are too wide in one part of "
    "the range and too narrow in another. This does not affect the line.",
    "not_normal": "The differences are not normally distributed ({p}), so the limits may not hold 95% of them.",
    "absolute": "The differences are much alike at all levels.",
    "percent": "In percent, the differences are much alike at all levels.",
}
_RANGE = {
    "wide": "The range is wide beside the scatter ({r}).",
    "wide_without_outliers": "The range is wide beside the scatter ({r} without the outliers).",
    "narrow": "The range is narrow beside the scatter ({r}), so the slope rests on what is assumed of each method’s "
    "errors. Add samples at low and high levels, or go by the mean difference.",
    "unrelated": "The methods hardly rise together ({r}). The range may be far too narrow, or the results wrongly "
    "paired.",
    "opposed": "One method falls as the other rises ({r}). Check that both columns measure the same thing.",
}
# By whether the fit is weighted, and whether the scatter grows; None if it is as the fit assumes.
_SCATTER = {
    (False, None): "No clear trend in the scatter with the level ({p}).",
    (True, None): "The scatter is in step with the level, as the weights assume ({p}).",
    (False, True): "The scatter grows with the level, though this fit takes it as constant ({p}).",
    (False, False): "The scatter shrinks as the level rises, though this fit takes it as constant ({p}).",
    (True, True): "The scatter grows faster than the level, though the weights take it as a fixed share of it ({p}).",
    (True, False): "The scatter grows more slowly than the level, though the weights take it as a fixed share of it "
    "({p}).",
}


def finding_of(context: SectionContext, result: FitResults, check: Check) -> str:
    fit, is_concern = paired(result.fit), check.verdict == "concern"
    p = p_is(check.test.p_value) if check.test else ""
    match check.name:
        case "linearity":
            tests = [f"cusum {p_is(fit.cusum.p_value)}"] if fit.cusum else []
            evidence = "; ".join(tests if check.basis == "cusum" else [*tests, f"curvature {p}"])
            if is_concern:
                return f"The points bend away from the line ({evidence}). Compare the methods over a narrower range."
            return "" if check.basis == "negligible" else f"No clear departure from a straight line ({evidence})."
        case "equal_variance" if check.test and check.basis != "negligible":
            return _SCATTER[fit.weights is not None, check.test.statistic > 0 if is_concern else None].format(p=p)
        case "outliers":
            return _outliers(result, check) if is_concern else "No pair stands clearly apart."
        case "range":
            return _RANGE[check.basis].format(r=f"{R} = {proportion(check.size)}")
        case "agreement" if fit.agreement:
            return _LIMITS[check.basis or fit.agreement.scale].format(p=p)
        case "ties" if check.basis == "pulled":
            untied = context.cells(structs.replace(result.parameters[1], estimate=check.size))[0]
            return (
                f"Rounding ties many results, which pulls the slope: with the ties broken at random it is {untied}. "
                "Use results with more digits, or a Deming fit."
            )
        case "ties" if is_concern:
            return (
                "The results are rounded so coarsely that the slope sticks at one value, and its interval has no "
                "width. Use results with more digits, or a Deming fit."
            )
        case "ties":
            return "Ties among rounded results hardly move the slope."
        case "same_units":
            return _units(context, check)
    return ""


def _outliers(result: FitResults, check: Check) -> str:
    rows, is_one = capital(rows_named(result.fit.frame, check.rows)), len(check.rows) == 1
    if paired(result.fit).ranked:
        if is_one:
            return f"{rows} lies far from the line. The line resists that, but the limits of agreement do not."
        return f"{rows} lie far from the line. The line resists a few such pairs, but the limits of agreement do not."
    if is_one:
        return f"{rows} lies far from the line, and counts in the limits of agreement too."
    return f"{rows} lie far from the line, and count in the limits of agreement too."


def _units(context: SectionContext, check: Check) -> str:
    x, y = context.spec.predictors[0], context.y
    if check.basis == "stated":
        return (
            f"{x.label} is in {x.unit} and {y.label} in {y.unit}, so their differences mean nothing. Convert one to "
            "the other’s unit."
        )
    if check.basis == "factor":
        return (
            f"{y.label} changes {significant(check.size, 3)} times as fast as {x.label}. So large a bias suggests "
            "different units, or a dilution."
        )
    return "Nothing suggests that the methods report in different units."
