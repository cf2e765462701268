"""A line of text to its cells, and how well a delimiter suits some lines."""

import csv
import re
from collections.abc import Iterable

from .values.cells import is_value

SPACES = {"wide spaces": r"[ \t]{2,}|\t", "spaces": r"[ \t]+"}
_SAMPLED_BYTES = 2**13
_LABEL = rb"[A-Za-z][\w()/%]{0,30}[:=] ?"
_WORD = re.compile(r'"[^"]*"(?!\S)|\S+(?: +(?:\([^()]*\)|\[[^\[\]]*\])(?!\S))?')
_BRACKETED = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")


def without_labels(content: bytes) -> bytes:
    """Lines such as `pH:3.07,T:21.5`, which have no bare value to find a table by, with their labels taken off."""
    lines = [line for line in content[:_SAMPLED_BYTES].splitlines()[:-1] if line.strip()][-20:]
    if not (lines and re.fullmatch(rb"(?:%b[-+]?[0-9.]+(?:[,;\t ] *|$)){2,50}" % _LABEL, lines[-1])):
        return content
    labels = re.findall(_LABEL, lines[-1])
    line = re.compile(
        rb"(?m)^%b(?=\r?$)" % rb"([,;\t ] *)".join(rb"(%b)([^,;\s]*)" % re.escape(each) for each in labels)
    )
    rows = [found.groups() for found in map(line.fullmatch, lines) if found]
    if 2 * len(rows) <= len(lines):
        return content
    # Whole numbers, as in Plate:1, are names.
    dropped = {at for at in range(0, len(rows[0]), 3) if any(b"." in row[at + 1] for row in rows)}
    return line.sub(b"".join(rb"\g<%d>" % (at + 1) for at in range(len(rows[0])) if at not in dropped), content)


def split(line: str, delimiter: str) -> list[str]:
    if delimiter in SPACES:
        line = re.sub(r"^(?:#+|%|//)\s+" if delimiter == "spaces" else r"^#+\s+", "#", line.strip())
        words = line.lstrip("#").split()
        if delimiter != "spaces":
            cells = re.split(SPACES[delimiter], line)
        else:
            cells = line.split() if all(map(_BRACKETED.fullmatch, words)) else _WORD.findall(line)
    elif '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    else:
        cells = line.split(delimiter)
    return [cell.strip().strip('"') if delimiter in SPACES else cell.strip() for cell in cells]


def has_open_quote(line: str, delimiter: str) -> bool:
    """Whether the line ends inside a quoted cell."""
    if not line.count('"') % 2 or line.startswith("#"):
        return False
    return bool(re.search(rf'(?:^|{re.escape(delimiter)}) *"(?:[^"]|"")*$', line))


def is_wrapped(line: str, more: str, delimiter: str) -> bool:
    """Whether the next line closes this one's open cell. A line that is a whole row already has a stray quote."""
    joined = f"{line} {more}"
    return not has_open_quote(joined, delimiter) and len(line.split(delimiter)) < len(split(joined, delimiter))


def loosened_delimiter(delimiter: str, lines: list[str]) -> str:
    """The looser delimiter, where these lines, from the header down, show that the gaps only align the columns."""
    looser = {"\t": "wide spaces", "wide spaces": "spaces"}.get(delimiter)
    if not looser:
        return delimiter
    lines = lines[:1] + [line for line in lines[1:] if not line.startswith("#") and any(map(is_value, line.split()))]
    tight, loose = ([split(line.rstrip(), each) for line in lines] for each in (delimiter, looser))
    if len(lines) < 2 or len(set(map(len, loose))) > 1:
        return delimiter
    if delimiter == "\t":
        return looser if len(set(map(len, tight))) > 1 else delimiter
    # Numbers that grow fill their gap, but a name with a space in it is split in every row.
    return looser if tight[0] == loose[0] and any(map(list.__eq__, tight[1:], loose[1:])) else delimiter


def delimiter_score(lines: Iterable[str], delimiter: str) -> int:
    present = " " if delimiter in SPACES else delimiter
    if delimiter == "spaces":  # a space after a comma or a semicolon only pads it
        lines = (line for line in lines if not re.search(r"\d[^\s,;]{0,3}[,;] +[-+]?\d", line))
    rows = (split(line, delimiter) for line in lines if present in line)
    return sum(sum(map(str.isalnum, cell)) for cells in rows if len(cells) > 1 for cell in cells if is_value(cell))
