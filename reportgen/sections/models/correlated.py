"""These words serve every fit whose rows are correlated: a mixed model, and a series with AR(1) errors."""

import math
from collections.abc import Iterator

from ...analysis.results import ComparedModel, FitResults
from ...document.inline import italic, no_break
from ...document.language import sentences, tr
from ...document.nodes import Block, Paragraph, Table
from ...document.rounding import at_place, proportion, significant, statistic, whole
from ..context import SectionContext
from ..phrasing.estimates import apa_p
from ..phrasing.wording import F, N, S, degrees, headed, model_name
from .compared import ModelsByGroup, goodness_table, nested_table
from .least_squares import LeastSquaresWording
from .variation import tests_of_terms


class CorrelatedWording(LeastSquaresWording):
    sections = {"variation": tests_of_terms, "correlation": lambda context: iter(())}
    is_taught = False

    def errors(self, context: SectionContext) -> str:
        if context.covariance.subjects:
            return super().errors(context)
        return tr(
            "The {level} intervals and the tests use Student’s *t* and *F*, with Satterthwaite’s degrees of freedom.",
            level=context.level,
        )

    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        if weights := context.config.weights:
            yield tr("The points are weighted by {weights}.", weights=context.names.of_columns(weights))

    def goodness(self, context: SectionContext) -> Table:
        def rows(result: FitResults) -> Iterator[list[str]]:
            found = result.summary
            phi = "" if found.phi is None else proportion(found.phi, 2)
            yield [whole(found.n), significant(found.s, 3), phi, at_place(found.reml, -1)]

        header = [N, headed(S, "" if context.is_weighted else context.y.unit), italic("φ"), tr("REML criterion")]
        is_within = context.spec.random and not context.covariance.subjects
        scatter = (
            tr("*s* is the scatter within a level.")
            if is_within
            else tr("*s* is the standard deviation about the fit.")
        )
        return goodness_table(context, header, rows, sentences(tr("Goodness of fit."), scatter))

    def comparison(self, context: SectionContext, models: ModelsByGroup) -> Iterator[Block]:
        yield Paragraph(
            tr("REML criteria cannot rank models with different terms, so nested ones are compared by Wald’s *F*.")
        )
        if (nested := nested_table(context, models)).rows:
            yield nested

    def comparison_title(self, model: ComparedModel) -> str:
        return model_name(model)

    def apa_overall(self, result: FitResults) -> Iterator[str]:
        if math.isfinite((found := result.summary).f):
            df = degrees((result.fit.p - result.fit.model.has_intercept, found.f_df))
            yield f"{F}({no_break(df)}) = {statistic(found.f)}, {apa_p(found.f_p_value)}"
