"""Word a least-squares fit, of a linear model or a curve, with or without error bars in x."""

import math
from collections.abc import Iterator

from ...analysis.inference.sandwich import newey_west_lag
from ...analysis.results import ComparedModel, Comparison, FitResults
from ...document.inline import no_break
from ...document.language import all_of, one_of, sentences, tr, tr_noop, trn
from ...document.nodes import Block, Table
from ...document.rounding import p_value, proportion, proportion_percent, significant, statistic, whole
from ..context import EstimatorWording, SectionContext
from ..phrasing.estimates import apa_p, chi_square_of, without_zero
from ..phrasing.wording import CHI2, R2, S2, F, N, S, degrees, headed, model_name, owned, with_unit
from .compared import ModelsByGroup, goodness_table, least_squares_comparison, null_heading, variance_of
from .variation import variation

MAX_SHARE_WORDED = 0.999  # above it, a share of the variation says less than R² does
_ERRORS = {
    "classical": tr_noop("Standard errors were estimated from the residuals."),
    "rescaled": tr_noop("Standard errors were rescaled by the observed scatter."),
    "known": tr_noop("Standard errors follow from the stated uncertainties, without rescaling."),
    "welch": tr_noop(
        "Standard errors are Welch’s, from each level’s own scatter, with Satterthwaite’s degrees of freedom."
    ),
    "hac": tr_noop("Standard errors are Newey–West (Bartlett weights, lag {lags})."),
    "sandwich": tr_noop("Standard errors are heteroscedasticity-consistent ({kind})."),
}
_ASSUMED = {
    "equal": tr_noop("The analysis assumes the right model, and independent, roughly normal errors of equal variance."),
    "known": tr_noop(
        "The analysis assumes the right model, and independent, roughly normal errors of the stated size."
    ),
    "bars": tr_noop(
        "The analysis assumes the right model, and independent, roughly normal errors in proportion to the error bars."
    ),
    "weighted": tr_noop(
        "The analysis assumes the right model, and independent, roughly normal errors with variances inverse to the "
        "weights."
    ),
    "sandwich": tr_noop("The analysis assumes the right model, and independent, roughly normal errors."),
    "hac": tr_noop("The analysis assumes the right model, and roughly normal errors."),
    "subjects": tr_noop(
        "The analysis assumes the right model, and roughly normal errors that are independent from one {subject} to "
        "another."
    ),
}


class LeastSquaresWording(EstimatorWording):
    sections = {"variation": variation}
    is_taught = True

    def method(self, context: SectionContext, size: str) -> str:
        if context.frame.has_x_errors:
            return _with_errors_in_x(context, size)
        if is_ordinary(context) and not context.spec.predictors:
            return tr(
                "The mean of {y} ({size}) has *s*/√*n* as its standard error, and a {level} interval from "
                "Student’s *t*.",
                y=context.y.label,
                size=size,
                level=context.level,
            )
        if is_ordinary(context):
            return tr(
                "The fit was by ordinary least squares ({size}), with standard errors from the residuals and {level} "
                "intervals from Student’s *t*.",
                size=size,
                level=context.level,
            )
        if not context.is_weighted:
            return (
                tr("The fit was by ordinary least squares ({size}).", size=size)
                if context.is_linear
                else tr("The fit was by nonlinear least squares ({size}).", size=size)
            )
        return sentences(
            tr("The fit was by weighted least squares ({size}).", size=size)
            if context.is_linear
            else tr("The fit was by weighted nonlinear least squares ({size}).", size=size),
            tr("The weights were {weights}.", weights=context.names.of_columns(context.config.weights))
            if context.config.weights
            else tr("The weights follow from the error bars."),
        )

    def errors(self, context: SectionContext) -> str:
        if is_ordinary(context):  # `method` says it all in one sentence
            return ""
        return sentences(replaced_starts(context), *(errors_by_subject if context.spec.subject else _errors)(context))

    def assumptions(self, context: SectionContext) -> str:
        subject = context.spec.subject
        assumed = tr(_ASSUMED[_assumed(context)], subject=subject and subject.label)
        if not (context.is_textbook and context.spec.predictors):
            return assumed
        numeric = all_of((each.label for each in context.spec.predictors if not each.levels), most=5)
        is_taken_as_exact = numeric and not context.frame.has_x_errors
        exact = tr("Error in {x} is taken to be negligible.", x=numeric) if is_taken_as_exact else ""
        return sentences(assumed, exact, tr("A fit shows association, not cause."))

    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        fit, found = result.fit, result.summary
        if fit.frame.errors:
            yield from chi_square_of(result)
            return
        if not context.spec.predictors and fit.weights is None:
            yield from [
                tr("The readings are all equal, so they give no uncertainty. State the instrument’s.")
            ] * fit.is_exact
            return
        if fit.is_exact:
            yield tr("The points lie exactly on the fit, so no scatter is left to give an uncertainty or a test.")
            return
        if fit.covariance.kind == "welch" or (fit.covariance.subjects and context.is_answered):
            return  # the pooled scatter plays no part in the errors
        if fit.weights is None:
            scatter = with_unit(significant(found.s, 3), context.y.unit)
            yield tr("The residual standard deviation is *s* = {scatter}.", scatter=scatter)
        elif weights := context.config.weights:
            yield tr("The points are weighted by {weights}.", weights=context.names.of_columns(weights))
        if not (fit.model.has_intercept and math.isfinite(found.r_squared)):
            return
        if fit.weights is not None:
            yield tr("The weighted *R*² is {value}.", value=proportion(found.r_squared))
        elif context.is_textbook and 0 <= found.r_squared < MAX_SHARE_WORDED:
            share = proportion_percent(found.r_squared)
            yield tr("The fit accounts for {share} of the variation in {y} (*R*²).", share=share, y=context.y.label)
        else:
            yield tr("*R*² is {value}.", value=proportion(found.r_squared))

    def goodness(self, context: SectionContext) -> Table:
        has_bars = bool(context.frame.errors)
        # A line's F is only its slope's t again.
        has_f = context.is_linear and (context.is_textbook or not (context.is_measurement or context.is_line))
        has_r_squared, is_mean = context.is_textbook or not has_bars, not context.spec.predictors
        has_f = has_f and not is_mean

        def rows(result: FitResults) -> Iterator[list[str]]:
            found = result.summary
            chi_square = found.chi_square if has_bars else math.nan
            ratio = statistic(chi_square / found.df if found.df else math.nan)
            yield [
                whole(found.n),
                whole(found.df),
                *(
                    [significant(found.s, 3), "" if is_mean else proportion(found.r_squared)]
                    if has_r_squared
                    else ["", ""]
                ),
                proportion(found.adj_r_squared) if (context.is_textbook or has_f) and not is_mean else "",
                *([statistic(found.f), p_value(found.f_p_value)] if has_f else ["", ""]),
                *([statistic(chi_square), ratio, p_value(found.chi_square_p_value)] if has_bars else ["", "", ""]),
            ]

        header = [
            *(N, tr("df"), headed(S, "" if context.is_weighted else context.y.unit)),
            *(tr("Uncentred *R*²") if context.is_through_zero else R2, tr("Adjusted *R*²"), F, null_heading(context)),
            *(CHI2, tr("*χ*²/df"), tr("*p* of *χ*²")),
        ]
        remarks = [tr("Goodness of fit."), _meaning_of_s(context) if has_r_squared else ""]
        if has_bars:
            remarks.append(tr("*χ*²/df is near 1 if the scatter agrees with the error bars."))
        table = goodness_table(context, header, rows, sentences(*remarks))
        if context.is_through_zero and has_r_squared:
            table.add_note(
                tr("Without an intercept, *R*² is measured from zero and cannot be compared with the usual one.")
            )
        if context.spec.subject and has_f:
            table.add_note(tr("df counts the points, and serves only *s*; *F* has its own, from the subjects."))
        return table

    def comparison(self, context: SectionContext, models: ModelsByGroup) -> Iterator[Block]:
        alike = {
            group: [each for each in compared if each.fit.estimator.name == "least_squares"]
            for group, compared in models.items()
        }
        if any(len(each) > 1 for each in alike.values()):
            yield from least_squares_comparison(context, alike)

    def comparison_title(self, model: ComparedModel) -> str:
        measure = tr("*χ*²/df") if model.fit.frame.errors else S2
        return owned(model_name(model), f"{measure} = {variance_of(model)}")

    def apa_overall(self, result: FitResults) -> Iterator[str]:
        fit, found = result.fit, result.summary
        if math.isfinite(found.f):
            df = degrees((fit.p - fit.model.has_intercept, found.f_df or fit.covariance.max_df))
            name = tr("uncentred *R*²") if fit.model.is_through_zero else R2
            yield (
                f"{name} = {without_zero(proportion(found.r_squared, 2))}, "
                f"{F}({no_break(df)}) = {statistic(found.f)}, {apa_p(found.f_p_value)}"
            )


WORDING = LeastSquaresWording()


def is_ordinary(context: SectionContext) -> bool:
    """Tell whether the fit is ordinary least squares, with its classical errors."""
    is_linear = context.is_linear and context.wording.is_taught
    return is_linear and context.covariance.kind == "classical" and not context.is_weighted


def _with_errors_in_x(context: SectionContext, size: str) -> str:
    labels = [each.label for each in context.named_predictors]
    names = all_of([*labels, context.y.label] if any(bars.y.any() for bars in context.frame.errors) else labels)
    if context.is_line:
        return tr(
            "The fit was by York’s method, allowing for the uncertainties in {names} ({size}).", size=size, names=names
        )
    return tr(
        "The fit was by orthogonal distance regression, allowing for the uncertainties in {names} ({size}).",
        size=size,
        names=names,
    )


def _meaning_of_s(context: SectionContext) -> str:
    if context.frame.errors:
        return tr("*s* is the scatter in units of the error bars.")
    if context.is_weighted:
        return tr("*s* is the scatter of a point of weight 1.")
    return tr("*s* is the standard deviation about the fit.")


def _assumed(context: SectionContext) -> str:
    if context.spec.subject:
        return "subjects"
    if context.covariance.kind in ("hac", "known"):
        return context.covariance.kind
    if context.covariance.is_sandwich:
        return "sandwich"
    return "bars" if context.frame.errors else "weighted" if context.is_weighted else "equal"


def _errors(context: SectionContext) -> Iterator[str]:
    kind, lags = context.covariance.kind, sorted({newey_west_lag(each.fit.n) for each in context.fitted})
    yield tr(_ERRORS.get(kind, _ERRORS["sandwich"]), kind=kind.upper(), lags=one_of(map(whole, lags)))
    if any(each.is_profiled for result in context.fitted for each in result.parameters):
        yield tr("These errors, and the bands, take the model as linear near the estimates.")
        criterion = CHI2 if kind == "known" else F
        yield tr(
            "The parameters’ {level} intervals are profile ({criterion}) intervals.",
            level=context.level,
            criterion=criterion,
        )
        return
    if kind == "known":
        yield tr("The {level} intervals use the normal distribution.", level=context.level)
    else:
        yield tr("The {level} intervals use Student’s *t*.", level=context.level)
    if not context.is_linear:
        yield tr("These errors and intervals take the model as linear near the estimates.")


def errors_by_subject(context: SectionContext) -> Iterator[str]:
    assert context.spec.subject
    yield trn(
        "Standard errors are cluster-robust (CR2), by {subject} ({count} subject).",
        "Standard errors are cluster-robust (CR2), by {subject} ({count} subjects).",
        sum(each.summary.subjects for each in context.fitted),
        subject=context.spec.subject.label,
    )
    yield tr(
        "The {level} intervals and the tests use Student’s *t*, with Bell and McCaffrey’s degrees of freedom for each "
        "estimate.",
        level=context.level,
    )
    if not context.is_linear:
        yield tr("These errors and intervals take the model as linear near the estimates.")
    has_joint_test = any(row.df > 1 for each in context.results for row in each.anova) or not context.is_answered
    if (context.is_linear and has_joint_test) or context.part.group_tests or context.config.compare:
        yield tr("*F* tests use Hotelling’s approximation.")


def replaced_starts(context: SectionContext) -> str:
    """Say which fits began from searched values because the config's `start` failed, if any did."""
    fits = [(tr("Main model") if context.config.compare else "", each.group, each.fit) for each in context.fitted]
    fits += [
        (model_name(each), group, each.fit)
        for group, comparison in context.part.records(Comparison).items()
        for each in comparison.models[1:]
    ]
    failed = [headed(name, group) if name else group or "" for name, group, fit in fits if fit.is_start_replaced]
    if any(failed):
        return tr(
            "For {fits}, the stated start failed and was not used; the fit began from the best values that "
            "a search found.",
            fits=all_of(failed, most=6),
        )
    if failed:
        return tr("The stated start failed and was not used; the fit began from the best values that a search found.")
    return ""
