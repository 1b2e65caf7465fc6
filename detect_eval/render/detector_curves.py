"""What a detector's plots show, in a form that can go to another process."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from detect_eval.data.settings import Settings
from detect_eval.metrics.calibration import CALIBRATION, Reliability, reliability
from detect_eval.metrics.confidence import CONFIDENCE, Confidence
from detect_eval.metrics.cut import AT_THE_CUT
from detect_eval.metrics.presence import PRESENCE, ScoredPresence
from detect_eval.metrics.roc import ROC, IouRoc
from detect_eval.metrics.roc_curve import ScoreRoc
from detect_eval.metrics.sweep import SWEEP, Sweep
from detect_eval.metrics.tracks import TRACKS, HotaCurve

if TYPE_CHECKING:
    from PIL.Image import Image

    from detect_eval.evaluation.evaluation import Evaluation

_MOST_CLASSES_WITH_LINES = 9


def with_few_classes(confidence: Confidence) -> Confidence:
    """With only those that get a line."""
    has_lines = 1 < len(confidence.classes) <= _MOST_CLASSES_WITH_LINES
    return replace(confidence, classes=dict(confidence.classes) if has_lines else {})


@dataclass(frozen=True)
class DetectorCurves:
    settings: Settings
    prefix: str  # of the sweep and the ROC
    sweep: Sweep | None
    roc: IouRoc | None
    confidence: Confidence | None  # with only the classes that get a line
    presence: ScoreRoc | None
    reliability: Reliability | None
    hota: HotaCurve | None

    @staticmethod
    def of(run: "Evaluation") -> "DetectorCurves":
        shown, metrics = run.shown, run.metrics
        prefix = "" if shown is run else AT_THE_CUT
        has_cut_shapes = bool(prefix) and not run.plan.shapes.by_text
        confidence = with_few_classes(CONFIDENCE.of(run)) if CONFIDENCE in metrics else None
        presence = PRESENCE.of(run) if PRESENCE in metrics else None
        return DetectorCurves(
            replace(run.plan.settings, geometry=run.plan.geometry),
            prefix,
            SWEEP.of(shown) if has_cut_shapes or SWEEP in metrics else None,
            ROC.of(shown) if has_cut_shapes or ROC in metrics else None,
            confidence,
            presence.roc if isinstance(presence, ScoredPresence) else None,
            reliability(run) if CALIBRATION in metrics else None,
            TRACKS.of(run).curve if TRACKS in metrics else None,
        )

    def pictures(self) -> dict[str, "Image"]:
        from detect_eval.render.axes import as_picture
        from detect_eval.render.plots import (
            OVER_THE_SCORE,
            plot_hota,
            plot_presence,
            plot_reliability,
            plot_roc,
            plot_sweep,
        )

        plots = {}
        if self.sweep is not None:
            plots["sweep"] = plot_sweep(self.sweep, self.settings, self.prefix)
        if self.roc is not None:
            plots["roc"] = plot_roc(self.roc, self.sweep, self.settings, self.prefix)
        if self.confidence is not None:
            plots |= {name: plot(self.confidence, self.settings, None) for name, plot in OVER_THE_SCORE.items()}
        if self.presence is not None:
            plots["presence"] = plot_presence(self.presence)
        if self.reliability is not None:
            plots["reliability"] = plot_reliability(self.reliability)
        if self.hota is not None:
            plots["hota"] = plot_hota(self.hota, self.settings)
        return {name: as_picture(plot) for name, plot in plots.items()}
