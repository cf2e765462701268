"""The readings behind a fit to their means, for what the means hide."""

from collections.abc import Mapping

import numpy as np
from msgspec import structs

from ..arrays import factorize
from ..breakdown import attempt
from ..config.rules import conflicts
from ..data.frame import ModelData, ModelFrame
from .diagnostics.independence import repeated_ids, with_repeated_ids
from .diagnostics.verdicts import ALPHA, Check, Remedy
from .fit import LinearizedFit
from .models.registry import GroupFits, fit_groups


def unaveraged(data: ModelData) -> ModelData:
    return ModelData(data.dataset, structs.replace(data.config, average="")).on_rows(data.rows)


def add_repeated_ids(checks: Mapping[str | None, list[Check]], fitted: GroupFits, data: ModelData) -> None:
    """Means are not independent if the same subjects are in several. `checks` are each fit's, by group."""
    if not (data.config.id and data.spec.average) or not _spans_means(data, (readings := unaveraged(data)).frame()):
        return
    by_subject = structs.replace(readings.config, subject=data.config.id, standard_errors="classical")
    is_refused = any(conflicts(by_subject, has_data=True))
    with attempt():
        fits = fit_groups(readings).whole_fits
        for group, own in checks.items():
            if isinstance(fit := fits.get(group), LinearizedFit) and any(each.name == "independence" for each in own):
                remedy = Remedy("average_by_id") if is_refused else None
                own[:] = with_repeated_ids(own, fit, ALPHA / len(checks), remedy, fitted.whole_fits[group])


def _spans_means(data: ModelData, readings: ModelFrame) -> bool:
    average = data.spec.average
    if not average or (ids := repeated_ids(readings)) is None or not (known := ids >= 0).any():
        return False
    key = average.column.labels[0] if average.levels and average.column else data.dataset.evaluate(average.expression)
    categories = (x for x, each in zip(readings.xs, readings.spec.predictors) if each.levels)
    pairs = factorize(*(each[known].astype(float) for each in (ids, key[data.rows], *categories)))[1]
    return pairs > len(np.unique(ids[known]))
