"""Set names, labels, units and expressions as a journal does, using only the styles of `inline`."""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache

from ..expressions.syntax import COMPARISONS, SUPERSCRIPTS, TO_SUPERSCRIPT, Token, tokens
from ..expressions.units import Unit, parse_unit
from .inline import NO_BREAK, bold, italic, plain, spans, styled
from .language import numbers, tr, tr_noop
from .rounding import as_given
from .tex import ACCENTS, LETTERS, OPERATORS, RELATIONS, SPACES, MathNode, parse_tex

GREEK = {name: letter for name, letter in LETTERS.items() if "Α" <= letter <= "ω"} | {"epsilon": "ε", "phi": "φ"}
_TO_SUBSCRIPT = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_FORMULA = re.compile(r"(?<!\\)\$(?!\s)([^$]+?)(?<![\s\\])\$(?!\d)")
_SIGNS = {"-": "−", "*": "×", "==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}
_WORDS = {"and": tr_noop("and"), "or": tr_noop("or"), "not": tr_noop("not")}
_FUNCTIONS = {"sqrt": "√", "log": "ln", "log10": "log₁₀", "log2": "log₂"}
NameOf = Callable[[str], str]
# Without a caret, a number is a power only after these: CO2, OD600 and IL-2 have none.
_LENGTH_OR_TIME = r"[kdcmµμun]?m|ft|in|s"
_SYMBOL = r"[GMkdcmµμunp]?(?:mol|min|Hz|Pa|eV|[gmsLlMKJNWVAC])|h|ha|d|day|yr|sr"
_POWER = re.compile(
    rf"(?:\^|\*\*)(?:\((-?\d+)\)|(-?\d+)(?![\d.]\d|\d))"
    rf"|(?<![^\W\d])(?:({_LENGTH_OR_TIME})([234])|({_SYMBOL})(-[1-4]))(?!\w)"
)
_FRACTION = re.compile(r"(?:\^|\*\*)(?:\((-?\d+\.\d+)\)|(-?\d+\.\d+))")
# These come first and last in a denominator, as in J/(mol·K) and g/(L·h). Other symbols stand between them.
_FIRST, _LAST = ("mol", "mmol", "kg", "g", "mg"), ("s", "min", "h", "d", "K", "°C")


class Binding(IntEnum):
    """A Binding says how tightly a printed text holds together, like an operator's precedence."""

    SUM = 0
    QUOTIENT = 1
    PRODUCT = 2
    POWER = 3  # A name of several words binds like this too.
    ATOM = 4


_LETTER, _BRACKET = "\0", "\1"  # `_binding` puts these in place of an italic letter and of a bracketed group.
_SIGNS_OF = {
    Binding.SUM: r"[+−±∓=<>≤≥≠].|^-| [-–] ",
    Binding.QUOTIENT: "[/÷]",
    Binding.PRODUCT: rf"[×·*]|[\d{_LETTER}{_BRACKET}][{SUPERSCRIPTS}′\s]*[{_LETTER}√]|[{_LETTER}{_BRACKET}]{_BRACKET}",
    Binding.POWER: rf"[\s^{SUPERSCRIPTS}]",
}


def _binding(text: str) -> Binding:
    """Return the binding of a text's loosest sign outside brackets. Italic letters side by side are a product."""
    outline = ""
    for piece, styles in spans(text):
        if "sub" not in styles:
            outline += "²" if "sup" in styles else re.sub(r"[^\W\d]", _LETTER, piece) if "italic" in styles else piece
    count = 1
    while count:
        outline, count = re.subn(r"\([^()]*\)|\[[^][]*\]|\|[^|()]*\|", _BRACKET, outline)
    return next((each for each, signs in _SIGNS_OF.items() if re.search(signs, outline)), Binding.ATOM)


def parenthesized(text: str, needed: Binding) -> str:
    """Put a printed name or number in parentheses, unless it binds at least as tightly as is needed."""
    return f"({text})" if needed and _binding(text) < needed else text


class Named(str):
    """A Named is a name as it is printed, which keeps the config's spelling for spreadsheets."""

    key: str = ""


def named(text: str, key: str) -> Named:
    name = Named(text)
    name.key = key
    return name


def subscript(text: str) -> str:
    return text.translate(_TO_SUBSCRIPT) if re.fullmatch("[0-9]+", text) else styled("sub", text)


def raised(text: str) -> str:
    if any("sup" in each.styles for each in spans(text)):  # Superscripts cannot nest, so inner ones use a caret.
        text = plain(text)
    is_whole = re.fullmatch("−?[0-9]+", text)
    return text.replace("−", "-").translate(TO_SUPERSCRIPT) if is_whole else styled("sup", text)


def _letter(letter: str) -> str:
    return letter if "Α" <= letter <= "Ω" or not letter.isalpha() else italic(letter)


def symbol_of(name: str) -> str | None:
    """Set `m0` as m₀, `tau_fast` as τ with a subscript, and `LD50` as LD₅₀. Return None for a name of words."""
    if dose := re.fullmatch(r"(?i)([eil][cd])_?([0-9]{1,2})", name):
        return dose[1].upper() + subscript(dose[2])
    found = re.fullmatch(r"(Delta_?(?=[^\W\d_](?:$|_|[0-9]))|)([^\W\d_]+?)(?:([0-9]{1,2})|_([^\W_]+))?", name)
    if not found or len(letter := GREEK.get(found[2], found[2])) > 1 or ord(letter) > 0x3FF:
        return None
    index = found[3] or found[4]
    return ("Δ" if found[1] else "") + _letter(letter) + (subscript(GREEK.get(index, index)) if index else "")


def in_words(name: str) -> str:
    """Write a name such as `half_life` as `half life`, and R's `Air.Flow` as `Air Flow`."""
    if re.fullmatch(r"[^\W\d_]{3,}(\.[^\W\d_]{3,})+\.?", name):
        return re.sub(r"\.(?!$)", " ", name)
    return name.replace("_", " ") if re.fullmatch(r"[^\W\d_]+(_[^\W_]+)+", name) else name


def typeset_label(label: str) -> str:
    """Set any `$…$` in a label as inline text. Raise a ReportError if it is not valid TeX."""
    pieces = _FORMULA.split(label)
    return "".join(_row(parse_tex(each)) if at % 2 else each.replace("\\$", "$") for at, each in enumerate(pieces))


def _row(nodes: Sequence[MathNode], font: str = "", is_script: bool = False) -> str:
    texts = [_node(each, font, is_script or not at) for at, each in enumerate(nodes)]
    # In inline text, only brackets show where a fraction or a root ends.
    return "".join(
        f"({text})" if node.kind in ("frac", "sqrt") and re.match(r"\s*[\w(√]", plain("".join(texts[at:]))) else text
        for at, (node, text) in enumerate(zip(nodes, texts), 1)
    )


def _node(node: MathNode, font: str, is_tight: bool) -> str:
    def bracketed(part: list[MathNode]) -> str:
        return f"({_row(part, font)})" if len(part) > 1 and not plain(_row(part)).isdigit() else _row(part, font)

    text, parts = node.text, node.parts
    match node.kind:
        case "symbol" if text in ("+", "-", "=", "<", ">", "±", "×", *RELATIONS.values()):
            return text.replace("-", "−") if is_tight else f" {text.replace('-', '−')} "
        case "symbol" if text in OPERATORS.values():
            return {"∘": "°", "⋅": "·"}.get(text, text)
        case "symbol":
            text = {"ϵ": "ε", "ϕ": "φ"}.get(text, text)
            return text if font == "mathrm" else bold(text) if font == "mathbf" else _letter(text)
        case "space":
            return SPACES[text]
        case "scripts":
            below, above = (_row(each, font, True) for each in parts[1:])
            above = above if above in ("", "°", "′") else raised(above)
            base = _row(parts[0], font)
            base = parenthesized(base, Binding.PRODUCT) if above and len(plain(base)) > 1 else base
            return base + (below and subscript(below)) + above
        case "frac":
            return "/".join(map(bracketed, parts))
        case "sqrt":
            return f"{raised(_row(parts[1])) if parts[1] else ''}√{bracketed(parts[0])}"
        case "accent":
            return italic(plain(_row(parts[0])) + ACCENTS[text].replace("\u0305", "\u0304"))
        case "fence":
            return f"{text[0].strip('.')}{_row(parts[0], font)}{text[1].strip('.')}"
        case "font" | "group":
            return _row(parts[0], text or font, is_tight)
    return text


def _operand_end(found: Sequence[Token], start: int) -> int:
    """Return the index just past the number, name, call or bracket at `start`, which may have a sign."""
    at, depth = next(at for at in range(start, len(found)) if found[at].text not in ("+", "-")), 0
    at += found[at].kind == "name" and found[at + 1 : at + 2] == [("symbol", "(")]
    for end in range(at, len(found)):
        depth += {"(": 1, ")": -1}.get(found[end].text, 0)
        if not depth:
            return end + 1
    return len(found)


def _unbracketed(found: Sequence[Token]) -> Sequence[Token]:
    return found[1:-1] if found[0].text == "(" and _operand_end(found, 0) == len(found) else found


def _typeset_tokens(found: Sequence[Token], name_of: NameOf, unit: str = "") -> str:
    return "".join(_pieces(_with_brackets(found), name_of, unit))


def _power_end(found: Sequence[Token], start: int) -> int:
    """Return the index just past the operand at `start` and any powers of it."""
    end = _operand_end(found, start)
    return _power_end(found, end + 1) if found[end : end + 1] == [("symbol", "^")] else end


def _with_brackets(found: Sequence[Token]) -> list[Token]:
    """Bracket a negative operand after a sign, and a call that is raised to a power: a × (−b), (ln(x))²."""
    found = list(found)
    for at in reversed(range(len(found) - 1)):
        if found[at] == ("symbol", "-") and at and found[at - 1] in [("symbol", sign) for sign in "+-*/"]:
            end = _power_end(found, at)
        elif found[at].kind == "name" and found[at].text != "abs" and found[at + 1] == ("symbol", "("):
            end = _operand_end(found, at)
            if found[end : end + 1] != [("symbol", "^")]:
                continue
        else:
            continue
        found[at:end] = [Token("symbol", "("), *found[at:end], Token("symbol", ")")]
    return found


def _follows_value(found: Sequence[Token], at: int) -> bool:
    return at > 0 and (found[at - 1].kind != "symbol" or found[at - 1].text == ")")


def _is_divisor(found: Sequence[Token], at: int) -> bool:
    """Return whether the token is in the factor that follows a division sign."""
    depth = 0
    for before in reversed(range(at)):
        kind, text = found[before]
        depth += {")": 1, "(": -1}.get(text, 0)
        is_sign = text in ("+", "-") and not _follows_value(found, before)
        if depth < 0 or (not depth and kind == "symbol" and text not in ("^", "(") and not is_sign):
            return text == "/"
    return False


def _value(found: Sequence[Token], at: int, name_of: NameOf) -> str:
    """Set a name or a number. Either may print as arithmetic, and then takes the brackets that its neighbours need."""
    kind, text = found[at]
    printed = name_of(text.replace("`", "")) if kind == "name" else as_given(float(text), 15)
    before, after = (found[each].text if 0 <= each < len(found) else "" for each in (at - 1, at + 1))
    if after == "^":
        return parenthesized(printed, Binding.ATOM)
    if _is_divisor(found, at):
        return parenthesized(printed, Binding.POWER)
    if after in ("*", "/") or before == "*" or (before in ("+", "-") and not _follows_value(found, at - 1)):
        return parenthesized(printed, Binding.PRODUCT)
    return parenthesized(printed, Binding.QUOTIENT if before == "-" else Binding.SUM)


def _pieces(found: Sequence[Token], name_of: NameOf, unit: str) -> Iterator[str]:
    at = 0
    while at < len(found):
        (kind, text), following = found[at], found[at + 1 : at + 2]
        if text == "^" and following:
            end = _power_end(found, at + 1)
            yield raised(_typeset_tokens(_unbracketed(found[at + 1 : end]), name_of))
            at = end - 1
        elif kind == "name" and following == [("symbol", "(")]:
            end = _operand_end(found, at)
            if text == "abs" and ("name", "abs") not in found[at + 1 : end]:  # Nested bars are hard to pair.
                yield f"|{_typeset_tokens(found[at + 2 : end - 1], name_of, unit)}|"
                at = end - 1
            else:
                yield _FUNCTIONS.get(text, text)
        elif kind in ("name", "number"):
            yield _value(found, at, name_of) + (NO_BREAK + unit if unit and kind == "number" else "")
        elif kind == "text":
            yield tr("“{text}”", text=text[1:-1])
        elif text in _WORDS:
            yield f"{' ' if _follows_value(found, at) else ''}{tr(_WORDS[text])} "
        elif text == "*" and following and _is_juxtaposed(found, at, name_of):
            pass
        elif text in ("*", *COMPARISONS) or (text in "+-" and _follows_value(found, at)):
            yield f" {_SIGNS.get(text, text)} "
        else:
            yield numbers(["", ""]) if text == "," else _SIGNS.get(text, text)
        at += 1


def _is_juxtaposed(found: Sequence[Token], at: int, name_of: NameOf) -> bool:
    """Return whether a product is written with no sign, as 2π is. That of a/2 × π needs its sign."""
    before, after = found[at - 1], found[at + 1]
    if before.kind != "number" or after.kind != "name" or "e" in before.text.lower() or _is_divisor(found, at - 1):
        return False
    if at > 1 and found[at - 2].text == "^":
        return False
    is_call = found[at + 2 : at + 3] == [("symbol", "(")]
    first = None if is_call else next(spans(_value(found, at + 1, name_of)), None)
    return bool(first and len(first.text) == 1 and "italic" in first.styles)


def typeset(expression: str, name_of: NameOf, unit: str = "") -> str:
    """Set a valid expression or condition from the config. `unit` is written after each of its numbers."""
    return _typeset_tokens(tokens(expression), name_of, unit)


def _split(found: Sequence[Token], signs: str) -> Iterator[tuple[str, Sequence[Token]]]:
    """Split the tokens at those signs that are outside brackets, and yield each piece with the sign before it."""
    depth, start, sign = 0, 0, ""
    for at, (kind, text) in enumerate(found):
        depth += {"(": 1, ")": -1}.get(text, 0)
        if kind == "symbol" and text in signs and not depth and _follows_value(found, at):
            yield sign, found[start:at]
            start, sign = at + 1, text
    yield sign, found[start:]


def stacked(expression: str, name_of: NameOf) -> list[str | tuple[str, str]]:
    """Return the parts of an Equation. A term that ends in a division becomes a numerator and a denominator."""
    parts: list[str | tuple[str, str]] = []
    for sign, term in _split(tokens(expression), "+-"):
        parts += [f" {_SIGNS.get(sign, sign)} "] if sign else []
        last_sign, divisor = list(_split(term, "*/"))[-1]
        if last_sign == "/":
            dividend = term[: -len(divisor) - 1]
            parts.append(
                (_typeset_tokens(_unbracketed(dividend), name_of), _typeset_tokens(_unbracketed(divisor), name_of))
            )
        else:
            is_subtracted_name = sign == "-" and len(term) == 1
            parts.append(
                parenthesized(_typeset_tokens(term, name_of), Binding.QUOTIENT if is_subtracted_name else Binding.SUM)
            )
    return parts


def _with_power(found: re.Match[str]) -> str:
    *symbol, power = filter(None, found.groups())
    return "".join(symbol) + power.translate(TO_SUPERSCRIPT)


def _rank(factor: str) -> tuple[int, str]:
    symbol = factor.rstrip(SUPERSCRIPTS)
    return -1 if symbol in _FIRST else _LAST.index(symbol) + 1 if symbol in _LAST else 0, symbol.casefold()


def typeset_unit(spelt: str) -> str:
    """Set `1/s` as s⁻¹, `m/s^2` as m/s² and `m2` as m², with a denominator's factors always in the same order."""
    # This step is not cached, since the decimal mark depends on the language.
    return _FRACTION.sub(lambda found: styled("sup", as_given(float(found[1] or found[2]))), _with_whole_powers(spelt))


@lru_cache(maxsize=256)
def _with_whole_powers(spelt: str) -> str:
    text = _POWER.sub(_with_power, spelt)
    text = re.sub(r"(?<=/\()[^()/]+(?=\)$)", lambda found: "·".join(sorted(found[0].split("·"), key=_rank)), text)
    if re.fullmatch(r"1/(\(.*\)|\S+)", text):
        powers = parse_unit(text).powers
        return Unit(powers).spelling if all(power < 0 for _, power in powers) else text
    return text
