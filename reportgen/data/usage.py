"""Which of a file's columns a config uses, so that its header can be found and only those are read."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property, partial

from ..config.schema import Config, UnknownRows
from ..errors import FaultCollector, Key, ReportError, at_key
from ..expressions.evaluate import BUILT_IN
from ..expressions.syntax import Expression, beside_text, names, parse, without_percentages
from .headers import bracketed, split_slash, split_unit
from .mentions import all_texts, keyed_texts, models, names_in, values_in
from .scope import ROW_NUMBER, Scope


class Request:
    """What a config asks of a file. A survey reads every column, to show them to the user."""

    def __init__(self, config: Config, is_survey: bool = False, spare: Iterable[str] = ()) -> None:
        self.config, self.is_survey, self.spare = config, is_survey, dict.fromkeys(spare, False)
        self.stacked = [name for columns in config.data.stack.values() for name in columns]

    def holds(self, headers: list[str]) -> bool:
        """Whether these could be the headers: x and y can be worked out from them."""
        config, scope = self.config, Scope(self.config, headers)
        return bool(config.y) and all(_workable(scope, text) for text in [config.y, *config.x, *self.stacked])

    @cached_property
    def texts(self) -> list[str]:
        """All that may name a column."""
        return all_texts(self.config)

    @cached_property
    def names(self) -> set[str]:
        """The texts and the names in them, in lower case."""
        return {name.casefold() for name in names_in(self.texts)}

    def picks(self, cells: list[str]) -> bool:
        """Whether the config has one of these cells in a condition, or among a column's levels."""
        values = [*values_in(self.texts), *(level for keys in self.config.columns.values() for level in keys.levels)]
        return not set(map(str.casefold, values)).isdisjoint(filter(None, map(str.casefold, cells)))

    @property
    def has_unknown_rows(self) -> bool:
        return bool(self.config.calibration and isinstance(self.config.calibration.unknowns, UnknownRows))

    def asks(self, header: str) -> bool:
        spellings = header, split_unit(header)[0], split_slash(header)[0], bracketed(header)
        return not self.names.isdisjoint(map(str.casefold, spellings))

    def wanted(self, headers: list[str]) -> dict[str, bool]:
        """The columns to read, and whether as text."""
        return dict.fromkeys(headers, False) if self.is_survey else columns_used(self.config, headers) | self.spare

    def responses(self, headers: list[str]) -> set[str]:
        """The file's columns behind y."""
        scope = Scope(self.config, headers)
        with suppress(ReportError):
            behind = scope.column_names(scope.bind(self.config.y))
            sources = [each for name in behind for each in self.config.data.stack.get(name, [name])]
            return {found for each in sources if (found := scope.find(each, headers))}
        return set()

    def stacked_columns(self, headers: list[str]) -> set[str]:
        scope = Scope(self.config, headers)
        return {found for each in self.stacked if (found := scope.find(each, headers))}

    def filled_down(self, headers: list[str]) -> set[str]:
        if not self.config.data.fill_down:
            return set()
        with at_key("data", "fill_down"):
            found = set(map(Scope(self.config, headers).file_column, self.config.data.fill_down))
            if (responses := self.responses(headers)) and responses <= found:
                raise ReportError(f"{self.config.y} is y, in which one reading must not count several times.")
        return found

    def respelt(self, headers: list[str], used: Iterable[str]) -> dict[str, str]:
        """Of the headers in use, those such as `F / N` as `F (N)`, unless that takes a name from another column."""
        scope, respelt = Scope(self.config, headers), {}
        for header in used:
            if (spelling := scope.respelt(header)) != header and spelling not in headers:
                quantity = split_slash(header)[0].casefold()
                rivals = [name for name in names_in(self.texts) if name.casefold() == quantity]
                before = [*headers, *scope.formulas]
                after = [spelling if each == header else each for each in before]
                with suppress(ReportError):
                    if all(_place(scope, name, before) == _place(scope, name, after) for name in rivals):
                        respelt[header] = spelling
        return respelt


def _place(scope: Scope, name: str, headers: list[str]) -> int | None:
    return headers.index(found) if (found := scope.find(name, headers)) else None


def _workable(scope: Scope, text: str) -> bool:
    """A quick look at whether the names are there. What else is wrong gets its message later."""
    pending, seen = [text], {text, *scope.config.constants, *BUILT_IN, ROW_NUMBER}
    while pending:
        text = pending.pop()
        if re.fullmatch(r"column\d+", text) and text not in scope.headers:  # a position is never searched for
            return False
        try:
            found = scope.find(text, [*scope.headers, *scope.formulas])
        except ReportError:
            continue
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


def _uses(scope: Scope) -> Iterator[tuple[Key, str, Callable[[], Expression], bool]]:
    """The texts and the weights, each with the call that binds it."""
    yield from (
        (key, text, partial(scope.bind, text), as_text) for key, text, as_text in keyed_texts(scope.config) if text
    )
    for prefix, model, own in models(scope.config):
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
            note(scope.bind(name), keys.type == "category" or bool(keys.levels))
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
