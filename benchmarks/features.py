"""Times every feature through the command and the Python API, on data made afresh.

python benchmarks/features.py [--rows 31 1000000] [--runs 3] [WORD ...]
python benchmarks/features.py --batches 100 1000
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import reportgen

ConfigKeys = dict[str, Any]
MAX_SHEET_ROWS = 100_000
TERMS = [f"t{at}" for at in range(20)]
FEATURES: dict[str, ConfigKeys] = {
    **{
        f"format {each}": {"output": {"formats": each}}
        for each in ("json", "html", "pdf", "docx", "tex", "csv", "figures")
    },
    "input semicolons": {"data": "semicolons.csv"},
    "input parquet": {"data": "data.parquet"},
    "input xlsx": {"data": "data.xlsx"},
    "sections brief": {"sections": "brief"},
    "sections full": {"sections": "full"},
    "dates as x": {"x": "when"},
    "where": {"where": 'site != "b" and x > 9'},
    "polynomial": {"model": {"degree": 3}},
    "20 terms": {"data": "wide.parquet", "x": TERMS},
    "category and product": {"x": ["x", "site", "x * site"]},
    "weights, hc3": {"weights": "1/x", "standard_errors": "hc3"},
    "hac": {"order": "when", "standard_errors": "hac"},
    "compare": {"compare": [{"model": {"degree": 2}}]},
    "group": {"group": "site"},
    "average": {"average": "level"},
    "errors in x and y": {"columns": {"x": {"uncertainty": 0.1}, "y": {"uncertainty": 4}}},
    "derived": {"derived": {"zero": "-intercept/slope"}},
    "calibration": {"calibration": {"unknowns": [{"name": "A", "readings": [30]}]}},
    "curve": {"y": "rate", "model": "michaelis_menten"},
    "curve, errors in x and y": {
        "y": "rate",
        "model": "michaelis_menten",
        "columns": {"x": {"uncertainty": 0.1}, "rate": {"uncertainty": 0.5}},
    },
    "text with a formula": {"text": {"discussion": "$k^2$ is {slope}."}},
    "by": {"by": "site"},
    "history": {"history": True},
}


def write_data(folder: Path, rows: int, wanted: set[str]) -> None:
    random = np.random.default_rng()
    x = random.uniform(8, 21, rows).round(4)
    y = random.normal(5 * x - 37, 4).round(4)
    columns = {
        "x": x,
        "y": y,
        "rate": random.normal(50 * x / (6 + x), 0.5).round(4),
        "level": x.round(),
        "site": np.resize(["a", "b", "c"], rows),
        "when": np.datetime64("2024-01-01T00:00:00") + np.arange(rows) * 60,
    }
    pyarrow.csv.write_csv(pa.table(columns), folder / "data.csv")
    pyarrow.parquet.write_table(pa.table(columns), folder / "data.parquet")
    text = (folder / "data.csv").read_bytes()
    (folder / "semicolons.csv").write_bytes(b"Run 7\n\n" + text.replace(b",", b";").replace(b".", b","))
    if "wide.parquet" in wanted:
        terms = random.normal(size=(len(TERMS), rows))
        pyarrow.parquet.write_table(
            pa.table({"y": y + terms.sum(axis=0), **dict(zip(TERMS, terms))}), folder / "wide.parquet"
        )
    if "data.xlsx" in wanted:
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [("x", "y"), *zip(x[:MAX_SHEET_ROWS].tolist(), y.tolist())]:
            sheet.append(row)
        book.save(folder / "data.xlsx")


def seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def command(*arguments: object) -> Callable[[], object]:
    return lambda: subprocess.run(
        [sys.executable, "-m", "reportgen", *map(str, arguments)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        check=True,
    )


def config_in(folder: Path, keys: ConfigKeys) -> Path:
    path = folder / "config.yaml"
    path.write_text(json.dumps({"data": "data.csv", "x": "x", "y": "y", "output": {"formats": "html"}} | keys))
    return path


def time_features(sizes: list[int], runs: int, words: list[str]) -> None:
    chosen = {name: keys for name, keys in FEATURES.items() if not words or any(word in name for word in words)}
    table: dict[str, list[float]] = {name: [] for name in [*chosen, "check, analyze"]}
    for rows in sizes:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_data(folder, rows, {keys.get("data", "") for keys in chosen.values()})
            for name, keys in chosen.items():
                path = config_in(folder, keys)
                if rows == sizes[0]:
                    reportgen.run(path)  # the API is timed once its imports are done
                table[name] += [seconds(command("run", path), runs), seconds(partial(reportgen.run, path), runs)]
            path = config_in(folder, {})
            analyse = partial(reportgen.analyze, path)
            table["check, analyze"] += [seconds(command("check", path), runs), seconds(analyse, 5)]
    print("| feature |", " | ".join(f"{way}, {rows:,} rows" for rows in sizes for way in ("command", "API")), "|")
    print("|---|" + "--:|" * 2 * len(sizes))
    for name, times in table.items():
        print(f"| {name} |", " | ".join(f"{each:.{2 if each >= 0.02 else 4}f}" for each in times), "|")
    print(f"\n--help: {seconds(command('--help'), 5):.3f} s")


def time_batches(counts: list[int]) -> None:
    """With the peak memory of the largest process, which needs GNU time."""
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for at in range(count):
                x, noise = np.random.default_rng().normal(size=(2, 30))
                pyarrow.csv.write_csv(pa.table({"x": x, "y": 2 * x + noise}), folder / f"{at}.csv")
            arguments = [
                "time",
                "-f",
                "%e %M",
                sys.executable,
                "-m",
                "reportgen",
                "run",
                str(config_in(folder, {"data": "*.csv"})),
            ]
            wall, kilobytes = subprocess.run(arguments, capture_output=True, check=True).stderr.split()[-2:]
            print(f"{count:,} reports: {float(wall):.1f} s, {int(kilobytes) / 1024:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", help="only the features with one of these in their name")
    parser.add_argument("--rows", type=int, nargs="+", default=[31, 1_000_000])
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--batches", type=int, nargs="+")
    options = parser.parse_args()
    if options.batches:
        time_batches(options.batches)
    else:
        time_features(options.rows, options.runs, options.words)
