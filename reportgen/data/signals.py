"""A calibration's signal may say that nothing was detected, or the internal standard is off."""

import re
from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, Mask
from ..expressions.syntax import Call, Defined, Expression, Name, walk, written_names
from .assay import at_zero
from .dataset import Dataset
from .doses import LOG_BASES
from .table import Cause, RowFilter

LOW, HIGH = 0.5, 1.5  # an internal standard is off below this share of the standards' least, or above their greatest's
MOST = 0.75  # the share of the standards that must be alike, for the rest to count as failed
NEXT_TO_NONE = 0.1  # of the least that is usual, so 5% of the standards', which ICH M10 takes for noise
FAR_FROM_ZERO = 0.1  # of the strongest signal
_NOT_DETECTED = re.compile(r"(?i)undet(\.|ermined|ected)?|no ?(c[tqp]|amp\w*)|not detected")


def means_not_detected(word: str) -> bool:
    return bool(_NOT_DETECTED.fullmatch(word))


def are_null_readings(dataset: Dataset, amount: Expression, signal: Expression, standards: Mask) -> Mask:
    """Mark signals of 0 or less where that would mean a vast amount, as a Cq would. Instruments write them for none."""
    x, y = dataset.evaluate(amount), dataset.evaluate(signal)
    if not (isinstance(signal, Name) and len(rows := np.flatnonzero(standards & np.isfinite(x + y)))):
        return np.zeros(len(y), bool)
    at_least, at_most = (y[rows[pick(x[rows])]] for pick in (np.argmin, np.argmax))
    return (y <= 0) & (at_least > at_most > FAR_FROM_ZERO * at_least)


def leave_out_undetected(dataset: Dataset, y: Expression, xs: Sequence[Expression], rows: RowFilter) -> None:
    """Leave out the standards and blanks whose reading is a word for no signal, such as qPCR's Undetermined."""
    for column in (each for each in dataset.numeric_columns([y]) if each.unreadable is not None):
        undetected = np.asarray(column.unreadable) & rows.active
        undetected[undetected] = [means_not_detected(column.cell(row)) for row in np.flatnonzero(undetected).tolist()]
        rows.remove(undetected & at_zero(dataset, xs), Cause.BLANK_UNDETECTED.of())
        rows.remove(undetected, Cause.NOT_DETECTED.of())


def quotient_in(dataset: Dataset, y: Expression) -> tuple[Name | Defined, Name | Defined] | None:
    """Return the analyte's column and the internal standard's, if y holds a product with one column as its divisor."""
    for node in walk(y):
        factors = _factors(node)
        analytes, divisors = (
            [found for each, power in factors if power == side for found in _columns(dataset, each)] for side in (1, -1)
        )
        if analytes and len(divisors) == 1 and divisors[0] not in analytes:
            return analytes[0], divisors[0]
    return None


def _columns(dataset: Dataset, node: Expression) -> list[Name | Defined]:
    return [each for each in written_names(node).values() if dataset.scope.column_names(each)]


def _factors(node: Expression, power: int = 1) -> list[tuple[Expression, int]]:
    """Split a product, or a difference of logarithms, into factors, each with 1 if it multiplies or else −1."""
    match node:
        case Call("*" | "/" as operator, (left, right)):
            return _factors(left, power) + _factors(right, power if operator == "*" else -power)
        case Call("-", (Call(first, (left,)), Call(second, (right,)))) if first == second and first in LOG_BASES:
            return _factors(left, power) + _factors(right, -power)
        case Call("^", (base, Call("negative", _))):
            return _factors(base, -power)
    return [(node, power)]


def usual_range(of_standards: Floats) -> tuple[float, float]:
    """Return the range in which an internal standard is as usual. A divisor that never varies is no measurement."""
    found = of_standards[np.isfinite(of_standards)]
    if not (len(found) and np.ptp(found)):
        return -np.inf, np.inf
    median = np.median(found)
    alike = found[(found > LOW * median) & (found < median / LOW)]
    found = alike if len(alike) >= MOST * len(found) else found  # a standard whose own has failed widens nothing
    return LOW * found.min(), HIGH * found.max()


def lack_internal_standard(dataset: Dataset, y: Expression, standards: Mask, share: float = 1) -> Mask:
    """Mark the rows that have less internal standard than this share of what is usual, as a double blank has."""
    if not (quotient := quotient_in(dataset, y)):
        return np.zeros(len(standards), bool)
    areas = dataset.evaluate(quotient[1])
    return (areas == 0) | (areas < share * usual_range(areas[standards])[0])
