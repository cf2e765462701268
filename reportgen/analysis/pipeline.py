"""The pipeline takes a table and a config to all their results."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from msgspec import Struct, structs

from ..breakdown import attempt, computing, effort
from ..config.schema import Config, FigureKeys
from ..data.constants import given_constants
from ..data.dataset import Dataset
from ..data.frame import ModelFrame
from ..data.model_data import ModelData
from ..data.selection import select_rows
from ..data.table import Cause, DataTable
from ..errors import TOO_FEW_ROWS, amend_faults, in_file
from ..expressions.converter import UnitFinding
from ..expressions.unit_inference import needs_kelvin
from ..text import listing
from .derived.derivation import Derivation, add_derived
from .derived.quantities import constant_quantities, parameter_quantities
from .derived.sources import perturb, profiled, shifts_of
from .diagnostics.expectations import against_accepted
from .diagnostics.table import add_checks
from .diagnostics.units import unit_findings, units_check
from .diagnostics.verdicts import ALPHA
from .fit import Fit
from .inference.estimates import Parameter
from .inference.parameters import is_flat, parameters_of, tests_of
from .inference.prediction import predictions_of
from .limits import add_limits, judge, judged_limits
from .models.correlation import correlation_of
from .models.group_tests import group_tests
from .models.inactive import is_at_baseline, shows_no_trend
from .models.registry import GroupFits, fit_finely, fit_groups
from .models.terms import anova_of
from .names import NamedValue, ResultNames, hidden_openness
from .plotdata.axes import scales_of
from .plotdata.scene import scene_of
from .registry import analyses_for
from .results import FitResults, PartResults, ReportResults


class RunContext(Struct):
    """A RunContext holds what the pipeline needs to know about the run that it is part of."""

    age_hours: float = math.nan
    is_member: bool = False  # of a batch
    is_pattern: bool = False
    mentions: list[str] = []  # the texts that may name its results


def analyse_table(table: DataTable, config: Config, run: RunContext, name: str = "") -> PartResults:
    with in_file(table.file), computing(), effort() as spent:
        dataset = select_rows(table, config, run.is_member)
        data = ModelData(dataset, config)
        with _mentioning(data):
            fitted = fit_finely(data) if config.histogram else fit_groups(data)
        spent.fits = 1 if fitted.joint else len(fitted.fits)
        analyses = analyses_for(data)
        for analysis in analyses:
            fitted = analysis.prepare(fitted)
        part = _part_of(fitted, name)
        _add_systematics(part, fitted, any(each.needs_perturbations for each in analyses))
        add_derived(part)
        _test_with_systematics(part)
        for analysis in analyses:
            part.analyses[analysis] = analysis.run(part, fitted)
        part.unit_findings = [*_unit_findings(part.frame, dataset), *part.unit_findings]
        add_checks(part, fitted, run.is_pattern, run.mentions)
        part.cut_short = spent.cut_short
        add_limits(part, run.age_hours)
        if config.figure != FigureKeys():  # its faults are the config's, whatever the formats
            scales_of(part, scene_of(part))
    return part


def combine_parts(config: Config, parts: list[PartResults]) -> ReportResults:
    if not config.is_combined:
        return ReportResults(config=config, parts=parts, names=parts[0].names)
    constants = given_constants(config)
    inputs, known = constant_quantities(constants), ResultNames()
    for part in parts:
        inputs |= {f"{part.name}.{name}": each for name, each in part.quantities.items()}
        known.add_all(part.names, f"{part.name}.")
    with computing():
        derivation = Derivation(config.derived, inputs, [], config)
        derived = derivation.values(None)
    for each in derived:
        known.add_estimate(each.name, each, each.unit, hidden_openness(each, derivation.quantities[each.name], config))
    known.add_constants(constants)
    findings = derivation.unit_findings()
    checks = [
        units_check(findings),
        against_accepted({each.name: each for each in derived}, derivation.quantities, ALPHA),
    ]
    report = ReportResults(
        config=config,
        parts=parts,
        derived=derived,
        names=known,
        constants=constants,
        unit_findings=findings,
        checks=list(filter(None, checks)),
    )
    known.add_all({"verdict": NamedValue(report.verdict)})
    report.limits = judged_limits(config.limits, lambda rule: [judge(rule, known)])
    return report


@contextmanager
def _mentioning(data: ModelData) -> Iterator[None]:
    """When too few rows are left, say where the others went, and which columns are not numbers."""
    gone = listing(f"{count:,} ({reason})" for reason, count in data.row_filter.counts.items())
    variables = [*data.spec.inputs.values(), *data.spec.outputs.values()]
    texts = listing(each.name for each in variables if each.column and each.column.kind == "text")
    hint = "".join([f" Left out: {gone}." if gone else "", f" Read as text: {texts}." if texts else ""])
    with amend_faults(
        lambda fault: fault._replace(message=fault.message + hint) if fault.code == TOO_FEW_ROWS else fault
    ):
        yield


def _empty_groups(data: ModelData, tried: list[str | None]) -> list[str]:
    """Name the groups that have selected rows but no usable one, since each lacks a value that the model needs."""
    if not (data.spec.group and data.spec.group.column):
        return []
    codes = data.spec.group.column.labels[0][data.dataset.row_filter.active & ~data.rows]
    lost = (data.spec.group.levels[code] for code in np.unique(codes[codes >= 0]))
    return [group for group in lost if group not in tried]


def _part_of(fitted: GroupFits, name: str) -> PartResults:
    """Work out what follows from the fits alone: their parameters, tests and predictions."""
    data, dataset = fitted.data, fitted.data.dataset
    joint, results = _results_of(fitted.joint, name) if fitted.joint else None, []
    for group, fit in fitted.fits.items():
        result = _share_of(joint, fit) if joint else _results_of(fit, f"{name}[{group}]")
        tests, predictions = tests_of(fit, result.parameters), predictions_of(fit, dataset)
        results.append(structs.replace(result, group=group, tests=tests, predictions=predictions))
    inactive = [] if joint else _inactive_groups(results, fitted)
    for group in fitted.failures:
        data.leave_out(str(group), Cause.INACTIVE_GROUP if group in inactive else Cause.FAILED_GROUP)
    compared = [each.fit for each in results if joint or not each.is_flat]
    return PartResults(
        name=name,
        config=data.config,
        audit=data.row_filter.audit(dataset.merged_levels),
        frame=fitted.frame,
        scope=dataset.scope,
        constants=dataset.constants,
        results=results,
        joint=joint,
        failures=fitted.failures,
        inactive=inactive,
        empty_groups=_empty_groups(data, [*fitted.fits, *fitted.failures]),
        group_tests=group_tests(fitted.frame, compared) if len(compared) > 1 else {},
    )


def _inactive_groups(results: list[FitResults], fitted: GroupFits) -> list[str]:
    if "dose" not in results[0].fit.model.roles.values() or fitted.data.config.calibration:
        return []
    frames = {each.group: each.fit.frame for each in results if each.is_flat}
    frames |= {group: failure.frame for group, failure in fitted.failures.items()}
    active = [each.fit for each in results if not each.is_flat]
    return [group for group, rows in frames.items() if group and shows_no_trend(rows) and is_at_baseline(rows, active)]


def _results_of(fit: Fit, label: str) -> FitResults:
    source, parameters, profiles = profiled(fit, label)
    return FitResults(
        fit=fit,
        source=source,
        parameters=parameters,
        profiles=profiles,
        summary=fit.estimator.summary(fit),
        anova=anova_of(fit),
        correlation=correlation_of(fit),
        free_intercept=_free_intercept(fit) if fit.model.is_through_zero else None,
        is_flat=is_flat(fit),
    )


def _share_of(joint: FitResults, fit: Fit) -> FitResults:
    """Return one group's share of a joint fit's results, with its parameters under the curve's own names."""
    slots = zip(fit.model.names, np.asarray(fit.slots))
    parameters = [structs.replace(joint.parameters[at], name=name) for name, at in slots]
    return structs.replace(joint, fit=fit, parameters=parameters, is_flat=is_flat(fit))


def _add_systematics(part: PartResults, fitted: GroupFits, are_needed: bool) -> None:
    """List what errs alike in every row, and fit again with a little of each if any result will carry it."""
    data, first = fitted.data, part.results[0].fit
    shifts = shifts_of(data, first, part.name)
    for column in (shift.target.name for source, shift in shifts.items() if source.kind == "column"):
        part.systematics[data.dataset.label(column)] = data.dataset.keys(column).systematic
    part.shifting = [source.label for source in shifts if source.kind == "constant"]
    are_needed |= bool(part.config.derived or part.config.tests or part.name)
    if are_needed or not data.spec.predictors or first.model.quoted([first]):
        perturbations = perturb(fitted.fits, shifts, lambda shift: fit_groups(data, shift, fitted).fits)
        for result in part.results:
            result.perturbations = perturbations[result.group]


def _test_with_systematics(part: PartResults) -> None:
    """Test each parameter by its whole error, since one that all rows share may explain the difference."""
    for result in (each for each in part.results if each.perturbations and each.tests):
        quantities = parameter_quantities(result.fit, result.source, result.perturbations)
        whole = [
            structs.replace(each, se=quantities[each.name].se, df=quantities[each.name].df)
            for each in result.parameters
        ]
        result.tests = tests_of(result.fit, whole)


def _unit_findings(frame: ModelFrame, dataset: Dataset) -> Iterator[UnitFinding]:
    for each in (frame.spec.response, *frame.spec.predictors):
        yield from (UnitFinding("celsius", name) for name in needs_kelvin(each.expression, dataset.units))
    yield from unit_findings(dataset.converter, frame.values)


def _free_intercept(fit: Fit) -> Parameter | None:
    with attempt():
        other = fit.refit(model=structs.replace(fit.config.model, intercept=True))
        return parameters_of(other)[0] if other.p > fit.p else None
    return None
