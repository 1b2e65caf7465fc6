"""Picks the records that the parameters ask for, and turns them into columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np

from detect_eval.adapters.values import plain
from detect_eval.arrays import Floats, Ints
from detect_eval.data.refs import objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.values import Converter
from detect_eval.errors import InputError
from detect_eval.integrations.pycocotools import poses
from detect_eval.integrations.pycocotools.coco import COCO
from detect_eval.integrations.pycocotools.params import KEYPOINTS, Key, Params, sigmas_of
from detect_eval.integrations.pycocotools.shapes import SIMILARITIES, ImagesById, as_rles, masks_of, shapes_of
from detect_eval.integrations.pycocotools.values import Record, by_id, flags, is_packed, keys, listed, numbers, required
from detect_eval.similarity.keypoints import Oks
from detect_eval.similarity.measure import Similarity

OBJECT, RESULT = "annotation", "result"


@dataclass(frozen=True)
class Annotations:
    """One side's records that the parameters ask for, by image and then in the order of the file."""

    noun: str
    kind: str
    sigmas: tuple[float, ...]
    images: ImagesById
    records: list[Record]
    cell: Ints
    category: Ints  # into catIds

    @staticmethod
    def of(coco: COCO | None, params: Params, noun: str) -> "Annotations":
        if coco is None:
            name = "cocoGt" if noun == OBJECT else "cocoDt"
            raise InputError(f"{name} is None. Give it to COCOeval, or set it before evaluating.")
        groups = [coco.imgToAnns.get(image, ()) for image in dict.fromkeys(listed(params.imgIds))]
        records = list(chain.from_iterable(groups))
        image = np.repeat(np.arange(len(groups)), np.array(list(map(len, groups)), np.int64))
        places = {label: place for place, label in enumerate(dict.fromkeys(listed(params.catIds)))}
        labels = keys(records, "category_id", by_id(records, noun))
        category = np.fromiter(map(places.get, labels, repeat(-1)), np.int64, len(labels))
        rows, cell = np.flatnonzero(category >= 0), image * len(places) + category if params.useCats else image
        kind, sigmas = params.iouType, sigmas_of(params, params.iouType)
        return Annotations(noun, kind, sigmas, coco.imgs, taken(records, rows), cell[rows], category[rows])

    @property
    def similarity(self) -> Similarity[Any]:
        return Oks(self.sigmas) if self.kind == KEYPOINTS else SIMILARITIES[self.kind]

    def read(self, records: Sequence[Record], convert: Converter) -> tuple[Shapes, dict[str, Any]]:
        """What is compared, and the other columns of a table."""
        columns = columns_of(records, self.noun)
        if self.kind != KEYPOINTS:
            return shapes_of(records, self.kind, self.images, convert), columns
        if self.noun == RESULT:
            return poses.predicted_poses(records, len(self.sigmas), convert), columns
        shapes = poses.true_poses(records, len(self.sigmas), convert)
        ignore = columns["crowd"] | poses.are_unlabelled(records, shapes, convert)
        return shapes, columns | {"ignore": ignore, "area": poses.scales_of(records, shapes, convert)}

    def keys(self) -> set[Key]:
        convert = by_id(self.records, self.noun)
        return set(zip(*(keys(self.records, field, convert) for field in ("image_id", "category_id")), strict=True))

    def copies(self) -> Mapping[Key, list[Record]]:
        """By image and class, as subclasses expect them: with every field, and under segm with packed masks."""
        records = [{"iscrowd": 0, **record} for record in self.records]
        if self.kind == "segm":
            loose = [record for record in records if not is_packed(record.get("segmentation"))]
            rles = as_rles(masks_of(loose, self.images, by_id(loose, self.noun)))
            for record, rle in zip(loose, rles, strict=True):
                record["segmentation"] = rle
        if unstated := [record for record in records if record.get("area") is None]:
            shapes, columns = self.read(unstated, by_id(unstated, self.noun))
            areas = np.where(np.isnan(columns["area"]), self.similarity.prepare(shapes).area, columns["area"])
            for record, area in zip(unstated, areas.tolist(), strict=True):
                record["area"] = area
        if self.noun == OBJECT:
            are_poses = self.kind == KEYPOINTS
            ignored = self.read(records, by_id(records, OBJECT))[1]["ignore"].tolist() if are_poses else None
            for row, record in enumerate(records):
                record["ignore"] = record["iscrowd"] or (0 if ignored is None else ignored[row])
        groups = defaultdict(list)
        for record in records:
            groups[plain(record["image_id"]), plain(record["category_id"])].append(record)
        return groups


def taken(records: Sequence[Record], rows: Ints) -> list[Record]:
    return list(map(records.__getitem__, rows.tolist()))


def scores_of(records: Sequence[Record]) -> Floats:
    convert = by_id(records, RESULT)
    return numbers(required(records, "score", convert), "score", convert)


def columns_of(records: Sequence[Record], noun: str, *, prepared: bool = False) -> dict[str, Any]:
    """For a table. Once ``_prepare`` has run each has an area, and ``ignore`` says which objects are ignored."""
    convert, columns = by_id(records, noun), dict[str, Any]()
    if noun == OBJECT:
        columns["crowd"] = flags(records, "iscrowd", convert)
        columns["ignore"] = flags(records, "ignore", convert) if prepared else columns["crowd"]
    ids, areas = objects_of(required(records, "id", convert)), [record.get("area") for record in records]
    are_stated = prepared or type(None) not in set(map(type, areas))
    area = numbers(areas, "area", convert) if are_stated else convert.numbers(plain(areas), "area")
    return columns | {"area": area, "attributes": {"id": ids}}
