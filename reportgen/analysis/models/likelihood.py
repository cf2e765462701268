"""Maximum likelihood for counts and proportions, with standard errors from the expected information."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats, Ints, map_blocks
from ...breakdown import attempt
from ...config.schema import Config
from ...data.dataset import Dataset
from ...data.frame import ModelFrame
from ...errors import ReportError
from ...expressions.evaluate import evaluate
from ...expressions.syntax import names
from ..diagnostics.independence import with_repeated_ids
from ..diagnostics.influence import influential_rows
from ..diagnostics.remedies import allowed_for, other_errors, without_rows
from ..diagnostics.residual_tests import Diagnostics
from ..diagnostics.verdicts import CHECKS, Check, Remedy
from ..estimator import Estimator, GroupTests, MeanFunction
from ..fit import Fit
from ..inference.intervals import wald_interval
from ..inference.prediction import Prediction
from ..inference.sandwich import with_standard_errors
from ..numerics import double_double as dd
from ..numerics.distributions import TestResult, f_test
from ..numerics.levenberg_marquardt import Bounds, Iterate, Misfit, descend
from ..numerics.linalg import finite, norms, r_factor_of, scaled
from ..numerics.optimize import minimise
from .counts.checks import as_chi_square, checks_of_counts, rescaling_widens, tests_of_counts
from .counts.families import Means, family_of, sizes_of
from .counts.fit import LikelihoodFit
from .counts.links import LinkedDesign, link_name
from .counts.scoring import MIN_EXPECTED, deviance_misfit, row_terms, score_design, starting_means
from .linear import solve_linear
from .means.basis import Basis
from .means.curve import Curve, other_curve
from .means.nesting import nested_test
from .nonlinear import converged, first_guess, minimise_curve, refuse_undetermined
from .search import lowest_minimum
from .shared import GroupPart

MAX_ROWS_SAMPLED = 10_000
MAX_LINK_SE = 30  # beyond which a mean's interval says nothing


class LikelihoodSummary(Struct, kw_only=True):
    n: int
    df: int
    deviance: float
    null_deviance: float
    null_p_value: float
    pearson_chi_square: float
    dispersion: float
    aic: float
    bic: float


class MaximumLikelihood(Estimator[LikelihoodFit]):
    name = "likelihood"
    variance_follows_mean = True

    def fit(
        self, model: MeanFunction, frame: ModelFrame, config: Config, start: Floats | None = None, refine: bool = True
    ) -> LikelihoodFit:
        _refuse_one_outcome(frame)
        if isinstance(model, LinkedDesign):
            return self._at(*score_design(model, frame), model, frame, config)
        try:
            theta, is_start_replaced = _maximum(model, frame, start)
            return structs.replace(self._at(theta, False, model, frame, config), is_start_replaced=is_start_replaced)
        except ReportError:
            with attempt():
                near = _short_of_the_limit(model, frame, start)
                if near is not None and (fit := self._at(near, False, model, frame, config)).is_separated:
                    return fit
            raise

    def _at(
        self, theta: Floats, is_separated: bool, model: MeanFunction, frame: ModelFrame, config: Config
    ) -> LikelihoodFit:
        is_on_edge = False
        residuals, weights, deviances, leverage = np.empty((4, frame.size))

        def weighted_gradient(block: slice) -> Floats:
            _, gradient, residuals[block], weights[block], deviances[block] = row_terms(model, frame, theta, block)
            return gradient * np.sqrt(weights[block])

        def fill_leverage(block: slice) -> None:
            q_factor = r_inverse.T @ model.evaluate(theta, [x[block] for x in frame.xs])[1]
            leverage[block] = np.einsum("ij,ij->j", q_factor, q_factor) * weights[block]

        r_factor = r_factor_of(frame.size, weighted_gradient, len(theta))
        refuse_undetermined(r_factor, model, frame)
        r_inverse = finite(np.linalg.inv(r_factor))
        map_blocks(frame.size, fill_leverage, len(theta))
        if not isinstance(model, LinkedDesign) and len(edge := _on_edge(frame, residuals, leverage)):
            is_separated = _runs_off(model, frame.take(edge), theta, weights[edge], r_inverse)
            is_on_edge = not is_separated
        fit = LikelihoodFit(
            estimator=self,
            model=model,
            config=config,
            frame=frame,
            theta=theta,
            estimates=model.estimates(dd.widened(theta)) if isinstance(model, Basis) else theta,
            parameter_jacobian=model.parameter_jacobian if isinstance(model, Basis) else np.eye(len(theta)),
            cov_factor=r_inverse,
            standard_errors="known",
            df=frame.size - len(theta),
            objective=max(float(deviances.sum()), 1e-300),  # counts that lie on the fit are still uncertain
            dispersion=1.0,
            residuals=residuals,
            weights=weights,
            r_factor=r_factor,
            r_inverse=r_inverse,
            effects_cov_factor=np.eye(len(theta)),
            points=frame.xs,
            leverage=leverage,
            rss=float(residuals**2 @ weights),
            null_deviance=_null_deviance(model, frame),
            is_separated=is_separated,
            is_on_edge=is_on_edge,
        )
        if config.standard_errors != "rescaled":
            return fit
        if fit.rss < 1e-5:
            raise ReportError("The fit passes through every row, so there is no scatter to rescale the errors by.")
        return with_standard_errors(fit, "rescaled")

    def misfit(self, fit: LikelihoodFit) -> Misfit:
        return deviance_misfit(fit.model, fit.frame)

    def departure_from_parabola(self, fit: LikelihoodFit) -> float:
        """By the deviance that the fit itself expects, on rows drawn by their leverage so no rare level is lost."""
        chances = fit.leverage / fit.leverage.sum()
        rows = np.random.default_rng(1).choice(fit.n, MAX_ROWS_SAMPLED, p=chances)
        sizes = sizes_of(fit.frame)[rows] / (chances[rows] * MAX_ROWS_SAMPLED)
        frame = structs.replace(fit.frame.take(rows), y=fit.fitted(rows), sizes=sizes)
        here, bounds = row_terms(fit.model, frame, fit.theta, slice(None)), fit.model.bounds or Bounds.none(fit.p)

        def departure(step: Floats) -> float:
            if not np.array_equal(bounds.clip(theta := fit.theta + step), theta):
                return math.inf
            rise = row_terms(fit.model, frame, theta, slice(None)).deviances.sum()
            return abs(np.sqrt(rise / ((step @ here.gradient) ** 2 @ here.weights)) - 1)

        directions, ends = fit.cov_factor @ scaled(fit.cov_factor.T), wald_interval(0, 1, *_level(fit))
        return float(np.max([departure(end * each) for each in directions.T for end in ends]))

    def profile_scales(self, fit: LikelihoodFit) -> Floats:
        """Standard errors are far too large under separation, and far too small where a mean is near zero."""
        scales = super().profile_scales(fit)
        if isinstance(fit.model, LinkedDesign):
            return np.minimum(scales, np.abs(fit.theta).max() / 20) if fit.is_separated else scales
        if not (fit.is_separated or fit.is_on_edge):
            return scales
        roots = np.sqrt(np.minimum(np.asarray(fit.weights), sizes_of(fit.frame) ** 2))
        r_factor = r_factor_of(fit.n, lambda block: fit.gradient(block) * roots[block], fit.p)
        of_one_count = 1 / norms(r_factor, axis=0)
        if fit.is_on_edge:
            return np.maximum(scales, of_one_count)
        return np.where(_are_linear(fit, of_one_count), of_one_count, np.minimum(scales, np.abs(fit.theta) / 20))

    def mean_interval(
        self, fit: LikelihoodFit, xs: Sequence[Floats], mean: Floats, se: Floats
    ) -> tuple[Floats, Floats]:
        """On the link's scale. With no link, it stops at the ends of y's range."""
        if not isinstance(model := fit.model, LinkedDesign):
            highest = family_of(fit.frame).highest
            is_possible = (mean > -MIN_EXPECTED - se) & (mean < highest + MIN_EXPECTED + se)
            if _whole(fit).is_separated:
                # The tangent says nothing where the curve is flat against an end, or is a step.
                is_possible &= se < np.minimum(mean, highest - mean) * MAX_LINK_SE
                is_possible &= (mean > MIN_EXPECTED) & (mean < highest - MIN_EXPECTED)
            ends = super().mean_interval(fit, xs, mean, se)
            lower, upper = np.where(is_possible, np.clip(ends, 0, highest), np.nan)
            return lower, upper
        basis = model.basis(xs)
        spread = norms(fit.cov_factor.T @ basis, axis=0)
        ends = wald_interval(fit.theta @ basis, np.where(spread < MAX_LINK_SE, spread, np.nan), *_level(fit))
        lower, upper = model.link.inverse(np.array(ends))[0].mean
        return lower, upper

    def completed(self, fit: LikelihoodFit, prediction: Prediction) -> Prediction:
        """Under separation, a mean that has no interval is only where the search stopped."""
        if not _whole(fit).is_separated:
            return prediction
        known = np.where(np.isnan(prediction.mean_lower), np.nan, 1)
        return structs.replace(prediction, estimate=prediction.estimate * known, se=prediction.se * known)

    def exposure_at(self, fit: LikelihoodFit, inputs: Mapping[str, Floats]) -> Floats | None:
        """If the points give the columns behind it, and not merely as predictors."""
        frame, counted = fit.frame, fit.frame.spec.counted
        if not (counted and counted.size) or counted.is_bounded:
            return None
        needed = set(names(counted.size.expression)) - frame.constants.keys()
        if not needed <= inputs.keys() or needed <= frame.spec.inputs.keys():
            return None
        if ((exposure := evaluate(counted.size.expression, frame.constants | dict(inputs))) <= 0).any():
            raise ReportError("The exposure must be above zero.")
        return exposure

    def against_a_constant(self, fit: LikelihoodFit) -> TestResult | None:
        """Of a curve. That a linear model's terms add nothing is a finding, and no fault."""
        return None if isinstance(fit.model, Basis) else against_null(fit)

    def doubts(self, fit: LikelihoodFit) -> list[str]:
        fit = _whole(fit)
        return [name for name, holds in {"separated": fit.is_separated, "edge": fit.is_on_edge}.items() if holds]

    def summary(self, fit: LikelihoodFit) -> LikelihoodSummary:
        saturated = float(family_of(fit.frame).saturated(fit.frame.y, sizes_of(fit.frame)).sum())
        # A quasi-likelihood is no likelihood, and has no AIC.
        twice_negated = fit.objective - 2 * saturated if fit.standard_errors == "known" else math.nan
        test = against_null(fit)
        return LikelihoodSummary(
            n=fit.n,
            df=fit.df,
            deviance=fit.objective,
            null_deviance=fit.null_deviance,
            null_p_value=test.p_value if test else math.nan,
            pearson_chi_square=fit.rss,
            dispersion=fit.dispersion,
            aic=twice_negated + 2 * fit.p,
            bic=twice_negated + math.log(fit.n) * fit.p,
        )

    def diagnostics(self, fit: LikelihoodFit) -> Diagnostics:
        return Diagnostics(fit, tests_of_counts(fit, fit.is_separated), influential_rows(fit))

    def checks(self, fit: LikelihoodFit, diagnostics: Diagnostics | None, alpha: float) -> list[Check]:
        assert diagnostics
        of_mean = [] if fit.is_separated else fit.model.checks(fit)
        checks = [*checks_of_counts(diagnostics, alpha, fit.is_separated), *of_mean]
        checks = checks if fit.is_separated else with_repeated_ids(checks, fit, alpha, Remedy("sum_by_id"))
        return sorted(checks, key=lambda each: CHECKS.index(each.name))

    def remedy(self, check: Check, fit: LikelihoodFit, dataset: Dataset, is_pattern: bool) -> Remedy | None:
        match check.name:
            case "dispersion" if not rescaling_widens(fit):
                return None
            case "dispersion":
                return other_errors(fit, "rescaled") if fit.standard_errors == "known" else allowed_for()
            case "influence":
                return without_rows(fit, check.rows, is_pattern)
            case "linearity" if not isinstance(fit.model, Basis):
                return other_curve(fit)
        remedy = fit.model.remedy(check, fit, dataset)
        return remedy and structs.replace(remedy, s=math.nan)  # counts have no s

    def is_comparable(self, fit: LikelihoodFit, other: Fit) -> bool:
        """The same counts. Their exposures may differ, but not their trials."""
        if not (isinstance(other, LikelihoodFit) and other.config.model.family == fit.config.model.family):
            return False
        own, others = (np.rint(each.frame.y * sizes_of(each.frame)) for each in (fit, other))
        return np.array_equal(own, others) and (family_of(fit.frame).highest > 1 or _have_same_sizes(fit, other))

    def nested_test(self, small: LikelihoodFit, large: LikelihoodFit) -> TestResult | None:
        if not _have_same_sizes(small, large):
            return None
        if not (isinstance(small.model, Basis) and isinstance(large.model, Basis)):
            return as_chi_square(nested_test(small, large))
        designs = large.model, small.model

        def both_bases(block: slice) -> Floats:
            return np.vstack([each.basis([x[block] for x in fit.points]) for each, fit in zip(designs, (large, small))])

        both = scaled(r_factor_of(large.n, both_bases, large.p + small.p))
        is_inside = norms(both[large.p :, large.p :], axis=0).max() < 1e-8
        if not is_inside or link_name(small.config.model) != link_name(large.config.model):
            return None
        fall = small.objective - large.objective
        return as_chi_square(f_test(fall, large.p - small.p, large.dispersion, large.test_df))

    def group_tests(self, frame: ModelFrame, fits: Sequence[LikelihoodFit]) -> GroupTests:
        return {name: as_chi_square(test) for name, test in fits[0].model.group_tests(frame, fits).items()}


ESTIMATOR = MaximumLikelihood()


def against_null(fit: LikelihoodFit) -> TestResult | None:
    """Against a constant; or if a linear model has no intercept, against coefficients that are all zero."""
    df = fit.p if fit.model.is_through_zero else max(fit.p - 1, 1)
    if math.isnan(fit.null_deviance):
        return None
    return as_chi_square(f_test(fit.null_deviance - fit.objective, df, fit.dispersion, fit.test_df))


def _whole(fit: Fit) -> LikelihoodFit:
    whole = fit.joint if isinstance(fit, GroupPart) else fit
    assert isinstance(whole, LikelihoodFit)
    return whole


def _level(fit: Fit) -> tuple[float, float]:
    return fit.test_df, fit.config.confidence


def _have_same_sizes(one: Fit, other: Fit) -> bool:
    return np.array_equal(sizes_of(one.frame), sizes_of(other.frame))


def _refuse_one_outcome(frame: ModelFrame) -> None:
    if not frame.y.any() or (frame.y == family_of(frame).highest).all():
        which = "Every trial is an event" if frame.y.any() else "No row has an event"
        raise ReportError(f"{which}, so there is nothing to fit.", ("y",))


def _maximum(model: MeanFunction, frame: ModelFrame, start: Floats | None) -> tuple[Floats, bool]:
    """Of a mean with no link; with whether a formula's stated start failed, and a search replaced it."""
    misfit, weights = deviance_misfit(model, frame), _starting_weights(frame)
    if isinstance(model, Basis):
        start = solve_linear(model, frame, weights, refine=False).theta
        return converged(minimise(misfit, start, True, frame.size), model, frame), False
    try:
        return minimise_curve(model, frame, misfit, start, weights), False
    except ReportError:
        if start is None and isinstance(model, Curve) and not model.preset:
            with attempt():
                if (found := lowest_minimum(model, frame, weights)) is not None:
                    return minimise_curve(model, frame, misfit, found, weights), True
        raise


def _starting_weights(frame: ModelFrame) -> Floats:
    own = starting_means(frame).mean
    mean = (own + np.average(own, weights=sizes_of(frame))) / 2
    return sizes_of(frame) / family_of(frame).variance(Means(mean, 1 - mean))


def _short_of_the_limit(model: MeanFunction, frame: ModelFrame, start: Floats | None) -> Floats | None:
    """Under separation a full search goes on until the gradient says nothing. This one stops once it gains nothing."""
    if isinstance(model, Curve):
        start = first_guess(model, frame, _starting_weights(frame))
    if start is None or not model.bounds:
        return None
    misfit, near = deviance_misfit(model, frame), model.bounds.interior(start)
    lowest = descend(
        misfit, Iterate.at(misfit, near), model.bounds, lambda gain, _: gain < MIN_EXPECTED / 100, max_steps=300
    )
    return lowest.theta if math.isfinite(lowest.objective) and model.is_allowed(lowest.theta) else None


def _are_linear(fit: LikelihoodFit, steps: Floats) -> list[bool]:
    """Whether each parameter's own gradient is the same after its step, as a plateau's is."""
    xs = [x[:: fit.n // MAX_ROWS_SAMPLED + 1] for x in fit.frame.xs]
    here, *moved = (fit.model.evaluate(fit.theta + step, xs)[1] for step in (0 * steps, *np.diag(steps)))
    return [np.allclose(each[at], here[at], atol=0) for at, each in enumerate(moved)]


def _null_deviance(model: MeanFunction, frame: ModelFrame) -> float:
    sizes = sizes_of(frame)
    if not model.is_through_zero:
        mean = np.array([np.average(frame.y, weights=sizes)])
        means = Means(mean, 1 - mean)
    elif isinstance(model, LinkedDesign):
        means = model.link.inverse(np.zeros(1))[0]
    else:
        return math.nan
    return sum(
        map_blocks(frame.size, lambda block: float(family_of(frame).deviance(frame.y[block], means) @ sizes[block]))
    )


def _on_edge(frame: ModelFrame, residuals: Floats, leverage: Floats) -> Ints:
    """The rows where the mean is at an end of its range, if the fit rests on them. It is an error if their y is not."""
    mean, margin, highest = frame.y - residuals, MIN_EXPECTED / sizes_of(frame), family_of(frame).highest
    is_low, is_high = mean < margin, mean > highest - margin
    if (is_impossible := (is_low & (frame.y > 0)) | (is_high & (frame.y < highest))).any():
        raise ReportError(
            f"The fitted mean leaves no chance for what was counted on {frame.place(int(np.argmax(is_impossible)))}. "
            "Give the model a background, or free the one that is fixed.",
            ("model",),
        )
    rows = np.flatnonzero(is_low | is_high)
    return rows if leverage[rows].sum() > 0.5 else rows[:0]


def _runs_off(model: MeanFunction, edge: ModelFrame, theta: Floats, weights: Floats, r_inverse: Floats) -> bool:
    """Whether the curve only approaches the end of the range at these rows, as a sigmoid does on its way to a step.

    Along a direction that they alone set, a step of one standard error then leaves the tangent far behind.
    """
    mean, gradient = model.evaluate(theta, edge.xs)
    directions, shares, _ = np.linalg.svd(finite(r_inverse.T @ gradient * np.sqrt(weights)), full_matrices=False)
    steps = (r_inverse @ directions[:, shares**2 > 0.5]).T
    misses = (model.evaluate(theta + step, edge.xs)[0] - mean - step @ gradient for step in (*steps, *-steps))
    return not all(miss**2 @ weights < 0.25 for miss in misses)
