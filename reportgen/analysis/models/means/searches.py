"""Searches for the curves whose RSS has more local minima than a plain grid could tell apart."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ....arrays import Floats
from .separable import UNBOUNDED, Candidate, ParameterValues, SeparableProblem, lowest, mesh

MAX_PEAK_POINTS = 1500
MAX_SPLITS = 2  # of peaks, tried for each one that is added
MAX_SINE_POINTS = 2000
MAX_CELLS = 2**16  # of a periodogram's grid of x, unless there are more rows
MAX_SPECTRAL_PEAKS = 12  # tried in each band
PADDING = 4  # a periodogram's frequencies are this many to each cycle over the data
PEAK_PARAMETERS = ("height", "center", "width")


def gaussian(number: int | str) -> str:
    return f"height{number}*exp(-(x - center{number})^2/(2*width{number}^2))"


def on_baseline(numbers: Sequence[int]) -> str:
    return " + ".join([*map(gaussian, numbers), "offset + slope*x"])


def from_the_left(values: ParameterValues, count: int) -> dict[str, float]:
    """The peaks' parameters, renumbered, with positive widths."""
    order = sorted(range(1, count + 1), key=lambda number: values[f"center{number}"])
    return {
        f"{name}{new}": abs(values[f"{name}{old}"]) if name == "width" else values[f"{name}{old}"]
        for new, old in enumerate(order, 1)
        for name in PEAK_PARAMETERS
    }


def single_peak(problem: SeparableProblem, width: str, sigmas: float) -> list[Candidate]:
    """`width` names the parameter, which is so many of a Gaussian's σ."""
    problem = problem.binned(MAX_PEAK_POINTS)
    centers, widths = _bumps(problem, problem.y)
    within = {"center": _center_range(problem), width: (problem.spacing / 4, 4 * problem.span)}
    return problem.search({"center": centers, width: sigmas * widths}, within)


def peaks(problem: SeparableProblem, count: int) -> list[Candidate]:
    """Which peak a bound belongs to is known only once all are found, so they are also sought without the bounds."""
    problem, numbers = problem.binned(MAX_PEAK_POINTS), range(1, count + 1)
    baseline = {name: ends for name, ends in problem.bounds.items() if name in ("offset", "slope")}
    found = [from_the_left(_greedy(problem.rewritten("", baseline), numbers).values, count)]
    if baseline != problem.bounds:
        placed_first = sorted(numbers, key=lambda number: f"center{number}" not in problem.bounds)
        bounded = _greedy(problem, placed_first).values
        found += [bounded, from_the_left(bounded, count)]
    return [problem.descended(_shapes(each, numbers), _peak_ranges(problem, numbers)) for each in found]


def _greedy(problem: SeparableProblem, numbers: Sequence[int]) -> Candidate:
    """Add one peak at a time; then take each out in turn, since an early one may have stood in for several."""
    best = problem.rewritten(on_baseline([]), problem.bounds).at({})
    for at, number in enumerate(numbers):
        best = _with_peak(problem, best.values, numbers[:at], number)
    for number in numbers if len(numbers) > 1 else ():
        if _residuals_are_noise(problem.rewritten(on_baseline(numbers), problem.bounds), best):
            break
        others = [each for each in numbers if each != number]
        fewer = problem.rewritten(on_baseline(others), problem.bounds)
        rest = fewer.descended(_shapes(best.values, others), _peak_ranges(problem, others))
        best = lowest([best, _with_peak(problem, rest.values, others, number)])
    return best


def _with_peak(problem: SeparableProblem, values: ParameterValues, present: Sequence[int], new: int) -> Candidate:
    """One more, either where the residuals have a bump or from splitting a peak in two."""
    shapes, center, width = _shapes(values, present), f"center{new}", f"width{new}"
    residuals = problem.rewritten(on_baseline(present), problem.bounds).residuals(values)
    larger = problem.rewritten(on_baseline([*present, new]), problem.bounds)
    starts = larger.minima(shapes | dict(zip((center, width), _bumps(problem, residuals))))[: 2 if present else 3]

    def misfit_near(number: int) -> float:
        near = np.abs(problem.x - values[f"center{number}"]) < 2 * values[f"width{number}"]
        return float(problem.weights[near] @ residuals[near] ** 2)

    for number in sorted(present, key=misfit_near)[-MAX_SPLITS:]:
        middle, half = values[f"center{number}"], 0.7 * values[f"width{number}"]
        left = {f"center{number}": middle - half, f"width{number}": half}
        starts.append(shapes | left | {center: middle + half, width: half})
    return lowest([larger.descended(start, _peak_ranges(problem, [*present, new])) for start in starts])


def _residuals_are_noise(problem: SeparableProblem, candidate: Candidate) -> bool:
    """By Durbin and Watson's statistic, which sound residuals put near 2."""
    residuals = problem.residuals(candidate.values) * np.sqrt(problem.weights)
    return bool(np.sum(np.diff(residuals) ** 2) >= (2 - 2 / math.sqrt(len(residuals))) * candidate.rss)


def _shapes(values: ParameterValues, numbers: Sequence[int]) -> dict[str, float]:
    return {f"{name}{number}": values[f"{name}{number}"] for number in numbers for name in ("center", "width")}


def _center_range(problem: SeparableProblem) -> tuple[float, float]:
    return problem.x[0] - problem.span / 10, problem.x[-1] + problem.span / 10


def _peak_ranges(problem: SeparableProblem, numbers: Sequence[int]) -> dict[str, tuple[float, float]]:
    ranges = {"center": _center_range(problem), "width": (problem.spacing / 2, problem.span / 2)}
    return {f"{name}{number}": ends for number in numbers for name, ends in ranges.items()}


def _bumps(problem: SeparableProblem, y: Floats) -> tuple[Floats, Floats]:
    """Centres and widths: at each scale, where a window's mean stands furthest above or below its neighbours'."""
    x, size = problem.x, len(y)
    rows = np.arange(size)
    sums, totals = (np.append(0, np.cumsum(each)) for each in (problem.weights * y, problem.weights))

    def window(reach: int) -> tuple[Any, Any, Floats]:
        first, last = np.maximum(rows - reach, 0), np.minimum(rows + reach, size - 1)
        return first, last, (sums[last + 1] - sums[first]) / (totals[last + 1] - totals[first])

    centers, widths = [], []
    for reach in np.unique(np.geomspace(1, max(size / 2, 1), 10).astype(int)) - 1:
        first, last, inner = window(reach)
        contrast = (inner - window(3 * reach + 2)[2]) * np.sqrt(totals[last + 1] - totals[first])
        ends = np.maximum(first - 1, 0), np.minimum(last + 1, size - 1)
        chosen = [_tallest(contrast, 2), _tallest(-contrast, 2)]
        at = np.concatenate([np.resize(each, 2) for each in chosen])
        centers.append(x[at])
        widths.append(np.maximum((x[ends[1]] - x[ends[0]])[at] / 3, problem.spacing / 2))
    return np.array(centers), np.array(widths)


def _tallest(values: Floats, count: int) -> Any:
    """The places of the highest local maxima, highest first."""
    padded = np.concatenate([[-np.inf], np.nan_to_num(values), [-np.inf]])
    places = np.flatnonzero((padded[1:-1] > padded[:-2]) & (padded[1:-1] >= padded[2:]))
    return places[np.argsort(-values[places])[:count]]


def sine(problem: SeparableProblem, is_damped: bool) -> list[Candidate]:
    """Written with a sine and a cosine from the first x, only the frequency and the rate of decay need a search."""
    origin, span = problem.x[0], problem.span
    bounds = {name: ends for name, ends in problem.bounds.items() if name in ("frequency", "offset")}
    shortest, longest = problem.bounds_of("tau")
    bounds["rate"] = (1 / longest, 1 / shortest) if shortest > 0 or longest < 0 else UNBOUNDED
    bounds["rate"] = (0, math.inf) if shortest == 0 else bounds["rate"] if is_damped else (0, 0)
    formula = "a*(exp(-rate*x)*sin(2*pi*frequency*x)) + b*(exp(-rate*x)*cos(2*pi*frequency*x)) + offset"
    found = _oscillation(SeparableProblem(formula, problem.x - origin, problem.y, problem.weights, bounds)).values
    frequency, rate = found["frequency"], found["rate"] or (1e-6 / span if is_damped else 0)
    values = {
        "amplitude": math.hypot(found["a"], found["b"]) * float(np.exp(rate * origin)),
        "frequency": frequency,
        "phase": wrapped(math.atan2(found["b"], found["a"]) - math.tau * frequency * origin),
        "offset": found["offset"],
    } | ({"tau": 1 / rate} if is_damped else {})
    if all(low <= values[name] <= high for name, (low, high) in problem.bounds.items()):
        return [Candidate(0, values)]
    # A phase that is held at x = 0 can be met by turning the frequency a little.
    reach = 0.5 / max(span, abs(origin))
    grid = mesh(frequency=frequency + np.linspace(-reach, reach, 13), phase=np.linspace(-math.pi, math.pi, 13))
    return _sampled(problem).search(grid | ({"tau": 1 / rate} if is_damped else {}), {"tau": UNBOUNDED})


def wrapped(phase: float) -> float:
    return phase if -math.pi < phase <= math.pi else math.pi - (math.pi - phase) % math.tau


def _oscillation(problem: SeparableProblem) -> Candidate:
    """Of those that fit about equally well, as aliases do, the slowest."""
    sample, span = _sampled(problem), problem.span
    frequencies, power = _periodogram(problem)
    rates = np.array([-3, 0, 2, 5, 12, 30, 100]) / span
    within = {"frequency": (0.01 / span, frequencies[-1]), "rate": (-30 / span, 1 / problem.spacing)}
    is_slow = frequencies <= len(problem.x) / span / 2
    found = []
    for band, more in ((is_slow, np.arange(1, 10) / 5 / span), (~is_slow, [])):
        if band.any():
            tallest = frequencies[band][_tallest(power[band], MAX_SPECTRAL_PEAKS)]
            tried = np.union1d(np.add.outer(tallest, np.array([-0.2, 0, 0.2]) / span), more)
            tried = tried[(tried > 0) & (tried < frequencies[-1]) | (len(frequencies) == 1)]
            found += sample.search(mesh(frequency=tried, rate=rates), within)
    if sample is not problem:  # a faint signal may show only in all the rows
        best = lowest(found).values
        tallest_peak = {"frequency": frequencies[np.argmax(power)], "rate": 0.0}
        return lowest([problem.at(tallest_peak), problem.at({name: best[name] for name in tallest_peak})])
    enough = lowest(found).rss * (1 + 2 / len(problem.x))
    return min((each for each in found if each.rss <= enough), key=lambda each: each.values["frequency"])


def _sampled(problem: SeparableProblem) -> SeparableProblem:
    """At random, since means would wipe out a fast sine, and every so many rows would alias it."""
    if len(problem.x) <= MAX_SINE_POINTS:
        return problem
    return problem.rows(np.sort(np.random.default_rng(0).choice(len(problem.x), MAX_SINE_POINTS, replace=False)))


def _periodogram(problem: SeparableProblem) -> tuple[Floats, Floats]:
    """By FFT, with each row at its nearest cell. It ends at the Nyquist frequency of the closer rows, or at a bound."""
    x, span, (low, high) = problem.x, problem.span, problem.bounds_of("frequency")
    step = float(np.quantile(np.diff(x), 0.1)) if len(x) > 1 else span
    highest = high if 0 < high < math.inf else max(low, 0) + 0.5 / step
    cell = max(1 / (16 * highest), span / max(MAX_CELLS, len(x) - 1))
    deviations = problem.weights * (problem.y - np.average(problem.y, weights=problem.weights))
    cells = np.bincount(np.rint((x - x[0]) / cell).astype(int), deviations)
    size = 2 ** math.ceil(math.log2(PADDING * len(cells)))
    frequencies, power = np.fft.rfftfreq(size, cell), np.abs(np.fft.rfft(cells, size))
    kept = (frequencies > max(low, 0)) & (frequencies < highest)
    return np.append(frequencies[kept], highest), np.append(power[kept], 0)


def break_point(problem: SeparableProblem) -> list[Candidate]:
    x = problem.x
    if len(x) > 3 and problem.bounds.keys() <= {"knot"}:
        return [problem.at({"knot": _best_knot(problem)})]
    problem = problem.binned()
    rows = np.linspace(min(1, len(x) - 1), max(len(problem.x) - 2, 1), 3 * len(problem.x))
    return problem.search({"knot": np.interp(rows, np.arange(len(problem.x)), problem.x)})


def _best_knot(problem: SeparableProblem) -> float:
    """Exactly, as Hudson (1966) does: in each gap of x, it is where the lines of the two sides cross, or at an end."""
    x, weights = problem.x, problem.weights
    y = problem.y - np.average(problem.y, weights=weights)
    left = _running_lines(x, y, weights)[:, 1:-2]
    right = _running_lines(x[::-1], y[::-1], weights[::-1])[:, ::-1][:, 2:-1]
    total, mean_x, mean_y, sxx, slope = np.stack([left, right], axis=1)
    first, last = x[1:-2], x[2:-1]
    crossing = first + np.subtract(*(mean_y + slope * (first - mean_x))) / (slope[1] - slope[0])
    low, high = problem.bounds_of("knot")
    knots = np.clip([first, last, np.where((first < crossing) & (crossing < last), crossing, first)], low, high)
    explained = np.sum(total * mean_y**2 + slope**2 * sxx, axis=0)
    costs = []
    for knot in knots:
        gap = np.subtract(*(mean_y + slope * (knot - mean_x)))
        cost = gap**2 / np.sum(1 / total + (knot - mean_x) ** 2 / sxx, axis=0) - explained
        costs.append(np.where((first <= knot) & (knot <= last) & np.isfinite(cost), cost, np.inf))
    return float(knots.flat[np.argmin(costs)])


def _running_lines(x: Floats, y: Floats, weights: Floats) -> Floats:
    """For the rows up to each: the total weight, the means of x and y, Sxx, and the slope."""
    along, total = x - x[0], np.cumsum(weights)
    mean_x, mean_y = np.cumsum(weights * along) / total, np.cumsum(weights * y) / total
    sxx = np.cumsum(weights * along**2) - total * mean_x**2
    slope = (np.cumsum(weights * along * y) - total * mean_x * mean_y) / sxx
    return np.array([total, mean_x + x[0], mean_y, sxx, slope])
