"""The Parameters check: whether the data pin down what is reported."""

from itertools import compress

from ..derived.profiling import without_bounds
from ..fit import Fit
from ..inference.parameters import Parameter
from ..numerics.levenberg_marquardt import Bounds
from .verdicts import Check

MAX_CUT = 2.5  # times as wide without the bounds; one bound alone halves a symmetric interval at most
FLAT_ABOVE = 0.05  # the p of the test against a constant


def identifiability_check(fit: Fit, printed: list[Parameter], profiles: list[Parameter]) -> Check:
    """Its subjects are the parameters whose interval stops at a bound."""
    test, bounds = fit.estimator.against_a_constant(fit), fit.model.bounds or Bounds.none(fit.p)
    is_on_bound = (fit.theta <= bounds.lower) | (fit.theta >= bounds.upper)
    stopped = [
        each
        for each, lower, upper in zip(profiles, *bounds)
        if not each.is_open and min(each.lower - lower, upper - each.upper) <= 1e-3 * (each.upper - each.lower)
    ]
    freed = without_bounds(fit, stopped) if stopped and not is_on_bound.any() else []
    doubts = {
        "flat": fit.model.names if test and not test.p_value * fit.model.looks(fit.frame) < FLAT_ABOVE else [],
        "flat_group": [group for group, p in fit.model.group_trends(fit).items() if not p < FLAT_ABOVE],
        "open": [each.name for each in profiles if each.is_open],
        "outside": fit.model.outside_the_data(fit),
        "bound": list(compress(fit.model.names, is_on_bound)),
        "closed_by_bound": [
            each.name
            for each, cut in zip(freed, stopped)
            if each.upper - each.lower > MAX_CUT * (cut.upper - cut.lower)
        ],
        "symmetric": [
            own.name
            for own, each in zip(printed, profiles)
            if each.is_lopsided and not each.is_open and each.excludes_zero and not own.excludes_zero
        ],
    }
    check = Check("identifiability", "ok", subjects=[each.name for each in stopped], size=len(stopped))
    for basis, names in doubts.items():
        check.add_doubt(basis, names)
    for basis in fit.estimator.doubts(fit):
        check.add_doubt(basis, fit.model.names)
    return check
