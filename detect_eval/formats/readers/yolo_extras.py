"""What a YOLO row may have after its box, and what would pass for an outline or a score: keypoints, a tracker's id."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from detect_eval.arrays import Floats, Ints
from detect_eval.formats.parsing.source import Source

_STATED_SHAPE = re.compile(r"^kpt_shape\s*:\s*\[?[\s-]*(\d{1,9})[\s,-]+([23])", re.MULTILINE)
_FEWEST_KEYPOINTS = 3


@dataclass(frozen=True)
class Extras:
    keypoints: int  # how many numbers of each row
    has_track_ids: bool
    may_have_keypoints: bool  # although none are left out


def extras_of(numbers: Floats, starts: Ints, last_cells: Sequence[str], settings: Sequence[Source]) -> Extras:
    """From the numbers of all rows, where each row starts, its last cell as written, and files such as data.yaml."""
    counts = np.diff(starts)
    if not len(counts):
        return Extras(0, False, False)
    # Only rows of one length can have keypoints.
    grid = numbers.reshape(len(counts), -1) if (counts == counts[0]).all() else np.empty((1, 0))
    has_track_ids = not _has_visibilities(grid) and _end_in_track_ids(numbers, starts, last_cells)
    grid = grid[:, : grid.shape[1] - has_track_ids]
    keypoints = _keypoint_numbers(grid, settings)
    return Extras(keypoints, has_track_ids, not keypoints and _may_be_poses(grid))


def _end_in_track_ids(numbers: Floats, starts: Ints, last_cells: Sequence[str]) -> bool:
    """Whole numbers from 1 that cannot all be scores or coordinates."""
    counts, ends = np.diff(starts), starts[1:]
    if counts.min() < 5 or not all(cell.isdecimal() and cell.strip("0") for cell in last_cells):
        return False
    return bool(numbers[ends - 1].max() > 1 or ((counts == 6).all() and (numbers[ends - 2] % 1).any()))


def _has_visibilities(grid: Floats) -> bool:
    """Whether every third number after the box is a keypoint's 0, 1 or 2."""
    flags = grid[:, 6::3]
    if (grid.shape[1] - 4) % 3 == 2 or not np.isin(flags, (0, 1, 2)).all():
        return False
    return bool((flags == 2).any() or flags.shape[1] >= 5)


def _keypoint_numbers(grid: Floats, settings: Sequence[Source]) -> int:
    for stated in filter(None, (_STATED_SHAPE.search(file.text) for file in settings)):
        count = int(stated[1]) * int(stated[2])
        if grid.shape[1] - count in (4, 5):
            return count
    return (grid.shape[1] - 4) // 3 * 3 if _has_visibilities(grid) else 0


def _may_be_poses(grid: Floats) -> bool:
    """Whether nearly every row starts with a box that its other points lie in, and fill."""
    for step in (2, 3):
        points, rest = divmod(grid.shape[1] - 4, step)
        if points >= _FEWEST_KEYPOINTS and rest < 2:
            places = grid[:, 4 : 4 + points * step].reshape(len(grid), points, step)[:, :, :2]
            centre, size = grid[:, :2], grid[:, 2:4]
            inside = (np.abs(places - centre[:, None]) <= 0.6 * size[:, None]).all(axis=2) | (places == 0).all(axis=2)
            fills = (np.ptp(places, axis=1) >= 0.5 * size).any(axis=1)
            # A fine outline starts with two points that are close together, and a centre and a size seldom are.
            differ = np.abs(centre - size).max(axis=1) > 0.02
            if np.mean((inside.mean(axis=1) >= 0.9) & fills & differ) >= 0.8:
                return True
    return False
