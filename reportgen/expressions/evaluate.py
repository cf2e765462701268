"""Values, exact derivatives and inverses of expressions. A condition is 1, 0, or NaN where it cannot be told."""

import math
import operator
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ..errors import ReportError
from ..text import quoted
from .syntax import Call, Defined, Expression, Name, Number, Text, mentions

Values = Mapping[str, Any]  # numbers, arrays, text, or Cells
Gradient = dict[str, Any]
ROUNDING = 4e-16  # relative; a product or two may be this far out
BUILT_IN = {"pi": Number(math.pi), "π": Number(math.pi)}


class Cells:
    """A column: numbers in arithmetic, and text when it is compared with text."""

    def numbers(self) -> Any:
        raise NotImplementedError

    def compared(self, relation: Callable[[Any, Any], Any], text: str) -> Any:
        raise NotImplementedError


RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def _erf(value: Any) -> Any:
    from scipy.special import erf

    return erf(value)


def _inverse_erf(value: Any) -> Any:
    from scipy.special import erfinv

    return erfinv(value)


def _step(value: Any) -> Any:
    """A half at zero, so that the slope at a kink is the mean of those on either side."""
    return np.heaviside(value, 0.5)


# Each operation, then its derivative by each argument, in terms of the result r and the arguments.
_RULES: dict[str, tuple[Callable[..., Any], ...]] = {
    "+": (np.add, lambda r, a, b: 1.0, lambda r, a, b: 1.0),
    "-": (np.subtract, lambda r, a, b: 1.0, lambda r, a, b: -1.0),
    "*": (np.multiply, lambda r, a, b: b, lambda r, a, b: a),
    "/": (np.divide, lambda r, a, b: 1 / b, lambda r, a, b: -r / b),
    "^": (np.power, lambda r, a, b: b * a ** (b - 1), lambda r, a, b: np.where(r == 0, 0.0, r * np.log(a))),
    "negative": (np.negative, lambda r, a: -1.0),
    "sqrt": (np.sqrt, lambda r, a: 0.5 / r),
    "exp": (np.exp, lambda r, a: r),
    "log": (np.log, lambda r, a: 1 / a),
    "log10": (np.log10, lambda r, a: 1 / (a * math.log(10))),
    "log2": (np.log2, lambda r, a: 1 / (a * math.log(2))),
    "abs": (np.abs, lambda r, a: np.copysign(1.0, a)),
    "sin": (np.sin, lambda r, a: np.cos(a)),
    "cos": (np.cos, lambda r, a: -np.sin(a)),
    "tan": (np.tan, lambda r, a: 1 + r * r),
    "arcsin": (np.arcsin, lambda r, a: 1 / np.sqrt(1 - a * a)),
    "arccos": (np.arccos, lambda r, a: -1 / np.sqrt(1 - a * a)),
    "arctan": (np.arctan, lambda r, a: 1 / (1 + a * a)),
    "sinh": (np.sinh, lambda r, a: np.cosh(a)),
    "cosh": (np.cosh, lambda r, a: np.sinh(a)),
    "tanh": (np.tanh, lambda r, a: 1 - r * r),
    "erf": (_erf, lambda r, a: 2 / math.sqrt(math.pi) * np.exp(-a * a)),
    "min": (np.minimum, lambda r, a, b: _step(b - a), lambda r, a, b: _step(a - b)),
    "max": (np.maximum, lambda r, a, b: _step(a - b), lambda r, a, b: _step(b - a)),
    "not": (lambda a: np.where(np.isnan(a), np.nan, a == 0),),
    "and": (lambda a, b: np.where((a == 0) | (b == 0), 0.0, np.where(np.isnan(a + b), np.nan, 1.0)),),
    "or": (lambda a, b: np.where((abs(a) > 0) | (abs(b) > 0), 1.0, a + b),),
}

# The argument that gives the result r, from the other argument o.
_INVERSES: dict[str, tuple[Callable[..., Any], ...]] = {
    "+": (lambda r, o: r - o, lambda r, o: r - o),
    "-": (lambda r, o: r + o, lambda r, o: o - r),
    "*": (lambda r, o: r / o, lambda r, o: r / o),
    "/": (lambda r, o: r * o, lambda r, o: o / r),
    "^": (
        lambda r, o: np.sign(r) * abs(r) ** (1 / o) if np.all(o % 2 == 1) else np.where(r < 0, np.nan, r) ** (1 / o),
        lambda r, o: np.log(r) / np.log(o),
    ),
    "negative": (np.negative,),
    "sqrt": (lambda r: np.where(r < 0, np.nan, r * r),),
    "exp": (np.log,),
    "log": (np.exp,),
    "log10": (lambda r: 10.0**r,),
    "log2": (np.exp2,),
    "sin": (np.arcsin,),
    "cos": (np.arccos,),
    "tan": (np.arctan,),
    "arcsin": (np.sin,),
    "arccos": (np.cos,),
    "arctan": (np.tan,),
    "sinh": (np.arcsinh,),
    "cosh": (np.arccosh,),
    "tanh": (np.arctanh,),
    "erf": (_inverse_erf,),
}


def evaluate(expression: Expression, values: Values) -> Any:
    return differentiate(expression, values, ())[0]


def differentiate(expression: Expression, values: Values, by: Collection[str]) -> tuple[Any, Gradient]:
    """The value, and its derivative by each of the names in `by` that it uses."""
    with np.errstate(all="ignore"):
        return _forward(expression, values, by)


def _forward(node: Expression, values: Values, by: Collection[str]) -> tuple[Any, Gradient]:
    if isinstance(node, Number):
        return np.float64(node.value), {}
    if isinstance(node, Defined) and node.name not in values:
        return _forward(node.body, values, by)
    if isinstance(node, Name) and node.name in BUILT_IN and node.name not in values:
        return _forward(BUILT_IN[node.name], values, by)
    if isinstance(node, Name | Defined):
        value = values[node.name]
        if isinstance(value, str):
            raise ReportError(f"{node.name} is text, so it can only be compared with text in quotes.")
        numbers = value.numbers() if isinstance(value, Cells) else np.asarray(value, float)[()]
        return numbers, {node.name: 1.0} if node.name in by else {}
    if isinstance(node, Text):
        raise ReportError(f"The text {quoted(node.value)} can only be compared. Put `backticks` around a name.")
    if node.operation in RELATIONS:
        return _compare(node, values), {}
    arguments, inner = zip(*(_forward(argument, values, by) for argument in node.arguments))
    function, *derivatives = _RULES[node.operation]
    result = function(*arguments)
    slopes: Gradient = {}
    for derivative, argument_slopes in zip(derivatives, inner):
        outer = derivative(result, *arguments) if argument_slopes else None
        for name, slope in argument_slopes.items():
            slopes[name] = slopes.get(name, 0.0) + _chain(outer, slope)
    return result, slopes


def _chain(outer: Any, inner: Any) -> Any:
    """Their product, where 0 × ∞ is 0: a curve such as (x/c)^b does not move with c at x = 0."""
    product = outer * inner
    return np.where((outer == 0) | (inner == 0), 0.0, product) if np.isnan(product).any() else product


def _compare(node: Call, values: Values) -> Any:
    relation = RELATIONS[node.operation]
    match node.arguments:
        case Name(name), Text(text):
            return _compare_text(name, values[name], relation, text)
        case Text(text), Name(name):
            return _compare_text(name, values[name], lambda a, b: relation(b, a), text)
    left, right = (_forward(argument, values, ())[0] for argument in node.arguments)
    # 35 cm comes to 0.35000000000000003 m, and must still equal 0.35.
    left = np.where(np.abs(left - right) < ROUNDING * np.abs(right), right, left)
    return np.where(np.isnan(left) | np.isnan(right), np.nan, relation(left, right))


def _compare_text(name: str, value: Any, relation: Callable[[Any, Any], Any], text: str) -> Any:
    if isinstance(value, Cells):
        return value.compared(relation, text)
    if not isinstance(value, str):
        raise ReportError(f"{name} is a number, and cannot be compared with the text {quoted(text)}.")
    return np.float64(relation(value, text))


def solve_for(expression: Expression, name: str, result: Any, values: Values) -> Any | None:
    """The value of `name` at which the expression gives `result`, or None if it cannot be solved step by step."""
    node = expression
    with np.errstate(all="ignore"):
        while not (isinstance(node, Name | Defined) and node.name == name):
            if isinstance(node, Defined):
                node = node.body
                continue
            if not isinstance(node, Call) or node.operation not in _INVERSES:
                return None
            sides = [side for side, argument in enumerate(node.arguments) if mentions(argument, name)]
            if len(sides) != 1:
                return None
            others = [evaluate(other, values) for side, other in enumerate(node.arguments) if side != sides[0]]
            result = _INVERSES[node.operation][sides[0]](np.asarray(result, float), *others)
            node = node.arguments[sides[0]]
    return result
