"""The parts that rows play in a calibration, beside that of a fitted standard."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Mask
from ...config.schema import UnknownRows
from ...errors import ReportError, at_key
from ...expressions.evaluate import evaluate
from ...expressions.syntax import Expression
from ...expressions.syntax import names as names_in
from ...text import listing
from ..column import Column
from ..dataset import Dataset
from ..row_filter import RowFilter
from ..scope import FITTED_VALUE
from ..table import Cause

FAINT = 0.1  # as a share of the weakest standard's signal
MAX_BLANK_WEIGHT = 4  # as a multiple of the heaviest standard's


def columns_under(dataset: Dataset, key: str, texts: Sequence[str]) -> list[Column]:
    with at_key(key):
        return dataset.numeric_columns(map(dataset.bind, texts))


def is_empty(column: Column) -> Mask:
    """A word in place of a number is not nothing."""
    return np.isnan(column.values) & (True if column.unreadable is None else ~column.unreadable)


def _has_x(dataset: Dataset) -> Mask:
    return np.any([~is_empty(each) for each in columns_under(dataset, "x", dataset.config.x)], axis=0)


def named_without_x(dataset: Dataset, keys: UnknownRows) -> Mask:
    """The unknowns, if no condition picks them. With no column of names, a reading stands in for a name."""
    if keys.name:
        return ~_has_x(dataset) & (dataset.column(keys.name).labels[0] >= 0)
    return ~_has_x(dataset) & np.any(
        [~is_empty(each) for each in columns_under(dataset, "y", [dataset.config.y])], axis=0
    )


def check_named(dataset: Dataset, keys: UnknownRows, rows: Mask, is_member: bool) -> None:
    """Refuses unknowns that the lack of an x does not tell from standards."""
    xs, active = columns_under(dataset, "x", dataset.config.x), dataset.row_filter.active
    x = listing(each.name for each in xs)
    if keys.nominal and dataset.column(keys.nominal) in xs:
        raise ReportError(f'Controls have a {x}, as standards do. Tell them apart with where, as in Type == "QC".')
    if keys.name:
        codes, names = dataset.column(keys.name).labels
        if (twins := rows & active & np.isin(codes, codes[_has_x(dataset) & active])).any():
            dataset.refuse_rows(
                twins & (codes == codes[np.argmax(twins)]),
                f"{names[codes[np.argmax(twins)]]} has no {x} here, and has one elsewhere. If it is a standard, fill "
                "that in, or use fill_down under data; if not, choose the unknowns with where.",
            )
    if not (is_member or (rows & active).any()):
        if len(dataset.other_unknowns):
            raise ReportError(
                "The config's where leaves out every unknown, along with the standards that they seem to belong to. "
                f"To leave out standards alone, use exclude, or a condition on {x}."
            )
        raise ReportError(
            f"No row has a {'name' if keys.name else 'reading'} and no {x}. Choose the unknowns with where."
        )


def at_zero(dataset: Dataset, predictors: Sequence[Expression]) -> Mask:
    zeros = [each.numbers() == 0 for each in dataset.numeric_columns(predictors)]
    return np.all(zeros, axis=0) if zeros else np.zeros(len(dataset.table.lines), bool)


def set_blanks_aside(
    dataset: Dataset, predictors: Sequence[Expression], weights: Expression | None, row_filter: RowFilter
) -> None:
    """Those that the model cannot take, as with log(x) or weights of 1/x²."""
    if (blanks := at_zero(dataset, predictors) & row_filter.active).any():
        for expression in (*predictors, *filter(None, [weights])):
            cause = Cause.BLANK_WEIGHT if expression is weights else Cause.BLANK_SCALE
            row_filter.remove(blanks & ~np.isfinite(dataset.evaluate(expression)), cause.of())


def set_faint_blanks_aside(
    dataset: Dataset,
    predictors: Sequence[Expression],
    response: Expression,
    weights: Expression,
    groups: Column | None,
    row_filter: RowFilter,
) -> None:
    """Weights that follow the signal grow without bound at blanks that read about zero, as after subtraction."""
    blanks, y = at_zero(dataset, predictors), dataset.evaluate(response)
    if not blanks.any() or {FITTED_VALUE, *dataset.scope.column_names(response)}.isdisjoint(names_in(weights)):
        return
    # The fit may pass through zero there, whatever the blanks read.
    sizes = evaluate(weights, dataset.values | {FITTED_VALUE: np.where(blanks, 0.0, y)})
    codes, usable = groups.labels[0] if groups else np.zeros(len(y), int), row_filter.active & np.isfinite(y)
    for code in np.unique(codes[blanks & usable]):
        own, standards = (usable & (codes == code) & side for side in (blanks, ~blanks))
        if standards.any():
            noise = 3 * y[own].std(ddof=1) if own.sum() > 1 else 0.0
            is_faint = y[own].mean() * np.sign(y[standards].mean()) <= max(noise, FAINT * np.abs(y[standards]).min())
            is_tame = ((sizes[own] > 0) & (sizes[own] <= MAX_BLANK_WEIGHT * sizes[standards].max())).all()
            if is_faint and not is_tame:
                row_filter.remove(own, Cause.BLANK_FAINT.of())


def blank_rows(dataset: Dataset, predictors: Sequence[Expression], a_standard: int) -> Mask:
    """The rows at zero, fitted or not; unless excluded, or outside `where` for more than being zero."""
    rows = at_zero(dataset, predictors) & ~dataset.excluded
    rows[dataset.unknown_rows] = False
    if dataset.config.where and rows.any():
        amounts = {each.name: each.take(np.full(len(rows), a_standard)) for each in dataset.numeric_columns(predictors)}
        rows &= evaluate(dataset.bind(dataset.config.where), dataset.values | amounts) == 1
    return rows
