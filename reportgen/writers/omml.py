"""TeX to Word's editable equations, by way of MathML."""

from collections.abc import Iterable
from html import escape
from xml.etree.ElementTree import Element, fromstring

from latex2mathml.converter import convert

_ACCENTS = {
    "^": "\u0302",
    "ˆ": "\u0302",
    "¯": "\u0305",
    "―": "\u0305",
    "‾": "\u0305",
    "~": "\u0303",
    "→": "\u20d7",
    "˙": "\u0307",
    "¨": "\u0308",
}
_SCRIPTS = {
    "msub": ("sSub", "e", "sub"),
    "munder": ("sSub", "e", "sub"),
    "msup": ("sSup", "e", "sup"),
    "msubsup": ("sSubSup", "e", "sub", "sup"),
    "munderover": ("sSubSup", "e", "sub", "sup"),
    "mfrac": ("f", "num", "den"),
}
_FENCES = {"(": ")", "[": "]", "{": "}", "|": "|"}


def words(text: str) -> str:
    """A run of upright text inside an equation."""
    return f'<m:r><m:rPr><m:nor/></m:rPr><m:t xml:space="preserve">{escape(text)}</m:t></m:r>'


def equation(tex: str) -> str:
    return _all(fromstring(convert(tex.replace("<", r"\lt ").replace(">", r"\gt "))))


def _wrapped(tag: str, inner: str) -> str:
    return f"<m:{tag}>{inner}</m:{tag}>"


def _all(nodes: Iterable[Element]) -> str:
    """Upright letters are joined, so that RSS is one word."""
    return "".join(map(_node, nodes)).replace("</m:t></m:r>" + words("").partition("</m:t>")[0], "")


def _node(node: Element) -> str:
    tag, text = node.tag.rpartition("}")[2], node.text or ""
    if tag in _SCRIPTS:
        outer, *slots = _SCRIPTS[tag]
        return _wrapped(outer, "".join(_wrapped(slot, _node(child)) for slot, child in zip(slots, node)))
    if tag == "mover":
        return _wrapped(
            "acc",
            f'<m:accPr><m:chr m:val="{_ACCENTS.get(node[1].text or "", "̂")}"/></m:accPr>'
            + _wrapped("e", _node(node[0])),
        )
    if tag == "msqrt":
        return _wrapped("rad", '<m:radPr><m:degHide m:val="1"/></m:radPr><m:deg/>' + _wrapped("e", _all(node)))
    if tag == "mroot":
        return _wrapped("rad", _wrapped("deg", _node(node[1])) + _wrapped("e", _node(node[0])))
    if tag == "mspace":
        return words("\u2003" if node.get("width", "")[:1] in "12" else "\u2009")
    if len(node) > 2 and node[0].get("fence") and _FENCES.get(node[0].text or "") == node[-1].text:
        ends = f'<m:dPr><m:begChr m:val="{node[0].text}"/><m:endChr m:val="{node[-1].text}"/></m:dPr>'
        return _wrapped("d", ends + _wrapped("e", _all(node[1:-1])))
    if len(node) or not text:
        return _all(node)
    is_upright = (
        tag == "mtext" or node.get("mathvariant") == "normal" or (len(text) > 1 and text.isalpha()) or text in "[]|∑∏∫"
    )
    return words(text) if is_upright else _wrapped("r", _wrapped("t", escape(text)))
