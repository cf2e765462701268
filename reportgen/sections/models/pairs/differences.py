"""The bias at decision levels, the limits of agreement, and the Bland–Altman plot."""

import math
from collections.abc import Iterator

from ....analysis.inference.agreement import REACH, Agreement, Bias, differences_of
from ....analysis.results import FitResults
from ....document.charts import Axis, Band, Line, Mark, Panel, Rule, grid_of
from ....document.nodes import Block, Figure, Table
from ....document.rounding import as_given, at_place, significant
from ...context import SectionContext
from ...phrasing.marks import crowding, point_marks
from ...phrasing.wording import headed, operand, titled, with_unit
from .line import as_estimate

MAX_PANELS = 12
LINES = "Shaded with their intervals are the mean difference (solid) and the limits of agreement (dashed)."
_NAMES = {
    "bias": "Mean difference",
    "lower_limit": "Lower limit of agreement",
    "upper_limit": "Upper limit of agreement",
}


def difference_blocks(context: SectionContext) -> Iterator[Block]:
    if context.config.predict:
        yield _bias_table(context)
    if not (found := [(each, each.agreement) for each in context.results if each.agreement]):
        return
    yield _limits_table(context)
    if context.is_grouped:
        panels = [bland_altman(context, each, own.scale, str(each.group)) for each, own in found[:MAX_PANELS]]
        opening = "Bland–Altman plots" + (f" of the first {MAX_PANELS} groups" if found[MAX_PANELS:] else "")
    else:
        titles = (
            {"absolute": "(a) As measured", "percent": "(b) In percent"} if found[0][1].percent else {"absolute": ""}
        )
        panels = [bland_altman(context, context.only, scale, title) for scale, title in titles.items()]
        opening = "Bland–Altman plots" if len(panels) > 1 else "Bland–Altman plot"
    caption = f"{opening}: each pair’s difference against its mean. {LINES}"
    marks = [mark for panel in panels for mark in panel.marks]
    yield Figure("bland-altman", caption + crowding(marks), grid_of(panels, 130))


def difference_label(context: SectionContext) -> str:
    return f"{operand(context.y)} − {operand(context.spec.predictors[0])}"


def limits_sentence(context: SectionContext, agreement: Agreement) -> str:
    found = agreement.preferred
    bias, lower, upper = (context.cells(each)[0] for each in found.estimates)
    if found is agreement:
        bias, upper = (with_unit(each, context.y.unit) for each in (bias, upper))
        return (
            f"The difference {difference_label(context)} is {bias} on average, and its 95% limits of agreement are "
            f"{lower} to {upper}."
        )
    return (
        f"The difference {difference_label(context)} is {bias}% of a pair’s mean on average, and its 95% limits of "
        f"agreement are {lower}% to {upper}%."
    )


def bland_altman(context: SectionContext, result: FitResults, scale: str, title: str) -> Panel:
    agreement, frame = result.agreement, result.fit.frame
    assert agreement
    found = agreement.percent if scale == "percent" and agreement.percent else agreement
    means, differences = differences_of(frame.xs[0], frame.y, scale)
    ends = [means.min(), means.max()]
    bands: list[Mark] = [Band(ends, [each.lower] * 2, [each.upper] * 2, ink="fit") for each in found.estimates]
    lines: list[Mark] = [Line(ends, [each.estimate] * 2, each is not found.bias, ink="fit") for each in found.estimates]
    points = point_marks(context.plots.points_of(means, differences), small=True)
    return Panel(
        Axis(headed("Mean of the two methods", context.y.unit)),
        Axis(headed("Difference", "% of the mean" if scale == "percent" else context.y.unit)),
        [Rule(0, ink="faint"), *(points + bands if crowding(points) else bands + points), *lines],
        title,
    )


def _limits_table(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for found, unit in [(result.agreement, context.y.unit), (result.agreement and result.agreement.percent, "%")]:
            if found:
                yield from ([headed(_NAMES[each.name], unit), *context.cells(each)] for each in found.estimates)
                yield [headed("SD of the differences", unit), significant(found.sd, 3), "", "", ""]

    caption = (
        f"The differences {difference_label(context)}, with {context.level} confidence intervals. The limits of "
        f"agreement are the mean ± {REACH} SD, and hold 95% of differences."
    )
    table = context.table("agreement", caption, ["Quantity", "Estimate", "SE", "Lower", "Upper"], rows)
    if any(each.agreement and each.agreement.percent for each in context.results):
        table.add_note("Percentages are of each pair’s mean.")
    if any(each.agreement and each.agreement.scale == "percent" for each in context.results):
        table.add_note(
            "Each group’s limits are checked on the scale of its plot, and the others may hold only on average."
            if context.is_grouped
            else "The limits in percent are the ones checked; the others may hold only on average over the range."
        )
    return table


def _bias_table(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for each in result.predictions:
            line = Bias(each.estimate, each.se, each.mean_lower, each.mean_upper, math.nan)
            cells = context.cells(as_estimate(line))
            if each.bias:
                share = at_place(each.bias.percent, -1) if math.isfinite(each.bias.percent) else ""
                cells = [cells[0], *context.cells(as_estimate(each.bias)), share]
            yield [as_given(each.position or 0), *cells, "extrapolated" if each.extrapolated else ""]

    x, has_bias = titled(context.spec.predictors[0]), any(each.agreement for each in context.results)
    if has_bias:
        header = [x, titled(context.y), "Bias", "SE", "Lower", "Upper", "Bias (%)", "Note"]
        caption = (
            f"The bias at each decision level, with its {context.level} confidence interval: what the line gives for "
            f"{context.y.label}, less that level."
        )
    else:
        header = [x, titled(context.y), "SE", "Lower", "Upper", "Note"]
        caption = f"What the line gives for {context.y.label}, with {context.level} confidence intervals."
    table = context.table("predictions", caption, header, rows)
    table.explain_undefined("Results that are rounded so coarsely give no interval.")
    if any(each.extrapolated for result in context.results for each in result.predictions):
        table.add_note("An extrapolated level lies outside the data, where nothing shows that the line holds.")
    return table
