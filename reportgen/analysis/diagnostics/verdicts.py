"""What a check gives: a verdict, and for a concern, a remedy. Both are codes and values; the sections word them."""

import math
from typing import Any, Literal

from msgspec import Struct

from ...expressions.converter import UnitFinding
from ..inference.parameters import Parameter
from ..numerics.distributions import TestResult

ALPHA = 0.01
Verdict = Literal["ok", "concern", "unknown"]
CHECKS = (
    "response", "linearity", "equal_variance", "normality", "independence", "outliers", "influence",
    "collinearity", "dispersion", "error_bars", "identifiability", "range", "ties", "agreement", "same_units", "units",
)  # fmt: skip
# Why Parameters may be a concern, the worst first.
DOUBTS = ("flat", "flat_group", "separated", "open", "outside", "bound", "edge", "closed_by_bound", "symmetric")


class Remedy(Struct):
    kind: str  # what the alternative is; the wording follows it
    keys: dict[str, Any] = {}
    changes_answer: bool | None = None
    before: Parameter | None = None  # the parameter that moves most
    after: Parameter | None = None
    term: str = ""
    refusal: str = ""  # why the alternative cannot be fitted
    s: float = math.nan  # the alternative's scatter
    shift: float = math.nan  # the largest move of a fitted value, or the share of rows inside their intervals
    mends_all: bool = False  # its weights account for any wrong shape and any outliers too


class Check(Struct):
    name: str
    verdict: Verdict
    basis: str = ""  # the test that decided it, or why none could: few_rows, exact, untestable, no_order, negligible
    test: TestResult | None = None
    rows: list[int] = []
    subjects: list[str] = []  # terms, parameters or derived values
    size: float = math.nan
    pattern: str = ""  # of outliers: replicates, cluster, run or fan
    remedy: Remedy | None = None
    finding: UnitFinding | None = None
    doubts: dict[str, list[str]] = {}  # of Parameters: the names under each reason

    def add_doubt(self, basis: str, names: list[str]) -> None:
        if names:
            self.verdict, self.basis = "concern", self.basis or basis
            self.doubts[basis] = [*self.doubts.get(basis, []), *names]

    @property
    def severity(self) -> tuple[int, float]:
        if self.doubts:
            return 2, -DOUBTS.index(self.basis)
        return ("ok", "unknown", "concern").index(self.verdict), -self.test.p_value if self.test else self.size
