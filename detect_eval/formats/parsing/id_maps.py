"""Reads images in which a pixel's id is R + 256·G + 65536·B, into a mask for each id."""

import io
import mmap
import struct
import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.capacity import RUNS
from detect_eval.data.masks import Masks
from detect_eval.errors import InputError
from detect_eval.formats.parsing.bitmaps import check_pixels, opened_image
from detect_eval.kernels.id_maps import ID_BITS, Changes, Packed, Room, trace_images
from detect_eval.kernels.inflate import CODE_SIZE, LENGTHS_SIZE, SLACK, Codes
from detect_eval.kernels.runs import MOST_PIXELS, Runs

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_CHUNK, _HEADER = struct.Struct(">I4s"), struct.Struct(">II5s")
# By depth, type of colour, compression, filtering and interlacing.
_CHANNELS = {bytes([8, 2, 0, 0, 0]): 3, bytes([8, 6, 0, 0, 0]): 4}
_MOST_EXPANSION = 1032  # of deflate


class Stream(NamedTuple):
    """An image's filtered rows, packed by deflate."""

    data: bytes
    width: int
    height: int
    channels: int
    file_size: int = 0


def stream_of(file: bytes, name: str, ids: Ints, most_pixels: int) -> Stream:
    """Pillow decodes all but plain RGB and RGBA. The ids that the image should have tell what its greys stand for."""
    if file.startswith(_SIGNATURE):
        header, data = _chunks(file, name)
        width, height, form = _HEADER.unpack(header)
        if width * height > min(most_pixels, MOST_PIXELS):
            _check_size(width, height, name)
        if channels := _CHANNELS.get(form):
            is_zlib = len(data) > 6 and data[0] & 0x8F == 8 and not data[1] & 32 and not (data[0] << 8 | data[1]) % 31
            if not is_zlib or not 0 < width * height * channels <= _MOST_EXPANSION * len(data):
                raise damaged(name)
            return Stream(data[2:-4], width, height, channels, len(file))
    try:
        values = _decoded(file, name, ids)
    except OSError:
        raise damaged(name) from None
    height, width = values.shape
    rows = np.zeros((height, 1 + 4 * width), np.uint8)  # each starts with the 0 of no filter
    rows[:, 1:] = values.astype("<u4", order="C").view(np.uint8)
    return Stream(zlib.compress(rows.data, 0)[2:-4], width, height, 4, len(file))


def damaged(name: str) -> InputError:
    return InputError(f"{name} is damaged, cut short or no image. Write it again as a PNG.")


def _check_size(width: int, height: int, name: str) -> None:
    check_pixels(width, height, name)
    if width * height > MOST_PIXELS:
        raise InputError(
            f"{name} is {width}x{height}, and a mask has at most {MOST_PIXELS:,} pixels. Cut it into tiles."
        )


def _chunks(file: bytes, name: str) -> tuple[bytes, bytes]:
    """The header and the data. Each chunk's CRC is tested, which shows any damage since it was written."""
    place, data = len(_SIGNATURE), []
    is_sound = file.startswith(_CHUNK.pack(_HEADER.size, b"IHDR"), place)
    while is_sound and place + _CHUNK.size <= len(file):
        length, kind = _CHUNK.unpack_from(file, place)
        chunk, place = file[place + 4 : place + 8 + length], place + 12 + length
        is_sound = zlib.crc32(chunk).to_bytes(4, "big") == file[place - 4 : place]
        if kind == b"IDAT":
            data.append(chunk[4:])
        elif kind == b"IEND" and is_sound:
            return file[16 : 16 + _HEADER.size], b"".join(data)
    raise damaged(name)


def _decoded(file: bytes, name: str, ids: Ints) -> NDArray[Any]:
    """A grey or an index is the id itself, unless it only stands for a colour, as after a PNG optimiser."""
    with opened_image(io.BytesIO(file), name) as image:
        _check_size(*image.size, name)
        if image.mode.startswith("I"):
            values = np.asarray(image)
            if values.min() < 0 or values.max() > ID_BITS:
                raise InputError(f"{name} has ids outside 0 to {ID_BITS:,}. Number its segments from 1.")
            return values
        colours: NDArray[Any] = np.asarray(image.convert("RGBA")).view("<u4")[..., 0] & ID_BITS
        if image.mode not in ("1", "L", "LA", "P", "PA") or np.isin(colours, ids).all():
            return colours
        plain = np.asarray(image) if image.mode == "1" else np.asarray(image.getchannel(0))
        return plain if np.isin(ids, plain).sum() >= np.isin(ids, colours).sum() else colours


class Tracer:
    """For one thread. It keeps its room from one batch of images to the next."""

    def __init__(self) -> None:
        self._arrays: dict[str, NDArray[Any]] = {}
        self._codes = Codes(*(np.empty(size, np.int64) for size in (CODE_SIZE, CODE_SIZE, LENGTHS_SIZE)))

    def trace(self, streams: Sequence[Stream], ids: Ints, id_starts: Ints) -> tuple[Masks, Ints]:
        """A mask for each id, and each image's outcome. An image's ids must be distinct, and within 24 bits."""
        data = [stream.data for stream in streams]
        widths, heights, channels = np.array([stream[1:4] for stream in streams], np.int64).T
        joined, starts = (
            np.frombuffer(bytearray().join([*data, bytes(SLACK)]), np.uint8),
            ragged.starts_of(list(map(len, data))),
        )
        counts, outcomes = np.diff(id_starts), np.empty(len(streams), np.int64)
        room = self._room(widths, heights, channels, int(counts.max()))
        runs = Runs(self._array("bounds", 2 * len(room.by_column), np.int32), *np.zeros((2, len(ids)), np.int64))
        sizes, parts, done = np.column_stack([widths, heights]).repeat(counts, axis=0), [], 0
        while done < len(streams):
            rest = Packed(joined, starts[done:], widths[done:], heights[done:], channels[done:], ids, id_starts[done:])
            start, done = done, done + trace_images(rest, room, runs, outcomes[done:])
            own = slice(id_starts[start], id_starts[done])
            parts.append(Masks.of(Runs(runs.bounds, runs.first[own], runs.last[own]), sizes[own]))
        return parts[0] if len(parts) == 1 else Masks.concatenate(parts), outcomes

    def _room(self, widths: Ints, heights: Ints, channels: Ints, most_ids: int) -> Room:
        width = int(widths.max())
        changes = min(int((widths * heights).max()), RUNS.most) + width + 1
        return Room(
            self._codes,
            self._array("filtered", int((heights * (widths * channels + 1)).max()) + SLACK, np.uint8),
            self._array("row", 4 * width + SLACK, np.uint8),
            self._array("slots", 8 << most_ids.bit_length(), np.int64),
            self._array("columns", width, np.int64),
            Changes(*(self._array(name, changes, np.int32) for name in Changes._fields)),
            self._array("by_column", changes, np.int64),
        )

    def _array(self, name: str, size: int, dtype: type) -> NDArray[Any]:
        """Zeros straight from the system, so that what is never written costs nothing, and all of it goes back."""
        if len(self._arrays.get(name, ())) < size:
            self._arrays[name] = np.frombuffer(mmap.mmap(-1, 2 * size * np.dtype(dtype).itemsize), dtype)
        return self._arrays[name][:size]
