"""The mean function whose terms add up on a link's scale: μ = g⁻¹(η)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import structs
from scipy import special

from ....arrays import Floats
from ....config.rules import LINKS
from ....config.schema import ModelKeys
from ....data.frame import ModelFrame
from ...fit import Fit
from ...numerics.distributions import normal_density
from ..means.design import Design
from .families import Means


class Link(NamedTuple):
    of_mean: Callable[[Floats], Floats]
    inverse: Callable[[Floats], tuple[Means, Floats]]  # with dμ/dη; η is clipped short of where a variance underflows


def _log(eta: Floats) -> tuple[Means, Floats]:
    mean = np.exp(eta.clip(-300, 300))
    return Means(mean, 1 - mean), mean


def _logit(eta: Floats) -> tuple[Means, Floats]:
    odds = np.exp(eta.clip(-300, 300))
    complement = 1 / (1 + odds)
    mean = odds * complement
    return Means(mean, complement), mean * complement


def _probit(eta: Floats) -> tuple[Means, Floats]:
    eta = eta.clip(-25, 25)
    return Means(special.ndtr(eta), special.ndtr(-eta)), normal_density(eta)


def _cloglog(eta: Floats) -> tuple[Means, Floats]:
    hazard = np.exp(eta.clip(-300, 5.7))
    complement = np.exp(-hazard)
    return Means(-np.expm1(-hazard), complement), hazard * complement


_LINKS = {
    "log": Link(np.log, _log),
    "logit": Link(special.logit, _logit),
    "probit": Link(special.ndtri, _probit),
    "cloglog": Link(lambda mean: np.log(-np.log1p(-mean)), _cloglog),
}


def link_name(keys: ModelKeys) -> str:
    """A curve is the mean itself."""
    if keys.family == "normal" or keys.type != "linear":
        return "identity"
    return keys.link or LINKS[keys.family][0]


class LinkedDesign(Design):
    def __init__(self, frame: ModelFrame, keys: ModelKeys) -> None:
        super().__init__(frame, keys)
        self.link = _LINKS[link_name(keys)]
        self.units = [unit / frame.spec.response.unit for unit in self.units]

    def evaluate(self, theta: Floats, xs: Sequence[Floats]) -> tuple[Floats, Floats]:
        eta, basis = super().evaluate(theta, xs)
        means, slope = self.link.inverse(eta)
        return means.mean, basis * slope

    def slopes(self, theta: Floats, xs: Sequence[Floats]) -> list[Floats]:
        slope = self.link.inverse(theta @ self.basis(xs))[1]
        return [each * slope for each in super().slopes(theta, xs)]

    def inverse_link(self, eta: Floats) -> Floats:
        return self.link.inverse(eta)[0].mean

    def on_link_scale(self, fit: Fit, y: float) -> tuple[Fit, float]:
        eta = float(self.link.of_mean(np.array(y)))
        return structs.replace(fit, model=Design(fit.frame, fit.config.model)), eta if np.isfinite(eta) else np.nan

    def constant_slope(self, fit: Fit) -> None:
        return None
