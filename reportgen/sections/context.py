"""A section is given a `SectionContext`, through which it asks the model and the analyses for their own words.

The wording of an estimator goes with that of any mean function. Every text that one returns is a whole sentence, a
heading or a label, to which its caller adds no words.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from ..analysis.diagnostics.verdicts import Check
from ..analysis.fit import Fit
from ..analysis.inference.estimates import Estimate, Parameter
from ..analysis.models.correlation import Correlation
from ..analysis.names import NamedValue
from ..analysis.numerics.distributions import TestResult
from ..analysis.plotdata.provider import PlotData
from ..analysis.results import ComparedModel, FitResults, PartResults
from ..config.schema import Config
from ..data.variables import is_time
from ..document.catalogue import tr_noop
from ..document.charts import Axis, Dots, Mark, Panel
from ..document.language import all_of, tr
from ..document.nodes import Block, Equation, Table
from ..document.rounding import Rounder, percent
from ..text import natural_order
from .phrasing.intervals import AnswerLine, estimate_cells
from .phrasing.names import Names
from .phrasing.wording import model_name, t_symbol

BRIEF = ("summary", "parameters", "methods")
OF_A_MEASUREMENT = (*BRIEF, "diagnostics", "data")
STANDARD = (*OF_A_MEASUREMENT, "variation", "correlation", "prediction")
LEVELS = {"brief": BRIEF, "standard": STANDARD, "full": (*STANDARD, "strata", "sampling", "reading_r", "worked")}
R = TypeVar("R")


class SectionContext:
    def __init__(
        self,
        part: PartResults,
        rounder: Rounder,
        wording: "EstimatorWording",
        mean: "MeanWording",
        analyses: "list[AnalysisWording]",
        is_full: bool = False,
    ) -> None:
        self.part, self.rounder, self.wording, self.mean = part, rounder, wording, mean
        self.analyses = analyses
        self.config, self.frame, self.failures = part.config, part.frame, part.failures
        self.results, self.fitted = (
            sorted(results, key=lambda each: natural_order(each.group)) for results in (part.results, part.fitted)
        )
        self.spec, self.is_grouped, self.plots = part.frame.spec, part.is_grouped, PlotData(part)
        self.groups = {*self.failures, *(each.group for each in self.results)}
        self.are_fits_separate = self.is_grouped and not part.joint
        self.inactive = sorted(part.inactive, key=natural_order)
        self.unfitted = [group for group in self.failures if group not in part.inactive]
        self.untested = [*self.failures, *(each.group for each in self.fitted if each.is_flat and each.group)]
        self.y, self.axis = self.spec.response, self.spec.axis
        self.level = percent(self.config.confidence, 8)
        fit = self.results[0].fit  # any group serves for what the config settles
        self.covariance, self.family, self.is_linear = fit.covariance, fit.family, fit.model.is_linear
        self.is_weighted, self.has_log_axis = fit.is_weighted, fit.model.has_log_axis
        self.has_intercept, self.is_through_zero = fit.model.has_intercept, fit.model.is_through_zero
        self.is_line = all(each.fit.model.is_line for each in self.results)
        self.is_least_squares = (
            all(row.sum_of_squares >= 0 for each in self.results for row in each.anova) and not fit.family
        )
        self.t_symbol = t_symbol(fit)
        labels = {name: label for each in analyses for name, label in each.labels.items()}
        self.names = Names(self.config, mean.names_in([each.fit for each in part.results if not each.is_flat]), labels)
        # Where an analysis gives the answer, the fit itself is only a means to it.
        self.answering = next((each for each in analyses if each.gives_the_answer(part)), None)
        self.is_answered = bool(self.answering)
        self.named_predictors = self.spec.predictors if fit.model.is_line else list(self.spec.inputs.values())
        self.predictors = all_of((each.label for each in self.named_predictors), most=5)
        asked = "full" if is_full else self.config.sections
        # The reader of a measurement wants a value, and not a test of whether y depends on x.
        is_relation = self.is_linear and self.spec.predictors and not self.frame.bins
        self.is_measurement = bool(self.is_answered or self.frame.errors or self.config.derived or not is_relation)
        self.is_textbook = asked not in ("brief", "standard") or (not self.is_measurement and self._is_plain_line())
        self.wanted = LEVELS[asked] if isinstance(asked, str) else tuple(asked)
        if not self.is_textbook:
            suited = self.answering.standard_sections if self.answering else mean.standard_sections
            # These are too much for page one alone.
            is_tabulated = self.config.tests if self.spec.predictors else self.is_grouped and not self.answering
            needed = ["parameters"] if is_tabulated or self.unfitted else []
            needed += ["diagnostics"] if self.config.diagnostics.panels else []
            self.wanted = tuple(name for name in self.wanted if name in (*suited, *needed))
        if not self.spec.predictors:  # the other sections are about a relation
            self.wanted = tuple(name for name in self.wanted if name in OF_A_MEASUREMENT)
        self.is_brief = asked == "brief"

    def _is_plain_line(self) -> bool:
        """Tell whether this is the line that the teaching sections are for: one column on another, unweighted."""
        is_ordinary = self.wording.is_taught and not (self.is_weighted or self.spec.subject)
        x = self.spec.predictors[0]
        return is_ordinary and self.is_line and x.is_bare and self.y.is_bare and not (self.is_grouped or is_time(x))

    @property
    def only(self) -> FitResults:
        """Return the part's single result. This raises if there are several, since no group may stand for all."""
        (result,) = self.results
        return result

    @property
    def textbook_line(self) -> Correlation | None:
        """Return the correlation if the fit is the ordinary, inexact line that the teaching sections describe."""
        is_ordinary = self.has_intercept and not self.is_weighted and self.covariance.kind == "classical"
        return self.only.correlation if is_ordinary and not self.is_grouped and not self.only.fit.is_exact else None

    @cached_property
    def answers(self) -> list[AnswerLine]:
        """Return the model's own answer lines, cached since the box, the page and the terminal all ask for them."""
        return list(self.mean.answers(self))

    @cached_property
    def answer_table(self) -> Table | None:
        """Return the table that is page one's answer, where the model's own estimates are too many for a line."""
        is_own = not (self.is_measurement or self.is_grouped or self.config.headline or self.config.tests)
        return self.mean.answer_table(self) if is_own and "summary" in self.wanted else None

    @cached_property
    def summaries(self) -> "list[AnalysisSummary]":
        return [each.summary(self) for each in self.analyses]

    @cached_property
    def overlays(self) -> "list[Overlay]":
        return [each.overlay(self) for each in self.analyses]

    def records(self, kind: type[R]) -> list[tuple[FitResults, R]]:
        """Pair each group, in the order of the page, with an analysis's record of it."""
        found = self.part.records(kind)
        return [(result, found[result.group]) for result in self.results if result.group in found]

    def cells(self, estimate: Estimate) -> list[str]:
        return estimate_cells(estimate, self.rounder)

    def interval(self, estimate: Estimate) -> str:
        return self.rounder.interval(estimate.estimate, estimate.se, estimate.lower, estimate.upper)

    def table(
        self,
        name: str,
        caption: str,
        header: list[str],
        rows_of: Callable[[FitResults], Iterable[list[str]]],
        note: str = "",
    ) -> Table:
        return self.table_of(name, caption, header, {result.group: rows_of(result) for result in self.results}, note)

    def table_of_fits(
        self, name: str, caption: str, header: list[str], rows_of: Callable[[FitResults], Iterable[list[str]]]
    ) -> Table:
        """Make a table with rows for each whole fit, so that a joint fit appears once and not for each group."""
        return self.table_of(name, caption, header, {result.group: rows_of(result) for result in self.fitted})

    def table_of(
        self,
        name: str,
        caption: str,
        header: list[str],
        by_group: Mapping[str | None, Iterable[list[str]]],
        note: str = "",
    ) -> Table:
        """Make a table, with a first column for the group if there are groups. Empty columns are dropped."""
        group = [self.spec.group.label] if self.spec.group and None not in by_group else []
        owners = sorted(by_group, key=lambda owner: (owner in self.groups, natural_order(owner)))
        rows = [([str(owner), *row] if group else row) for owner in owners for row in by_group[owner]]
        kept = [at for at in range(len(group + header)) if any(row[at] for row in rows)]
        return Table(
            name,
            caption,
            [(group + header)[at] for at in kept],
            [[row[at] for at in kept] for row in rows],
            note=note,
            keys=1 + len(group),
        )


Writer = Callable[[SectionContext], Iterable[Block]]


class MeanWording(ABC):
    """This wording says what is fitted."""

    report_title = tr_noop("{y} against {x}")  # a message
    standard_sections: Sequence[str] = OF_A_MEASUREMENT  # of its short report
    group_note = ""  # a message for under the table of tests between groups

    @abstractmethod
    def equation(self, context: SectionContext, result: FitResults) -> tuple[str, str]:
        """Return the two sides of the fitted equation."""

    @abstractmethod
    def answer(self, context: SectionContext, result: FitResults) -> Iterator[AnswerLine]:
        """Yield the lines of page one's answer, for when the config asks for nothing else."""

    @abstractmethod
    def relation(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        """Yield page one's sentences on how y follows x."""

    @abstractmethod
    def description(self, context: SectionContext) -> str:
        """Return the sentence of the methods section that says what was fitted to what."""

    @abstractmethod
    def group_differences(self, context: SectionContext, tests: dict[str, TestResult]) -> Iterator[str]:
        pass

    @abstractmethod
    def plain_result(self, context: SectionContext, notes: str) -> str:
        """Return the fit and its estimates as a sentence to paste, with `notes` in brackets."""

    @abstractmethod
    def apa_sentence(self, context: SectionContext) -> str:
        pass

    def displayed(self, context: SectionContext) -> Equation | None:
        """Return the equation for a line of its own on page one, if it holds names and not numbers."""
        return None

    def main_parameters(self, context: SectionContext, result: FitResults) -> list[str]:
        """Name the few parameters that readers come for, which stay on page one beside derived values."""
        return []

    def answers(self, context: SectionContext) -> Iterator[AnswerLine]:
        for result in context.results:
            yield from self.answer(context, result)

    def answer_table(self, context: SectionContext) -> Table | None:
        """Return one of the tables of estimates, if it serves page one better than the lines of `answer`."""
        return None

    def names_in(self, fits: Sequence[Fit]) -> dict[str, str]:
        """Return labels for the parameters that this model prints its own way, given any of its fits."""
        return {}

    def meaning_of(self, context: SectionContext, name: str) -> str:
        """Return words for what a parameter measures, if a reader of page one would not know it by its name."""
        return ""

    def spellings(self, fit: Fit) -> dict[str, str]:
        """Return the CSV files' name for each parameter whose name in the results will not do."""
        return {}

    def in_table_order(self, fit: Fit, parameters: list[Parameter]) -> list[Parameter]:
        return parameters

    def table_notes(self, context: SectionContext) -> Iterator[str]:
        """Yield the notes that go under the table of estimates."""
        return iter(())

    def tables(self, context: SectionContext) -> Iterator[Table]:
        """Yield the tables that follow the table of estimates."""
        return iter(())

    def qualifiers(self, context: SectionContext) -> list[str]:
        """Return short notes on anything about the model that a reader of the numbers alone would misread."""
        return []


class EstimatorWording(ABC):
    """This wording says how the model is fitted."""

    sections: Mapping[str, Writer] = {}  # those that it writes in its own way, or that only it has, by name
    is_taught = False  # it is least squares with independent rows, as the teaching sections describe
    has_strip = True  # page one's figure has the residuals beneath it
    lists_other_methods = False  # its table of compared models covers those that are fitted in other ways too

    @abstractmethod
    def method(self, context: SectionContext, size: str) -> str:
        """Return the methods section's sentences on how the model was fitted. `size` is text such as n = 31."""

    @abstractmethod
    def errors(self, context: SectionContext) -> str:
        """Return the methods section's sentence on standard errors and intervals."""

    @abstractmethod
    def assumptions(self, context: SectionContext) -> str:
        pass

    @abstractmethod
    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        """Yield page one's sentences on how closely the model fits."""

    @abstractmethod
    def goodness(self, context: SectionContext) -> Table:
        """Return the goodness-of-fit table, made from the estimator's summary."""

    @abstractmethod
    def comparison(self, context: SectionContext, models: dict[str | None, list[ComparedModel]]) -> Iterator[Block]:
        """Yield blocks on how well each compared model fits, by group, and on the tests between the models."""

    def meaning(self, context: SectionContext) -> Iterator[str]:
        """Yield page one's sentences on what y is taken to be."""
        return iter(())

    def comparison_title(self, model: ComparedModel) -> str:
        """Return the title of a compared model's panel."""
        return model_name(model)

    def finding(self, context: SectionContext, result: FitResults, check: Check) -> str:
        """Say what a check found, or return "" to use the standard wording."""
        return ""

    def qualifiers(self, context: SectionContext) -> list[str]:
        """Return short notes on how the numbers were found, for a reader who sees only the numbers."""
        if context.covariance.kind == "welch":
            return [tr("Welch’s standard errors")]
        kind = context.covariance.kind.upper()
        return [tr("{kind} standard errors", kind=kind)] if context.covariance.is_sandwich else []

    def pictured(self, context: SectionContext, panel: Panel, caption: str) -> tuple[list[Panel], str]:
        """Return the panels and caption of page one's figure, with anything that this estimator adds."""
        return [panel], caption

    def apa_overall(self, result: FitResults) -> Iterator[str]:
        """Yield the test of the whole model, in APA style."""
        return iter(())


class AnalysisSummary(NamedTuple):
    """This is what an analysis says outside its own section."""

    answers: Mapping[str | None, list[AnswerLine]] = {}  # by group; they displace the model's own estimates
    last_lines: list[AnswerLine] = []  # for the end of the answer's box
    of_unshown: str = ""  # a sentence for when the box has no room for every answer
    opening: str = ""  # for page one's paragraph, in place of what it says about the fit
    remarks: list[str] = []  # for that paragraph
    warnings: list[str] = []  # for that paragraph, and for the terminal too
    criteria: Mapping[tuple[str, str | None], tuple[str, str]] = {}  # a heading and a sentence, by rule and group
    methods: list[str] = []


class LevelLabel(NamedTuple):
    """This text stands above the points of some levels, in a figure whose axis is a category."""

    group: str | None
    cells: list[dict[int, int]]  # each has a level by predictor; a bracket joins two
    text: str


class Overlay(NamedTuple):
    """This is what an analysis adds to page one's figure."""

    points: list[Dots] = []  # rows of the data that were not fitted
    marks: list[Mark] = []
    note: str = ""  # for the caption
    reach: Mapping[str | None, list[float]] = {}  # the positions to which each group's curve must run
    strip: tuple[Axis, list[Mark], str] | None = None  # in place of the residuals, with its sentence for the caption
    labels: list[LevelLabel] = []
    picture: tuple[list[Panel], str] | None = None  # in place of the whole figure, with its caption


class AnalysisWording(ABC):
    """This wording says what an analysis found."""

    title: str  # a message, for its section
    labels: Mapping[str, str] = {}  # a message for each of the results that it names
    follows_estimates = False  # its section comes straight after the estimates, and not after the derived values
    leads = False  # its section comes first of all, straight after page one
    tests_the_groups = False  # in its own way, so the usual table of those tests is left out
    standard_sections: Sequence[str] = OF_A_MEASUREMENT  # of a report in which it gives the answer
    report_title = ""  # a message for such a report, with `{y}` and `{x}`

    @abstractmethod
    def section(self, context: SectionContext) -> Iterable[Block]:
        pass

    def gives_the_answer(self, part: PartResults) -> bool:
        """Tell whether the reader comes for this analysis's results, and has no use for the model's own."""
        return False

    def summary(self, context: SectionContext) -> AnalysisSummary:
        return AnalysisSummary()

    def overlay(self, context: SectionContext) -> Overlay:
        return Overlay()

    def headline(self, label: str, named: NamedValue, config: Config, rounder: Rounder) -> AnswerLine | None:
        """Return the line for an estimate that `headline` names, if this analysis prints it in its own way."""
        return None
