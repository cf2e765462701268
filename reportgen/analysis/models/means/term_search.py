"""Terms to add to a linear model, or to drop from it, as remedies."""

import math
from itertools import combinations
from typing import Any

import numpy as np
from msgspec import structs

from ....breakdown import attempt
from ....config.reference import as_tree
from ....config.schema import MAX_DEGREE, ModelKeys
from ....data.frame import ModelFrame
from ....data.variables import Term
from ...diagnostics.alternatives import is_better, judged, larger_model
from ...diagnostics.remedies import as_written, thinned
from ...diagnostics.verdicts import Remedy
from ...fit import LinearizedFit

PARAMETER_COST = 6  # in deviance, which is about what a test at the 1% level asks


def score(fit: LinearizedFit) -> float:
    """Among fits of the same rows, the least is the best."""
    return math.log(fit.objective or 1e-300) * fit.n + PARAMETER_COST * fit.p


def larger_design(fit: LinearizedFit, basis: str) -> Remedy:
    """`basis` is the test that found the misfit."""
    term, intercept = _added_term(fit, basis), _with_intercept(fit)
    return intercept if intercept and not term.s < 0.9 * intercept.s else term


def _with_terms(fit: LinearizedFit, terms: list[Term], frame: ModelFrame | None = None) -> LinearizedFit:
    frame = frame or fit.frame
    return fit.refit(structs.replace(frame, spec=structs.replace(frame.spec, terms=terms)))


def _with_intercept(fit: LinearizedFit) -> Remedy | None:
    """A fit forced through zero looks bent when all that it lacks is an intercept."""
    if fit.config.model.intercept:
        return None
    model = structs.replace(fit.config.model, intercept=True)
    with attempt():
        other = fit.refit(model=model)
        if other.p > fit.p and is_better(other, fit):
            return larger_model(
                "intercept", {"model": as_tree(model) if model != ModelKeys() else "linear"}, other, fit
            )
    return None


def _added_term(fit: LinearizedFit, basis: str) -> Remedy:
    spec, terms = fit.frame.spec, fit.frame.spec.terms
    thin = thinned(fit.frame)
    trials = []
    for added in _candidate_terms(fit):
        with attempt():
            other = _with_terms(fit, terms + added, thin)
            if other.df > 1 or len(added) == 1:
                trials.append((score(other), added))
    with attempt():
        added = min(trials, key=lambda trial: trial[0])[1]
        other = _with_terms(fit, terms + added)
        if is_better(other, fit):
            power = added[-1].powers[0][1]
            is_polynomial = len(spec.predictors) == len(fit.config.x) == 1
            keys: dict[str, Any] = (
                {"model": structs.replace(fit.config.model, degree=power)}
                if is_polynomial
                else {"x": [*fit.config.x, *(each.name for each in added)]}
            )
            kind = "product" if len(added[-1].powers) > 1 else {2: "square", 3: "cube"}.get(power, "power")
            return larger_model(kind, keys, other, fit, added[-1].name)
    can_average = basis == "lack_of_fit" and len(spec.inputs) == 1 and len(np.unique(thin.xs[0])) > fit.p
    return Remedy("no_term", {"average": next(iter(spec.inputs.values())).name} if can_average else {})


def _candidate_terms(fit: LinearizedFit) -> list[list[Term]]:
    predictors, terms = fit.frame.spec.predictors, fit.frame.spec.terms
    candidates = []
    for at, each in enumerate(predictors[:30]):
        degree = max(term.powers[0][1] for term in terms if len(term.powers) == 1 and term.powers[0][0] == at)
        powers = [
            Term(f"{as_written(each)}^{power}", ((at, power),))
            for power in (degree + 1, degree + 2)
            if power <= MAX_DEGREE
        ]
        candidates += (
            []
            if each.levels
            else [powers[:count] for count in range(1, len(powers) + 1)][: 2 if len(predictors) < 4 else 1]
        )
    for (a, first), (b, second) in combinations(enumerate(predictors[:8]), 2):
        candidates.append([Term(f"{as_written(first)} * {as_written(second)}", ((a, 1), (b, 1)))])
    return candidates


def without_term(fit: LinearizedFit, suspects: list[str]) -> Remedy | None:
    terms = fit.frame.spec.terms
    for name in suspects:
        dropped = next(term for term in terms if term.name == name)
        factors = {at for at, _ in dropped.powers}
        is_needed = dropped.powers == ((min(factors), 1),) and any(
            term is not dropped and factors & {at for at, _ in term.powers} for term in terms
        )
        if not is_needed:
            other = _with_terms(fit, [term for term in terms if term is not dropped])
            remedy = Remedy("without_term", {"x": [text for text in fit.config.x if text != name]}, term=name)
            return judged(remedy, fit, other)
    return None
