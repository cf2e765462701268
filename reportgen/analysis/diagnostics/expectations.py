"""These checks set the results against what the config expects: an accepted value, or parameters that groups share."""

import math
from collections.abc import Mapping

from msgspec import structs

from ...breakdown import attempt
from ...data.model_data import ModelData
from ..derived.quantities import DerivedValue, Quantity
from ..fit import SHARING
from ..inference.estimates import wald_interval
from ..models.registry import fit_groups
from ..names import in_group
from ..numerics.distributions import TestResult, t_p_value
from .evidence import Evidence
from .verdicts import Advice, Check


def accepted_check(evidence: Evidence) -> Check | None:
    values = {
        in_group(each.name, result.group): each
        for result in evidence.groups
        if not result.is_flat
        for each in result.derived
    }
    values |= {each.name: each for each in evidence.part.derived}
    return against_accepted(values, evidence.part.quantities, evidence.alpha)


def against_accepted(
    values: Mapping[str, DerivedValue], quantities: Mapping[str, Quantity], alpha: float
) -> Check | None:
    """Judge values against their accepted ones. The check's terms differ from it; its size is the first's ratio."""
    values = {name: each for name, each in values.items() if each.accepted is not None}
    if not values:
        return None
    tests = [TestResult(each.distance, each.df, t_p_value(each.distance, each.df)) for each in values.values()]
    clearest = min(
        (each for each in tests if not math.isnan(each.p_value)), key=lambda each: each.p_value, default=None
    )
    if differing := [name for name, each in values.items() if _differs(each, quantities[name], alpha)]:
        size = values[differing[0]].ratio or math.nan
        return Check(
            "accepted", "concern", "accepted", clearest, terms=differing, size=size, remedy=Advice(reason="accepted")
        )
    return Check("accepted", "ok", "accepted", clearest) if clearest else Check("accepted", "unknown", "untestable")


def _differs(value: DerivedValue, quantity: Quantity, alpha: float) -> bool:
    assert value.accepted is not None
    if value.se == 0:  # with no uncertainty to judge by, only a plain factor counts
        return value.ratio is not None
    lower, upper = (
        quantity.profile(1 - alpha)
        if value.is_profiled
        else wald_interval(value.estimate, value.se, value.df, 1 - alpha)
    )
    return bool(value.accepted < lower or value.accepted > upper)


def sharing_check(evidence: Evidence) -> Check | None:
    if not evidence.part.joint:
        return None
    if not (test := evidence.part.group_tests.get(SHARING)) or math.isnan(test.p_value):
        return Check("sharing", "unknown", "untestable")
    if test.p_value >= evidence.alpha:
        return Check("sharing", "ok", "sharing", test)
    keys = {"model": structs.replace(evidence.fit.config.model, shared=[])}
    remedy, data = Advice(reason="unshared", keys=keys, changes_answer=True), evidence.around.fitted.data
    with attempt():
        apart = ModelData(data.dataset, structs.replace(data.config, **keys), data.bin_target).on_rows(data.rows)
        remedy.tried = fit_groups(apart, jointly=True).joint
    return Check("sharing", "concern", "sharing", test, remedy=remedy)


def blanks_check(evidence: Evidence) -> Check | None:
    """Ask whether a calibration's blank, such as qPCR's no-template control, reads above the lowest standard."""
    if not evidence.part.config.calibration:
        return None
    from ..calibration.calibrate import Calibration  # no other report needs it

    runs = evidence.part.records(Calibration)
    found = [runs[each.group].oversights for each in evidence.groups]
    if not any(each.blanks for each in found):
        return None
    count = sum(len(each.high_blanks) for each in found)
    return Check("blanks", "concern" if count else "ok", size=count)
