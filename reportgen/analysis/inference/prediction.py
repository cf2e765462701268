"""Predict the fit's mean and a new observation, with their intervals, at any values of the predictors."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats, Mask
from ...config.convert import number
from ...data.dataset import Dataset
from ...data.frame import ModelFrame
from ...data.model_data import error_bars
from ...data.scope import FITTED_VALUE
from ...data.variables import Variable
from ...errors import ReportError, at_key, suggestion
from ...expressions.evaluate import evaluate, solve_for
from ...expressions.syntax import Call, mentions, names, walk
from ...text import listing, quoted
from ..fit import Fit
from ..numerics.linalg import norms
from .estimates import BackTransformed, Prediction


class PredictionBand(NamedTuple):
    estimate: Floats
    se: Floats
    mean_lower: Floats
    mean_upper: Floats
    new_lower: Floats
    new_upper: Floats


def solved_column(
    variable: Variable, behind: Mapping[str, Variable], result: Any, values: Mapping[str, Any], frame: ModelFrame
) -> tuple[str, Any] | None:
    """Solve variable = `result` for the one column that `values` lacks, and return its name and value, or None."""
    open_names = [name for name in behind if name not in values]
    if len(open_names) != 1:
        return None
    (name,) = open_names
    solved = solve_for(variable.expression, name, result, frame.constants | dict(values))
    if solved is None or variable.is_bare:
        return None if solved is None else (name, solved)
    # An even power or a sine has other solutions, so this one must give the data back.
    probe = {each: frame.values[each][:: frame.size // 50 + 1] for each in behind}
    back: Any = solve_for(
        variable.expression, name, evaluate(variable.expression, frame.constants | probe), frame.constants | probe
    )
    return (name, solved) if np.allclose(back, probe[name], rtol=1e-6, atol=1e-9 * np.abs(probe[name]).max()) else None


def new_variance(fit: Fit, inputs: Mapping[str, Any], y: Any) -> Floats:
    """Return the variance of a new row with these column values and this y, or NaN if its weight cannot be known."""
    frame, spec, variance = fit.frame, fit.frame.spec, fit.covariance.new_row_variance
    if not fit.is_weighted:
        return np.full(np.shape(y), variance) + fit.shared_variance(inputs)
    raw_y = solved_column(spec.response, spec.outputs, y, inputs, frame)
    values = frame.constants | dict(inputs) | dict([raw_y] if raw_y else []) | {FITTED_VALUE: y}
    try:
        if spec.weights:
            share = 1 / evaluate(spec.weights, values)
        else:
            share = sum(bars.y**2 for bars in error_bars(spec, values, len(y), of_y_only=True))
    except KeyError:
        share = np.nan
    share = np.broadcast_to(np.where((share > 0) & np.isfinite(share), share, np.nan), np.shape(y))
    return variance * share + fit.shared_variance(inputs)


def axis_inputs(frame: ModelFrame, positions: Any) -> dict[str, Any]:
    """Return the x column's values at these positions on the axis, by name; or nothing if they cannot be found."""
    axis = frame.spec.axis
    solved = axis and solved_column(axis, frame.spec.inputs, positions, {}, frame)
    return dict([solved] if solved else [])


def band(fit: Fit, xs: Sequence[Floats], inputs: Mapping[str, Any]) -> PredictionBand:
    """Return the mean and a new row's interval at these predictors. `inputs` are the columns behind them, if known."""
    mean, loadings = fit.mean_and_loadings(xs)
    se, df = norms(loadings.T, axis=0), fit.covariance.df(loadings)
    reach = fit.covariance.prediction_half_width(se, df, new_variance(fit, inputs, mean), fit.config.confidence)
    return PredictionBand(mean, se, *fit.estimator.mean_interval(fit, xs, mean, se, df), mean - reach, mean + reach)


def axis_band(fit: Fit, positions: Floats) -> PredictionBand:
    return band(fit, fit.frame.along_axis(positions), axis_inputs(fit.frame, positions))


def predictions_of(fit: Fit, dataset: Dataset) -> list[Prediction]:
    found = []
    for index, point in enumerate(fit.config.predict):
        with at_key("predict", index):
            inputs, at = _inputs(point, fit, dataset)
            found.append(structs.replace(_single(predicted(fit, inputs)), at=at))
            if not np.isfinite(found[-1].estimate) and not fit.is_separated:
                raise ReportError("The model has no finite value there.")
    return found


def predicted(fit: Fit, given: Mapping[str, Floats]) -> Prediction:
    """Predict at many points at once, given the columns' values there."""
    spec, inputs = fit.frame.spec, dict(given)
    for name, each in spec.inputs.items():
        try:
            inputs[name] = np.atleast_1d(evaluate(each.expression, fit.frame.constants | inputs))
        except KeyError:
            lacking = listing(each.name for name, each in spec.inputs.items() if name not in inputs)
            raise ReportError(f"This needs a value for {lacking}.") from None
    xs = fit.frame.predictors_at(inputs)
    values = band(fit, xs, inputs)
    if (exposure := _exposure_at(fit.frame, inputs)) is not None:
        values = PredictionBand(*(each * exposure for each in values))
    on_axis = xs[0] if len(xs) == 1 else inputs[next(iter(spec.inputs))]
    columns: dict[str, Any] = values._asdict() | {
        "extrapolated": are_extrapolated(fit, xs),
        "original_scale": _back_transformed(fit, values, inputs),
        "position": on_axis if spec.axis and exposure is None else None,
        "exposure": exposure,
    }
    return fit.estimator.complete_prediction(fit, Prediction(at=None, **columns))


def _single(part: Any) -> Any:
    if isinstance(part, Struct):
        return type(part)(**{name: _single(each) for name, each in structs.asdict(part).items()})
    return part.item() if isinstance(part, np.ndarray) else part


def _inputs(point: str | dict[str, str], fit: Fit, dataset: Dataset) -> tuple[dict[str, Floats], Any]:
    needed = fit.frame.spec.inputs
    example = ", ".join(f"{each.name}: …" for each in needed.values())
    if isinstance(point, str) and len(needed) > 1:
        raise ReportError(f"The model uses several columns, so give each a value: {{{example}}}.")
    inputs, shown = {}, {}
    for key, text in ({next(iter(needed)): point} if isinstance(point, str) else point).items():
        if not (column := dataset.scope.column(key)):
            raise ReportError(f"There is no column {quoted(key)}.{suggestion(key, needed, 'predictors')}")
        value, shown[key] = value_of(text, needed.get(column.name), fit)
        inputs[column.name] = np.array([value])
    return inputs, next(iter(shown.values())) if isinstance(point, str) else shown


def value_of(text: str, variable: Variable | None, fit: Fit) -> tuple[float, float | str]:
    column = variable and variable.column
    if variable and column and variable.levels:
        level = column.level(text)
        if level not in fit.model.levels[fit.frame.spec.predictors.index(variable)]:
            raise ReportError(f"No fitted row has {variable.name} = {text}.")
        return level, variable.levels[level]
    if column and column.kind in ("date", "clock") and (":" in text or "-" in text[1:]):
        if np.isnan(value := column.reading(text)):
            raise ReportError(f"Write {quoted(text)} as {'2024-03-01' if column.kind == 'date' else 'h:mm:ss'}.")
        return value, text
    return number(text), number(text)


def _back_transformed(fit: Fit, values: PredictionBand, inputs: Mapping[str, Floats]) -> BackTransformed | None:
    spec = fit.frame.spec
    scaled = np.array([values.estimate, values.mean_lower, values.mean_upper, values.new_lower, values.new_upper])
    if not spec.is_y_transformed or not (
        solved := solved_column(spec.response, spec.outputs, scaled, inputs, fit.frame)
    ):
        return None
    name, raw = solved
    step = np.where(values.estimate, np.abs(values.estimate) * 1e-6, 1e-9)
    near = solve_for(
        spec.response.expression, name, values.estimate + np.array([-step, step]), fit.frame.constants | dict(inputs)
    )
    is_falling = near is not None and near[1] < near[0]
    # Across a pole, as of 1/y at zero, an end comes back on the wrong side: there is no limit.
    sides = np.array([[0], [-1], [1], [-1], [1]]) * np.where(is_falling, -1, 1)
    raw = np.where((raw - raw[0]) * sides >= 0, raw, np.nan)
    ordered = np.where(is_falling, raw[[0, 2, 1, 4, 3]], raw)
    return BackTransformed(name, "mean" if _is_linear(spec.response, name) else "median", *ordered)


def _is_linear(variable: Variable, name: str) -> bool:
    uses = partial(mentions, name=name, into_definitions=False)
    calls = [node for node in walk(variable.expression, False) if isinstance(node, Call) and uses(node)]
    return all(
        node.operation in ("+", "-", "*", "negative") or (node.operation == "/" and not uses(node.arguments[1]))
        for node in calls
    )


def _exposure_at(frame: ModelFrame, inputs: Mapping[str, Floats]) -> Floats | None:
    """Return what turns a rate into a count, if the points give the columns behind it and not merely as predictors."""
    counted = frame.spec.counted
    if not (counted and counted.size) or counted.is_bounded:
        return None
    needed = set(names(counted.size.expression)) - frame.constants.keys()
    if not needed <= inputs.keys() or needed <= frame.spec.inputs.keys():
        return None
    if ((exposure := evaluate(counted.size.expression, frame.constants | dict(inputs))) <= 0).any():
        raise ReportError("The exposure must be above zero.")
    return exposure


def are_extrapolated(fit: Fit, xs: Sequence[Floats]) -> Mask:
    """Mark the points that lie outside the rows which the fit kept."""
    kept = [np.delete(x, aside) for x in fit.frame.xs] if len(aside := fit.set_aside) else fit.frame.xs
    outside = np.any([(x < rows.min()) | (x > rows.max()) for x, rows in zip(xs, kept)], axis=0)
    if len(fit.frame.spec.inputs) < 2 or fit.family or fit.is_correlated or not (linear := fit.linearized):
        return outside
    # With several predictors, a point can be inside every range and still far from all the data.
    highest = (linear.leverage if fit.weights is None else linear.leverage / fit.weights).max()
    leverage = np.sum((linear.r_inverse.T @ fit.model.evaluate(fit.theta, xs)[1]) ** 2, axis=0)
    return outside | (leverage > highest * (1 + 1e-9))
