"""Turn the user's Markdown into blocks. Raw HTML stays text, and `{name}` prints a result."""

import re
from collections.abc import Callable, Iterator
from functools import cache
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.tree import SyntaxTreeNode as Node
from mdit_py_plugins.dollarmath import dollarmath_plugin
from msgspec import Struct, field

from ..errors import FaultCollector, ReportError, amend_faults
from ..text import printable, quoted
from . import inline
from .nodes import Block, Bullets, Code, Figure, Formula, Paragraph, Picture, Table
from .tex import normalize_tex

MAX_FORMULA_CHARACTERS = 1000
MAX_LIST_DEPTH = 4  # This is LaTeX's limit.
_VALUE = re.compile(r"\{(`?[^\W\d][^{}\n]{0,200})\}")


def _value_rule(state: StateInline, silent: bool) -> bool:
    """Parse `{name}`, but not doubled braces. This rule runs before emphasis, since names hold _ and *."""
    found = _VALUE.match(state.src, state.pos, state.posMax)
    if not found or state.src[state.pos - 1 : state.pos] == "{":
        return False
    if not silent:
        state.push("value", "", 0).content = found[1]
    state.pos = found.end()
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.inline.ruler.before("emphasis", "value", _value_rule)
    return parser.use(dollarmath_plugin, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True)


def _line(node: Node) -> int:
    """Return the line of the Markdown that a node is on, counted from 1."""
    later = 0
    while node.parent and not node.map:
        before = node.siblings[: node.siblings.index(node)]
        leaves = (each for sibling in before for each in sibling.walk() if not each.children)
        later += sum(each.type.endswith("break") + each.content.count("\n") for each in leaves)
        node = node.parent
    return (node.map[0] if node.map else 0) + later + 1


def _with_common_powers(text: str) -> str:
    """Factor out a shared power of ten, so that `{h} ± {h.se}` reads (6.59 ± 0.15) × 10⁻³⁴."""
    return re.sub(r"(−?\d[\d.,]*)( × 10[⁻⁰¹²³⁴-⁹]+)\s?±\s?(\d[\d.,]*)\2(?![⁰¹²³⁴-⁹])", r"(\1 ± \3)\2", text)


def image_paths(markdown: str) -> Iterator[tuple[str, int]]:
    for node in Node(_parser().parse(markdown)).walk():
        if node.type == "image":
            yield unquote(str(node.attrs["src"])), _line(node)


class MarkdownReader(Struct):
    """A MarkdownReader turns one passage into blocks. Its faults carry the line within the Markdown."""

    name: str
    value_of: Callable[[str], str]
    check_formula: Callable[[str], str]  # It returns the formula, or raises a ReportError.
    pictures: dict[str, Picture]
    faults: FaultCollector = field(default_factory=FaultCollector)

    def read(self, markdown: str) -> list[Block]:
        self.faults = FaultCollector()
        blocks = self._blocks(Node(_parser().parse(markdown)))
        self.faults.raise_if_any()
        return blocks

    def _blocks(self, parent: Node) -> list[Block]:
        return [block for node in parent.children for block in self._block(node)]

    def _block(self, node: Node) -> Iterator[Block]:
        match node.type:
            case "paragraph":
                yield from self._paragraph(node.children[0])
            case "heading":
                yield Paragraph(self._text(node), "heading")
            case "bullet_list" | "ordered_list":
                if node.level >= 2 * MAX_LIST_DEPTH:
                    self._refuse(node, f"Lists are nested past the limit of {MAX_LIST_DEPTH} levels.")
                start = int(node.attrs.get("start", 1)) if node.type == "ordered_list" else None
                yield Bullets(list(map(self._blocks, node.children)), start)
            case "blockquote":
                yield from (
                    Paragraph(each.text, "quote") if isinstance(each, Paragraph) else each
                    for each in self._blocks(node)
                )
            case "fence" | "code_block":
                yield Code(printable(node.content.rstrip()))
            case "math_block":
                yield Formula(self._formula(node))
            case "table":
                header, *rows = [list(map(self._text, row.children)) for part in node.children for row in part.children]
                styles = [cell.attrs.get("style") for cell in node.children[0].children[0].children]
                right = [at for at, style in enumerate(styles) if style == "text-align:right"]
                yield Table(self.name, "", header, rows, flush_right=right)

    def _paragraph(self, content: Node) -> Iterator[Block]:
        """Yield a paragraph's blocks. An image or a displayed formula splits the paragraph that it is in."""
        text = ""
        for node in content.children:
            if node.type not in ("image", "math_inline_double"):
                text += self._text(node)
                continue
            if text.strip():
                yield Paragraph(_with_common_powers(text.strip()))
            text = ""
            if node.type == "image":
                yield Figure(self.name, self._text(node), self.pictures[unquote(str(node.attrs["src"]))])
            else:
                yield Formula(self._formula(node))
        if text.strip():
            yield Paragraph(_with_common_powers(text.strip()))

    def _text(self, node: Node) -> str:
        inner = _with_common_powers("".join(map(self._text, node.children)))
        match node.type:
            case "text" | "text_special":
                return printable(node.content)
            case "softbreak" | "hardbreak":
                return " "
            case "em":
                return inline.italic(inner)
            case "strong":
                return inline.bold(inner)
            case "code_inline":
                return inline.code(printable(node.content))
            case "link" if re.match("https?:|mailto:", address := str(node.attrs["href"])):
                return inline.link(inner, address)
            case "math_inline" | "math_inline_double":
                return inline.math(self._formula(node))
            case "value":
                return self._checked(node, lambda: self.value_of(node.content.strip().replace("`", "")))
            case "image" if node.parent and node.parent.parent and node.parent.parent.type != "paragraph":
                self._refuse(node, f"Put the image {quoted(inner)} in a paragraph of its own.")
        return inner

    def _formula(self, node: Node) -> str:
        tex = " ".join(printable(node.content).split())
        if len(tex) > MAX_FORMULA_CHARACTERS:
            self._refuse(node, f"A formula is longer than the limit of {MAX_FORMULA_CHARACTERS:,} characters.")
            return ""
        return self._checked(node, lambda: self.check_formula(normalize_tex(tex)))

    def _refuse(self, node: Node, message: str) -> None:
        self.faults.found += ReportError(message, line=_line(node)).faults

    def _checked(self, node: Node, work: Callable[[], str]) -> str:
        with self.faults.at(), amend_faults(lambda fault: fault._replace(line=_line(node))):
            return work()
        return ""
