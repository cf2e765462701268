"""How often the intervals of unknowns cover, and how often replicates and the scatter are flagged, on seeded assays.

python benchmarks/assays.py [REPEATS]
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from simulations import LINE, analyse, covers

from reportgen.analysis.calibration import standards
from reportgen.analysis.calibration.standards import RSS_FACTOR
from reportgen.arrays import Floats

REPEATS = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
SAMPLES = 10  # in each run, in duplicate
NARROW, WIDE = np.linspace(1, 10, 6).repeat(2), np.geomspace(1, 1000, 8).repeat(2)


class Assay(NamedTuple):
    standards: Floats
    span: tuple[float, float]  # of the samples' amounts
    mean: Callable[[Floats], Floats]
    sd: Callable[[Floats], Any]  # from the mean
    keys: dict[str, Any] = {}


def logistic(x: Floats) -> Floats:
    return 0.05 + 2.5 * x / (x + 60)


ASSAYS = {
    "line": Assay(NARROW, (1, 10), lambda x: 2 + 10 * x, lambda y: 1.5),
    "weighted line, CV 5%": Assay(WIDE, (1, 1000), lambda x: 10 * x, lambda y: 0.05 * y, {"weights": "1/x^2"}),
    "4PL": Assay(WIDE, (5, 300), logistic, lambda y: 0.03, {"model": "logistic4"}),
    "weighted 4PL, CV 5%": Assay(
        WIDE, (3, 200), logistic, lambda y: 0.05 * y, {"model": "logistic4", "weights": "1/fitted^2"}
    ),
    "line that lacks its weights, CV 5%": Assay(WIDE, (1, 1000), lambda x: 10 * x, lambda y: 0.05 * y),
}


def study(name: str, assay: Assay) -> None:
    random = np.random.default_rng(5)
    covered, flagged, unequal = [], [], []
    for _ in range(REPEATS):
        truths = np.exp(random.uniform(*np.log(assay.span), SAMPLES))
        means = assay.mean(np.append(assay.standards, truths.repeat(2)))
        y, readings = np.split(random.normal(means, assay.sd(means)), [len(assay.standards)])
        listed = [{"name": f"S{at}", "readings": pair} for at, pair in enumerate(readings.reshape(-1, 2).tolist())]
        found = analyse(LINE | assay.keys | {"calibration": {"unknowns": listed}}, x=assay.standards, y=y)
        for unknown, truth in zip(found["calibration"]["unknowns"], truths):
            covered.append(unknown["estimate"] is not None and covers(unknown, truth))
            flagged.append(unknown["replicates_disagree"])
        unequal += [each["verdict"] == "concern" for each in found["checks"] if each["name"] == "equal_variance"]
    print(f"| {name} | {np.mean(covered):.1%} | {np.mean(flagged):.2%} | {np.mean(unequal):.1%} |", flush=True)


def rejections(cv: float, at: int, factor: float) -> None:
    """Which of eight single standards M10 leaves out when one is off; by the worst error alone, and as it is built."""
    x, keys, cells = np.array([1.0, 2, 5, 20, 50, 200, 400, 500]), {"calibration": {"accept": "m10"}}, []
    for rule in (np.inf, RSS_FACTOR):
        standards.RSS_FACTOR = rule
        random, is_bad, rejected = np.random.default_rng(5), (x == x[at]) & (factor != 1), []
        for _ in range(REPEATS):
            y = random.normal(x, cv * x) * np.where(is_bad, factor, 1)
            found = analyse(LINE | keys | {"weights": "1/x^2"}, x=x, y=y)["calibration"]["standards"]
            rejected.append([each["rejected"] for each in found])
        cells += [f"{np.any(np.array(rejected) & side, axis=1).mean():.0%}" for side in (is_bad, ~is_bad)]
    print(f"| {cv:.0%} | {x[at]:g} reads {factor - 1:+.0%} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    print("| calibration | covers the truth | duplicates flagged | Equal scatter is a concern |\n|---|--:|--:|--:|")
    for each in ASSAYS.items():
        study(*each)
    print("\n| CV | standard | worst alone: it goes | a sound one goes | as built: it goes | a sound one goes |")
    for cv in (0.03, 0.06):
        for fault in ((0, 1.5), (1, 0.7), (0, 1.0)):
            rejections(cv, *fault)
