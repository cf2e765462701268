"""The effect of what errs alike in every row, found by applying a little of it and fitting again."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from msgspec import structs

from ...data.constants import Shift
from ...data.frame import ModelData
from ...data.spec import systematics
from ...expressions.syntax import Name, names
from ..fit import Fit
from .quantities import RELATIVE_STEP, ErrorSource, Perturbation, source_of

Fits = Mapping[str | None, Fit]  # by group


def shifts_of(data: ModelData, fit: Fit, part: str) -> dict[ErrorSource, Shift]:
    """One standard uncertainty of each constant in the model, and of each column's systematic error."""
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
        shifts[ErrorSource(f"{owner}.{name} {shift.offset} {shift.gain}", math.inf, name, "column")] = shift
    return shifts


def perturb(
    fits: Fits, shifts: Mapping[ErrorSource, Shift], refit: Callable[[Shift], Fits]
) -> dict[str | None, list[Perturbation]]:
    perturbations: dict[str | None, list[Perturbation]] = {group: [] for group in fits}
    for source, shift in shifts.items():
        below, above = (refit(shift.times(side * RELATIVE_STEP)) for side in (-1, 1))
        for group, own in perturbations.items():
            own.append(Perturbation(source, *(_beside(fits[group], each.get(group)) for each in (below, above))))
    return perturbations


def _beside(fit: Fit, moved: Fit | None) -> Fit:
    """Gives the moved fit with its angles on the first one's turn, or an undefined one if it could not be made."""
    if not moved:
        return structs.replace(fit, theta=fit.theta * np.nan, estimates=fit.estimates * np.nan)
    return structs.replace(moved, estimates=moved.model.turned_towards(moved.estimates, fit.estimates))
