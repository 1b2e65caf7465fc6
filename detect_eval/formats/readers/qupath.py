"""What QuPath's features hold beyond GeoJSON: who made each, and its classification."""

from dataclasses import replace
from typing import Any

import numpy as np

from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.values import index_classes, letters_of
from detect_eval.errors import counted
from detect_eval.formats.parsing.records import field_of, keys_of

_DETECTIONS = ("detection", "cell", "tile")
_TYPES = (*_DETECTIONS, "annotation", "tmacore", "root")
_IGNORED = "Ignore*"
_LARGEST_ANNOTATIONS = 100


def object_type(feature: Any) -> str | None:
    """Version 0.2 has it in the id, as PathCellObject, and 0.3 under object_type."""
    properties = field_of(feature, "properties")
    given = (field_of(properties, "objecttype"), field_of(properties, "object_type"))
    old = letters_of(str(field_of(feature, "id")))
    names = [letters_of(name) for name in given if isinstance(name, str)]
    names += [old.removeprefix("path").removesuffix("object")] if old.endswith("object") else []
    return next((name for name in names if name in _TYPES), None)


def class_name(value: Any) -> Any:
    """A derived class is called as QuPath shows it, "Tumor: Positive". Any other value is left as it is."""
    if not isinstance(value, dict) or (value and not keys_of(value) & {"name", "names"}):
        return value
    name, names, parent = (field_of(value, key) for key in ("name", "names", "parentclass"))
    if name is None and isinstance(names, list):
        return ": ".join(map(str, names))
    parent = class_name(parent)
    return f"{parent}: {name}" if parent else names if name is None else name


def without_ignored_classes(table: Table, *, is_truth: bool | None) -> Table:
    """A class that ends in * has no objects. Ignore* is not to be measured, and Region* only holds others."""
    is_starred = np.array([*(ref.text.endswith("*") for ref in table.classes), False])
    if not is_starred.any():
        return table
    # NO_CLASS is -1, which picks the last entry.
    is_void = np.array([*(ref.text == _IGNORED and is_truth is not False for ref in table.classes), False])[table.label]
    is_dropped = is_starred[table.label] & ~is_void
    refs = [None if starred else ref for ref, starred in zip(table.classes, is_starred, strict=False)]
    classes, label = index_classes([*refs, None], np.where(table.label == NO_CLASS, len(refs), table.label))
    table = replace(table, classes=classes, label=label, crowd=table.crowd | is_void).where(~is_dropped)
    notes = [f"{_IGNORED} as a region of no class"] * bool(is_void.any())
    notes += ["left out the classes that end in *"] * bool(is_dropped.any())
    return replace(table, taken_from=None).noting(*notes)


def doubts_on_hierarchy(table: Table, types: list[str | None]) -> list[str]:
    """An export of all objects has the annotations in which the cells were sought, too. ``types`` are the table's."""
    if any(table.attributes.get("childObjects", ())):
        return [
            f"{table.source} has objects nested under childObjects, which are not read. Export them as a flat list."
        ]
    is_detection, is_annotation = (np.array([kind in kinds for kind in types], bool) for kinds in (_DETECTIONS, _TYPES))
    is_annotation &= ~is_detection & ~table.is_region & (table.label == NO_CLASS)
    if not (is_detection.any() and is_annotation.any()):
        return []
    envelopes = table.shapes.envelopes()
    inner, outer = envelopes[is_detection], envelopes[is_annotation]
    largest = outer[np.argsort((outer[:, :2] - outer[:, 2:]).sum(axis=1))[:_LARGEST_ANNOTATIONS]]
    most = max(np.count_nonzero(((inner[:, :2] >= box[:2]) & (inner[:, 2:] <= box[2:])).all(axis=1)) for box in largest)
    doubt = (
        f"{table.source} has an annotation of no class around {counted(int(most), 'detection')}, which would count as "
        "an object too. Export the detections alone, or give that annotation the class Region*."
    )
    return [doubt] if most > 1 else []
