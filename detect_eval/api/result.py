"""The result of an evaluation. Each section is computed when it is first read."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from detect_eval.analysis.bias import Bias
from detect_eval.analysis.bootstrap import Interval, interval_of, resamples_for
from detect_eval.analysis.costs import Costs
from detect_eval.analysis.error_counts import Errors, confusion, count_errors
from detect_eval.analysis.figures import SLICES
from detect_eval.analysis.findings import Finding
from detect_eval.analysis.slices import Slice
from detect_eval.analysis.suspects import Suspect
from detect_eval.api.exports import class_frame, match_frame, scalars_of
from detect_eval.api.matches import Matches, matches_of
from detect_eval.api.workings import Workings
from detect_eval.arrays import Bools
from detect_eval.data.options import checked_share
from detect_eval.data.paths import is_absolute, without_roots
from detect_eval.data.table import Table
from detect_eval.errors import LeftOutError, check_choice, warn
from detect_eval.kernels.threads import alongside
from detect_eval.matching.luck import roc_samples
from detect_eval.matching.outcomes import Decisions
from detect_eval.matching.voc import rank_voc
from detect_eval.metrics.coco import Coco, coco_figures
from detect_eval.metrics.confidence import Confidence, confidence
from detect_eval.metrics.counts import Averages, Counts, PooledCounts, count
from detect_eval.metrics.matrix import TOO_MANY_CLASSES, Confusion
from detect_eval.metrics.presence import Presence, presence
from detect_eval.metrics.roc import IouRoc, iou_roc
from detect_eval.metrics.section import FORMAT_VERSION, as_json
from detect_eval.metrics.sweep import Sweep, sweep_thresholds
from detect_eval.metrics.voc import Voc, voc_figures
from detect_eval.text import figure

if TYPE_CHECKING:
    from pandas import DataFrame
    from PIL.Image import Image


_ROWS_FOR_TWO_THREADS = 40_000


class Result(Workings):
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
    >>> round(result.coco.ap50, 2), result.coco.precision.shape, result.coco.recall.shape, result.voc.map
    (0.5, (10, 101, 2, 4, 3), (10, 2, 4, 3), 0.5)
    >>> result.errors.fn["unseen"], result.costs.fn["unseen"].ap, result.bias.scale_y, result.confusion.classes
    (1, 0.5, 0.8, ['cat', 'dog', 'background'])
    >>> result.slices["size"]["small"].objects, result.intervals["f1"].value, result.suspects, bool(result.findings)
    (2, 0.5, (), True)
    >>> result.settings["iou"], result.inputs["images"], result.left_out, result.warnings
    (0.5, 1, {}, [])
    """

    format_version = FORMAT_VERSION

    def __repr__(self) -> str:
        if not hasattr(self, "sweep") or not hasattr(self, "tp"):  # as from a cluster, with other ``metrics``
            return f"<Result: {', '.join(self._sections)}, warnings={len(self.warnings)}>"
        ratios = ", ".join(f"{name}={figure(getattr(self, name))}" for name in ("precision", "recall", "f1"))
        return (
            f"<Result at {self._threshold}: tp={self.tp}, fp={self.fp}, fn={self.fn}, {ratios}, "
            f"sweep.f1_auc={figure(self.sweep.f1_auc)}, warnings={len(self.warnings)}>"
        )

    @property
    def tp(self) -> int:
        """Pairs that reach the threshold."""
        return self._counts.tp

    @property
    def fp(self) -> int:
        """False alarms."""
        return self._counts.fp

    @property
    def fn(self) -> int:
        """Misses."""
        return self._counts.fn

    @property
    def precision(self) -> float:
        """tp / (tp + fp)."""
        return self._counts.precision

    @property
    def recall(self) -> float:
        """tp / (tp + fn)."""
        return self._counts.recall

    @property
    def f1(self) -> float:
        """2·tp / (2·tp + fp + fn)."""
        return self._counts.f1

    @property
    def accuracy(self) -> float:
        """tp / (tp + fp + fn), as detection has no true negatives."""
        return self._counts.accuracy

    @property
    def classes(self) -> dict[str, Counts]:
        """The counts of each class that has any. Empty when classes are ignored."""
        return dict(self._counts.classes)

    @property
    def micro(self) -> Counts:
        """The counts of all classes pooled."""
        return self._counts.micro

    @property
    def macro(self) -> Averages:
        """Averages in which each class weighs the same."""
        return self._counts.macro

    @property
    def weighted(self) -> Averages:
        """Averages in which each class weighs its number of objects."""
        return self._counts.weighted

    def at(self, iou: float) -> PooledCounts:
        """The counts at another threshold, equal to those of a fresh run there.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().at(0.75).tp, run.result().at(0.9).tp
        (1, 0)
        """
        tau = checked_share("iou", iou)
        if tau not in self._counts_at:
            self._counts_at[tau] = count(*self._judge(tau), self._plan.classes.names)
        return self._counts_at[tau]

    @cached_property
    def sweep(self) -> Sweep:
        """Precision, recall and F1 at every threshold, and the areas under them."""
        with self._runtime.in_use():
            return sweep_thresholds(self._examiner.nested, strict=self._plan.settings.strict)

    @cached_property
    def roc(self) -> IouRoc:
        """The IoU ROC: the detector against luck, or with ``roc_label`` the IoU against that attribute.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.add("b.jpg", [[20, 0, 30, 10]], [[20, 0, 30, 9]])
        >>> run.result().roc.auc, run.result().roc.tpr_at(0.1)
        (1.0, 1.0)
        """
        with self._runtime.in_use():
            return iou_roc(roc_samples(self._examiner, self._examiner.lucky_ious))

    @cached_property
    def presence(self) -> Presence:
        """Whole images as examples, with true negatives; with scores, also the ROC of each image's top score."""
        images, beta = len(self._paired.truth.images), self._plan.settings.goal.beta
        return presence(*self._judged, images, beta, scored=self._unscored is None)

    @cached_property
    def confidence(self) -> Confidence:
        """Curves over the score at the IoU threshold, and the best score. Needs scores."""
        self._check_scores("confidence")
        settings = self._plan.settings

        def recount(among: Bools) -> Decisions:
            _, decisions = self._judge(settings.iou, among)
            return replace(decisions, false_alarm=decisions.false_alarm & among)

        with self._runtime.in_use():
            by_score = self._examiner.under("score", settings.iou, strict=settings.strict)
            return confidence(by_score, recount, self._plan.classes.names, len(self._paired.truth.images), settings)

    @cached_property
    def coco(self) -> Coco:
        """The twelve figures of the COCO protocol, and AP by class. Needs scores."""
        self._check_scores("coco")
        cap, classes = self._plan.settings.max_dets, self._plan.classes
        with self._runtime.in_use():
            return coco_figures(self._examiner.coco(cap), cap, classes.names, classes.defined)

    @cached_property
    def voc(self) -> Voc:
        """The mean AP of the Pascal VOC protocol at the IoU threshold, and AP by class. Needs scores."""
        self._check_scores("voc")
        settings, classes = self._plan.settings, self._plan.classes
        with self._runtime.in_use():
            outcomes = rank_voc(self._paired, self._examiner.voc_targets(settings.iou, strict=settings.strict))
            return voc_figures(outcomes, classes.names, classes.defined)

    @cached_property
    def errors(self) -> Errors:
        """``fp`` and ``fn`` each map a kind of error to its count."""
        return count_errors(self._explaining.diagnosis)

    @cached_property
    def confusion(self) -> Confusion:
        """Classes against classes, with the truth in rows and the background last."""
        if "confusion" in self._lacking:
            raise LeftOutError(f"There is no confusion matrix, as {TOO_MANY_CLASSES}. Merge some with --class-map.")
        return confusion(*self._judged, self._explaining.diagnosis, self._plan.classes.names)

    @cached_property
    def costs(self) -> Costs:
        """How much F1, and with scores how much AP, each kind of error costs."""
        return self._explaining.costs(scored=self._unscored is None)

    @property
    def bias(self) -> Bias:
        """The typical shift and scale of a prediction against its object."""
        return self._explaining.bias

    @property
    def slices(self) -> dict[str, dict[str, Slice]]:
        """The figures of each slice, under each key of ``by``."""
        return {
            key: {name: part for name, part in self._explaining.slices(key).items() if part.tp + part.fp + part.fn}
            for key in self._wanted.by
        }

    @cached_property
    def intervals(self) -> Mapping[str, Interval]:
        """The headline figures by name, each with its 95% interval."""
        images = len(self._paired.truth.images)
        resamples = resamples_for(len(self._paired.truth) + len(self._paired.predictions))
        drawn = self._resampled(np.arange(images), images, resamples, 0, "the images", "coco" in self._sections)
        return {name: interval_of(values) for name, values in drawn.items()}

    @property
    def suspects(self) -> tuple[Suspect, ...]:
        """The places where a label is most likely wrong or missing, the likeliest first."""
        return self._explaining.suspects

    @property
    def findings(self) -> tuple[str, ...]:
        """The two or three things that matter most, as sentences."""
        return tuple(finding.sentence for finding in self._findings)

    @cached_property
    def matches(self) -> Matches:
        """Each object's and each prediction's image, partner, IoU, outcome and kind of error.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> matches = run.result().matches
        >>> matches.objects["iou"].tolist(), matches.predictions["outcome"].tolist()
        ([0.8], ['tp'])
        """
        return matches_of(self._paired, *self._judged, self._explaining.diagnosis)

    @property
    def warnings(self) -> list[str]:
        """What deserves a look. The same whichever sections have been read."""
        warn(self._fresh(self._warnings))
        return list(self._warnings)

    @property
    def left_out(self) -> dict[str, str]:
        """The sections that ``to_dict()`` lacks because these inputs cannot give them, each with the reason."""
        return {} if self._wanted.metrics else dict(self._lacking)

    @property
    def settings(self) -> dict[str, Any]:
        """The options that produced these figures."""
        return self._plan.settings.to_dict()

    @property
    def inputs(self) -> dict[str, Any]:
        """How each side was read, and how much of it was evaluated."""
        truth, predictions = self._paired.truth, self._paired.predictions
        ignored = int(np.count_nonzero(truth.is_region))
        return {
            "images": len(truth.images),
            "geometry": self._paired.geometry,
            "gt": {**self._how_read(truth), "objects": len(truth) - ignored, "ignored": ignored},
            "pred": {**self._how_read(predictions), "objects": len(predictions), "has_scores": predictions.has_scores},
        }

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` writes, with the sections of ``metrics``. NaN becomes None, and curves are thinned.

        Paths are relative in it, as it gets shared.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().to_dict()["sweep"]["f1_auc"]
        0.8
        """
        figures = self._reports()
        return {
            "format_version": self.format_version,
            "settings": self.settings,
            "inputs": self.inputs,
            "warnings": list(map(self._relative, self.warnings)),
            "left_out": self.left_out,
            **figures,
        }

    def scalars(self, prefix: str = "", *, classes: bool = False) -> dict[str, float]:
        """Every single number of ``to_dict()`` by its path, for an experiment logger. 0/0 is NaN.

        Those of each class come only with ``classes=True``.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().scalars("val/")["val/sweep.f1_auc"]
        0.8
        """
        return scalars_of(self._reports(), prefix, classes=classes)

    def to_pandas(self, table: str = "classes") -> "DataFrame":
        """A frame of "classes", with each one's figures, or of "matches", with a row for each shape. Needs pandas.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().to_pandas("matches")[["side", "iou"]].values.tolist()
        [['gt', 0.8], ['pred', 0.8]]
        """
        check_choice("The table", table, ("classes", "matches"))
        if table == "classes":
            return class_frame(self._reports())
        return match_frame(self.matches, self._paired if self._has_shapes else None)

    def to_html(self) -> str:
        """The report that ``--out`` writes, as one page that needs no other file.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> "sweep.f1_auc" in run.result().to_html()
        True
        """
        from detect_eval.api.reporting import results_html

        return results_html({"": self})

    def overlay(self, name: str) -> "Image":
        """One image with its shapes and their outcomes, by its path or its stem. Blank without ``images=``.

        >>> import detect_eval as de
        >>> run = de.Evaluator(box_format="xyxy")
        >>> run.add("a.jpg", [[0, 0, 10, 10]], [[0, 0, 10, 8]])
        >>> run.result().overlay("a").mode
        'RGB'
        """
        return self._gallery.overlay(self._image_called(name))

    def _repr_html_(self) -> str:
        from detect_eval.api.outputs import summarise
        from detect_eval.render.notebook import summary_html

        return summary_html(replace(summarise(self), sources=self._shared_sources))

    def _reports(self) -> dict[str, Any]:
        with self._runtime.in_use(), alongside(self._compute_apart, is_worth_it=self._is_worth_two_threads()):
            reports = {section: self._report_of(section) for section in self._sections if section != "roc"}
        figures: dict[str, Any] = {}
        for section in self._sections:
            figures |= reports.get(section) or self._report_of(section)
        return figures

    def _is_worth_two_threads(self) -> bool:
        """Only with boxes, as two threads must not share a Shapely geometry."""
        if len(self._paired.predictions) < _ROWS_FOR_TWO_THREADS or not self._has_shapes:
            return False
        return self._local.finder.truth_shapes.are_boxes and self._local.finder.predicted_shapes.are_boxes

    def _compute_apart(self) -> object:
        """The parts that make matchings of their own, which no other section waits for."""
        return self._warnings, "roc" in self._sections and self.roc

    def _report_of(self, section: str) -> dict[str, Any]:
        if section == "counts":
            return self._counts.to_dict()
        if section.startswith(SLICES):
            key = section.removeprefix(SLICES)
            return {"slices": {key: as_json(self._explaining.slices(key))}}
        if section == "suspects" and any(is_absolute(suspect.image) for suspect in self.suspects):
            names = self._paired.truth.images.names
            shown = dict(zip(names, without_roots(names), strict=True))
            return {section: as_json(tuple(replace(one, image=shown[one.image]) for one in self.suspects))}
        return {section: as_json(getattr(self, section))}

    @cached_property
    def _findings(self) -> list[Finding]:
        best = None if self._unscored else self.confidence.best
        found = self._explaining.findings(self._counts, self.slices, best)
        return [finding._replace(sentence=self._relative(finding.sentence)) for finding in found]

    def _how_read(self, table: Table) -> dict[str, Any]:
        return {"format": table.format, "read_as": list(map(self._relative, table.layout.notes))}
