"""The second step on a cluster: each worker gets both sides of a stretch of images, in the order of their names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.image_pairing import SKIPPED
from detect_eval.data.labels import with_labels
from detect_eval.data.merging import stacked
from detect_eval.data.plan import Paired, Plan
from detect_eval.data.refs import Ref
from detect_eval.data.settings import Settings
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS, NO_IMAGES, Table
from detect_eval.data.texts import text_key
from detect_eval.data.tracks import has_tracks
from detect_eval.data.video import video_of
from detect_eval.evaluation.cluster.connection import Cluster, Remote
from detect_eval.evaluation.cluster.held import Held
from detect_eval.evaluation.cluster.reading import Side
from detect_eval.frozen import frozen
from detect_eval.similarity.measure import Similarity

RECORDS_A_SHARD = 750_000


@frozen
class Shard:
    start: int
    stop: int
    held: Remote[Held]


def make_shards(
    cluster: Cluster, plan: Plan, sides: Sequence[Side], paired: Paired, similarity: Similarity[Any]
) -> list[Shard]:
    """``paired`` has no shapes, and tells how the records are spread."""
    homes = cluster.threads()
    stretches = list(pairwise(_cuts(paired, len(homes))))
    places = plan.images.of_truth.places, plan.images.of_predictions.places
    templates = [_template(side.table, plan.settings) for side in sides]
    truth, predictions = (
        _pieces(cluster, plan.settings, *each, stretches) for each in zip(sides, templates, places, strict=True)
    )
    shards = []
    for (start, stop), ours, theirs, home in zip(stretches, truth, predictions, cycle(homes)):
        pair = partial(_pair, plan.of_images(np.arange(start, stop)), similarity, templates, len(ours))
        shards.append(Shard(start, stop, cluster.run(pair, *ours, *theirs, home=home)))
    return shards


def _cuts(paired: Paired, threads: int) -> list[int]:
    """Each thread gets equally many shards, since every step waits for the last. No sequence of tracks is cut."""
    images = len(paired.truth.images)
    records = np.cumsum(sum(np.bincount(side.image, minlength=images) for side in (paired.truth, paired.predictions)))
    count = threads * max(-(-int(records[-1]) // (RECORDS_A_SHARD * threads)), 1)
    cuts = np.searchsorted(records, np.arange(1, count) * records[-1] / count)
    if (sequence := _sequences_of_tracks(paired)) is not None:
        last = np.zeros(images, np.int64)
        np.maximum.at(last, sequence, np.arange(images))
        ends = 1 + np.flatnonzero(np.maximum.accumulate(last[sequence]) == np.arange(images))
        before = np.append(0, records)
        cuts = ends[np.abs(before[ends] - before[cuts, None]).argmin(axis=1)]
    return sorted({0, *cuts.tolist(), images})


def _sequences_of_tracks(paired: Paired) -> Ints | None:
    """Each image's, where tracks can be scored."""
    is_tracked = has_tracks(paired.truth) and (has_tracks(paired.predictions) or not len(paired.predictions))
    video = video_of(paired.truth.images) if is_tracked else None
    return video and video.sequence


def _template(table: Table, settings: Settings) -> Table:
    """No records, but all that is said of the side as a whole, and the attributes that decide figures."""
    named = settings.label_key, settings.roc_label, settings.match_attribute, text_key(table)
    keys = [key for key in dict.fromkeys(named) if key is not None and key in table.attributes]
    emptied = replace(table, attributes={}).take(np.empty(0, np.int64))
    attributes = {key: np.empty(0, object) for key in keys}
    return replace(emptied, images=NO_IMAGES, shapes=Shapes.from_boxes(np.empty((0, 4))), attributes=attributes)


def _pieces(
    cluster: Cluster, settings: Settings, side: Side, template: Table, places: Ints, stretches: list[tuple[int, int]]
) -> list[list[Remote[Table]]]:
    """For each stretch, its records from each part that has any of its images."""
    pieces: list[list[Remote[Table]]] = [[] for _ in stretches]
    starts = [start for start, _ in stretches]
    places = np.append(places, SKIPPED)  # COPY is -1, which picks this
    for part, images in zip(side.parts, side.images, strict=True):
        own = places[images]
        held = np.unique(np.searchsorted(starts, own[own != SKIPPED], side="right") - 1).tolist()
        place = partial(_placed, settings, template.classes, list(template.attributes), own)
        cut = cluster.run(partial(_cut, place, [starts[stretch] for stretch in held]), part)
        for nth, stretch in enumerate(held):
            pieces[stretch].append(cluster.run(itemgetter(nth), cut))
    return pieces


def _cut(place: Callable[[Table], Table], starts: list[int], part: Table) -> list[Table]:
    """Into the stretches that begin at these images, each of which numbers its own from 0."""
    table = place(part)
    stretch = np.searchsorted(starts, table.image, side="right") - 1
    table = replace(table, image=table.image - np.array(starts, np.int64)[stretch])
    return [table.take(rows).alone() for rows in ragged.groups(stretch, len(starts))]


def _placed(settings: Settings, classes: tuple[Ref, ...], keys: list[str], places: Ints, part: Table) -> Table:
    """With the images and the classes of the whole side."""
    needed = {key: part.attributes.get(key, np.full(len(part), None)) for key in keys}
    part = replace(part, attributes={**part.attributes, **needed} if part.class_is_an_attribute else needed)
    part = part.where(places[part.image] != SKIPPED)
    part = with_labels(part, settings.label_key) if settings.reads_classes else part
    index = {ref: label for label, ref in enumerate(classes)}
    # NO_CLASS is -1, which picks the last entry.
    labels = np.array(
        [*(index.get(ref, index.get(Ref(ref.text), NO_CLASS)) for ref in part.classes), NO_CLASS], np.int64
    )
    attributes = {key: part.attributes[key] for key in keys}
    return replace(part, images=NO_IMAGES, image=places[part.image], label=labels[part.label], attributes=attributes)


def _pair(
    plan: Plan, similarity: Similarity[Any], templates: Sequence[Table], truth_count: int, *pieces: Table
) -> Held:
    sides = zip(templates, (pieces[:truth_count], pieces[truth_count:]), strict=True)
    tables = (replace(stacked([template, *own], template), images=plan.images.images) for template, own in sides)
    return Held(plan.apply(*tables), similarity)
