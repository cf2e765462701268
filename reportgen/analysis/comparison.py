"""This analysis fits the models under `compare`, all to the rows that they all can use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import structs

from ..config.rules import inside, overridden
from ..data.model_data import ModelData
from ..errors import TOO_FEW_ROWS, UNFITTABLE, ReportError
from .derived.sources import profiled
from .fit import Fit
from .inference.estimates import Parameter
from .models.nesting import is_comparable, nested_test
from .models.registry import GroupFits, fit_groups
from .results import Analysis, ComparedModel, Comparison, FailedModel, PartResults


class ComparisonAnalysis(Analysis[Comparison]):
    name = "comparison"

    def run(self, part: PartResults, fitted: GroupFits) -> dict[str | None, Comparison]:
        return dict(_comparisons(part, fitted))

    def as_json(self, record: Comparison) -> list[dict[str, Any]]:
        entries = list(map(_as_json, record.models[1:]))
        for position, name, error in record.failed:
            entries.insert(position, {"name": name, "error": error})
        return entries


ANALYSIS = ComparisonAnalysis()


def _as_json(entry: ComparedModel) -> dict[str, Any]:
    key = "f_test" if entry.nested_test and isinstance(entry.nested_test.df, tuple) else "likelihood_ratio"
    tests = {name: structs.asdict(test) for name, test in [(key, entry.nested_test), ("step", entry.step)] if test}
    for test in tests.values():
        if (effect := test.pop("effect")) is not None:
            test["delta_r_squared"] = effect
    return {"name": entry.name, "parameters": entry.parameters, "fit": entry.summary, **tests}


def _compare(
    main: Fit, others: Sequence[tuple[str, Fit]], parameters_of: Callable[[Fit], list[Parameter]]
) -> list[ComparedModel]:
    """Return a record for each model, the main one first, with the tests between those that are nested."""
    compared: list[ComparedModel] = []
    for name, fit in [("", main), *others]:
        entry = ComparedModel(
            name=name,
            fit=fit,
            parameters=parameters_of(fit),
            summary=fit.estimator.summary(fit),
            is_like_main=is_comparable(main, fit),
        )
        if compared:
            entry.nested_test = nested_test(main, fit) or nested_test(fit, main)
            entry.step = nested_test(compared[-1].fit, fit)
        compared.append(entry)
    return compared


def _comparisons(part: PartResults, fitted: GroupFits) -> Iterator[tuple[str | None, Comparison]]:
    """Compare the models in each group, or under None if each model is one fit of all the rows."""
    config, main, others = part.config, fitted.data, []
    for index, entry in enumerate(config.compare):
        with inside(entry, "compare", index):
            others.append(ModelData(main.dataset, overridden(config, entry), main.bin_target))
    rows = np.logical_and.reduce([each.rows for each in [main, *others]])
    # A fit that shares parameters can only be compared with other fits of all the groups.
    jointly = any(each.config.model.shared for each in [main, *others])
    if not np.array_equal(rows, main.rows) or jointly != bool(fitted.joint):
        fitted = fit_groups(main.on_rows(rows), jointly=jointly)
    attempts = []
    for index, (entry, data) in enumerate(zip(config.compare, others)):
        with inside(entry, "compare", index):
            attempts.append((entry.name or f"Model {index + 2}", _attempt(data.on_rows(rows), jointly)))
    known = {id(result.fit): result.parameters for result in part.fitted}

    def parameters(fit: Fit) -> list[Parameter]:
        return known.get(id(fit)) or profiled(fit).parameters

    for group, fit in fitted.whole_fits.items():
        found = [
            (name, fits if isinstance(fits, str) else fits.get(group, "It lacks these rows."))
            for name, fits in attempts
        ]
        models = _compare(fit, [(name, each) for name, each in found if not isinstance(each, str)], parameters)
        failed = [FailedModel(at, name, each) for at, (name, each) in enumerate(found) if isinstance(each, str)]
        yield group, Comparison(models, failed)


def _attempt(data: ModelData, jointly: bool) -> Mapping[str | None, Fit | str] | str:
    """Return each group's fit, or why there is none. A fault in the config or in a row is still raised."""
    try:
        fitted = fit_groups(data, jointly=jointly, tries=1 + len(data.config.compare))
    except ReportError as error:
        if any(fault.code not in (UNFITTABLE, TOO_FEW_ROWS) for fault in error.faults):
            raise
        return error.faults[0].message
    if fitted.joint and fitted.failures:
        return next(iter(fitted.failures.values())).error
    return {**fitted.whole_fits, **{group: each.error for group, each in fitted.failures.items()}}
