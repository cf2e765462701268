"""Word a nonlinear curve: its formula, its main parameters, and its constraints."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...analysis.derived.quantities import DerivedValue
from ...analysis.fit import SHARING, Fit
from ...analysis.inference.estimates import Parameter
from ...analysis.models.means.curve import Curve
from ...analysis.models.means.searches.peaks import gaussian
from ...analysis.numerics.distributions import TestResult
from ...analysis.results import FitResults
from ...document.catalogue import tr_noop
from ...document.inline import italic
from ...document.language import all_of, clauses, one_of, sentences, tr, trn
from ...document.nodes import Equation
from ...document.rounding import as_given
from ...document.typography import NameOf, stacked, subscript, typeset
from ..context import MeanWording, SectionContext
from ..phrasing.estimates import (
    apa_estimates,
    apa_results,
    course,
    equation,
    estimate_line,
    estimates_by_group,
    is_clear,
    qualifiers,
    with_dots,
)
from ..phrasing.intervals import AnswerLine
from ..phrasing.wording import headed, owned, p_is

MAX_ON_A_LINE = 4
MAX_MAIN_PEAKS = 3
# These are each preset's main results, among its parameters and the values that it quotes.
_MAIN = {
    "exponential": ("rate", "doubling_time", "half_life"),
    "decay": ("tau", "half_life", "doubling_time"),
    "decay2": ("half_life_fast", "half_life_slow"),
    "rise": ("tau", "plateau"),
    "growth": ("plateau", "midpoint", "scale", "doubling_time", "half_life"),
    "power": ("exponent", "scale"),
    "michaelis_menten": ("Km", "Vmax"),
    "logistic4": ("ec50", "hill"),
    "logistic5": ("ec50", "hill"),
    "gaussian": ("center", "width", "height", "counts"),
    "lorentzian": ("center", "fwhm", "height", "counts"),
    "peaks": tuple(f"center{number + 1}" for number in range(MAX_MAIN_PEAKS)),
    "sine": ("frequency", "amplitude", "period"),
    "damped_sine": ("frequency", "tau"),
    "segmented": ("knot", "slope1", "slope2"),
}
Value = Parameter | DerivedValue


class CurveWording(MeanWording):
    group_note = tr_noop("Each test lets the other parameters differ, unless they are shared.")

    def names_in(self, fits: Sequence[Fit]) -> dict[str, str]:
        is_dose_response = fits and fits[0].config.model.type in ("logistic4", "logistic5")
        if not is_dose_response:
            return {}
        return {"ec50": tr("IC₅₀") if all(map(_falls, fits)) else tr("EC₅₀")}

    def equation(self, context: SectionContext, result: FitResults) -> tuple[str, str]:
        return context.y.label, typeset(*_formula(context))

    def displayed(self, context: SectionContext) -> Equation:
        right = typeset(*_formula(context))
        left, held = f"{context.y.label} = ", [f",\u2003{each}" for each in _held(context)]
        parts = (
            with_dots(part, right) if isinstance(part, str) else (with_dots(part[0], right), with_dots(part[1], right))
            for part in stacked(*_formula(context))
        )
        return Equation("".join([left, with_dots(right, right), *held]), [left, *parts, *held])

    def main_parameters(self, context: SectionContext, result: FitResults) -> list[str]:
        main = _parted(context, result.parameters)[0] or _quoted(context, result)
        return [] if result.is_flat else [each.name for each in main]

    def answers(self, context: SectionContext) -> Iterator[AnswerLine]:
        shared, parameters = context.config.model.shared, context.results[0].parameters
        main, lesser = (
            [each for each in some if each.name in shared and not context.fitted[0].is_flat]
            for some in _parted(context, parameters)
        )
        owner = None if all(each.name in shared for each in parameters) else tr("All groups")
        yield from (line._replace(text=owned(owner, line.text)) for line in _lines(context, main))
        yield from super().answers(context)
        yield from _one_line(context, owner, lesser)

    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        keys, owner = context.config.model, result.group
        unshared = [each for each in result.parameters if each.name not in keys.shared]
        main, lesser = _parted(context, result.parameters)
        main, lesser = ([each for each in some if each.name not in keys.shared] for some in (main, lesser))
        main_quoted = _quoted(context, result)
        lesser_quoted = [each for each in result.quoted if each.name not in _MAIN.get(keys.type, ())]
        if owner in context.inactive:
            return
        if result.is_flat:
            yield AnswerLine(owned(owner, tr("The curve fits no better than a constant")))
        elif keys.type == "peaks":
            for number in range(1, (keys.count or 1) + 1):
                shape = [
                    each
                    for stem in ("center", "height", "width")
                    for each in unshared
                    if each.name == f"{stem}{number}"
                ]
                measures = [
                    each for each in result.quoted if each.name in (f"area{number}", f"counts{number}", f"fwhm{number}")
                ]
                yield from _one_line(context, owner, shape, measures)
        elif context.is_grouped:
            first: Sequence[Value] = main or main_quoted or lesser
            rest: list[Value] = [*main_quoted, *lesser, *lesser_quoted]
            yield from _one_line(context, owner, first, rest if main else rest[len(first) :])
        else:
            yield from _lines(context, [*main, *main_quoted])
            yield from _one_line(context, None, lesser) if len(lesser) < MAX_ON_A_LINE or not main_quoted else ()
            yield from _lines(context, [] if lesser else lesser_quoted)

    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        return iter(()) if result.is_flat or result.fit.is_separated else course(context, result)

    def description(self, context: SectionContext) -> str:
        model = tr("The model was {equation}.", equation=equation(context, context.results[0]))
        return sentences(model, *_constraints(context))

    def qualifiers(self, context: SectionContext) -> list[str]:
        keys, name_of = context.config.model, context.names.of
        held = [tr("{name} held at {value}", name=name_of(name), value=as_given(at)) for name, at in keys.fixed.items()]
        shared = [tr("{names} common to all groups", names=_shared(context))] if keys.shared else []
        return [*held, *_bounds(context), *shared]

    def table_notes(self, context: SectionContext) -> Iterator[str]:
        yield from _constraints(context)

    def group_differences(self, context: SectionContext, tests: dict[str, TestResult]) -> Iterator[str]:
        worded = [
            (headed(context.names.of(name), p_is(test.p_value)), is_clear(context, test.p_value))
            for name, test in tests.items()
            if name != SHARING
        ]
        if differ := [words for words, differs in worded if differs]:
            yield tr("The groups differ in {names}.", names=all_of(differ))
        if alike := [words for words, differs in worded if not differs]:
            yield tr("The data do not show a difference in {names}.", names=one_of(alike))

    def plain_result(self, context: SectionContext, notes: str) -> str:
        model, found = equation(context, context.results[0]), estimates_by_group(context)
        return tr("A fit of {equation} gave {estimates} ({notes}).", equation=model, estimates=found, notes=notes)

    def apa_sentence(self, context: SectionContext) -> str:
        def parts(result: FitResults) -> Iterator[str]:
            if result.is_flat:
                return iter([tr("The curve fits no better than a constant")])
            return apa_estimates(context, result.parameters, lambda each: context.names.of(each.name), lambda each: "")

        model = headed(equation(context, context.results[0]), clauses(qualifiers(context)))
        return f"{tr('The model was {equation}.', equation=model)} {apa_results(context, parts)}."


def _falls(fit: Fit) -> bool:
    """Tell whether a dose–response curve falls with the dose. For a joint fit, every group's curve must."""

    def values(name: str) -> np.ndarray:
        estimated = [value for each, value in zip(fit.model.names, fit.estimates) if each.partition("[")[0] == name]
        return np.array(estimated or [fit.config.model.fixed[name]])

    return bool(np.all((values("top") - values("bottom")) * values("hill") < 0))


def _parted(context: SectionContext, parameters: list[Parameter]) -> tuple[list[Parameter], list[Parameter]]:
    """Split the parameters into the main ones and the rest. For a user's formula, the first few are the main ones."""
    by_name = {each.name: each for each in parameters}
    wanted = [name for name in _MAIN.get(context.config.model.type, ()) if name in by_name]
    if not (wanted or any(_quoted(context, each) for each in context.results)):
        wanted = list(by_name)[:MAX_ON_A_LINE]
    return [by_name[name] for name in wanted], [each for each in parameters if each.name not in wanted]


def _quoted(context: SectionContext, result: FitResults) -> list[DerivedValue]:
    return [each for each in result.quoted if each.name in _MAIN.get(context.config.model.type, ())]


def _shared(context: SectionContext) -> str:
    return all_of(map(context.names.of, context.config.model.shared))


def _held(context: SectionContext) -> list[str]:
    held = (each for each in context.config.model.fixed.items() if each[0] != "offset" or not _lacks_offset(context))
    return [f"{context.names.of(name)} = {as_given(value)}" for name, value in held]


def _lacks_offset(context: SectionContext) -> bool:
    """Tell whether a decay's offset is held at zero, so that its formula is printed without one."""
    keys = context.config.model
    return keys.type in ("decay", "decay2") and keys.fixed.get("offset") == 0


def _bounds(context: SectionContext) -> list[str]:
    return [
        f"{context.names.of(name)} {sign} {as_given(end)}"
        for name, ends in context.config.model.bounds.items()
        for sign, end in (("≥", ends.min), ("≤", ends.max))
        if end is not None
    ]


def _constraints(context: SectionContext) -> Iterator[str]:
    if held := _held(context):
        yield tr("Held fixed: {values}.", values=all_of(held))
    if bounds := _bounds(context):
        yield tr("Bounds: {bounds}.", bounds=all_of(bounds))


def _lines(context: SectionContext, values: Sequence[Value]) -> list[AnswerLine]:
    return [estimate_line(context, context.names.of(each.name), each, each.unit) for each in values]


def _one_line(
    context: SectionContext, owner: str | None, values: Sequence[Value], lesser: Sequence[Value] = ()
) -> Iterator[AnswerLine]:
    lines, rest = _lines(context, values[:MAX_ON_A_LINE]), _lines(context, [*values[MAX_ON_A_LINE:], *lesser])
    details = [line.text for line in rest[:MAX_ON_A_LINE]]
    if more := len(rest[MAX_ON_A_LINE:]):
        details.append(trn("the tables give {count} more", "the tables give {count} more", more))
    if lines:
        text, has_errors = ", ".join(line.text for line in lines), any(line.has_errors for line in lines + rest)
        yield AnswerLine(owned(owner, text), [*(lines[0].details if len(lines) == 1 else []), *details], [], has_errors)


def _formula(context: SectionContext) -> tuple[str, NameOf]:
    """Return the formula and a function that prints its names. Several peaks are written as one sum."""
    curve, names, predictors = context.results[0].fit.model, context.names, context.spec.predictors
    assert isinstance(curve, Curve)
    printed = {"x": predictors[0].label, "pi": italic("π")}
    if not curve.preset:
        printed |= {each.name.strip("`"): each.label for each in predictors}
    printed |= {name: names.of(name) for name in (*curve.constants, *curve.names, *curve.keys.fixed)}
    formula, index = curve.formula.removesuffix(" + offset" * _lacks_offset(context)), subscript(italic("i"))
    if (curve.keys.count or 1) > 1:
        formula = f"offset + slope*x + {gaussian('')}"
        printed |= {stem: names.of(stem) + index for stem in ("height", "center", "width")}
        printed["height"] = f"Σ{index} {printed['height']}"
    return formula, lambda name: printed.get(name) or names.of_columns(f"`{name}`")
