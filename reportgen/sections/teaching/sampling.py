"""What another sample would give, by simulation."""

import math
from collections.abc import Iterator

import numpy as np

from ...analysis.plotdata.binning import BinnedPoints
from ...analysis.plotdata.simulation import REPEATS, SEED, SamplingDistribution, Simulation
from ...arrays import Floats
from ...document.charts import Axis, Boxes, Chart, Line, Panel
from ...document.inline import italic
from ...document.nodes import Block, Figure, Paragraph, Table
from ...document.rounding import at_place, percent, proportion, significant
from ...text import counted
from ..context import SectionContext
from ..phrasing.marks import point_marks
from ..phrasing.wording import CHI2, S2, R, amount_of, digits_to_tell

POINTS_DRAWN = 400


def sampling(context: SectionContext) -> Iterator[Block]:
    sums = context.textbook_line
    if not (sums and context.frame.size > 4 and abs(sums.r) < 1 - 1e-12 and context.axis):
        return
    fit, found = context.only.fit, context.plots.simulation(sums)
    design = (
        f"the same values of {context.predictors}"
        if found.rows == fit.n
        else (
            f"{found.rows} values of {context.predictors} spread through the data (so the spreads are wider than "
            "this fit’s)"
        )
    )
    at = (
        f"{context.predictors} = "
        f"{amount_of(context.axis, found.at, digits_to_tell(found.at, math.sqrt(sums.sxx / fit.n)))}"
    )
    yield Paragraph(
        "Another sample would give other estimates. To see how much, the fitted line was taken as the truth "
        f"and {REPEATS:,} new samples were drawn (seed {SEED}), with normal errors at {design}. "
        f"For {R} the pairs were drawn from a bivariate normal distribution. "
        f"The slope’s {context.level} interval held the true slope in {percent(found.coverage)} of the samples."
    )
    scatter = "(n − 2)s²/σ²"
    spreads = {
        "Intercept": found.intercept,
        "Slope": found.slope,
        "r": found.r,
        scatter: found.scatter,
        "Prediction by the line": found.prediction,
        "Mean of a stratum": found.stratum_mean,
    }
    panels = [_histogram(name, each) for name, each in spreads.items()]
    panels[-2].x.span = found.stratum_mean.edges[[0, -1]].tolist()
    caption = (
        f"The simulated values against theory: normal curves, {CHI2} for the scatter, and Fisher’s {italic('z')} "
        f"for {R}. The last two estimate the mean at {at}."
    )
    yield Figure("sampling", caption, Chart(panels, 75, 3))
    rows = [
        [
            name,
            *context.rounder.values(float(each.values.mean()), float(each.values.std(ddof=1))),
            *context.rounder.values(each.expected_mean, each.expected_sd),
        ]
        for name, each in spreads.items()
    ]
    yield Table(
        "sampling",
        "The simulation against theory.",
        ["Statistic", "Mean", "SD", "Mean in theory", "SD in theory"],
        rows,
    )
    yield Paragraph(
        f"At {at} the line’s prediction has a standard error of "
        f"{significant(found.prediction.expected_sd, 2)}, against "
        f"{significant(found.stratum_mean.expected_sd, 2)} for the mean of "
        f"{counted(found.stratum_rows, 'row')} nearby: the line draws on every row."
    )
    yield _together(found, scatter)


def _histogram(name: str, spread: SamplingDistribution) -> Panel:
    bars = Boxes(spread.edges[:-1], np.zeros(len(spread.heights)), spread.edges[1:], spread.heights, ink="faint")
    return Panel(Axis(name), Axis(has_ticks=False), [bars, Line(spread.grid, spread.density, ink="fit")])


def _together(found: Simulation, scatter: str) -> Figure:
    values: dict[str, Floats] = {
        "Intercept": found.intercept.values,
        "Slope": found.slope.values,
        scatter: found.scatter.values,
    }
    pairs = [("Slope", "Intercept"), ("Intercept", scatter), ("Slope", scatter)]
    panels = [
        Panel(Axis(x), Axis(y), point_marks(BinnedPoints(values[x][:POINTS_DRAWN], values[y][:POINTS_DRAWN])))
        for x, y in pairs
    ]
    first, second = (at_place(each, -2) for each in found.scatter_correlations)
    caption = (
        f"The first {POINTS_DRAWN} samples. Over all of them the intercept and slope have a correlation of "
        f"{proportion(found.estimates_correlation, 2)} "
        f"({proportion(found.expected_correlation, 2)} in theory). {S2} is independent of both: the "
        f"correlations are {first} and {second}."
    )
    return Figure("sampling-together", caption, Chart(panels, 95))
