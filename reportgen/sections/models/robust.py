"""The MM estimator, in words."""

from collections.abc import Iterator

import numpy as np

from ...analysis.diagnostics.verdicts import Check
from ...analysis.fit import Fit
from ...analysis.inference.comparison import ComparedModel
from ...analysis.models.robust import RobustFit
from ...analysis.numerics.bisquare import M_TUNING
from ...analysis.results import FitResults
from ...arrays import Ints
from ...data.frame import ModelFrame
from ...document.charts import Axis, Chart, Mark, Panel, Rule
from ...document.inline import italic
from ...document.nodes import Block, Figure, Paragraph, Table
from ...document.rounding import aligned, at_place, significant, whole
from ...text import counted, listing
from ..context import SectionContext
from ..phrasing.marks import crowding, point_marks
from ..phrasing.wording import (
    N,
    P,
    S,
    headed,
    label_of,
    lines_named,
    model_name,
    place_cell,
    place_heading,
    row_noun,
    rows_named,
    sequence_label,
    test_cells,
    with_unit,
)
from .contract import EstimatorWording

MAX_ROWS_LISTED = 20
MAX_GROUPS_NAMED = 3
MIN_DF_FOR_INTERVALS = 50  # below this, the sandwich is clearly too small
MIN_DF_FOR_FAIR_INTERVALS = 15  # and below this, by enough to give the figure of benchmarks/outliers.py
CUTOFF = f"{M_TUNING:.1f}{S}"


class RobustWording(EstimatorWording):
    def method(self, context: SectionContext) -> str:
        weights = f", with weights {context.config.weights}" if context.config.weights else ""
        return f"robust MM estimation (Tukey’s bisquare, 50% breakdown point, 95% efficiency){weights}"

    def errors(self, context: SectionContext) -> str:
        caveat = " In a sample this small they tend to be too narrow." * (_fewest_df(context) < MIN_DF_FOR_INTERVALS)
        return (
            f"The fit gave no weight to {_count_set_aside(context)}. Standard errors are the sandwich of Croux, Dhaene "
            f"and Hoorelbeke (2003), and {context.level} intervals use Student’s {italic('t')}.{caveat}"
        )

    def assumptions(self, context: SectionContext) -> str:
        rows = f"{row_noun(context.frame)}s"
        return (
            f"The analysis assumes that the {context.noun} has the right form for well over half of the {rows}, and "
            f"that their errors are independent. The fit and its predictions describe those {rows}, not the ones set "
            "aside; a prediction interval also takes their errors as normal, with the same scatter everywhere"
            f"{' once weighted' if context.is_weighted else ''}. A fit shows association, not cause."
        )

    def qualifiers(self, context: SectionContext) -> list[str]:
        return [f"robust MM fit, giving no weight to {_count_set_aside(context)}"]

    def set_aside(self, fit: Fit) -> Ints:
        return _robust(fit).set_aside

    def meaning(self, context: SectionContext) -> Iterator[str]:
        row = row_noun(context.frame)
        yield f"The fit is robust: the farther a {row} lies from the {context.noun}, the less it counts."
        if (df := _fewest_df(context)) < MIN_DF_FOR_FAIR_INTERVALS:
            yield (
                f"With so few {row}s, a robust fit’s intervals are too narrow: for a line through ten {row}s, a 95% "
                "interval misses the true slope about one time in eight."
            )
        elif df < MIN_DF_FOR_INTERVALS:
            yield f"With so few {row}s, a robust fit’s intervals tend to be too narrow."

    def quality(self, context: SectionContext, result: FitResults) -> Iterator[str]:
        fit, row = _robust(result.fit), row_noun(context.frame)
        aside = fit.set_aside.tolist()
        yield f"The fit sets aside {_named(fit.frame, aside)}." if aside else f"The fit sets no {row} aside."
        rows = f"{'other ' if aside else ''}{row}s"
        if fit.is_exact:
            yield f"The {rows} fit the {context.noun} exactly, so no scatter is left to give an uncertainty."
            return
        if fit.weights is None:
            yield f"A robust measure of the scatter is {S} = {with_unit(significant(fit.s, 3), context.y.unit)}."

    def finding(self, context: SectionContext, result: FitResults, check: Check) -> str:
        fit, row, noun = result.fit, row_noun(context.frame), context.noun
        match check.basis, check.verdict:
            case "bend_set_aside", _:
                return f"The {row}s that are set aside follow a smooth bend away from the {noun}, so they may be sound."
            case "exact_majority", _:
                return (
                    f"Most {row}s lie exactly on the {noun}, so the other {len(check.rows):,} of the {fit.n:,} "
                    "are set aside however near they are, and the standard errors of zero mean nothing. If "
                    f"{context.y.label} is coarsely rounded, fit by least squares."
                )
            case "set_aside", "concern":
                return (
                    f"The fit sets aside {len(check.rows):,} of the {fit.n:,} {row}s. So many may be a second "
                    "population, or show that the model is wrong."
                )
            case "set_aside", _ if context.are_fits_separate:
                aside = [(each.group, each.fit.frame, self.set_aside(each.fit).tolist()) for each in context.fitted]
                named = [f"{_named(frame, rows)} in {group}" for group, frame, rows in aside if rows]
                if named:
                    which = "; ".join(named) if len(named) <= MAX_GROUPS_NAMED else _count_set_aside(context)
                    return f"The robust fits set aside {which}."
                return f"No {row} is far enough from its robust {noun} to be set aside."
            case "set_aside", _ if check.rows:
                verb = "is" if len(check.rows) == 1 else "are"
                return f"Of {fit.n:,} {row}s, {len(check.rows):,} {verb} set aside, over {CUTOFF} from the {noun}."
            case "set_aside", _:
                return f"No {row} is far enough from the {noun} to be set aside."
            case "leverage", "ok":
                return f"No {row} alone sets part of the fit (largest leverage {significant(check.size, 2)})."
            case "breusch_pagan" | "spearman", "concern" if len(self.set_aside(fit)):
                return (
                    "The scatter is wider in some parts of the data than in others, so sound "
                    f"{row}s may be set aside there. Weights would allow for that."
                )
        return ""

    def goodness(self, context: SectionContext) -> Table:
        def rows(result: FitResults) -> Iterator[list[str]]:
            found = result.summary
            yield [whole(found.n), whole(found.df), significant(found.s, 3), whole(found.rows_set_aside)]

        whose = f" of a {row_noun(context.frame)} of weight 1" if context.is_weighted else ""
        caption = (
            f"How well the {context.noun} fits. {S} is a robust measure of the scatter{whose} (the S scale). A "
            f"{row_noun(context.frame)} over {CUTOFF} from the fit is set aside."
        )
        header = [N, "df", headed(S, "" if context.is_weighted else context.y.unit), "Set aside"]
        table = context.table_of_fits("goodness", caption, header, rows)
        table.keys -= 1
        return table

    def comparison(self, context: SectionContext, models: dict[str | None, list[ComparedModel]]) -> Iterator[Block]:
        def fits(own: list[ComparedModel]) -> Iterator[list[str]]:
            for each in own:
                fit = each.fit
                how, aside = ("robust", len(fit.set_aside)) if isinstance(fit, RobustFit) else ("not robust", 0)
                yield [model_name(each), how, whole(fit.p), whole(fit.n), whole(aside)]

        def tests(own: list[ComparedModel]) -> Iterator[list[str]]:
            for each in own:
                if each.nested_test and isinstance(each.fit, RobustFit):
                    pair = sorted([own[0], each], key=lambda model: model.fit.p)
                    yield [*map(model_name, pair), *test_cells(each.nested_test)]

        caption = (
            "How each model is fitted. Robust fits weigh the rows differently, so no one measure of fit ranks them."
        )
        header = ["Model", "Fit", "Parameters", N, "Set aside"]
        yield context.table_of(
            "comparison-robust", caption, header, {group: fits(own) for group, own in models.items()}
        )
        if any((found := {group: list(tests(own)) for group, own in models.items()}).values()):
            caption = f"Nested robust models. A small {P} means that the larger one’s added terms are not all zero."
            yield context.table_of("nested-robust", caption, ["From", "To", "Wald statistic", "df", P], found)

    def diagnostics(self, context: SectionContext) -> Iterator[Block]:
        if fits := [_robust(each.fit) for each in context.fitted if not each.fit.is_exact]:
            yield _residual_figure(context, fits)
        if any(len(self.set_aside(each.fit)) for each in context.fitted):
            yield _rows_set_aside(context)
        if fits:
            yield Paragraph(
                f"Shape, equal scatter and independence are tested on the {row_noun(context.frame)}s that are not set "
                "aside, about a least-squares fit to those alone. Scatter is also tested by the ranks of the robust "
                "fit’s residuals.",
                "note",
            )


WORDING = RobustWording()


def _robust(fit: Fit) -> RobustFit:
    assert isinstance(fit, RobustFit)
    return fit


def _fewest_df(context: SectionContext) -> float:
    return min((each.fit.df for each in context.fitted if not each.fit.is_exact), default=np.inf)


def _named(frame: ModelFrame, rows: list[int]) -> str:
    """As ranges of lines, if a line is all that names a row."""
    if frame.spec.ids or frame.spec.series or frame.counts is not None or frame.wells is not None:
        return rows_named(frame, rows)
    return lines_named(frame.lines[rows[:1000]].tolist(), len(rows))


def _count_set_aside(context: SectionContext) -> str:
    count = sum(each.summary.rows_set_aside for each in context.fitted)
    return f"{f'{count:,}' if count else 'none'} of the {counted(context.frame.size, row_noun(context.frame))}"


def _residual_figure(context: SectionContext, fits: list[RobustFit]) -> Figure:
    every = slice(None)
    fitted = np.concatenate([fit.fitted(every) for fit in fits])
    sizes = np.concatenate([fit.weighted_residuals(every) / fit.s for fit in fits])
    weights = np.concatenate([fit.robustness for fit in fits])
    lines = np.concatenate([fit.frame.sequence for fit in fits]).astype(float)
    kept, row = weights > 0, row_noun(context.frame)
    residuals: list[Mark] = [
        Rule(0, ink="faint"),
        *point_marks(context.plots.points_of(fitted[kept], sizes[kept]), small=True),
    ]
    by_line = point_marks(context.plots.points_of(lines, weights), small=True)
    panels = [
        Panel(Axis(headed("Fitted value", context.y.unit)), Axis("Residual / s"), residuals, "(a) Residuals"),
        Panel(
            Axis(sequence_label(context.frame), "count"), Axis("Weight", span=[0, 1]), by_line, "(b) Robustness weights"
        ),
    ]
    caption = (
        f"(a) Residuals of the {row}s that are kept; a bend means the wrong shape. (b) How much each {row} counts, "
        "from 1 on the fit to 0 when it is set aside."
    )
    if exact := [each.group for each in context.fitted if each.fit.is_exact]:
        caption += f" The fit to {listing(exact)} has no scatter, and is not shown."
    return Figure("diagnostics", caption + crowding([*residuals, *by_line]), Chart(panels, 125))


def _rows_set_aside(context: SectionContext) -> Table:
    def rows(result: FitResults) -> Iterator[list[str]]:
        fit = _robust(result.fit)
        aside = fit.set_aside
        aside = np.sort(aside[np.argsort(-np.abs(fit.weighted_residuals(aside)), kind="stable")[:MAX_ROWS_LISTED]])
        cells = zip(aside, aligned(fit.residuals[aside].tolist(), 3), fit.weighted_residuals(aside).tolist())
        for row, residual, size in cells:
            named = fit.frame.row_id(row)
            yield [
                place_cell(named),
                label_of(named),
                named.series,
                residual,
                at_place(size / fit.s, -1) if fit.s else "",
            ]

    is_cut = any(each.summary.rows_set_aside > MAX_ROWS_LISTED for each in context.fitted)
    caption = headed(
        f"The {row_noun(context.frame)}s set aside", f"a fit’s {MAX_ROWS_LISTED} farthest" if is_cut else ""
    )
    header = [
        place_heading(context.frame),
        context.config.id,
        "Series",
        headed("Residual", context.y.unit),
        f"In units of {S}",
    ]
    return context.table_of_fits("set-aside", f"{caption}.", header, rows)
