"""A table as read: typed columns, each row's line, and the rows that did not make it."""

from msgspec import Struct, structs

from ..arrays import Ints
from .column import Column

MAX_LINES_LISTED = 1000


class Reading(Struct, omit_defaults=True):
    """How the file was understood."""

    header_line: int | None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    second_header_line: int | None = None
    units_line: int | None = None
    first_line: int | None = None
    last_line: int | None = None
    across: bool = False  # the table runs across, and every "line" is the number of a column


class LeftOut(Struct):
    line: int
    reason: str


class DataTable(Struct):
    file: str
    sha256: str
    reading: Reading
    headers: list[str]
    columns: dict[str, Column]  # only those that the config uses
    lines: Ints
    left_out: list[LeftOut] = []  # the first of them
    left_out_counts: dict[str, int] = {}  # by reason
    suspects: dict[int, str] = {}  # lines that look like totals: an error if they are fitted
    hidden: list[int] = []  # lines that the sheet hides
    spare: dict[str, Column] = {}  # unused columns that may show y to be counted

    def take(self, rows: Ints) -> "DataTable":
        columns, spare = ({name: each.take(rows) for name, each in own.items()} for own in (self.columns, self.spare))
        return structs.replace(self, columns=columns, spare=spare, lines=self.lines[rows])
