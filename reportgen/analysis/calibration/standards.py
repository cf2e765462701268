"""Read the standards back from the fit, and reject those that fail, as ICH M10 asks."""

import numpy as np
from msgspec import Struct, structs

from ...arrays import Floats, Ints, Mask
from ...breakdown import attempt
from ...config.schema import CalibrationKeys
from ...data.frame import ModelFrame
from ...data.model_data import ModelData
from ...data.table import Cause
from ...errors import ReportError
from ..fit import Fit
from ..inference.inversion import nominal_amounts, read_back
from ..models.registry import GroupFits, fit_groups

MIN_SHARE_PASSING = 0.75
MAX_STANDARDS_FOR_M10 = 500
MAX_ROWS_SEARCHED = 60  # among more, no few standards can lead the fit astray, and a refit starts from it
ROUNDING = 0.005  # by which a range may miss a standard, as 31.3 does 31.25
RSS_FACTOR = 2  # by which leaving out another standard must beat leaving out the worst
Rejections = dict[str | None, list[int]]  # the table's rows, by group


class Standards(Struct):
    frame: ModelFrame  # with any that were rejected
    nominal: Floats
    back_calculated: Floats
    error_percent: Floats
    allowed_percent: Floats  # NaN where none is judged
    failed: Mask
    rejected: Mask  # left out of the fit for failing, so they fail whatever they now read
    is_anchor: Mask  # outside the config's range, so fitted but not judged
    owners: Ints  # each row's standard. Under ligand binding, the wells at one amount are one standard
    found: Floats  # the amount that is judged, which is that of the standard's mean signal
    absent: int = 0  # under M10, those that are excluded or have no reading

    def count(self, rows: Mask) -> int:
        return len(np.unique(self.owners[rows]))

    @property
    def judged(self) -> int:
        return self.count(~np.isnan(self.allowed_percent)) + self.absent

    @property
    def failures(self) -> int:
        return self.count(self.failed) + self.absent


def are_anchors(nominal: Floats, keys: CalibrationKeys) -> Mask:
    low, high = keys.range or (-np.inf, np.inf)
    return (nominal < low - ROUNDING * abs(low)) | (nominal > high + ROUNDING * abs(high))


def error_percent(found: Floats, nominal: Floats) -> Floats:
    return np.where(nominal != 0, 100 * (found - nominal) / np.abs(nominal), np.nan)


def is_within(errors: Floats, allowed: Floats | float) -> Mask:
    return np.abs(errors) <= allowed * (1 + 1e-12)


def _are_lowest(nominal: Floats, keys: CalibrationKeys) -> Mask:
    """Mark the standards at the lowest amount in the range, other than zero."""
    return nominal == nominal[(nominal != 0) & ~are_anchors(nominal, keys)].min()


def standards_of(fit: Fit, offered: ModelFrame, keys: CalibrationKeys) -> Standards:
    """Read back and judge every standard `offered`, rejected or not. The lowest of those has `lowest_tolerance`."""
    nominal, back = nominal_amounts(offered), read_back(fit, offered.y)
    is_anchor, owners, found = are_anchors(nominal, keys) & (nominal != 0), np.arange(offered.size), back
    if keys.range and len(np.unique(nominal[~is_anchor & (nominal != 0)])) < 2:
        raise ReportError(
            f"Fewer than two standards lie in this range: they run from {nominal.min():g} to {nominal.max():g}.",
            ("calibration", "range"),
        )
    if keys.is_ligand_binding:
        owners = np.unique(nominal, return_inverse=True)[1]
        found = read_back(fit, np.bincount(owners, offered.y) / np.bincount(owners))[owners]
    errors = error_percent(found, nominal)
    allowed = np.where((nominal != 0) & ~is_anchor, 100 * (keys.tolerance or np.nan), np.nan)
    if keys.lowest_tolerance:
        are_highest = keys.is_ligand_binding & (nominal == nominal[~is_anchor].max())
        allowed[_are_lowest(nominal, keys) | are_highest] = 100 * keys.lowest_tolerance
    rejected = np.zeros(offered.size, bool)
    if fit.n < offered.size:
        rejected = ~np.isin(list(map(offered.position, range(offered.size))), np.asarray(fit.frame.rows))
    failed = rejected | (~np.isnan(allowed) & ~is_within(errors, allowed))
    return Standards(offered, nominal, back, errors, allowed, failed, rejected, is_anchor, owners, found)


def reject_failures(first: GroupFits, keys: CalibrationKeys) -> GroupFits:
    """Reject each fit's worst standard and fit again, until none fails or no more can be spared."""
    fitted, offered = first, {group: fit.frame for group, fit in first.fits.items()}
    if max(frame.size for frame in offered.values()) > MAX_STANDARDS_FOR_M10:
        message = f"M10 refits for each failed standard, so it takes at most {MAX_STANDARDS_FOR_M10} of them."
        raise ReportError(message, ("calibration", "accept"))
    while worst := {group: rows for group, fit in fitted.fits.items() if (rows := _worst(fit, offered[group], keys))}:
        if not (without := _without(fitted, worst)):
            break
        if fitted.frame.size <= MAX_ROWS_SEARCHED * len(offered) and (
            causes := _causes(fitted, worst, without, offered, keys)
        ):
            worst |= causes
            if not (without := _without(fitted, worst)):
                break
        data = fitted.data
        data.dataset.row_filter.remove(np.concatenate([*worst.values()]), Cause.REJECTED.of())
        fitted = structs.replace(without, data=ModelData(data.dataset, data.config), before_rejection=first)
    return fitted


def _causes(
    fitted: GroupFits,
    worst: Rejections,
    without_worst: GroupFits,
    offered: dict[str | None, ModelFrame],
    keys: CalibrationKeys,
) -> Rejections:
    """Return, by group, any other standards that are to blame for the failure of the worst one."""
    causes: Rejections = {}
    for suspect in (_most_discordant, _lowest_level):
        suspects = {group: suspect(fitted.fits[group], keys) for group in worst if group not in causes}
        are_new = any(rows != worst[group] for group, rows in suspects.items())
        if are_new and (other := _without(fitted, suspects)):
            causes |= {
                group: rows
                for group, rows in suspects.items()
                if _is_the_cause(rows, other.fits[group], without_worst.fits[group], offered[group], keys)
            }
    return causes


def _without(fitted: GroupFits, left_out: Rejections) -> GroupFits | None:
    """Fit again without these rows, or return None if some group can then not be fitted."""
    rows = fitted.data.rows.copy()
    rows[np.concatenate([*left_out.values()])] = False
    with attempt():
        if (
            found := fit_groups(fitted.data.on_rows(rows), near=fitted if rows.sum() > MAX_ROWS_SEARCHED else None)
        ).fits.keys() == fitted.fits.keys():
            return found
    return None


def _most_discordant(fit: Fit, keys: CalibrationKeys) -> list[int]:
    """Return the row of the standard without which RSS falls most. Its leverage may hide its error."""
    whole = (fit.joint or fit).linearized
    assert whole  # a calibration is always by least squares
    residuals = whole.standardized(fit.rows_in_joint)
    nominal = nominal_amounts(fit.frame)
    row = int(np.argmax(np.nan_to_num(np.abs(residuals)) * ((nominal != 0) & ~are_anchors(nominal, keys))))
    rows = np.flatnonzero(nominal == nominal[row]).tolist() if keys.is_ligand_binding else [row]
    return list(map(fit.frame.position, rows))


def _lowest_level(fit: Fit, keys: CalibrationKeys) -> list[int]:
    """Return the rows of the lowest standard, whose replicates, if all bad, draw a weighted line to themselves."""
    return list(map(fit.frame.position, np.flatnonzero(_are_lowest(nominal_amounts(fit.frame), keys)).tolist()))


def _is_the_cause(
    rows: list[int], without_them: Fit, without_worst: Fit, offered: ModelFrame, keys: CalibrationKeys
) -> bool:
    """Tell whether these standards alone fail against the fit without them, and that fit is much the closer."""
    found = standards_of(without_them, offered, keys)
    are_these = np.isin(list(map(offered.position, range(offered.size))), rows)
    return bool(
        not (found.failed & ~found.rejected).any()
        and not is_within(found.error_percent, found.allowed_percent)[are_these].any()
        and RSS_FACTOR * without_them.dispersion < without_worst.dispersion
    )


def _worst(fit: Fit, offered: ModelFrame, keys: CalibrationKeys) -> list[int]:
    """Return the rows of the standard that exceeds its tolerance by the largest factor, if one can be spared."""
    found = standards_of(fit, offered, keys)
    failing = np.flatnonzero(found.failed & ~found.rejected)
    if not len(failing) or found.count(found.rejected) + 1 > (1 - MIN_SHARE_PASSING) * found.judged:
        return []
    excess = np.nan_to_num(np.abs(found.error_percent) / found.allowed_percent, nan=np.inf)
    worst = found.owners[failing[np.argmax(excess[failing])]]
    return list(map(offered.position, np.flatnonzero(found.owners == worst).tolist()))
