"""Names the truth's images, objects and tracks alike in every run, whatever the order, the folder or the predictions.

Baselines store these names, so a change in how they are made needs a new format version.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Floats, Ints
from detect_eval.data.checked_classes import key_of
from detect_eval.data.keypoints import pose_areas
from detect_eval.data.ordering import grouped
from detect_eval.data.paths import parts, without_roots
from detect_eval.data.refs import Ref
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.texts import has_texts, text_key
from detect_eval.data.values import as_texts
from detect_eval.data.video import Video
from detect_eval.evaluation.evaluation import Evaluation
from detect_eval.metrics.following import rows_by_track, video
from detect_eval.metrics.metric import once

ID_DIGITS = 12
_ID_BYTES = ID_DIGITS // 2

# Enough for normalised coordinates, and few enough that the last digit of a cosine does not count.
_DECIMALS = 6


def portable_names(images: Sequence[Ref]) -> tuple[str, ...]:
    """A name of its own for each image."""
    names = ["/".join(parts(name)) for name in without_roots([ref.text for ref in images])]
    uses = Counter(names)
    return tuple(name if uses[name] == 1 else f"{name} (id {ref.id})" for name, ref in zip(names, images, strict=True))


def object_ids(truth: Table, key: str | None, *, with_classes: bool, with_keypoints: bool = False) -> Ints:
    """A hash of all that can decide a match in each object of the truth as it was read. Copies share theirs.

    ``key`` is the attribute in which a pair must agree.
    """
    shapes = truth.shapes
    flags = truth.ignore, truth.crowd, shapes.has_box
    columns = _poses(truth) if with_keypoints else [_stated_areas(truth)]
    numbers = _as_stored(np.column_stack([shapes.envelopes(), *columns, *flags]))
    labels = truth.label_column().tolist() if with_classes else [None] * len(truth)
    if key is not None:
        texts = as_texts(truth.attributes.get(key), len(truth))
        labels = [f"{label or ''}\0{text}" for label, text in zip(labels, texts, strict=True)]
    encoded = {label: (label or "").encode(errors="surrogatepass") for label in set(labels)}
    pieces = _pieces(numbers, np.arange(len(truth) + 1)), *_outlines_and_masks(shapes), map(encoded.__getitem__, labels)
    return ids_from(b"".join(map(_hash, map(b"".join, zip(*pieces, strict=True)))))


def ids_from(hashes: bytes) -> Ints:
    """Of hashes that follow each other."""
    digits = np.frombuffer(hashes, np.uint8).reshape(-1, _ID_BYTES)
    return digits @ 256 ** np.arange(_ID_BYTES, dtype=np.int64)[::-1]


def id_texts(ids: Ints) -> list[str]:
    return ids.astype(">i8").view(np.uint8).reshape(-1, 8)[:, -_ID_BYTES:].tobytes().hex(" ", _ID_BYTES).split()


def fingerprints(image: Ints, ids: Ints, images: int) -> list[str]:
    """A hash of each image's objects."""
    order, starts = grouped(image, images, np.argsort(ids))
    return [_hash(piece).hex() for piece in _pieces(ids[order].astype("<i8"), starts)]


def checked_fingerprints(images: Images, classes: Sequence[Ref]) -> list[str]:
    """A hash of the classes that each image lists as checked and as not all labelled. Empty if none has such lists."""
    columns = [own.tolist() for own in (images.checked, images.unfinished) if own is not None]
    if not columns:
        return [""] * len(images)
    names = {str(key_of(ref)): ref.text for ref in classes}

    def named(keys: Iterable[int | str] | None) -> list[str] | None:
        return None if keys is None else sorted({names.get(key, key) for key in map(str, keys)})

    return [_hash(json.dumps(list(map(named, lists))).encode()).hex() for lists in zip(*columns, strict=True)]


def like_the_stored(now: str | None, stored: str | None) -> str | None:
    """A second hash follows the first where a benchmark's own fields count. An older baseline lacks it."""
    return now[:ID_DIGITS] if now and stored and len(stored) == ID_DIGITS else now


@once
def track_fingerprints(run: Evaluation) -> tuple[list[str], dict[str, str]]:
    """A hash of each true track's frames and shapes, and one of the regions of each sequence that has any records."""
    truth, frames, image = run.given_truth, video(run), run.paired.truth.image
    key = run.plan.settings.match_attribute or (text_key(truth) if has_texts(truth) else None)
    if key or run.paired.pose or not (truth.shapes.has_box & ~truth.shapes.has_outline & ~truth.shapes.has_mask).all():
        shapes: Floats | Ints = object_ids(truth, key, with_classes=False, with_keypoints=bool(run.paired.pose))[
            :, None
        ]
    else:  # which needs no hash of each box
        shapes = _as_stored(truth.shapes.envelopes())
    order, starts = rows_by_track(run)
    regions = order[: starts[1]]
    regions = regions[np.lexsort((truth.crowd[regions], *shapes[regions].T, frames.moment[image[regions]]))]
    bounds = np.searchsorted(frames.sequence[image[regions]], np.arange(len(frames.names) + 1))

    def hashed(rows: Ints, *more: ArrayLike) -> str:
        return _hash(np.column_stack([frames.frame[image[rows]], shapes[rows], *more]).astype("<f8").tobytes()).hex()

    listed = np.flatnonzero(np.bincount(frames.sequence[image])).tolist()
    ignored = {frames.names[place]: regions[bounds[place] : bounds[place + 1]] for place in listed}
    tracks = [hashed(order[start:stop]) for start, stop in pairwise(starts[1:].tolist())]
    uncounted = _uncounted_fingerprints(run.paired.truth.images, frames)
    return tracks, {name: hashed(rows, truth.crowd[rows]) + uncounted.get(name, "") for name, rows in ignored.items()}


def _uncounted_fingerprints(images: Images, frames: Video) -> dict[str, str]:
    """Of each sequence with distractors. Those excuse a prediction, unless another such row fits it better."""
    if images.uncounted is None:
        return {}
    boxes = [np.empty((0, 5)) if own is None else own for own in images.uncounted.tolist()]
    image = np.repeat(np.arange(len(boxes)), list(map(len, boxes)))
    rows, sequence = _as_stored(np.column_stack([frames.frame[image], np.concatenate(boxes)])), frames.sequence[image]
    order, starts = grouped(sequence, len(frames.names), np.lexsort(rows.T))
    hashes = [_hash(piece).hex() for piece in _pieces(rows[order], starts)]
    return {frames.names[place]: hashes[place] for place in np.unique(sequence[rows[:, -1] == 1]).tolist()}


def _stated_areas(truth: Table) -> Floats:
    """-1 where there is none. That of a bare box says nothing, so the box keeps its hash in a format without areas."""
    shapes = truth.shapes
    widths, heights = shapes.box_sides()
    implied = ~shapes.has_outline & ~shapes.has_mask & np.isclose(truth.area, widths * heights, rtol=1e-9, atol=0)
    return np.where(np.isnan(truth.area) | implied, -1, truth.area)


def _poses(truth: Table) -> list[Floats]:
    """What OKS reads. Whether a labelled point is hidden does not count, nor where an unlabelled one lies."""
    shapes = truth.shapes
    points = np.empty((len(truth), 0, 3)) if shapes.keypoints is None else shapes.keypoints
    places = np.where(points[..., 2:] > 0, points[..., :2], -np.inf).reshape(len(truth), 2 * points.shape[1])
    return [pose_areas(truth), np.sign(shapes.labelled_points), places]


def _outlines_and_masks(shapes: Shapes) -> tuple[list[memoryview], list[memoryview]]:
    """The rings and the vertices of each shape, or else its size and its stretches."""
    outlines, masks = shapes.outlines, shapes.masks
    rings = _as_stored(np.column_stack([np.diff(outlines.ring_starts), outlines.is_hole]))
    heads, bodies = (
        _pieces(rings, outlines.record_starts),
        _pieces(_as_stored(outlines.vertices), outlines.vertex_starts),
    )
    if masks is not None:
        for row in np.flatnonzero(shapes.has_mask).tolist():
            heads[row], bodies[row] = (_as_stored(part).data for part in (masks.sizes[row], masks.stretches(row)))
    return heads, bodies


def _pieces(rows: Floats | Ints, starts: Ints) -> list[memoryview]:
    """The bytes of the rows from each start to the next."""
    data = rows.ravel().view(np.uint8).data
    row_bytes = len(data) // max(len(rows), 1)
    return [data[start:stop] for start, stop in pairwise((starts * row_bytes).tolist())]


def _as_stored(numbers: ArrayLike) -> Floats:
    rounded = np.round(np.asarray(numbers, np.float64), _DECIMALS)
    rounded += 0.0  # which turns -0 into 0
    return np.ascontiguousarray(rounded, "<f8")


def _hash(data: bytes | memoryview) -> bytes:
    return hashlib.sha256(data).digest()[:_ID_BYTES]
