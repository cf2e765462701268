"""How often a curve's 95% intervals cover the truth, at a lab's small n and with its noise.

python benchmarks/curve_coverage.py [NAME ...]
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from simulations import LINE, analyse, covers

from reportgen.analysis.models.means.presets import preset_of
from reportgen.analysis.numerics.distributions import t_quantile
from reportgen.arrays import Floats
from reportgen.config.schema import ModelKeys
from reportgen.errors import ReportError
from reportgen.expressions.evaluate import BUILT_IN, evaluate
from reportgen.expressions.syntax import Name, bind, parse

REPEATS = 1000
MIN_COVERAGE, MAX_COVERAGE = 0.93, 0.97


class Experiment(NamedTuple):
    model: dict[str, Any]
    x: Floats
    truth: dict[str, float]
    noise: float  # a standard deviation
    derived: str


def experiment(preset: str, x: Floats, noise: float, derived: str, **truth: float) -> Experiment:
    return Experiment(
        {"type": preset} | ({"count": len(truth) // 3} if preset == "peaks" else {}), x, truth, noise, derived
    )


def to(end: float, size: int) -> Floats:
    return np.linspace(0, end, size)


DOSES = np.array([0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10000.0])
SUBSTRATE = np.array([0.5, 1, 2, 4, 8, 16, 32.0])
TWO_PEAKS = {"height1": 10, "center1": 4, "width1": 0.6, "height2": 6, "center2": 6, "width2": 0.7}
EXPERIMENTS = {
    "exponential": experiment("exponential", to(10, 8), 0.5, "-ln(2)/rate", amplitude=10, rate=-0.3),
    "decay": experiment("decay", to(10, 10), 0.4, "amplitude*tau", amplitude=10, tau=2.5, offset=1),
    "decay2": experiment(
        "decay2", 60 * to(1, 24) ** 2, 0.12, "fast/(fast + slow)", fast=6, tau_fast=1.5, slow=4, tau_slow=15, offset=1
    ),
    "rise": experiment("rise", 1 + to(9, 8), 0.4, "plateau/tau", plateau=10, tau=3),
    "growth": experiment("growth", to(12, 10), 0.4, "plateau/(4*scale)", plateau=10, midpoint=6, scale=1.2),
    "power": experiment("power", 1 + to(9, 8), 2, "scale*5^exponent", scale=2, exponent=1.5),
    "michaelis_menten": experiment("michaelis_menten", SUBSTRATE, 0.5, "Vmax/Km", Vmax=10, Km=4),
    "logistic4": experiment("logistic4", DOSES, 4, "log10(ec50)", bottom=0, top=100, ec50=60, hill=-1),
    "logistic5": experiment(
        "logistic5", DOSES.repeat(2), 1.5, "log10(ec50)", bottom=0, top=100, ec50=100, hill=1.2, asymmetry=0.6
    ),
    "gaussian": experiment("gaussian", to(10, 13), 0.5, "height*width", height=10, center=5.2, width=1.2, offset=1),
    "lorentzian": experiment("lorentzian", to(10, 15), 0.5, "center/fwhm", height=10, center=5.2, fwhm=2.5, offset=1),
    "peaks": experiment("peaks", to(10, 31), 0.4, "center2 - center1", **TWO_PEAKS, offset=1, slope=0.1),
    "sine": experiment("sine", to(5, 14), 0.2, "amplitude*frequency", amplitude=2, frequency=0.5, phase=1, offset=1),
    "damped_sine": experiment(
        "damped_sine", to(6, 24), 0.15, "pi*frequency*tau", amplitude=3, tau=3, frequency=0.7, phase=1, offset=1
    ),
    "segmented": experiment("segmented", to(11, 12), 0.25, "slope2 - slope1", level=2, knot=5.4, slope1=-1, slope2=0.4),
    "logistic4, short": experiment(
        "logistic4", DOSES[:8].repeat(2), 4, "log10(ec50)", bottom=0, top=100, ec50=300, hill=-1
    ),
    "michaelis_menten, short": experiment("michaelis_menten", SUBSTRATE, 0.3, "Vmax/Km", Vmax=10, Km=40),
    "decay, short": experiment("decay", to(10, 10), 0.25, "amplitude*tau", amplitude=10, tau=8, offset=1),
    "rise, short": experiment("rise", 1 + to(9, 8), 0.25, "plateau/tau", plateau=10, tau=10),
    "growth, short": experiment("growth", to(7, 10), 0.25, "plateau/(4*scale)", plateau=10, midpoint=6, scale=1.2),
}


def value_of(formula: str, values: dict[str, Any]) -> Any:
    return evaluate(bind(parse(formula), lambda name: Name(name) if name in values else BUILT_IN[name]), values)


def study(name: str) -> bool:
    """The shares are of the data sets that could be fitted."""
    model, x, truth, noise, derived = EXPERIMENTS[name]
    preset, random = preset_of(ModelKeys(**model)), np.random.default_rng(4)
    assert preset
    mean, truth = value_of(preset.formula, truth | {"x": x}), truth | {"value": value_of(derived, truth)}
    profile, wald = [], []
    for _ in range(REPEATS):
        try:
            found = analyse(LINE | {"model": model, "derived": {"value": derived}}, x=x, y=random.normal(mean, noise))
        except ReportError:
            continue
        estimates, t = [*found["parameters"], *found["derived"]], t_quantile(0.975, found["fit"]["df"])
        profile.append([covers(each, truth[each["name"]]) for each in estimates])
        wald.append([abs(each["estimate"] - truth[each["name"]]) <= t * each["se"] for each in estimates])
    shares = np.mean(profile, axis=0)
    is_met = bool(shares.min() >= MIN_COVERAGE and shares.max() <= MAX_COVERAGE)
    print(
        f"| {name} | {len(x)} | {noise / np.ptp(mean):.1%} | {len(profile):,} | "
        f"{shares[:-1].min():.1%} to {shares[:-1].max():.1%} | {shares[-1]:.1%} | {np.mean(wald, axis=0).min():.1%} |"
        + ("" if is_met else " (missed)"),
        flush=True,
    )
    return is_met


if __name__ == "__main__":
    print("| curve | n | σ, of the range | fitted | parameters | derived value | worst by Wald |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    targets_met = [study(name) for name in sys.argv[1:] or EXPERIMENTS]
    sys.exit(not all(targets_met))
