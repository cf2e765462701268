"""A table and a config to all their results."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
from msgspec import Struct

from ..arrays import Mask
from ..config.rules import inside, overridden
from ..config.schema import MOST_GROUPS, Config
from ..data.dataset import Account, Dataset, Known, given_constants
from ..data.roles import Roles, roles_of, systematics, usable_rows
from ..data.sample import Sample, sample_of
from ..data.shift import Shift
from ..data.table import Table
from ..errors import TOO_FEW_ROWS, Faults, ReportError, amending, in_file
from ..expressions.converter import UnitFinding
from ..expressions.syntax import Name, names
from ..expressions.unit_inference import needs_kelvin
from ..text import listing
from .calibration import calibrate
from .checks import ALPHA
from .comparison import compare, group_tests
from .curves import Curve
from .derived import Derivation, Derived
from .distributions import Test
from .fit import Fit
from .fitting import fit_model
from .limits import Limit, Named, Names, judge, uses
from .offers import secure_remedies
from .outcome import Outcome, names_of, outcome_of
from .quantities import NUDGE, Nudge, Quantity, Source, constant_quantities, parameter_quantities, source_of
from .readings import readings_of
from .unit_check import unit_findings, units_check


class Circumstances(Struct):
    """What the analysis needs to know of the run around it."""

    age_hours: float = math.nan
    is_member: bool = False  # of a batch
    is_pattern: bool = False
    mentions: list[str] = []  # the texts that may name its results


class Study(Struct):
    name: str  # of a part
    config: Config
    account: Account
    sample: Sample
    constants: dict[str, Known]
    outcomes: list[Outcome]  # one, or one for each group
    group_tests: dict[str, Test | None] = {}
    derived: list[Derived] = []  # worked once across the groups
    limits: list[Limit] = []
    names: Names = None  # type: ignore[assignment]
    quantities: dict[str, Quantity] = {}
    unit_findings: list[UnitFinding] = []
    systematics: dict[str, str] = {}  # as the config has them, by the column's label

    @property
    def is_grouped(self) -> bool:
        return self.sample.groups is not None


class Findings(Struct):
    """A whole report's results: one study, or several parts and what combines them."""

    config: Config
    studies: list[Study]
    derived: list[Derived]
    limits: list[Limit]
    names: Names
    constants: dict[str, Known] = {}
    unit_findings: list[UnitFinding] = []  # of the values that combine the parts

    @property
    def every_limit(self) -> list[Limit]:
        return [*self.limits, *(limit for study in self.studies for limit in study.limits)]

    @property
    def status(self) -> str:
        return "passed" if all(limit.passed for limit in self.every_limit) else "failed"


def study_of(table: Table, config: Config, circumstances: Circumstances, name: str = "") -> Study:
    with np.errstate(all="ignore"), in_file(table.file):
        dataset = Dataset(table, config, circumstances.is_member)
        dataset.select()
        roles = roles_of(dataset, config)
        ledger = usable_rows(dataset, roles)
        account = ledger.account()
        account.merged_levels = dataset.merged_levels
        with _mentioning(account, roles):
            sample, fits = _fit_groups(dataset, config, roles, ledger.active)
        outcomes = [
            outcome_of(fit, dataset, group, ALPHA / len(fits), circumstances.is_pattern) for group, fit in fits.items()
        ]
        study = Study(name, config, account, sample, dataset.constants, outcomes)
        if study.is_grouped:
            study.group_tests = group_tests(sample, list(fits.values()), config)
        if config.compare:
            _add_comparison(study, dataset, ledger.active)
        secure_remedies(outcomes, config, circumstances.mentions, partial(_trial, dataset))
        shifts = _shifts(study, dataset)
        nudges = _nudges(study, dataset, ledger.active, shifts if config.derived or config.calibration or name else {})
        _add_derived(study, nudges)
        _add_units_check(study, dataset)
        if config.calibration:
            readings = readings_of(dataset, roles)
            _refuse_orphans([each.group for each in readings], sample)
            for outcome in outcomes:
                code = None if outcome.fit.sample.groups is None else outcome.fit.sample.groups[0]
                own = [each for each in readings if each.group in (None, code)]
                outcome.calibration = calibrate(
                    outcome.fit, config.calibration, own, nudges[outcome.group], config.confidence
                )
        _add_limits(study, circumstances.age_hours)
    return study


def findings_of(config: Config, studies: list[Study]) -> Findings:
    if not config.parts:
        return Findings(config, studies, [], [], studies[0].names)
    constants = given_constants(config)
    inputs, known = constant_quantities(constants), Names()
    for study in studies:
        inputs |= {f"{study.name}.{name}": each for name, each in study.quantities.items()}
        known.add_all(study.names, f"{study.name}.")
    with np.errstate(all="ignore"):
        derivation = Derivation(config.derived, inputs, [], config.confidence)
        derived = derivation.values(None)
    for each in derived:
        known.add_estimate(each.name, each, each.unit)
    known.add_constants(constants)
    limits = _judged(config.limits, lambda rule: [judge(rule, known)])
    return Findings(config, studies, derived, limits, known, constants, derivation.unit_findings())


@contextmanager
def _mentioning(account: Account, roles: Roles) -> Iterator[None]:
    """When too few rows are left, say where the others went, and which columns are not numbers."""
    gone = listing(f"{count:,} ({reason})" for reason, count in account.left_out_counts.items())
    variables = [*roles.inputs.values(), *roles.outputs.values()]
    texts = listing(each.name for each in variables if each.column and each.column.kind == "text")
    hint = "".join([f" Left out: {gone}." if gone else "", f" Read as text: {texts}." if texts else ""])
    with amending(lambda fault: fault._replace(message=fault.message + hint) if fault.code == TOO_FEW_ROWS else fault):
        yield


def _fit_groups(
    dataset: Dataset,
    config: Config,
    roles: Roles,
    rows: Mask,
    shift: Shift | None = None,
    near: Sequence[Outcome] = (),
) -> tuple[Sample, dict[str | None, Fit]]:
    if not rows.any():
        raise ReportError("Too few rows: none has all the values that the model needs.", code=TOO_FEW_ROWS)
    sample = sample_of(dataset, roles, rows, shift)
    curve = None if config.model.type == "linear" else Curve(config.model, dataset, roles)
    if curve and shift and shift.target.name in dataset.constants:
        curve.held = shift.applied(curve.held)
    starts = {outcome.group: outcome.fit.theta for outcome in near}
    if sample.groups is None or not roles.group:
        return sample, {None: fit_model(sample, config, curve, starts.get(None))}
    codes = np.flatnonzero(np.bincount(sample.groups))
    if len(codes) > MOST_GROUPS:
        raise ReportError(
            f"There are {len(codes):,} groups, past the limit of {MOST_GROUPS}. Use by for a report on each.",
            ("group",),
        )
    fits: dict[str | None, Fit] = {}
    for code in codes:
        group = roles.group.levels[code]
        with amending(lambda fault: fault._replace(message=f"{fault.message} (In the group {group}.)")):  # noqa: B023
            fits[group] = fit_model(
                sample.take(np.flatnonzero(sample.groups == code)), config, curve, starts.get(group)
            )
    return sample, fits


def _add_comparison(study: Study, dataset: Dataset, main_rows: Mask) -> None:
    config, shared, models = study.config, main_rows, []
    for index, entry in enumerate(config.compare):
        with inside(entry, "compare", index):
            keys = overridden(config, entry)
            models.append((keys, roles_of(dataset, keys)))
            shared = shared & usable_rows(dataset, models[-1][1]).active
    main = {outcome.group: outcome.fit for outcome in study.outcomes}
    if not np.array_equal(shared, main_rows):
        main = _fit_groups(dataset, config, study.sample.roles, shared)[1]
    others = []
    for index, (entry, (keys, roles)) in enumerate(zip(config.compare, models)):
        with inside(entry, "compare", index):
            others.append((entry.name or f"Model {index + 2}", _fit_groups(dataset, keys, roles, shared)[1]))
    for outcome in study.outcomes:
        if outcome.group in main:
            outcome.comparison = compare(
                main[outcome.group], [(name, fits[outcome.group]) for name, fits in others], config.confidence
            )


def _trial(dataset: Dataset, config: Config) -> None:
    roles = roles_of(dataset, config)
    _fit_groups(dataset, config, roles, usable_rows(dataset, roles).active)


def _shifts(study: Study, dataset: Dataset) -> dict[Source, Shift]:
    """One standard uncertainty of each thing in the model that errs alike in every row."""
    roles, model = study.sample.roles, study.outcomes[0].fit.model
    expressions = [each.expression for each in (roles.response, *roles.predictors)] + (
        [model.expression] if isinstance(model, Curve) else []
    )
    shifts = {
        source_of(name, known): Shift(Name(name), known.uncertainty)
        for name, known in study.constants.items()
        if known.uncertainty and any(name in names(expression) for expression in expressions)
    }
    keys = dataset.scope.declared()
    for shift in systematics(dataset, roles):
        name = keys[shift.target.name]
        # Parts share an error that the top level describes, as they do a constant's.
        owner = "" if name in study.config.shared_columns else study.name
        shifts[Source(f"{owner}.{name} {shift.offset} {shift.gain}", math.inf, name, "column")] = shift
        study.systematics[dataset.label(shift.target.name)] = dataset.keys(shift.target.name).systematic
    return shifts


def _nudges(study: Study, dataset: Dataset, rows: Mask, shifts: dict[Source, Shift]) -> dict[str | None, list[Nudge]]:
    """Each shift's effect is found by applying a little of it and fitting again."""
    nudges: dict[str | None, list[Nudge]] = {outcome.group: [] for outcome in study.outcomes}
    for source, shift in shifts.items():
        below, above = (
            _fit_groups(dataset, study.config, study.sample.roles, rows, shift.times(side * NUDGE), study.outcomes)[1]
            for side in (-1, 1)
        )
        for group, own in nudges.items():
            own.append(Nudge(source, below[group], above[group]))
    return nudges


def _add_derived(study: Study, nudges: dict[str | None, list[Nudge]]) -> None:
    inputs, local = constant_quantities(study.constants), []
    for outcome in study.outcomes:
        own = parameter_quantities(outcome.fit, f"{study.name}[{outcome.group}]", nudges[outcome.group])
        for name in own.keys() & study.constants.keys():
            raise ReportError(f'"{name}" is both a constant and a parameter. Rename the constant.', ("constants", name))
        inputs |= {name if outcome.group is None else f"{name}[{outcome.group}]": each for name, each in own.items()}
        local += list(own) * study.is_grouped
    derivation = Derivation(study.config.derived, inputs, local, study.config.confidence)
    for outcome in study.outcomes:
        outcome.derived = derivation.values(outcome.group)
    study.derived = derivation.values(None) if study.is_grouped else []
    study.quantities = inputs | derivation.quantities
    study.unit_findings = derivation.unit_findings()


def _add_units_check(study: Study, dataset: Dataset) -> None:
    roles = study.sample.roles
    in_celsius = [
        UnitFinding("celsius", name)
        for each in (roles.response, *roles.predictors)
        for name in needs_kelvin(each.expression, dataset.units)
    ]
    study.unit_findings = [*in_celsius, *unit_findings(dataset.converter, study.sample.values), *study.unit_findings]
    if check := units_check(study.unit_findings):
        for outcome in study.outcomes:
            outcome.checks.append(check)


def _refuse_orphans(groups: list[int | None], sample: Sample) -> None:
    if sample.groups is not None and sample.roles.group:
        for code in {each for each in groups if each is not None} - {*np.unique(sample.groups).tolist()}:
            raise ReportError(f"The group {sample.roles.group.levels[code]} has unknowns but no standards.", ("group",))


def _add_limits(study: Study, age_hours: float) -> None:
    shared, own = Names(), {outcome.group: names_of(outcome) for outcome in study.outcomes}
    shared.add_all({"rows_left_out": Named(study.account.rows_left_out), "age_hours": Named(age_hours)})
    shared.add_constants(study.constants)
    for each in study.derived:
        shared.add_estimate(each.name, each, each.unit)
    for group, known in own.items():
        shared.add_all(known, group=group)
    study.names = shared
    scopes = {group: Names(known | shared) for group, known in own.items()}

    anywhere = Names({name: each for known in scopes.values() for name, each in known.items()})

    def limits_of(rule: str) -> list[Limit]:
        if all(name in shared for name in uses(rule, anywhere)):
            return [judge(rule, shared)]
        return [judge(rule, known, group) for group, known in scopes.items()]

    study.limits = _judged(study.config.limits, limits_of)
    calibration = study.config.calibration
    if (
        calibration
        and calibration.tolerance
        and not any(name.startswith("failed_standards") for limit in study.limits for name in limit.values)
    ):
        study.limits += limits_of("failed_standards == 0")


def _judged(rules: list[str], limits_of: Callable[[str], list[Limit]]) -> list[Limit]:
    faults, limits = Faults(), []
    for index, rule in enumerate(rules):
        with faults.at("limits", index):
            limits += limits_of(rule)
    faults.settle()
    return limits
