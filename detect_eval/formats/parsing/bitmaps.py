"""Opens image files, within a limit on their size."""

import io
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from detect_eval.data.capacity import PIXELS
from detect_eval.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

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
