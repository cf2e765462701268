"""Figures for a model with several predictors."""

from collections.abc import Iterator

import numpy as np

from ..analysis.effects import added_variables, are_free, effect_of, held_values
from ..document.charts import Axis, Chart, Dots, Line, Panel, Rule, Segments, grid_of
from ..document.nodes import Block, Figure
from ..text import listing
from .plots import axis_of, cloud_marks, crowding, curve_marks, level_marks
from .subject import Subject
from .wording import amount_of, parameter_labels

MOST_PANELS = 9
MOST_COEFFICIENTS = 30


def effects(subject: Subject) -> Iterator[Block]:
    if len(subject.roles.predictors) < 2 or subject.axis or subject.is_grouped or "variation" not in subject.wanted:
        return
    if subject.design and not subject.fit.is_exact:
        if subject.first.parameters[-1].standardized is not None and subject.fit.p <= MOST_COEFFICIENTS:
            yield _coefficients(subject)
        if not subject.sample.has_x_errors:
            yield _added_variables(subject)
    if are_free(subject.fit):
        yield _effects(subject)


def _coefficients(subject: Subject) -> Figure:
    labels = parameter_labels(subject.fit)
    terms = subject.first.parameters[:0:-1]
    scaled = np.array(
        [
            np.array([each.estimate, each.lower, each.upper]) * ((each.standardized or 0) / (each.estimate or 1))
            for each in terms
        ]
    ).T
    rows = np.arange(len(terms))
    marks = [
        Rule(0, True, ink="faint"),
        Segments(scaled[1], rows, scaled[2], rows, ink="fit"),
        Dots(scaled[0], rows, ink="fit"),
    ]
    panel = Panel(Axis("Standardised coefficient", span=[0]), Axis(names=[labels[each.name] for each in terms]), marks)
    caption = (
        f"The coefficients in standard deviations, with {subject.level} intervals. One that crosses zero is not "
        "clearly different from it."
    )
    return Figure("coefficients", caption, Chart([panel], 16 + 14 * len(terms), width=0.75))


def _added_variables(subject: Subject) -> Figure:
    fit, labels, panels = subject.fit, parameter_labels(subject.fit), []
    terms = list(enumerate(subject.first.parameters))[fit.model.has_intercept :]
    clearest = dict(sorted(sorted(terms, key=lambda term: -abs(term[1].statistic))[:MOST_PANELS]))
    for each, cloud in zip(clearest.values(), added_variables(fit, list(clearest))):
        ends = np.array(cloud.x_ends if cloud.counts is not None else [cloud.x.min(), cloud.x.max()])
        marks = [*cloud_marks(cloud, small=True), Line(ends, each.estimate * ends, ink="fit")]
        panels.append(Panel(Axis(f"{labels[each.name]} | others"), Axis(f"{subject.y.label} | others"), marks))
    caption = "Added-variable plots" + f" for the {MOST_PANELS} clearest terms" * (len(terms) > MOST_PANELS)
    caption += (
        ": what the other terms leave of the response, against what they leave of each term. The slope is the "
        "term’s coefficient."
    )
    return Figure("added-variables", caption + crowding(panels[0].marks), grid_of(panels, 100))


def _effects(subject: Subject) -> Figure:
    fit, predictors, panels = subject.fit, subject.roles.predictors, []
    held = held_values(fit)
    found = [effect_of(fit, at, held, subject.config.confidence) for at in range(len(predictors))[:MOST_PANELS]]
    ends = np.concatenate([end for each in found for end in (each.band.mean_lower, each.band.mean_upper)])
    for predictor, effect in zip(predictors, found):
        vertical = axis_of(subject.y)
        vertical.span = [np.nanmin(ends), np.nanmax(ends)]
        panels.append(
            Panel(
                axis_of(predictor),
                vertical,
                (level_marks if predictor.levels else curve_marks)(effect.positions, effect.band),
            )
        )
    values = listing(
        (f"{each.label} = {amount_of(each, value, 4)}" for each, value in zip(predictors, held)), most=MOST_PANELS + 1
    )
    caption = (
        "The fitted mean along "
        f"each{f' of the first {MOST_PANELS} predictors' if len(predictors) > MOST_PANELS else ' predictor'}, "
        f"with its {subject.level} interval, holding the others at {values}."
    )
    return Figure("effects", caption, grid_of(panels, 100))
