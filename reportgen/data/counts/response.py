"""A response that is counted: events in an exposure, successes in trials, or one of two outcomes."""

import numpy as np
from msgspec import Struct

from ...config.schema import Config
from ...errors import ReportError, at_key
from ...expressions.syntax import Call, Number, Text
from ...expressions.unit_inference import variable_unit
from ...expressions.units import Unit
from ...text import listing, quoted
from ..dataset import Dataset
from ..variables import Variable, variable


class Counted(Struct):
    """What is fitted is `response`: the count for each unit of `size`, so a rate or a proportion."""

    response: Variable
    count: Variable  # y as the config has it
    size: Variable | None  # the exposure or the trials
    is_bounded: bool  # by the trials
    outcomes: tuple[str, str] | None = None  # the non-event and the event, if each row is one trial

    @property
    def variables(self) -> list[Variable]:
        return [self.count, self.size] if self.size else [self.count]


def counted_response(dataset: Dataset, config: Config) -> Counted | None:
    keys = config.model
    if keys.family == "normal":
        return None
    is_bounded, text = keys.family == "binomial", keys.trials or keys.exposure
    with at_key("y"):
        count = variable(dataset, config.y, is_bounded and not text)
    if not text:
        return _yes_or_no(dataset, count) if is_bounded else Counted(count, count, None, False)
    with at_key("model", "trials" if is_bounded else "exposure"):
        bound = dataset.bind(text)
        has_column = dataset.scope.column_names(bound)
        size = (
            variable(dataset, text) if has_column else Variable(text, text, variable_unit(bound, dataset.units), bound)
        )
    ratio = Call("/", (count.expression, size.expression))
    is_whole = [each.is_plain or isinstance(each.expression, Number) for each in (count, size)]
    name, label = (
        "/".join(word if bare else f"({word})" for word, bare in zip(words, is_whole))
        for words in ((count.name, size.name), (count.label, size.label))
    )
    unit = Unit() if is_bounded else (count.unit if str(count.unit) else Unit()) / size.unit
    return Counted(Variable(name, label, unit, ratio), count, size, is_bounded)


def _yes_or_no(dataset: Dataset, count: Variable) -> Counted:
    outcomes, event = ("0", "1"), count.expression
    if count.levels and (column := count.column):
        first, second = _two_levels(dataset, count)
        outcomes = count.levels[first], count.levels[second]
        value = Text(outcomes[1]) if column.kind == "text" else Number(column.values[column.rows_at(second)[0]])
        event = Call("==", (count.expression, value))
    is_condition = isinstance(event, Call) and not count.levels
    label = f"P({count.label})" if is_condition else f"P({count.label} = {outcomes[1]})"
    return Counted(Variable(count.name, label, Unit(), event), count, None, True, outcomes)


def _two_levels(dataset: Dataset, count: Variable) -> list[int]:
    """The non-event first."""
    assert count.column
    codes = np.where(dataset.row_filter.active, count.column.labels[0], -1)
    sizes = np.bincount(codes[codes >= 0], minlength=len(count.levels))
    levels = [0, 1] if len(sizes) == 2 else np.flatnonzero(sizes).tolist()
    words = listing((quoted(count.levels[at]) for at in levels), most=6)
    if len(levels) > 2:
        dataset.refuse_rows(
            codes == min(levels, key=sizes.__getitem__),
            f"{count.name} must hold two outcomes, but holds {words}. Correct the cell, leave such rows out with "
            f"where, or name the event, as in y: {count.name} == {quoted(count.levels[int(sizes.argmax())])}.",
        )
    if len(levels) < 2:
        raise ReportError(f"{count.name} must hold two outcomes, but these rows have {words or 'none'}.", ("y",))
    if count.reference not in (None, *levels):
        raise ReportError(f"The reference must be one of the outcomes, {words}.", ("columns", count.name, "reference"))
    return sorted(levels, key=lambda level: level != count.reference)
