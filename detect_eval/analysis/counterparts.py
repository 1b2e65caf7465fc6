"""Which image, object or false alarm of one run is which of another. One that has no counterpart gets -1."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.analysis.snapshot import Snapshot
from detect_eval.arrays import Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.path_pairing import pair_paths
from detect_eval.data.plan import Paired
from detect_eval.data.refs import Ref
from detect_eval.data.shapes import MOST_NORMALISED, Shapes
from detect_eval.data.table import Images, Table
from detect_eval.matching.matcher import Matcher
from detect_eval.similarity.boxes import BOXES

_SAME_PLACE = 0.5
# In units of the last decimal that is kept: half a pixel, so that a line or a point overlaps its earlier self.
_MARGIN = 50


def later_images(before: Snapshot, after: Snapshot) -> Ints:
    """By name. Where a new namesake leaves that open, as day/1.jpg and night/1.jpg do for 1.jpg, the truth decides."""
    later = _by_name(before.images, after.images)
    old, new = np.flatnonzero(later < 0), np.setdiff1d(np.arange(len(after.images)), later)
    names = (
        [f"{run.images[image]} {run.fingerprints[image]}" for image in left.tolist()]
        for run, left in ((before, old), (after, new))
    )
    later[old] = np.append(new, -1)[_by_name(*names)]
    return later


def in_units_of(after: Snapshot, before: Snapshot, later_image: Ints) -> Snapshot:
    """The earlier run. Normalised labels are in pixels only where a run knows the sizes, as from the photos."""
    was_normalised, is_normalised = (run.places.max(initial=0) <= MOST_NORMALISED for run in (before, after))
    if was_normalised == is_normalised:
        return before
    image = before.outcomes.objects.image
    earlier = _identical_objects(before, after, np.append(later_image[image], after.outcomes.objects.image))
    new, ratios = np.flatnonzero(earlier >= 0), np.full((len(before.images), 2), np.nan)
    new = new[(before.places[earlier[new], 2:] > 0).all(axis=1) & (after.places[new, 2:] > 0).all(axis=1)]
    ratios[image[earlier[new]]] = after.places[new, 2:] / before.places[earlier[new], 2:]
    if not len(new) or np.allclose(usual := np.nanmedian(ratios, axis=0), 1, rtol=0.1):
        return before
    if after.sizes is not None:
        sizes = np.vstack([after.sizes, [np.nan, np.nan]])[later_image]
        ratios = np.where(np.isnan(sizes), ratios, sizes)
    # An image without objects may have no size that either run knows.
    ratios = np.where(np.isnan(ratios), usual, ratios)
    shapes = before.shapes if before.shapes.masks is None else before.shapes.as_boxes()
    places = before.places * np.tile(ratios[image], 2)
    return replace(before, places=places, shapes=shapes.times(ratios[before.outcomes.predictions.image]))


def earlier_objects(before: Snapshot, after: Snapshot, later_image: Ints) -> Ints:
    """For each object of the later run its row in the earlier: the same object, or else one relabelled in its place."""
    images = later_image[before.outcomes.objects.image], after.outcomes.objects.image
    earlier = _identical_objects(before, after, np.concatenate(images))
    old, new = np.setdiff1d(np.flatnonzero(images[0] >= 0), earlier), np.flatnonzero(earlier < 0)
    if len(old) and len(new):
        twins = in_the_same_place(images[0][old], before.places[old], images[1][new], after.places[new], after.decimals)
        earlier[new] = np.append(old, -1)[twins]
    return earlier


def in_the_same_place(old_group: Ints, old_boxes: Floats, new_group: Ints, new_boxes: Floats, decimals: int) -> Ints:
    """For each new box, the old one of its group that it overlaps by an IoU of 0.5. None is taken twice."""
    distinct, groups = np.unique(np.concatenate([old_group, new_group]), return_inverse=True)
    images, margin = Images.without_sizes((Ref(""),) * len(distinct)), np.array([-1, -1, 1, 1]) * _MARGIN / 10**decimals
    old, new = (
        Table.of("", images, group, Shapes.from_boxes(boxes.round(decimals) + margin), label=np.zeros_like(group))
        for group, boxes in zip(np.split(groups, [len(old_group)]), (old_boxes, new_boxes), strict=True)
    )
    pairs = Matcher(Paired(old, new), BOXES).outcomes(rule="iou", tau=0, strict=False).predictions
    return np.where(pairs.iou >= _SAME_PLACE, pairs.partner, -1)


def _by_name(old: Sequence[str], new: Sequence[str]) -> Ints:
    places: Ints = np.maximum(np.array(pair_paths(old, new), np.int64), -1)
    return places


def earlier_reads(before: Snapshot, after: Snapshot, later_image: Ints, earlier: Ints) -> Ints:
    """The same as ``earlier``, but for copies of a shape, which pair by their texts and then best read first."""
    images = np.append(later_image[before.outcomes.objects.image], after.outcomes.objects.image)
    twins = _identical_objects(before, after, images, _as_read)
    return np.where(twins >= 0, twins, earlier)


def _as_found(run: Snapshot) -> tuple[NDArray[Any], ...]:
    return -run.outcomes.objects.iou, ~run.decisions.found


def _as_read(run: Snapshot) -> tuple[NDArray[Any], ...]:
    return (
        ()
        if run.texts is None
        else (*_as_found(run), ~run.texts.is_read, np.unique(run.texts.expected, return_inverse=True)[1])
    )


def _identical_objects(
    before: Snapshot, after: Snapshot, images: Ints, order: Callable[[Snapshot], tuple[NDArray[Any], ...]] = _as_found
) -> Ints:
    """Copies of an object pair best first."""
    ids, id_ = np.unique(np.concatenate([before.ids, after.ids]), return_inverse=True)
    distinct, groups = np.unique(images * len(ids) + id_, return_inverse=True)
    (old, old_starts), (new, new_starts) = (
        (
            np.lexsort((*order(run), group)),
            ragged.starts_of(np.bincount(group, minlength=len(distinct))),
        )
        for run, group in zip((before, after), np.split(groups, [len(before.ids)]), strict=True)
    )
    group = ragged.owners(new_starts)
    places = old_starts[group] + np.arange(len(new)) - new_starts[group]
    has_twin = places < old_starts[group + 1]
    earlier = np.full(len(new), -1)
    earlier[new[has_twin]] = old[places[has_twin]]
    return earlier
