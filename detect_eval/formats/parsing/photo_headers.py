"""The size and the EXIF orientation of a photo. Pillow takes ten times as long over those of a plain JPEG or PNG."""

import os
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from detect_eval.formats.parsing.bitmaps import opened_image
from detect_eval.formats.parsing.folders import FOR_READING

if TYPE_CHECKING:
    from PIL.Image import Image

Header = tuple[int, int, int]  # the width and the height as stored, and the orientation
_Read = Callable[[int, int], bytes]  # so many bytes from a position

UPRIGHT = 1
_ORIENTATION_TAG, _SHORT = 0x0112, 3
_FIRST_BYTES = 4096
_JPEG, _PNG, _EXIF = b"\xff\xd8\xff", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"Exif\0\0"
_FRAMES, _SCAN, _METADATA = {0xFFC0, 0xFFC1, 0xFFC2}, 0xFFDA, 0xFFE1
_SKIPPED = {0xFFC4, 0xFFDB, 0xFFDD, 0xFFFE, *range(0xFFE0, 0xFFF0)} - {_METADATA}
_SEGMENT = struct.Struct(">HH").unpack_from


def header_of(file: str) -> Header | None:
    """None if the file cannot be opened as an image."""
    with suppress(OSError):
        if header := _plain_header(file):
            return header
        with opened_image(Path(file), file, to_decode=False) as image:
            return header_in(image)
    return None


def header_in(image: "Image") -> Header:
    # Asking a PNG for metadata that it lacks decodes all of it.
    return *image.size, image.getexif().get(_ORIENTATION_TAG, UPRIGHT) if "exif" in image.info else UPRIGHT


def _plain_header(file: str) -> Header | None:
    """None for whatever is unusual, which is left to Pillow."""
    descriptor = os.open(file, FOR_READING)

    def read(position: int, count: int) -> bytes:
        if position + count <= len(start):
            return start[position : position + count]
        os.lseek(descriptor, position, os.SEEK_SET)
        return os.read(descriptor, count)

    try:
        start = os.read(descriptor, _FIRST_BYTES)
        header = _of_jpeg(start, read) if start.startswith(_JPEG) else _of_png(read) if start.startswith(_PNG) else None
    except (struct.error, LookupError):
        return None
    finally:
        os.close(descriptor)
    return header if header and header[0] and header[1] else None


def _of_jpeg(start: bytes, read: _Read) -> Header | None:
    position, size, metadata = 2, None, []
    while True:
        marker, length = _SEGMENT(start, position) if position < len(start) - 4 else _SEGMENT(read(position, 4))
        if marker not in _SKIPPED:
            if marker in _FRAMES:
                bits, height, width, layers = struct.unpack(">BHHB", read(position + 4, 6))
                size = (width, height) if bits == 8 and layers in (1, 3, 4) else None
            elif marker == _METADATA:
                metadata.append(read(position + 4, min(max(length - 2, 0), _FIRST_BYTES)))
            else:
                break
        position += 2 + length
    orientation = _orientation(metadata) if metadata else UPRIGHT
    return (*size, orientation) if marker == _SCAN and size and orientation else None


def _orientation(metadata: list[bytes]) -> int | None:
    exifs = [block[len(_EXIF) :] for block in metadata if block.startswith(_EXIF)]
    if len(exifs) != 1:
        return None if exifs else UPRIGHT
    (exif,) = exifs
    order = {b"II*\0": "<", b"MM\0*": ">"}[exif[:4]]
    (first,) = struct.unpack_from(f"{order}I", exif, 4)
    (count,) = struct.unpack_from(f"{order}H", exif, first)
    for entry in range(count):
        tag, kind, values, value = struct.unpack_from(f"{order}HHIH", exif, first + 2 + 12 * entry)
        if tag == _ORIENTATION_TAG:
            return value if (kind, values) == (_SHORT, 1) else None
    return UPRIGHT if len(metadata) == 1 else None  # XMP can have it too


def _of_png(read: _Read) -> Header | None:
    width, height, checksum = struct.unpack(">II5xI", read(16, 17))
    position = 33
    while True:
        length, kind, keyword = struct.unpack(">I4s4s", read(position, 12))
        if kind == b"IDAT":
            return (width, height, UPRIGHT) if checksum == zlib.crc32(read(12, 17)) else None
        if kind == b"eXIf" or keyword == b"exif" or not kind.isalpha():
            return None
        position += 12 + length
