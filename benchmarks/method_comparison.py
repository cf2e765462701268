"""How often a comparison of methods covers the truth, and how often its checks warn.

python benchmarks/method_comparison.py [REPEATS | speed]
"""

import math
import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from simulations import LINE, MAX_FALSE_ALARMS, MIN_POWER, Results, analyse, heading, row

from reportgen.arrays import Floats

REPEATS = 1000
INTERCEPT, SLOPE, LEVEL = 0.05, 1.02, 3.0
SD, CV = 0.2, 0.04
MIN_COVERAGE = 0.92
# Each method on data that it suits: whether the scatter is proportional to the level.
DESIGNS = [("deming", False), ("weighted_deming", True), ("passing_bablok", False), ("passing_bablok", True)]


def pairs(random: Generator, n: int, is_proportional: bool, low: float = 1) -> tuple[Floats, Floats]:
    """Levels up to 10, more of them low than high, as patients' are."""
    levels = np.exp(random.uniform(math.log(low), math.log(10), n))
    true = np.array([levels, INTERCEPT + SLOPE * levels])
    x, y = true + random.normal(size=true.shape) * (CV * true if is_proportional else SD)
    return x, y


def compared(method: str, x: Floats, y: Floats, **keys: Any) -> Results:
    return analyse(LINE | {"model": {"method": method}} | keys, x=x.round(2), y=y.round(2))


def concerns(results: Results) -> set[str]:
    return {check["name"] for check in results["checks"] if check["verdict"] == "concern"}


def true_limits(is_proportional: bool) -> list[float]:
    """On the scale that suits the scatter."""
    x, y = pairs(np.random.default_rng(0), 2_000_000, is_proportional)
    differences = 200 * (y - x) / (x + y) if is_proportional else y - x
    return [differences.mean() + side * 1.96 * differences.std() for side in (-1, 1)]


def coverage(repeats: int) -> list[bool]:
    random, met = np.random.default_rng(1), []
    print(
        "| method | scatter | n | slope | intercept | bias at 3 | derived bias | lower limit | upper limit | concern |"
    )
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    keys = {"predict": [LEVEL], "derived": {"bias": f"intercept + (slope - 1) * {LEVEL}"}}
    for method, is_proportional in DESIGNS:
        truths = [SLOPE, INTERCEPT, *[INTERCEPT + (SLOPE - 1) * LEVEL] * 2, *true_limits(is_proportional)]
        for n in (20, 100):
            hits = []
            for _ in range(repeats):
                run = compared(method, *pairs(random, n, is_proportional), **keys)
                limits = run["agreement"]["percent"] if is_proportional else run["agreement"]
                found = [*run["parameters"][::-1], run["predictions"][0]["bias"], *run["derived"]]
                found += [limits["lower_limit"], limits["upper_limit"]]
                covered = [each["lower"] <= truth <= each["upper"] for each, truth in zip(found, truths)]
                hits.append([*covered, bool(concerns(run))])
            *shares, alarms = np.mean(hits, axis=0)
            cells = [method, "CV" if is_proportional else "SD", str(n), *(f"{each:.1%}" for each in [*shares, alarms])]
            print(f"| {' | '.join(cells)} |", flush=True)
            if method == "passing_bablok":
                del shares[:2]  # the definition fixes the rank intervals, so they have no target
            met += [min(shares) >= MIN_COVERAGE, alarms <= MAX_FALSE_ALARMS]
    return met


def noticing(repeats: int) -> list[bool]:
    random = np.random.default_rng(2)
    heading("fault, in 60 pairs", "data sets", "noticed")

    def noticed(name: str, check: str, method: str, spoil: Callable[..., Floats], **design: Any) -> bool:
        drawn = (pairs(random, 60, **{"is_proportional": False} | design) for _ in range(repeats))
        hits = [check in concerns(compared(method, x, spoil(x, y))) for x, y in drawn]
        return row(f"{name}, {method}: `{check}`", hits, MIN_POWER.__le__)

    return [
        noticed("25% low at the top", "linearity", "passing_bablok", lambda x, y: y - y**2 / 40),
        noticed("one pair 7σ off", "outliers", "deming", lambda x, y: y + 7 * 2**0.5 * SD * (np.arange(60) == 0)),
        noticed("four pairs 8σ off", "outliers", "deming", lambda x, y: y + 8 * 2**0.5 * SD * (np.arange(60) < 4)),
        noticed("a constant CV", "equal_variance", "deming", lambda x, y: y, is_proportional=True),
        noticed("a constant SD", "equal_variance", "weighted_deming", lambda x, y: y),
        noticed("a slope of 1.2, and 1 less", "agreement", "deming", lambda x, y: 1.2 * y - 1),
        noticed("levels from 9 to 10", "range", "deming", lambda x, y: y, low=9),
    ]


def speed() -> None:
    print("| pairs | deming | weighted_deming | passing_bablok | peak memory |\n|--:|--:|--:|--:|--:|")
    for n in (20_000, 200_000, 1_000_000):
        cells = [f"{n:,}"]
        for method, is_proportional in DESIGNS[:3]:
            x, y = pairs(np.random.default_rng(3), n, is_proportional)
            start = time.process_time()
            compared(method, x, y, predict=[LEVEL])
            cells.append(f"{time.process_time() - start:.1f} s")
        print(f"| {' | '.join(cells)} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB |")


if __name__ == "__main__" and sys.argv[1:] == ["speed"]:
    speed()
elif __name__ == "__main__":
    size = int(sys.argv[1]) if sys.argv[1:] else REPEATS
    sys.exit(not all([*coverage(size), *noticing(size // 4)]))
