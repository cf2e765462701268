"""The `response` check: least squares on a counted y, against the family that suits it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import structs

from ..config.rules import conflicts
from ..data.frame import ModelData
from ..errors import ReportError
from .diagnostics.alternatives import WIDTH_THAT_MATTERS, exceeds_band, judged
from .diagnostics.response import FamilyOffer
from .diagnostics.verdicts import Check, Remedy
from .fit import Fit, LinearizedFit
from .models.registry import GroupFits, fit_groups
from .unaveraging import unaveraged

MIN_SHIFT = 1e-6  # of a probability; less is what the search leaves


def add_response_checks(checks: Mapping[str | None, list[Check]], fitted: GroupFits, data: ModelData) -> None:
    """`checks` are each group's, or under None those of the one fit."""
    fits, frame = fitted.whole_fits, unaveraged(data).frame() if data.config.average else fitted.frame
    if not (offer := next(iter(fits.values())).estimator.family_offer(frame, list(fits.values()), data.dataset)):
        return
    found, (others, refusal) = offer.response, _refitted(data, offer.keys)
    for group, own in checks.items():
        other = others.get(group)
        remedy = _compared(fits[group], other, offer) if other else _by_hand(offer, refusal)
        # These follow from the response, and their own remedies cannot be combined with a family.
        symptoms = ["equal_variance", "normality", *(["linearity"] if remedy.kind == "link" else [])]
        symptoms += ["outliers"] if found.basis in ("binary", "coded") else []
        for check in (check for check in own if other and check.name in symptoms and check.verdict == "concern"):
            check.remedy = Remedy("after_response", changes_answer=remedy.changes_answer)
        own.append(Check("response", "concern", found.basis, remedy=remedy))


def _refitted(data: ModelData, keys: dict[str, Any]) -> tuple[dict[str | None, Fit], str]:
    """The fits, or why there are none."""
    config = structs.replace(data.config, compare=[], **keys)
    if not keys:
        return {}, ""
    if faults := list(conflicts(config, has_data=True)):
        return {}, faults[0].message
    try:
        return fit_groups(ModelData(data.dataset, config).on_rows(data.rows)).whole_fits, ""
    except ReportError as error:
        return {}, error.faults[0].message


def _by_hand(offer: FamilyOffer, refusal: str) -> Remedy:
    """What stands in the way, where there are no keys to paste."""
    found = offer.response
    if offer.keys:
        return Remedy("no_family", term=found.family, refusal=refusal)
    if found.family == "binomial":
        return Remedy("family_of_share" if found.count else "family_of_hidden_counts")
    return Remedy("family_of_log" if found.is_logged else "family_of_count", term=found.family)


def _compared(fit: Fit, other: Fit, offer: FamilyOffer) -> Remedy:
    """By the parameters if they keep their meaning, and otherwise by the fitted values and their errors."""
    found, keys = offer.response, offer.keys
    if offer.keeps_parameters and isinstance(other, LinearizedFit):
        return judged(Remedy("family", keys, term=found.family), fit, other)
    (mean, se), (share, share_se) = fit.mean_and_se(fit.frame.xs), other.mean_and_se(fit.frame.xs)
    scale = np.asarray(other.frame.sizes if found.basis == "out_of" and other.n == fit.n else found.scale)
    moves = np.abs(found.offset + scale * share - mean)
    widening = float(np.median(np.abs(np.log(np.abs(scale) * share_se / se))))
    is_impossible = (np.abs((mean - found.offset) / scale - 0.5) > 0.5).any()
    changes = bool(is_impossible or exceeds_band(moves, fit) or widening > np.log(WIDTH_THAT_MATTERS))
    shift = float(moves.max()) if moves.max() > MIN_SHIFT * abs(found.scale) else 0.0
    return Remedy("link", keys, changes, term=found.family, shift=shift)
