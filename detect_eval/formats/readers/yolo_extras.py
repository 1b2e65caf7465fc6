"""What a YOLO row has after its shape: perhaps a score, and perhaps a tracker's id.

A shape has an even count of numbers. Every row has a score or none has, and so the count tells which rows have an id.
"""

from typing import NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.formats.parsing.rows import Rows


class Extras(NamedTuple):
    scored: bool
    has_id: Bools


def extras_of(rows: Rows, numbers: Floats, starts: Ints, keypoints: int, *, is_truth: bool) -> Extras:
    """From the numbers of all rows, where each row starts, and how many of a row's are keypoints."""
    counts = np.diff(starts) - keypoints
    is_odd = counts % 2 == 1
    # An id is written without a decimal point.
    is_whole = np.fromiter((cells[-1].isdecimal() for cells in rows.cells), bool, len(rows)) & (counts > 0)
    last = np.append(0, numbers)[starts[1:]]
    has_shape = counts >= 4 if counts.max(initial=0) >= 4 else np.ones(len(rows), bool)
    odd, even = has_shape & is_odd, has_shape & ~is_odd

    may_lack_scores = is_whole[odd].all()
    may_have_scores = counts.max(initial=0) != 4 and (is_whole & (last >= 1))[even].all()
    if not even.any():
        are_ids = odd.any() and may_lack_scores and (is_truth or last[odd].max() > 1) and _differ(rows, last, odd)
        scored = bool(odd.any() and not are_ids)
    elif may_have_scores and (not may_lack_scores or _end_in_ids(numbers, starts, counts, even, is_truth=is_truth)):
        scored = True
    # Ultralytics counts tracks from 1, and a lone 0 after an outline is the start of a number.
    elif may_lack_scores and (not odd.any() or last[odd].max() > 0 or counts.max() == 5):
        scored = False
    else:
        first = int(has_shape.argmax())
        unlike = (is_odd != is_odd[first]) & has_shape
        row = int((unlike & ~is_whole).argmax() if (unlike & ~is_whole).any() else unlike.argmax())
        parity, other = "an odd" if is_odd[row] else "an even", rows.convert.locate(first)
        rows.refuse(row, f"has {parity} count of numbers, unlike {other}, so one of them lacks one")

    has_id = is_odd != scored
    for row in np.flatnonzero(has_id & ~is_whole)[:1]:
        rows.refuse(row, "is too short")
    return Extras(scored, has_id)


def _differ(rows: Rows, last: Floats, chosen: Bools) -> bool:
    """Whether hardly any image has one of the numbers twice for a class, in different rows."""
    distinct = {(file, rows.lines[row].text): row for row, file in enumerate(rows.file.tolist()) if chosen[row]}
    return len({(file, rows.cells[row][0], last[row]) for (file, _), row in distinct.items()}) > 0.98 * len(distinct)


def _end_in_ids(numbers: Floats, starts: Ints, counts: Ints, chosen: Bools, *, is_truth: bool) -> bool:
    """Whether the whole numbers that end these rows cannot be coordinates. A 1 is also the image's lower edge."""
    ends = starts[1:][chosen]
    if numbers[ends - 1].max() > 1:
        return True
    if (counts[chosen] == 6).all():
        return bool((numbers[ends - 2] % 1).any() or not chosen.all())
    owners = ragged.owners(starts)
    places = np.arange(len(numbers)) - starts[owners]
    other_heights = numbers[chosen[owners] & (places % 2 == 1) & (places < counts[owners] - 2)]
    # An outline that ends on that edge mostly comes near it before.
    return not is_truth and bool(np.count_nonzero(other_heights >= 0.99) < len(ends) / 2)
