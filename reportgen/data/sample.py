"""The numbers that are fitted: x, y, weights and error bars for the rows in use."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import Struct, structs

from ..arrays import Floats, Ints, Rows, factorize
from ..config.convert import number
from ..config.schema import Config
from ..errors import ReportError, at_key
from ..expressions.evaluate import differentiate, evaluate
from ..expressions.syntax import Call, Defined, Expression, Name, Number, names, walk, written_names
from ..expressions.units import trusted_unit
from .dataset import Dataset, Ledger
from .scope import SERIES
from .table import Column
from .variables import Term, Variable, as_category, check_levels, terms_of, variable

AVERAGED = " averaged"  # among the values, the key of each mean; no column can have this name


class ErrorBars(Struct):
    """How far one standard uncertainty of one column moves y and each predictor, row by row."""

    y: Floats
    xs: list[Floats]


class Roles(Struct):
    """What each part of the config's model is."""

    response: Variable
    predictors: list[Variable]
    terms: list[Term]
    inputs: dict[str, Variable]  # the columns behind the predictors
    outputs: dict[str, Variable]  # the columns behind the response
    weights: Expression | None
    uncertainties: dict[str, Expression]  # by column
    order: Variable | None
    group: Variable | None
    average: Variable | None
    ids: Column | None
    series: Column | None  # which stacked column each row came from

    @property
    def axis(self) -> Variable | None:
        """The one numeric variable that the fit is a function of, if there is one."""
        if any(each.levels for each in self.predictors):
            return None
        return (
            self.predictors[0]
            if len(self.predictors) == 1
            else next(iter(self.inputs.values()))
            if len(self.inputs) == 1
            else None
        )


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


def roles_of(dataset: Dataset, config: Config) -> Roles:
    def optional(key: str) -> Variable | None:
        with at_key(key):
            return variable(dataset, getattr(config, key), key == "average") if getattr(config, key) else None

    with at_key("y"):
        response = variable(dataset, config.y)
    predictors, terms = terms_of(dataset, config)
    inputs = {name: each for predictor in predictors for name, each in _behind(dataset, predictor).items()}
    uncertainties = _uncertainties(dataset, [response, *predictors])
    if uncertainties and config.weights:
        raise ReportError("The columns' uncertainties already give the weights. Use one or the other.", ("weights",))
    timed = [
        each for each in inputs.values() if each.column and each.column.kind in ("date", "clock") and not each.levels
    ]
    group = optional("group")
    return Roles(
        response,
        predictors,
        terms,
        inputs,
        _behind(dataset, response),
        dataset.scope.bind(config.weights) if config.weights else None,
        uncertainties,
        optional("order") or next(iter(timed), None),
        group and as_category(dataset, group),
        optional("average"),
        dataset.column(config.id) if config.id else None,
        dataset.table.columns[SERIES] if config.data.stack else None,
    )


def _behind(dataset: Dataset, found: Variable) -> dict[str, Variable]:
    if isinstance(found.expression, Name | Defined):
        return {found.expression.name: found}
    return {
        name: Variable(
            name, dataset.label(name), trusted_unit(node, dataset.units, name), node, dataset.table.columns.get(name)
        )
        for name, node in written_names(found.expression).items()
        if dataset.scope.column_names(node)
    }


def cell_uncertainty(name: str) -> str:
    """The name under which a column's ± cells are found."""
    return f"± {name}"


def _uncertainties(dataset: Dataset, variables: list[Variable]) -> dict[str, Expression]:
    found: dict[str, Expression] = {}
    nodes = {
        node.name: node for each in variables for node in walk(each.expression) if isinstance(node, Name | Defined)
    }
    for name, node in nodes.items():
        column, text = dataset.table.columns.get(name), dataset.keys(name).uncertainty
        with at_key("columns", name, "uncertainty"):
            if text.endswith("%"):
                found[name] = Call("*", (Number(number(text.rstrip("% ")) / 100), Call("abs", (node,))))
            elif text:
                found[name] = dataset.scope.bind(text)
            elif column and column.uncertainty is not None:
                found[name] = Name(cell_uncertainty(name))
                dataset.values[cell_uncertainty(name)] = column.uncertainty
    return found


def usable_rows(dataset: Dataset, roles: Roles) -> Ledger:
    """The ledger after leaving out incomplete rows. Any other row that cannot be fitted is an error."""
    ledger = dataset.ledger.copy()
    optional = [each for each in (roles.order, roles.group, roles.average) if each]
    variables = [roles.response, *roles.predictors, *optional]
    numeric = [each for each in variables if not each.levels]
    extras = [each for each in [roles.weights, *roles.uncertainties.values()] if each and not _is_from_cells(each)]
    columns = dataset.numeric_columns([*(each.expression for each in numeric), *extras])
    dataset.refuse_unreadable(columns, ledger.active)
    for each in variables:
        if each.levels and each.column:
            ledger.remove(each.column.labels[0] < 0, f"no value for {each.name}")
    for column in columns:
        ledger.remove(np.isnan(column.values), f"no value for {column.name}")
    for each in numeric:
        if each.column is None:
            bad = ~np.isfinite(dataset.evaluate(each.expression)) & ledger.active
            cells = ", ".join(
                f"{column.name} is {column.cell(int(np.argmax(bad)))}"
                for column in dataset.numeric_columns([each.expression])
            )
            dataset.refuse_rows(
                bad, f"{each.name} has no finite value, since {cells}. Leave such rows out with where or exclude."
            )
    if roles.weights and not roles.average:
        weights = dataset.evaluate(roles.weights)
        _refuse_bad_weights(dataset, weights, ledger.active)
        ledger.remove(weights == 0, "zero weight")
    for name, expression in roles.uncertainties.items():
        sizes = dataset.evaluate(expression)
        dataset.refuse_rows(
            ~((sizes > 0) & np.isfinite(sizes)) & ledger.active,
            f"The uncertainty of {name} is zero, negative or absent. Give one above zero, or exclude the row.",
        )
    for line, sign in dataset.table.suspects.items():
        dataset.refuse_rows(
            (dataset.table.lines == line) & ledger.active,
            f"{sign}, and would be fitted as data. Delete or exclude it; or, if it is data, put totals: keep "
            "under data.",
        )
    return ledger


def _is_from_cells(expression: Expression) -> bool:
    return isinstance(expression, Name) and expression.name.startswith(cell_uncertainty(""))


def _refuse_bad_weights(dataset: Dataset, weights: Floats, rows: Any) -> None:
    bad = ~((weights >= 0) & np.isfinite(weights)) & rows
    dataset.refuse_rows(bad, "The weight is negative or infinite. Change the weights, or leave the row out with where.")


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


def sample_of(dataset: Dataset, roles: Roles, active: Any, shifted: Mapping[str, float] | None = None) -> Sample:
    """`shifted` replaces constants in x and y, to see how the fit follows them; the weights stay as they are."""
    rows = None if active.all() else np.flatnonzero(active)
    values = row_values(dataset, roles, rows)
    moved = {**values, **(shifted or {})}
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
    if roles.weights:
        unshifted = {**sample.values, **{name: values[name] for name in shifted or ()}}
        if roles.average and not set(names(roles.weights)) <= set(unshifted):
            raise ReportError("With average, weights cannot use a column of text.", ("weights",))
        sample.weights = np.broadcast_to(evaluate(roles.weights, unshifted), sample.size)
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
        if not of_y_only or any(getattr(node, "name", None) == name for node in walk(roles.response.expression)):
            uncertainty = evaluate(expression, values)
            xs = [] if of_y_only else [moved(x, name, uncertainty) for x in roles.predictors]
            bars.append(ErrorBars(moved(roles.response, name, uncertainty), xs))
    return bars


def _opened(values: Mapping[str, Any], each: Variable, name: str) -> dict[str, Any]:
    """The values, arranged so that evaluation reaches the uncertain column `name` and stops there."""
    defined = {node.name: node for node in walk(each.expression) if isinstance(node, Defined)}
    around = [
        other for other, node in defined.items() if any(getattr(part, "name", None) == name for part in walk(node.body))
    ]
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
