"""The Levenshtein distance between texts."""

from typing import NamedTuple

from detect_eval.arrays import Ints, Places
from detect_eval.kernels.boxes import Pairs
from detect_eval.kernels.runtime import Kernel


class Texts(NamedTuple):
    characters: Places  # code points, end to end
    starts: Ints


def _distance(texts: Texts, a: int, b: int, most: int, row: Ints) -> int:
    """Any number above ``most`` stands for all those."""
    first, length = texts.starts[b], texts.starts[b + 1] - texts.starts[b]
    for column in range(length + 1):
        row[column] = column
    for place in range(texts.starts[a], texts.starts[a + 1]):
        diagonal = row[0]
        least = row[0] = diagonal + 1
        for column in range(1, length + 1):
            replaced = diagonal + (texts.characters[place] != texts.characters[first + column - 1])
            diagonal = row[column]
            row[column] = min(replaced, diagonal + 1, row[column - 1] + 1)
            least = min(least, row[column])
        if least > most:
            return int(least)
    return int(row[length])


@Kernel
def count_edits(texts: Texts, pairs: Pairs, row: Ints, edits: Ints) -> None:
    """``edits`` comes with the most that matter for each pair. ``row`` is longer than any text."""
    for pair in range(len(edits)):
        edits[pair] = _distance(texts, pairs.a[pair], pairs.b[pair], edits[pair], row)
