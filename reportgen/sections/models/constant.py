"""Word a model with no predictor: a mean, a weighted mean, or one rate or proportion."""

from collections.abc import Iterator, Sequence

from ...analysis.fit import Fit
from ...analysis.models.least_squares import LeastSquaresFit
from ...analysis.numerics.distributions import TestResult
from ...analysis.results import FitResults
from ...document.catalogue import tr_noop
from ...document.language import tr
from ...document.rounding import significant, whole
from ..context import MeanWording, SectionContext
from ..phrasing.estimates import as_reported, estimate_line, estimates_by_group, is_clear
from ..phrasing.intervals import AnswerLine
from ..phrasing.wording import N, f_is, owned, with_unit
from ..summary.answers import derived_line
from .least_squares import is_ordinary


class ConstantWording(MeanWording):
    report_title = tr_noop("The mean of {y}")
    standard_sections = ("summary", "methods")

    def names_in(self, fits: Sequence[Fit]) -> dict[str, str]:
        return {"mean": tr("Weighted mean") if fits[0].is_weighted else tr("Mean")} if fits else {}

    def meaning_of(self, context: SectionContext, name: str) -> str:
        return tr("the mean")

    def equation(self, context: SectionContext, result: FitResults) -> tuple[str, str]:
        (mean,) = result.parameters
        return context.y.label, context.rounder.value(mean.estimate, mean.se)

    def main_parameters(self, context: SectionContext, result: FitResults) -> list[str]:
        return ["mean"]

    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        (mean,), fit = result.parameters, result.fit
        label = context.names.of("mean") if "mean" in context.config.parameters else context.y.label
        line = estimate_line(context, label, mean, mean.unit)
        for whole_error in result.quoted:
            line = derived_line(whole_error, context.names, context.rounder, context.level, label)
        details = [*line.details, f"{N} = {whole(fit.frame.observations)}"]
        if _is_plain(result):
            details.append(f"{tr('SD')} = {with_unit(significant(fit.s, 2), context.y.unit)}")
        yield line._replace(text=owned(result.group, line.text), details=details)

    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if _is_plain(result) and not result.fit.is_exact:
            yield tr(
                "Their standard deviation, {sd}, is the scatter of one reading. The standard error, {se}, is the "
                "uncertainty of their mean.",
                sd=with_unit(significant(result.fit.s, 2), context.y.unit),
                se=with_unit(significant(result.parameters[0].se, 2), context.y.unit),
            )
        elif context.frame.errors and result.fit.df:
            yield tr("Each is weighted by the inverse square of its uncertainty.")
            if context.covariance.kind == "rescaled":
                yield tr(
                    "The standard error is multiplied by the Birge ratio, {ratio}.", ratio=significant(result.fit.s, 3)
                )

    def description(self, context: SectionContext) -> str:
        return "" if is_ordinary(context) else tr("A constant was fitted to {y}.", y=context.y.label)

    def group_differences(self, context: SectionContext, tests: dict[str, TestResult]) -> Iterator[str]:
        test = as_reported(context, tests["equal_means"])
        yield (
            tr("The means differ: {test}.", test=f_is(test))
            if is_clear(context, test.p_value)
            else tr("The data do not show that the means differ: {test}.", test=f_is(test))
        )

    def plain_result(self, context: SectionContext, notes: str) -> str:
        return f"{owned(context.y.label, estimates_by_group(context))} ({notes})."

    def apa_sentence(self, context: SectionContext) -> str:
        return ""


def _is_plain(result: FitResults) -> bool:
    """Tell whether the fit's s is the standard deviation of the readings."""
    return result.fit.weights is None and isinstance(result.fit, LeastSquaresFit) and not result.fit.is_correlated
