"""Starting values for a preset: a grid of the parameters that bend it, solving for the others at each point."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....arrays import Floats
from ....expressions.evaluate import differentiate
from ....expressions.syntax import parse
from .presets import Preset

POINTS_SEARCHED = 300
ZOOMS = 4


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
    misfit = np.where(sound & preset.is_canonical(values), np.sum(left**2, axis=1, keepdims=True), np.inf)
    return values, np.nan_to_num(misfit[:, 0], nan=np.inf, posinf=np.inf)
