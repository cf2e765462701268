"""The MM estimator of Yohai (1987) for a linear model: an S estimate finds the bulk, and an M step refines it."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats, Ints, Mask, factorize
from ...breakdown import attempt, computing
from ...config.rules import conflicts
from ...config.schema import Config
from ...data.dataset import Dataset
from ...data.frame import ModelFrame
from ...errors import TOO_FEW_ROWS, ReportError
from ..diagnostics.alternatives import judged
from ..diagnostics.checks import HIGH_LEVERAGE, MIN_DF, MIN_EFFECT, MIN_ROWS, residual_checks
from ..diagnostics.independence import with_repeated_ids
from ..diagnostics.masking import Sample, searched_rows
from ..diagnostics.remedies import allowed_for, without_rows
from ..diagnostics.residual_tests import Diagnostics
from ..diagnostics.response import FamilyOffer
from ..diagnostics.verdicts import Check, Remedy
from ..estimator import Estimator, GroupTests, MeanFunction
from ..fit import Fit, LinearizedFit
from ..inference.parameters import AnovaRow
from ..inference.prediction import are_beyond_leverage, are_beyond_range
from ..numerics.bisquare import M_TUNING, Bisquare, Effort, covariance_factor, robustness_weights, sample_of
from ..numerics.distributions import TestResult, f_test
from ..numerics.levenberg_marquardt import Misfit
from ..numerics.linalg import weighted
from .family_offer import family_offer
from .least_squares import LeastSquaresFit
from .linear import ESTIMATOR as LEAST_SQUARES
from .linear import solve_linear
from .means.design import Design
from .means.nesting import nested_test
from .means.terms import wald_sum_of_squares
from .solving import Solution, reweighted, weighted_misfit

MAX_ROWS_SEARCHED = 1000  # or twenty for each parameter
MIN_STARTS, MAX_STARTS = 20, 500
MAX_SEARCH_CELLS = 2_000_000_000  # starts × rows × parameters²
FINALISTS = 5
TOLERANCE = 1e-10
MAX_SHARE_SET_ASIDE = 1 / 3
MAX_WEIGHT_OF_OUTLIERS = 0.25  # on average, for the robust fit to be their remedy


class RobustFit(LinearizedFit, frozen=True, kw_only=True):
    """R and the leverages are the design's, with no regard to y. `rss` is df·s², so that `s` is the S scale."""

    robustness: Floats  # (n,) the weight that each row's residual earns it, from 1 down to 0
    robust_leverage: Floats  # (n,) under those weights

    @property
    def has_sandwich_cov(self) -> bool:
        return True

    @property
    def set_aside(self) -> Ints:
        return np.flatnonzero(self.robustness == 0)


class RobustSummary(Struct, kw_only=True):
    n: int
    df: int
    s: float
    rows_set_aside: int


class Robust(Estimator[RobustFit]):
    name = "robust"

    def fit(
        self, model: MeanFunction, frame: ModelFrame, config: Config, start: Floats | None = None, refine: bool = True
    ) -> RobustFit:
        assert isinstance(model, Design)
        _refuse_unsuited(frame, len(model.names))
        if frame.spec.are_weights_fitted and frame.weights is None:

            def solve(each: ModelFrame, _: Floats | None = None) -> Solution:
                fit = self._fit(model, each, config, refine)
                return Solution(**{name: getattr(fit, name) for name in Solution.__struct_fields__})

            frame = reweighted(frame, solve(frame), solve)[0]
        return self._fit(model, frame, config, refine)

    def _fit(self, model: Design, frame: ModelFrame, config: Config, refine: bool) -> RobustFit:
        plain = solve_linear(model, frame, frame.weights, refine=False)
        p, df = len(plain.theta), frame.size - len(plain.theta)
        design = plain.r_inverse.T @ weighted(model.basis(frame.xs), frame.weights)
        y = weighted(frame.y - (np.median(frame.y) if model.has_intercept else 0), frame.weights)
        rows = sample_of(plain.leverage, max(MAX_ROWS_SEARCHED, 20 * p))
        sizes = np.quantile(np.abs([weighted(frame.y[rows], frame.weights, rows), y[rows]]), 0.5, axis=1)
        rounding = float(sizes @ [1e-15, 1e-12])
        starts = int(np.clip(MAX_SEARCH_CELLS // (len(rows) * p * p), MIN_STARTS, MAX_STARTS))
        found = Bisquare(design[:, rows], y[rows], rounding).search(Effort(starts, FINALISTS, TOLERANCE))
        problem = Bisquare(design, y, rounding)
        s_fit = problem.s_estimate(found.coefficients, TOLERANCE)
        m_fit = problem.m_estimate(s_fit, TOLERANCE)
        robustness = robustness_weights(m_fit.residuals, m_fit.scale, M_TUNING)
        weights = _times_weights(robustness, frame)
        try:
            with computing():
                factor, last = covariance_factor(design, s_fit, m_fit), solve_linear(model, frame, weights, refine)
        except ReportError:
            raise ReportError(
                "The rows that the robust fit keeps do not determine every coefficient. Drop a term, or fit by least "
                "squares.",
                ("model", "method"),
            ) from None
        residuals, estimates = last.residuals, last.estimates
        if not m_fit.scale:  # what is left of a zero is rounding
            residuals = np.where(robustness > 0, 0.0, residuals)
            noise = rounding * math.sqrt(frame.size) * np.linalg.norm(last.parameter_jacobian @ last.r_inverse, axis=1)
            estimates = np.where(np.abs(estimates) <= noise, 0.0, estimates)
        return RobustFit(
            estimator=self,
            model=model,
            config=config,
            frame=frame,
            **structs.asdict(structs.replace(plain, theta=last.theta, estimates=estimates, residuals=residuals)),
            df=df,
            objective=float(np.sum((np.sqrt(weights) * residuals) ** 2)),
            rss=df * m_fit.scale**2,
            dispersion=m_fit.scale**2,
            standard_errors="sandwich",
            effects_cov_factor=factor,
            cov_factor=plain.r_inverse @ factor,
            robustness=robustness,
            robust_leverage=last.leverage,
        )

    def misfit(self, fit: RobustFit) -> Misfit:
        """That of the last reweighted step."""
        return weighted_misfit(fit.model, fit.frame, _times_weights(fit.robustness, fit.frame))

    def is_quadratic(self, fit: RobustFit) -> bool:
        return True

    def against_a_constant(self, fit: RobustFit) -> TestResult:
        """Wald's; against zero if there is no intercept."""
        return wald_sum_of_squares(fit, list(range(fit.model.has_intercept, fit.p)), [])[1]

    def summary(self, fit: RobustFit) -> RobustSummary:
        return RobustSummary(n=fit.n, df=fit.df, s=fit.s, rows_set_aside=len(fit.set_aside))

    def anova(self, fit: RobustFit) -> list[AnovaRow]:
        """Wald's tests, which part no sum of squares."""
        return [structs.replace(row, sum_of_squares=math.nan) for row in fit.model.anova(fit)]

    def checks(self, fit: RobustFit, diagnostics: Diagnostics | None, alpha: float) -> list[Check]:
        """Shape, scatter and independence are judged on the rows that are kept."""
        kept = _least_squares(fit, np.flatnonzero(fit.robustness))
        tested = {each.name: each for each in residual_checks(LEAST_SQUARES.diagnostics(kept), alpha, 1.0)}
        shape = Check("linearity", "concern", "bend_set_aside") if _sets_a_bend_aside(fit) else tested["linearity"]
        of_residuals = [shape, _scatter_check(fit, tested["equal_variance"], alpha), tested["independence"]]
        of_residuals = with_repeated_ids(of_residuals, kept, alpha, Remedy("average_by_id"))
        return [*of_residuals, _outliers_check(fit), _influence_check(fit), *fit.model.checks(kept)]

    def remedy(self, check: Check, fit: RobustFit, dataset: Dataset, is_pattern: bool) -> Remedy | None:
        match check.name:
            case "linearity":
                rows = np.arange(fit.n) if check.basis == "bend_set_aside" else np.flatnonzero(fit.robustness)
                remedy = fit.model.remedy(check, _least_squares(fit, rows), dataset)
                return remedy and structs.replace(remedy, s=math.nan)  # that s is not this estimator's
            case "equal_variance":
                return None if len(fit.set_aside) else allowed_for()
            case "influence":
                return without_rows(fit, check.rows, is_pattern)
            case "collinearity":
                return fit.model.remedy(check, fit, dataset)
        return None

    def family_offer(self, frame: ModelFrame, fits: Sequence[RobustFit], dataset: Dataset) -> FamilyOffer | None:
        return family_offer(frame, fits, dataset)

    def are_extrapolated(self, fit: RobustFit, xs: Sequence[Floats]) -> Mask:
        """Rows that are set aside show nothing of where the model holds."""
        outside = are_beyond_range(xs, [own[fit.robustness > 0] for own in fit.frame.xs])
        return outside | (len(fit.frame.spec.inputs) > 1 and are_beyond_leverage(fit, xs))

    def is_comparable(self, fit: RobustFit, other: Fit) -> bool:
        if not (isinstance(other, RobustFit) and np.array_equal(fit.frame.y, other.frame.y)):
            return False
        return np.array_equal(np.asarray(fit.weights), np.asarray(other.weights))

    def nested_test(self, small: RobustFit, large: RobustFit) -> TestResult | None:
        return nested_test(small, large)

    def group_tests(self, frame: ModelFrame, fits: Sequence[RobustFit]) -> GroupTests:
        return fits[0].model.group_tests(frame, fits)


ESTIMATOR = Robust()


def robust_remedy(fit: LeastSquaresFit, outliers: list[int]) -> Remedy | None:
    """For outliers of a least-squares fit, if a robust one can be made and discounts them."""
    model = structs.replace(fit.config.model, method="robust")
    config = structs.replace(fit.config, model=model)
    if not any(conflicts(config, has_data=True)):
        with attempt():
            frame = structs.replace(fit.frame, weights=None) if fit.frame.spec.are_weights_fitted else fit.frame
            other = ESTIMATOR.fit(fit.model, frame, config, refine=False)
            if other.robustness[outliers].mean() < MAX_WEIGHT_OF_OUTLIERS:
                return judged(Remedy("robust", {"model": model}), fit, other)
    return None


def _times_weights(robustness: Floats, frame: ModelFrame) -> Floats:
    return robustness if frame.weights is None else robustness * frame.weights


def _refuse_unsuited(frame: ModelFrame, parameters: int) -> None:
    if frame.errors:
        raise ReportError(
            "A robust fit measures the scatter from the rows, so it cannot take stated uncertainties as known. Remove "
            "them, and give their relative sizes under weights; or fit by least squares.",
            ("model", "method"),
        )
    if frame.size < (needed := max(2 * parameters + 1, parameters + MIN_DF)):
        raise ReportError(
            f"Too few rows: a robust fit of this model needs at least {needed}, to tell outliers from the rest, and "
            f"has {frame.size} to use.",
            code=TOO_FEW_ROWS,
        )


def _least_squares(fit: RobustFit, rows: Ints) -> LeastSquaresFit:
    return LEAST_SQUARES.fit(fit.model, fit.frame.take(rows), fit.config, refine=False)


def _sets_a_bend_aside(fit: RobustFit) -> bool:
    """Whether the rows that are set aside are where a smooth curve leaves the fit, which the rest would not show."""
    rows = searched_rows(fit)
    kept = fit.robustness[rows] > 0
    return bool(not fit.is_exact and np.sum(~kept) > 1 and Sample(fit, rows).is_a_bend(kept))


def _scatter_check(fit: RobustFit, of_kept: Check, alpha: float) -> Check:
    """Where scatter is wide, sound rows are set aside and the rest look even. Ranks let every row be counted."""
    if of_kept.verdict == "concern" or fit.is_exact or not len(fit.set_aside):
        return of_kept
    fitted, sizes = fit.fitted(slice(None)), np.abs(fit.standardized(slice(None)))
    is_counted = np.isfinite(sizes)
    if _sets_one_run_aside(fit, fitted):
        is_counted[fit.set_aside] = False
    fitted, sizes = fitted[is_counted], sizes[is_counted]
    if len(sizes) < MIN_ROWS or not (np.ptp(fitted) and np.ptp(sizes)):
        return of_kept
    share, df = float(np.corrcoef(_ranks(fitted), _ranks(sizes))[0, 1] ** 2), len(sizes) - 2
    test = f_test(share, 1, max(1 - share, 1e-16) / df, df, share)
    is_clear = test.p_value < alpha and share > MIN_EFFECT
    return Check("equal_variance", "concern", "spearman", test) if is_clear else of_kept


def _sets_one_run_aside(fit: RobustFit, fitted: Floats) -> bool:
    """Neighbours that all lie on one side of the fit are a shift, and no sign of scatter."""
    aside, kept = fitted[fit.set_aside], fitted[fit.robustness > 0]
    is_one_sided = not np.ptp(np.sign(fit.residuals[fit.set_aside]))
    is_broken = np.any((kept >= aside.min()) & (kept <= aside.max()))
    return bool(len(aside) > 1 and is_one_sided and not is_broken)


def _ranks(values: Floats) -> Floats:
    """Ties share their mean rank."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - (counts - 1) / 2)[codes]


def _outliers_check(fit: RobustFit) -> Check:
    rows = fit.set_aside.tolist()
    if fit.is_exact:
        return (
            Check("outliers", "concern", "exact_majority", rows=rows) if rows else Check("outliers", "unknown", "exact")
        )
    share = len(rows) / fit.n
    if share <= MAX_SHARE_SET_ASIDE and rows and len(split := _of_split_levels(fit)):
        return Check("outliers", "concern", "split_level", rows=split.tolist(), size=share)
    return Check("outliers", "concern" if share > MAX_SHARE_SET_ASIDE else "ok", "set_aside", rows=rows, size=share)


def _of_split_levels(fit: RobustFit) -> Ints:
    """The rows set aside from any level, or cell of levels, that loses half or more: either part may be sound."""
    frame, is_aside, is_split = fit.frame, fit.robustness == 0, np.zeros(fit.n, bool)
    are_levels = [
        bool(each.levels) or np.isin(x, (x.min(), x.max())).all() for each, x in zip(frame.spec.predictors, frame.xs)
    ]
    for term in frame.spec.terms:
        if factors := [frame.xs[at] for at, _ in term.powers if are_levels[at]]:
            codes = factorize(*factors)[0]
            is_split |= (2 * np.bincount(codes, is_aside) >= np.bincount(codes))[codes]
    return np.flatnonzero(is_split & is_aside)


def _influence_check(fit: RobustFit) -> Check:
    leverage = fit.robust_leverage
    rows = np.flatnonzero(leverage > max(HIGH_LEVERAGE, min(2 * fit.p / fit.n, 0.99))).tolist()
    return Check("influence", "concern" if rows else "ok", "leverage", rows=rows, size=float(leverage.max()))
