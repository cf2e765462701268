"""The ready-made curves, and how each finds its own starting values."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ...arrays import Floats
from ...expressions.evaluate import differentiate
from ...expressions.syntax import parse

POINTS_SEARCHED = 300
ZOOMS = 4


class Preset(NamedTuple):
    formula: str
    parameters: tuple[str, ...]
    grids: Callable[[Floats], dict[str, Floats]]  # values to try; the other parameters enter linearly
    needs_positive_x: bool = False
    allowed: Callable[[Mapping[str, Any]], Any] = lambda values: True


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


PRESETS = {
    "exponential": Preset(
        "amplitude*exp(rate*x)", ("amplitude", "rate"), lambda x: {"rate": np.sort(1 / _lifetimes(x))}
    ),
    "decay": Preset("amplitude*exp(-x/tau) + offset", ("amplitude", "tau", "offset"), lambda x: {"tau": _lifetimes(x)}),
    "power": Preset("scale*x^exponent", ("scale", "exponent"), lambda x: {"exponent": np.linspace(-8, 8, 64)}, True),
    "michaelis_menten": Preset("Vmax*x/(Km + x)", ("Vmax", "Km"), lambda x: {"Km": _doses(x, 100, 60)}, True),
    "logistic4": Preset(
        "bottom + (top - bottom)/(1 + (ec50/x)^hill)",
        ("bottom", "top", "ec50", "hill"),
        lambda x: {"ec50": _doses(x, 3, 30), "hill": _either_sign(np.geomspace(0.3, 10, 8))},
        True,
        lambda values: values["top"] > values["bottom"],
    ),
    "gaussian": Preset(
        "height*exp(-(x - center)^2/(2*width^2)) + offset",
        ("height", "center", "width", "offset"),
        lambda x: {
            "center": np.quantile(x, np.linspace(0, 1, min(len(x) * 2, 80))),
            "width": np.geomspace(max(_finest(x), _width(x) / 300) / 2, _width(x), 12),
        },
        allowed=lambda values: values["width"] > 0,
    ),
}


def find_start(preset: Preset, x: Floats, y: Floats, weights: Floats, held: Mapping[str, float]) -> dict[str, float]:
    """Search a grid of the parameters that bend the curve, solving for the others at each point; then zoom in."""
    x, y, weights = _thinned(x, y, weights)
    grids = {name: grid for name, grid in preset.grids(x).items() if name not in held}
    linear = [name for name in preset.parameters if name not in grids and name not in held]
    for _ in range(ZOOMS):
        mesh = {name: each.reshape(-1, 1) for name, each in zip(grids, np.meshgrid(*grids.values(), indexing="ij"))}
        trials, misfit = _best_linear(preset, {**held, **mesh, "x": x}, linear, y, np.sqrt(weights))
        best = int(np.argmin(misfit))
        for name, at in zip(grids, np.unravel_index(best, [len(grid) for grid in grids.values()]) if grids else ()):
            around = grids[name][max(at - 1, 0) : at + 2]
            grids[name] = np.union1d(np.linspace(around[0], around[-1], 8), grids[name][at])
    return {name: float(np.broadcast_to(trials[name], (len(misfit), 1))[best, 0]) for name in preset.parameters}


def _thinned(x: Floats, y: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    if len(x) <= POINTS_SEARCHED:
        return x, y, weights
    order = np.argsort(x)
    starts = np.linspace(0, len(x), POINTS_SEARCHED, endpoint=False).astype(int)
    total = np.add.reduceat(weights[order], starts)
    mean_x, mean_y = (np.add.reduceat((weights * each)[order], starts) / total for each in (x, y))
    return mean_x, mean_y, total


def _best_linear(
    preset: Preset, values: dict[str, Any], linear: list[str], y: Floats, root: Floats
) -> tuple[dict[str, Any], Floats]:
    base, slopes = differentiate(parse(preset.formula), values | dict.fromkeys(linear, 0.0), linear)
    left, *columns = (
        np.atleast_2d(each * root) for each in np.broadcast_arrays(y - base, *(slopes[name] for name in linear))
    )
    if linear:
        basis = np.stack(columns, axis=1)
        scale = np.abs(basis).max(axis=2, keepdims=True)
        basis = np.nan_to_num(basis / scale)
        solved = np.linalg.pinv(basis @ basis.mT, hermitian=True) @ (basis @ np.nan_to_num(left)[:, :, None])
        left = left - (solved.mT @ basis)[:, 0]
        values = values | dict(zip(linear, (solved / scale).transpose(1, 0, 2)))
    sound = np.all([np.isfinite(values[name]) & np.ones((len(left), 1), bool) for name in preset.parameters], axis=0)
    misfit = np.where(sound & preset.allowed(values), np.sum(left**2, axis=1, keepdims=True), np.inf)
    return values, np.nan_to_num(misfit[:, 0], nan=np.inf, posinf=np.inf)
