"""Shapes of mixed kinds, as labelling tools draw them, gathered one by one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.capacity import check_all_runs, locating
from detect_eval.data.geometry.ellipses import ellipse_ring, turned
from detect_eval.data.geometry.raster import as_masks
from detect_eval.data.masks import Masks, stretches_of, united
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.data.values import Converter
from detect_eval.kernels.runs import MOST_PIXELS


class _Piece(NamedTuple):
    row: int
    box: Sequence[float] = (np.nan,) * 4
    is_xywh: bool = False
    rings: list[Any] | None = None  # the outline, and then its holes
    stretches: Ints = np.empty((0, 2), np.int64)
    size: tuple[int, int] = (0, 0)  # of a mask's image


class Drawn:
    """A record gets any number of pieces. One that gets none is left out."""

    def __init__(self, convert: Converter, field: str = "the outline") -> None:
        self.convert, self._field = convert, field
        self._pieces: list[_Piece] = []
        self._skipped = 0

    def numbers(self, row: int, values: Sequence[Any], field: str) -> list[float]:
        numbers: list[float] = self.convert.within(lambda _: row).finite(values, field).tolist()
        return numbers

    def points(self, row: int, ring: Any, field: str) -> Floats:
        return self.convert.within(lambda _: row).outlines([[ring]], field).vertices

    def skip(self) -> None:
        """Count a shape that has no area."""
        self._skipped += 1

    def box(self, row: int, box: list[float], *, xywh: bool, turn: float = 0, about: Floats | None = None) -> None:
        """``turn`` is in degrees, clockwise about a point, or else about the centre."""
        if min(box[2:] if xywh else (box[2] - box[0], box[3] - box[1])) < 0:
            self.convert.within(lambda _: row).check_sides(Shapes.from_boxes(np.array([box]), xywh=xywh), "the box")
        if turn % 360 == 0:
            self._pieces.append(_Piece(row, box, xywh))
            return
        corners = Shapes.from_boxes(np.array([box]), xywh=xywh).as_outlines().vertices
        x, y = corners.mean(axis=0) if about is None else about
        self.polygon(row, [turned(corners - (x, y), x, y, np.radians(turn)).ravel().tolist()])

    def ellipse(self, row: int, x: float, y: float, radius_x: float, radius_y: float, turn: float = 0) -> None:
        """``turn`` is in radians."""
        if min(radius_x, radius_y) < 0:
            self.convert.fail(row, "the shape has a negative radius. Correct or remove it.")
        self.polygon(row, [ellipse_ring(x, y, radius_x, radius_y, turn).ravel().tolist()])

    def polygon(self, row: int, rings: list[Any]) -> None:
        """An outline and then its holes, each as ``Converter.outlines`` takes it."""
        self._pieces.append(_Piece(row, rings=rings))

    def mask(self, row: int, bitmap: Bools, size: Floats, left: float = 0, top: float = 0) -> None:
        """A patch of pixels, on an image of this width and height."""
        canvas = self.canvas(row, size)
        self.stretches(row, stretches_of(bitmap, canvas, int(left), int(top)), canvas)

    def stretches(self, row: int, stretches: Ints, canvas: tuple[int, int]) -> None:
        check_all_runs(len(stretches), lambda: self.convert.locate(row), shapes=1)
        self._pieces.append(_Piece(row, stretches=stretches.astype(np.int32), size=canvas))

    def canvas(self, row: int, size: Floats) -> tuple[int, int]:
        if not size.prod() <= MOST_PIXELS:
            problem = f"a mask needs its image's width and height, of at most {MOST_PIXELS:,} pixels in all."
            self.convert.fail(row, f"{problem} Add or correct them.")
        return round(size[0]), round(size[1])

    def fill(self, table: Table, groups: Ints | None = None, *, boxes_enclose: bool = False) -> Table:
        """The table's records that got pieces, with their shapes. Records of one group join the first of them.

        With ``boxes_enclose`` the boxes of a group give the object's box, and are no parts of it.
        """
        kept, shapes = table.take(self.first_rows(groups)), self._shapes()
        if len(kept) < len(shapes):
            members = defaultdict(list)
            for place, piece in enumerate(self._pieces):
                members[piece.row if groups is None else groups[piece.row]].append(place)
            shapes = _joined(shapes, list(members.values()), _in_its_box if boxes_enclose else _as_one, kept.source)
        return replace(kept, shapes=shapes, taken_from=None, skipped=self._skipped, is_thinned=len(kept) < len(table))

    def first_rows(self, groups: Ints | None = None) -> Ints:
        """The records that ``fill`` keeps."""
        rows = np.array([piece.row for piece in self._pieces], np.int64)
        return rows[np.sort(np.unique(rows if groups is None else groups[rows], return_index=True)[1])]

    def _shapes(self) -> Shapes:
        pieces = self._pieces
        by_piece = self.convert.within(lambda place: pieces[place].row)
        outlines = by_piece.outlines([piece.rings for piece in pieces], self._field)
        is_hole = np.diff(ragged.owners(outlines.record_starts), prepend=-1) == 0
        sizes = np.array([piece.size for piece in pieces], np.int64)
        return Shapes(
            np.array([piece.box for piece in pieces], np.float64).reshape(-1, 4),
            np.array([piece.is_xywh for piece in pieces], bool),
            replace(outlines, is_hole=is_hole),
            Masks.from_stretches([piece.stretches for piece in pieces], sizes) if sizes.any() else None,
        )


def undrawn(count: int) -> Shapes:
    """Stands in for the shapes of a table until ``Drawn.fill`` gives them."""
    return Shapes.from_boxes(np.full((count, 4), np.nan))


def grouped_by(is_alone: Bools, *keys: Ints) -> Ints:
    """A group for each record, which it shares with those that have the same keys."""
    groups = -1 - np.arange(len(is_alone))
    groups[~is_alone] = np.unique(np.stack(keys, axis=1)[~is_alone], axis=0, return_inverse=True)[1].ravel()
    return groups


def _joined(pieces: Shapes, objects: list[list[int]], join: Callable[[Shapes, str], Shapes], where: str) -> Shapes:
    rows = [row for row, places in enumerate(objects) if len(places) > 1]
    firsts = pieces.take(np.array([places[0] for places in objects]))
    joined = [join(pieces.take(np.array(objects[row])), where) for row in rows]
    return Shapes.concatenate([firsts, *joined]).take(ragged.replacing(len(objects), np.array(rows)))


def _in_its_box(pieces: Shapes, where: str) -> Shapes:
    boxes, parts = pieces.envelopes()[pieces.has_box], np.flatnonzero(~pieces.has_box)
    whole = _as_one(pieces.take(parts), where) if len(parts) else undrawn(1)
    return replace(whole, boxes=np.hstack([boxes[:, :2].min(0), boxes[:, 2:].max(0)])[None]) if len(boxes) else whole


def _as_one(pieces: Shapes, where: str) -> Shapes:
    if pieces.masks is None or not pieces.has_mask.any():
        outlines = pieces.as_outlines()
        return Shapes.from_outlines(replace(outlines, record_starts=outlines.record_starts[[0, -1]]))
    size = pieces.masks.sizes.max(axis=0, keepdims=True)
    with locating(lambda _: where):
        masks = as_masks(pieces, size.repeat(len(pieces), axis=0))
    check_all_runs(masks.take(np.flatnonzero(~pieces.has_mask)).run_count, lambda: where, shapes=len(pieces))
    return replace(undrawn(1), masks=_union(masks))


def _union(masks: Masks) -> Masks:
    stretches = np.concatenate([masks.stretches(row) for row in range(len(masks.sizes))])
    return Masks.from_stretches([united(*stretches.T)], masks.sizes[:1])
