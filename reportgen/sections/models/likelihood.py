"""Word a maximum-likelihood fit of counts or proportions."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...analysis.results import ComparedModel, FitResults
from ...arrays import Floats
from ...document.catalogue import tr_noop
from ...document.inline import italic
from ...document.language import sentences, tr
from ...document.nodes import Block, Paragraph, Table
from ...document.rounding import at_place, p_value, significant, statistic, whole
from ..context import EstimatorWording, SectionContext
from ..phrasing.estimates import apa_p
from ..phrasing.wording import N, degrees, model_name, symbol_of
from .compared import ModelsByGroup, goodness_table, lowest_aic, nested_table, null_heading, quoted_names, same_points
from .least_squares import errors_by_subject, replaced_starts


class _FamilyWords(NamedTuple):
    name: str
    method: str
    assumption: str


# The key is the family, and whether the errors are rescaled by the dispersion.
_WORDS = {
    ("poisson", False): _FamilyWords(
        tr_noop("Poisson model"),
        tr_noop("The fit was by Poisson maximum likelihood ({size})."),
        tr_noop("The analysis assumes the right model, and independent Poisson counts."),
    ),
    ("poisson", True): _FamilyWords(
        tr_noop("quasi-Poisson model"),
        tr_noop("The fit was by Poisson quasi-likelihood ({size})."),
        tr_noop(
            "The analysis assumes the right model, and independent counts with a fixed multiple of "
            "the Poisson variance."
        ),
    ),
    **dict.fromkeys(
        [("negative_binomial", False), ("negative_binomial", True)],
        _FamilyWords(
            tr_noop("negative binomial model"),
            tr_noop("The fit was by negative binomial maximum likelihood ({size}); the errors take *θ* as known."),
            tr_noop("The analysis assumes the right model, and independent counts with a variance of *μ* + *μ*²/*θ*."),
        ),
    ),
    ("binomial", False): _FamilyWords(
        tr_noop("binomial model"),
        tr_noop("The fit was by binomial maximum likelihood ({size})."),
        tr_noop("The analysis assumes the right model, and independent binomial outcomes."),
    ),
    ("binomial", True): _FamilyWords(
        tr_noop("quasi-binomial model"),
        tr_noop("The fit was by binomial quasi-likelihood ({size})."),
        tr_noop(
            "The analysis assumes the right model, and independent counts with a fixed multiple of "
            "the binomial variance."
        ),
    ),
}


class LikelihoodWording(EstimatorWording):
    def method(self, context: SectionContext, size: str) -> str:
        counted, link = context.spec.counted, _link_name(context)
        assert counted
        how = tr(_words(context).method, size=size)
        link = (
            tr("The link function was {link}.", link=link or "identity")
            if context.is_linear and context.spec.predictors
            else ""
        )
        if counted.size and counted.is_bounded:
            return sentences(how, link, tr("Each count was taken as out of {size}.", size=counted.size.label))
        if counted.size:
            return sentences(how, link, tr("The exposure was {size}.", size=counted.size.label))
        if counted.outcomes and counted.count.levels:
            return sentences(how, link, tr("The event was “{event}”.", event=counted.outcomes[1]))
        return sentences(how, link)

    def errors(self, context: SectionContext) -> str:
        if context.covariance.subjects:
            return sentences(replaced_starts(context), *errors_by_subject(context))
        is_profiled = any(each.is_profiled for result in context.fitted for each in result.parameters)
        return sentences(
            replaced_starts(context),
            tr("Standard errors are from the expected information, scaled by Pearson’s *χ*²/df.")
            if _is_quasi(context)
            else tr("Standard errors are from the expected information."),
            tr("Bands and any tests of a parameter follow from them.")
            if not _link_name(context)
            else tr("Bands and any tests of a parameter follow from them, on the scale of the link function."),
            tr("The parameters’ {level} intervals are profile-likelihood intervals.", level=context.level)
            if is_profiled
            else tr("The parameters’ {level} intervals are Wald intervals.", level=context.level),
        )

    def assumptions(self, context: SectionContext) -> str:
        assumed = tr(_words(context).assumption)
        if subject := context.spec.subject:
            assumed = tr(
                "The analysis assumes the right model, and that one {subject} is independent of another.",
                subject=subject.label,
            )
        return sentences(assumed, tr("A fit shows association, not cause.") if context.is_textbook else "")

    def meaning(self, context: SectionContext) -> Iterator[str]:
        counted = context.spec.counted
        assert counted
        fields = {"counts": counted.count.label, "size": counted.size and counted.size.label, "y": context.y.label}
        if context.frame.bins:
            yield tr("The fit takes {counts}, the number of events in a bin, as a Poisson count.", **fields)
        elif counted.outcomes:
            tally = {
                "events": whole(np.sum(context.frame.y * _tallies(context))),
                "total": whole(context.frame.observations),
            }
            if counted.count.levels:
                other, event = counted.outcomes
                yield tr(
                    "The event is “{event}” ({events} of {total} cases), as against “{other}”.",
                    event=event,
                    other=other,
                    **tally,
                )
            else:
                yield tr("The event occurs in {events} of {total} cases.", **tally)
        elif counted.is_bounded:
            yield tr("The fit takes {counts} as a binomial count out of {size}, so {y} is a probability.", **fields)
        elif context.family and context.family.theta:
            yield tr(
                "The fit takes {counts} as a negative binomial count, which may scatter more than by chance.", **fields
            )
            yield from [tr("The exposure was {size}.", **fields)] * bool(counted.size)
        elif counted.size:
            yield tr("The fit takes {counts} as a Poisson count in an exposure of {size}, so {y} is a rate.", **fields)
        else:
            yield tr("The fit takes {counts} as a Poisson count.", **fields)

    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if theta := result.summary.theta:
            yield (
                tr("The variance is *μ* + *μ*²/*θ*, with *θ* = {theta}.", theta=significant(theta, 3))
                if math.isfinite(theta)
                else tr("These counts scatter no more than by chance, so the fit is Poisson’s.")
            )
        if _is_quasi(context):
            factor = significant(math.sqrt(result.fit.dispersion), 3)
            yield tr("The standard errors are multiplied by {factor}, to match the scatter.", factor=factor)

    def goodness(self, context: SectionContext) -> Table:
        def rows(result: FitResults) -> Iterator[list[str]]:
            found = result.summary
            has_null = not math.isnan(found.null_p_value)
            null = [_deviance(found.null_deviance), p_value(found.null_p_value)] if has_null else ["", ""]
            last = (
                [significant(found.dispersion, 3), ""]
                if _is_quasi(context)
                else ["", at_place(found.aic, -1) if math.isfinite(found.aic) else ""]
            )
            theta = "" if not found.theta else significant(found.theta, 3) if math.isfinite(found.theta) else "∞"
            yield [whole(found.n), whole(found.df), _deviance(found.deviance), *null, theta, *last]

        remarks = [tr("Goodness of fit."), tr("The deviance measures the misfit.")]
        header = [
            N,
            tr("df"),
            tr("Deviance"),
            tr("Null deviance"),
            null_heading(context),
            italic("θ"),
            tr("Dispersion"),
            "AIC",
        ]
        return goodness_table(context, header, rows, sentences(*remarks))

    def comparison(self, context: SectionContext, models: ModelsByGroup) -> Iterator[Block]:
        def row(model: ComparedModel) -> list[str]:
            criteria = (model.summary.aic, model.summary.bic)
            cells = [at_place(value, -1) if model.is_like_main and math.isfinite(value) else "" for value in criteria]
            return [model_name(model), whole(model.fit.p), _deviance(model.summary.deviance), *cells]

        if None in models:
            yield Paragraph(sentences(same_points(context, models[None][0].fit.n), lowest_aic(models[None])))
        caption = tr("The models compared. Lower is better.")
        header = [tr("Model"), tr("Parameters"), tr("Deviance"), "AIC", "BIC"]
        table = context.table_of("comparison", caption, header, {group: map(row, models[group]) for group in models})
        if unlike := quoted_names(each for compared in models.values() for each in compared if not each.is_like_main):
            table.add_note(tr("The counts differ in {models}, so the deviances cannot be compared.", models=unlike))
        yield table
        if (nested := nested_table(context, models)).rows:
            nested.caption = sentences(nested.caption, tr("Each test is of the fall in deviance."))
            yield nested

    def comparison_title(self, model: ComparedModel) -> str:
        return tr("{model}: deviance {deviance}", model=model_name(model), deviance=_deviance(model.summary.deviance))

    def apa_overall(self, result: FitResults) -> Iterator[str]:
        if test := result.fit.estimator.null_test(result.fit):
            yield f"{symbol_of(test)}({degrees(test.df)}) = {statistic(test.statistic)}, {apa_p(test.p_value)}"

    def qualifiers(self, context: SectionContext) -> list[str]:
        family, link = tr(_words(context).name), _link_name(context)
        return [family, tr("{link} link", link=link)] if link else [family]


WORDING = LikelihoodWording()


def _tallies(context: SectionContext) -> Floats | float:
    return 1.0 if context.frame.sizes is None else context.frame.sizes


def _words(context: SectionContext) -> _FamilyWords:
    assert context.family
    return _WORDS[context.family.name, _is_quasi(context)]


def _link_name(context: SectionContext) -> str:
    link = context.results[0].fit.model.link
    return link.name if link else ""


def _is_quasi(context: SectionContext) -> bool:
    return context.covariance.kind == "rescaled"


def _deviance(value: float) -> str:
    return at_place(value, -2)
