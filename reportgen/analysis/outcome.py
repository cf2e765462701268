"""Everything that is worked out from one fit."""

import math
from contextlib import suppress

import numpy as np
from msgspec import Struct, structs

from ..arrays import Ints
from ..config.schema import Config
from ..data.dataset import Dataset
from ..data.sample import AVERAGED, Sample
from ..errors import ReportError
from .calibration import Calibration
from .checks import Check, checks_of
from .comparison import Compared
from .correlation import Correlation, correlation_of
from .derived import Derived
from .diagnostics import Diagnostics, diagnostics_of, influential_rows
from .distributions import ratio
from .fit import Fit
from .fitting import refit
from .inference import AnovaRow, Parameter, ParameterTest, Summary, anova_of, parameters_of, summary_of, tests_of
from .limits import Named, Names
from .prediction import Prediction, predictions_of
from .remedies import remedy_for


class Average(Struct):
    at: float | str
    n: int
    mean: float
    sd: float
    rsd_percent: float


class Outcome(Struct):
    group: str | None
    fit: Fit
    parameters: list[Parameter]
    summary: Summary
    anova: list[AnovaRow]
    correlation: Correlation | None
    tests: list[ParameterTest]
    predictions: list[Prediction]
    diagnostics: Diagnostics
    influential: Ints
    checks: list[Check]
    averages: list[Average]
    free_intercept: Parameter | None  # of a fit through zero: what the intercept would be
    comparison: list[Compared] = []  # the main model first
    derived: list[Derived] = []
    calibration: Calibration | None = None


def outcome_of(fit: Fit, dataset: Dataset, group: str | None, alpha: float, is_pattern: bool) -> Outcome:
    config = dataset.config
    parameters = parameters_of(fit, config.confidence)
    diagnostics, influential = diagnostics_of(_at_likeliest_x(fit)), influential_rows(fit)
    checks = checks_of(fit, diagnostics, influential, parameters, alpha)
    for check in checks:
        if check.verdict == "concern":
            check.remedy = remedy_for(check, fit, dataset, is_pattern)
    return Outcome(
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
        _averages(fit.sample),
        None if config.model.intercept else _free_intercept(fit, config),
    )


def _at_likeliest_x(fit: Fit) -> Fit:
    """A value fitted at a measured x shares that x's error with its residual, which would pass for a bend."""
    if not fit.sample.has_x_errors:
        return fit
    return structs.replace(fit, sample=structs.replace(fit.sample, y=fit.mean(fit.points) + fit.residuals))


def _free_intercept(fit: Fit, config: Config) -> Parameter | None:
    with suppress(ReportError):
        other = refit(fit, structs.replace(config, model=structs.replace(config.model, intercept=True)))
        return parameters_of(other, config.confidence)[0] if other.p > fit.p else None
    return None


def _averages(sample: Sample) -> list[Average]:
    if not sample.roles.average or sample.counts is None or sample.spreads is None:
        return []
    levels = sample.roles.average.levels
    rows = zip(*(each.tolist() for each in (sample.values[AVERAGED], sample.counts, sample.y, sample.spreads)))
    return [
        Average(levels[int(at)] if levels else at, int(n), mean, sd, ratio(100 * sd, abs(mean)))
        for at, n, mean, sd in rows
    ]


def names_of(outcome: Outcome) -> Names:
    """The results that limits and the user's text may name."""
    names = Names()
    for estimate in [*outcome.parameters, *outcome.derived]:
        names.add_estimate(estimate.name, estimate, estimate.unit)  # type: ignore[attr-defined]
    of_fit = {name: value for name, value in structs.asdict(outcome.summary).items() if value is not None}
    if outcome.correlation:
        of_fit["r"] = outcome.correlation.r
    plain: dict[str, float | str] = dict(of_fit)
    plain |= {f"checks.{check.name}": check.verdict for check in outcome.checks}
    plain["concerns"] = sum(check.verdict == "concern" for check in outcome.checks)
    if outcome.averages:
        spreads = [each.rsd_percent for each in outcome.averages if not math.isnan(each.rsd_percent)]
        plain["max_rsd"] = max(spreads, default=math.nan)
    if calibration := outcome.calibration:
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
    names.add_all({name: Named(value) for name, value in plain.items()})
    return names
