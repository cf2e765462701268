"""What was done, in words to paste, and what it was done to."""

import math
import re
import sys
from collections.abc import Iterator

import numpy
import scipy
from msgspec import structs

from .. import __version__
from ..analysis.diagnostics.checks import ALPHA, MAX_DF_FOR_MANDEL
from ..analysis.fit_results import FitResults
from ..analysis.models.curve import Curve
from ..analysis.models.least_squares import newey_west_lag
from ..config.reference import as_yaml
from ..config.schema import Config
from ..document.inline import code, italic
from ..document.nodes import Block, Code, Paragraph
from ..document.rounding import as_given, p_value, proportion, statistic
from ..text import counted, listing
from .context import SectionContext
from .data import left_out_table
from .phrasing.units import conversions
from .phrasing.wording import R2, F, N, P, degrees, parameter_labels, t_symbol, term_label, value_of
from .summary.answers import FLAGS, MAX_RESULTS, answer, equation, estimates
from .summary.page import MAX_REASONS

MAX_IN_A_SENTENCE = 30
# Each check's tests, as they are named in a paper.
_TESTS = {
    "linearity": {"reset": "RESET", "lack_of_fit": "lack-of-fit", "mandel": "Mandel"},
    "equal_variance": {"breusch_pagan": "Breusch–Pagan (Koenker)"},
    "normality": {"shapiro_wilk": "Shapiro–Wilk", "jarque_bera": "Jarque–Bera"},
    "independence": {"durbin_watson": "Durbin–Watson"},
    "outliers": {"outlier": "Bonferroni outlier"},
}


def methods(context: SectionContext) -> Iterator[Block]:
    audit = context.analysis.audit
    yield Paragraph(" ".join(methods_paragraph(context)))
    if not context.is_brief:
        yield Paragraph(_assumptions(context))
        yield Paragraph("The result, to paste in plain style and in APA style:")
        yield from (Paragraph(text, "quote") for text in (plain_sentence(context), apa_sentence(context)))
    if "data" not in context.wanted and (len(audit.left_out_counts) > MAX_REASONS or len(audit.left_out) > 6):
        yield from left_out_table(context.analysis)
    versions = (
        f"reportgen {__version__}, Python {sys.version.split()[0]}, NumPy {numpy.__version__} and SciPy "
        f"{scipy.__version__}"
    )
    yield Paragraph(
        f"Data: {audit.file}, SHA-256 {code(audit.sha256)}. Built with "
        f"{versions}{'.' if context.is_brief else ', from these settings:'}",
        "note",
    )
    if not context.is_brief:
        yield Code(settings_of(context.config, audit.file))


def settings_of(config: Config, file: str) -> str:
    """The keys that the numbers depend on. Folders are left out, since they are the machine's."""
    keys = structs.replace(config, data=structs.replace(config.data, path=file))
    return as_yaml(keys, ("output", "text", "title", "author", "sections", "history"))


def methods_paragraph(context: SectionContext) -> Iterator[str]:
    yield from _rows(context)
    groups = f", separately for each {context.spec.group.label}" if context.spec.group else ""
    yield f"{_model(context)} by {_method(context)}{groups} ({_size(context)})."
    yield _errors(context)
    found = [result.correlation for result in context.results if result.correlation]
    if any(each.upper > each.lower for each in found) and "correlation" in context.wanted:
        yield f"The interval for {italic('r')} uses Fisher’s {italic('z')}."
    if context.config.derived:
        yield "Uncertainties of derived values were propagated to first order with the full covariance."
    yield from _systematics(context)
    yield from conversions(context.analysis.unit_findings)
    yield from _calibration(context)
    yield from _checks(context)


def _rows(context: SectionContext) -> Iterator[str]:
    if context.config.where:
        yield f"Only rows where {code(context.config.where)} were fitted."
    if count := context.analysis.audit.rows_left_out:
        yield f"{counted(count, 'row was', 'rows were')} left out."
    if context.spec.average:
        yield f"Readings at the same {context.spec.average.label} were averaged."


def _systematics(context: SectionContext) -> Iterator[str]:
    if sizes := [f"{size} in {label}" for label, size in context.analysis.systematics.items()]:
        yield (
            f"A systematic uncertainty of {listing(sizes)} is shared by all rows. It enters derived values and amounts "
            "read off the fit, but not the parameters’ standard errors."
        )


def _size(context: SectionContext) -> str:
    frame = context.frame
    return f"{N} = {frame.size:,}{' means' * (frame.counts is not None)}{' in all' * context.is_grouped}"


def _method(context: SectionContext) -> str:
    if context.frame.has_x_errors:
        name = "York’s method" if context.is_line else "orthogonal distance regression"
        in_y = f" and in {context.y.label}" if any(bars.y.any() for bars in context.frame.errors) else ""
        return f"{name}, allowing for the uncertainties in {context.predictors}{in_y}"
    if context.fit.weights is None:
        return f"{'ordinary' if context.design else 'nonlinear'} least squares"
    weights = context.config.weights or "from the stated uncertainties"
    return f"weighted {'nonlinear ' * (not context.design)}least squares, with weights {weights}"


def _errors(context: SectionContext) -> str:
    fit = context.fit
    lags = sorted({newey_west_lag(each.fit.n) for each in context.results})
    how = {
        "classical": "were estimated from the residuals",
        "rescaled": "were rescaled by the observed scatter",
        "known": "follow from the stated uncertainties, without rescaling",
        "hac": f"are Newey–West (Bartlett weights, lag {listing(lags, 'or')})",
    }.get(fit.standard_errors, f"are heteroscedasticity-consistent ({fit.standard_errors.upper()})")
    distribution = "the normal distribution" if math.isinf(fit.test_df) else f"Student’s {italic('t')}"
    linearised = " with the curve linearised at the estimates" if not context.design else ""
    return f"Standard errors {how}, and {context.level} intervals use {distribution}{linearised}."


def _calibration(context: SectionContext) -> Iterator[str]:
    keys, found = context.config.calibration, [each.calibration for each in context.results if each.calibration]
    if not keys:
        return
    if any(each.unknowns for each in found):
        yield f"Amounts were found by inverting the fit, with {keys.interval.title()} intervals."
    if keys.standard_addition:
        yield "The amount in the sample was found by standard addition, from where the fit meets zero signal."
    if any(not each.detection.undefined_because for each in found):
        yield f"Detection limits follow {'ICH Q2' if keys.detection.method == 'ich' else 'DIN 32645'}."


def _checks(context: SectionContext) -> Iterator[str]:
    """Only the tests behind a verdict: one with too few rows to judge by has checked nothing."""
    used = dict.fromkeys(
        name
        for result in context.results
        for check in result.checks
        for key, name in _TESTS.get(check.name, {}).items()
        if check.verdict != "unknown"
        and result.diagnostics.get(key)
        and (key != "mandel" or result.fit.df <= MAX_DF_FOR_MANDEL)
    )
    if used:
        yield (
            f"Residuals were checked with the {listing(used)} test{'s' * (len(used) > 1)} at {P} < "
            f"{ALPHA}{', divided among the groups' * context.is_grouped}."
        )


def _terms(context: SectionContext) -> str:
    return listing(
        (term_label(context.fit, each.name) for each in context.spec.terms if not each.is_added),
        most=MAX_IN_A_SENTENCE,
    )


def _model(context: SectionContext) -> str:
    keys, fit = context.config.model, context.fit
    if isinstance(fit.model, Curve):
        return f"The curve {equation(context, context.first)} was fitted"
    options = (
        [f"a polynomial of degree {keys.degree}"] * (keys.degree > 1)
        + ["no intercept"] * (not keys.intercept)
        + ["centred predictors"] * keys.center
    )
    return f"{context.y.label} was regressed on {_terms(context)}" + f", with {listing(options)}," * bool(options)


def _assumptions(context: SectionContext) -> str:
    fit = context.fit
    errors = ["independent"] * (fit.standard_errors != "hac") + ["roughly normal"]
    if fit.standard_errors == "known":
        errors.append("of the stated size")
    elif not fit.has_sandwich_cov:
        errors.append("of equal variance" if fit.weights is None else "of variance inverse to the weights")
    is_measured = not all(each.levels for each in context.spec.predictors)
    exact = (
        f", that error in {context.predictors} is negligible," if is_measured and not context.frame.has_x_errors else ""
    )
    return (
        f"The analysis assumes that the {context.noun} has the right form{exact} and that the errors are "
        f"{listing(errors)}. A fit shows association, not cause."
    )


def _terms_of_fit(context: SectionContext) -> list[str]:
    """What a reader of the numbers alone would otherwise take wrongly."""
    fit, design = context.fit, context.design
    notes = [f"{each.label} in days from {value_of(each, 0)}" for each in context.spec.predictors if each.is_date]
    if context.config.model.degree > 1:
        notes.append(f"polynomial of degree {context.config.model.degree}")
    if fit.weights is not None:
        notes.append("weighted")
    if design and not design.has_intercept:
        notes.append("no intercept")
    if design and design.is_centred:
        notes.append("centred predictors")
    notes += [f"{name} held at {as_given(value)}" for name, value in context.config.model.fixed.items()]
    notes += [f"levels of {label} measured from {level}" for label, level in context.references()]
    return notes + [f"{fit.standard_errors.upper()} standard errors"] * fit.has_sandwich_cov


def plain_sentence(context: SectionContext) -> str:
    # "Weight = −3.18" would seem to give the weight, not its coefficient.
    are_terms = bool(context.design) and not context.is_line
    found = "; ".join(
        context.of_group(each) + listing(estimates(context, each, " " if are_terms else " = "), most=MAX_IN_A_SENTENCE)
        for each in context.results
    )
    gave = "gave these coefficients:" if are_terms else "gave, for" if context.is_grouped else "gave"
    notes = ["± one standard error"] * ("±" in found) + [_size(context), *_terms_of_fit(context)]
    what = f"{context.y.label} against {_terms(context)}" if context.design else equation(context, context.first)
    return f"A fit of {what} {gave} {found} ({'; '.join(notes)}).{_drawn_from_fit(context)}"


def _drawn_from_fit(context: SectionContext) -> str:
    calibrations = [each.calibration for each in context.results if each.calibration]
    count = len(context.analysis.derived) + sum(len(each.derived) for each in context.results)
    count += sum(len(each.unknowns) + bool(each.standard_addition) for each in calibrations)
    if not count:
        return ""
    lines = []
    for line, detail in answer(context).results:
        # A pasted number must keep its warning.
        warnings = [each for each in detail.split("; ") if each.startswith(tuple(FLAGS.values())) or "trusted" in each]
        lines.append(line + f" ({'; '.join(warnings)})" * bool(warnings))
    more = [f"and {count - MAX_RESULTS:,} more"] if count > MAX_RESULTS else []
    return f" From it: {'; '.join(lines + more)}."


def apa_sentence(context: SectionContext) -> str:
    found = " ".join(
        context.of_group(result) + "; ".join(_apa_parts(context, result)) + "." for result in context.results
    )
    notes = _terms_of_fit(context)
    what = f"{context.y.label} was regressed on {_terms(context)}" if context.design else _model(context)
    if notes:
        what += f" ({'; '.join(notes)})"
    return f"{what}{'.' if context.is_grouped else ',' if context.design else ':'} {found}"


def _without_zero(number: str) -> str:
    return re.sub(r"^(−?)0\.", r"\1.", number)


def _apa_p(p: float) -> str:
    return f"{P} < .001" if p < 0.001 else f"{P} > .99" if p > 0.99 else f"{P} = {_without_zero(p_value(p))}"


def _apa_parts(context: SectionContext, result: FitResults) -> Iterator[str]:
    fit, found, labels = result.fit, result.summary, parameter_labels(result.fit)
    if context.design and math.isfinite(found.f):
        df = degrees((fit.p - fit.model.has_intercept, fit.test_df))
        yield (
            f"{'uncentred ' * (not fit.model.has_intercept)}{R2} = "
            f"{_without_zero(proportion(found.r_squared, 2))}, {F}({df}) = {statistic(found.f)}, "
            f"{_apa_p(found.f_p_value)}"
        )
    effects = result.parameters[bool(fit.model.has_intercept) :]
    for each in effects[:MAX_IN_A_SENTENCE]:
        estimate, se, lower, upper = context.rounder.values(each.estimate, each.se, each.lower, each.upper)
        name = (
            italic("b") if context.is_line else f"{labels[each.name]}, {italic('b')}" if context.design else each.name
        )
        text = f"{name} = {estimate}"
        if each.se:
            text += f", {italic('SE')} = {se}, {context.level} CI [{lower}, {upper}]"
            if context.design:
                text += (
                    f", {t_symbol(fit)}{f'({fit.df})' * math.isfinite(fit.test_df)} = "
                    f"{statistic(each.statistic)}, {_apa_p(each.p_value)}"
                )
        yield text
    if effects[MAX_IN_A_SENTENCE:]:
        yield f"and {len(effects) - MAX_IN_A_SENTENCE} more"
