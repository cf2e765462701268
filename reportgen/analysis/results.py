"""Findings as plain data: the JSON file, and `to_dict()`."""

from collections.abc import Callable
from itertools import repeat
from typing import Any

import msgspec
import numpy as np

from ..arrays import Floats
from ..config.reference import as_yaml
from .calibration import Calibration
from .checks import Check
from .comparison import Compared
from .curves import Curve
from .diagnostics import describe_rows
from .fit import Fit
from .outcome import Outcome
from .study import Findings, Study
from .unit_check import units_check

SCHEMA = 1
Tree = dict[str, Any]


def results_of(findings: Findings) -> Tree:
    if findings.config.parts:
        parts = [{"name": study.name, **_study(study)} for study in findings.studies]
        check = units_check(findings.unit_findings)
        tree = {
            "schema": SCHEMA,
            "status": findings.status,
            **_present(
                derived=findings.derived, checks=[_check(check)] if check else [], limits=findings.limits, parts=parts
            ),
        }
    else:
        tree = _study(findings.studies[0])
    # JSON has no NaN, and the encoder writes null for it.
    return msgspec.json.decode(msgspec.json.encode(tree, enc_hook=lambda number: number.tolist()))


def rows_of(study: Study) -> dict[str, Any]:
    """Every fitted row's diagnostics, as columns in the file's order."""
    sample, fits = study.sample, [outcome.fit for outcome in study.outcomes]
    order = slice(None) if sample.groups is None else np.argsort(np.argsort(sample.groups, kind="stable"))
    measures: dict[str, Callable[[Fit], Floats]] = {
        "fitted": lambda fit: fit.per_row(fit.fitted),
        "residual": lambda fit: fit.residuals,
        "weight": lambda fit: np.ones(fit.n) if fit.weights is None else fit.weights,
        "standardized": lambda fit: fit.per_row(fit.standardized),
        "studentized": lambda fit: fit.per_row(fit.studentized),
        "leverage": lambda fit: fit.leverage,
        "cooks_distance": lambda fit: fit.per_row(fit.cooks_distance),
    }
    roles, positions = sample.roles, np.arange(sample.size) if sample.rows is None else sample.rows
    labels = {
        "id": sample.counts is None and roles.ids,
        "series": sample.counts is None and roles.series,
        "group": roles.group and roles.group.column,
    }
    columns: dict[str, Any] = {"line": sample.lines} | {
        name: column.as_read(positions) for name, column in labels.items() if column
    }
    for role, each, values in [*zip(repeat("x"), roles.predictors, sample.xs), ("y", roles.response, sample.y)]:
        name = f"{role}: {each.name}" if each.name in (*columns, *measures) else each.name
        columns[name] = each.column.as_read(positions) if each.column and each.levels else values
    return columns | {name: np.concatenate(list(map(measure, fits)))[order] for name, measure in measures.items()}


def _present(**parts: Any) -> Tree:
    return {name: part for name, part in parts.items() if part}


def _study(study: Study) -> Tree:
    status = "passed" if all(limit.passed for limit in study.limits) else "failed"
    tree: Tree = {"schema": SCHEMA, "status": status, "data": study.account}
    if study.is_grouped:
        fits = [{"name": outcome.group, **_outcome(outcome)} for outcome in study.outcomes]
        tests = {"equal": study.group_tests} if isinstance(study.outcomes[0].fit.model, Curve) else study.group_tests
        tree |= {
            "groups": {"fits": fits, **tests},
            "checks": [{"name": each.name, "verdict": each.verdict} for _, each in worst_checks(study)],
        }
    else:
        tree |= _outcome(study.outcomes[0])
    constants = [
        {"name": name, "value": each.value, "uncertainty": each.uncertainty, "unit": str(each.unit) or None}
        for name, each in study.constants.items()
    ]
    return tree | _present(constants=constants, derived=study.derived, limits=study.limits)


def worst_checks(study: Study) -> list[tuple[Outcome, Check]]:
    """For each check, the group where it fares worst."""
    found: dict[str, list[tuple[Outcome, Check]]] = {}
    for outcome in study.outcomes:
        for check in outcome.checks:
            found.setdefault(check.name, []).append((outcome, check))

    def badness(pair: tuple[Outcome, Check]) -> tuple[int, float]:
        check = pair[1]
        return ("ok", "unknown", "concern").index(check.verdict), -check.test.p_value if check.test else check.size

    return [max(pairs, key=badness) for pairs in found.values()]


def _outcome(outcome: Outcome) -> Tree:
    root = outcome.fit.parameter_root
    with np.errstate(all="ignore"):
        covariance, influential = root @ root.T, describe_rows(outcome.fit, outcome.influential)
    return {
        "parameters": outcome.parameters,
        "covariance": covariance,
        "fit": outcome.summary,
        **_present(
            anova=outcome.anova, correlation=outcome.correlation, tests=outcome.tests, predictions=outcome.predictions
        ),
        "diagnostics": outcome.diagnostics,
        "influential": influential,
        "checks": list(map(_check, outcome.checks)),
        **_present(
            comparison=list(map(_compared, outcome.comparison[1:])),
            averages=outcome.averages,
            derived=outcome.derived,
            calibration=outcome.calibration and _calibration(outcome.calibration, outcome),
        ),
    }


def _check(check: Check) -> Tree:
    tree: Tree = {"name": check.name, "verdict": check.verdict}
    if check.remedy:
        tree |= {"changes_answer": check.remedy.changes_answer, **_present(remedy=as_yaml(check.remedy.keys))}
    return tree


def _compared(entry: Compared) -> Tree:
    tests = {
        name: msgspec.structs.asdict(test) for name, test in _present(f_test=entry.f_test, step=entry.step).items()
    }
    for test in tests.values():
        test["delta_r_squared"] = test.pop("effect")
    return {"name": entry.name, "parameters": entry.parameters, "fit": entry.summary, **tests}


def _calibration(calibration: Calibration, outcome: Outcome) -> Tree:
    standards = calibration.standards
    columns = {
        "line": outcome.fit.sample.lines,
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
