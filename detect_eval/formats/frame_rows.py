"""Rows that start with a frame, a track's id and a box, with one file a sequence. Each frame is an image."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import grouped
from detect_eval.data.refs import Ref, Refs, objects_of
from detect_eval.data.table import Images, Table
from detect_eval.data.tracks import with_tracks
from detect_eval.errors import counted
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bare_numbers import WIDEST, are_whole
from detect_eval.formats.parsing.cells import are_normalised
from detect_eval.formats.parsing.reruns import doubted_reruns
from detect_eval.formats.parsing.rows import Rows, only_where
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.sequences import info_of, names_and_doubts

# Beyond this many in all, frames without rows are not listed, or a few bytes could fill the memory.
_MOST_FRAMES = 2_000_000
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
        is_sound = are_whole(self.numbers[:, 0], 0, _LAST_FRAME) & are_whole(self.numbers[:, 1], -1, _LAST_FRAME)
        for row in np.flatnonzero(~is_sound)[:1]:
            rows.refuse(row, "does not start with a frame and an id, which are whole numbers")

    def table(
        self, keep: Bools, uncounted: Bools | None = None, *, is_truth: bool, attributes: dict[str, Any], **columns: Any
    ) -> Table:
        """Of the rows to keep. ``uncounted`` marks the distractors, where only those excuse a track's box."""
        rows, numbers = self.rows, self.numbers
        images, image, is_stated = self._images(is_truth=is_truth)
        if (has_id := numbers[:, 1] >= 0).any():
            attributes = {"track_id": only_where(has_id, numbers[:, 1].astype(np.int64))} | attributes
        table = Table.of(
            rows.sources[0].name,
            images,
            image,
            rows.convert.in_format(numbers[:, 2:6], "xywh"),
            attributes=attributes,
            lists_images=is_stated,
            normalised=are_normalised(numbers[:, 2:6], rows.convert),
            **columns,
        )
        table = with_tracks(table, numbers[:, 1].astype(np.int64), rows.convert.locate)
        if uncounted is not None and len(aside := np.flatnonzero(~keep | table.ignore)):
            own, starts = grouped(image[aside], len(images))
            boxes = np.split(np.column_stack([numbers[aside, 2:6], uncounted[aside]])[own], starts[1:-1])
            listed = objects_of([frame if len(frame) else None for frame in boxes])
            table = replace(table, images=replace(images, uncounted=listed))
        table = table.where(keep)
        if not is_truth:
            table = table.of_images(np.unique(table.image)).doubting(*doubted_reruns(rows, scored=False))
        for row in np.flatnonzero(numbers[:, 0] == 0)[:1]:
            table = table.doubting(
                f"{rows.convert.locate(row)}: the frame is 0, but this format counts frames from 1, so each box could "
                "meet the wrong frame. Add 1 to every frame."
            )
        return replace(table, taken_from=None).doubting(*self._doubts).noting("a frame an image")

    def _images(self, *, is_truth: bool) -> tuple[Images, Ints, bool]:
        """The truth has every frame up to its last. Results have only those with a row."""
        rows, frames = self.rows, self.numbers[:, 0].astype(np.int64)
        infos = list(map(info_of, rows.sources))
        by_file = np.split(frames, np.searchsorted(rows.file, np.arange(1, len(infos))))
        stated = np.array([info.length or _LAST_FRAME for info in infos], np.int64)
        for row in np.flatnonzero(frames > stated[rows.file])[:1]:
            problem = f"the frame {frames[row]} is beyond the seqLength of {stated[rows.file[row]]} in seqinfo.ini."
            rows.convert.fail(row, f"{problem} Correct one of them.")
        lengths = [info.length or int(own.max(initial=0)) for info, own in zip(infos, by_file, strict=True)]
        is_listed = is_truth and sum(lengths) <= _MOST_FRAMES
        listed = [np.union1d(np.arange(1, 1 + n * is_listed), own) for n, own in zip(lengths, by_file, strict=True)]
        starts = ragged.starts_of(list(map(len, listed)))
        places = [np.searchsorted(every, own) for every, own in zip(listed, by_file, strict=True)]
        refs = (
            Ref(f"{name}/{frame:06d}".lstrip("/"))
            for name, every in zip(self.names, listed, strict=True)
            for frame in every.tolist()
        )
        sizes = np.array([info.size for info in infos], np.float64)[ragged.owners(starts)]
        sequences = objects_of(self.names)[ragged.owners(starts)]
        images = Images(Refs.of(refs), sizes, sequences=sequences, frames=np.concatenate(listed).astype(object))
        return images, np.concatenate(places) + starts[rows.file], is_listed and all(info.length for info in infos)
