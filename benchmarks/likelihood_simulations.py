"""How often the intervals of Poisson and binomial fits cover the truth, and how often their checks warn.

python benchmarks/likelihood_simulations.py [RUNS]
"""

import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from simulations import LINE, MAX_FALSE_ALARMS, MIN_POWER, Results, analyse, heading, row

from reportgen.arrays import Floats

MIN_COVERAGE, MAX_COVERAGE = 0.93, 0.97
POISSON, BINARY, OF_20 = {"family": "poisson"}, {"family": "binomial"}, {"family": "binomial", "trials": 20}
TIMES, CHANNELS, DOSES = np.arange(0, 601, 30.0), np.arange(60.0), np.arange(6.0)
random = np.random.default_rng(1)


class Experiment(NamedTuple):
    model: dict[str, Any]
    x: Floats
    draw: Callable[[Floats], Any]
    wanted: Any = "1"  # a derived value
    truth: float = 1.0

    def results(self, runs: int) -> Iterator[Results]:
        config = LINE | {"model": self.model, "derived": {"wanted": self.wanted}}
        return (analyse(config, x=self.x, y=self.draw(self.x)) for _ in range(runs))


def span(size: int) -> Floats:
    return np.linspace(-2, 2, size)


SOUND = {
    "a decay from 25 counts, 21 bins: half-life": Experiment(
        POISSON | {"type": "decay", "fixed": {"offset": 0}},
        TIMES,
        lambda t: random.poisson(25 * 2 ** (-t / 153)),
        "tau*ln(2)",
        153,
    ),
    "a peak of 8 counts on 2, 60 bins: height": Experiment(
        POISSON | {"type": "gaussian"},
        CHANNELS,
        lambda x: random.poisson(2 + 8 * np.exp(-((x - 30) ** 2) / 32)),
        "height",
        8,
    ),
    "60 yes-or-no rows: slope": Experiment(BINARY, span(60), lambda x: random.binomial(1, expit(x)), "slope", 1),
    "6 doses of 20: LD50": Experiment(
        OF_20, DOSES, lambda x: random.binomial(20, expit(1.2 * (x - 2.3))), {"x_at": 0.5}, 2.3
    ),
    "30 counts near 1: slope": Experiment(POISSON, span(30), lambda x: random.poisson(np.exp(x / 2)), "slope", 0.5),
}
FAULTY = {
    ("30 counts with 3 times the variance", "dispersion"): Experiment(
        POISSON, span(30), lambda x: random.negative_binomial(np.exp(2.5 + x / 3) / 2, 1 / 3)
    ),
    ("30 batches of 20 with 3 times the variance", "dispersion"): Experiment(
        OF_20, span(30), lambda x: random.binomial(20, random.beta(8.5 * expit(x / 2), 8.5 * expit(-x / 2)))
    ),
    ("30 counts near 15, bowed by a factor of 2.2", "linearity"): Experiment(
        POISSON, span(30), lambda x: random.poisson(np.exp(3 + x / 4 - x * x / 5))
    ),
    ("200 yes-or-no rows, bowed by 3 logits", "linearity"): Experiment(
        BINARY, span(200), lambda x: random.binomial(1, expit(x / 2 + 0.75 * x * x - 1))
    ),
    ("the last of 20 counts tripled", "influence"): Experiment(
        POISSON, span(20), lambda x: random.poisson(np.exp(2.5 + x / 3) * np.where(x == 2, 3, 1))
    ),
}


def concerns(results: Results) -> set[str]:
    return {check["name"] for check in results["checks"] if check["verdict"] == "concern"}


def holds(found: Results, truth: float) -> bool:
    """An open end covers everything beyond it."""
    return (found["lower"] is None or found["lower"] <= truth) and (found["upper"] is None or truth <= found["upper"])


def main(runs: int) -> bool:
    sound = {name: list(each.results(runs)) for name, each in SOUND.items()}
    heading("sound data", "data sets", "covered")
    met = [
        row(
            name,
            [holds(each["derived"][0], SOUND[name].truth) for each in found],
            lambda share: MIN_COVERAGE <= share <= MAX_COVERAGE,
        )
        for name, found in sound.items()
    ]
    heading("sound data", "data sets", "with any concern")
    for name, found in sound.items():
        met.append(row(name, [bool(concerns(each)) for each in found], lambda share: share <= MAX_FALSE_ALARMS))
    heading("fault", "data sets", "found")
    for (name, check), experiment in FAULTY.items():
        hits = [check in concerns(each) for each in experiment.results(runs)]
        met.append(row(f"{name}: {check}", hits, lambda share: share >= MIN_POWER))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]) if sys.argv[1:] else 1000))
