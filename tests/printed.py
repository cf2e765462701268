"""A report as its reader meets it, for comparing its marks, cells and sentences with values worked out elsewhere."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import stats

import reportgen
from reportgen.document.charts import Band, Dots, Line, Mark
from reportgen.document.inline import plain
from reportgen.document.nodes import Answer, Figure, Formula, Paragraph, Table, Verdicts, charts_of
from reportgen.document.rounding import FormattedNumber

DATA = Path(__file__).parents[1] / "configs" / "data"
LEVEL, ALPHA = 0.9, 0.1  # not the default, so that an interval fixed at 95% shows
NUMBER = r"((?:[<>] )?[−-]?\d*\.?\d+)"


def dataset(name):
    return pd.read_csv(DATA / f"{name}.csv", comment="#").rename(columns=lambda header: header.split(" (")[0])


def report(data, **config):
    """`data` is a data frame or an example's name."""
    source = DATA / f"{data}.csv" if isinstance(data, str) else data
    return Printed(reportgen.analyze({"confidence": LEVEL, **config}, source))


class Printed:
    def __init__(self, result):
        document = result._printable.document()
        self.panels = {name: chart.panels for name, chart in charts_of(document).items()}
        self.tables = {block.name: block.rows for block in document.blocks() if isinstance(block, Table)}
        self.text = plain("\n".join(text for block in document.blocks() for text in _texts(block)))

    def says(self, wording, *values):
        assert_says(self.text, wording, *values)

    def tabulates(self, name, rows):
        """Each row's numbers, in order: both the value that a spreadsheet gets and the digits that are printed."""
        for row, expected in zip(self.tables[name], rows, strict=True):
            cells = [cell for cell in row if isinstance(cell, FormattedNumber)]
            assert_close([cell.value for cell in cells], expected)
            for cell, value in zip(cells, expected):
                assert_rounds_to(cell, value)

    def column(self, name, at):
        return [plain(row[at]) for row in self.tables[name]]


def _texts(block):
    match block:
        case Paragraph(text) | Formula(text) | Figure(caption=text):
            return [text]
        case Answer(results):
            return ["; ".join(result) for result in results]
        case Verdicts(findings):
            return [finding.text for finding in findings]
        case Table(name="checks"):
            return [text for _, text in block.rows]
    return []


def assert_close(found, expected, tolerance=1e-5):
    """By default as close as single precision, in which some plots are worked out."""
    expected = np.asarray(expected, float)
    assert np.shape(found) == expected.shape
    assert_allclose(found, expected, rtol=tolerance, atol=tolerance / 1000)


def assert_rounds_to(text, value):
    digits = text.lstrip("<> ").replace("−", "-").replace(",", "")
    if text[0] in "<>":
        assert (value < float(digits)) == (text[0] == "<"), f"{value} is printed as {text}"
    else:
        half_step = 0.5 * 10.0 ** -len(digits.partition(".")[2])
        assert abs(float(digits) - value) <= 1.001 * half_step, f"{value} is printed as {text}"


def assert_says(text, wording, *values):
    """Each # in the wording stands for one of the values, rounded."""
    found = re.search(NUMBER.join(map(re.escape, wording.split("#"))), text)
    assert found, f"{wording!r} is not in {text!r}"
    for number, value in zip(found.groups(), values, strict=True):
        assert_rounds_to(number, value)


def marks(panel, kind):
    return [mark for mark in panel.marks if isinstance(mark, kind)]


def assert_at(mark, *coordinates, tolerance=1e-5):
    """In the order of the mark's fields: x and y, or x0, y0, x1 and y1, and so on."""
    fields = [name for name in mark.__struct_fields__ if name not in Mark.__struct_fields__]
    for name, expected in zip(fields, np.broadcast_arrays(*coordinates)):
        assert_close(getattr(mark, name), expected, tolerance)


def limits(fit, weights=1.0, **at):
    """From a statsmodels fit: the mean, its SE, the ends of its interval, and those of a new row's."""
    found = fit.get_prediction(pd.DataFrame(at), weights=1.0)
    found.var_resid = fit.scale / weights  # get_prediction refuses as many weights as there are parameters
    return found.summary_frame(ALPHA).to_numpy().T


def interval(estimate, se, df=np.inf):
    reach = stats.t.ppf(1 - ALPHA / 2, df) * se
    return [estimate, se, estimate - reach, estimate + reach]


def coefficients(fit):
    """A row for each parameter: estimate, SE, lower, upper, t and p."""
    return np.column_stack([fit.params, fit.bse, fit.conf_int(ALPHA), fit.tvalues, fit.pvalues])


def assert_curve(panel, ends, limits_at, series=0):
    """The line and its band run between `ends`, at the heights that `limits_at` gives."""
    band, line = marks(panel, Band)[series], marks(panel, Line)[series]
    mean, _, lower, upper, *_ = limits_at(line.x)
    assert_close(line.x[[0, -1]], [min(ends), max(ends)])
    assert_at(line, line.x, mean)
    assert_at(band, line.x, lower, upper)


def assert_normal_plot(panel, values):
    """R's qqnorm and qqline, with the pointwise band of an order statistic."""
    (band,), (line,), (dots,) = (marks(panel, kind) for kind in (Band, Line, Dots))
    n, offset = len(values), 3 / 8 if len(values) <= 10 else 1 / 2
    scores = stats.norm.ppf((np.arange(1, n + 1) - offset) / (n + 1 - 2 * offset))
    assert_at(dots, scores, np.sort(values))
    slope, intercept = np.polyfit(stats.norm.ppf([0.25, 0.75]), np.quantile(values, [0.25, 0.75]), 1)
    assert_at(line, band.x, intercept + slope * band.x, tolerance=1e-4)
    below = stats.norm.cdf(band.x)
    reach = stats.norm.ppf(1 - ALPHA / 2) * slope * np.sqrt(below * (1 - below) / n) / stats.norm.pdf(band.x)
    # The plot interpolates between plotting positions, which are coarse in a small sample.
    assert_close([band.upper - line.y, line.y - band.lower], [reach, reach], 0.1)
