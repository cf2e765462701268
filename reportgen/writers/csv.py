"""The tables and every row's diagnostics, at full precision, as Excel opens them."""

import codecs
import csv
import io
import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ..arrays import to_arrow
from ..document.inline import plain
from ..document.nodes import Table
from ..document.rounding import Shown
from . import Files, Publication

_FORMULA_STARTS = "=+-@\t\r"


def write(publication: Publication) -> Files:
    files = {table.name: _table(table) for table in publication.document.blocks() if isinstance(table, Table)}
    files |= {name: _columns(columns) for name, columns in publication.rows()}
    return {f"{publication.name}-csv/{name}.csv": codecs.BOM_UTF8 + content for name, content in files.items()}


def _cell(cell: str) -> str:
    if isinstance(cell, Shown):
        return repr(float(cell.value)).removesuffix(".0") if math.isfinite(cell.value) else ""
    text = plain(cell)
    return "'" * text.startswith(tuple(_FORMULA_STARTS)) + text


def _lines(rows: list[list[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _table(table: Table) -> bytes:
    return _lines([table.header, *table.rows])


def _columns(columns: dict[str, Any]) -> bytes:
    def prepared(values: Any) -> Any:
        if not isinstance(values, np.ndarray):
            return pc.replace_substring_regex(values, r"^\s*([-=+@])", r"'\1")
        numbers = to_arrow(np.ascontiguousarray(values))
        return (
            numbers
            if np.isfinite(values).all()
            else pc.if_else(pc.is_finite(numbers), numbers, pa.nulls(len(values), numbers.type))
        )

    file = io.BytesIO()
    table = pa.Table.from_arrays([prepared(values) for values in columns.values()], list(columns))
    pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(include_header=False))
    return _lines([list(columns)]) + file.getvalue()
