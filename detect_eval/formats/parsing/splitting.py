"""Splits the texts of many files in one pass. Other cores do that while this one reads on."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from threading import Lock
from typing import Any, NamedTuple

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
_MOST_ROOM = 1 << 24
_TYPES: tuple[DTypeLike, ...] = (np.int64, np.int32, np.int64, np.float64, np.uint8)


class SplitFiles(NamedTuple):
    texts: list[str]
    has_commas: Bools
    at_commas: Bools  # whether it was split at them
    split: Split


def joined(texts: Sequence[str]) -> tuple[Bytes, Ints]:
    """As the kernels take them, and where each starts."""
    if len(texts) == 1:
        return (text := padded(texts[0])), np.array([0, len(text) - PADDING])
    whole = "\n".join([*texts, "\0" * PADDING])
    lengths = map(len, texts if whole.isascii() else map(encoded, texts))
    return np.frombuffer(encoded(whole), np.uint8), ragged.starts_of(np.fromiter(lengths, np.int64, len(texts)) + 1)


def padded(text: str) -> Bytes:
    """The same for one, which may be long and so is copied only once. The kernels may write to it."""
    whole = bytearray()
    for start in range(0, len(text), PIECE_LENGTH):
        whole += encoded(text[start : start + PIECE_LENGTH])
    whole += b"\n" + bytes(PADDING)
    return np.frombuffer(whole, np.uint8)


def split(texts: Iterable[str], most: int, at_commas: Bools | None = None) -> SplitFiles:
    """There are at ``most`` so many texts. Without ``at_commas``, commas separate unless they may be decimal ones."""

    def split_piece(piece: tuple[int, list[str]]) -> SplitFiles:
        first, own = piece
        return _split(own, None if at_commas is None else at_commas[first : first + len(own)])

    pieces = _pieces(texts)
    if len(first_two := list(islice(pieces, 2))) < 2:
        return split_piece(first_two[0] if first_two else (0, []))
    read: list[str] = []
    flags, file_ends, columns = np.empty((2, most), bool), np.empty(most, np.int64), list(map(Growing, _TYPES))

    def keep(piece: SplitFiles) -> None:
        files = slice(len(read), len(read) + len(piece.texts))
        read.extend(piece.texts)
        flags[:, files] = piece.has_commas, piece.at_commas
        file_ends[files] = columns[0].length + piece.split.file_ends
        parts: Sequence[NDArray[Any]] = piece.split[1:]
        for column, part in zip(columns, parts, strict=True):
            # One long file among short ones must not make room for thousands like it.
            most_growth = max(_MOST_ROOM / (column.length + len(part) + 1), 2)
            column.more(len(part), min(most / len(read), most_growth))[:] = part

    def split_and_keep(piece: tuple[int, list[str]]) -> None:
        """The copying too is taken off the thread that reads."""
        waiting[piece[0]] = split_piece(piece)
        with lock:
            while len(read) in waiting:
                keep(waiting.pop(len(read)))

    waiting, lock = dict[int, SplitFiles](), Lock()
    list(in_order(split_and_keep, chain(first_two, pieces)))
    count = len(read)
    return SplitFiles(
        read, flags[0, :count], flags[1, :count], Split(file_ends[:count], *map(Growing.finished, columns))
    )


def _pieces(texts: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    """Each with the place of its first text."""
    piece: list[str] = []
    first = length = 0
    for text in texts:
        piece.append(text)
        length += len(text)
        if length >= PIECE_LENGTH:
            yield first, piece
            first, length, piece = first + len(piece), 0, []
    if piece:
        yield first, piece


def _split(texts: list[str], at_commas: Bools | None) -> SplitFiles:
    (text, starts), has_commas = joined(texts), np.array(["," in text for text in texts], bool)
    if at_commas is None:
        at_commas = has_commas.copy()
        if has_commas.any():
            doubt_commas(text, starts, at_commas)
    cells, rows = len(text) // 2, np.count_nonzero(text <= ord("\r"))
    columns = (np.empty(length, kind) for length, kind in zip((rows, rows, rows, cells, cells), _TYPES, strict=True))
    room = Split(np.empty(len(texts), np.int64), *columns)
    cells, rows = split_rows(text, starts, at_commas, room), room.file_ends.max(initial=0)
    by_row = room.begins[:rows], room.numbers[:rows], room.counts[:rows]
    return SplitFiles(
        texts, has_commas, at_commas, Split(room.file_ends, *by_row, room.values[:cells], room.kinds[:cells])
    )
