"""The checks share these remedies, and these ways to tell whether another fit changes the answer."""

import math
from typing import Any, Literal, TypeVar

import numpy as np
from msgspec import structs

from ...arrays import Floats, Ints
from ...breakdown import attempt
from ...config.schema import ColumnKeys, Config, Exclusion
from ...data.frame import AVERAGED, ModelFrame
from ...data.model_data import ModelData
from ...data.plate import WELL, names_wells
from ...data.variables import Variable
from ...expressions.syntax import Name, as_name
from ...expressions.units import Unit
from ..fit import Fit, LinearizedFit, turned_towards
from ..inference.estimates import Parameter
from ..inference.parameters import parameters_of
from ..inference.prediction import band
from ..inference.sandwich import with_standard_errors
from ..models.registry import refit_as
from ..numerics.distributions import f_test
from .verdicts import Advice, OtherErrors, OtherShape, Refit, Remedy, WithoutRows

WIDTH_THAT_MATTERS = 1.25
MIN_MOVE = 0.25  # a change in significance counts only with this share of a move that matters by itself
MAX_ROWS_EXCLUDED = 10
ROWS_TO_CHOOSE_ON = 2000  # a search among remedies thins the rows to about this many
R = TypeVar("R", bound=Refit)


def judged(remedy: R, fit: Fit, other: Fit, ignoring: str = "") -> R:
    """Fill in whether `other` changes the answer: an estimate by its se, an interval by a quarter, or a sign."""
    if fit.model.names == other.model.names:
        other = structs.replace(other, estimates=turned_towards(other.model, other.estimates, fit.estimates))
    after = {each.name: each for each in parameters_of(other)}
    if "slope" in after and len(other.frame.spec.terms) < len(fit.frame.spec.terms):
        after[other.frame.spec.terms[0].name] = after["slope"]
    elif len(other.frame.spec.terms) > len(fit.frame.spec.terms) and fit.model.is_line:
        after["slope"] = after[fit.frame.spec.terms[0].name]
    after.pop(ignoring, None)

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
        remedy.moves_estimates = any(
            abs(after[each.name].estimate - each.estimate) > min(each.se, after[each.name].se) for each in shared
        )
    remedy.s, remedy.tried = other.s, other
    return remedy


def other_shape(remedy: OtherShape, fit: Fit, other: Fit) -> OtherShape:
    """Return the remedy with how far its fit moves the fitted values. The answer changes if they leave the band."""
    moves = np.abs(fit.residuals - other.residuals)
    # A misfit widens the very band that it is held against.
    widening = 1 if fit.covariance.kind == "known" or not other.df else max(fit.s / max(other.s, 1e-9 * fit.s), 1)
    return structs.replace(
        remedy, changes_answer=exceeds_band(moves * widening, fit), s=other.s, tried=other, shift=float(moves.max())
    )


def is_better(larger: Fit, fit: Fit) -> bool:
    if not larger.df:  # only counts are fitted so, and their variance is known
        return f_test(fit.objective - larger.objective, larger.p - fit.p, 1.0, larger.covariance.max_df).p_value < 0.05
    return (
        larger.is_exact
        or f_test(fit.objective - larger.objective, larger.p - fit.p, larger.objective / larger.df, larger.df).p_value
        < 0.05
    )


def exceeds_band(moves: Floats, fit: Fit) -> bool:
    """Return whether the fitted value that moves most leaves its confidence interval."""
    row = int(np.argmax(moves))
    there = band(fit, [x[[row]] for x in fit.frame.xs], {})
    return bool(moves[row] > there.mean_upper[0] - there.estimate[0])


def allowed_for() -> Remedy:
    return Advice(reason="allowed_for", changes_answer=False, is_cure=True)


def other_errors(fit: LinearizedFit, kind: str) -> OtherErrors:
    """Offer errors that allow for a fault. That cures it, though the residuals stay as they are."""
    remedy = OtherErrors(kind=kind, keys={"standard_errors": kind}, is_cure=True)
    return structs.replace(judged(remedy, fit, with_standard_errors(fit, kind)), tried=None)


def rescaling(fit: LinearizedFit) -> Remedy:
    """Offer to rescale the errors by the observed scatter, unless they already follow it."""
    return other_errors(fit, "rescaled") if fit.covariance.kind == "known" else allowed_for()


def without_scatter(remedy: Remedy | None) -> Remedy | None:
    """Return the remedy without its s, for a fit that has no s to compare with it."""
    return remedy and structs.replace(remedy, s=math.nan)


def as_written(variable: Variable) -> str:
    return as_name(variable.name.strip("`")) if variable.is_bare else f"({variable.name})"


def needs_its_predictors(config: Config) -> bool:
    """Return whether the config reads the fit at values of x, or reads x off it."""
    return bool(config.calibration or config.predict or any(each.x_at is not None for each in config.derived.values()))


def subject_keys(config: Config, column: str, is_averaged: bool = False) -> dict[str, Any]:
    """Return the keys that make this column the subject, and clear those that `subject` refuses."""
    keys = {"subject": column} | ({"average": ""} if is_averaged else {})
    return keys | ({} if config.standard_errors in (None, "classical") else {"standard_errors": "classical"})


def by_subject(fit: LinearizedFit, codes: Ints, name: str) -> LinearizedFit:
    """Fit again as `subject` would, with these codes for the rows' subjects. A row with a code of −1 has none."""
    subject = Variable(name, name, Unit(), Name(name))
    frame = structs.replace(fit.frame, subjects=codes, spec=structs.replace(fit.frame.spec, subject=subject))
    return refit_as(fit, frame.take(np.flatnonzero(codes >= 0)), standard_errors="classical")


def typed_as(config: Config, name: str, kind: Literal["category", "ignore"]) -> dict[str, Any]:
    """Return the key that gives a column this type, and keeps what the config says of the others."""
    return {"columns": config.columns | {name: structs.replace(config.columns.get(name, ColumnKeys()), type=kind)}}


def thinned(frame: ModelFrame) -> ModelFrame:
    step = 1 if frame.clusters else frame.size // ROWS_TO_CHOOSE_ON  # its levels would lose their replicates
    return frame.take(slice(None, None, step)) if step > 1 else frame


def fit_of_means(fit: LinearizedFit) -> LinearizedFit:
    """Fit the mean of y at each distinct value of the only predictor, as if it were one reading."""
    _, first, codes = np.unique(fit.frame.xs[0], return_index=True, return_inverse=True)
    return fit.refit(structs.replace(fit.frame.take(first), y=np.bincount(codes, fit.frame.y) / np.bincount(codes)))


def without_rows(fit: Fit, rows: list[int], is_pattern: bool) -> Remedy:
    other = None
    with attempt():
        other = fit.refit_without(rows)
    if other is None or other.p < fit.p:  # a category's level may go with its only row
        return Advice(reason="rests_on_rows", changes_answer=True)
    keys = _leaving_out(fit.frame, fit.config, rows, is_pattern) if len(rows) <= MAX_ROWS_EXCLUDED else {}
    return judged(WithoutRows(keys=keys), fit, other)


def _leaving_out(frame: ModelFrame, config: Config, rows: list[int], is_pattern: bool) -> dict[str, Any]:
    if average := frame.spec.average:
        keys = frame.values[AVERAGED][rows]
        tests = [
            f'{as_written(average)} != "{average.levels[int(key)]}"'
            if average.levels
            else f"{as_written(average)} != {float(key)!r}"
            for key in keys
        ]
        if frame.spec.group and frame.groups is not None:
            tests = [
                f'({test} or {as_written(frame.spec.group)} != "{frame.spec.group.levels[frame.groups[0]]}")'
                for test in tests
            ]
        return _narrowed(config, tests)
    if is_pattern or frame.bins or frame.spec.frequency:
        return {}  # a line would reach other files or observations too, and a bin has none
    ids = list(map(frame.row_id, sorted(rows)))
    if frame.wells is not None and not names_wells(config):  # an id may stand for several wells
        tests = [f'{WELL} != "{well}"' for well in dict.fromkeys(each.well for each in ids)]
        return _narrowed(config, tests)
    added = [
        Exclusion(line=None if each.well else each.line, id=each.well, series=each.series, reason="say why")
        for each in ids
    ]
    return {"exclude": [*config.exclude, *added]}


def _narrowed(config: Config, tests: list[str]) -> dict[str, Any]:
    """Return the key that fits only the rows which pass these tests too. A calibration keeps its samples."""
    stated = config.calibration.standards if config.calibration else config.where
    condition = " and ".join([f"({stated})", *tests] if stated else tests)
    if config.calibration:
        return {"calibration": structs.replace(config.calibration, standards=condition)}
    return {"where": condition}


def unaveraged(data: ModelData) -> ModelData:
    """Return the same model on the same readings, without `average`."""
    return ModelData(data.dataset, structs.replace(data.config, average="")).on_rows(data.rows)
