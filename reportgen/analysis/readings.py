"""The readings of unknown samples, from the config or from the table."""

from typing import Any

import numpy as np
from msgspec import Struct

from ..arrays import Floats, Ints
from ..config import schema
from ..data.dataset import Dataset
from ..data.roles import Roles
from ..data.sample import Sample, row_values
from ..errors import ReportError, at_key
from ..expressions.evaluate import differentiate, evaluate
from ..text import listing, quoted


class Readings(Struct):
    name: str
    values: dict[str, Any]  # the columns behind y, an entry for each reading
    dilution: float = 1.0
    weight: float | None = None
    uncertainty: float | None = None  # of one reading, on y's scale
    group: int | None = None
    unread: list[str] = []  # cells that hold a word, such as OVRFLW


def readings_of(dataset: Dataset, roles: Roles) -> list[Readings]:
    assert dataset.config.calibration
    unknowns = dataset.config.calibration.unknowns
    if isinstance(unknowns, schema.UnknownRows):
        with at_key("calibration", "unknowns"):
            return _from_table(dataset, roles, unknowns)
    found = []
    for index, unknown in enumerate(unknowns):
        with at_key("calibration", "unknowns", index):
            found.append(_listed(dataset, roles, unknown))
    return found


def _listed(dataset: Dataset, roles: Roles, unknown: schema.Unknown) -> Readings:
    constants = {name: known.value for name, known in dataset.constants.items()}
    # A raw reading goes through computed columns too, as the standards' did.
    in_file = dataset.scope.column_names(roles.response.expression)
    rows = []
    for reading in unknown.readings:
        if not isinstance(reading, dict):
            behind = list(roles.outputs) if len(roles.outputs) > 1 else in_file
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
        y, slopes = differentiate(roles.response.expression, constants | values, values)
    except (KeyError, IndexError):
        raise ReportError(f"Each reading needs a value for {listing(in_file)}.") from None
    if not np.isfinite(y).all():
        raise ReportError(f"A reading of {quoted(unknown.name)} gives no finite {roles.response.name}.")
    uncertainty = unknown.uncertainty
    if uncertainty and len(slopes) == 1:
        uncertainty *= float(np.sqrt(np.mean(np.square(*slopes.values()))))
    return Readings(unknown.name, values, unknown.dilution, unknown.weight, uncertainty)


def _from_table(dataset: Dataset, roles: Roles, keys: schema.UnknownRows) -> list[Readings]:
    rows = dataset.unknown_rows
    chosen = np.zeros(len(dataset.table.lines), bool)
    chosen[rows] = True
    factor = dataset.scope.bind(keys.dilution or "1")
    dataset.refuse_unreadable(dataset.numeric_columns([factor]), chosen)
    behind_y = dataset.numeric_columns([roles.response.expression])
    dilutions = np.nan_to_num(dataset.evaluate(factor), nan=1.0)
    dataset.refuse_rows(chosen & (dilutions <= 0), "The dilution must be above zero.")
    has_cells = ~np.any([np.isnan(column.numbers()) for column in behind_y], axis=0)
    y: Floats = dataset.evaluate(roles.response.expression)
    dataset.refuse_rows(
        chosen & has_cells & ~np.isfinite(y), f"This unknown gives no finite {roles.response.name}. Exclude it."
    )
    groups = roles.group.column.labels[0] if roles.group and roles.group.column else None
    if groups is not None and roles.group:
        dataset.refuse_rows(chosen & (groups < 0), f"This unknown has no {roles.group.name}, so no fit applies to it.")
    labels = dataset.column(keys.name) if keys.name else roles.ids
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
                for column, value in row_values(dataset, roles, read).items()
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


def signals(readings: Readings, sample: Sample) -> Floats:
    """Each reading on y's scale. It shares the standards' systematic errors, being read on the same instrument."""
    values = sample.constants | readings.values
    if sample.shift and sample.shift.target.name not in sample.constants:
        values = sample.shift.applied(values)
    try:
        return np.atleast_1d(evaluate(sample.roles.response.expression, values))
    except KeyError:
        return np.empty(0)
