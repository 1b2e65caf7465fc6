"""The back end whose groups of images are shards on a Dask cluster."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise, product
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data import ragged
from detect_eval.data.merging import stacked
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.data.table import NO_IMAGES, Table
from detect_eval.errors import LeftOutError, option
from detect_eval.evaluation.cluster.connection import Cluster, Remote
from detect_eval.evaluation.cluster.held import Held
from detect_eval.evaluation.cluster.shards import Shard
from detect_eval.matching.chance import matched_ious, portable, shifts_for
from detect_eval.matching.groups import Column, Gives, Groups, Rows
from detect_eval.matching.overlaps import OverlapFinder
from detect_eval.similarity.measure import Similarity

Value = TypeVar("Value")


class OnDask:
    def __init__(self, cluster: Cluster, shards: list[Shard], paired: Paired, similarity: Similarity[Any]) -> None:
        self._connected: Cluster | None = cluster
        self._cuts: list[OnDask] = []
        self._shards, self._similarity, self._images = shards, similarity, len(paired.truth.images)
        of_image = ragged.owners(np.array([0, *(shard.stop for shard in shards)]))
        self._groups = Groups.of(paired, of_image, len(shards))

    def release(self) -> None:
        """Free the workers' memory. What has not been asked for by now cannot be had."""
        self._connected, self._shards, self._groups = None, [], Groups({})
        for part in self._cuts:
            part.release()

    def above(self, kept: Bools) -> "OnDask":
        part = copy(self)
        part._cuts = []
        if self._connected is not None:
            part._groups, own = self._groups.above(kept)
            part._shards = [
                replace(shard, held=self._connected.run(partial(Held.above, kept=its), shard.held))
                for shard, its in zip(self._shards, own, strict=True)
            ]
            self._cuts.append(part)
        return part

    def map(self, stage: str, function: Callable[..., Value], gives: Gives, *columns: Column) -> Value:
        return self._on_each(Held.map, stage, function, gives, columns)

    def map_sequences(self, stage: str, function: Callable[..., Value], gives: Gives, *columns: Column) -> Value:
        return self._on_each(Held.map_sequences, stage, function, gives, columns)

    def _on_each(
        self,
        way: Callable[..., Any],
        stage: str,
        function: Callable[..., Value],
        gives: Gives,
        columns: Sequence[Column],
    ) -> Value:
        cluster, kinds, started = self._cluster, [rows for rows, _ in columns], []
        for place, shard in enumerate(self._shards):
            own = list(zip(kinds, self._groups.own(place, columns), strict=True))
            started.append(cluster.run(partial(way, function=function, gives=gives, columns=own), shard.held))
        return cast("Value", self._groups.joined(list(cluster.each(stage, started)), gives))

    def map_shifted(self, among: Bools, *, sized: bool) -> Floats:
        cluster, similarity = self._cluster, self._similarity.on_other_images()
        chosen = (among[rows] for rows in self._groups.rows[Rows.PREDICTIONS])
        both = [
            cluster.run(partial(_portable, own, sized), shard.held)
            for own, shard in zip(chosen, self._shards, strict=True)
        ]
        staying, moving = ([cluster.run(itemgetter(side), own) for own in both] for side in (0, 1))

        def start(shift: int) -> list[Remote[Floats]]:
            started = []
            for shard, truth in zip(self._shards, staying, strict=True):
                sources, stretches = self._arriving(shard, shift)
                match = partial(_by_chance, similarity, stretches)
                started.append(cluster.run(match, truth, *map(moving.__getitem__, sources), can_wait=True))
            return started

        # Only one shift ahead, or each worker would fetch the predictions for all eight at once.
        ious, shifts = [np.empty(0)], map(start, shifts_for(self._images))
        for number, (tasks, _) in enumerate(pairwise(chain(shifts, [[]])), start=1):
            ious += cluster.each(f"Matching against other images ({number})", tasks)
        return np.concatenate(ious)

    @property
    def _cluster(self) -> Cluster:
        if self._connected is None:
            raise LeftOutError(
                "This was not computed while the cluster held the shapes. Evaluate again, with its section in "
                f"{option('metrics')}, or with its threshold as {option('iou')}."
            )
        return self._connected

    def _arriving(self, shard: Shard, shift: int) -> tuple[list[int], list["_Stretch"]]:
        """The shards whose predictions this shift sets on the shard's images, and from which images of each."""
        sources, stretches = [], []
        for (source, other), turn in product(enumerate(self._shards), (0, self._images)):
            offset = other.start + shift - turn - shard.start
            first, last = max(-offset, 0), min(shard.stop - shard.start - offset, other.stop - other.start)
            if first < last:
                sources.append(source)
                stretches.append(_Stretch(first, last, offset))
        return sources, stretches


class _Stretch(NamedTuple):
    first: int
    last: int
    offset: int  # from an image's number in its own shard to that in the other


# These run on the workers, and any can run again on another.


def _portable(among: Bools, sized: bool, held: Held) -> tuple[Table, Table]:
    """The predictions come by image, and without the images' names."""
    paired = portable(held.paired, among, sized=sized)
    by_image = grouped(paired.predictions.image, len(paired.truth.images)).order
    return paired.truth, replace(paired.predictions.take(by_image), images=NO_IMAGES, taken_from=None)


def _by_chance(similarity: Similarity[Any], stretches: list[_Stretch], truth: Table, *sources: Table) -> Floats:
    pieces = []
    for (first, last, offset), source in zip(stretches, sources, strict=True):
        piece = source.take(np.arange(*source.image.searchsorted([first, last])))
        pieces.append(replace(piece, image=piece.image + offset))
    predictions = replace(stacked(pieces, pieces[0]), images=truth.images)
    return matched_ious(OverlapFinder(Paired(truth, predictions), similarity), predictions.image)
