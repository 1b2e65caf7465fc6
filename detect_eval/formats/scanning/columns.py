"""Joins the scanned stretches of a file into whole columns."""

import json
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detect_eval.arrays import Floats, Growing, Ints
from detect_eval.formats.scanning.pieces import Scanned
from detect_eval.formats.scanning.schema import Schema, Unscannable
from detect_eval.kernels.scanner import records as kinds
from detect_eval.kernels.scanner import values
from detect_eval.kernels.scanner.values import NO_TOKEN


def no_streams() -> tuple[Growing, Growing, Growing]:
    """For the numbers, the lengths of the inner lists, and the characters of a field."""
    return Growing(np.float64), Growing(np.int64), Growing(np.uint8)


class Columns:
    def __init__(self, schema: Schema) -> None:
        self.schema, self.length = schema, 0
        self.cells: dict[int, Growing] = {}  # by field, of those that are mentioned
        self.streams: dict[int, tuple[Growing, Growing, Growing]] = defaultdict(no_streams)  # by field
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
        cells = cells[:, : values.START] if kind == kinds.LIST else cells
        if field not in self.cells:
            self.cells[field] = Growing(np.int64 if kind in (kinds.TOKEN, kinds.LIST) else np.float64, cells.shape[1])
            self.cells[field].more(self.length, growth)[:] = blank
        added = self.cells[field].more(len(cells), growth)
        added[:] = cells
        if kind == kinds.TOKEN and first_token:
            np.subtract(added, first_token, out=added, where=added < NO_TOKEN)

    def _add_streams(self, piece: Scanned, growth: float) -> None:
        """A record that was cut off may have left more in them than the rows account for."""
        streams: list[NDArray[Any]] = [piece.streams.numbers, piece.streams.lengths, piece.streams.characters]
        cells = {own: piece.cells(own).T for own in piece.mentioned if self.schema.fields[own].kind == kinds.LIST}
        totals = {
            field: (size[form == values.OF_NUMBERS].sum(), inner.sum(), size[form == values.OF_CHARACTERS].sum())
            for field, (size, inner, form, _) in cells.items()
        }
        numbered, *others = (sum(map(bool, column)) for column in zip(*totals.values(), (0, 0, 0), strict=True))
        if max(others) > 1:  # only numbers say where they start
            raise Unscannable
        for field, (size, _, form, start) in cells.items():
            for stream, column, total in zip(streams, self.streams[field], totals[field], strict=True):
                added = column.more(int(total), growth)
                if numbered > 1 and stream is piece.streams.numbers:
                    kinds.copy_lists(stream, start[form == values.OF_NUMBERS], size[form == values.OF_NUMBERS], added)
                else:
                    added[:] = stream[: len(added)]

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
