"""The subset of TeX that every format can set. Nothing else reaches LaTeX, so a formula cannot read or run anything."""

import re

from ..errors import ReportError, suggestion
from ..text import quoted

MOST_CHARACTERS = 1000
MOST_DEPTH = 8
FUNCTIONS = "sin cos tan arcsin arccos arctan sinh cosh tanh exp ln log min max lim"
ACCENTS = "hat bar vec dot ddot tilde overline"
COMMANDS = f"""{FUNCTIONS} {ACCENTS} frac sqrt left right text mathrm mathit mathbf sum prod int partial nabla infty
alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi pi rho sigma tau upsilon
phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega hbar ell
pm mp times cdot div circ approx sim simeq propto equiv le leq ge geq ne neq ll gg in perp prime langle rangle
to rightarrow leftarrow Rightarrow leftrightarrow rightleftharpoons ldots cdots dots quad qquad""".split()
_ESCAPED = ",;! %{}|"
_TOKEN = re.compile(r"\\([a-zA-Z]+|.?)|.", re.DOTALL)


def check_formula(tex: str) -> None:
    if len(tex) > MOST_CHARACTERS:
        raise ReportError(f"A formula is longer than the limit of {MOST_CHARACTERS:,} characters.")
    depth = 0
    for token in _TOKEN.finditer(tex):
        command = token[1]
        if command is not None and command not in COMMANDS and not (len(command) == 1 and command in _ESCAPED):
            raise ReportError(f"\\{command} is outside the TeX that reports can set.{suggestion(command, COMMANDS)}")
        if token[0] in "%#&$~":
            raise ReportError(
                f"{token[0]} cannot stand in the formula {quoted(tex)}. Write \\% for per cent, and \\$ for a "
                "dollar outside formulas."
            )
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth > MOST_DEPTH:
            raise ReportError(f"A formula is nested past the limit of {MOST_DEPTH} braces.")
        if depth < 0:
            break
    if depth or re.search(r"\^\^|[_^]\s*(}|$)|\\text\s*\{[^{}]*([_^]|\\[a-zA-Z])", tex):
        raise ReportError(f"In the formula {quoted(tex)}, a brace is unmatched, or a _, ^ or command is out of place.")


def number_as_tex(text: str) -> str:
    """A rounded number, for use inside a formula."""
    digits, _, power = text.replace("−", "-").replace(",", "{,}").partition(" × 10")
    if not re.search(r"\d", digits):
        return digits.replace("∞", r"\infty") if "∞" in digits else rf"\mathrm{{{digits}}}"
    return digits + rf" \times 10^{{{power.translate(str.maketrans('⁰¹²³⁴⁵⁶⁷⁸⁹⁻', '0123456789-'))}}}" * bool(power)
