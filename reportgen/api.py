"""Analyse data and build reports from Python."""

import copy
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, get_args

import numpy as np

from . import figures
from .analysis.derived.quantities import FIELDS
from .analysis.export import rows_of
from .analysis.predicting import predictions_at
from .analysis.results import PartResults
from .build import Printable, Report
from .config.schema import FormatName
from .data.headers import split_unit
from .document.charts import Chart
from .document.nodes import charts_of
from .errors import EXIT_STATUS, ReportError, suggestion
from .expressions.syntax import as_name
from .running.batch import index_of
from .running.inputs import Inputs
from .running.members import JobSource, failed_member
from .running.plan import Options, build_time, plan_of
from .running.publishing.locking import report_locks
from .running.publishing.publish import Publisher
from .running.runner import run_configs
from .sections.batch.index import Member
from .text import listing, quoted

PathLike = str | os.PathLike[str]
ConfigLike = PathLike | Mapping[str, Any]
IMAGE_KINDS: dict[str, figures.ImageKind] = {"png": "png", "svg": "svg"}


@dataclass(frozen=True)
class Value:
    """A Value is an estimate at full precision.

    Attributes:
        name: As a limit would write it.
        estimate: Its value, which `float` gives too.
        se: Its standard error. Like any of the numbers, it is NaN if undefined.
        lower: The lower end of its confidence interval, which is infinite if open.
        upper: The upper end.
        unit: Empty if it has none.
    """

    name: str
    estimate: float
    se: float
    lower: float
    upper: float
    unit: str

    def __float__(self) -> float:
        return self.estimate

    def __format__(self, spec: str) -> str:
        """Format the estimate as a number, as in `f"{value:.2f}"`."""
        return format(self.estimate, spec) if spec else repr(self)

    def __repr__(self) -> str:
        numbers = ", ".join(f"{field}={getattr(self, field):.6g}" for field in ("estimate", "se", "lower", "upper"))
        return f"Value({self.name!r}, {numbers}, unit={self.unit!r})"


class Result:
    """A Result holds a report's results or a batch's index, from `analyze` or `run`. It shows itself in a notebook.

    Attributes:
        status: "passed" or "failed", by the config's limits; "error" if a batch's member could not be built.
        exit_status: 0, 3 or 2 for those, as the command would end.
        paths: The files that `run` wrote; for a batch, without those under its folder.
        outdated: The files of earlier builds that `run` did not replace.
        members: From `analyze` of a batch, the result of each member that was built, by name.
    """

    def __init__(
        self, printable: Callable[[], Printable], status: str, inputs: Inputs, paths: Sequence[Path] = ()
    ) -> None:
        self._make, self._inputs = printable, inputs
        self.status = status
        self.exit_status = EXIT_STATUS[status]
        self.paths = list(paths)
        self.outdated: list[Path] = []
        self.members: dict[str, Result] = {}

    @cached_property
    def _printable(self) -> Printable:
        return self._make()

    @property
    def _report(self) -> Report:
        if isinstance(self._printable, Report):
            return self._printable
        name = quoted(next(iter(self.members))) if self.members else "name"
        how = "" if self.members else ", from analyze and not from run"
        raise ReportError(f"This is a batch's index, which has no fit. Use one of its members{how}: members[{name}].")

    def _part(self, part: str | None) -> PartResults:
        parts = {each.name: each for each in self._report.analysed.parts}
        if (part or "") in parts:
            return parts[part or ""]
        if "" in parts:
            raise ReportError("This report has no parts.")
        raise ReportError(f"Say which part: {listing((f'part={quoted(each)}' for each in parts), 'or')}.")

    def __getitem__(self, name: str) -> Any:
        """Look up a result by the name that a limit would use, such as `slope`, `slope[After]` or `unknowns.QC`.

        Returns:
            A `Value` for an estimate or a constant. A plain number for a statistic, such as `r_squared`, or for a
            field, such as `slope.p_value`. A word for a check.

        Raises:
            KeyError: Nothing has that name, or two things have.
        """
        names, name = self._report.analysed.names, str(name).replace("`", "")
        try:
            found = names.find(name)
        except ReportError as error:
            groups = dict.fromkeys(each.group for part in self._report.analysed.parts for each in part.results)
            grouped = [each for each in names.for_groups(str(name), groups) if each != name]
            if grouped and name not in names:
                choices = listing(map(quoted, grouped), "or")
                raise KeyError(f"Each group has its own {quoted(name)}. Ask for {choices}.") from None
            raise KeyError(str(error)) from None
        if found.is_statistic or name.endswith(FIELDS):
            return found.value.item() if isinstance(found.value, np.generic) else found.value
        lower, upper = (names[key].value if key in names else math.nan for key in (f"{name}.lower", f"{name}.upper"))
        return Value(name, float(found.value), float(found.se), float(lower), float(upper), found.unit)

    def __contains__(self, name: object) -> bool:
        return str(name).replace("`", "") in self._report.analysed.names

    def __iter__(self) -> Iterator[str]:
        """Iterate over the names of the estimates."""
        names = self._report.analysed.names
        return (name for name in names if f"{name}.se" in names and not names[name].is_shared)

    def predict(self, values: Any, *, part: str | None = None) -> dict[str, Any]:
        """Return what the config's `predict` would give at these points, with no refit.

        Args:
            values: A number, a list or an array, if the model uses one column. Otherwise a mapping of columns, a list
                of records or a data frame. With groups, a point goes to the group that it names, or else to each.
            part: Which, if the report has parts.

        Returns:
            An array for each field of the JSON's `predictions`, with a dot in the name of a nested one.

        Raises:
            ReportError: A column is lacking or unreadable, or the model has no value at a point.
        """
        return predictions_at(self._part(part), values)

    def rows(self, *, part: str | None = None) -> dict[str, Any]:
        """Return the columns of `residuals.csv`, as arrays of numbers and lists of text, ready for a data frame.

        Args:
            part: Which, if the report has parts.
        """
        columns = rows_of(self._part(part))
        return {
            name: each.copy() if isinstance(each, np.ndarray) else each.to_pylist() for name, each in columns.items()
        }

    @cached_property
    def _charts(self) -> dict[str, Chart]:
        return charts_of(self._report.document())

    @cached_property
    def _charts_in_full(self) -> dict[str, Chart]:
        return self._report.charts_in_full()

    def _chart(self, name: str) -> Chart:
        charts = self._charts if name in self._charts else self._charts_in_full | self._charts
        if name not in charts:
            raise ReportError(f"This report has no figure {quoted(str(name))}.{suggestion('', charts, 'figures')}")
        return charts[name]

    def plot(self, name: str = "fit", ax: Any = None) -> Any:
        """Draw one of the report's figures on matplotlib Axes, in the data's own coordinates.

        Args:
            name: As the figure's file is named, such as `diagnostics`, or `static-fit` in the part `static`.
            ax: An Axes for each panel; a second one for the fit takes its strip of residuals. Without it, a new
                pyplot figure is made.

        Returns:
            The Axes, or an array of them if the figure has several panels.

        Raises:
            ReportError: There is no such figure, or `ax` does not suit it.
        """
        from .figures.plotting import plot

        return plot(self._chart(name), ax)

    def to_dict(self) -> dict[str, Any]:
        """Return a fresh copy of what the JSON file holds, at full precision, with None for an undefined value.

        In a batch that was only analysed, members' results stand for their paths.
        """
        results = copy.deepcopy(self._printable.results())
        for each in results.get("reports", []):
            if each["name"] in self.members:
                each["results"] = self.members[each["name"]].to_dict()
        return results

    def save(self, path: PathLike, *, figure: str | None = None, force: bool = False) -> Path:
        """Write the report in one format, or one of its figures; for a batch, the index alone.

        Args:
            path: Its suffix chooses the format: .html, .pdf, .json, .docx or .tex. `a.csv` and `a.figures` write the
                folders `a-csv` and `a-figures`. With .png or .svg, it is one figure as the report draws it.
            figure: Which figure. By default the one that the file is named after, or else the fit, or else the first.
            force: Replace a file even if it is not as reportgen wrote it. An input is never replaced.

        Returns:
            The file or folder that was written.

        Raises:
            ReportError: The suffix is unknown, or the file cannot be made or may not be replaced.
        """
        path = Path(path)
        kind = path.suffix[1:].lower()
        if kind not in (kinds := (*get_args(FormatName), *IMAGE_KINDS)):
            raise ReportError(
                f"The name must end in one of: {', '.join(f'.{each}' for each in kinds)}.", file=str(path)
            )
        if image := IMAGE_KINDS.get(kind):
            known = self._charts if figure or path.stem in self._charts else self._charts | self._charts_in_full
            name = figure or next((each for each in (path.stem, "fit", *known) if each in known), "fit")
            files = {path.name: figures.artwork({name: self._chart(name)}, [image], []).charts[name].files[kind]}
        elif figure:
            raise ReportError(
                "A figure is saved as .png or .svg. For a PDF, use plot().figure.savefig.", file=str(path)
            )
        else:
            files = self._printable.files([kind], name=path.stem)
            files = {path.name if name == f"{path.stem}.{kind}" else name: each for name, each in files.items()}
        stem = path.with_suffix("")
        with report_locks([stem], self._inputs.log) as locks:
            Publisher(self._inputs, locks, force).publish(stem, files)
        return path.with_name(f"{path.stem}-{kind}") if kind in ("csv", "figures") else path

    def __repr__(self) -> str:
        return "\n".join(self._printable.headline())

    def _repr_html_(self) -> str:
        (page,) = self._printable.files(["html"]).values()
        return (
            f'<iframe title="Report" sandbox srcdoc="{escape(page.decode())}" style="width: 100%; height: 850px; '
            'border: 0"></iframe>'
        )


def _config(config: ConfigLike) -> Path | Mapping[str, Any]:
    return config if isinstance(config, Mapping) else Path(config)


def _with_arrays(config: Mapping[str, Any], data: Any) -> tuple[Mapping[str, Any], Any]:
    """Move any array under `x` or `y` into the data, as a column of that name or of the name that it carries."""
    arrays = {key: config[key] for key in ("x", "y") if _is_array(config.get(key))}
    if not arrays:
        return config, data
    if data is not None or config.get("data"):
        raise ReportError("With values in x or y, there can be no data too. Give the names of its columns instead.")
    names = {
        key: name if isinstance(name := getattr(each, "name", ""), str) and name else key
        for key, each in arrays.items()
    }
    names = names if len({*names.values()}) == len(names) else {key: key for key in names}
    keys = {key: as_name(split_unit(name)[0]) for key, name in names.items()}
    return {**config, **keys}, {names[key]: each for key, each in arrays.items()}


def _is_array(value: Any) -> bool:
    """Tell values from names of columns, which are a text or a plain list of texts."""
    if isinstance(value, list | tuple):
        return not all(isinstance(each, str) for each in value)
    return hasattr(value, "__len__") and not isinstance(value, str | Mapping)


def analyze(config: ConfigLike | None = None, data: Any = None, *, x: Any = None, y: Any = None) -> Result:
    """Fit and check the model, and write nothing. A history is neither read nor added to.

    Args:
        config: A YAML file's path, or a mapping with the same keys, whose paths start from the working folder.
        data: A pandas, Polars or Arrow table, a mapping of columns, a list of records, or a file's path. It replaces
            the config's file.
        x: The predictor's values, in place of `data`; or its name. A mapping's own `x` may hold values too.
        y: The same for the response.

    Returns:
        The report's results, or a batch's index with its `members`.

    Raises:
        ReportError: The config or the data is at fault. A failed limit or a batch's bad member shows in `status`.
    """
    given = {key: each for key, each in {"x": x, "y": y}.items() if each is not None}
    if isinstance(config, Mapping | None):
        config, data = _with_arrays({**(config or {}), **given}, data)
    elif given:
        raise ReportError("A config file names its own x and y. Give its columns as data, in a mapping.")
    is_path = isinstance(data, str | os.PathLike)
    inputs = Inputs()
    plan = plan_of(_config(config), Options(data=Path(data) if is_path else None), inputs, None if is_path else data)
    members = JobSource(plan, inputs, build_time())

    def result_of(printable: Printable) -> Result:
        return Result(lambda: printable, printable.status, inputs)

    if not plan.is_batch:
        return result_of(Report(members.single_job()))
    found, reports = [], {}
    for job in members:
        if isinstance(job, Member):
            found.append(job)
            continue
        try:
            reports[job.member] = Report(job)
            found.append(reports[job.member].as_member())
        except ReportError as error:
            found.append(failed_member(job.member, error, plan.folder))
    result = result_of(index_of(members, found))
    result.members = {name: result_of(report) for name, report in reports.items()}
    return result


def run(
    config: ConfigLike,
    *more: PathLike,
    output: PathLike | None = None,
    formats: Sequence[str] | str = (),
    data: PathLike | None = None,
    set: Mapping[str, Any] | None = None,
    jobs: int = 1,
    cluster: str = "",
    force: bool = False,
) -> Result:
    """Build reports and write their files, as `reportgen run` does, but print nothing.

    Args:
        config: A YAML file's path, or a mapping with the same keys, whose files are named `report`.
        *more: Further configs' paths. Each gets its report, and all share one index.
        output: The folder to write in, in place of the config's.
        formats: Any of html, pdf, json, docx, tex, csv and figures, in place of the config's; as a sequence, or as
            one string with commas.
        data: A file's path, in place of the config's. For a data frame, use `analyze`.
        set: Values that override the config's, by dotted key, such as `{"model.degree": 2}`.
        jobs: How many processes build a batch. With 1, everything runs in the caller's.
        cluster: The address of a Dask scheduler to build on.
        force: Replace files even if they are not as reportgen wrote them. An input is never replaced.

    Returns:
        The report's results, or the index of a batch or of several configs, with the `paths` written.

    Raises:
        ReportError: The config, the data or the installation is at fault. A failed limit, or a fault that is one
            member's own, shows in `status`.
    """
    if more and isinstance(config, Mapping):
        raise ReportError("Several configs must all be files, since each report takes its file's name.")
    if not isinstance(data, str | os.PathLike | None):
        raise ReportError("run takes a file's path as data. For a data frame, use analyze(config, frame).save(path).")
    options = Options(
        output=None if output is None else Path(output),
        formats=formats.replace(",", " ").split() if isinstance(formats, str) else formats,
        data=None if data is None else Path(data),
        settings=[(tuple(key.split(".")), value) for key, value in (set or {}).items()],
        jobs=jobs,
        cluster=cluster,
        force=force,
    )
    inputs = Inputs()
    finished = run_configs([_config(config), *map(Path, more)], options, inputs, lambda *_: None)
    result = Result(finished.printable, finished.status, inputs, finished.paths)
    result.outdated = finished.outdated
    return result
