"""Build the frame that is fitted from a dataset's rows: repeated by their frequencies, binned or averaged."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import structs

from ..arrays import Floats, Ints, Mask, factorize, map_blocks
from ..config.schema import Config
from ..errors import TOO_FEW_ROWS, ReportError
from ..expressions.evaluate import differentiate, evaluate
from ..expressions.syntax import Defined, Expression, beside_text, mentions, names, walk
from .column import Column
from .constants import Shift
from .counts import BIN_COUNT
from .dataset import Dataset
from .frame import AVERAGED, ErrorBars, ModelFrame
from .histogram import FIRST_COUNT, MAX_SAMPLED, bins_for
from .spec import ModelSpec, model_spec, usable_rows
from .table import Cause
from .variables import Variable, check_levels, is_time

MAX_OUTCOMES_REPEATED, MAX_ROWS_REPEATED = 100_000, 10_000_000


def row_values(dataset: Dataset, spec: ModelSpec, rows: Ints | None) -> dict[str, Any]:
    """Return the value of every name in the model's expressions, for these rows."""
    variables = [spec.response, *spec.predictors, *filter(None, [spec.order, spec.average])]
    variables += [each for term in spec.random for each in term.slopes]
    expressions = [each.expression for each in variables] + [*spec.uncertainties.values(), spec.weights]
    values: dict[str, Any] = {name: constant.value for name, constant in dataset.constants.items()}
    for name in {name for each in filter(None, expressions) for name in dataset.scope.column_names(each)} - {BIN_COUNT}:
        source = dataset.values[name]
        if isinstance(source, Column) and source.text is None:
            source = source.numbers()
        values[name] = source if rows is None else source.take(rows)
    return values


def model_frame(dataset: Dataset, spec: ModelSpec, active: Any, shift: Shift | None = None) -> ModelFrame:
    """Build the frame of the active rows. A `shift` moves x and y, and leaves the weights and error bars alone."""
    rows: Ints | None = None if active.all() else np.flatnonzero(active)
    rows, tallies = _repeated(dataset, spec, np.flatnonzero(active)) if spec.frequency else (rows, None)
    values = row_values(dataset, spec, rows)
    moved = shift.applied(values) if shift else dict(values)
    kept = slice(None) if rows is None else rows
    lines, wells = dataset.table.lines[kept], None if dataset.table.wells is None else dataset.table.wells[kept]

    def computed(each: Variable) -> Floats:
        if each.levels and each.column:
            return each.column.labels[0][kept].astype(float)
        return evaluate(each.expression, moved)

    y, xs = computed(spec.response), list(map(computed, spec.predictors))
    frame = ModelFrame(
        spec=spec, y=y, xs=xs or [np.arange(1.0, len(y) + 1)], values=moved, lines=lines, wells=wells, rows=rows
    )
    if spec.counted and spec.counted.size:
        frame.sizes = np.broadcast_to(computed(spec.counted.size), frame.size)
        frame.y = np.rint(computed(spec.counted.count)) / frame.sizes
    if tallies is not None:
        frame.sizes, frame.is_tallied = tallies, True
    frame.clusters = [factorize(*map(computed, term.factors))[0] for term in spec.random]
    frame.slopes = [list(map(computed, term.slopes)) for term in spec.random]
    frame.errors = error_bars(spec, values, frame.size)
    frame.order = computed(spec.order) if spec.order else None
    frame.groups = computed(spec.group).astype(int) if spec.group else None
    frame.subjects = computed(spec.subject).astype(int) if spec.subject else None
    for each, x in zip(spec.predictors, frame.xs):
        if each.levels:
            check_levels(each, len(np.unique(x)))
    frame.values |= {name: computed(each) for name, each in (spec.inputs | spec.outputs).items() if _is_numbers(each)}
    if frame.order is None:
        frame.order = _rising_time(frame)
    if spec.average:
        frame = _averaged(frame, computed(spec.average))
        frame.xs = frame.xs if xs else [np.arange(1.0, frame.size + 1)]
    if spec.weights and (lost := _lost_text(spec.weights, dataset, frame)):
        why = "is lost when rows are averaged" if spec.average else "is also a category of the model"
        message = (
            f"The weights cannot use {lost}, a column of text that {why}. Put the weights in a column of the file."
        )
        raise ReportError(message, ("weights",))
    if shift:
        frame.shift, frame.weights = shift, model_frame(dataset, spec, active).weights if spec.weights else None
    elif spec.weights and not spec.are_weights_fitted:
        frame.weights = np.broadcast_to(evaluate(spec.weights, frame.values), frame.size)
        if not (fine := (frame.weights > 0) & np.isfinite(frame.weights)).all():
            raise frame.fault(int(np.argmin(fine)), "The weight of this mean is not a finite number above zero.")
    return frame


def _repeated(dataset: Dataset, spec: ModelSpec, rows: Ints) -> tuple[Ints, Floats | None]:
    """Repeat each row by its frequency. Very many yes-or-no outcomes are kept as tallies, which are returned too."""
    assert spec.frequency
    times = dataset.evaluate(spec.frequency.expression)[rows].round()
    if spec.counted and spec.counted.outcomes and times.sum() > MAX_OUTCOMES_REPEATED:
        return rows, times
    if times.sum() > MAX_ROWS_REPEATED:
        raise ReportError(
            f"The frequencies add up to {times.sum():,.0f}, past the limit of {MAX_ROWS_REPEATED:,}, which only a "
            "yes-or-no y may exceed.",
            ("frequency",),
        )
    return np.repeat(rows, times.astype(np.intp)), None


def histogram_frame(dataset: Dataset, spec: ModelSpec, active: Mask, target: int, shift: Shift | None) -> ModelFrame:
    """Build the frame of each group's bins, about `target` if the config leaves that open. A shift moves the bins."""
    keys = dataset.config.histogram
    assert keys
    rows, (x,) = None if active.all() else np.flatnonzero(active), spec.predictors
    values = row_values(dataset, spec, rows)
    bins = bins_for(events := evaluate(x.expression, values), keys, target)
    (centres, sizes), groups, codes = bins.centres_and_sizes(), np.zeros(1, int), None
    if spec.group and spec.group.column:
        groups, codes = np.unique(spec.group.column.labels[0][active], return_inverse=True)

    def counted(block: slice) -> Ints:
        places = bins.places(events[block]) + (0 if codes is None else codes[block] * bins.count)
        return np.bincount(places, minlength=len(groups) * bins.count)

    counts = np.sum(map_blocks(len(events), counted), axis=0).reshape(len(groups), -1)
    if keys.is_open:
        # Given the range, only the others fall at random in it. Counting those that set it would swell the end bins.
        for end, row in ((keys.min, events.argmin()), (keys.max, events.argmax())):
            counts[0 if codes is None else codes[row], bins.places(events[[row]])] -= end is None
    if shift:
        some = slice(None, None, len(events) // MAX_SAMPLED + 1)
        moves = evaluate(x.expression, shift.applied(values))[some] - events[some]
        centres = centres + np.polynomial.Polynomial.fit(events[some], moves, 1)(centres)
    # Bins that are narrower than a grid's step may hold none of its points.
    kept = np.tile(np.flatnonzero(sizes > 0), len(groups))
    y, is_even = counts[:, sizes > 0].ravel() / sizes[kept], (sizes == 1).all()
    constants = {name: each.value for name, each in dataset.constants.items()}
    return ModelFrame(
        spec=spec,
        y=y,
        xs=[centres[kept]],
        values=constants | dict.fromkeys(spec.inputs, centres[kept]) | {BIN_COUNT: y},
        lines=kept + 1,
        wells=np.array(bins.names())[kept],
        sizes=None if is_even else sizes[kept],
        groups=None if codes is None else np.repeat(groups, len(kept) // len(groups)),
        bins=structs.replace(bins, width=bins.width * np.ptp(centres) / np.ptp(bins.centres_and_sizes()[0]))
        if shift
        else bins,
        shift=shift,
    )


def _lost_text(weights: Expression, dataset: Dataset, frame: ModelFrame) -> str:
    """Return a column of text that the weights compare, and that the frame holds only as numbers; or nothing."""
    if any(isinstance(node, Defined) and node.name in frame.values for node in walk(weights)):
        return ""  # the frame has this computed column ready
    texts = {name for name, column in dataset.table.columns.items() if column.kind == "text"}
    compared = (name for name in beside_text(weights) if name in texts)
    return next((name for name in compared if not isinstance(frame.values[name], Column)), "")


def _rising_time(frame: ModelFrame) -> Floats | None:
    """Return a column behind x that is plainly time, if it rises from row to row in every group."""
    for name in (name for name, each in frame.spec.inputs.items() if is_time(each) and _is_numbers(each)):
        times, groups = frame.values[name], np.zeros(frame.size, int) if frame.groups is None else frame.groups
        order = np.argsort(groups, kind="stable")
        if ((np.diff(times[order]) > 0) | (np.diff(groups[order]) > 0)).all():
            return times
    return None


def _is_numbers(each: Variable) -> bool:
    return bool(each.levels) or each.kind != "text"


def error_bars(spec: ModelSpec, values: Mapping[str, Any], size: int, of_y_only: bool = False) -> list[ErrorBars]:
    def moved(each: Variable, name: str, uncertainty: Any) -> Floats:
        slopes = {} if each.levels else differentiate(each.expression, _opened(values, each, name), [name])[1]
        return np.broadcast_to(slopes.get(name, 0.0) * uncertainty, size)

    bars = []
    for name, expression in spec.uncertainties.items():
        if not of_y_only or mentions(spec.response.expression, name):
            uncertainty = evaluate(expression, values)
            xs = [] if of_y_only else [moved(x, name, uncertainty) for x in spec.predictors]
            bars.append(ErrorBars(moved(spec.response, name, uncertainty), xs))
    return bars


def _opened(values: Mapping[str, Any], each: Variable, name: str) -> dict[str, Any]:
    """Return the values, arranged so that evaluation reaches the uncertain column `name` and stops there."""
    defined = {node.name: node for node in walk(each.expression) if isinstance(node, Defined)}
    around = [other for other, node in defined.items() if mentions(node.body, name)]
    opened = {other: value for other, value in values.items() if other not in around}
    return opened | ({name: evaluate(defined[name], values)} if name in defined else {})


def _averaged(frame: ModelFrame, key: Floats) -> ModelFrame:
    categories = [x for x, each in zip(frame.xs, frame.spec.predictors) if each.levels]
    keys = [*([] if frame.groups is None else [frame.groups.astype(float)]), key, *categories]
    codes, count = factorize(*keys)
    first = np.unique(codes, return_index=True)[1]
    ranking = np.lexsort([each[first] for each in reversed(keys)])
    codes, first = np.argsort(ranking)[codes], first[ranking]
    replicates = np.bincount(codes, minlength=count).astype(float)

    def mean(values: Any) -> Any:
        if isinstance(values, Column):
            values = values.values
        if not isinstance(values, np.ndarray):
            return values
        return values[first] + np.bincount(codes, values - values[first][codes]) / replicates

    def pooled(moves: Floats, is_shared: bool) -> Floats:
        return mean(moves) if is_shared else np.sign(mean(moves)) * np.sqrt(mean(moves**2) / replicates)

    # The averaged column is one setting for all its readings, so its own uncertainty does not shrink.
    setting = names(frame.spec.average.expression) if frame.spec.average else []
    y = mean(frame.y)
    with np.errstate(invalid="ignore", divide="ignore"):
        spreads = np.sqrt(np.bincount(codes, (frame.y - y[codes]) ** 2) / (replicates - 1))
    return structs.replace(
        frame.take(first),
        y=y,
        xs=list(map(mean, frame.xs)),
        values={name: mean(values) for name, values in frame.values.items()} | {AVERAGED: key[first]},
        errors=[
            ErrorBars(pooled(bars.y, name in setting), [pooled(x, name in setting) for x in bars.xs])
            for name, bars in zip(frame.spec.uncertainties, frame.errors)
        ],
        order=mean(frame.order),
        replicates=replicates,
        spreads=spreads,
    )


class ModelData:
    """ModelData holds one model's variables, and the rows that have all that it needs."""

    def __init__(self, dataset: Dataset, config: Config, bin_target: int = FIRST_COUNT) -> None:
        self.dataset, self.config = dataset, config
        self.spec = model_spec(dataset, config)
        self.row_filter = usable_rows(dataset, self.spec)
        self.rows = self.row_filter.active
        self.bin_target = bin_target  # about how many bins a histogram has, if the config leaves that open

    def leave_out(self, group: str, cause: Cause) -> None:
        assert self.spec.group and self.spec.group.column
        rows = self.spec.group.column.labels[0] == self.spec.group.levels.index(group)
        self.row_filter.remove(rows, cause.of(group))
        self.rows = self.rows & self.row_filter.active

    def on_rows(self, rows: Mask) -> "ModelData":
        other = copy.copy(self)
        other.rows = rows
        return other

    def with_finer_bins(self) -> "ModelData":
        other = copy.copy(self)
        other.bin_target *= 2
        return other

    def frame(self, shift: Shift | None = None) -> ModelFrame:
        if not self.rows.any():
            raise ReportError("Too few rows: none has all the values that the model needs.", code=TOO_FEW_ROWS)
        if self.config.histogram:
            return histogram_frame(self.dataset, self.spec, self.rows, self.bin_target, shift)
        return model_frame(self.dataset, self.spec, self.rows, shift)
