"""The numbers that are fitted: x, y, weights and error bars for the rows in use."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import Struct, structs

from ..arrays import Floats, Ints, Rows, factorize
from ..errors import ReportError
from ..expressions.evaluate import differentiate, evaluate
from ..expressions.syntax import Defined, mentions, names, walk
from .column import Column
from .dataset import Dataset
from .roles import Roles
from .shift import Shift
from .variables import Variable, check_levels

AVERAGED = " averaged"  # among the values, the key of each mean; no column can have this name


class ErrorBars(Struct):
    """How far one standard uncertainty of one column moves y and each predictor, row by row."""

    y: Floats
    xs: list[Floats]


class Sample(Struct):
    roles: Roles
    y: Floats
    xs: list[Floats]
    values: dict[str, Any]  # the columns behind them, and the constants
    lines: Ints
    rows: Ints | None = None  # positions in the table, unless they are all of them
    weights: Floats | None = None
    errors: list[ErrorBars] = []
    order: Floats | None = None
    groups: Ints | None = None
    counts: Floats | None = None  # with `average`: the readings behind each row, and their standard deviation
    spreads: Floats | None = None
    shift: Shift | None = None  # that was applied to x and y

    @property
    def size(self) -> int:
        return len(self.y)

    @property
    def has_x_errors(self) -> bool:
        return any(np.any(x) for bars in self.errors for x in bars.xs)

    @property
    def axis_values(self) -> Floats:
        return self.xs[0] if len(self.xs) == 1 else self.values[next(iter(self.roles.inputs))]

    def along_axis(self, positions: Floats) -> list[Floats]:
        """The predictors at these positions on the axis."""
        return [positions] if len(self.xs) == 1 else self.predictors_at(dict.fromkeys(self.roles.inputs, positions))

    @property
    def constants(self) -> dict[str, float]:
        return {name: value for name, value in self.values.items() if isinstance(value, float)}

    def predictors_at(self, inputs: Mapping[str, Any]) -> list[Floats]:
        values = {**self.constants, **inputs}
        xs = [evaluate(each.expression, values) for each in self.roles.predictors]
        return list(np.broadcast_arrays(*map(np.atleast_1d, xs)))

    def position(self, row: int) -> int:
        return row if self.rows is None else int(self.rows[row])

    def id(self, row: int) -> str:
        """The row's label, or else its line."""
        ids = self.roles.ids
        return (ids and self.counts is None and ids.cell(self.position(row))) or str(self.lines[row])

    def take(self, rows: Rows) -> "Sample":
        def cut(values: Any) -> Any:
            if isinstance(values, Column):
                return values.take(np.arange(self.size)[rows])
            return values[rows] if isinstance(values, np.ndarray) else values

        arrays = ("y", "lines", "weights", "order", "groups", "counts", "spreads")
        return structs.replace(
            self,
            xs=list(map(cut, self.xs)),
            values={name: cut(values) for name, values in self.values.items()},
            rows=cut(np.arange(self.size) if self.rows is None else self.rows),
            errors=[ErrorBars(cut(bars.y), list(map(cut, bars.xs))) for bars in self.errors],
            **{name: cut(getattr(self, name)) for name in arrays},
        )


def row_values(dataset: Dataset, roles: Roles, rows: Ints | None) -> dict[str, Any]:
    """Everything that the model's expressions name, for these rows."""
    variables = [roles.response, *roles.predictors, *filter(None, [roles.order, roles.average])]
    expressions = [
        *(each.expression for each in variables),
        *filter(None, [roles.weights]),
        *roles.uncertainties.values(),
    ]
    values: dict[str, Any] = {name: known.value for name, known in dataset.constants.items()}
    for name in {name: None for expression in expressions for name in names(expression)}.keys() - values.keys():
        source = dataset.values[name]
        if isinstance(source, Column) and source.text is not None:
            values[name] = source if rows is None else source.take(rows)
        else:
            source = source.numbers() if isinstance(source, Column) else source
            values[name] = source if rows is None else source[rows]
    return values


def sample_of(dataset: Dataset, roles: Roles, active: Any, shift: Shift | None = None) -> Sample:
    """With a `shift`, x and y move, to show how the fit follows; the weights and error bars stay as they are."""
    rows = None if active.all() else np.flatnonzero(active)
    values = row_values(dataset, roles, rows)
    moved = shift.applied(values) if shift else dict(values)
    lines = dataset.table.lines if rows is None else dataset.table.lines[rows]

    def computed(each: Variable) -> Floats:
        if each.levels and each.column:
            codes = each.column.labels[0]
            return (codes if rows is None else codes[rows]).astype(float)
        return evaluate(each.expression, moved)

    sample = Sample(roles, computed(roles.response), list(map(computed, roles.predictors)), moved, lines, rows)
    sample.errors = error_bars(roles, values, sample.size)
    sample.order = computed(roles.order) if roles.order else None
    sample.groups = computed(roles.group).astype(int) if roles.group else None
    for each, x in zip(roles.predictors, sample.xs):
        if each.levels:
            check_levels(each, len(np.unique(x)))
    sample.values |= {
        name: computed(each) for name, each in (roles.inputs | roles.outputs).items() if _is_numbers(each)
    }
    if roles.average:
        sample = _averaged(sample, computed(roles.average))
    if shift:
        sample.shift, sample.weights = shift, sample_of(dataset, roles, active).weights if roles.weights else None
    elif roles.weights:
        if roles.average and not set(names(roles.weights)) <= set(sample.values):
            raise ReportError("With average, weights cannot use a column of text.", ("weights",))
        sample.weights = np.broadcast_to(evaluate(roles.weights, sample.values), sample.size)
        if not (fine := (sample.weights > 0) & np.isfinite(sample.weights)).all():
            raise ReportError(
                "The weight of this mean is not a finite number above zero.", line=sample.lines[np.argmin(fine)]
            )
    return sample


def _is_numbers(each: Variable) -> bool:
    return bool(each.levels) or not (each.column and each.column.kind == "text")


def error_bars(roles: Roles, values: Mapping[str, Any], size: int, of_y_only: bool = False) -> list[ErrorBars]:
    def moved(each: Variable, name: str, uncertainty: Any) -> Floats:
        slopes = {} if each.levels else differentiate(each.expression, _opened(values, each, name), [name])[1]
        return np.broadcast_to(slopes.get(name, 0.0) * uncertainty, size)

    bars = []
    for name, expression in roles.uncertainties.items():
        if not of_y_only or mentions(roles.response.expression, name):
            uncertainty = evaluate(expression, values)
            xs = [] if of_y_only else [moved(x, name, uncertainty) for x in roles.predictors]
            bars.append(ErrorBars(moved(roles.response, name, uncertainty), xs))
    return bars


def _opened(values: Mapping[str, Any], each: Variable, name: str) -> dict[str, Any]:
    """The values, arranged so that evaluation reaches the uncertain column `name` and stops there."""
    defined = {node.name: node for node in walk(each.expression) if isinstance(node, Defined)}
    around = [other for other, node in defined.items() if mentions(node.body, name)]
    opened = {other: value for other, value in values.items() if other not in around}
    return opened | ({name: evaluate(defined[name], values)} if name in defined else {})


def _averaged(sample: Sample, key: Floats) -> Sample:
    categories = [x for x, each in zip(sample.xs, sample.roles.predictors) if each.levels]
    keys = [*([] if sample.groups is None else [sample.groups.astype(float)]), key, *categories]
    codes, count = factorize(*keys)
    first = np.unique(codes, return_index=True)[1]
    ranking = np.lexsort([each[first] for each in reversed(keys)])
    codes, first = np.argsort(ranking)[codes], first[ranking]
    counts = np.bincount(codes, minlength=count).astype(float)

    def mean(values: Any) -> Any:
        if isinstance(values, Column):
            values = values.values
        if not isinstance(values, np.ndarray):
            return values
        return values[first] + np.bincount(codes, values - values[first][codes]) / counts

    def pooled(moves: Floats, is_shared: bool) -> Floats:
        return mean(moves) if is_shared else np.sign(mean(moves)) * np.sqrt(mean(moves**2) / counts)

    # The averaged column is one setting for all its readings, so its own uncertainty does not shrink.
    setting = names(sample.roles.average.expression) if sample.roles.average else []
    y = mean(sample.y)
    with np.errstate(invalid="ignore", divide="ignore"):
        spreads = np.sqrt(np.bincount(codes, (sample.y - y[codes]) ** 2) / (counts - 1))
    return structs.replace(
        sample.take(first),
        y=y,
        xs=list(map(mean, sample.xs)),
        values={name: mean(values) for name, values in sample.values.items()} | {AVERAGED: key[first]},
        errors=[
            ErrorBars(pooled(bars.y, name in setting), [pooled(x, name in setting) for x in bars.xs])
            for name, bars in zip(sample.roles.uncertainties, sample.errors)
        ],
        order=mean(sample.order),
        counts=counts,
        spreads=spreads,
    )
