"""The family, and its keys, for a counted response that is fitted as a measurement."""

from collections.abc import Sequence
from typing import Any

from msgspec import structs

from ...config.schema import Config, ModelKeys
from ...data.dataset import Dataset
from ...data.frame import ModelFrame
from ..diagnostics.response import CountedResponse, FamilyOffer, counted_response
from ..fit import Fit


def family_offer(frame: ModelFrame, fits: Sequence[Fit], dataset: Dataset) -> FamilyOffer | None:
    if not (found := counted_response(frame, fits, dataset)):
        return None
    config = fits[0].config
    is_logistic = found.family == "binomial" and config.model.type == "linear"
    return FamilyOffer(found, _family_keys(found, config), not is_logistic and found.scale == 1 and not found.offset)


def _family_keys(found: CountedResponse, config: Config) -> dict[str, Any]:
    """Empty if numbers in the config are on a scale that the family would not keep."""
    model, is_linear = config.model, config.model.type == "linear"
    has_levels = any(each.x_at is not None for each in config.derived.values())
    is_rescaled = found.is_logged or found.scale != 1 or found.offset
    if not found.count or (is_rescaled and (has_levels or model.start or model.fixed or model.bounds)):
        return {}
    if found.is_logged and not is_linear:
        return {}
    changes: dict[str, Any] = {
        "family": found.family,
        "method": ModelKeys().method,
        "exposure" if found.family == "poisson" else "trials": found.size,
    }
    if found.family == "poisson" and is_linear and not found.is_logged:
        changes["link"] = "identity"
    if found.family == "binomial" and is_linear:  # on the link's scale, a line through zero starts at one half
        changes["intercept"] = True
    keys: dict[str, Any] = {"model": structs.replace(model, **changes)}
    if (found.size and found.basis != "out_of") or found.is_logged or found.basis == "coded":
        keys["y"] = found.count
    defaults = {"weights": "", "average": "", "standard_errors": "classical"}
    return keys | {key: value for key, value in defaults.items() if getattr(config, key) not in (value, "rescaled")}
