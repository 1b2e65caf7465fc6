"""Decodes a mask image into one value a pixel, whatever its depth, palette or channels."""

import io
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Bools, Bytes
from detect_eval.errors import InputError
from detect_eval.formats.parsing.bitmaps import opened_image

if TYPE_CHECKING:
    from PIL.Image import Image

GREY, DEEP, PALETTE, COLOUR, FRACTIONS = "grey", "deep", "palette", "colour", "fractions"
HALF, WHITE = 127, 255
_PIXELS_AT_A_TIME = 1 << 22
_COLOUR_MARK = 1 << 24  # so that no colour has the value of an id


class Pixels(NamedTuple):
    values: NDArray[Any]  # greys, indices or packed colours; 0 is background
    levels: NDArray[Any]  # the brightest channel
    kind: str
    is_lossy: bool = False
    flaw: str | None = None  # what of the file is not in the values, and the cure


def pixels_of(data: bytes, where: str) -> Pixels:
    try:
        with opened_image(io.BytesIO(data), where) as file:
            flaw = _flaw(file)  # decoding forgets the depth
            return _decoded(file)._replace(is_lossy=file.format in ("JPEG", "MPO") or _is_lossy_webp(data), flaw=flaw)
    except OSError:
        raise InputError(f"{where}: the mask is no image that can be opened. Save it again as a PNG.") from None


def set_pixels(levels: NDArray[Any]) -> Bools:
    """Those above 127, or above 0 where none is higher."""
    is_set: Bools = levels > (HALF if levels.max(initial=0) > HALF else 0)
    return is_set


def packed(red: Any, green: Any, blue: Any) -> Any:
    return _COLOUR_MARK | red << 16 | green << 8 | blue


def channels_of(colours: NDArray[Any]) -> NDArray[Any]:
    return np.stack([colours >> shift & WHITE for shift in (16, 8, 0)], axis=-1)


def _is_lossy_webp(data: bytes) -> bool:
    return data[8:16] == b"WEBPVP8 "


def _flaw(file: "Image") -> str | None:
    if file.format != "MPO" and getattr(file, "is_animated", False):
        return "has several pages or frames, and only the first is read. Save each as a file of its own."
    if file.mode in ("RGB", "RGBA") and any(";16" in str(tile[3]) for tile in getattr(file, "tile", ())):
        return "has several channels of 16 bits, of which only the upper 8 are read. Save it with one channel."
    return None


def _decoded(file: "Image") -> Pixels:
    if file.mode in ("1", "L") and not file.has_transparency_data:
        return _plain(np.asarray(file.convert("L")), GREY)
    if file.mode == "F" or file.mode.startswith("I"):
        return _numbers(np.asarray(file))
    return (_indexed(file) if file.mode == "P" else None) or _coloured(file)


def _plain(values: NDArray[Any], kind: str) -> Pixels:
    return Pixels(values, values, kind)


def _numbers(values: NDArray[Any]) -> Pixels:
    """Floats are ids if they are whole, and else probabilities or greys. A negative id marks what is not labelled."""
    if values.dtype.kind != "f":
        return _plain(np.maximum(values, 0), DEEP)
    values = np.nan_to_num(values).clip(0, 1 << 30)
    whole = values.astype(np.int32)
    if (whole == values).all():
        return _plain(whole, DEEP)
    return _plain(np.rint(values * WHITE).astype(np.uint8) if values.max() <= 1 else whole, FRACTIONS)


def _indexed(file: "Image") -> Pixels | None:
    """None where the palette only saves space: it is all greys, or black has another index than 0."""
    indices, swatch = np.asarray(file), file.resize((WHITE + 1, 1))
    swatch.putdata(range(WHITE + 1))
    rgba = np.asarray(swatch.convert("RGBA"))[0]
    colours = rgba[:, :3] * (rgba[:, 3:] > 0)
    used, levels = np.flatnonzero(file.histogram()), colours.max(axis=1)
    are_distinct = len(np.unique(rgba[used], axis=0)) == len(used)
    are_greys = (colours[used] == colours[used, :1]).all()
    if are_distinct and (are_greys or (levels[0] and not levels[used].all())):
        return None
    return Pixels(indices, levels[indices], PALETTE)


def _coloured(file: "Image") -> Pixels:
    """What is transparent is background. One colour that is partly transparent is drawn in its alpha."""
    levels, alpha = np.empty((2, file.height, file.width), np.uint8)
    colours = None
    # A few rows at a time, or a large image would be in memory three times over.
    rows = _PIXELS_AT_A_TIME // file.width + 1
    for top in range(0, file.height, rows):
        strip = slice(top, min(top + rows, file.height))
        red, green, blue, alpha[strip] = _bands(file, strip)
        levels[strip] = np.maximum(np.maximum(red, green), blue) * (alpha[strip] > 0)
        if colours is None and not (((red == green) & (red == blue)) | (alpha[strip] == 0)).all():
            colours = np.zeros(levels.shape, np.int32)
            colours[:top] = packed(*[levels[:top].astype(np.int32)] * 3)
        if colours is not None:
            colours[strip] = packed(*(band.astype(np.int32) for band in (red, green, blue)))
    values = levels if colours is None else np.multiply(colours, levels > 0, out=colours)
    if alpha.min() < alpha.max() and np.ptp(values[alpha > 0]) == 0:
        return _plain(alpha, GREY)
    return Pixels(values, levels, GREY if colours is None else COLOUR)


def _bands(file: "Image", rows: slice) -> list[Bytes]:
    return list(map(np.asarray, file.crop((0, rows.start, file.width, rows.stop)).convert("RGBA").split()))
