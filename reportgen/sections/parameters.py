"""These sections tabulate the estimates, the goodness of fit, and the tests of stated values and between groups."""

from collections.abc import Iterable, Iterator

from ..analysis.fit import SHARING
from ..analysis.inference.estimates import Parameter
from ..analysis.results import FitResults
from ..document.language import all_of, clauses, one_of, sentences, tr, trn
from ..document.nodes import Block, Paragraph, Table
from ..document.rounding import as_given, at_place, p_value, percent, proportion, statistic
from ..document.typography import named
from .context import SectionContext
from .phrasing.estimates import as_reported, is_clear, is_tested_against_zero, parameter_cells
from .phrasing.intervals import estimate_header, lopsided_note, zero_test
from .phrasing.reasons import failure
from .phrasing.wording import P, R, degrees, headed, symbol_of, test_cells

MAX_FAILURES_EXPLAINED = 6
MAX_PAIRS_NAMED = 3
_RELATIONS = {"two-sided": "≠", "greater": ">", "less": "<"}


def parameters(context: SectionContext) -> Iterator[Block]:
    on_page_one = context.answer_table and context.answer_table.name
    if on_page_one != "parameters":
        yield estimates_table(context)
    yield from (each for each in context.mean.tables(context) if each.name != on_page_one)
    for group in context.unfitted[:MAX_FAILURES_EXPLAINED]:
        yield from failure(tr("No fit was found for {groups}.", groups=group), context.failures[group].error)
    if more := context.unfitted[MAX_FAILURES_EXPLAINED:]:
        yield Paragraph(tr("No fit was found for {groups}.", groups=one_of(more, most=100)))
    yield context.wording.goodness(context)
    if context.config.tests:
        yield _tests(context)
    if any(result.fit.is_exact for result in context.results):
        yield Paragraph(tr("An exact fit has no scatter, so whatever divides by the scatter is undefined."), "note")


def estimates_title(context: SectionContext) -> str:
    return tr("The fit") if context.answer_table and context.answer_table.name == "parameters" else tr("Estimates")


def standardised_cell(context: SectionContext, value: float | None) -> str:
    is_wanted = context.is_textbook or not (context.is_measurement or context.axis)
    return at_place(value, -2) if is_wanted and value is not None else ""


def estimates_table(context: SectionContext) -> Table:
    def test(found: Parameter) -> list[str]:
        return zero_test(found) if is_tested_against_zero(context, context.results[0].fit) else ["", ""]

    def rows(result: FitResults, are_shared: bool) -> Iterator[list[str]]:
        every = parameter_cells(context.names, context.mean, result.fit, result.parameters)
        for name, each in (pair for pair in every if (pair[1].name in context.config.model.shared) == are_shared):
            extras = (standardised_cell(context, value) for value in (each.standardized, each.vif))
            yield [name, *context.cells(each), degrees(each.df), *test(each), *extras]

    every, subject = [each for result in context.results for each in result.parameters], context.spec.subject
    caption = sentences(
        tr("Estimates, with standard errors (SE) and {level} confidence intervals.", level=context.level)
        if any(context.cells(each)[1] for each in every)
        else tr("Estimates, with {level} confidence intervals.", level=context.level),
        tr("Each *p* tests whether the parameter is zero.") if any(test(each)[1] for each in every) else "",
    )
    notes = []
    if any(standardised_cell(context, each.vif) for each in every):
        notes.append(
            tr(
                "Std. is the coefficient in standard deviations, and VIF the variance inflation factor. Both are of "
                "centred predictors."
            )
        )
    notes += context.mean.table_notes(context)
    if subject:
        notes.append(
            tr("Standard errors and df allow for repeated measurements of each {subject}.", subject=subject.label)
        )
    header = [tr("Parameter"), *estimate_header(), tr("df"), context.t_symbol, P]
    by_group = {result.group: list(rows(result, False)) for result in context.results}
    if shared := list(rows(context.results[0], True)):
        by_group = {tr("All groups"): shared, **by_group} if any(by_group.values()) else {None: shared}
    notes += [*lopsided_note(every), *_correlated(context)]
    notes += p_against_profile(context, (each for each in every if test(each)[1]))
    return context.table_of("parameters", caption, [*header, tr("Std."), tr("VIF")], by_group, sentences(*notes))


def p_against_profile(context: SectionContext, tested: Iterable[Parameter]) -> Iterator[str]:
    if any(each.is_profiled and is_clear(context, each.p_value) != each.excludes_zero for each in tested):
        yield tr("Each *p* rests on the SE. Where it disagrees with the interval, the interval is the better guide.")


def _correlated(context: SectionContext) -> Iterator[str]:
    """Name the pairs of estimates whose errors go together so closely that neither can be used without the other."""
    found = (pair for result in context.fitted for pair in result.correlated_pairs)
    strongest = {(first, second): r for first, second, r in sorted(found, key=lambda pair: abs(pair[2]))}
    pairs = [
        headed(all_of(context.names.result(name, False) for name in names), f"{R} = {proportion(r, 2)}")
        for names, r in sorted(strongest.items(), key=lambda each: -abs(each[1]))
    ]
    if more := len(pairs[MAX_PAIRS_NAMED:]):
        pairs[MAX_PAIRS_NAMED:] = [trn("and {count} more", "and {count} more", more)]
    if pairs and context.are_fits_separate:
        yield tr("Strongly correlated estimates, in the group where they are most so: {pairs}.", pairs=clauses(pairs))
    elif pairs:
        yield tr("Strongly correlated estimates: {pairs}.", pairs=clauses(pairs))


def _tests(context: SectionContext) -> Table:
    level = 1 - context.config.confidence

    def rows(result: FitResults) -> Iterator[list[str]]:
        spellings = context.mean.spellings(result.fit)
        for test in result.tests:
            names = context.names.of(test.parameter), spellings.get(test.parameter, test.parameter)
            null, other = (
                named(*(f"{name} {sign} {as_given(test.value)}" for name in names))
                for sign in ("=", _RELATIONS[test.alternative])
            )
            p = test.p_value
            verdict = tr("rejected") if p < level else tr("not rejected") if p >= level else tr("no test")
            yield [null, other, statistic(test.statistic), p_value(p, [round(level, 12)]), verdict]

    caption = tr("Tests against stated values. A hypothesis that is not rejected is not thereby shown to be true.")
    header = [tr("Null hypothesis"), tr("Alternative"), context.t_symbol, P, tr("At {level}", level=percent(level, 8))]
    return context.table("tests", caption, header, rows)


def groups(context: SectionContext) -> Iterator[Block]:
    tests = {name: as_reported(context, test) for name, test in context.part.group_tests.items() if test}
    if not tests or any(each.tests_the_groups for each in context.analyses):
        return
    rows = [[_hypothesis(context, name), *test_cells(test)] for name, test in tests.items()]
    caption = tr("Tests between the groups. A small *p* is evidence against the hypothesis.")
    table = Table("groups", caption, [tr("Hypothesis"), symbol_of(next(iter(tests.values()))), tr("df"), P], rows)
    if context.mean.group_note:
        table.add_note(tr(context.mean.group_note))
    if context.covariance.kind == "classical" and not (context.spec.predictors or context.is_weighted):
        table.add_note(tr("This is Welch’s *F*, which lets each group have its own scatter."))
    elif context.covariance.kind in ("classical", "rescaled"):
        table.add_note(tr("The tests pool the groups’ scatter."))
    if context.untested:
        table.add_note(tr("Tests between groups leave out {groups}.", groups=all_of(context.untested)))
    yield table


def _hypothesis(context: SectionContext, name: str) -> str:
    if name == "equal_means":
        return tr("Equal means")
    if not context.is_linear:
        return tr(
            "Equal {names}",
            names=all_of(map(context.names.of, context.config.model.shared if name == SHARING else [name])),
        )
    if name == "equal_intercepts":
        return tr("Equal intercepts, if parallel")
    return tr("Equal slopes") if context.is_line else tr("Equal coefficients, intercepts aside")
