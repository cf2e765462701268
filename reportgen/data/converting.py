"""A scope whose formulas come with the conversions that their units call for."""

from collections.abc import Callable, Sequence

from ..config.schema import Config
from ..errors import at_key
from ..expressions.converter import Converter
from ..expressions.syntax import Defined, Expression, Name
from .scope import Scope


class ConvertingScope(Scope):
    def __init__(self, config: Config, headers: Sequence[str], converter: Converter) -> None:
        super().__init__(config, headers)
        self.converter = converter
        self.settled: dict[str, Defined] = {}

    def column(self, text: str) -> Name | Defined | None:
        found = super().column(text)
        if not isinstance(found, Defined) or not (declared := self.config.columns[found.name].unit):
            return found
        if found.name not in self.settled:
            with at_key("columns", found.name, "formula"):
                body = self.converter.declare(found.name, found.body, declared, found.name)
            self.settled[found.name] = Defined(found.name, body)
        return self.settled[found.name]

    def bind(self, text: str, resolve: Callable[[str], Expression] | None = None) -> Expression:
        return self.converter.within(super().bind(text, resolve), self.opened[-1] if self.opened else text)
