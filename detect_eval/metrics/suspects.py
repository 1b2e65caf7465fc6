"""Places where the detector may be right, and the label wrong or missing."""

from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.paths import is_absolute, without_roots
from detect_eval.data.plan import Paired
from detect_eval.kernels.assign import Edges
from detect_eval.matching.backend import Rows
from detect_eval.matching.error_kinds import ALARM, ErrorKinds
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import Decisions
from detect_eval.metrics.errors import error_kinds
from detect_eval.metrics.metric import Evaluated, Metric, matched
from detect_eval.metrics.section import Section, as_json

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


def _suspects(run: Evaluated) -> tuple[Suspect, ...]:
    """The two reasons take turns, so that neither crowds the other out."""
    (outcomes, decisions), kinds = matched(run), error_kinds(run)
    rows = _confident_false_alarms(run.paired, decisions, kinds)
    alone = Edges(rows, np.full(len(rows), -1), np.full(len(rows), np.nan))
    lists = (_likeliest(run, pairs) for pairs in (kinds.across_classes(outcomes), alone))
    return tuple(filter(None, chain.from_iterable(zip_longest(*lists))))


def _likeliest(run: Evaluated, pairs: Edges) -> list[Suspect]:
    """By falling score, then by falling IoU. A prediction that has no object has -1 for it."""
    (rows, objects, iou), truth, predictions = pairs, run.paired.truth, run.paired.predictions
    if not len(rows):
        return []
    label, score = np.append(truth.label, -1)[objects], predictions.score[rows]
    keys = np.nan_to_num([predictions.image[rows], -iou, -score], nan=np.inf)
    order = np.lexsort(keys)
    # Those that tie with the last stay until their places are known, so that the order of the file decides nothing.
    ties = (keys[:, order] == keys[:, order[:_MOST_OF_A_REASON][-1:]]).all(axis=0)
    best = order[ties | (np.arange(len(order)) < _MOST_OF_A_REASON)]
    best = best[np.argsort(rows[best])]
    is_best = np.zeros(len(predictions), bool)
    is_best[rows[best]] = True
    located, places = run.backend.map("Locating", _boxes, (Rows.OF_PREDICTIONS, Rows.ANY), (Rows.PREDICTIONS, is_best))
    places, predicted = places[np.argsort(located)], predictions.label[rows[best]]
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


def _confident_false_alarms(paired: Paired, decisions: Decisions, kinds: ErrorKinds) -> Ints:
    """Those away from any label that score as high as the median hit."""
    score = paired.predictions.score
    if not paired.predictions.has_scores or not decisions.correct.any():
        return np.empty(0, np.int64)
    on_background = (kinds.of_predictions == ALARM["background"]) & ~kinds.on_a_label
    return np.flatnonzero(on_background & (score >= np.median(score[decisions.correct])))


def _boxes(matcher: Matcher, chosen: Bools) -> tuple[Ints, Floats]:
    rows = np.flatnonzero(chosen)
    return rows, matcher.finder.predicted_shapes.corners(rows)


def _without_roots(run: Evaluated, suspects: tuple[Suspect, ...]) -> dict[str, Any]:
    if any(is_absolute(suspect.image) for suspect in suspects):
        names = run.paired.truth.images.names
        short = dict(zip(names, without_roots(names), strict=True))
        suspects = tuple(replace(suspect, image=short[suspect.image]) for suspect in suspects)
    return {"suspects": as_json(suspects)}


SUSPECTS = Metric("suspects", _suspects, explains=True, to_json=_without_roots)
