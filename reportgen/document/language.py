"""Translate the report's wording. Each message is a whole sentence or label with named fields.

In a message, `*p*` is set in italics. A field is never searched for such marks, so a user's text stays as it is.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache

from .catalogue import current, translated, translated_plural
from .catalogue import tr_noop as tr_noop
from .inline import italic
from .rounding import whole


@cache
def _with_symbols(message: str) -> str:
    return re.sub(r"\*([^*]+)\*", lambda symbol: italic(symbol[1]), message)


def _filled(message: str, fields: dict[str, object]) -> str:
    if isinstance(y := fields.get("y"), str) and message.startswith("{y} ") and re.match(r"[a-zà-ÿ]{3,}( |$)", y):
        message = "{Y}" + message[3:]  # A word takes a capital at the start, as a symbol such as pH must not.
        fields["Y"] = y[0].upper() + y[1:]
    for name in (name for name, value in fields.items() if isinstance(value, str) and value.endswith(".")):
        message = message.replace(f"{{{name}}}.", f"{{{name}}}")  # An abbreviation's stop ends the sentence too.
    return _with_symbols(message).format(**fields)


def tr(message: str, /, **fields: object) -> str:
    return _filled(translated(message), fields)


def trn(singular: str, plural: str, count: int, /, **fields: object) -> str:
    """Translate a message into the plural form that suits `count`, which is also one of its fields."""
    return _filled(translated_plural(singular, plural, count), {"count": whole(count), **fields})


def _joined(pattern: str, items: Iterable[object], most: int, count: int) -> str:
    words = [str(item) for item in items]
    if (count := count or len(words)) > most:
        words[most - 1 :] = [trn("{count} more", "{count} more", count - most + 1)]
    others = numbers(words[:-1]) if any(re.search(r"\d,\d", each) for each in words) else ", ".join(words[:-1])
    return tr(pattern, others=others, last=words[-1]) if len(words) > 1 else "".join(words)


def all_of(items: Iterable[object], most: int = 12, count: int = 0) -> str:
    """Join items as `a, b and c`. If only the first items are given, `count` says how many there are in all."""
    return _joined(tr_noop("{others} and {last}"), items, most, count)


def one_of(items: Iterable[object], most: int = 12) -> str:
    return _joined(tr_noop("{others} or {last}"), items, most, 0)


def clauses(items: Iterable[str]) -> str:
    """Join clauses with the language's semicolon, which French sets off with a space."""
    return tr("{first}; {second}", first="", second="").join(items)


def numbers(items: Iterable[str]) -> str:
    """Join numbers as in F(1, 29), with semicolons if the decimal mark is a comma."""
    return clauses(items) if current().decimal == "," else ", ".join(items)


def sentences(*texts: str) -> str:
    """Join the texts that are not empty into a paragraph."""
    return " ".join(filter(None, texts))


def page_numbering(page: str, pages: str, literal: Callable[[str], str]) -> list[str]:
    """Return `page 2 of 5` in pieces: a format's two counters, and the words as `literal` writes them."""
    pieces = re.split(r"\{(pages?)\}", translated(tr_noop("page {page} of {pages}")))
    return [{"page": page, "pages": pages}[each] if at % 2 else literal(each) for at, each in enumerate(pieces) if each]
