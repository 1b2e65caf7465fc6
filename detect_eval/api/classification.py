"""``classify``: a classifier's figures."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any, ClassVar

from detect_eval.adapters.examples import columns_of_examples
from detect_eval.data.options import checked_number
from detect_eval.errors import as_keywords, warn
from detect_eval.evaluation.classifier import THRESHOLD, ClassifierEvaluation, check_one_kind, evaluate_classifier
from detect_eval.frozen import frozen_entity
from detect_eval.metrics import classification as metrics
from detect_eval.metrics.matrix import Confusion
from detect_eval.metrics.pr import PrecisionRecall
from detect_eval.metrics.roc_curve import ScoreRoc
from detect_eval.metrics.section import FORMAT_VERSION, PYTHON_ONLY


def _section(name: str, text: str) -> Any:
    return property(lambda result: result._evaluation.section(name), doc=text)


@frozen_entity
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
    _evaluation: ClassifierEvaluation = field(repr=False, metadata=PYTHON_ONLY)

    format_version = FORMAT_VERSION
    confusion: ClassVar[Confusion] = _section("confusion", "Classes against classes, with the truth in rows.")
    log_loss: ClassVar[float] = _section("log_loss", "The mean of -ln(the probability given to the true class).")
    best: ClassVar[metrics.BestThreshold] = _section("best", "The best threshold within the limits, with its figures.")
    sweep: ClassVar[metrics.ThresholdSweep] = _section("sweep", "The figures at every threshold at which they change.")
    roc: ClassVar[ScoreRoc | metrics.MeanRoc] = _section(
        "roc", "The ROC over the score; without a positive class, that of each class and their mean area."
    )
    pr: ClassVar[PrecisionRecall | metrics.MeanPrecisionRecall] = _section(
        "pr", "Precision against recall; without a positive class, that of each class and their mean AP."
    )

    def at(self, threshold: float) -> metrics.Classified:
        """The figures at another threshold.

        >>> import detect_eval as de
        >>> de.classify([1, 1, 0, 0], score=[0.9, 0.4, 0.6, 0.1]).at(0.3).recall
        1.0
        """
        self._evaluation.section("sweep")
        examples = self._evaluation.examples
        pred = metrics.predicted(examples, checked_number("threshold", threshold), strict=self.settings["strict"])
        return metrics.classified(examples, pred, self.settings["beta"])

    def to_dict(self) -> dict[str, Any]:
        """What ``--json`` writes. NaN becomes None, and curves keep at most 1,001 points.

        >>> import detect_eval as de
        >>> de.classify([1, 1, 0, 0], score=[0.9, 0.4, 0.6, 0.1]).to_dict()["roc"]["auc"]
        0.75
        """
        return self._evaluation.report()


def classify(
    truth: Any,
    *,
    score: Any = None,
    pred: Any = None,
    positive: Any = None,
    threshold: float = THRESHOLD,
    strict: bool = False,
    best: str = "f1",
    limit: str | Sequence[str] = (),
    beta: float = 1.0,
    as_written: bool = False,
) -> Classification:
    """Judge a classifier by its scores, or by its predicted classes. The options are those of ``detect-eval classify``.

    ``truth`` and ``pred`` hold a label for each example. ``score`` holds the positive class's score for each; or, for
    many classes, is a dict from class to scores, or an N×K array with the classes in sorted order. Scores outside
    0 to 1 need a ``threshold``.

    >>> import detect_eval as de
    >>> result = de.classify(["cat", "dog", "dog", "cat"], score=[0.1, 0.9, 0.4, 0.3], positive="dog")
    >>> result.tp, result.fn, result.roc.auc, result.best.threshold
    (1, 1, 1.0, 0.4)
    """
    check_one_kind(score is not None, pred is not None)
    columns = columns_of_examples(truth, score, pred)
    run = evaluate_classifier(*columns, positive, threshold, strict, best, limit, beta, as_written)
    warn(run.examples.warnings)
    return Classification(
        **vars(run.counts),
        settings=dict(run.settings),
        inputs=run.inputs,
        warnings=list(map(as_keywords, run.examples.warnings)),
        left_out={name: as_keywords(reason) for name, reason in run.left_out.items()},
        _evaluation=run,
    )
