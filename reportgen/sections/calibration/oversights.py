"""For page one: what the file holds that the run's results pass over."""

from collections.abc import Iterator

from ...document.inline import bold
from ...document.language import all_of, tr, trn
from ..context import SectionContext
from ..phrasing.wording import places_named, rows_named
from .acceptance import unlisted_remarks


def oversights(context: SectionContext) -> Iterator[str]:
    if not (found := [each.calibration for each in context.results if each.calibration]):
        return
    first = found[0].oversights
    if count := first.other_samples:
        yield trn(
            "{count} sample outside the selection is not reported.",
            "{count} samples outside the selection are not reported.",
            count,
        )
    if count := first.other_controls:
        yield trn(
            "{count} control outside the selection is not judged.",
            "{count} controls outside the selection are not judged.",
            count,
        )
    if columns := all_of(map(context.names.column, first.unused_dilutions)):
        yield bold(tr("The file gives dilutions under {columns}, which were not applied.", columns=columns))
    for own in found:
        if rows := own.oversights.fitted_controls:
            yield bold(
                trn(
                    "{count} point seems to be a control, but was taken as a standard: {places}.",
                    "{count} points seem to be controls, but were taken as standards: {places}.",
                    len(rows),
                    places=rows_named(own.standards.frame, rows),
                )
            )
    if blanks := [each for own in found for each in own.oversights.high_blanks]:
        yield bold(
            trn(
                "{count} blank reads back above the lowest standard, and may be contaminated: {places}.",
                "{count} blanks read back above the lowest standard, and may be contaminated: {places}.",
                len(blanks),
                places=places_named(blanks),
            )
        )
    if wells := list({each.well: each for own in found for each in own.oversights.unnamed_wells}.values()):
        yield trn(
            "{count} well has a clear signal, but is empty in the layout: {places}.",
            "{count} wells have a clear signal, but are empty in the layout: {places}.",
            len(wells),
            places=places_named(wells),
        )
    yield from unlisted_remarks(context.analysis)
