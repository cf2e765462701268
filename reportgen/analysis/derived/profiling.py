"""A fit as a source of error, and its parameters' profile intervals."""

from typing import NamedTuple

import numpy as np

from ..fit import Fit
from ..inference.parameters import Parameter
from ..inference.profile import objective_surface, quadratic_surface
from .quantities import ErrorSource, parameter_quantities


class ProfiledFit(NamedTuple):
    source: ErrorSource
    parameters: list[Parameter]
    open_names: list[str]  # by the objective's own profile, whatever intervals are printed


def profiled(fit: Fit, label: str = "") -> ProfiledFit:
    """With a sandwich covariance, the region is that covariance's ellipsoid, which gives Wald's intervals."""
    surface, parameters, open_names = objective_surface(fit), fit.estimator.parameters(fit), []
    source = ErrorSource(label, fit.test_df, surface=surface)
    is_printed = fit.config.intervals == "profile" and not fit.has_sandwich_cov
    is_walked = np.isfinite(surface.origin).all()
    for parameter, quantity in zip(parameters, parameter_quantities(fit, source).values()):
        if quantity.is_curved and parameter.se > 0:
            ends = quantity.profile(fit.config.confidence) if is_walked else (parameter.lower, parameter.upper)
            open_names += [parameter.name] if np.isinf(ends).any() else []
            if is_printed:
                parameter.lower, parameter.upper, parameter.is_profiled = *ends, True
    if fit.has_sandwich_cov:
        source = source._replace(surface=quadratic_surface(fit.cov_factor), subject_errors=fit.subject_errors)
    return ProfiledFit(source, parameters, open_names)
