"""A ModelFrame holds the numbers that are fitted: x, y, weights and error bars for the rows in use."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct, structs

from ..arrays import Floats, Ints, Rows
from ..config.schema import MAX_GROUPS
from ..errors import ReportError
from ..expressions.evaluate import evaluate
from .column import Column
from .constants import Shift
from .histogram import MAX_OFF_GRID, Bins
from .spec import ModelSpec
from .variables import Term, Variable

AVERAGED = " averaged"  # among the values, the key of each mean; no column can have this name


class ErrorBars(Struct):
    """ErrorBars say how far one standard uncertainty of one column moves y and each predictor, row by row."""

    y: Floats
    xs: list[Floats]


class RowId(NamedTuple):
    """A RowId tells a row from the others. Its line alone may not, since one line can hold several readings."""

    line: int
    label: str = ""  # from the `id` column
    series: str = ""  # the stacked column that it came from
    well: str = ""  # on a plate, where it stands for the line

    @property
    def place(self) -> str:
        return self.well or str(self.line)

    def __str__(self) -> str:
        return self.label or self.place


class ModelFrame(Struct, kw_only=True):
    spec: ModelSpec
    y: Floats
    xs: list[Floats]  # one for each predictor; a mean has none, and holds here the rows' numbers from 1
    values: dict[str, Any]  # the columns behind them, and the constants
    lines: Ints
    wells: Any = None  # on a plate, each row's well, for a line holds many rows; in a histogram, each bin's range
    rows: Ints | None = None  # positions in the table, unless they are all of them
    weights: Floats | None = None
    sizes: Floats | None = None  # the exposures or trials, if y is a count divided by them
    errors: list[ErrorBars] = []
    order: Floats | None = None
    groups: Ints | None = None
    subjects: Ints | None = None
    replicates: Floats | None = None  # with `average`: the readings behind each row, and their standard deviation
    spreads: Floats | None = None
    clusters: list[Ints] = []  # for each random term, the code of each row's level
    slopes: list[list[Floats]] = []  # and the values of its slopes' variables
    is_tallied: bool = False  # each row stands for as many yes-or-no outcomes as its size
    bins: Bins | None = None  # if the rows are those of a histogram
    shift: Shift | None = None  # that was applied to x and y

    @property
    def size(self) -> int:
        return len(self.y)

    @property
    def observations(self) -> int:
        """Return the number of rows, or of the outcomes that they tally, or of the events in a histogram's bins."""
        if self.is_tallied:
            return round(float(np.asarray(self.sizes).sum()))
        return round(float(np.sum(self.y * (1 if self.sizes is None else self.sizes)))) if self.bins else self.size

    @property
    def are_readings(self) -> bool:
        """Tell whether each row is one of the table's, and not a mean or a bin of several."""
        return self.replicates is None and not self.bins

    @property
    def has_x_errors(self) -> bool:
        return any(np.any(x) for bars in self.errors for x in bars.xs)

    @property
    def is_ordered_by_x(self) -> bool:
        """Tell whether the run order follows a predictor, so that a wrong shape makes neighbours alike."""
        if self.order is None:
            return False
        order = np.argsort(self.order, kind="stable")
        steps = (np.diff(x[order]) for x, each in zip(self.xs, self.spec.predictors) if not each.levels)
        return any((each >= 0).all() or (each <= 0).all() for each in steps)

    @property
    def axis_values(self) -> Floats:
        return self.xs[0] if len(self.xs) == 1 else self.values[next(iter(self.spec.inputs))]

    def along_axis(self, positions: Floats) -> list[Floats]:
        """Return the predictors at these positions on the axis."""
        return [positions] if len(self.xs) == 1 else self.predictors_at(dict.fromkeys(self.spec.inputs, positions))

    @property
    def constants(self) -> dict[str, float]:
        return {name: value for name, value in self.values.items() if isinstance(value, float)}

    def predictors_at(self, inputs: Mapping[str, Any]) -> list[Floats]:
        values = {**self.constants, **inputs}
        xs = [evaluate(each.expression, values) for each in self.spec.predictors]
        return list(np.broadcast_arrays(*map(np.atleast_1d, xs)))

    def position(self, row: int) -> int:
        return row if self.rows is None else int(self.rows[row])

    def row_id(self, row: int) -> RowId:
        line, well = int(self.lines[row]), "" if self.wells is None else str(self.wells[row])
        if not self.are_readings:  # a mean is known by its first reading's line alone
            return RowId(line, well=well)
        ids, series, at = self.spec.ids, self.spec.series, self.position(row)
        return RowId(line, ids.cell(at) if ids else "", series.cell(at) if series else "", well)

    @property
    def place_noun(self) -> str:
        return "line" if self.wells is None else "bin" if self.bins else "well"

    def place(self, row: int) -> str:
        """Name the row's place, as `line 7` or `well B3`."""
        return f"{self.place_noun} {self.row_id(row).place}"

    def fault(self, row: int, message: str) -> ReportError:
        found = self.row_id(row)
        if self.bins:
            return ReportError(f"In the {self.place(row)}: {message}", ("histogram",))
        return ReportError(message, line=found.line, well=found.well)

    @property
    def sequence(self) -> Ints:
        """Number the rows' places: by their lines, or on a plate by their wells, counted row by row."""
        if self.wells is None or self.bins:
            return self.lines
        return 1 + (np.arange(self.size) if self.rows is None else self.rows)

    @property
    def from_group_order(self) -> Ints | slice:
        """Return the index that puts the groups' rows, laid end to end, back in this frame's order."""
        return slice(None) if self.groups is None else np.argsort(np.argsort(self.groups, kind="stable"))

    def by_group(self) -> dict[str | None, "ModelFrame"]:
        if self.groups is None or not self.spec.group:
            return {None: self}
        codes = np.flatnonzero(np.bincount(self.groups))
        if len(codes) > MAX_GROUPS:
            message = f"There are {len(codes):,} groups, past the limit of {MAX_GROUPS}. Use by for a report on each."
            raise ReportError(message, ("group",))
        return {self.spec.group.levels[code]: self.take(np.flatnonzero(self.groups == code)) for code in codes}

    def take(self, rows: Rows) -> "ModelFrame":
        def cut(values: Any) -> Any:
            if isinstance(values, Column):
                return values.take(np.arange(self.size)[rows])
            return values[rows] if isinstance(values, np.ndarray) else values

        arrays = ("y", "lines", "wells", "weights", "sizes", "order", "groups", "subjects", "replicates", "spreads")
        return structs.replace(
            self,
            xs=list(map(cut, self.xs)),
            clusters=list(map(cut, self.clusters)),
            slopes=[list(map(cut, each)) for each in self.slopes],
            values={name: cut(values) for name, values in self.values.items()},
            rows=cut(np.arange(self.size) if self.rows is None else self.rows),
            errors=[ErrorBars(cut(bars.y), list(map(cut, bars.xs))) for bars in self.errors],
            **{name: cut(getattr(self, name)) for name in arrays},
        )


def bin_width(frame: ModelFrame) -> float:
    """Return the width of a histogram's bins, or the even spacing of plain counts along x; or else 0."""
    counted = frame.spec.counted
    if frame.bins:
        return frame.bins.width
    if not counted or counted.size or counted.is_bounded or len(frame.spec.predictors) != 1 or not frame.spec.axis:
        return 0.0
    steps = np.diff(np.sort(frame.xs[0]))
    typical = float(np.median(steps)) if len(steps) else 0.0
    multiples = steps / (typical or math.nan)  # an excluded row leaves a gap of two
    is_even = (np.abs(multiples - multiples.round()) < MAX_OFF_GRID).all() and multiples.min() > 0.5
    return float(steps.sum() / multiples.round().sum()) if typical and is_even else 0.0


def with_group_as_predictor(whole: ModelFrame) -> ModelFrame:
    assert whole.spec.group and whole.groups is not None
    return with_category(whole, whole.spec.group, whole.groups)


def with_category(frame: ModelFrame, category: Variable, codes: Ints) -> ModelFrame:
    """Return the frame with one more predictor, and a term for it. `codes` are each row's level."""
    spec = frame.spec
    terms = [*spec.terms, Term(category.name, ((len(spec.predictors), 1),))]
    return structs.replace(
        frame,
        spec=structs.replace(spec, predictors=[*spec.predictors, category], terms=terms),
        xs=[*frame.xs[: len(spec.predictors)], codes.astype(float)],
        errors=[structs.replace(bars, xs=[*bars.xs, np.zeros(frame.size)]) for bars in frame.errors],
    )


def pairs_of(frame: ModelFrame) -> Ints | None:
    """Return the rows at each of two levels, by subject, if those are the whole model and each subject has both."""
    if frame.subjects is None or len(frame.xs) != 1 or not frame.spec.has_categories or frame.spec.counted:
        return None
    order = np.lexsort([frame.xs[0], frame.subjects])
    if frame.size % 2 or (np.bincount(frame.subjects)[frame.subjects] != 2).any():
        return None
    rows = order.reshape(-1, 2).T
    first, second = frame.xs[0][rows]
    return rows if not np.ptp(first) and not np.ptp(second) and first[0] != second[0] else None
