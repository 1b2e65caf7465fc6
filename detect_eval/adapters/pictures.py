"""An image's pixels, as any library holds them."""

from typing import Any

import numpy as np
from PIL import Image

from detect_eval.adapters.values import as_array, kind_of
from detect_eval.errors import InputError

_CHANNELS = (1, 3, 4)


def picture_of(given: Any) -> Image.Image:
    """Floats run from 0 to 1, and other numbers to 255. Values beyond, as a network gets them, are stretched to fit."""
    if isinstance(given, Image.Image):
        return given
    pixels = as_array(given)
    pixels = pixels[0] if pixels.ndim == 4 and len(pixels) == 1 else pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim == 3 and pixels.shape[2] not in _CHANNELS:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim != 3 or pixels.shape[2] not in _CHANNELS or pixels.dtype.kind not in "buif" or not pixels.size:
        raise InputError(
            f"The image is {kind_of(given)}. Give (H, W), (H, W, 3) or (3, H, W) pixels, or a Pillow image."
        )
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
        low, high = min(float(values.min()), 0), float(values.max())
        if low == 0 and high <= 255:
            high = 1 if pixels.dtype.kind in "bf" and high < 2 else 255
        pixels = np.clip((values - low) * (255 / ((high - low) or 1)), 0, 255).round().astype(np.uint8)
    return Image.fromarray(np.ascontiguousarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))
