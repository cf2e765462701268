"""How often least squares is told that it needs a family or a subject: on measurements, and on counts.

python benchmarks/noticing.py [RUNS]
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit
from simulations import MAX_FALSE_ALARMS, MIN_POWER, analyse, heading, row

X = np.repeat(np.arange(6.0), 2)
random = np.random.default_rng(6)
Draw = Callable[[], dict[str, Any]]


def measured(low: float, high: float, sd: float, places: int = 0) -> Any:
    return random.normal(np.interp(X, [0, 5], [low, high]), sd).round(places)


def assay(*wanted: str) -> Draw:
    def draw() -> dict[str, Any]:
        total = random.integers(18, 23, len(X))
        dead = random.binomial(total, expit(1.2 * (X - 2.3)))
        columns = {"dead": dead, "total": total, "p": (dead / total).round(3), "alive": total - dead}
        return {name: columns[name] for name in wanted}

    return draw


def marks() -> dict[str, Any]:
    first = measured(20, 40, 6).clip(0, 50)
    return {"midterm": first, "total": first + measured(20, 40, 6).clip(0, 50)}


# By their y, and what else is in the data.
MEASURED: dict[tuple[str, str], Draw] = {
    ("waist/height", "both in whole centimetres"): lambda: {
        "waist": measured(75, 100, 8),
        "height": measured(172, 172, 9),
    },
    ("length/100", "whole centimetres"): lambda: {"length": measured(20, 80, 5)},
    ("midterm", "marks, beside their total with another exam"): marks,
    ("survival (%)", "measured to 0.1, beside n = 3"): lambda: {
        "survival (%)": measured(95, 10, 7, 1).clip(0, 100),
        "n": np.full(len(X), 3),
    },
    ("survival (%)", "measured to 1, beside n = 20"): lambda: {
        "survival (%)": measured(95, 10, 7).clip(0, 100),
        "n": np.full(len(X), 20),
    },
    ("cover (%)", "judged to the nearest 5"): lambda: {"cover (%)": 5 * measured(2, 18, 2).clip(0, 20)},
    ("score", "from 1 to 7, beside n of 5 to 30"): lambda: {
        "score": measured(2, 6, 1).clip(1, 7),
        "n": random.integers(5, 31, len(X)),
    },
}
COUNTED: dict[tuple[str, str], Draw] = {
    ("dead/total", "of about 20"): assay("dead", "total"),
    ("dead", "beside the total"): assay("dead", "total"),
    ("p", "to three places, beside the count and the total"): assay("p", "dead", "total"),
    ("p", "to three places, beside the total"): assay("p", "total"),
    ("dead", "beside the survivors"): assay("dead", "alive"),
}


def has_concern(name: str, keys: dict[str, str], columns: dict[str, Any]) -> bool:
    checks = analyse({"x": "x", **keys}, **columns)["checks"]
    return any(check["name"] == name and check["verdict"] == "concern" for check in checks)


def with_ids(subjects: int, rows: int) -> bool:
    x = np.tile(np.arange(float(rows)), subjects)
    columns = {"x": x, "y": random.normal(1 + 2 * x), "who": np.repeat(np.arange(subjects), rows)}
    return has_concern("independence", {"y": "y", "id": "who"}, columns)


def main(runs: int) -> bool:
    met = []
    for title, cases, is_met in (
        ("measured y", MEASURED, lambda share: share <= MAX_FALSE_ALARMS),
        ("counted y", COUNTED, lambda share: share >= MIN_POWER),
    ):
        heading(title, "data sets", "Response")
        for (y, note), draw in cases.items():
            hits = [has_concern("response", {"y": y}, {"x": X} | draw()) for _ in range(runs)]
            met.append(row(f"`{y}`, {note}", hits, is_met))
    heading("ids that repeat, and mean nothing", "data sets", "Independence")
    for subjects, rows in ((3, 10), (6, 7), (20, 3)):
        hits = [with_ids(subjects, rows) for _ in range(runs)]
        met.append(row(f"{subjects} ids of {rows} rows", hits, lambda share: share <= MAX_FALSE_ALARMS))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 1000))
