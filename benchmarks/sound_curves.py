"""Random true curves for each preset, measured over enough of their course to show their shape."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from reportgen.analysis.models.means.presets import preset_of
from reportgen.arrays import Floats
from reportgen.config.schema import ModelKeys
from reportgen.expressions.evaluate import evaluate
from reportgen.expressions.syntax import parse

Truth = tuple[Floats, dict[str, float]]  # x, and the parameters in their documented form


class SoundCurve(NamedTuple):
    model: dict[str, Any]  # as in a config
    x: Floats  # with a span of about 1
    y: Floats  # with no noise
    parameters: dict[str, float]
    noise: float  # a standard deviation, such as would be measured with


class Draw:
    def __init__(self, random: Generator) -> None:
        self.random, self.uniform = random, random.uniform

    def sign(self) -> float:
        return float(self.random.choice([-1, 1]))

    def spread(self, low: float, high: float) -> float:
        """Evenly in the logarithm."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def x(self, fewest: float, most: float) -> Floats:
        """From 0 to 1; half of the time unevenly, with each point anywhere in its own stretch."""
        x = np.linspace(0, 1, size := round(self.spread(fewest, most)))
        x[1:-1] += self.random.integers(2) * self.uniform(-0.5, 0.5, size - 2) / (size - 1)
        return x

    def origin(self) -> float:
        """Half of the time, up to 10,000 spans from zero."""
        return float(self.random.integers(2)) * self.sign() * self.spread(1, 1e4)

    def doses(self, fewest: int, most: int) -> Floats:
        """Over four decades; half of the time, with a dose of zero."""
        return np.append([0.0] * self.random.integers(2), np.geomspace(1e-4, 1, round(self.spread(fewest, most))))


def exponential(draw: Draw) -> Truth:
    return draw.x(6, 100), {"amplitude": draw.sign(), "rate": draw.sign() * draw.spread(0.3, 8)}


def decay(draw: Draw) -> Truth:
    return draw.x(8, 100), {"amplitude": draw.sign(), "tau": draw.spread(0.1, 1), "offset": draw.uniform(-2, 2)}


def decay2(draw: Draw) -> Truth:
    """A fifth of the phases have opposite signs, as in absorption and then elimination."""
    sign, share, slow = draw.sign(), draw.uniform(0.25, 0.75), draw.spread(0.12, 0.4)
    fast = {"fast": sign * share * (-1 if draw.uniform() < 0.2 else 1), "tau_fast": slow / draw.spread(5, 30)}
    return draw.x(30, 300) ** 2, fast | {"slow": sign * (1 - share), "tau_slow": slow, "offset": draw.uniform(-2, 2)}


def rise(draw: Draw) -> Truth:
    return draw.x(8, 100), {"plateau": draw.sign(), "tau": draw.spread(0.1, 1.5)}


def growth(draw: Draw) -> Truth:
    origin, scale = draw.origin(), draw.sign() * draw.spread(0.04, 0.25)
    return origin + draw.x(12, 100), {
        "plateau": draw.sign(),
        "midpoint": origin + draw.uniform(0.25, 0.75),
        "scale": scale,
    }


def power(draw: Draw) -> Truth:
    return draw.x(6, 100) + draw.spread(0.05, 1), {"scale": draw.sign(), "exponent": draw.sign() * draw.spread(0.2, 3)}


def michaelis_menten(draw: Draw) -> Truth:
    return draw.x(6, 100), {"Vmax": draw.sign(), "Km": draw.spread(0.03, 1.5)}


def logistic4(draw: Draw, fewest: int = 10) -> Truth:
    bottom, ec50, hill = draw.uniform(-1, 1), draw.spread(2e-3, 5e-2), draw.sign() * draw.spread(0.6, 2.5)
    return draw.doses(fewest, 100), {"bottom": bottom, "top": bottom + 1, "ec50": ec50, "hill": hill}


def logistic5(draw: Draw) -> Truth:
    x, parameters = logistic4(draw, 20)
    return x, parameters | {"asymmetry": draw.spread(0.3, 3)}


def gaussian(draw: Draw) -> Truth:
    x, origin = draw.x(10, 1000), draw.origin()
    peak = {"height": draw.sign(), "center": origin + draw.uniform(0.2, 0.8), "width": draw.spread(1 / len(x), 0.25)}
    return origin + x, peak | {"offset": draw.uniform(-2, 2)}


def lorentzian(draw: Draw) -> Truth:
    x, parameters = gaussian(draw)
    return x, {
        "fwhm" if name == "width" else name: each * (2 if name == "width" else 1) for name, each in parameters.items()
    }


def peaks(draw: Draw) -> Truth:
    """One to four, from shoulders to well resolved. A few point the other way."""
    count, origin, sign = int(draw.random.integers(1, 5)), draw.origin(), draw.sign()
    widths = np.array([draw.spread(1, 2.5) for _ in range(count)])
    centers = np.cumsum([0, *((widths[1:] + widths[:-1]) * [draw.spread(1.2, 4) for _ in widths[1:]])])
    before, after = draw.uniform(4, 10, 2) * widths[[0, -1]]
    span, slope = before + centers[-1] + after, draw.uniform(-0.5, 0.5)
    parameters = {}
    for number, (center, width) in enumerate(zip(centers, widths), 1):
        parameters[f"height{number}"] = sign * draw.uniform(0.3, 1) * (-1 if draw.uniform() < 0.05 else 1)
        parameters[f"center{number}"] = origin + (before + center) / span
        parameters[f"width{number}"] = width / span
    return origin + draw.x(2 * span, 10 * span), parameters | {
        "offset": draw.uniform(-2, 2) - slope * origin,
        "slope": slope,
    }


def sine(draw: Draw, fewest_cycles: float = 0.6) -> Truth:
    """A third of the time, x is wholly at random."""
    x = draw.x(12, 3000)
    x = np.sort(draw.uniform(0, 1, len(x))) if draw.uniform() < 1 / 3 else x
    wave = {"frequency": draw.spread(fewest_cycles, len(x) / 3), "phase": draw.uniform(-math.pi, math.pi)}
    return x, {"amplitude": 1.0, **wave, "offset": draw.uniform(-2, 2)}


def distant_sine(draw: Draw) -> Truth:
    x, parameters = sine(draw)
    return draw.origin() + x, parameters


def damped_sine(draw: Draw) -> Truth:
    """It lives for at least half a cycle, and five rows."""
    x, parameters = sine(draw, 1.5)
    return x, parameters | {"tau": draw.spread(max(0.5 / parameters["frequency"], 5 / len(x), 0.02), 3)}


def segmented(draw: Draw) -> Truth:
    origin, slope = draw.origin(), draw.uniform(-1, 1)
    corner = {"level": draw.uniform(-2, 2), "knot": origin + draw.uniform(0.2, 0.8)}
    return origin + draw.x(10, 1000), corner | {"slope1": slope, "slope2": slope + draw.sign() * draw.spread(0.3, 3)}


CURVES: dict[str, Callable[[Draw], Truth]] = {
    each.__name__.removeprefix("distant_"): each
    for each in (
        *(exponential, decay, decay2, rise, growth, power, michaelis_menten, logistic4, logistic5),
        *(gaussian, lorentzian, peaks, distant_sine, damped_sine, segmented),
    )
}
MAX_NOISE = {"decay2": 0.02, "logistic5": 0.02}  # as a share of the range, where 5% would hide the fifth parameter


def sound_curve(name: str, random: Generator) -> SoundCurve:
    draw = Draw(random)
    x, parameters = CURVES[name](draw)
    model: dict[str, Any] = {"type": name} | ({"count": len(parameters) // 3} if name == "peaks" else {})
    preset = preset_of(ModelKeys(**model))
    assert preset
    y = evaluate(parse(preset.formula), {**parameters, "x": x})
    return SoundCurve(model, x, y, parameters, draw.uniform(0.1, 1) * MAX_NOISE.get(name, 0.05) * float(np.ptp(y)))
