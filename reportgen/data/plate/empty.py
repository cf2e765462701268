"""The wells that a layout leaves unused."""

from collections.abc import Iterable

import numpy as np

from ...arrays import Mask
from ...expressions.syntax import Expression
from ..dataset import Dataset
from .wells import COLUMN, ROW


def empty_wells(dataset: Dataset, predictors: Iterable[Expression], response: Expression) -> Mask:
    """Those with no name, and with no x; or with no reading, where x is only the well's place."""
    table, scope = dataset.table, dataset.scope
    assert table.plate and table.wells is not None
    behind_x = {name for each in predictors for name in scope.column_names(each)} - {ROW, COLUMN}
    columns = [table.columns[name] for name in behind_x or scope.column_names(response)]
    return np.all([each.labels[0] < 0 for each in columns], axis=0) & ~np.isin(table.wells, list(table.plate.named))
