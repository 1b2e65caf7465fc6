"""Object keypoint similarity (OKS): the mean over an object's labelled points of a bell curve of their distances."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data.keypoints import COCO_POSE, pose_areas
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.data.shapes import Shapes, around_points
from detect_eval.data.table import Table
from detect_eval.frozen import frozen
from detect_eval.kernels.boxes import Boxes, Pairs
from detect_eval.kernels.keypoints import Targets, mark_near, point_exponents
from detect_eval.similarity.measure import Prepared, Similarity, taken

_POINTS_AT_A_TIME = 1 << 17
# What the reference adds to an area.
_PADDING = float(np.spacing(1.0))
_ROUNDING = 1e-9


@frozen
class Poses(Prepared):
    points: Floats  # a row for each
    reach: Boxes
    targets: Targets | None = None  # of objects


class Oks(Similarity[Poses]):
    """It is not symmetric: the object gives the scale, and the points that count."""

    name, plural, short, form, is_thread_safe = "keypoints", "poses", "OKS", "keypoints", True
    floor, has_slow_pairs = 1e-15, True

    def __init__(self, sigmas: Sequence[float] = COCO_POSE.sigmas) -> None:
        self.sigmas = sigmas

    def under(self, paired: Paired) -> "Oks":
        return self if paired.pose is None else Oks(paired.pose.sigmas)

    def prepare(self, shapes: Shapes, canvases: Ints | None = None) -> Poses:
        return self._prepared(shapes, only_seen=False)[0]

    def prepare_truth(self, truth: Table, canvases: Ints | None = None) -> Poses:
        # The ROC sets poses on other images as shares of their sides. Distances are still in the object's pixels.
        sizes = truth.images.sizes.take(truth.image, axis=0) if truth.normalised else None
        return self.prepare_objects(truth.shapes, pose_areas(truth), sizes)

    def prepare_objects(self, shapes: Shapes, area: Floats, stretch: Floats | None = None) -> Poses:
        """``stretch`` has the pixels to a unit of each, across and down."""
        own, labelled = self._prepared(shapes, only_seen=True)
        room, bare = own.reach.numbers, np.flatnonzero(labelled == 0)
        boxes = replace(shapes, keypoints=None).take(bare) if shapes.has_box.all() else shapes.take(bare).as_boxes()
        corner, sides = boxes.boxes[:, :2], np.column_stack(boxes.box_sides())
        room[bare] = np.hstack([corner - sides, corner + sides * 2])
        stretch = np.ones((len(area), 2)) if stretch is None else stretch
        targets = Targets(own.points, labelled, room, stretch, np.maximum(area, 0) + _PADDING, self._variances)

        # From this far, not even the most lenient point scores the floor.
        radius, reach = np.sqrt(2 * _exponent(self.floor) * self._variances.max() * targets.area), np.empty_like(room)
        for side, way in enumerate((-1, -1, 1, 1)):
            reach[:, side] = room[:, side] + way * (radius / stretch[:, side % 2] + _ROUNDING * np.abs(room[:, side]))
        return replace(own, area=area, reach=own.reach._replace(numbers=reach), targets=targets)

    def bounds(self, shapes: Poses) -> Boxes:
        return shapes.reach

    def score(self, a: Poses, b: Poses, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        """NumPy takes the powers and the sums, as in the reference, whose last digits depend on how it does both."""
        scores, points = np.empty(len(pairs.a)), len(self.sigmas)
        step = _POINTS_AT_A_TIME // points + 1
        for first in range(0, len(scores), step):
            some = taken(pairs, slice(first, first + step))
            labelled = _targets(b).labelled[some.b]
            counts = np.where(labelled, labelled, points)
            order, starts = grouped(counts, points + 1)
            similarities, means, done = _similarities(a, b, taken(some, order), counts), np.empty(len(order)), 0
            for count in np.flatnonzero(np.diff(starts)).tolist():
                rows = means[starts[count] : starts[count + 1]]
                similarities[done : done + count * len(rows)].reshape(-1, count).sum(axis=1, out=rows)
                done += count * len(rows)
            scores[first + order] = means / counts[order]
        return scores

    def by_point(self, a: Poses, b: Poses, pairs: Pairs) -> tuple[Floats, Floats]:
        """By pair and point: the similarity, which is NaN where the point is not labelled, and the distance."""
        is_labelled = b.points[pairs.b, 2::3] > 0
        scores, counts = np.full(is_labelled.shape, np.nan), is_labelled.sum(axis=1)
        scores[is_labelled] = _similarities(a, b, taken(pairs, np.flatnonzero(counts)), counts)
        moved = a.points.take(pairs.a, axis=0) - b.points.take(pairs.b, axis=0)
        return scores, np.sqrt(moved[:, ::3] ** 2 + moved[:, 1::3] ** 2)

    def score_and_intersect(self, a: Poses, b: Poses, pairs: Pairs, crowds: Bools) -> tuple[Floats, Floats]:
        """Points have no area, so no pose lies inside or around another."""
        return self.score(a, b, pairs), np.full(len(pairs.a), np.nan)

    def like_corners(self, a: Poses, b: Poses, pairs: Pairs) -> tuple[Floats, Floats]:
        """The box around the points that both have, and that box as moved and stretched by least squares.

        The box around the predicted points would grow with their mere scatter.
        """
        ours, theirs = (own.reshape(-1, len(self.sigmas), 3) for own in (a.points[pairs.a], b.points[pairs.b]))
        theirs[..., 2] = (theirs[..., 2] > 0) & ours[..., :2].any(axis=2)
        boxes = around_points(theirs, only_seen=True).corners
        kept = (boxes[:, 2:] > boxes[:, :2]).all(axis=1) & theirs[..., 2].any(axis=1)
        weights, sides = theirs[kept, :, 2:], (ours[kept, :, :2], theirs[kept, :, :2])
        moved, centre = ((weights * side).sum(axis=1) / weights.sum(axis=1) for side in sides)
        apart = weights * (sides[1] - centre[:, None])
        scale = np.maximum((apart * (sides[0] - moved[:, None])).sum(axis=1) / (apart**2).sum(axis=1), 0)
        return np.tile(moved, 2) + np.tile(scale, 2) * (boxes[kept] - np.tile(centre, 2)), boxes[kept]

    def may_reach(self, a: Poses, b: Poses, pairs: Pairs, crowds: Bools, least: float) -> Pairs:
        if least <= 0:
            return pairs
        is_near = np.empty(len(pairs.a), bool)
        mark_near(a.points, a.reach.numbers, _targets(b), pairs, _exponent(least), is_near)
        return taken(pairs, np.flatnonzero(is_near))

    def slow_pairs(self, a: Poses, b: Poses, pairs: Pairs) -> int:
        return len(pairs.a) * (len(self.sigmas) > len(COCO_POSE.sigmas))

    @cached_property
    def _variances(self) -> Floats:
        return (np.array(self.sigmas, np.float64) * 2) ** 2

    def _prepared(self, shapes: Shapes, *, only_seen: bool) -> tuple[Poses, Ints]:
        """With how many points of each are seen, if only those are wanted."""
        size = len(shapes), len(self.sigmas), 3
        keypoints = np.zeros(size) if shapes.keypoints is None else np.ascontiguousarray(shapes.keypoints, np.float64)
        assert keypoints.shape == size, "the kernels take a sigma for each point"
        (corners, checksums, counts), no = around_points(keypoints, only_seen=only_seen), np.zeros(len(shapes), bool)
        area = (corners[:, 2] - corners[:, 0]) * (corners[:, 3] - corners[:, 1])
        points = keypoints.reshape(len(shapes), 3 * len(self.sigmas))
        return Poses(
            shapes, shapes.around(), area, checksums.view(np.int64) >> 2, no, points, Boxes(corners, no)
        ), counts


def _targets(objects: Poses) -> Targets:
    assert objects.targets is not None, "objects are prepared with their areas"
    return objects.targets


def _exponent(similarity: float) -> float:
    """A little more than that of a point which scores so much."""
    return _ROUNDING - math.log(similarity)


def _similarities(a: Poses, b: Poses, pairs: Pairs, counts: Ints) -> Floats:
    """Of the points that count, pair after pair."""
    exponents = np.empty(counts.sum() + 1)
    point_exponents(a.points, _targets(b), pairs, exponents)
    return np.exp(exponents[:-1], out=exponents[:-1])


KEYPOINTS = Oks()
