"""Whether a value in one unit may be converted to another, given the numbers that its formula already holds.

Converting twice is as bad as not at all, so the rules are, in order:

1. If the formula's numbers supply the factor, nothing is converted.
2. If they are all plain, the value is converted.
3. Otherwise nothing is converted, and the outcome says how much that matters.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Literal, NamedTuple

from .conversion import ANGLE, CONSTANTS, CYCLES, dimensions_of, is_revolution, measure_of, prefix_of, size_of
from .unit_inference import is_conversion_factor
from .units import Scalar, Unit, UnitDoubt, bounded_power

UnitOutcome = Literal[
    "agrees",
    "converted",
    "unchecked",  # a label, a number or a column with no unit is in the way
    "prefixed",  # the same, and a prefix such as the n of nm may have been forgotten
    "in_si",  # a number is a constant of nature in SI units, and those do not give the unit
    "unconverted",  # a factor is missing, but a number in the formula may be part of it
    "radians",  # between cycles and radians, with no π
    "differs",  # another kind of quantity
]
_LN_10 = math.log(10)  # as in 2.303*8.314*slope
_FOLDED_IN = (1, 4 * math.pi**2, 2 * math.pi, 1 / (2 * math.pi), math.log(2))  # as in 0.3948/slope, or slope/360


class UnitComparison(NamedTuple):
    outcome: UnitOutcome
    factor: float = 1.0  # that the units call for


def compare_units(source: Unit, target: Unit) -> UnitComparison:
    gap = source / target
    if not gap.powers:
        return _without_factor(gap)
    measured = Unit(tuple(each for each in gap.powers if measure_of(each[0])))
    dimensions = dimensions_of(measured) or {}
    cycles, angle = dimensions.pop(CYCLES, 0), dimensions.pop(ANGLE, 0)
    if dimensions or measured.powers != gap.powers:
        return _compare_unlike(source, gap, measured, bool(dimensions))
    factor = size_of(gap)
    supplied: UnitOutcome = "unchecked" if gap.doubt == UnitDoubt.LIKELY else "agrees"
    if cycles * angle < 0 or (cycles and _is_rotation(source, gap) and not supplies(gap.scalars, factor)):
        turn = math.tau**cycles
        if supplies(gap.scalars, factor * turn):
            return UnitComparison(supplied, factor * turn)
        if not (any(each.value == math.pi for each in gap.scalars) or supplies(gap.scalars, turn)):
            return UnitComparison("radians", factor * turn)
    if _is_one(factor):
        return _without_factor(gap)
    if supplies(gap.scalars, factor):
        return UnitComparison(supplied, factor)
    return UnitComparison("converted" if _is_safe(gap, factor) else "unconverted", factor)


def _without_factor(gap: Unit) -> UnitComparison:
    is_scaled = not _is_one(math.prod(filter(is_conversion_factor, _sizes(gap.scalars))))
    return UnitComparison("unchecked" if is_scaled or gap.doubt else "agrees")


def _is_rotation(source: Unit, gap: Unit) -> bool:
    """Whether revolutions enter a law, as rpm does in a torque, where radians are meant without being written."""
    revolves = any(is_revolution(symbol) for symbol, _ in gap.powers)
    return revolves and bool((dimensions_of(source) or {}).keys() - {"[time]", CYCLES})


def _is_safe(gap: Unit, factor: float) -> bool:
    if gap.doubt or not all(each.is_plain for each in gap.scalars):
        return False
    # The root of a percentage is a transform, not a tenth of a root.
    if any(power % 1 and not dimensions_of(Unit(((symbol, 1),))) for symbol, power in gap.powers):
        return False
    numbers = [each._replace(is_constant=False) for each in gap.scalars]
    # Half a factor may be plain, as in 5*d for a radius in mm from a diameter in cm. 2 and 4 are too common to doubt.
    doubled = [each._replace(value=2 * each.value) for each in numbers if each.value not in (0.5, 1, 2, 4, math.pi)]
    return not any(supplies(each, part) for each in (numbers, doubled) for part in [factor, *_partial_factors(gap)])


def _compare_unlike(source: Unit, gap: Unit, measured: Unit, has_dimensions: bool) -> UnitComparison:
    own = [symbol for symbol, _ in measured.powers if symbol in dict(source.powers)]
    is_whole = measured.powers == gap.powers

    def is_missing(factor: float) -> bool:
        return bool(own) and not (_is_one(factor) or supplies(gap.scalars, factor))

    if is_whole and not gap.doubt and all(each.is_plain for each in gap.scalars):
        return UnitComparison("differs")
    if not source.known and is_missing(partial := math.prod(_partial_factors(measured))):
        return UnitComparison("unconverted", partial)
    is_prefixed = any(prefix_of(Unit(((symbol, 1),))) != 1 for symbol in own)
    if is_missing(size_of(measured)) and (not has_dimensions or (is_prefixed and is_missing(prefix_of(measured)))):
        return UnitComparison("prefixed")
    if is_whole and not gap.doubt and _has_si_constant(gap) and not _is_one(size_of(gap)):
        return UnitComparison("in_si", size_of(gap))
    return UnitComparison("unchecked")


def _has_si_constant(gap: Unit) -> bool:
    """Whether the one number that may carry a unit has the size and the dimensions of a constant, as 8.314 may."""
    numbers = [each for each in gap.scalars if not (each.is_plain or math.isclose(each.value, _LN_10, rel_tol=2e-3))]
    lacking = (each for each in CONSTANTS if dimensions_of(gap * each) == {})
    return len(numbers) == 1 and any(supplies(numbers, size_of(each), [1]) for each in lacking)


def _partial_factors(gap: Unit) -> list[float]:
    """The factors between symbols that cancel each other, such as cm against m."""
    kinds: dict[object, Unit] = {}
    for symbol, power in gap.powers:
        kind = (measure := measure_of(symbol)) and measure.dimensions
        kinds[kind] = kinds.get(kind, Unit()) * Unit(((symbol, power),))
    return [size_of(each) for each in kinds.values() if not sum(power for _, power in each.powers)]


def _is_one(factor: float) -> bool:
    return math.isclose(factor, 1)


def _sizes(scalars: Iterable[Scalar]) -> list[float]:
    sizes = (bounded_power(each.value, each.power) for each in scalars if each.power and not each.is_constant)
    return [size for size in sizes if 0 < size < math.inf]


def supplies(scalars: Sequence[Scalar], factor: float, folds: Sequence[float] = _FOLDED_IN) -> bool:
    """Whether some of these numbers multiply to the factor, perhaps with a law's own constant folded in."""
    products = {math.prod(chosen) for chosen in product(*([1.0, size] for size in _sizes(scalars)))} - {1.0}
    # Plain numbers are never rounded ones, and 4π² is within 0.3% of the inches in a metre.
    tolerance = 1e-9 if all(each.is_plain for each in scalars) else 2e-3
    return any(math.isclose(each, factor * fold, rel_tol=tolerance) for each in products for fold in folds)
