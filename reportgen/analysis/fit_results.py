"""Everything that is worked out from one fit."""

import math
from contextlib import suppress

import numpy as np
from msgspec import Struct, structs

from ..arrays import Ints
from ..config.schema import Config
from ..data.dataset import Dataset
from ..data.frame import AVERAGED, ModelFrame
from ..errors import ReportError
from .calibration.calibrate import Calibration
from .derived.derivation import DerivedValue
from .diagnostics.checks import Check, checks_of
from .diagnostics.remedies import remedy_for
from .diagnostics.residual_tests import ResidualTests, influential_rows, residual_tests
from .fit import Fit
from .inference.comparison import ComparedModel
from .inference.correlation import Correlation, correlation_of
from .inference.parameters import (
    AnovaRow,
    LeastSquaresSummary,
    Parameter,
    ParameterTest,
    anova_of,
    parameters_of,
    summary_of,
    tests_of,
)
from .inference.prediction import Prediction, predictions_of
from .limits import NamedValue, ResultNames
from .models.least_squares import refit
from .numerics.distributions import ratio


class Average(Struct):
    at: float | str
    n: int
    mean: float
    sd: float
    rsd_percent: float


class FitResults(Struct):
    group: str | None
    fit: Fit
    parameters: list[Parameter]
    summary: LeastSquaresSummary
    anova: list[AnovaRow]
    correlation: Correlation | None
    tests: list[ParameterTest]
    predictions: list[Prediction]
    diagnostics: ResidualTests
    influential: Ints
    checks: list[Check]
    averages: list[Average]
    free_intercept: Parameter | None  # of a fit through zero: what the intercept would be
    comparison: list[ComparedModel] = []  # the main model first
    derived: list[DerivedValue] = []
    calibration: Calibration | None = None


def fit_results_of(fit: Fit, dataset: Dataset, group: str | None, alpha: float, is_pattern: bool) -> FitResults:
    config = dataset.config
    parameters = parameters_of(fit, config.confidence)
    diagnostics, influential = residual_tests(_at_likeliest_x(fit)), influential_rows(fit)
    checks = checks_of(fit, diagnostics, influential, parameters, alpha)
    for check in checks:
        if check.verdict == "concern":
            check.remedy = remedy_for(check, fit, dataset, is_pattern)
    return FitResults(
        group,
        fit,
        parameters,
        summary_of(fit, config.confidence),
        anova_of(fit),
        correlation_of(fit, config.confidence),
        tests_of(fit, parameters, config.tests),
        predictions_of(fit, dataset, config.confidence),
        diagnostics,
        influential,
        checks,
        _averages(fit.frame),
        None if config.model.intercept else _free_intercept(fit, config),
    )


def _at_likeliest_x(fit: Fit) -> Fit:
    """A value fitted at a measured x shares that x's error with its residual, which would pass for a bend."""
    if not fit.frame.has_x_errors:
        return fit
    return structs.replace(fit, frame=structs.replace(fit.frame, y=fit.mean(fit.points) + fit.residuals))


def _free_intercept(fit: Fit, config: Config) -> Parameter | None:
    with suppress(ReportError):
        other = refit(fit, structs.replace(config, model=structs.replace(config.model, intercept=True)))
        return parameters_of(other, config.confidence)[0] if other.p > fit.p else None
    return None


def _averages(frame: ModelFrame) -> list[Average]:
    if not frame.spec.average or frame.counts is None or frame.spreads is None:
        return []
    levels = frame.spec.average.levels
    rows = zip(*(each.tolist() for each in (frame.values[AVERAGED], frame.counts, frame.y, frame.spreads)))
    return [
        Average(levels[int(at)] if levels else at, int(n), mean, sd, ratio(100 * sd, abs(mean)))
        for at, n, mean, sd in rows
    ]


def names_of(result: FitResults) -> ResultNames:
    """The results that limits and the user's text may name."""
    names = ResultNames()
    for estimate in [*result.parameters, *result.derived]:
        names.add_estimate(estimate.name, estimate, estimate.unit)  # type: ignore[attr-defined]
    of_fit = {name: value for name, value in structs.asdict(result.summary).items() if value is not None}
    if result.correlation:
        of_fit["r"] = result.correlation.r
    plain: dict[str, float | str] = dict(of_fit)
    plain |= {f"checks.{check.name}": check.verdict for check in result.checks}
    plain["concerns"] = sum(check.verdict == "concern" for check in result.checks)
    if result.averages:
        spreads = [each.rsd_percent for each in result.averages if not math.isnan(each.rsd_percent)]
        plain["max_rsd"] = max(spreads, default=math.nan)
    if calibration := result.calibration:
        unit = str(calibration.amount.unit)
        for unknown in calibration.unknowns:
            names.add_estimate(f"unknowns.{unknown.name}", unknown, unit)
        if calibration.standard_addition:
            names.add_estimate("standard_addition", calibration.standard_addition, unit)
        is_judged = not np.isnan(calibration.standards.allowed_percent).all()
        plain["failed_standards"] = int(calibration.standards.failed.sum()) if is_judged else math.nan
        plain["flagged_unknowns"] = sum(bool(unknown.flag) for unknown in calibration.unknowns)
        plain |= {"lod": calibration.detection.lod, "loq": calibration.detection.loq}
    plain |= {f"fit.{name}": value for name, value in of_fit.items()}  # for when the user has taken the short name
    names.add_all({name: NamedValue(value) for name, value in plain.items()})
    return names
