"""reportgen from Python."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, get_args

from .build import Printable, Report
from .config.schema import FormatName
from .errors import EXIT_STATUS, ReportError
from .running.batch import index_of
from .running.inputs import Inputs
from .running.members import Members, failed_member
from .running.plan import Options, build_time, plan_of
from .running.publishing.locking import turn
from .running.publishing.publish import Publisher
from .running.runner import run_configs
from .sections.batch.index import Member

PathLike = str | os.PathLike[str]
ConfigLike = PathLike | Mapping[str, Any]


class Result:
    """A report's results, or a batch's index. It shows itself in a notebook."""

    def __init__(
        self, printable: Callable[[], Printable], status: str, inputs: Inputs, paths: Sequence[Path] = ()
    ) -> None:
        self._make, self._inputs = printable, inputs
        self.status = status  # passed, failed, or error if a batch's member could not be built
        self.exit_status = EXIT_STATUS[status]
        self.paths = list(paths)  # what `run` wrote
        self.outdated: list[Path] = []  # files of earlier builds that `run` did not replace
        self.members: dict[str, Result] = {}  # of a batch, from `analyze`

    @cached_property
    def _printable(self) -> Printable:
        return self._make()

    def to_dict(self) -> dict[str, Any]:
        """What the JSON file holds. In a batch that was only analysed, members' results stand for their paths."""
        results = copy.deepcopy(self._printable.results())
        for each in results.get("reports", []):
            if each["name"] in self.members:
                each["results"] = self.members[each["name"]].to_dict()
        return results

    def save(self, path: PathLike, *, force: bool = False) -> Path:
        """Write one format, chosen by the suffix. `.csv` and `.figures` write a folder of files."""
        path = Path(path)
        kind = path.suffix[1:].lower()
        if kind not in get_args(FormatName):
            raise ReportError(
                f"The name must end in one of: {', '.join(f'.{each}' for each in get_args(FormatName))}.",
                file=str(path),
            )
        files = self._printable.files([kind], name=path.stem)
        files = {path.name if name == f"{path.stem}.{kind}" else name: each for name, each in files.items()}
        stem = path.with_suffix("")
        with turn([stem], self._inputs.log) as taken:
            Publisher(self._inputs, taken, force).publish(stem, files)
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


def analyze(config: ConfigLike, data: Any = None) -> Result:
    """The results, with nothing written. `data` is a data frame, a mapping of columns, or a file's path."""
    is_path = isinstance(data, str | os.PathLike)
    inputs = Inputs()
    plan = plan_of(_config(config), Options(data=Path(data) if is_path else None), inputs, None if is_path else data)
    members = Members(plan, inputs, build_time())

    def result_of(printable: Printable) -> Result:
        return Result(lambda: printable, printable.status, inputs)

    if not plan.is_batch:
        return result_of(Report(members.only()))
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
    """What `reportgen run` does. Raises ReportError for a fault that is not one member's own."""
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
