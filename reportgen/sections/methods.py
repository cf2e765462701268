"""This section says what was done, as a paper would put it, and with which data, software and settings."""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import PureWindowsPath

import numpy
import scipy
from msgspec import structs

from .. import __version__
from ..analysis.derived.quantities import DerivedValue
from ..analysis.diagnostics.judging import MAX_DF_FOR_MANDEL
from ..analysis.diagnostics.verdicts import ALPHA
from ..config.reference import as_yaml
from ..config.rules import selection
from ..config.schema import Config
from ..data.constants import systematic_parts
from ..data.table import DATA_FRAME, RowAudit
from ..document.inline import code
from ..document.language import all_of, clauses, sentences, tr, trn
from ..document.nodes import Block, Code, Paragraph
from ..document.rounding import as_given, per_cent, percent
from ..expressions.syntax import as_name
from ..expressions.units import Unit
from .context import SectionContext
from .data import left_out_table
from .derived import derived_values
from .phrasing.checks import CHECK_WORDS, TESTS, telling_tests
from .phrasing.estimates import MAX_IN_A_SENTENCE, qualifiers, sample_size
from .phrasing.intervals import has_errors
from .phrasing.names import Names
from .phrasing.reasons import is_all_on_page_one
from .phrasing.units import conversions
from .phrasing.wording import headed, with_unit
from .summary.answers import MAX_RESULTS, asked_for

# The bases of verdicts that no residual test gave.
_UNTESTED = ("subjects", "repeated_id", "incomplete", "random", "further", "allowed")


def methods(context: SectionContext) -> Iterator[Block]:
    audit = context.part.audit
    is_assuming = not context.is_brief and (context.spec.predictors or context.is_textbook)
    yield Paragraph(sentences(*methods_paragraph(context), context.wording.assumptions(context) if is_assuming else ""))
    if context.is_textbook and not context.is_brief:
        yield Paragraph(plain_sentence(context))
        if apa := context.mean.apa_sentence(context):
            yield Paragraph(tr("In APA style: {result}", result=apa))
    if "data" not in context.wanted and not is_all_on_page_one(audit):
        yield from left_out_table(context.part)
    notes = [sentences(*_provenance(audit)), software()]
    yield from (Paragraph(note, "note") for note in (notes if context.part.name else [sentences(*notes)]))
    if not context.is_brief:
        yield Code(settings_of(context.config, audit.file), is_for_screen=context.config.sections != "full")


def _provenance(audit: RowAudit) -> Iterator[str]:
    if audit.file == DATA_FRAME:
        yield tr("Data: SHA-256 {hash}.", hash=code(audit.sha256))
    else:
        yield tr("Data: {file}, SHA-256 {hash}.", file=audit.file, hash=code(audit.sha256))
    if audit.layout:
        yield tr("Layout: {file}, SHA-256 {hash}.", file=audit.layout.file, hash=code(audit.layout.sha256))


def software() -> str:
    versions = {
        "reportgen": __version__,
        "Python": sys.version.split()[0],
        "NumPy": numpy.__version__,
        "SciPy": scipy.__version__,
    }
    return tr("Software: {versions}.", versions=all_of(map(" ".join, versions.items())))


def settings_of(config: Config, file: str) -> str:
    """Return as YAML the config keys that the numbers depend on, with no folders in the files' paths."""
    layout = PureWindowsPath(config.data.layout).name  # a Windows path splits at both kinds of slash
    keys = structs.replace(config, data=structs.replace(config.data, path=file, layout=layout))
    return as_yaml(keys, ("output", "text", "title", "author", "sections", "history", "language", "figure", "headline"))


def methods_paragraph(context: SectionContext) -> Iterator[str]:
    yield context.mean.description(context)
    yield context.wording.method(context, sample_size(context))
    yield from _groups(context)
    yield from _columns(context)
    yield from _points(context)
    yield context.wording.errors(context)
    found = [result.correlation for result in context.results if result.correlation]
    if any(each.upper > each.lower for each in found) and "correlation" in context.wanted:
        yield tr("The interval for *r* uses Fisher’s *z*.")
    if context.config.derived:
        yield tr("Uncertainties of derived values were propagated to first order, with the full covariance.")
    yield from profiled_values((each for _, each in derived_values(context)), context.names)
    yield from _systematics(context)
    yield from conversions(context.part.unit_findings, context.names)
    yield from (text for each in context.summaries for text in each.methods)
    yield from _checks(context)


def profiled_values(values: Iterable[DerivedValue], names: Names) -> Iterator[str]:
    if profiled := dict.fromkeys(names.of(each.name) for each in values if each.is_profiled):
        yield trn(
            "The interval for {names} is a profile interval.",
            "The intervals for {names} are profile intervals.",
            len(profiled),
            names=all_of(profiled, most=MAX_IN_A_SENTENCE),
        )


def _groups(context: SectionContext) -> Iterator[str]:
    if (group := context.spec.group) and (shared := context.config.model.shared):
        names = all_of(map(context.names.of, shared))
        yield tr(
            "The groups, by {group}, were fitted together, with {names} in common.", group=group.label, names=names
        )
    elif group and not any(each.tests_the_groups for each in context.analyses):
        yield tr("The groups, by {group}, were fitted separately.", group=group.label)
    if context.unfitted:
        yield tr("No fit was found for {groups}.", groups=all_of(context.unfitted))


def _units(context: SectionContext) -> dict[str, Unit]:
    """Return the unit of each column behind x and y, by its printed name."""
    spec = context.spec
    units = {context.names.column(each.label): each.unit for each in spec.measured.values()}
    return units | {each.label: each.unit for each in (spec.inputs | spec.outputs).values()}


def _columns(context: SectionContext) -> Iterator[str]:
    """Give the formula and the stated uncertainty of each column that has one, so that a reader can follow them."""
    names, spec, columns = context.names, context.spec, context.config.columns
    computed = (
        f"{names.of_any(as_name(name))} = {names.of_columns(keys.formula)}"
        for name, keys in columns.items()
        if keys.formula
    )
    if formulas := all_of(computed, most=MAX_IN_A_SENTENCE):
        yield tr("Computed from the data: {formulas}.", formulas=formulas)
    units = _units(context)
    for name, keys in (each for each in columns.items() if each[1].uncertainty and spec.uncertainties):
        label = names.of_any(as_name(name))
        size = re.sub(r"\s*%", "%", keys.uncertainty)
        is_number = re.fullmatch(r"[\d.]+([eE][-+]?\d+)?", size)
        size = with_unit(as_given(float(size)), units.get(label)) if is_number else _with_percentages(size, names)
        yield tr("The standard uncertainty of {name} is {size}.", name=label, size=size)


def _with_percentages(text: str, names: Names) -> str:
    parts = (each.strip() for each in text.split("+")) if "%" in text else [text]
    return " + ".join(
        per_cent(as_given(float(each[:-1]))) if re.fullmatch(r"[\d.]+%", each) else names.of_any(each) for each in parts
    )


def _points(context: SectionContext) -> Iterator[str]:
    if where := selection(context.config):
        yield tr("Only points with {condition} were fitted.", condition=context.names.of_columns(where))
    if average := context.spec.average:
        yield tr(
            "Readings with the same value of {name} were averaged, and each mean taken as one point.",
            name=average.label,
        )
    if frequency := context.spec.frequency:
        yield tr("Each entry was counted as many times as {frequency} says.", frequency=frequency.label)
    if lost := context.part.audit.rows_left_out:
        yield trn("One entry in the data was left out.", "{count} entries in the data were left out.", lost)


def _systematics(context: SectionContext) -> Iterator[str]:
    if constants := context.part.shifting:
        yield tr(
            "The parameters’ standard errors and intervals leave out the uncertainty of {names}.",
            names=all_of(map(context.names.of, constants)),
        )
    units = _units(context)
    for label, written in context.part.systematics.items():
        name = context.names.column(label)
        sizes = (
            percent(gain, 12) if gain else with_unit(as_given(offset), units.get(name))
            for offset, gain in systematic_parts(written)
        )
        yield tr("All values of {name} share a systematic uncertainty of {size}.", name=name, size=" + ".join(sizes))
    if context.part.systematics:
        yield tr(
            "Systematic uncertainty enters derived values, samples and tests against stated values, but not the "
            "parameters’ standard errors, the bands or any prediction."
        )


def _checks(context: SectionContext) -> Iterator[str]:
    """Say which faults the residuals were tested for, naming only the tests behind a verdict."""
    used = dict.fromkeys(
        TESTS[key]
        for result in context.fitted
        for key in telling_tests(result)
        if TESTS[key].check in {each.name for each in result.checks if each.basis not in _UNTESTED}
        and (key != "mandel" or result.fit.df <= MAX_DF_FOR_MANDEL)
    )
    if used:
        faults = (
            tr(CHECK_WORDS[check].tested_for, tests=", ".join(tr(each.name) for each in used if each.check == check))
            for check in dict.fromkeys(each.check for each in used)
        )
        yield tr(
            "The residuals were tested, at *p* < {alpha}, for {faults}.", alpha=as_given(ALPHA), faults=all_of(faults)
        )
        if context.are_fits_separate:
            yield tr("That threshold was divided by the number of groups.")


def plain_sentence(context: SectionContext) -> str:
    shows_errors = any(has_errors(*result.parameters[:MAX_IN_A_SENTENCE]) for result in context.results)
    notes = [*([tr("± one standard error")] if shows_errors else []), sample_size(context), *qualifiers(context)]
    sentence = context.mean.plain_result(context, clauses(notes))
    if not (lines := asked_for(context)):
        return sentence
    results = [headed(line.text, clauses(line.warnings)) for line in lines[:MAX_RESULTS]]
    return sentences(sentence, tr("This gives {results}.", results=all_of(results, MAX_RESULTS, len(lines))))
