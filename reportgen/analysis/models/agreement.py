"""Compares two methods that both err: by Deming's line, Linnet's weighted one, or that of Passing and Bablok."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats
from ...config.schema import Config
from ...data.dataset import Dataset
from ...data.frame import ModelFrame
from ...errors import TOO_FEW_ROWS, ReportError
from ..diagnostics.remedies import without_rows
from ..diagnostics.residual_tests import Diagnostics
from ..diagnostics.verdicts import Check, Remedy
from ..estimator import Estimator, GroupTests, MeanFunction
from ..inference.agreement import Agreement, Bias, Scale, differences_of, summarised
from ..inference.parameters import Parameter, parameters_of
from ..inference.prediction import Prediction
from ..numerics.distributions import f_test
from ..numerics.levenberg_marquardt import Misfit
from ..numerics.linalg import finite
from .means.design import Design
from .pairs.checks import checks_of
from .pairs.deming import deming_jackknife, deming_line, linnet_jackknife, linnet_weights
from .pairs.fit import PairedFit, do_units_differ, has_true_zero
from .pairs.passing_bablok import RESAMPLES, bootstrap_lines, cusum_test, passing_bablok
from .pairs.scatter import clear_departure, correlation, departures, unrounded

MIN_PAIRS = 5
MAX_PAIRS_RANKED = 1_000_000
SCALE_ALPHA = 0.2  # lenient, since neither scale is a finding
METHOD = ("model", "method")


class PairedSummary(Struct, kw_only=True, omit_defaults=True):
    n: int
    df: int
    r: float
    error_ratio: float | None = None
    cusum: float | None = None
    cusum_p_value: float | None = None


class MethodComparison(Estimator[PairedFit]):
    name = "agreement"

    def fit(
        self, model: MeanFunction, frame: ModelFrame, config: Config, start: Floats | None = None, refine: bool = True
    ) -> PairedFit:
        assert isinstance(model, Design)
        _refuse_unsuited(frame, config)
        (x,), y, method = frame.xs, frame.y, config.model.method
        ranked = resampled = weights = None
        if method == "passing_bablok":
            ranked = passing_bablok(x, y, config.confidence)
            line = _finite(ranked.line, frame)
            resampled = bootstrap_lines(x, y, line)
            spread = _deviations(resampled) / math.sqrt(RESAMPLES - 1)
        else:
            ratio = config.model.error_ratio or 1.0
            weights = linnet_weights(x, y, ratio) if method == "weighted_deming" else None
            each = np.ones(frame.size) if weights is None else weights
            line = _finite(deming_line(x, y, each, ratio), frame)
            left_out = (deming_jackknife if weights is None else linnet_jackknife)(x, y, each, ratio)
            spread = _deviations(_unless_one_pair_sets_them(left_out, frame)) * math.sqrt(1 - 1 / frame.size)
        residuals, rounding = y - line[0] - line[1] * x, 1e-13 * np.abs(y).max()
        if np.abs(residuals).max() < rounding:
            line = np.array([0.0 if abs(line[0]) < rounding else line[0], float(f"{line[1]:.14g}")])
            residuals, spread = 0 * residuals, 0 * spread
        objective, jacobian = (
            float(np.sum(residuals**2 * (1 if weights is None else weights))),
            model.parameter_jacobian,
        )
        fit = PairedFit(
            estimator=self,
            model=model,
            config=config,
            frame=frame,
            theta=np.linalg.solve(jacobian, line),
            estimates=line,
            parameter_jacobian=jacobian,
            cov_factor=np.asarray(np.linalg.qr(np.linalg.solve(jacobian, spread).T, mode="r")).T,
            standard_errors="bootstrap" if ranked else "jackknife",
            df=frame.size - 2,
            objective=objective,
            dispersion=objective / (frame.size - 2),
            residuals=residuals,
            weights=weights,
            ranked=ranked,
            resampled=resampled,
            cusum=cusum_test(x, y, line) if ranked else None,
            agreement=None if do_units_differ(frame.spec) else _agreement(frame, config),
        )
        if fit.is_stuck_on_ties and config.derived:
            raise ReportError(
                "The results are rounded so coarsely that the Passing–Bablok slope has an interval of no width, so "
                "values derived from it would seem exact. Use deming or weighted_deming, or give more digits.",
                METHOD,
            )
        return fit

    def misfit(self, fit: PairedFit) -> Misfit:
        """No sum of squares gives these errors, so this is the parabola that has their covariance."""
        gradient = np.column_stack([np.zeros(2), fit.s * np.linalg.pinv(finite(fit.cov_factor)).T])
        least = np.array([math.sqrt(fit.objective), 0, 0])
        return lambda theta: (least - (theta - fit.theta) @ gradient, gradient)

    def is_quadratic(self, fit: PairedFit) -> bool:
        return True

    def parameters(self, fit: PairedFit) -> list[Parameter]:
        """With no test against zero: what matters is whether an interval holds the line of identity."""
        found = [structs.replace(each, statistic=math.nan, p_value=math.nan) for each in parameters_of(fit)]
        if fit.ranked and not fit.is_exact:
            for each, lower, upper in zip(found, fit.ranked.lower.tolist(), fit.ranked.upper.tolist()):
                each.se, each.lower, each.upper = math.nan, lower, upper
            if fit.is_intercept_resampled:
                found[0].lower, found[0].upper = fit.resampled_intercept
        return found

    def mean_interval(self, fit: PairedFit, xs: Sequence[Floats], mean: Floats, se: Floats) -> tuple[Floats, Floats]:
        if fit.is_stuck_on_ties:  # so are the resamples
            return mean * math.nan, mean * math.nan
        return fit.resampled_heights(xs[0]) if fit.ranked else super().mean_interval(fit, xs, mean, se)

    def completed(self, fit: PairedFit, prediction: Prediction) -> Prediction:
        """With the bias there. A new result has no interval, since its x would err too."""
        level: Any = prediction.position
        undefined = level * math.nan
        found = structs.replace(prediction, new_lower=undefined, new_upper=undefined, original_scale=None)
        found.se = undefined if fit.ranked else found.se
        if fit.agreement:
            size, lower, upper = (
                (each - level) * (abs(each - level) > 1e-13 * abs(level))
                for each in (found.estimate, found.mean_lower, found.mean_upper)
            )
            share: Any = np.where((level > 0) & has_true_zero(fit.frame.spec), size / level, math.nan)
            found.bias = Bias(size, found.se, lower, upper, 100 * share)
        return found

    def agreement(self, fit: PairedFit) -> Agreement | None:
        return fit.agreement

    def summary(self, fit: PairedFit) -> PairedSummary:
        return PairedSummary(
            n=fit.n,
            df=fit.df,
            r=correlation(fit.frame.xs[0], fit.frame.y),
            error_ratio=None if fit.ranked else fit.ratio,
            cusum=fit.cusum.statistic if fit.cusum else None,
            cusum_p_value=fit.cusum.p_value if fit.cusum else None,
        )

    def checks(self, fit: PairedFit, diagnostics: Diagnostics | None, alpha: float) -> list[Check]:
        return checks_of(fit, self.parameters(fit)[1], alpha)

    def remedy(self, check: Check, fit: PairedFit, dataset: Dataset, is_pattern: bool) -> Remedy | None:
        """A Passing–Bablok line hardly feels an outlier."""
        return without_rows(fit, check.rows, is_pattern) if check.name == "outliers" and not fit.ranked else None

    def group_tests(self, frame: ModelFrame, fits: Sequence[PairedFit]) -> GroupTests:
        """Wald's, of the slopes about their mean."""
        slopes, errors = np.array([[each.estimate, each.se] for fit in fits for each in parameters_of(fit)[1:]]).T
        if not errors.all() or any(fit.is_stuck_on_ties for fit in fits):
            return {}
        misfit = float(np.sum(((slopes - np.average(slopes, weights=errors**-2)) / errors) ** 2))
        return {"equal_slopes": f_test(misfit, len(fits) - 1, 1.0, sum(fit.df for fit in fits))}


ESTIMATOR = MethodComparison()


def _deviations(lines: Floats) -> Floats:
    return lines - lines.mean(axis=1, keepdims=True)


def _agreement(frame: ModelFrame, config: Config) -> Agreement:
    """The scale is the one that the method implies, unless the limits hold better on the other."""
    (x,), y = frame.xs, frame.y
    has_shares = has_true_zero(frame.spec) and (x + y).min() > 0 and min(x.min(), y.min()) >= 0
    scales: list[Scale] = ["absolute", "percent"] if has_shares else ["absolute"]
    found = {scale: summarised(differences_of(x, y, scale)[1], config.confidence) for scale in scales}
    pairs = unrounded(x, y)

    def unevenness(scale: Scale) -> float:
        tests = departures(*differences_of(*pairs, scale))
        del tests["not_normal"]  # which an outlier would decide
        is_uneven = found[scale].sd and clear_departure(tests, SCALE_ALPHA)
        return sum(test.effect or 0 for test in tests.values()) if is_uneven else 0.0

    scale = min(scales[::-1] if config.model.method == "weighted_deming" else scales, key=unevenness)
    return Agreement(**structs.asdict(found["absolute"]), percent=found.get("percent"), scale=scale)


def _finite(line: Floats, frame: ModelFrame) -> Floats:
    if not np.isfinite(line).all():
        x, y = frame.spec.predictors[0].name, frame.spec.response.name
        raise ReportError(
            f"{y} does not rise with {x}, so this method finds no line. Check that both columns measure the same "
            "thing, and that each row holds one sample.",
            METHOD,
        )
    return line


def _unless_one_pair_sets_them(lines: Floats, frame: ModelFrame) -> Floats:
    """`lines` each leave out one pair."""
    for name, values in [(frame.spec.predictors[0].name, frame.xs[0]), (frame.spec.response.name, frame.y)]:
        if np.count_nonzero(values != np.median(values)) == 1:
            raise ReportError(
                f"{name} has one value in every row but one, so nothing shows how far to trust the line. Measure "
                "samples at more levels."
            )
    return _finite(lines, frame)


def _refuse_unsuited(frame: ModelFrame, config: Config) -> None:
    spec, method = frame.spec, config.model.method
    if len(frame.xs) > 1 or len(spec.terms) > 1 or spec.predictors[0].levels:
        raise ReportError("A comparison of methods takes one x: the reference method's results, as numbers.", ("x",))
    if frame.errors:
        raise ReportError(
            "A comparison of methods measures the scatter from the pairs, so it takes no stated uncertainties. Remove "
            "them, or remove the method for a line that uses error bars in both x and y.",
            METHOD,
        )
    if frame.size < MIN_PAIRS:
        raise ReportError(
            f"Too few pairs: a comparison of methods needs at least {MIN_PAIRS}, and has {frame.size} to use.",
            code=TOO_FEW_ROWS,
        )
    if not np.ptp(frame.y):
        raise ReportError(
            f"{spec.response.name} is {frame.y[0]:g} in every row, so there is nothing to compare.", ("y",)
        )
    if method == "weighted_deming" and (bad := np.flatnonzero(np.minimum(frame.xs[0], frame.y) <= 0)).size:
        row, more = bad[0], f" Rows like it: {len(bad) - 1:,} more." if len(bad) > 1 else ""
        variable, value = (spec.response, frame.y[row]) if frame.y[row] <= 0 else (spec.predictors[0], frame.xs[0][row])
        raise ReportError(
            f"{variable.name} is {value:g}, but weighted_deming takes the scatter as a share of the level, so it needs "
            f"positive results. Use passing_bablok or deming, or leave out such rows with where.{more}",
            line=frame.lines[row],
        )
    if method == "passing_bablok" and frame.size > MAX_PAIRS_RANKED:
        raise ReportError(
            f"There are {frame.size:,} pairs, past the limit of {MAX_PAIRS_RANKED:,} for passing_bablok. Use deming.",
            METHOD,
        )
    if method == "passing_bablok" and frame.shift:
        raise ReportError(
            "A Passing–Bablok line moves in steps, so it cannot carry a systematic uncertainty, or that of a constant "
            "in x or y, into derived values or parts. Use deming or weighted_deming, or remove that uncertainty.",
            METHOD,
        )
