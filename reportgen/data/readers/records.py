"""JSON: a list of records, an object of columns, or a record on each line."""

import json
import re
from typing import Any

import numpy as np

from ...config.schema import DataKeys
from ...errors import ReportError
from ..table import Cause, DataTable, LeftOut
from .frames import ColumnSelector, read_frame
from .layout.detection import MAX_COLUMNS


def is_json(content: bytes) -> bool:
    """Not so a delimited file that has its settings in a first line of JSON."""
    head, tail = (part.replace(b"\0", b"") for part in (content[:1000], content[-100_000:]))
    start = re.match(rb'(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(\[\s*)?\{\s*"', head)
    return bool(start and (start[1] or re.search(rb'^\s*[{"]|[\]}]$', tail.rstrip().rpartition(b"\n")[2])))


class _Columns:
    """Records as a frame, with each column made only when it is asked for."""

    def __init__(self, records: list[dict[str, Any]]) -> None:
        self.records = [_flat(record) for record in records]
        self.column_names = list({name: None for record in self.records for name in record})
        if len(self.column_names) > MAX_COLUMNS:
            raise ReportError(f"The table has more than the limit of {MAX_COLUMNS:,} columns.")

    def __getitem__(self, name: str) -> Any:
        cells = [record.get(name) for record in self.records]
        if set(map(type, cells)) <= {float, type(None)}:
            return np.array(cells, float)
        return [cell if cell is None or isinstance(cell, str) else _text(cell) for cell in cells]


def read_json(content: bytes, options: DataKeys, wanted: ColumnSelector) -> DataTable:
    try:
        text = content.decode(options.encoding or json.detect_encoding(content))
    except (LookupError, UnicodeError) as error:
        raise ReportError(f"This JSON is not text ({error}). Name its encoding: under data.") from None
    numbered = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if len(numbered) < 2 or not (re.fullmatch(r"\s*\{.*\}\s*", numbered[0][1])):
        return read_frame(_Columns(_records(_parsed(text, 1))), options, wanted)
    last, last_line = numbered[-1]
    cut = [] if text.endswith("\n") or _is_whole(last_line) else [LeftOut(last, Cause.CUT_SHORT.of())]
    numbered = numbered[: len(numbered) - len(cut)]
    records = [_parsed(line, number) for number, line in numbered]
    for (number, _), record in zip(numbered, records):
        if not isinstance(record, dict):
            raise ReportError('This line is not a record, such as {"x": 1, "y": 2}.', line=number)
    table = read_frame(_Columns(records), options, wanted)
    table.lines = np.array([number for number, _ in numbered], np.int32)
    table.left_out, table.left_out_counts = cut, {row.reason: 1 for row in cut}
    return table


def _parsed(text: str, line: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise ReportError(f"This is not valid JSON: {error.msg}.", line=line + error.lineno - 1) from None
    except (RecursionError, ValueError):
        raise ReportError("This JSON is nested too deeply, or has a number that is too long.", line=line) from None


def _is_whole(line: str) -> bool:
    return line.count("{") == line.count("}")


def _records(document: Any) -> list[dict[str, Any]]:
    def are_records(value: Any) -> bool:
        return isinstance(value, list) and bool(value) and all(isinstance(each, dict) for each in value)

    if are_records(document):
        return document
    members = document if isinstance(document, dict) else {}
    if all(isinstance(value, dict) for value in members.values()) and len(set(map(tuple, members.values()))) == 1:
        members = {name: list(value.values()) for name, value in members.items()}  # columns, keyed by row
    lists = {name: value for name, value in members.items() if isinstance(value, list)}
    tables = list(filter(are_records, lists.values()))
    if len(tables) == 1:
        return tables[0]
    if not tables and len(set(map(len, lists.values()))) == 1:
        return [dict(zip(lists, row)) for row in zip(*lists.values())]
    raise ReportError(
        'This JSON is not one table. It must hold one list of records, such as [{"x": 1, "y": 2}, …], or lists of one '
        "length, or a record on each line."
    )


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """A record inside a record gives columns such as sensor.value."""
    if dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for name, value in record.items():
        flat |= {f"{name}.{key}": each for key, each in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _text(value: Any) -> str:
    # A fourth decimal keeps a true number from being read as thousands.
    return re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", json.dumps(value))
