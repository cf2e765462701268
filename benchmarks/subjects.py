"""How often intervals by subject cover the truth, and how often the checks ask for them.

python benchmarks/subjects.py [REPEATS]
"""

import sys

import numpy as np
from numpy.random import Generator
from simulations import LINE, MAX_FALSE_ALARMS, MIN_POWER, Results, analyse, covers, heading, row

from reportgen.arrays import Floats

REPEATS = 1000
BALANCED, UNBALANCED = [7] * 6, [4, 5, 6, 8, 9, 10]


def readings(random: Generator, sizes: list[int], spread: float = 1.0) -> dict[str, Floats]:
    """About y = 1 + 2x, each subject with a line of its own."""
    who, x = np.repeat(np.arange(len(sizes)), sizes), np.concatenate([np.linspace(0, 6, size) for size in sizes])
    levels, slopes = spread * random.normal(size=(2, len(sizes)))
    return {
        "who": who.astype(float),
        "x": x,
        "y": 1 + levels[who] + (2 + slopes[who] / 2) * x + random.normal(size=len(x)),
    }


def concerns(results: Results) -> set[str]:
    return {check["name"] for check in results["checks"] if check["verdict"] == "concern"}


def coverage(repeats: int) -> list[bool]:
    random, met = np.random.default_rng(1), []
    heading("six subjects", "data sets", "share")
    for name, sizes in {"7 rows each": BALANCED, "4 to 10 rows": UNBALANCED}.items():
        runs = [analyse(LINE | {"subject": "who", "predict": [5]}, **readings(random, sizes)) for _ in range(repeats)]
        means = [each["predictions"][0] for each in runs]
        hits = {
            "slope": [covers(each["parameters"][1], 2) for each in runs],
            "intercept": [covers(each["parameters"][0], 1) for each in runs],
            "mean at x = 5": [each["mean_lower"] <= 11 <= each["mean_upper"] for each in means],
        }
        met += [row(f"{name}: {what} covered", own, lambda share: 0.93 <= share <= 0.97) for what, own in hits.items()]
        alarms = ["linearity" in concerns(each) for each in runs]
        met.append(row(f"{name}: Shape is a concern", alarms, lambda share: share <= MAX_FALSE_ALARMS))
    return met


def curve_coverage(repeats: int) -> list[bool]:
    random, who, x = np.random.default_rng(3), np.repeat(np.arange(6.0), 7), np.tile(np.linspace(0, 6, 7), 6)
    config = LINE | {"subject": "who", "model": {"type": "decay", "fixed": {"offset": 0}}}
    curves = (np.repeat(random.normal(10, 1.5, 6), 7) * np.exp(-x / 3) for _ in range(repeats))
    runs = [analyse(config, who=who, x=x, y=each + random.normal(0, 0.3, len(x)))["parameters"] for each in curves]
    return [
        row(f"a decay, own amplitudes: {name} covered", hits, lambda share: 0.93 <= share <= 0.97)
        for at, (name, truth) in enumerate({"amplitude": 10, "tau": 3}.items())
        if (hits := [covers(each[at], truth) for each in runs])
    ]


def noticing(repeats: int) -> list[bool]:
    random = np.random.default_rng(2)

    def runs(spread: float) -> list[Results]:
        return [analyse(LINE | {"id": "who"}, **readings(random, BALANCED, spread)) for _ in range(repeats)]

    heading("with id and no subject", "data sets", "share")
    different, alike = runs(1), runs(0)
    return [
        row("own lines: slope covered", [covers(each["parameters"][1], 2) for each in different], lambda share: True),
        row("own lines: Independence", ["independence" in concerns(each) for each in different], MIN_POWER.__le__),
        row("one line: Independence", ["independence" in concerns(each) for each in alike], MAX_FALSE_ALARMS.__ge__),
    ]


if __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else REPEATS
    sys.exit(not all([*coverage(size), *curve_coverage(size), *noticing(size // 2)]))
