"""A fit with error bars in x, in words."""

from ..context import SectionContext
from .least_squares import LeastSquaresWording


class OrthogonalWording(LeastSquaresWording):
    def method(self, context: SectionContext) -> str:
        name = "York’s method" if context.noun == "line" else "orthogonal distance regression"
        in_y = f" and in {context.y.label}" if any(bars.y.any() for bars in context.frame.errors) else ""
        return f"{name}, allowing for the uncertainties in {context.predictors}{in_y}"


WORDING = OrthogonalWording()
