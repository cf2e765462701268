"""This analysis finds what each well of a plate held, and how it fared."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from msgspec import Struct

from ..config.schema import UnknownRows
from ..data.assay import at_zero
from ..data.model_data import ModelData
from ..data.spec import unused_wells
from .calibration.calibrate import Calibration
from .calibration.readings import nominals_of
from .models.registry import GroupFits
from .results import Analysis, PartResults

Role = Literal["point", "standard", "blank", "constant", "control", "sample", "other", "empty"]
State = Literal["", "flagged", "left_out", "failed"]


class Well(Struct):
    well: str
    role: Role
    state: State
    name: str  # of an unknown
    x: float
    y: float
    word: str  # that stands in place of a reading


class Wells(list[Well]):
    """These are the wells, in the table's order."""


class PlateAnalysis(Analysis[Wells]):
    name = "plate"

    def run(self, part: PartResults, fitted: GroupFits) -> dict[str | None, Wells]:
        return {None: Wells(_wells_of(fitted.data, list(part.records(Calibration).values())))}

    def as_json(self, record: Wells) -> None:
        """The JSON's rows and unknowns already name their wells."""


ANALYSIS = PlateAnalysis()


def _wells_of(data: ModelData, calibrations: Sequence[Calibration]) -> list[Well]:
    dataset, spec, table = data.dataset, data.spec, data.dataset.table
    assert table.wells is not None
    predictors = [each.expression for each in spec.predictors if not each.levels]
    x = (
        dataset.evaluate(next(iter(spec.inputs.values())).expression)
        if spec.axis
        else np.full(len(table.wells), np.nan)
    )
    roles = np.full(len(table.wells), "standard" if calibrations else "point", object)
    roles[np.isnan(x) & ~data.rows & bool(spec.axis)] = "other"
    roles[unused_wells(dataset, spec) & ~data.rows] = "empty"
    roles[at_zero(dataset, predictors) & bool(calibrations)] = "blank"
    for constant in (each for each in dataset.config.constants.values() if each.mean):
        roles[(dataset.evaluate(dataset.bind(constant.where)) == 1) & (roles != "blank")] = "constant"
    unknowns = np.append(dataset.unknown_rows, dataset.excluded_unknowns)
    roles[unknowns] = np.where(np.isnan(nominals_of(dataset, spec)[unknowns]), "sample", "control")
    is_meant = np.isin(roles, ["point", "standard", "other"])
    states = np.where(dataset.excluded | (is_meant & ~data.rows), "left_out", "").astype(object)
    for calibration in calibrations:
        standards = calibration.standards
        states[list(map(standards.frame.position, np.flatnonzero(standards.failed).tolist()))] = "failed"
        for unknown, readings in zip(calibration.unknowns, calibration.readings):
            states[readings.rows] = "failed" if unknown.passed is False else "flagged" if unknown.flag else ""
    keys = dataset.config.calibration and dataset.config.calibration.unknowns
    names = dataset.column(keys.name) if isinstance(keys, UnknownRows) and keys.name else spec.ids
    behind_y = dataset.numeric_columns([spec.response.expression])
    return [
        Well(
            str(well),
            roles[row],
            states[row],
            names.cell(row) if names else "",
            float(x[row]),
            y,
            next((each.cell(row) for each in behind_y if math.isnan(each.values[row])), ""),
        )
        for row, (well, y) in enumerate(zip(table.wells, dataset.evaluate(spec.response.expression).tolist()))
    ]
