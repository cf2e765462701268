"""Whether a file that has grids is read as a plate, or as an ordinary table."""

from itertools import islice

from ....errors import ReportError
from ...table import DataTable
from ...usage import Request
from ..grid import transposed_grid
from ..layout.detection import HEAD_ROWS, Head
from ..layout.header import named_header
from .joining import Layers
from .layer import Layer

MAX_COLUMNS_BY_NUMBER = 200


def is_plate(layers: Layers, heads: dict[str, Head], request: Request) -> bool:
    """Not if an ordinary table holds the config's columns. `heads` are the file's rows, by sheet."""
    if not layers.own:
        return False
    has_sure_grid = any(layer.is_sure for layer in layers.own)
    if not request.config.y:
        return has_sure_grid
    is_held = layers.hold_the_model
    for sheet, head in heads.items():
        header = named_header(lambda: islice(head(), HEAD_ROWS), request)  # noqa: B023
        # Grids that stand side by side have their names on one line, as a table does.
        if header and not (is_held and any(each.sheet == sheet and header.line in each.span for each in layers.own)):
            return False
    if is_held or not has_sure_grid:
        return is_held
    # A name is wrong, and the plate's columns are the ones to offer; unless a table has no header, or runs across.
    by_number = request.holds([f"column{number}" for number in range(1, MAX_COLUMNS_BY_NUMBER)])
    is_stated = request.config.data.header is not None
    return not (by_number or is_stated or any(transposed_grid(head, request) for head in heads.values()))


def refuse_column_numbers(table: DataTable, layers: list[Layer]) -> None:
    """Of a file that has grids, and was read as an ordinary table."""
    own = [each for each in layers if each.is_sure and each.sheet == (table.reading.sheet or "")]
    for layer in () if table.reading.across else own:
        if layer.line in table.lines:
            raise ReportError(
                "This line holds a plate's column numbers, and would be fitted as data. To read the file as a plate, "
                f"write a grid's name, such as grid1, for y. To read it as a table, set header: {layer.line} and "
                f"last_line: {layer.span[-1]} under data.",
                line=layer.line,
            )
