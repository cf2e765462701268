"""This package puts a calibration in words."""

from collections.abc import Iterator

from ...analysis.calibration.calibrate import Calibration
from ...analysis.calibration.unknowns import Unknown
from ...analysis.names import NamedValue
from ...analysis.results import PartResults
from ...config.schema import Config
from ...document.catalogue import tr_noop
from ...document.language import tr, trn
from ...document.nodes import Block
from ...document.rounding import Rounder, whole
from ..context import AnalysisSummary, AnalysisWording, Overlay, SectionContext
from ..phrasing.intervals import AnswerLine
from ..summary.answers import MAX_RESULTS
from .acceptance import failing_standards, worded_criteria
from .detection import detection_lines
from .marks import calibration_overlay
from .oversights import oversights
from .samples import cautions, sample_line, sample_lines
from .tables import calibration_blocks


class CalibrationWording(AnalysisWording):
    title = tr_noop("Calibration")
    leads = True
    labels = {
        "lod": tr_noop("LOD"),
        "loq": tr_noop("LOQ"),
        "flagged_unknowns": tr_noop("Flagged samples"),
        "failed_standards": tr_noop("Failed standards"),
        "failed_controls": tr_noop("Failed controls"),
        "m10.standards": tr_noop("Share of standards passed"),
        "m10.levels": tr_noop("Levels of standards passed"),
        "m10.controls": tr_noop("Share of controls passed"),
        "m10.worst_level": tr_noop("Share passed at the worst control level"),
    }

    def section(self, context: SectionContext) -> Iterator[Block]:
        return calibration_blocks(context)

    def gives_the_answer(self, part: PartResults) -> bool:
        return True

    def summary(self, context: SectionContext) -> AnalysisSummary:
        found = context.records(Calibration)
        samples = [each for _, calibration in found for each in calibration.samples]
        flagged = sum(bool(each.flag) for each in samples)
        of_flags = trn(
            "Of all {all} samples, {count} is flagged.",
            "Of all {all} samples, {count} are flagged.",
            flagged,
            all=whole(len(samples)),
        )
        answers = {result.group: list(sample_lines(context, calibration)) for result, calibration in found}
        if len(samples) > MAX_RESULTS:  # the first few would pass for the whole
            details = [trn("{count} is flagged", "{count} are flagged", flagged) if flagged else tr("none is flagged")]
            text = trn("{count} sample, in the first table", "{count} samples, in the first table", len(samples))
            answers = {None: [AnswerLine(text, details)]}
        return AnalysisSummary(
            answers=answers,
            last_lines=list(detection_lines(context)),
            of_unshown=of_flags if flagged else "",
            remarks=[*failing_standards(context), *cautions(context)],
            warnings=list(oversights(context)),
            criteria=worded_criteria(context.part),
            methods=list(_methods(context)),
        )

    def overlay(self, context: SectionContext) -> Overlay:
        return calibration_overlay(context)

    def headline(self, label: str, named: NamedValue, config: Config, rounder: Rounder) -> AnswerLine | None:
        return (
            sample_line(label, named.owner, named.unit, rounder, config) if isinstance(named.owner, Unknown) else None
        )


WORDING = CalibrationWording()


def _methods(context: SectionContext) -> Iterator[str]:
    keys, found = context.config.calibration, context.part.records(Calibration).values()
    assert keys
    if any(each.unknowns for each in found):
        yield tr("Amounts were found by inverting the fit, with {author} intervals.", author=keys.interval.title())
    if keys.is_m10:
        kind = tr("ligand binding") if keys.is_ligand_binding else tr("chromatography")
        yield (
            tr("The standards and controls were judged by the criteria of ICH M10 for {kind}.", kind=kind)
            if any(each.control_levels for each in found)
            else tr("Only the standards were judged, by the criteria of ICH M10 for {kind}.", kind=kind)
        )
        yield tr("Each is the mean of its wells.") if keys.is_ligand_binding else ""
        yield tr(
            "Where standards fail, the worst is left out, and the rest fitted again, in turn; but where one standard, "
            "or the lowest level, alone makes others fail, that is left out instead."
        )
    if any(each.standards.is_anchor.any() for each in found):
        yield tr("Standards outside the range are anchors, which were fitted but not judged.")
    if keys.standard_addition:
        yield tr("The amount in the sample was found by standard addition, from where the fit meets zero signal.")
    if any(not each.detection.undefined_because for each in found):
        standard = "DIN 32645" if keys.detection.method == "din32645" else "ICH Q2"
        yield tr("Detection limits follow {standard}.", standard=standard)
