"""What Open Images keeps beside its boxes: a tree of classes, and the classes that were checked in each image."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from detect_eval.arrays import Bools, Ints
from detect_eval.data import ragged
from detect_eval.data.capacity import COPIES
from detect_eval.data.checked_classes import OPEN_IMAGES, key_of
from detect_eval.data.image_finding import find_images
from detect_eval.data.ordering import grouped
from detect_eval.data.refs import Ref, objects_of
from detect_eval.data.settings import Settings
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.errors import counted, examples, option, refuse_doubts
from detect_eval.frozen import frozen

Kin = Mapping[str, tuple[str, ...]]

_SURELY_BOXED, _USUAL_COPIES = 10, 20


@frozen
class Hierarchy:
    source: str
    ancestors: Kin  # of every class, each once

    @property
    def descendants(self) -> Kin:
        below: dict[str, list[str]] = {name: [] for name in self.ancestors}
        for name, ancestors in self.ancestors.items():
            for ancestor in ancestors:
                below[ancestor].append(name)
        return {name: tuple(own) for name, own in below.items()}


@frozen
class ImageLabels:
    table: Table  # a record for each label, without a shape
    is_present: Bools

    @property
    def are_telling(self) -> bool:
        """So many classes are present that some must have a box."""
        return int(np.count_nonzero(self.is_present)) >= _SURELY_BOXED


@frozen
class SideFiles:
    hierarchy: Hierarchy | None = None
    labels: ImageLabels | None = None

    def __bool__(self) -> bool:
        return self.hierarchy is not None or self.labels is not None

    @property
    def digests(self) -> dict[str, Any]:
        """For the settings, by which a baseline notices other files. The order of their rows does not count."""
        facts: dict[str, Iterable[object] | None] = {"hierarchy": None, "image_labels": None}
        if self.hierarchy is not None:
            facts["hierarchy"] = self.hierarchy.ancestors.items()
        if self.labels is not None:
            table = self.labels.table
            columns = table.image_column(), table.label_column(), self.labels.is_present
            facts["image_labels"] = zip(*(column.tolist() for column in columns), strict=True)
        return {name: None if own is None else _digest(own) for name, own in facts.items()}

    def added_to(self, truth: Table, settings: Settings) -> Table:
        if not self:
            return truth
        refuse_doubts(self._doubts(truth, settings), as_written=settings.as_written)
        if self.labels is not None:
            truth = _with_labels(truth, self.labels, self.hierarchy, as_written=settings.as_written)
        if self.hierarchy is not None:
            truth = _expanded(truth, self.hierarchy)
        return replace(truth, protocol=OPEN_IMAGES)

    def _doubts(self, truth: Table, settings: Settings) -> Iterator[str]:
        if settings.class_agnostic or settings.label_key or (len(truth) and not truth.classes):
            keyword = "image_labels" if self.hierarchy is None else "hierarchy"
            yield f"{option(keyword)} is about the truth's own classes, which this run does not use. Drop it."
        named: dict[str, Iterable[str]] = {}
        if self.hierarchy is not None:
            named[self.hierarchy.source] = self.hierarchy.ancestors
        if self.labels is not None and self.labels.are_telling:
            named[self.labels.table.source] = [ref.text for ref in self.labels.table.classes]
        for source, names in named.items():
            if len(truth) and _places(truth.classes).keys().isdisjoint(names):
                yield (
                    f"{source} has no class of {truth.source}. It has {examples(names)}, and the truth has "
                    f"{examples(ref.text for ref in truth.classes)}. Give both the same names."
                )


def _digest(facts: Iterable[object]) -> str:
    from hashlib import sha256

    return sha256("".join(sorted(set(map(ascii, facts)))).encode()).hexdigest()[:12]


def _places(classes: Iterable[Ref]) -> dict[str, int]:
    """By name, or else by id."""
    listed = list(enumerate(classes))
    return {str(key_of(ref)): place for place, ref in listed} | {ref.text: place for place, ref in listed}


def _with_classes(truth: Table, names: Iterable[str]) -> tuple[Table, dict[str, int]]:
    new = sorted(set(names) - _places(truth.classes).keys())
    truth = replace(truth, classes=(*truth.classes, *map(Ref, new)))
    return truth, _places(truth.classes)


def _copies(kin: Sequence[Sized], kind: Ints, source: str) -> tuple[Ints, Ints]:
    """Where each record's copies start, and their places among the joined lists of ``kin``."""
    counts = np.fromiter(map(len, kin), np.int64, len(kin))
    if (count := int(counts[kind].sum())) - _USUAL_COPIES * len(kind) > COPIES.most:
        raise COPIES.refusal(f"{option('hierarchy')} would make {count:,} copies of the records of {source}")
    return ragged.take(ragged.starts_of(counts), kind)


def _with_labels(truth: Table, labels: ImageLabels, hierarchy: Hierarchy | None, *, as_written: bool) -> Table:
    """What is present is so under each ancestor, and what is absent under each descendant."""
    table, names = labels.table, [ref.text for ref in labels.table.classes]
    kin: tuple[Kin, Kin] = ({}, {}) if hierarchy is None else (hierarchy.descendants, hierarchy.ancestors)
    kind = labels.is_present * len(names) + table.label
    meant = [[name, *side.get(name, ())] for side in kin for name in names]
    truth, places = _with_classes(truth, (name for own in np.unique(kind).tolist() for name in meant[own]))
    starts, entries = _copies(meant, kind, table.source)
    label = np.array([places.get(name, NO_CLASS) for own in meant for name in own], np.int64)[entries]

    found = find_images(truth, table, Settings(as_written=True)).places.copy()
    added = np.flatnonzero(found < 0)
    if len(added) == len(found) and len(truth.images) and labels.are_telling:
        doubt = (
            f"{table.source} shares no image with {truth.source}. It has {examples(table.images.names)}, and the "
            f"truth has {examples(truth.images.names)}. Give the labels of the same split."
        )
        refuse_doubts([doubt], as_written=as_written)
    found[added] = len(truth.images) + np.arange(len(added))
    images = truth.images.adding(table.images.refs.take(added))
    order, firsts = grouped(found[table.image][ragged.owners(starts)], len(images))
    keys = objects_of(list(map(key_of, truth.classes)))[label[order]].tolist()
    checked = [keys[first:last] for first, last in pairwise(firsts.tolist())]
    note = counted(len(table), "image label") + f", which add {counted(len(added), 'image')}" * bool(len(added))
    return replace(truth, images=replace(images, checked=objects_of(checked))).noting(note)


def _expanded(truth: Table, hierarchy: Hierarchy) -> Table:
    """Each object is followed by a copy for each of its ancestors."""
    kin = [hierarchy.ancestors.get(ref.text) or hierarchy.ancestors.get(str(ref.id), ()) for ref in truth.classes]
    truth, places = _with_classes(truth, (name for names in kin for name in names))
    # NO_CLASS is -1, and gets the last list.
    lists = [*([label, *map(places.__getitem__, names)] for label, names in enumerate(kin)), [NO_CLASS]]
    starts, entries = _copies(lists, truth.label % len(lists), truth.source)
    rows, label = ragged.owners(starts), np.concatenate(lists)[entries]
    if len(rows) == len(truth):
        return truth
    if _has_every_copy(truth, rows, label):
        return truth.noting("with the ancestors of each object already")
    copies = counted(len(rows) - len(truth), "copy", "copies")
    return replace(truth.take(rows), label=label, taken_from=None).noting(f"{copies} of objects for their ancestors")


def _has_every_copy(truth: Table, rows: Ints, label: Ints) -> bool:
    count = len(truth.classes) + 1
    if not np.isin(truth.image[rows] * count + label, truth.image * count + truth.label).all():
        return False
    shapes = np.column_stack([truth.image, truth.crowd, truth.shapes.envelopes()])
    shape = np.unique(shapes, axis=0, return_inverse=True)[1].ravel()
    return bool(np.isin(shape[rows] * count + label, shape * count + truth.label).all())
