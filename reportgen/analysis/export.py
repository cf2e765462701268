"""Findings as plain data: the JSON file, and `to_dict()`."""

from collections.abc import Callable
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from ..arrays import Floats
from ..config.reference import as_yaml
from .calibration.calibrate import Calibration
from .diagnostics.checks import Check
from .diagnostics.residual_tests import describe_rows
from .diagnostics.unit_check import units_check
from .fit import Fit
from .fit_results import FitResults
from .inference.comparison import ComparedModel
from .models.curve import Curve
from .pipeline import Analysis, ReportResults

SCHEMA = 1
JsonObject = dict[str, Any]


def results_of(report: ReportResults) -> JsonObject:
    if report.config.parts:
        parts = [{"name": analysis.name, **_analysis(analysis)} for analysis in report.analyses]
        check = units_check(report.unit_findings)
        tree = {
            "schema": SCHEMA,
            "status": report.status,
            **_present(
                derived=report.derived, checks=[_check(check)] if check else [], limits=report.limits, parts=parts
            ),
        }
    else:
        tree = _analysis(report.analyses[0])
    # JSON has no NaN, and the encoder writes null for it.
    return msgspec.json.decode(msgspec.json.encode(tree, enc_hook=lambda number: number.tolist()))


def rows_of(analysis: Analysis) -> dict[str, Any]:
    """Every fitted row's diagnostics, as columns in the file's order."""
    frame, fits = analysis.frame, [result.fit for result in analysis.results]
    order = slice(None) if frame.groups is None else np.argsort(np.argsort(frame.groups, kind="stable"))
    measures: dict[str, Callable[[Fit], Floats]] = {
        "fitted": lambda fit: fit.per_row(fit.fitted),
        "residual": lambda fit: fit.residuals,
        "weight": lambda fit: np.ones(fit.n) if fit.weights is None else fit.weights,
        "standardized": lambda fit: fit.per_row(fit.standardized),
        "studentized": lambda fit: fit.per_row(fit.studentized),
        "leverage": lambda fit: fit.leverage,
        "cooks_distance": lambda fit: fit.per_row(fit.cooks_distance),
    }
    spec, positions = frame.spec, np.arange(frame.size) if frame.rows is None else frame.rows
    labels = {
        "id": frame.counts is None and spec.ids,
        "series": frame.counts is None and spec.series,
        "group": spec.group and spec.group.column,
    }
    columns: dict[str, Any] = {"line": frame.lines} | {
        name: column.as_read(positions) for name, column in labels.items() if column
    }
    for role, each, values in [*zip(repeat("x"), spec.predictors, frame.xs), ("y", spec.response, frame.y)]:
        name = f"{role}: {each.name}" if each.name in (*columns, *measures) else each.name
        columns[name] = each.column.as_read(positions) if each.column and each.levels else values
    return columns | {name: np.concatenate(list(map(measure, fits)))[order] for name, measure in measures.items()}


def _present(**parts: Any) -> JsonObject:
    return {name: part for name, part in parts.items() if part}


def _analysis(analysis: Analysis) -> JsonObject:
    status = "passed" if all(limit.passed for limit in analysis.limits) else "failed"
    tree: JsonObject = {"schema": SCHEMA, "status": status, "data": analysis.audit}
    if analysis.is_grouped:
        fits = [{"name": result.group, **_fit_results(result)} for result in analysis.results]
        tests = (
            {"equal": analysis.group_tests}
            if isinstance(analysis.results[0].fit.model, Curve)
            else analysis.group_tests
        )
        tree |= {
            "groups": {"fits": fits, **tests},
            "checks": [{"name": each.name, "verdict": each.verdict} for _, each in worst_checks(analysis)],
        }
    else:
        tree |= _fit_results(analysis.results[0])
    constants = [
        {"name": name, "value": each.value, "uncertainty": each.uncertainty, "unit": str(each.unit) or None}
        for name, each in analysis.constants.items()
    ]
    return tree | _present(constants=constants, derived=analysis.derived, limits=analysis.limits)


def worst_checks(analysis: Analysis) -> list[tuple[FitResults, Check]]:
    """For each check, the group where it fares worst."""
    found: dict[str, list[tuple[FitResults, Check]]] = {}
    for result in analysis.results:
        for check in result.checks:
            found.setdefault(check.name, []).append((result, check))

    def badness(pair: tuple[FitResults, Check]) -> tuple[int, float]:
        check = pair[1]
        return ("ok", "unknown", "concern").index(check.verdict), -check.test.p_value if check.test else check.size

    return [max(pairs, key=badness) for pairs in found.values()]


def _fit_results(result: FitResults) -> JsonObject:
    root = result.fit.parameter_cov_factor
    with np.errstate(all="ignore"):
        covariance, influential = root @ root.T, describe_rows(result.fit, result.influential)
    return {
        "parameters": result.parameters,
        "covariance": covariance,
        "fit": result.summary,
        **_present(
            anova=result.anova, correlation=result.correlation, tests=result.tests, predictions=result.predictions
        ),
        "diagnostics": result.diagnostics,
        "influential": influential,
        "checks": list(map(_check, result.checks)),
        **_present(
            comparison=list(map(_compared, result.comparison[1:])),
            averages=result.averages,
            derived=result.derived,
            calibration=result.calibration and _calibration(result.calibration, result),
        ),
    }


def _check(check: Check) -> JsonObject:
    tree: JsonObject = {"name": check.name, "verdict": check.verdict}
    if check.remedy:
        tree |= {"changes_answer": check.remedy.changes_answer, **_present(remedy=as_yaml(check.remedy.keys))}
    return tree


def _compared(entry: ComparedModel) -> JsonObject:
    tests = {
        name: msgspec.structs.asdict(test) for name, test in _present(f_test=entry.f_test, step=entry.step).items()
    }
    for test in tests.values():
        test["delta_r_squared"] = test.pop("effect")
    return {"name": entry.name, "parameters": entry.parameters, "fit": entry.summary, **tests}


def _calibration(calibration: Calibration, result: FitResults) -> JsonObject:
    standards = calibration.standards
    columns = {
        "line": result.fit.frame.lines,
        "nominal": standards.nominal,
        "back_calculated": standards.back_calculated,
        "error_percent": standards.error_percent,
        "passed": np.where(np.isnan(standards.allowed_percent), None, ~standards.failed),  # type: ignore[call-overload]
    }
    addition = calibration.standard_addition
    return {
        "unit": str(calibration.amount.unit) or None,
        **_present(unknowns=calibration.unknowns),
        "detection": calibration.detection,
        "standards": [dict(zip(columns, row)) for row in zip(*(column.tolist() for column in columns.values()))],
        **_present(
            standard_addition=addition
            and {name: getattr(addition, name) for name in ("estimate", "se", "lower", "upper")}
        ),
    }
