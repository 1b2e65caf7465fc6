"""The second step on a cluster: each worker gets both sides of a stretch of images, in the order of their names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data.image_pairing import SKIPPED
from detect_eval.data.labels import with_labels
from detect_eval.data.merging import stacked
from detect_eval.data.plan import Paired, Plan
from detect_eval.data.refs import Ref
from detect_eval.data.settings import Settings
from detect_eval.data.shapes import Shapes
from detect_eval.data.table import NO_CLASS, NO_IMAGES, Table
from detect_eval.evaluation.cluster.connection import Cluster, Remote
from detect_eval.evaluation.cluster.reading import Side

RECORDS_A_SHARD = 500_000


@dataclass(frozen=True)
class Shard:
    start: int
    stop: int
    paired: Remote[Paired]


def make_shards(cluster: Cluster, plan: Plan, sides: Sequence[Side], paired: Paired) -> list[Shard]:
    """``paired`` has no shapes, and tells how the records are spread."""
    stretches = list(pairwise(_cuts(paired, cluster.threads())))
    places = plan.images.of_truth.places, plan.images.of_predictions.places
    templates = [_template(side.table, plan.settings) for side in sides]
    truth, predictions = (
        _pieces(cluster, plan.settings, *each, stretches) for each in zip(sides, templates, places, strict=True)
    )
    shards = []
    for (start, stop), ours, theirs in zip(stretches, truth, predictions, strict=True):
        pair = partial(_pair, plan.of_images(np.arange(start, stop)), templates, len(ours))
        shards.append(Shard(start, stop, cluster.run(pair, *ours, *theirs)))
    return shards


def _cuts(paired: Paired, threads: int) -> list[int]:
    images = len(paired.truth.images)
    records = np.cumsum(sum(np.bincount(side.image, minlength=images) for side in (paired.truth, paired.predictions)))
    count = max(threads, -(-int(records[-1]) // RECORDS_A_SHARD))
    return sorted({0, *np.searchsorted(records, np.arange(1, count) * records[-1] / count).tolist(), images})


def _template(table: Table, settings: Settings) -> Table:
    """No records, but all that is said of the side as a whole, and the attributes that decide figures."""
    named = settings.label_key, settings.roc_label, settings.match_attribute
    keys = [key for key in named if key is not None and key in table.attributes]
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
        placed = cluster.run(partial(_placed, settings, template.classes, list(template.attributes), own), part)
        for stretch in np.unique(np.searchsorted(starts, own[own != SKIPPED], side="right") - 1).tolist():
            pieces[stretch].append(cluster.run(partial(_between, *stretches[stretch]), placed))
    return pieces


def _placed(settings: Settings, classes: tuple[Ref, ...], keys: list[str], places: Ints, part: Table) -> Table:
    """With the images and the classes of the whole side."""
    needed = {key: part.attributes.get(key, np.full(len(part), None)) for key in keys}
    part = replace(part, attributes={**part.attributes, **needed} if part.class_is_an_attribute else needed)
    part = part.where(places[part.image] != SKIPPED)
    part = part if settings.class_agnostic else with_labels(part, settings.label_key)
    index = {ref: label for label, ref in enumerate(classes)}
    # NO_CLASS is -1, which picks the last entry.
    labels = np.array(
        [*(index.get(ref, index.get(Ref(ref.text), NO_CLASS)) for ref in part.classes), NO_CLASS], np.int64
    )
    attributes = {key: part.attributes[key] for key in keys}
    return replace(part, images=NO_IMAGES, image=places[part.image], label=labels[part.label], attributes=attributes)


def _between(start: int, stop: int, table: Table) -> Table:
    images = np.arange(table.image.max(initial=0) + 1)
    return table.onto(np.where(images < stop, images - start, -1))


def _pair(plan: Plan, templates: Sequence[Table], truth_count: int, *pieces: Table) -> Paired:
    sides = zip(templates, (pieces[:truth_count], pieces[truth_count:]), strict=True)
    return plan.apply(
        *(replace(stacked([template, *own], template), images=plan.images.images) for template, own in sides)
    )
