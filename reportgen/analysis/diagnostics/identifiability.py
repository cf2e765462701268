"""The Parameters check: whether the data pin down what is reported."""

from itertools import compress

from ..fit import Fit
from ..numerics.levenberg_marquardt import Bounds
from .verdicts import Check

FLAT_ABOVE = 0.05  # the p of the test against a constant


def identifiability_check(fit: Fit, open_names: list[str]) -> Check:
    """`open_names` are the parameters whose profile interval has an end that never closes."""
    test, bounds = fit.estimator.against_a_constant(fit), fit.model.bounds or Bounds.none(fit.p)
    is_on_bound = (fit.theta <= bounds.lower) | (fit.theta >= bounds.upper)
    doubts = {
        "flat": fit.model.names if test and not test.p_value < FLAT_ABOVE else [],
        "open": open_names,
        "outside": fit.model.outside_the_data(fit),
        "bound": list(compress(fit.model.names, is_on_bound)),
    }
    check = Check("identifiability", "ok")
    for basis, names in doubts.items():
        check.add_doubt(basis, names)
    for basis in fit.estimator.doubts(fit):
        check.add_doubt(basis, fit.model.names)
    return check
