"""What was done, in words to paste, and what it was done to."""

import math
import re
import sys
from collections.abc import Iterator

import numpy
import scipy
from msgspec import structs

from .. import __version__
from ..analysis.curves import Curve
from ..analysis.fitting import newey_west_lag
from ..analysis.outcome import Outcome
from ..config.reference import as_yaml
from ..config.schema import Config
from ..document.inline import code, italic
from ..document.nodes import Block, Code, Paragraph
from ..document.rounding import p_value, proportion, statistic
from ..text import listing
from .answers import answer, equation, estimates
from .data import left_out_table
from .subject import Subject
from .summary import MOST_REASONS
from .verdicts import TESTS
from .wording import R2, F, N, P, degrees, parameter_labels, t_symbol, term_label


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
    config, fit, sample = subject.config, subject.fit, subject.sample
    if subject.roles.average:
        yield f"Readings at the same {subject.roles.average.label} were averaged."
    how = "ordinary least squares" if subject.design else "nonlinear least squares"
    if sample.has_x_errors:
        how = (
            "York’s method, for uncertainties in both variables"
            if subject.is_line
            else "orthogonal distance regression, for uncertainties in both variables"
        )
    elif fit.weights is not None:
        how = (
            f"weighted {how.removeprefix('ordinary ')}, with weights "
            f"{config.weights or 'from the stated uncertainties'}"
        )
    groups = f", separately for each {subject.roles.group.label}" if subject.roles.group else ""
    yield f"{_model(subject)} by {how}{groups} ({N} = {sample.size:,})."
    yield {
        "classical": "Standard errors were estimated from the residuals",
        "rescaled": "Standard errors were rescaled by the observed scatter",
        "known": "Standard errors follow from the stated uncertainties, without rescaling",
        "hac": (
            "Standard errors are Newey–West (Bartlett "
            f"weights{f', lag {newey_west_lag(fit.n)}' * (not subject.is_grouped)})"
        ),
    }.get(fit.standard_errors, f"Standard errors are heteroscedasticity-consistent ({fit.standard_errors.upper()})") + (
        f", and {subject.level} intervals use "
        f"{'the normal distribution' if math.isinf(fit.test_df) else 'Student’s ' + italic('t')}"
        f"{'' if subject.design else ' with the curve linearised at the estimates'}."
    )
    if subject.first.correlation and "correlation" in subject.wanted:
        yield f"The interval for {italic('r')} uses Fisher’s {italic('z')}."
    if config.derived:
        yield "Uncertainties of derived values were propagated to first order with the full covariance."
    if (
        (calibration := subject.first.calibration)
        and config.calibration
        and (calibration.unknowns or calibration.standard_addition)
    ):
        yield f"Amounts were found by inverting the fit, with {config.calibration.interval.title()} intervals."
    used = [
        TESTS[name]
        for name in ("reset", "lack_of_fit", "breusch_pagan", "shapiro_wilk", "jarque_bera", "durbin_watson", "outlier")
        if subject.first.diagnostics.get(name)
    ]
    if used := [name for name in used if name != TESTS["durbin_watson"] or sample.order is not None]:
        names = listing(
            name.replace("Bonferroni", "Bonferroni outlier").replace("Pagan", "Pagan (Koenker)").replace(" of ", "-of-")
            for name in used
        )
        yield (
            f"Residuals were checked with the {names} test{'s' * (len(used) > 1)} at {P} < "
            f"0.01{', divided among the groups' * subject.is_grouped}."
        )


def _model(subject: Subject) -> str:
    keys, fit = subject.config.model, subject.fit
    if isinstance(fit.model, Curve):
        return f"The curve {equation(subject, subject.first)} was fitted"
    terms = listing((term_label(fit, term.name) for term in subject.roles.terms if not term.is_added), most=30)
    options = (
        [f"a polynomial of degree {keys.degree}"] * (keys.degree > 1)
        + ["no intercept"] * (not keys.intercept)
        + ["centred predictors"] * keys.center
    )
    return f"{subject.y.label} was regressed on {terms}" + f", with {listing(options)}," * bool(options)


def _assumptions(subject: Subject) -> str:
    fit = subject.fit
    errors = ["independent"] * (fit.standard_errors != "hac") + ["roughly normal"]
    if not fit.is_robust:
        errors.append(
            "of the stated size"
            if fit.standard_errors == "known"
            else "of equal variance"
            if fit.weights is None
            else "of variance inverse to the weights"
        )
    exact = f", that error in {subject.predictors} is negligible," * (not subject.sample.has_x_errors)
    return (
        f"The model assumes that the {subject.noun} has the right form{exact} and that the errors are "
        f"{listing(errors)}. A fit shows association, not cause."
    )


def plain_sentence(subject: Subject) -> str:
    found = "; ".join(
        subject.of_group(each) + listing(estimates(subject, each, " = "), most=30) for each in subject.outcomes
    )
    text = (
        f"A fit of {subject.y.label} against {subject.predictors} gave {found} (± one standard error, {N} = "
        f"{subject.sample.size:,})."
    )
    if subject.config.derived or (
        subject.first.calibration
        and (subject.first.calibration.unknowns or subject.first.calibration.standard_addition)
    ):
        text += f" From it, {'; '.join(result for result, _ in answer(subject).results)}."
    return text


def apa_sentence(subject: Subject) -> str:
    found = " ".join(
        subject.of_group(outcome) + "; ".join(_apa_parts(subject, outcome)) + "." for outcome in subject.outcomes
    )
    return (
        f"{subject.y.label} was {'regressed on' if subject.design else 'modelled as a function of'} "
        f"{subject.predictors}{'.' if subject.is_grouped else ','} {found}"
    )


def _without_zero(number: str) -> str:
    return re.sub(r"^(−?)0\.", r"\1.", number)


def _apa_p(p: float) -> str:
    return f"{P} < .001" if p < 0.001 else f"{P} > .99" if p > 0.99 else f"{P} = {_without_zero(p_value(p))}"


def _apa_parts(subject: Subject, outcome: Outcome) -> Iterator[str]:
    fit, found, labels = outcome.fit, outcome.summary, parameter_labels(outcome.fit)
    if math.isfinite(found.f):
        df = degrees((fit.p - fit.model.has_intercept, fit.test_df))
        yield (
            f"{'uncentred ' * (not fit.model.has_intercept)}{R2} = "
            f"{_without_zero(proportion(found.r_squared, 2))}, {F}({df}) = {statistic(found.f)}, "
            f"{_apa_p(found.f_p_value)}"
        )
    for each in outcome.parameters[bool(fit.model.has_intercept) :]:
        estimate, se, lower, upper = subject.rounder.values(each.estimate, each.se, each.lower, each.upper)
        name = (
            italic("b") if subject.is_line else f"{labels[each.name]}, {italic('b')}" if subject.design else each.name
        )
        text = f"{name} = {estimate}"
        if each.se:
            text += f", {italic('SE')} = {se}, {subject.level} CI [{lower}, {upper}]"
            text += (
                f", {t_symbol(fit)}{f'({fit.df})' * math.isfinite(fit.test_df)} = "
                f"{statistic(each.statistic)}, {_apa_p(each.p_value)}" * bool(subject.design)
            )
        yield text
