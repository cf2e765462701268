"""How long small inputs that make reportgen search take, as multiples of a plain line's HTML report.

python benchmarks/hard_inputs.py            # jobs that are known to be hard, through the command
python benchmarks/hard_inputs.py 1000 [SEED]  # that many random configs, in this process
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.csv
import yaml
from numpy.random import Generator
from threadpoolctl import threadpool_limits

import reportgen
from reportgen.errors import ReportError

GOAL = 8
LINE = {"x": "x", "y": "y"}
CURVES = [
    "exponential",
    "decay",
    "decay2",
    "rise",
    "growth",
    "power",
    "michaelis_menten",
    "logistic4",
    "logistic5",
    "gaussian",
    "lorentzian",
]
CURVES += ["sine", "damped_sine", "segmented"]
Job = tuple[dict[str, Any], dict[str, Any]]


def known_jobs(random: Generator) -> Iterator[tuple[str, Job]]:
    def noisy(values: Any, size: float) -> Any:
        return random.normal(values, size)

    steps, doses, times = np.arange(1.0, 7), 0.3 * 2.0 ** np.arange(12), np.linspace(0.5, 12, 24)
    rivals = [{"model": "gaussian"}, {"model": "logistic4"}]
    yield "two curves compared on six rows", (LINE | {"compare": rivals}, {"x": steps, "y": noisy(2 * steps, 0.25)})
    levels = {"x": np.tile(steps, 199), "g": np.repeat([f"g{at}" for at in range(199)], 6)}
    config = {"x": ["x", "g"], "y": "y", "model": {"family": "binomial"}}
    yield "a logistic fit of 199 levels", (config, levels | {"y": random.integers(0, 2, 1194)})
    x, group = np.tile(doses, 50), np.repeat(np.arange(50), 12)
    config = LINE | {"group": "g", "model": {"type": "logistic4", "shared": ["top"]}}
    yield (
        "50 curves that share a top",
        (config, {"x": x, "g": group, "y": noisy(0.2 + 3 * x / (x + 3 + group / 3), 0.05)}),
    )
    config = LINE | {"model": "logistic5", "weights": "1/fitted^2", "calibration": {"accept": "m10"}}
    x = np.tile(doses, 40)
    yield "480 noisy standards", (config, {"x": x, "y": (0.2 + 3 * x / (x + 10)) * noisy(np.ones(480), 0.08)})
    x = np.linspace(0, 100, 300)
    config = LINE | {"model": {"type": "peaks", "count": 12}}
    yield "12 peaks where there is one", (config, {"x": x, "y": noisy(0.4 + 5 * np.exp(-((x - 50) ** 2) / 50), 0.1)})
    model = {"type": "sine", "family": "poisson", "fixed": {"offset": 1}, "shared": ["frequency"]}
    counts = {"x": times, "g": np.arange(24) % 2, "y": random.poisson(20, 24)}
    yield "a counted sine in noise", (LINE | {"group": "g", "model": model}, counts)
    config = LINE | {"model": "decay2", "columns": {"x": {"uncertainty": "1%"}, "y": {"uncertainty": 0.3}}}
    yield "two phases where there is one", (config, {"x": times[::2], "y": noisy(12 * np.exp(-times[::2] / 3), 0.3)})


def random_job(random: Generator) -> Job:
    """Draw a config over all the features, on data that need not suit it."""

    def pick(*choices: Any) -> Any:
        return choices[random.integers(len(choices))]

    size, groups = pick(6, 12, 30, 30, 100, 400, 2000), pick(2, 2, 3, 6, 20, 50)
    x = pick(np.sort(random.uniform(0.1, 10, size)), np.resize(np.arange(1.0, 7), size), np.geomspace(0.01, 100, size))
    shape = pick(
        1 + 0 * x, 1 + x, 1 + 9 * np.exp(-x / 3), 0.2 + 5 * x / (x + 2), 3 + np.sin(2 * x), 1 + 5 / (1 + (x - 4) ** 2)
    )
    y = shape * random.lognormal(0, pick(0.01, 0.05, 0.3), size) + pick(0, 0, 8) * (random.random(size) < 0.05)
    labels = {
        name: np.char.add(name, random.integers(count, size=size).astype(str))
        for name, count in [("g", groups), ("h", 3)]
    }
    data = {"x": x.round(4), "z": random.normal(size=size).round(3), "y": y.round(4), **labels}
    config: dict[str, Any] = dict(LINE)
    model: dict[str, Any] = {}
    match pick("curve", "curve", "curve", "linear", "counts", "mixed", "assay", "other"):
        case "curve":
            model = pick(*({"type": each} for each in CURVES), {"type": "peaks", "count": pick(2, 4, 12)})
            config |= pick(
                {}, {}, {"weights": "1/fitted^2"}, {"columns": {"x": {"uncertainty": "1%"}, "y": {"uncertainty": 0.2}}}
            )
            config |= pick(
                {}, {}, {"group": "g"}, {"subject": "g"}, {"compare": [{"model": pick(*CURVES)} for _ in range(3)]}
            )
            config |= pick({}, {}, {"derived": {"half": {"x_at": 3}}})
            model |= (
                {"shared": ["offset"]} if "group" in config and model["type"] in ("decay", "sine", "gaussian") else {}
            )
        case "linear":
            config["x"] = pick(["x", "z"], ["x", "g", "x*g"], ["g", "h", "g*h"], "g", ["x", "g"])
            model = pick({}, {}, {"method": "robust"}, {"degree": 2})
        case "counts":
            family = pick("poisson", "binomial", "negative_binomial")
            data["y"] = random.binomial(1, shape / shape.max() * 0.9) if family == "binomial" else random.poisson(y)
            model = {"family": family} | pick({}, {}, {"type": pick(*CURVES)})
            config |= pick({}, {"group": "g"}) if "type" in model else {"x": pick("x", ["x", "g"], ["x", "g", "x*g"])}
        case "mixed":
            config |= pick({"random": pick("g", "x | g", "g/h", ["g", "h"], ["x | g", "x | h"])}, {"subject": "g"})
        case "assay":
            config |= {"calibration": {"accept": pick("all", "m10", "m10_lba")}, "weights": pick("1/x^2", "1/fitted^2")}
            model = pick({}, {"degree": 2}, {"type": "logistic4"}, {"type": "logistic5"})
        case _:
            config = pick(
                {"y": "y", "random": "g/h"},
                {
                    "x": "y",
                    "histogram": {},
                    "model": pick("decay", "gaussian", "decay2", {"type": "peaks", "count": 3}),
                },
                LINE | {"stability": {"upper": 20}, "group": "g"},
                LINE | {"model": {"method": pick("deming", "weighted_deming", "passing_bablok")}},
                LINE | {"model": {"errors": "ar1"}, "order": "row_number"},
            )
    return config | ({"model": model} if model else {}), data


def command_seconds(config: dict[str, Any], data: dict[str, Any]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(pyarrow.table(data), Path(folder, "d.csv"))
        Path(folder, "c.yaml").write_text(yaml.safe_dump(config | {"data": "d.csv"}))
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run = subprocess.run(
            [sys.executable, "-m", "reportgen", "run", "c.yaml", "-f", "html"], cwd=folder, capture_output=True
        )
        assert run.returncode != 1, run.stderr.decode()
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def own_seconds(config: dict[str, Any], data: dict[str, Any]) -> float:
    started = time.process_time()
    with tempfile.TemporaryDirectory() as folder, suppress(ReportError):  # a clear refusal is an answer
        reportgen.analyze(config, data).save(Path(folder, "r.html"))
    return time.process_time() - started


if __name__ == "__main__":
    plain = LINE, {"x": np.arange(24.0), "y": np.arange(24) + np.sin(np.arange(24) ** 2)}
    floor, ratios = min(command_seconds(*plain) for _ in range(3)), []
    if sys.argv[1:]:
        own_seconds(*plain)
        threadpool_limits(1, "blas")  # as in the command, against which these are measured
        first = int(sys.argv[2]) if sys.argv[2:] else 0
        for seed in range(first, first + int(sys.argv[1])):
            config, data = random_job(np.random.default_rng(seed))
            ratios.append(1 + own_seconds(config, data) / floor)
            if ratios[-1] > GOAL:
                print(
                    f"seed {seed}: {ratios[-1]:.1f}×, {len(data['x'])} rows, {len({*data['g']})} groups: {config}",
                    flush=True,
                )
    for name, job in () if sys.argv[1:] else known_jobs(np.random.default_rng()):
        ratios.append(command_seconds(*job) / floor)
        print(f"| {name} | {ratios[-1]:.1f} |", flush=True)
    print(
        f"A line takes {floor:.2f} s. The median is {np.median(ratios):.1f} times that, and the most {max(ratios):.1f}."
    )
    sys.exit(max(ratios) > GOAL)
