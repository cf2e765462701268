"""The tests on residuals, as a paper names them."""

import math
from typing import NamedTuple

from ...analysis.numerics.distributions import TestResult
from ...analysis.results import FitResults
from ...document.inline import italic
from ...document.language import tr_noop
from .wording import T


class ResidualTest(NamedTuple):
    check: str
    name: str  # within a sentence
    purpose: str
    symbol: str = ""  # unless it is F or χ²
    heading: str = ""  # in the table, if that differs


TESTS = {
    "reset": ResidualTest("linearity", "RESET", tr_noop("A bend")),
    "lack_of_fit": ResidualTest(
        "linearity",
        tr_noop("lack of fit"),
        tr_noop("Misfit beyond the replicates’ scatter"),
        heading=tr_noop("Lack of fit"),
    ),
    "curvature": ResidualTest("linearity", tr_noop("curvature"), tr_noop("A bend"), heading=tr_noop("Curvature")),
    "pearson": ResidualTest("dispersion", "Pearson", tr_noop("More scatter than chance gives")),
    "clustering": ResidualTest(
        "dispersion",
        tr_noop("clustering"),
        tr_noop("Rare events that come together"),
        italic("z"),
        tr_noop("Clustering"),
    ),
    "mandel": ResidualTest("linearity", "Mandel", tr_noop("A better fit by a parabola")),
    "breusch_pagan": ResidualTest(
        "equal_variance", "Breusch–Pagan", tr_noop("Unequal scatter"), heading="Breusch–Pagan (Koenker)"
    ),
    "shapiro_wilk": ResidualTest("normality", "Shapiro–Wilk", tr_noop("Residuals that are not normal"), italic("W")),
    "jarque_bera": ResidualTest("normality", "Jarque–Bera", tr_noop("Skewness or heavy tails")),
    "durbin_watson": ResidualTest("independence", "Durbin–Watson", tr_noop("Correlated neighbours"), italic("d")),
    "outlier": ResidualTest("outliers", "Bonferroni", tr_noop("An outlier"), f"|{T}|"),
}


def telling_tests(result: FitResults) -> dict[str, TestResult]:
    """Not those with too few points to judge by, nor that of neighbours when the points have no order."""
    unjudged = {check.name for check in result.checks if check.verdict == "unknown"}
    unjudged |= {"independence"} if result.fit.frame.order is None else set()
    return {
        key: test
        for key, words in TESTS.items()
        if (test := result.residual_tests.get(key)) and not math.isnan(test.p_value) and words.check not in unjudged
    }
