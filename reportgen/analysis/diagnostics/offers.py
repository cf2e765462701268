"""Makes each remedy safe to paste: it must not break, or change the meaning of, anything else in the config."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ...breakdown import attempt
from ...config.convert import convert
from ...config.reference import as_tree, as_yaml
from ...config.rules import COMPARING_METHODS, conflicts, overridden
from ...config.schema import MAX_COMPARED, Config
from ...errors import FaultCollector
from ...expressions.syntax import TO_SUPERSCRIPT
from .verdicts import Check, Remedy

_OF_A_LINE = ("r", "lod", "loq", "standard_addition")
_IN_UNITS_OF_Y = ("rss", "sst", "s", "s_squared", "s_squared_lower", "s_squared_upper", "aic", "bic", "max_rsd")
# Beside the parameters, the results that would vanish or mean something else once a key is replaced.
_AT_STAKE = {
    "model": _OF_A_LINE,
    "x": (*_OF_A_LINE, "checks.collinearity"),
    "y": (*_IN_UNITS_OF_Y, "r", "r_squared", "adj_r_squared"),
    "weights": (*_IN_UNITS_OF_Y, "lod", "loq"),
    "average": (*_IN_UNITS_OF_Y, "n", "df", "lod", "loq"),
}
# A robust fit keeps the parameters and their meaning, and has none of these.
_OF_LEAST_SQUARES = (*_IN_UNITS_OF_Y, "r", "r_squared", "adj_r_squared", "f", "f_p_value", "checks.normality")
_OF_GAUSSIAN_ERRORS = ("chi_square", "chi_square_p_value", "checks.error_bars", "checks.equal_variance")
_REDEFINING = {"model", "x", "y"}
_NAMES = {
    "offset": "With an offset",
    "curve": "Curve",
    "intercept": "With an intercept",
    "without_term": "Without {term}",
    "weights": "Weighted",
    "robust": "Robust",
    "deming": "Deming",
    "weighted_deming": "Weighted Deming",
}


def mentions_of(config: Config, part: str, top: Config, texts: Iterable[tuple[str, str]]) -> list[str]:
    """Every text that may name this analysis's results. `texts` are the user's passages, each with its part's name."""
    passages = [(owner, name) for owner, text in texts for name in re.findall(r"\{(.*?)\}", text)]

    def written(keys: Config, owner: str) -> list[str]:
        formulas = (each.formula for each in keys.derived.values())
        return [
            *keys.limits,
            *keys.headline,
            *keys.parameters,
            *formulas,
            *(name for each, name in passages if each == owner),
        ]

    from_top = (text.replace("`", "") for text in written(top, "")) if part else ()
    return [*written(config, part), *(each for text in from_top for each in text.split(f"{part}.")[1:])]


def secure_remedies(
    checks: Iterable[Check],
    parameters: Iterable[str],
    config: Config,
    mentions: Sequence[str],
    trial: Callable[[Config], object] | None,
) -> None:
    """A model that other keys rely on can only be offered beside this one. `trial` raises if a fit cannot be made."""
    text = " ".join(mentions)
    parameters = {re.split(r"(?<=\w)\W", name)[0] for name in parameters}
    is_relied_on = bool(config.tests or (config.calibration and config.calibration.standard_addition))
    tried: dict[str, bool] = {}

    def works(keys: dict[str, Any]) -> bool:
        if (written := as_yaml(keys)) not in tried:
            tried[written] = _works(config, keys, trial)
        return tried[written]

    for remedy in (check.remedy for check in checks if check.remedy):
        if not remedy.keys.keys() & {*_AT_STAKE, "standard_errors", "subject"}:
            continue
        if remedy.kind in ("start", "subject"):  # the same model, so every name keeps its meaning
            remedy.keys = remedy.keys if works(remedy.keys) else {}
            continue
        if remedy.kind in ("family", "link"):  # no other family can be compared with this one
            lost = [*_OF_LEAST_SQUARES, *_OF_GAUSSIAN_ERRORS, *(parameters if remedy.kind == "link" else ())]
            is_needed = _names_any(text, lost) or (is_relied_on and remedy.kind == "link")
            remedy.keys = remedy.keys if not is_needed and works(remedy.keys) else {}
            continue
        (key,) = remedy.keys
        redefines = key in _REDEFINING and remedy.kind not in ("robust", *COMPARING_METHODS)
        at_stake = [*_AT_STAKE.get(key, ()), *(parameters if redefines else ())]
        at_stake += _OF_LEAST_SQUARES if remedy.kind == "robust" else ()
        at_stake += ("f", "f_p_value") if remedy.kind == "curve" else ()
        is_used = _names_any(text, at_stake)
        if is_used or (is_relied_on and redefines) or not works(remedy.keys):
            beside = _beside(remedy, config)
            remedy.keys = beside if beside and works(beside) else {}


def _names_any(text: str, names: Iterable[str]) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names)


def _beside(remedy: Remedy, config: Config) -> dict[str, Any]:
    # Once pasted, the name is printed, so it has no signs of the config.
    term = re.sub(r"\^(\d+)", lambda power: power[1].translate(TO_SUPERSCRIPT), remedy.term).replace("`", "")
    term = re.sub(r"\s*\*\s*", " × ", term)
    name = "Logarithms" if "y" in remedy.keys else _NAMES.get(remedy.kind, "With {term}").format(term=term)
    is_taken = any(each.name == name for each in config.compare) or len(config.compare) >= MAX_COMPARED
    if is_taken or remedy.keys.keys() & {"average", "standard_errors"}:
        return {}
    return {"compare": [*config.compare, {"name": name, **remedy.keys}]}


def _works(config: Config, keys: dict[str, Any], trial: Callable[[Config], object] | None) -> bool:
    """Whether the other groups, and the compared models, which inherit the keys, can still be fitted."""
    pasted: Config = convert(as_tree(keys), Config, (), FaultCollector())
    remedied = overridden(config, pasted)
    if any(conflicts(remedied, has_data=True)):
        return False
    if not trial:
        return True
    with attempt():
        for each in [remedied, *(overridden(remedied, entry) for entry in remedied.compare)]:
            trial(each)
        return True
    return False
