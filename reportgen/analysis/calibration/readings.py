"""Gather the readings of unknown samples, from the config or from the table."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec import Struct

from ...arrays import Floats, Ints
from ...config import schema
from ...data.assay import at_zero, dilutions_of
from ...data.dataset import Dataset
from ...data.frame import ModelFrame
from ...data.model_data import row_values
from ...data.signals import NEXT_TO_NONE, are_null_readings, lack_internal_standard
from ...data.spec import ModelSpec
from ...errors import ReportError, at_key
from ...expressions.evaluate import differentiate, evaluate
from ...expressions.unit_inference import variable_unit
from ...expressions.units import factor_between
from ...text import listing, quoted


class Readings(Struct):
    name: str
    values: dict[str, Any]  # the columns behind y, an entry for each reading
    dilution: float = 1.0
    weight: float | None = None
    uncertainty: float | None = None  # of one reading, on y's scale
    group: int | None = None
    unread: list[str] = []  # cells that hold a word, such as OVRFLW
    lost: int = 0  # rows with such a word, or with nothing
    has_no_ratio: bool = False  # a row has next to no internal standard
    nominal: float = math.nan
    has_x: bool = False
    rows: list[int] = []  # in the table
    sample: str = ""  # the name that it shares with its other dilutions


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
    if not unknown.readings:
        raise ReportError(f"{unknown.name} has no reading. Give one, or remove it from the list.")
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
    nominal = math.nan if unknown.nominal is None else unknown.nominal
    return Readings(unknown.name, values, unknown.dilution, unknown.weight, uncertainty, nominal=nominal)


def _from_table(dataset: Dataset, spec: ModelSpec, keys: schema.UnknownRows) -> list[Readings]:
    rows = dataset.unknown_rows
    chosen = np.zeros(len(dataset.table.lines), bool)
    chosen[rows] = True
    dilutions = dilutions_of(dataset, keys.dilution, chosen)
    if keys.nominal:
        dataset.refuse_unreadable(dataset.numeric_columns([dataset.scope.bind(keys.nominal)]), chosen)
    behind_y = dataset.numeric_columns([spec.response.expression])
    has_cells = ~np.any([np.isnan(column.numbers()) for column in behind_y], axis=0)
    standards = dataset.row_filter.active & ~at_zero(dataset, [each.expression for each in spec.predictors])
    has_no_ratio = lack_internal_standard(dataset, spec.response.expression, standards & ~chosen, NEXT_TO_NONE)
    has_cells &= ~has_no_ratio
    y: Floats = dataset.evaluate(spec.response.expression)
    is_zero = are_null_readings(dataset, spec.predictors[0].expression, spec.response.expression, standards & ~chosen)
    has_cells &= ~is_zero
    dataset.refuse_rows(
        chosen & has_cells & ~np.isfinite(y), f"This unknown gives no finite {spec.response.name}. Exclude it."
    )
    groups = spec.group.column.labels[0] if spec.group and spec.group.column else None
    if groups is not None and spec.group:
        dataset.refuse_rows(chosen & (groups < 0), f"This unknown has no {spec.group.name}, so no fit applies to it.")
    labels, nominals = dataset.column(keys.name) if keys.name else spec.ids, nominals_of(dataset, spec)
    has_x = np.any([each.numbers() > 0 for each in dataset.numeric_columns(x.expression for x in spec.predictors)], 0)
    members: dict[tuple[str, int | None], list[int]] = {}
    for row in rows.tolist():
        name = (labels and labels.cell(row)) or dataset.table.place(row)
        members.setdefault((name, None if groups is None else int(groups[row])), []).append(row)
    found = []
    for (name, group), named in members.items():
        for label, replicates, nominal in _replicates(dataset, name, named, dilutions, nominals):
            words = [
                each.cell(row)
                for row in replicates
                for each in behind_y
                if is_zero[row] or (each.unreadable is not None and each.unreadable[row])
            ]
            read: Ints = np.array(replicates)[has_cells[replicates]]
            if abs(nominal) > 0 and not (len(read) or words or has_no_ratio[replicates].any()):
                dataset.refuse_rows(
                    np.isin(np.arange(len(chosen)), replicates),
                    f"The control {label} has no reading. Give one, or exclude it with a reason.",
                )
            found.append(
                Readings(
                    label,
                    _columns_at(dataset, spec, read),
                    float(dilutions[replicates[0]]),
                    group=group,
                    unread=words,
                    lost=len(replicates) - len(read),
                    has_no_ratio=bool(has_no_ratio[replicates].any()),
                    nominal=nominal,
                    has_x=bool(has_x[replicates].any()),
                    rows=replicates,
                    sample=name,
                )
            )
    return found


def nominals_of(dataset: Dataset, spec: ModelSpec) -> Floats:
    """Return each row's known amount in the unit of the standards, or NaN where it has none."""
    keys = dataset.config.calibration and dataset.config.calibration.unknowns
    if not (isinstance(keys, schema.UnknownRows) and keys.nominal):
        return np.full(len(dataset.table.lines), np.nan)
    expression = dataset.scope.bind(keys.nominal)
    stated, wanted = variable_unit(expression, dataset.units), next(iter(spec.inputs.values())).unit
    factor = factor_between(stated, wanted) if stated.known and wanted.known and str(stated) != str(wanted) else 1.0
    if not factor:
        raise ReportError(f"{keys.nominal} is in {stated}, which cannot be converted to the standards' {wanted}.")
    return dataset.evaluate(expression) * factor


def _replicates(
    dataset: Dataset, name: str, rows: list[int], dilutions: Floats, nominals: Floats
) -> Iterator[tuple[str, list[int], float]]:
    """Split the rows of one name by nominal amount and dilution, and yield each set's label, rows and amount."""
    levels = sorted({each for each in nominals[rows].tolist() if not math.isnan(each)})
    if len(levels) > 1:
        dataset.refuse_rows(
            np.isin(np.arange(len(nominals)), rows) & np.isnan(nominals),
            f"{name} has several nominal amounts, and none here. Give this reading its own.",
        )
    for nominal in levels or [math.nan]:
        at_level = [row for row in rows if len(levels) < 2 or nominals[row] == nominal]
        label = f"{name} {nominal:g}" if len(levels) > 1 else name
        for dilution in (factors := dict.fromkeys(dilutions[at_level].tolist())):
            replicates = [row for row in at_level if dilutions[row] == dilution]
            yield f"{label} ×{dilution:g}" if len(factors) > 1 else label, replicates, nominal


def _columns_at(dataset: Dataset, spec: ModelSpec, rows: Ints) -> dict[str, Any]:
    """Return these rows' values of each column that has any there."""
    return {
        column: value
        for column, value in row_values(dataset, spec, rows).items()
        if not (isinstance(value, float) or np.isnan(getattr(value, "values", value)).all())
    }


def signals(readings: Readings, frame: ModelFrame) -> Floats:
    """Return each reading on y's scale, with the standards' systematic errors, since the instrument is the same."""
    values = frame.constants | readings.values
    if frame.shift and frame.shift.target.name not in frame.constants:
        values = frame.shift.applied(values)
    try:
        return np.atleast_1d(evaluate(frame.spec.response.expression, values))
    except KeyError:
        return np.empty(0)
