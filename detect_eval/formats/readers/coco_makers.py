"""The tools that write COCO with a meaning of their own, each known by its marks."""

from dataclasses import replace

import numpy as np

from detect_eval.data.paths import unpadded_stem
from detect_eval.data.table import Table
from detect_eval.errors import counted, examples, option
from detect_eval.formats.parsing.records import Records

_SCORE_DECIMALS = 5
_FEWEST_TO_DOUBT = 3


def as_roboflow_means(table: Table, categories: Records) -> Table:
    """Its category 0 is the parent of the others and has no object. Its YOLO export counts the others from 0."""
    parents = categories.column("supercategory")
    if len(table.classes) < 2 or str(parents[0]).lower() != "none" or table.classes[0] in table.used_classes:
        return table
    parent, *children = table.classes
    if parent.id != 0 or any(name != parent.name for name in parents[1:]):
        return table
    if any(child.name == parent.name for child in children):
        parent = parent._replace(name=f"{parent.name} (parent)")
    table = replace(table, classes=(parent, *children), layout=replace(table.layout, first_class_id=1))
    return table.noting("category 0 is Roboflow's parent")


def as_ultralytics_means(table: Table) -> Table:
    """save_json gives the file's name, its stem as the id, a rounded score, and the class's index plus 1."""
    is_marked = (
        len(table) > 0
        and all(ref.name and unpadded_stem(ref.name) == unpadded_stem(str(ref.id)) for ref in table.images.refs)
        and all(ref.name is None and isinstance(ref.id, int) and ref.id > 0 for ref in table.classes)
        and bool((np.abs(table.score.round(_SCORE_DECIMALS) - table.score) < 1e-12).all())
    )
    return replace(table, layout=replace(table.layout, first_class_id=1)) if is_marked else table


def doubted_crowds(table: Table) -> list[str]:
    """CVAT, Datumaro and others set iscrowd on every run-length mask. The first two add ``occluded``."""
    marked = table.crowd & table.shapes.has_mask
    if not marked.any() or (table.shapes.has_mask & ~table.crowd).any():
        return []
    if "occluded" not in table.attributes and not (marked.all() and len(table) >= _FEWEST_TO_DOUBT):
        return []
    return [
        f"{table.source}: iscrowd is 1 on each of its {counted(int(marked.sum()), 'run-length mask')} (in "
        f"{examples(table.image_names(marked))}), as CVAT and other tools write it for any mask. A crowd is never a "
        f"miss. Give {option('crowd', 'objects')} if they are objects, or {option('crowd', 'regions')} if they are "
        "crowds."
    ]
