"""Joins the scanned stretches of a file into whole columns."""

import json
from collections import defaultdict
from typing import Any

import numpy as np

from detect_eval.arrays import Floats, Growing, Ints
from detect_eval.formats.scanning.pieces import Scanned
from detect_eval.formats.scanning.schema import Schema
from detect_eval.kernels.scanner import records as kinds
from detect_eval.kernels.scanner import values
from detect_eval.kernels.scanner.values import NO_TOKEN


class Columns:
    def __init__(self, schema: Schema) -> None:
        self.schema, self.length = schema, 0
        self.cells: dict[int, Growing] = {}  # by field, of those that are mentioned
        self.numbers, self.lengths, self.characters = Growing(np.float64), Growing(np.int64), Growing(np.uint8)
        self.tokens: list[Any] = []  # distinct within a stretch, though not between them
        self.other_keys: dict[str, None] = {}
        self.others: list[tuple[Ints, str]] = []  # rows, and an object with the other members of each
        self.nested: dict[int, Columns] = {}
        self.nested_counts: dict[int, list[Ints]] = defaultdict(list)

    def add(self, piece: Scanned, growth: float) -> None:
        first_token = len(self.tokens)
        for field in sorted({*piece.mentioned, *self.cells}):
            self._add_cells(field, piece.cells(field), first_token, growth)
        self._add_streams(piece, growth)
        self._add_others(piece)
        for field, (nested, counts) in piece.nested.items():
            self.nested.setdefault(field, Columns(nested.schema)).add(nested, growth)
            self.nested_counts[field].append(counts)
        self.length += piece.count(values.ROWS)

    def _add_cells(self, field: int, cells: Floats, first_token: int, growth: float) -> None:
        kind, blank = self.schema.fields[field].kind, self.schema.fields[field].blank
        if kind == kinds.UNUSED:
            return
        if field not in self.cells:
            self.cells[field] = Growing(np.int64 if kind in (kinds.TOKEN, kinds.LIST) else np.float64, cells.shape[1])
            self.cells[field].more(self.length, growth)[:] = blank
        added = self.cells[field].more(len(cells), growth)
        added[:] = cells
        if kind == kinds.TOKEN and first_token:
            np.subtract(added, first_token, out=added, where=added < NO_TOKEN)

    def _add_streams(self, piece: Scanned, growth: float) -> None:
        """A record that was cut off may have left more in them than the rows account for."""
        for field in piece.mentioned:
            if self.schema.fields[field].kind != kinds.LIST:
                continue
            size, inner, form = piece.cells(field).T
            for column, stream, total in (
                (self.numbers, piece.streams.numbers, size[form == values.OF_NUMBERS].sum()),
                (self.lengths, piece.streams.lengths, inner.sum()),
                (self.characters, piece.streams.characters, size[form == values.OF_CHARACTERS].sum()),
            ):
                column.more(int(total), growth)[:] = stream[: int(total)]

    def _add_others(self, piece: Scanned) -> None:
        streams, count = piece.streams, piece.count(values.TOKENS)
        if count:
            tokens = json.loads(f"[{streams.tokens[: streams.token_starts[count] - 1].tobytes().decode()}]")
            keys = np.flatnonzero(streams.first_as_key[:count]).tolist()
            self.other_keys |= dict.fromkeys(tokens[key] for key in sorted(keys, key=streams.first_as_key.item))
            self.tokens += tokens
        if length := piece.count(values.OTHERS):
            rows = self.length + np.flatnonzero(piece.has_others)
            self.others.append((rows, streams.others[: length - 1].tobytes().decode()))
