"""Least squares for a linear model, in words."""

from ...document.language import sentences, tr
from ..context import SectionContext
from .least_squares import LeastSquaresWording


class LinearWording(LeastSquaresWording):
    def method(self, context: SectionContext, size: str) -> str:
        if context.is_weighted:
            return sentences(tr("The fit was by weighted least squares ({size}).", size=size), self.weights(context))
        return tr("The fit was by ordinary least squares ({size}).", size=size)


WORDING = LinearWording()
