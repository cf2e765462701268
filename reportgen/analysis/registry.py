"""The analyses are listed here, in the order of their sections."""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from ..config.schema import COMPARING_METHODS
from ..data.model_data import ModelData
from .results import Analysis

# Each is a module here with an ANALYSIS, and one in `sections/` with a WORDING. Only those that apply are imported.
ANALYSES: dict[str, Callable[[ModelData], object]] = {
    "histogram": lambda data: data.config.histogram,
    "optimum": lambda data: data.spec.is_surface,
    "contrasts": lambda data: data.config.contrasts or (data.config.contrasts is None and data.spec.has_categories),
    "products": lambda data: any(map(data.spec.partners, data.spec.numeric)) and not data.spec.is_surface,
    "variance_components": lambda data: data.config.random,
    "agreement": lambda data: data.config.model.method in COMPARING_METHODS,
    "stability": lambda data: data.config.stability,
    "calibration": lambda data: data.config.calibration,
    "plate": lambda data: data.dataset.table.wells is not None and not data.spec.series,  # stacked, wells would repeat
    "averages": lambda data: data.config.average,
    "comparison": lambda data: data.config.compare,
}


def analyses_for(data: ModelData) -> list[Analysis[Any]]:
    return [import_module(f".{name}", __package__).ANALYSIS for name, applies in ANALYSES.items() if applies(data)]
