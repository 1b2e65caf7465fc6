"""Opens image files, and finds the set pixels of those that are masks."""

import io
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Bytes
from detect_eval.data.capacity import PIXELS
from detect_eval.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

_HALF = 127
_PIXELS_AT_A_TIME = 1 << 22
# Pillow goes by the content, not the name, and would hand PostScript to Ghostscript to run.
_PLAIN_FORMATS = {
    "AVIF",
    "BMP",
    "DIB",
    "GIF",
    "HEIF",
    "JPEG",
    "JPEG2000",
    "JXL",
    "MPO",
    "PNG",
    "PPM",
    "TGA",
    "TIFF",
    "WEBP",
}
_PILLOWS_LIMIT = threading.Lock()


@contextmanager
def opened_image(file: Path | io.BytesIO, where: str, *, to_decode: bool = True) -> Iterator["Image"]:
    """Whatever Pillow raises on a damaged file, on opening or on decoding it, becomes an OSError."""
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's remarks on odd metadata
            with ExitStack() as stack:
                try:
                    image = stack.enter_context(Image.open(file))
                except Image.DecompressionBombError:
                    stack.enter_context(_without_pillows_limit())
                    image = stack.enter_context(Image.open(file))
                if image.format not in _PLAIN_FORMATS:
                    raise ValueError
                if to_decode:
                    check_pixels(*image.size, f"{where}: the image")
                yield image
    except InputError:
        raise
    except (
        ValueError,
        SyntaxError,
        EOFError,
        IndexError,
        RuntimeError,
        struct.error,
        Image.DecompressionBombError,
    ) as error:
        raise OSError from error


@contextmanager
def _without_pillows_limit() -> Iterator[None]:
    """Ours takes its place, which can be raised, and which lets the size of any image be read."""
    from PIL import Image

    with _PILLOWS_LIMIT:
        theirs, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = theirs


def check_pixels(width: float, height: float, what: str) -> None:
    if width * height > PIXELS.most:
        raise PIXELS.refusal(f"{what} is {width:.0f}x{height:.0f}, too large to decode")


def levels_of(data: bytes, where: str) -> NDArray[Any]:
    """Each pixel's brightest channel. What is transparent is dark."""
    try:
        with opened_image(io.BytesIO(data), where) as file:
            if file.mode in ("1", "L") and not file.has_transparency_data:
                return np.asarray(file.convert("L"))
            if file.mode == "F" or file.mode.startswith("I"):
                return np.asarray(file)
            brightest, alpha = _brightest_and_alpha(file)
    except OSError:
        raise InputError(f"{where}: the mask is no image that can be opened. Save it again as a PNG.") from None
    is_drawn_in_alpha = brightest.min() == brightest.max() and alpha.min() < alpha.max()
    return alpha if is_drawn_in_alpha else brightest * (alpha > 0)


def _brightest_and_alpha(file: "Image") -> tuple[Bytes, Bytes]:
    """A few rows at a time, or a large image would be in memory three times over."""
    (width, height), rows = file.size, _PIXELS_AT_A_TIME // file.width + 1
    brightest, alpha = np.empty((2, height, width), np.uint8)
    for top in range(0, height, rows):
        strip = file.crop((0, top, width, min(top + rows, height))).convert("RGBA")
        red, green, blue, alpha[top : top + rows] = map(np.asarray, strip.split())
        brightest[top : top + rows] = np.maximum(np.maximum(red, green), blue)
    return brightest, alpha


def set_pixels(levels: NDArray[Any]) -> Bools:
    """Those above 127, or above 0 where none is higher."""
    is_set: Bools = levels > (_HALF if levels.max(initial=0) > _HALF else 0)
    return is_set
