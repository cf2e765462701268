"""The sources of error are the fit, whose parameters are profiled here, and whatever errs alike in every row.

The effect of the latter is found by applying a little of it and fitting again.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec import structs

from ...data.constants import Shift
from ...data.model_data import ModelData
from ...data.spec import systematics
from ...expressions.syntax import Name, names
from ..fit import Fit, turned_towards
from ..inference.estimates import Estimate, Parameter
from ..inference.parameters import parameters_of
from ..inference.surface import objective_surface, quadratic_surface
from ..numerics.levenberg_marquardt import Bounds
from .quantities import RELATIVE_STEP, ErrorSource, Perturbation, parameter_quantities, source_of

MIN_PARAMETERS_FOR_NEWTON = 12
E = TypeVar("E", bound=Estimate)
Fits = Mapping[str | None, Fit]  # by group


class ProfiledFit(NamedTuple):
    source: ErrorSource
    parameters: list[Parameter]
    profiles: list[Parameter]  # by the objective itself, whatever intervals are printed


def profiled(fit: Fit, label: str = "") -> ProfiledFit:
    """Profile a fit's parameters. Under a sandwich covariance, the printed intervals are Wald's all the same."""
    surface = objective_surface(fit)
    if fit.p >= MIN_PARAMETERS_FOR_NEWTON and np.isfinite(surface.origin).all() and not surface.is_logged.any():
        from ..models.blocks import tangent_of  # few fits need it

        surface = structs.replace(surface, tangent=tangent_of(fit))
    source = ErrorSource(label, fit.covariance.max_df, surface=surface)
    wald = fit.estimator.parameters(fit, parameters_of(fit))
    profiles = _profiles(fit, source, wald)
    if fit.covariance.is_sandwich:
        source = source._replace(
            surface=quadratic_surface(fit.covariance.factor),
            covariance=fit.covariance,
            unbounded=tuple(at for at, each in enumerate(profiles) if each.is_open),
        )
        return ProfiledFit(source, wald, profiles)
    printed = profiles if fit.config.intervals == "profile" else wald
    if fit.family and not fit.frame.spec.predictors:  # one rate or proportion, which cannot leave its range
        ends = (np.clip([each.estimate, each.lower, each.upper], 0, fit.family.highest).tolist() for each in printed)
        printed = [structs.replace(each, estimate=a, lower=b, upper=c) for each, (a, b, c) in zip(printed, ends)]
    if fit.is_separated:
        printed = list(map(under_separation, printed, profiles))
    return ProfiledFit(source, printed, profiles)


def under_separation(printed: E, profile: Estimate) -> E:
    """Blank what shows only where the search stopped: a runaway estimate, or an SE wider than the interval."""
    if not (profile.is_open or printed.se > profile.upper - profile.lower):
        return printed
    lost = ["se", "statistic", "p_value", *(["estimate"] if profile.is_open else [])]
    lost += [] if printed.is_profiled else ["lower", "upper"]
    return structs.replace(printed, **{name: math.nan for name in lost if hasattr(printed, name)})


def without_bounds(fit: Fit, parameters: list[Parameter]) -> list[Parameter]:
    """Return the parameters with the profile intervals that they would have if there were no bounds."""
    surface = structs.replace(objective_surface(fit), bounds=Bounds.none(fit.p))
    return _profiles(fit, ErrorSource("", fit.covariance.max_df, surface=surface), parameters)


def _profiles(fit: Fit, source: ErrorSource, parameters: list[Parameter]) -> list[Parameter]:
    quantities, is_walked = parameter_quantities(fit, source), np.isfinite(source.surface.origin).all()

    def profile(parameter: Parameter) -> Parameter:
        quantity = quantities[parameter.name]
        if not (quantity.is_curved and parameter.se > 0):
            return parameter
        lower, upper = quantity.profile(fit.config.confidence) if is_walked else (parameter.lower, parameter.upper)
        return structs.replace(parameter, lower=lower, upper=upper, is_profiled=True)

    return list(map(profile, parameters))


def shifts_of(data: ModelData, fit: Fit, part: str) -> dict[ErrorSource, Shift]:
    """Return a shift of one standard uncertainty for each constant in the model and each systematic error."""
    dataset, spec = data.dataset, data.spec
    used = {
        *fit.model.constants,
        *(name for each in (spec.response, *spec.predictors) for name in names(each.expression)),
    }
    shifts = {
        source_of(name, constant): Shift(Name(name), constant.uncertainty)
        for name, constant in dataset.constants.items()
        if constant.uncertainty and name in used
    }
    keys = dataset.scope.declared()
    for shift in systematics(dataset, spec):
        name = keys[shift.target.name]
        # Parts share an error that the top level describes, as they do a constant's.
        owner = "" if name in data.config.shared_columns else part
        shifts[ErrorSource(f"{owner}.{name} {shift.offset} {shift.gain}", math.inf, name, "column", systematic=1)] = (
            shift
        )
    return shifts


def perturb(
    fits: Fits, shifts: Mapping[ErrorSource, Shift], refit: Callable[[Shift], Fits]
) -> dict[str | None, list[Perturbation]]:
    perturbations: dict[str | None, list[Perturbation]] = {group: [] for group in fits}
    for source, shift in shifts.items():
        below, above = (refit(shift.times(side * RELATIVE_STEP)) for side in (-1, 1))
        for group, of_group in perturbations.items():
            of_group.append(Perturbation(source, *(_beside(fits[group], each.get(group)) for each in (below, above))))
    return perturbations


def _beside(fit: Fit, moved: Fit | None) -> Fit:
    """Return the moved fit with its angles within half a turn of `fit`'s, or a fit of NaNs if there is none."""
    if not moved:
        return structs.replace(fit, theta=fit.theta * np.nan, estimates=fit.estimates * np.nan)
    return structs.replace(moved, estimates=turned_towards(moved.model, moved.estimates, fit.estimates))
