"""Matching on a cluster. Each shard answers with outcomes, which the client puts in the order of the tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from detect_eval.analysis.bias import offsets
from detect_eval.analysis.causes import Diagnosis, diagnose
from detect_eval.analysis.examiner import Examiner
from detect_eval.analysis.mix_ups import Oddities, oddities
from detect_eval.analysis.shape_bins import shape_bins
from detect_eval.arrays import Bools, Bytes, Floats, Ints
from detect_eval.cluster.connection import Cluster, Remote
from detect_eval.cluster.shards import Shard, joined, piece
from detect_eval.data import ragged
from detect_eval.data.plan import Paired
from detect_eval.data.table import Table
from detect_eval.errors import LeftOutError
from detect_eval.kernels.assign import Edges
from detect_eval.matching.coco import CocoOutcomes, Unranked, rank_coco, unranked_coco
from detect_eval.matching.luck import has_sizes, matched_ious, portable, shifts
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.overlaps import OverlapFinder
from detect_eval.matching.voc import voc_targets

Value = TypeVar("Value")


class ClusterExaminer(Examiner):
    """Its ``paired`` is hollow."""

    def __init__(self, paired: Paired, cluster: Cluster, shards: list[Shard]) -> None:
        super().__init__(paired)
        self._connected: Cluster | None = cluster
        self._shards = shards
        of_image = ragged.owners(np.array([0, *(shard.stop for shard in shards)]))
        # A shard keeps its records in the order of the whole table.
        self._objects = ragged.groups(of_image[paired.truth.image], len(shards))
        self._predictions = ragged.groups(of_image[paired.predictions.image], len(shards))

    def release(self) -> None:
        """Free the workers' memory. What has not been asked for by now cannot be had."""
        self._connected, self._shards, self._objects, self._predictions = None, [], [], []

    def pairs(self, rule: str, tau: float, *, strict: bool, among: Bools | None = None) -> Edges:
        chosen = [None if among is None else among[rows] for rows in self._predictions]
        found = self._ask("Matching", [partial(_pairs, rule, tau, strict, own) for own in chosen])
        return self._joined(found)

    def cover(self) -> Floats:
        if not self.paired.truth.is_region.any():
            return np.zeros(len(self.paired.predictions))
        return _in_order(self._ask_all("Matching regions", _cover), [self._predictions])[0]

    def coco(self, cap: int) -> CocoOutcomes:
        answers = self._examine("Matching for COCO", partial(unranked_coco, cap=cap))
        return rank_coco(self.paired, Unranked(*_in_order(answers, [self._objects, *[self._predictions] * 3])), cap)

    def voc_targets(self, tau: float, *, strict: bool) -> Ints:
        found = self._examine("Matching for VOC", partial(voc_targets, tau=tau, strict=strict))
        answers = zip(found, self._objects, strict=True)
        # -1 picks the -1 at the end.
        return _in_order(([np.append(rows, -1)[targets]] for targets, rows in answers), [self._predictions])[0]

    def lucky_ious(self, among: Bools) -> Floats:
        """The second pass: the predictions travel to the workers that hold the truth of other images."""
        cluster, images = self._cluster, self.paired.truth.images
        moved = [
            cluster.run(partial(_portable, among[rows], has_sizes(images)), shard.paired)
            for shard, rows in zip(self._shards, self._predictions, strict=True)
        ]
        ious: list[Floats] = [np.empty(0)]
        # One shift at a time, so that the cluster holds one more copy of the predictions and not eight.
        for number, shift in enumerate(shifts(len(images)), start=1):
            shards = zip(self._shards, moved, strict=True)
            tasks = [cluster.run(_by_luck, own, *self._arriving(shard, shift, moved)) for shard, own in shards]
            ious += cluster.each(f"Matching against other images ({number})", tasks)
        return np.concatenate(ious)

    def oddities(self, sizes: Floats) -> tuple[Oddities, Oddities]:
        tasks = [partial(_oddities, sizes[shard.start : shard.stop]) for shard in self._shards]
        ours, theirs = zip(*self._ask("Looking for mix-ups", tasks), strict=True)
        return _together(ours, self._objects), _together(theirs, self._predictions)

    def sample(self, images: Ints) -> Paired:
        cluster, places = self._cluster, np.full(len(self.paired.truth.images), -1)
        places[images] = np.arange(len(images))
        pieces = [
            cluster.run(partial(_chosen, places[shard.start : shard.stop], len(images)), shard.paired)
            for shard in self._shards
        ]
        truth, predictions = zip(*cluster.each("Looking for mix-ups", pieces), strict=True)
        listed = self.paired.truth.images.take(images)
        return Paired(joined(truth, listed).as_boxes(), joined(predictions, listed).as_boxes())

    def diagnosis(self, rule: str, tau: float, *, strict: bool) -> Diagnosis:
        found = list(self._examine("Explaining the errors", partial(diagnose, rule, tau, strict)))
        columns = ((own.of_objects, own.of_predictions, own.on_a_label) for own in found)
        ours, theirs, on_a_label = _in_order(columns, [self._objects, self._predictions, self._predictions])
        return Diagnosis(ours, theirs, self._joined(own.near_misses for own in found), on_a_label)

    def offsets(self, rule: str, tau: float, *, strict: bool) -> Floats:
        return np.concatenate(list(self._examine("Measuring the pairs", partial(offsets, rule, tau, strict))))

    def shape_bins(self, key: str) -> tuple[Bytes, Bytes]:
        ours, theirs = _in_order(self._examine("Slicing", partial(shape_bins, key)), [self._objects, self._predictions])
        return ours, theirs

    def places(self, rows: Ints) -> Floats:
        chosen = [np.flatnonzero(np.isin(own, rows)) for own in self._predictions]
        found = np.concatenate(list(self._ask("Locating", [partial(_places, own) for own in chosen])))
        return found[np.argsort(np.concatenate([*map(np.take, self._predictions, chosen)]))]

    def _joined(self, found: Iterable[Edges]) -> Edges:
        shards = zip(found, self._predictions, self._objects, strict=True)
        edges = [Edges(theirs[pairs.prediction], ours[pairs.truth], pairs.iou) for pairs, theirs, ours in shards]
        return Edges(*map(np.concatenate, zip(*edges, strict=True)))

    def _examine(self, stage: str, task: Callable[[Matcher], Value]) -> Iterator[Value]:
        return self._ask_all(stage, partial(_examined, task))

    @property
    def _cluster(self) -> Cluster:
        if self._connected is None:
            raise LeftOutError(
                "This was not computed while the cluster held the shapes. Evaluate again, with its section in "
                "metrics=, or with its threshold as iou=."
            )
        return self._connected

    def _ask(self, stage: str, tasks: Sequence[Callable[[Paired], Value]]) -> Iterator[Value]:
        cluster = self._cluster
        return cluster.each(stage, [cluster.run(task, s.paired) for task, s in zip(tasks, self._shards, strict=True)])

    def _ask_all(self, stage: str, task: Callable[[Paired], Value]) -> Iterator[Value]:
        return self._ask(stage, [task] * len(self._shards))

    def _arriving(self, shard: Shard, shift: int, moved: list[Remote[Paired]]) -> list[Remote[Table]]:
        """The predictions that this shift sets on the shard's images."""
        images, count = len(self.paired.truth.images), shard.stop - shard.start
        pieces = []
        for other, source in zip(self._shards, moved, strict=True):
            first = (other.start + shift - shard.start) % images
            if first < count or first + other.stop - other.start > images:
                pieces.append(self._cluster.run(partial(_shifted, first, images, count), source))
        return pieces


def _in_order(answers: Iterable[Sequence[NDArray[Any]]], rows: Sequence[list[Ints]]) -> list[NDArray[Any]]:
    """Each shard gives some columns. ``rows`` has, for each column, where each shard's rows belong."""
    columns: list[NDArray[Any]] = []
    for shard, answer in enumerate(answers):
        columns = columns or [np.empty(sum(map(len, own)), part.dtype) for part, own in zip(answer, rows, strict=True)]
        for column, part, own in zip(columns, answer, rows, strict=True):
            column[own[shard]] = part
    return columns


def _together(found: Sequence[Oddities], rows: list[Ints]) -> Oddities:
    return Oddities(*_in_order(found, [rows] * len(Oddities._fields)))


# These run on the workers. None keeps anything, so any can run again on another.


def _examined(task: Callable[[Matcher], Value], paired: Paired) -> Value:
    return task(Matcher(paired))


def _places(rows: Ints, paired: Paired) -> Floats:
    return Matcher(paired.take(rows[:0], rows)).finder.predicted_shapes.corners(np.arange(len(rows)))


def _pairs(rule: str, tau: float, strict: bool, among: Bools | None, paired: Paired) -> Edges:
    return Matcher(paired).pairs(rule, tau, strict=strict, among=among)


def _cover(paired: Paired) -> list[Floats]:
    return [Matcher(replace(paired, truth=paired.truth.where(paired.truth.is_region))).cover()]


def _oddities(sizes: Floats, paired: Paired) -> tuple[Oddities, Oddities]:
    return oddities(Matcher(paired), sizes)


def _portable(among: Bools, sized: bool, paired: Paired) -> Paired:
    return portable(paired, among, sized=sized)


def _shifted(first: int, images: int, count: int, paired: Paired) -> Table:
    return piece(paired.predictions, (paired.predictions.image + first) % images, count)


def _by_luck(paired: Paired, *pieces: Table) -> Floats:
    predictions = joined(pieces, paired.truth.images)
    return matched_ious(OverlapFinder(Paired(paired.truth, predictions)), predictions.image)


def _chosen(places: Ints, count: int, paired: Paired) -> list[Table]:
    return [piece(side, places[side.image], count) for side in (paired.truth, paired.predictions)]
