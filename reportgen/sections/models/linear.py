"""Least squares for a linear model, in words."""

from ..context import SectionContext
from .least_squares import LeastSquaresWording


class LinearWording(LeastSquaresWording):
    def method(self, context: SectionContext) -> str:
        return f"weighted least squares, {self.weights(context)}" if context.is_weighted else "ordinary least squares"


WORDING = LinearWording()
