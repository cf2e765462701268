"""What r does and does not say."""

import math
from collections.abc import Iterator

from ...analysis.plotdata.binning import BinnedPoints
from ...document.charts import Axis, Chart, Panel
from ...document.nodes import Block, Figure, Paragraph
from ...document.rounding import proportion
from ..context import SectionContext
from ..phrasing.marks import point_marks
from ..phrasing.wording import R


def reading_r(context: SectionContext) -> Iterator[Block]:
    sums = None if context.is_grouped else context.only.correlation
    if not sums or math.isnan(sums.r):
        return
    yield Paragraph(
        f"{R} measures how closely points follow a straight line, from −1 to 1. It does not say how steep the line is, "
        "and it can be near zero when the relation is strong but curved. So look at the plot before trusting it."
    )
    names = ["Rising", "Falling", "Unrelated", "Curved"]
    shown = [(name, BinnedPoints(x, y), r) for name, (x, y, r) in zip(names, context.plots.textbook_patterns)] + [
        ("These data", context.plots.points, sums.r)
    ]
    panels = [
        Panel(
            Axis(f"r = {proportion(r, 2)}", has_ticks=False),
            Axis(has_ticks=False),
            point_marks(points, "fit" if points is context.plots.points else "data", small=True),
            name,
        )
        for name, points, r in shown
    ]
    yield Figure(
        "reading-r", f"Four made-up patterns, beside {context.y.label} against {context.predictors}.", Chart(panels, 70)
    )
