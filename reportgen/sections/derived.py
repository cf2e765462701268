"""This section gives the constants and derived values, and where each value's uncertainty comes from."""

import math
from collections.abc import Iterator, Mapping, Sequence

from ..analysis.derived.quantities import Contribution, DerivedValue
from ..data.constants import Constant
from ..document.language import all_of, clauses, sentences, tr, trn
from ..document.nodes import Block, Paragraph, Table
from ..document.rounding import Rounder, as_given, at_place, significant
from ..document.typography import named
from .context import SectionContext
from .phrasing.intervals import estimate_cells, estimate_header, lopsided_note
from .phrasing.names import Names
from .phrasing.wording import headed, with_unit, with_unit_in_brackets

Values = Sequence[tuple[str, DerivedValue]]  # each under the name that a limit would use


def derived_values(context: SectionContext) -> Values:
    """Return the derived values, with those that a preset quotes unless an analysis gives the answer."""
    return [(each.name, each) for each in context.part.derived] + [
        (f"{each.name}[{result.group}]" if context.is_grouped else each.name, each)
        for result in context.results
        for each in [*result.derived, *([] if context.is_answered else result.quoted)]
    ]


def derived(context: SectionContext) -> Iterator[Block]:
    yield from derived_blocks(
        derived_values(context), context.part.constants, context.rounder, context.level, context.names
    )


def derived_title(context: SectionContext) -> str:
    if not derived_values(context):
        return tr("Constants")
    return tr("Derived values and constants") if context.part.constants else tr("Derived values")


def derived_blocks(
    values: Values, constants: Mapping[str, Constant], rounder: Rounder, level: str, names: Names
) -> Iterator[Block]:
    yield from constants_paragraph(constants, rounder, names)
    if values:
        yield derived_table(values, rounder, level, names)
    # A preset's own values get no budget, and one with a single source needs none.
    if asked := [
        (name, each) for name, each in values if each.se > 0 and each.name in names.user_defined and _telling(each)[1:]
    ]:
        yield _budget(asked, rounder, names)


def constants_paragraph(constants: Mapping[str, Constant], rounder: Rounder, names: Names) -> Iterator[Paragraph]:
    if constants:
        listed = all_of((_constant(names.of(name), each, rounder) for name, each in constants.items()), most=100)
        yield Paragraph(trn("Constant: {values}.", "Constants: {values}.", len(constants), values=listed))


def _constant(label: str, constant: Constant, rounder: Rounder) -> str:
    text = f"{label} = {with_unit(rounder.pair(constant.value, constant.uncertainty), constant.unit)}"
    source = trn("from {count} measurement", "mean of {count} measurements", constant.rows)
    rectangular = tr("rectangular, {half_width}/√3", half_width=as_given(constant.half_width, 3))
    return headed(text, clauses([source] * bool(constant.rows) + [rectangular] * bool(constant.half_width)))


def _deviation(distance: float) -> str:
    return significant(distance, 3) if 1000 < abs(distance) < math.inf else at_place(distance, -1)


def derived_table(values: Values, rounder: Rounder, level: str, names: Names) -> Table:
    has_accepted = any(each.accepted is not None for _, each in values)
    rows = []
    for name, each in values:
        accepted = ["", ""] if each.accepted is None else [as_given(each.accepted), _deviation(each.distance)]
        formula = (
            names.formula(each.formula)
            if each.x_at is None
            else tr("where the fit equals {value}", value=as_given(each.x_at))
        )
        rows.append(
            [
                named(with_unit_in_brackets(names.result(name, False), each.unit), headed(name, each.unit)),
                named(formula, each.formula),
                *estimate_cells(each, rounder),
                *(accepted if has_accepted else []),
            ]
        )
    caption = tr("Derived values, with {level} intervals.", level=level)
    header = [tr("Quantity"), tr("Formula"), *estimate_header()]
    if has_accepted:
        caption = sentences(caption, tr("The deviation from the accepted value is in standard errors."))
        header += [tr("Accepted value"), tr("Deviation")]
    labelled = [(names.result(name, False), each) for name, each in values]
    return Table("derived", caption, header, rows, sentences(*_notes(labelled, rounder)))


def split_errors(value: DerivedValue, rounder: Rounder) -> list[float]:
    """Return a value's statistical and systematic errors, or nothing unless both show at its rounding."""
    parts = [value.se_statistical or 0.0, value.se_systematic or 0.0]
    is_shown = value.se > 0 and rounder.pair(value.estimate, value.se, min(parts)) != rounder.pair(
        value.estimate, value.se, 0
    )
    return parts if is_shown else []


def _notes(values: Sequence[tuple[str, DerivedValue]], rounder: Rounder) -> Iterator[str]:
    if bent := [
        label for label, each in values if not (each.linear_approximation_holds or each.is_profiled) and each.se > 0
    ]:
        yield trn(
            "The SE and interval of {names} are unreliable: the formula is far from linear within its inputs’ "
            "uncertainty, as when dividing by a value near zero.",
            "The SEs and intervals of {names} are unreliable: the formulas are far from linear within their inputs’ "
            "uncertainty, as when dividing by a value near zero.",
            len(bent),
            names=all_of(bent),
        )
    for label, each in values:
        if parts := split_errors(each, rounder):
            statistical, systematic = rounder.values(each.estimate, each.se, *parts)[2:]
            yield tr(
                "The SE of {name} combines {statistical} (statistical) and {systematic} (systematic).",
                name=label,
                statistical=statistical,
                systematic=systematic,
            )
    yield from lopsided_note(each for _, each in values)
    if beyond := [label for label, each in values if each.extrapolated]:
        yield tr("Extrapolated beyond the data: {names}.", names=all_of(beyond))
    undefined = [each for _, each in values if math.isnan(each.se)]
    if any(each.x_at is None for each in undefined):
        yield tr("A value is undefined where its formula, or the formula’s derivative, is not finite.")
    if any(each.x_at is not None for each in undefined):
        yield tr("A value is undefined where the fit reaches that height never, or more than once.")


def _telling(value: DerivedValue) -> list[Contribution]:
    """Return the sources whose shares do not round to zero, the largest first."""
    return sorted((each for each in value.sources if each.share >= 0.0005), key=lambda each: -each.share)


def _budget(values: Values, rounder: Rounder, names: Names) -> Table:
    rows = [
        [
            names.result(name, False),
            named(_source(part.name, each, names), part.name),
            rounder.values(each.estimate, each.se, part.uncertainty)[2],
            at_place(100 * part.share, -1),
        ]
        for name, each in values
        for part in _telling(each)
    ]
    header = [tr("Quantity"), tr("Source"), tr("Contribution to the SE"), headed(tr("Share of variance"), "%")]
    return Table("contributions", tr("The uncertainty budget, in each quantity’s own unit."), header, rows, keys=2)


def _source(name: str, value: DerivedValue, names: Names) -> str:
    for owner in (names, *names.parts.values()):
        if name in owner.columns and name not in owner.user_defined and value.se_systematic is not None:
            return tr("{column}, systematic", column=owner.columns[name])
    return names.result(name, False)
