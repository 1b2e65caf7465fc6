"""The options of an evaluation, checked, and the way from two tables to a result."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from detect_eval.analysis.examiner import Examiner, LocalExaminer
from detect_eval.analysis.misreadings import misreadings
from detect_eval.api.detections import Detections
from detect_eval.api.loading import tables_of
from detect_eval.api.result import Result
from detect_eval.api.sections import Wanted
from detect_eval.api.workings import Places
from detect_eval.data.goals import DETECTOR_FIGURES, Goal
from detect_eval.data.image_pairing import SKIPPED
from detect_eval.data.labels import check_label_key, with_labels, with_usual_classes
from detect_eval.data.options import checked_count, checked_number, checked_rate, checked_runtime, checked_share
from detect_eval.data.plan import Plan, make_plan
from detect_eval.data.settings import Settings
from detect_eval.data.table import IN_MEMORY, Table
from detect_eval.data.units import with_units
from detect_eval.errors import InputError, refuse_doubts
from detect_eval.formats.class_files import ClassMap, ClassNames, PathLike, read_class_names, read_renaming, yaml_files
from detect_eval.formats.image_folder import checked_folder, measure
from detect_eval.formats.options import Reading
from detect_eval.kernels.runtime import Runtime, runs_compiled

# The options that can name a file to be read.
FILE_OPTIONS = ("class_map", "image_map", "gt_classes", "pred_classes")
_LEAST_WORK_A_RECORD = 5
_FARTHEST_OFFSET = 1_000_000


@dataclass(frozen=True)
class Job:
    settings: Settings
    wanted: Wanted
    folder: Path | None
    runtime: Runtime
    readings: tuple[Reading, Reading]
    files: tuple[str, ...]  # those that the options name
    has_a_baseline: bool = False  # against which an image with no record is a loss

    @staticmethod
    def of(options: Mapping[str, Any], *, has_a_baseline: bool = False) -> "Job":
        """From every option of ``evaluate``."""
        given = SimpleNamespace(**options)
        wanted = Wanted.of(given.metrics, given.by, costs=given.costs, intervals=given.intervals)
        folder = checked_folder(given.images)
        both = Reading(None, given.box_format, encoding=given.encoding, crowd=given.crowd, as_written=given.as_written)
        both = replace(
            both,
            related=yaml_files(given.gt_classes, given.pred_classes),
            may_lack_images=has_a_baseline or bool(given.missing_images),
        )
        runtime, settings = checked_runtime(given.jit, given.threads), _settings(given)
        if settings.goal.is_chosen and wanted.metrics and "confidence" not in wanted.metrics:
            raise InputError("--best and --limit choose confidence.best. Add confidence to --metrics, or drop them.")
        readings = (
            both.of_side("gt", given.gt_format, has_names=given.gt_classes is not None),
            both.of_side("pred", given.pred_format, has_names=given.pred_classes is not None),
        )
        files = tuple(str(options[key]) for key in FILE_OPTIONS if isinstance(options[key], str | Path))
        return Job(settings, wanted, folder, runtime, readings, files, has_a_baseline)

    def read(self, truth: Detections | PathLike, *runs: Detections | PathLike) -> list[Table]:
        """The truth, and the predictions of any number of runs."""
        sides = [(truth, self.readings[0]), *((run, self.readings[1]) for run in runs)]
        with self.runtime.in_use():
            return tables_of(sides, self.settings.box_format)

    def as_meant(self, truth: Table, predictions: Table) -> tuple[Table, Table]:
        """With what the options, and the other side, say about each."""
        settings, key = self.settings, self.settings.label_key
        check_label_key("--label-key", key, [truth, predictions])
        sides = [truth.with_crowds_as(settings.crowd), predictions]
        if not settings.class_agnostic:
            sides = [with_labels(with_usual_classes(side) if side.format == IN_MEMORY else side, key) for side in sides]
        has_photos = bool(self.folder or truth.image_folder or predictions.image_folder)
        truth, predictions = with_units(*sides, has_photos=has_photos, as_written=settings.as_written)
        return truth, predictions

    def image_folder(self, truth: Table, predictions: Table) -> Path | None:
        # Images beside the predictions may have been drawn on, so they serve only where sizes are needed.
        is_scaled = truth.normalised or predictions.normalised
        return self.folder or truth.image_folder or (predictions.image_folder if is_scaled else None)

    def places(self, truth: Table, predictions: Table) -> Places:
        folder = self.image_folder(truth, predictions)
        files = truth.source, predictions.source, *truth.name_files, *predictions.name_files, *self.files
        return Places((*files, *([str(folder)] if folder else [])), folder, shows_photos=self.folder is not None)

    def plan(self, truth: Table, predictions: Table) -> Plan:
        folder = self.image_folder(truth, predictions)
        settings = self.settings
        if self.has_a_baseline:
            settings = replace(settings, missing_images=settings.missing_images or "miss")
        plan = make_plan(truth, predictions, settings, None if folder is None else partial(measure, folder))
        return replace(plan, settings=self.settings)

    def checked(self, plan: Plan, truth: Table, predictions: Table, examiner: Examiner) -> Plan:
        """Refuses inputs that fit far better under another reading."""
        found = misreadings(plan, truth, predictions, examiner)
        refuse_doubts(found.doubts, as_written=self.settings.as_written)
        return replace(plan, warnings=(*found.remarks, *plan.warnings))

    def result(self, truth: Table, predictions: Table) -> Result:
        truth, predictions = self.as_meant(truth, predictions)
        with self.runtime.in_use():
            # Or a large job's first steps would run as plain Python, just before the others are compiled.
            runs_compiled(_LEAST_WORK_A_RECORD * (len(truth) + len(predictions)))
            plan = self.plan(truth, predictions)
            examiner = LocalExaminer(plan.apply(truth, predictions))
            self.wanted.check_keys(examiner.paired)
            plan, places = self.checked(plan, truth, predictions, examiner), self.places(truth, predictions)
            if len(examiner.paired.truth) < len(truth):
                truth = truth.where(plan.images.truth_places(truth) != SKIPPED)
            return Result(plan, truth, examiner, self.wanted, places, self.runtime)


def _settings(given: SimpleNamespace) -> Settings:
    def names(classes: ClassNames | None, flag: str) -> dict[str, str] | None:
        return None if classes is None else read_class_names(classes, flag, given.encoding)

    def renaming(names: ClassMap | None, flag: str, example: str) -> dict[str, str] | None:
        return None if names is None else read_renaming(names, flag, example)

    offset = given.class_offset
    return Settings(
        iou=checked_share("--iou", given.iou),
        strict=bool(given.strict),
        min_score=None if given.min_score is None else checked_number("--min-score", given.min_score),
        match=given.match,
        match_attribute=given.match_attribute,
        class_agnostic=bool(given.class_agnostic),
        class_map=renaming(given.class_map, "--class-map", '{"QRCode": "qr"}'),
        geometry=given.geometry,
        unknown_images=given.unknown_images,
        roc_label=given.roc_label,
        label_key=given.label_key,
        gt_classes=names(given.gt_classes, "--gt-classes"),
        pred_classes=names(given.pred_classes, "--pred-classes"),
        box_format=given.box_format,
        class_offset=None if offset is None else checked_count("--class-offset", offset, -_FARTHEST_OFFSET),
        crowd=given.crowd,
        pair_by=given.pair_by,
        image_map=renaming(given.image_map, "--image-map", '{"old.jpg": "new.jpg"}'),
        missing_images=given.missing_images,
        encoding=given.encoding,
        as_written=bool(given.as_written),
        max_dets=checked_count("--max-dets", given.max_dets),
        fppi=checked_rate("--fppi", given.fppi),
        goal=Goal.of(given.best, given.limit, given.beta, DETECTOR_FIGURES),
    )
