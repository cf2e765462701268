"""Which of a file's columns a config uses, so that its header can be found and only those are read."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial

from ..config.rules import overridden
from ..config.schema import Config, UnknownRows
from ..errors import FaultCollector, Key, ReportError, at_key
from ..expressions.evaluate import BUILT_IN
from ..expressions.syntax import Expression, beside_text, names, parse
from ..expressions.uncertainty import without_percentages
from .scope import ROW_NUMBER, Scope, over_unit, split_unit


class Request:
    """What a config asks of a file. A survey reads every column, to show them to the user."""

    def __init__(self, config: Config, is_survey: bool = False) -> None:
        self.config, self.is_survey = config, is_survey
        self.stacked = [name for columns in config.data.stack.values() for name in columns]

    def holds(self, headers: list[str]) -> bool:
        """Whether these could be the headers: x and y can be worked out from them."""
        config, scope = self.config, Scope(self.config, headers)
        return bool(config.y) and all(_workable(scope, text) for text in [config.y, *config.x, *self.stacked])

    @cached_property
    def texts(self) -> list[str]:
        """All that may name a column."""
        config = self.config
        texts = [*(text for _, text, _ in _texts(config)), config.weights, *self.stacked, *config.data.fill_down]
        for name, keys in config.columns.items():
            texts += [name, keys.formula, without_percentages(keys.uncertainty)]
        return list(filter(None, texts))

    @cached_property
    def names(self) -> set[str]:
        """The texts and the names in them, in lower case."""
        return {name.casefold() for text in self.texts for name in (text, *_names_in(text))}

    def asks(self, header: str) -> bool:
        return not self.names.isdisjoint((header.casefold(), split_unit(over_unit(header))[0].casefold()))

    def wanted(self, headers: list[str]) -> dict[str, bool]:
        """The columns to read, and whether as text."""
        return dict.fromkeys(headers, False) if self.is_survey else columns_used(self.config, headers)

    def responses(self, headers: list[str]) -> set[str]:
        """The file's columns behind y."""
        scope = Scope(self.config, headers)
        with suppress(ReportError):
            behind = scope.column_names(scope.bind(self.config.y))
            sources = [each for name in behind for each in self.config.data.stack.get(name, [name])]
            return {found for each in sources if (found := scope.find(each, headers))}
        return set()

    def filled_down(self, headers: list[str]) -> set[str]:
        if not self.config.data.fill_down:
            return set()
        with at_key("data", "fill_down"):
            found = set(map(Scope(self.config, headers).file_column, self.config.data.fill_down))
            if (responses := self.responses(headers)) and responses <= found:
                raise ReportError(f"{self.config.y} is y, in which one reading must not count several times.")
        return found

    def named_without_unit(self, headers: list[str]) -> set[str]:
        """Headers such as F/N that the config calls F, which makes N their unit."""
        slashed = {split_unit(over_unit(each))[0].casefold() for each in headers if over_unit(each) != each}
        scope, found = Scope(self.config, headers), set()
        for text in self.texts if slashed else ():
            with suppress(ReportError):
                for name in [text] if scope.find(text, headers) else _names_in(text):
                    is_other = name in scope.formulas or name in self.config.constants
                    if name.casefold() in slashed and not is_other and (header := scope.find(name, headers)):
                        found.add(header)
        return found


def _names_in(text: str) -> list[str]:
    try:
        return names(parse(text))
    except ReportError:
        return []


def _workable(scope: Scope, text: str) -> bool:
    """A quick look at whether the names are there. What else is wrong gets its message later."""
    pending, seen = [text], {text, *scope.config.constants, *BUILT_IN, ROW_NUMBER}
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
    scope, faults = Scope(config, headers), FaultCollector()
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
        with faults.at(*(("columns", name, "formula") if keys.formula else ("columns", name))):
            if name in config.shared_columns and not _workable(scope, name):
                continue
            if not keys.formula:
                scope.file_column(name)
            note(scope.bind(name), keys.type == "category")
            if keys.uncertainty:
                with at_key("columns", name, "uncertainty"):
                    note(scope.bind(without_percentages(keys.uncertainty)), False)
    for name, columns in config.data.stack.items() if for_stacking else ():
        with faults.at("data", "stack", name):
            for column in columns:
                if not (found := scope.find(column, headers)):
                    raise scope.unknown(column)
                used[found] = used.get(name, False)
    faults.raise_if_any()
    return {name: as_text for name, as_text in used.items() if name in headers}
