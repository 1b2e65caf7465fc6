"""What ``classify`` returns."""

from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.classifier.examples import Examples, why_no_probabilities
from detect_eval.data.goals import Goal
from detect_eval.data.options import checked_number
from detect_eval.errors import LeftOutError
from detect_eval.metrics import classification as metrics
from detect_eval.metrics.matrix import MOST_CLASSES_IN_A_MATRIX, TOO_MANY_CLASSES, Confusion
from detect_eval.metrics.pr import PrecisionRecall
from detect_eval.metrics.roc import ScoreRoc
from detect_eval.metrics.section import FORMAT_VERSION, PYTHON_ONLY, as_json

_OPTIONAL = ("confusion", "log_loss", "best", "sweep", "roc", "pr")


@dataclass(frozen=True, eq=False)
class Classification(metrics.Classified):
    """What ``classify`` returns. Every figure has the same name here as in ``to_dict()``; 0/0 is NaN.

    Reading one that these inputs cannot give raises ``InputError`` with the reason, which ``left_out`` has too.

    >>> import detect_eval as de
    >>> result = de.classify([1, 1, 0, 0], score=[0.9, 0.4, 0.6, 0.1])
    >>> result.accuracy, result.confusion.matrix, round(result.log_loss, 2), result.best.threshold
    (0.5, [[1, 1], [1, 1]], 0.51, 0.4)
    >>> result.sweep.tp.tolist(), result.roc.auc, result.roc.tpr_at(0), round(result.pr.ap, 2)
    ([2, 2, 1, 1], 0.75, 0.5, 0.83)
    """

    settings: dict[str, Any] = field(repr=False)
    inputs: dict[str, Any] = field(repr=False)
    warnings: list[str] = field(repr=False)
    left_out: dict[str, str] = field(repr=False)
    _sections: dict[str, Any] = field(repr=False, metadata=PYTHON_ONLY)
    _examples: Examples = field(repr=False, metadata=PYTHON_ONLY)

    format_version = FORMAT_VERSION

    @property
    def confusion(self) -> Confusion:
        """Classes against classes, with the truth in rows."""
        return cast("Confusion", self._section("confusion"))

    @property
    def log_loss(self) -> float:
        """The mean of -ln(the probability given to the true class)."""
        return float(self._section("log_loss"))

    @property
    def best(self) -> metrics.BestThreshold:
        """The threshold that maximises the chosen figure within the limits, with its figures."""
        return cast("metrics.BestThreshold", self._section("best"))

    @property
    def sweep(self) -> metrics.ThresholdSweep:
        """The figures at every threshold at which they change."""
        return cast("metrics.ThresholdSweep", self._section("sweep"))

    @property
    def roc(self) -> ScoreRoc | metrics.MeanRoc:
        """The ROC over the score; without a positive class, that of each class and their mean area."""
        return cast("ScoreRoc | metrics.MeanRoc", self._section("roc"))

    @property
    def pr(self) -> PrecisionRecall | metrics.MeanPrecisionRecall:
        """Precision against recall; without a positive class, that of each class and their mean AP."""
        return cast("PrecisionRecall | metrics.MeanPrecisionRecall", self._section("pr"))

    def at(self, threshold: float) -> metrics.Classified:
        """The figures at another threshold.

        >>> import detect_eval as de
        >>> de.classify([1, 1, 0, 0], score=[0.9, 0.4, 0.6, 0.1]).at(0.3).recall
        1.0
        """
        self._section("sweep")
        pred = metrics.predicted(self._examples, checked_number("threshold", threshold), strict=self.settings["strict"])
        return metrics.classified(self._examples, pred, self.settings["beta"])

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` writes. NaN becomes None, and curves keep at most 1,001 points.

        >>> import detect_eval as de
        >>> de.classify([1, 1, 0, 0], score=[0.9, 0.4, 0.6, 0.1]).to_dict()["roc"]["auc"]
        0.75
        """
        figures = super().to_dict()
        about = {name: figures.pop(name) for name in ("settings", "inputs", "warnings", "left_out")}
        sections = {name: as_json(section) for name, section in self._sections.items()}
        return {"format_version": self.format_version, **about, **figures, **sections}

    def _section(self, name: str) -> Any:
        if name in self.left_out:
            raise LeftOutError(f"There is no {name}: {self.left_out[name]}.")
        return self._sections[name]


def classification_of(
    examples: Examples, threshold: float, goal: Goal, *, strict: bool, as_written: bool
) -> Classification:
    pred = metrics.predicted(examples, threshold, strict=strict)
    sections, left_out = _scored_sections(examples, goal, strict=strict)
    if len(examples.classes) > MOST_CLASSES_IN_A_MATRIX:
        left_out["confusion"] = TOO_MANY_CLASSES
    else:
        sections["confusion"] = metrics.confusion(examples.classes, examples.truth, pred)

    positive = None if examples.positive is None else examples.classes[examples.positive]
    return Classification(
        **vars(metrics.classified(examples, pred, goal.beta)),
        settings={
            "positive": positive,
            "threshold": None if examples.score is None else threshold,
            "strict": strict,
            **goal.to_dict(),
            "as_written": as_written,
        },
        inputs={"examples": len(pred), "has_scores": examples.score is not None or examples.table is not None},
        warnings=list(examples.warnings),
        left_out=left_out,
        _sections={name: sections[name] for name in _OPTIONAL if name in sections},
        _examples=examples,
    )


def _scored_sections(examples: Examples, goal: Goal, *, strict: bool) -> tuple[dict[str, Any], dict[str, str]]:
    """The sections that the scores give, and why they do not give the others."""
    truth, left_out = examples.truth, {}
    sections: dict[str, Any]
    scores: Floats
    if examples.score is not None:
        scores, positive = examples.score, truth == examples.positive
        sections = metrics.curves_of_one(positive, scores, goal, strict=strict)
        of_the_truth = np.where(positive, scores, 1 - scores)
    elif examples.table is not None:
        scores = examples.table
        sections = metrics.curves_of_many(examples.classes, truth, scores)
        of_the_truth = scores[np.arange(len(truth)), truth]
        left_out = dict.fromkeys(("best", "sweep"), "a threshold is for one class, which --positive must name")
    else:
        return {}, dict.fromkeys(_OPTIONAL[1:], "there are no scores")
    why_not = why_no_probabilities(scores)
    if why_not:
        return sections, left_out | {"log_loss": why_not}
    return sections | {"log_loss": metrics.log_loss(of_the_truth)}, left_out
