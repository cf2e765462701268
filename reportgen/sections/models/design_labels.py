"""Name the columns of a linear model's design, for its tables and its equation."""

from collections.abc import Sequence

from ...analysis.fit import Fit
from ...analysis.models.means.design import NUMERIC, Design, DesignColumn, Factor, design_of
from ...config.schema import Config
from ...document.inline import plain
from ...document.language import all_of, tr
from ...document.rounding import as_given, superscript
from ..phrasing.wording import (
    amount_of,
    digits_to_tell,
    operand,
    with_level,
)


def level_of(design: Design, factor: Factor) -> str:
    return design.spec.predictors[factor.predictor].levels[factor.level]


def _raised(base: str, power: int) -> str:
    return (f"({base})" if base[-1] in "²³" else base) + superscript(power) if power > 1 else base


def _factor_label(design: Design, factor: Factor) -> str:
    predictor = design.spec.predictors[factor.predictor]
    if factor.level == NUMERIC:
        return operand(predictor, factor.power)
    return with_level(predictor.label, amount_of(predictor, factor.level))


def unconditional_labels(fit: Fit) -> dict[str, str]:
    design = design_of(fit)
    return {name: column_label(design, column) for name, column in zip(design.names, design.columns)}


def column_label(design: Design, column: DesignColumn) -> str:
    return " × ".join(_factor_label(design, factor) for factor in column)


def where_it_holds(designs: Sequence[Design], design: Design, column: DesignColumn) -> str:
    """Say where a coefficient that is part of a product holds, as in `at Hours = 0`. `designs` are all the groups'."""
    larger = [each for each in design.columns if {*column} < {*each}]
    others = {factor.predictor for each in larger for factor in {*each} - {*column}}
    if others:  # its own square then moves it too
        singles = (each[0] for each in design.columns if len(each) == 1 == len(column))
        others |= {
            each.predictor for each in singles if each.predictor == column[0].predictor and each.power > column[0].power
        }
    found = []
    for at in sorted(others):
        predictor = design.spec.predictors[at]
        values = {each.levels[at][0] if each.levels[at] else each.offsets[at] for each in designs}
        if len(values) == 1:
            found.append(f"{predictor.label} = {amount_of(predictor, values.pop(), 4)}")
        else:
            found.append(tr("each group’s baseline of {x}", x=predictor.label))
    return tr("at {conditions}", conditions=", ".join(found)) if found else ""


def spelling(config: Config, design: Design, factor: Factor) -> str:
    predictor = design.spec.predictors[factor.predictor]
    name = predictor.name.strip("`")
    declared = config.columns[name].label if name in config.columns else ""
    label = (declared or name) if predictor.is_bare else plain(operand(predictor))
    return _raised(label, factor.power) if factor.level == NUMERIC else f"{label}[{level_of(design, factor)}]"


def equation_term(design: Design, coefficient: str, column: DesignColumn) -> str:
    """Print one term of the equation, such as `0.12 × Temp (if Insul = After)`."""
    factors, conditions = [coefficient], []
    for factor in column:
        predictor, offset = design.spec.predictors[factor.predictor], design.offsets[factor.predictor]
        if factor.level != NUMERIC:
            conditions.append(f"{predictor.label} = {amount_of(predictor, factor.level)}")
        elif offset:
            low, high = design.ranges[factor.predictor]
            size = as_given(abs(offset), digits_to_tell(offset, high - low, 5))
            factors.append(_raised(f"({operand(predictor)} {'−' if offset > 0 else '+'} {size})", factor.power))
        else:
            factors.append(_factor_label(design, factor))
    product = " × ".join(factors)
    return tr("{term} (if {conditions})", term=product, conditions=all_of(conditions)) if conditions else product
