"""The time that the detector took for each image, which is an attribute of the predictions' images."""

import math

import numpy as np

from detect_eval.arrays import Floats, no_numbers
from detect_eval.data.table import Table
from detect_eval.errors import quote

SECONDS = "seconds"


def seconds_of(predictions: Table) -> tuple[Floats, tuple[str, ...]]:
    """NaN where an image has none. With a doubt about any value that is no time, for then none of them may be one."""
    images = predictions.images
    if SECONDS not in images.attributes:
        return no_numbers(len(images)), ()
    values = images.attributes[SECONDS].tolist()
    seconds = np.fromiter(map(_as_seconds, values), np.float64, len(values))
    for image in np.flatnonzero((seconds < 0) | np.isinf(seconds))[:1]:
        doubt = (
            f"{predictions.source}, image {quote(images.refs[image].text)}: {SECONDS} is {quote(values[image])}. Give "
            "the detector's time for the image as a number of 0 or more, or give this attribute another name."
        )
        return no_numbers(len(images)), (doubt,)
    return seconds, ()


def _as_seconds(value: object) -> float:
    """Negative for what is no number."""
    if value is None or value == "":
        return math.nan
    try:
        return float(str(value))
    except ValueError:
        return -1
