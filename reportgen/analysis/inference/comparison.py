"""Several models on the same rows."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from ..fit import Fit
from ..numerics.distributions import TestResult
from .parameters import Parameter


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


def compare(
    main: Fit, others: Sequence[tuple[str, Fit]], parameters_of: Callable[[Fit], list[Parameter]]
) -> list[ComparedModel]:
    """The main model first, then the others."""
    compared: list[ComparedModel] = []
    for name, fit in [("", main), *others]:
        entry = ComparedModel(
            name=name,
            fit=fit,
            parameters=parameters_of(fit),
            summary=fit.estimator.summary(fit),
            is_like_main=main.estimator.is_comparable(main, fit),
        )
        if compared:
            entry.nested_test = _nested_test(main, fit) or _nested_test(fit, main)
            entry.step = _nested_test(compared[-1].fit, fit)
        compared.append(entry)
    return compared


def _nested_test(small: Fit, large: Fit) -> TestResult | None:
    is_candidate = small.p < large.p and large.estimator.is_comparable(large, small)
    return large.estimator.nested_test(small, large) if is_candidate else None


class Comparison(NamedTuple):
    models: list[ComparedModel]  # the main one first
    failed: list[FailedModel]
