"""The images of the gallery, as small photos and SVG paths, within a budget."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from detect_eval import progress
from detect_eval.data.geometry.contours import outlines_of
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.data.shapes import Outlines
from detect_eval.formats.photos import Photos, stated_size
from detect_eval.render.marks import extent

MOST_IMAGES = 200
# For the whole page. With the figures and the frames, these keep it under 20 MB.
_MOST_SHAPES, _MOST_PATH_BYTES, _MOST_PHOTO_BYTES = 20_000, 3_000_000, 10_000_000
_FEW_IMAGES, _SIDE_OF_FEW, _SIDE_OF_MANY = 60, 1000, 560
_QUALITY = 72
# Paths are in whole units, of which an image's longer side has so many.
_UNITS, _FARTHEST = 8000, 10**6
_MOST_REFUSALS = 20


@dataclass(frozen=True)
class Scene:
    size: tuple[int, int]
    photo: int | None  # its place in the album
    paths: Sequence[str]  # of the objects, and then of the predictions


class Album:
    """The photos of a page. Runs on the same images share them, and each run gets its part of the room."""

    def __init__(self, runs: int, images: int) -> None:
        self.photos: list[str] = []
        self._runs, self._runs_done = runs, 0
        self._side = _SIDE_OF_FEW if images <= _FEW_IMAGES else _SIDE_OF_MANY
        self._places: dict[object, int] = {}

    def scenes(self, paired: Paired, photos: Photos | None, wanted: Sequence[int]) -> dict[int, Scene]:
        """As many of the wanted images as there is room for, the first of them first."""
        self._runs_done += 1
        photo_bytes = _MOST_PHOTO_BYTES * self._runs_done // self._runs - sum(map(len, self.photos))
        shapes, path_bytes = _MOST_SHAPES // self._runs, _MOST_PATH_BYTES // self._runs
        counts = np.bincount(np.append(paired.truth.image, paired.predictions.image), minlength=len(wanted))
        scenes: dict[int, Scene] = {}
        sides = [(side.shapes, *grouped(side.image, len(wanted))) for side in (paired.truth, paired.predictions)]
        fitting = [image for image in wanted if counts[image] <= shapes][: MOST_IMAGES + _MOST_REFUSALS]
        for image in progress.track("Embedding images", fitting):
            if counts[image] > shapes or len(scenes) == MOST_IMAGES:
                continue
            size = photos.size(image) if photos else stated_size(paired.truth.images, image)
            outlines = [outlines_of(side, rows[starts[image] : starts[image + 1]]) for side, rows, starts in sides]
            frame, paths = _drawn(Outlines.concatenate(outlines), size)
            length, key = sum(map(len, paths)), photos and (photos.file(image), size)
            if length > path_bytes:
                continue
            if photos and key not in self._places and (photo := self._encoded(photos, image)):
                if len(photo) > photo_bytes:
                    continue
                self._places[key], photo_bytes = len(self.photos), photo_bytes - len(photo)
                self.photos.append(photo)
            shapes, path_bytes = shapes - counts[image], path_bytes - length
            scenes[image] = Scene(frame, self._places.get(key), paths)
        return scenes

    def _encoded(self, photos: Photos, image: int) -> str:
        picture, data = photos.open(image, side=self._side).picture, io.BytesIO()
        if picture is None:
            return ""
        picture.info = {}  # a report is passed around, and a photo's comments may be private
        picture.save(data, "JPEG", quality=_QUALITY, optimize=True)
        return f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"


def _drawn(outlines: Outlines, size: tuple[float, float] | None) -> tuple[tuple[int, int], list[str]]:
    """The frame, and the paths."""
    size = size or extent([[outlines.vertices]])
    scale = _UNITS / max(size)
    frame, rings = (max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)), _paths(outlines, scale)
    return frame, ["".join(rings[first:last]) for first, last in pairwise(outlines.record_starts.tolist())]


def _paths(outlines: Outlines, scale: float) -> list[str]:
    """Each ring as its first point, and the steps that move."""
    points = np.rint(np.clip(outlines.vertices, -_FARTHEST / scale, _FARTHEST / scale) * scale).astype(np.int64)
    firsts, steps = outlines.ring_starts[:-1], np.diff(points, axis=0, prepend=points[:1])
    steps[firsts] = 0
    moving = np.flatnonzero(steps.any(axis=1))
    moves, cuts = list(map(str, steps[moving].ravel().tolist())), 2 * moving.searchsorted(outlines.ring_starts)
    return [
        f"M{x} {y}l{' '.join(moves[start:stop]) or '0 0'}z".replace(" -", "-")
        for (x, y), (start, stop) in zip(points[firsts].tolist(), pairwise(cuts.tolist()), strict=True)
    ]
