"""The registry chooses the mean function and the estimator that a config asks for, and fits each group."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from msgspec import Struct, structs

from ...arrays import Ints, Mask
from ...breakdown import computing
from ...config.refusals import ERROR_BARS, FITTED_WEIGHTS, NUMERIC_X, OTHER_TERMS, SYSTEMATIC, refuse
from ...config.schema import COMPARING_METHODS, MAX_BINS, Config
from ...data.constants import Shift
from ...data.frame import ModelFrame
from ...data.model_data import ModelData
from ...data.subjects import are_unbalanced, with_subject_effects
from ...errors import UNFITTABLE, ReportError, amend_faults
from ...expressions.syntax import Name
from ..convergence import FIT_BUDGET, converging, share_of
from ..fit import Estimator, FailedGroup, Fit, LinearizedFit
from ..inference.welch import allows_welch, is_one_way
from .means.design import Design

MIN_CLASSES = 4  # of a frequency table
MAX_BINNING_ERROR = 0.2
MAX_BINNINGS_FAILED = 5  # a narrow peak may have no fit until the bins are narrower still
MAX_SIZE_RATIO = 1.5  # of the largest level to the smallest, beyond which pooling their scatter misleads
# Each is a module here with an ESTIMATOR. The first that applies is imported, and no other.
ESTIMATORS: dict[str, Callable[[Config, ModelFrame], bool]] = {
    "robust": lambda config, frame: config.model.method == "robust",
    "paired": lambda config, frame: config.model.method in COMPARING_METHODS,
    "likelihood": lambda config, frame: config.model.family != "normal",
    "mixed": lambda config, frame: bool(frame.clusters),
    "autoregressive": lambda config, frame: config.model.errors == "ar1",
    "orthogonal": lambda config, frame: frame.has_x_errors,
    "nonlinear": lambda config, frame: config.model.type != "linear",
    "linear": lambda config, frame: True,
}


def estimator_for(config: Config, frame: ModelFrame) -> Estimator[Any]:
    """Return the estimator that the config asks for, or raise if what the rows hold rules it out."""
    spec = frame.spec
    found = {
        ERROR_BARS: frame.errors,
        SYSTEMATIC: frame.shift,
        FITTED_WEIGHTS: spec.are_weights_fitted,
        NUMERIC_X: spec.numeric,
        OTHER_TERMS: len(spec.terms) > 1 or spec.has_categories,
    }
    refuse(config, [feature for feature, is_used in found.items() if is_used], UNFITTABLE)
    name = next(name for name, applies in ESTIMATORS.items() if applies(config, frame))
    return import_module(f".{name}", __package__).ESTIMATOR


class GroupFits(Struct):
    data: ModelData
    frame: ModelFrame  # of all the rows that were fitted
    fits: dict[str | None, Fit]  # by group, or one under None
    joint: Fit | None = None  # the one fit that `fits` are shares of, if the groups share parameters
    failures: dict[str | None, FailedGroup] = {}
    before_rejection: "GroupFits | None" = None  # if an analysis has since rejected some rows

    @property
    def whole_fits(self) -> dict[str | None, Fit]:
        """Return the fits that the estimator made: the joint one if there is one, or else each group's."""
        return {None: self.joint} if self.joint else self.fits


def fit_groups(
    data: ModelData, shift: Shift | None = None, near: GroupFits | None = None, jointly: bool = False, tries: int = 1
) -> GroupFits:
    """Fit each group, starting from `near` if given. Raise only if none can be fitted, or if a row is at fault.

    `tries` is the number of models that share the budget.
    """
    config, whole = data.config, reweighted_by_subject(data.frame(shift), data.config)
    estimator, frames = estimator_for(config, whole), whole.by_group()
    _ask_about_frequencies(whole, config)
    if _needs_welch(config, list(frames.values())):
        config = structs.replace(config, standard_errors="welch")
    curve: Any = None
    if config.model.type != "linear":
        from .means.curve import Curve

        curve = Curve(config.model, data.dataset, data.spec)
    elif data.spec.dosing and data.spec.dosing.has_natural_response:
        from .means.natural import NaturalResponse

        curve = NaturalResponse(whole, config.model)
    fits: dict[str | None, Fit] = {}
    errors: dict[str | None, ReportError] = {}
    joint = None
    if jointly or config.model.shared:
        if config.model.type == "linear":
            raise ReportError("Parameters are shared between the groups, so only curves can be compared.", ("model",))
        from .shared import fit_jointly, split

        with _unfittable():
            joint, errors = fit_jointly(estimator, curve, whole, config, near.joint if near else None)
        fits = split(joint)
    else:
        _refuse_subjects_across_groups(whole)
    for group, frame in frames.items() if joint is None else ():
        try:
            with _unfittable(), converging(share_of(len(frames) * tries) if curve else math.inf):
                model = curve.for_rows(frame, config) if curve else Design.of(frame, config)
                fits[group] = estimator.fit(
                    model, frame, config, near.fits[group].theta if near and group in near.fits else None
                )
        except ReportError as error:
            if group is None or any(fault.line for fault in error.faults):
                raise _in_group(error, group) from None
            errors[group] = error
    if not fits:
        group, first = next(iter(errors.items()))
        raise _in_group(first, group)
    failures = {group: FailedGroup(frames[group], error.faults[0].message) for group, error in errors.items()}
    return GroupFits(data, _rows_fitted(whole, list(fits.values())), fits, joint, failures)


def reweighted_by_subject(frame: ModelFrame, config: Config) -> ModelFrame:
    """Give unbalanced subjects random effects, since least squares would take who is missing for an effect of x."""
    is_plain = config.model.type == "linear" and not (
        frame.spec.counted or frame.errors or frame.spec.are_weights_fitted
    )
    return with_subject_effects(frame) if config.random is None and is_plain and are_unbalanced(frame) else frame


def refit_as(fit: Fit, frame: ModelFrame, **keys: Any) -> LinearizedFit:
    """Fit a frame as a config with these keys would, by whichever estimator they call for."""
    config = structs.replace(fit.config, **keys)
    frame = reweighted_by_subject(frame, config)
    start = None if fit.model.is_linear else fit.theta
    with converging(FIT_BUDGET if fit.model.is_linear else fit.refit_budget):
        return estimator_for(config, frame).fit(fit.model.for_rows(frame, config), frame, config, start, refine=False)


def fit_finely(data: ModelData) -> GroupFits:
    """Fit a histogram. Unless the config sets its bins, halve them until the finer fit hardly differs from the last."""
    keys, best, failures = data.config.histogram, None, list[ReportError]()
    if not (keys and keys.is_open):
        return fit_groups(data)
    while data.bin_target <= MAX_BINS // 2 and len(failures) < MAX_BINNINGS_FAILED:
        try:
            coarse, best = best, fit_groups(data, tries=MAX_BINNINGS_FAILED)
            if coarse and _are_alike(coarse, best):
                break
        except ReportError as error:
            failures.append(error)
        data = data.with_finer_bins()
    if not best:
        raise failures[0]
    return best


def _are_alike(coarse: GroupFits, fine: GroupFits) -> bool:
    """Tell whether no fit moves by MAX_BINNING_ERROR, in its own standard errors, from the coarse bins to the fine."""
    for group, fit in fine.fits.items():
        if not (before := coarse.fits.get(group)):
            return False
        assert fit.frame.bins and before.frame.bins
        if fit.frame.bins == before.frame.bins:  # a grid allows none finer
            return True
        finer = before.model.for_rows(fit.frame, fit.config) if not before.model.is_linear else before.model
        moves = finer.evaluate(before.theta, fit.frame.xs)[
            0
        ] * fit.frame.bins.width / before.frame.bins.width - fit.fitted(slice(None))
        if not np.linalg.norm(fit.weighted(moves, slice(None))) < MAX_BINNING_ERROR:
            return False
    return True


def _ask_about_frequencies(frame: ModelFrame, config: Config) -> None:
    """Raise if a mean's rows look like a frequency table: evenly spaced values, with a column of whole weights."""
    if (
        frame.spec.predictors
        or not isinstance(frame.spec.weights, Name)
        or frame.weights is None
        or frame.size < MIN_CLASSES
    ):
        return
    steps = np.diff(np.unique(frame.y))
    if len(steps) >= MIN_CLASSES - 1 and np.allclose(steps, steps[0]) and not (frame.weights % 1).any():
        raise ReportError(
            f'If {config.weights} says how often each value was observed, write "frequency: {config.weights}" instead. '
            f'If it gives their relative precision, write "weights: 1*{config.weights}".',
            ("weights",),
        )


def _needs_welch(config: Config, frames: list[ModelFrame]) -> bool:
    """Tell whether Welch's errors are the default: where the levels differ in size, and each can show its scatter."""
    if (
        config.standard_errors
        or config.model.errors == "ar1"
        or config.model.method != "least-squares"
        or not all(map(is_one_way, frames))
    ):
        return False
    sizes = [each[each > 0] for each in (np.bincount(frame.xs[0].astype(int)) for frame in frames)]
    return any(each.max() > MAX_SIZE_RATIO * each.min() for each in sizes) and all(
        allows_welch(frame, 3 if len(each) == 2 else 5, most_constant=0) for frame, each in zip(frames, sizes)
    )


def strays_among_groups(whole: ModelFrame, codes: Ints) -> Mask:
    """Mark the rows whose level was first seen in another group."""
    _, first, places = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(whole.groups) != np.asarray(whole.groups)[first][places]


def _refuse_subjects_across_groups(whole: ModelFrame) -> None:
    """Raise if the groups' fits would be compared, though they share subjects or the levels of a random term."""
    spec = whole.spec
    shared = [(spec.subject, whole.subjects)] if spec.subject and whole.subjects is not None else []
    for group in filter(None, [spec.group]):
        for subject, codes in shared:
            if (strays := strays_among_groups(whole, codes)).any():
                row = int(np.argmax(strays))
                raise whole.fault(row, _in_two_groups(f"{subject.name} {subject.levels[codes[row]]}", group.name))
        for term, codes in zip(spec.random, whole.clusters) if spec.predictors else ():
            if (strays := strays_among_groups(whole, codes)).any():
                raise whole.fault(int(np.argmax(strays)), _in_two_groups(f"This {term.name}", group.name))


def _in_two_groups(level: str, group: str) -> str:
    return (
        f"{level} is in more than one {group}, so the groups' fits are not independent. List {group} under x instead, "
        "or use by for a report on each. If the groups only reuse labels, give each subject its own."
    )


@contextmanager
def _unfittable() -> Iterator[None]:
    """Mark as UNFITTABLE any error that arises in fitting and has neither a code nor a row at fault."""
    with (
        amend_faults(lambda fault: fault if fault.line or fault.code else fault._replace(code=UNFITTABLE)),
        computing(),
    ):
        yield


def _in_group(error: ReportError, group: str | None) -> ReportError:
    suffix = "" if group is None else f" (In the group {group}.)"
    return ReportError([fault._replace(message=fault.message + suffix) for fault in error.faults])


def _rows_fitted(whole: ModelFrame, fits: list[Fit]) -> ModelFrame:
    """Return the rows of the groups that were fitted, with the weights that their fits ended on."""
    if whole.groups is None:
        return fits[0].frame
    if sum(fit.n for fit in fits) < whole.size:
        whole = whole.take(np.flatnonzero(np.isin(whole.groups, [np.asarray(fit.frame.groups)[0] for fit in fits])))
    if whole.spec.are_weights_fitted:
        whole.weights = np.concatenate([np.asarray(fit.weights) for fit in fits])[whole.from_group_order]
    return whole
