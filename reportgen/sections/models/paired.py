"""Word a Deming or Passing–Bablok comparison of two measurement methods, and what its checks found."""

from collections.abc import Iterator

from msgspec import structs

from ...analysis.diagnostics.verdicts import Check
from ...analysis.fit import Fit
from ...analysis.models.paired import PairedFit, paired
from ...analysis.models.pairs.differences import Agreement
from ...analysis.models.pairs.passing_bablok import MAX_RESAMPLED, RESAMPLES
from ...analysis.results import ComparedModel, FitResults
from ...document.charts import Axis, Chart, Line, Mark, Panel, Rule
from ...document.language import clauses, sentences, tr, tr_noop, trn
from ...document.nodes import Block, Figure, Table
from ...document.rounding import as_given, p_value, percent, proportion, significant, statistic, whole
from ...document.typography import named
from ..agreement import COVERED, bland_altman, limits_sentence, lines_explained
from ..context import EstimatorWording, SectionContext
from ..phrasing.marks import crowding, point_marks
from ..phrasing.wording import N, R, model_name, owned, p_is, rows_named
from .compared import ModelsByGroup, goodness_table
from .paired_line import verdict

MAX_GROUPS_JUDGED = 8
_NAMES = {
    "deming": tr_noop("Deming regression"),
    "weighted_deming": tr_noop("Weighted Deming regression"),
    "passing_bablok": tr_noop("Passing–Bablok regression"),
}
_COMPARED = {
    "deming": tr_noop("The methods are compared by Deming regression, with {x} as the reference."),
    "weighted_deming": tr_noop("The methods are compared by weighted Deming regression, with {x} as the reference."),
    "passing_bablok": tr_noop("The methods are compared by Passing–Bablok regression, with {x} as the reference."),
}
_ERRORS = {
    "deming": tr_noop("Each method’s errors are taken to have the same scatter at all levels, in the stated ratio."),
    "weighted_deming": tr_noop(
        "Each method’s errors are taken to have a scatter in proportion to the level, in the stated ratio."
    ),
    "passing_bablok": tr_noop(
        "Both methods’ errors are taken to have distributions of one shape, with scatter in the ratio of the slope."
    ),
}
_LIMITS = {
    "drifting": tr_noop(
        "The difference changes with the level ({p}), so one pair of limits does not hold across the range. Go "
        "by the line’s bias at each level."
    ),
    "fanning": tr_noop(
        "The scatter of the differences changes with the level ({p}), so the limits are too wide in one part of "
        "the range and too narrow in another. This does not affect the line."
    ),
    "not_normal": tr_noop(
        "The differences are not normally distributed ({p}), so the limits may not hold {share} of them."
    ),
    "absolute": tr_noop("The differences are much alike at all levels."),
    "percent": tr_noop("In percent, the differences are much alike at all levels."),
}
_RANGE = {
    "wide": tr_noop("The range is wide beside the scatter ({r})."),
    "wide_without_outliers": tr_noop("The range is wide beside the scatter ({r} without the outliers)."),
    "narrow": tr_noop(
        "The range is narrow beside the scatter ({r}), so the slope rests on what is assumed of each method’s "
        "errors. Add samples at low and high levels, or go by the mean difference."
    ),
    "unrelated": tr_noop(
        "The methods hardly rise together ({r}). The range may be far too narrow, or the results wrongly paired."
    ),
    "opposed": tr_noop("One method falls as the other rises ({r}). Check that both columns measure the same thing."),
}
# The key is whether the fit is weighted, and whether the scatter grows (None if it is as the fit assumes).
_SCATTER = {
    (False, None): tr_noop("No clear trend in the scatter with the level ({p})."),
    (True, None): tr_noop("The scatter is in step with the level, as the weights assume ({p})."),
    (False, True): tr_noop("The scatter grows with the level, though this fit takes it as constant ({p})."),
    (False, False): tr_noop("The scatter shrinks as the level rises, though this fit takes it as constant ({p})."),
    (True, True): tr_noop(
        "The scatter grows faster than the level, though the weights take it as a fixed share of it ({p})."
    ),
    (True, False): tr_noop(
        "The scatter grows more slowly than the level, though the weights take it as a fixed share of it ({p})."
    ),
}


def _diagnostics(context: SectionContext) -> Iterator[Block]:
    if all(each.fit.is_exact for each in context.fitted):
        return
    marks: list[Mark] = [Rule(0, ink="faint")]
    for ink, result in enumerate(context.results):
        fit = result.fit
        sizes = fit.weighted_residuals(slice(None)) * (1 if fit.weights is None else 100)
        points = context.plots.points_of(fit.frame.y - fit.residuals / 2, sizes)
        marks += point_marks(points, ink if context.is_grouped else "data", str(result.group or ""), small=True)
    unit = str(context.y.unit)
    vertical = Axis(tr("Residual"), unit=unit if _any_fit(context).weights is None else "%")
    panel = Panel(Axis(tr("Mean of measured and fitted values"), unit=unit), vertical, marks)
    caption = tr(
        "Each point’s height above the line, against the mean of its measured and fitted values. A bend means that "
        "no straight line relates the methods."
    )
    yield Figure("diagnostics", caption + crowding(marks), Chart([panel], 125, width=0.7))


class PairedWording(EstimatorWording):
    sections = {"residuals": _diagnostics, "prediction": lambda context: ()}  # predictions are given with the bias
    has_strip = False  # the Bland–Altman plot serves instead
    lists_other_methods = True

    def method(self, context: SectionContext, size: str) -> str:
        fit = _any_fit(context)
        if fit.ranked:
            return tr("The line was found by Passing–Bablok regression, as defined in 1983 ({size}).", size=size)
        how = (
            tr("The line was found by Deming regression ({size}).", size=size)
            if fit.weights is None
            else tr(
                "The line was found by weighted Deming regression, with Linnet’s iterated weights ({size}).", size=size
            )
        )
        ratio = tr(
            "The ratio of error variances, {x} to {y}, was taken as {ratio}.",
            x=context.predictors,
            y=context.y.label,
            ratio=as_given(fit.ratio),
        )
        return sentences(how, ratio)

    def errors(self, context: SectionContext) -> str:
        return sentences(*_errors(context))

    def assumptions(self, context: SectionContext) -> str:
        return sentences(
            tr("The analysis assumes independent samples, and a straight line between the methods."),
            tr(_ERRORS[context.config.model.method]),
            tr(
                "Whether a bias is acceptable depends on the allowable error for the measurement, and not on whether "
                "it can be detected."
            ),
        )

    def qualifiers(self, context: SectionContext) -> list[str]:
        fit = _any_fit(context)
        name = _name(fit) if fit.weights is None else tr("weighted Deming regression")
        return [name] if fit.ranked else [name, tr("error ratio {ratio}", ratio=as_given(fit.ratio))]

    def meaning(self, context: SectionContext) -> Iterator[str]:
        yield tr(_COMPARED[context.config.model.method], x=context.predictors)
        if context.is_grouped and context.config.derived:  # derived values displace the verdicts from the answer
            yield from (f"{owned(each.group, verdict(each))}." for each in context.results[:MAX_GROUPS_JUDGED])
        if context.frame.replicates is not None:
            yield tr("The limits of agreement are those of means; single results would differ more.")

    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if result.fit.is_exact:
            yield tr("The points lie exactly on the fit, so no scatter is left to give an uncertainty or a test.")
        elif agreement := paired(result.fit).agreement:
            yield limits_sentence(context, agreement)

    def finding(self, context: SectionContext, result: FitResults, check: Check) -> str:
        fit, is_concern = paired(result.fit), check.is_concern
        p = p_is(check.test.p_value) if check.test else ""
        match check.name:
            case "linearity":
                tests = [tr("cusum {p}", p=p_is(fit.cusum.p_value))] if fit.cusum else []
                evidence = clauses(tests if check.basis == "cusum" else [*tests, tr("curvature {p}", p=p)])
                if is_concern:
                    return tr(
                        "The points bend away from the line ({evidence}). Compare the methods over a narrower range.",
                        evidence=evidence,
                    )
                if check.basis != "negligible":
                    return tr("No clear departure from a straight line ({evidence}).", evidence=evidence)
            case "equal_variance" if check.test and check.basis != "negligible":
                return tr(_SCATTER[fit.weights is not None, check.test.statistic > 0 if is_concern else None], p=p)
            case "outliers":
                return _outliers(result, check) if is_concern else tr("No pair stands clearly apart.")
            case "range":
                return tr(_RANGE[check.basis], r=f"{R} = {proportion(check.size)}")
            case "agreement" if fit.agreement:
                return tr(_LIMITS[check.basis or fit.agreement.scale], p=p, share=percent(COVERED))
            case "ties" if check.basis == "pulled":
                untied = context.cells(structs.replace(result.parameters[1], estimate=check.size))[0]
                return tr(
                    "Rounding ties many results, which pulls the slope: with the ties broken at random it is {slope}. "
                    "Use results with more digits, or a Deming fit.",
                    slope=untied,
                )
            case "ties" if is_concern:
                return tr(
                    "The results are rounded so coarsely that the slope sticks at one value, and its interval has no "
                    "width. Use results with more digits, or a Deming fit."
                )
            case "ties":
                return tr("Ties among rounded results hardly move the slope.")
            case "same_units":
                return _units(context, check)
        return ""

    def pictured(self, context: SectionContext, panel: Panel, caption: str) -> tuple[list[Panel], str]:
        if not context.records(Agreement):
            return [panel], caption
        x = context.frame.xs[0]
        ends = [x.min(), x.max()]
        panel.marks.append(Line(ends, ends, True, sets_limits=False))
        caption = sentences(caption, tr("On the dashed line of identity, the methods would agree."))
        if context.is_grouped or not (agreement := paired(context.only.fit).agreement):
            return [panel], caption
        panel.title = tr("(a) The two methods")
        differences = bland_altman(context, context.only, agreement.scale, tr("(b) Bland–Altman plot"))
        return [panel, differences], sentences(
            "(a)", caption, tr("(b) Each pair’s difference against its mean."), lines_explained()
        )

    def goodness(self, context: SectionContext) -> Table:
        def rows(result: FitResults) -> Iterator[list[str]]:
            found = result.summary
            cusum = ["", ""] if found.cusum is None else [statistic(found.cusum), p_value(found.cusum_p_value)]
            yield [whole(found.n), proportion(found.r), *cusum]

        caption = tr(
            "The pairs. Their correlation *r* shows whether the range is wide enough, not whether the methods agree."
        )
        if any(each.summary.cusum is not None for each in context.fitted):
            caption = sentences(caption, tr("A small *p* in the cusum test is evidence against a straight line."))
        return goodness_table(context, [N, R, tr("Largest cusum"), named(tr("*p* of the cusum"), "p")], rows, caption)

    def comparison(self, context: SectionContext, models: ModelsByGroup) -> Iterator[Block]:
        def row(model: ComparedModel) -> list[str]:
            ratio = as_given(model.fit.ratio) if isinstance(model.fit, PairedFit) and not model.fit.ranked else ""
            return [model_name(model), _name(model.fit), ratio, whole(model.fit.n)]

        caption = tr(
            "How each model is fitted. They assume different things of the errors, so no measure of fit ranks them."
        )
        header = [tr("Model"), tr("Method"), tr("Error ratio"), N]
        rows = {group: map(row, models[group]) for group in models}
        yield context.table_of("comparison-methods", caption, header, rows)


WORDING = PairedWording()


def _any_fit(context: SectionContext) -> PairedFit:
    """Return the first group's fit, to read settings that every group shares."""
    return paired(context.results[0].fit)


def _name(fit: Fit) -> str:
    method = fit.config.model.method
    return tr(_NAMES[method]) if method in _NAMES else tr("Errors in one method only")


def _errors(context: SectionContext) -> Iterator[str]:
    fits = [paired(each.fit) for each in context.results]
    if fits[0].ranked:
        yield tr(
            "The {level} intervals of the slope and the intercept come from the ranks of the slopes between pairs. "
            "The line’s other intervals come from a bootstrap of {count} resamples.",
            level=context.level,
            count=whole(RESAMPLES),
        )
        if any(fit.n > MAX_RESAMPLED for fit in fits):
            yield tr(
                "A resample has at most {count} pairs, and its spread is scaled to all.", count=whole(MAX_RESAMPLED)
            )
        if any(fit.is_intercept_resampled for fit in fits):
            yield tr("Where results run below zero, the intercept’s interval is the bootstrap’s too.")
    else:
        yield tr(
            "Standard errors are the jackknife’s, and {level} intervals use Student’s *t* on *n* − 2 degrees of "
            "freedom.",
            level=context.level,
        )
    if fits[0].agreement:
        yield tr("Limits of agreement and their intervals follow Bland and Altman.")


def _outliers(result: FitResults, check: Check) -> str:
    places, count = rows_named(result.fit.frame, check.rows), len(check.rows)
    if paired(result.fit).ranked:
        return trn(
            "One pair lies far from the line: {places}. The line resists that, but the limits of agreement do not.",
            "{count} pairs lie far from the line: {places}. The line resists a few such pairs, but the limits of "
            "agreement do not.",
            count,
            places=places,
        )
    return trn(
        "One pair lies far from the line, and counts in the limits of agreement too: {places}.",
        "{count} pairs lie far from the line, and count in the limits of agreement too: {places}.",
        count,
        places=places,
    )


def _units(context: SectionContext, check: Check) -> str:
    x, y = context.spec.predictors[0], context.y
    if check.basis == "stated":
        return tr(
            "{x} is in {x_unit} and {y} in {y_unit}, so their differences mean nothing. Convert one to the "
            "other’s unit.",
            x=x.label,
            x_unit=x.unit,
            y=y.label,
            y_unit=y.unit,
        )
    if check.basis == "factor":
        return tr(
            "{y} changes {factor} times as fast as {x}. So large a bias suggests different units, or a dilution.",
            y=y.label,
            factor=significant(check.size, 3),
            x=x.label,
        )
    return tr("Nothing suggests that the methods report in different units.")
