"""What a column's name says about counting, and which unused columns may hold the counts behind y."""

import re

import numpy as np

from ...config.schema import Config
from ..scope import Scope, split_unit
from ..table import DataTable

MAX_TRIALS = 500
MAX_SPARE_COLUMNS = 6
_LOSSES = r"dead|deaths?|died|killed|mortality|fail\w*|negatives?|incorrect|miss(es|ed)|un(germinated|hatched|affected)"
_GAINS = r"a?live|living|surviv\w+|germinat\w+|hatch\w*|success\w*|positives?|correct|hits?|passed|affected"
LOSS, GAIN = re.compile(_LOSSES), re.compile(_GAINS)  # one of each may add up to the total
OUTCOME = re.compile(rf"{_LOSSES}|{_GAINS}|events?|cases|respon(ded|ders|ding)|defect\w*|infected|immobil\w+|emerged")
TOTAL = re.compile(r"n|num|number|totals?|trials|attempts|tested|exposed|treated|sown|inspected|examined")
COUNTING = re.compile(rf"{OUTCOME.pattern}|(?!total){TOTAL.pattern}|no|counts?|trial|attempt")


def speaks_of(vocabulary: re.Pattern[str], header: str) -> bool:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", split_unit(header)[0])
    return any(vocabulary.fullmatch(word.lower()) for word in words)


def spare_headers(table: DataTable, config: Config) -> list[str]:
    """Those worth reading for the Response check: y is a column that could be a count or a share, fitted as it is."""
    if config.model.family != "normal" or config.data.stack:
        return []
    unused = [each for each in table.headers if each not in table.columns and not split_unit(each)[1]]
    found = [each for each in unused if speaks_of(TOTAL, each) or speaks_of(OUTCOME, each)][:MAX_SPARE_COLUMNS]
    y = table.columns.get(Scope(config, table.headers).find(config.y, table.headers) or "") if found else None
    if y is None or y.kind != "number" or (y.unit or split_unit(y.name)[1]) not in ("", "%"):
        return []
    return [] if np.any(y.values < 0) or np.mean(y.values > MAX_TRIALS) > 0.5 else found
