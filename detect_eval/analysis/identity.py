"""Names the truth's images and objects alike in every run, whatever the order, the folder or the predictions.

Baselines store these names, so a change in how they are made needs a new format version.
"""

import hashlib
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.paths import parts, without_roots
from detect_eval.data.refs import Ref
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Table

ID_DIGITS = 12

# Enough for normalised coordinates, and few enough that the last digit of a cosine does not count.
_DECIMALS = 6


def portable_names(images: Sequence[Ref]) -> tuple[str, ...]:
    """A name of its own for each image."""
    names = ["/".join(parts(name)) for name in without_roots([ref.text for ref in images])]
    uses = Counter(names)
    return tuple(name if uses[name] == 1 else f"{name} (id {ref.id})" for name, ref in zip(names, images, strict=True))


def object_ids(truth: Table, *, with_classes: bool) -> Ints:
    """A hash of all that can decide a figure in each object of the truth as it was read. Copies share theirs."""
    shapes = truth.shapes
    flags = truth.ignore, truth.crowd, shapes.has_box
    numbers = _as_stored(np.column_stack([shapes.envelopes(), _stated_areas(truth), *flags]))
    labels = truth.label_column().tolist() if with_classes else [None] * len(truth)
    if truth.text is not None:
        labels = [f"{label or ''}\0{text}" for label, text in zip(labels, truth.text, strict=True)]
    details = _outlines_and_masks(shapes)
    hashes = (
        _hash(row.tobytes() + detail + (label or "").encode(errors="surrogatepass"))
        for row, detail, label in zip(numbers, details, labels, strict=True)
    )
    return np.array([int(digits, 16) for digits in hashes], np.int64)


def fingerprints(image: Ints, ids: Ints, images: int) -> list[str]:
    """A hash of each image's objects."""
    return [_hash(np.sort(ids[rows]).astype("<i8").tobytes()) for rows in ragged.groups(image, images)]


def _stated_areas(truth: Table) -> Floats:
    """-1 where there is none. That of a bare box says nothing, so the box keeps its hash in a format without areas."""
    shapes = truth.shapes
    widths, heights = shapes.box_sides()
    implied = ~shapes.has_outline & ~shapes.has_mask & np.isclose(truth.area, widths * heights, rtol=1e-9, atol=0)
    return np.where(np.isnan(truth.area) | implied, -1, truth.area)


def _outlines_and_masks(shapes: Shapes) -> list[bytes]:
    details, outlines = [b""] * len(shapes), shapes.outlines
    vertices = _as_stored(outlines.vertices)
    rings = _as_stored(np.column_stack([np.diff(outlines.ring_starts), outlines.is_hole]))
    vertex_starts, ring_starts = outlines.vertex_starts.tolist(), outlines.record_starts.tolist()
    for row in np.flatnonzero(shapes.has_outline).tolist():
        pieces = rings[ring_starts[row] : ring_starts[row + 1]], vertices[vertex_starts[row] : vertex_starts[row + 1]]
        details[row] = b"".join(piece.tobytes() for piece in pieces)
    if shapes.masks is not None:
        for row in np.flatnonzero(shapes.has_mask).tolist():
            details[row] = _as_stored(np.append(shapes.masks.sizes[row], shapes.masks.stretches(row))).tobytes()
    return details


def _as_stored(numbers: ArrayLike) -> Floats:
    # Adding 0 turns -0 into 0.
    return (np.round(np.asarray(numbers, np.float64), _DECIMALS) + 0.0).astype("<f8")


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:ID_DIGITS]
