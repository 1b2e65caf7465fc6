"""Reads a PNG of ids for each image, on several threads, and holds it against the list of that image's segments."""

import os
import threading
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Floats, Growing, Ints
from detect_eval.data import ragged
from detect_eval.data.capacity import PIXELS, RUNS, check_all_runs
from detect_eval.data.masks import Masks
from detect_eval.data.spool import spool, spooled
from detect_eval.data.values import Converter
from detect_eval.errors import InputError
from detect_eval.formats.parsing.folders import FOR_READING
from detect_eval.formats.parsing.id_maps import Stream, Tracer, damaged, stream_of
from detect_eval.kernels.id_maps import DAMAGED, TOO_MANY_RUNS, TRACED
from detect_eval.kernels.runs import Strings
from detect_eval.kernels.threads import in_turns

_IMAGES_AT_A_TIME, _BYTES_AT_A_TIME = 32, 1 << 22
_MOST_THREADS = 8
_USUAL_PIXELS, _PIXELS_A_BYTE = 1 << 20, 16


class _Batch(NamedTuple):
    masks: Masks
    is_void: np.ndarray
    image: Ints


class SegmentMaps:
    """``image`` has that of each segment, and rises. ``convert`` locates an image's record."""

    def __init__(
        self, folder: Path, names: Sequence[str], ids: Ints, image: Ints, convert: Converter, sizes: Floats
    ) -> None:
        self._prefix, self._names, self._convert, self._count = f"{folder}{os.sep}", names, convert, len(ids)
        self._stage, self._most_pixels, self._own = f"Reading {folder.name}", PIXELS.most, threading.local()
        self.sizes = sizes.copy()  # as stated, and once they are read, those of the PNGs
        first_uses = {name: image for image, name in reversed(list(enumerate(map(os.path.normpath, names))))}
        self._is_repeated = ~ragged.holding(np.fromiter(first_uses.values(), np.int64), len(names))
        # Each list gains the 0 of void at its end, unless it has a segment of that id.
        lacks_void = ~ragged.holding(image[ids == 0], len(names))
        counts = np.bincount(image, minlength=len(names))
        ends = np.cumsum(counts)[lacks_void]
        self._ids, self._is_void = np.insert(ids, ends, 0), np.insert(np.zeros(len(ids), bool), ends, True)
        self._starts = ragged.starts_of(counts + lacks_void)

    def masks(self, where: str, *, keeps_void: bool) -> tuple[Masks, Ints]:
        """Those of the segments, and after them the void of these images."""
        room = self._count + len(self._names) * keeps_void
        first, last, fingerprint = (np.empty(room, np.int64) for _ in range(3))
        whole = Masks(
            Strings(np.empty(0, np.uint8), first, last),
            np.empty((room, 2), np.int64),
            np.empty((room, 4)),
            np.empty(room),
            fingerprint,
        )
        voided, done = Growing(np.int64), 0

        def join(batches: list[_Batch] | InputError) -> bool:
            nonlocal done
            if isinstance(batches, InputError):  # raised in its turn, so that the first fault is the one told
                raise batches
            for masks, is_void, image in batches:
                segments, voids = np.flatnonzero(~is_void), np.flatnonzero(is_void & (masks.area > 0) & keeps_void)
                rows = np.append(done + np.arange(len(segments)), self._count + voided.length + np.arange(len(voids)))
                own = masks.take(np.append(segments, voids))
                first[rows], last[rows] = own.packed.first + file.tell(), own.packed.last + file.tell()
                whole.sizes[rows], whole.envelope[rows] = own.sizes, own.envelope
                whole.area[rows], fingerprint[rows] = own.area, own.fingerprint
                voided.more(len(voids), 2)[:], done = image[voids], done + len(segments)
                file.write(masks.packed.characters.data)
            progress.report(self._stage, done, self._count)
            return False

        cuts = [*range(0, len(self._names), _IMAGES_AT_A_TIME), len(self._names)]
        with spool(where) as file:
            in_turns(self._tried, join, list(pairwise(cuts)), most_threads=_MOST_THREADS)
            whole = Masks(Strings(spooled(file), first, last), whole.sizes, whole.envelope, whole.area, fingerprint)
        return whole.take(slice(self._count + voided.length)), voided.finished()

    def _tried(self, stretch: tuple[int, int]) -> list[_Batch] | InputError:
        batches, streams, size = [], [], 0
        try:
            for image in range(*stretch):
                streams.append(self._stream(image))
                size += max(len(streams[-1].data), streams[-1].width * streams[-1].height // _PIXELS_A_BYTE)
                if size > _BYTES_AT_A_TIME or image + 1 == stretch[1]:
                    batches.append(self._traced(image + 1 - len(streams), streams))
                    streams, size = [], 0
        except InputError as error:
            return error
        return batches

    def _stream(self, image: int) -> Stream:
        name = self._prefix + self._names[image]
        try:
            data = _bytes_of(name)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "its name is no text")
            self._convert.fail(image, f"{name} cannot be read: {cause}. Put the PNG there, or correct file_name.")
        try:
            stream = stream_of(data, name, self._ids[self._starts[image] : self._starts[image + 1]], self._most_pixels)
        except InputError as error:
            raise type(error)(f"{self._convert.locate(image)}: {error.message}") from None
        if self._is_repeated[image] and PIXELS.tallied(stream.width * stream.height - _USUAL_PIXELS) > PIXELS.most:
            cure = "Give each image a PNG of its own"
            raise replace(PIXELS, cure=cure).refusal(f"{self._convert.locate(image)}: {name} is named again and again")
        return stream

    def _traced(self, start: int, streams: list[Stream]) -> _Batch:
        if not hasattr(self._own, "tracer"):
            self._own.tracer = Tracer()
        starts, stop = self._starts[start : start + len(streams) + 1], start + len(streams)
        ids, is_void = self._ids[starts[0] : starts[-1]], self._is_void[starts[0] : starts[-1]]
        masks, outcomes = self._own.tracer.trace(streams, ids, starts - starts[0])
        image, sizes = start + ragged.owners(starts), masks.sizes[starts[:-1] - starts[0]]
        for own in np.flatnonzero(outcomes != TRACED)[:1]:
            self._refuse(start + own, outcomes[own])
        for own in np.flatnonzero((np.abs(sizes - self.sizes[start:stop]) > 0).any(axis=1))[:1]:
            found, stated = ("{:.0f}x{:.0f}".format(*size) for size in (sizes[own], self.sizes[start + own]))
            problem = f"is {found}, and 'images' has {stated} for its image. Write the PNG at the image's own size."
            self._fail(start + own, problem)
        for own in np.flatnonzero((masks.area == 0) & ~is_void)[:1]:
            self._fail(
                image[own], f"has no pixel of the segment {ids[own]}, which segments_info lists. Remove it there."
            )
        size = sum(stream.file_size for own, stream in enumerate(streams, start) if not self._is_repeated[own])
        check_all_runs(masks.run_count, lambda: self._convert.locate(stop - 1), shapes=len(ids), file_size=size)
        self.sizes[start:stop] = sizes
        return _Batch(masks, is_void, image)

    def _refuse(self, image: int, outcome: int) -> None:
        name = self._prefix + self._names[image]
        if outcome == DAMAGED:
            self._convert.fail(image, damaged(name).message)
        if outcome == TOO_MANY_RUNS:
            raise RUNS.refusal(f"{self._convert.locate(image)}: {name} has too many runs")
        self._fail(
            image,
            f"has a segment with the id {outcome}, which segments_info lacks. List it there, or make its pixels 0. A "
            "pixel's id is R + 256·G + 65536·B.",
        )

    def _fail(self, image: int, problem: str) -> None:
        self._convert.fail(image, f"{self._prefix}{self._names[image]} {problem}")


def _bytes_of(name: str) -> bytes:
    """Only as many as its size says, so that a device or a pipe in its place gives none."""
    descriptor = os.open(name, FOR_READING | getattr(os, "O_NONBLOCK", 0))
    try:
        return os.read(descriptor, os.fstat(descriptor).st_size)
    finally:
        os.close(descriptor)
