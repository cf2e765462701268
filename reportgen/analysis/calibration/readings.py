"""The readings of unknown samples, from the config or from the table."""

from typing import Any

import numpy as np
from msgspec import Struct

from ...arrays import Floats, Ints
from ...config import schema
from ...data.dataset import Dataset
from ...data.frame import ModelFrame, row_values
from ...data.spec import ModelSpec
from ...errors import ReportError, at_key
from ...expressions.evaluate import differentiate, evaluate
from ...text import listing, quoted


class Readings(Struct):
    name: str
    values: dict[str, Any]  # the columns behind y, an entry for each reading
    dilution: float = 1.0
    weight: float | None = None
    uncertainty: float | None = None  # of one reading, on y's scale
    group: int | None = None
    unread: list[str] = []  # cells that hold a word, such as OVRFLW


def readings_of(dataset: Dataset, spec: ModelSpec) -> list[Readings]:
    assert dataset.config.calibration
    unknowns = dataset.config.calibration.unknowns
    if isinstance(unknowns, schema.UnknownRows):
        with at_key("calibration", "unknowns"):
            return _from_table(dataset, spec, unknowns)
    found = []
    for index, unknown in enumerate(unknowns):
        with at_key("calibration", "unknowns", index):
            found.append(_listed(dataset, spec, unknown))
    return found


def _listed(dataset: Dataset, spec: ModelSpec, unknown: schema.UnknownKeys) -> Readings:
    constants = {name: known.value for name, known in dataset.constants.items()}
    # A raw reading goes through computed columns too, as the standards' did.
    in_file = dataset.scope.column_names(spec.response.expression)
    rows = []
    for reading in unknown.readings:
        if not isinstance(reading, dict):
            behind = list(spec.outputs) if len(spec.outputs) > 1 else in_file
            if len(behind) > 1:
                raise ReportError(
                    "y uses several columns, so write each reading as "
                    f"{{{', '.join(f'{name}: …' for name in behind)}}}."
                )
            reading = {behind[0]: reading}
        if strange := [key for key in reading if not dataset.scope.column(key)]:
            raise dataset.scope.unknown(strange[0])
        rows.append({dataset.scope.column(key).name: value for key, value in reading.items()})  # type: ignore[union-attr]
    try:
        values = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        y, slopes = differentiate(spec.response.expression, constants | values, values)
    except (KeyError, IndexError):
        raise ReportError(f"Each reading needs a value for {listing(in_file)}.") from None
    if not np.isfinite(y).all():
        raise ReportError(f"A reading of {quoted(unknown.name)} gives no finite {spec.response.name}.")
    uncertainty = unknown.uncertainty
    if uncertainty and len(slopes) == 1:
        uncertainty *= float(np.sqrt(np.mean(np.square(*slopes.values()))))
    return Readings(unknown.name, values, unknown.dilution, unknown.weight, uncertainty)


def _from_table(dataset: Dataset, spec: ModelSpec, keys: schema.UnknownRows) -> list[Readings]:
    rows = dataset.unknown_rows
    chosen = np.zeros(len(dataset.table.lines), bool)
    chosen[rows] = True
    factor = dataset.scope.bind(keys.dilution or "1")
    dataset.refuse_unreadable(dataset.numeric_columns([factor]), chosen)
    behind_y = dataset.numeric_columns([spec.response.expression])
    dilutions = np.nan_to_num(dataset.evaluate(factor), nan=1.0)
    dataset.refuse_rows(chosen & (dilutions <= 0), "The dilution must be above zero.")
    has_cells = ~np.any([np.isnan(column.numbers()) for column in behind_y], axis=0)
    y: Floats = dataset.evaluate(spec.response.expression)
    dataset.refuse_rows(
        chosen & has_cells & ~np.isfinite(y), f"This unknown gives no finite {spec.response.name}. Exclude it."
    )
    groups = spec.group.column.labels[0] if spec.group and spec.group.column else None
    if groups is not None and spec.group:
        dataset.refuse_rows(chosen & (groups < 0), f"This unknown has no {spec.group.name}, so no fit applies to it.")
    labels = dataset.column(keys.name) if keys.name else spec.ids
    members: dict[tuple[str, int | None], dict[float, list[int]]] = {}
    for row in rows.tolist():
        name = (labels and labels.cell(row)) or f"line {dataset.table.lines[row]}"
        by_dilution = members.setdefault((name, None if groups is None else int(groups[row])), {})
        by_dilution.setdefault(float(dilutions[row]), []).append(row)
    found = []
    for (name, group), by_dilution in members.items():
        for dilution, own in by_dilution.items():
            read: Ints = np.array(own)[has_cells[own]]
            values = {
                column: value
                for column, value in row_values(dataset, spec, read).items()
                if not isinstance(value, float)
            }
            usable = {
                column: value for column, value in values.items() if not np.isnan(getattr(value, "values", value)).all()
            }
            unread = [
                each.cell(row)
                for row in own
                for each in behind_y
                if each.unreadable is not None and each.unreadable[row]
            ]
            label = f"{name} ×{dilution:g}" if len(by_dilution) > 1 else name
            found.append(Readings(label, usable, dilution, group=group, unread=unread))
    return found


def signals(readings: Readings, frame: ModelFrame) -> Floats:
    """Each reading on y's scale. It shares the standards' systematic errors, being read on the same instrument."""
    values = frame.constants | readings.values
    if frame.shift and frame.shift.target.name not in frame.constants:
        values = frame.shift.applied(values)
    try:
        return np.atleast_1d(evaluate(frame.spec.response.expression, values))
    except KeyError:
        return np.empty(0)
