"""Picks the records that the parameters ask for, and turns them into columns."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np

from detect_eval.adapters.values import plain
from detect_eval.arrays import Bools, Counts, Floats, Ints
from detect_eval.data.ordering import grouped
from detect_eval.data.values import Converter
from detect_eval.errors import InputError
from detect_eval.integrations.pycocotools.coco import COCO
from detect_eval.integrations.pycocotools.params import Params
from detect_eval.integrations.pycocotools.shapes import ImagesById, as_rles, masks_of, shapes_of
from detect_eval.integrations.pycocotools.values import (
    Record,
    by_id,
    flags,
    is_packed,
    keys,
    listed,
    numbers,
    required,
)

OBJECT, RESULT = "annotation", "result"


class Truth(NamedTuple):
    """By cell, and in it in the order of the classes, then of the file."""

    cell: Ints
    ids: list[Any]
    area: Floats
    crowd: Bools
    ignore: Bools


class Found(NamedTuple):
    """The results within the cap: by cell, and in it best first."""

    cell: Ints
    ids: list[Any]
    area: Floats
    score: Floats
    turn: Counts


@dataclass(frozen=True)
class Chosen:
    """One side's records, by image and then in the order of the file."""

    noun: str
    kind: str
    images: ImagesById
    records: list[Record]
    image: Ints  # into imgIds
    category: Ints  # into catIds

    @staticmethod
    def of(coco: COCO | None, params: Params, noun: str) -> "Chosen":
        if coco is None:
            name = "cocoGt" if noun == OBJECT else "cocoDt"
            raise InputError(f"{name} is None. Give it to COCOeval, or set it before evaluating.")
        groups = [coco.imgToAnns.get(image, ()) for image in dict.fromkeys(listed(params.imgIds))]
        records = list(chain.from_iterable(groups))
        image = np.repeat(np.arange(len(groups)), np.array(list(map(len, groups)), np.int64))
        places = {label: place for place, label in enumerate(dict.fromkeys(listed(params.catIds)))}
        labels = keys(records, "category_id", by_id(records, noun))
        category = np.fromiter(map(places.get, labels, repeat(-1)), np.int64, len(labels))
        rows = np.flatnonzero(category >= 0)
        return Chosen(noun, params.iouType, coco.imgs, taken(records, rows), image[rows], category[rows])

    def by_category(self) -> Ints:
        return grouped(self.category, int(self.category.max(initial=0)) + 1).order

    def copies(self) -> Mapping[tuple[Any, Any], list[Record]]:
        """By image and class, as subclasses expect them: with every field, and under segm with packed masks."""
        records = [{"iscrowd": 0, **record} for record in self.records]
        if self.kind == "segm":
            loose = [record for record in records if not is_packed(record.get("segmentation"))]
            rles = as_rles(masks_of(shapes_of(loose, self.kind, self.images, by_id(loose, self.noun))))
            for record, rle in zip(loose, rles, strict=True):
                record["segmentation"] = rle
        if unstated := [record for record in records if record.get("area") is None]:
            areas = shapes_of(unstated, self.kind, self.images, by_id(unstated, self.noun)).area
            for record, area in zip(unstated, areas.tolist(), strict=True):
                record["area"] = area
        groups = defaultdict(list)
        for record in records:
            if self.noun == OBJECT:
                record["ignore"] = record["iscrowd"]
            groups[plain(record["image_id"]), plain(record["category_id"])].append(record)
        return groups


def taken(records: Sequence[Record], rows: Ints) -> list[Record]:
    return list(map(records.__getitem__, rows.tolist()))


def scores_of(records: Sequence[Record]) -> Floats:
    convert = by_id(records, RESULT)
    return numbers(required(records, "score", convert), "score", convert)


def truth_of(records: Sequence[Record], cell: Ints, own_area: Floats | None, ignore_field: str) -> Truth:
    convert = by_id(records, OBJECT)
    crowd, ignore = flags(records, "iscrowd", convert), flags(records, ignore_field, convert)
    return Truth(cell, required(records, "id", convert), _areas(records, own_area, convert), crowd, ignore)


def found_of(records: Sequence[Record], cell: Ints, own_area: Floats | None, score: Floats) -> Found:
    convert = by_id(records, RESULT)
    return Found(cell, required(records, "id", convert), _areas(records, own_area, convert), score, turns_in(cell))


def turns_in(cell: Ints) -> Counts:
    """How many of its cell come before each row. The cells rise."""
    return (np.arange(len(cell)) - np.searchsorted(cell, cell)).astype(np.int32)


def _areas(records: Sequence[Record], own: Floats | None, convert: Converter) -> Floats:
    """As stated, or else those of the shapes."""
    areas = [record.get("area") for record in records]
    if own is not None and type(None) in set(map(type, areas)):
        areas = [measured if stated is None else stated for stated, measured in zip(areas, own.tolist(), strict=True)]
    return numbers(areas, "area", convert)
