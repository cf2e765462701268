"""Output in an encoding that lacks some of our symbols, as a redirected stream on Windows has."""

import codecs
import io
import re
import unicodedata
from typing import Any, TextIO

_SPELLINGS = {
    "−": "-", "–": "-", "—": "--", "±": "+/-", "×": "x", "·": "*", "⋅": "*", "≤": "<=", "≥": ">=", "≠": "!=",
    "≈": "~", "→": "->", "√": "sqrt", "∞": "infinity", "°": "deg", "µ": "u", "Ω": "ohm", "λ": "lambda",
    "…": "...", "‘": "'", "’": "'", "“": '"', "”": '"', "\u2044": "/", "\u2060": "",
}  # fmt: skip
# An exponent is spelt as a whole: cp1252 has ¹ but not ⁴.
_SYMBOL = re.compile(r"(?P<exponent>[⁺⁻⁰¹²³⁴-⁹]+)|[^\0-\x7f]")


def _is_encodable(text: str, encoding: str) -> bool:
    return text.encode(encoding, "ignore").decode(encoding) == text


def transliterate(text: str, encoding: str) -> str:
    """`−3 × 10⁻⁴` as `-3 × 10^-4`. What has no spelling is left for the stream to escape."""

    def spell(found: re.Match[str]) -> str:
        if _is_encodable(symbol := found[0], encoding):
            return symbol
        if symbol in _SPELLINGS:
            return _SPELLINGS[symbol]
        if symbol == "\N{GREEK SMALL LETTER MU}":
            return transliterate("\N{MICRO SIGN}", encoding)
        if (plain := unicodedata.normalize("NFKC", symbol)) != symbol:
            return transliterate(f"^{plain}" if found["exponent"] else plain, encoding)
        if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(symbol, "")):
            return greek[2].lower() if greek[1] == "SMALL" else greek[2].title()
        return symbol

    return _SYMBOL.sub(spell, text)


class _TransliteratingStream(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(transliterate(text, self.encoding))
        return len(text)


def transliterating(stream: Any) -> TextIO:
    """A standard stream that turns no character into a question mark."""
    if stream and not codecs.lookup(stream.encoding).name.startswith("utf"):
        # The original stays in sys.__stdout__ or sys.__stderr__, so nothing closes its buffer.
        stream = _TransliteratingStream(stream.buffer, stream.encoding, line_buffering=stream.line_buffering)
    if stream:
        stream.reconfigure(errors="backslashreplace")
    return stream
