"""``evaluate``: checks the inputs and pairs them."""

from pathlib import Path

from detect_eval.api.detections import Detections, table_of
from detect_eval.api.result import Result
from detect_eval.data.labels import check_label_key, with_labels
from detect_eval.data.plan import make_plan
from detect_eval.data.settings import Settings, checked_score, checked_share
from detect_eval.errors import InputError, check_choice
from detect_eval.formats.class_files import ClassMap, ClassNames, PathLike, read_class_map, read_class_names
from detect_eval.kernels.runtime import JIT_MODES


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
    jit: str = "auto",
) -> Result:
    """Evaluate predictions against the truth. Each is a path, or what ``load`` returns.

    The options are the flags of ``detect-eval eval``. ``class_map`` may also be a dict, and ``gt_classes`` and
    ``pred_classes`` a list or a dict. Bad input raises ``InputError`` here; figures are computed when first read.
    """
    check_choice("--jit", jit, JIT_MODES)
    if images is not None and not Path(images).is_dir():
        raise InputError(f"--images: {images} is not a folder. Give the folder that holds the images.")
    settings = Settings(
        iou=checked_share("--iou", iou),
        strict=bool(strict),
        min_score=checked_score(min_score),
        match=match,
        class_agnostic=bool(class_agnostic),
        class_map=None if class_map is None else read_class_map(class_map),
        geometry=geometry,
        unknown_images=unknown_images,
        roc_label=roc_label,
        label_key=label_key,
        gt_classes=None if gt_classes is None else read_class_names(gt_classes, "--gt-classes"),
        pred_classes=None if pred_classes is None else read_class_names(pred_classes, "--pred-classes"),
    )
    tables = [table_of(gt, gt_format, "--gt-format"), table_of(pred, pred_format, "--pred-format")]
    check_label_key("--label-key", label_key, tables)
    truth, predictions = tables if class_agnostic else [with_labels(table, label_key) for table in tables]
    plan = make_plan(truth, predictions, settings)
    return Result(plan, plan.apply(truth, predictions), None if images is None else Path(images), jit)
