"""Looks up what each image says of a class, with no table of all images against all classes."""

from typing import NamedTuple

from detect_eval.arrays import Bytes, Ints
from detect_eval.kernels.runtime import Kernel


class Said(NamedTuple):
    starts: Ints  # of each image's entries
    label: Ints
    flags: Bytes


@Kernel
def look_up_flags(said: Said, image: Ints, label: Ints, by_label: Bytes, found: Bytes) -> None:
    """Write all the flags that each record's image has for its class. ``by_label`` starts as zeros."""
    first, last, shown = 0, 0, -1
    for row in range(len(image)):
        if image[row] != shown:
            for entry in range(first, last):
                by_label[said.label[entry]] = 0
            shown = int(image[row])
            first, last = int(said.starts[shown]), int(said.starts[shown + 1])
            for entry in range(first, last):
                by_label[said.label[entry]] |= said.flags[entry]
        found[row] = by_label[label[row]]
