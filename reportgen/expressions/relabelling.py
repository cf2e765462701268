"""A config's unit on a column that the file gives in another. The numbers are never converted, so it may mislead."""

import math
from collections.abc import Iterator

from ..config.schema import Config
from .conversion import factor_between, is_unit
from .converter import FindingKind, UnitFinding, is_shifted, zeros_differ
from .syntax import Call, Defined, Expression, Name, mentions, names, walk
from .unit_inference import is_named_as_difference, unit_of
from .unit_rules import supplies
from .units import Unit, parse_unit, unstated


class Relabelling:
    """`uses` are the config's expressions that hold the column."""

    def __init__(self, name: str, own: str, declared: str, uses: list[Expression], config: Config) -> None:
        self.config = config
        self.name, self.uses, self.target = name, uses, parse_unit(declared)
        is_temperature = self.target.has_offset or self.target.symbol == "K"
        self.source = parse_unit(f"°{own}" if is_temperature and own in ("C", "F") else own)
        self.moves_zero = zeros_differ(self.source, self.target) and not is_named_as_difference(name)
        self.factor = factor_between(self.source, self.target) if (self.source / self.target).powers else 1.0

    @property
    def is_converted(self) -> bool:
        """Whether each use leads from the file's unit to the declared one by its own numbers, as L/100 does."""
        return bool(self.uses) and all(any(map(self._converts, self._parts(each))) for each in self.uses)

    def finding(self, subject: str) -> UnitFinding | None:
        kind: FindingKind
        if not self.uses:
            return None
        if self.factor is None:
            if not (is_unit(self.source.spelling) and is_unit(self.target.spelling)):
                return None
            kind = "replaced"
        elif self.moves_zero and (not math.isclose(self.factor, 1) or self._rests_on_zero()):
            kind = "rezeroed"
        elif not math.isclose(self.factor, 1):
            kind = "relabelled"
        else:
            return None
        source, target = self.source.spelling, self.target.spelling
        return UnitFinding(kind, subject, source=source, target=target, factor=self.factor or 1.0)

    def _parts(self, use: Expression) -> Iterator[Call]:
        return (each for each in walk(use) if isinstance(each, Call) and mentions(each, self.name))

    def _converts(self, part: Call) -> bool:
        if self.moves_zero and not self._shifts(part, self.source):
            return False
        if self.factor is None or math.isclose(self.factor, 1):
            return self.moves_zero
        unit = unit_of(part, {})
        power = dict(unit.powers).get(unstated(self.name).symbol, 0)
        return 0 < abs(power) < 10 and supplies(unit.scalars, self.factor**power, [1])

    def _shifts(self, part: Call, unit: Unit) -> bool:
        """Whether it moves the zero of the column, if that is in this unit."""
        found = unit_of(part, {self.name: unit})
        if zeros_differ(unit, found):
            return True
        return unit.has_offset and factor_between(unit, parse_unit("K")) != 1 and is_shifted(found)

    def _rests_on_zero(self) -> bool:
        """Differences and slopes do not."""
        for part in (part for use in self.uses for part in self._parts(use)):
            is_bent = part.operation not in ("+", "-") and not self._is_level(part)
            if is_bent and any(map(self._is_level, part.arguments)):
                return True
            if self._shifts(part, self.target) and not self._shifts(part, self.source):
                return True
        config = self.config
        reads_level = (
            config.calibration
            or config.predict
            or not config.model.intercept
            or config.model.type == "power"
            or any(each.x_at is not None or "intercept" in each.formula for each in config.derived.values())
        )
        return bool(reads_level) and any(map(self._is_level, self.uses))

    def _is_level(self, node: Expression) -> bool:
        """Whether it is the temperature itself, or a fixed multiple of it."""
        match node:
            case Defined(_, body) | Call("negative", (body,)):
                return self._is_level(body)
            case Call("*" | "/", (inner, factor)) if not names(factor):
                return self._is_level(inner)
            case Call("*", (factor, inner)) if not names(factor):
                return self._is_level(inner)
            case Call("+", (left, right)):  # as in a mean of two readings; a number or a constant may be the offset
                are_columns = all(set(names(each)) - self.config.constants.keys() for each in (left, right))
                return are_columns and (self._is_level(left) or self._is_level(right))
        return node == Name(self.name)
