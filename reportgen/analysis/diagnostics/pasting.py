"""A remedy must be safe to paste: it may not break, or change the meaning of, anything else in the config."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from msgspec import structs

from ...breakdown import extra
from ...config.convert import convert
from ...config.reference import as_tree, as_yaml
from ...config.rules import conflicts, overridden
from ...config.schema import MAX_COMPARED, Config
from ...data.dataset import Dataset
from ...data.model_data import ModelData
from ...errors import FaultCollector
from ...expressions.syntax import TO_SUPERSCRIPT
from ..convergence import EXTRA_BUDGET
from ..models.registry import fit_groups
from ..results import PartResults
from .verdicts import (
    AddedColumn,
    Advice,
    Held,
    OtherErrors,
    OtherFamily,
    OtherMethod,
    OtherShape,
    OtherStart,
    Remedy,
    WithoutTerm,
)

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
    "robust": "Robust",
    "deming": "Deming",
    "weighted_deming": "Weighted Deming",
}


def mentions_of(config: Config, part: str, top: Config, texts: Iterable[tuple[str, str]]) -> list[str]:
    """Return every text that may name this part's results. `texts` pairs each passage with its part's name."""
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


class Pasting:
    """A Pasting tries remedies against the rest of a part's config. `mentions` are texts that may name results."""

    def __init__(self, part: PartResults, dataset: Dataset, mentions: Sequence[str]) -> None:
        self.part, self.config, self.dataset, self.text = part, part.config, dataset, " ".join(mentions)
        self.parameters = {re.split(r"(?<=\w)\W", name)[0] for each in part.results for name in each.fit.model.names}
        self.tried: dict[str, bool] = {}

    def safe(self, remedy: Remedy | None) -> Remedy | None:
        """Return the remedy with keys that can be pasted. A model that other keys rely on goes under `compare`."""
        if not (remedy and remedy.keys.keys() & {*_AT_STAKE, "standard_errors", "subject", "group", "columns"}):
            return remedy
        is_unread = isinstance(remedy, AddedColumn) or "columns" in remedy.keys  # the data at hand cannot try it
        if not self._would_break_a_name(remedy) and self._works(remedy.keys, is_unread):
            return remedy
        beside = self._beside(remedy)
        return structs.replace(remedy, keys=beside if beside and self._works(beside) else {})

    def _would_break_a_name(self, remedy: Remedy) -> bool:
        lost, redefines = _at_stake(remedy)
        calibration = self.config.calibration
        if redefines and (self.config.tests or (calibration and calibration.standard_addition)):
            return True
        lost += self.parameters if redefines else ()
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", self.text) for name in lost)

    def _beside(self, remedy: Remedy) -> dict[str, Any]:
        """Return the keys that would fit the remedy's model beside this one, or none if it cannot be compared."""
        name, compared = _name_of(remedy), self.config.compare
        if not name or any(each.name == name for each in compared) or len(compared) >= MAX_COMPARED:
            return {}
        return {"compare": [*compared, {"name": name, **remedy.keys}]}

    def _works(self, keys: dict[str, Any], is_unread: bool = False) -> bool:
        if (written := as_yaml(keys)) not in self.tried:
            pasted: Config = convert(as_tree(keys), Config, (), FaultCollector())
            config = overridden(self.config, pasted)
            self.tried[written] = not any(conflicts(config, has_data=True)) and (
                not config.compare if is_unread else self._can_fit_the_others(config)
            )
        return self.tried[written]

    def _can_fit_the_others(self, config: Config) -> bool:
        """Return whether the other groups, and the compared models, which inherit the keys, can still be fitted."""
        if len(self.part.results) == 1 and not self.config.compare:
            return True
        with extra("remedies", EXTRA_BUDGET * 2):
            configs = [config, *(overridden(config, entry) for entry in config.compare)]
            failures = (fit_groups(ModelData(self.dataset, each)).failures for each in configs)
            return all(each.keys() <= self.part.failures.keys() for each in failures)
        return False


def _at_stake(remedy: Remedy) -> tuple[list[str], bool]:
    """Return the statistics that the remedy would remove or alter, and whether it redefines the parameters."""
    match remedy:
        case (
            OtherStart()
            | OtherErrors(kind="subject" | "random")
            | AddedColumn()
            | OtherFamily(family="negative_binomial")
        ):
            return [], False
        case Held():
            return [remedy.parameter], False
        case OtherErrors(kind="ar1"):
            return list(_IN_UNITS_OF_Y), False
        case Advice(reason="unshared"):
            return ["sharing"], True
        case OtherFamily():
            return [*_OF_LEAST_SQUARES, *_OF_GAUSSIAN_ERRORS], not remedy.keeps_parameters
        case OtherMethod():
            return [*_AT_STAKE["model"], *(_OF_LEAST_SQUARES if remedy.method == "robust" else ())], False
        case OtherShape(change="curve"):
            return [*_AT_STAKE["model"], "f", "f_p_value"], True
        case OtherShape(change="category"):
            return list(_OF_A_LINE), True
    (key,) = remedy.keys
    return list(_AT_STAKE.get(key, ())), key in _REDEFINING


def _name_of(remedy: Remedy) -> str:
    """Name the remedy's model for `compare`, or return nothing if it is no other model of the same family."""
    match remedy:
        case OtherFamily() | OtherShape(change="category"):
            return ""
        case _ if "y" in remedy.keys:
            return "Logarithms"
        case OtherMethod():
            return _NAMES[remedy.method]
        case OtherShape():
            return _NAMES.get(remedy.change) or f"With {', '.join(map(_as_printed, remedy.terms))}"
        case Held():
            return f"With {remedy.parameter} fixed"
        case WithoutTerm():
            return f"Without {_as_printed(remedy.term)}"
    return "Weighted" if "weights" in remedy.keys else ""


def _as_printed(term: str) -> str:
    term = re.sub(r"\^(\d+)", lambda power: power[1].translate(TO_SUPERSCRIPT), term).replace("`", "")
    return re.sub(r"\s*\*\s*", " × ", term)
