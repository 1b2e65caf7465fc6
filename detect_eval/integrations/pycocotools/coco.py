"""``COCO``: a data set of plain records, and its index."""

import copy
import os
from collections import defaultdict
from functools import reduce
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from detect_eval.arrays import Bytes
from detect_eval.errors import InputError, quote
from detect_eval.formats.parsing.source import Source, paused_gc
from detect_eval.integrations.pycocotools import mask as maskUtils
from detect_eval.integrations.pycocotools import results
from detect_eval.integrations.pycocotools.copying import copied, with_copied_attributes
from detect_eval.integrations.pycocotools.names import add_names
from detect_eval.integrations.pycocotools.original import handed_over, original_method
from detect_eval.integrations.pycocotools.shapes import as_rles, masks_of
from detect_eval.integrations.pycocotools.values import Record, by_id, by_place, is_packed, keys, listed, required

__all__ = ["COCO"]
add_names(globals())


class COCO:
    """From a file, or empty: then set ``dataset`` and call ``createIndex``. A filter takes one value or several.

    >>> import pathlib, tempfile
    >>> from detect_eval.integrations.pycocotools import COCO
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "truth.json")
    ...     _ = path.write_text('{"images": [{"id": 7}], "annotations": [{"id": 1, "image_id": 7}]}')
    ...     COCO(path).imgToAnns[7]
    [{'id': 1, 'image_id': 7}]
    """

    def __init__(self, annotation_file: str | os.PathLike[str] | None = None) -> None:
        self.dataset: dict[str, Any] = {}
        self.anns: dict[Any, Record] = {}
        self.cats: dict[Any, Record] = {}
        self.imgs: dict[Any, Record] = {}
        self.imgToAnns: dict[Any, list[Record]] = defaultdict(list)
        self.catToImgs: dict[Any, list[Any]] = defaultdict(list)
        if annotation_file is not None:
            self.dataset = _read_json(annotation_file)
            if not isinstance(self.dataset, dict):
                raise InputError(f"{annotation_file} is no JSON object, as truth must be. Give results to loadRes.")
            self.createIndex()

    def __deepcopy__(self, memo: dict[int, Any]) -> "COCO":
        """Loops copy the whole truth before each validation."""
        with paused_gc():
            return with_copied_attributes(self, memo)

    def createIndex(self) -> None:
        """Fill ``anns``, ``imgs``, ``cats``, ``imgToAnns`` and ``catToImgs`` from ``dataset``.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> coco = COCO()
        >>> coco.dataset = {"images": [{"id": 7}]}
        >>> coco.createIndex()
        >>> coco.imgs
        {7: {'id': 7}}
        """
        self._index("annotation")

    def info(self) -> None:
        """Print the data set's ``info``.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> coco = COCO()
        >>> coco.dataset = {"info": {"year": 2017}}
        >>> coco.info()
        year: 2017
        """
        for field, value in self.dataset.get("info", {}).items():
            print(f"{field}: {value}")

    def getAnnIds(self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None) -> list[Any]:
        """The ids of the annotations that pass every filter. Both ends of ``areaRng`` are left out.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> coco = COCO()
        >>> coco.dataset = {"annotations": [{"id": 1, "area": 50}, {"id": 2, "area": 100}]}
        >>> coco.getAnnIds(areaRng=[0, 100])
        [1]
        """
        records = self.dataset.get("annotations", [])
        if images := listed(imgIds):
            records = [record for image in images for record in self.imgToAnns.get(image, ())]
        records = _having(records, "category_id", catIds)
        if len(areaRng):
            areas = required(records, "area", by_id(records, "annotation"))
            records = [record for record, area in zip(records, areas, strict=True) if areaRng[0] < area < areaRng[1]]
        return [record["id"] for record in records if iscrowd is None or record.get("iscrowd", 0) == iscrowd]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        """The ids of the classes that pass every filter.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> coco = COCO()
        >>> coco.dataset = {"categories": [{"id": 1, "name": "bolt"}, {"id": 2, "name": "nut"}]}
        >>> coco.getCatIds("nut")
        [2]
        """
        categories = self.dataset.get("categories", [])
        for field, wanted in (("name", catNms), ("supercategory", supNms), ("id", catIds)):
            categories = _having(categories, field, wanted)
        return [category["id"] for category in categories]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """Those of the images that hold every one of the classes.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> coco = COCO()
        >>> coco.dataset = {"images": [{"id": 7}, {"id": 8}]}
        >>> coco.createIndex()
        >>> coco.getImgIds()
        [7, 8]
        """
        groups = [set(self.catToImgs.get(label, ())) for label in listed(catIds)]
        if images := listed(imgIds):
            groups.insert(0, set(images))
        return list(reduce(set.__and__, groups) if groups else self.imgs)

    def loadAnns(self, ids: Any = ()) -> list[Record]:
        """The annotations that have these ids.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> coco = COCO()
        >>> coco.dataset = {"annotations": [{"id": 1, "image_id": 7}]}
        >>> coco.createIndex()
        >>> coco.loadAnns(1)
        [{'id': 1, 'image_id': 7}]
        """
        return [self.anns[key] for key in listed(ids)]

    def loadCats(self, ids: Any = ()) -> list[Record]:
        """The classes that have these ids.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> coco = COCO()
        >>> coco.dataset = {"categories": [{"id": 1, "name": "bolt"}]}
        >>> coco.createIndex()
        >>> coco.loadCats(1)
        [{'id': 1, 'name': 'bolt'}]
        """
        return [self.cats[key] for key in listed(ids)]

    def loadImgs(self, ids: Any = ()) -> list[Record]:
        """The images that have these ids.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> coco = COCO()
        >>> coco.dataset = {"images": [{"id": 7}, {"id": 8}]}
        >>> coco.createIndex()
        >>> coco.loadImgs(8)
        [{'id': 8}]
        """
        return [self.imgs[key] for key in listed(ids)]

    def loadRes(self, resFile: Any) -> "COCO":
        """The results for these images, from a path, a list of records or an N×7 array.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> coco = COCO()
        >>> coco.dataset = {"images": [{"id": 7}]}
        >>> coco.createIndex()
        >>> coco.loadRes([{"image_id": 7, "category_id": 1, "bbox": [0, 0, 10, 8], "score": 0.9}]).anns[1]["area"]
        80
        """
        noun, loaded = "result", COCO()
        with paused_gc():
            if isinstance(resFile, str | os.PathLike):
                noun, resFile = f"{resFile}, result", _read_json(resFile)
            elif isinstance(resFile, np.ndarray):
                resFile = results.from_array(resFile)
            if not isinstance(resFile, list | tuple):
                raise InputError(f"The results are {quote(resFile)}. Give a list of records, its file or an N×7 array.")
            if results.are_captions(resFile) and (load := original_method("COCO.loadRes")):
                loaded.dataset = load(self, list(map(copy.copy, resFile))).dataset
            else:
                loaded.dataset = {
                    "info": copied(self.dataset.get("info", {}), {}),
                    "images": self.dataset.get("images", []),
                    "categories": copied(self.dataset.get("categories", []), {}),
                    "annotations": results.completed(resFile, self.imgs, by_place(noun)),
                }
            # The images and their index are shared, or each batch would cost as much as the truth has images.
            images = loaded.dataset.get("images", [])
            are_indexed = len(images) == len(self.imgs) and images is self.dataset.get("images")
            loaded._index(noun, self.imgs if are_indexed else None)
        return loaded

    def loadNumpyAnnotations(self, data: Any) -> list[Record]:
        """From rows of image_id, x, y, w, h, score, category_id.

        >>> import numpy as np
        >>> from detect_eval.integrations.pycocotools import COCO
        >>> COCO().loadNumpyAnnotations(np.array([[7, 0, 0, 10, 8, 0.9, 1]]))[0]["image_id"]
        7
        """
        return results.from_array(data)

    def annToRLE(self, ann: Record) -> Record:
        """An annotation's polygons or runs as one packed run-length mask.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> COCO().annToRLE({"segmentation": {"size": [2, 3], "counts": [2, 3, 1]}})
        {'size': [2, 3], 'counts': b'231'}
        """
        given = ann.get("segmentation")
        if not isinstance(given, dict):
            return as_rles(masks_of([ann], self.imgs, by_id([ann], "annotation")))[0]
        rle: Record = given if is_packed(given) else maskUtils.frPyObjects(given, None, None)
        return rle

    def annToMask(self, ann: Record) -> Bytes:
        """The same as a bitmap of height × width.

        >>> from detect_eval.integrations.pycocotools import COCO
        >>> COCO().annToMask({"segmentation": {"size": [2, 3], "counts": [2, 3, 1]}}).tolist()
        [[0, 1, 1], [0, 1, 0]]
        """
        return maskUtils.decode(self.annToRLE(ann))

    @handed_over
    def showAnns(self, *_: Any, **__: Any) -> NoReturn:
        """Refused, unless ``install()`` has covered the original: the stand-in does not draw."""
        raise InputError(
            "The stand-in does not draw. Use pycocotools itself for showAnns, or write overlays with "
            "`detect-eval eval GT PRED --images DIR --out DIR`."
        )

    @handed_over
    def download(self, *_: Any, **__: Any) -> NoReturn:
        """Refused, unless ``install()`` has covered the original: the stand-in does not download."""
        raise InputError("The stand-in does not download images. Fetch each image's coco_url, or use pycocotools.")

    def _index(self, noun: str, imgs: dict[Any, Record] | None = None) -> None:
        self.anns = self._by_id("annotations", noun)
        self.imgs = self._by_id("images", "image") if imgs is None else imgs
        self.cats = self._by_id("categories", "category")
        self.imgToAnns, self.catToImgs = defaultdict(list), defaultdict(list)
        records, convert = self.dataset.get("annotations", []), by_place(noun)
        images = keys(records, "image_id", convert)
        for image, record in zip(images, records, strict=True):
            self.imgToAnns[image].append(record)
        if "categories" in self.dataset:
            for label, image in zip(keys(records, "category_id", convert), images, strict=True):
                self.catToImgs[label].append(image)

    def _by_id(self, section: str, noun: str) -> dict[Any, Record]:
        records = self.dataset.get(section, [])
        return dict(zip(keys(records, "id", by_place(noun)), records, strict=True))


def _read_json(path: str | os.PathLike[str]) -> Any:
    with paused_gc():
        return Source(Path(path)).json


def _having(records: list[Record], field: str, wanted: Any) -> list[Record]:
    values = set(listed(wanted))
    return [record for record in records if record.get(field) in values] if values else records
