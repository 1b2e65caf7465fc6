"""The evaluation of a classifier."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.classifier.examples import Examples, why_no_probabilities, with_predictions, with_scores
from detect_eval.data.classifier.labels import LabelColumn
from detect_eval.data.classifier.score_columns import Scores
from detect_eval.data.goals import CLASSIFIER_FIGURES, Goal
from detect_eval.data.options import checked_number
from detect_eval.errors import InputError, LeftOutError, as_flags, option, refuse_doubts
from detect_eval.frozen import frozen
from detect_eval.metrics import classification as metrics
from detect_eval.metrics.matrix import MOST_CLASSES_IN_A_MATRIX, TOO_MANY_CLASSES
from detect_eval.metrics.section import FORMAT_VERSION, as_json

_OPTIONAL = ("confusion", "log_loss", "best", "sweep", "roc", "pr")
_ROUNDING = 1e-6  # by which a probability in float32 may pass 1


class _Default(float):
    """Tells a threshold that nobody gave from the same number, given."""


THRESHOLD: float = _Default(0.5)


@frozen
class ClassifierEvaluation:
    examples: Examples
    settings: dict[str, Any]
    counts: metrics.Classified
    sections: Mapping[str, Any]
    left_out: Mapping[str, str]

    @property
    def inputs(self) -> dict[str, Any]:
        has_scores = self.examples.score is not None or self.examples.table is not None
        return {"examples": len(self.examples.truth), "has_scores": has_scores}

    def section(self, name: str) -> Any:
        if name in self.left_out:
            raise LeftOutError(f"There is no {name}: {self.left_out[name]}.")
        return self.sections[name]

    def report(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "settings": as_json(self.settings),
            "inputs": self.inputs,
            "warnings": list(map(as_flags, self.examples.warnings)),
            "left_out": {name: as_flags(reason) for name, reason in self.left_out.items()},
            **self.counts.to_dict(),
            **{name: as_json(self.sections[name]) for name in _OPTIONAL if name in self.sections},
        }


def check_one_kind(has_score: bool, has_pred: bool) -> None:
    if has_score == has_pred:
        raise InputError(
            f"Give either the classifier's scores ({option('score')}) or its predicted classes ({option('pred')})."
        )


def evaluate_classifier(
    truth: LabelColumn,
    given: LabelColumn | Scores,
    positive: Any,
    threshold: float,
    strict: bool,
    best: str,
    limit: str | Sequence[str],
    beta: float,
    as_written: bool,
    where: str = "",
) -> ClassifierEvaluation:
    is_default, strict = isinstance(threshold, _Default), bool(strict)
    threshold, goal = checked_number(option("threshold"), threshold), Goal.of(best, limit, beta, CLASSIFIER_FIGURES)
    if isinstance(given, Scores):
        examples = with_scores(truth, given, positive)
    else:
        examples = with_predictions(truth, given, positive)
    if examples.score is None and (threshold != THRESHOLD or goal.is_chosen):
        cure = f"Give {option('score')} in place of {option('pred')}"
        cure = cure if examples.table is None else f"Name it with {option('positive')}"
        raise InputError(
            f"{option('threshold')}, {option('best')} and {option('limit')} need the score of one class. {cure}, or "
            "drop them."
        )
    refuse_doubts((where + doubt for doubt in _doubts(examples, is_default=is_default)), as_written=as_written)

    pred = metrics.predicted(examples, threshold, strict=strict)
    sections, left_out = _scored_sections(examples, goal, strict=strict)
    if len(examples.classes) > MOST_CLASSES_IN_A_MATRIX:
        left_out["confusion"] = TOO_MANY_CLASSES
    else:
        sections["confusion"] = metrics.confusion(examples.classes, examples.truth, pred)
    settings = {
        "positive": None if examples.positive is None else examples.classes[examples.positive],
        "threshold": None if examples.score is None else threshold,
        "strict": strict,
        **goal.to_dict(),
        "as_written": bool(as_written),
    }
    return ClassifierEvaluation(examples, settings, metrics.classified(examples, pred, goal.beta), sections, left_out)


def _doubts(examples: Examples, *, is_default: bool) -> Iterator[str]:
    yield from examples.doubts
    score = examples.score
    if is_default and score is not None and (score.min() < -_ROUNDING or score.max() > 1 + _ROUNDING):
        yield (
            f"The scores run from {score.min():g} to {score.max():g}, and the default threshold of {THRESHOLD} is for "
            f"probabilities. Give {option('threshold')} in their units, such as 50 for percentages or 0 for logits."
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
        left_out = dict.fromkeys(
            ("best", "sweep"), f"a threshold is for one class, which {option('positive')} must name"
        )
    else:
        return {}, dict.fromkeys(_OPTIONAL[1:], "there are no scores")
    why_not = why_no_probabilities(scores)
    if why_not:
        return sections, left_out | {"log_loss": why_not}
    return sections | {"log_loss": metrics.log_loss(of_the_truth)}, left_out
