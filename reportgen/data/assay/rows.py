"""The parts that rows play in a calibration, beside that of a fitted standard."""

from collections.abc import Sequence

import numpy as np

from ...arrays import Mask
from ...config.schema import UnknownRows
from ...errors import ReportError, at_key
from ...expressions.evaluate import evaluate
from ...expressions.syntax import Expression
from ...text import listing
from ..column import Column
from ..dataset import Dataset
from ..row_filter import RowFilter
from ..table import Cause


def _columns(dataset: Dataset, key: str, texts: Sequence[str]) -> list[Column]:
    with at_key(key):
        return dataset.numeric_columns(map(dataset.bind, texts))


def is_empty(column: Column) -> Mask:
    """A word in place of a number is not nothing."""
    return np.isnan(column.values) & (True if column.unreadable is None else ~column.unreadable)


def named_without_x(dataset: Dataset, keys: UnknownRows, is_member: bool) -> Mask:
    """The unknowns, if no condition picks them. With no column of names, a reading stands in for a name."""
    config, active = dataset.config, dataset.row_filter.active
    xs, ys = _columns(dataset, "x", config.x), _columns(dataset, "y", [config.y])
    x = listing(each.name for each in xs)
    if keys.nominal and dataset.column(keys.nominal) in xs:
        raise ReportError(f'Controls have a {x}, as standards do. Tell them apart with where, as in Type == "QC".')
    has_x = np.any([~is_empty(each) for each in xs], axis=0)
    rows = ~has_x & _within_where(dataset, ~has_x & active, ys)
    if keys.name:
        codes, names = dataset.column(keys.name).labels
        rows &= codes >= 0
        if (twins := rows & active & np.isin(codes, codes[has_x & active])).any():
            dataset.refuse_rows(
                twins & (codes == codes[np.argmax(twins)]),
                f"{names[codes[np.argmax(twins)]]} has no {x} here, and has one elsewhere. If it is a standard, fill "
                "that in, or use fill_down under data; if not, choose the unknowns with where.",
            )
    else:
        rows &= np.any([~is_empty(each) for each in ys], axis=0)
    if not (is_member or (rows & active).any()):
        raise ReportError(
            f"No row has a {'name' if keys.name else 'reading'} and no {x}. Choose the unknowns with where."
        )
    return rows


def _within_where(dataset: Dataset, unknowns: Mask, ys: list[Column]) -> Mask:
    """A `where` that picks an analyte or a day picks its samples too. One that picks only standards does not."""
    everything = np.ones(len(unknowns), bool)
    if not dataset.config.where:
        return everything
    with at_key("where"):
        condition = dataset.bind(dataset.config.where)
        truth = dataset.evaluate(condition)
    is_of_signal = any(each in ys for each in dataset.numeric_columns([condition]))
    return truth != 0 if (truth[unknowns] != 0).any() and not is_of_signal else everything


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


def blank_rows(dataset: Dataset, predictors: Sequence[Expression], a_standard: int) -> Mask:
    """The rows at zero, fitted or not; unless excluded, or outside `where` for more than being zero."""
    rows = at_zero(dataset, predictors) & ~dataset.excluded
    rows[dataset.unknown_rows] = False
    if dataset.config.where:
        amounts = {
            each.name: np.full(len(rows), each.values[a_standard]) for each in dataset.numeric_columns(predictors)
        }
        rows &= evaluate(dataset.bind(dataset.config.where), dataset.values | amounts) == 1
    return rows
