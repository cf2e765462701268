"""Word the comparisons between the levels of a category: the test by its name, the means, and their differences."""

from collections.abc import Iterator

from ...analysis.contrasts import ContrastFamily, Contrasts
from ...analysis.results import PartResults
from ...document.catalogue import tr_noop
from ...document.language import all_of, one_of, tr, trn
from ...document.nodes import Block
from ..context import AnalysisSummary, AnalysisWording, Overlay, SectionContext
from ..phrasing.wording import owned
from .answers import comparison_lines
from .marks import level_overlay
from .phrases import adjustments, holding, setting_in_words, test_name
from .tables import level_tables, term_table


class ContrastsWording(AnalysisWording):
    title = tr_noop("Comparisons")
    report_title = tr_noop("{y} by {x}")
    standard_sections = ("summary", "diagnostics", "methods")
    follows_estimates = True

    def gives_the_answer(self, part: PartResults) -> bool:
        """Take the levels as the question if the config says so, or if at most one number stands beside them."""
        is_about_levels = bool(part.config.contrasts) or len(part.frame.spec.numeric) < 2
        return (
            is_about_levels
            and bool(part.records(Contrasts))
            and not any(each.fit.is_separated for each in part.results)
        )

    def section(self, context: SectionContext) -> Iterator[Block]:
        if not context.records(Contrasts):
            return
        if not ("variation" in context.wanted and (context.is_least_squares or context.results[0].fit.is_correlated)):
            yield from term_table(context)
        for of_slopes in (False, True) if _are_levels_wanted(context) else ():
            yield from level_tables(context, of_slopes)

    def summary(self, context: SectionContext) -> AnalysisSummary:
        found = context.records(Contrasts)
        warnings = [
            owned(result.group, _about_empty_cells(context, each)) for result, each in found if each.empty_cells
        ]
        if context.answering is not self:
            return AnalysisSummary(warnings=warnings, methods=list(_methods(context)))
        return AnalysisSummary(
            answers={result.group: comparison_lines(context, result, each) for result, each in found},
            remarks=list(_remarks(context)),
            warnings=warnings,
            methods=list(_methods(context)),
        )

    def overlay(self, context: SectionContext) -> Overlay:
        return level_overlay(context)


WORDING = ContrastsWording()


def _are_levels_wanted(context: SectionContext) -> bool:
    """Tell whether to compare the levels. A category that is only one term among many needs just its test."""
    is_multiplied = any(context.spec.partners(each.of) for each in _families(context))
    return context.is_answered or context.is_textbook or is_multiplied


def _families(context: SectionContext) -> list[ContrastFamily]:
    return [family for _, each in context.records(Contrasts) for family in each.families]


def _remarks(context: SectionContext) -> Iterator[str]:
    if context.covariance.kind == "welch" and not context.config.standard_errors:
        yield tr("The levels differ in size, so their scatter is not pooled.")
    if not context.is_grouped and context.records(Contrasts)[0][1].is_paired and not context.is_weighted:
        yield trn(
            "They form {count} pair, whose difference is what is tested and checked.",
            "They form {count} pairs, whose differences are what is tested and checked.",
            context.covariance.subjects,
        )
    yield from adjustments(context, _families(context))
    yield from holding(context, [each for each in _families(context) if each.slope_of is None])
    differences = [each for family in _families(context) for each in family.differences]
    if any(each.lower < 0 < each.upper for each in differences):
        yield tr("A difference that is not clear may still be as large as its interval allows.")


def _about_empty_cells(context: SectionContext, found: Contrasts) -> str:
    cells = (setting_in_words(context, cell, " × ") for cell in found.empty_cells)
    return tr(
        "There are no points for {cells}, so whatever rests on that is left out of the tests or undefined.",
        cells=one_of(dict.fromkeys(cells), most=6),
    )


def _methods(context: SectionContext) -> Iterator[str]:
    if context.answering is WORDING:
        names = dict.fromkeys(test_name(context, result, each) for result, each in context.records(Contrasts))
        yield tr("The levels were compared ({names}).", names=all_of(names))
    if (families := _families(context)) and _are_levels_wanted(context):
        if context.spec.predictors[1:]:
            yield tr("Means are estimated marginal means, and each term was tested after the others (type II).")
        yield from adjustments(context, families)
