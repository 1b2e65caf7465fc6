"""The result of an evaluation. Each section is computed when it is first read."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from detect_eval.api.matches import Matches, matches_of
from detect_eval.data.paths import AMBIGUOUS, pair_paths
from detect_eval.data.plan import Paired, Plan
from detect_eval.data.settings import checked_share
from detect_eval.errors import InputError, examples, quote, suggestion
from detect_eval.kernels.runtime import jit_mode
from detect_eval.matching.luck import roc_samples, same_place_warnings
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import Outcomes, Verdicts
from detect_eval.metrics.counts import Averages, Counts, ImageCounts, PooledCounts, count, rank_images
from detect_eval.metrics.roc import Roc, trace_roc
from detect_eval.metrics.sweep import Sweep, sweep_thresholds
from detect_eval.render.text import figure, threshold

if TYPE_CHECKING:
    from PIL.Image import Image

    from detect_eval.render.gallery import Gallery
    from detect_eval.render.photos import Photos

FORMAT_VERSION = 1


class Result:
    """What ``evaluate`` returns. Every figure has the same name here as in ``to_dict()``; 0/0 is NaN."""

    format_version = FORMAT_VERSION

    def __init__(self, plan: Plan, paired: Paired, image_folder: Path | None, jit: str) -> None:
        self._plan, self._paired, self._image_folder, self._jit = plan, paired, image_folder, jit
        self._matcher = Matcher(paired)

    def __repr__(self) -> str:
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
        return self._counts.precision

    @property
    def recall(self) -> float:
        return self._counts.recall

    @property
    def f1(self) -> float:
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
        return self._counts.micro

    @property
    def macro(self) -> Averages:
        return self._counts.macro

    @property
    def weighted(self) -> Averages:
        """Averages in which each class weighs its number of objects."""
        return self._counts.weighted

    def at(self, iou: float) -> PooledCounts:
        """The counts at another threshold, equal to those of a fresh run there."""
        return count(*self._judge(checked_share("iou", iou)), self._plan.classes.names)

    @cached_property
    def sweep(self) -> Sweep:
        """Precision, recall and F1 at every threshold, and the areas under them."""
        with jit_mode(self._jit):
            return sweep_thresholds(self._matcher.nested, strict=self._plan.settings.strict)

    @cached_property
    def roc(self) -> Roc:
        """The IoU ROC: the detector against luck, or with ``roc_label`` the IoU against that attribute."""
        with jit_mode(self._jit):
            return trace_roc(roc_samples(self._matcher))

    @cached_property
    def matches(self) -> Matches:
        """Each object's and each prediction's image, partner, IoU and outcome."""
        return matches_of(self._paired, *self._judged)

    @property
    def warnings(self) -> list[str]:
        """What deserves a look. The same whichever sections have been read."""
        return list(self._warnings)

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
            "gt": {"format": truth.format, "objects": len(truth) - ignored, "ignored": ignored},
            "pred": {"format": predictions.format, "objects": len(predictions), "has_scores": predictions.has_scores},
        }

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` writes. NaN becomes None, and curves keep at most 1,001 points."""
        return {
            "format_version": self.format_version,
            "settings": self.settings,
            "inputs": self.inputs,
            "warnings": self.warnings,
            **self._counts.to_dict(),
            "sweep": self.sweep.to_dict(),
            "roc": self.roc.to_dict(),
        }

    def overlay(self, name: str) -> "Image":
        """One image with its shapes and their outcomes, by its path or its stem. Blank without ``images=``."""
        names = self._paired.truth.images.names
        (image,) = pair_paths([str(name)], names)
        if image < 0:
            problem = "could be several images" if image == AMBIGUOUS else "is not among the images"
            raise InputError(f"{quote(str(name))} {problem}: {examples(names)}.{suggestion(str(name), names)}")
        return self._gallery.overlay(image)

    def _judge(self, tau: float) -> tuple[Outcomes, Verdicts]:
        settings = self._plan.settings
        with jit_mode(self._jit):
            outcomes = self._matcher.under(settings.match, tau, strict=settings.strict)
        return outcomes, outcomes.at(tau, strict=settings.strict)

    @cached_property
    def _judged(self) -> tuple[Outcomes, Verdicts]:
        return self._judge(self._plan.settings.iou)

    @cached_property
    def _counts(self) -> PooledCounts:
        return count(*self._judged, self._plan.classes.names)

    @cached_property
    def _ranking(self) -> ImageCounts:
        return rank_images(*self._judged, len(self._paired.truth.images))

    @cached_property
    def _warnings(self) -> list[str]:
        with jit_mode(self._jit):
            warnings = [*self._plan.warnings, *self._matcher.shape_warnings()]
            if self._plan.settings.roc_label is None:
                warnings += same_place_warnings(self._paired.truth)
        return warnings + (self._photos.warnings() if self._photos else [])

    @property
    def _threshold(self) -> str:
        return threshold(self._plan.settings.iou, strict=self._plan.settings.strict)

    @cached_property
    def _photos(self) -> "Photos | None":
        if self._image_folder is None:
            return None
        from detect_eval.render.photos import Photos

        return Photos(self._image_folder, self._paired.truth.images)

    @cached_property
    def _gallery(self) -> "Gallery":
        from detect_eval.render.gallery import Gallery

        return Gallery(self._paired, *self._judged, self._photos, self._threshold)
