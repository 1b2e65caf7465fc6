"""Scans one stretch of a file into memory that is then used again for another."""

import numpy as np

from detect_eval.arrays import Bools, Bytes, Floats, Ints
from detect_eval.formats.scanning.schema import Schema
from detect_eval.kernels.scanner import values
from detect_eval.kernels.scanner.records import FACTS, FILLED, FIRST, scan_records
from detect_eval.kernels.scanner.syntax import PADDING
from detect_eval.kernels.scanner.values import Streams

# Shorter records stop a scan early, and the next one goes on from there.
_BYTES_FOR_A_ROW, _MOST_SHRINKING = 16, 8
_BYTES_FOR_A_TOKEN = 64


class Scanned:
    """The records of one schema in a text of up to ``size`` bytes, and the records within them."""

    def __init__(self, schema: Schema, size: int, record_bytes: int = 0) -> None:
        """``record_bytes`` is their usual length, if that is known. Room that is spread thinly costs whole pages."""
        self.schema, self._size = schema, size
        self._out = schema.cells_for(size // max(_BYTES_FOR_A_ROW, record_bytes // _MOST_SHRINKING) + 1)
        self._first, self._filled = self._out.fields.reshape(-1, FACTS).T[FIRST : FILLED + 1]
        tokens = 16 << (size // _BYTES_FOR_A_TOKEN // 16).bit_length()
        self.streams = Streams(
            counters=np.zeros(values.COUNTERS, np.int64),
            numbers=np.empty(size // 2 + 2),
            lengths=np.empty(size // 2 + 2, np.int64),
            characters=np.empty(size + PADDING, np.uint8),
            others=np.empty(2 * size + PADDING, np.uint8),
            tokens=np.empty(size + PADDING, np.uint8),
            token_starts=np.zeros(tokens + 1, np.int64),
            first_as_key=np.empty(tokens, np.int64),
            slots=np.zeros(2 * tokens, np.int64),
        )
        # By field: the records within it, and how many each row that has some has.
        self.nested: dict[int, tuple[Scanned, Ints]] = {}
        self._spare: dict[int, Scanned] = {}

    def count(self, counter: int) -> int:
        return int(self.streams.counters[counter])

    def cells(self, field: int) -> Floats:
        """A row for each record."""
        described, cells, first = self.schema.fields[field], self._out.cells, self._first[field]
        last = first + self.count(values.ROWS) * described.width
        cells[self._filled[field] : last] = described.blank
        return cells[first:last].reshape(-1, described.width)

    @property
    def has_others(self) -> Bools:
        return self._out.has_others[: self.count(values.ROWS)]

    @property
    def mentioned(self) -> list[int]:
        bits = self.count(values.MENTIONED)
        return [field for field in range(bits.bit_length()) if bits >> field & 1]

    def scan(self, text: Bytes, stretches: Ints, *, in_lines: bool) -> tuple[int, Ints]:
        """Where it left off, and how many records each stretch has. With a fault in a nested record, that is none."""
        if self.count(values.TOKENS):
            self.streams.slots[:] = 0
        self.streams.counters[:], self._filled[:], self.nested = 0, self._first, {}
        counts = np.zeros(len(stretches), np.int64)
        end = scan_records(text, stretches, int(in_lines), self._out, self.streams, counts)
        if not all(self._scan_within(text, field) for field in self.mentioned):
            self.streams.counters[values.HAS_STOPPED] = 1
            return int(stretches[0, 0]), 0 * counts
        return int(end), counts

    def _scan_within(self, text: Bytes, field: int) -> bool:
        schema = self.schema.fields[field].nested
        if schema is None:
            return True
        forms = self.cells(field)[:, values.FORM]
        starts = forms[forms > 0].astype(np.int64)
        if not len(starts):
            return True
        if field not in self._spare:
            self._spare[field] = Scanned(schema, self._size)
        stretches = (starts, starts + 1) if schema.is_single else (starts + 1, np.full_like(starts, len(text)))
        nested = self._spare[field]
        self.nested[field] = nested, nested.scan(text, np.stack(stretches, axis=1), in_lines=schema.is_single)[1]
        return not nested.count(values.HAS_STOPPED)
