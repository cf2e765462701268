"""Other values of a formula's parameters that may give the same curve: other signs, phases, or order of like terms."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from ....arrays import Floats
from ....expressions.evaluate import Values, differentiate
from ....expressions.syntax import Call, Expression, Name, walk
from .sampling import PERIODIC

Change = dict[str, float]


def rewritings(
    expression: Expression, found: Mapping[str, float], start: Mapping[str, float], rest: Values
) -> Iterator[Change]:
    """Changes to `found`, for the caller to try. `rest` has the other names in the formula, for a few rows."""
    for count in (1, 2):
        for flipped in combinations(found, count):
            yield {name: -found[name] for name in flipped}
    for name, half_turn in _half_turns(expression, found, rest):
        nearest = np.rint((start[name] - found[name]) / half_turn)
        for turns in (nearest - 1, nearest, nearest + 1):
            yield {name: found[name] + turns * half_turn}
    alike: dict[tuple[object, ...], list[list[str]]] = {}
    for term in walk(expression):
        shape = tuple(
            node.operation if isinstance(node, Call) else None if _is_among(node, found) else node
            for node in walk(term)
        )
        alike.setdefault(shape, []).append(
            [node.name for node in walk(term) if isinstance(node, Name) and node.name in found]
        )
    for terms in alike.values():
        for first, second in combinations(dict.fromkeys(map(tuple, terms)), 2):
            yield {name: found[other] for name, other in zip(first + second, second + first)}


def _is_among(node: Expression, parameters: Mapping[str, float]) -> bool:
    return isinstance(node, Name) and node.name in parameters


def _half_turns(expression: Expression, found: Mapping[str, float], rest: Values) -> Iterator[tuple[str, float]]:
    """Each phase, with the change in it that adds π to its angle."""
    for node in walk(expression):
        if isinstance(node, Call) and node.operation in PERIODIC:
            slopes: Mapping[str, Floats] = differentiate(node.arguments[0], {**rest, **found}, found)[1]
            for name, slope in slopes.items():
                if np.ndim(slope) == 0 and slope:
                    yield name, float(np.pi / slope)
