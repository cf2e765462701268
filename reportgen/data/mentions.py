"""The texts of a config that may name columns."""

from collections.abc import Iterable, Iterator

from ..config.rules import overridden
from ..config.schema import Config, UnknownRows
from ..errors import Key, ReportError
from ..expressions.syntax import Expression, Name, Text, parse, walk, without_percentages


def all_texts(config: Config) -> list[str]:
    texts = [text for _, text, _ in keyed_texts(config)] + [model.weights for _, model, _ in models(config)]
    texts += [*(name for columns in config.data.stack.values() for name in columns), *config.data.fill_down]
    for name, keys in config.columns.items():
        texts += [name, keys.formula, without_percentages(keys.uncertainty)]
    return list(filter(None, texts))


def names_in(texts: Iterable[str]) -> set[str]:
    """The texts, since each may be a name, and the names within them."""
    return {name for text in texts for name in (text, *(node.name for node in _nodes(text) if isinstance(node, Name)))}


def values_in(texts: Iterable[str]) -> set[str]:
    """The quoted values that the texts compare columns with."""
    return {node.value for text in texts for node in _nodes(text) if isinstance(node, Text)}


def _nodes(text: str) -> list[Expression]:
    try:
        return list(walk(parse(text)))
    except ReportError:
        return []


def keyed_texts(config: Config) -> Iterator[tuple[Key, str, bool]]:
    """Each text but the weights that may name columns: its key, the text, and whether cells are wanted as written."""
    for prefix, model, own in models(config):
        yield from (((*prefix, "x", index), text, False) for index, text in enumerate(model.x) if "x" in own)
        if "y" in own:
            yield (*prefix, "y"), model.y, False
        if "model" in own:
            yield from (((*prefix, "model", key), getattr(model.model, key), False) for key in ("exposure", "trials"))
    yield from (((name,), getattr(config, name), False) for name in ("order", "where", "average"))
    yield from (((name,), getattr(config, name), True) for name in ("id", "group", "subject", "by"))
    for name, constant in config.constants.items():
        yield from ((("constants", name, key), getattr(constant, key), False) for key in ("mean", "where"))
    if config.calibration:
        yield ("calibration", "standards"), config.calibration.standards, False
    if config.calibration and isinstance(rows := config.calibration.unknowns, UnknownRows):
        for key in ("where", "name", "dilution", "nominal"):
            yield ("calibration", "unknowns", key), getattr(rows, key), key in ("name", "dilution")


def models(config: Config) -> Iterator[tuple[Key, Config, tuple[str, ...]]]:
    """The main model and those to compare: each one's key, its settings, and those that it gives itself."""
    yield (), config, ("x", "y", "weights", "model")
    yield from ((("compare", at), overridden(config, each), each.given) for at, each in enumerate(config.compare))
