"""What the least-squares estimators share. They minimise Σwe², and differ in how they find θ."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats, Mask
from ...config.schema import Config
from ...data.dataset import Dataset
from ...data.frame import ModelFrame
from ...errors import ReportError
from ..diagnostics.checks import error_bars_check, residual_checks
from ..diagnostics.growing_scatter import with_growing_scatter
from ..diagnostics.independence import with_independence
from ..diagnostics.influence import influential_rows
from ..diagnostics.remedies import (
    MAX_ROWS_EXCLUDED,
    allowed_for,
    for_non_normality,
    for_unequal_scatter,
    other_errors,
    without_rows,
)
from ..diagnostics.residual_tests import Diagnostics, residual_tests
from ..diagnostics.response import FamilyOffer
from ..diagnostics.verdicts import CHECKS, Check, Remedy
from ..estimator import Estimator, GroupTests, MeanFunction
from ..fit import FULL_LEVERAGE, Fit, LinearizedFit
from ..inference.correlation import Correlation, correlation_of
from ..inference.intervals import variance_interval
from ..inference.parameters import AnovaRow, Parameter, parameters_of
from ..inference.prediction import are_beyond_leverage
from ..inference.sandwich import with_standard_errors, with_subject_errors
from ..numerics.distributions import TestResult, chi_square_above, f_test, ratio
from ..numerics.levenberg_marquardt import Misfit
from ..numerics.linalg import dependent_columns, r_factor_of, scaled, weighted_mean
from .family_offer import family_offer
from .means.basis import Basis
from .means.nesting import nested_test
from .means.terms import wald_sum_of_squares
from .solving import Solution, reweighted, solve_or_search, sums_of_squares, weighted_misfit


class LeastSquaresFit(LinearizedFit, frozen=True, kw_only=True):
    sst: float  # about the weighted mean, or about zero if the fit is forced through it

    @property
    def r_squared(self) -> float:
        return 1 - ratio(self.rss, self.sst)


class LeastSquaresSummary(Struct, kw_only=True, omit_defaults=True):
    n: int
    df: int
    rss: float
    sst: float
    s: float
    s_squared: float
    s_squared_lower: float
    s_squared_upper: float
    r_squared: float
    adj_r_squared: float
    f: float
    f_p_value: float
    aic: float
    bic: float
    f_df: float | None = None  # of its denominator, with subjects
    subjects: int | None = None
    chi_square: float | None = None
    chi_square_p_value: float | None = None


class LeastSquares(Estimator[LeastSquaresFit]):
    @abstractmethod
    def solve(self, model: Any, frame: ModelFrame, start: Floats | None, refine: bool) -> Solution:
        pass

    def fit(
        self, model: MeanFunction, frame: ModelFrame, config: Config, start: Floats | None = None, refine: bool = True
    ) -> LeastSquaresFit:
        solution, is_start_replaced = solve_or_search(self.solve, model, frame, start, refine)
        if frame.spec.are_weights_fitted and frame.weights is None:
            frame, solution = reweighted(frame, solution, lambda each, theta: self.solve(model, each, theta, refine))
        rss, sst = sums_of_squares(solution, model, frame)
        fit = LeastSquaresFit(
            estimator=self,
            model=model,
            config=config,
            frame=frame,
            **structs.asdict(solution),
            df=frame.size - len(solution.theta),
            objective=rss,
            rss=rss,
            sst=sst,
            standard_errors="known",
            dispersion=1.0,
            effects_cov_factor=np.eye(len(solution.theta)),
            cov_factor=solution.r_inverse,
            is_start_replaced=is_start_replaced,
        )
        if fit.is_exact:
            from .means.curve import Curve

            if isinstance(model, Curve):
                _refuse_idle_parameters(fit)
        if frame.subjects is not None:
            return with_subject_errors(fit, frame.subjects)
        # With error bars, `classical` takes them as known; without, there is nothing for `rescaled` to rescale.
        meanings = {"classical": "known"} if frame.errors else {"rescaled": "classical"}
        return with_standard_errors(fit, meanings.get(config.standard_errors, config.standard_errors))

    def misfit(self, fit: LeastSquaresFit) -> Misfit:
        return weighted_misfit(fit.model, fit.frame, fit.weights)

    def is_quadratic(self, fit: LeastSquaresFit) -> bool:
        return isinstance(fit.model, Basis)

    def against_a_constant(self, fit: LeastSquaresFit) -> TestResult | None:
        if fit.subject_errors and not fit.is_exact:
            rows = slice(None)
            course = fit.q_factor(rows) @ fit.weighted(fit.frame.y - weighted_mean(fit.frame.y, fit.weights), rows)
            return fit.subject_errors.pooled_test(fit.sst - fit.rss, max(fit.p - 1, 1), scaled(course[:, None]).T)
        return None if fit.is_exact else f_test(fit.sst - fit.rss, max(fit.p - 1, 1), fit.dispersion, fit.test_df)

    def parameters(self, fit: LeastSquaresFit) -> list[Parameter]:
        parameters = parameters_of(fit)
        fit.model.annotate(fit, parameters)
        return parameters

    def summary(self, fit: LeastSquaresFit) -> LeastSquaresSummary:
        n, df, rss = fit.n, fit.df, fit.rss
        overall = TestResult(math.nan, None, math.nan)
        if isinstance(fit.model, Basis):
            overall = wald_sum_of_squares(fit, list(range(fit.model.has_intercept, fit.p)), [])[1]
        log_weights = 0.0 if fit.weights is None else float(np.log(fit.weights).sum())
        deviance = n * (math.log(2 * math.pi * rss / n) + 1) - log_weights if rss else math.nan
        lower, upper = variance_interval(rss, df, fit.config.confidence)
        if fit.subject_errors:  # these count every row as independent
            lower = upper = deviance = math.nan
        return LeastSquaresSummary(
            n=n,
            df=df,
            rss=rss,
            sst=fit.sst,
            s=fit.s,
            s_squared=rss / df,
            s_squared_lower=lower,
            s_squared_upper=upper,
            r_squared=fit.r_squared,
            adj_r_squared=1 - (1 - fit.r_squared) * (n if fit.model.is_through_zero else n - 1) / df,
            f=overall.statistic,
            f_p_value=overall.p_value,
            f_df=overall.df[1] if fit.subject_errors and isinstance(overall.df, tuple) else None,
            subjects=fit.subject_errors.count if fit.subject_errors else None,
            aic=deviance + 2 * (fit.p + 1),
            bic=deviance + math.log(n) * (fit.p + 1),
            chi_square=rss if fit.frame.errors else None,
            chi_square_p_value=chi_square_above(rss, df) if fit.frame.errors else None,
        )

    def anova(self, fit: LeastSquaresFit) -> list[AnovaRow]:
        return fit.model.anova(fit)

    def correlation(self, fit: LeastSquaresFit) -> Correlation | None:
        design = fit.model
        return (
            correlation_of(fit, design.offsets[0])
            if isinstance(design, Basis) and design.is_line and fit.n > 2
            else None
        )

    def diagnostics(self, fit: LeastSquaresFit) -> Diagnostics:
        return Diagnostics(fit, residual_tests(fit), influential_rows(fit))

    def checks(self, fit: LeastSquaresFit, diagnostics: Diagnostics | None, alpha: float) -> list[Check]:
        assert diagnostics
        of_residuals = residual_checks(diagnostics, alpha, 0.99 if isinstance(fit.model, Basis) else FULL_LEVERAGE)
        of_bars = [error_bars_check(fit, alpha)] if fit.frame.errors else []
        checks = [*of_residuals, *of_bars]
        if not isinstance(fit.model, Basis):
            from .better_minimum import with_better_minimum

            checks = with_better_minimum(checks, fit, fit.r_squared)
        checks = with_independence(checks, diagnostics, alpha)
        if fit.config.calibration or not isinstance(fit.model, Basis):
            checks = with_growing_scatter(checks, fit, alpha)
        return sorted([*checks, *fit.model.checks(fit)], key=lambda each: CHECKS.index(each.name))

    def remedy(self, check: Check, fit: LeastSquaresFit, dataset: Dataset, is_pattern: bool) -> Remedy | None:
        match check.name:
            case "equal_variance":
                return for_unequal_scatter(fit, is_curve=not isinstance(fit.model, Basis))
            case "independence":
                return other_errors(fit, "hac") if fit.standard_errors != "hac" else allowed_for()
            case "error_bars":
                return other_errors(fit, "rescaled") if fit.standard_errors == "known" else allowed_for()
            case "normality":
                return for_non_normality(fit, may_take_logs=isinstance(fit.model, Basis))
            case "outliers" if (
                check.basis == "masked" or len(check.rows) > MAX_ROWS_EXCLUDED
            ) and not fit.subject_errors:
                from .robust import robust_remedy  # which is built on this module

                return robust_remedy(fit, check.rows) or without_rows(fit, check.rows, is_pattern)
            case "outliers" | "influence":
                return without_rows(fit, check.rows, is_pattern)
        return fit.model.remedy(check, fit, dataset)

    def family_offer(self, frame: ModelFrame, fits: Sequence[LeastSquaresFit], dataset: Dataset) -> FamilyOffer | None:
        return family_offer(frame, fits, dataset)

    def are_extrapolated(self, fit: LeastSquaresFit, xs: Sequence[Floats]) -> Mask:
        has_leverage = len(fit.frame.spec.inputs) > 1 and isinstance(fit, LinearizedFit)
        return super().are_extrapolated(fit, xs) | (has_leverage and are_beyond_leverage(fit, xs))

    def is_comparable(self, fit: LeastSquaresFit, other: Fit) -> bool:
        if not (isinstance(other, LeastSquaresFit) and np.array_equal(fit.frame.y, other.frame.y)):
            return False
        if fit.weights is None or other.weights is None:
            return fit.weights is other.weights
        return np.allclose(fit.weights, other.weights, rtol=1e-12, atol=0)

    def nested_test(self, small: LeastSquaresFit, large: LeastSquaresFit) -> TestResult | None:
        """Its effect is ΔR²."""
        test = nested_test(small, large)
        return test and structs.replace(test, effect=ratio(small.rss - large.rss, large.sst))

    def group_tests(self, frame: ModelFrame, fits: Sequence[LeastSquaresFit]) -> GroupTests:
        return fits[0].model.group_tests(frame, fits)


def _refuse_idle_parameters(fit: LeastSquaresFit) -> None:
    """An exact fit with no amplitude, as to a constant y, leaves the parameters of its shape at any value."""
    gradient = fit.model.evaluate(fit.estimates, fit.points)[1]
    if not np.isfinite(gradient).all() or len(
        dependent_columns(r_factor_of(fit.n, lambda block: gradient[:, block], fit.p))
    ):
        raise ReportError(
            "These data say nothing about the curve's shape: they lie exactly on a simpler one. Simplify the model.",
            ("model",),
        )
