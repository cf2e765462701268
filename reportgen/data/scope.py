"""What the names in a config mean: columns of the file, stacked and computed columns, and constants."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from unicodedata import normalize

from ..config.rules import overridden
from ..config.schema import Config, UnknownRows
from ..errors import Fault, Faults, Key, ReportError, amending, at_key, suggestion
from ..expressions.evaluate import BUILT_IN
from ..expressions.syntax import FUNCTIONS, Call, Defined, Expression, Name, Text, as_name, bind, names, parse, walk
from ..text import listing, quoted

SERIES = "series"
MOST_NESTED_COLUMNS = 30
_UNIT = re.compile(r"(.*?\S)\s*(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\])")


def split_unit(header: str) -> tuple[str, str]:
    """`Time (s)` as its name and its unit."""
    has_brackets = header.endswith((")", "]", "）")) and len(header) < 200
    found = _UNIT.fullmatch(header.replace("（", "(").replace("）", ")")) if has_brackets else None
    if not found or found[1] in (*FUNCTIONS, "ln"):
        return header, ""
    return found[1], (found[2] or found[3] or "").strip()


def _unnumbered(header: str) -> str:
    return header.partition(": ")[2] if header.startswith("column") and re.match(r"column\d+: ", header) else header


def _folded(text: str) -> str:
    return normalize("NFC", _unnumbered(text)).casefold()


def _squeezed(text: str) -> str:
    return _folded(text).replace("#", "").replace(" ", "").replace("∆", "δ")


# In order of trust. The name without its unit comes before the other case, or T would find t rather than T (K).
_SPELLINGS: tuple[tuple[Callable[[str], str], Callable[[str], str]], ...] = (
    (str, str),
    (str, _unnumbered),
    (str, lambda header: split_unit(_unnumbered(header))[0]),
    (_folded, _folded),
    (_folded, lambda header: _folded(split_unit(header)[0])),
    (_squeezed, _squeezed),
)


@lru_cache(maxsize=64)
def _index(headers: tuple[str, ...], spelling: Callable[[str], str]) -> dict[str, list[str]]:
    index: dict[str, list[str]] = {}
    for header in filter(None, headers):
        index.setdefault(spelling(header), []).append(header)
    return index


class Scope:
    def __init__(self, config: Config, headers: Sequence[str]) -> None:
        self.config = config
        self.in_file = list(headers)
        added = [*config.data.stack, SERIES] if config.data.stack else []
        self.headers = [header for header in headers if header not in added] + added
        self.formulas = {name: keys.formula for name, keys in config.columns.items() if keys.formula}
        self.computed: dict[str, Defined] = {}
        self.opened: list[str] = []

    def find(self, text: str, among: Sequence[str]) -> str | None:
        for as_written, as_found in _SPELLINGS:
            wanted = as_written(text)
            found = _index(tuple(among), as_found).get(wanted, []) if wanted else []
            if len(found) > 1:
                is_numbered = _unnumbered(found[0]) != found[0]
                advice = (
                    "Give them different names"
                    if len(set(found)) == 1
                    else f"Write its number, as in {found[0].partition(':')[0]}"
                    if is_numbered
                    else "Write the whole name"
                )
                raise ReportError(
                    f"{quoted(text)} could mean the columns {listing(map(quoted, found), 'or')}. {advice}."
                )
            if found:
                return found[0]
        numbered = re.fullmatch(r"column([1-9][0-9]{0,4})", text)
        if numbered and int(numbered[1]) <= len(self.in_file):
            return self.find(self.in_file[int(numbered[1]) - 1], among) if text not in self.in_file else None
        return None

    def column(self, text: str) -> Name | Defined | None:
        if text in self.formulas and text in self.headers:
            raise ReportError(f"{quoted(text)} is a column of the file and a computed one. Rename the computed one.")
        computed = [name for name in self.formulas if name not in self.opened]
        found = self.find(text, [*self.headers, *computed])
        if found is None or found not in computed:
            return None if found is None else Name(found)
        if len(self.opened) >= MOST_NESTED_COLUMNS:
            raise ReportError(f"Computed columns are nested past the limit of {MOST_NESTED_COLUMNS}.")
        if found not in self.computed:
            self.opened.append(found)
            try:
                self.computed[found] = Defined(found, self.bind(self.formulas[found]))
            finally:
                self.opened.pop()
        return self.computed[found]

    def file_column(self, text: str) -> str:
        """The header that this text names, which must be a column of the file or a stacked one."""
        if found := self.find(text, self.headers):
            return found
        raise self.unknown(text)

    def unknown(self, name: str) -> ReportError:
        if name in self.opened:
            return ReportError(f"The computed column {quoted(name)} depends on itself.")
        known = [*self.headers, *self.formulas, *self.config.constants]
        hint = suggestion(name, [*known, *(split_unit(header)[0] for header in self.headers)])
        return ReportError(f"There is no column {quoted(name)}.{hint}{suggestion('', known, 'columns')}")

    def resolve(self, name: str) -> Expression:
        if name in self.config.constants:
            if name in self.headers or name in self.formulas:
                raise ReportError(f"{quoted(name)} is both a constant and a column. Rename the constant.")
            return Name(name)
        if name in BUILT_IN and name not in self.headers:
            return BUILT_IN[name]
        if found := self.column(name):
            return found
        if name.lower() in ("true", "false"):
            return Text(name)
        raise self.unknown(name)

    def bind(self, text: str) -> Expression:
        """Text that is a column's name is that column; other text is an expression."""
        if text not in self.config.constants and (found := self.column(text)):
            return found
        try:
            expression = parse(text)
        except ReportError:
            if mended := self._with_backticks(text):
                raise ReportError(
                    f"In an expression, a name with spaces or symbols needs backticks: {mended}"
                ) from None
            is_arithmetic = re.search(r"[-+*/^<>=`]", split_unit(text)[0]) or re.search(r" in [\[(]|^\(", text)
            if not (is_arithmetic or text.startswith(FUNCTIONS)):
                raise self.unknown(text) from None
            raise
        with amending(lambda fault: _with_quoting_hint(fault, text)):
            return bind(expression, self.resolve)

    def _with_backticks(self, text: str) -> str:
        """The text with its awkward column names quoted, if that makes it an expression."""
        spellings = {name for header in self.headers for name in (header, split_unit(header)[0]) if name in text}
        awkward = sorted((name for name in spellings if name and as_name(name) != name), key=len, reverse=True)
        mended = re.sub("|".join(map(re.escape, awkward)), r"`\g<0>`", text) if awkward else text
        with suppress(ReportError):
            parse(mended)
            return mended
        return ""

    def column_names(self, expression: Expression) -> list[str]:
        return [name for name in names(expression) if name not in self.config.constants]

    def declared(self) -> dict[str, str]:
        """For each column described under `columns`, the key that describes it."""
        found = {}
        for key in self.config.columns:
            with suppress(ReportError):
                found[key if key in self.formulas else self.file_column(key)] = key
        return found


def _with_quoting_hint(fault: Fault, text: str) -> Fault:
    word = re.match(r'There is no column "(\w+)"', fault.message)
    if word and re.search(rf"(?<![<>])=\s*{word[1]}\b", text):
        return fault._replace(message=f'{fault.message} If it is a value, put it in quotes: "{word[1]}".')
    return fault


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


def _uses(config: Config) -> Iterator[tuple[Key, str, bool]]:
    """Each text that may name columns: its key, the text, and whether the cells are wanted as written."""
    models = [((), config), *((("compare", at), overridden(config, each)) for at, each in enumerate(config.compare))]
    for at, (prefix, model) in enumerate(models):
        own = config.compare[at - 1].given if at else ("x", "y", "weights")
        yield from (((*prefix, "x", index), text, False) for index, text in enumerate(model.x) if "x" in own)
        yield from (((*prefix, name), getattr(model, name), False) for name in ("y", "weights") if name in own)
    yield from (((name,), getattr(config, name), False) for name in ("order", "where", "average"))
    yield from (((name,), getattr(config, name), True) for name in ("id", "group", "by"))
    for name, constant in config.constants.items():
        yield from ((("constants", name, key), getattr(constant, key), False) for key in ("mean", "where"))
    if config.calibration and isinstance(rows := config.calibration.unknowns, UnknownRows):
        for key in ("where", "name", "dilution"):
            yield ("calibration", "unknowns", key), getattr(rows, key), key == "name"


def used_together(config: Config, headers: list[str]) -> Iterator[set[str]]:
    """The columns behind each of the config's expressions."""
    scope = Scope(config, headers)
    return (set(names(scope.bind(text))) for _, text, _ in _uses(config) if text)


def columns_used(config: Config, headers: list[str]) -> dict[str, bool]:
    """The file's columns that the config uses, and whether as text. Raises every naming fault at once."""
    scope, faults = Scope(config, headers), Faults()
    used: dict[str, bool] = {}

    def note(text: str, as_text: bool) -> None:
        expression = scope.bind(text)
        beside_text = [
            node
            for node in walk(expression)
            if isinstance(node, Call) and any(isinstance(each, Text) for each in node.arguments)
        ]
        for name in scope.column_names(expression):
            used[name] = used.get(name) or as_text or any(Name(name) in node.arguments for node in beside_text)

    for key, text, as_text in _uses(config):
        if text and text not in scope.formulas:
            with faults.at(*key):
                note(text, as_text)
    for name, keys in config.columns.items():
        with faults.at("columns", name, *["formula"] * bool(keys.formula)):
            if name in config.shared_columns and not _workable(scope, name):
                continue
            scope.bind(name) if keys.formula else scope.file_column(name)
            note(name, keys.type == "category")
            if keys.uncertainty and not keys.uncertainty.endswith("%"):
                with at_key("columns", name, "uncertainty"):
                    note(keys.uncertainty, False)
    for name, columns in config.data.stack.items():
        with faults.at("data", "stack", name):
            for column in columns:
                if not (found := scope.find(column, headers)):
                    raise scope.unknown(column)
                used[found] = used.get(name, False)
    faults.settle()
    return {name: as_text for name, as_text in used.items() if name in headers}
