"""Labels or predictions in memory."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from detect_eval.analysis import selection
from detect_eval.arrays import Floats, Ints, Objects
from detect_eval.data.geometry.contours import rings_of
from detect_eval.data.options import checked_number, checked_share
from detect_eval.data.refs import Ref, objects_of
from detect_eval.data.table import Table
from detect_eval.data.texts import TEXT
from detect_eval.data.tracks import TRACK_ID, ids_of, repeated_id
from detect_eval.errors import InputError, as_keywords, check_choice, counted, option, warn
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.held import Loaded
from detect_eval.similarity.areas import areas_of
from detect_eval.similarity.registry import GEOMETRIES

if TYPE_CHECKING:
    from pandas import DataFrame

    from detect_eval.adapters.packed import Packed


class Detections(Loaded):
    """A table of labels or predictions, as ``load`` returns it. Each column is a copy, with one row a shape.

    It is indexed like an array, or by the names of images. A selection of rows still lists every image.

    The ``from_*`` constructors make those of one image, for ``Evaluator.add``. They take arrays, tensors or lists.
    All but ``from_opencv`` also take ``scores``, ``labels`` (names or ids), ``ignore``, ``crowd``, ``area``,
    ``keypoints`` and ``track`` (a tracker's ids), and a dict of ``attributes``, each with a value for every shape. One
    label, or one value of an attribute, serves them all.

    >>> import detect_eval as de
    >>> run = de.Evaluator()
    >>> run.add("a.jpg", [], [{"xywh": [10, 20, 30, 40], "label": "qr", "score": 0.9, "text": "hello"}])
    >>> found = run.predictions
    >>> len(found), found.images, found.classes, found.warnings
    (1, ['a.jpg'], ['qr'], [])
    >>> found.image[0], found.label[0], found.score.tolist(), found.xyxy.tolist(), found.attributes["text"][0]
    ('a.jpg', 'qr', [0.9], [[10.0, 20.0, 40.0, 60.0]], 'hello')
    >>> found[found.area > 1000].images
    ['a.jpg']
    >>> run.add([], [{"xyxy": [0, 0, 9, 9], "track": 4}], sequence="belt", frame=7)
    >>> found = run.predictions["belt/000007"]
    >>> found.sequence[0], found.frame.tolist(), found.track[0]
    ('belt', [7.0], 4)
    """

    _has_given_ids = False  # its classes are those of load's ``classes``
    _as_written = False

    def __init__(self, table: Table) -> None:
        self._table = table

    @staticmethod
    def from_boxes(boxes: Any, box_format: str | None = None, **facts: Any) -> "Detections":
        """From (N, 4) numbers in "xyxy", "xywh" or "cxcywh", or from torchvision's BoundingBoxes, which know theirs.

        >>> import detect_eval as de
        >>> de.Detections.from_boxes([[10, 20, 30, 40]], "xywh", scores=[0.9], labels="face").xyxy.tolist()
        [[10.0, 20.0, 40.0, 60.0]]
        """
        from detect_eval.adapters import tagged

        box_format = tagged.checked_format(boxes, box_format)
        return _described(tagged.columns_of(() if boxes is None else boxes, box_format), **facts)

    @staticmethod
    def from_polygons(polygons: Any, **facts: Any) -> "Detections":
        """From (N, K, 2) or (N, 2K) numbers, a list of rings of any length and Shapely polygons, or one of those.

        >>> import detect_eval as de
        >>> de.Detections.from_polygons([[[0, 0], [4, 1], [2, 3]]]).xyxy.tolist()
        [[0.0, 0.0, 4.0, 3.0]]
        """
        from detect_eval.adapters import shapes

        return _described(shapes.polygons_or_ring(() if polygons is None else polygons), **facts)

    @staticmethod
    def from_rotated(boxes: Any, *, radians: bool = False, **facts: Any) -> "Detections":
        """From (N, 5) numbers: the centre, the size, and the clockwise angle in degrees or in ``radians``.

        A list of OpenCV's rotated rectangles serves too.

        >>> import detect_eval as de
        >>> de.Detections.from_rotated([[10, 10, 8, 2, 90]]).xyxy.round().tolist()
        [[9.0, 6.0, 11.0, 14.0]]
        """
        from detect_eval.adapters import opencv, shapes, tagged

        if tagged.format_of(boxes):  # its angles run the other way
            return Detections.from_boxes(boxes, **facts)
        rows = opencv.rectangles_in(boxes) or (() if boxes is None else boxes)
        return _described(shapes.rotated(rows, radians=radians), **facts)

    @staticmethod
    def from_masks(masks: Any, *, threshold: float = 0.5, **facts: Any) -> "Detections":
        """From (N, H, W) or (N, 1, H, W) at the image's size. The pixels above the threshold are set.

        >>> import detect_eval as de
        >>> de.Detections.from_masks([[[0.1, 0.9, 0.8], [0.0, 0.2, 0.1]]]).xyxy.tolist()
        [[1.0, 0.0, 3.0, 1.0]]
        """
        from detect_eval.adapters import shapes

        return _described(shapes.masks(() if masks is None else masks, checked_number("threshold", threshold)), **facts)

    @staticmethod
    def from_keypoints(keypoints: Any, **facts: Any) -> "Detections":
        """Poses without boxes, from (N, K, 3) or (N, 3K) numbers, which are x, y and visibility, or from (N, K, 2).

        >>> import detect_eval as de
        >>> de.Detections.from_keypoints([[[1, 2], [5, 8]]], scores=[0.9]).keypoints.tolist()
        [[[1.0, 2.0, 2.0], [5.0, 8.0, 2.0]]]
        """
        return _described({}, keypoints=() if keypoints is None else keypoints, **facts)

    @staticmethod
    def from_opencv(returned: Any) -> "Detections":
        """From what any of OpenCV's detectors returns, even a bare array: its boxes are xywh.

        >>> import numpy as np
        >>> import detect_eval as de
        >>> de.Detections.from_opencv(np.array([[10, 20, 30, 40]], np.int32)).xyxy.tolist()
        [[10.0, 20.0, 40.0, 60.0]]
        """
        from detect_eval.adapters.recognition import from_opencv

        return _OfOneImage(from_opencv(returned))

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, key: Any) -> "Detections":
        """The rows of a mask, a number, a slice or a list of numbers; or the images of a name or a list of names.

        >>> import detect_eval as de
        >>> found = de.Detections.from_boxes([[0, 0, 4, 2], [5, 5, 6, 6]], "xyxy", scores=[0.9, 0.3])
        >>> found[found.score >= 0.5].area.tolist(), found[-1].score.tolist(), len(found["image"])
        ([8.0], [0.3], 2)
        """
        names = selection.names_in(key)
        if names is None:
            return self._of_rows(selection.rows_in(key, len(self)))
        return self._part(selection.images_called(self._table.images, names), Table.of_images)

    def __iter__(self) -> Iterator["Detections"]:
        """Each row, as ``Detections`` of its own."""
        return map(self._of_rows, np.arange(len(self))[:, None])

    def __contains__(self, name: object) -> bool:
        """Whether it lists an image of this name."""
        return (
            isinstance(name, str | os.PathLike)
            and selection.places_called(self._table.images, [os.fspath(name)])[0] >= 0
        )

    def __array__(self, *_: object, **__: object) -> NoReturn:
        """NumPy would otherwise look for ever deeper rows within each row."""
        raise InputError("Detections are no array of numbers. Take a column, such as xyxy or score.")

    def _of_rows(self, rows: Ints) -> "Detections":
        return self._part(rows, Table.take)

    def _part(self, chosen: Ints, take: Callable[[Table, Ints], Table]) -> "Detections":
        """Its rows count from 0 again. Its units are those of the whole, which a few small shapes could not tell."""
        table = replace(take(self._thinned, chosen), taken_from=None)
        if self._repeats_an_id:
            table = replace(table, track_fault=repeated_id(table, table.locate))  # the repeat may be gone
        part = Detections(table)
        part._has_given_ids = self._has_given_ids
        part._sized = part._table if self._sized is self._table else take(self._sized, chosen)
        return part

    @cached_property
    def _repeats_an_id(self) -> bool:
        return bool(self._table.track_fault and self._table.track is not None and repeated_id(self._table, str))

    @cached_property
    def _thinned(self) -> Table:
        return selection.ready_to_lose_rows(self._table)

    @cached_property
    def _sized(self) -> Table:
        """Apart from the table, so that the ``images`` of an evaluation can still give other sizes."""
        return selection.with_sizes(self._table, as_written=self._as_written)

    @cached_property
    def _in_pixels(self) -> Table:
        return selection.in_pixels(self._sized)

    def __repr__(self) -> str:
        table = self._table
        contents = f"{counted(len(table), 'shape')} in {counted(len(table.images), 'image')}"
        classes = counted(len(table.classes), "class", "classes")
        scores, units = "with" if table.has_scores else "no", ", normalised" * self._in_pixels.normalised
        return f"<Detections: {contents}, {classes}, {scores} scores{units} ({table.format})>"

    @property
    def images(self) -> list[str]:
        """The name, or else the id, of every image, also of those without shapes."""
        return self._table.images.names

    @property
    def classes(self) -> list[str]:
        """The name, or else the id, of every class."""
        return [ref.text for ref in self._table.classes]

    @property
    def image(self) -> Objects:
        """Each shape's image."""
        return self._table.image_column()

    @property
    def label(self) -> Objects:
        """Each shape's class, or None."""
        return self._table.label_column()

    @property
    def score(self) -> Floats:
        """Each shape's score, or NaN."""
        return self._table.score.copy()

    @property
    def sequence(self) -> Objects:
        """The sequence of each shape's image, or None."""
        sequences = self._table.images.sequences
        return np.full(len(self), None) if sequences is None else sequences[self._table.image]

    @property
    def frame(self) -> Floats:
        """The number of each shape's frame, or NaN."""
        frames = self._table.images.frames
        return np.full(len(self), np.nan) if frames is None else frames.astype(np.float64)[self._table.image]

    @property
    def track(self) -> Objects:
        """Each shape's track id, or None."""
        track = self._table.track
        return np.full(len(self), None) if track is None else objects_of(ids_of(self._table, track))

    @property
    def xyxy(self) -> Floats:
        """Each shape's box, or else the box around its outline or mask. In pixels, if its image's size is known."""
        return self._in_pixels.shapes.envelopes()

    @property
    def keypoints(self) -> Floats:
        """Each shape's points as (N, K, 3): x, y and visibility, or NaN where it has none. K is 0 if no shape has.

        >>> import detect_eval as de
        >>> de.Detections.from_keypoints([[[1, 2], [5, 8]]]).keypoints.shape
        (1, 2, 3)
        """
        keypoints = self._in_pixels.shapes.keypoints
        return np.empty((len(self), 0, 3)) if keypoints is None else keypoints.copy()

    @property
    def area(self) -> Floats:
        """Each shape's area: as COCO's file states it, or else that of its mask, its outline or its box."""
        return areas_of(self._in_pixels)

    @property
    def attributes(self) -> dict[str, Objects]:
        """Every other field, with None where a shape lacks it."""
        return {key: np.array(column) for key, column in self._table.attributes.items()}

    @property
    def warnings(self) -> list[str]:
        """The reader's remarks, such as on what it passed over."""
        return list(map(as_keywords, self._table.warnings))

    def outline(self, row: int) -> list[Floats]:
        """One shape's rings, each of shape (K, 2). A mask gives its borders, and a box its four corners.

        >>> import detect_eval as de
        >>> de.Detections.from_boxes([[0, 0, 4, 2]], "xyxy").outline(0)[0].tolist()
        [[0.0, 0.0], [4.0, 0.0], [4.0, 2.0], [0.0, 2.0]]
        """
        shape = self._in_pixels.shapes.take(np.array([range(len(self))[row]]))
        return rings_of(shape, 0) if shape.has_any[0] else []

    def nms(self, iou: float = 0.5, *, class_agnostic: bool = False, geometry: str = "auto") -> "Detections":
        """Without each shape that a kept one of its image and class, with a higher score, overlaps by more than this.

        Of equal scores the earlier row wins. The rows keep their order. Shapes are compared as ``evaluate`` would.

        >>> import detect_eval as de
        >>> de.Detections.from_boxes([[0, 0, 10, 8], [0, 0, 10, 10]], "xyxy", scores=[0.3, 0.9]).nms(0.5).score.tolist()
        [0.9]
        """
        from detect_eval.analysis.suppression import survivors

        check_choice(option("geometry"), geometry, [name for name in GEOMETRIES if name != TEXT])
        return self[survivors(self._in_pixels, checked_share("iou", iou), geometry, class_agnostic=class_agnostic)]

    def to_pandas(self) -> "DataFrame":
        """A row for each shape, which ``evaluate`` and ``load`` take back. Needs pandas.

        >>> import detect_eval as de
        >>> list(de.Detections.from_boxes([[0, 0, 4, 2]], "xyxy").to_pandas())
        ['image', 'label', 'score', 'x1', 'y1', 'x2', 'y2', 'area']
        """
        from detect_eval.analysis.exports import shape_frame

        table = self._sized if self._in_pixels.normalised else self._in_pixels  # a frame has one unit
        return shape_frame(table, areas_of(table))

    def save(
        self,
        path: PathLike,
        to: str | None = None,
        *,
        force: bool = False,
        images: PathLike | None = None,
        geometry: str = "auto",
        as_written: bool = False,
    ) -> list[str]:
        """Write native, coco, yolo, voc, dota, csv, cvat or label-studio, and return a sentence for each thing lost.

        Without ``to``, the path's suffix tells. ``images`` is a folder that gives sizes. Of a shape with both a box and
        an outline, ``geometry="polygon"`` writes the outline. Nothing is overwritten without ``force``, which also
        removes a folder's older labels.

        >>> import tempfile
        >>> import detect_eval as de
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     de.Detections.from_polygons([[[0, 0], [4, 1], [2, 3]]]).save(f"{folder}/labels.csv")
        ['csv has only upright boxes: 1 shape written as the box around the outline or mask.']
        """
        from detect_eval.formats.saving import save

        losses = save(
            self._table,
            path,
            to,
            force=force,
            images=images,
            geometry=geometry,
            as_written=as_written,
            has_given_ids=self._has_given_ids,
        ).warnings
        warn(losses)
        return list(map(as_keywords, losses))


class _OfOneImage(Detections):
    """Its table is made only if somebody looks, as an evaluator needs none."""

    def __init__(self, image: "Packed") -> None:
        self._packed = image

    @cached_property
    def _table(self) -> Table:  # type: ignore[override]
        from detect_eval.adapters.packed import table_of

        return table_of("the detections", [Ref("image")], [self._packed])


def _described(
    columns: dict[str, Any],
    *,
    scores: Any = None,
    labels: Any = None,
    ignore: Any = None,
    crowd: Any = None,
    area: Any = None,
    keypoints: Any = None,
    track: Any = None,
    attributes: Mapping[str, Any] | None = None,
) -> Detections:
    from detect_eval.adapters.facts import described

    if track is not None and isinstance(attributes or {}, Mapping):
        attributes = {**(attributes or {}), TRACK_ID: track}
    facts = {"scores": scores, "labels": labels, "ignore": ignore, "crowd": crowd, "attributes": attributes}
    return _OfOneImage(described(columns, areas=area, keypoints=keypoints, **facts))
