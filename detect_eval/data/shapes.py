"""Boxes, outlines and masks as columns, exactly as they were given."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, all_zero
from detect_eval.data import ragged
from detect_eval.data.masks import Masks
from detect_eval.frozen import frozen
from detect_eval.kernels.boxes import Boxes

# Beyond this the products in an intersection would overflow.
LARGEST_COORDINATE = 1e50
# Normalised coordinates may stray a little outside the image.
MOST_NORMALISED = 1.5
_CACHED_ROWS = 8192
_PROBED_NUMBERS, _STRAY_SHARE = 1000, 0.05


def corners_of(boxes: Boxes) -> Floats:
    """A copy as xyxy."""
    corners = boxes.numbers.copy()
    for axis in (0, 1):
        far = corners[:, axis + 2]
        np.add(far, corners[:, axis], out=far, where=boxes.is_xywh)
    return corners


@frozen
class Outlines:
    """For each record, any number of rings. A hole belongs to the last ring before it that is none."""

    vertices: Floats
    ring_starts: Ints  # into the vertices
    is_hole: Bools
    record_starts: Ints  # into the rings

    @staticmethod
    def none(count: int) -> "Outlines":
        return Outlines(np.empty((0, 2)), np.zeros(1, np.int64), np.empty(0, bool), all_zero(count + 1))

    @staticmethod
    def from_polygons(polygons: Floats) -> "Outlines":
        """From (N, K, 2) vertices."""
        count, length, _ = polygons.shape
        records = np.arange(count + 1)
        return Outlines(np.ascontiguousarray(polygons).reshape(-1, 2), records * length, np.zeros(count, bool), records)

    @staticmethod
    def from_parts(rings: Sequence[Floats]) -> "Outlines":
        """One record, without holes."""
        starts = ragged.starts_of(list(map(len, rings)))
        return Outlines(np.concatenate(rings), starts, np.zeros(len(rings), bool), np.array([0, len(rings)]))

    @staticmethod
    def concatenate(parts: Sequence["Outlines"]) -> "Outlines":
        if not any(len(part.is_hole) for part in parts):
            return Outlines.none(sum(len(part.record_starts) - 1 for part in parts))
        return Outlines(
            np.concatenate([part.vertices for part in parts]),
            ragged.concatenate([part.ring_starts for part in parts]),
            np.concatenate([part.is_hole for part in parts]),
            ragged.concatenate([part.record_starts for part in parts]),
        )

    @property
    def ring_counts(self) -> Ints:
        return np.diff(self.record_starts)

    @property
    def vertex_starts(self) -> Ints:
        """Where each record's vertices start."""
        return self.ring_starts[self.record_starts]

    def take(self, rows: Ints) -> "Outlines":
        if not len(self.is_hole):
            return Outlines.none(len(rows))
        record_starts, rings = ragged.take(self.record_starts, rows)
        ring_starts, vertices = ragged.take(self.ring_starts, rings)
        return Outlines(self.vertices.take(vertices, axis=0), ring_starts, self.is_hole[rings], record_starts)

    def only(self, keep: Bools) -> "Outlines":
        """The same records, with the rings of the others removed."""
        kept = self.take(np.flatnonzero(keep))
        return replace(kept, record_starts=ragged.starts_of(self.ring_counts * keep))

    def replacing(self, rows: Ints, others: Sequence["Outlines"]) -> "Outlines":
        """With the records of the others in the chosen rows."""
        return Outlines.concatenate([self, *others]).take(ragged.replacing(len(self.record_starts) - 1, rows))

    def following(self) -> Ints:
        """For each vertex, the next one of its ring."""
        following = np.arange(1, len(self.vertices) + 1)
        following[self.ring_starts[1:] - 1] = self.ring_starts[:-1]
        return following

    def rings(self, row: int) -> list[Floats]:
        rings = range(self.record_starts[row], self.record_starts[row + 1])
        return [self.vertices[self.ring_starts[ring] : self.ring_starts[ring + 1]] for ring in rings]


@frozen
class Shapes:
    """Each record's box, its outline or mask, or both; and beside those its keypoints.

    Boxes keep their own format: converting them would move the last digit.
    """

    boxes: Floats  # NaN where there is none
    is_xywh: Bools  # otherwise xyxy
    outlines: Outlines
    masks: Masks | None = None
    keypoints: Floats | None = None  # by record and point: x, y and visibility, or NaN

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
    def concatenate(parts: Sequence["Shapes"]) -> "Shapes":
        masked = any(part.masks for part in parts)
        return Shapes(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.is_xywh for part in parts]),
            Outlines.concatenate([part.outlines for part in parts]),
            Masks.concatenate([part.masks or Masks.none(len(part)) for part in parts]) if masked else None,
            _stacked_keypoints(parts),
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
    def has_any(self) -> Bools:
        """A record that has a text may go without a shape."""
        return self.has_box if self.are_boxes else self.has_box | self.has_outline | self.has_mask

    @property
    def reach(self) -> float:
        """The greatest number that was written. A mask is surely in pixels."""
        greatest = (np.fmax.reduce(np.abs(part), axis=None, initial=0) for part in (self.boxes, self.outlines.vertices))
        return float(max(greatest)) if self.masks is None else np.inf

    @cached_property
    def look_normalised(self) -> bool:
        written = self.boxes.ravel(), self.outlines.vertices.ravel()
        # The first few nearly always settle it.
        if any((np.abs(numbers[:_PROBED_NUMBERS]) > MOST_NORMALISED).any() for numbers in written):
            return False
        if self.reach > MOST_NORMALISED:
            return False
        numbers = np.concatenate(written)
        numbers = numbers[~np.isnan(numbers)]
        return bool((numbers % 1).any() and (np.abs(numbers) > 1.05).mean() <= _STRAY_SHARE)

    def take(self, rows: Ints) -> "Shapes":
        masks = self.masks and self.masks.take(rows)
        keypoints = None if self.keypoints is None else self.keypoints[rows]
        return Shapes(self.boxes.take(rows, axis=0), self.is_xywh[rows], self.outlines.take(rows), masks, keypoints)

    def envelopes(self) -> Floats:
        """As xyxy, each record's box, or else the box around its outline or mask."""
        envelopes = corners_of(Boxes(self.boxes, self.is_xywh))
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
        if self.are_boxes:
            return self
        boxes = np.where(self.has_box[:, None], self.boxes, self.envelopes())
        return Shapes(boxes, self.is_xywh & self.has_box, Outlines.none(len(self)), None, self.keypoints)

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
        if not self.are_boxes:
            boxes[~self.has_box] = np.nan
        return self._scaled(np.divide, sizes, boxes, np.zeros(len(self), bool))

    def _scaled(self, scale: np.ufunc, sizes: Floats, boxes: Floats, is_xywh: Bools) -> "Shapes":
        outlines, keypoints = self.outlines, self.keypoints
        if len(outlines.vertices):
            outlines = replace(
                outlines, vertices=scale(outlines.vertices, sizes[ragged.owners(outlines.vertex_starts)])
            )
        if keypoints is not None:
            keypoints = np.dstack([scale(keypoints[..., :2], sizes[:, None]), keypoints[..., 2]])
        return Shapes(boxes, is_xywh, outlines, None, keypoints)


def _stacked_keypoints(parts: Sequence[Shapes]) -> Floats | None:
    """With room for the most that any has."""
    given = {place: part.keypoints for place, part in enumerate(parts) if part.keypoints is not None}
    if not given:
        return None
    starts = ragged.starts_of(list(map(len, parts)))
    stacked = np.full((starts[-1], max(own.shape[1] for own in given.values()), 3), np.nan)
    for place, own in given.items():
        stacked[starts[place] : starts[place + 1], : own.shape[1]] = own
    return stacked
