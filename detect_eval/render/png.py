"""Writes a picture with our mark."""

import struct
import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from detect_eval.formats.overwriting import OutputFile
from detect_eval.formats.own_outputs import SOFTWARE, mark_of_name
from detect_eval.kernels.threads import for_each

if TYPE_CHECKING:
    from PIL.Image import Image

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_BITS, _RGB, _UP = 8, 2, 2  # the filter that takes from each row the one above it


def write_pictures(pictures: Sequence[tuple[OutputFile, "Image"]]) -> None:
    """They are compressed on several threads, and then written in turn."""
    for (file, _), data in zip(pictures, for_each(lambda own: png_for(*own), pictures), strict=True):
        file.write(data)


def png_for(file: OutputFile, picture: "Image") -> bytes:
    """Pillow tries every filter on every row, which takes three times as long and saves little."""
    pixels = np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB")).reshape(picture.height, -1)
    rows = np.empty((picture.height, 1 + pixels.shape[1]), np.uint8)
    rows[:, 0], rows[0, 1:] = _UP, pixels[0]
    np.subtract(pixels[1:], pixels[:-1], out=rows[1:, 1:])
    chunks = (
        b"IHDR" + struct.pack(">IIBBxxx", *picture.size, _BITS, _RGB),
        f"tEXtSoftware\0{SOFTWARE}".encode(),
        f"tEXtComment\0{mark_of_name(file.path)}".encode(),
        b"IDAT" + zlib.compress(rows.data, 1),
        b"IEND",
    )
    return _SIGNATURE + b"".join(
        (len(own) - 4).to_bytes(4, "big") + own + zlib.crc32(own).to_bytes(4, "big") for own in chunks
    )
