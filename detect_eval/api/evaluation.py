"""``evaluate``: checks the inputs and pairs them."""

from collections.abc import Sequence
from functools import partial

from detect_eval.api.detections import Detections, tables_of
from detect_eval.api.image_folder import checked_folder, measure
from detect_eval.api.result import Result
from detect_eval.api.sections import chosen_sections
from detect_eval.data.goals import DETECTOR_FIGURES, Goal
from detect_eval.data.labels import check_label_key, with_labels
from detect_eval.data.options import checked_count, checked_number, checked_rate, checked_runtime, checked_share
from detect_eval.data.plan import make_plan
from detect_eval.data.settings import Settings
from detect_eval.errors import InputError
from detect_eval.formats.class_files import ClassMap, ClassNames, PathLike, read_class_map, read_class_names
from detect_eval.formats.options import Reading

# The options that can name a file to be read.
FILE_OPTIONS = ("class_map", "gt_classes", "pred_classes")


def evaluate(
    gt: Detections | PathLike,
    pred: Detections | PathLike,
    *,
    iou: float = 0.5,
    strict: bool = False,
    min_score: float | None = None,
    match: str = "iou",
    class_agnostic: bool = False,
    class_map: ClassMap | None = None,
    geometry: str = "auto",
    images: PathLike | None = None,
    unknown_images: str | None = None,
    roc_label: str | None = None,
    gt_format: str | None = None,
    pred_format: str | None = None,
    gt_classes: ClassNames | None = None,
    pred_classes: ClassNames | None = None,
    label_key: str | None = None,
    box_format: str | None = None,
    metrics: str | Sequence[str] | None = None,
    max_dets: int = 100,
    best: str = "f1",
    limit: str | Sequence[str] = (),
    beta: float = 1.0,
    fppi: float = 1.0,
    jit: str = "auto",
    threads: int | None = None,
) -> Result:
    """Evaluate predictions against the truth. Each is a path, or what ``load`` returns.

    The options are the flags of ``detect-eval eval``. ``class_map`` may also be a dict, and ``gt_classes`` and
    ``pred_classes`` a list or a dict. Bad input raises ``InputError`` here; figures are computed when first read.
    """
    sections = chosen_sections(metrics)
    folder = checked_folder(images)
    runtime = checked_runtime(jit, threads)
    settings = Settings(
        iou=checked_share("--iou", iou),
        strict=bool(strict),
        min_score=None if min_score is None else checked_number("--min-score", min_score),
        match=match,
        class_agnostic=bool(class_agnostic),
        class_map=None if class_map is None else read_class_map(class_map),
        geometry=geometry,
        unknown_images=unknown_images,
        roc_label=roc_label,
        label_key=label_key,
        gt_classes=None if gt_classes is None else read_class_names(gt_classes, "--gt-classes"),
        pred_classes=None if pred_classes is None else read_class_names(pred_classes, "--pred-classes"),
        box_format=box_format,
        max_dets=checked_count("--max-dets", max_dets),
        fppi=checked_rate("--fppi", fppi),
        goal=Goal.of(best, limit, beta, DETECTOR_FIGURES),
    )
    if settings.goal.is_chosen and sections and "confidence" not in sections:
        raise InputError("--best and --limit choose confidence.best. Add confidence to --metrics, or drop them.")
    readings = (
        Reading(gt_format, is_truth=True, has_names=gt_classes is not None, flag_prefix="--gt-"),
        Reading(pred_format, is_truth=False, has_names=pred_classes is not None, flag_prefix="--pred-"),
    )
    with runtime.in_use():
        tables = tables_of(list(zip((gt, pred), readings, strict=True)), box_format)
    check_label_key("--label-key", label_key, tables)
    truth, predictions = tables if class_agnostic else [with_labels(table, label_key) for table in tables]
    # Images beside the predictions may have been drawn on, so they serve only where sizes are needed.
    is_scaled = truth.normalised or predictions.normalised
    folder = folder or truth.image_folder or (predictions.image_folder if is_scaled else None)
    with runtime.in_use():
        plan = make_plan(truth, predictions, settings, None if folder is None else partial(measure, folder))
        return Result(plan, truth, plan.apply(truth, predictions), sections, folder, runtime)
