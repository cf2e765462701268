"""Least squares for a curve, in words."""

from ..context import SectionContext
from .least_squares import LeastSquaresWording


class NonlinearWording(LeastSquaresWording):
    def method(self, context: SectionContext) -> str:
        return (
            f"weighted nonlinear least squares, {self.weights(context)}"
            if context.is_weighted
            else "nonlinear least squares"
        )


WORDING = NonlinearWording()
