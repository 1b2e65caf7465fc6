"""``evaluate``: checks the inputs and pairs them."""

from collections.abc import Mapping, Sequence
from typing import Any

from detect_eval.api.detections import Detections
from detect_eval.api.job import Job
from detect_eval.api.loading import raised_by
from detect_eval.api.result import Result
from detect_eval.errors import quote, suggestion, warn
from detect_eval.formats.class_files import ClassMap, ClassNames, PathLike


def evaluate(
    gt: Detections | PathLike,
    pred: Detections | PathLike,
    *,
    iou: float = 0.5,
    strict: bool = False,
    min_score: float | None = None,
    match: str = "iou",
    match_attribute: str | None = None,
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
    class_offset: int | None = None,
    crowd: str | None = None,
    pair_by: str | None = None,
    image_map: ClassMap | None = None,
    missing_images: str | None = None,
    encoding: str | None = None,
    as_written: bool = False,
    metrics: str | Sequence[str] | None = None,
    by: str | Sequence[str] = (),
    costs: bool = False,
    intervals: bool = False,
    max_dets: int = 100,
    best: str = "f1",
    limit: str | Sequence[str] = (),
    beta: float = 1.0,
    fppi: float = 1.0,
    jit: str = "auto",
    threads: int | None = None,
    scheduler: Any = None,
) -> Result:
    """Evaluate predictions against the truth. Each is a path, or what ``load`` returns.

    The options are the flags of ``detect-eval eval``. ``class_map`` and ``image_map`` may also be a dict, and
    ``gt_classes`` and ``pred_classes`` a list or a dict. Bad or doubtful input raises ``InputError`` here, and so are
    the warnings raised; figures are computed when first read.
    ``scheduler`` is the address of a Dask cluster, or a client of one; every figure is then computed at once.

    >>> import pathlib, tempfile
    >>> import detect_eval as de
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     truth, found = pathlib.Path(folder, "truth.jsonl"), pathlib.Path(folder, "found.jsonl")
    ...     _ = truth.write_text('{"image": "a.jpg", "objects": [{"xyxy": [0, 0, 10, 10]}]}')
    ...     _ = found.write_text('{"image": "a.jpg", "objects": [{"xyxy": [0, 0, 10, 8]}]}')
    ...     result = de.evaluate(truth, found, iou=0.75)
    >>> result.tp, result.sweep.f1_auc
    (1, 0.8)
    """
    result = _result_of(Job.of(locals()), gt, pred, scheduler)
    warn(result._first_warnings(raised_by(gt, pred)))
    return result


def evaluate_quietly(
    gt: Detections | PathLike, pred: Detections | PathLike, *, has_a_baseline: bool = False, **options: Any
) -> Result:
    """For the commands, which print the warnings themselves."""
    scheduler = options.pop("scheduler", None)
    return _result_of(job_with(options, "evaluate", has_a_baseline=has_a_baseline), gt, pred, scheduler)


def _result_of(job: Job, gt: Detections | PathLike, pred: Detections | PathLike, scheduler: object) -> Result:
    if scheduler is not None:
        from detect_eval.api.on_a_cluster import evaluate_on_cluster

        return evaluate_on_cluster(job, gt, pred, scheduler)
    return job.result(*job.read(gt, pred))


def job_with(options: Mapping[str, Any], caller: str, *, has_a_baseline: bool = False) -> Job:
    """From some of the options of ``evaluate``."""
    defaults = {name: value for name, value in (evaluate.__kwdefaults__ or {}).items() if name != "scheduler"}
    for name in sorted(options.keys() - defaults.keys()):
        raise TypeError(f"{caller} has no option {quote(name)}.{suggestion(name, defaults)}")
    return Job.of(defaults | dict(options), has_a_baseline=has_a_baseline)
