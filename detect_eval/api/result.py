"""The result of an evaluation. Each section is computed when it is first read."""

import os
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeVar, cast

from detect_eval.analysis.exports import FRAMES, Matches, matches_of, scalars_of
from detect_eval.data.cut import AUTO, Cut
from detect_eval.data.options import checked_share
from detect_eval.errors import InputError, as_keywords, check_choice, warn
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.evaluation.report import figures_in_json, inputs_of, left_out, report_of, warnings_of
from detect_eval.metrics.bias import BIAS
from detect_eval.metrics.calibration import CALIBRATION
from detect_eval.metrics.coco import COCO
from detect_eval.metrics.confidence import CONFIDENCE
from detect_eval.metrics.confusion import CONFUSION
from detect_eval.metrics.costs import COSTS
from detect_eval.metrics.counts import COUNTS, Averages, Counts, PooledCounts, counts_at
from detect_eval.metrics.cut import CUT, check_cut, settled
from detect_eval.metrics.errors import ERRORS
from detect_eval.metrics.findings import FINDINGS
from detect_eval.metrics.intervals import INTERVALS
from detect_eval.metrics.keypoints import KEYPOINTS
from detect_eval.metrics.lrp import LRP
from detect_eval.metrics.lvis import LVIS
from detect_eval.metrics.metric import Metric
from detect_eval.metrics.open_images import OPEN_IMAGES
from detect_eval.metrics.panoptic import PANOPTIC
from detect_eval.metrics.presence import PRESENCE
from detect_eval.metrics.reading import READING
from detect_eval.metrics.registry import METRICS
from detect_eval.metrics.roc import ROC, IouRoc
from detect_eval.metrics.section import FORMAT_VERSION
from detect_eval.metrics.slices import SLICES, Slice
from detect_eval.metrics.speed import SPEED
from detect_eval.metrics.suspects import SUSPECTS
from detect_eval.metrics.sweep import SWEEP
from detect_eval.metrics.tracks import TRACKS
from detect_eval.metrics.ultralytics import ULTRALYTICS
from detect_eval.metrics.video import VIDEO
from detect_eval.metrics.voc import VOC
from detect_eval.text import figure, threshold

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame
    from PIL.Image import Image


Value = TypeVar("Value")

_RECORDS_AT_ONCE = 100_000


def _section(metric: Metric[Value], text: str) -> Value:
    """A property, which a type checker takes for its value."""
    return cast("Value", property(lambda result: metric.of(result._evaluation), doc=text))


def _count(name: str, text: str) -> Any:
    return property(lambda result: getattr(COUNTS.of(result._evaluation), name), doc=text)


class Result:
    """What ``evaluate`` returns. Every figure has the same name here as in ``to_dict()``; 0/0 is NaN.

    Each section is computed when it is first read. Here one object of two is found, and there is one false alarm.

    >>> import detect_eval as de
    >>> truth = {"boxes": [[0, 0, 10, 10], [20, 0, 30, 10]], "labels": ["cat", "dog"]}
    >>> found = {"boxes": [[0, 0, 10, 8], [50, 0, 60, 10]], "labels": ["cat", "cat"], "scores": [0.9, 0.3]}
    >>> run = de.Evaluator(by="size")
    >>> run.add("a.jpg", truth, found)
    >>> result = run.result()
    >>> result.tp, result.fp, result.fn, result.precision, result.recall, result.f1, round(result.accuracy, 2)
    (1, 1, 1, 0.5, 0.5, 0.5, 0.33)
    >>> result.classes["cat"].recall, result.micro.recall, result.macro.precision, result.weighted.precision
    (1.0, 0.5, 0.25, 0.25)
    >>> result.sweep.f1_auc, result.presence.tp, result.confidence.best.score, result.confidence.recall_at(0)
    (0.4, 1, 0.9, 0.5)
    >>> result.cut.score, result.cut.tp, result.cut.fp, round(result.cut.sweep.f1_auc, 2)
    (0.9, 1, 0, 0.53)
    >>> round(result.coco.ap50, 2), result.coco.precision.shape, result.coco.recall.shape, result.voc.map
    (0.5, (10, 101, 2, 4, 3), (10, 2, 4, 3), 0.5)
    >>> result.errors.fn["unseen"], result.costs.fn["unseen"].ap, result.bias.scale_y, result.confusion.classes
    (1, 0.5, 0.8, ['cat', 'dog', 'background'])
    >>> result.slices["size"]["small"].objects, result.intervals["f1"].value, result.suspects, bool(result.findings)
    (2, 0.5, (), True)
    >>> result.settings["iou"], result.inputs["images"], result.left_out, result.warnings
    (0.5, 1, {}, [])
    >>> ocr = de.Evaluator()
    >>> ocr.add("a.jpg", [{"xyxy": [0, 0, 9, 9], "text": "12"}], [{"xyxy": [0, 0, 9, 9], "text": "13"}], seconds=0.02)
    >>> ocr.result().reading.misread, ocr.result().speed.median_ms
    (1, 20.0)
    >>> round(result.ultralytics.map50, 4), round(result.lrp.olrp, 2), round(result.calibration.ece, 2)
    (0.4975, 0.7, 0.2)
    >>> result.open_images.map, hasattr(result, "lvis"), hasattr(result, "panoptic"), hasattr(result, "keypoints")
    (0.5, False, False, False)
    >>> film = de.Evaluator()
    >>> film.add([{"xyxy": [0, 0, 9, 9], "track": 1}], [], frame=1)
    >>> film.add([{"xyxy": [2, 0, 11, 9], "track": 1}], [{"xyxy": [2, 0, 11, 9], "track": 5}], frame=2)
    >>> film.result().tracks.mota, film.result().video.found.rate, film.result().video.found.mean_frames
    (0.5, 1.0, 1.0)
    """

    format_version = FORMAT_VERSION

    tp: int = _count("tp", "Pairs that reach the threshold.")
    fp: int = _count("fp", "False alarms.")
    fn: int = _count("fn", "Misses.")
    precision: float = _count("precision", "tp / (tp + fp).")
    recall: float = _count("recall", "tp / (tp + fn).")
    f1: float = _count("f1", "2·tp / (2·tp + fp + fn).")
    accuracy: float = _count("accuracy", "tp / (tp + fp + fn), as detection has no true negatives.")
    micro: Counts = _count("micro", "The counts of all classes pooled.")
    macro: Averages = _count("macro", "Averages in which each class weighs the same.")
    weighted: Averages = _count("weighted", "Averages in which each class weighs its number of objects.")

    sweep = _section(SWEEP, "Precision, recall and F1 at every threshold, and the areas under them.")
    presence = _section(PRESENCE, "Whole images as examples; with scores, also the ROC of each one's top score.")
    confidence = _section(CONFIDENCE, "Curves over the score, and the best score. Needs scores.")
    coco = _section(COCO, "The twelve figures of the COCO protocol, and AP by class. Needs scores.")
    voc = _section(VOC, "The mean AP of the Pascal VOC protocol at the IoU threshold, and AP by class. Needs scores.")
    lvis = _section(LVIS, "The figures of the LVIS protocol, with fixed AP. Needs scores, and a truth with its fields.")
    open_images = _section(OPEN_IMAGES, "The mean AP of the Open Images challenge, and AP by class. Needs scores.")
    panoptic = _section(PANOPTIC, "Panoptic quality: of all classes, of things, of stuff and by class. Needs masks.")
    ultralytics = _section(ULTRALYTICS, "The mAP, precision and recall that ``yolo val`` prints. Needs scores.")
    lrp = _section(LRP, "The optimal LRP error with its parts, and each class's best score. Needs scores.")
    calibration = _section(
        CALIBRATION, "How far the scores are from the chance of being right. Needs them from 0 to 1."
    )
    keypoints = _section(KEYPOINTS, "How well each keypoint is placed, over the poses that are found. Needs poses.")
    tracks = _section(TRACKS, "HOTA, MOTA and IDF1, by sequence and class, and each switch and break. Needs track ids.")
    video = _section(VIDEO, "The true tracks that are found, or read, at least once, and how soon. Needs true tracks.")
    cut = _section(CUT, "The figures of the predictions that score at least ``cut.score``. Needs scores.")
    errors = _section(ERRORS, "``fp`` and ``fn`` each map a kind of error to its count.")
    confusion = _section(CONFUSION, "Classes against classes, with the truth in rows and the background last.")
    costs = _section(COSTS, "How much F1, and with scores how much AP, each kind of error costs.")
    bias = _section(BIAS, "The typical shift and scale of a prediction against its object.")
    intervals = _section(INTERVALS, "The headline figures by name, each with its 95% interval.")
    reading = _section(READING, "How many of the objects with a text are read, misread or missed. Needs texts.")
    speed = _section(SPEED, "The detector's time an image. Needs each image's seconds.")
    suspects = _section(SUSPECTS, "The places where a label is most likely wrong or missing, the likeliest first.")

    def __init__(self, evaluation: Evaluation, raised: dict[str, None] | None = None) -> None:
        self._evaluation = evaluation
        self._raised = raised  # the warnings so far, or None if none is to be raised

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> object:
            """A metric needs no property here. Python also comes here for a figure that is left out."""
            if name in METRICS and name != COUNTS.name:
                return METRICS[name].of(self._evaluation)
            return object.__getattribute__(self, name)

    def __repr__(self) -> str:
        settings, by_text = self._evaluation.plan.settings, self._evaluation.plan.shapes.by_text
        section, name = ("reading", "rate") if by_text else ("sweep", "f1_auc")
        if not hasattr(self, section) or not hasattr(self, "tp"):  # as from a cluster, with other ``metrics``
            names = ", ".join(metric.name for metric in self._evaluation.metrics)
            return f"<Result: {names}, warnings={len(self.warnings)}>"
        ratios = ", ".join(f"{name}={figure(getattr(self, name))}" for name in ("precision", "recall", "f1"))
        at = threshold(settings.iou, strict=settings.strict, measure=self._evaluation.similarity.short)
        how = "by text" if by_text else f"at {at}"
        headline = f"{section}.{name}={figure(getattr(getattr(self, section), name))}"
        counts = f"tp={self.tp}, fp={self.fp}, fn={self.fn}"
        return f"<Result {how}: {counts}, {ratios}, {headline}, warnings={len(self.warnings)}>"

    @property
    def classes(self) -> dict[str, Counts]:
        """The counts of each class that has any. Empty when classes are ignored."""
        return dict(COUNTS.of(self._evaluation).classes)

    def at(self, iou: float, *, cut: float | str | Mapping[str, float | str] | None = None) -> PooledCounts:
        """The counts at another threshold, equal to those of a fresh run there. With a ``cut``, of what reaches it.

        "best" is the best score at the run's own threshold.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().at(0.75).tp, run.result().at(0.9).tp
        (1, 0)
        """
        run, chosen = self._evaluation, Cut.of(cut)
        check_cut(run, chosen)
        return counts_at(run.above(settled(run, chosen)), checked_share("iou", iou))

    @property
    def roc(self) -> IouRoc:
        """The IoU ROC: the detector against luck, or with ``roc_label`` the IoU against that attribute.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.add("b.jpg", [[20, 0, 30, 10]], [[20, 0, 30, 9]])
        >>> run.result().roc.auc, run.result().roc.tpr_at(0.1)
        (1.0, 1.0)
        """
        return ROC.of(self._evaluation)

    @property
    def slices(self) -> dict[str, dict[str, Slice]]:
        """The figures of each slice, under each key of ``by``."""
        return {key: dict(slices) for key, slices in SLICES.of(self._evaluation).items()}

    @property
    def findings(self) -> tuple[str, ...]:
        """The two or three things that matter most, as sentences."""
        return tuple(self._evaluation.shareable(one.sentence, as_keywords) for one in FINDINGS.of(self._evaluation))

    @property
    def matches(self) -> Matches:
        """Each object's and each prediction's image, partner, IoU, outcome and kind of error.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> matches = run.result().matches
        >>> matches.objects["iou"].tolist(), matches.predictions["outcome"].tolist()
        ([0.8], ['tp'])
        """
        return matches_of(self._evaluation)

    @property
    def warnings(self) -> list[str]:
        """What deserves a look. The same whichever sections have been read."""
        warn(_unraised(self, warnings_of(self._evaluation)))
        return list(map(as_keywords, warnings_of(self._evaluation)))

    @property
    def left_out(self) -> dict[str, str]:
        """The sections that ``to_dict()`` lacks because these inputs cannot give them, each with the reason."""
        return left_out(self._evaluation, as_keywords)

    @property
    def settings(self) -> dict[str, Any]:
        """The options that produced these figures."""
        return self._evaluation.plan.settings.to_dict()

    @property
    def inputs(self) -> dict[str, Any]:
        """How each side was read, and how much of it was evaluated."""
        return inputs_of(self._evaluation, as_keywords)

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` writes, with the sections of ``metrics``. NaN becomes None, and curves are thinned.

        Paths are relative in it, as it gets shared.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().to_dict()["sweep"]["f1_auc"]
        0.8
        """
        warn(_unraised(self, warnings_of(self._evaluation)))
        return report_of(self._evaluation)

    def scalars(self, prefix: str = "", *, classes: bool = False) -> dict[str, float]:
        """Every single number of ``to_dict()`` by its path, for an experiment logger. 0/0 is NaN.

        Those of each class, and of each sequence, come only with ``classes=True``.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().scalars("val/")["val/sweep.f1_auc"]
        0.8
        """
        return scalars_of(figures_in_json(self._evaluation), prefix, classes=classes)

    def to_pandas(self, table: str = "classes") -> "DataFrame":
        """A frame of "classes" or "images" with their figures, or of "matches" with a row for each shape. Needs pandas.

        "confusion", "cut.confusion" and "suspects" are those sections, and "misreads" and "phantoms" are reading's.
        "switches" and "breaks" are the lists of ``tracks``, and "sequences" has a row of figures for each.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().to_pandas("matches")[["side", "iou"]].values.tolist()
        [['gt', 0.8], ['pred', 0.8]]
        """
        check_choice("The table", table, list(FRAMES))
        return FRAMES[table](self._evaluation)

    def plot(
        self,
        kind: str | None = None,
        ax: "Axes | None" = None,
        *,
        label: str | int | None = None,
        cut: float | str | Mapping[str, float | str] | None = AUTO,
    ) -> "Axes":
        """Draw "pr", "froc", "miss_rate", "afroc", "presence", "reliability", "hota", "sweep", "roc" or "confusion".

        It returns the axes. It is of all classes, or of the one that ``label`` names. The last three are at the run's
        cut, or at this one. Without ``kind`` it is "pr", or "sweep" if there are no scores. Without ``ax`` the figure
        is not pyplot's.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().plot("sweep").get_title()
        'Precision, recall and F1 at every IoU threshold'
        """
        from detect_eval.render.named_plots import draw_plot

        return draw_plot(self._evaluation, kind, ax, label, cut)

    def save_suspects(self, path: str | os.PathLike[str], *, force: bool = False) -> list[str]:
        """Write the suspects as a list (.csv), or all labels with the fixes for CVAT (.xml) or Label Studio (.json).

        It returns a sentence for each thing that the format cannot hold. Nothing is overwritten without ``force``.

        >>> import tempfile
        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 5]])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     run.result().save_suspects(f"{folder}/suspects.csv")
        []
        """
        from detect_eval.analysis.review import save_suspects

        losses = save_suspects(self._evaluation, path, force=force).warnings
        warn(losses)
        return list(map(as_keywords, losses))

    def to_html(self) -> str:
        """The report that ``--out`` writes, as one page that needs no other file.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> "sweep.f1_auc" in run.result().to_html()
        True
        """
        from detect_eval.render.report.building import results_html

        return results_html({"": self._evaluation})

    def overlay(self, name: str, image: Any = None) -> "Image":
        """One image with its shapes and their outcomes, by its path or its stem.

        It is drawn on a copy of ``image``, an RGB or grey array, a tensor or a Pillow image; or else on the file in
        ``images=``, or on a blank canvas.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().overlay("a").mode
        'RGB'
        """
        from detect_eval.adapters.pictures import picture_of
        from detect_eval.render.gallery import gallery_of

        if not isinstance(name, str | os.PathLike | Integral):
            raise InputError("Give the image's name first, and then its pixels: overlay(name, image).")
        if why := self._evaluation.plan.shapes.why_by_text:
            raise InputError(f"An overlay needs shapes, and {why}. See the texts in reading.misreads.")
        picture = None if image is None else picture_of(image)
        return gallery_of(self._evaluation.shown).overlay(self._evaluation.image_called(name), picture)

    def _repr_html_(self) -> str:
        from detect_eval.render.notebook import summary_html

        return summary_html(self._evaluation)


def behind(result: Result) -> Evaluation:
    return result._evaluation


def first_warnings(result: Result) -> list[str]:
    """Those to raise at once. On a large set, the search of the shapes waits until somebody reads ``warnings``."""
    run = result._evaluation
    is_large = run.has_shapes and len(run.paired.truth) + len(run.paired.predictions) > _RECORDS_AT_ONCE
    return _unraised(result, run.plan.warnings if is_large else warnings_of(run))


def _unraised(result: Result, warnings: Sequence[str]) -> list[str]:
    if result._raised is None:
        return []
    fresh = [warning for warning in map(as_keywords, warnings) if warning not in result._raised]
    result._raised.update(dict.fromkeys(fresh))
    return fresh
