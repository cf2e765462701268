"""A run's criteria in words."""

from collections.abc import Callable

import numpy as np

from ...analysis.calibration.acceptance import CRITERIA
from ...analysis.calibration.calibrate import Calibration
from ...analysis.limits import Limit
from ...analysis.results import Analysis
from ...config.schema import CalibrationKeys
from ...document.rounding import as_given, percent
from ...text import counted, listing
from ..phrasing.wording import rows_named, with_unit

NO_CONTROLS = "No control was found, so the run cannot be accepted."


def criterion(analysis: Analysis, limit: Limit) -> tuple[str, str] | None:
    """Its name and a sentence, if the limit is one of those that a run is accepted on."""
    names = [name for name, rule in CRITERIA.items() if rule.replace(" ", "") == limit.rule.replace(" ", "")]
    found = [each.calibration for each in analysis.results if each.group == limit.group and each.calibration]
    keys = analysis.config.calibration
    if not (names and found and keys and keys.tolerance):
        return None
    heading, words = _WORDS[names[0]]
    return heading, words(found[0], keys)


def tolerances(keys: CalibrationKeys) -> str:
    usual = f"±{percent(keys.tolerance or 0, 6)}"
    is_wider = keys.lowest_tolerance not in (None, keys.tolerance)
    return f"{usual} (±{percent(keys.lowest_tolerance or 0, 6)} at the lowest)" if is_wider else usual


def standards_passing(calibration: Calibration, keys: CalibrationKeys) -> str:
    found = calibration.standards
    if not found.failures:
        return f"All {found.judged:,} standards read back within {tolerances(keys)}."
    sentences = [
        f"{found.judged - found.failures:,} of the {found.judged:,} standards read back within {tolerances(keys)}."
    ]
    for words, rows in (("Left out for failing", found.rejected), ("Outside", found.failed & ~found.rejected)):
        if rows.any():
            sentences.append(f"{words}: {rows_named(found.frame, np.flatnonzero(rows).tolist())}.")
    if found.absent:
        sentences.append(f"Counted as failed, being excluded or unread: {found.absent:,}.")
    return " ".join(sentences)


def _controls(calibration: Calibration, keys: CalibrationKeys) -> str:
    controls, allowed = calibration.controls, percent(keys.tolerance or 0, 6)
    failed = [each.name for each in controls if not each.passed]
    if not controls:
        return NO_CONTROLS
    if len(controls) == 1:
        return f"{controls[0].name} {'fails' if failed else 'passes'}, at a tolerance of ±{allowed}."
    if not failed:
        return f"All {len(controls):,} controls are within ±{allowed} of nominal."
    return (
        f"{len(controls) - len(failed):,} of the {len(controls):,} controls pass, at a tolerance of ±{allowed}. "
        f"Failed: {listing(failed, most=6)}."
    )


def _standards_by_m10(calibration: Calibration, keys: CalibrationKeys) -> str:
    return f"{standards_passing(calibration, keys)} ICH M10 asks for 75%."


def _levels(calibration: Calibration, keys: CalibrationKeys) -> str:
    return f"Standards pass at {counted(int(calibration.figures['m10.levels']), 'level')}. ICH M10 asks for six."


def _controls_by_m10(calibration: Calibration, keys: CalibrationKeys) -> str:
    if not (levels := calibration.control_levels):
        return NO_CONTROLS
    return (
        f"{sum(each.passed or 0 for each in levels):,} of the {sum(each.n for each in levels):,} control readings "
        f"are within ±{percent(keys.tolerance or 0, 6)} of nominal. ICH M10 asks for two thirds."
    )


def _control_levels(calibration: Calibration, keys: CalibrationKeys) -> str:
    if not (levels := calibration.control_levels):
        return NO_CONTROLS
    counts = (
        f"{each.passed:,} of {each.n:,} at {with_unit(as_given(each.nominal), calibration.amount.unit)}"
        for each in sorted(levels, key=lambda each: 2 * (each.passed or 0) >= each.n)
    )
    return f"Within the tolerance: {listing(counts, most=5)}. ICH M10 asks for half at each level."


_WORDS: dict[str, tuple[str, Callable[[Calibration, CalibrationKeys], str]]] = {
    "failed_standards": ("Standards", standards_passing),
    "failed_controls": ("Controls", _controls),
    "m10.standards": ("Standards", _standards_by_m10),
    "m10.levels": ("Standard levels", _levels),
    "m10.controls": ("Controls", _controls_by_m10),
    "m10.worst_level": ("Control levels", _control_levels),
}
