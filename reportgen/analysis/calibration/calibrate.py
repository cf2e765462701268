"""A fit as a calibration: its unknowns with their flags, its detection limits, and its standards read back."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ...arrays import Floats, Mask
from ...config import schema
from ...data.variables import Variable
from ...errors import ReportError
from ..derived.quantities import Perturbation
from ..fit import Fit
from ..inference.prediction import axis_inputs
from .detection import Detection, detection_limits
from .inversion import amount_variable, amounts_at, invert
from .readings import Readings
from .unknowns import Unknown, read_off, standard_addition


class Standards(Struct):
    nominal: Floats
    back_calculated: Floats
    error_percent: Floats
    allowed_percent: Floats  # NaN where none is judged
    failed: Mask


class Calibration(Struct):
    amount: Variable  # what the results are amounts of
    unknowns: list[Unknown]
    detection: Detection
    standards: Standards
    standard_addition: Unknown | None


def calibrate(
    fit: Fit,
    keys: schema.CalibrationKeys,
    readings: Sequence[Readings],
    perturbations: Sequence[Perturbation],
) -> Calibration:
    frame = fit.frame
    if not frame.spec.axis:
        raise ReportError("Calibration needs a model of one numeric column.", ("calibration",))
    solved = axis_inputs(frame, frame.axis_values)
    amount = amount_variable(frame)
    nominal = frame.values[next(iter(solved))] if solved else frame.axis_values
    detection = detection_limits(fit, keys.detection, np.array_equal(nominal, frame.axis_values))
    unknowns = [read_off(fit, each, perturbations, keys.interval) for each in readings]
    for unknown, own in zip(unknowns, readings):
        if own.unread:  # the readings that are left may be just those that fell within the instrument's range
            unknown.flag, unknown.unread = "no_reading", own.unread
        undiluted = unknown.estimate / unknown.dilution
        margin = 1e-12 * np.abs(nominal).max()
        if not unknown.flag:
            flags = {
                "below_range": undiluted < nominal.min() - margin,
                "above_range": undiluted > nominal.max() + margin,
                "below_loq": undiluted < detection.loq,
            }
            unknown.flag = next((flag for flag, applies in flags.items() if applies), None)
    addition = standard_addition(fit, perturbations, keys.interval) if keys.standard_addition else None
    return Calibration(amount, unknowns, detection, _standards(fit, nominal, keys), addition)


def _standards(fit: Fit, nominal: Floats, keys: schema.CalibrationKeys) -> Standards:
    back = amounts_at(fit.frame, invert(fit, fit.frame.y).positions)
    error = np.where(nominal != 0, 100 * (back - nominal) / np.abs(nominal), np.nan)
    allowed = np.where(nominal != 0, 100 * (keys.tolerance or np.nan), np.nan)
    if keys.lowest_tolerance:
        allowed[nominal == np.min(nominal[nominal != 0])] = 100 * keys.lowest_tolerance
    return Standards(nominal, back, error, allowed, ~np.isnan(allowed) & ~(np.abs(error) <= allowed * (1 + 1e-12)))
