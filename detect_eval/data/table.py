"""One side of an evaluation: its images, its classes, and a column for each fact about its records."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property, partial
from itertools import compress
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Bytes, Floats, Ints, Objects, no_numbers
from detect_eval.data.attributes import changed
from detect_eval.data.masks import Masks
from detect_eval.data.refs import Ref, Refs
from detect_eval.data.shapes import MOST_NORMALISED, Shapes
from detect_eval.errors import quote
from detect_eval.frozen import frozen

NO_CLASS = NO_TRACK = -1
AROUND = "around"  # in place of a box's format, where the box is only that around a shape
IN_MEMORY = "memory"  # in place of a file's format

# The columns of a table that are plain arrays, with one row a record.
RECORD_COLUMNS = ("image", "label", "score", "ignore", "crowd", "area")
# Those that most tables lack, each with what stands for no value.
OPTIONAL_COLUMNS = {"track": NO_TRACK, "text": "", "ignored_label": NO_CLASS, "excuse": 0}
IMAGE_FACTS = ("splits", "sequences", "frames", "origins", "checked", "unfinished", "uncounted")


@frozen
class Images:
    refs: Refs
    sizes: Floats  # width and height, NaN where unknown
    attributes: Mapping[str, Objects] = field(default_factory=dict)
    splits: Objects | None = None  # train, val, test or None, where the label files tell and the names do not
    sequences: Objects | None = None  # the name of each one's video, or None
    frames: Objects | None = None  # and its number there
    origins: Objects | None = None  # where a frame is first mentioned, as "FILE, line 7", for messages
    # Where not every class was looked for in each: a list of those that were, beside those that it has objects of.
    checked: Objects | None = None
    unfinished: Objects | None = None  # and a list of those whose objects are not all labelled
    # MOTChallenge's rows that do not count, ignored or left out, as an array: xywh, and 1 for a distractor.
    uncounted: Objects | None = None

    @staticmethod
    def without_sizes(refs: Iterable[Ref], attributes: Mapping[str, Objects] | None = None) -> "Images":
        listed = Refs.of(refs)
        return Images(listed, np.full((len(listed), 2), np.nan), attributes or {})

    def __len__(self) -> int:
        return len(self.refs)

    @property
    def names(self) -> list[str]:
        return list(self.refs.texts)

    @property
    def sequence_names(self) -> list[str | None]:
        return [None] * len(self) if self.sequences is None else list(self.sequences)

    @property
    def have_sizes(self) -> bool:
        return not np.isnan(self.sizes).any()

    @property
    def facts(self) -> dict[str, Objects]:
        return {name: column for name in IMAGE_FACTS if (column := getattr(self, name)) is not None}

    def adding(self, refs: Refs) -> "Images":
        """With more images at the end, of which nothing else is known."""
        sizes = np.concatenate([self.sizes, np.full((len(refs), 2), np.nan)])
        attributes = changed(self.attributes, partial(_padded, len(refs))) if len(refs) else self.attributes
        facts = changed(self.facts, partial(_padded, len(refs)))
        return Images(Refs.concatenate([self.refs, refs]), sizes, attributes, **facts)

    def take(self, rows: Ints) -> "Images":
        attributes, facts = changed(self.attributes, itemgetter(rows)), changed(self.facts, itemgetter(rows))
        return Images(self.refs.take(rows), self.sizes.take(rows, axis=0), attributes, **facts)


NO_IMAGES = Images.without_sizes(())


def _padded(count: int, column: Objects) -> Objects:
    return np.append(column, np.full(count, None))


@frozen
class Layout:
    """What a reader took the file's columns for, where the format's name does not tell."""

    notes: tuple[str, ...] = ()  # for the summary
    box_format: str | None = None  # of the four numbers as they were written
    score_place: str | None = None  # "second" or "last", where nothing but its place marks the score
    open_to: tuple[str, ...] = ()  # the values of box_format under which the file would be read otherwise
    yields: bool = False  # the format fixes the order, but box_format wins where no other side takes it
    is_named: bool = False  # the user has named the format
    is_told: bool = False  # the user has said what the four numbers are
    was_normalised: bool = False  # before the coordinates were scaled to pixels
    first_class_id: int | None = None  # the id of a model's first class, where the file's maker fixes it
    if_classes: str | None = None  # the cure, should the texts of the rows turn out to be classes

    def noting(self, *notes: str) -> "Layout":
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))


@frozen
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
    taken_from: Ints | None = None  # the places in the input, if these are not its records as they came
    attributes: Mapping[str, Objects] = field(default_factory=dict)  # None where a record lacks one
    track: Ints | None = None  # which object of its sequence each record shows, or NO_TRACK
    track_names: Mapping[int, str] = field(default_factory=dict)  # of the values of ``track`` that stand for texts
    track_fault: str | None = None  # an id twice in a frame, which stops only the figures of tracks
    idle_sequences: tuple[str, ...] = ()  # those that were run without a find, and so have no image
    text: Objects | None = None  # what match_attribute compares, once the table is paired
    ignored_classes: tuple[str, ...] = ()  # its own, where it is paired without regard to them
    ignored_label: Ints | None = None  # into those
    excuse: Bytes | None = None  # of paired predictions: why each is no false alarm, as in checked_classes.py
    protocol: str | None = None  # the metric whose own fields the file has
    void: "Table | None" = None  # of a loaded panoptic truth, whose records it joins only to be evaluated
    class_facts: Mapping[Ref, Mapping[str, object]] = field(default_factory=dict)  # such as how frequent each is
    lists_images: bool = True  # whether an image without records would be there too
    holds_whole_images: bool = True  # whether an image's records are all that it has, and not some of a loose list
    is_thinned: bool = False  # rows were left out, so an image without records may have had some
    lists_runs: bool = False  # it says that each image which the detector saw is there, with finds or without
    normalised: bool = False  # coordinates are shares of the image's width and height
    class_is_an_attribute: bool = False  # the format has no field for the class
    omits_zero_scores: bool = False  # so a record without one has 0, if any record has a score
    named_after_files: bool = False  # the images have no names but those of the label files
    image_folder: Path | None = None  # where the images were found beside the labels
    name_files: tuple[str, ...] = ()  # those that named the classes
    label_files: tuple[str, ...] = ()  # each image's, where several were read at once and are yet to be merged
    led_to: tuple[str, ...] = ()  # the folders and lists that were read, where the source only names them
    layout: Layout = Layout()
    keypoint_fault: str | None = None  # for which they were left out, and which stops only a run on poses
    skipped: int = 0  # the points and lines that the reader passed over
    warnings: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # any of which refuses the file, unless it is taken as written

    @staticmethod
    def of(source: str, images: Images, image: Ints, shapes: Shapes, **given: Any) -> "Table":
        """A table in which the columns that are not given say "none"."""
        count = len(image)
        absent: dict[str, Any] = {
            "format": "",
            "classes": (),
            "label": None if "label" in given else np.full(count, NO_CLASS),
            "score": no_numbers(count),
            "area": no_numbers(count),
            **{flag: np.zeros(count, bool) for flag in ("ignore", "crowd")},
        }
        return Table(source=source, images=images, image=image, shapes=shapes, **(absent | given))

    @staticmethod
    def empty(source: str) -> "Table":
        return Table.of(source, NO_IMAGES, np.empty(0, np.int64), Shapes.from_boxes(np.empty((0, 4))))

    def __len__(self) -> int:
        return len(self.image)

    @property
    def files(self) -> tuple[str, ...]:
        return self.label_files or (self.source,)

    @cached_property
    def position(self) -> Ints:
        """Each record's place in the input, from 0."""
        return np.arange(len(self)) if self.taken_from is None else self.taken_from

    @cached_property
    def is_region(self) -> Bools:
        """The ignored objects and crowds, which take no part in matching."""
        return self.ignore | self.crowd

    @cached_property
    def has_scores(self) -> bool:
        return len(self) > 0 and not np.isnan(self.score).any()

    @property
    def box_format(self) -> str:
        """The order in which the numbers of its boxes were read."""
        return self.layout.box_format or ("xywh" if self.shapes.is_xywh.all() else "xyxy")

    @cached_property
    def most_in_an_image(self) -> int:
        return int(np.bincount(self.image).max(initial=0))

    @cached_property
    def used_classes(self) -> list[Ref]:
        # NO_CLASS is -1, which marks the extra entry.
        is_used = np.zeros(len(self.classes) + 1, bool)
        is_used[self.label] = True
        return list(compress(self.classes, is_used))

    @property
    def own_classes(self) -> tuple[Sequence[str], Ints]:
        """Of a paired table, whether they count or are ignored: their names, and each record's or NO_CLASS."""
        if self.ignored_label is not None:
            return self.ignored_classes, self.ignored_label
        return [ref.text for ref in self.classes], self.label if self.classes else np.full(len(self), NO_CLASS)

    def positions_of(self, rows: Ints) -> Ints:
        """``position[rows]``, without a column for all the others."""
        return rows if self.taken_from is None else self.taken_from[rows]

    def rows_at(self, positions: Ints) -> Ints:
        """The rows of the records at these places in the input. -1 stays -1."""
        if self.taken_from is None:
            return positions
        rows = np.full(self.taken_from.max(initial=0) + 2, -1)
        rows[self.taken_from] = np.arange(len(self))
        return rows[positions]

    def take(self, rows: Ints) -> "Table":
        given = {name: getattr(self, name) for name in (*RECORD_COLUMNS, *OPTIONAL_COLUMNS)}
        columns = {name: column[rows] for name, column in given.items() if column is not None}
        columns["taken_from"] = rows if self.taken_from is None else self.taken_from[rows]
        attributes = changed(self.attributes, itemgetter(rows))
        return replace(self, shapes=self.shapes.take(rows), attributes=attributes, **columns)

    def where(self, keep: Bools) -> "Table":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def of_images(self, chosen: Ints) -> "Table":
        """With only these images, which must be in rising order."""
        is_chosen = np.zeros(len(self.images), bool)
        is_chosen[chosen] = True
        table = self.where(is_chosen[self.image])
        return replace(table, images=self.images.take(chosen), image=np.searchsorted(chosen, table.image))

    def onto(self, places: Ints) -> "Table":
        """On the images' new places, without those whose place is below 0. Of masks, only the measures are kept."""
        table = self.where((places >= 0)[self.image])
        if masks := table.shapes.masks:
            table = replace(
                table, shapes=replace(table.shapes, masks=replace(masks, packed=Masks.none(len(table)).packed))
            )
        return replace(table, image=places[table.image]).alone()

    def alone(self) -> "Table":
        """Without the images, and with nothing of other records."""
        shapes = replace(self.shapes, masks=self.shapes.masks and self.shapes.masks.compact())
        return replace(self, images=NO_IMAGES, shapes=shapes, taken_from=None)

    def warning(self, *warnings: str) -> "Table":
        """The table with these warnings too."""
        return replace(self, warnings=(*self.warnings, *warnings))

    def doubting(self, *doubts: str) -> "Table":
        return replace(self, doubts=(*self.doubts, *doubts)) if doubts else self

    def noting(self, *notes: str) -> "Table":
        """With these notes on how it was read."""
        return replace(self, layout=self.layout.noting(*notes)) if notes else self

    def as_boxes(self) -> "Table":
        """With the box around each shape, and nothing else to match by. YOLO's outlines stay: they may be poses."""
        shapes = self.shapes.as_boxes()
        shapes = replace(shapes, outlines=self.shapes.outlines) if self.format == "yolo" else shapes
        layout = self.layout if self.shapes.has_box.all() else replace(self.layout, box_format=AROUND)
        return replace(self, shapes=shapes, attributes={}, text=None, layout=layout)

    def with_crowds_as(self, crowd: str | None) -> "Table":
        """A region of no class among classes, such as KITTI's DontCare, is never an object."""
        if crowd != "objects" or not self.crowd.any():
            return self
        kept = self.crowd & (self.label == NO_CLASS) & bool(self.classes)
        return replace(self, crowd=kept).noting(*["crowds as objects"] * bool((kept != self.crowd).any()))

    def scaled_to_pixels(self) -> "Table":
        """Normalised coordinates times the sizes of their images."""
        sizes, layout = self.images.sizes[self.image], replace(self.layout, was_normalised=True)
        area = np.where(self.area <= MOST_NORMALISED**2, self.area * sizes[:, 0] * sizes[:, 1], self.area)
        return replace(self, shapes=self.shapes.times(sizes), area=area, normalised=False, layout=layout)

    def normalised_shapes(self) -> Shapes:
        return self.shapes if self.normalised else self.shapes.divided_by(self.images.sizes[self.image])

    def image_column(self) -> Objects:
        return self.images.refs.texts[self.image]

    def label_column(self) -> Objects:
        """Each record's class as text, or None."""
        if not self.classes:
            return np.full(len(self), None)
        # NO_CLASS is -1, which picks the None at the end.
        return np.array([*(ref.text for ref in self.classes), None], object)[self.label]

    def class_id_ranks(self) -> Ints:
        """For each record, the place of its class in the order of the ids. All 0 without ids."""
        # NO_CLASS is -1, which picks the 0 at the end.
        return np.append(Refs.of(self.classes).id_ranks(), 0)[self.label]

    def locate(self, row: int) -> str:
        """Where a user can find the record."""
        nth = np.count_nonzero(self.image[: row + 1] == self.image[row])
        return f"{self.source}, image {quote(self.images.refs[self.image[row]].text)}, object {nth}"

    def image_names(self, chosen: Bools) -> list[str]:
        """The images that hold the chosen records."""
        return self.images.take(np.flatnonzero(np.bincount(self.image[chosen]))).names
