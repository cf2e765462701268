"""Whether an expression's own numbers apply the factor of a column that is converted already."""

import math

from ..errors import ReportError
from .conversion import ANGLE, CONSTANTS, CYCLES, dimensions_of, size_of
from .syntax import Call, names
from .unit_inference import Units, unit_of
from .unit_rules import compare_units, supplies
from .units import Unit

_NO_UNIT = Unit()
_PRODUCTS = ("*", "/", "sqrt", "abs", "negative")


def repeats(unit: Unit, target: Unit = _NO_UNIT) -> bool:
    """Whether the numbers would lead to `target` from the columns as they were before their conversion."""
    if math.isclose(unit.converted_by, 1):
        return False
    if not is_alike(unit, target):
        # The numbers carry a unit of their own, which may be an SI one.
        return _holds(unit, unit.converted_by) or _holds(unit, unit.converted_by * size_of(unit / target))
    needed = compare_units(unit, Unit(target.powers)).factor
    if not math.isclose(needed, 1) and supplies(unit.scalars, needed):
        return False
    whole = unit.converted_by * needed
    is_undone = math.isclose(whole, 1) and all(each.is_plain for each in unit.scalars)
    return not is_undone and supplies(unit.scalars, whole)


def is_certain(unit: Unit, target: Unit) -> bool:
    """Whether numbers that repeat a factor have no other reading. Those of m*9.81/1000 may just lead from g to N."""
    if is_alike(unit, target):
        return True
    size = size_of(unit / target)
    lacking = [size_of(each) for each in CONSTANTS if is_alike(unit * each, target)]
    is_supplied = supplies(unit.scalars, unit.converted_by) or supplies(unit.scalars, unit.converted_by * size, lacking)
    return is_supplied and not _holds(unit, size)


def is_alike(unit: Unit, target: Unit) -> bool:
    dimensions = dimensions_of(unit / target)
    return dimensions is not None and dimensions.keys() <= {ANGLE, CYCLES}


def _holds(unit: Unit, factor: float) -> bool:
    """Whether the numbers supply the factor, alone or folded into a constant of nature."""
    if math.isclose(factor, 1):
        return False
    return supplies(unit.scalars, factor) or supplies(unit.scalars, factor, [size_of(each) for each in CONSTANTS])


def refuse_repeat(unit: Unit, subject: str, target: Unit = _NO_UNIT) -> None:
    """With no unit declared, nothing tells a second conversion from one that makes up for a column's."""
    if repeats(unit, target):
        raise repeat_error(subject)


def refuse_repeat_in_operands(node: Call, units: Units, subject: str) -> None:
    """A product passes its numbers on. They end at a sum, a comparison or a function, and are judged there."""
    if node.operation in _PRODUCTS or (node.operation == "^" and not names(node.arguments[1])):
        return
    operands = [unit_of(each, units) for each in node.arguments]
    if len(operands) == 1 or node.operation == "^":
        for each in operands:
            refuse_repeat(each, subject)
    elif not math.isclose(operands[0].converted_by, operands[1].converted_by):  # a shared factor changes nothing here
        for each, other in (operands, operands[::-1]):
            refuse_repeat(each, subject, other)


def repeat_error(subject: str) -> ReportError:
    return ReportError(
        f"{subject} uses a computed column that is converted to its declared unit, and its own numbers seem to "
        "convert it again. Remove them; or, if they have another purpose, "
        "write the conversion into that column's formula."
    )
