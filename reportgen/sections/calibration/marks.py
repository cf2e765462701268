"""Add a calibration's samples, rejected standards and read-back errors to page one's figure."""

import math
from collections.abc import Iterator

import numpy as np

from ...analysis.calibration.calibrate import Calibration
from ...analysis.calibration.standards import Standards
from ...analysis.calibration.unknowns import MAX_CV, Unknown
from ...analysis.results import FitResults
from ...document.charts import STRIP_MARGIN, Axis, Dots, Line, Mark, Rule
from ...document.language import sentences, tr
from ...document.rounding import per_cent, significant
from ..context import Overlay, SectionContext
from ..phrasing.marks import ink_of, point_marks

MAX_RINGS = 40
WILD = 5  # errors are clipped at this multiple of the tolerance or the median error, whichever is larger
MAX_FACTOR = 5  # on a log axis, an amount is drawn only within this factor of the standards


def calibration_overlay(context: SectionContext) -> Overlay:
    found = context.records(Calibration)
    drawn = {result.group: _amounts_drawn(context, result, calibration) for result, calibration in found}
    are_all_drawn = all(
        sum(bool(each.readings) for each in drawn[result.group]) == len(calibration.unknowns)
        for result, calibration in found
    )
    standards = [calibration.standards for _, calibration in found]
    return Overlay(
        points=[
            Dots(each.frame.axis_values[each.rejected], each.frame.y[each.rejected], ink="faint", label=tr("Left out"))
            for each in standards
            if each.rejected.any()
        ],
        marks=list(_amount_marks([each for amounts in drawn.values() for each in amounts])),
        note=""
        if are_all_drawn
        else tr("Samples with no value, far beyond the standards or outside the axes are not drawn."),
        reach={group: [each.position for each in amounts] for group, amounts in drawn.items()},
        strip=_error_strip(context, standards),
    )


def _amounts_drawn(context: SectionContext, result: FitResults, calibration: Calibration) -> list[Unknown]:
    """Return the unknowns to draw, omitting any so far out that they would squeeze the standards into a corner."""
    x, (horizontal, vertical) = result.fit.frame.axis_values, context.plots.scales
    low, high = x.mean() - 1.5 * np.ptp(x), x.mean() + 1.5 * np.ptp(x)
    if horizontal.is_log:
        low, high = x[x > 0].min() / MAX_FACTOR, x.max() * MAX_FACTOR
    near = [
        each
        for each in calibration.unknowns
        if math.isfinite(each.estimate)
        and low < each.position < high
        and (each.signal > 0 or not vertical.is_log)
        and not (horizontal.are_outside(np.array(each.position)) or vertical.are_outside(np.array(each.signal)))
    ]
    addition = calibration.standard_addition
    return [*near, *([addition] if addition and math.isfinite(addition.position) else [])]


def _amount_marks(drawn: list[Unknown]) -> Iterator[Mark]:
    is_diluted = any(each.dilution != 1 for each in drawn)
    kinds = {
        tr("Samples, as measured") if is_diluted else tr("Samples"): lambda each: each.readings and not each.is_control,
        tr("Controls"): lambda each: each.is_control,
        tr("Amount in the sample, negated"): lambda each: not each.readings,
    }
    for label, applies in kinds.items():
        if chosen := list(filter(applies, drawn)):
            x, y = [each.position for each in chosen], [each.signal for each in chosen]
            ink = 2 if chosen[0].is_control else "alert"
            yield Dots(x, y, "large" if len(chosen) <= MAX_RINGS else "small", ink=ink, label=label)  # type: ignore[arg-type]


def _error_strip(context: SectionContext, every: list[Standards]) -> tuple[Axis, list[Mark], str] | None:
    """Return the strip of the standards' percent errors, or None for added or signed amounts, which have none."""
    keys, marks = context.config.calibration, list[Mark]([Rule(0, ink="faint")])
    if not keys or keys.standard_addition or any(each.nominal.min() < 0 for each in every):
        return None
    sizes = np.abs(np.concatenate([each.error_percent for each in every]))
    sizes = sizes[np.isfinite(sizes)]
    reach = WILD * max(100 * (keys.tolerance or MAX_CV), float(np.median(sizes)) if len(sizes) else 0)
    for at, standards in enumerate(every):
        x, rejected = standards.frame.axis_values, standards.rejected
        errors = standards.error_percent.clip(-reach, reach)  # or one wild error would flatten the rest
        levels, firsts = np.unique(x, return_index=True)
        marks += [
            Line(levels, side * standards.allowed_percent[firsts], True, ink="alert")
            for side in (-1, 1)
            if keys.tolerance
        ]
        points = context.plots.scaled_points(x[~rejected], errors[~rejected], is_strip=True)
        marks += point_marks(points, ink_of(context, at, "data"), small=True)
        marks += [Dots(x[rejected], errors[rejected], "small", ink="faint")] if rejected.any() else []
    caption = (
        tr("Beneath is each standard’s error when it is read back; dashes mark the tolerance.")
        if keys.tolerance
        else tr("Beneath is each standard’s error when it is read back.")
    )
    if (sizes > reach).any():
        size = per_cent(significant(reach, 2))
        caption = sentences(caption, tr("Errors beyond ±{size} are drawn at that value.", size=size))
    return Axis(tr("Error"), unit="%", margin=STRIP_MARGIN), marks, caption
