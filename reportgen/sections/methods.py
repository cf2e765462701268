"""What was done, in words to paste, and what it was done to."""

import sys
from collections.abc import Iterator
from pathlib import PureWindowsPath

import numpy
import scipy
from msgspec import structs

from .. import __version__
from ..analysis.diagnostics.checks import MAX_DF_FOR_MANDEL
from ..analysis.diagnostics.verdicts import ALPHA
from ..config.reference import as_yaml
from ..config.schema import Config
from ..document.inline import code, italic
from ..document.language import all_of, tr
from ..document.nodes import Block, Code, Paragraph
from ..text import counted, listing
from .calibration.tables import methods_of_calibration
from .context import SectionContext
from .data import left_out_table
from .phrasing.estimates import MAX_IN_A_SENTENCE, qualifiers
from .phrasing.intervals import has_errors
from .phrasing.reasons import is_all_on_page_one
from .phrasing.units import conversions
from .phrasing.wording import N, P, headed
from .summary.answers import MAX_RESULTS, asked_for

# Each check's tests, as they are named in a paper.
_TESTS = {
    "linearity": {"reset": "RESET", "lack_of_fit": "lack-of-fit", "mandel": "Mandel", "curvature": "curvature (score)"},
    "dispersion": {"pearson": "Pearson dispersion"},
    "equal_variance": {"breusch_pagan": "Breusch–Pagan (Koenker)"},
    "normality": {"shapiro_wilk": "Shapiro–Wilk", "jarque_bera": "Jarque–Bera"},
    "independence": {"durbin_watson": "Durbin–Watson"},
    "outliers": {"outlier": "Bonferroni outlier"},
}


def methods(context: SectionContext) -> Iterator[Block]:
    audit = context.analysis.audit
    yield Paragraph(" ".join(methods_paragraph(context)))
    if not context.is_brief:
        yield Paragraph(context.wording.assumptions(context))
        apa = context.mean.apa_sentence(context)
        yield Paragraph("The result, to paste in plain style and in APA style:" if apa else "The result, to paste:")
        yield from (Paragraph(text, "quote") for text in (plain_sentence(context), apa) if text)
    if "data" not in context.wanted and not is_all_on_page_one(audit):
        yield from left_out_table(context.analysis)
    versions = (
        f"reportgen {__version__}, Python {sys.version.split()[0]}, NumPy {numpy.__version__} and SciPy "
        f"{scipy.__version__}"
    )
    layout = f" Layout: {audit.layout.file}, SHA-256 {code(audit.layout.sha256)}." if audit.layout else ""
    yield Paragraph(
        f"Data: {audit.file}, SHA-256 {code(audit.sha256)}.{layout} Built with "
        f"{versions}{'.' if context.is_brief else ', from these settings:'}",
        "note",
    )
    if not context.is_brief:
        yield Code(settings_of(context.config, audit.file))


def settings_of(config: Config, file: str) -> str:
    """The keys that the numbers depend on. Folders are left out, since they are the machine's."""
    layout = PureWindowsPath(config.data.layout).name  # which knows both kinds of slash
    keys = structs.replace(config, data=structs.replace(config.data, path=file, layout=layout))
    return as_yaml(keys, ("output", "text", "title", "author", "sections", "history", "figure", "headline"))


def methods_paragraph(context: SectionContext) -> Iterator[str]:
    yield from _rows(context)
    yield context.mean.description(context)
    yield context.wording.method(context)
    if (group := context.spec.group) and (shared := context.config.model.shared):
        names = all_of(map(context.names.of, shared))
        yield tr("Every {group} was fitted at once, with {names} in common.", group=group.label, names=names)
    elif group:
        yield tr("Each {group} was fitted separately.", group=group.label)
    yield tr("The sample size was {size}.", size=_size(context))
    if context.failures:
        yield f"{listing(context.failures)} could not be fitted."
    yield context.wording.errors(context)
    found = [result.correlation for result in context.results if result.correlation]
    if any(each.upper > each.lower for each in found) and "correlation" in context.wanted:
        yield f"The interval for {italic('r')} uses Fisher’s {italic('z')}."
    if context.config.derived:
        yield "Uncertainties of derived values were propagated to first order with the full covariance."
    values = [*context.analysis.derived, *(each for own in context.results for each in [*own.derived, *own.quoted])]
    if profiled := dict.fromkeys(each.name for each in values if each.is_profiled):
        yield f"Intervals for {listing(profiled, most=MAX_IN_A_SENTENCE)} were profiled."
    yield from _systematics(context)
    yield from conversions(context.analysis.unit_findings)
    yield from methods_of_calibration(context)
    yield from _checks(context)


def _rows(context: SectionContext) -> Iterator[str]:
    if context.config.where:
        yield f"Only rows where {code(context.config.where)} were fitted."
    if count := context.analysis.audit.rows_left_out:
        noun = context.analysis.audit.noun
        yield f"{counted(count, f'{noun} was', f'{noun}s were')} left out."
    if context.spec.average:
        yield f"Readings at the same {context.spec.average.label} were averaged."


def _systematics(context: SectionContext) -> Iterator[str]:
    if constants := context.analysis.shifting:
        yield f"The parameters’ standard errors and intervals leave out the uncertainty of {listing(constants)}."
    if sizes := [f"{size} in {label}" for label, size in context.analysis.systematics.items()]:
        yield (
            f"A systematic uncertainty of {listing(sizes)} is shared by all rows. It enters derived values and amounts "
            "read off the fit, but not the parameters’ standard errors."
        )


def _size(context: SectionContext) -> str:
    frame = context.frame
    return f"{N} = {frame.size:,}{'' if frame.counts is None else ' means'}{' in all' if context.is_grouped else ''}"


def _checks(context: SectionContext) -> Iterator[str]:
    """Only the tests behind a verdict: one with too few rows to judge by has checked nothing."""
    used = dict.fromkeys(
        name
        for result in context.fitted
        for check in result.checks
        for key, name in _TESTS.get(check.name, {}).items()
        if check.verdict != "unknown"
        and check.basis not in ("subjects", "repeated_id")
        and result.residual_tests.get(key)
        and (key != "mandel" or result.fit.df <= MAX_DF_FOR_MANDEL)
    )
    if used:
        yield (
            f"Residuals were checked with the {listing(used)} {'tests' if len(used) > 1 else 'test'} at {P} < "
            f"{ALPHA}{', divided among the groups' if context.are_fits_separate else ''}."
        )


def plain_sentence(context: SectionContext) -> str:
    shows_errors = any(has_errors(*result.parameters[:MAX_IN_A_SENTENCE]) for result in context.results)
    notes = [*(["± one standard error"] if shows_errors else []), _size(context), *qualifiers(context)]
    sentence = context.mean.plain_result(context, "; ".join(notes))
    if not (lines := asked_for(context)):
        return sentence
    drawn = [headed(line.text, "; ".join(line.warnings)) for line in lines[:MAX_RESULTS]]
    more = [f"and {len(lines) - MAX_RESULTS:,} more"] if len(lines) > MAX_RESULTS else []
    return f"{sentence} From it: {'; '.join(drawn + more)}."
