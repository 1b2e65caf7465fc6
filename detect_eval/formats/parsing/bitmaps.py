"""Opens image files, and finds the set pixels of those that are masks."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools
from detect_eval.errors import InputError

if TYPE_CHECKING:
    from PIL.Image import Image

_HALF = 127


@contextmanager
def opened_image(file: Path | io.BytesIO) -> Iterator["Image"]:
    """Whatever Pillow raises on a damaged file, on opening or on decoding it, becomes an OSError."""
    from PIL import Image

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Pillow's remarks on odd metadata
            with Image.open(file) as image:
                yield image
    except (ValueError, SyntaxError, EOFError, Image.DecompressionBombError) as error:
        raise OSError from error


def levels_of(data: bytes, where: str) -> NDArray[Any]:
    """Each pixel's brightest channel. What is transparent is dark."""
    try:
        with opened_image(io.BytesIO(data)) as file:
            if file.mode in ("1", "L") and not file.has_transparency_data:
                return np.asarray(file.convert("L"))
            if file.mode == "F" or file.mode.startswith("I"):
                return np.asarray(file)
            red, green, blue, alpha = map(np.asarray, file.convert("RGBA").split())
    except OSError:
        raise InputError(f"{where}: the mask is no image that can be opened. Save it again as a PNG.") from None
    brightest: NDArray[Any] = np.maximum(np.maximum(red, green), blue)
    is_drawn_in_alpha = brightest.min() == brightest.max() and alpha.min() < alpha.max()
    return alpha if is_drawn_in_alpha else brightest * (alpha > 0)


def set_pixels(levels: NDArray[Any]) -> Bools:
    """Those above 127, or above 0 where none is higher."""
    is_set: Bools = levels > (_HALF if levels.max(initial=0) > _HALF else 0)
    return is_set
