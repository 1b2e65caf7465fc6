"""One side of an evaluation: its images, its classes, and a column for each fact about its records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data.shapes import Shapes
from detect_eval.errors import quote

NO_CLASS = -1

# The columns of a table that are plain arrays, with one row a record.
RECORD_COLUMNS = ("image", "label", "score", "ignore", "crowd", "area", "position")


class Ref(NamedTuple):
    """How a file refers to an image or a class: by name, by id, or both."""

    name: str | None
    id: int | str | None = None

    @property
    def text(self) -> str:
        return str(self.id) if self.name is None else self.name


def id_ranks(refs: Sequence[Ref]) -> Ints:
    """The place of each id in the COCO API's order: as numbers if all are, else as text. All 0 if any is missing."""
    ids: list[Any] = [ref.id for ref in refs]
    if None in ids:
        return np.zeros(len(ids), np.int64)
    keys = ids if set(map(type, ids)) == {int} else list(map(str, ids))
    places = {key: place for place, key in enumerate(sorted(set(keys)))}
    return np.array([places[key] for key in keys], np.int64)


@dataclass(frozen=True)
class Images:
    refs: tuple[Ref, ...]
    sizes: Floats  # width and height, NaN where unknown
    attributes: Mapping[str, Objects] = field(default_factory=dict)

    @staticmethod
    def without_sizes(refs: tuple[Ref, ...], attributes: Mapping[str, Objects] | None = None) -> "Images":
        return Images(refs, np.full((len(refs), 2), np.nan), attributes or {})

    def __len__(self) -> int:
        return len(self.refs)

    @property
    def names(self) -> list[str]:
        return [ref.text for ref in self.refs]

    def adding(self, refs: Sequence[Ref]) -> "Images":
        """With more images at the end, of which nothing else is known."""
        sizes = np.concatenate([self.sizes, np.full((len(refs), 2), np.nan)])
        attributes = {key: np.append(column, [None] * len(refs)) for key, column in self.attributes.items()}
        return Images((*self.refs, *refs), sizes, attributes)

    def take(self, rows: Ints) -> "Images":
        attributes = {key: column[rows] for key, column in self.attributes.items()}
        return Images(tuple(self.refs[row] for row in rows.tolist()), self.sizes[rows], attributes)


@dataclass(frozen=True)
class Layout:
    """What a reader took the file's columns for, where the format's name does not tell."""

    notes: tuple[str, ...] = ()  # for the summary
    box_format: str | None = None  # of the four numbers as they were written
    score_place: str | None = None  # "second" or "last", where nothing but its place marks the score
    open_to: tuple[str, ...] = ()  # the values of --box-format under which the file would be read otherwise
    was_normalised: bool = False  # before the coordinates were scaled to pixels

    def noting(self, *notes: str) -> "Layout":
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))


@dataclass(frozen=True)
class Table:
    """Nothing in a table is changed once it is made, so tables share their columns freely."""

    source: str  # the path, for messages
    format: str
    images: Images
    classes: tuple[Ref, ...]
    shapes: Shapes
    image: Ints  # into the images
    label: Ints  # into the classes, or NO_CLASS
    score: Floats  # NaN where there is none
    ignore: Bools
    crowd: Bools
    area: Floats  # COCO's own, NaN where there is none
    position: Ints  # the record's place in the input, from 0
    attributes: Mapping[str, Objects] = field(default_factory=dict)  # None where a record lacks one
    lists_images: bool = True  # whether an image without records would be there too
    holds_whole_images: bool = True  # whether an image's records are all that it has, and not some of a loose list
    normalised: bool = False  # coordinates are shares of the image's width and height
    class_is_an_attribute: bool = False  # the format has no field for the class
    omits_zero_scores: bool = False  # so a record without one has 0, if any record has a score
    named_after_files: bool = False  # the images have no names but those of the label files
    image_folder: Path | None = None  # where the images were found beside the labels
    name_files: tuple[str, ...] = ()  # those that named the classes
    layout: Layout = Layout()
    skipped: int = 0  # the points and lines that the reader passed over
    warnings: tuple[str, ...] = ()

    @staticmethod
    def of(source: str, images: Images, image: Ints, shapes: Shapes, **given: Any) -> "Table":
        """A table in which the columns that are not given say "none"."""
        count = len(image)
        absent: dict[str, Any] = {
            "format": "",
            "classes": (),
            "label": np.full(count, NO_CLASS),
            "score": np.full(count, np.nan),
            "area": np.full(count, np.nan),
            "position": np.arange(count),
            **{flag: np.zeros(count, bool) for flag in ("ignore", "crowd")},
        }
        return Table(source=source, images=images, image=image, shapes=shapes, **(absent | given))

    @staticmethod
    def empty(source: str) -> "Table":
        return Table.of(source, Images.without_sizes(()), np.empty(0, np.int64), Shapes.from_boxes(np.empty((0, 4))))

    def __len__(self) -> int:
        return len(self.image)

    @property
    def is_region(self) -> Bools:
        """The ignored objects and crowds, which take no part in matching."""
        return self.ignore | self.crowd

    @property
    def has_scores(self) -> bool:
        return len(self) > 0 and not np.isnan(self.score).any()

    def take(self, rows: Ints) -> "Table":
        columns = {name: getattr(self, name)[rows] for name in RECORD_COLUMNS}
        attributes = {key: column[rows] for key, column in self.attributes.items()}
        return replace(self, shapes=self.shapes.take(rows), attributes=attributes, **columns)

    def where(self, keep: Bools) -> "Table":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def warning(self, *warnings: str) -> "Table":
        """The table with these warnings too."""
        return replace(self, warnings=(*self.warnings, *warnings))

    def scaled_to_pixels(self) -> "Table":
        """Normalised coordinates times the sizes of their images."""
        shapes = self.shapes.times(self.images.sizes[self.image])
        return replace(self, shapes=shapes, normalised=False, layout=replace(self.layout, was_normalised=True))

    def image_column(self) -> Objects:
        return np.array(self.images.names, object)[self.image]

    def label_column(self) -> Objects:
        """Each record's class as text, or None."""
        if not self.classes:
            return np.full(len(self), None)
        # NO_CLASS is -1, which picks the None at the end.
        return np.array([*(ref.text for ref in self.classes), None], object)[self.label]

    def class_id_ranks(self) -> Ints:
        """For each record, the place of its class in the order of the ids. All 0 without ids."""
        # NO_CLASS is -1, which picks the 0 at the end.
        return np.append(id_ranks(self.classes), 0)[self.label]

    def locate(self, row: int) -> str:
        """Where a user can find the record."""
        nth = np.count_nonzero(self.image[: row + 1] == self.image[row])
        return f"{self.source}, image {quote(self.images.refs[self.image[row]].text)}, object {nth}"

    def image_names(self, chosen: Bools) -> list[str]:
        """The images that hold the chosen records."""
        return [self.images.refs[image].text for image in np.unique(self.image[chosen]).tolist()]
