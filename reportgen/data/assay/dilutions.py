"""Samples' dilutions, as people write them."""

import re

import numpy as np

from ...arrays import Floats, Mask
from ...config.schema import Config, UnknownRows
from ...expressions.syntax import Name
from ...text import quoted
from ..column import Column
from ..dataset import Dataset
from ..scope import split_unit
from ..table import DataTable

_HEADER = re.compile(r"(?i)(dil\.?|dilution|diluci[oó]n|verdünnungs?)[ _.-]?(fa[ck]tor)?|df|multiplier")
_FACTOR = re.compile(
    r"(?i)(?:1\s*(?::|/|in)\s*|[x×]\s*)?"
    r"(?:(?P<thousands>[1-9]\d{0,2}(?:[,. ]000)+)|(?P<plain>\d+(?:[.,]\d\d?)?))(?:\s*[x×]|[ -]?fold)?"
)


def is_named_dilution(header: str) -> bool:
    return bool(_HEADER.fullmatch(split_unit(header)[0]))


def unused_dilution_headers(table: DataTable, config: Config) -> list[str]:
    if config.data.stack or not (config.calibration and isinstance(config.calibration.unknowns, UnknownRows)):
        return []
    return [each for each in table.headers if each not in table.columns and is_named_dilution(each)]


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


def unused_dilutions(dataset: Dataset) -> list[str]:
    """The columns that give some unknown a dilution, though the config makes no use of them."""
    columns = (each for name, each in dataset.table.spare.items() if is_named_dilution(name))
    return [
        each.name
        for each in columns
        if any(each.cell(row) and (each.doubt or _factor(each, row) != 1) for row in dataset.unknown_rows.tolist())
    ]
