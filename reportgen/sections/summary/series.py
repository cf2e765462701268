"""How the series of page one's figure are told apart."""

from collections.abc import Sequence

import numpy as np

from ...analysis.plotdata.scene import Series
from ...arrays import Floats
from ...document.charts import Ink
from ..context import SectionContext
from ..phrasing.wording import amount_of, level_named, value_of


def ink_of(context: SectionContext, at: int, alone: Ink) -> Ink:
    return at if context.is_grouped or len(context.plots.scene.series) > 1 else alone


def label_of(context: SectionContext, series: Series) -> str:
    names, group = [], context.spec.group
    for at, value in series.setting.items():
        predictor = context.spec.predictors[at]
        if predictor.levels and len(series.setting) == 1:
            names.append(level_named(predictor, value_of(predictor, value)))
        else:
            names.append(f"{predictor.label} = {amount_of(predictor, value)}")
    is_named = any(group and group.label == context.spec.predictors[at].label for at in series.setting)
    return ", ".join(filter(None, ["" if is_named else group_label(context, series.result.group), *names]))


def group_label(context: SectionContext, group: str | None) -> str:
    return level_named(context.spec.group, group) if context.spec.group and group else ""


def all_rows(columns: Sequence[Floats]) -> Floats:
    return columns[0] if len(columns) == 1 else np.concatenate(columns)
