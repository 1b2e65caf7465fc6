"""Scans a list of records, or JSON Lines, on several threads.

A thread cannot know whether its stretch of the file begins within a string. So it guesses where a record starts, and
its work counts only if the scan before it leaves off at that very byte.
"""

import re
from functools import partial

import numpy as np

from detect_eval import progress
from detect_eval.arrays import Bytes
from detect_eval.formats.scanning.columns import Columns
from detect_eval.formats.scanning.content import Content
from detect_eval.formats.scanning.pieces import Scanned
from detect_eval.formats.scanning.schema import Schema, Unscannable
from detect_eval.frozen import frozen
from detect_eval.kernels.runtime import thread_count
from detect_eval.kernels.scanner.syntax import PADDING
from detect_eval.kernels.scanner.values import HAS_ENDED
from detect_eval.kernels.threads import in_turns

PIECE_BYTES = 2 << 20
_LEAST_PIECES, _SMALL_PIECE = 24, 1 << 17
# A stretch is read this share beyond its end, for the sake of its last record.
_OVERRUN = 1 / 16
_LARGEST_RECORD = 8 << 20
# A thread looks for a record's start over so many times their mean length. It may be beyond the list, where none is.
_RECORDS_SEARCHED = 256
# The pieces are joined one at a time, which cannot keep up with more.
_MOST_THREADS = 8
_FIRST_KEY = re.compile(rb'\{\s*("[^"\\]*")')


class _Room:
    def __init__(self, schema: Schema, size: int, record_bytes: int = 0) -> None:
        self.size, self.text = size, np.empty(size + PADDING, np.uint8)
        self.scanned = Scanned(schema, size, record_bytes)


@frozen
class _Piece:
    room: _Room
    start: int
    end: int  # where it left off; its start, if it is of no use


class _Sequence:
    def __init__(self, content: Content, start: int, schema: Schema, *, in_lines: bool) -> None:
        self._content, self._start, self._schema, self._in_lines = content, start, schema, in_lines
        # A thread's room takes several times its piece, which a file of middling size would not repay.
        self._piece = min(PIECE_BYTES, max(content.size // _LEAST_PIECES, _SMALL_PIECE))
        self._size = int(min(self._piece, content.size - start) * (1 + _OVERRUN)) + 1
        self._free: list[_Room] = []
        # Nested objects seldom have the first key of the records.
        key = _FIRST_KEY.match(content.between(start, start + 256))
        before = rb"\n[ \t]*" if in_lines else rb"\}\s*,\s*"
        self._record_start = re.compile(before + rb"(\{)\s*" + (re.escape(key[1]) if key else b""))
        self.columns, self.position, self._has_ended = Columns(schema), start, False

    def scan(self, stage: str) -> None:
        size = self._content.size
        # Most lists of images end within the first stretch.
        self._free = [_Room(self._schema, min(self._size, self._piece // 8))]
        self._go_on_to(self._start + self._piece // 16)
        offsets = range(self.position, self.position if self._has_ended else size, self._piece)
        # Made here, as the allocator would keep what another thread had for that thread alone.
        threads = min(thread_count(), _MOST_THREADS, len(offsets))
        record_bytes = (self.position - self._start) // max(self.columns.length, 1)
        self._free = [_Room(self._schema, self._size, record_bytes) for _ in range(threads)]

        def join(piece: _Piece) -> bool:
            self._go_on_to(piece.start)
            if not self._has_ended and piece.start == self.position < piece.end:
                self._keep(piece)
            self._free.append(piece.room)
            progress.report(stage, self.position, size)
            return self._has_ended

        in_turns(partial(self._guessed, first=self.position), join, offsets, most_threads=threads)
        self._go_on_to(size + 1)

    def _room(self) -> _Room:
        try:
            return self._free.pop()
        except IndexError:
            return _Room(self._schema, self._size)

    def _guessed(self, offset: int, *, first: int) -> _Piece:
        room = self._room()
        text = self._content.padded(offset, offset + room.size, room.text)
        reach = _RECORDS_SEARCHED * (self.position - self._start) // max(self.columns.length, 1)
        guess = self._record_start.search(text.data, 0, min(reach, self._piece))
        if guess is None and offset != first:
            return _Piece(room, offset, offset)
        # It goes on to the first record that the next thread could find.
        following = self._record_start.search(text.data, self._piece)
        start = guess.start(1) if guess and offset != first else 0
        return self._scanned(room, text, offset, start, following.start(1) if following else self._piece)

    def _scanned(self, room: _Room, text: Bytes, offset: int, start: int, stop: int) -> _Piece:
        stretch = np.array([[start, min(stop, len(text) - PADDING)]], np.int64)
        return _Piece(room, offset + start, offset + room.scanned.scan(text, stretch, in_lines=self._in_lines)[0])

    def _go_on_to(self, stop: int) -> None:
        """On this thread, and with more room for a record that needs it."""
        while self.position < stop and not self._has_ended:
            usual = room = self._room()
            wanted = min(stop - self.position, self._piece)
            length = min(wanted + int(_OVERRUN * self._piece) + 1, room.size)
            while (piece := self._next(room, length, wanted)).end == self.position:
                if length > min(_LARGEST_RECORD, 64 * (self._content.size - self.position + PADDING)):
                    raise Unscannable
                length *= 4
                room = _Room(self._schema, length)
            self._keep(piece)
            self._free.append(usual)

    def _next(self, room: _Room, length: int, wanted: int) -> _Piece:
        text = self._content.padded(self.position, self.position + length, room.text)
        return self._scanned(room, text, self.position, 0, wanted)

    def _keep(self, piece: _Piece) -> None:
        scanned, size = piece.room.scanned, self._content.size
        self.position = piece.end
        self._has_ended = self.position == size if self._in_lines else bool(scanned.count(HAS_ENDED))
        self.columns.add(scanned, 1 if self._has_ended else (size - self._start) / (self.position - self._start))


def scan_sequence(content: Content, start: int, schema: Schema, stage: str, *, in_lines: bool) -> tuple[Columns, int]:
    """From the first record on. Also gives the position after the list."""
    sequence = _Sequence(content, start, schema, in_lines=in_lines)
    sequence.scan(stage)
    return sequence.columns, sequence.position
