"""The back end whose groups of images are shards on a Dask cluster."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from detect_eval.arrays import Bools, Floats
from detect_eval.data import ragged
from detect_eval.data.merging import stacked
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.errors import LeftOutError, option
from detect_eval.evaluation.cluster.connection import Cluster, Remote
from detect_eval.evaluation.cluster.shards import Shard
from detect_eval.matching.chance import matched_ious, portable, shifts_for
from detect_eval.matching.groups import Column, Gives, Groups, Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.overlaps import OverlapFinder
from detect_eval.similarity.measure import Similarity

Value = TypeVar("Value")


class OnDask:
    def __init__(self, cluster: Cluster, shards: list[Shard], paired: Paired, similarity: Similarity[Any]) -> None:
        self._connected: Cluster | None = cluster
        self._kept: Sequence[Bools | None] = [None] * len(shards)  # of each shard's predictions, under a cut
        self._cuts: list[OnDask] = []
        self._shards, self._similarity, self._images = shards, similarity, len(paired.truth.images)
        of_image = ragged.owners(np.array([0, *(shard.stop for shard in shards)]))
        self._groups = Groups.of(paired, of_image, len(shards))

    def release(self) -> None:
        """Free the workers' memory. What has not been asked for by now cannot be had."""
        self._connected, self._shards, self._groups, self._kept = None, [], Groups({}), []
        for part in self._cuts:
            part.release()

    def above(self, kept: Bools) -> "OnDask":
        part = copy(self)
        part._cuts = []
        if self._connected is not None:
            part._groups, part._kept = self._groups.above(kept)
            self._cuts.append(part)
        return part

    def map(self, stage: str, function: Callable[..., Value], gives: Gives, *columns: Column) -> Value:
        parts = self._cluster.each(stage, self._started(function, columns))
        return cast("Value", self._groups.joined(list(parts), gives))

    def map_shifted(self, among: Bools, *, sized: bool) -> Floats:
        moved = self._started(partial(_portable, sized=sized), [(Rows.PREDICTIONS, among)])
        ious: list[Floats] = [np.empty(0)]
        match = partial(_by_chance, self._similarity.on_other_images())
        # One shift at a time, so that the cluster holds one more copy of the predictions and not eight.
        for number, shift in enumerate(shifts_for(self._images), start=1):
            shards = zip(self._shards, moved, strict=True)
            tasks = [self._cluster.run(match, own, *self._arriving(shard, shift, moved)) for shard, own in shards]
            ious += self._cluster.each(f"Matching against other images ({number})", tasks)
        return np.concatenate(ious)

    @property
    def _cluster(self) -> Cluster:
        if self._connected is None:
            raise LeftOutError(
                "This was not computed while the cluster held the shapes. Evaluate again, with its section in "
                f"{option('metrics')}, or with its threshold as {option('iou')}."
            )
        return self._connected

    def _started(self, function: Callable[..., Value], columns: Sequence[Column]) -> list[Remote[Value]]:
        cluster, started = self._cluster, []
        for place, shard in enumerate(self._shards):
            own = self._groups.own(place, columns)
            task = partial(_on_shard, function, self._similarity, self._kept[place], own)
            started.append(cluster.run(task, shard.paired))
        return started

    def _arriving(self, shard: Shard, shift: int, moved: list[Remote[Paired]]) -> list[Remote[Table]]:
        """The predictions that this shift sets on the shard's images."""
        images, count, pieces = self._images, shard.stop - shard.start, []
        for other, source in zip(self._shards, moved, strict=True):
            first = (other.start + shift - shard.start) % images
            if first < count or first + other.stop - other.start > images:
                pieces.append(self._cluster.run(partial(_shifted, first, images, count), source))
        return pieces


# These run on the workers. None keeps anything, so any can run again on another.


def _on_shard(
    function: Callable[..., Value], similarity: Similarity[Any], kept: Bools | None, columns: list[Any], paired: Paired
) -> Value:
    matcher = Matcher(paired, similarity)
    return function(matcher if kept is None else matcher.above(kept), *columns)


def _portable(matcher: Matcher, among: Bools, *, sized: bool) -> Paired:
    return portable(matcher.paired, among, sized=sized)


def _shifted(first: int, images: int, count: int, paired: Paired) -> Table:
    places = (np.arange(len(paired.truth.images)) + first) % images
    return paired.predictions.onto(np.where(places < count, places, -1))


def _by_chance(similarity: Similarity[Any], paired: Paired, *pieces: Table) -> Floats:
    predictions = replace(stacked(pieces, pieces[0]), images=paired.truth.images)
    return matched_ious(OverlapFinder(Paired(paired.truth, predictions), similarity), predictions.image)
