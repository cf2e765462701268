"""What one predictor does when there are several."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats
from .clouds import Cloud, cloud_of
from .design import Design
from .fit import Fit
from .prediction import Band, band


class Effect(NamedTuple):
    positions: Floats  # along the predictor, or its levels
    band: Band


def held_values(fit: Fit) -> list[float]:
    """Each predictor's mean, or a category's reference level."""
    levels = fit.model.levels if isinstance(fit.model, Design) else [[] for _ in fit.sample.xs]
    return [float(own[0] if own else x.mean()) for x, own in zip(fit.sample.xs, levels)]


def are_free(fit: Fit) -> bool:
    """Whether one predictor can vary while the others are held: not so for x and log(x)."""
    return len(fit.sample.roles.inputs) >= len(fit.sample.xs)


def effect_of(fit: Fit, at: int, held: list[float], confidence: float, among: Floats | None = None) -> Effect:
    """The mean along one predictor, over its own range or that of `among`."""
    x = fit.sample.xs[at] if among is None else among
    levels = fit.model.levels[at] if isinstance(fit.model, Design) else []
    positions = np.array(sorted(levels), float) if levels else np.linspace(x.min(), x.max(), 60)
    xs = [positions if other == at else np.full(len(positions), value) for other, value in enumerate(held)]
    return Effect(positions, band(fit, xs, {}, confidence))


def added_variable(fit: Fit, parameter: int) -> Cloud:
    """y against one column, each less what the other columns explain. The slope is that column's coefficient."""
    direction = fit.to_parameters[parameter] @ fit.whitener
    direction = fit.whitener @ (direction / (direction @ direction))
    own = fit.per_row(lambda block: fit.weighted(direction @ fit.gradient(block), block), fit.p)
    slope = fit.estimates[parameter]
    return cloud_of(fit.n, lambda block: (own[block], fit.weighted_residuals(block) + slope * own[block]))
