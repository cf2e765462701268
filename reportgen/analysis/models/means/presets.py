"""Each ready-made curve is a Preset, with its formula, its documented form and its search for starting values."""

import math
from collections.abc import Callable, Collection, Mapping
from functools import cache, reduce
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from msgspec import Struct, structs

from ....arrays import Floats
from ....config.schema import ModelKeys, ModelType
from .searches.knots import break_point
from .searches.peaks import from_the_left, gaussian, on_baseline, several_peaks, single_peak
from .searches.separable import Candidate, ParameterValues, Ranges, SeparableProblem, mesh
from .searches.sines import sine, wrapped

Role = Literal["position", "dose", "free"]
Search = Callable[[SeparableProblem], list[Candidate]]
UNDOCUMENTED_PENALTY = 2  # on RSS: a held value may suit the other form a little better by chance


class Preset(Struct, frozen=True, kw_only=True):
    formula: str
    # A position must lie within the data, and a dose within the positive ones, for the data to pin it down.
    parameters: dict[str, Role]
    search: Search  # for a start
    scanned: tuple[str, ...] = ()  # a place or a frequency, at some value of which noise will look like a signal
    angles: tuple[str, ...] = ()
    needs_positive_x: bool = False
    lowest_x: float = -math.inf  # to which it may be extrapolated
    has_log_axis: bool = False
    is_power_law: bool = False
    exponentials: int = 0
    is_scaled_at_zero: bool = False  # its amplitude is the height at x = 0, wherever the data are
    # This tells the documented form of a curve from its mirror image. It ignores a phase, whose interval may pass ±π.
    is_canonical: Callable[[ParameterValues], Any] = lambda values: True
    # This gives the values that must change to reach the documented form, if any.
    mirrored: Callable[[ParameterValues], dict[str, float]] = lambda values: {}
    # This gives advice for when a parameter that must change is fixed.
    held_the_wrong_way: Callable[[ParameterValues, Collection[str]], str] = lambda values, fixed: ""
    with_offset: ModelType | None = None  # the preset that adds one
    # This gives formulas for the values that users quote, such as a half-life. The estimates' signs may decide which.
    quoted: Callable[[ParameterValues], dict[str, str]] = lambda values: {}
    components: tuple[str, ...] = ()  # formulas that the figure draws as well, such as each peak


def _on_grid(grids: Callable[[SeparableProblem], dict[str, Floats]]) -> Search:
    """Make a search from a grid of values to try for the parameters that do not enter linearly."""

    def search(problem: SeparableProblem) -> list[Candidate]:
        binned = problem.binned()
        return binned.search(mesh(**grids(binned)))

    return search


def _either_sign(values: Floats) -> Floats:
    return np.concatenate([-values[::-1], values])


def _doses(data: SeparableProblem, reach: float, count: int) -> Floats:
    positive = data.x[data.x > 0] if data.x[-1] > 0 else np.ones(1)
    return np.geomspace(positive[0] / reach, positive[-1] * reach, count)


def _lifetimes(data: SeparableProblem, count: int = 50, reach: float = 100) -> Floats:
    return np.geomspace(data.spacing / 4, reach * data.span, count)


def _dose_response(data: SeparableProblem) -> dict[str, Floats]:
    return {"ec50": _doses(data, 3, 30), "hill": _either_sign(np.geomspace(0.3, 10, 8))}


def _changes(values: ParameterValues, documented: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in documented.items() if value != values[name]}


def _is_top_above_bottom(values: ParameterValues) -> Any:
    return values["top"] > values["bottom"]


def _top_above_bottom(values: ParameterValues) -> dict[str, float]:
    if _is_top_above_bottom(values):
        return {}
    return {"top": values["bottom"], "bottom": values["top"], "hill": -values["hill"]}


def _hill_of_the_wrong_sign(values: ParameterValues, fixed: Collection[str]) -> str:
    if "hill" not in fixed or not values["top"] < values["bottom"]:
        return ""
    return (
        f"These data {'fall' if values['hill'] > 0 else 'rise'} with the dose, so top would lie below bottom. "
        f"Hold hill at {-values['hill']:g}."
    )


def _is_fast_first(values: ParameterValues) -> Any:
    return abs(values["tau_fast"]) < abs(values["tau_slow"])


def _fast_first(values: ParameterValues) -> dict[str, float]:
    swaps = {"fast": "slow", "slow": "fast", "tau_fast": "tau_slow", "tau_slow": "tau_fast"}
    return {} if _is_fast_first(values) else {name: values[other] for name, other in swaps.items()}


def _phases_swapped(values: ParameterValues, fixed: Collection[str]) -> str:
    swapped = _fast_first(values)
    if not (held := [name for name in swapped if name in fixed]):
        return ""
    other = held[0].replace("fast", "slow") if "fast" in held[0] else held[0].replace("slow", "fast")
    return f"With {held[0]} held, the fast phase comes out slower than the slow one. Hold {other} instead."


def _is_positive_sine(values: ParameterValues) -> Any:
    return (values["amplitude"] > 0) & (values["frequency"] > 0)


def _positive_sine(values: ParameterValues) -> dict[str, float]:
    amplitude, frequency, phase = values["amplitude"], values["frequency"], values["phase"]
    phase = (phase if frequency >= 0 else math.pi - phase) + (0 if amplitude >= 0 else math.pi)
    return _changes(values, {"amplitude": abs(amplitude), "frequency": abs(frequency), "phase": wrapped(phase)})


def _half_life(values: ParameterValues, tau: str = "tau", suffix: str = "") -> dict[str, str]:
    """Return the formula for the half-life of exp(-x/tau), or for its doubling time if tau is negative."""
    return {f"half_life{suffix}": f"ln(2)*{tau}"} if values[tau] > 0 else {f"doubling_time{suffix}": f"-ln(2)*{tau}"}


def _gaussian_measures(number: int | str) -> dict[str, str]:
    return {
        f"area{number}": f"sqrt(2*pi)*height{number}*width{number}",
        f"fwhm{number}": f"2*sqrt(2*ln(2))*width{number}",
    }


@cache
def _peaks(count: int) -> Preset:
    numbers = range(1, count + 1)
    roles: dict[str, Role] = {"height": "free", "center": "position", "width": "free"}

    def is_canonical(values: ParameterValues) -> Any:
        in_order = (values[f"center{left}"] <= values[f"center{right}"] for left, right in pairwise(numbers))
        return reduce(np.logical_and, [*in_order, *(values[f"width{number}"] > 0 for number in numbers)])

    return Preset(
        formula=on_baseline(numbers),
        parameters={f"{name}{number}": role for number in numbers for name, role in roles.items()}
        | {"offset": "free", "slope": "free"},
        search=lambda problem: several_peaks(problem, count),
        scanned=tuple(f"center{number}" for number in numbers),
        is_canonical=is_canonical,
        mirrored=lambda values: _changes(values, from_the_left(values, count)),
        quoted=lambda values: {name: each for number in numbers for name, each in _gaussian_measures(number).items()},
        components=tuple(on_baseline([number]) for number in numbers) if count > 1 else (),
    )


_LOGISTIC4 = Preset(
    formula="bottom + (top - bottom)/(1 + (ec50/x)^hill)",
    parameters={"bottom": "free", "top": "free", "ec50": "dose", "hill": "free"},
    search=_on_grid(_dose_response),
    needs_positive_x=True,
    lowest_x=0,
    has_log_axis=True,
    is_canonical=_is_top_above_bottom,
    mirrored=_top_above_bottom,
    held_the_wrong_way=_hill_of_the_wrong_sign,
    quoted=lambda values: {"span": "top - bottom"},
)
PRESETS = {
    "exponential": Preset(
        formula="amplitude*exp(rate*x)",
        parameters={"amplitude": "free", "rate": "free"},
        search=_on_grid(lambda data: {"rate": _either_sign(1 / _lifetimes(data)[::-1])}),
        is_scaled_at_zero=True,
        with_offset="decay",
        exponentials=1,
        quoted=lambda values: {"doubling_time": "ln(2)/rate"} if values["rate"] > 0 else {"half_life": "-ln(2)/rate"},
    ),
    "decay": Preset(
        formula="amplitude*exp(-x/tau) + offset",
        parameters={"amplitude": "free", "tau": "free", "offset": "free"},
        search=_on_grid(lambda data: {"tau": _either_sign(_lifetimes(data))}),
        is_scaled_at_zero=True,
        exponentials=1,
        quoted=_half_life,
    ),
    "decay2": Preset(
        exponentials=2,
        formula="fast*exp(-x/tau_fast) + slow*exp(-x/tau_slow) + offset",
        parameters={"fast": "free", "tau_fast": "free", "slow": "free", "tau_slow": "free", "offset": "free"},
        search=_on_grid(
            lambda data: {
                "tau_fast": _lifetimes(data, 20, 2),
                "tau_slow": np.append(_lifetimes(data, 24, 30), -data.span * np.array([30, 3, 1])),
            }
        ),
        is_scaled_at_zero=True,
        is_canonical=_is_fast_first,
        mirrored=_fast_first,
        held_the_wrong_way=_phases_swapped,
        quoted=lambda values: _half_life(values, "tau_fast", "_fast") | _half_life(values, "tau_slow", "_slow"),
    ),
    "rise": Preset(
        formula="plateau*(1 - exp(-x/tau))",
        parameters={"plateau": "free", "tau": "free"},
        search=_on_grid(lambda data: {"tau": _either_sign(_lifetimes(data, 60, 100 * max(data.x[-1] / data.span, 1)))}),
        quoted=lambda values: (
            ({"half_time": "ln(2)*tau"} if values["tau"] > 0 else {}) | {"initial_rate": "plateau/tau"}
        ),
    ),
    "growth": Preset(
        formula="plateau/(1 + exp(-(x - midpoint)/scale))",
        parameters={"plateau": "free", "midpoint": "position", "scale": "free"},
        search=_on_grid(
            lambda data: {
                "midpoint": np.union1d(
                    np.quantile(data.x, np.linspace(0, 1, 20)), data.x[0] + data.span * np.linspace(-0.5, 1.5, 13)
                ),
                "scale": _either_sign(_lifetimes(data, 10, 2)),
            }
        ),
        quoted=lambda values: (
            ({"doubling_time": "ln(2)*scale"} if values["scale"] > 0 else {"half_life": "-ln(2)*scale"})
            | {"steepest_slope": "plateau/(4*scale)"}
        ),
    ),
    "power": Preset(
        formula="scale*x^exponent",
        is_power_law=True,
        parameters={"scale": "free", "exponent": "free"},
        search=_on_grid(lambda data: {"exponent": np.linspace(-8, 8, 64)}),
        needs_positive_x=True,
        lowest_x=0,
        quoted=lambda values: {"factor_per_doubling": "exp(ln(2)*exponent)"},
    ),
    "michaelis_menten": Preset(
        formula="Vmax*x/(Km + x)",
        parameters={"Vmax": "free", "Km": "position"},
        search=_on_grid(lambda data: {"Km": _doses(data, 100, 60)}),
        needs_positive_x=True,
        quoted=lambda values: {"efficiency": "Vmax/Km"},
    ),
    "logistic4": _LOGISTIC4,
    # Its mirror image is the same curve only if asymmetry is 1, but serves as a start for the documented form.
    "logistic5": structs.replace(
        _LOGISTIC4,
        formula="bottom + (top - bottom)/(1 + (2^(1/asymmetry) - 1)*(ec50/x)^hill)^asymmetry",
        parameters=_LOGISTIC4.parameters | {"asymmetry": "free"},
        search=_on_grid(lambda data: _dose_response(data) | {"asymmetry": np.array([0.15, 1, 6])}),
    ),
    "gaussian": Preset(
        formula=f"{gaussian('')} + offset",
        parameters={"height": "free", "center": "position", "width": "free", "offset": "free"},
        search=lambda problem: single_peak(problem, "width", 1),
        scanned=("center",),
        is_canonical=lambda values: values["width"] > 0,
        mirrored=lambda values: _changes(values, {"width": abs(values["width"])}),
        quoted=lambda values: _gaussian_measures(""),
    ),
    "lorentzian": Preset(
        formula="height/(1 + (2*(x - center)/fwhm)^2) + offset",
        parameters={"height": "free", "center": "position", "fwhm": "free", "offset": "free"},
        search=lambda problem: single_peak(problem, "fwhm", 2),
        scanned=("center",),
        is_canonical=lambda values: values["fwhm"] > 0,
        mirrored=lambda values: _changes(values, {"fwhm": abs(values["fwhm"])}),
        quoted=lambda values: {"area": "pi*height*fwhm/2"},
    ),
    "peaks": _peaks(1),
    "sine": Preset(
        formula="amplitude*sin(2*pi*frequency*x + phase) + offset",
        parameters={"amplitude": "free", "frequency": "free", "phase": "free", "offset": "free"},
        search=lambda problem: sine(problem, is_damped=False),
        scanned=("frequency",),
        angles=("phase",),
        is_canonical=_is_positive_sine,
        mirrored=_positive_sine,
        quoted=lambda values: {"period": "1/frequency"},
    ),
    "damped_sine": Preset(
        formula="amplitude*exp(-x/tau)*sin(2*pi*frequency*x + phase) + offset",
        parameters={"amplitude": "free", "tau": "free", "frequency": "free", "phase": "free", "offset": "free"},
        search=lambda problem: sine(problem, is_damped=True),
        is_scaled_at_zero=True,
        scanned=("frequency",),
        angles=("phase",),
        is_canonical=_is_positive_sine,
        mirrored=_positive_sine,
        quoted=lambda values: (
            {"period": "1/frequency"}
            | _half_life(values)
            | ({"quality_factor": "pi*frequency*tau"} if values["tau"] > 0 else {})
        ),
    ),
    "segmented": Preset(
        formula="level + slope1*min(x - knot, 0) + slope2*max(x - knot, 0)",
        parameters={"level": "free", "knot": "position", "slope1": "free", "slope2": "free"},
        search=break_point,
        quoted=lambda values: {"slope_change": "slope2 - slope1"},
    ),
}


def preset_of(keys: ModelKeys) -> Preset | None:
    return _peaks(keys.count) if keys.count else PRESETS.get(keys.type)


def find_start(
    preset: Preset, x: Floats, y: Floats, weights: Floats, held: Mapping[str, float], bounds: Ranges | None = None
) -> dict[str, float]:
    """Return the best start that the preset's search finds within the bounds, keeping the held values."""
    bounds = {name: ends for name, ends in (bounds or {}).items() if np.isfinite(ends).any()}
    bounds |= {name: (value, value) for name, value in held.items()}

    def cost(candidate: Candidate) -> float:
        return candidate.rss * (1 if preset.is_canonical(candidate.values) else UNDOCUMENTED_PENALTY)

    with np.errstate(all="ignore"):
        problem = _merged(SeparableProblem(preset.formula, x, y, weights, bounds, preset.is_canonical))
        best = min(preset.search(problem), key=cost).values
    return {name: best[name] for name in preset.parameters}


def _merged(problem: SeparableProblem) -> SeparableProblem:
    """Sort the rows by x and replace replicates by their mean, which moves no minimum."""
    problem = problem.rows(np.argsort(problem.x))
    starts = np.flatnonzero(np.diff(problem.x, prepend=-np.inf))
    if len(starts) == len(problem.x):
        return problem
    return structs.replace(problem.averaged(starts), x=problem.x[starts])
