"""The wording that goes with a fit."""

from importlib import import_module

from ...analysis.fit import Fit
from ...analysis.models.counts.links import link_name
from ...config.rules import COMPARING_METHODS
from .contract import EstimatorWording, MeanWording
from .design import DesignWording


def estimator_wording(fit: Fit) -> EstimatorWording:
    """From the module here that has the estimator's name."""
    return import_module(f".{fit.estimator.name}", __package__).WORDING


def mean_wording(fit: Fit) -> MeanWording:
    if fit.config.model.method in COMPARING_METHODS:
        from .pairs.line import PairedLineWording

        return PairedLineWording()
    if link_name(fit.config.model) != "identity":
        from .linked import LinkedWording

        return LinkedWording()
    if fit.config.model.type != "linear":
        from .curve import CurveWording

        return CurveWording()
    return DesignWording()
