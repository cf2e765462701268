"""The sections and the JSON file are written from these records."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from msgspec import Struct, field

from ..breakdown import Extra
from ..config.schema import Config
from ..data.constants import Constant
from ..data.frame import ModelFrame
from ..data.scope import Scope
from ..data.table import RowAudit
from ..expressions.converter import UnitFinding
from .derived.quantities import DerivedValue, ErrorSource, Perturbation, Quantity
from .diagnostics.residuals import Diagnostics, ResidualTests
from .diagnostics.verdicts import FAILED_FIT, Check, Held, Trust, worst_of
from .fit import FailedGroup, Fit, GroupTests
from .inference.estimates import Parameter, Prediction
from .inference.parameters import AnovaRow, ParameterTest, correlated_pairs
from .models.correlation import Correlation
from .models.registry import GroupFits
from .names import ResultNames
from .numerics.distributions import TestResult

R = TypeVar("R")


class Limit(Struct, omit_defaults=True):
    rule: str
    passed: bool
    values: dict[str, float | str]
    sides: list[float]  # the two sides of each comparison
    bounds: dict[str, list[float]]  # the plain numbers that each name is compared with
    group: str | None = None
    unbounded: list[str] = []  # the estimates that fail it, since the data do not bound them


class FitResults(Struct, kw_only=True):
    """This holds what is worked out from one fit, whatever the config asks for."""

    group: str | None = None
    fit: Fit
    source: ErrorSource
    parameters: list[Parameter]
    profiles: list[Parameter]  # with the intervals that the objective itself gives, whichever are printed
    summary: Any  # its estimator's own record
    anova: list[AnovaRow]
    correlation: Correlation | None
    free_intercept: Parameter | None  # of a fit through zero: what the intercept would be
    is_flat: bool  # it is a curve that fits no better than a constant, so its parameters mean nothing
    tests: list[ParameterTest] = []
    predictions: list[Prediction] = []
    perturbations: list[Perturbation] = []
    derived: list[DerivedValue] = []
    quoted: list[DerivedValue] = []  # what a preset's users quote, such as a half-life
    diagnostics: Diagnostics | None = None
    checks: list[Check] = []
    verdict: Trust = "unknown"

    @property
    def estimates(self) -> list[Parameter | DerivedValue]:
        """Return the parameters, and the values that the model quotes from them."""
        return [*self.parameters, *self.quoted]

    @property
    def correlated_pairs(self) -> list[tuple[str, str, float]]:
        return list(correlated_pairs(self.fit))

    @property
    def null_p_value(self) -> float:
        """Return the p of the test that no term matters, or NaN if there is no such test."""
        test = self.fit.estimator.null_test(self.fit)
        return test.p_value if test else math.nan

    @property
    def residual_tests(self) -> ResidualTests:
        return self.diagnostics.tests if self.diagnostics else {}


class ComparedModel(Struct, kw_only=True):
    name: str
    fit: Fit
    parameters: list[Parameter]
    summary: Any  # its estimator's own record
    is_like_main: bool  # the same response and weights, so that their objectives can be compared
    nested_test: TestResult | None = None  # against the main model
    step: TestResult | None = None  # against the model before it


class FailedModel(NamedTuple):
    position: int  # under `compare`
    name: str
    error: str


class Comparison(NamedTuple):
    models: list[ComparedModel]  # the main one first
    failed: list[FailedModel]


class Analysis(ABC, Generic[R]):
    """An analysis answers a question that the config asks of a fit, such as a calibration, with a record of type R."""

    name: ClassVar[str]  # its key in the JSON, and the name of its modules in `analysis/` and `sections/`
    needs_perturbations = False  # its results carry systematic errors, so the fit must be repeated with each

    def prepare(self, fitted: GroupFits) -> GroupFits:
        """Return the fits to report, or raise if they cannot serve. It may reject rows and fit again."""
        return fitted

    @abstractmethod
    def run(self, part: "PartResults", fitted: GroupFits) -> Mapping[str | None, R]:
        """Return a record for each group, or under None one for the whole part."""

    def as_json(self, record: R) -> Any:
        """Return the record as the JSON holds it, or None to leave it out."""
        return record

    def names(self, record: R, result: FitResults) -> ResultNames:
        """Return the values in one group's record that limits, text and the Python API may name."""
        return ResultNames()

    def criteria(self, config: Config) -> dict[str, str]:
        """Return the limits that this analysis adds, by result name. A user's limit on that name replaces it."""
        return {}

    def key_figures(self, record: R, config: Config) -> dict[str, list[float] | None]:
        """Name what an index and a history follow: each answer with None, and each control with its bounds."""
        return {}


class PartResults(Struct, kw_only=True):
    """This holds the results of a part, which is one table under one config. A report with no `parts` has one."""

    name: str  # of a part
    config: Config
    audit: RowAudit
    frame: ModelFrame
    scope: Scope  # finds a column by any of its names
    constants: dict[str, Constant]
    results: list[FitResults]  # one, or one for each group
    joint: FitResults | None = None  # the one fit of all the groups, if they share parameters
    failures: dict[str | None, FailedGroup] = {}
    inactive: list[str] = []  # the groups of a dose–response screen that have no curve, since y shows no trend
    rescues: dict[str | None, Held] = {}  # for the failed groups that could be fitted with a parameter fixed
    cut_short: set[Extra] = set()  # the kinds of search that ran out of their budget
    empty_groups: list[str] = []  # those with no row that can be fitted
    analyses: dict[Analysis[Any], Mapping[str | None, Any]] = {}  # those that apply, each with its records
    worst_checks: list[tuple[FitResults, Check]] = []  # each check, in the group where it fares worst
    verdict: Trust = "unknown"
    group_tests: GroupTests = {}
    derived: list[DerivedValue] = []  # worked once across the groups
    limits: list[Limit] = []
    names: ResultNames = field(default_factory=ResultNames)
    quantities: dict[str, Quantity] = {}
    unit_findings: list[UnitFinding] = []
    shifting: list[str] = []  # the uncertain constants in the model, which the parameters' errors leave out
    systematics: dict[str, str] = {}  # as the config has them, by the column's label

    @property
    def fitted(self) -> list[FitResults]:
        """Return the joint fit, or else each group's. Diagnostics and comparisons belong to these fits."""
        return [self.joint] if self.joint else self.results

    @property
    def concerns(self) -> list[Check]:
        found = [check for result in self.fitted for check in result.checks if check.is_concern]
        return found + [FAILED_FIT] * len(self.failures)

    def records(self, kind: type[R]) -> dict[str | None, R]:
        """Return the analyses' records of this type, by group."""
        return {
            group: each for found in self.analyses.values() for group, each in found.items() if isinstance(each, kind)
        }

    @property
    def is_grouped(self) -> bool:
        return self.frame.groups is not None


class ReportResults(Struct, kw_only=True):
    """This holds a whole report's results: its parts, and the values and limits that combine them."""

    config: Config
    parts: list[PartResults]
    derived: list[DerivedValue] = []
    limits: list[Limit] = []
    names: ResultNames
    constants: dict[str, Constant] = {}
    unit_findings: list[UnitFinding] = []  # of the values that combine the parts
    checks: list[Check] = []  # of those values

    @property
    def verdict(self) -> Trust:
        of_values: list[Trust] = [
            "unreliable" if each.changes_answer else "care" for each in self.checks if each.is_concern
        ]
        return worst_of([*of_values, *(part.verdict for part in self.parts)])

    @property
    def every_limit(self) -> list[Limit]:
        return [*self.limits, *(limit for part in self.parts for limit in part.limits)]

    @property
    def status(self) -> str:
        return "passed" if all(limit.passed for limit in self.every_limit) else "failed"
