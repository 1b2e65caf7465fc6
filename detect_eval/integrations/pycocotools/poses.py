"""The keypoints of records, and their OKS."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from detect_eval.adapters.values import plain
from detect_eval.arrays import Bools, Floats
from detect_eval.data.keypoints import pose_areas
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_IMAGES, Table
from detect_eval.data.values import Converter
from detect_eval.errors import quote
from detect_eval.integrations.pycocotools.shapes import read_boxes
from detect_eval.integrations.pycocotools.values import Record, numbers, required
from detect_eval.kernels.boxes import Pairs
from detect_eval.similarity.keypoints import Oks


def predicted_poses(records: Sequence[Record], count: int, convert: Converter) -> Shapes:
    return Shapes.from_keypoints(_points(required(records, "keypoints", convert), count, convert)).as_boxes()


def true_poses(records: Sequence[Record], count: int, convert: Converter) -> Shapes:
    """An object that has no labelled point may list none."""
    given = [record.get("keypoints", [] if record.get("num_keypoints") == 0 else None) for record in records]
    points = _points([[0] * 3 * count if isinstance(own, list) and not own else own for own in given], count, convert)
    return replace(read_boxes(required(records, "bbox", convert), convert), keypoints=points)


def _points(given: list[Any], count: int, convert: Converter) -> Floats:
    if not (set(map(type, given)) <= {list} and set(map(len, given)) <= {3 * count}):
        given = plain(given)
        for row, own in enumerate(given):
            if type(own) is not list or len(own) != 3 * count:
                found = (
                    f"has {len(own)} numbers"
                    if type(own) is list
                    else "is missing"
                    if own is None
                    else f"is {quote(own)}"
                )
                cure = "Give x, y and v of each point as one flat list, and a sigma for each point."
                convert.fail(row, f"keypoints {found}, and params.kpt_oks_sigmas is for {count} points. {cure}")
    flat = numbers(list(chain.from_iterable(given)), "keypoints", convert.within(lambda item: item // (3 * count)))
    return flat.reshape(len(given), count, 3)


def are_unlabelled(records: Sequence[Record], shapes: Shapes, convert: Converter) -> Bools:
    stated = convert.numbers(plain([record.get("num_keypoints") for record in records]), "num_keypoints")
    return np.asarray(replace(shapes, num_keypoints=stated).labelled_points == 0)


def scales_of(records: Sequence[Record], shapes: Shapes, convert: Converter) -> Floats:
    area = convert.numbers(plain([record.get("area") for record in records]), "area")
    return pose_areas(Table.of("", NO_IMAGES, np.zeros(len(area), np.int64), shapes, area=area))


def oks_matrix(
    results: Sequence[Record], objects: Sequence[Record], sigmas: Sequence[float], *converters: Converter
) -> Floats:
    (of_found, of_truth), oks, shape = converters, Oks(sigmas), (len(results), len(objects))
    found, truth = predicted_poses(results, len(sigmas), of_found), true_poses(objects, len(sigmas), of_truth)
    sides = oks.prepare(found), oks.prepare_objects(truth, scales_of(objects, truth, of_truth))
    return oks.score(*sides, Pairs(*np.indices(shape, np.int64).reshape(2, -1))).reshape(shape)
