"""A fit with error bars in x, in words."""

from ...document.language import all_of, tr
from ..context import SectionContext
from .design import is_line
from .least_squares import LeastSquaresWording


class OrthogonalWording(LeastSquaresWording):
    def method(self, context: SectionContext, size: str) -> str:
        has_y_errors = any(bars.y.any() for bars in context.frame.errors)
        labels = [each.label for each in context.mean.predictors(context.results[0].fit)]
        names = all_of([*labels, context.y.label] if has_y_errors else labels)
        if is_line(context):
            return tr(
                "The fit was by York’s method, allowing for the uncertainties in {names} ({size}).",
                size=size,
                names=names,
            )
        return tr(
            "The fit was by orthogonal distance regression, allowing for the uncertainties in {names} ({size}).",
            size=size,
            names=names,
        )


WORDING = OrthogonalWording()
