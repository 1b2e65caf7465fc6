"""COCO: a truth-style file, or a bare list of results where the images have nothing but ids."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Objects
from detect_eval.data.checked_classes import FREQUENCY, LVIS
from detect_eval.data.class_lists import with_facts_moved
from detect_eval.data.keypoints import pose_areas, pose_of
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.table import Table
from detect_eval.data.void import PANOPTIC
from detect_eval.errors import counted, option
from detect_eval.formats.readers.lvis import ABSENT, NOT_EXHAUSTIVE
from detect_eval.formats.writers.fitting import Holds
from detect_eval.formats.writers.output import Output, as_json, plain, poses_of, present, size_of, three_or_more
from detect_eval.formats.writers.rle import run_lengths
from detect_eval.similarity.areas import areas_of

HOLDS = Holds(
    rings=True,
    parts=True,
    masks=True,
    both=True,
    any_keypoints=True,
    no_class=False,
    ids=True,
    frames=True,
    attribute=lambda _: True,
    image_attribute=lambda key: key.strip().lower() not in ("id", "file_name", "width", "height"),
    class_facts=("keypoints", "skeleton", FREQUENCY),
    protocols=(LVIS,),
)


def write(table: Table) -> Output:
    image_ids = _ids(table.images.refs, as_given=table.format in ("coco", "native", PANOPTIC))
    class_ids = _ids(table.classes)
    records = _records(table, image_ids, class_ids)
    losses = _losses(table, image_ids)
    if table.has_scores and not table.crowd.any() and not any(ref.name for ref in (*table.images.refs, *table.classes)):
        return Output(f"{as_json(records)}\n", losses)

    checked = _checked_classes(table, class_ids)
    images = [
        {
            "id": number,
            **_named(ref, number, "file_name"),
            **size_of(table, row),
            **present(table.images.attributes, row),
            **present(checked, row),
        }
        for row, (ref, number) in enumerate(zip(table.images.refs, image_ids, strict=True))
    ]
    categories = [
        {"id": number, **_named(ref, number, "name"), **facts}
        for ref, number, facts in zip(table.classes, class_ids, _class_facts(table), strict=True)
    ]
    areas = plain(_areas(table))
    annotations = [
        {"id": row + 1, **record, "area": areas[row], "iscrowd": int(table.crowd[row])}
        for row, record in enumerate(records)
    ]
    document = {"info": {}, "images": images, "categories": categories, "annotations": annotations}
    names = {str(category["id"]): category["name"] for category in categories if "name" in category}
    are_kept = [ref.id for ref in table.classes] == class_ids
    return Output(f"{as_json(document)}\n", losses, names, "kept" if are_kept else "made up")


def _losses(table: Table, image_ids: list[Any]) -> list[str]:
    losses = []
    shapes, is_label = table.shapes, not table.has_scores
    if boxed := int(np.count_nonzero(is_label & ~shapes.has_area)):
        losses.append(f"coco gives every label a box: {counted(boxed, 'pose')} got the one around the keypoints.")
    if scaled := int(np.count_nonzero(is_label & shapes.has_keypoints & np.isnan(table.area))):
        losses.append(
            f"coco gives every label an area: {counted(scaled, 'pose')} got the share of the box that OKS takes. "
            "Figures of their boxes by size will move."
        )
    if boxed := int(np.count_nonzero(is_label & shapes.has_area & ~shapes.has_box)):
        losses.append(
            f"coco gives every label a box: added one to {counted(boxed, 'outline or mask', 'outlines or masks')}. "
            f"Where predictions have boxes, {option('geometry', 'polygon')} or mask still scores the shapes."
        )
    if table.has_scores and list(table.images.refs.ids) != image_ids:
        losses.append(
            "coco needs image ids, so they were made up. A tool that pairs by id, as pycocotools does, will be misled."
        )
    if table.ignore.any():
        losses.append("coco has no ignored objects: they have an 'ignore' field, which pycocotools does not honour.")
    return losses


def _checked_classes(table: Table, class_ids: list[Any]) -> dict[str, Objects]:
    """LVIS's lists for each image, by the ids that the classes are written with."""
    written = {ref: Ref(None, number) for ref, number in zip(table.classes, class_ids, strict=True)}
    images = with_facts_moved(table, written).images
    return {key: own for key, own in ((ABSENT, images.checked), (NOT_EXHAUSTIVE, images.unfinished)) if own is not None}


def _class_facts(table: Table) -> list[dict[str, Any]]:
    """Tools need the names of a class's keypoints, so one without gets those that an evaluation would give it."""
    counts = np.zeros(len(table.classes), np.int64)
    np.maximum.at(counts, table.label, table.shapes.point_counts)
    usual = {count: pose_of([table], count) for count in np.unique(counts[counts > 0]).tolist()}
    written = []
    for ref, count in zip(table.classes, counts.tolist(), strict=True):
        facts: dict[str, Any] = {"keypoints": usual[count].names, "skeleton": usual[count].skeleton} if count else {}
        facts |= {
            key: value
            for key, value in table.class_facts.get(ref, {}).items()
            if key in HOLDS.class_facts and value is not None
        }
        if "skeleton" in facts:
            facts["skeleton"] = [[first + 1, second + 1] for first, second in facts["skeleton"]]
        written.append(facts)
    return written


def _named(ref: Ref, number: int | str, field: str) -> dict[str, str]:
    return {} if ref.name is None and ref.id == number else {field: ref.text}


def _ids(refs: Refs | Sequence[Ref], *, as_given: bool = True) -> list[Any]:
    """Their own, or else from 1 in the order of the names, which breaks ties as having no ids does."""
    ids = [ref.id for ref in refs]
    if None not in ids and len(set(map(str, ids))) == len(ids) and (as_given or not any(ref.name for ref in refs)):
        return ids
    numbers: list[int] = (np.argsort(sorted(range(len(refs)), key=lambda row: refs[row].text)) + 1).tolist()
    return numbers


def _records(table: Table, image_ids: list[Any], class_ids: list[Any]) -> list[dict[str, Any]]:
    shapes = table.shapes
    xywh = shapes.envelopes()
    xywh[:, 2:] -= xywh[:, :2]
    boxes = plain(np.where((shapes.has_box & shapes.is_xywh)[:, None], shapes.boxes, xywh))
    # A result with a box would be scored by it.
    has_box, has_outline, has_mask = shapes.has_box | (not table.has_scores), shapes.has_outline, shapes.has_mask
    records, poses, labelled = [], poses_of(shapes), plain(shapes.labelled_points)
    for row, (image, label, score) in enumerate(zip(table.image, table.label, table.score.tolist(), strict=True)):
        record = {"image_id": image_ids[image], "category_id": class_ids[label]}
        if has_box[row]:
            record["bbox"] = boxes[row]
        if has_outline[row]:
            record["segmentation"] = [plain(three_or_more(ring).ravel()) for ring in shapes.outlines.rings(row)]
        elif has_mask[row] and shapes.masks is not None:
            record["segmentation"] = run_lengths(shapes.masks, row)
        if poses[row]:
            record["keypoints"] = list(chain.from_iterable(poses[row]))
            record |= {} if table.has_scores else {"num_keypoints": labelled[row]}
        if not math.isnan(score):
            record["score"] = score
        if table.ignore[row]:
            record["ignore"] = 1
        if attributes := present(table.attributes, row):
            record["attributes"] = attributes
        records.append(record)
    return records


def _areas(table: Table) -> Floats:
    """Figures by size must not change: a record with a box and no stated area was sorted by its box."""
    areas = areas_of(replace(table, shapes=table.shapes.preferring_boxes()))
    return areas if table.has_scores else np.where(table.shapes.has_keypoints, pose_areas(table), areas)
