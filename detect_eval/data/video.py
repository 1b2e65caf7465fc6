"""Images as the frames of sequences."""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.table import Images

UNNAMED = "video"  # the one sequence of frames that name none


class Video(NamedTuple):
    names: list[str]  # of the sequences, in order
    sequence: Ints  # each image's, into those
    frame: Ints  # its number there, as the file has it
    moment: Ints  # and its place among all images, by sequence and frame

    @property
    def in_time(self) -> Ints:
        """The image at each moment."""
        return np.argsort(self.moment)


def video_of(images: Images) -> Video | None:
    """None unless every image is a frame."""
    if images.frames is None or None in images.frames.tolist():
        return None
    own = [name or UNNAMED for name in images.sequence_names]
    places = {name: place for place, name in enumerate(sorted(set(own)))}
    sequence, frame = np.fromiter(map(places.__getitem__, own), np.int64, len(own)), images.frames.astype(np.int64)
    return Video(list(places), sequence, frame, np.argsort(np.lexsort((frame, sequence))))
