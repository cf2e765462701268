"""Maximum likelihood for counts and proportions, in words."""

import math
from collections.abc import Iterator

from ...analysis.inference.comparison import ComparedModel
from ...analysis.models.counts.fit import LikelihoodFit
from ...analysis.models.counts.links import link_name
from ...analysis.models.likelihood import against_null
from ...analysis.plotdata.strips import StripKind
from ...analysis.results import FitResults
from ...document.language import one_of, sentences, tr
from ...document.nodes import Block, Paragraph, Table
from ...document.rounding import at_place, p_value, significant, statistic, whole
from ..context import SectionContext
from ..phrasing.estimates import apa_p
from ..phrasing.wording import N, P, degrees, model_name, symbol_of, test_cells
from .compared import goodness_table, lowest_aic, nested_caption, nested_header, nested_pairs, quoted_names, same_points
from .contract import EstimatorWording, QuantileWords
from .least_squares import replaced_starts


class LikelihoodWording(EstimatorWording):
    panels = (1, 2, 3, 4)
    has_prediction_intervals = False

    def strip_kind(self, context: SectionContext) -> StripKind | None:
        counted = context.spec.counted
        is_yes_or_no = counted and counted.is_bounded and not counted.size
        return None if is_yes_or_no or any(each.is_separated for each in context.results) else "standardised"

    def method(self, context: SectionContext, size: str) -> str:
        keys, counted = context.config.model, context.spec.counted
        assert counted
        how = {
            (True, False): tr("The fit was by Poisson maximum likelihood ({size}).", size=size),
            (True, True): tr("The fit was by Poisson quasi-likelihood ({size}).", size=size),
            (False, False): tr("The fit was by binomial maximum likelihood ({size}).", size=size),
            (False, True): tr("The fit was by binomial quasi-likelihood ({size}).", size=size),
        }[_is_poisson(context), _is_quasi(context)]
        link = tr("The link function was {link}.", link=link_name(keys)) if keys.type == "linear" else ""
        if counted.size and counted.is_bounded:
            return sentences(how, link, tr("Each count was taken as out of {size}.", size=counted.size.label))
        if counted.size:
            return sentences(how, link, tr("The exposure was {size}.", size=counted.size.label))
        if counted.outcomes and counted.count.levels:
            return sentences(how, link, tr("The event was “{event}”.", event=counted.outcomes[1]))
        return sentences(how, link)

    def errors(self, context: SectionContext) -> str:
        is_profiled = any(each.is_profiled for result in context.fitted for each in result.parameters)
        return sentences(
            replaced_starts(context),
            tr("Standard errors are from the expected information, scaled by Pearson’s *χ*²/df.")
            if _is_quasi(context)
            else tr("Standard errors are from the expected information."),
            tr("Bands and any tests of a parameter follow from them.")
            if link_name(context.config.model) == "identity"
            else tr("Bands and any tests of a parameter follow from them, on the scale of the link function."),
            tr("The parameters’ {level} intervals are profile-likelihood intervals.", level=context.level)
            if is_profiled
            else tr("The parameters’ {level} intervals are Wald intervals.", level=context.level),
        )

    def assumptions(self, context: SectionContext) -> str:
        assumed = {
            (True, False): tr("The analysis assumes the right model, and independent Poisson counts."),
            (True, True): tr(
                "The analysis assumes the right model, and independent counts with a fixed multiple of "
                "the Poisson variance."
            ),
            (False, False): tr("The analysis assumes the right model, and independent binomial outcomes."),
            (False, True): tr(
                "The analysis assumes the right model, and independent counts with a fixed multiple of "
                "the binomial variance."
            ),
        }[_is_poisson(context), _is_quasi(context)]
        return sentences(assumed, tr("A fit shows association, not cause.") if context.is_textbook else "")

    def meaning(self, context: SectionContext) -> Iterator[str]:
        counted = context.spec.counted
        assert counted
        fields = {"counts": counted.count.label, "size": counted.size and counted.size.label, "y": context.y.label}
        if counted.outcomes:
            tally = {"events": whole(context.frame.y.sum()), "total": whole(context.frame.size)}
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
        elif counted.size:
            yield tr("The fit takes {counts} as a Poisson count in an exposure of {size}, so {y} is a rate.", **fields)
        else:
            yield tr("The fit takes {counts} as a Poisson count.", **fields)

    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if _is_quasi(context):
            factor = significant(math.sqrt(result.fit.dispersion), 3)
            yield tr("The standard errors are multiplied by {factor}, to match the scatter.", factor=factor)

    def goodness(self, context: SectionContext) -> Table:
        def rows(result: FitResults) -> Iterator[list[str]]:
            found = result.summary
            yield [
                whole(found.n),
                whole(found.df),
                _deviance(found.deviance),
                *(
                    ["", ""]
                    if math.isnan(found.null_deviance)
                    else [_deviance(found.null_deviance), p_value(found.null_p_value)]
                ),
                *([significant(found.dispersion, 3), ""] if _is_quasi(context) else ["", at_place(found.aic, -1)]),
            ]

        remarks = [tr("The deviance measures the misfit.")]
        if not all(math.isnan(each.summary.null_deviance) for each in context.fitted):
            remarks.append(
                tr("The null deviance is that with all coefficients zero, and *p* tests the difference.")
                if context.is_through_zero
                else tr("The null deviance is that of a constant, and *p* tests the difference.")
            )
        header = [N, tr("df"), tr("Deviance"), tr("Null deviance"), P, tr("Dispersion"), "AIC"]
        return goodness_table(context, header, rows, *remarks)

    def comparison(self, context: SectionContext, models: dict[str | None, list[ComparedModel]]) -> Iterator[Block]:
        def fits(own: list[ComparedModel]) -> Iterator[list[str]]:
            for each in own:
                criteria = (each.summary.aic, each.summary.bic)
                cells = [
                    at_place(value, -1) if each.is_like_main and math.isfinite(value) else "" for value in criteria
                ]
                yield [model_name(each), whole(each.fit.p), _deviance(each.summary.deviance), *cells]

        if None in models:
            yield Paragraph(sentences(same_points(context, models[None][0].fit.n), lowest_aic(models[None])))
        caption = tr("The models compared. Lower is better.")
        header = [tr("Model"), tr("Parameters"), tr("Deviance"), "AIC", "BIC"]
        table = context.table_of("comparison", caption, header, {group: fits(own) for group, own in models.items()})
        if unlike := quoted_names(each for own in models.values() for each in own if not each.is_like_main):
            table.add_note(tr("The counts differ in {models}, so the deviances cannot be compared.", models=unlike))
        yield table
        pairs = {group: list(nested_pairs(context, own)) for group, own in models.items()}
        if tests := [test for own in pairs.values() for _, _, test in own]:
            rows = {group: [[*names, *test_cells(test)] for *names, test in own] for group, own in pairs.items()}
            header = [*nested_header(), one_of(dict.fromkeys(map(symbol_of, tests))), tr("df"), P]
            caption = sentences(nested_caption(), tr("Each test is of the fall in deviance."))
            yield context.table_of("nested", caption, header, rows)

    def comparison_title(self, model: ComparedModel) -> str:
        return tr("{model}: deviance {deviance}", model=model_name(model), deviance=_deviance(model.summary.deviance))

    def apa_overall(self, result: FitResults) -> Iterator[str]:
        assert isinstance(result.fit, LikelihoodFit)
        if test := against_null(result.fit):
            yield f"{symbol_of(test)}({degrees(test.df)}) = {statistic(test.statistic)}, {apa_p(test.p_value)}"

    def residual_label(self, context: SectionContext) -> str:
        return tr("Quantile residual")

    def quantile_words(self, context: SectionContext) -> QuantileWords:
        caption = tr(
            "The quantile residuals of a sound model follow the line, mostly within its {level} band. Since counts "
            "are whole numbers, these residuals have a random part that makes them continuous.",
            level=context.level,
        )
        root = tr("√|quantile residual|")
        return QuantileWords(tr("Q–Q"), tr("Expected quantile"), self.residual_label(context), root, caption)

    def overall_p_value(self, result: FitResults) -> float:
        return result.summary.null_p_value

    def qualifiers(self, context: SectionContext) -> list[str]:
        link = link_name(context.config.model)
        family = {
            (True, False): tr("Poisson model"),
            (True, True): tr("quasi-Poisson model"),
            (False, False): tr("binomial model"),
            (False, True): tr("quasi-binomial model"),
        }[_is_poisson(context), _is_quasi(context)]
        return [family] if link == "identity" else [family, tr("{link} link", link=link)]


WORDING = LikelihoodWording()


def _is_poisson(context: SectionContext) -> bool:
    return context.config.model.family == "poisson"


def _is_quasi(context: SectionContext) -> bool:
    return context.standard_errors == "rescaled"


def _deviance(value: float) -> str:
    return at_place(value, -2)
