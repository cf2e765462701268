"""What was done, in words to paste, and what it was done to."""

import math
import re
import sys
from collections.abc import Iterator

import numpy
import scipy
from msgspec import structs

from .. import __version__
from ..analysis.checks import ALPHA, MAX_DF_FOR_MANDEL
from ..analysis.curves import Curve
from ..analysis.fitting import newey_west_lag
from ..analysis.outcome import Outcome
from ..config.reference import as_yaml
from ..config.schema import Config
from ..document.inline import code, italic
from ..document.nodes import Block, Code, Paragraph
from ..document.rounding import as_given, p_value, proportion, statistic
from ..text import counted, listing
from .answers import FLAGS, MOST_RESULTS, answer, equation, estimates
from .data import left_out_table
from .subject import Subject
from .summary import MOST_REASONS
from .units import conversions
from .wording import R2, F, N, P, degrees, parameter_labels, t_symbol, term_label, value_of

MOST_IN_A_SENTENCE = 30
# Each check's tests, as they are named in a paper.
_TESTS = {
    "linearity": {"reset": "RESET", "lack_of_fit": "lack-of-fit", "mandel": "Mandel"},
    "equal_variance": {"breusch_pagan": "Breusch–Pagan (Koenker)"},
    "normality": {"shapiro_wilk": "Shapiro–Wilk", "jarque_bera": "Jarque–Bera"},
    "independence": {"durbin_watson": "Durbin–Watson"},
    "outliers": {"outlier": "Bonferroni outlier"},
}


def methods(subject: Subject) -> Iterator[Block]:
    account = subject.study.account
    yield Paragraph(" ".join(methods_paragraph(subject)))
    if not subject.is_brief:
        yield Paragraph(_assumptions(subject))
        yield Paragraph("The result, to paste in plain style and in APA style:")
        yield from (Paragraph(text, "quote") for text in (plain_sentence(subject), apa_sentence(subject)))
    if "data" not in subject.wanted and (len(account.left_out_counts) > MOST_REASONS or len(account.left_out) > 6):
        yield from left_out_table(subject.study)
    versions = (
        f"reportgen {__version__}, Python {sys.version.split()[0]}, NumPy {numpy.__version__} and SciPy "
        f"{scipy.__version__}"
    )
    yield Paragraph(
        f"Data: {account.file}, SHA-256 {code(account.sha256)}. Built with "
        f"{versions}{'.' if subject.is_brief else ', from these settings:'}",
        "note",
    )
    if not subject.is_brief:
        yield Code(settings_of(subject.config, account.file))


def settings_of(config: Config, file: str) -> str:
    """The keys that the numbers depend on. Folders are left out, since they are the machine's."""
    keys = structs.replace(config, data=structs.replace(config.data, path=file))
    return as_yaml(keys, ("output", "text", "title", "author", "sections", "history"))


def methods_paragraph(subject: Subject) -> Iterator[str]:
    yield from _rows(subject)
    groups = f", separately for each {subject.roles.group.label}" if subject.roles.group else ""
    yield f"{_model(subject)} by {_method(subject)}{groups} ({_size(subject)})."
    yield _errors(subject)
    found = [outcome.correlation for outcome in subject.outcomes if outcome.correlation]
    if any(each.upper > each.lower for each in found) and "correlation" in subject.wanted:
        yield f"The interval for {italic('r')} uses Fisher’s {italic('z')}."
    if subject.config.derived:
        yield "Uncertainties of derived values were propagated to first order with the full covariance."
    yield from _systematics(subject)
    yield from conversions(subject.study.unit_findings)
    yield from _calibration(subject)
    yield from _checks(subject)


def _rows(subject: Subject) -> Iterator[str]:
    if subject.config.where:
        yield f"Only rows where {code(subject.config.where)} were fitted."
    if count := subject.study.account.rows_left_out:
        yield f"{counted(count, 'row was', 'rows were')} left out."
    if subject.roles.average:
        yield f"Readings at the same {subject.roles.average.label} were averaged."


def _systematics(subject: Subject) -> Iterator[str]:
    if sizes := [f"{size} in {label}" for label, size in subject.study.systematics.items()]:
        yield (
            f"A systematic uncertainty of {listing(sizes)} is shared by all rows. It enters derived values and amounts "
            "read off the fit, but not the parameters’ standard errors."
        )


def _size(subject: Subject) -> str:
    sample = subject.sample
    return f"{N} = {sample.size:,}{' means' * (sample.counts is not None)}{' in all' * subject.is_grouped}"


def _method(subject: Subject) -> str:
    if subject.sample.has_x_errors:
        name = "York’s method" if subject.is_line else "orthogonal distance regression"
        in_y = f" and in {subject.y.label}" if any(bars.y.any() for bars in subject.sample.errors) else ""
        return f"{name}, allowing for the uncertainties in {subject.predictors}{in_y}"
    if subject.fit.weights is None:
        return f"{'ordinary' if subject.design else 'nonlinear'} least squares"
    weights = subject.config.weights or "from the stated uncertainties"
    return f"weighted {'nonlinear ' * (not subject.design)}least squares, with weights {weights}"


def _errors(subject: Subject) -> str:
    fit = subject.fit
    lags = sorted({newey_west_lag(each.fit.n) for each in subject.outcomes})
    how = {
        "classical": "were estimated from the residuals",
        "rescaled": "were rescaled by the observed scatter",
        "known": "follow from the stated uncertainties, without rescaling",
        "hac": f"are Newey–West (Bartlett weights, lag {listing(lags, 'or')})",
    }.get(fit.standard_errors, f"are heteroscedasticity-consistent ({fit.standard_errors.upper()})")
    distribution = "the normal distribution" if math.isinf(fit.test_df) else f"Student’s {italic('t')}"
    linearised = " with the curve linearised at the estimates" if not subject.design else ""
    return f"Standard errors {how}, and {subject.level} intervals use {distribution}{linearised}."


def _calibration(subject: Subject) -> Iterator[str]:
    keys, found = subject.config.calibration, [each.calibration for each in subject.outcomes if each.calibration]
    if not keys:
        return
    if any(each.unknowns for each in found):
        yield f"Amounts were found by inverting the fit, with {keys.interval.title()} intervals."
    if keys.standard_addition:
        yield "The amount in the sample was found by standard addition, from where the fit meets zero signal."
    if any(not each.detection.undefined_because for each in found):
        yield f"Detection limits follow {'ICH Q2' if keys.detection.method == 'ich' else 'DIN 32645'}."


def _checks(subject: Subject) -> Iterator[str]:
    """Only the tests behind a verdict: one with too few rows to judge by has checked nothing."""
    used = dict.fromkeys(
        name
        for outcome in subject.outcomes
        for check in outcome.checks
        for key, name in _TESTS.get(check.name, {}).items()
        if check.verdict != "unknown"
        and outcome.diagnostics.get(key)
        and (key != "mandel" or outcome.fit.df <= MAX_DF_FOR_MANDEL)
    )
    if used:
        yield (
            f"Residuals were checked with the {listing(used)} test{'s' * (len(used) > 1)} at {P} < "
            f"{ALPHA}{', divided among the groups' * subject.is_grouped}."
        )


def _terms(subject: Subject) -> str:
    return listing(
        (term_label(subject.fit, each.name) for each in subject.roles.terms if not each.is_added),
        most=MOST_IN_A_SENTENCE,
    )


def _model(subject: Subject) -> str:
    keys, fit = subject.config.model, subject.fit
    if isinstance(fit.model, Curve):
        return f"The curve {equation(subject, subject.first)} was fitted"
    options = (
        [f"a polynomial of degree {keys.degree}"] * (keys.degree > 1)
        + ["no intercept"] * (not keys.intercept)
        + ["centred predictors"] * keys.center
    )
    return f"{subject.y.label} was regressed on {_terms(subject)}" + f", with {listing(options)}," * bool(options)


def _assumptions(subject: Subject) -> str:
    fit = subject.fit
    errors = ["independent"] * (fit.standard_errors != "hac") + ["roughly normal"]
    if fit.standard_errors == "known":
        errors.append("of the stated size")
    elif not fit.is_robust:
        errors.append("of equal variance" if fit.weights is None else "of variance inverse to the weights")
    is_measured = not all(each.levels for each in subject.roles.predictors)
    exact = (
        f", that error in {subject.predictors} is negligible,"
        if is_measured and not subject.sample.has_x_errors
        else ""
    )
    return (
        f"The analysis assumes that the {subject.noun} has the right form{exact} and that the errors are "
        f"{listing(errors)}. A fit shows association, not cause."
    )


def _terms_of_fit(subject: Subject) -> list[str]:
    """What a reader of the numbers alone would otherwise take wrongly."""
    fit, design = subject.fit, subject.design
    notes = [f"{each.label} in days from {value_of(each, 0)}" for each in subject.roles.predictors if each.is_date]
    if subject.config.model.degree > 1:
        notes.append(f"polynomial of degree {subject.config.model.degree}")
    if fit.weights is not None:
        notes.append("weighted")
    if design and not design.has_intercept:
        notes.append("no intercept")
    if design and design.is_centred:
        notes.append("centred predictors")
    notes += [f"{name} held at {as_given(value)}" for name, value in subject.config.model.fixed.items()]
    notes += [f"levels of {label} measured from {level}" for label, level in subject.references()]
    return notes + [f"{fit.standard_errors.upper()} standard errors"] * fit.is_robust


def plain_sentence(subject: Subject) -> str:
    # "Weight = −3.18" would seem to give the weight, not its coefficient.
    are_terms = bool(subject.design) and not subject.is_line
    found = "; ".join(
        subject.of_group(each) + listing(estimates(subject, each, " " if are_terms else " = "), most=MOST_IN_A_SENTENCE)
        for each in subject.outcomes
    )
    gave = "gave these coefficients:" if are_terms else "gave, for" if subject.is_grouped else "gave"
    notes = ["± one standard error"] * ("±" in found) + [_size(subject), *_terms_of_fit(subject)]
    what = f"{subject.y.label} against {_terms(subject)}" if subject.design else equation(subject, subject.first)
    return f"A fit of {what} {gave} {found} ({'; '.join(notes)}).{_drawn_from_fit(subject)}"


def _drawn_from_fit(subject: Subject) -> str:
    calibrations = [each.calibration for each in subject.outcomes if each.calibration]
    count = len(subject.study.derived) + sum(len(each.derived) for each in subject.outcomes)
    count += sum(len(each.unknowns) + bool(each.standard_addition) for each in calibrations)
    if not count:
        return ""
    results = []
    for result, detail in answer(subject).results:
        # A pasted number must keep its warning.
        warnings = [each for each in detail.split("; ") if each.startswith(tuple(FLAGS.values())) or "trusted" in each]
        results.append(result + f" ({'; '.join(warnings)})" * bool(warnings))
    more = [f"and {count - MOST_RESULTS:,} more"] if count > MOST_RESULTS else []
    return f" From it: {'; '.join(results + more)}."


def apa_sentence(subject: Subject) -> str:
    found = " ".join(
        subject.of_group(outcome) + "; ".join(_apa_parts(subject, outcome)) + "." for outcome in subject.outcomes
    )
    notes = _terms_of_fit(subject)
    what = f"{subject.y.label} was regressed on {_terms(subject)}" if subject.design else _model(subject)
    if notes:
        what += f" ({'; '.join(notes)})"
    return f"{what}{'.' if subject.is_grouped else ',' if subject.design else ':'} {found}"


def _without_zero(number: str) -> str:
    return re.sub(r"^(−?)0\.", r"\1.", number)


def _apa_p(p: float) -> str:
    return f"{P} < .001" if p < 0.001 else f"{P} > .99" if p > 0.99 else f"{P} = {_without_zero(p_value(p))}"


def _apa_parts(subject: Subject, outcome: Outcome) -> Iterator[str]:
    fit, found, labels = outcome.fit, outcome.summary, parameter_labels(outcome.fit)
    if subject.design and math.isfinite(found.f):
        df = degrees((fit.p - fit.model.has_intercept, fit.test_df))
        yield (
            f"{'uncentred ' * (not fit.model.has_intercept)}{R2} = "
            f"{_without_zero(proportion(found.r_squared, 2))}, {F}({df}) = {statistic(found.f)}, "
            f"{_apa_p(found.f_p_value)}"
        )
    effects = outcome.parameters[bool(fit.model.has_intercept) :]
    for each in effects[:MOST_IN_A_SENTENCE]:
        estimate, se, lower, upper = subject.rounder.values(each.estimate, each.se, each.lower, each.upper)
        name = (
            italic("b") if subject.is_line else f"{labels[each.name]}, {italic('b')}" if subject.design else each.name
        )
        text = f"{name} = {estimate}"
        if each.se:
            text += f", {italic('SE')} = {se}, {subject.level} CI [{lower}, {upper}]"
            if subject.design:
                text += (
                    f", {t_symbol(fit)}{f'({fit.df})' * math.isfinite(fit.test_df)} = "
                    f"{statistic(each.statistic)}, {_apa_p(each.p_value)}"
                )
        yield text
    if effects[MOST_IN_A_SENTENCE:]:
        yield f"and {len(effects) - MOST_IN_A_SENTENCE} more"
