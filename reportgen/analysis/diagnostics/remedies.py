"""For each concern: the config keys that would remedy it, and whether that changes the answer. Nothing is applied."""

import math
from contextlib import suppress
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats
from ...config.reference import as_tree
from ...config.schema import MAX_DEGREE, Config, Exclusion, ModelKeys
from ...data.dataset import Dataset
from ...data.frame import AVERAGED, ModelFrame
from ...data.variables import Term, Variable
from ...errors import ReportError
from ...expressions.syntax import as_name
from ..fit import FULL_LEVERAGE, Fit
from ..inference.parameters import Parameter, parameters_of
from ..models.curve import Curve
from ..models.design import Design
from ..models.least_squares import fit_model, refit, with_errors
from ..numerics.distributions import critical_value, f_test
from .residual_tests import bend_of

if TYPE_CHECKING:
    from .checks import Check

WIDTH_THAT_MATTERS = 1.25
MIN_MOVE = 0.25  # of what would matter alone, for a sign won or lost to count
MAX_ROWS_EXCLUDED = 10
ROWS_TO_CHOOSE_ON = 2000
MAX_WEIGHT_POWER = 4


class Remedy(Struct):
    kind: str  # what the alternative is; the wording follows it
    keys: dict[str, Any] = {}
    changes_answer: bool | None = None
    before: Parameter | None = None  # the parameter that moves most
    after: Parameter | None = None
    term: str = ""
    s: float = math.nan  # the alternative's scatter
    shift: float = math.nan  # the largest move of a fitted value, or the share of rows inside their intervals


def remedy_for(check: "Check", fit: Fit, dataset: Dataset, is_pattern: bool) -> Remedy | None:
    config = dataset.config
    match check.name:
        case "linearity" if isinstance(fit.model, Design):
            term, intercept = _added_term(fit, config, check.basis), _intercept(fit, config)
            return intercept if intercept and not term.s < 0.9 * intercept.s else term
        case "linearity":
            return _offset(fit, dataset) or (_other_curve(fit, config) if check.basis == "reset" else None)
        case "equal_variance":
            return _for_unequal_scatter(fit, config)
        case "independence":
            return (
                Remedy("allowed_for", changes_answer=False)
                if fit.standard_errors == "hac"
                else _other_errors(fit, config, "hac")
            )
        case "error_bars" if fit.standard_errors != "known":
            return Remedy("allowed_for", changes_answer=False)
        case "error_bars":
            return _other_errors(fit, config, "rescaled")
        case "normality":
            return _other_scale(fit, config)
        case "outliers" | "influence":
            return _without_rows(fit, config, check.rows, is_pattern)
        case "collinearity":
            return _without_term(fit, config, check.subjects)
    return None


def _sandwich(fit: Fit) -> str:
    return "hc3" if fit.leverage.max() < FULL_LEVERAGE else "hc1"


def _compared(remedy: Remedy, fit: Fit, other: Fit, confidence: float) -> Remedy:
    """The answer changes if an estimate moves by its se, an interval by a quarter, or a sign is won or lost."""
    after = {each.name: each for each in parameters_of(other, confidence)}
    if "slope" in after and len(other.frame.spec.terms) < len(fit.frame.spec.terms):
        after[other.frame.spec.terms[0].name] = after["slope"]

    def change(before: Parameter) -> tuple[bool, bool, float]:
        new = after[before.name]
        widths = sorted([before.upper - before.lower, new.upper - new.lower])
        widening = (
            math.log(widths[1] / widths[0]) / math.log(WIDTH_THAT_MATTERS) if widths[0] else math.inf * (widths[1] > 0)
        )
        size = max(
            abs(new.estimate - before.estimate) / (before.se or math.inf), 0 if math.isnan(widening) else widening
        )
        is_effect = before.name != "intercept"
        turns = is_effect and before.excludes_zero != new.excludes_zero and size > MIN_MOVE
        return size > 1 or turns, is_effect, size

    if shared := [each for each in parameters_of(fit, confidence) if each.name in after]:
        remedy.before = max(shared, key=change)
        remedy.after, remedy.changes_answer = after[remedy.before.name], change(remedy.before)[0]
    remedy.s = other.s
    return remedy


def _other_errors(fit: Fit, config: Config, kind: str) -> Remedy:
    return _compared(Remedy(kind, {"standard_errors": kind}), fit, with_errors(fit, kind), config.confidence)


def _written(variable: Variable) -> str:
    return as_name(variable.name.strip("`")) if variable.is_plain else f"({variable.name})"


def _for_unequal_scatter(fit: Fit, config: Config) -> Remedy:
    """Robust errors mend the parameters' intervals. Only weights mend those of new rows and of unknowns."""
    power = _weight_power(fit, config) if fit.has_sandwich_cov or config.calibration else 0
    keys = {}
    if power and (axis := fit.frame.spec.axis):
        keys["weights"] = "1/" * (power > 0) + _written(axis) + f"^{abs(power)}" * (abs(power) > 1)
    if keys and config.calibration:
        with suppress(ReportError):
            weighted = refit(fit, config, structs.replace(fit.frame, weights=fit.frame.axis_values**-power))
            return _compared(Remedy("weights", keys, term=keys["weights"]), fit, weighted, config.confidence)
    remedy = Remedy("allowed_for", keys, False) if fit.has_sandwich_cov else _other_errors(fit, config, _sandwich(fit))
    if config.calibration and not remedy.changes_answer:
        remedy.changes_answer = None  # what is read off the fit still rests on equal scatter
    return remedy


def _weight_power(fit: Fit, config: Config) -> int:
    """The likeliest k for weights of 1/xᵏ; zero if none can be tried."""
    if not fit.frame.spec.axis or fit.weights is not None or fit.frame.axis_values.min() <= 0:
        return 0
    thin = _thinned(fit.frame)
    x = thin.axis_values / np.exp(np.log(thin.axis_values).mean())
    # With weights whose product is 1, the least weighted RSS marks the likeliest power.
    sums = {}
    for power in range(-MAX_WEIGHT_POWER, MAX_WEIGHT_POWER + 1):
        with suppress(ReportError):
            sums[power] = refit(fit, config, structs.replace(thin, weights=x**-power)).rss
    return min(sums, key=sums.__getitem__, default=0)


def _thinned(frame: ModelFrame) -> ModelFrame:
    step = frame.size // ROWS_TO_CHOOSE_ON
    return frame.take(slice(None, None, step)) if step > 1 else frame


def _other_scale(fit: Fit, config: Config) -> Remedy:
    reach = critical_value(config.confidence, fit.df) * fit.s
    residuals = fit.weighted_residuals(slice(None)) / fit.s
    is_skewed = np.mean(residuals * residuals * residuals) > 0.5
    response = fit.frame.spec.response
    can_take_logs = (
        response.is_plain and fit.frame.y.min() > 0 and isinstance(fit.model, Design) and not fit.frame.errors
    )
    if is_skewed and can_take_logs and not config.calibration:
        keys = {"y": f"log({_written(response)})"}
    else:
        keys = {} if fit.has_sandwich_cov else {"standard_errors": _sandwich(fit)}
    remedy = _compared(Remedy(_sandwich(fit), keys), fit, with_errors(fit, _sandwich(fit)), config.confidence)
    remedy.shift = float(np.mean(np.abs(residuals) * fit.s <= reach))
    return remedy


def _without_rows(fit: Fit, config: Config, rows: list[int], is_pattern: bool) -> Remedy:
    try:
        other = refit(fit, config, fit.frame.take(np.delete(np.arange(fit.n), rows)))
    except ReportError:
        other = None
    if other is None or other.p < fit.p:  # a category's level may go with its only row
        return Remedy("rests_on_rows", changes_answer=True)
    keys = _leaving_out(fit.frame, config, rows, is_pattern) if len(rows) <= MAX_ROWS_EXCLUDED else {}
    return _compared(Remedy("without_rows", keys), fit, other, config.confidence)


def _leaving_out(frame: ModelFrame, config: Config, rows: list[int], is_pattern: bool) -> dict[str, Any]:
    if average := frame.spec.average:
        keys = frame.values[AVERAGED][rows]
        tests = [
            f'{_written(average)} != "{average.levels[int(key)]}"'
            if average.levels
            else f"{_written(average)} != {float(key)!r}"
            for key in keys
        ]
        if frame.spec.group and frame.groups is not None:
            tests = [
                f'({test} or {_written(frame.spec.group)} != "{frame.spec.group.levels[frame.groups[0]]}")'
                for test in tests
            ]
        return {"where": " and ".join([f"({config.where})"] * bool(config.where) + tests)}
    if is_pattern:
        return {}  # any line would reach the other files too
    series = frame.spec.series
    added = [
        Exclusion(
            line=int(frame.lines[row]), series=series.cell(frame.position(row)) if series else "", reason="say why"
        )
        for row in sorted(rows)
    ]
    return {"exclude": [*config.exclude, *added]}


def _with_terms(fit: Fit, config: Config, terms: list[Term], frame: ModelFrame | None = None) -> Fit:
    frame = frame or fit.frame
    return refit(fit, config, structs.replace(frame, spec=structs.replace(frame.spec, terms=terms)))


def _intercept(fit: Fit, config: Config) -> Remedy | None:
    """A fit forced through zero looks bent when all that it lacks is an intercept."""
    if config.model.intercept:
        return None
    model = structs.replace(config.model, intercept=True)
    with suppress(ReportError):
        other = refit(fit, structs.replace(config, model=model))
        if other.p > fit.p and _is_better(other, fit):
            return _larger(
                "intercept", {"model": as_tree(model) if model != ModelKeys() else "linear"}, other, fit, config
            )
    return None


def _offset(fit: Fit, dataset: Dataset) -> Remedy | None:
    """An exponential looks bent when it levels off away from zero. Its parameters' names change with the offset."""
    config = dataset.config
    if config.model != ModelKeys(type="exponential"):
        return None
    keys = structs.replace(config, model=ModelKeys(type="decay"))
    with suppress(ReportError):
        other = fit_model(fit.frame, keys, Curve(keys.model, dataset, fit.frame.spec))
        if _is_better(other, fit):
            return _larger("offset", {"model": "decay"}, other, fit, config)
    return None


def _other_curve(fit: Fit, config: Config) -> Remedy | None:
    """No curve can be named, but a bend that leaves the band shows that this one gives the wrong answer."""
    moves = np.abs(bend_of(fit))
    return Remedy("other_curve", {}, True, shift=float(moves.max())) if _exceeds_band(moves, fit, config) else None


def _larger(kind: str, keys: dict[str, Any], other: Fit, fit: Fit, config: Config, term: str = "") -> Remedy:
    moves = np.abs(fit.residuals - other.residuals)
    return Remedy(kind, keys, _exceeds_band(moves, fit, config), term=term, s=other.s, shift=float(moves.max()))


def _is_better(larger: Fit, fit: Fit) -> bool:
    return larger.is_exact or f_test(fit.rss - larger.rss, larger.p - fit.p, larger.s**2, larger.df).p_value < 0.05


def _exceeds_band(moves: Floats, fit: Fit, config: Config) -> bool:
    """Whether the fitted value that moves most leaves its confidence interval."""
    row = int(np.argmax(moves))
    se = fit.mean_and_se([x[[row]] for x in fit.frame.xs])[1][0]
    return bool(moves[row] > critical_value(config.confidence, fit.test_df) * se)


def _added_term(fit: Fit, config: Config, basis: str) -> Remedy:
    spec, terms = fit.frame.spec, fit.frame.spec.terms
    thin = _thinned(fit.frame)
    trials = []
    for added in _candidate_terms(fit):
        with suppress(ReportError):
            other = _with_terms(fit, config, terms + added, thin)
            if other.df > 1 or len(added) == 1:
                trials.append((math.log(other.rss or 1e-300) * other.n + 6 * other.p, added))
    with suppress(ReportError, ValueError):
        added = min(trials, key=lambda trial: trial[0])[1]
        other = _with_terms(fit, config, terms + added)
        if _is_better(other, fit):
            power = added[-1].powers[0][1]
            is_polynomial = len(spec.predictors) == len(config.x) == 1
            keys: dict[str, Any] = (
                {"model": structs.replace(config.model, degree=power)}
                if is_polynomial
                else {"x": [*config.x, *(each.name for each in added)]}
            )
            kind = "product" if len(added[-1].powers) > 1 else {2: "square", 3: "cube"}.get(power, "power")
            return _larger(kind, keys, other, fit, config, added[-1].name)
    can_average = basis == "lack_of_fit" and len(spec.inputs) == 1 and len(np.unique(thin.xs[0])) > fit.p
    return Remedy("no_term", {"average": next(iter(spec.inputs.values())).name} if can_average else {})


def _candidate_terms(fit: Fit) -> list[list[Term]]:
    predictors, terms = fit.frame.spec.predictors, fit.frame.spec.terms
    candidates = []
    for at, each in enumerate(predictors[:30]):
        degree = max(term.powers[0][1] for term in terms if len(term.powers) == 1 and term.powers[0][0] == at)
        powers = [
            Term(f"{_written(each)}^{power}", ((at, power),))
            for power in (degree + 1, degree + 2)
            if power <= MAX_DEGREE
        ]
        candidates += (
            []
            if each.levels
            else [powers[:count] for count in range(1, len(powers) + 1)][: 2 if len(predictors) < 4 else 1]
        )
    for (a, first), (b, second) in combinations(enumerate(predictors[:8]), 2):
        candidates.append([Term(f"{_written(first)} * {_written(second)}", ((a, 1), (b, 1)))])
    return candidates


def _without_term(fit: Fit, config: Config, suspects: list[str]) -> Remedy | None:
    terms = fit.frame.spec.terms
    for name in suspects:
        dropped = next(term for term in terms if term.name == name)
        factors = {at for at, _ in dropped.powers}
        is_needed = dropped.powers == ((min(factors), 1),) and any(
            term is not dropped and factors & {at for at, _ in term.powers} for term in terms
        )
        if not is_needed:
            other = _with_terms(fit, config, [term for term in terms if term is not dropped])
            remedy = Remedy("without_term", {"x": [text for text in config.x if text != name]}, term=name)
            return _compared(remedy, fit, other, config.confidence)
    return None
