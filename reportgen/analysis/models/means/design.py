"""The mean function that is linear in its parameters: a sum of terms."""

from collections.abc import Sequence

from ....breakdown import attempt
from ....config.schema import Config
from ....data.dataset import Dataset
from ....data.frame import ModelFrame
from ...diagnostics.verdicts import Check, Remedy
from ...estimator import GroupTests, MeanFunction
from ...fit import Fit, LinearizedFit
from ...inference.parameters import AnovaRow, Parameter
from .basis import Basis
from .group_tests import equal_slopes_and_intercepts
from .refusals import refuse_unfittable
from .term_search import larger_design, without_term
from .terms import annotate_coefficients, anova_of, collinearity_check


class Design(Basis, MeanFunction):
    @classmethod
    def of(cls, frame: ModelFrame, config: Config) -> "Design":
        counted = frame.spec.counted  # a count's variance follows from its mean
        needs_spare_row = not counted or bool(counted.outcomes) or config.standard_errors == "rescaled"
        refuse_unfittable(frame, len(frame.spec.terms) + config.model.intercept, needs_spare_row)
        design = cls(frame, config.model)
        refuse_unfittable(frame, len(design.names), needs_spare_row)
        return design

    def for_rows(self, frame: ModelFrame, config: Config) -> "Design":
        return self.of(frame, config)

    def constant_slope(self, fit: Fit) -> float | None:
        return float(fit.estimates[-1]) if self.is_line else None

    def aliases(self) -> dict[str, str]:
        return {self.spec.predictors[0].name: "slope"} if self.is_line else {}

    def annotate(self, fit: LinearizedFit, parameters: list[Parameter]) -> None:
        if self.has_intercept and fit.p > 2:
            annotate_coefficients(fit, parameters)

    def anova(self, fit: LinearizedFit) -> list[AnovaRow]:
        return anova_of(fit, self)

    def checks(self, fit: LinearizedFit) -> list[Check]:
        return [collinearity_check(fit, self)] if len(fit.frame.xs) > 1 else []

    def remedy(self, check: Check, fit: LinearizedFit, dataset: Dataset) -> Remedy | None:
        if check.name != "linearity":
            return without_term(fit, check.subjects)
        from .curve_search import in_place_of_polynomial  # few reports need it

        polynomial = larger_design(fit, check.basis)
        with attempt():  # x may have too few values to tell one curve from another
            return in_place_of_polynomial(fit, dataset, polynomial) or polynomial
        return polynomial

    def group_tests(self, frame: ModelFrame, fits: Sequence[LinearizedFit]) -> GroupTests:
        return equal_slopes_and_intercepts(frame, fits)
