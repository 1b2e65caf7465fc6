"""Places where the detector may be right, and the label wrong or missing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from detect_eval.analysis.causes import ALARM, Diagnosis
from detect_eval.arrays import Floats, Ints
from detect_eval.data.plan import Paired
from detect_eval.matching.outcomes import Verdicts
from detect_eval.metrics.section import Section

MOST_SUSPECTS = 100
WRONG_CLASS, UNLABELLED = "wrong_class", "unlabelled"


@dataclass(frozen=True)
class Suspect(Section):
    """A prediction, with the class that the truth has in its place."""

    reason: str
    image: str
    label: str | None
    predicted: str | None
    score: float
    iou: float
    xyxy: tuple[float, ...]


def suspects(
    paired: Paired, verdicts: Verdicts, diagnosis: Diagnosis, places_of: Callable[[Ints], Floats]
) -> tuple[Suspect, ...]:
    """By falling score, then by falling IoU. ``places_of`` gives the boxes around the predictions of rising rows."""
    truth, predictions, near = paired.truth, paired.predictions, diagnosis.near_misses
    crossed = truth.label[near.truth] != predictions.label[near.prediction]
    confident = _confident_false_alarms(paired, verdicts, diagnosis)
    rows = np.append(near.prediction[crossed], confident)
    label = np.append(truth.label[near.truth[crossed]], np.full(len(confident), -1))
    iou = np.append(near.iou[crossed], np.zeros(len(confident)))
    score = np.nan_to_num(predictions.score[rows], nan=-np.inf)

    keys = np.array([predictions.image[rows], -iou, -score])
    order = np.lexsort(keys)
    # Those that tie with the last stay until their places are known, so that the order of the file decides nothing.
    ties = (keys[:, order] == keys[:, order[:MOST_SUSPECTS][-1:]]).all(axis=0) if len(order) else np.empty(0, bool)
    best = order[ties | (np.arange(len(order)) < MOST_SUSPECTS)]
    best = best[np.argsort(rows[best])]
    places, predicted = places_of(rows[best]), predictions.label[rows[best]]
    ranking = np.lexsort((label[best], predicted, *places.T[::-1], *keys[:, best]))[:MOST_SUSPECTS]

    names = [*(ref.text for ref in truth.classes), None]
    return tuple(
        Suspect(
            UNLABELLED if label[one] < 0 else WRONG_CLASS,
            truth.images.refs[predictions.image[rows[one]]].text,
            names[label[one]],
            names[predictions.label[rows[one]]],
            float(predictions.score[rows[one]]),
            float(iou[one]),
            tuple(place),
        )
        for one, place in zip(best[ranking], places[ranking].tolist(), strict=True)
    )


def _confident_false_alarms(paired: Paired, verdicts: Verdicts, diagnosis: Diagnosis) -> Ints:
    """Those on background that score as high as the median hit."""
    score = paired.predictions.score
    if not paired.predictions.has_scores or not verdicts.correct.any():
        return np.empty(0, np.int64)
    on_background = diagnosis.of_predictions == ALARM["background"]
    return np.flatnonzero(on_background & (score >= np.median(score[verdicts.correct])))
