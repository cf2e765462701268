"""How often the checks warn, the intervals cover and the presets converge, on seeded data with a known truth.

python benchmarks/simulations.py [checks] [coverage] [presets]
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from sound_curves import CURVES, sound_curve

import reportgen
from reportgen.arrays import Floats
from reportgen.errors import ReportError

LINE = {"x": "x", "y": "y"}
MAX_FALSE_ALARMS = 0.07
MIN_POWER = 0.90
MIN_CONVERGED = 0.99
Results = dict[str, Any]


def analyse(config: dict[str, Any], **columns: Floats) -> Results:
    return reportgen.analyze(config, data=columns).to_dict()


def row(name: str, hits: list[bool], is_met: Callable[[float], bool]) -> bool:
    share = sum(hits) / len(hits)
    print(f"| {name} | {len(hits):,} | {share:.1%}{'' if is_met(share) else ' (missed)'} |", flush=True)
    return is_met(share)


def heading(*titles: str) -> None:
    print(f"\n| {' | '.join(titles)} |\n|---|--:|--:|")


def concerns(random: Generator, n: int, errors: Callable[[Floats, Floats], Floats]) -> set[str]:
    x = random.uniform(0, 10, n)
    y = 1 + 2 * x + errors(x, random.normal(size=n))
    results = analyse(LINE | {"order": "run"}, x=x, y=y, run=np.arange(n, dtype=float))
    return {check["name"] for check in results["checks"] if check["verdict"] == "concern"}


def checks() -> list[bool]:
    random = np.random.default_rng(1)
    heading("data", "data sets", "with a concern")
    met = [
        row(
            f"sound, n = {n}: any check",
            [bool(concerns(random, n, lambda x, noise: noise)) for _ in range(4000)],
            lambda share: share <= MAX_FALSE_ALARMS,
        )
        for n in (8, 30, 200)
    ]
    faults: list[tuple[str, int, str, Callable[[Floats, Floats], Floats]]] = [
        ("a bow 4σ deep", 30, "linearity", lambda x, noise: noise + 4 * ((x - 5) / 5) ** 2),
        ("σ rising from 0.2 to 2.2", 100, "equal_variance", lambda x, noise: noise * (1 + x) / 5),
        ("one row 6σ off", 30, "outliers", lambda x, noise: np.append(6, noise[1:])),
    ]
    for name, n, check, errors in faults:
        hits = [check in concerns(random, n, errors) for _ in range(1000)]
        met.append(row(f"{name}, n = {n}: `{check}`", hits, lambda share: share >= MIN_POWER))
    return met


def covers(interval: Results, truth: float, prefix: str = "") -> bool:
    lower, upper = interval[f"{prefix}lower"], interval[f"{prefix}upper"]
    return bool((lower is None or lower <= truth) and (upper is None or truth <= upper))


def line_trial(random: Generator) -> dict[str, bool]:
    x = np.linspace(1, 10, 8)
    keys = {
        "predict": [7],
        "constants": {"k": {"value": random.normal(3, 0.05), "uncertainty": 0.05}},
        "derived": {"root": {"formula": "-intercept/slope"}, "ratio": {"formula": "k/slope"}},
        "calibration": {"unknowns": [{"name": "U", "readings": random.normal(1 + 2 * 4, 0.4, 2).tolist()}]},
    }
    results = analyse(LINE | keys, x=x, y=random.normal(1 + 2 * x, 0.4))
    return {
        "slope": covers(results["parameters"][1], 2),
        "mean at a point": covers(results["predictions"][0], 15, "mean_"),
        "new observation": covers(results["predictions"][0], random.normal(15, 0.4), "new_"),
        "unknown, Wald": covers(results["calibration"]["unknowns"][0], 4),
        "derived: −intercept/slope": covers(results["derived"][0], -0.5),
        "derived: uncertain constant/slope": covers(results["derived"][1], 1.5),
    }


def weighted_trial(random: Generator) -> dict[str, bool]:
    x = np.repeat([1.0, 3, 10, 30, 100], 2)
    unknown = {"name": "U", "readings": [random.normal(1 + 2 * 20, 0.1 * 20)]}
    keys = {"weights": "1/x^2", "calibration": {"unknowns": [unknown], "interval": "fieller"}}
    results = analyse(LINE | keys, x=x, y=random.normal(1 + 2 * x, 0.1 * x))
    return {"unknown, weights 1/x², Fieller": covers(results["calibration"]["unknowns"][0], 20)}


def york_trial(random: Generator) -> dict[str, bool]:
    x, (ux, uy) = np.linspace(1, 10, 10), random.uniform(0.1, 0.5, (2, 10))
    keys = {"columns": {"x": {"uncertainty": "ux"}, "y": {"uncertainty": "uy"}}}
    results = analyse(LINE | keys, x=random.normal(x, ux), y=random.normal(1 + 2 * x, uy), ux=ux, uy=uy)
    return {"York's slope": covers(results["parameters"][1], 2)}


def coverage() -> list[bool]:
    random, repeats = np.random.default_rng(2), 4000
    margin = 3 * math.sqrt(0.95 * 0.05 / repeats)
    heading("95% interval of", "data sets", "covers the truth")
    met = []
    for trial in (line_trial, weighted_trial, york_trial):
        trials = [trial(random) for _ in range(repeats)]
        met += [row(name, [each[name] for each in trials], lambda s: abs(s - 0.95) < margin) for name in trials[0]]
    return met


def converges(preset: str, random: Generator) -> bool:
    """A fit counts only if it is at least as close to the data as the true curve is."""
    curve = sound_curve(preset, random)
    x_scale, y_scale = 10 ** random.uniform(-9, 9, 2)
    noise = random.normal(0, curve.noise, len(curve.x)) * y_scale
    try:
        keys = LINE | {"model": curve.model, "intervals": "wald"}
        results = analyse(keys, x=curve.x * x_scale, y=curve.y * y_scale + noise)
    except ReportError:
        return False
    return bool(results["fit"]["rss"] <= noise @ noise)


def presets() -> list[bool]:
    heading("preset", "data sets", "converged")
    met = []
    for preset in CURVES:
        random = np.random.default_rng(3)
        met.append(row(f"`{preset}`", [converges(preset, random) for _ in range(1000)], lambda s: s >= MIN_CONVERGED))
    return met


if __name__ == "__main__":
    studies = {each.__name__: each for each in (checks, coverage, presets)}
    targets_met = [met for name in sys.argv[1:] or studies for met in studies[name]()]
    sys.exit(not all(targets_met))
