"""CVAT for video: the tracks of a job, a task or a project. A task is a sequence, and its frame 0 is frame 1 here."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data import ragged
from detect_eval.data.capacity import FRAMES, check_frames
from detect_eval.data.frames import bad_frame, frame_name, whole_number
from detect_eval.data.paths import VIDEO_SUFFIX
from detect_eval.data.refs import Refs, objects_of
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import Images, Table
from detect_eval.data.track_fields import with_track_ids
from detect_eval.data.tracks import TRACK_ID
from detect_eval.data.values import Converter, as_name
from detect_eval.errors import InputError, counted, examples, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.drawn import undrawn
from detect_eval.formats.parsing.elements import attributes, children, tag_of, texts
from detect_eval.formats.parsing.records import SCORE_FIELDS, Records
from detect_eval.formats.parsing.review_marks import without_marks
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.cvat import FIELDS, GEOMETRY, defined_by_the_user, drawn_from

_STEP = re.compile(r"step\s*=\s*([1-9][0-9]{0,8})")
_START_TAG = re.compile(r"<!--.*?-->|<!\[CDATA\[.*?]]>|<([^/!?])", re.DOTALL)
_EXPORT = "annotations"  # the stem of every file that CVAT writes


class _Task(NamedTuple):
    id: str | None
    names: list[str]  # its own, and that of its video
    subset: str | None
    start: int
    step: int
    length: int | None  # in frames, if that is stated
    size: tuple[float, float]


def recognise(source: Source) -> bool:
    if not source.is_xml or tag_of(source.xml) != "annotations":
        return False
    tags = set(map(tag_of, source.xml))
    return "track" in tags or ("image" not in tags and any(task.length for task in _tasks(source)))


def read(source: Source, reading: Reading) -> Table:
    if children(source.xml, "image"):
        raise InputError(f"{source.name} has both <track> and <image>. Export it as CVAT for video, or for images.")
    tasks, tracks, at = _tasks(source), children(source.xml, "track"), _locator(source)
    members = [[child for child in track if tag_of(child) != "attribute"] for track in tracks]
    elements = [element for own in members for element in own]
    track = ragged.owners(ragged.starts_of(list(map(len, members))))
    owners = Records(list(map(attributes, tracks)), lambda row: at(tracks[row]))
    shapes = Records([element.attrib for element in elements], lambda row: at(elements[row]))

    task, is_shown = _task_of_each(owners, tasks)[track], ~shapes.flags("outside")
    place = _places(shapes, task, tasks, is_shown)
    counts = [own.length or int(place[is_shown & (task == nth)].max(initial=-1)) + 1 for nth, own in enumerate(tasks)]
    check_frames(sum(counts), len(elements), source.name)
    starts = ragged.starts_of(counts)
    images = _images(source, tasks, _names(source, tasks, reading), starts)
    image = starts[task] + place.clip(0, np.array(counts)[task])
    is_deleted, doubts = _gaps(shapes, track, image, is_shown, len(images))

    rows = np.flatnonzero(is_shown)
    shown, convert = [elements[row] for row in rows.tolist()], shapes.convert.within(rows.item)
    table = _table(source.name, images, image[rows], owners, tracks, track[rows], shown, convert)
    table = replace(table, lists_images=all(own.length for own in tasks), doubts=tuple(doubts))
    table = table.noting("a frame an image, counted from 1")
    if deleted := int(np.count_nonzero(is_deleted)):
        table = replace(table.of_images(np.flatnonzero(~is_deleted)), taken_from=None)
        table = table.noting(f"left out {counted(deleted, 'deleted frame')}")
    return without_marks(table)


def _locator(source: Source) -> Callable[[Element], str]:
    @cache
    def lines() -> dict[Element, int]:
        starts = [found.start() for found in _START_TAG.finditer(source.text) if found[1]]
        return dict(zip(source.xml.iter(), source.lines_at(starts), strict=False))

    return lambda element: f"{source.name}, line {lines().get(element, 1)}"


def _tasks(source: Source) -> list[_Task]:
    def below(parents: Sequence[Element], *tags: str) -> list[Element]:
        return [child for parent in parents for child in parent if tag_of(child) in tags]

    def read_task(element: Element) -> _Task:
        stated = {key: text for own in (*meta, element) for key, text in texts(own).items()}
        stated |= next(map(texts, below([element, *meta], "original_size")), {})

        def number(key: str) -> int | None:
            value = whole_number(text := stated.get(key))
            if text is not None and (value is None or not 0 <= value < 2**40):
                problem = f"<{key}> is {quote(text)}, where a whole number is needed. Correct it."
                raise InputError(f"{_locator(source)(element)}: {problem}")
            return value

        start, stop, count = number("start_frame") or 0, number("stop_frame"), number("size")
        step = int(found[1]) if (found := _STEP.search(stated.get("frame_filter") or "")) else 1
        if stop and stop >= start:
            count = min(filter(None, (count, (stop - start) // step + 1)))
        names = [as_name(VIDEO_SUFFIX.sub("", name)) for key in ("name", "source") if (name := stated.get(key))]
        width, height = number("width"), number("height")
        size = (width, height) if width and height else (np.nan, np.nan)
        return _Task(stated.get("id"), names, stated.get("subset"), start, step, count or None, size)

    meta = children(source.xml, "meta")
    listed = below(below(below(meta, "project"), "tasks"), "task") or below(meta, "task", "job")[:1]
    return list(map(read_task, listed or [Element("task")]))


def _task_of_each(tracks: Records, tasks: list[_Task]) -> Ints:
    given, places = tracks.column("task_id"), {task.id: place for place, task in enumerate(tasks)}
    if len(tasks) == 1:
        return np.zeros(len(tracks), np.int64)
    problem = f"task_id is {{}}, and the project's tasks are {examples(map(str, places))}. Export it again."
    tracks.convert.require(given, places.__contains__, problem)
    return np.array([places[own] for own in given], np.int64)


def _places(shapes: Records, task: Ints, tasks: list[_Task], is_shown: Bools) -> Ints:
    """Of each shape's frame among those of its task. A project numbers them on through the tasks of each subset."""
    given = shapes.required("frame")
    numbers = {text: whole_number(text) for text in set(given)}
    if bad := {text for text, number in numbers.items() if number is None or number < 0}:
        row = next(row for row, text in enumerate(given) if text in bad)
        shapes.convert.fail(row, bad_frame(given[row]))
    frames = np.fromiter(map(numbers.__getitem__, given), np.int64, len(given))
    offsets, reached = [], Counter[str | None]()
    for own in tasks:
        offsets.append(reached[own.subset])
        reached[own.subset] += own.start + own.step * min(own.length or 0, FRAMES.most + len(given))
    start, step, count = np.array([(own.start, own.step, own.length or 2**62) for own in tasks], np.int64)[task].T

    def tried(first: Ints) -> tuple[Ints, Ints]:
        place, rest = np.divmod(frames - first, step)
        return place, np.flatnonzero(is_shown & ((place < 0) | (place >= count) | (rest != 0)))

    place, strays = tried(first := start + np.array(offsets, np.int64)[task])
    if len(strays) and not len((apart := tried(start))[1]):
        return apart[0]
    for row in strays[:1].tolist():
        own = tasks[task[row]]
        last = f" to {first[row] + (own.length - 1) * own.step}" if own.length else ""
        span = f"from {first[row]}{last}" + f" in steps of {own.step}" * (own.step > 1)
        problem = f"the frame {frames[row]} is outside the sequence, whose frames go {span} by its <meta>."
        shapes.convert.fail(row, f"{problem} Correct one of them.")
    return place


def _names(source: Source, tasks: list[_Task], reading: Reading) -> list[str]:
    """Of the names that each could go by, that of a file of the other side, or else the first."""
    own = source.folder or source.path
    others = [path for path in map(Path, reading.related) if path != own]
    stems = {as_name(file.stem) for path in others for file in (path.glob("*") if path.is_dir() else [path])}
    known = (stems | {stem.rpartition("_")[0] for stem in stems}) - {_EXPORT}
    is_export = source.stem.lower() == _EXPORT
    file = [source.subfolder.name] if is_export else [source.stem]

    def name_of(task: _Task) -> str:
        if len(tasks) > 1:
            names = [*task.names, f"task_{task.id}"]
        else:
            names = [*file, *task.names] if source.folder and not is_export else [*task.names, *file]
        names = list(filter(None, names))
        return next(filter(known.__contains__, names), names[0] if names else "")

    names = list(map(name_of, tasks))
    uses = Counter(names)
    return [f"{name} ({task.id})" if uses[name] > 1 else name for name, task in zip(names, tasks, strict=True)]


def _images(source: Source, tasks: list[_Task], names: list[str], starts: Ints) -> Images:
    task = ragged.owners(starts)
    start, step = np.array([(own.start, own.step) for own in tasks], np.int64)[task].T
    frames, sequences = (start + (np.arange(len(task)) - starts[task]) * step + 1).tolist(), objects_of(names)[task]
    refs = Refs(objects_of(list(map(frame_name, sequences, frames))), np.full(len(task), None))
    sizes = np.array([own.size for own in tasks], np.float64)[task]
    origins = objects_of([source.name] * len(task))
    return Images(refs, sizes, sequences=sequences, frames=objects_of(frames), origins=origins)


def _gaps(shapes: Records, track: Ints, image: Ints, is_shown: Bools, count: int) -> tuple[Bools, list[str]]:
    """The deleted frames, and a doubt of any other gap in a track. An export has a shape for every other frame."""
    order = np.lexsort((image, track))
    before, after = order[:-1], order[1:]
    is_gap = (track[before] == track[after]) & is_shown[before] & (image[after] > image[before] + 1)
    before, after, is_deleted = before[is_gap], after[is_gap], np.zeros(count, bool)
    if len(before) and "0" in shapes.column("keyframe"):
        edges = np.bincount(image[before] + 1, minlength=count + 1) - np.bincount(image[after], minlength=count + 1)
        is_deleted = (edges.cumsum()[:count] > 0) & ~ragged.holding(image[is_shown], count)
    left = ragged.starts_of(~is_deleted)
    is_hole = left[image[after]] > left[image[before] + 1]
    frames = shapes.column("frame") if is_hole.any() else []
    return is_deleted, [
        f"{shapes.convert.locate(first)}: the track has no shapes between the frames {frames[first]} and "
        f"{frames[second]}, and is not outside there, so the file may hold only keyframes. Upload it to CVAT and "
        'export it again, which fills them in. Where the object is gone, add a shape with outside="1".'
        for first, second in zip(before[is_hole][:1].tolist(), after[is_hole][:1].tolist(), strict=True)
    ]


def _table(
    name: str,
    images: Images,
    image: Ints,
    owners: Records,
    tracks: list[Element],
    track: Ints,
    elements: list[Element],
    convert: Converter,
) -> Table:
    shapes = Records([element.attrib for element in elements], convert.locate)
    of_tracks = list(map(defined_by_the_user, tracks))
    own = [
        of_tracks[owner] | defined_by_the_user(element) if len(element) else of_tracks[owner]
        for owner, element in zip(track.tolist(), elements, strict=True)
    ]
    defined, (classes, label) = Records(own, convert.locate), owners.labels("label")
    ids = [nth if given is None else given for nth, given in enumerate(owners.column("id"))]
    ids = [given if (number := whole_number(given)) is None else number for given in ids]
    drawn, rows, skipped = _shapes(shapes, elements, images.sizes[image])
    score = defined.scores() if any(map(defined.has, SCORE_FIELDS)) else shapes.scores()
    fixed = {key: column[track] for key, column in owners.attributes().items()}
    fixed |= shapes.attributes(without=(*GEOMETRY, "frame", "outside"))
    columns: dict[str, Objects] = {TRACK_ID: objects_of(ids)[track], **defined.attributes(without=[TRACK_ID]), **fixed}
    table = Table.of(name, images, image, undrawn(len(image)), classes=classes, label=label[track], score=score)
    table = replace(replace(table, attributes=columns).take(rows), shapes=drawn, taken_from=None, skipped=skipped)
    return with_track_ids(table, convert.within(rows.item).locate, ["trackid"])


def _shapes(shapes: Records, elements: list[Element], sizes: Floats) -> tuple[Shapes, Ints, int]:
    """Those that have an area, their rows, and the count of the others. Upright boxes are read as whole columns."""
    is_box = np.array([element.tag == "box" for element in elements], bool) & ~(np.abs(shapes.numbers("rotation")) > 0)
    rows, others = np.flatnonzero(is_box), np.flatnonzero(~is_box)
    convert = shapes.convert.within(rows.item)
    corners = [convert.finite(objects_of(shapes.column(key))[rows].tolist(), key) for key in FIELDS["box"][:4]]
    boxes = convert.in_format(np.stack(corners, axis=1), "xyxy")
    if not len(others):
        return boxes, rows, 0
    drawn = drawn_from(shapes.convert.within(others.item), [elements[row] for row in others.tolist()], sizes[others])
    rest = drawn.fill(Table.of("", Images.without_sizes(()), others, undrawn(len(others))))
    rows = np.append(rows, rest.image)
    return Shapes.concatenate([boxes, rest.shapes]).take(np.argsort(rows)), np.sort(rows), rest.skipped
