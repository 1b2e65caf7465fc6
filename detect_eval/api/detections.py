"""Labels or predictions in memory."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from detect_eval.arrays import Floats, Objects
from detect_eval.data.geometry.contours import rings_of
from detect_eval.data.options import checked_number
from detect_eval.data.refs import Ref
from detect_eval.data.settings import BOX_FORMATS
from detect_eval.data.table import Table
from detect_eval.errors import InputError, as_keywords, check_choice, counted, quote, warn
from detect_eval.formats.class_files import ClassNames, PathLike
from detect_eval.formats.loading import read_table

if TYPE_CHECKING:
    from detect_eval.adapters.packed import Packed


class Detections:
    """A table of labels or predictions, as ``load`` returns it. Each column is a copy, with one row a shape.

    The ``from_*`` constructors make those of one image, for ``Evaluator.add``. They take arrays, tensors or lists.
    All but ``from_opencv`` also take ``scores``, ``labels`` (names or ids), ``ignore`` and ``crowd``, and a dict of
    ``attributes``, each with a value for every shape. One label, or one value of an attribute, serves them all.

    >>> import detect_eval as de
    >>> run = de.Evaluator()
    >>> run.add("a.jpg", [], [{"xywh": [10, 20, 30, 40], "label": "qr", "score": 0.9, "text": "hello"}])
    >>> found = run.predictions
    >>> len(found), found.images, found.classes, found.warnings
    (1, ['a.jpg'], ['qr'], [])
    >>> found.image[0], found.label[0], found.score.tolist(), found.xyxy.tolist(), found.attributes["text"][0]
    ('a.jpg', 'qr', [0.9], [[10.0, 20.0, 40.0, 60.0]], 'hello')
    """

    _has_given_ids = False  # its classes are those of load's ``classes``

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

        own_format = tagged.format_of(boxes)
        if own_format is None:
            check_choice("box_format", box_format, BOX_FORMATS)
        elif box_format not in (None, own_format):
            raise InputError(f"box_format is {quote(box_format)}, but the boxes say {own_format}. Leave it out.")
        return _described(tagged.columns_of(() if boxes is None else boxes, own_format or str(box_format)), **facts)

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
        boxes = [boxes] if opencv.is_rotated_rectangle(boxes) else boxes
        if isinstance(boxes, list | tuple) and all(map(opencv.is_rotated_rectangle, boxes)):
            boxes = opencv.rotated_rows(boxes)
        return _described(shapes.rotated(() if boxes is None else boxes, radians=radians), **facts)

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

    def __repr__(self) -> str:
        table = self._table
        contents = f"{counted(len(table), 'shape')} in {counted(len(table.images), 'image')}"
        classes = counted(len(table.classes), "class", "classes")
        return f"<Detections: {contents}, {classes}, {'with' if table.has_scores else 'no'} scores ({table.format})>"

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
    def xyxy(self) -> Floats:
        """Each shape's box, or else the box around its outline or mask."""
        return self._table.shapes.envelopes()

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
        return rings_of(self._table.shapes, range(len(self))[row])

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
        """Write native, coco, yolo, voc, dota or csv, and return a sentence for each thing that the format cannot hold.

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
    attributes: Mapping[str, Any] | None = None,
) -> Detections:
    from detect_eval.adapters.facts import described

    return _OfOneImage(
        described(columns, scores=scores, labels=labels, ignore=ignore, crowd=crowd, attributes=attributes)
    )


def load(
    path: PathLike,
    *,
    format: str | None = None,
    label_key: str | None = None,
    box_format: str | None = None,
    classes: ClassNames | None = None,
    side: str | None = None,
    split: str | None = None,
    crowd: str | None = None,
    encoding: str | None = None,
    as_written: bool = False,
) -> Detections:
    """Read a file or a folder. The format is recognised from the content, unless ``format`` names it.

    ``label_key`` names the attribute that holds the class, ``box_format`` the four numbers of plain text, and
    ``classes`` bare class ids; to classes that have names it gives ids. ``side``, "gt" or "pred", chooses from a file
    that holds both, as Label Studio's does, and ``split`` from a data.yaml.

    >>> import pathlib, tempfile
    >>> import detect_eval as de
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "truth.jsonl")
    ...     _ = path.write_text('{"image": "a.jpg", "objects": [{"xyxy": [0, 0, 10, 10], "label": "cat"}]}')
    ...     de.load(path)
    <Detections: 1 shape in 1 image, 1 class, no scores (native)>
    """
    table = read_table(path, format, label_key, box_format, classes, side, split, crowd, encoding, as_written)
    loaded = Detections(table)
    loaded._has_given_ids = classes is not None
    warn(loaded.warnings)
    return loaded


def table_or_path(given: Detections | PathLike) -> Table | PathLike:
    return given._table if isinstance(given, Detections) else given


def raised_by(*sides: object) -> dict[str, None]:
    """The warnings that ``load`` and ``detect`` have raised already."""
    return dict.fromkeys(warning for side in sides if isinstance(side, Detections) for warning in side.warnings)
