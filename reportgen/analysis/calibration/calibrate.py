"""A fit as a calibration: its unknowns with their flags, its detection limits, and its standards and controls."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ...arrays import Floats, Mask
from ...data.assay.rows import blank_rows
from ...data.dataset import Dataset
from ...data.frame import ModelFrame
from ...data.variables import Variable
from ..derived.quantities import Perturbation
from ..fit import Fit
from .acceptance import Level, acceptance_figures, control_levels, judge_control, standard_levels
from .detection import Detection, detection_limits
from .inversion import amount_variable, nominal_amounts
from .readings import Readings, nominals_of
from .standards import Standards, standards_of
from .unknowns import Unknown, read_off, standard_addition


class Calibration(Struct, kw_only=True):
    amount: Variable  # what the results are amounts of
    unknowns: list[Unknown]  # the controls among them
    readings: Sequence[Readings]  # of each
    detection: Detection
    standards: Standards
    standard_levels: list[Level]
    control_levels: list[Level]
    figures: dict[str, float]  # that a run is accepted on
    standard_addition: Unknown | None

    @property
    def controls(self) -> list[Unknown]:
        return [each for each in self.unknowns if each.is_control]

    @property
    def samples(self) -> list[Unknown]:
        return [each for each in self.unknowns if not each.is_control]

    @property
    def unjudged(self) -> list[str]:
        """The unknowns that have an x in the file, though nothing says that it is their true amount."""
        return [each.name for each in self.readings if each.has_x and math.isnan(each.nominal)]


def calibrate(
    fit: Fit,
    offered: ModelFrame,
    dataset: Dataset,
    readings: Sequence[Readings],
    perturbations: Sequence[Perturbation],
    is_flat: bool,
) -> Calibration:
    """`offered` has the standards before any was rejected. A fit that `is_flat` gives no amounts."""
    keys, spec = fit.config.calibration, fit.frame.spec
    assert keys
    own, predictors = _rows_of_group(dataset, fit.frame), [each.expression for each in spec.predictors]
    blanks: Floats = np.empty(0)
    if keys.detection.method == "blanks":
        blanks = dataset.evaluate(spec.response.expression)[
            own & blank_rows(dataset, predictors, fit.frame.position(0))
        ]
    detection = detection_limits(fit, keys.detection, blanks[np.isfinite(blanks)])
    unknowns = read_off(fit, readings, perturbations, keys)
    lowest, highest = _range(nominal_amounts(fit.frame), detection.loq)
    for unknown in unknowns:
        if is_flat:
            _withhold(unknown)
        _flag(unknown, lowest, highest, detection.loq if lowest >= 0 else math.nan)
        if unknown.is_control:
            judge_control(unknown, keys.tolerance)
    standards, amount = standards_of(fit, offered, keys), amount_variable(fit.frame)
    excluded: Floats = np.empty(0)
    if keys.accept == "m10":
        amounts = dataset.evaluate(amount.expression)
        meant = own & ~dataset.is_aside & (np.abs(amounts) > 0)
        standards.absent = int(meant.sum() - np.count_nonzero(standards.nominal))
        excluded = nominals_of(dataset, spec)[dataset.excluded_unknowns[own[dataset.excluded_unknowns]]]
    controls = [each for each in unknowns if each.is_control]
    levels = control_levels(controls, excluded[np.isfinite(excluded)], keys.tolerance)
    return Calibration(
        amount=amount,
        unknowns=unknowns,
        readings=readings,
        detection=detection,
        standards=standards,
        standard_levels=standard_levels(standards),
        control_levels=levels,
        figures=acceptance_figures(standards, controls, levels, keys),
        standard_addition=standard_addition(fit, perturbations, keys.interval) if keys.standard_addition else None,
    )


def _rows_of_group(dataset: Dataset, frame: ModelFrame) -> Mask:
    if frame.groups is None or not (frame.spec.group and frame.spec.group.column):
        return np.ones(len(dataset.table.lines), bool)
    return frame.spec.group.column.labels[0] == frame.groups[0]


def _range(nominal: Floats, loq: float) -> tuple[float, float]:
    """A blank takes the range down to zero only if a limit of quantitation guards that end."""
    has_unguarded_blank = nominal.min() == 0 and not loq > 0
    return float(nominal[nominal > 0].min() if has_unguarded_blank else nominal.min()), float(nominal.max())


def _withhold(unknown: Unknown) -> None:
    unknown.estimate = unknown.se = unknown.lower = unknown.upper = unknown.position = unknown.cv_percent = math.nan
    unknown.amounts, unknown.flag = [math.nan] * unknown.readings, "ambiguous"


def _flag(unknown: Unknown, lowest: float, highest: float, loq: float) -> None:
    measured, margin = unknown.estimate / unknown.dilution, 1e-12 * max(abs(lowest), abs(highest))
    places = {
        "below_range": measured < lowest - margin,
        "above_range": measured > highest + margin,
        "below_loq": measured < loq,
    }
    place = unknown.flag or next((flag for flag, applies in places.items() if applies), None)
    if place in places:
        unknown.bound = unknown.dilution * (highest if place == "above_range" else float(np.fmax(lowest, loq)))
    # The readings that are left may be just those that fell within the instrument's range.
    lost = "no_reading" if unknown.lost else None
    unknown.flag = lost or place or ("replicates_disagree" if unknown.replicates_disagree else None)
