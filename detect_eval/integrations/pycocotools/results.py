"""Results as ``loadRes`` takes them, completed on copies of the records."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from detect_eval.adapters.values import plain
from detect_eval.data.values import Converter
from detect_eval.errors import InputError, quote
from detect_eval.integrations.pycocotools.shapes import ImagesById, boxes_around, masks_of
from detect_eval.integrations.pycocotools.values import Record, by_place, keys, numbers

_SEQUENCES = list, tuple


def from_array(rows: Any) -> list[Record]:
    if np.ndim(rows) != 2 or rows.shape[1] != 7:
        columns = "image_id, x, y, w, h, score, category_id"
        raise InputError(f"The array of results has the shape {np.shape(rows)}. Give N×7: {columns}.")
    images, classes = (
        map(int, numbers(rows[:, column], field, by_place("result")))
        for column, field in ((0, "image_id"), (6, "category_id"))
    )
    return [
        {"image_id": image, "bbox": list(row[1:5]), "score": row[5], "category_id": label}
        for row, image, label in zip(rows, images, classes, strict=True)
    ]


def are_captions(results: Sequence[Any]) -> bool:
    """The first record decides, as in pycocotools."""
    first = results[0] if results and isinstance(results[0], dict) else {}
    return not _has_box(first) and "segmentation" not in first and "caption" in first


def completed(results: Sequence[Record], images: ImagesById, convert: Converter) -> list[Record]:
    """With an id, an area, and both kinds of shape. If the first has a box, then boxes give the areas."""
    _check_images(keys(results, "image_id", convert), images, convert)
    records = [{**result, "id": number, "iscrowd": 0} for number, result in enumerate(results, start=1)]
    boxes_decide = bool(records) and _has_box(records[0])
    points_decide = bool(records) and not boxes_decide and "segmentation" not in records[0]
    masked = []
    for row, record in enumerate(records):
        if "keypoints" in record and (points_decide or not (_has_box(record) or "segmentation" in record)):
            records[row] = {**results[row], "id": row + 1, **_around_the_points(record["keypoints"], convert, row)}
        elif _has_box(record) and (boxes_decide or "segmentation" not in record):
            try:
                _complete_from_box(record)
            except (TypeError, ValueError):
                convert.fail(row, f"bbox is {quote(record['bbox'])}. Give [x, y, w, h] as numbers.")
        elif "segmentation" in record:
            masked.append(row)
        elif "caption" in record:
            convert.fail(row, "the stand-in does not load captions as results. Use pycocotools itself for them.")
        else:
            convert.fail(
                row, "the record has neither a bbox nor a segmentation nor keypoints. Add one, or remove the record."
            )
    if masked:
        _complete_from_masks([records[row] for row in masked], images, convert.within(masked.__getitem__))
    return records


def _check_images(ids: list[Any], images: ImagesById, convert: Converter) -> None:
    if not images.keys() >= set(ids):
        known = quote(plain(list(images)[:3]))
        problem = f"image_id is {{}}, which is not among the ids of the truth's images (the first are {known})."
        cure = "Give the truth that these results were made for."
        convert.require(ids, images.__contains__, f"{problem} {cure}")


def _has_box(record: Record) -> bool:
    box = record.get("bbox")
    return bool(box) if isinstance(box, _SEQUENCES) else box is not None


def _complete_from_box(record: Record) -> None:
    """A fifth number is left alone: it is an angle, for a subclass of the evaluator."""
    x, y, width, height, *_ = record["bbox"]
    if type(width) is not float:
        # Narrow types overflow. float32 stays, since its rounding decides on which side of a limit an area falls.
        x, y, width, height = (value if type(value) is np.float32 else plain(value) for value in (x, y, width, height))
    record["area"] = width * height
    if "segmentation" not in record:
        right, bottom = x + width, y + height
        record["segmentation"] = [[x, y, x, bottom, right, bottom, right, y]]


def _around_the_points(keypoints: Any, convert: Converter, row: int) -> Record:
    """Around all of them, found or not."""
    try:
        across, down = keypoints[0::3], keypoints[1::3]
        x, y = min(across), min(down)
        record = {"bbox": [x, y, max(across) - x, max(down) - y], "segmentation": None}
        _complete_from_box(record)
    except (TypeError, ValueError, LookupError):
        convert.fail(row, f"keypoints is {quote(plain(keypoints))}. Give x, y and v of each point as one flat list.")
    return {"area": record["area"], "bbox": record["bbox"]}


def _complete_from_masks(records: list[Record], images: ImagesById, convert: Converter) -> None:
    masks = masks_of(records, images, convert)
    for record, area, box in zip(records, masks.area.astype(np.uint32), boxes_around(masks), strict=True):
        record["area"] = area
        if not _has_box(record):
            record["bbox"] = box
