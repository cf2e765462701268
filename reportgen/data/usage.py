"""Which of a file's columns a config uses, so that its header can be found and only those are read."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from ..config.rules import overridden
from ..config.schema import Config, UnknownRows
from ..errors import Faults, Key, ReportError, at_key
from ..expressions.evaluate import BUILT_IN
from ..expressions.syntax import Expression, beside_text, names, parse
from .scope import Scope


def holds(config: Config, headers: list[str]) -> bool:
    """Whether these could be the headers: x and y can be worked out from them."""
    scope = Scope(config, headers)
    stacked = [name for columns in config.data.stack.values() for name in columns]
    return bool(config.y) and all(_workable(scope, text) for text in [config.y, *config.x, *stacked])


def _workable(scope: Scope, text: str) -> bool:
    """A quick look at whether the names are there. What else is wrong gets its message later."""
    pending, seen = [text], {text, *scope.config.constants, *BUILT_IN}
    while pending:
        text = pending.pop()
        try:
            found = scope.find(text, [*scope.headers, *scope.formulas])
        except ReportError:
            continue
        if re.fullmatch(r"column\d+", text) and found != text:
            return False
        if found is None or found in scope.formulas:
            try:
                inner = [scope.formulas[found]] if found else names(parse(text))
            except ReportError:
                return False
            if not found and inner in ([], [text]):
                return False
            pending += set(inner) - seen
            seen.update(inner)
    return True


def _texts(config: Config) -> Iterator[tuple[Key, str, bool]]:
    """Each text but the weights that may name columns: its key, the text, and whether cells are wanted as written."""
    for prefix, model, own in _models(config):
        yield from (((*prefix, "x", index), text, False) for index, text in enumerate(model.x) if "x" in own)
        if "y" in own:
            yield (*prefix, "y"), model.y, False
    yield from (((name,), getattr(config, name), False) for name in ("order", "where", "average"))
    yield from (((name,), getattr(config, name), True) for name in ("id", "group", "by"))
    for name, constant in config.constants.items():
        yield from ((("constants", name, key), getattr(constant, key), False) for key in ("mean", "where"))
    if config.calibration and isinstance(rows := config.calibration.unknowns, UnknownRows):
        for key in ("where", "name", "dilution"):
            yield ("calibration", "unknowns", key), getattr(rows, key), key == "name"


def _models(config: Config) -> Iterator[tuple[Key, Config, tuple[str, ...]]]:
    """The main model and those to compare: each one's key, its settings, and those that it gives itself."""
    yield (), config, ("x", "y", "weights")
    yield from ((("compare", at), overridden(config, each), each.given) for at, each in enumerate(config.compare))


def _uses(scope: Scope) -> Iterator[tuple[Key, str, Callable[[], Expression], bool]]:
    """The texts and the weights, each with the call that binds it."""
    yield from ((key, text, partial(scope.bind, text), as_text) for key, text, as_text in _texts(scope.config) if text)
    for prefix, model, own in _models(scope.config):
        if model.weights and "weights" in own:
            yield (*prefix, "weights"), model.weights, partial(scope.bind_weights, model), False


def used_together(config: Config, headers: list[str]) -> Iterator[set[str]]:
    """The columns behind each of the config's expressions."""
    return (set(names(bound())) for _, _, bound, _ in _uses(Scope(config, headers)))


def columns_used(config: Config, headers: list[str], for_stacking: bool = True) -> dict[str, bool]:
    """The file's columns that the config uses, and whether as text. Raises every naming fault at once."""
    scope, faults = Scope(config, headers), Faults()
    used: dict[str, bool] = {}

    def note(expression: Expression, as_text: bool) -> None:
        compared = beside_text(expression)
        for name in scope.column_names(expression):
            used[name] = used.get(name) or as_text or name in compared

    for key, text, bound, as_text in _uses(scope):
        if text not in scope.formulas:
            with faults.at(*key):
                note(bound(), as_text)
    for name, keys in config.columns.items():
        with faults.at("columns", name, *["formula"] * bool(keys.formula)):
            if name in config.shared_columns and not _workable(scope, name):
                continue
            if not keys.formula:
                scope.file_column(name)
            note(scope.bind(name), keys.type == "category")
            if keys.uncertainty and not keys.uncertainty.endswith("%"):
                with at_key("columns", name, "uncertainty"):
                    note(scope.bind(keys.uncertainty), False)
    for name, columns in config.data.stack.items() if for_stacking else ():
        with faults.at("data", "stack", name):
            for column in columns:
                if not (found := scope.find(column, headers)):
                    raise scope.unknown(column)
                used[found] = used.get(name, False)
    faults.settle()
    return {name: as_text for name, as_text in used.items() if name in headers}
