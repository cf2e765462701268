"""Which mean function and which estimator a config asks for."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import Any

from ...config.schema import Config
from ...data.frame import ModelData, ModelFrame
from ...data.shift import Shift
from ...errors import amend_faults
from ..estimator import Estimator
from ..fit import Fit
from .means.curve import Curve
from .means.design import Design

# Each is a module here with an ESTIMATOR. The first that applies is imported, and no other.
ESTIMATORS: dict[str, Callable[[Config, ModelFrame], bool]] = {
    "orthogonal": lambda config, frame: frame.has_x_errors,
    "nonlinear": lambda config, frame: config.model.type != "linear",
    "linear": lambda config, frame: True,
}


def estimator_for(config: Config, frame: ModelFrame) -> Estimator[Any]:
    name = next(name for name, applies in ESTIMATORS.items() if applies(config, frame))
    return import_module(f".{name}", __package__).ESTIMATOR


def fit_groups(
    data: ModelData, shift: Shift | None = None, near: Mapping[str | None, Fit] | None = None
) -> tuple[ModelFrame, dict[str | None, Fit]]:
    """A fit for each group, or one under None; with the frame of all their rows. `near` gives starting values."""
    config, whole = data.config, data.frame(shift)
    estimator, fits = estimator_for(config, whole), {}
    mean_function = (
        Design.of if config.model.type == "linear" else Curve(config.model, data.dataset, data.spec).for_rows
    )
    for group, frame in whole.by_group().items():
        with nullcontext() if group is None else _in_group(group):
            start = near[group].theta if near else None
            fits[group] = estimator.fit(mean_function(frame, config), frame, config, start)
    return whole, fits


def _in_group(group: str) -> AbstractContextManager[None]:
    return amend_faults(lambda fault: fault._replace(message=f"{fault.message} (In the group {group}.)"))
