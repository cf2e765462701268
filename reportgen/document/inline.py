"""Styles within a line of text.

They are marked with Unicode non-characters, which are removed from users' text as it comes in. So wording can be
built with f-strings, and nothing that a user types can be taken for markup.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

Style = Literal["italic", "bold", "code", "math", "equation", "link"]
_OPEN, _THEN, _CLOSE = "\ufdd0", "\ufdd1", "\ufdd2"
_MARK = re.compile(f"{_OPEN}(\\w+) ([^{_THEN}]*){_THEN}|{_CLOSE}")


class Span(NamedTuple):
    text: str
    styles: dict[str, str]  # each with its target, if it is a link


def styled(style: Style, text: str, target: str = "") -> str:
    return f"{_OPEN}{style} {target}{_THEN}{text}{_CLOSE}"


def italic(text: str) -> str:
    return styled("italic", text)


def bold(text: str) -> str:
    return styled("bold", text)


def code(text: str) -> str:
    return styled("code", text)


def math(tex: str) -> str:
    return styled("math", tex)


def link(text: str, address: str) -> str:
    return styled("link", text, address)


def spans(text: str) -> Iterator[Span]:
    opened: list[tuple[str, str]] = []
    start = 0
    for mark in _MARK.finditer(text + _CLOSE):
        if mark.start() > start:
            yield Span(text[start : mark.start()], dict(opened))
        opened = [*opened, (mark[1], mark[2])] if mark[1] else opened[:-1]
        start = mark.end()


def plain(text: str) -> str:
    return _MARK.sub("", text)
