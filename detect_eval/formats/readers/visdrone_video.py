"""VisDrone VID and MOT: one file a sequence, with a frame and a track's id before each row of VisDrone DET."""

import re
from collections.abc import Sequence

import numpy as np

from detect_eval.data.table import Table
from detect_eval.formats.frame_rows import FrameRows
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.bare_numbers import WIDEST, Fit, most, sample_of, widths_of
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.readers.visdrone import columns_of, end_as_visdrone
from detect_eval.formats.sequences import is_in_a_tree, start_with_frames

_LAYOUT = "A row is frame, id, left, top, width, height, score, class, truncation, occlusion."
_OWN_NAME = re.compile(r"uav\d{7}_\d{5}_v")


def fit(sources: Sequence[Source]) -> Fit:
    """MOT15 has ten numbers too, of which the last three are a place in the world, or the same in every row."""
    sample = sample_of(sources)
    fitting = (widths_of(sample) == WIDEST) & start_with_frames(sample) & end_as_visdrone(sample[:, 6:])
    if not most(fitting):
        return Fit.NONE
    flags, kinds, grades = sample[fitting, 6], sample[fitting, 7], sample[fitting, 8:]
    is_like_truth = np.isin(flags, (0, 1)).all() and (grades >= 0).all()
    if (is_like_truth and (grades != grades[0]).any()) or _OWN_NAME.search(sources[0].name):
        return Fit.NAMED
    is_filling = (kinds == grades[0, 0]).all() and (grades == grades[0, 0]).all()
    return Fit.LIKELY if is_like_truth and not (is_filling or is_in_a_tree(sources[0].path)) else Fit.POSSIBLE


def recognise(source: Source) -> bool:
    return bool(fit([source]))


def read(sources: Sequence[Source], reading: Reading) -> Table:
    frames = FrameRows(sources, reading, _LAYOUT, narrowest=WIDEST)
    numbers = frames.numbers
    _, frame = np.unique(numbers[:, 0], return_inverse=True)
    _, image = np.unique(frames.rows.file * len(numbers) + frame, return_inverse=True)
    columns = columns_of(frames.rows, numbers[:, 2:6], numbers[:, 6:], image, reading)
    return frames.table(columns.keep, is_truth=columns.is_truth, **columns.given)
