"""Rows and keys that a fit to counts cannot take."""

import numpy as np

from ...arrays import Floats, Mask
from ...errors import ReportError
from ...expressions.syntax import Call, Expression, Name, names
from ..dataset import Dataset
from ..row_filter import RowFilter
from ..table import Cause
from ..variables import Variable
from .response import Counted

MAX_ROUNDING = 1e-9  # relative, for a computed count to be whole


def refuse_error_bars(dataset: Dataset, counted: Counted, uncertainties: dict[str, Expression]) -> None:
    """√N on a count is let through, since it only says what the family says."""
    own = names(counted.count.expression)
    for name, expression in uncertainties.items():
        if name in own and not counted.is_bounded:
            counts = dataset.evaluate(counted.count.expression)
            is_multiple = isinstance(node := counted.count.expression, Call) and node.operation == "*"  # of a rate
            bars = dataset.evaluate(expression) * (counts / dataset.evaluate(Name(name)) if is_multiple else 1)
            differs = (counts > 1) & (np.abs(bars - np.sqrt(counts)) > 0.5)
            if not (differs & dataset.row_filter.active).any():
                continue
        raise ReportError(
            f"A fit to counts takes their variance from their mean, and x as exact, so it cannot use the uncertainty "
            f"of {dataset.label(name)}. Remove that, or the family.",
            ("model", "family"),
        )
    for name in (name for name in own if dataset.keys(name).systematic):
        raise ReportError(
            "A count is exact. Give the systematic uncertainty to the exposure, or to a constant in a derived value.",
            ("columns", name, "systematic"),
        )


def check_counts(dataset: Dataset, counted: Counted, row_filter: RowFilter) -> None:
    """A row with no trials or no exposure says nothing, and is left out."""
    count, size = counted.count, counted.size
    if count.levels:
        return
    y = dataset.evaluate(count.expression)

    def refuse(rows: Mask, each: Variable, values: Floats, problem: str) -> None:
        if (rows := rows & row_filter.active).any():
            dataset.refuse_rows(rows, f"{each.name} is {values[np.argmax(rows)]:.12g}, {problem}")

    if counted.outcomes:
        advice = "For successes, give trials under model; for two other codes, give the non-event as its reference."
        refuse((y != 0) & (y != 1), count, y, f"but without trials it must be 0 or 1. {advice}")
        return
    refuse(y < 0, count, y, "and a count cannot be negative. Fit the raw counts, with any background in the model.")
    what = "number of successes as y, and trials for" if counted.is_bounded else "raw counts as y, and exposure for"
    refuse(~_is_whole(y), count, y, f"which is not a whole number. Give the {what} what they were divided by.")
    if not size:
        return
    sizes = dataset.evaluate(size.expression)
    refuse(sizes < 0, size, sizes, "and cannot be negative.")
    if counted.is_bounded:
        refuse(~_is_whole(sizes), size, sizes, "which is not a whole number of trials.")
        refuse(y.round() > sizes.round(), count, y, f"which is more than the trials ({size.name}). Correct the row.")
    refuse((sizes == 0) & (y > 0), count, y, f"but the exposure ({size.name}) is zero. Correct the row.")
    row_filter.remove(sizes == 0, (Cause.NO_TRIALS if counted.is_bounded else Cause.NO_EXPOSURE).of())


def _is_whole(values: Floats) -> Mask:
    return np.abs(values - values.round()) <= MAX_ROUNDING * np.abs(values)
