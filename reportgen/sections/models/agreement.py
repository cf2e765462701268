"""A comparison of two methods, in words."""

from collections.abc import Iterator

from ...analysis.diagnostics.verdicts import Check
from ...analysis.fit import Fit
from ...analysis.inference.comparison import ComparedModel
from ...analysis.models.pairs.fit import PairedFit
from ...analysis.models.pairs.passing_bablok import MAX_RESAMPLED, RESAMPLES
from ...analysis.results import FitResults
from ...document.charts import Axis, Chart, Line, Mark, Panel, Rule
from ...document.language import tr
from ...document.nodes import Block, Figure, Table
from ...document.rounding import as_given, p_value, proportion, statistic, whole
from ..context import SectionContext
from ..phrasing.marks import crowding, point_marks
from ..phrasing.wording import N, P, R, T, headed, model_name
from .contract import EstimatorWording
from .pairs.differences import LINES, bland_altman, difference_blocks, limits_sentence
from .pairs.findings import finding_of
from .pairs.line import paired, verdict

MAX_GROUPS_JUDGED = 8
NAMES = {
    "deming": "Deming regression",
    "weighted_deming": "weighted Deming regression",
    "passing_bablok": "Passing–Bablok regression",
}
_ERRORS = {
    "deming": "each method’s errors have the same scatter at all levels, in the stated ratio",
    "weighted_deming": "each method’s errors have a scatter in proportion to the level, in the stated ratio",
    "passing_bablok": "both methods’ errors have distributions of one shape, with scatter in the ratio of the slope",
}


class AgreementWording(EstimatorWording):
    has_prediction_intervals = has_prediction_section = False

    def method(self, context: SectionContext) -> str:
        fit = _any_fit(context)
        if fit.ranked:
            return tr("The line was found by Passing–Bablok regression, as defined in 1983.")
        how = (
            tr("The line was found by Deming regression.")
            if fit.weights is None
            else tr("The line was found by weighted Deming regression, with Linnet’s iterated weights.")
        )
        ratio = tr(
            "The ratio of error variances, {x} to {y}, was taken as {ratio}.",
            x=context.predictors,
            y=context.y.label,
            ratio=as_given(fit.ratio),
        )
        return f"{how} {ratio}"

    def errors(self, context: SectionContext) -> str:
        fits = [paired(each.fit) for each in context.results]
        if fits[0].ranked:
            sentences = [
                f"The {context.level} intervals of the slope and the intercept come from the ranks of the slopes "
                f"between pairs. All others of the line come from a seeded bootstrap of {RESAMPLES} resamples."
            ]
            if any(fit.n > MAX_RESAMPLED for fit in fits):
                sentences.append(f"A resample has at most {MAX_RESAMPLED} pairs, and its spread is scaled to all.")
            if any(fit.is_intercept_resampled for fit in fits):
                sentences.append("Where results run below zero, the intercept’s interval is the bootstrap’s too.")
        else:
            sentences = [
                f"Standard errors are the jackknife’s, and {context.level} intervals use Student’s {T} on {N} − 2 "
                "degrees of freedom."
            ]
        if fits[0].agreement:
            sentences.append("Limits of agreement and their intervals follow Bland and Altman.")
        return " ".join(sentences)

    def assumptions(self, context: SectionContext) -> str:
        return (
            "The analysis assumes that the samples are independent, that the methods are related by a straight line, "
            f"and that {_ERRORS[context.config.model.method]}. Whether a bias is acceptable depends on the allowable "
            "error for the measurement, and not on whether it can be detected."
        )

    def qualifiers(self, context: SectionContext) -> list[str]:
        fit = _any_fit(context)
        return [_name(fit) if fit.ranked else f"{_name(fit)}, error ratio {as_given(fit.ratio)}"]

    def meaning(self, context: SectionContext) -> Iterator[str]:
        yield f"The methods are compared by {_name(_any_fit(context))}, with {context.predictors} as the reference."
        if context.is_grouped and context.config.derived:  # which take the verdicts' place in the answer
            yield from (f"{context.of_group(each)}{verdict(each)}." for each in context.results[:MAX_GROUPS_JUDGED])
        if context.frame.counts is not None:
            yield "The limits of agreement are those of means; single results would differ more."

    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if result.fit.is_exact:
            yield "The points lie exactly on the line, so no scatter is left to give an uncertainty."
        elif result.agreement:
            yield limits_sentence(context, result.agreement)

    def finding(self, context: SectionContext, result: FitResults, check: Check) -> str:
        return finding_of(context, result, check)

    def strip_kind(self, context: SectionContext) -> None:
        """The Bland–Altman plot serves instead."""

    def pictured(self, context: SectionContext, panel: Panel, caption: str) -> tuple[list[Panel], str]:
        if not any(each.agreement for each in context.results):
            return [panel], caption
        x = context.frame.xs[0]
        ends = [x.min(), x.max()]
        panel.marks.append(Line(ends, ends, True, sets_limits=False))
        caption += " On the dashed line of identity, the methods would agree."
        if context.is_grouped or not (agreement := context.only.agreement):
            return [panel], caption
        panel.title = "(a) The two methods"
        differences = bland_altman(context, context.only, agreement.scale, "(b) Bland–Altman plot")
        return [panel, differences], f"(a) {caption} (b) Each pair’s difference against its mean. {LINES}"

    def goodness(self, context: SectionContext) -> Table:
        def rows(result: FitResults) -> Iterator[list[str]]:
            found = result.summary
            cusum = ["", ""] if found.cusum is None else [statistic(found.cusum), p_value(found.cusum_p_value)]
            yield [whole(found.n), proportion(found.r), *cusum]

        caption = (
            f"The pairs. Their correlation {R} shows whether the range is wide enough, not whether the methods agree."
        )
        if any(each.summary.cusum is not None for each in context.fitted):
            caption += f" A small {P} in the cusum test is evidence against a straight line."
        table = context.table_of_fits("goodness", caption, [N, R, "Largest cusum", P], rows)
        table.keys -= 1
        return table

    def agreement(self, context: SectionContext) -> Iterator[Block]:
        return difference_blocks(context)

    def comparison(self, context: SectionContext, models: dict[str | None, list[ComparedModel]]) -> Iterator[Block]:
        def rows(own: list[ComparedModel]) -> Iterator[list[str]]:
            for each in own:
                ratio = as_given(each.fit.ratio) if isinstance(each.fit, PairedFit) and not each.fit.ranked else ""
                yield [model_name(each), _name(each.fit), ratio, whole(each.fit.n)]

        caption = (
            "How each model is fitted. They assume different things of the errors, so no measure of fit ranks them."
        )
        header = ["Model", "Fit", "Error ratio", N]
        yield context.table_of(
            "comparison-methods", caption, header, {group: rows(own) for group, own in models.items()}
        )

    def diagnostics(self, context: SectionContext) -> Iterator[Block]:
        if all(each.fit.is_exact for each in context.fitted):
            return
        marks: list[Mark] = [Rule(0, ink="faint")]
        for ink, result in enumerate(context.results):
            fit = result.fit
            sizes = fit.weighted_residuals(slice(None)) * (1 if fit.weights is None else 100)
            points = context.plots.points_of(fit.frame.y - fit.residuals / 2, sizes)
            marks += point_marks(points, ink if context.is_grouped else "data", str(result.group or ""), small=True)
        unit = context.y.unit if _any_fit(context).weights is None else "% of the level"
        panel = Panel(Axis(headed("Level", context.y.unit)), Axis(headed("Residual", unit)), marks)
        caption = (
            "Each point’s height above the line, against the mean of its measured and fitted values. A bend means that "
            "no straight line relates the methods."
        )
        yield Figure("diagnostics", caption + crowding(marks), Chart([panel], 125, width=0.7))


WORDING = AgreementWording()


def _any_fit(context: SectionContext) -> PairedFit:
    """For what the config settles."""
    return paired(context.results[0].fit)


def _name(fit: Fit) -> str:
    return NAMES.get(fit.config.model.method, "with errors in one method only")
