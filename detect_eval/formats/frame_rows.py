"""Rows that start with a frame, a track's id and a box, with one file a sequence. Each frame is an image."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.attributes import Attributes, Deferred
from detect_eval.data.capacity import FRAMES, check_frames
from detect_eval.data.frames import frame_name
from detect_eval.data.ordering import grouped
from detect_eval.data.refs import Ref, Refs, objects_of
from detect_eval.data.table import Images, Table
from detect_eval.data.tracks import TRACK_ID, with_tracks
from detect_eval.errors import counted
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bare_numbers import WIDEST, are_whole
from detect_eval.formats.parsing.cells import are_normalised
from detect_eval.formats.parsing.reruns import doubted_reruns
from detect_eval.formats.parsing.rows import Rows, only_where
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.sequences import info_of, names_and_doubts, sequence_of

_LAST_FRAME = 2**53


class FrameRows:
    """``numbers`` has ten columns, with NaN where a file has fewer."""

    def __init__(self, sources: Sequence[Source], reading: Reading, layout: str, narrowest: int) -> None:
        self.rows = rows = Rows(sources, layout)
        self._reading = reading
        self.names, self._doubts = names_and_doubts(sources, reading)
        self.widths = widths = rows.lines.counts
        firsts = rows.lines.file_starts[rows.file]
        for row in np.flatnonzero((widths < narrowest) | (widths > WIDEST))[:1]:
            rows.refuse(row, f"has {counted(widths[row], 'cell')}")
        for row in np.flatnonzero(widths != widths[firsts])[:1]:
            other = f"{rows.convert.locate(firsts[row])} has {widths[firsts[row]]}"
            rows.refuse(row, f"has {counted(widths[row], 'cell')}, but {other}")
        rows.check(0, widths)
        self.numbers = rows.lines.padded(WIDEST)
        frames, ids = self.numbers[:, :2].T.copy()
        is_sound = are_whole(frames, 0, _LAST_FRAME) & are_whole(ids, -1, _LAST_FRAME)
        for row in np.flatnonzero(~is_sound)[:1]:
            rows.refuse(row, "does not start with a frame and an id, which are whole numbers")
        self._frames, self._ids = frames.astype(np.int64), ids.astype(np.int64)

    def table(
        self, keep: Bools, distractors: Bools | None = None, *, is_truth: bool, attributes: Attributes, **columns: Any
    ) -> Table:
        """Of the rows to keep. Where ``distractors`` are marked, no other ignored row excuses a track's box."""
        rows, numbers, ids = self.rows, self.numbers, self._ids
        images, image, is_stated = self._images(is_truth=is_truth)
        if (ids >= 0).any():
            given = attributes
            attributes = Deferred(
                [TRACK_ID, *given], lambda key: given[key] if key in given else only_where(ids >= 0, ids)
            )
        shapes = rows.convert.in_format(numbers[:, 2:6], "xywh")
        table = Table.of(
            rows.sources[0].name,
            images,
            image,
            shapes,
            attributes=attributes,
            lists_images=is_stated,
            normalised=are_normalised(shapes.boxes, rows.convert),
            **columns,
        )
        tracked = with_tracks(table, ids, rows.convert.locate)
        # A detector may fill the column with 0.
        table = tracked if ids.any() or not tracked.track_fault else table.noting("no track ids, as each is 0")
        if distractors is not None and len(aside := np.flatnonzero(~keep | table.ignore)):
            order, starts = grouped(image[aside], len(images))
            boxes = np.split(np.column_stack([shapes.boxes[aside], distractors[aside]])[order], starts[1:-1])
            uncounted = objects_of([own if len(own) else None for own in boxes])
            table = replace(table, images=replace(images, uncounted=uncounted))
        table = table.where(keep)
        if not is_truth:
            firsts = np.full(len(images), len(image))
            np.minimum.at(firsts, image, np.arange(len(image)))
            origins = objects_of(list(map(rows.convert.locate, firsts.tolist())))
            idle = compress(map(sequence_of, rows.sources, self.names), np.diff(rows.lines.file_starts) == 0)
            table = replace(table, images=replace(images, origins=origins), idle_sequences=tuple(idle))
            table = table if keep.all() else table.of_images(np.unique(table.image))
            table = table.doubting(*doubted_reruns(rows, scored=False))
        for row in np.flatnonzero(self._frames == 0)[:1]:
            table = table.doubting(
                f"{rows.convert.locate(row)}: the frame is 0, but this format counts frames from 1, so each box could "
                "meet the wrong frame. Add 1 to every frame."
            )
        return replace(table, taken_from=None).doubting(*self._doubts).noting("a frame an image")

    def _images(self, *, is_truth: bool) -> tuple[Images, Ints, bool]:
        """The truth has every frame up to its last. Results have only those with a row."""
        rows, frames = self.rows, self._frames
        infos = list(map(info_of, rows.sources))
        by_file = np.split(frames, np.searchsorted(rows.file, np.arange(1, len(infos))))
        stated = np.array([info.length or _LAST_FRAME for info in infos], np.int64)
        for row in np.flatnonzero(frames > stated[rows.file])[:1]:
            problem = f"the frame {frames[row]} is beyond the seqLength of {stated[rows.file[row]]} in seqinfo.ini."
            rows.convert.fail(row, f"{problem} Correct one of them.")
        lengths = [info.length or int(own.max(initial=0)) for info, own in zip(infos, by_file, strict=True)]
        for source, info, own in zip(rows.sources, infos, by_file, strict=True):
            if is_truth and info.length:
                check_frames(info.length, len(own), source.name)
        # Rows may be numbered by a clock. The frames between them are then not listed, as they would fill the memory.
        is_listed = is_truth and sum(lengths) - len(frames) <= FRAMES.most
        listed = [_distinct(own, length * is_listed) for length, own in zip(lengths, by_file, strict=True)]
        starts = ragged.starts_of(list(map(len, listed)))
        places = [np.searchsorted(every, own) for every, own in zip(listed, by_file, strict=True)]
        refs = (
            Ref(frame_name(name, frame))
            for name, every in zip(self.names, listed, strict=True)
            for frame in every.tolist()
        )
        sizes = np.array([info.size for info in infos], np.float64)[ragged.owners(starts)]
        sequences = objects_of(list(map(sequence_of, rows.sources, self.names)))[ragged.owners(starts)]
        images = Images(Refs.of(refs), sizes, sequences=sequences, frames=np.concatenate(listed).astype(object))
        return images, np.concatenate(places) + starts[rows.file], is_listed and all(info.length for info in infos)


def _distinct(frames: Ints, length: int) -> Ints:
    """With all from 1 to that length. Few rows are left to sort, as results come frame by frame."""
    others = frames[(frames < 1) | (frames > length)]
    return np.union1d(np.arange(1, length + 1), others[np.diff(others, prepend=-1) != 0])
