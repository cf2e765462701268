"""A table and a config to all their results."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numpy as np
from msgspec import Struct, structs

from ..config.rules import inside, overridden
from ..config.schema import CalibrationKeys, Config
from ..data.constants import given_constants
from ..data.dataset import Dataset
from ..data.frame import ModelData, ModelFrame
from ..data.row_filter import RowAudit
from ..data.selection import select_rows
from ..data.spec import ModelSpec
from ..data.table import DataTable
from ..errors import TOO_FEW_ROWS, ReportError, amend_faults, in_file
from ..expressions.converter import UnitFinding
from ..expressions.unit_inference import needs_kelvin
from ..text import listing
from .calibration.calibrate import calibrate
from .calibration.readings import readings_of
from .derived.derivation import Derivation
from .derived.perturbation import Fits, perturb, shifts_of
from .derived.quantities import Perturbation, constant_quantities, parameter_quantities
from .diagnostics.offers import secure_remedies
from .diagnostics.unit_check import unit_findings, units_check
from .diagnostics.verdicts import ALPHA
from .estimator import GroupTests
from .fit import Fit
from .inference.averages import averages_of
from .inference.comparison import compare
from .inference.parameters import Parameter, parameters_of, tests_of
from .inference.prediction import predictions_of
from .limits import ResultNames, judge
from .models.registry import fit_groups
from .naming import add_limits, judged_limits
from .results import Analysis, FitResults, ReportResults


class RunContext(Struct):
    """What the analysis needs to know of the run around it."""

    age_hours: float = math.nan
    is_member: bool = False  # of a batch
    is_pattern: bool = False
    mentions: list[str] = []  # the texts that may name its results


def analyse_table(table: DataTable, config: Config, run: RunContext, name: str = "") -> Analysis:
    with np.errstate(all="ignore"), in_file(table.file):
        dataset = select_rows(table, config, run.is_member)
        data = ModelData(dataset, config)
        audit = data.row_filter.audit(dataset.merged_levels)
        with _mentioning(audit, data.spec):
            frame, fits = fit_groups(data)
        results = [_fit_results(fit, dataset, group, ALPHA / len(fits), run) for group, fit in fits.items()]
        analysis = Analysis(
            name=name,
            config=config,
            audit=audit,
            frame=frame,
            constants=dataset.constants,
            results=results,
            group_tests=_group_tests(frame, list(fits.values())),
        )
        if config.compare:
            _add_comparison(analysis, data, fits)
        _secure_remedies(analysis, dataset, run.mentions)
        shifts = shifts_of(data, results[0].fit, name)
        for column in (shift.target.name for source, shift in shifts.items() if source.kind == "column"):
            analysis.systematics[dataset.label(column)] = dataset.keys(column).systematic
        is_propagated = config.derived or config.calibration or name
        perturbations = perturb(fits, shifts if is_propagated else {}, lambda shift: fit_groups(data, shift, fits)[1])
        _add_derived(analysis, perturbations)
        _add_units_check(analysis, dataset)
        if config.calibration:
            _add_calibration(analysis, dataset, config.calibration, perturbations)
        add_limits(analysis, run.age_hours)
    return analysis


def combine_analyses(config: Config, analyses: list[Analysis]) -> ReportResults:
    if not config.parts:
        return ReportResults(config=config, analyses=analyses, names=analyses[0].names)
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
    limits = judged_limits(config.limits, lambda rule: [judge(rule, known)])
    return ReportResults(
        config=config,
        analyses=analyses,
        derived=derived,
        limits=limits,
        names=known,
        constants=constants,
        unit_findings=derivation.unit_findings(),
    )


@contextmanager
def _mentioning(audit: RowAudit, spec: ModelSpec) -> Iterator[None]:
    """When too few rows are left, say where the others went, and which columns are not numbers."""
    gone = listing(f"{count:,} ({reason})" for reason, count in audit.left_out_counts.items())
    variables = [*spec.inputs.values(), *spec.outputs.values()]
    texts = listing(each.name for each in variables if each.column and each.column.kind == "text")
    hint = "".join([f" Left out: {gone}." if gone else "", f" Read as text: {texts}." if texts else ""])
    with amend_faults(
        lambda fault: fault._replace(message=fault.message + hint) if fault.code == TOO_FEW_ROWS else fault
    ):
        yield


def _fit_results(fit: Fit, dataset: Dataset, group: str | None, alpha: float, run: RunContext) -> FitResults:
    estimator = fit.estimator
    parameters, diagnostics = estimator.parameters(fit), estimator.diagnostics(fit)
    checks = estimator.checks(fit, diagnostics, parameters, alpha)
    for check in checks:
        if check.verdict == "concern":
            check.remedy = estimator.remedy(check, fit, dataset, run.is_pattern)
    return FitResults(
        group=group,
        fit=fit,
        parameters=parameters,
        summary=estimator.summary(fit),
        anova=estimator.anova(fit),
        correlation=estimator.correlation(fit),
        tests=tests_of(fit, parameters),
        predictions=predictions_of(fit, dataset),
        diagnostics=diagnostics,
        checks=checks,
        averages=averages_of(fit.frame),
        free_intercept=_free_intercept(fit) if fit.model.is_through_zero else None,
    )


def _free_intercept(fit: Fit) -> Parameter | None:
    with suppress(ReportError):
        other = fit.refit(model=structs.replace(fit.config.model, intercept=True))
        return parameters_of(other)[0] if other.p > fit.p else None
    return None


def _group_tests(frame: ModelFrame, fits: list[Fit]) -> GroupTests:
    # Where a group lacks a level, coefficients of one name may be measured from different references.
    are_alike = all((fit.model.names, fit.model.levels) == (fits[0].model.names, fits[0].model.levels) for fit in fits)
    return fits[0].estimator.group_tests(frame, fits) if len(fits) > 1 and are_alike else {}


def _add_comparison(analysis: Analysis, main: ModelData, fits: Fits) -> None:
    """Every model is fitted to the rows that they all can use."""
    config, others = analysis.config, []
    for index, entry in enumerate(config.compare):
        with inside(entry, "compare", index):
            others.append(ModelData(main.dataset, overridden(config, entry)))
    shared = np.logical_and.reduce([each.rows for each in [main, *others]])
    if not np.array_equal(shared, main.rows):
        fits = fit_groups(main.on_rows(shared))[1]
    named = []
    for index, (entry, data) in enumerate(zip(config.compare, others)):
        with inside(entry, "compare", index):
            named.append((entry.name or f"Model {index + 2}", fit_groups(data.on_rows(shared))[1]))
    for result in analysis.results:
        if result.group in fits:
            result.comparison = compare(fits[result.group], [(name, own[result.group]) for name, own in named])


def _secure_remedies(analysis: Analysis, dataset: Dataset, mentions: list[str]) -> None:
    def trial(config: Config) -> None:
        fit_groups(ModelData(dataset, config))

    checks = (check for result in analysis.results for check in result.checks)
    parameters = (name for result in analysis.results for name in result.fit.model.names)
    has_other_fits = len(analysis.results) > 1 or analysis.config.compare
    secure_remedies(checks, parameters, analysis.config, mentions, trial if has_other_fits else None)


def _add_calibration(
    analysis: Analysis, dataset: Dataset, keys: CalibrationKeys, perturbations: dict[str | None, list[Perturbation]]
) -> None:
    readings = readings_of(dataset, analysis.frame.spec)
    _refuse_orphans([each.group for each in readings], analysis.frame)
    for result in analysis.results:
        code = None if result.fit.frame.groups is None else result.fit.frame.groups[0]
        own = [each for each in readings if each.group in (None, code)]
        result.calibration = calibrate(result.fit, keys, own, perturbations[result.group])


def _add_derived(analysis: Analysis, perturbations: dict[str | None, list[Perturbation]]) -> None:
    inputs = constant_quantities(analysis.constants)
    local: list[str] = []
    for result in analysis.results:
        own = parameter_quantities(result.fit, f"{analysis.name}[{result.group}]", perturbations[result.group])
        for name in own.keys() & analysis.constants.keys():
            raise ReportError(f'"{name}" is both a constant and a parameter. Rename the constant.', ("constants", name))
        inputs |= {name if result.group is None else f"{name}[{result.group}]": each for name, each in own.items()}
        local += own if analysis.is_grouped else []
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
