"""A fit as a source of error, and its parameters' profile intervals."""

import math
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec import structs

from ..fit import Fit
from ..inference.intervals import Estimate
from ..inference.parameters import Parameter
from ..inference.surface import objective_surface, quadratic_surface
from ..numerics.levenberg_marquardt import Bounds
from .quantities import ErrorSource, parameter_quantities

E = TypeVar("E", bound=Estimate)


class ProfiledFit(NamedTuple):
    source: ErrorSource
    parameters: list[Parameter]
    profiles: list[Parameter]  # by the objective itself, whatever intervals are printed


def profiled(fit: Fit, label: str = "") -> ProfiledFit:
    """With a sandwich covariance, the region is that covariance's ellipsoid, which gives Wald's intervals."""
    source, wald = ErrorSource(label, fit.test_df, surface=objective_surface(fit)), fit.estimator.parameters(fit)
    profiles = _profiles(fit, source, wald)
    if fit.has_sandwich_cov:
        source = source._replace(
            surface=quadratic_surface(fit.cov_factor),
            subject_errors=fit.subject_errors,
            unbounded=tuple(at for at, each in enumerate(profiles) if each.is_open),
        )
        return ProfiledFit(source, wald, profiles)
    printed = profiles if fit.config.intervals == "profile" else wald
    if "separated" in fit.estimator.doubts(fit):
        printed = list(map(under_separation, printed, profiles))
    return ProfiledFit(source, printed, profiles)


def under_separation(printed: E, profile: Estimate) -> E:
    """Without what tells only where the search stopped: an estimate that runs off, or an SE wider than the interval."""
    if not (profile.is_open or printed.se > profile.upper - profile.lower):
        return printed
    lost = ["se", "statistic", "p_value", *(["estimate"] if profile.is_open else [])]
    lost += [] if printed.is_profiled else ["lower", "upper"]
    return structs.replace(printed, **{name: math.nan for name in lost if hasattr(printed, name)})


def without_bounds(fit: Fit, parameters: list[Parameter]) -> list[Parameter]:
    """Their profiles, as the data alone would have them."""
    surface = structs.replace(objective_surface(fit), bounds=Bounds.none(fit.p))
    return _profiles(fit, ErrorSource("", fit.test_df, surface=surface), parameters)


def _profiles(fit: Fit, source: ErrorSource, parameters: list[Parameter]) -> list[Parameter]:
    quantities, is_walked = parameter_quantities(fit, source), np.isfinite(source.surface.origin).all()

    def profile(parameter: Parameter) -> Parameter:
        if not (quantities[parameter.name].is_curved and parameter.se > 0):
            return parameter
        ends = (
            quantities[parameter.name].profile(fit.config.confidence)
            if is_walked
            else (parameter.lower, parameter.upper)
        )
        return structs.replace(parameter, lower=ends[0], upper=ends[1], is_profiled=True)

    return list(map(profile, parameters))
