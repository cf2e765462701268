"""What the least-squares estimators share, in words."""

import math
from collections.abc import Iterator

from ...analysis.inference.comparison import ComparedModel
from ...analysis.inference.sandwich import newey_west_lag
from ...analysis.results import FitResults
from ...document.inline import italic
from ...document.language import tr
from ...document.nodes import Block, Table
from ...document.rounding import p_value, proportion, proportion_percent, significant, statistic, whole
from ...text import counted, listing
from ..context import SectionContext
from ..phrasing.estimates import apa_p, without_zero
from ..phrasing.wording import CHI2, R2, F, N, P, S, degrees, headed, model_name, row_noun, with_unit
from .contract import EstimatorWording
from .least_squares_comparison import comparison_blocks, variance_of
from .registry import estimator_wording
from .variation import variation


class LeastSquaresWording(EstimatorWording):
    def weights(self, context: SectionContext) -> str:
        if context.config.weights:
            return tr("The weights were {weights}.", weights=context.names.of_columns(context.config.weights))
        return tr("The weights follow from the error bars.")

    def errors(self, context: SectionContext) -> str:
        return " ".join([*replaced_starts(context), self._errors(context)])

    def _errors(self, context: SectionContext) -> str:
        if subject := context.spec.subject:
            return _by_subject(context, subject.label, sum(each.summary.subjects for each in context.fitted))
        kind, lags = context.standard_errors, sorted({newey_west_lag(each.fit.n) for each in context.fitted})
        how = {
            "classical": "were estimated from the residuals",
            "rescaled": "were rescaled by the observed scatter",
            "known": "follow from the stated uncertainties, without rescaling",
            "hac": f"are Newey–West (Bartlett weights, lag {listing(lags, 'or')})",
        }.get(kind, f"are heteroscedasticity-consistent ({kind.upper()})")
        distribution = "the normal distribution" if kind == "known" else f"Student’s {italic('t')}"
        if any(each.is_profiled for result in context.fitted for each in result.parameters):
            criterion = CHI2 if kind == "known" else F
            return (
                f"Standard errors {how}, with the curve linearised at the estimates, as it is for bands and for tests "
                f"of a parameter. The parameters’ {context.level} intervals are profile ({criterion}) intervals."
            )
        linearised = "" if _is_linear(context) else " with the curve linearised at the estimates"
        return f"Standard errors {how}, and {context.level} intervals use {distribution}{linearised}."

    def assumptions(self, context: SectionContext) -> str:
        errors = ["roughly normal"] if context.standard_errors == "hac" else ["independent", "roughly normal"]
        if subject := context.spec.subject:
            errors[0] = f"independent from one {subject.label} to another"
        elif context.standard_errors == "known":
            errors.append("of the stated size")
        elif not context.has_sandwich_cov:
            errors.append("of variance inverse to the weights" if context.is_weighted else "of equal variance")
        is_taken_as_exact = not (all(each.levels for each in context.spec.predictors) or context.frame.has_x_errors)
        exact = f", that error in {context.predictors} is negligible," if is_taken_as_exact else ""
        return (
            f"The analysis assumes that the {context.noun} has the right form{exact} and that the errors are "
            f"{listing(errors)}. A fit shows association, not cause."
        )

    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        fit, found, noun, rows = result.fit, result.summary, context.noun, f"{row_noun(context.frame)}s"
        if fit.frame.errors:
            yield (
                f"Against the error bars, the scatter gives {CHI2} = {statistic(found.rss)} on "
                f"{counted(fit.df, 'degree')} of freedom."
            )
        elif fit.is_exact:
            yield (
                f"The {rows} fit the {noun} exactly, so there is no scatter from which to estimate an uncertainty, "
                "and the tests are undefined."
            )
        else:
            spread = f"{rows} scatter about it by {S} = {with_unit(significant(found.s, 3), context.y.unit)}"
            share = (
                f"The {noun} accounts for {proportion_percent(found.r_squared)} of the "
                f"{'weighted ' if context.is_weighted else ''}variation in {context.y.label} ({R2})"
            )
            has_share = fit.model.has_intercept and math.isfinite(found.r_squared)
            if fit.weights is None:
                yield f"{share}, and the {spread}." if has_share else f"The {spread}."
            elif has_share:
                yield f"{share}."

    def goodness(self, context: SectionContext) -> Table:
        def rows(result: FitResults) -> Iterator[list[str]]:
            found = result.summary
            yield [
                whole(found.n),
                whole(found.df),
                significant(found.s, 3),
                proportion(found.r_squared),
                proportion(found.adj_r_squared),
                *([statistic(found.f), p_value(found.f_p_value)] if _is_linear(context) else ["", ""]),
                *(
                    [statistic(found.chi_square), p_value(found.chi_square_p_value)]
                    if context.frame.errors
                    else ["", ""]
                ),
            ]

        meaning = "the standard deviation about the fit"
        if context.is_weighted:
            meaning = "the scatter in error bars" if context.frame.errors else "the scatter of a row of weight 1"
        test = (
            f"; {F} tests it against {'a constant' if context.has_intercept else 'zero'}" if _is_linear(context) else ""
        )
        scatter = headed(S, "" if context.is_weighted else context.y.unit)
        r_squared = f"Uncentred {R2}" if context.is_through_zero else R2
        header = [N, "df", scatter, r_squared, f"Adjusted {R2}", F, P, CHI2, f"{P} of {CHI2}"]
        table = context.table_of_fits(
            "goodness", f"How well the {context.noun} fits. {S} is {meaning}{test}.", header, rows
        )
        if context.is_through_zero:
            table.add_note(
                f"Without an intercept, {R2} is measured from zero and cannot be compared with the usual one."
            )
        if context.spec.subject and _is_linear(context):
            table.add_note(f"df counts the rows, and serves only {S}; {F} has its own, from the subjects.")
        table.keys -= 1
        return table

    def overall_p_value(self, result: FitResults) -> float:
        return result.summary.f_p_value

    def variation(self, context: SectionContext) -> Iterator[Block]:
        return variation(context)

    def comparison(self, context: SectionContext, models: dict[str | None, list[ComparedModel]]) -> Iterator[Block]:
        """A model that is fitted in another way has none of these measures, and its own wording compares it."""
        wordings = {id(each): estimator_wording(each.fit) for own in models.values() for each in own}
        others = dict.fromkeys(each for each in wordings.values() if not isinstance(each, LeastSquaresWording))
        alike = {group: [each for each in own if wordings[id(each)] not in others] for group, own in models.items()}
        if any(len(own) > 1 for own in alike.values()):
            yield from comparison_blocks(context, alike)
        for wording in others:
            yield from wording.comparison(context, models)

    def comparison_title(self, model: ComparedModel) -> str:
        return f"{model_name(model)}: s² = {variance_of(model)}"

    def apa_overall(self, result: FitResults) -> Iterator[str]:
        fit, found = result.fit, result.summary
        if math.isfinite(found.f):
            df = degrees((fit.p - fit.model.has_intercept, found.f_df or fit.test_df))
            name = f"uncentred {R2}" if fit.model.is_through_zero else R2
            yield (
                f"{name} = {without_zero(proportion(found.r_squared, 2))}, "
                f"{F}({df}) = {statistic(found.f)}, {apa_p(found.f_p_value)}"
            )

    def residual_label(self, context: SectionContext) -> str:
        if not context.is_weighted:
            return super().residual_label(context)
        return "Residual in error bars" if context.frame.errors else "Weighted residual"


def _by_subject(context: SectionContext, label: str, count: int) -> str:
    linearised = "" if _is_linear(context) else ", with the curve linearised at the estimates"
    has_joint_tests = _is_linear(context) or context.analysis.group_tests or context.config.compare
    return (
        f"Standard errors are cluster-robust (CR2), by {label} ({count:,} subjects){linearised}. The {context.level} "
        f"intervals and the tests use Student’s {italic('t')}, with Bell and McCaffrey’s degrees of freedom for each "
        f"estimate{f'; {F} tests use Hotelling’s approximation' if has_joint_tests else ''}."
    )


def replaced_starts(context: SectionContext) -> Iterator[str]:
    fits = [("the main model" if context.config.compare else "", each.group, each.fit) for each in context.fitted]
    fits += [
        (each.name, group, each.fit) for group, own in context.analysis.comparisons.items() for each in own.models[1:]
    ]
    failed = [" in ".join(filter(None, [name, group])) for name, group, fit in fits if fit.is_start_replaced]
    if failed:
        opening = f"For {listing(failed, most=6)}, the" if any(failed) else "The"
        yield (
            f"{opening} fit from the stated start failed, so that start was not used; the fit began from the best "
            "values that a seeded search found."
        )


def _is_linear(context: SectionContext) -> bool:
    return context.config.model.type == "linear"
