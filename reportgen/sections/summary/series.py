"""How the series of page one's figure are told apart."""

from collections.abc import Sequence

import numpy as np

from ...analysis.plotdata.scene import Series
from ...arrays import Floats
from ...document.charts import Ink
from ..context import SectionContext
from ..phrasing.wording import amount_of


def ink_of(context: SectionContext, at: int, alone: Ink) -> Ink:
    return at if context.is_grouped or len(context.plots.scene.series) > 1 else alone


def label_of(context: SectionContext, series: Series) -> str:
    names, group = [], context.spec.group
    for at, value in series.setting.items():
        predictor = context.spec.predictors[at]
        text = amount_of(predictor, value)
        is_word = bool(predictor.levels) and any(map(str.isalpha, text)) and len(series.setting) == 1
        names.append(text if is_word else f"{predictor.label} = {text}")
    is_named = any(group and group.label == context.spec.predictors[at].label for at in series.setting)
    return ", ".join(filter(None, ["" if is_named else series.result.group, *names]))


def all_rows(columns: Sequence[Floats]) -> Floats:
    return columns[0] if len(columns) == 1 else np.concatenate(columns)
