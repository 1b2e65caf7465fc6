"""Gives labels that come back from a labelling tool the ids that they had before."""

from dataclasses import replace
from itertools import count

import numpy as np

from detect_eval.data.path_pairing import pair_paths
from detect_eval.data.refs import Ref
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.data.values import as_flag
from detect_eval.errors import InputError, counted, examples, option
from detect_eval.similarity.areas import areas_of


def with_ids_of(table: Table, original: Table) -> Table:
    """Images and classes pair by name. A class that is new gets the next id."""
    if None in original.images.refs.ids:
        raise InputError(f"{original.source} has no image ids. Give {option('ids_from')} the original COCO file.")
    places = np.array(pair_paths(table.images.names, original.images.names), np.int64)
    if len(lacking := np.flatnonzero(places < 0)):
        names = examples(table.images.take(lacking).names)
        raise InputError(
            f"{original.source} has no id for {counted(len(lacking), 'image')} of {table.source} ({names}). Give "
            f"{option('ids_from')} the file that these labels were made from."
        )
    listed = original.images.take(places)
    images = replace(listed, sizes=np.where(np.isnan(listed.sizes), table.images.sizes, listed.sizes))
    classes = {ref.text: ref for ref in original.classes}
    free = count(1 + max((ref.id for ref in original.classes if isinstance(ref.id, int)), default=0))
    classes |= {ref.text: Ref(ref.text, next(free)) for ref in table.classes if ref.text not in classes}
    place_of = dict(zip(classes, count()))
    # NO_CLASS is -1, which picks the last entry.
    label = np.array([*(place_of[ref.text] for ref in table.classes), NO_CLASS])[table.label]
    # CVAT gives this to every shape, and a COCO file that has it is doubted for CVAT's use of iscrowd.
    attributes = {key: own for key, own in table.attributes.items() if key != "occluded" or any(map(as_flag, own))}
    table = replace(table, images=images, classes=tuple(classes.values()), label=label, attributes=attributes)
    # COCO's area is the outline's, which neither tool keeps.
    return replace(table, format=original.format, area=areas_of(table))
