"""The distributions of counts. With m the exposure or the trials, y and its mean μ are counts divided by m."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import special

from ....arrays import Floats
from ....data.frame import ModelFrame


class Means(NamedTuple):
    mean: Floats
    complement: Floats  # 1 − μ, with its own digits


class Family(ABC):
    highest: float  # that a mean can be

    @abstractmethod
    def variance(self, means: Means) -> Floats:
        """Where m is 1."""

    @abstractmethod
    def deviance(self, y: Floats, means: Means) -> Floats:
        """Of each row, where m is 1."""

    @abstractmethod
    def kurtosis(self, means: Means) -> Floats:
        """The excess, where m is 1."""

    @abstractmethod
    def saturated(self, y: Floats, sizes: Floats) -> Floats:
        """Each row's log-likelihood where μ = y."""

    @abstractmethod
    def at_most(self, counts: Floats, mean: Floats, sizes: Floats) -> Floats:
        """The chance of no more than these counts, which are not negative."""

    @abstractmethod
    def above(self, counts: Floats, mean: Floats, sizes: Floats) -> Floats:
        pass

    def residuals(self, y: Floats, means: Means) -> Floats:
        return y - means.mean

    def quantile_residuals(self, y: Floats, mean: Floats, sizes: Floats, seed: int) -> Floats:
        """Dunn and Smyth (1996): the normal quantile of a seeded draw within each count's step of its distribution."""
        counts, mean = np.rint(y * sizes), mean.clip(0, self.highest)
        shares, fewer = np.random.default_rng(seed).random(len(y)), np.maximum(counts - 1, 0)
        below = (1 - shares) * np.where(counts, self.at_most(fewer, mean, sizes), 0)
        above = (1 - shares) * np.where(counts, self.above(fewer, mean, sizes), 1)
        below += shares * self.at_most(counts, mean, sizes)
        above += shares * self.above(counts, mean, sizes)
        return np.sign(above - below) * special.ndtri(np.minimum(below, above).clip(1e-300))


def _half_deviance(y: Floats, mean: Floats) -> Floats:
    """y·ln(y/μ) − (y − μ), without cancellation where the two are close."""
    gap = (y - mean) / mean
    return np.where(y > 0, y * np.log1p(np.maximum(gap, 1e-16 - 1)), 0) - (y - mean)


def _stirling(counts: Floats) -> Floats:
    return special.xlogy(counts, counts) - counts - special.gammaln(counts + 1)


class Poisson(Family):
    highest = np.inf

    def variance(self, means: Means) -> Floats:
        return means.mean

    def deviance(self, y: Floats, means: Means) -> Floats:
        return 2 * _half_deviance(y, means.mean)

    def kurtosis(self, means: Means) -> Floats:
        return 1 / means.mean

    def saturated(self, y: Floats, sizes: Floats) -> Floats:
        return _stirling(y * sizes)

    def at_most(self, counts: Floats, mean: Floats, sizes: Floats) -> Floats:
        return special.pdtr(counts, mean * sizes)

    def above(self, counts: Floats, mean: Floats, sizes: Floats) -> Floats:
        return special.pdtrc(counts, mean * sizes)


class Binomial(Family):
    highest = 1.0

    def variance(self, means: Means) -> Floats:
        return means.mean * means.complement

    def residuals(self, y: Floats, means: Means) -> Floats:
        return y * means.complement - (1 - y) * means.mean

    def deviance(self, y: Floats, means: Means) -> Floats:
        return 2 * (_half_deviance(y, means.mean) + _half_deviance(1 - y, means.complement))

    def kurtosis(self, means: Means) -> Floats:
        return 1 / self.variance(means) - 6

    def saturated(self, y: Floats, sizes: Floats) -> Floats:
        y, sizes = y[mixed := (y > 0) & (y < 1)], sizes[mixed]
        return _stirling(y * sizes) + _stirling((1 - y) * sizes) - _stirling(sizes)

    def at_most(self, counts: Floats, mean: Floats, sizes: Floats) -> Floats:
        return np.where(counts < np.rint(sizes), special.betainc(sizes - counts, counts + 1, 1 - mean), 1)

    def above(self, counts: Floats, mean: Floats, sizes: Floats) -> Floats:
        return np.where(counts < np.rint(sizes), special.betainc(counts + 1, sizes - counts, mean), 0)


class Bernoulli(Binomial):
    """One trial a row, where the deviance takes one logarithm for two."""

    def deviance(self, y: Floats, means: Means) -> Floats:
        return -2 * np.log(y * means.mean + (1 - y) * means.complement)


def family_of(frame: ModelFrame) -> Family:
    assert frame.spec.counted
    if not frame.spec.counted.is_bounded:
        return Poisson()
    return Bernoulli() if frame.sizes is None else Binomial()


def sizes_of(frame: ModelFrame) -> Floats:
    return np.broadcast_to(1.0, frame.size) if frame.sizes is None else frame.sizes
