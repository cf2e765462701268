"""Maximum likelihood for counts and proportions, in words."""

import math
from collections.abc import Iterator

from ...analysis.inference.comparison import ComparedModel
from ...analysis.models.counts.fit import LikelihoodFit
from ...analysis.models.counts.links import link_name
from ...analysis.models.likelihood import against_null
from ...analysis.plotdata.strips import StripKind
from ...analysis.results import FitResults
from ...document.language import sentences, tr
from ...document.nodes import Block, Paragraph, Table
from ...document.rounding import at_place, p_value, significant, statistic, whole
from ...text import listing
from ..context import SectionContext
from ..phrasing.estimates import apa_p
from ..phrasing.wording import CHI2, N, P, T, degrees, model_name, symbol_of, test_cells
from .compared import NESTED, lowest_aic, nested_pairs, same_rows
from .contract import EstimatorWording, QuantileWords
from .least_squares import replaced_starts


class LikelihoodWording(EstimatorWording):
    panels = (1, 2, 3, 4)
    has_prediction_intervals = False

    def strip_kind(self, context: SectionContext) -> StripKind | None:
        counted = context.spec.counted
        is_yes_or_no = counted and counted.is_bounded and not counted.size
        return None if is_yes_or_no or any(each.is_separated for each in context.results) else "standardised"

    def method(self, context: SectionContext) -> str:
        keys, counted, family = context.config.model, context.spec.counted, _family(context)
        assert counted
        how = (
            tr("The fit was by quasi-likelihood, in the {family} family.", family=family)
            if _is_quasi(context)
            else tr("The fit was by maximum likelihood, in the {family} family.", family=family)
        )
        link = tr("The link function was {link}.", link=link_name(keys)) if keys.type == "linear" else ""
        if counted.size and counted.is_bounded:
            return sentences(how, link, tr("The number of trials was {size}.", size=counted.size.label))
        if counted.size:
            return sentences(how, link, tr("The exposure was {size}.", size=counted.size.label))
        if counted.outcomes and counted.count.levels:
            return sentences(how, link, tr("The event was “{event}”.", event=counted.outcomes[1]))
        return sentences(how, link)

    def errors(self, context: SectionContext) -> str:
        scaling = f", scaled by Pearson’s {CHI2}/df" if _is_quasi(context) else ""
        test = f"{T} tests" if _is_quasi(context) else f"{context.t_symbol} tests"
        is_profiled = any(each.is_profiled for result in context.fitted for each in result.parameters)
        kind = "profile-likelihood" if is_profiled else "Wald"
        bands = "" if link_name(context.config.model) == "identity" else " on the link’s scale"
        text = (
            f"Standard errors are from the expected information{scaling}, and give the {test} and the bands{bands}. "
            f"The parameters’ {context.level} intervals are {kind} intervals."
        )
        return " ".join([*replaced_starts(context), text])

    def assumptions(self, context: SectionContext) -> str:
        scatter = (
            f"their variance is a fixed multiple of the {_family(context)} one"
            if _is_quasi(context)
            else f"each follows a {_family(context)} distribution"
        )
        return (
            f"The analysis assumes that the {context.noun} has the right form, that the rows are independent, and that "
            f"{scatter}. A fit shows association, not cause."
        )

    def meaning(self, context: SectionContext) -> Iterator[str]:
        counted = context.spec.counted
        assert counted
        count, size = counted.count.label, counted.size and counted.size.label
        if counted.outcomes:
            events = f"{int(context.frame.y.sum()):,} of the {context.frame.size:,} rows"
            if counted.count.levels:
                yield f"The event is “{counted.outcomes[1]}” ({events}), as against “{counted.outcomes[0]}”."
            else:
                yield f"The event occurs in {events}."
        elif counted.is_bounded:
            yield f"The fit takes {count} as a binomial count out of {size}, so {context.y.label} is a probability."
        else:
            rate = f" in an exposure of {size}, so {context.y.label} is a rate" if size else ""
            yield f"The fit takes {count} as a Poisson count{rate}."

    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if _is_quasi(context):
            factor = significant(math.sqrt(result.fit.dispersion), 3)
            yield f"The standard errors are multiplied by {factor}, to match the scatter."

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

        null = "coefficients that are all zero" if context.is_through_zero else "a constant"
        caption = f"How well the {context.noun} fits. The deviance is its misfit."
        if not all(math.isnan(each.summary.null_deviance) for each in context.fitted):
            caption += f" The null deviance is that of {null}, and {P} tests the fall between them."
        header = [N, "df", "Deviance", "Null deviance", P, "Dispersion", "AIC"]
        table = context.table_of_fits("goodness", caption, header, rows)
        table.keys -= 1
        return table

    def comparison(self, context: SectionContext, models: dict[str | None, list[ComparedModel]]) -> Iterator[Block]:
        def fits(own: list[ComparedModel]) -> Iterator[list[str]]:
            for each in own:
                criteria = (each.summary.aic, each.summary.bic)
                cells = [
                    at_place(value, -1) if each.is_like_main and math.isfinite(value) else "" for value in criteria
                ]
                yield [model_name(each), whole(each.fit.p), _deviance(each.summary.deviance), *cells]

        if None in models:
            yield Paragraph(" ".join([same_rows(context, models[None][0].fit.n), *lowest_aic(models[None])]))
        caption, header = "The models compared. Lower is better.", ["Model", "Parameters", "Deviance", "AIC", "BIC"]
        table = context.table_of("comparison", caption, header, {group: fits(own) for group, own in models.items()})
        if unlike := dict.fromkeys(
            f"“{each.name}”" for own in models.values() for each in own if not each.is_like_main
        ):
            table.add_note(f"The counts differ in {listing(unlike)}, so the deviances cannot be compared.")
        yield table
        pairs = {group: list(nested_pairs(own)) for group, own in models.items()}
        if tests := [test for own in pairs.values() for _, _, test in own]:
            rows = {group: [[*names, *test_cells(test)] for *names, test in own] for group, own in pairs.items()}
            symbol = listing(dict.fromkeys(map(symbol_of, tests)), "or")
            yield context.table_of(
                "nested", f"{NESTED} Each tests the fall in deviance.", ["From", "To", symbol, "df", P], rows
            )

    def comparison_title(self, model: ComparedModel) -> str:
        return f"{model_name(model)}: deviance {_deviance(model.summary.deviance)}"

    def apa_overall(self, result: FitResults) -> Iterator[str]:
        assert isinstance(result.fit, LikelihoodFit)
        if test := against_null(result.fit):
            yield f"{symbol_of(test)}({degrees(test.df)}) = {statistic(test.statistic)}, {apa_p(test.p_value)}"

    def residual_label(self, context: SectionContext) -> str:
        return tr("Quantile residual")

    def quantile_words(self, context: SectionContext) -> QuantileWords:
        caption = tr(
            "The quantile residuals of a sound model follow the line, mostly within its {level} band. Each is spread "
            "at random within its count.",
            level=context.level,
        )
        root = tr("√|quantile residual|")
        return QuantileWords(tr("Q–Q"), tr("Expected quantile"), self.residual_label(context), root, caption)

    def overall_p_value(self, result: FitResults) -> float:
        return result.summary.null_p_value

    def qualifiers(self, context: SectionContext) -> list[str]:
        link = link_name(context.config.model)
        family = f"quasi-{_family(context)}" if _is_quasi(context) else _family(context)
        return [family if link == "identity" else f"{family}, {link} link"]


WORDING = LikelihoodWording()


def _family(context: SectionContext) -> str:
    return "Poisson" if context.config.model.family == "poisson" else "binomial"


def _is_quasi(context: SectionContext) -> bool:
    return context.standard_errors == "rescaled"


def _deviance(value: float) -> str:
    return at_place(value, -2)
