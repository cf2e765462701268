"""This section gives two methods' bias at decision levels, their limits of agreement, and Bland–Altman plots."""

import math
from collections.abc import Iterator

from ..analysis.inference.estimates import Bias, Estimate
from ..analysis.models.pairs.differences import REACH, Agreement, differences_of
from ..analysis.results import FitResults
from ..document.catalogue import tr_noop
from ..document.charts import Axis, Band, Line, Mark, Panel, Rule, grid_of
from ..document.language import sentences, tr, trn
from ..document.nodes import Block, Figure, Table
from ..document.rounding import as_given, at_place, from_to, per_cent, percent, significant, whole
from .context import AnalysisWording, SectionContext
from .phrasing.intervals import estimate_header
from .phrasing.marks import crowding, point_marks
from .phrasing.wording import headed, operand, titled, with_unit

MAX_PANELS = 12
COVERED = 0.95  # the share of differences within the limits of agreement, whatever the confidence level


class AgreementWording(AnalysisWording):
    title = tr_noop("Bias and agreement")
    labels = {
        "agreement.bias": tr_noop("Mean difference"),
        "agreement.sd": tr_noop("SD of the differences"),
        "agreement.lower_limit": tr_noop("Lower limit of agreement"),
        "agreement.upper_limit": tr_noop("Upper limit of agreement"),
    }
    follows_estimates = True

    def section(self, context: SectionContext) -> Iterator[Block]:
        if context.config.predict:
            yield _bias_table(context)
        if not (found := context.records(Agreement)):
            return
        yield _limits_table(context)
        if context.is_grouped:
            panels = [bland_altman(context, each, record.scale, str(each.group)) for each, record in found[:MAX_PANELS]]
        else:
            titles = {"absolute": tr("As measured"), **({"percent": tr("In percent")} if found[0][1].percent else {})}
            if "summary" in context.wanted:  # page one has the plot on the scale that suits
                del titles[found[0][1].scale]
            panels = [bland_altman(context, context.only, scale, title) for scale, title in titles.items()]
        if not panels:
            return
        caption = sentences(
            trn(
                "Bland–Altman plot: each pair’s difference against its mean.",
                "Bland–Altman plots: each pair’s difference against its mean.",
                len(panels),
            ),
            lines_explained(),
            tr("Only the first {count} groups are shown.", count=whole(MAX_PANELS)) if found[MAX_PANELS:] else "",
        )
        marks = [mark for panel in panels for mark in panel.marks]
        yield Figure("bland-altman", caption + crowding(marks), grid_of(panels, 130))


WORDING = AgreementWording()


def lines_explained() -> str:
    return tr("Shaded with their intervals are the mean difference (solid) and the limits of agreement (dashed).")


def difference_label(context: SectionContext) -> str:
    return f"{operand(context.y)} − {operand(context.spec.predictors[0])}"


def limits_sentence(context: SectionContext, agreement: Agreement) -> str:
    found = agreement.preferred
    bias, lower, upper = (context.cells(each)[0] for each in found.estimates)
    fields = {"difference": difference_label(context), "share": percent(COVERED)}
    if found is agreement:
        return tr(
            "The difference {difference} is {bias} on average, and its {share} limits of agreement are {limits}.",
            bias=with_unit(bias, context.y.unit),
            limits=from_to(lower, with_unit(upper, context.y.unit)),
            **fields,
        )
    return tr(
        "The difference {difference} is {bias} of a pair’s mean on average, and its {share} limits of agreement are "
        "{limits}.",
        bias=per_cent(bias),
        limits=from_to(per_cent(lower), per_cent(upper)),
        **fields,
    )


def bland_altman(context: SectionContext, result: FitResults, scale: str, title: str) -> Panel:
    agreement, frame = context.part.records(Agreement)[result.group], result.fit.frame
    found = agreement.percent if scale == "percent" and agreement.percent else agreement
    means, differences = differences_of(frame.xs[0], frame.y, scale)
    ends = [means.min(), means.max()]
    bands: list[Mark] = [Band(ends, [each.lower] * 2, [each.upper] * 2, ink="fit") for each in found.estimates]
    lines: list[Mark] = [Line(ends, [each.estimate] * 2, each is not found.bias, ink="fit") for each in found.estimates]
    points = point_marks(context.plots.points_of(means, differences), small=True)
    return Panel(
        Axis(tr("Mean of the two methods"), unit=str(context.y.unit)),
        Axis(tr("Difference"), unit=tr("% of the mean") if scale == "percent" else str(context.y.unit)),
        [Rule(0, ink="faint"), *(points + bands if crowding(points) else bands + points), *lines],
        title,
    )


def _limits_table(context: SectionContext) -> Table:
    records = context.part.records(Agreement)

    def rows(agreement: Agreement) -> Iterator[list[str]]:
        for found, unit in [(agreement, context.y.unit), (agreement.percent, "%")]:
            if found:
                yield from (
                    [headed(context.names.result(f"agreement.{each.name}"), unit), *context.cells(each)]
                    for each in found.estimates
                )
                yield [headed(context.names.result("agreement.sd"), unit), significant(found.sd, 3), "", "", ""]

    caption = tr(
        "The differences {difference}, with {level} confidence intervals. The limits of agreement are the mean ± "
        "{reach} SD, and hold {share} of differences.",
        difference=difference_label(context),
        level=context.level,
        reach=as_given(REACH),
        share=percent(COVERED),
    )
    header = [tr("Quantity"), *estimate_header()]
    table = context.table_of("agreement", caption, header, {group: rows(each) for group, each in records.items()})
    if any(each.percent for each in records.values()):
        table.add_note(tr("Percentages are of each pair’s mean."))
    if any(each.scale == "percent" for each in records.values()):
        table.add_note(
            tr("Each group’s limits are checked on the scale of its plot, and the others may hold only on average.")
            if context.is_grouped
            else tr("The limits in percent are the ones checked; the others may hold only on average over the range.")
        )
    return table


def _bias_table(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        for each in result.predictions:
            line = Estimate(name="", estimate=each.estimate, se=each.se, lower=each.mean_lower, upper=each.mean_upper)
            cells = context.cells(line)
            if each.bias:
                share = at_place(each.bias.percent, -1) if math.isfinite(each.bias.percent) else ""
                cells = [cells[0], *context.cells(as_estimate(each.bias)), share]
            yield [as_given(each.position or 0), *cells, tr("extrapolated") if each.extrapolated else ""]

    x, has_bias = titled(context.spec.predictors[0]), bool(context.records(Agreement))
    spread, fields = [tr("SE"), tr("Lower"), tr("Upper")], {"level": context.level, "y": context.y.label}
    if has_bias:
        header = [x, titled(context.y), tr("Bias"), *spread, tr("Bias (%)"), tr("Note")]
        caption = tr(
            "The bias at each decision level, with its {level} confidence interval: what the line gives for {y}, less "
            "that level.",
            **fields,
        )
    else:
        header = [x, titled(context.y), *spread, tr("Note")]
        caption = tr("What the line gives for {y}, with {level} confidence intervals.", **fields)
    table = context.table("predictions", caption, header, rows)
    table.explain_undefined(tr("Results that are rounded so coarsely give no interval."))
    if any(each.extrapolated for result in context.results for each in result.predictions):
        table.add_note(tr("An extrapolated level lies outside the data, where nothing shows that the line holds."))
    return table


def as_estimate(bias: Bias) -> Estimate:
    return Estimate(name="", estimate=bias.estimate, se=bias.se, lower=bias.lower, upper=bias.upper)
