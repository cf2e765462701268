"""Puts into formulas the factors that their units call for, and records what was found."""

import math
import re
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from msgspec import structs

from ..errors import ReportError
from .conversion import dimensions_of
from .repeats import is_alike, is_certain, refuse_repeat, refuse_repeat_in_operands, repeat_error, repeats
from .syntax import EXTREMA, Call, Defined, Expression, Name, Number, names, walk, written_names
from .unit_inference import LOGARITHMS, ConversionFactor, has_numbers, offset_factors, unit_of
from .unit_rules import UnitComparison, UnitOutcome, compare_units, supplies
from .units import CELSIUS, FAHRENHEIT, Unit, UnitDoubt, parse_unit

FindingKind = (
    UnitOutcome
    | Literal["supplied", "offset", "angle", "celsius", "relabelled", "rezeroed", "replaced", "factor", "base"]
)
FindingPlace = Literal["declared", "sum", "argument", "uncertainty"]
RADIAN = parse_unit("rad")
_OF_ANGLES = ("sin", "cos", "tan")
_OF_PURE_NUMBERS = ("exp", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "erf", *LOGARITHMS)
_ZEROS = {**dict.fromkeys(CELSIUS, "°C"), **dict.fromkeys(FAHRENHEIT, "°F"), "K": "K"}


class UnitFinding(NamedTuple):
    outcome: FindingKind
    subject: str  # the column, value or expression
    place: FindingPlace = "declared"
    source: str = ""
    target: str = ""
    factor: float = 1.0


class Converter:
    """`units` gains each name that is declared. A strict converter refuses a factor that it dare not apply."""

    def __init__(self, units: dict[str, Unit], is_strict: bool = False) -> None:
        self.units, self.is_strict = units, is_strict
        self.findings: dict[UnitFinding, None] = {}  # in order, each once
        self.bare_angles: dict[Expression, None] = {}  # taken as radians for want of a unit

    def undeclared(self, node: Expression, subject: str) -> Expression:
        """A whole expression that has no unit to meet."""
        node = self.within(node, subject)
        refuse_repeat(unit_of(node, self.units), subject)
        return node

    def within(self, node: Expression, subject: str, shares: Collection[Expression] = ()) -> Expression:
        """With the terms of its sums, and the arguments of its functions, in the units that they need.

        `shares` are multiples of a measured value. Their numbers may carry a unit, as 5 mV per V does in 5*U + dU.
        """
        if not isinstance(node, Call):
            return node
        first, *rest = (self.within(each, subject, shares) for each in node.arguments)
        refuse_repeat_in_operands(Call(node.operation, (first, *rest)), self.units, subject)
        if node.operation in ("+", "-"):
            first, rest[0] = self._terms(first, rest[0], subject, first in shares or rest[0] in shares)
        elif node.operation in EXTREMA:
            self._refuse_different_zeros(first, rest[0], subject)
            first, rest[0] = self._terms(first, rest[0], subject)
        elif node.operation in _OF_ANGLES:
            first = self._angle(first, subject)
        elif node.operation in _OF_PURE_NUMBERS:
            first = self._pure(first, subject, node.operation not in LOGARITHMS)
        elif node.operation == "^":
            rest[0] = self._pure(rest[0], subject)
        return Call(node.operation, (first, *rest))

    def declare(self, name: str, formula: Expression, declared: str, subject: str) -> Expression:
        """The formula in its declared unit, which becomes the unit of `name`."""
        source, target = unit_of(formula, self.units), parse_unit(declared)
        if repeats(source, target):
            if not is_certain(source, target):
                raise repeat_error(subject)
            self.units[name] = target
            if not is_alike(source, target):
                self.findings[UnitFinding("unchecked", subject)] = None
            return self._applied_once(formula, source, subject)
        found = compare_units(source, target)
        if any(symbol in _ZEROS and symbol != "K" for symbol, _ in (source / target).powers) and not source.symbol:
            self.findings |= {UnitFinding("celsius", each): None for each in offset_factors(formula, self.units)}
        outcome: FindingKind = found.outcome
        if zeros_differ(source, target) and not (_is_difference(formula, self.units) or is_shifted(source)):
            outcome = "offset"
            if found.outcome != "agrees" or not self.is_strict:
                raise ReportError(
                    f"The formula gives {subject} in {source.spelling}, not in {declared}, and those units have "
                    "different zeros. For a temperature, write the conversion, as in T + 273.15 or (T - 32)/1.8. "
                    "For a difference, write the subtraction."
                )
        self._record(
            UnitFinding(outcome, subject, "declared", source=_stated(source), target=declared, factor=found.factor),
            source,
        )
        applied = found.factor if found.outcome == "converted" else 1.0
        self.units[name] = structs.replace(
            target, converted_by=source.converted_by * (1 if self.is_strict else applied)
        )
        return _scaled(formula, found, source, target)

    def weights(self, node: Expression, response: Expression, subject: str) -> Expression:
        shares = {each for each in _multiples(node, written_names(response)) if has_numbers(each)}
        node = self.within(node, subject, shares)
        unit = unit_of(node, self.units)
        # Whatever the numbers were meant for, this scales all the weights alike.
        return self._applied_once(node, unit, "the weights") if repeats(unit) else node

    def uncertainty(self, node: Expression, value: Name | Defined, text: str, subject: str) -> Expression:
        """In the value's unit. One in % is a share of the value, unless that is a percentage too."""
        # 0.01*L is a hundredth of L, however L was converted.
        target = structs.replace(unit_of(value, self.units), converted_by=1)
        inner = Converter(self.units | {value.name: target})
        inner.findings, inner.bare_angles = self.findings, self.bare_angles
        node = inner.within(node, text, set(_multiples(node, [value.name])))
        source = unit_of(node, inner.units)
        if repeats(source, target):
            if not is_alike(source, target):
                raise repeat_error(text)
            return self._applied_once(node, source, subject, "uncertainty")
        is_column = isinstance(node, Name | Defined)
        if isinstance(node, Name) and not source.known and re.search(r"^%|(?<![\d ]) ?%$", node.name):
            source = parse_unit("%")
        if source.symbol == "%" and not supplies(source.scalars, 0.01) and value not in walk(node):
            if "%" in f"{target.spelling or value.name}":
                return node
            self.findings[
                UnitFinding("converted", subject, "uncertainty", source="%", target=target.spelling, factor=math.nan)
            ] = None
            return Call("*", (node, percent_of(value)))
        if not (source.powers and source.known and target.known):
            return node
        target = Unit(target.powers, target.written)
        found = compare_units(source, target)
        is_missing = found.outcome == "unconverted" and value not in walk(node)
        if found.outcome == "converted" or is_missing or (is_column and found.outcome == "differs"):
            self._record(
                UnitFinding(
                    found.outcome,
                    subject,
                    "uncertainty",
                    source=_stated(source),
                    target=_stated(target),
                    factor=found.factor,
                )
            )
        return _scaled(node, found, source, target)

    def _applied_once(
        self, node: Expression, source: Unit, subject: str, place: FindingPlace = "declared"
    ) -> Expression:
        """By the first rule, the numbers that supply a column's factor are the only ones to apply it."""
        self.findings[UnitFinding("supplied", subject, place, factor=source.converted_by)] = None
        return Call("*", (node, ConversionFactor(1 / source.converted_by)))

    def _terms(
        self, first: Expression, second: Expression, subject: str, has_share: bool = False
    ) -> tuple[Expression, Expression]:
        # Any other bare number is in the unit of the term beside it.
        if Number(1) in (first, second):
            return self._pure(first, subject, False), self._pure(second, subject, False)
        if any(not names(each) and Number(math.pi) in walk(each) for each in (first, second)):
            return self._pure(first, subject, target=RADIAN), self._pure(second, subject, target=RADIAN)
        source, target = unit_of(second, self.units), unit_of(first, self.units)
        if not (source.powers and target.powers and source.known and target.known and (source / target).powers):
            return first, second
        if zeros_differ(source, target):
            if "°F" in (_ZEROS[source.symbol], _ZEROS[target.symbol]) and not (source / target).scalars:
                self._record(UnitFinding("offset", subject, "sum", source.spelling, target.spelling))
            return first, second
        if has_share:
            source = source.doubted(UnitDoubt.POSSIBLE)
        is_bare = not (has_numbers(first) or has_numbers(second))
        return first, self._converted(second, source, target, subject, "sum", is_bare)

    def _refuse_different_zeros(self, first: Expression, second: Expression, subject: str) -> None:
        """A term of a sum may be a difference of temperatures, but these two are compared as they stand."""
        left, right = unit_of(first, self.units), unit_of(second, self.units)
        if zeros_differ(left, right) and not (is_shifted(left) or is_shifted(right)):
            raise ReportError(
                f"{subject} compares {left.spelling} with {right.spelling}, and those units have different zeros. "
                "Write the conversion, as in T + 273.15 or (T - 32)/1.8."
            )

    def _angle(self, node: Expression, subject: str) -> Expression:
        if isinstance(node, Name | Defined) and not unit_of(node, self.units).known:
            self.bare_angles[node] = None
        return self._pure(node, subject, target=RADIAN)

    def _pure(self, node: Expression, subject: str, takes_angles: bool = True, target: Unit = Unit()) -> Expression:  # noqa: B008
        """Only units that cancel are converted: the logarithm of a column in % or mg/kg is of its own numbers."""
        unit = unit_of(node, self.units)
        if not (unit.powers and unit.known and (unit / target).powers):
            return node
        leaves = {each.name for each in walk(node) if isinstance(each, Name | Defined)} & self.units.keys()
        written = [name for name in leaves if self.units[name].written]
        if written and not takes_angles and len({self.units[name].powers for name in leaves} - {()}) == 1:
            return node
        as_numbers = {name: Unit() for name in written if dimensions_of(self.units[name]) == {}}
        unit = unit_of(node, self.units | as_numbers)
        if target == RADIAN:  # a number added to an angle is an angle, and no conversion
            unit = structs.replace(
                unit, scalars=tuple(each for each in unit.scalars if each.power or math.isnan(each.value))
            )
        return self._converted(node, unit, target, subject, "argument")

    def _converted(
        self, node: Expression, source: Unit, target: Unit, subject: str, place: FindingPlace, may_refuse: bool = False
    ) -> Expression:
        found = compare_units(source, target)
        if found.outcome in ("converted", "unconverted", "radians"):
            finding = UnitFinding(
                found.outcome, subject, place, source=_stated(source), target=_stated(target), factor=found.factor
            )
            self._record(finding, source / target if may_refuse else None)
        return _scaled(node, found, source, target)

    def _record(self, finding: UnitFinding, refusable: Unit | None = None) -> None:
        outcome, subject, place, source, target, factor = finding
        gives = {
            "declared": f"The formula gives {subject} in {source or 'no unit'}, not in {target}",
            "sum": f"{subject} adds or subtracts terms in {target} and {source}",
        }.get(place, f"A function in {subject} is given {source}, not {target or 'a pure number'}")
        what = {"declared": "the formula", "sum": "the second term"}.get(place, "its argument")
        if outcome == "radians":
            raise ReportError(
                f"{gives}. One counts cycles and the other radians, and 2π is never applied unasked. Multiply {what} "
                f"by {factor:.6g}, or change the unit."
            )
        if outcome == "unconverted" and self.is_strict and refusable and refusable.doubt < UnitDoubt.LIKELY:
            raise ReportError(
                f"{gives}. It is not converted, since a number or a value with no unit, here or in x or y, may "
                f"already do that. If none does, multiply {what} by {factor:.6g}; or change the unit."
            )
        self.findings[finding] = None


def _multiples(node: Expression, columns: Collection[str]) -> Iterable[Expression]:
    """The parts that hold one of these columns, and otherwise only the user's numbers."""
    for part in walk(node, False):
        used = list(written_names(part))
        is_converted = any(isinstance(each, ConversionFactor) for each in walk(part, False))
        if len(used) == 1 and used[0] in columns and not is_converted:
            yield part


def percent_of(value: Expression) -> Expression:
    return Call("*", (ConversionFactor(0.01), Call("abs", (value,))))


def _scaled(node: Expression, found: UnitComparison, source: Unit, target: Unit) -> Expression:
    if found.outcome != "converted":
        return node
    return Call("*", (node, ConversionFactor(found.factor, Unit((target / source).powers))))


def _stated(unit: Unit) -> str:
    return unit.spelling or Unit(tuple(each for each in unit.powers if Unit((each,)).known)).spelling


def zeros_differ(source: Unit, target: Unit) -> bool:
    zeros = {_ZEROS.get(source.symbol), _ZEROS.get(target.symbol)}
    return None not in zeros and len(zeros) == 2


def is_shifted(unit: Unit) -> bool:
    return any(each.value in (32, 459.67) or 273 <= each.value <= 273.2 for each in unit.scalars)


def _is_difference(node: Expression, units: dict[str, Unit]) -> bool:
    subtractions = (each for each in walk(node) if isinstance(each, Call) and each.operation == "-")
    return any(unit_of(each.arguments[0], units).symbol in _ZEROS for each in subtractions)
