"""The rings of many polygons, as columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints, all_zero
from detect_eval.data import ragged
from detect_eval.frozen import frozen


@frozen
class Outlines:
    """For each record, any number of rings. A hole belongs to the last ring before it that is none."""

    vertices: Floats
    ring_starts: Ints  # into the vertices
    is_hole: Bools
    record_starts: Ints  # into the rings

    @staticmethod
    def none(count: int) -> "Outlines":
        return Outlines(np.empty((0, 2)), np.zeros(1, np.int64), np.empty(0, bool), all_zero(count + 1))

    @staticmethod
    def from_polygons(polygons: Floats) -> "Outlines":
        """From (N, K, 2) vertices."""
        count, length, _ = polygons.shape
        records = np.arange(count + 1)
        return Outlines(np.ascontiguousarray(polygons).reshape(-1, 2), records * length, np.zeros(count, bool), records)

    @staticmethod
    def from_parts(rings: Sequence[Floats]) -> "Outlines":
        """One record, without holes."""
        starts = ragged.starts_of(list(map(len, rings)))
        return Outlines(np.concatenate(rings), starts, np.zeros(len(rings), bool), np.array([0, len(rings)]))

    @staticmethod
    def concatenate(parts: Sequence["Outlines"]) -> "Outlines":
        if not any(len(part.is_hole) for part in parts):
            return Outlines.none(sum(len(part.record_starts) - 1 for part in parts))
        return Outlines(
            np.concatenate([part.vertices for part in parts]),
            ragged.concatenate([part.ring_starts for part in parts]),
            np.concatenate([part.is_hole for part in parts]),
            ragged.concatenate([part.record_starts for part in parts]),
        )

    @property
    def ring_counts(self) -> Ints:
        return np.diff(self.record_starts)

    @property
    def vertex_starts(self) -> Ints:
        """Where each record's vertices start."""
        return self.ring_starts[self.record_starts]

    def take(self, rows: Ints) -> "Outlines":
        if not len(self.is_hole):
            return Outlines.none(len(rows))
        record_starts, rings = ragged.take(self.record_starts, rows)
        ring_starts, vertices = ragged.take(self.ring_starts, rings)
        return Outlines(self.vertices.take(vertices, axis=0), ring_starts, self.is_hole[rings], record_starts)

    def only(self, keep: Bools) -> "Outlines":
        """The same records, with the rings of the others removed."""
        kept = self.take(np.flatnonzero(keep))
        return replace(kept, record_starts=ragged.starts_of(self.ring_counts * keep))

    def replacing(self, rows: Ints, others: Sequence["Outlines"]) -> "Outlines":
        """With the records of the others in the chosen rows."""
        return Outlines.concatenate([self, *others]).take(ragged.replacing(len(self.record_starts) - 1, rows))

    def following(self) -> Ints:
        """For each vertex, the next one of its ring."""
        following = np.arange(1, len(self.vertices) + 1)
        following[self.ring_starts[1:] - 1] = self.ring_starts[:-1]
        return following

    def rings(self, row: int) -> list[Floats]:
        rings = range(self.record_starts[row], self.record_starts[row + 1])
        return [self.vertices[self.ring_starts[ring] : self.ring_starts[ring + 1]] for ring in rings]
