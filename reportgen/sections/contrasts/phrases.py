"""These phrases name a comparison's test, its levels and its adjustment, for page one and for the tables."""

import math
import re
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec import structs

from ...analysis.contrasts import ContrastFamily, Contrasts
from ...analysis.inference.estimates import Estimate
from ...analysis.results import FitResults
from ...arrays import is_indicator
from ...document.catalogue import tr_noop
from ...document.language import all_of, tr
from ...document.rounding import percent
from ..context import SectionContext
from ..models.linked import RATIOS
from ..phrasing.estimates import qualifiers_of_estimator
from ..phrasing.wording import amount_of, digits_to_tell, with_level

_ANOVAS = {
    1: tr_noop("one-way ANOVA"),
    2: tr_noop("two-way ANOVA"),
    3: tr_noop("three-way ANOVA"),
    4: tr_noop("factorial ANOVA"),
}


def test_name(context: SectionContext, result: FitResults, found: Contrasts) -> str:
    """Name the test as its readers know it, with whatever makes it differ from the textbook's."""
    spec, covariance = context.spec, result.fit.covariance
    is_two = [len(each) for each in result.fit.model.levels] == [2]
    if covariance.kind == "welch":
        return tr("Welch’s *t* test") if is_two else tr("Welch’s ANOVA")
    if found.is_paired and not context.is_weighted:
        return tr("paired *t* test")
    if context.family or math.isinf(covariance.max_df):
        name = tr("Wald test")
    elif spec.numeric:
        name = tr("ANCOVA")
    elif is_two:
        name = tr("*t* test") if covariance.subjects or result.fit.is_correlated else tr("unpaired *t* test")
    elif covariance.subjects:
        name = tr("multivariate ANOVA")
    else:
        name = tr(_ANOVAS[min(len(spec.predictors), 4)])
    return ", ".join([name, *qualifiers_of_estimator(context)])


def ratio_name(context: SectionContext) -> str:
    link = context.results[0].fit.model.link
    return tr(RATIOS[link.name]) if link else tr("Ratio")


def level_name(context: SectionContext, family: ContrastFamily, place: int) -> str:
    return amount_of(context.spec.predictors[family.of], family.levels[place])


def setting_in_words(context: SectionContext, setting: Mapping[int, int], between: str = ", ") -> str:
    predictors = context.spec.predictors
    return between.join(
        with_level(predictors[at].label, amount_of(predictors[at], level)) for at, level in setting.items()
    )


def difference_name(context: SectionContext, family: ContrastFamily, place: int) -> str:
    """Name a difference, or the ratio that stands for it, by its two levels."""
    names = (level_name(context, family, each) for each in family.pairs[place])
    # A level such as "Drug − salt" or "1/2" would otherwise run into the sign.
    bracketed = (f"({name})" if re.search(r" [-−+/] |^[-−+]|[-−+]$", name) else name for name in names)
    return (" / " if family.differences[place].ratio else " − ").join(bracketed)


def adjustments(context: SectionContext, families: list[ContrastFamily]) -> Iterator[str]:
    """Say how the intervals and p-values of these families allow for there being several."""
    methods = {each.method for each in families}
    if "tukey" in methods:
        yield (
            tr("Intervals and *p* are adjusted for comparing all pairs (Games–Howell).")
            if context.covariance.kind == "welch"
            else tr("Intervals and *p* are adjusted for comparing all pairs (Tukey).")
        )
    controls = dict.fromkeys(level_name(context, each, 0) for each in families if each.method == "dunnett")
    if controls:
        yield tr(
            "Intervals and *p* are adjusted for comparing each level with {control} (Dunnett).",
            control=all_of(controls),
        )
    if "sidak" in methods:
        yield tr("Intervals and *p* are adjusted for the number of comparisons (Tamhane’s T2).")
    if len(families) > 1 and methods != {"t"}:
        yield tr("Each set of comparisons is adjusted on its own.")


def holding(context: SectionContext, families: list[ContrastFamily]) -> Iterator[str]:
    """Say where the other predictors are held for these families' estimates."""
    spec = context.spec
    held = [at for at in spec.numeric if any(each.slope_of != at for each in families)]
    if held and context.is_grouped:
        yield tr("Levels are compared at each group’s mean of {x}.", x=all_of(spec.predictors[at].label for at in held))
    elif held:
        values = (mean_in_words(context, at) for at in held)
        yield tr("Levels are compared at {values}.", values=all_of(values, most=6))
    categories = {*range(len(spec.predictors))} - {*spec.numeric}
    if any(categories - {each.of, *each.setting} for each in families):
        yield tr("Each mean gives equal weight to the levels of any other category.")


def mean_in_words(context: SectionContext, at: int) -> str:
    """Say that a predictor is at its mean. That of a column of 0 and 1 is a mix of the two, which no row has."""
    x, variable = context.only.fit.frame.xs[at], context.spec.predictors[at]
    if is_indicator(x):
        return tr("{x} = 1 in {share} of cases", x=variable.label, share=percent(float(x.mean()), 2))
    value = amount_of(variable, mean := float(x.mean()), digits_to_tell(mean, float(np.ptp(x)), 3))
    return f"{variable.label} = {value}"


def transformed_cells(context: SectionContext, found: Estimate) -> list[str]:
    """Return the cells of a ratio or a mean that came from another scale, each end rounded on its own."""
    return context.cells(structs.replace(found, is_profiled=True))
