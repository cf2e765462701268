"""The `response` check: least squares on a counted y, against the family that suits it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import structs

from ...config.rules import conflicts
from ...config.schema import Config
from ...data.frame import ModelData
from ...errors import ReportError
from ..diagnostics.alternatives import WIDTH_THAT_MATTERS, exceeds_band, judged
from ..diagnostics.response import CountedResponse, counted_response
from ..diagnostics.verdicts import Check, Remedy
from ..fit import Fit, LinearizedFit
from .registry import GroupFits, fit_groups


def add_response_checks(checks: Mapping[str | None, list[Check]], fitted: GroupFits, data: ModelData) -> None:
    """`checks` are each group's, or under None those of the one fit."""
    config, fits = data.config, _whole_fits(fitted)
    if config.model.family != "normal":
        return
    if not (found := counted_response(fitted.frame, list(fits.values()), data.dataset)):
        return
    keys = _family_keys(found, config)
    others = _refitted(data, keys)
    for group, own in checks.items():
        other = others.get(group)
        remedy = _compared(fits[group], other, found, keys) if other else Remedy("no_family", term=found.family)
        # These follow from the response, and their own remedies cannot be combined with a family.
        symptoms = ["equal_variance", "normality", *(["linearity"] if remedy.kind == "link" else [])]
        symptoms += ["outliers"] if found.basis == "binary" else []
        for check in (check for check in own if other and check.name in symptoms and check.verdict == "concern"):
            check.remedy = Remedy("after_response", changes_answer=remedy.changes_answer)
        own.append(Check("response", "concern", found.basis, remedy=remedy))


def _whole_fits(fitted: GroupFits) -> dict[str | None, Fit]:
    return {None: fitted.joint} if fitted.joint else fitted.fits


def _family_keys(found: CountedResponse, config: Config) -> dict[str, Any]:
    """Empty if numbers in the config are on a scale that the family would not keep."""
    model, is_linear = config.model, config.model.type == "linear"
    has_levels = any(each.x_at is not None for each in config.derived.values())
    is_rescaled = found.is_logged or found.scale != 1
    if not found.count or (is_rescaled and (has_levels or model.start or model.fixed or model.bounds)):
        return {}
    if found.is_logged and not is_linear:
        return {}
    changes: dict[str, Any] = {
        "family": found.family,
        "exposure" if found.family == "poisson" else "trials": found.size,
    }
    if found.family == "poisson" and is_linear and not found.is_logged:
        changes["link"] = "identity"
    keys: dict[str, Any] = {"model": structs.replace(model, method="least-squares", **changes)}
    if found.size or found.is_logged:
        keys["y"] = found.count
    defaults = {"weights": "", "standard_errors": "classical"}
    return keys | {key: value for key, value in defaults.items() if getattr(config, key) not in (value, "rescaled")}


def _refitted(data: ModelData, keys: dict[str, Any]) -> dict[str | None, Fit]:
    config = structs.replace(data.config, compare=[], **keys)
    if not keys or any(conflicts(config, has_data=True)):
        return {}
    try:
        return _whole_fits(fit_groups(ModelData(data.dataset, config).on_rows(data.rows)))
    except ReportError:
        return {}


def _compared(fit: Fit, other: Fit, found: CountedResponse, keys: dict[str, Any]) -> Remedy:
    """By the parameters if they keep their meaning, and otherwise by the fitted values and their errors."""
    is_logistic = found.family == "binomial" and fit.config.model.type == "linear"
    if not is_logistic and found.scale == 1 and isinstance(other, LinearizedFit):
        return judged(Remedy("family", keys, term=found.family), fit, other)
    (mean, se), (share, share_se) = fit.mean_and_se(fit.frame.xs), other.mean_and_se(other.frame.xs)
    moves = np.abs(found.offset + found.scale * share - mean)
    widening = float(np.median(np.abs(np.log(abs(found.scale) * share_se / se))))
    is_impossible = mean.min() < 0 or mean.max() > abs(found.scale)
    changes = bool(is_impossible or exceeds_band(moves, fit) or widening > np.log(WIDTH_THAT_MATTERS))
    return Remedy("link", keys, changes, term=found.family, shift=float(moves.max()))
