"""Find the variables and terms that a config's x and y stand for."""

import re
from collections import Counter
from itertools import combinations

from msgspec import Struct

from ..config.random_terms import random_texts
from ..config.schema import MAX_DEGREE, MAX_LEVELS, ColumnKeys, Config
from ..errors import ReportError, at_key
from ..expressions.syntax import Call, Defined, Expression, Name, Number, as_name, tokens, walk, written_names
from ..expressions.unit_inference import LOGARITHMS, variable_unit
from ..expressions.units import Unit
from ..text import listing, natural_order, quoted, ranked_level
from .column import Column, ColumnKind
from .dataset import Dataset
from .headers import split_unit
from .scope import SERIES

_AMOUNT = re.compile(r"[<>≤≥~≈]?\s?[-+−]?[.,]?\d[\d.,]*\s?(.*)")
_YEAR = r"years?|yrs?|jahr|année|annee|año|anno|ano|jaar"
_SPAN = rf"{_YEAR}|(milli|micro|nano)?seconds?|secs?|minutes?|mins|hours?|hrs?|days?|weeks?|wks?|months?"
_SYMBOL = r"[mµunpf]?s|msec|min|h|d"


class Variable(Struct):
    name: str  # as the config and the results spell it
    label: str  # as the report prints it
    unit: Unit
    expression: Expression
    column: Column | None = None  # the file's column, if the variable is just that
    levels: list[str] = []  # of a category, whose values are positions in this list
    reference: int | None = None
    unit_of_levels: str = ""  # of a category whose levels are amounts
    control: int | None = None  # the level that is listed first: its reference, or the one that contrasts are against

    @property
    def order(self) -> list[int]:
        """Return the levels in the order of the page."""
        return sorted(range(len(self.levels)), key=lambda at: (at != self.control, natural_order(self.levels[at])))

    @property
    def kind(self) -> ColumnKind | None:
        return self.column.kind if self.column else None

    @property
    def is_date(self) -> bool:
        return self.kind == "date" and not self.levels

    @property
    def is_bare(self) -> bool:
        return isinstance(self.expression, Name | Defined)


class Term(Struct):
    """A Term is a product of powers of predictors, which are given by position."""

    name: str
    powers: tuple[tuple[int, int], ...]
    is_added: bool = False  # by `degree`


class RandomTerm(Struct):
    """Each level of a RandomTerm has an intercept and slopes of its own, drawn from one normal distribution."""

    text: str  # its levels, as the config writes them
    factors: list[Variable]  # a level is one combination of their levels
    slopes: list[Variable]

    @property
    def name(self) -> str:
        return self.text.replace("`", "")


def random_terms_of(dataset: Dataset, config: Config) -> list[RandomTerm]:
    terms: dict[str, RandomTerm] = {}
    for index, (slopes, factors, name) in random_texts(config.random or ()):
        with at_key("random", index):
            term = RandomTerm(
                name,
                [as_category(dataset, variable(dataset, each)) for each in factors],
                [variable(dataset, each, may_be_category=True) for each in slopes],
            )
            for each in (each for each in term.slopes if each.levels):
                raise ReportError(
                    f"{each.name} is a category, so it has no slope. For an effect of its own at each {name}, write "
                    f"{name}/{each.name}."
                )
        # Day/Run and Day/Plate have the days in common, and Subject beside Days | Subject adds nothing.
        known = terms.setdefault(term.name, term)
        known.slopes += [each for each in term.slopes if all(each.name != other.name for other in known.slopes)]
    return list(terms.values())


def variable(dataset: Dataset, text: str, may_be_category: bool = False) -> Variable:
    expression = dataset.bind(text)
    unit = variable_unit(expression, dataset.units)
    if not dataset.scope.column_names(expression):
        raise ReportError(f"{quoted(text)} uses no column, so it is the same in every row.")
    if not isinstance(expression, Name | Defined):
        return Variable(text, _label(dataset, text), unit, expression)
    if (keys := dataset.keys(expression.name)).type == "ignore" and text in (dataset.config.y, *dataset.config.x):
        raise ReportError(f"{text} is in the model, so it cannot have type: ignore. Remove that, under columns.")
    found = Variable(text, dataset.label(expression.name), unit, expression, dataset.table.columns.get(expression.name))
    return as_category(dataset, found) if may_be_category and _is_category(keys, found.column) else found


def _is_category(keys: ColumnKeys, column: Column | None) -> bool:
    is_text = column is not None and column.kind == "text" and keys.type != "number"
    return is_text or keys.type == "category" or bool(keys.levels or keys.reference)


def as_category(dataset: Dataset, found: Variable) -> Variable:
    found.column = column = dataset.category(found.name)
    found.unit_of_levels = found.unit_of_levels or (str(found.unit) if column.kind == "number" else "")
    found.levels, found.unit = column.labels[1], Unit()
    if column.name == SERIES and dataset.config.data.stack and not column.order:  # the page keeps the stack's order
        first_seen = dict.fromkeys(column.labels[0][: MAX_LEVELS**2].tolist())
        ranks = {level: rank for rank, level in enumerate(first_seen)}
        found.levels = [ranked_level(name, ranks.get(at, len(ranks))) for at, name in enumerate(found.levels)]
    if not found.levels:
        raise ReportError(f"The column {found.name} is empty.")
    if reference := dataset.keys(column.name).reference:
        with at_key("columns", column.name, "reference"):
            found.reference = found.control = column.level(reference)
    for keys in dataset.config.contrasts or ():
        if keys.against and (of := dataset.scope.column(keys.of.strip("`"))) and of.name == column.name:
            found.control = found.control if (level := column.find_level(keys.against, True)) is None else level
    return found


def _label(dataset: Dataset, text: str) -> str:
    """Return an expression as it is printed: its columns by their labels, with raised squares and true signs."""
    words = []
    previous = "("
    for token in tokens(text):
        word = f'"{token.text[1:-1]}"' if token.kind == "text" else token.text
        if token.kind == "name":
            word = word.replace("`", "")
            is_constant = word in dataset.config.constants
            found = None if is_constant or f"{word}(" in text.replace(" ", "") else dataset.scope.column(word)
            word = dataset.label(found.name) if found else "π" if word == "pi" else word
        elif token.kind == "symbol" and word not in "()/^":
            word = {"-": "−", "*": "×"}.get(word, word)
            word = word if previous in "(^/*" and word in "+−" else f" {word} "
        words.append(word)
        previous = token.text
    return re.sub(r"\^([23])(?![\d.^])", lambda power: "²³"[int(power[1]) - 2], "".join(words)).strip()


def terms_of(dataset: Dataset, config: Config) -> tuple[list[Variable], list[Term]]:
    """Return the predictors and the terms. A product or power of listed terms is a term, but no predictor."""
    with at_key("x"):
        listed = [dataset.bind(text) for text in config.x]
    products = [_factors(each) if config.model.type == "linear" else {each: 1} for each in listed]
    unlisted = [_unlisted_categories(dataset, factors, listed) for factors in products]
    is_built = [
        set(factors) <= {*listed, *lacking} and factors != {each: 1}
        for each, factors, lacking in zip(listed, products, unlisted)
    ]
    predictors: list[Variable] = []
    for index, text in enumerate(config.x):
        if not is_built[index]:
            with at_key("x", index):
                _refuse_bare_category(dataset, text, listed[index])
                predictors.append(variable(dataset, text, config.model.type == "linear"))
                _refuse_unread_numbers(dataset, predictors[-1])
    for name in dict.fromkeys(each.name for lacking in unlisted for each in lacking):
        predictors.append(variable(dataset, as_name(name), may_be_category=True))
    positions = {each.expression: at for at, each in enumerate(predictors)}
    if len(positions) < len(predictors):
        uses = Counter(each.expression for each in predictors)
        twice = [each.name for each in predictors if uses[each.expression] > 1]
        raise ReportError(f"{listing(twice)} are the same term. Keep one.", ("x",))
    terms = []
    for index, text in enumerate(config.x):
        factors = products[index] if is_built[index] else {listed[index]: 1}
        terms.append(Term(text, tuple((positions[factor], power) for factor, power in factors.items())))
    if config.model.degree > 1:
        terms = _polynomial(predictors, terms, config.model.degree)
    return predictors, terms


def _unlisted_categories(
    dataset: Dataset, factors: dict[Expression, int], listed: list[Expression]
) -> list[Name | Defined]:
    """Return the category of a product such as Dose*Drug, if only the number is listed: it then changes the slope."""
    categories = [
        each
        for each in factors
        if isinstance(each, Name | Defined)
        and _is_category(dataset.keys(each.name), dataset.table.columns.get(each.name))
    ]
    numbers = factors.keys() - categories
    is_slope = len(categories) == 1 and numbers and numbers <= {*listed}
    return categories if is_slope and categories[0] not in listed else []


def _factors(expression: Expression) -> dict[Expression, int]:
    match expression:
        case Call("*", (left, right)):
            first, second = _factors(left), _factors(right)
            return {factor: first.get(factor, 0) + second.get(factor, 0) for factor in first | second}
        case Call("^", (base, Number(power))) if power in range(2, MAX_DEGREE + 1):
            return {factor: inner * int(power) for factor, inner in _factors(base).items()}
    return {expression: 1}


def _refuse_bare_category(dataset: Dataset, text: str, expression: Expression) -> None:
    if isinstance(expression, Name | Defined):
        return
    for column in dataset.numeric_columns([expression]):
        if (name := column.name) in written_names(expression) and _is_category(dataset.keys(name), column):
            raise ReportError(
                f"{name} is a category, so {quoted(text)} must be a product whose factors are listed as terms too, "
                f"as in x: [a, {name}, a * {name}]."
            )


def _refuse_unread_numbers(dataset: Dataset, found: Variable) -> None:
    """Ask about levels that differ only in the number at their start, as 5 mg/kg bw does, since they may be amounts."""
    column, keys = found.column, dataset.keys(found.column.name if found.column else "")
    if not (column and found.levels) or column.is_categorical or column.order or keys.type or keys.reference:
        return
    suffixes = Counter(each[1] for each in map(_AMOUNT.fullmatch, found.levels) if each)
    if 2 * max(suffixes.values(), default=0) > max(len(found.levels), 2):
        raise ReportError(
            f"Most cells of {column.name} start with a number, but {listing(map(quoted, found.levels), most=3)} cannot "
            f"all be read as numbers. Correct the cells; or, if they are levels, put {found.name}: {{type: category}} "
            "under columns."
        )


def _polynomial(predictors: list[Variable], terms: list[Term], degree: int) -> list[Term]:
    """Add the powers of the one numeric predictor; or the squares and products of several, for a full quadratic."""
    names = {
        at: x.name if x.is_bare or re.fullmatch(r"\w+\([^()]*\)", x.name) else f"({x.name})"
        for at, x in enumerate(predictors)
        if not x.levels
    }
    if len(names) > 1 and degree == 2:
        added = [Term(f"{name}^2", ((at, 2),)) for at, name in names.items()]
        added += [Term(f"{names[a]}*{names[b]}", ((a, 1), (b, 1))) for a, b in combinations(names, 2)]
        return terms + [term for term in added if not any({*term.powers} == {*each.powers} for each in terms)]
    if len(names) != 1:
        message = "A degree needs one numeric predictor, or is 2 for several. List other powers as terms, such as x^3."
        raise ReportError(message, ("model", "degree"))
    ((at, name),) = names.items()
    place = next(index for index, term in enumerate(terms) if term.powers == ((at, 1),)) + 1
    added = [Term(f"{name}^{power}", ((at, power),), True) for power in range(2, degree + 1)]
    return terms[:place] + added + terms[place:]


def check_levels(found: Variable, count: int) -> None:
    if count > MAX_LEVELS:
        raise ReportError(
            f"{found.name} is read as a category with {count:,} levels, past the limit of {MAX_LEVELS}. "
            f"If it should hold numbers, put {found.name}: {{type: number}} under columns to see the cells "
            "that do not.",
            ("x",),
        )


def _name(variable: Variable) -> str:
    return split_unit(variable.column.name)[0] if variable.column else variable.name


def is_time(variable: Variable) -> bool:
    """Tell whether a variable is time, by its unit, or by its name if it has none."""
    if variable.levels:
        return False
    if unit := variable.unit.spelling:
        return bool(re.fullmatch(f"{_SYMBOL}|(?i:{_SPAN})", unit)) or _is_year(variable)
    return bool(re.fullmatch(rf"time|{_SPAN}|(time|t)[ _.]({_SYMBOL}|{_SPAN})", _name(variable), re.IGNORECASE))


def _is_year(variable: Variable) -> bool:
    """Tell whether a variable is named as the calendar's year. One named "years" counts from some event."""
    return bool(re.fullmatch(_YEAR, name := _name(variable), re.IGNORECASE)) and not name.lower().endswith("s")


def has_arbitrary_zero(variable: Variable) -> bool:
    """Tell whether a ratio of two values means nothing, as for dates, years, logarithms and temperatures in degrees."""
    is_dated = variable.kind in ("date", "clock") or _is_year(variable)
    operations = {node.operation for node in walk(variable.expression) if isinstance(node, Call)}
    return is_dated or _name(variable) == "pH" or not operations.isdisjoint(LOGARITHMS) or variable.unit.has_offset
