"""The images of the gallery, as small photos and SVG paths, within a budget."""

import base64
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import Grouped, grouped
from detect_eval.data.outlines import Outlines
from detect_eval.data.table import Images
from detect_eval.formats.photos import Photos, stated_size
from detect_eval.render.marks import extent

if TYPE_CHECKING:
    from PIL.Image import Image

MOST_IMAGES = 300
# For the whole page. With the figures and the frames, these keep it under 20 MB.
_MOST_SHAPES, _MOST_PATH_BYTES, _MOST_PHOTO_BYTES = 32_000, 3_000_000, 11_000_000
_FEW_IMAGES, _SIDE_OF_FEW, _SIDE_OF_MANY = 60, 1000, 560
_QUALITY = 72
# Paths are in whole units, of which an image's longer side has so many.
UNITS, _FARTHEST = 8000, 10**6
_MOST_REFUSALS, _BATCH = 20, 32


class Layer(NamedTuple):
    lines: Callable[[Ints], Outlines]  # of the shapes in these rows
    image: Ints  # of each, or -1


class Source(NamedTuple):
    """Where an image's size and photo come from."""

    name: str
    images: Images
    photos: Photos | None
    image: int

    @property
    def size(self) -> tuple[float, float] | None:
        return self.photos.size(self.image) if self.photos else stated_size(self.images, self.image)


class Scene(NamedTuple):
    name: str
    size: tuple[int, int]
    photo: int | None  # its place in the album
    paths: Sequence[Sequence[str]]  # layer by layer


class CloseUp(NamedTuple):
    source: Source
    part: tuple[float, ...]  # as xywh, in shares of the image
    side: int  # the longer one, at most


class Album:
    """The photos of a page. Each of its sets of images gets its part of the room."""

    def __init__(self, sets: int, images: int, *, has_close_ups: bool) -> None:
        """Close-ups get half of the room, and what the scenes leave of theirs."""
        self.photos: list[str] = []
        self._sets, self._sets_done, self._runs_done = sets, 0, 0
        self._room_of_scenes = _MOST_PHOTO_BYTES // (1 + has_close_ups)
        self._side = _SIDE_OF_FEW if images <= _FEW_IMAGES else _SIDE_OF_MANY
        self._places: dict[object, int] = {}

    def scenes(
        self, layers: Sequence[Layer], source: Callable[[int], Source], wanted: Sequence[int]
    ) -> dict[int, Scene]:
        """As many of the wanted images as there is room for, the first of them first."""
        self._sets_done += 1
        photo_bytes = self._room_of_scenes * self._sets_done // self._sets - sum(map(len, self.photos))
        path_bytes, refusals = _MOST_PATH_BYTES // self._sets, 0
        groups = [grouped(image + 1, len(wanted) + 1) for _, image in layers]
        counts = np.sum([np.diff(starts)[1:] for _, starts in groups], axis=0).tolist()
        fitting = list(islice(_within(wanted, counts, _MOST_SHAPES // self._sets), MOST_IMAGES))
        sources = list(map(source, fitting))
        drawn = chain.from_iterable(
            _drawn(layers, groups, np.array(fitting[first : first + _BATCH]), sources[first : first + _BATCH])
            for first in range(0, len(fitting), _BATCH)
        )
        scenes: dict[int, Scene] = {}
        uses = Counter[str]()
        for image, own, (frame, paths) in zip(progress.track("Embedding images", fitting), sources, drawn, strict=True):
            length, key = sum(map(len, chain(*paths))), own.photos and (own.photos.file(own.image), own.size)
            is_new = length <= path_bytes and key not in self._places
            photo = _encoded(own.photos.open(own.image, side=self._side).picture) if own.photos and is_new else ""
            if length > path_bytes or len(photo) > photo_bytes:
                if (refusals := refusals + 1) == _MOST_REFUSALS:
                    break
                continue
            if photo:
                self._places[key] = len(self.photos)
                self.photos.append(photo)
            path_bytes, photo_bytes = path_bytes - length, photo_bytes - len(photo)
            uses[own.name] += 1  # the address knows an image by its name
            name = own.name if uses[own.name] == 1 else f"{own.name} ({uses[own.name]})"
            scenes[image] = Scene(name, frame, self._places.get(key), paths)
        return scenes

    def close_ups(self, clips: Iterable[Sequence[CloseUp]], runs: int) -> list[list[tuple[int, bool] | None]]:
        """Of as many clips as there is room for: each photo's place, and whether it is whole, as a small one stays."""
        room, found = (_MOST_PHOTO_BYTES - sum(map(len, self.photos))) // (runs - self._runs_done), []
        self._runs_done += 1
        for clip in clips:
            before = len(self.photos)
            found.append(list(map(self._close_up, clip)))
            if (room := room - sum(map(len, self.photos[before:]))) <= 0:
                break
        return found

    def _close_up(self, wanted: CloseUp) -> tuple[int, bool] | None:
        (_, _, photos, image), size = wanted.source, wanted.source.size
        if photos is None or size is None:
            return None
        is_whole = max(size) <= self._side
        key = (photos.file(image), size) if is_whole else (photos.file(image), size, wanted.part)
        if key not in self._places:
            if (picture := photos.open(image, side=self._side if is_whole else None).picture) is None:
                return None
            if not is_whole:
                near, sides = np.reshape(wanted.part, (2, 2)) * picture.size
                width, height = np.ceil(sides * min(wanted.side / sides.max(), 1)).astype(int).tolist()
                picture = picture.resize((width, height), box=(*near, *np.minimum(near + sides, picture.size)))
            self._places[key] = len(self.photos)
            self.photos.append(_encoded(picture))
        return self._places[key], is_whole


def _encoded(picture: "Image | None") -> str:
    if picture is None:
        return ""
    picture.info = {}  # a report is passed around, and a photo's comments may be private
    picture.save(data := io.BytesIO(), "JPEG", quality=_QUALITY, optimize=True)
    return f"data:image/jpeg;base64,{base64.b64encode(data.getvalue()).decode()}"


def _within(wanted: Sequence[int], counts: Sequence[int], room: int) -> Iterator[int]:
    """The first may take twice the room, so that a set of crowded images still gets a picture."""
    spare = room
    for image in wanted:
        if counts[image] <= max(room + spare, 0):
            room, spare = room - counts[image], 0
            yield image


def _drawn(
    layers: Sequence[Layer], groups: Sequence[Grouped], images: Ints, sources: Sequence[Source]
) -> Iterator[tuple[tuple[int, int], list[list[str]]]]:
    """Each image's frame, and its paths layer by layer."""
    lengths = np.column_stack([np.diff(starts)[images + 1] for _, starts in groups])
    rows = [order[ragged.take(starts, images + 1)[1]] for order, starts in groups]
    outlines = Outlines.concatenate([layer.lines(own) for layer, own in zip(layers, rows, strict=True)])
    owners = np.concatenate([np.arange(len(images)).repeat(own) for own in lengths.T])
    outlines, starts = outlines.take(np.argsort(owners, kind="stable")), ragged.starts_of(lengths.ravel())
    ends = outlines.vertex_starts[starts[:: len(layers)]]
    vertices = np.split(outlines.vertices, ends[1:-1])
    sizes = np.array([source.size or extent([[own]]) for source, own in zip(sources, vertices, strict=True)])
    scales = UNITS / sizes.max(axis=1, keepdims=True)
    paths = paths_of(outlines, scales.repeat(np.diff(ends), axis=0))
    parts = (paths[first:last] for first, last in pairwise(starts.tolist()))
    for width, height in np.maximum(np.rint(sizes * scales), 1).astype(np.int64).tolist():
        yield (width, height), list(islice(parts, len(layers)))


def paths_of(outlines: Outlines, scale: Floats) -> list[str]:
    """Of each record, with each ring as its first point, and the steps that move. A skeleton's lines stay open."""
    points = np.rint(np.clip(outlines.vertices, -_FARTHEST / scale, _FARTHEST / scale) * scale).astype(np.int64)
    firsts, steps = outlines.ring_starts[:-1], np.diff(points, axis=0, prepend=points[:1])
    steps[firsts] = 0
    moving = np.flatnonzero(steps.any(axis=1))
    moves, cuts = list(map(str, steps[moving].ravel().tolist())), 2 * moving.searchsorted(outlines.ring_starts)
    ends = np.where(np.diff(outlines.ring_starts) == 2, "", "z").tolist()
    rings = [
        f"M{x} {y}l{' '.join(moves[start:stop]) or '0 0'}{end}".replace(" -", "-")
        for (x, y), (start, stop), end in zip(points[firsts].tolist(), pairwise(cuts.tolist()), ends, strict=True)
    ]
    return ["".join(rings[first:last]) for first, last in pairwise(outlines.record_starts.tolist())]
