"""Which keypoints are placed worst, over the poses that are found."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.errors import option
from detect_eval.frozen import frozen
from detect_eval.kernels.boxes import Pairs
from detect_eval.matching.backend import Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.outcomes import reaches
from detect_eval.metrics.metric import Draws, Evaluated, Metric, Need, Statistic
from detect_eval.metrics.section import Loss, Section, Share, Size
from detect_eval.text import Report, shortened, shown

# A point is well placed from this similarity, which is 2.35 sigmas of the object's scale away.
_PLACED = 0.5
_MOST_NAMED, _LONGEST_NAME, _ROOM = 3, 16, 48


@frozen
class Point(Section):
    """Over the pairs whose object has this point labelled. ``distance`` is the median, in pixels."""

    labelled: Size
    similarity: Share
    placed: Share
    distance: Loss


@frozen
class Keypoints(Point):
    """Over every labelled point of the pairs that reach the threshold. ``worst`` has the names by rising similarity."""

    pairs: Size
    worst: tuple[str, ...] = field(repr=False)
    points: Mapping[str, Point] = field(repr=False)


class _Measured(NamedTuple):
    """By pair and point, with NaN where that is not labelled."""

    truth: Ints
    similarity: Floats
    distance: Floats


def _measure(matcher: Matcher, *, rule: str, tau: float, strict: bool) -> _Measured:
    prediction, truth, oks = matcher.pairs(rule=rule, tau=tau, strict=strict)
    found = reaches(oks, tau, strict=strict)
    measure: Any = matcher.similarity
    finder, pairs = matcher.finder, Pairs(prediction[found], truth[found])
    return _Measured(pairs.b, *measure.by_point(finder.predicted_shapes, finder.truth_shapes, pairs))


def _measured(run: Evaluated) -> _Measured:
    settings = run.plan.settings
    measure = partial(_measure, rule=settings.match, tau=settings.iou, strict=settings.strict)
    return run.backend.map("Measuring the keypoints", measure, (Rows.OF_OBJECTS, Rows.ANY, Rows.ANY))


def _figures(similarity: Floats, distance: Floats) -> tuple[int, float, float, float]:
    """Sorted, so that the order of the records cannot move a digit."""
    is_labelled = ~np.isnan(similarity)
    own, apart = np.sort(similarity[is_labelled]), np.sort(distance[is_labelled])
    if not len(own):
        return 0, math.nan, math.nan, math.nan
    middle = (apart[len(own) // 2] + apart[(len(own) - 1) // 2]) / 2
    return len(own), float(own.mean()), float(np.mean(own >= _PLACED)), float(middle)


def _names(run: Evaluated) -> list[str]:
    """One that is empty or repeated gets its place."""
    names = run.plan.shapes.pose.names if run.plan.shapes.pose else ()
    uses = Counter(names)
    return [name if name and uses[name] == 1 else f"{name}#{place}" for place, name in enumerate(names)]


def _keypoints(run: Evaluated) -> Keypoints:
    _, similarity, distance = _measured(run)
    points = {name: Point(*_figures(*own)) for name, *own in zip(_names(run), similarity.T, distance.T, strict=True)}
    worst = sorted((name for name in points if points[name].labelled), key=lambda name: points[name].similarity)
    return Keypoints(*_figures(similarity, distance), len(similarity), tuple(worst), points)


def _statistic(run: Evaluated, _: str) -> Statistic:
    (truth, similarity, _distance), images = _measured(run), len(run.paired.truth.images)
    sums = np.nansum(similarity, axis=1), (similarity >= _PLACED).sum(axis=1), (similarity >= 0).sum(axis=1)
    by_image = np.array([np.bincount(run.paired.truth.image[truth], own, images) for own in sums])

    def statistic(resamples: Draws) -> dict[str, Floats]:
        total, placed, labelled = by_image @ resamples.T
        labelled = np.where(labelled > 0, labelled, np.nan)
        return {"keypoints.similarity": total / labelled, "keypoints.placed": placed / labelled}

    return statistic


def _remarks(report: Report) -> dict[str, str]:
    points, worst = report["keypoints"]["points"], report["keypoints"]["worst"][:_MOST_NAMED]
    named = [f"{shortened(name, _LONGEST_NAME)} {shown(points[name]['similarity'])}" for name in worst]
    while len(", ".join(named)) > _ROOM:
        named.pop()
    return {"keypoints.similarity": f"worst: {', '.join(named)}" if named else "undefined: no pose is found"}


_POSES = Need(
    lambda run: None if run.plan.shapes.pose else "no poses are compared",
    f"{{name}} needs poses, and {{reason}}. Give {option('geometry', 'keypoints')}, if both sides have keypoints.",
)

KEYPOINTS = Metric(
    "keypoints",
    _keypoints,
    Keypoints,
    needs={"keypoints": _POSES},
    is_expected=False,
    headlines=["keypoints.similarity"],
    remarks=_remarks,
    meanings={
        "keypoints.similarity": "How near each labelled point of a found pose is placed, on average. 1 is exact."
    },
    statistic=_statistic,
    follows_the_cut=True,
)
