"""CSV: a row a shape, under any usual header or in RetinaNet's order without one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from string import digits
from weakref import WeakKeyDictionary

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, Objects
from detect_eval.data.checked_classes import OPEN_IMAGES
from detect_eval.data.frames import with_distinct_frames, with_frames
from detect_eval.data.paths import is_image_name, is_video_name
from detect_eval.data.refs import Ref, Refs, objects_of
from detect_eval.data.seconds import SECONDS
from detect_eval.data.shapes import MOST_NORMALISED, Shapes
from detect_eval.data.table import NO_CLASS, Images, Layout, Table
from detect_eval.data.texts import TEXT
from detect_eval.data.track_fields import TRACK_KEYS, has_repeats, with_track_ids
from detect_eval.data.values import Labels, classes_of, letters_of
from detect_eval.errors import InputError, counted, examples, option, quote
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.cell_numbers import numbers_in
from detect_eval.formats.parsing.cells import are_normalised, as_labels
from detect_eval.formats.parsing.delimited import Delimited, Sheet, from_text_cell
from detect_eval.formats.parsing.rows import mentioned_images
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.parsing.words import Cells, Words
from detect_eval.formats.readers.csv_columns import IMAGE_IDS, QUAD, Columns, find_columns
from detect_eval.formats.registry import SHEET, SUFFIXES

_LIKE_A_VIDEO = re.compile(r"(?:camera|cam|scene|stream|recording|movie)(?:id|name)?")
_AROUND_NUMBERS = "[](),;"
_MOST_BACKWARD = 0.2
# Open Images writes -1 where it does not know, and pandas makes floats of a column with gaps.
_FLAGS = {"-1": "", "0.0": "0", "1.0": "1"}
_FOUND: WeakKeyDictionary[Source, dict[bool, tuple[Delimited, Columns]]] = WeakKeyDictionary()


def recognise(source: Source) -> bool:
    is_csv = source.suffix in SUFFIXES[SHEET]
    return (is_csv or source.excerpt.lines.has_words) and not _lacking(source, _file_and_columns(source, is_csv)[1])


def _file_and_columns(source: Source, is_csv: bool) -> tuple[Delimited, Columns]:
    """Kept from recognising a file to reading it, as for a small one this is much of the work."""
    found = _FOUND.setdefault(source, {})
    if is_csv not in found:
        file = Delimited(source)
        found[is_csv] = file, find_columns(file, is_csv=is_csv)
    return found[is_csv]


def _lacking(source: Source, columns: Columns) -> str | None:
    """In a folder, a CSV file without a column for the image is of the image that it is named after."""
    # A list of texts among label files is their metadata.
    if not columns.shape and (TEXT not in columns.roles or source.folder is not None):
        return "a box, such as xmin,ymin,xmax,ymax" + ", or the image and its text" * (source.folder is None)
    is_one_image = source.folder is not None and source.suffix in SUFFIXES[SHEET]
    return None if "image" in columns.roles or is_one_image else "the image, such as filename"


def read(source: Source, reading: Reading) -> Table:
    file, columns = _file_and_columns(source, True)
    if lacking := _lacking(source, columns):
        found = examples(columns.header.cells, most=12)
        raise InputError(f"{source.name} has no header that names {lacking}. It has {found}. Add or rename columns.")
    whole = file.read_under(columns.header, [*columns.shape, *columns.roles.values(), *columns.others])
    return table_of(source, whole, columns, reading)


def table_of(source: Source, whole: Sheet, columns: Columns, reading: Reading) -> Table:
    images, image, of_frames = _images(source, whole, columns)
    if of_frames:
        images = _with_frames(images, image, of_frames, whole)

    # A row without a shape is an image with nothing in it. Where no row has one, that goes for a row without a text.
    rows = np.flatnonzero(sum(whole.columns[name].lengths for name in columns.shape))
    text = columns.roles.get(TEXT) or next((name for name in columns.others if letters_of(name) == TEXT), None)
    if text is None or len(rows):
        sheet = whole.take(rows)
        shapes, normalised, layout = _shapes(sheet, columns, reading)
    else:
        sheet = whole.take(rows := np.flatnonzero(whole.columns[text].lengths))
        notes = ["no header; path, text"] if columns.is_bare else [f"no shapes; text from {quote(text)}"]
        shapes, normalised, layout = Shapes.from_boxes(np.full((len(rows), 4), np.nan)), False, Layout(tuple(notes))
    classes, label = _classes(sheet, columns)
    kept = {name: name for name in columns.others} | {
        role: name for role, name in columns.roles.items() if role == TEXT
    }
    attributes = {key: sheet.texts(name).objects(lambda cell: cell or None) for key, name in kept.items()}
    table = Table.of(
        source.name,
        replace(images, sizes=_sizes(whole, columns, images, image, shapes), attributes=_times(whole, images, image)),
        image[rows],
        shapes,
        classes=classes,
        label=label,
        score=_scores(sheet, columns),
        ignore=_flags(sheet, columns.roles.get("ignore")),
        crowd=_flags(sheet, columns.roles.get("crowd")),
        attributes={from_text_cell(name): column for name, column in attributes.items()},
        lists_images=(columns.is_bare and "class" in columns.roles) or len(rows) < len(image),
        holds_whole_images=False,
        named_after_files="image" not in columns.roles,
        normalised=normalised,
        protocol=OPEN_IMAGES if columns.has_groups else None,
        layout=layout,
        doubts=() if text is None else tuple(_doubted_texts(source, whole, columns, text, rows)),
    )
    # MOTChallenge's header calls it id. One that never recurs only numbers the rows.
    keys = (*TRACK_KEYS, *["id"] * (table.images.frames is not None and has_repeats(table, "id")))
    return with_distinct_frames(with_track_ids(table, sheet.convert.locate, keys), table.files)


def _doubted_texts(source: Source, whole: Sheet, columns: Columns, text: str, rows: Ints) -> Iterator[str]:
    """Those that would be left out."""
    for row in np.setdiff1d(np.flatnonzero(whole.columns[text].lengths), rows)[:1]:
        yield f"{whole.convert.locate(row)}: the row has a text and no box, where others have one. Add its box."
    for other in columns.others if TEXT in columns.roles else ():
        if letters_of(other).rstrip(digits) == letters_of(text):
            yield f"{source.name} has texts under {quote(text)} and {quote(other)}. Give each text a row of its own."


def _images(source: Source, sheet: Sheet, columns: Columns) -> tuple[Images, Ints, dict[str, Words]]:
    """With each row's, and the columns of its frame and its sequence."""
    name = columns.roles.get("image")
    if name is None:
        return Images.without_sizes((Ref(source.image_name),)), np.zeros(len(sheet), np.int64), {}
    names = sheet.image_names(name)
    images, image = mentioned_images(names, sheet.convert)
    frames, videos = (
        sheet.image_names(columns.roles[role]) if role in columns.roles else None for role in ("frame", "video")
    )
    if columns.has_frames_for_images and not videos:
        videos = next((sheet.texts(key) for key in columns.others if _holds_videos(key, sheet.columns[key])), None)
    if frames and _are_videos(images.names, names, frames):
        return *mentioned_images(_within(names, frames), sheet.convert), {"frame": frames, "sequence": names}
    frames = names if columns.has_frames_for_images else frames
    fields = {key: own for key, own in (("frame", frames), ("sequence", frames and videos)) if own}
    if videos and any(videos.distinct):
        whole_names, whole_image = mentioned_images(_within(videos, names), sheet.convert)
        if columns.has_frames_for_images or len(whole_names) > len(images):
            return whole_names, whole_image, fields
        if letters_of(name) not in IMAGE_IDS:  # the other side may have the same name in several videos
            return Images.without_sizes(map(Ref, images.names, whole_names.names)), image, fields
    if letters_of(name) in IMAGE_IDS and not any(map(is_image_name, images.names)):
        images = replace(images, refs=Refs.of(Ref(None, text) for text in images.names))
    return images, image, fields


def _with_frames(images: Images, image: Ints, columns: dict[str, Words], sheet: Sheet) -> Images:
    """Unless the rows of an image differ in them."""
    firsts = np.empty(len(images), np.int64)
    firsts[image[::-1]] = np.arange(len(image))[::-1]
    if any((own.codes[firsts][image] != own.codes).any() for own in columns.values()):
        return images
    fields = {key: objects_of(own.distinct)[own.codes[firsts]] for key, own in columns.items()}
    return with_frames(images, fields, sheet.convert.within(firsts.item).locate)


def _holds_videos(name: str, cells: Cells) -> bool:
    first = cells.take(slice(1)).tolist()
    return _LIKE_A_VIDEO.fullmatch(letters_of(name)) is not None or any(map(is_video_name, first))


def _are_videos(distinct: list[str], names: Words, frames: Words) -> bool:
    """Whether the column for the image holds a video, which has several frames."""
    has_several = len(np.unique(names.codes * len(frames.distinct) + frames.codes)) > len(distinct)
    return not any(map(is_image_name, distinct)) and (has_several or any(map(is_video_name, distinct)))


def _within(videos: Words, frames: Words) -> Words:
    def name_of(pair: int) -> str:
        video, frame = videos.distinct[pair // len(frames.distinct)], frames.distinct[pair % len(frames.distinct)]
        # pandas writes 7.0 in a column that has gaps.
        return f"{video}/{frame.removesuffix('.0')}" if video and frame else frame

    pairs = Words.of_keys(videos.codes * len(frames.distinct) + frames.codes, str)
    return pairs.changed(lambda pair: name_of(int(pair)))


def _sizes(sheet: Sheet, columns: Columns, images: Images, image: Ints, shapes: Shapes) -> Floats:
    """Width and height are the image's, unless they differ within one or repeat the sides of the boxes."""
    if "width" not in columns.roles or "height" not in columns.roles:
        return images.sizes
    stated = np.stack(
        [sheet.optional_numbers(columns.roles[side], percent=False) for side in ("width", "height")], axis=1
    )
    sizes = images.sizes.copy()
    np.fmax.at(sizes, image, stated)
    are_of_boxes = (np.abs(sizes[image] - stated) > 0).any()
    if columns.shape_format == "xyxy" and len(columns.shape) == 4 and len(shapes) == len(sheet):
        spans = np.stack(shapes.box_sides(), axis=1)
        are_of_boxes |= (np.abs(spans - stated) <= 1).all() and (shapes.boxes[:, :2] > 1).any()
    sizes[are_of_boxes | ~(sizes >= 1).all(axis=1)] = np.nan
    return sizes


def _times(sheet: Sheet, images: Images, image: Ints) -> dict[str, Objects]:
    """A column of seconds is the detector's time for the image, unless it differs within one."""
    name = next((name for name in sheet.columns if letters_of(name) == SECONDS), None)
    if name is None:
        return {}
    words, codes = sheet.texts(name), np.full(len(images), -1)
    rows = np.flatnonzero(sheet.columns[name].lengths)
    codes[image[rows]] = words.codes[rows]
    if (codes[image[rows]] != words.codes[rows]).any():
        return {}
    cells = [cell.replace(",", ".") if sheet.at_semicolons else cell for cell in words.distinct]
    return {SECONDS: objects_of([*cells, None])[codes]}


def _shapes(sheet: Sheet, columns: Columns, reading: Reading) -> tuple[Shapes, bool, Layout]:
    convert, names = sheet.convert, ", ".join(columns.shape)
    if len(columns.shape) == 1:
        cells, counts = sheet.columns[names].split(_AROUND_NUMBERS)
        for row in np.flatnonzero(counts != 4)[:1]:
            found = cells.take(slice(4 * row, 4 * row + counts[row])).tolist()
            convert.fail(row, f"{names} holds {quote(found)}. Give 4 numbers.")
    else:
        cells = Cells.interleaved([sheet.columns[name] for name in columns.shape])
    width = 8 if columns.shape_format == QUAD else 4
    by_cell = convert.within(lambda cell: cell // width)
    numbers = numbers_in(cells, f"the shape ({names})", by_cell, at_semicolons=sheet.at_semicolons).reshape(-1, width)
    is_small = bool(sheet) and bool(np.abs(numbers).max() <= MOST_NORMALISED)
    normalised = are_normalised(numbers, convert) or (columns.is_open_images and is_small)

    yields = width == 4 and not reading.is_truth
    box_format = columns.shape_format
    if reading.box_format and (yields or reading.box_format in columns.open_to):
        box_format = reading.box_format
    if box_format is None:
        first = " ".join(cells.take(slice(width)).tolist())
        box_format = reading.needed_box_format(convert.locate(0), first) if sheet else "xyxy"
    notes = [f"{'normalised ' * normalised}{box_format}"]
    if columns.is_bare:
        notes = [f"no header; {', '.join(['path', *notes, *list(columns.roles)[1:]])}"]
    elif columns.others:
        notes = [f"{notes[0]} from {' '.join(columns.shape)}"]
        notes += [f"class from {quote(name)}" for role, name in columns.roles.items() if role == "class"]
    if box_format == QUAD:
        return Shapes.from_polygons(numbers.reshape(-1, 4, 2)), normalised, Layout(tuple(notes))
    if columns.is_open_images and box_format == "xyxy" and reading.is_truth is False:
        # The challenge drops a backward box. Where many are, it is the columns that are wrong.
        is_backward = (numbers[:, 2:] < numbers[:, :2]).any(axis=1)
        if 0 < (count := int(is_backward.sum())) <= len(numbers) * _MOST_BACKWARD:
            numbers[is_backward, 2:] = numbers[is_backward, :2]
            notes.append(f"{counted(count, 'box', 'boxes')} with a negative side as empty")
    unless = f"unless {option('box_format')} says otherwise it is {box_format}, and " if columns.is_bare else ""
    layout = Layout(tuple(notes), box_format, open_to=columns.open_to, yields=yields)
    return convert.in_format(numbers, box_format, f"{unless}the box"), normalised, layout


def _classes(sheet: Sheet, columns: Columns) -> Labels:
    name, number = columns.roles.get("class"), columns.roles.get("class_id")
    if name is not None and number is not None:
        names, ids = sheet.texts(name), sheet.texts(number)
        distinct, places = sheet.convert.ids(as_labels(ids.distinct), "category_id")
        return classes_of((distinct, places[ids.codes]), names.labels(names.distinct, sheet.convert))
    if (column := name or number) is None:
        return (), np.full(len(sheet), NO_CLASS)
    words = sheet.texts(column)
    return words.labels(words.distinct if columns.has_class_names else as_labels(words.distinct), sheet.convert)


def _scores(sheet: Sheet, columns: Columns) -> Floats:
    name = columns.roles.get("score")
    scores = np.full(len(sheet), np.nan) if name is None else sheet.optional_numbers(name)
    # In the truth of Open Images, Confidence only says that someone checked the label.
    is_a_flag = columns.is_open_images and letters_of(name or "") == "confidence" and not (scores % 1 > 0).any()
    return np.full(len(sheet), np.nan) if is_a_flag else scores


def _flags(sheet: Sheet, name: str | None) -> Bools:
    if name is None:
        return np.zeros(len(sheet), bool)
    words = sheet.columns[name].words()
    return words.by_text(sheet.convert).flags([_FLAGS.get(cell, cell) for cell in words.distinct], name)[words.codes]
