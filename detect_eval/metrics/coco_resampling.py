"""COCO's precision in resamples of the images, over all sizes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from detect_eval.arrays import Bools, Floats, Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import grouped
from detect_eval.data.plan import Paired
from detect_eval.kernels.resampling import Peaks, Room, resample_precision
from detect_eval.kernels.resampling import Ranking as Weighable
from detect_eval.matching.coco import Matches
from detect_eval.matching.coco_params import Figure
from detect_eval.metrics.coco_curves import PADDING, Curves
from detect_eval.metrics.curve import mean_of_defined
from detect_eval.metrics.metric import Draws, Statistic
from detect_eval.metrics.section import EVERY_CLASS


class Ranking(NamedTuple):
    """Curves, with the records that they were made of."""

    curves: Curves
    paired: Paired
    matches: Matches
    rows: Ints  # of the ranked predictions

    def only(self, figures: Mapping[str, Figure]) -> "Ranking":
        return self._replace(curves=replace(self.curves, params=replace(self.curves.params, figures=figures)))


def statistic_of(ranking: Ranking, of_classes: str, subsets: Mapping[str, Bools]) -> Statistic:
    """The curves' figures have their whole paths. Each subset of the classes is one more, over all thresholds."""
    (curves, paired, matches, rows), params, truth = ranking, ranking.curves.params, ranking.paired.truth
    counts, labels = matches.counts(params, 0), len(curves.objects[0])
    weighable = _weighable(curves, paired.predictions.image[rows], truth.image[counts], truth.label[counts])
    by_class_figure = params.figures.get(of_classes.replace(EVERY_CLASS, ""))
    levels, names = list(map(params.levels_of, params.figures.values())), [*params.figures, *subsets]

    def statistic(resamples: Draws) -> dict[str, Any]:
        means = np.full((len(resamples), len(names)), np.nan)
        by_class = np.full((len(resamples), labels if by_class_figure else 0), np.nan)
        for place, precision in enumerate(_precisions(curves, weighable, resamples)):
            has_objects = precision[0, 0] > -1
            if has_objects.any():
                defined = precision if has_objects.all() else precision.compress(has_objects, axis=2)
                means[place, : len(levels)] = [defined[own].mean() for own in levels]
            if subsets:
                each = np.where(has_objects, precision.mean(axis=(0, 1)), np.nan)
                means[place, len(levels) :] = [mean_of_defined(each[own]) for own in subsets.values()]
            if by_class_figure:
                own = precision[params.levels_of(by_class_figure)].mean(axis=(0, 1))
                by_class[place, curves.classes] = np.where(has_objects, own, np.nan)
        return dict(zip(names, means.T, strict=True)) | ({of_classes: by_class} if by_class_figure else {})

    return statistic


def _weighable(curves: Curves, image: Ints, object_image: Ints, object_label: Ints) -> Weighable:
    """``image`` is that of each ranked prediction. The objects are those that count."""
    (ranked,), levels = curves.ranked, len(curves.params.thresholds)
    every, lists = (1 << levels) - 1, list[Ints]()

    def add(images: Ints) -> int:
        """Returns where they start."""
        lists.append(images)
        return sum(map(len, lists[:-1]))

    # What follows the last hit of a class moves no precision.
    rows = np.flatnonzero(ranked.hits & every)
    ends = np.append(0, rows + 1)[rows.searchsorted(ranked.starts[1:])]
    starts, rows = ragged.gather(ranked.starts[:-1], np.maximum(ends - ranked.starts[:-1], 0))
    image, hits = image[rows], ranked.hits[rows] & every
    ignored = every & ~(hits | ranked.alarms[rows])
    add(image)
    by_class, object_starts = grouped(object_label, len(starts) - 1)
    object_starts += add(object_image[by_class])

    following = np.append(hits, 0)
    following[starts] = 0
    peaks, listed = hits & ~following[1:], np.flatnonzero(hits | ignored)
    columns, found_starts, passed_starts, lengths = [], [], [], []
    for level in range(levels):
        found, passed, own = (listed[np.flatnonzero(bits[listed] >> level & 1)] for bits in (hits, ignored, peaks))
        first_found, first_passed, after = add(image[found]), add(image[passed]), own + 1
        found_starts.append(first_found + found.searchsorted(starts[:-1]))
        passed_starts.append(first_passed + passed.searchsorted(starts[:-1]))
        places = after, first_found + found.searchsorted(after), first_passed + passed.searchsorted(after)
        own_starts = own.searchsorted(starts)
        last_first = (own_starts[:-1] + own_starts[1:] - 1)[ragged.owners(own_starts)] - np.arange(len(own))
        columns.append(np.array(places, np.uint32).take(last_first, axis=1))
        lengths.append(np.diff(own_starts))
    return Weighable(
        np.concatenate(lists).astype(np.uint32),
        object_starts,
        starts[:-1],
        np.array(found_starts),
        np.array(passed_starts),
        Peaks(ragged.starts_of(np.concatenate(lengths)), *np.concatenate(columns, axis=1)),
    )


def _precisions(curves: Curves, ranking: Weighable, resamples: Draws) -> Iterator[Floats]:
    """Each resample's array by threshold, recall and class, with -1 for no object. The next one overwrites it."""
    recalls, labels = np.array(curves.params.recalls), np.array(curves.classes, np.int64)
    most = np.diff(ranking.objects).max() * resamples.max(initial=0)
    room = Room(np.zeros(len(ranking.image) + 1, np.uint32), np.empty(most + 1, np.uint8), np.zeros(len(recalls)))
    precision = np.empty((len(ranking.found), len(recalls), len(labels)))
    for times in resamples:
        resample_precision(ranking, labels, times, recalls, PADDING, room, precision)
        yield precision
