"""Starting values for a preset."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs

from ....arrays import Floats
from .presets import Preset
from .searches.separable import Candidate, Ranges, SeparableProblem

UNDOCUMENTED_PENALTY = 2  # on RSS: a held value may suit the other form a little better by chance


def find_start(
    preset: Preset, x: Floats, y: Floats, weights: Floats, held: Mapping[str, float], bounds: Ranges | None = None
) -> dict[str, float]:
    """The best of the preset's own search, within the bounds and with the held values as they are."""
    bounds = {name: ends for name, ends in (bounds or {}).items() if np.isfinite(ends).any()}
    bounds |= {name: (value, value) for name, value in held.items()}

    def cost(candidate: Candidate) -> float:
        return candidate.rss * (1 if preset.is_canonical(candidate.values) else UNDOCUMENTED_PENALTY)

    with np.errstate(all="ignore"):
        problem = _merged(SeparableProblem(preset.formula, x, y, weights, bounds, preset.is_canonical))
        best = min(preset.search(problem), key=cost).values
    return {name: best[name] for name in preset.parameters}


def _merged(problem: SeparableProblem) -> SeparableProblem:
    """In order of x, with replicates as their mean, which moves no minimum."""
    problem = problem.rows(np.argsort(problem.x))
    starts = np.flatnonzero(np.diff(problem.x, prepend=-np.inf))
    if len(starts) == len(problem.x):
        return problem
    return structs.replace(problem.averaged(starts), x=problem.x[starts])
