"""Splits the texts of many files in one pass, on all cores."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from detect_eval.arrays import Bools, Bytes, Growing, Ints
from detect_eval.data import ragged
from detect_eval.formats.parsing.words import encoded
from detect_eval.kernels.scanner.syntax import PADDING
from detect_eval.kernels.text.rows import Split, doubt_commas, split_rows
from detect_eval.kernels.threads import in_order

# A piece and what is made of it stay in the processor's cache, and the next piece uses the same memory.
PIECE_LENGTH = 1 << 19
_TYPES: tuple[DTypeLike, ...] = (np.int64, np.int32, np.int64, np.float64, np.uint8)


def joined(texts: Sequence[str]) -> tuple[Bytes, Ints]:
    """As the kernels take them, and where each starts."""
    whole = "\n".join([*texts, "\0" * PADDING])
    lengths = map(len, texts if whole.isascii() else map(encoded, texts))
    return np.frombuffer(encoded(whole), np.uint8), ragged.starts_of(np.fromiter(lengths, np.int64, len(texts)) + 1)


def split(texts: Sequence[str], at_commas: Bools, *, may_doubt: bool) -> Split:
    """With ``may_doubt``, a file whose commas may be decimal ones loses its ``at_commas``."""

    def split_piece(files: slice) -> Split:
        return _split(texts[files], at_commas[files], may_doubt=may_doubt)

    starts = ragged.starts_of(np.fromiter(map(len, texts), np.int64, len(texts)) + 1)
    if len(texts) < 2 or starts[-1] <= PIECE_LENGTH:
        return split_piece(slice(None))
    cuts = sorted({*np.searchsorted(starts, range(0, starts[-1], PIECE_LENGTH)).tolist(), len(texts)})
    pieces = [slice(*ends) for ends in pairwise(cuts)]
    file_ends, columns = np.empty(len(texts), np.int64), list(map(Growing, _TYPES))
    for files, piece in zip(pieces, in_order(split_piece, pieces), strict=True):
        file_ends[files] = columns[0].length + piece.file_ends
        parts: Sequence[NDArray[Any]] = piece[1:]
        for column, part in zip(columns, parts, strict=True):
            column.more(len(part), starts[-1] / starts[files.stop])[:] = part
    return Split(file_ends, *map(Growing.finished, columns))


def _split(texts: Sequence[str], at_commas: Bools, *, may_doubt: bool) -> Split:
    text, starts = joined(texts)
    if may_doubt and at_commas.any():
        doubt_commas(text, starts, at_commas)
    cells, rows = len(text) // 2, np.count_nonzero(text <= ord("\r"))
    columns = (np.empty(length, kind) for length, kind in zip((rows, rows, rows, cells, cells), _TYPES, strict=True))
    room = Split(np.empty(len(texts), np.int64), *columns)
    cells, rows = split_rows(text, starts, at_commas, room), room.file_ends.max(initial=0)
    by_row = room.begins[:rows], room.numbers[:rows], room.counts[:rows]
    return Split(room.file_ends, *by_row, room.values[:cells], room.kinds[:cells])
