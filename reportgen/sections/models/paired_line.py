"""Word the line through two methods' results, by how it differs from the line of identity."""

import math
import re
from collections.abc import Iterator

from ...analysis.inference.estimates import Estimate
from ...analysis.models.paired import paired
from ...analysis.results import FitResults
from ...document.language import tr, tr_noop
from ...document.rounding import as_given, at_place, from_to, per_cent, significant, significant_distinct_from
from ..agreement import as_estimate
from ..context import SectionContext
from ..phrasing.estimates import equation, estimates_by_group
from ..phrasing.intervals import AnswerLine, estimate_cells, interval_is
from ..phrasing.wording import amount_of, headed, operand, owned, with_unit
from .design import DesignWording

WIDE = 0.1  # a bias of this share of a typical result would matter to most assays
MAX_LEVELS_SHOWN = 3
_OBSTACLES = {
    "same_units": tr_noop("Bias cannot be judged: the methods do not report on one scale"),
    "range": tr_noop("Bias cannot be judged: the methods do not rise together closely enough"),
    "ties": tr_noop("Bias cannot be judged: the results are rounded too coarsely"),
    "linearity": tr_noop("No one bias holds: the relation is not a straight line"),
}


class PairedLineWording(DesignWording):
    def equation(self, context: SectionContext, result: FitResults) -> tuple[str, str]:
        intercept, slope = (context.cells(each)[0] for each in result.parameters)
        sign, x = "−" if slope[0] == "−" else "+", operand(context.spec.predictors[0])
        return context.y.label, f"{intercept} {sign} {slope.lstrip('−')} × {x}"

    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        intercept, slope = result.parameters
        details = [_stated(context, slope, 1), _stated(context, intercept, 0, intercept.unit)]
        yield AnswerLine(owned(result.group, equation(context, result)), details, is_equation=True)
        caveats = [tr("the constant bias is borderline")] * _is_borderline(result)
        yield AnswerLine(owned(result.group, verdict(result)), caveats, caveats)
        if context.is_grouped or _obstacle(result):
            return
        for each in result.predictions[:MAX_LEVELS_SHOWN]:
            if each.bias and context.axis and each.position is not None:
                bias, warnings = as_estimate(each.bias), [tr("extrapolated beyond the data")] * each.extrapolated
                share = per_cent(at_place(each.bias.percent, -1)) if math.isfinite(each.bias.percent) else ""
                size = headed(with_unit(context.cells(bias)[0], context.y.unit), share)
                level = amount_of(context.axis, each.position)
                level = level if context.axis.is_bare else f"{context.axis.label} = {level}"
                text = tr("Bias at {amount}: {bias}", amount=level, bias=size)
                yield AnswerLine(text, [_with_level(context, bias, 0), *warnings], warnings)

    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        fit, (intercept, slope) = paired(result.fit), result.parameters
        if _obstacle(result) or fit.is_exact:
            yield f"{verdict(result)}."
            return
        if _is_of_logarithms(result):
            yield (
                tr("The slope differs from 1: on these logarithms, the ratio of the methods changes with the level.")
                if _differs(slope, 1)
                else tr("The slope does not differ clearly from 1.")
            )
            yield tr("A constant difference between logarithms is a proportional bias in the results themselves.")
            return
        if _differs(slope, 1):
            yield tr(
                "The slope differs from 1: there is a proportional bias of {bias}.", bias=_percent(slope.estimate - 1)
            )
        elif slope.is_open:
            yield tr(
                "The slope’s {level} interval is open, so these data say nothing of proportional bias.",
                level=context.level,
            )
        else:
            yield tr(
                "The slope does not differ clearly from 1, though a proportional bias from {range} is possible.",
                range=from_to(_percent(slope.lower - 1), _percent(slope.upper - 1)),
            )
        if _differs(intercept, 0):
            size = with_unit(context.cells(intercept)[0], intercept.unit)
            yield tr("The intercept differs from 0: there is a constant bias of {bias}.", bias=size)
            if _is_borderline(result):
                yield tr("That is borderline, since the bootstrap’s interval for the intercept includes 0.")
        elif not intercept.is_open:
            yield tr(
                "The intercept does not differ clearly from 0, though a constant bias from {range} is possible.",
                range=with_unit(interval(context, intercept, 0), intercept.unit),
            )
        if _is_wide(result):
            yield tr(
                "Intervals this wide cannot show that the methods agree; more samples over a wider range would help."
            )

    def description(self, context: SectionContext) -> str:
        return tr("{y} was compared with the reference method, {x}.", y=context.y.label, x=context.predictors)

    def plain_result(self, context: SectionContext, notes: str) -> str:
        return tr(
            "A comparison of {y} with {x} gave {estimates} ({notes}).",
            y=context.y.label,
            x=context.predictors,
            estimates=estimates_by_group(context),
            notes=notes,
        )

    def apa_sentence(self, context: SectionContext) -> str:
        return ""


def interval(context: SectionContext, found: Estimate, null: float) -> str:
    """Print the interval, giving each end enough digits to show on which side of `null` it lies."""
    lower, upper = (
        significant_distinct_from(value, [null], 1) if value != null and _reads_as(text, null) else text
        for text, value in zip(estimate_cells(found, context.rounder)[2:], (found.lower, found.upper))
    )
    return from_to(lower, upper)


def _reads_as(text: str, value: float) -> bool:
    return re.sub(r"[.,]0*$", "", text) == as_given(value)


def _with_level(context: SectionContext, found: Estimate, null: float) -> str:
    return interval_is(context.level, interval(context, found, null))


def _stated(context: SectionContext, found: Estimate, null: float, unit: str = "") -> str:
    text = f"{context.names.of(found.name)} = {with_unit(context.cells(found)[0], unit)}"
    return text if found.se == 0 else headed(text, _with_level(context, found, null))


def _percent(share: float) -> str:
    return per_cent("+" * (share > 0) + significant(100 * share, 2))


def _differs(found: Estimate, null: float) -> bool:
    return found.lower > null or found.upper < null


def _is_of_logarithms(result: FitResults) -> bool:
    """Tell whether both methods are logged, so that the slope is a power and the intercept the bias at 1."""
    spec = result.fit.frame.spec
    return bool(spec.response.unit.logarithm and spec.predictors[0].unit.logarithm)


def _is_borderline(result: FitResults) -> bool:
    """Tell whether the intercept's rank interval, which can be too narrow, excludes 0 but its bootstrap does not."""
    fit = paired(result.fit)
    if not fit.ranked or _obstacle(result) or _is_of_logarithms(result) or not _differs(result.parameters[0], 0):
        return False
    lower, upper = fit.resampled_intercept
    return lower <= 0 <= upper


def _is_wide(result: FitResults) -> bool:
    """Tell whether the intervals show no bias but are wide enough to hide a large one."""
    (intercept, slope), typical = result.parameters, float(abs(result.fit.frame.xs[0]).mean())
    widest = max(slope.upper - slope.lower, (intercept.upper - intercept.lower) / typical)
    return widest > 2 * WIDE and not (_differs(slope, 1) or _differs(intercept, 0))


def _obstacle(result: FitResults) -> str:
    """Return why the line can say nothing of bias, if a check has found such a reason."""
    spoiling = {check.name for check in result.checks if check.remedy and check.remedy.changes_answer}
    return next((tr(reason) for name, reason in _OBSTACLES.items() if name in spoiling), "")


def verdict(result: FitResults) -> str:
    """Say which kinds of bias the line shows, with no full stop."""
    intercept, slope = result.parameters
    if obstacle := _obstacle(result):
        return obstacle
    is_biased_at_a_level = any(each.bias and _differs(as_estimate(each.bias), 0) for each in result.predictions)
    if _is_of_logarithms(result):
        if _differs(slope, 1):
            return tr("There is a bias that changes with the level")
        if is_biased_at_a_level or ((found := paired(result.fit).agreement) and _differs(found.bias, 0)):
            return tr("There is a bias; no change in it with the level is shown")
        return tr("No bias is shown")
    match _differs(slope, 1), _differs(intercept, 0):
        case True, True:
            return tr("There is both a proportional and a constant bias")
        case True, False:
            return tr("There is a proportional bias; no constant bias is shown")
        case False, True:
            return tr("There is a constant bias; no proportional bias is shown")
    if is_biased_at_a_level:
        return tr("There is a bias at a decision level; whether it is proportional or constant is not shown")
    if _is_wide(result):
        return tr("The intervals are too wide to show or to rule out a bias")
    return tr("No proportional or constant bias is shown")
