"""Cuts a table down to what a format can hold, and says what that cost."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from detect_eval.arrays import Bools, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.checked_classes import LVIS, OPEN_IMAGES
from detect_eval.data.frames import FRAME_KEYS, keys_among
from detect_eval.data.geometry.contours import as_one_ring, outline_of
from detect_eval.data.keypoints import KEYPOINTS, pose_areas
from detect_eval.data.outlines import Outlines
from detect_eval.data.paths import parts
from detect_eval.data.refs import Ref
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.tracks import has_tracks
from detect_eval.data.void import PANOPTIC
from detect_eval.errors import InputError, counted, examples, option, quote
from detect_eval.frozen import frozen

UNNAMED_CLASS = "object"
_LOST_WITH = {
    LVIS: "hold the negative and the not exhaustive classes of each image. There will be no lvis.*, and predictions of "
    "classes that nobody checked will be false alarms.",
    OPEN_IMAGES: f"say that this truth is of Open Images. To score it so, give {option('image_labels')}.",
    PANOPTIC: f"hold a panoptic truth's void, things and stuff. panoptic.* will need {option('metrics', PANOPTIC)}, "
    "and in other figures a prediction on void will be a false alarm.",
}


def _nothing(_key: str) -> bool:
    return False


@frozen
class Holds:
    """What a format has beside boxes."""

    no_shape: bool = False  # records that have only a text
    quads: bool = False
    rings: bool = False  # of any number of points
    parts: bool = False
    masks: bool = False
    both: bool = False  # a box and an outline in one record
    keypoints: bool = False  # beside a box
    any_keypoints: bool = False  # beside any shape or none, in any number, and with the area that scales them
    ignore: bool = True
    crowd: bool = True
    some_scores: bool = True  # scores on some of the records, not only on all or none
    no_class: bool = True
    bare_ids: bool = True  # classes that have an id and no name
    ids: bool = False  # of images and classes, beside their names; and COCO's areas
    class_indices: bool = False
    sizes: bool = True
    attribute: Callable[[str], bool] = _nothing
    image_attribute: Callable[[str], bool] = _nothing
    class_facts: tuple[str, ...] = ()
    protocols: tuple[str, ...] = ()  # whose own fields it has
    frames: bool = False  # each image's sequence and number, among its attributes
    uncounted: bool = False  # as in Images
    units: tuple[str, ...] = ("pixels",)


def fitted(table: Table, name: str, holds: Holds) -> Table:
    """The table's warnings are then the losses, and no others."""
    shapeless = ~table.shapes.has_any
    if shapeless.any() and not holds.no_shape:
        raise InputError(
            f"{table.locate(int(shapeless.argmax()))} has no shape, and {name} needs one. Write native or csv instead."
        )
    table = _in_units(replace(table, warnings=()), name, holds)
    for step in (_protocol, _regions, _keypoints, _classes, _scores, _ids, _frames, _attributes):
        table = step(table, name, holds)
    shapes, losses = _shapes(table.shapes, holds)
    return replace(table, shapes=shapes).warning(*(f"{name} {loss}" for loss in losses))


def _count(chosen: Bools, noun: str) -> str:
    return counted(int(np.count_nonzero(chosen)), noun)


def _in_units(table: Table, name: str, holds: Holds) -> Table:
    lacking = np.isnan(table.images.sizes[table.image, 0])
    if ("normalised" if table.normalised else "pixels") in holds.units and (lacking.any() or not table.normalised):
        return table
    if lacking.any():
        names = table.image_names(lacking)
        raise InputError(
            f"{table.source} must be scaled for {name}, whose coordinates are {holds.units[0]}, and nothing gives the "
            f"size of {counted(len(names), 'image')} ({examples(names)}). {option('images')} must hold their files."
        )
    return table.scaled_to_pixels() if table.normalised and "pixels" in holds.units else table


def _protocol(table: Table, name: str, holds: Holds) -> Table:
    if table.protocol is None or table.protocol in holds.protocols:
        return table
    images, loss = replace(table.images, checked=None, unfinished=None), _LOST_WITH[table.protocol]
    return replace(table, protocol=None, images=images).warning(f"{name} cannot {loss}")


def _regions(table: Table, name: str, holds: Holds) -> Table:
    if not holds.ignore and table.is_region.any():
        loss = f"{name} has no ignored objects or crowds: left out {np.count_nonzero(table.is_region):,}."
        return table.where(~table.is_region).warning(f"{loss} Predictions on them will be false alarms.")
    if not holds.crowd and table.crowd.any():
        loss = f"{name} has no crowds: {_count(table.crowd, 'crowd')} marked as difficult, which excuses less."
        return replace(table, ignore=table.is_region, crowd=np.zeros(len(table), bool)).warning(loss)
    return table


def _keypoints(table: Table, name: str, holds: Holds) -> Table:
    shapes = table.shapes
    if shapes.keypoints is None:
        return table
    # The shapes have this count too.
    table = replace(table, attributes={key: own for key, own in table.attributes.items() if key != "num_keypoints"})
    if holds.any_keypoints:
        return table
    if not shapes.has_area.all():
        table = table.warning(
            f"{name} needs a box: {_count(~shapes.has_area, 'pose')} got the one around the keypoints."
        )
    if not holds.keypoints or not shapes.has_keypoints.any() or (shapes.has_area & ~shapes.has_box).any():
        beside = " beside outlines" * holds.keypoints
        loss = f"{name} has no keypoints{beside}: left out those of {_count(shapes.has_keypoints, 'shape')}."
        return replace(table, shapes=shapes.without_keypoints()).warning(*[loss] * bool(shapes.has_keypoints.any()))

    counts = shapes.point_counts
    padded = replace(shapes.without_keypoints(), keypoints=np.nan_to_num(shapes.keypoints[:, : counts.max()]))
    losses = {
        f"has {counts.max()} keypoints in every row: added unlabelled ones to {{}}.": counts < counts.max(),
        "has no num_keypoints: {} with 0 there and with labelled points will no longer be ignored.": (
            (shapes.labelled_points == 0) & (padded.labelled_points > 0)
        ),
    }
    said = (f"{name} {loss.format(_count(rows, 'shape'))}" for loss, rows in losses.items() if rows.any())
    return replace(table, shapes=padded).warning(*said)


def _classes(table: Table, name: str, holds: Holds) -> Table:
    if not holds.bare_ids and any(ref.name is None for ref in table.classes):
        table = table.warning(
            f"{name} has class names, not ids: the ids were written as names. Give {option('load.classes', 'FILE')}."
        )
    if holds.no_class:
        return table
    everywhere = (table.label == NO_CLASS) & table.is_region
    if everywhere.any() and table.classes:
        copies = np.where(everywhere, len(table.classes), 1)
        rows = np.repeat(np.arange(len(table)), copies)
        nth = np.arange(len(rows)) - np.searchsorted(rows, rows)
        loss = f"{name} has no region for every class: {_count(everywhere, 'region')} written once for each class."
        table = replace(table.take(rows), label=np.where(everywhere[rows], nth, table.label[rows])).warning(loss)
    bare = table.label == NO_CLASS
    if not bare.any():
        return table
    names = [ref.text for ref in table.classes]
    label = names.index(UNNAMED_CLASS) if UNNAMED_CLASS in names else len(names)
    classes = table.classes if label < len(names) else (*table.classes, Ref(UNNAMED_CLASS))
    return replace(table, classes=classes, label=np.where(bare, label, table.label)).warning(
        f"{name} needs a class: {_count(bare, 'shape')} without one written as {quote(UNNAMED_CLASS)}. To score them "
        f"against other classes, use {option('class_agnostic', True)}."
    )


def _scores(table: Table, name: str, holds: Holds) -> Table:
    scored = ~np.isnan(table.score)
    if holds.some_scores or scored.all() or not scored.any():
        return table
    loss = f"{name} has a score for every shape or for none: left out {_count(scored, 'score')}."
    return replace(table, score=np.full(len(table), np.nan)).warning(loss)


def _ids(table: Table, name: str, holds: Holds) -> Table:
    if holds.ids:
        return table
    uses = Counter(map(parts, table.images.names))
    if repeated := ["/".join(path) for path, count in uses.items() if count > 1]:
        raise InputError(f"{name} has no image ids, and several images are called {examples(repeated)}. Rename them.")
    for noun, refs in (("images", table.images.refs), ("classes", () if holds.class_indices else table.classes)):
        if any(ref.name is not None and isinstance(ref.id, int) for ref in refs):
            table = table.warning(
                f"{name} keeps the names of {noun}, not their ids. The other side must name them too."
            )
    shapes, unstated = table.shapes, replace(table, area=np.full(len(table), np.nan))
    are_poses = shapes.keypoints is not None and not table.has_scores
    implied = pose_areas(unstated) if are_poses else np.multiply(*shapes.box_sides())
    stated = ~np.isnan(table.area) & ~np.isclose(table.area, implied) & shapes.has_box
    if stated.any() and not (holds.any_keypoints and shapes.keypoints is not None):
        use = "which coco.* sorts by size" + ", and by which OKS measures distances" * are_poses
        table = table.warning(f"{name} has no areas: left out {np.count_nonzero(stated):,}, {use}.")
    if not holds.sizes and not np.isnan(table.images.sizes).all():
        table = table.warning(f"{name} has no image sizes. Where they are needed, give {option('images')}.")
    return table


def _frames(table: Table, name: str, holds: Holds) -> Table:
    images, are_tracks = table.images, has_tracks(table)
    if images.frames is None:
        return table
    if holds.frames and (are_tracks or not keys_among(images.attributes, FRAME_KEYS)):
        stated = (
            {"frame": images.frames}
            if images.sequences is None
            else {"sequence": images.sequences, "frame": images.frames}
        )
        # A value that is no frame stays, to be refused again.
        given = {
            key: np.where(np.equal(own, np.array(None)), images.attributes.get(key, own), own)
            for key, own in stated.items()
        }
        table = replace(table, images=replace(images, attributes={**images.attributes, **given}))
    losses = {
        "has no sequences and frames, so tracks.* will have only the images' names to go by.": not holds.frames,
        "cannot hold the rows that MOTChallenge does not count, so tracks.* may differ.": (
            images.uncounted is not None and not holds.uncounted
        ),
    }
    return table.warning(
        *(f"{name} {loss} Write native to keep them." for loss in losses if losses[loss] and are_tracks)
    )


def _attributes(table: Table, name: str, holds: Holds) -> Table:
    def split(columns: Mapping[str, Objects], is_held: Callable[[str], bool]) -> tuple[dict[str, Objects], list[str]]:
        used = [key for key, column in columns.items() if any(value not in (None, "", {}) for value in column)]
        return {key: columns[key] for key in used if is_held(key)}, [key for key in used if not is_held(key)]

    ours, lost = split(table.attributes, holds.attribute)
    of_images, lost_of_images = split(table.images.attributes, holds.image_attribute)
    known = dict.fromkeys(key for own in table.class_facts.values() for key in own if own[key] is not None)
    facts = ["point names" if key == KEYPOINTS else key for key in known if key not in holds.class_facts]
    losses = [
        f"{name} cannot hold these attributes of {owner}: {examples(keys, most=8)}."
        for owner, keys in (("objects", lost), ("images", lost_of_images), ("classes", facts))
        if keys
    ]
    return replace(table, attributes=ours, images=replace(table.images, attributes=of_images)).warning(*losses)


def _shapes(shapes: Shapes, holds: Holds) -> tuple[Shapes, list[str]]:
    """The nearest that the format has, and for each loss a sentence that follows the format's name."""
    losses = []

    def note(rows: Ints, loss: str) -> bool:
        if len(rows):
            losses.append(loss.format(counted(len(rows), "shape")))
        return bool(len(rows))

    if not holds.both:
        cure = f" For the outline, give {option('geometry', 'polygon')}." * (holds.quads or holds.rings)
        rows = np.flatnonzero(shapes.has_box & (shapes.has_outline | shapes.has_mask))
        note(rows, f"has one shape an object: {{}} with a box and an outline written as the box.{cure}")
        shapes = shapes.preferring_boxes()
    if not (holds.quads or holds.rings):
        rows = np.flatnonzero(shapes.has_outline | shapes.has_mask)
        note(rows[~shapes.has_box[rows]], "has only upright boxes: {} written as the box around the outline or mask.")
        return shapes.as_boxes(), losses

    rows = np.flatnonzero(shapes.has_mask & (not holds.masks))
    if note(rows, "has no masks: {} written as the border of the pixels."):
        borders = [outline_of(shapes, row) for row in rows.tolist()]
        shapes = replace(shapes, outlines=shapes.outlines.replacing(rows, borders), masks=None)

    outlines = shapes.outlines
    if not holds.rings:
        note(np.flatnonzero(shapes.has_box), "has no boxes: {} written as a quad, to which voc.* adds no pixel.")
        rows = np.flatnonzero(
            shapes.has_outline & ((np.diff(outlines.vertex_starts) != 4) | (outlines.ring_counts > 1))
        )
        if note(rows, "has only quads: {} written as the smallest rotated rectangle around the outline."):
            from detect_eval.data.geometry.with_shapely import rectangles_around

            outlines = outlines.replacing(rows, [Outlines.from_polygons(rectangles_around(outlines.take(rows)))])
    else:
        with_holes = np.unique(ragged.owners(outlines.record_starts)[outlines.is_hole])
        rows, lacks = (
            (with_holes, "holes") if holds.parts else (np.flatnonzero(outlines.ring_counts > 1), "holes or parts")
        )
        if note(rows, f"has no {lacks}: {{}} written with the rings joined by lines of no width."):
            joined = [_joined(outlines.take(np.array([row])), keeps_parts=holds.parts) for row in rows.tolist()]
            outlines = outlines.replacing(rows, joined)
    return replace(shapes, outlines=outlines), losses


def _joined(record: Outlines, *, keeps_parts: bool) -> Outlines:
    from detect_eval.data.geometry.with_shapely import tidied

    tidy = tidied(Shapes.from_outlines(record))
    rings, is_hole = tidy.rings(0), tidy.is_hole
    if not rings:
        return Outlines.from_parts(record.rings(0)[:1])
    starts = [*np.flatnonzero(~is_hole).tolist(), len(rings)] if keeps_parts else [0, len(rings)]
    return Outlines.from_parts([as_one_ring(rings[a:b], is_hole[a:b]) for a, b in pairwise(starts)])
