"""Five numbers after a label are a box and a score, in either order. This says when the other order fits too."""

import numpy as np

from detect_eval.arrays import Floats
from detect_eval.data.table import Table
from detect_eval.data.values import Converter
from detect_eval.formats.options import Reading


def misplaced_score_warnings(table: Table, numbers: Floats, convert: Converter, reading: Reading) -> list[str]:
    place, like_yolo = table.layout.score_place, table.normalised and table.layout.box_format == "cxcywh"
    if place is None or not _fits_the_other_way(numbers, place, like_yolo=like_yolo):
        return []
    if place == "last" and not like_yolo:
        return []  # the user has named both the format and the box's
    if place == "last":
        other = f"second, as plain text has it. If so, give {reading.format_flag} text --box-format cxcywh"
    else:
        cure = f"give {reading.format_flag} yolo" if table.normalised else "move it to the second place"
        other = f"last, as YOLO writes it. If so, {cure}"
    return [
        f"{convert.locate(0)} and the rows after it were read with the score {place}, but they fit as well or better "
        f"with the score {other}."
    ]


def _fits_the_other_way(numbers: Floats, place: str, *, like_yolo: bool) -> bool:
    if not like_yolo:
        is_share, is_whole = (numbers >= 0) & (numbers <= 1), numbers % 1 == 0
        only_last_has_fractions = is_whole[:, :-1].all() and not is_whole[:, -1].all()
        return bool(not is_share[:, 0].all() and (is_share[:, -1].all() or only_last_has_fractions))

    def inside(boxes: Floats) -> int:
        return int(np.count_nonzero((np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 <= 0.51).all(axis=1)))

    with_it_last, with_it_second = inside(numbers[:, :4]), inside(numbers[:, 1:5])
    return with_it_second >= with_it_last if place == "last" else with_it_last >= with_it_second
