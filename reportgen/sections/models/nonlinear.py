"""Least squares for a curve, in words."""

from ...document.language import sentences, tr
from ..context import SectionContext
from .least_squares import LeastSquaresWording


class NonlinearWording(LeastSquaresWording):
    def method(self, context: SectionContext, size: str) -> str:
        if context.is_weighted:
            return sentences(
                tr("The fit was by weighted nonlinear least squares ({size}).", size=size), self.weights(context)
            )
        return tr("The fit was by nonlinear least squares ({size}).", size=size)


WORDING = NonlinearWording()
