"""A scope whose formulas come with the conversions that their units call for."""

from collections.abc import Callable, Sequence
from functools import partial

from ..config.schema import Config, FitKeys
from ..errors import at_key
from ..expressions.converter import Converter, percent_of
from ..expressions.syntax import Defined, Expression, Name
from ..expressions.uncertainty import PERCENT, with_percent_named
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
        expression = super().bind(text, resolve)
        if self.opened:  # a column's formula is judged whole by its declared unit, or else where it is used
            return self.converter.within(expression, self.opened[-1])
        return self.converter.undeclared(expression, text)

    def bind_weights(self, model: FitKeys) -> Expression:
        with at_key("weights"):
            expression = super().bind(model.weights, partial(self.resolve_in_weights, model))
            return self.converter.weights(expression, self.bind(model.y), model.weights)

    def bind_uncertainty(self, text: str, value: Name | Defined, label: str) -> Expression:
        def resolve(name: str) -> Expression:
            return percent_of(value) if name == PERCENT else self.resolve(name)

        expression = super().bind(text if self.column(text) else with_percent_named(text), resolve)
        return self.converter.uncertainty(expression, value, text, label)
