"""Sections that teach with the user's own data: strata, repeated sampling, and how to read r."""

import math
from collections.abc import Iterator

import numpy as np

from ...analysis.plotdata.binning import BinnedPoints, qq_plot
from ...analysis.plotdata.simulation import REPEATS, SEED, SamplingDistribution, Simulation, simulate, textbook_patterns
from ...analysis.plotdata.strata import Stratum, strata_of
from ...arrays import Floats
from ...document.charts import Axis, Boxes, Chart, Dots, Line, Mark, Panel, Segments
from ...document.inline import italic
from ...document.nodes import Block, Figure, Paragraph, Table
from ...document.rounding import at_place, percent, proportion, significant, whole
from ...text import counted
from ..context import SectionContext
from ..phrasing.marks import axis_of, normal_marks, point_marks, x_axis
from ..phrasing.wording import CHI2, S2, N, R, amount_of, digits_to_tell, headed, titled, value_of

MIN_ROWS = 8
POINTS_DRAWN = 400


def strata(context: SectionContext) -> Iterator[Block]:
    if not (context.is_textbook and context.fit.n >= MIN_ROWS and context.axis):
        return
    found, x, y = strata_of(context.fit, context.config.strata), context.axis, context.y
    yield Paragraph(
        f"A regression line estimates the mean of {y.label} at each {x.label}. The same can be done without a "
        f"line, by splitting the rows into strata of similar {x.label} and averaging each; if the relation is "
        "straight, the averages follow the line."
    )
    caption = (
        "Left: a box plot of each stratum, with its mean as a ring. Right: those means in standard units, where "
        f"the line has slope {R}."
    )
    yield Figure("strata", caption, Chart([_boxes(context, found), _in_standard_units(context, found)], 135))
    digits = digits_to_tell(found[-1].high, found[-1].high - found[0].low)
    rows = [
        [
            value_of(x, each.low, digits),
            value_of(x, each.high, digits),
            whole(len(each.ordered)),
            *context.rounder.values(each.mean_y, each.se)[:2],
            *context.rounder.values(each.line, each.line_se)[:2],
        ]
        for each in found
    ]
    header = [f"From {titled(x)}", "To", N, headed("Mean", y.unit), "SE", "Line", "SE"]
    note = "A stratum of one row has no standard error." if any(math.isnan(each.se) for each in found) else ""
    yield Table(
        "strata",
        f"Each stratum’s mean of {y.label}, beside the line’s height at its mean {x.label}.",
        header,
        rows,
        note,
        2,
    )
    samples = [(x.label, np.sort(context.frame.xs[0])), (y.label, np.sort(context.frame.y))]
    samples += [(f"Stratum {at}", each.ordered) for at, each in enumerate(found, 1) if len(each.ordered) >= 3]
    panels = [
        Panel(Axis("Normal quantile"), Axis(), normal_marks(qq_plot(values, context.config.confidence)), title)
        for title, values in samples
    ]
    caption = (
        f"Normal Q–Q plots of {x.label}, of {y.label}, and of {y.label} in each stratum with three rows or more. "
        "If all follow their lines, the pair is close to bivariate normal, and the line is then the best "
        "predictor."
    )
    yield Figure("strata-normality", caption, Chart(panels, 72, min(len(panels), 4 if len(panels) > 6 else 3)))


def _boxes(context: SectionContext, found: list[Stratum]) -> Panel:
    centres = np.array([each.mean_x for each in found])
    ends = np.array([found[0].low, found[-1].high])
    half = min(0.35 * np.diff(centres).min(initial=np.inf), np.ptp(ends) / 25)
    low, lower, median, upper, high = np.array([each.box for each in found]).T
    marks: list[Mark] = [
        Segments(np.tile(centres, 2), np.append(low, upper), np.tile(centres, 2), np.append(lower, high)),
        Boxes(centres - half, lower, centres + half, upper),
        Segments(centres - half, median, centres + half, median),
        Dots(
            np.repeat(centres, [len(each.beyond) for each in found]),
            np.concatenate([each.beyond for each in found]),
            "small",
        ),
        Line(ends, context.fit.mean([ends]), ink="fit"),
        Dots(centres, [each.mean_y for each in found], "large", ink="alert"),
    ]
    return Panel(x_axis(context), axis_of(context.y), marks)


def _in_standard_units(context: SectionContext, found: list[Stratum]) -> Panel:
    sums = context.first.correlation
    assert sums
    x = (np.array([each.mean_x for each in found]) - sums.mean_x) / math.sqrt(sums.sxx / (context.fit.n - 1))
    y = (np.array([each.mean_y for each in found]) - sums.mean_y) / math.sqrt(sums.syy / (context.fit.n - 1))
    marks = [Line(x[[0, -1]], sums.r * x[[0, -1]], ink="fit"), Dots(x, y, "large", ink="alert")]
    return Panel(Axis(f"{context.predictors}, standard units"), Axis(f"{context.y.label}, standard units"), marks)


def sampling(context: SectionContext) -> Iterator[Block]:
    sums, fit = context.first.correlation, context.fit
    if not (context.is_textbook and fit.n > 4 and sums and abs(sums.r) < 1 - 1e-12 and context.design and context.axis):
        return
    found = simulate(fit, sums, context.design.offsets[0], context.config.confidence)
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


def reading_r(context: SectionContext) -> Iterator[Block]:
    sums = context.first.correlation
    if not sums or context.is_grouped or math.isnan(sums.r):
        return
    yield Paragraph(
        f"{R} measures how closely points follow a straight line, from −1 to 1. It does not say how steep the line is, "
        "and it can be near zero when the relation is strong but curved. So look at the plot before trusting it."
    )
    names = ["Rising", "Falling", "Unrelated", "Curved"]
    shown = [(name, BinnedPoints(x, y), r) for name, (x, y, r) in zip(names, textbook_patterns())] + [
        ("These data", context.points, sums.r)
    ]
    panels = [
        Panel(
            Axis(f"r = {proportion(r, 2)}", has_ticks=False),
            Axis(has_ticks=False),
            point_marks(points, "fit" if points is context.points else "data", small=True),
            name,
        )
        for name, points, r in shown
    ]
    yield Figure(
        "reading-r", f"Four made-up patterns, beside {context.y.label} against {context.predictors}.", Chart(panels, 70)
    )
