"""Remedies that keep the mean function: other errors, weights or rows. None is ever applied."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import structs

from ...config.schema import Config, Exclusion
from ...data.frame import AVERAGED, ModelFrame
from ...data.timing import has_arbitrary_zero
from ...data.variables import Variable
from ...errors import ReportError
from ...expressions.syntax import as_name
from ..fit import FULL_LEVERAGE, LinearizedFit
from ..inference.intervals import wald_interval
from ..inference.sandwich import with_standard_errors
from .alternatives import judged
from .verdicts import Remedy

if TYPE_CHECKING:
    pass

MAX_ROWS_EXCLUDED = 10
ROWS_TO_CHOOSE_ON = 2000
MAX_WEIGHT_POWER = 4


def _sandwich(fit: LinearizedFit) -> str:
    return "hc3" if fit.leverage.max() < FULL_LEVERAGE else "hc1"


def allowed_for() -> Remedy:
    return Remedy("allowed_for", changes_answer=False)


def other_errors(fit: LinearizedFit, kind: str) -> Remedy:
    return judged(Remedy(kind, {"standard_errors": kind}), fit, with_standard_errors(fit, kind))


def as_written(variable: Variable) -> str:
    return as_name(variable.name.strip("`")) if variable.is_plain else f"({variable.name})"


def for_unequal_scatter(fit: LinearizedFit) -> Remedy:
    """Robust errors mend the parameters' intervals. Only weights mend those of new rows and of unknowns."""
    power = _weight_power(fit) if fit.has_sandwich_cov or fit.config.calibration else 0
    keys = {}
    if power and (axis := fit.frame.spec.axis):
        keys["weights"] = f"{'1/' if power > 0 else ''}{as_written(axis)}{f'^{abs(power)}' if abs(power) > 1 else ''}"
    if keys and fit.config.calibration:
        with suppress(ReportError):
            weighted = fit.refit(structs.replace(fit.frame, weights=fit.frame.axis_values**-power))
            return judged(Remedy("weights", keys, term=keys["weights"]), fit, weighted)
    remedy = Remedy("allowed_for", keys, False) if fit.has_sandwich_cov else other_errors(fit, _sandwich(fit))
    if fit.config.calibration and not remedy.changes_answer:
        remedy.changes_answer = None  # what is read off the fit still rests on equal scatter
    return remedy


def _weight_power(fit: LinearizedFit) -> int:
    """The likeliest k for weights of 1/xᵏ; zero if none can be tried."""
    axis = fit.frame.spec.axis
    if not axis or has_arbitrary_zero(axis) or fit.weights is not None or fit.frame.axis_values.min() <= 0:
        return 0
    thin = thinned(fit.frame)
    x = thin.axis_values / np.exp(np.log(thin.axis_values).mean())
    # With weights whose product is 1, the least weighted RSS marks the likeliest power.
    sums = {}
    for power in range(-MAX_WEIGHT_POWER, MAX_WEIGHT_POWER + 1):
        with suppress(ReportError):
            sums[power] = fit.refit(structs.replace(thin, weights=x**-power)).rss
    return min(sums, key=sums.__getitem__, default=0)


def thinned(frame: ModelFrame) -> ModelFrame:
    step = frame.size // ROWS_TO_CHOOSE_ON
    return frame.take(slice(None, None, step)) if step > 1 else frame


def for_non_normality(fit: LinearizedFit, may_take_logs: bool) -> Remedy:
    half_width = wald_interval(0, fit.s, fit.df, fit.config.confidence)[1]
    residuals = fit.weighted_residuals(slice(None)) / fit.s
    is_skewed = np.mean(residuals * residuals * residuals) > 0.5
    response = fit.frame.spec.response
    can_take_logs = response.is_plain and fit.frame.y.min() > 0 and may_take_logs and not fit.frame.errors
    if is_skewed and can_take_logs and not fit.config.calibration:
        keys = {"y": f"log({as_written(response)})"}
    else:
        keys = {} if fit.has_sandwich_cov else {"standard_errors": _sandwich(fit)}
    if fit.subject_errors:
        return Remedy("by_subject", keys, False)
    remedy = judged(Remedy(_sandwich(fit), keys), fit, with_standard_errors(fit, _sandwich(fit)))
    remedy.shift = float(np.mean(np.abs(residuals) * fit.s <= half_width))
    return remedy


def without_rows(fit: LinearizedFit, rows: list[int], is_pattern: bool) -> Remedy:
    try:
        other = fit.refit(fit.frame.take(np.delete(np.arange(fit.n), rows)))
    except ReportError:
        other = None
    if other is None or other.p < fit.p:  # a category's level may go with its only row
        return Remedy("rests_on_rows", changes_answer=True)
    keys = _leaving_out(fit.frame, fit.config, rows, is_pattern) if len(rows) <= MAX_ROWS_EXCLUDED else {}
    return judged(Remedy("without_rows", keys), fit, other)


def _leaving_out(frame: ModelFrame, config: Config, rows: list[int], is_pattern: bool) -> dict[str, Any]:
    if average := frame.spec.average:
        keys = frame.values[AVERAGED][rows]
        tests = [
            f'{as_written(average)} != "{average.levels[int(key)]}"'
            if average.levels
            else f"{as_written(average)} != {float(key)!r}"
            for key in keys
        ]
        if frame.spec.group and frame.groups is not None:
            tests = [
                f'({test} or {as_written(frame.spec.group)} != "{frame.spec.group.levels[frame.groups[0]]}")'
                for test in tests
            ]
        return {"where": " and ".join([f"({config.where})", *tests] if config.where else tests)}
    if is_pattern:
        return {}  # any line would reach the other files too
    ids = map(frame.row_id, sorted(rows))
    added = [Exclusion(line=each.line, series=each.series, reason="say why") for each in ids]
    return {"exclude": [*config.exclude, *added]}
