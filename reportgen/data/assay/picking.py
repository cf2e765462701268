"""The unknowns that `where` leaves out, as it picks an analyte or a day. Trimming the standards leaves out none."""

import numpy as np

from ...arrays import Floats, Ints, Mask
from ...config.schema import UnknownRows
from ...errors import at_key
from ...expressions.syntax import Call, Defined, Expression
from ..dataset import Dataset
from ..plate.wells import COLUMN, ROW, WELL
from .rows import columns_under

MIN_LEVELS = 2  # of the standards of another analyte or day
MIN_LEVELS_ON_A_PLATE = 3
_PLACES = {WELL, ROW, COLUMN}


def outside_selection(dataset: Dataset, keys: UnknownRows, unknowns: Mask) -> Mask:
    if not (dataset.config.where and columns_under(dataset, "x", dataset.config.x)):
        return np.zeros(len(unknowns), bool)
    picking = _Picking(dataset, keys, unknowns)
    with at_key("where"):
        condition = dataset.bind(dataset.config.where)
        return picking.left_out(condition, True) | picking.with_own_standards(condition)


class _Picking:
    def __init__(self, dataset: Dataset, keys: UnknownRows, unknowns: Mask) -> None:
        self.dataset, config = dataset, dataset.config
        xs = columns_under(dataset, "x", config.x)
        self.measured, self.amounts = [*xs, *columns_under(dataset, "y", [config.y])], xs[0].numbers()
        self.roles = set(dataset.scope.column_names(dataset.bind(keys.where))) if keys.where else set()
        self.standards = (np.abs(self.amounts) > 0) & ~unknowns & ~dataset.is_aside
        self.unknowns = unknowns & ~dataset.is_aside

    def _codes(self, name: str) -> Ints:
        return self.dataset.table.columns[name].labels[0]

    def with_own_standards(self, condition: Expression) -> Mask:
        """Those that fail it, and have a value, such as their analyte, whose standards are all left out."""
        holds, found = self.dataset.evaluate(condition) == 1, np.zeros(len(self.unknowns), bool)
        for name in set(self.dataset.scope.column_names(condition)) - _PLACES - {each.name for each in self.measured}:
            codes = self._codes(name)
            for code in np.intersect1d(codes[self.unknowns & (codes >= 0)], codes[self.standards]):
                own = self.standards & (codes == code)
                if not holds[own].any() and len(np.unique(self.amounts[own])) >= MIN_LEVELS:
                    found |= codes == code
        return found & self.unknowns & ~holds

    def left_out(self, condition: Expression, wanted: bool) -> Mask:
        """Those for which it is not as wanted, however its parts that only trim the standards turn out."""
        match condition:
            case Defined(_, body):
                return self.left_out(body, wanted)
            case Call("not", [inner]):
                return self.left_out(inner, not wanted)
            case Call("and" | "or" as operation, parts):
                by_part = [self.left_out(part, wanted) for part in parts]
                if (operation == "and") == wanted:
                    return np.any(by_part, axis=0)
                return np.all(by_part, axis=0) | self._as_a_whole(condition, wanted)
        return self._as_a_whole(condition, wanted)

    def _as_a_whole(self, condition: Expression, wanted: bool) -> Mask:
        dataset, none = self.dataset, np.zeros(len(self.unknowns), bool)
        used = set(dataset.scope.column_names(condition))
        if not used or any(each in self.measured for each in dataset.numeric_columns([condition])):
            return none
        is_out = dataset.evaluate(condition) == (not wanted)
        if used <= _PLACES:  # samples may merely lie in the same rows as the standards that are trimmed
            is_picking = self._are_parallel(is_out)
        else:  # an analyte or a day is something that unknowns share with standards, and a kind of row is not
            every = map(self._codes, used)
            is_shared = any(np.isin(each[self.unknowns & (each >= 0)], each[self.standards]).any() for each in every)
            is_picking = is_shared or not used <= self.roles
        return self.unknowns & is_out if is_picking and (self.unknowns & ~is_out).any() else none

    def _are_parallel(self, is_out: Mask) -> bool:
        """Whether the standards that are left out are a calibration of their own, and no mere end of the series."""

        def overlap(values: Floats) -> bool:
            kept, left = (values[self.standards & side & np.isfinite(values)] for side in (~is_out, is_out))
            return bool(len(kept) and len(left) and left.min() <= kept.max() and left.max() >= kept.min())

        signals = self.dataset.evaluate(self.dataset.bind(self.dataset.config.y))
        levels = np.unique(self.amounts[self.standards & is_out])
        return len(levels) >= MIN_LEVELS_ON_A_PLATE and (overlap(self.amounts) or overlap(signals))
