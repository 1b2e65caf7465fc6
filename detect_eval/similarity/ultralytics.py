"""The measures of Ultralytics' validators, which work in float32. Only ``ultralytics.*`` uses them."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Floats, Ints, no_numbers
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table
from detect_eval.frozen import frozen
from detect_eval.kernels.boxes import Pairs
from detect_eval.similarity.boxes import BoxIou
from detect_eval.similarity.keypoints import Oks, Poses
from detect_eval.similarity.masks import MaskIou, Rasters
from detect_eval.similarity.measure import Prepared, Similarity

Singles = NDArray[np.float32]

_EPS = np.float32(1e-7)
_LARGEST = float(np.finfo(np.float32).max)


def single(numbers: Floats) -> Singles:
    return np.clip(numbers, -_LARGEST, _LARGEST).astype(np.float32)


def _iou(shared: Singles, ours: Singles, theirs: Singles) -> Floats:
    return (shared / (theirs + ours - shared + _EPS)).astype(np.float64)


@frozen
class SingleBoxIou(BoxIou):
    scale: float = 1.0  # to pixels, beside which alone the 1e-7 is small

    def prepare(self, shapes: Shapes, canvases: Ints | None = None) -> Prepared:
        return Prepared.of_boxes(Shapes.from_boxes(single(self.scale * shapes.envelopes()).astype(np.float64)))

    def score(self, a: Prepared, b: Prepared, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        ours, theirs = (
            side.envelopes.numbers.take(rows, axis=0).T.astype(np.float32)
            for side, rows in zip((a, b), pairs, strict=True)
        )
        with np.errstate(over="ignore", invalid="ignore"):
            width, height = np.maximum(np.minimum(ours[2:], theirs[2:]) - np.maximum(ours[:2], theirs[:2]), 0)
            return _iou(width * height, *(np.multiply(*(own[2:] - own[:2])) for own in (ours, theirs)))


class SingleMaskIou(MaskIou):
    def score(self, a: Rasters, b: Rasters, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        return _iou(single(self.intersect(a, b, pairs)), single(a.area[pairs.a]), single(b.area[pairs.b]))


class SingleOks(Oks):
    def prepare_truth(self, truth: Table, canvases: Ints | None = None) -> Poses:
        """Its labels state no area, so the box always gives it."""
        return super().prepare_truth(replace(truth, area=no_numbers(len(truth))))

    def score(self, a: Poses, b: Poses, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        return single(super().score(a, b, pairs)).astype(np.float64)


@frozen
class Gaussians(Prepared):
    moments: Floats  # a row each for the mean of x and of y, their variances, and their covariance


@frozen
class ProbIou(Similarity[Gaussians]):
    """Of rotated boxes: 1 less the Hellinger distance between the Gaussians that have their moments.

    Boxes that reach 0.5 have envelopes that overlap.
    """

    name, plural, form = "probiou", "rotated boxes", "polygon"
    scale: float = 1.0

    def prepare(self, shapes: Shapes, canvases: Ints | None = None) -> Gaussians:
        corners = self.scale * (shapes.as_outlines().vertices @ [1, 1j]).reshape(-1, 4)
        # Stretched to a square image a rectangle is a parallelogram, which has the same ProbIoU.
        centre, along, across = _least_rectangles(corners) if self.scale == 1 else _parallelograms(corners)
        x, y = np.array([along.real, across.real]), np.array([along.imag, across.imag])
        moments = np.array([centre.real, centre.imag, *((own / 12).sum(axis=0) for own in (x * x, y * y, x * y))])
        reach = np.array([np.abs(x).sum(axis=0), np.abs(y).sum(axis=0)]) / 2
        around = np.vstack([moments[:2] - reach, moments[:2] + reach]).T.copy()
        return Gaussians(**vars(Prepared.of_boxes(Shapes.from_boxes(around))), moments=moments)

    def score(self, a: Gaussians, b: Gaussians, pairs: Pairs, crowds: Bools | None = None) -> Floats:
        ours, theirs, eps = a.moments[:, pairs.a], b.moments[:, pairs.b], float(_EPS)
        (dx, dy), (xx, yy, xy) = ours[:2] - theirs[:2], ours[2:] + theirs[2:]
        with np.errstate(over="ignore", invalid="ignore"):
            both, each = xx * yy - xy**2, [np.maximum(own[2] * own[3] - own[4] ** 2, 0) for own in (ours, theirs)]
            apart = (xx * dy**2 + yy * dx**2 - 2 * xy * dx * dy) / (both + eps) / 4
            unlike = np.log(both / (4 * np.sqrt(each[0] * each[1]) + eps) + eps) / 2
            ious: Floats = 1 - np.sqrt(1 - np.exp(-np.clip(apart + unlike, eps, 100)) + eps)
        return np.where((each[0] > 0) & (each[1] > 0), ious, 0)


def _least_rectangles(corners: NDArray[Any]) -> NDArray[Any]:
    """The centre and two sides, as complex numbers, of the least rectangle around each four corners.

    One side of that runs through two of the corners.
    """
    best, least = np.zeros((3, len(corners)), complex), np.full(len(corners), np.inf)
    for first, second in combinations(range(4), 2):
        turn = np.exp(1j * np.angle(corners[:, second] - corners[:, first]))
        upright = corners / turn[:, None]
        near, far = (end(upright.real, axis=1) + 1j * end(upright.imag, axis=1) for end in (np.min, np.max))
        width, height = (far - near).real, (far - near).imag
        best = np.where(width * height < least, turn * [(near + far) / 2, width, 1j * height], best)
        least = np.minimum(least, width * height)
    return best


def _parallelograms(corners: NDArray[Any]) -> NDArray[Any]:
    a, b, c, d = corners.T
    return np.array([(a + b + c + d) / 4, (b - a + c - d) / 2, (d - a + c - b) / 2])
