"""Whether another fit changes the answer."""

import math
from typing import Any

import numpy as np
from msgspec import structs

from ...arrays import Floats
from ..fit import Fit, LinearizedFit
from ..inference.parameters import Parameter, parameters_of
from ..inference.prediction import band
from ..numerics.distributions import f_test
from .verdicts import Remedy

WIDTH_THAT_MATTERS = 1.25
MIN_MOVE = 0.25  # of what would matter alone, for a sign won or lost to count


def judged(remedy: Remedy, fit: Fit, other: Fit) -> Remedy:
    """The answer changes if an estimate moves by its se, an interval by a quarter, or a sign is won or lost."""
    if fit.model.names == other.model.names:
        other = structs.replace(other, estimates=other.model.turned_towards(other.estimates, fit.estimates))
    after = {each.name: each for each in parameters_of(other)}
    if "slope" in after and len(other.frame.spec.terms) < len(fit.frame.spec.terms):
        after[other.frame.spec.terms[0].name] = after["slope"]

    def change(before: Parameter) -> tuple[bool, bool, float]:
        new = after[before.name]
        widths = sorted([before.upper - before.lower, new.upper - new.lower])
        widening = (
            math.log(widths[1] / widths[0]) / math.log(WIDTH_THAT_MATTERS)
            if widths[0]
            else math.inf
            if widths[1]
            else 0
        )
        size = max(
            abs(new.estimate - before.estimate) / (before.se or math.inf), 0 if math.isnan(widening) else widening
        )
        is_effect = before.name != "intercept"
        turns = is_effect and before.excludes_zero != new.excludes_zero and size > MIN_MOVE
        return size > 1 or turns, is_effect, size

    if shared := [each for each in parameters_of(fit) if each.name in after]:
        remedy.before = max(shared, key=change)
        remedy.after, remedy.changes_answer = after[remedy.before.name], change(remedy.before)[0]
    remedy.s = other.s
    return remedy


def larger_model(kind: str, keys: dict[str, Any], other: LinearizedFit, fit: Fit, term: str = "") -> Remedy:
    moves = np.abs(fit.residuals - other.residuals)
    return Remedy(kind, keys, exceeds_band(moves, fit), term=term, s=other.s, shift=float(moves.max()))


def is_better(larger: Fit, fit: Fit) -> bool:
    if not larger.df:  # only counts are fitted so, and their variance is known
        return f_test(fit.objective - larger.objective, larger.p - fit.p, 1.0, larger.test_df).p_value < 0.05
    return (
        larger.is_exact
        or f_test(fit.objective - larger.objective, larger.p - fit.p, larger.objective / larger.df, larger.df).p_value
        < 0.05
    )


def exceeds_band(moves: Floats, fit: Fit) -> bool:
    """Whether the fitted value that moves most leaves its confidence interval."""
    row = int(np.argmax(moves))
    there = band(fit, [x[[row]] for x in fit.frame.xs], {})
    return bool(moves[row] > there.mean_upper[0] - there.estimate[0])
