"""In LVIS and Open Images only some classes are checked in each image, so not every prediction is judged."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain, repeat

import numpy as np

from detect_eval.arrays import Bytes, Ints, Objects
from detect_eval.data.ordering import grouped
from detect_eval.data.refs import Ref
from detect_eval.data.table import NO_CLASS, Table
from detect_eval.errors import counted
from detect_eval.kernels.lookup import Said, look_up_flags

# The protocols of such truths.
LVIS, OPEN_IMAGES = "lvis", "open_images"
FREQUENCY = "frequency"  # a fact about a class of LVIS: r, c or f
# Why a prediction that finds nothing is no false alarm: some objects of its class have no label, or nobody looked.
NO_EXCUSE, UNFINISHED, UNCHECKED = 0, 1, 2

_IS_CHECKED, _IS_UNFINISHED = 1, 2
_EXCUSES = np.array([UNCHECKED, NO_EXCUSE, UNCHECKED, UNFINISHED], np.uint8)  # by those two flags


def key_of(ref: Ref) -> int | str:
    """How an image's lists name a class."""
    return ref.text if ref.id is None else ref.id


def with_excuses(truth: Table, predictions: Table, labels: Mapping[Ref, int]) -> Table:
    """The predictions, of tables that are paired. ``labels`` has the truth's classes as they were read."""
    if truth.images.checked is None:
        return predictions
    excuse = excuses(truth, predictions, labels)
    unchecked = int(np.count_nonzero(excuse == UNCHECKED))
    note = f"{counted(unchecked, 'prediction')} not judged, whose class was not checked in that image"
    return replace(predictions, excuse=excuse).noting(*[note] * bool(unchecked))


def excuses(truth: Table, predictions: Table, labels: Mapping[Ref, int]) -> Bytes:
    """A class with an object in an image was checked there. So was each, in an image without a list among others."""
    images, lists = truth.images, ((truth.images.checked, _IS_CHECKED), (truth.images.unfinished, _IS_UNFINISHED))
    by_key = {key: label for ref, label in labels.items() for key in (str(key_of(ref)), key_of(ref))}
    shown = np.flatnonzero((truth.label != NO_CLASS) & ~(truth.area <= 0))  # LVIS drops an object without area
    parts = [(truth.image[shown], truth.label[shown], _IS_CHECKED)]
    parts += [(*_entries(own, by_key), flag) for own, flag in lists if own is not None]
    order, starts = grouped(np.concatenate([image for image, _, _ in parts]), len(images))
    label = np.concatenate([label for _, label, _ in parts])
    flags = np.concatenate([np.full(len(image), flag, np.uint8) for image, _, flag in parts])
    found, by_label = np.empty(len(predictions), np.uint8), np.zeros(len(truth.classes), np.uint8)
    look_up_flags(Said(starts, label[order], flags[order]), predictions.image, predictions.label, by_label, found)
    if images.checked is not None and (is_whole := np.equal(images.checked, np.array(None))).any():
        found[is_whole[predictions.image]] |= _IS_CHECKED
    return _EXCUSES[found]


def _entries(lists: Objects, by_key: Mapping[int | str, int]) -> tuple[Ints, Ints]:
    """The image and the label of each. A class that was left out has none."""
    own = [keys or () for keys in lists.tolist()]
    image = np.repeat(np.arange(len(own)), np.fromiter(map(len, own), np.int64, len(own)))
    label = np.fromiter(map(by_key.get, chain.from_iterable(own), repeat(NO_CLASS)), np.int64, len(image))
    return image[label != NO_CLASS], label[label != NO_CLASS]
