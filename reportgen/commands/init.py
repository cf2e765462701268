"""reportgen init"""

import os
from argparse import Namespace
from pathlib import Path

import numpy as np

from ..build import Report
from ..config.load import Source, read_file
from ..config.reference import inline
from ..config.schema import Config, Data
from ..data.column import Column
from ..data.read import every_column
from ..data.table import Table
from ..errors import Fault, ReportError, suggestion
from ..job import Input, Job
from ..running.assets import assets_of
from ..running.inputs import Inputs
from ..running.plan import Options, build_time, plan_of
from ..text import one_line, printable, quoted
from ..writers import Look
from .check import described

EXAMPLES = Path(__file__).parent.parent / "configs"
MOST_PAIRS_TRIED = 12
_OPTIONS = """
# Remove a # to use a line.
# title: My experiment
# author: My name
# columns:
#   {x}: {{label: A name to print, unit: cm}}
# model: {{degree: 2}}     # or exponential, decay, power, michaelis_menten, logistic4, gaussian
# predict: [{middle:.3g}]
# exclude: [{{line: {line}, reason: say why}}]
# sections: brief        # or standard, full
"""


def main(arguments: Namespace) -> int:
    files = (
        _example(arguments.example)
        if arguments.example is not None
        else _config_for(arguments.data, arguments.x, arguments.y)
    )
    config = next(iter(files))
    # Two examples may share a data file, which is then already as it should be.
    new = {
        path: content
        for path, content in files.items()
        if path == config or not (path.is_file() and path.read_bytes() == content)
    }
    if taken := [path for path in new if os.path.lexists(path)]:
        raise ReportError(f"{taken[0]} already exists, and is left as it is. Move it, or run this in another folder.")
    for path, content in new.items():
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
        except OSError as error:
            raise ReportError(f"Cannot write {path}: {error.strerror}.") from None
        print(printable(f"Wrote {path}"))
    print(printable(f"Build it with: reportgen run {quoted(str(config)) if ' ' in str(config) else config}"))
    return 0


def _example(name: str) -> dict[Path, bytes]:
    names = sorted(path.stem for path in EXAMPLES.glob("*.yaml"))
    if name not in names:
        raise ReportError(
            f"There is no example {quoted(name)}.{suggestion(name, names)}{suggestion('', names, 'examples')}"
        )
    inputs = Inputs()
    assets_of(plan_of(EXAMPLES / f"{name}.yaml", Options(), inputs), inputs)
    files = {path.relative_to(EXAMPLES): path.read_bytes() for path in inputs.stamps}
    config = Path(f"{name}.yaml")
    return files | {config: files[config].replace(b"../output", b"output")}


def _config_for(path: Path, x: str, y: str) -> dict[Path, bytes]:
    data = Input(one_line(path.name), read_file(path))
    table = every_column(data, Config(x=[x or y], y=y or x) if x or y else Config())
    # Named, the sheet stays the one described here even if others have the same columns.
    source = Data(path=path.as_posix(), sheet=table.reading.sheet or "")
    x, y = _working_pair(data, source, table, x, y)
    known = table.columns.get(x)
    middle = float(np.nanmedian(known.values)) if known and known.kind == "number" else 1
    lines = [
        "# The file's columns:",
        *(f"#   {column.name}: {described(column, Config())}" for column in list(table.columns.values())[:100]),
        f"data: {inline(source)}",
        f"x: {inline(x)}",
        f"y: {inline(y)}",
        _OPTIONS.format(x=inline(x) if known else "NAME", middle=middle, line=table.lines[0]),
    ]
    return {Path(f"{path.stem}.yaml"): "\n".join(lines).encode()}


def _is_row_number(column: Column) -> bool:
    return column.values[0] in (0, 1) and bool((np.diff(column.values) == 1).all())


def _working_pair(data: Input, source: Data, table: Table, x: str, y: str) -> tuple[str, str]:
    """The likeliest columns that give a report, so that the config runs as it stands."""
    usable = [
        each
        for each in table.columns.values()
        if each.kind != "text" and np.nanmax(each.values, initial=-np.inf) > np.nanmin(each.values, initial=np.inf)
    ]
    if len(usable) > 2:
        usable.sort(key=_is_row_number)
    categories = [each for each in table.columns.values() if each.kind == "text" and len(usable) == 1]
    xs = [x] if x else [each.name for each in usable + categories]
    ys = [y] if y else [each.name for each in usable if each.kind == "number"]
    pairs = [(one, other) for one in xs[:4] for other in ys if one != other]
    if not pairs:
        hint = suggestion("", table.headers, "columns")
        raise ReportError(f"No two columns of numbers were found; name them with --x and --y.{hint}", file=data.name)
    faults: list[Fault] = []
    for one, other in pairs[:MOST_PAIRS_TRIED]:
        try:
            Report(Job("", Config(data=source, x=[one], y=other), Source(""), [data], Look(), {}, build_time()))
            return one, other
        except ReportError as error:
            faults = faults or error.faults
    start = f"data:\n  path: {inline(source.path)}\nx: {inline(pairs[0][0])}\ny: {inline(pairs[0][1])}"
    raise ReportError([*faults, Fault(f"No config was written. To settle this in a config, start from:\n{start}")])
