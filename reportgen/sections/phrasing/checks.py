"""These tables hold the words for each check, and for the tests behind it."""

import math
from typing import NamedTuple

from ...analysis.numerics.distributions import TestResult
from ...analysis.results import FitResults
from ...document.inline import italic
from ...document.language import tr_noop
from .wording import T


class CheckWords(NamedTuple):
    """These are the messages for one check. In them, `{evidence}` stands for the test and its p."""

    name: str
    in_short: str = ""  # states a concern in the line on whether to trust the fit
    sound: str = ""  # says that the check found no concern
    briefly: str = ""  # states a concern that has no fuller explanation
    follows: str = ""  # says that another concern probably follows from this one
    tested_for: str = ""  # names the fault in the methods' list of what was tested


CHECK_WORDS = {
    "response": CheckWords(
        tr_noop("Response"),
        in_short=tr_noop("It takes counted data as measurements."),
        follows=tr_noop("This probably follows from taking counts as measurements."),
    ),
    "linearity": CheckWords(
        tr_noop("Shape"),
        in_short=tr_noop("The data do not follow its shape."),
        sound=tr_noop("No clear departure from the fit ({evidence})."),
        briefly=tr_noop("The points depart from the fit ({evidence})."),
        follows=tr_noop("This probably follows from the wrong shape."),
        tested_for=tr_noop("a wrong shape ({tests})"),
    ),
    "equal_variance": CheckWords(
        tr_noop("Equal scatter"),
        in_short=tr_noop("The scatter is unequal."),
        sound=tr_noop("No clear trend in the size of the residuals ({evidence})."),
        briefly=tr_noop("The scatter is unequal ({evidence})."),
        follows=tr_noop("This probably follows from the unequal scatter."),
        tested_for=tr_noop("unequal scatter ({tests})"),
    ),
    "normality": CheckWords(
        tr_noop("Normality"),
        in_short=tr_noop("The residuals are not normal."),
        sound=tr_noop("No clear departure from normal residuals ({evidence})."),
        briefly=tr_noop("The residuals are not normal ({evidence})."),
        tested_for=tr_noop("non-normality ({tests})"),
    ),
    "independence": CheckWords(
        tr_noop("Independence"),
        in_short=tr_noop("The points are not independent."),
        sound=tr_noop("No clear link between neighbouring residuals ({evidence})."),
        briefly=tr_noop("Successive residuals are linked ({evidence})."),
        follows=tr_noop("This probably follows from the points being alike."),
        tested_for=tr_noop("serial correlation ({tests})"),
    ),
    "outliers": CheckWords(
        tr_noop("Outliers"),
        sound=tr_noop("No point stands clearly apart ({evidence})."),
        follows=tr_noop("This probably follows from the outliers."),
        tested_for=tr_noop("outliers ({tests})"),
    ),
    "influence": CheckWords(tr_noop("Influence"), in_short=tr_noop("It leans heavily on very few points.")),
    "collinearity": CheckWords(tr_noop("Collinearity"), in_short=tr_noop("Its terms are hard to tell apart.")),
    "dispersion": CheckWords(
        tr_noop("Dispersion"),
        in_short=tr_noop("The counts scatter more than chance explains."),
        sound=tr_noop("No clear scatter beyond what chance gives such counts ({evidence})."),
        briefly=tr_noop("The counts scatter more than chance explains ({evidence})."),
        tested_for=tr_noop("excess scatter ({tests})"),
    ),
    "error_bars": CheckWords(
        tr_noop("Error bars"),
        in_short=tr_noop("The scatter does not match the error bars."),
        sound=tr_noop("The scatter is consistent with the error bars ({evidence})."),
        briefly=tr_noop("The scatter exceeds the error bars ({evidence})."),
    ),
    "identifiability": CheckWords(
        tr_noop("Parameters"),
        in_short=tr_noop("The data leave some of its parameters in doubt."),
        follows=tr_noop("This probably follows from the parameters that the data leave in doubt."),
    ),
    "units": CheckWords(
        tr_noop("Units"),
        in_short=tr_noop("The units are in doubt."),
    ),
    "omitted": CheckWords(
        tr_noop("Omitted terms"),
        in_short=tr_noop("It lacks a product of two predictors."),
        sound=tr_noop("No unused column or product of predictors clearly explains the residuals ({evidence})."),
        follows=tr_noop("This probably follows from what the model leaves out."),
    ),
    "sharing": CheckWords(
        tr_noop("Sharing"),
        in_short=tr_noop("The groups differ in what they are made to share."),
        follows=tr_noop("This probably follows from the sharing."),
    ),
    "accepted": CheckWords(
        tr_noop("Accepted value"),
        in_short=tr_noop("A result disagrees with its accepted value."),
        sound=tr_noop("No clear difference from what is accepted ({evidence})."),
    ),
    "blanks": CheckWords(tr_noop("Blanks"), in_short=tr_noop("A blank may be contaminated.")),
    "range": CheckWords(
        tr_noop("Range"), in_short=tr_noop("The methods do not follow each other closely enough over this range.")
    ),
    "ties": CheckWords(tr_noop("Rounding"), in_short=tr_noop("The results are coarsely rounded.")),
    "agreement": CheckWords(
        tr_noop("Limits of agreement"),
        in_short=tr_noop("The limits of agreement may not hold."),
        briefly=tr_noop("The limits of agreement may not hold ({evidence})."),
    ),
    "same_units": CheckWords(tr_noop("Same units"), in_short=tr_noop("The methods may report in different units.")),
}


VERDICT_WORDS = {
    "sound": tr_noop("Sound"),
    "stands": tr_noop("Stands"),
    "care": tr_noop("Use with care"),
    "unreliable": tr_noop("Do not rely"),
    "unknown": tr_noop("Unknown"),
}


class ResidualTest(NamedTuple):
    """These are the words for one test of the residuals, with the name of the check that it serves."""

    check: str
    name: str  # as it is written within a sentence
    purpose: str
    symbol: str = ""  # of the statistic; empty for F or χ²
    heading: str = ""  # its name in the table of tests, if that differs


TESTS = {
    "reset": ResidualTest("linearity", "RESET", tr_noop("A bend")),
    "lack_of_fit": ResidualTest(
        "linearity",
        tr_noop("lack of fit"),
        tr_noop("Misfit beyond the replicates’ scatter"),
        heading=tr_noop("Lack of fit"),
    ),
    "runs": ResidualTest(
        "linearity",
        tr_noop("runs"),
        tr_noop("Neighbours in *x* on the same side"),
        italic("d"),
        tr_noop("Runs (von Neumann)"),
    ),
    "squares": ResidualTest(
        "linearity", tr_noop("squares"), tr_noop("A bend in some predictor"), heading=tr_noop("Squares")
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
    """Return the residual tests that are worth printing.

    A test is left out if it has no p or its check could not judge, or if it tests independence in unordered points.
    """
    unjudged = {check.name for check in result.checks if check.verdict == "unknown"}
    unjudged |= {"independence"} if result.fit.frame.order is None else set()
    return {
        key: test
        for key, words in TESTS.items()
        if (test := result.residual_tests.get(key)) and not math.isnan(test.p_value) and words.check not in unjudged
    }
