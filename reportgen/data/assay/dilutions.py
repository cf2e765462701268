"""Samples' dilutions, as people write them."""

import re

import numpy as np

from ...arrays import Floats, Mask
from ...config.reference import inline
from ...config.schema import UnknownRows
from ...errors import ReportError
from ...expressions.syntax import Name
from ...text import quoted
from ..column import Column
from ..dataset import Dataset
from ..scope import split_unit

_WORD = re.compile(r"dil|dilutions?|diluci[oó]n(es)?|diluizione|verdünnung\w*")
_FACTOR = re.compile(
    r"(?i)(?:1\s*(?::|/|in)\s*|[x×]\s*)?"
    r"(?:(?P<thousands>[1-9]\d{0,2}(?:[,. ]000)+)|(?P<plain>\d+(?:[.,]\d\d?)?))(?:\s*[x×]|[ -]?fold)?"
)


def is_named_dilution(header: str) -> bool:
    words = re.findall(r"[^\W\d_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", header).lower())
    return any(map(_WORD.fullmatch, words)) or split_unit(header)[0].lower() in ("df", "multiplier")


def _factor(column: Column, row: int) -> float:
    """NaN if there is none. Read as any other cell, 1:10 would be a time and 1/10 a tenth."""
    cell, is_number = column.cell(row), column.kind == "number" and np.isfinite(column.values[row])
    found = _FACTOR.fullmatch(cell)
    if not found or (is_number and cell in found.groups()):
        return float(column.numbers()[row]) if is_number and "/" not in cell else np.nan
    return float(re.sub(r"\D", "", found["thousands"]) if found["thousands"] else found["plain"].replace(",", "."))


def dilutions_of(dataset: Dataset, text: str, rows: Mask) -> Floats:
    """Each row's factor, which is 1 where its cell is empty. Only those of `rows` are checked."""
    expression = dataset.scope.bind(text or "1")
    is_column = isinstance(expression, Name) and expression.name in dataset.table.columns
    factors = np.ones(len(rows)) if is_column else dataset.evaluate(expression).copy()
    for column in dataset.numeric_columns([expression]):
        if column.voided is not None:
            dataset.refuse_rows(
                rows & column.voided,
                f"This sample's {column.name} is listed under missing, so its dilution is not known. Write the factor, "
                "such as 10, or 1 if it is undiluted; or exclude the sample.",
            )
        for row in (row for row in np.flatnonzero(rows).tolist() if column.cell(row)):
            if is_column:
                factors[row] = _factor(column, row)
            if np.isnan(factors[row] if is_column else column.values[row]) or not (
                is_column or column.kind == "number"
            ):
                message = f"{quoted(column.cell(row))} in column {column.name} cannot be read as a dilution."
                raise dataset.table.fault(row, f"{message} Write the factor: 10 for 1:10, or 1 if undiluted.", column)
    dataset.refuse_rows(rows & (factors <= 0), "The dilution must be above zero.")
    return np.nan_to_num(factors, nan=1.0)


def refuse_unused_dilutions(dataset: Dataset, keys: UnknownRows) -> None:
    """Ask if a column that is named as dilutions gives an unknown one, and the config does not say what to do."""
    scope, table = dataset.scope, dataset.table
    applied = scope.column_names(scope.bind(dataset.config.y))
    for column in (each for name, each in table.columns.items() if is_named_dilution(name) and name not in applied):
        name = inline(column.name)
        if re.search("(?i)conc", column.name) and keys.name and not keys.where and column.name not in table.spare:
            names = dataset.column(keys.name)
            stems = {names.cell(row).rstrip("0123456789") for row in np.flatnonzero(column.values > 0).tolist()}
            if len(stems) > 1:
                raise ReportError(
                    f"{column.name} may hold samples' dilutions beside the standards' amounts. Choose the samples with "
                    f"where, and add dilution: {name}; reportgen init writes those lines for a Gen5 export.",
                    ("calibration", "unknowns"),
                )
        for row in () if keys.dilution else (row for row in dataset.unknown_rows.tolist() if column.cell(row)):
            if column.doubt or abs(_factor(column, row) - 1) > 0:
                raise table.fault(
                    row,
                    f"This sample has {column.cell(row)} under {column.name}, which may be its dilution. Under "
                    f"calibration's unknowns, put dilution: {name} to apply it, or dilution: 1 if there is none.",
                    column,
                )
