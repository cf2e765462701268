"""reportgen init"""

import os
import re
from argparse import Namespace
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec import structs

from ..build import Report
from ..config.load import ConfigSource, read_file
from ..config.reference import inline
from ..config.schema import CalibrationKeys, Config, DataKeys
from ..data.column import Column
from ..data.readers.input import Input
from ..data.readers.read import every_column
from ..data.scope import split_unit
from ..data.table import DataTable
from ..errors import Fault, ReportError, suggestion
from ..job import Job
from ..resources import EXAMPLES
from ..running.assets import assets_of
from ..running.inputs import Inputs
from ..running.plan import Options, build_time, plan_of
from ..text import one_line, printable, quoted
from ..writers import Theme
from .check import described
from .plate_columns import plate_columns

MAX_PAIRS_TRIED = 12
MAX_COLUMNS_DESCRIBED = 100
_OPTIONS = """
# Remove a # to use a line.
# title: My experiment
# author: My name
# columns:
{columns}
# model: {{degree: 2}}     # or exponential, decay, decay2, rise, growth, power, michaelis_menten, logistic4,
#                        # logistic5, gaussian, lorentzian, peaks, sine, damped_sine, segmented
# predict: [{middle:.3g}]
# exclude: [{{{place}, reason: say why}}]
# derived: {{offset: 2*intercept}}     # worked out from the parameters, with its uncertainty
# calibration: {{unknowns: [{{name: Sample 1, readings: [{reading:.3g}]}}]}}     # finds the x of a reading
# sections: brief        # or standard, full
"""
_INDEX = re.compile(r"(?i)#|n[or]\.?|index|idx|id|row|line|record|sample|trial|run|point|unnamed: 0")
_ERROR = r"s\.?d\.?|s\.?e\.?m?|std?\.? ?(?:dev|err)\w*|err(?:ors?)?|unc\w*|sigma|σ|±|\+/?-|fehler"
_MARKS = ("d", "e", "s", "u", "Δ", "∆", "δ")


def main(arguments: Namespace) -> int:
    files = (
        _example(arguments.example)
        if arguments.example is not None
        else _config_for(arguments.data, arguments.x, arguments.y, arguments.layout)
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


def _config_for(path: Path, x: str, y: str, layout: Path | None) -> dict[Path, bytes]:
    data = Input(one_line(path.name), read_file(path))
    data.layout = Input(one_line(layout.name), read_file(layout)) if layout else None
    table = every_column(data, Config(x=[x or y], y=y or x) if x or y else Config())
    # Named, the sheet stays the one described here even if others have the same columns.
    table = _turned(data, table) if not (x or y) else table
    sheets = {each.sheet for each in table.reading.grids if each.file == data.name}
    sheet = table.reading.sheet if len(sheets) < 2 else None
    source = DataKeys(path=path.as_posix(), sheet=sheet or "", layout=layout.as_posix() if layout else "")
    errors = _error_columns(table)
    x, y, samples = plate_columns(table, path, x, y) if table.plate else (x, y, None)
    calibration = CalibrationKeys(unknowns=samples) if samples else None
    x, y = _working_pair(data, Config(data=source, calibration=calibration), table, x, y, errors)
    lines = [
        "# The file's columns:",
        *(
            f"#   {column.name}: {described(column)}"
            for column in islice(table.columns.values(), MAX_COLUMNS_DESCRIBED)
        ),
        f"data: {inline(source)}",
        f"x: {inline(x)}",
        f"y: {inline(y)}",
        *[f"calibration: {inline(calibration)}"] * bool(samples),
        _OPTIONS.format(
            columns=_column_options(table, x, y, errors),
            middle=_middle(table, x),
            reading=_middle(table, y),
            place=f"line: {table.lines[0]}" if table.wells is None else f"id: {table.wells[0]}",
        ),
    ]
    if samples:  # a key cannot come twice
        lines[-1] = re.sub(r"# calibration:.*\n", "", lines[-1])
    unpacked = path.with_suffix("") if path.suffix.lower() == ".gz" else path
    return {Path(f"{unpacked.stem}.yaml"): "\n".join(lines).encode()}


def _turned(data: Input, table: DataTable) -> DataTable:
    """The table read across, if it has no header, a first column of names, and more columns than rows."""
    first, *rest = table.columns.values()
    is_across = not table.reading.header_line and first.kind == "text" and 1 < len(table.lines) < len(rest)
    return every_column(data, Config(x=[first.cell(0)], y=first.cell(1))) if is_across else table


def _middle(table: DataTable, name: str) -> float:
    column = table.columns.get(name)
    return float(np.nanmedian(column.values)) if column and column.kind == "number" else 1


def _column_options(table: DataTable, x: str, y: str, errors: dict[str, str]) -> str:
    found = {owner: name for name, owner in reversed(errors.items())}
    options = {x: {"label": "A name to print", "unit": "cm"}, y: {"uncertainty": found.get(y, "2%")}}
    if x in found:
        options[x]["uncertainty"] = found[x]
    return "\n".join(
        f"#   {inline(name) if name in table.columns else 'NAME'}: {inline(keys)}" for name, keys in options.items()
    )


def _error_columns(table: DataTable) -> dict[str, str]:
    """The columns whose names mark them as uncertainties, each with the column that it belongs to."""
    names = {name: split_unit(name)[0] for name, column in table.columns.items() if column.kind == "number"}
    names = dict(islice(names.items(), MAX_COLUMNS_DESCRIBED))
    errors: dict[str, str] = {}
    previous = ""
    for header, name in names.items():
        owners = (other for other in names if other != header and _is_error_of(header, name, names[other]))
        is_error = re.search(rf"(?i)(?:^|[ _.-])(?:{_ERROR})$", name)
        owner = next(owners, previous if is_error else "")
        if owner and not (table.columns[header].values < 0).any():
            errors[header] = owner
        else:
            previous = header
    return errors


def _is_error_of(header: str, name: str, other: str) -> bool:
    """As dU, e_U, u(U), err U and U_sd are of U."""
    if name.startswith(_MARKS) and other in (name[1:].lstrip("_ "), split_unit(header)[1] if len(name) == 1 else ""):
        return True
    if re.fullmatch(f"(?i){_ERROR}", name):
        return split_unit(header)[1] == other
    before, found, after = name.partition(other)
    return bool(found and not (before and after) and re.fullmatch(f"(?i){_ERROR}", (before + after).strip("_ .-")))


def _signs_of_an_index(column: Column) -> int:
    """By its name, and by counting in ones; a load of 1, 2, 3 N has only the second."""
    steps = np.diff(column.values)
    is_named = bool(_INDEX.fullmatch(column.name) and (steps >= 1).all() and (steps % 1 == 0).all())
    return 2 * is_named + bool((steps == 1).all() and column.values[0] in (0, 1))


def _is_patchy(column: Column) -> bool:
    """As settings beside the table are."""
    return column.unreadable is not None and 4 * column.unreadable.sum() >= np.isfinite(column.values).sum()


def _working_pair(
    data: Input, base: Config, table: DataTable, x: str, y: str, errors: dict[str, str]
) -> tuple[str, str]:
    """The likeliest columns that give a report, so that the config runs as it stands."""
    usable = [
        each
        for each in table.columns.values()
        if each.kind != "text" and np.nanmax(each.values, initial=-np.inf) > np.nanmin(each.values, initial=np.inf)
    ]
    if len(usable) > 2:
        best = sorted(usable, key=lambda each: (each.name in errors, _is_patchy(each), _signs_of_an_index(each)))
        usable = [each for each in usable if each in best[:2]] + best[2:]
    categories = [each for each in table.columns.values() if each.kind == "text" and len(usable) == 1]
    xs = [x] if x else [each.name for each in usable + categories]
    ys = [y] if y else [each.name for each in usable if each.kind == "number"]
    pairs = [(one, other) for one in xs[:4] for other in ys if one != other]
    if not pairs:
        for column in table.columns.values():
            column.numbers()  # if there is a reason why it has none, that is the fault
        hint = suggestion("", table.headers, "columns")
        raise ReportError(f"No two columns of numbers were found; name them with --x and --y.{hint}", file=data.name)
    faults: list[Fault] = []
    for one, other in pairs[:MAX_PAIRS_TRIED]:
        try:
            Report(
                Job(
                    name="",
                    config=structs.replace(base, x=[one], y=other),
                    source=ConfigSource(""),
                    inputs=[data],
                    theme=Theme(),
                    passages={},
                    built=build_time(),
                )
            )
            return one, other
        except ReportError as error:
            faults = faults or error.faults
    layout = f"\n  layout: {inline(base.data.layout)}" if base.data.layout else ""
    start = f"data:\n  path: {inline(base.data.path)}{layout}\nx: {inline(pairs[0][0])}\ny: {inline(pairs[0][1])}"
    raise ReportError([*faults, Fault(f"No config was written. To settle this in a config, start from:\n{start}")])
