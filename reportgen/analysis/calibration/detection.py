"""Limits of detection and quantitation, by ICH Q2 or DIN 32645."""

import math

import numpy as np
from msgspec import Struct

from ...config.schema import DetectionKeys
from ..fit import Fit
from ..numerics.distributions import t_quantile
from ..numerics.linalg import centred_products


class Detection(Struct):
    method: str
    decision_limit: float = math.nan
    lod: float = math.nan
    loq: float = math.nan
    undefined_because: str | None = None  # weighted, curved, transformed or no_scatter


def detection_limits(fit: Fit, keys: DetectionKeys, is_on_own_scale: bool) -> Detection:
    slope = fit.model.constant_slope(fit)
    reasons = {
        "curved": slope is None,
        "weighted": fit.weights is not None,
        "transformed": not is_on_own_scale,
        "no_scatter": fit.is_exact or not slope,
    }
    if reason := next((reason for reason, applies in reasons.items() if applies), None):
        return Detection(keys.method, undefined_because=reason)
    spread = math.sqrt(fit.dispersion) / abs(slope or math.nan)
    if keys.method == "ich":
        return Detection("ich", math.nan, 3.3 * spread, 10 * spread)
    (mean,), sums = (
        centred_products(fit.frame.xs)
        if fit.model.has_intercept
        else ([0.0], fit.frame.xs[0][None] @ fit.frame.xs[0][:, None])
    )
    sxx, floor = float(sums[0, 0]), 1 + fit.model.has_intercept / fit.n
    decision = spread * t_quantile(1 - keys.alpha, fit.df) * math.sqrt(floor + mean**2 / sxx)
    # x² = k²(floor + (x − mean)²/Sxx), whose smaller positive root is the limit.
    k_squared = (3 * spread * t_quantile(1 - keys.alpha / 2, fit.df)) ** 2
    half_b, c = k_squared * mean / sxx, k_squared * (floor + mean**2 / sxx)
    root = half_b + float(np.sqrt(half_b**2 + (1 - k_squared / sxx) * c))
    return Detection("din32645", decision, 2 * decision, c / root if root > 0 else math.nan)
