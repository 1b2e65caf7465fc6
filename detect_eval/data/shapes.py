"""Boxes, outlines, masks and keypoints as columns, exactly as they were given."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, all_zero
from detect_eval.data import ragged
from detect_eval.data.masks import Masks
from detect_eval.data.outlines import Outlines
from detect_eval.frozen import frozen
from detect_eval.kernels.boxes import Boxes
from detect_eval.kernels.keypoints import Enclosed, enclose_poses
from detect_eval.kernels.threads import spread

# Beyond this the products in an intersection would overflow.
LARGEST_COORDINATE = 1e50
# Normalised coordinates may stray a little outside the image.
MOST_NORMALISED = 1.5
CORNERS = ("x1", "y1", "x2", "y2")  # as columns are called
_CACHED_ROWS, _POINTS_FOR_A_THREAD = 8192, 200_000
_PROBED_ROWS, _STRAY_SHARE = 250, 0.05


def corners_of(boxes: Boxes) -> Floats:
    """A copy as xyxy."""
    corners = boxes.numbers.copy()
    for axis in (0, 1):
        far = corners[:, axis + 2]
        np.add(far, corners[:, axis], out=far, where=boxes.is_xywh)
    return corners


def around_points(keypoints: Floats, *, only_seen: bool) -> Enclosed:
    """A pose with no point seen has the box around all."""
    count, points, _ = keypoints.shape
    whole = Enclosed(np.empty((count, 4)), np.empty(count), np.empty(count, np.int64))

    def run(start: int, stop: int) -> None:
        rows = keypoints[start:stop].reshape(stop - start, 3 * points)
        enclose_poses(rows, 0.0 if only_seen else -np.inf, Enclosed._make(own[start:stop] for own in whole))

    spread(run, count, least=_POINTS_FOR_A_THREAD // points + 1)
    return whole


@frozen
class Pose:
    """A kind of pose. The names and the skeleton are those of ``Table.class_facts``."""

    names: tuple[str, ...]
    skeleton: tuple[tuple[int, int], ...] = ()  # the points that a limb joins, from 0
    sigmas: tuple[float, ...] = ()  # none, where they are unknown


@frozen
class Shapes:
    """Each record's box, its outline or mask, and its keypoints, or some of those.

    Boxes keep their own format: converting them would move the last digit.
    """

    boxes: Floats  # NaN where there is none
    is_xywh: Bools  # otherwise xyxy
    outlines: Outlines
    masks: Masks | None = None
    keypoints: Floats | None = None  # by record and point: x, y and visibility, or NaN
    num_keypoints: Floats | None = None  # COCO's own count of the labelled ones, or NaN
    pose: Pose | None = None  # if they are compared by their keypoints, which every record then has

    @staticmethod
    def from_boxes(boxes: Floats, *, xywh: bool = False) -> "Shapes":
        return Shapes(boxes, np.full(len(boxes), xywh), Outlines.none(len(boxes)))

    @staticmethod
    def in_format(numbers: Floats, box_format: str, *, copy: bool = True) -> "Shapes":
        """From boxes in xyxy, xywh or cxcywh. Without ``copy`` they are changed in place."""
        boxes = numbers.copy() if copy else numbers
        # A stretch stays in the processor's cache from one step to the next.
        for start in range(0, len(boxes) if box_format == "cxcywh" else 0, _CACHED_ROWS):
            x, y, width, height = boxes[start : start + _CACHED_ROWS].T
            x -= width / 2
            y -= height / 2
        return Shapes.from_boxes(boxes, xywh=box_format != "xyxy")

    @staticmethod
    def from_polygons(polygons: Floats) -> "Shapes":
        return Shapes.from_outlines(Outlines.from_polygons(polygons))

    @staticmethod
    def from_outlines(outlines: Outlines) -> "Shapes":
        count = len(outlines.record_starts) - 1
        return Shapes(np.full((count, 4), np.nan), np.zeros(count, bool), outlines)

    @staticmethod
    def from_keypoints(keypoints: Floats) -> "Shapes":
        return replace(Shapes.from_outlines(Outlines.none(len(keypoints))), keypoints=keypoints)

    @staticmethod
    def concatenate(parts: Sequence["Shapes"]) -> "Shapes":
        masked = any(part.masks for part in parts)
        is_counted = any(part.num_keypoints is not None for part in parts)
        return Shapes(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.is_xywh for part in parts]),
            Outlines.concatenate([part.outlines for part in parts]),
            Masks.concatenate([part.masks or Masks.none(len(part)) for part in parts]) if masked else None,
            _stacked_keypoints(parts),
            np.concatenate([part.labelled_points for part in parts], dtype=np.float64) if is_counted else None,
            parts[0].pose,
        )

    def __len__(self) -> int:
        return len(self.boxes)

    @property
    def are_boxes(self) -> bool:
        """Whether no record has an outline or a mask."""
        return self.masks is None and not len(self.outlines.is_hole)

    @cached_property
    def has_box(self) -> Bools:
        return ~np.isnan(self.boxes[:, 0])

    @property
    def has_outline(self) -> Bools:
        return self.outlines.ring_counts > 0 if len(self.outlines.is_hole) else np.zeros(len(self), bool)

    @property
    def has_mask(self) -> Bools:
        return np.zeros(len(self), bool) if self.masks is None else self.masks.present

    @property
    def has_keypoints(self) -> Bools:
        return self.point_counts > 0

    @property
    def has_area(self) -> Bools:
        """A box, an outline or a mask."""
        return self.has_box if self.are_boxes else self.has_box | self.has_outline | self.has_mask

    @property
    def has_any(self) -> Bools:
        """A record that has a text may go without a shape."""
        return self.has_area if self.keypoints is None else self.has_area | self.has_keypoints

    @cached_property
    def point_counts(self) -> Ints:
        """How many keypoints each record has."""
        if self.keypoints is None:
            return all_zero(len(self))
        counts, fewer = np.full(len(self), self.keypoints.shape[1]), np.isnan(self.keypoints[:, -1, 0])
        counts[fewer] = np.count_nonzero(~np.isnan(self.keypoints[fewer, :, 0]), axis=1)
        return counts

    @cached_property
    def labelled_points(self) -> Floats:
        """As each record states it, or else how many have a visibility above 0."""
        if self.num_keypoints is not None and not np.isnan(self.num_keypoints).any():
            return self.num_keypoints
        counts = (
            np.zeros(len(self)) if self.keypoints is None else (self.keypoints[..., 2] > 0).sum(axis=1, dtype=float)
        )
        stated = self.num_keypoints
        return counts if stated is None else np.where(np.isnan(stated), counts, stated)

    @property
    def extents(self) -> Floats:
        """As xyxy or NaN, the box around all of each record's keypoints, seen or not."""
        if self.keypoints is None:
            return np.full((len(self), 4), np.nan)
        return around_points(self.keypoints, only_seen=False).corners

    @property
    def _written(self) -> list[Floats]:
        """The coordinates that show the units. Keypoints do only where they stand alone."""
        written = [self.boxes, self.outlines.vertices]
        return written if self.keypoints is None or self.has_area.any() else [*written, self.keypoints[..., :2]]

    @property
    def reach(self) -> float:
        """The greatest number that was written. A mask is surely in pixels."""
        greatest = (np.fmax.reduce(np.abs(part), axis=None, initial=0) for part in self._written)
        return float(max(greatest)) if self.masks is None else np.inf

    @cached_property
    def look_normalised(self) -> bool:
        written = self._written
        # The first few nearly always settle it.
        if any((np.abs(numbers[:_PROBED_ROWS]) > MOST_NORMALISED).any() for numbers in written):
            return False
        if self.reach > MOST_NORMALISED:
            return False
        numbers = np.concatenate(written, axis=None)
        numbers = numbers[~np.isnan(numbers)]
        return bool((numbers % 1).any() and (np.abs(numbers) > 1.05).mean() <= _STRAY_SHARE)

    def take(self, rows: Ints) -> "Shapes":
        masks = self.masks and self.masks.take(rows)
        points, counts = (
            own if own is None else own.take(rows, axis=0) for own in (self.keypoints, self.num_keypoints)
        )
        boxes, outlines = self.boxes.take(rows, axis=0), self.outlines.take(rows)
        return Shapes(boxes, self.is_xywh[rows], outlines, masks, points, counts, self.pose)

    def envelopes(self) -> Floats:
        """As xyxy, each record's box, or else the box around its outline, its mask or its seen keypoints."""
        envelopes = corners_of(Boxes(self.boxes, self.is_xywh))
        if self.keypoints is not None and not self.has_area.all():
            np.copyto(envelopes, around_points(self.keypoints, only_seen=True).corners, where=~self.has_area[:, None])
        outlined = np.flatnonzero(self.has_outline & ~self.has_box)
        if len(outlined):
            outlines = self.outlines.take(outlined)
            starts = outlines.vertex_starts[:-1]
            envelopes[outlined, :2] = np.minimum.reduceat(outlines.vertices, starts)
            envelopes[outlined, 2:] = np.maximum.reduceat(outlines.vertices, starts)
        if self.masks is not None:
            np.copyto(envelopes, self.masks.envelope, where=(self.has_mask & ~self.has_box)[:, None])
        return envelopes

    def around(self) -> Boxes:
        """The envelopes, with no copy of the boxes if that is all there is."""
        if self.has_box.all():
            return Boxes(np.ascontiguousarray(self.boxes), self.is_xywh)
        return Boxes(self.envelopes(), np.zeros(len(self), bool))

    def box_sides(self) -> tuple[Floats, Floats]:
        """Widths and heights of the boxes."""
        x, y, third, fourth = self.boxes.T
        if self.is_xywh.all():
            return third, fourth
        return np.where(self.is_xywh, third, third - x), np.where(self.is_xywh, fourth, fourth - y)

    def rotations(self) -> Floats:
        """Degrees from the nearest axis: the mean direction of the edges, by length, with right angles as one."""
        points = self.outlines.vertices @ [1, 1j]
        edges, owner = points[self.outlines.following()] - points, ragged.owners(self.outlines.vertex_starts)
        lengths, turns = np.abs(edges), 4 * np.angle(edges)
        x, y, around = (np.bincount(owner, lengths * part, len(self)) for part in (np.cos(turns), np.sin(turns), 1))
        # A circle has no direction, and a mask has no edges to take one from.
        is_unknown = (np.hypot(x, y) < 1e-6 * around) | self.has_mask
        return np.where(is_unknown, np.nan, np.abs(np.degrees(np.arctan2(y, x))) / 4)

    def preferring_boxes(self) -> "Shapes":
        if self.are_boxes:
            return self
        outlines = self.outlines.only(~self.has_box) if len(self.outlines.is_hole) else self.outlines
        return replace(self, outlines=outlines, masks=self.masks and self.masks.only(~self.has_box))

    def preferring_outlines(self) -> "Shapes":
        """Or masks."""
        if not self.has_box.any():
            return self
        return replace(self, boxes=np.where((self.has_outline | self.has_mask)[:, None], np.nan, self.boxes))

    def as_boxes(self) -> "Shapes":
        """The keypoints stay."""
        if self.are_boxes and (self.keypoints is None or self.has_box.all()):
            return self
        boxes = np.where(self.has_box[:, None], self.boxes, self.envelopes())
        is_xywh, outlines = self.is_xywh & self.has_box, Outlines.none(len(self))
        return replace(self, boxes=boxes, is_xywh=is_xywh, outlines=outlines, masks=None)

    def as_poses(self, pose: Pose) -> "Shapes":
        """Each record with a box and all of these points, which are unlabelled where it has none."""
        keypoints, size = self.keypoints, (len(self), len(pose.names), 3)
        if keypoints is None or keypoints.shape != size or not self.has_keypoints.all():
            keypoints = np.zeros(size)
            if self.keypoints is not None and self.has_keypoints.any():
                keypoints[self.has_keypoints] = self.keypoints[self.has_keypoints, : len(pose.names)]
        return replace(self.as_boxes(), keypoints=keypoints, pose=pose)

    def without_keypoints(self, *, only_seen: bool = True) -> "Shapes":
        """A record that has nothing else gets the box around them."""
        if self.keypoints is None:
            return self
        boxes, alone = self.boxes, ~self.has_area
        if alone.any():
            around = around_points(self.keypoints, only_seen=only_seen).corners
            around[:, 2:] -= around[:, :2]
            boxes = np.where(alone[:, None], around, boxes)
        return Shapes(boxes, self.is_xywh | alone, self.outlines, self.masks)

    def without_masks(self) -> "Shapes":
        """A mask becomes the box around it."""
        if self.masks is None:
            return self
        boxes = self.as_boxes()
        return replace(
            boxes, boxes=np.where(self.has_outline[:, None], self.boxes, boxes.boxes), outlines=self.outlines
        )

    def as_outlines(self) -> Outlines:
        """Each record's outline, or else the corners of its envelope."""
        rows = np.flatnonzero(~self.has_outline)
        if not len(rows):
            return self.outlines
        corners = self.take(rows).envelopes()[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
        return self.outlines.replacing(rows, [Outlines.from_polygons(corners)])

    def times(self, sizes: Floats) -> "Shapes":
        """Each record multiplied by its own width and height. There must be no masks."""
        return self._scaled(np.multiply, sizes, self.boxes * np.tile(sizes, 2), self.is_xywh)

    def divided_by(self, sizes: Floats) -> "Shapes":
        """The reverse. Corners are divided, so boxes that touch still do."""
        boxes = self.envelopes()
        for side in range(4):
            boxes[:, side] /= sizes[:, side % 2]
        if not self.has_box.all():
            boxes[~self.has_box] = np.nan
        return self._scaled(np.divide, sizes, boxes, np.zeros(len(self), bool))

    def _scaled(self, scale: np.ufunc, sizes: Floats, boxes: Floats, is_xywh: Bools) -> "Shapes":
        outlines, keypoints = self.outlines, self.keypoints
        if len(outlines.vertices):
            outlines = replace(
                outlines, vertices=scale(outlines.vertices, sizes[ragged.owners(outlines.vertex_starts)])
            )
        if keypoints is not None:
            keypoints = scale(keypoints, np.column_stack([sizes, np.ones(len(sizes))])[:, None])
        return Shapes(boxes, is_xywh, outlines, None, keypoints, self.num_keypoints, self.pose)


def _stacked_keypoints(parts: Sequence[Shapes]) -> Floats | None:
    """With room for the most that any has."""
    given = {place: part.keypoints for place, part in enumerate(parts) if part.keypoints is not None}
    if not given:
        return None
    starts = ragged.starts_of(list(map(len, parts)))
    shape = starts[-1], max(own.shape[1] for own in given.values()), 3
    stacked = np.full(shape, np.nan, np.result_type(*{own.dtype for own in given.values()}))
    for place, own in given.items():
        stacked[starts[place] : starts[place + 1], : own.shape[1]] = own
    return stacked
