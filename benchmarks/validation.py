"""Our results beside certified and published ones, as Markdown tables.

python benchmarks/validation.py CASES

CASES is a folder with linear.yaml, curves.yaml and lab.yaml. Each lists cases with a `name`, a `source`, a `data`
file, a `config`, and the results to `expect`. A figure published in rounded form is written like "~0.4764".
"""

import math
import sys
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import yaml

import reportgen

MAX_DIGITS = {"linear": 15, "curves": 11}  # that NIST certifies
MIN_DIGITS = {"linear": 13, "curves": 9}
PUBLISHERS = ("ISO", "JCGM", "Eurachem", "DIN", "Pearson")


class Pair(NamedTuple):
    path: tuple[str, ...]
    reference: Any
    ours: Any

    @property
    def digits(self) -> float:
        """Minus the logarithm of the relative error; of the absolute error where the reference is zero."""
        error = abs(self.ours - float(self.reference)) / (abs(float(self.reference)) or 1)
        return -math.log10(error) if error else math.inf


def pairs(reference: Any, ours: Any, path: tuple[str, ...] = ()) -> Iterator[Pair]:
    if isinstance(reference, list):
        for wanted, found in zip(reference, ours, strict=True):
            yield from pairs(wanted, found, (*path, found["name"]))
    elif isinstance(reference, dict):
        for key, wanted in reference.items():
            yield from pairs(wanted, ours[key], (*path, key))
    else:
        yield Pair(path, reference, ours)


def cases(folder: Path, kind: str, sources: tuple[str, ...]) -> Iterator[tuple[dict[str, Any], list[Pair]]]:
    for case in yaml.safe_load((folder / f"{kind}.yaml").read_text("utf-8")):
        if case.get("source", "").startswith(sources):
            results = reportgen.analyze(yaml.safe_load(case["config"]), data=folder / case["data"]).to_dict()
            yield case, list(pairs(case["expect"], results))


def nist(folder: Path, kind: str) -> bool:
    """The fewest correct digits of each set, over its parameters and its starting points."""
    runs = [(Path(case["data"]).stem, found) for case, found in cases(folder, kind, ("NIST",))]
    print(f"\n{kind}: {len(runs)} runs\n\n| set | estimates | standard errors |\n|---|--:|--:|")
    for name in dict(runs):
        own = [pair for run, found in runs if run == name for pair in found]
        digits = ([pair.digits for pair in own if pair.path[-1] == key] for key in ("estimate", "se"))
        estimates, errors = (f"{min(MAX_DIGITS[kind], *each):.1f}" if each else "–" for each in digits)
        print(f"| {name} | {estimates} | {errors} |")
    return bool(runs) and all(pair.digits >= MIN_DIGITS[kind] for _, found in runs for pair in found)


def published(folder: Path) -> bool:
    print("\n| source | example | quantity | reference | ours |\n|---|---|---|--:|--:|")
    agree = []
    for case, found in cases(folder, "lab", PUBLISHERS):
        title = f"{case['source'].partition(';')[0]} | {case['name'].replace('-', ' ')}"
        for path, reference, ours in found:
            printed = Decimal(reference.removeprefix("~"))
            places = -int(printed.as_tuple().exponent)
            agree.append(abs(ours - float(printed)) <= 10**-places)
            name = ".".join(key for key in path[1:] if key not in ("estimate", "detection"))
            print(f"| {title} | `{name}` | {printed} | {ours:.{places + 1}f}{'' if agree[-1] else ' (differs)'} |")
            title = "|"
    return all(agree)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    root = Path(sys.argv[1])
    sys.exit(not all([nist(root, "linear"), nist(root, "curves"), published(root)]))
