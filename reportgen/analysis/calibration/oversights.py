"""Find what in the file bears on a run though no result or criterion would show it, such as a high blank."""

import re
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ...arrays import Floats, Mask
from ...config.schema import UnknownRows
from ...data.assay import blank_rows
from ...data.column import Column
from ...data.dataset import Dataset
from ...data.frame import ModelFrame
from ...data.signals import are_null_readings, lack_internal_standard
from ...data.spec import unused_wells
from ...data.table import Cause, LeftOut
from ..fit import Fit
from ..inference.inversion import nominal_amounts, read_back
from .readings import Readings, nominals_of
from .standards import are_anchors

CLEAR_SIGNAL = 0.05  # above the weakest standard's, as a share of the standards' span
WELL_INSIDE = 1.2  # as a multiple of the lowest standard
MAX_INTERFERENCE = 0.2  # of the lowest standard, under ICH M10
MOST = 0.75  # a sign of a control that this share of the standards have means nothing
_CONTROL = re.compile(r"(?i)qc|ctrl|[ck]ontr[oô]l")
_BLANK = re.compile(r"(?i)(ntc|blank)(?![a-z])|no[ _-]template")


class Oversights(Struct):
    other_samples: list[str] = []  # that `where` leaves out, by name or by place
    other_controls: list[str] = []
    fitted_controls: list[int] = []  # among the standards that were offered
    unnamed_wells: list[LeftOut] = []  # empty in the layout, but with a clear signal
    blanks: int = 0  # how many rows should hold nothing
    high_blanks: list[LeftOut] = []  # that read back inside the range, or above it
    raised_blanks: list[LeftOut] = []  # that are lower, but over what ICH M10 allows


def oversights_of(
    fit: Fit, offered: ModelFrame, dataset: Dataset, in_group: Mask, readings: Sequence[Readings]
) -> Oversights:
    """Return the oversights of one fit. `in_group` marks the table's rows that belong to its group."""
    keys, spec, found = fit.config.calibration, offered.spec, Oversights()
    assert keys
    if isinstance(keys.unknowns, UnknownRows):
        names = dataset.column(keys.unknowns.name) if keys.unknowns.name else spec.ids
        nominals, rows = nominals_of(dataset, spec), dataset.other_unknowns
        for row in rows.tolist():
            others = found.other_controls if abs(nominals[row]) > 0 else found.other_samples
            others.append((names and names.cell(row)) or dataset.table.place(row))
        found.fitted_controls = _fitted_controls(offered, names, nominals)
    if keys.standard_addition or nominal_amounts(fit.frame).min() < 0:
        return found
    y, table = dataset.evaluate(spec.response.expression), dataset.table
    if table.plate:
        rows = np.flatnonzero(unused_wells(dataset, spec) & ~dataset.excluded & _has_signal(fit, y))
        constants = [dataset.evaluate(dataset.bind(each.where)) for each in fit.config.constants.values() if each.mean]
        found.unnamed_wells = table.left_out_at(
            np.array([row for row in rows if not any(each[row] == 1 for each in constants)], int), Cause.EMPTY_WELL.of()
        )
    blanks = in_group & blanks_of(dataset, fit.frame)
    texts = [each for each in (*table.columns.values(), *table.spare.values()) if each.kind == "text"]
    for each in readings:
        blanks[each.rows] |= each.nominal == 0 or any(
            _BLANK.match(text.cell(row)) for text in texts for row in each.rows
        )
    found.blanks = int(blanks.sum())
    blanks &= ~are_null_readings(dataset, spec.predictors[0].expression, spec.response.expression, in_group & ~blanks)
    if len(rows := np.flatnonzero(blanks & np.isfinite(y) & ~_double_blanks(dataset, fit.frame))):
        are_high = _is_in_range(fit, y[rows])
        found.high_blanks = table.left_out_at(rows[are_high], Cause.UNKNOWN.of())
        if keys.is_m10 and not keys.is_ligand_binding:
            found.raised_blanks = table.left_out_at(rows[~are_high & _interferes(fit, y[rows])], Cause.UNKNOWN.of())
    return found


def blanks_of(dataset: Dataset, frame: ModelFrame) -> Mask:
    """Mark the table's rows at an amount of zero, but for double blanks, whose ratio means nothing."""
    predictors = [each.expression for each in frame.spec.predictors]
    return blank_rows(dataset, predictors, frame.position(0)) & ~_double_blanks(dataset, frame)


def _double_blanks(dataset: Dataset, frame: ModelFrame) -> Mask:
    standards = np.full(len(dataset.table.lines), frame.rows is None)
    standards[[] if frame.rows is None else frame.rows] = True
    return lack_internal_standard(dataset, frame.spec.response.expression, standards)


def _fitted_controls(offered: ModelFrame, names: Column | None, nominals: Floats) -> list[int]:
    """Find standards that look like controls, by a nominal amount or a name, unless most standards do."""
    rows, is_standard = slice(None) if offered.rows is None else offered.rows, nominal_amounts(offered) != 0
    signs = [np.abs(nominals[rows]) > 0]
    if names:
        codes, levels = names.labels
        signs.append(np.array([*(bool(_CONTROL.search(each)) for each in levels), False])[codes[rows]])
    telling = [each & is_standard & (each[is_standard].mean() < MOST) for each in signs]
    return np.flatnonzero(np.any(telling, axis=0)).tolist()


def _signals(fit: Fit) -> tuple[Floats, Floats, float]:
    """Return the amounts and signals of the standards but the blanks, and 1 if the signal rises or −1 if it falls."""
    nominal = nominal_amounts(fit.frame)
    low, high = fit.fitted(np.array([np.argmin(nominal), np.argmax(nominal)]))
    assert fit.config.calibration
    kept = (nominal > 0) & ~are_anchors(nominal, fit.config.calibration)
    return nominal[kept], fit.frame.y[kept], float(np.sign(high - low))


def _has_signal(fit: Fit, y: Floats) -> Mask:
    """Mark the readings that show a signal. If it falls with the amount, an empty well may read beyond either end."""
    _, signals, direction = _signals(fit)
    margin = CLEAR_SIGNAL * np.ptp(signals)
    return (y > signals.min() + margin) & ((direction > 0) | (y < signals.max()))


def _is_in_range(fit: Fit, y: Floats) -> Mask:
    """Mark the readings that pass the lowest standard in both amount and signal, so that the fit is not to blame."""
    amounts, signals, direction = _signals(fit)
    is_past = direction * y > (direction * signals[amounts == amounts.min()]).max()
    return is_past & ~(read_back(fit, y) < WELL_INSIDE * amounts.min())


def _interferes(fit: Fit, y: Floats) -> Mask:
    """Mark the readings over M10's limit in both signal and amount, since an offset may raise either alone."""
    amounts, signals, _ = _signals(fit)
    has_signal = y > MAX_INTERFERENCE * signals[amounts == amounts.min()].mean()
    return has_signal & (read_back(fit, y) > MAX_INTERFERENCE * amounts.min())
