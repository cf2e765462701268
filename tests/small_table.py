"""Six rows of x and y, and the way from a file's bytes to the rows that would be fitted."""

from reportgen.config.load import load
from reportgen.data.model_data import ModelData
from reportgen.data.readers.input import Input
from reportgen.data.readers.read import table_of
from reportgen.data.selection import select_rows

X = [1, 2, 3, 4, 5, 6]
Y = [2.1, 3.9, 6.2, 7.8, 10.1, 12.2]
ROWS = [["x", "y"], *map(list, zip(X, Y))]


def read(content, data=None, **keys):
    """The x and y that would be fitted, and the account of the rows."""
    config, _ = load({"data": {"path": "d.csv", **(data or {})}, "x": "x", "y": "y", **keys})
    table = table_of(Input("d.csv", content.encode() if isinstance(content, str) else content), config)
    model = ModelData(select_rows(table, config), config)
    frame = model.frame() if model.rows.any() else None
    return frame.xs[0].tolist() if frame else [], frame.y.tolist() if frame else [], model.row_filter.audit({})


def body(row="{x},{y}"):
    return "".join(row.format(x=x, y=y, comma=str(y).replace(".", ",")) + "\n" for x, y in zip(X, Y))


def left_out(audit):
    return {row.line: row.reason for row in audit.left_out}
