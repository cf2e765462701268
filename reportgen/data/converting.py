"""A scope whose formulas come with the conversions that their units call for."""

from collections.abc import Callable, Sequence

from ..config.schema import Config
from ..errors import at_key
from ..expressions.converter import ConversionSite, Converter, UnitFinding, percent_of
from ..expressions.syntax import PERCENT, Defined, Expression, Name, with_percent_named
from .scope import Scope


class ConvertingScope(Scope):
    def __init__(self, config: Config, headers: Sequence[str], converter: Converter) -> None:
        super().__init__(config, headers)
        self.converter = converter
        self.settled: dict[str, Defined] = {}
        self.relabelled: dict[str, UnitFinding] = {}  # by column; each counts only once that column is used

    def column(self, text: str) -> Name | Defined | None:
        found = super().column(text)
        if found and found.name in self.relabelled:
            self.converter.findings[self.relabelled[found.name]] = None
        if not isinstance(found, Defined) or not (declared := self.config.columns[found.name].unit):
            return found
        if found.name not in self.settled:
            with at_key("columns", found.name, "formula"):
                body = self.converter.declare(found.name, found.body, declared, self._site(found.name), is_column=True)
            self.settled[found.name] = Defined(found.name, body)
        return self.settled[found.name]

    def _site(self, column: str) -> ConversionSite:
        return ConversionSite(column, takes_convert=True, convert=self.config.columns[column].convert)

    def bind(self, text: str, resolve: Callable[[str], Expression] | None = None) -> Expression:
        site = self._site(self.opened[-1]) if self.opened else ConversionSite(text)
        return self.converter.within(super().bind(text, resolve), site)

    def bind_uncertainty(self, text: str, value: Name | Defined, label: str) -> Expression:
        def resolve(name: str) -> Expression:
            is_share = name.startswith(PERCENT)
            return percent_of(value, float(name.removeprefix(PERCENT))) if is_share else self.resolve(name)

        expression = super().bind(text if self.column(text) else with_percent_named(text), resolve)
        return self.converter.uncertainty(expression, value, label)
