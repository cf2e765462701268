"""Choose the scales and limits of the main figure. It is an error to ask for a scale that cannot show the data."""

import math
from typing import NamedTuple

import numpy as np

from ...arrays import Floats, Mask
from ...config.schema import AxisKeys
from ...data.doses import LOG_BASES
from ...data.frame import ModelFrame
from ...data.variables import Variable
from ...errors import ReportError, at_key
from ...expressions.syntax import Call, Defined, Name
from ..results import PartResults
from .curves import course_of
from .scene import Scene

WIDE_RATIO = 200  # of the greatest value to the least, for data to span several decades
MAX_ROWS_EXAMINED = 2000


class AxisScale(NamedTuple):
    variable: Variable  # that it is labelled in
    is_log: bool = False
    base: float = 0.0  # if the fitted variable is already that one's logarithm
    limits: tuple[float | None, float | None] = (None, None)  # on the fitted variable's scale

    def are_outside(self, values: Floats) -> Mask:
        low, high = self.limits
        least = 0 if self.is_log else -math.inf
        return (values < (least if low is None else low)) | (values > (math.inf if high is None else high))


def scales_of(part: PartResults, scene: Scene) -> tuple[AxisScale, AxisScale]:
    frame, keys, spec = part.frame, part.config.figure, part.frame.spec
    across = scene.across
    if (not across or across.levels or across.is_date) and keys.x != AxisKeys():
        what = "the fitted values, which follow the y axis" if not across else f"{across.label}, which is no number"
        raise ReportError(f"This figure's horizontal axis is {what}. Remove its settings.", ("figure", "x"))
    is_numeric = bool(across and not (across.levels or across.is_date))
    x = frame.axis_values if scene.predictor is None and across else frame.xs[scene.predictor or 0]
    wants_x, wants_y = _wanted_logs(part, x if is_numeric else None)
    with at_key("figure", "y"):
        vertical = _scale(spec.response, spec.outputs, frame, frame.y, keys.y, wants_y, may_be_zero=bool(frame.bins))
    if not (across and is_numeric):
        return AxisScale(across) if across else vertical, vertical
    with at_key("figure", "x"):
        horizontal = _scale(across, spec.inputs, frame, x, keys.x, wants_x, may_be_zero=True)
    # A line would be bent by a logarithm that nobody asked for on one axis alone.
    if _is_straight(part) and horizontal.is_log != vertical.is_log:
        horizontal = horizontal._replace(is_log=keys.x.scale == "log" and horizontal.is_log)
        vertical = vertical._replace(is_log=keys.y.scale == "log" and vertical.is_log)
    return horizontal, vertical


def _is_straight(part: PartResults) -> bool:
    fit = part.results[0].fit
    return fit.constant_slope is not None or (fit.model.is_linear and not fit.frame.spec.axis)


def _wanted_logs(part: PartResults, x: Floats | None) -> tuple[bool, bool]:
    model, y, config = part.results[0].fit.model, part.frame.y, part.config
    if (
        x is None
        or part.frame.bins
        or not part.frame.spec.predictors
        or (config.calibration and config.calibration.standard_addition)
    ):
        return False, False
    if model.is_power_law:
        return (bool(x.min() > 0 and y.min() > 0),) * 2
    if model.has_log_axis:
        return True, False
    if _is_straight(part):
        return (is_wide(x),) * 2
    courses = (course_of(each.fit) for each in part.results if each.fit.frame.spec.axis)
    # Two phases show as two straight stretches only if y is logarithmic.
    is_y_wide = is_wide(y) or (model.exponentials > 1 and 0 < y.min() < 0.1 * y.max())
    wants_y = is_y_wide and y.min() > 0 and all(each and not each.turns for each in courses)
    return is_wide(x) and not (wants_y and model.exponentials), bool(wants_y)


def is_wide(values: Floats) -> bool:
    """Tell whether the values span several decades and crowd at the low end. One value near zero is not enough."""
    probe = values[:: len(values) // MAX_ROWS_EXAMINED + 1]
    if len(positive := probe[probe > 0]) < 3:
        return False
    least, low, middle, most = np.quantile(positive, [0, 0.15, 0.5, 1])
    return bool(most >= WIDE_RATIO * least and most > 30 * low and most > 4 * middle)


def _scale(
    variable: Variable,
    behind: dict[str, Variable],
    frame: ModelFrame,
    values: Floats,
    keys: AxisKeys,
    is_log_wanted: bool,
    may_be_zero: bool,
) -> AxisScale:
    ends = keys.min, keys.max
    if None not in ends and not (keys.min or 0) < (keys.max or 0):
        raise ReportError('"min" must be below "max".')
    are_ends_positive = all(end is None or end > 0 for end in ends)
    if keys.scale == "log" and not are_ends_positive:
        raise ReportError("A logarithmic axis cannot reach zero. Give limits above it, or none.")
    match variable.expression:
        case Call(function, (Name(name) | Defined(name),)) if function in LOG_BASES and name in behind:
            if keys.scale != "linear" and not are_ends_positive:
                raise ReportError(
                    f"The axis is logarithmic, in values of {behind[name].label}, so its limits must be above zero. "
                    f"For limits on {variable.label} itself, add scale: linear."
                )
            if keys.scale != "linear":
                low, high = (end and math.log(end, LOG_BASES[function]) for end in ends)
                return AxisScale(behind[name], base=LOG_BASES[function], limits=(low, high))
    if not (keys.scale == "log" or (is_log_wanted and not keys.scale and are_ends_positive)):
        return AxisScale(variable, limits=ends)
    if (unshown := values < 0 if may_be_zero else values <= 0).any() and keys.scale == "log":
        row = int(np.argmax(unshown))
        raise ReportError(
            f"{variable.label} is {values[row]:g} on {frame.place(row)} of the data, which a logarithmic axis cannot "
            "show. Use scale: linear."
        )
    return AxisScale(variable, not unshown.any(), limits=ends)
