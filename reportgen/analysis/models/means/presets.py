"""The ready-made curves. All that is particular to one is in its Preset."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from ....arrays import Floats
from ....config.schema import ModelKeys

ParameterValues = Mapping[str, Any]
Role = Literal["position", "dose", "free"]


class Preset(Struct, frozen=True, kw_only=True):
    formula: str
    # A position must lie within the data, and a dose within the positive ones, for the data to pin it down.
    parameters: dict[str, Role]
    grids: Callable[[Floats], dict[str, Floats]]  # values to try for a start; the other parameters enter linearly
    needs_positive_x: bool = False
    lowest_x: float = -math.inf  # to which it may be extrapolated
    has_log_axis: bool = False
    is_scaled_at_zero: bool = False  # its amplitude is the height at x = 0, wherever the data are
    is_canonical: Callable[[ParameterValues], Any] = lambda values: (
        True
    )  # of two ways to write one curve, the documented one
    mirrored: Callable[[ParameterValues], dict[str, float]] = lambda values: {}  # the other way
    held_the_wrong_way: Callable[[ParameterValues, Collection[str]], str] = lambda values, fixed: (
        ""
    )  # if that cannot be taken
    with_offset: str = ""  # the preset that adds one
    # What its users quote, as formulas of the parameters by name; given the estimates, since a sign may decide.
    quoted: Callable[[ParameterValues], dict[str, str]] = lambda values: {}
    components: tuple[str, ...] = ()  # formulas that the figure draws as well, such as each peak


def _either_sign(values: Floats) -> Floats:
    return np.concatenate([-values[::-1], values])


def _doses(x: Floats, reach: float, count: int) -> Floats:
    positive = x[x > 0] if (x > 0).any() else np.ones(1)
    return np.geomspace(positive.min() / reach, positive.max() * reach, count)


def _width(x: Floats) -> float:
    return float(np.ptp(x))


def _finest(x: Floats) -> float:
    return float(np.diff(np.unique(x)).min(initial=np.ptp(x)))


def _lifetimes(x: Floats) -> Floats:
    return _either_sign(np.geomspace(max(_finest(x), _width(x) * 1e-6) / 4, 100 * _width(x), 50))


def _hill_of_the_wrong_sign(values: ParameterValues, fixed: Collection[str]) -> str:
    if "hill" not in fixed or not values["top"] < values["bottom"]:
        return ""
    return (
        f"These data {'fall' if values['hill'] > 0 else 'rise'} with the dose, so top would lie below bottom. "
        f"Hold hill at {-values['hill']:g}."
    )


PRESETS = {
    "exponential": Preset(
        formula="amplitude*exp(rate*x)",
        parameters={"amplitude": "free", "rate": "free"},
        grids=lambda x: {"rate": np.sort(1 / _lifetimes(x))},
        is_scaled_at_zero=True,
        with_offset="decay",
    ),
    "decay": Preset(
        formula="amplitude*exp(-x/tau) + offset",
        parameters={"amplitude": "free", "tau": "free", "offset": "free"},
        grids=lambda x: {"tau": _lifetimes(x)},
        is_scaled_at_zero=True,
    ),
    "power": Preset(
        formula="scale*x^exponent",
        parameters={"scale": "free", "exponent": "free"},
        grids=lambda x: {"exponent": np.linspace(-8, 8, 64)},
        needs_positive_x=True,
        lowest_x=0,
    ),
    "michaelis_menten": Preset(
        formula="Vmax*x/(Km + x)",
        parameters={"Vmax": "free", "Km": "position"},
        grids=lambda x: {"Km": _doses(x, 100, 60)},
        needs_positive_x=True,
    ),
    "logistic4": Preset(
        formula="bottom + (top - bottom)/(1 + (ec50/x)^hill)",
        parameters={"bottom": "free", "top": "free", "ec50": "dose", "hill": "free"},
        grids=lambda x: {"ec50": _doses(x, 3, 30), "hill": _either_sign(np.geomspace(0.3, 10, 8))},
        needs_positive_x=True,
        lowest_x=0,
        has_log_axis=True,
        is_canonical=lambda values: values["top"] > values["bottom"],
        mirrored=lambda values: {"top": values["bottom"], "bottom": values["top"], "hill": -values["hill"]},
        held_the_wrong_way=_hill_of_the_wrong_sign,
    ),
    "gaussian": Preset(
        formula="height*exp(-(x - center)^2/(2*width^2)) + offset",
        parameters={"height": "free", "center": "position", "width": "free", "offset": "free"},
        grids=lambda x: {
            "center": np.quantile(x, np.linspace(0, 1, min(len(x) * 2, 80))),
            "width": np.geomspace(max(_finest(x), _width(x) / 300) / 2, _width(x), 12),
        },
        is_canonical=lambda values: values["width"] > 0,
        mirrored=lambda values: {"width": -values["width"]},
    ),
}


def preset_of(keys: ModelKeys) -> Preset | None:
    return PRESETS.get(keys.type)
