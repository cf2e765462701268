"""A table and a config to all their results."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
from msgspec import Struct

from ..arrays import Mask
from ..config.rules import inside, overridden
from ..config.schema import MAX_GROUPS, Config
from ..data.dataset import Constant, Dataset, RowAudit, given_constants
from ..data.frame import ModelFrame, model_frame
from ..data.shift import Shift
from ..data.spec import ModelSpec, model_spec, systematics, usable_rows
from ..data.table import DataTable
from ..errors import TOO_FEW_ROWS, Faults, ReportError, amending, in_file
from ..expressions.converter import UnitFinding
from ..expressions.syntax import Name, names
from ..expressions.unit_inference import needs_kelvin
from ..text import listing
from .calibration.calibrate import calibrate
from .calibration.readings import readings_of
from .derived.derivation import Derivation, DerivedValue
from .derived.quantities import (
    RELATIVE_STEP,
    ErrorSource,
    Perturbation,
    Quantity,
    constant_quantities,
    parameter_quantities,
    source_of,
)
from .diagnostics.checks import ALPHA
from .diagnostics.offers import secure_remedies
from .diagnostics.unit_check import unit_findings, units_check
from .fit import Fit
from .fit_results import FitResults, fit_results_of, names_of
from .inference.comparison import compare, group_tests
from .limits import Limit, NamedValue, ResultNames, judge, uses
from .models.curve import Curve
from .models.least_squares import fit_model
from .numerics.distributions import TestResult


class RunContext(Struct):
    """What the analysis needs to know of the run around it."""

    age_hours: float = math.nan
    is_member: bool = False  # of a batch
    is_pattern: bool = False
    mentions: list[str] = []  # the texts that may name its results


class Analysis(Struct):
    name: str  # of a part
    config: Config
    audit: RowAudit
    frame: ModelFrame
    constants: dict[str, Constant]
    results: list[FitResults]  # one, or one for each group
    group_tests: dict[str, TestResult | None] = {}
    derived: list[DerivedValue] = []  # worked once across the groups
    limits: list[Limit] = []
    names: ResultNames = None  # type: ignore[assignment]
    quantities: dict[str, Quantity] = {}
    unit_findings: list[UnitFinding] = []
    systematics: dict[str, str] = {}  # as the config has them, by the column's label

    @property
    def is_grouped(self) -> bool:
        return self.frame.groups is not None


class ReportResults(Struct):
    """A whole report's results: one study, or several parts and what combines them."""

    config: Config
    analyses: list[Analysis]
    derived: list[DerivedValue]
    limits: list[Limit]
    names: ResultNames
    constants: dict[str, Constant] = {}
    unit_findings: list[UnitFinding] = []  # of the values that combine the parts

    @property
    def every_limit(self) -> list[Limit]:
        return [*self.limits, *(limit for analysis in self.analyses for limit in analysis.limits)]

    @property
    def status(self) -> str:
        return "passed" if all(limit.passed for limit in self.every_limit) else "failed"


def analyse_table(table: DataTable, config: Config, run: RunContext, name: str = "") -> Analysis:
    with np.errstate(all="ignore"), in_file(table.file):
        dataset = Dataset(table, config, run.is_member)
        dataset.select()
        spec = model_spec(dataset, config)
        row_filter = usable_rows(dataset, spec)
        audit = row_filter.audit()
        audit.merged_levels = dataset.merged_levels
        with _mentioning(audit, spec):
            frame, fits = _fit_groups(dataset, config, spec, row_filter.active)
        results = [
            fit_results_of(fit, dataset, group, ALPHA / len(fits), run.is_pattern) for group, fit in fits.items()
        ]
        analysis = Analysis(name, config, audit, frame, dataset.constants, results)
        if analysis.is_grouped:
            analysis.group_tests = group_tests(frame, list(fits.values()), config)
        if config.compare:
            _add_comparison(analysis, dataset, row_filter.active)
        secure_remedies(results, config, run.mentions, partial(_trial, dataset))
        shifts = _shifts(analysis, dataset)
        perturbations = _perturbations(
            analysis, dataset, row_filter.active, shifts if config.derived or config.calibration or name else {}
        )
        _add_derived(analysis, perturbations)
        _add_units_check(analysis, dataset)
        if config.calibration:
            readings = readings_of(dataset, spec)
            _refuse_orphans([each.group for each in readings], frame)
            for result in results:
                code = None if result.fit.frame.groups is None else result.fit.frame.groups[0]
                own = [each for each in readings if each.group in (None, code)]
                result.calibration = calibrate(
                    result.fit, config.calibration, own, perturbations[result.group], config.confidence
                )
        _add_limits(analysis, run.age_hours)
    return analysis


def combine_analyses(config: Config, analyses: list[Analysis]) -> ReportResults:
    if not config.parts:
        return ReportResults(config, analyses, [], [], analyses[0].names)
    constants = given_constants(config)
    inputs, known = constant_quantities(constants), ResultNames()
    for analysis in analyses:
        inputs |= {f"{analysis.name}.{name}": each for name, each in analysis.quantities.items()}
        known.add_all(analysis.names, f"{analysis.name}.")
    with np.errstate(all="ignore"):
        derivation = Derivation(config.derived, inputs, [], config.confidence)
        derived = derivation.values(None)
    for each in derived:
        known.add_estimate(each.name, each, each.unit)
    known.add_constants(constants)
    limits = _judged(config.limits, lambda rule: [judge(rule, known)])
    return ReportResults(config, analyses, derived, limits, known, constants, derivation.unit_findings())


@contextmanager
def _mentioning(audit: RowAudit, spec: ModelSpec) -> Iterator[None]:
    """When too few rows are left, say where the others went, and which columns are not numbers."""
    gone = listing(f"{count:,} ({reason})" for reason, count in audit.left_out_counts.items())
    variables = [*spec.inputs.values(), *spec.outputs.values()]
    texts = listing(each.name for each in variables if each.column and each.column.kind == "text")
    hint = "".join([f" Left out: {gone}." if gone else "", f" Read as text: {texts}." if texts else ""])
    with amending(lambda fault: fault._replace(message=fault.message + hint) if fault.code == TOO_FEW_ROWS else fault):
        yield


def _fit_groups(
    dataset: Dataset,
    config: Config,
    spec: ModelSpec,
    rows: Mask,
    shift: Shift | None = None,
    near: Sequence[FitResults] = (),
) -> tuple[ModelFrame, dict[str | None, Fit]]:
    if not rows.any():
        raise ReportError("Too few rows: none has all the values that the model needs.", code=TOO_FEW_ROWS)
    frame = model_frame(dataset, spec, rows, shift)
    curve = None if config.model.type == "linear" else Curve(config.model, dataset, spec)
    if curve and shift and shift.target.name in dataset.constants:
        curve.held = shift.applied(curve.held)
    starts = {result.group: result.fit.theta for result in near}
    if frame.groups is None or not spec.group:
        return frame, {None: fit_model(frame, config, curve, starts.get(None))}
    codes = np.flatnonzero(np.bincount(frame.groups))
    if len(codes) > MAX_GROUPS:
        raise ReportError(
            f"There are {len(codes):,} groups, past the limit of {MAX_GROUPS}. Use by for a report on each.",
            ("group",),
        )
    fits: dict[str | None, Fit] = {}
    for code in codes:
        group = spec.group.levels[code]
        with amending(lambda fault: fault._replace(message=f"{fault.message} (In the group {group}.)")):  # noqa: B023
            fits[group] = fit_model(frame.take(np.flatnonzero(frame.groups == code)), config, curve, starts.get(group))
    return frame, fits


def _add_comparison(analysis: Analysis, dataset: Dataset, main_rows: Mask) -> None:
    config, shared, models = analysis.config, main_rows, []
    for index, entry in enumerate(config.compare):
        with inside(entry, "compare", index):
            keys = overridden(config, entry)
            models.append((keys, model_spec(dataset, keys)))
            shared = shared & usable_rows(dataset, models[-1][1]).active
    main = {result.group: result.fit for result in analysis.results}
    if not np.array_equal(shared, main_rows):
        main = _fit_groups(dataset, config, analysis.frame.spec, shared)[1]
    others = []
    for index, (entry, (keys, spec)) in enumerate(zip(config.compare, models)):
        with inside(entry, "compare", index):
            others.append((entry.name or f"Model {index + 2}", _fit_groups(dataset, keys, spec, shared)[1]))
    for result in analysis.results:
        if result.group in main:
            result.comparison = compare(
                main[result.group], [(name, fits[result.group]) for name, fits in others], config.confidence
            )


def _trial(dataset: Dataset, config: Config) -> None:
    spec = model_spec(dataset, config)
    _fit_groups(dataset, config, spec, usable_rows(dataset, spec).active)


def _shifts(analysis: Analysis, dataset: Dataset) -> dict[ErrorSource, Shift]:
    """One standard uncertainty of each thing in the model that errs alike in every row."""
    spec, model = analysis.frame.spec, analysis.results[0].fit.model
    expressions = [each.expression for each in (spec.response, *spec.predictors)] + (
        [model.expression] if isinstance(model, Curve) else []
    )
    shifts = {
        source_of(name, known): Shift(Name(name), known.uncertainty)
        for name, known in analysis.constants.items()
        if known.uncertainty and any(name in names(expression) for expression in expressions)
    }
    keys = dataset.scope.declared()
    for shift in systematics(dataset, spec):
        name = keys[shift.target.name]
        # Parts share an error that the top level describes, as they do a constant's.
        owner = "" if name in analysis.config.shared_columns else analysis.name
        shifts[ErrorSource(f"{owner}.{name} {shift.offset} {shift.gain}", math.inf, name, "column")] = shift
        analysis.systematics[dataset.label(shift.target.name)] = dataset.keys(shift.target.name).systematic
    return shifts


def _perturbations(
    analysis: Analysis, dataset: Dataset, rows: Mask, shifts: dict[ErrorSource, Shift]
) -> dict[str | None, list[Perturbation]]:
    """Each shift's effect is found by applying a little of it and fitting again."""
    perturbations: dict[str | None, list[Perturbation]] = {result.group: [] for result in analysis.results}
    for source, shift in shifts.items():
        below, above = (
            _fit_groups(
                dataset, analysis.config, analysis.frame.spec, rows, shift.times(side * RELATIVE_STEP), analysis.results
            )[1]
            for side in (-1, 1)
        )
        for group, own in perturbations.items():
            own.append(Perturbation(source, below[group], above[group]))
    return perturbations


def _add_derived(analysis: Analysis, perturbations: dict[str | None, list[Perturbation]]) -> None:
    inputs, local = constant_quantities(analysis.constants), []
    for result in analysis.results:
        own = parameter_quantities(result.fit, f"{analysis.name}[{result.group}]", perturbations[result.group])
        for name in own.keys() & analysis.constants.keys():
            raise ReportError(f'"{name}" is both a constant and a parameter. Rename the constant.', ("constants", name))
        inputs |= {name if result.group is None else f"{name}[{result.group}]": each for name, each in own.items()}
        local += list(own) * analysis.is_grouped
    derivation = Derivation(analysis.config.derived, inputs, local, analysis.config.confidence)
    for result in analysis.results:
        result.derived = derivation.values(result.group)
    analysis.derived = derivation.values(None) if analysis.is_grouped else []
    analysis.quantities = inputs | derivation.quantities
    analysis.unit_findings = derivation.unit_findings()


def _add_units_check(analysis: Analysis, dataset: Dataset) -> None:
    spec = analysis.frame.spec
    in_celsius = [
        UnitFinding("celsius", name)
        for each in (spec.response, *spec.predictors)
        for name in needs_kelvin(each.expression, dataset.units)
    ]
    analysis.unit_findings = [
        *in_celsius,
        *unit_findings(dataset.converter, analysis.frame.values),
        *analysis.unit_findings,
    ]
    if check := units_check(analysis.unit_findings):
        for result in analysis.results:
            result.checks.append(check)


def _refuse_orphans(groups: list[int | None], frame: ModelFrame) -> None:
    if frame.groups is not None and frame.spec.group:
        for code in {each for each in groups if each is not None} - {*np.unique(frame.groups).tolist()}:
            raise ReportError(f"The group {frame.spec.group.levels[code]} has unknowns but no standards.", ("group",))


def _add_limits(analysis: Analysis, age_hours: float) -> None:
    shared, own = ResultNames(), {result.group: names_of(result) for result in analysis.results}
    shared.add_all({"rows_left_out": NamedValue(analysis.audit.rows_left_out), "age_hours": NamedValue(age_hours)})
    shared.add_constants(analysis.constants)
    for each in analysis.derived:
        shared.add_estimate(each.name, each, each.unit)
    for group, known in own.items():
        shared.add_all(known, group=group)
    analysis.names = shared
    scopes = {group: ResultNames(known | shared) for group, known in own.items()}

    anywhere = ResultNames({name: each for known in scopes.values() for name, each in known.items()})

    def limits_of(rule: str) -> list[Limit]:
        if all(name in shared for name in uses(rule, anywhere)):
            return [judge(rule, shared)]
        return [judge(rule, known, group) for group, known in scopes.items()]

    analysis.limits = _judged(analysis.config.limits, limits_of)
    calibration = analysis.config.calibration
    if (
        calibration
        and calibration.tolerance
        and not any(name.startswith("failed_standards") for limit in analysis.limits for name in limit.values)
    ):
        analysis.limits += limits_of("failed_standards == 0")


def _judged(rules: list[str], limits_of: Callable[[str], list[Limit]]) -> list[Limit]:
    faults, limits = Faults(), []
    for index, rule in enumerate(rules):
        with faults.at("limits", index):
            limits += limits_of(rule)
    faults.settle()
    return limits
