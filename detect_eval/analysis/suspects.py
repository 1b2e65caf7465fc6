"""Places where the detector may be right, and the label wrong or missing."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from detect_eval.analysis.causes import ALARM, Diagnosis
from detect_eval.arrays import Floats, Ints
from detect_eval.data.plan import Paired
from detect_eval.kernels.assign import Edges
from detect_eval.matching.outcomes import Decisions, Outcomes
from detect_eval.metrics.section import Section

_MOST_OF_A_REASON = 50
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


# Gives the boxes around the predictions of rising rows.
Places = Callable[[Ints], Floats]


def suspects(
    paired: Paired, judged: tuple[Outcomes, Decisions], diagnosis: Diagnosis, places_of: Places
) -> tuple[Suspect, ...]:
    """The two reasons take turns, so that neither crowds the other out."""
    rows = _confident_false_alarms(paired, judged[1], diagnosis)
    alone = Edges(rows, np.full(len(rows), -1), np.full(len(rows), np.nan))
    lists = (_likeliest(paired, pairs, places_of) for pairs in (diagnosis.across_classes(judged[0]), alone))
    return tuple(filter(None, chain.from_iterable(zip_longest(*lists))))


def _likeliest(paired: Paired, pairs: Edges, places_of: Places) -> list[Suspect]:
    """By falling score, then by falling IoU. A prediction that has no object has -1 for it."""
    (rows, objects, iou), truth, predictions = pairs, paired.truth, paired.predictions
    if not len(rows):
        return []
    label, score = np.append(truth.label, -1)[objects], predictions.score[rows]
    keys = np.nan_to_num([predictions.image[rows], -iou, -score], nan=np.inf)
    order = np.lexsort(keys)
    # Those that tie with the last stay until their places are known, so that the order of the file decides nothing.
    ties = (keys[:, order] == keys[:, order[:_MOST_OF_A_REASON][-1:]]).all(axis=0)
    best = order[ties | (np.arange(len(order)) < _MOST_OF_A_REASON)]
    best = best[np.argsort(rows[best])]
    places, predicted = places_of(rows[best]), predictions.label[rows[best]]
    ranking = np.lexsort((label[best], predicted, *places.T[::-1], *keys[:, best]))[:_MOST_OF_A_REASON]

    names = [*(ref.text for ref in truth.classes), None]
    return [
        Suspect(
            UNLABELLED if objects[one] < 0 else WRONG_CLASS,
            truth.images.refs[predictions.image[rows[one]]].text,
            names[label[one]],
            names[predictions.label[rows[one]]],
            float(score[one]),
            float(iou[one]),
            tuple(place),
        )
        for one, place in zip(best[ranking], places[ranking].tolist(), strict=True)
    ]


def _confident_false_alarms(paired: Paired, decisions: Decisions, diagnosis: Diagnosis) -> Ints:
    """Those away from any label that score as high as the median hit."""
    score = paired.predictions.score
    if not paired.predictions.has_scores or not decisions.correct.any():
        return np.empty(0, np.int64)
    on_background = (diagnosis.of_predictions == ALARM["background"]) & ~diagnosis.on_a_label
    return np.flatnonzero(on_background & (score >= np.median(score[decisions.correct])))
