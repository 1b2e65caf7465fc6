"""``evaluate``: checks the inputs and pairs them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from detect_eval.api.loading import Source, raised_by, table_or_path
from detect_eval.api.result import Result, first_warnings
from detect_eval.errors import quote, suggestion, warn
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.options import Options
from detect_eval.evaluation.pairing import evaluate_tables
from detect_eval.formats.class_files import ClassMap, ClassNames, PathLike


def evaluate(
    gt: Source,
    pred: Source,
    *,
    iou: float = 0.5,
    strict: bool = False,
    min_score: float | None = None,
    cut: float | str | Mapping[str, float | str] | None = "auto",
    match: str = "iou",
    match_attribute: str | None = None,
    class_agnostic: bool = False,
    class_map: ClassMap | None = None,
    only_classes: str | Iterable[str | int] | None = None,
    geometry: str = "auto",
    sigmas: str | Iterable[float] | None = None,
    hierarchy: PathLike | Mapping[str, Any] | None = None,
    image_labels: PathLike | None = None,
    images: PathLike | None = None,
    unknown_images: str | None = None,
    roc_label: str | None = None,
    split: str | None = None,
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
    max_dets: int | None = None,
    best: str = "f1",
    limit: str | Sequence[str] = (),
    beta: float = 1.0,
    fppi: float = 1.0,
    jit: str = "auto",
    threads: int | None = None,
    scheduler: Any = None,
) -> Result:
    """Evaluate predictions against the truth.

    Each is a path, what ``load`` returns, a COCO dict, a list of COCO results, or a pandas or Polars frame.

    The options are the flags of ``detect-eval eval``. ``cut``, ``class_map``, ``image_map`` and ``hierarchy`` may also
    be a dict, and ``gt_classes`` and ``pred_classes`` a list or a dict. Bad or doubtful input raises ``InputError``
    here, and so are the warnings raised; figures are computed when first read.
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
    result = Result(evaluation_of(**locals()), raised_by(gt, pred))
    warn(first_warnings(result))
    return result


def evaluation_of(
    gt: Any,
    pred: Any,
    *,
    scheduler: object = None,
    has_a_baseline: bool = False,
    keeps_details: bool = True,
    **keywords: Any,
) -> Evaluation:
    """The commands print its warnings themselves.

    Without ``keeps_details``, a cluster's client drops the whole curves and the outcomes once it has their figures.
    """
    options = options_with(keywords, "evaluate", has_a_baseline=has_a_baseline)
    if scheduler is not None:
        from detect_eval.evaluation.cluster.running import evaluate_on_cluster

        return evaluate_on_cluster(options, gt, pred, scheduler, keeps_details=keeps_details)
    truth, predictions = options.read(table_or_path(gt), table_or_path(pred))
    return evaluate_tables(options, truth, predictions)


def options_with(keywords: Mapping[str, Any], caller: str, *, has_a_baseline: bool = False) -> Options:
    """From some of those of ``evaluate``."""
    defaults = {name: value for name, value in (evaluate.__kwdefaults__ or {}).items() if name != "scheduler"}
    for name in sorted(keywords.keys() - defaults.keys()):
        raise TypeError(f"{caller} has no option {quote(name)}.{suggestion(name, defaults)}")
    return Options.of(defaults | dict(keywords), has_a_baseline=has_a_baseline)
