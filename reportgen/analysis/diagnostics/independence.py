"""The Independence check looks for rows that are alike because they share an id, or are neighbours in time."""

from typing import Any

import numpy as np
from msgspec import structs

from ...arrays import Ints, factorize
from ...breakdown import attempt
from ...config.refusals import refusals
from ...config.rules import conflicts
from ...data.frame import ModelFrame
from ...data.model_data import ModelData
from ...data.subjects import are_unbalanced, complete_rows
from ..fit import Fit, LinearizedFit
from ..models.registry import fit_groups, refit_as
from ..numerics.distributions import TestResult
from .additions import level_effects
from .evidence import Evidence
from .judging import MIN_SERIAL_CORRELATION, serial_verdict
from .remedies import allowed_for, by_subject, judged, other_errors, subject_keys, unaveraged
from .verdicts import MIN_DF, Advice, Check, OtherErrors, Remedy, WithoutRows

MAX_ROWS_LISTED = 10_000  # above this, Arrow counts distinct ids, and repays its import
# The remedies of these checks would count each row as independent, which is advice in the wrong direction.
SYMPTOMS_OF_REPEATED_IDS = ("equal_variance", "normality", "dispersion")


def independence_check(evidence: Evidence) -> Check:
    fit = evidence.diagnostics.fit
    if fit.covariance.subjects:
        return subjects_check(fit)
    if concern := evidence.once(id_concern):
        return concern
    if fit.is_correlated and fit.frame.order is None:
        return Check("independence", "ok", "series")
    return evidence.remedied(serial_verdict(evidence.diagnostics, evidence.alpha), lambda: _for_a_series(evidence))


def subjects_check(fit: LinearizedFit) -> Check:
    """Raise a concern if some subjects lack rows, nothing reweights them, and the others alone give another answer."""
    if not fit.is_correlated and are_unbalanced(fit.frame) and not (rows := complete_rows(fit.frame)).all():
        with attempt():
            remedy = judged(WithoutRows(), fit, fit.refit(fit.frame.take(np.flatnonzero(rows))))
            if remedy.moves_estimates and remedy.changes_answer:
                lacking = len(np.unique(np.asarray(fit.frame.subjects)[~rows]))
                remedy = structs.replace(remedy, tried=None)
                return Check(
                    "independence",
                    "concern",
                    "incomplete",
                    rows=np.flatnonzero(~rows).tolist(),
                    size=lacking,
                    remedy=remedy,
                )
    return Check("independence", "ok", "subjects")


def as_a_series(evidence: Evidence) -> LinearizedFit | None:
    """Return the fit with AR(1) errors, if neighbours in run order are linked and the config could have such errors."""
    fit = evidence.diagnostics.fit
    if (
        fit.is_correlated
        or fit.covariance.subjects
        or not serial_verdict(evidence.diagnostics, evidence.alpha).is_concern
    ):
        return None
    keys: dict[str, Any] = {"model": structs.replace(fit.config.model, errors="ar1"), "standard_errors": "classical"}
    with attempt():
        if not any(refusals(structs.replace(fit.config, **keys))):
            return refit_as(fit, evidence.fit.frame, **keys)
    return None


def _for_a_series(evidence: Evidence) -> Remedy | None:
    fit = evidence.diagnostics.fit
    if not (serial := evidence.once(as_a_series)):
        return (
            None if fit.is_correlated else allowed_for() if fit.covariance.kind == "hac" else other_errors(fit, "hac")
        )
    keys: dict[str, Any] = {"model": serial.config.model}
    keys |= {} if evidence.part.config.standard_errors in (None, "classical") else {"standard_errors": "classical"}
    remedy = judged(OtherErrors(kind="ar1", keys=keys), evidence.fit, serial)
    if evidence.part.config.compare:  # whose models must all have the same errors
        remedy.keys = {}
    return allowed_for() if fit.covariance.kind == "hac" and not remedy.changes_answer else remedy


def id_concern(evidence: Evidence) -> Check | None:
    """Return the concern that a least-squares fit's rows are alike by `id`, unless its errors allow for subjects."""
    return (
        None
        if evidence.fit.covariance.subjects or evidence.fit.is_correlated
        else repeated_id_concern(evidence, evidence.diagnostics.fit)
    )


def repeated_id_concern(evidence: Evidence, fit: LinearizedFit, advice: str = "") -> Check | None:
    """Return a concern if the `id` explains the residuals of `fit`, or those of the readings behind its means.

    The remedy is `subject`. For a model that takes no such key, `advice` is the reason that is given in its place.
    """
    tested, averaged = fit, None
    if fit.frame.replicates is not None:
        readings = evidence.once(_fits_to_readings, for_all_groups=True).get(evidence.result.group)
        if not (readings and readings.linearized):
            return None
        tested, averaged = readings.linearized, evidence.fit
        clustered = structs.replace(tested.config, subject=fit.config.id, standard_errors="classical")
        advice = "average_by_id" if any(conflicts(clustered, has_data=True)) else ""
    if (ids := _repeated_ids(tested.frame)) is None or not (test := _likeness(tested, ids, evidence.alpha)):
        return None
    remedy = Advice(reason=advice) if advice else _by_subject(tested, averaged)
    return Check(
        "independence",
        "concern",
        "repeated_id",
        test,
        remedy=structs.replace(remedy, supersedes=SYMPTOMS_OF_REPEATED_IDS),
    )


def _fits_to_readings(evidence: Evidence) -> dict[str | None, Fit]:
    """Fit the readings without `average`, if some id is in several means, which are then not independent."""
    data = evidence.around.fitted.data
    if data.config.id and _spans_means(data, (readings := unaveraged(data)).frame()):
        with attempt():
            return fit_groups(readings).whole_fits
    return {}


def _spans_means(data: ModelData, readings: ModelFrame) -> bool:
    average = data.spec.average
    if not average or (ids := _repeated_ids(readings)) is None or not (known := ids >= 0).any():
        return False
    key = average.column.labels[0] if average.levels and average.column else data.dataset.evaluate(average.expression)
    categories = (x for x, each in zip(readings.xs, readings.spec.predictors) if each.levels)
    pairs = factorize(*(each[known].astype(float) for each in (ids, key[data.rows], *categories)))[1]
    return pairs > len(np.unique(ids[known]))


def _repeated_ids(frame: ModelFrame) -> Ints | None:
    """Return each row's id as a code, with -1 for no id; or None if the ids hardly repeat."""
    ids = frame.spec.ids
    if ids is None or not frame.are_readings:
        return None
    if ids.text is not None:
        distinct = set(ids.text.to_pylist()) if len(ids.text) <= MAX_ROWS_LISTED else ids.text.unique()
        if len(ids.text) - len(distinct) < MIN_DF:
            return None
    return ids.labels[0] if frame.rows is None else ids.labels[0][frame.rows]


def _likeness(fit: LinearizedFit, ids: Ints, alpha: float) -> TestResult | None:
    """Test for a level and a slope for each id. Return the clearer test that is significant and large, or None."""
    rows = np.flatnonzero(ids >= 0)
    if fit.is_exact or not len(rows):
        return None
    codes = np.unique(ids[rows], return_inverse=True)[1]
    tests = []
    with attempt():
        tests = level_effects(fit if len(rows) == fit.n else fit.refit(fit.frame.take(rows)), codes).tests
    # A slight likeness matters too, where each id has many rows: it multiplies a mean's variance by F.
    clear = [
        structs.replace(test, p_value=test.p_value * len(tests))
        for test in tests
        if test.p_value * len(tests) < alpha
        and ((test.effect or 0) * (1 - 1 / test.statistic) > MIN_SERIAL_CORRELATION or test.statistic > 1.5)
    ]
    return min(clear, key=lambda test: test.p_value, default=None)


def clustered_by_id(fit: LinearizedFit) -> LinearizedFit | None:
    """Fit again with each id as a subject, or return None if that cannot be done."""
    if (ids := _repeated_ids(fit.frame)) is not None:
        with attempt():
            return by_subject(fit, ids, fit.config.id)
    return None


def _by_subject(fit: LinearizedFit, of_means: Fit | None) -> Remedy:
    if not (other := clustered_by_id(fit)):
        return Advice(reason="no_subject")
    keys = subject_keys(fit.config, fit.config.id, is_averaged=bool(of_means))
    return judged(OtherErrors(kind="subject", keys=keys), of_means or fit, other)
