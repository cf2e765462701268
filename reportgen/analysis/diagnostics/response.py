"""The Response check finds a counted y that is fitted as a measurement, and tries the family that suits it."""

from typing import Any

import numpy as np
from msgspec import Struct, structs

from ...config.rules import conflicts
from ...config.schema import ModelKeys
from ...data.model_data import ModelData
from ...errors import ReportError
from ..fit import Fit
from ..models.registry import fit_groups
from .counted import CountedResponse, counted_response
from .evidence import Evidence
from .remedies import WIDTH_THAT_MATTERS, exceeds_band, judged, unaveraged
from .verdicts import Advice, Check, OtherFamily, Remedy

MIN_SHIFT = 1e-6  # of a probability; a smaller shift is only the solver's tolerance


class FamilyOffer(Struct):
    response: CountedResponse
    keys: dict[str, Any]
    fits: dict[str | None, Fit]  # in that family, by group
    refusal: str  # why the family could not be fitted with those keys


def response_check(evidence: Evidence) -> Check | None:
    if not (offer := evidence.once(_family_offer, for_all_groups=True)):
        return None
    other = offer.fits.get(evidence.result.group)
    remedy = _compared(evidence.fit, other, offer) if other else _by_hand(offer)
    return Check("response", "concern", offer.response.basis, remedy=remedy)


def _family_offer(evidence: Evidence) -> FamilyOffer | None:
    """Look at the rows of all the groups together, and fit the family if they seem to be counted."""
    fitted, data = evidence.around.fitted, evidence.around.fitted.data
    frame = unaveraged(data).frame() if data.config.average else fitted.frame
    if not (found := counted_response(frame, list(fitted.whole_fits.values()), data.dataset)):
        return None
    keys = _family_keys(found, evidence.fit)
    return FamilyOffer(found, keys, *_refitted(data, keys))


def _refitted(data: ModelData, keys: dict[str, Any]) -> tuple[dict[str | None, Fit], str]:
    """Fit the groups with these keys replaced. Return the fits, or no fits and the reason for the refusal."""
    config = structs.replace(data.config, compare=[], **keys)
    if not keys:
        return {}, ""
    if faults := list(conflicts(config, has_data=True)):
        return {}, faults[0].message
    try:
        return fit_groups(ModelData(data.dataset, config).on_rows(data.rows)).whole_fits, ""
    except ReportError as error:
        return {}, error.faults[0].message


def _by_hand(offer: FamilyOffer) -> Remedy:
    """Return advice on changing the family by hand, for when no fit in that family could be made."""
    found = offer.response
    if offer.keys:
        return Advice(reason="no_family", family=found.family, refusal=offer.refusal)
    if found.family == "binomial":
        return Advice(reason="family_of_share" if found.count else "family_of_hidden_counts")
    return Advice(reason="family_of_log" if found.is_logged else "family_of_count", family=found.family)


def _compared(fit: Fit, other: Fit, offer: FamilyOffer) -> Remedy:
    """Compare the two families' fits by their parameters if those keep their meaning, or else by fitted values."""
    found = offer.response
    is_logistic = found.family == "binomial" and fit.model.is_linear
    keeps_parameters = not is_logistic and found.scale == 1 and not found.offset
    superseded = ["equal_variance", "normality", *([] if keeps_parameters else ["linearity"])]
    superseded += ["outliers"] if found.basis in ("binary", "coded") else []
    remedy = OtherFamily(family=found.family, keys=offer.keys, keeps_parameters=keeps_parameters, supersedes=superseded)
    if keeps_parameters:
        return judged(remedy, fit, other)
    (mean, se), (share, share_se) = fit.mean_and_se(fit.frame.xs), other.mean_and_se(fit.frame.xs)
    scale = np.asarray(other.frame.sizes if found.basis == "out_of" and other.n == fit.n else found.scale)
    moves = np.abs(found.offset + scale * share - mean)
    widening = float(np.median(np.abs(np.log(np.abs(scale) * share_se / se))))
    is_impossible = (np.abs((mean - found.offset) / scale - 0.5) > 0.5).any()
    changes = bool(is_impossible or exceeds_band(moves, fit) or widening > np.log(WIDTH_THAT_MATTERS))
    shift = float(moves.max()) if moves.max() > MIN_SHIFT * abs(found.scale) else 0.0
    return structs.replace(remedy, changes_answer=changes, shift=shift, tried=other)


def _family_keys(found: CountedResponse, fit: Fit) -> dict[str, Any]:
    """Return the keys that switch to the family, or none if y or the config's numbers cannot be carried over."""
    config, model, is_linear = fit.config, fit.config.model, fit.model.is_linear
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
    return keys | {
        key: value for key, value in defaults.items() if getattr(config, key) not in (value, "rescaled", None)
    }
