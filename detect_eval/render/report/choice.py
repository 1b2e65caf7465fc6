"""Which images the report embeds, when it has no room for all."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest

import numpy as np

from detect_eval.arrays import Ints
from detect_eval.data import ragged
from detect_eval.data.ordering import grouped
from detect_eval.render.report.run import Run
from detect_eval.render.report.scenes import MOST_IMAGES

_EXAMPLES, _FIRST_OF_THE_LEADING, _FIRST_OF_THE_WORST = 3, 100, 24


def by_priority(run: Run, cells: Sequence[int]) -> list[int]:
    """Every image. Examples of all that the page leads to come first, those of these confusion cells too."""
    worst_first = run.worst_first.tolist()
    called = {name: image for image, name in enumerate(run.image_names)}
    wrong_reads = (run.report.get("reading", {}).get(kind, ()) for kind in ("misreads", "phantoms"))
    examples = [
        *run.leading_images[:_FIRST_OF_THE_LEADING],
        *worst_first[:_EXAMPLES],
        *in_turns(examples_among(run.image[run.kind == kind]) for kind in np.unique(run.kind[run.kind != 0])),
        *run.leading_images[_FIRST_OF_THE_LEADING:],
        *worst_first[:_FIRST_OF_THE_WORST],
        *(called[read["image"]] for reads in wrong_reads for read in reads[:_FIRST_OF_THE_WORST]),
        *(called[suspect["image"]] for suspect in run.report.get("suspects", ())),
    ]
    chosen = list(dict.fromkeys(examples))
    chosen += islice(_for_cells(run, cells, chosen), max(MOST_IMAGES - len(chosen), 0))
    return list(dict.fromkeys([*chosen, *worst_first]))


def in_turns(lists: Iterable[Iterable[int]]) -> list[int]:
    """The first of each, then the second of each, and so on, with no image twice."""
    return [image for image in dict.fromkeys(chain.from_iterable(zip_longest(*lists))) if image is not None]


def examples_among(images: Ints) -> list[int]:
    return fullest_first(images)[:_EXAMPLES]


def fullest_first(images: Ints) -> list[int]:
    distinct, counts = np.unique(images, return_counts=True)
    order: list[int] = distinct[np.argsort(-counts, kind="stable")].tolist()
    return order


def _for_cells(run: Run, cells: Sequence[int], chosen: Sequence[int]) -> Iterator[int]:
    """For each cell that has no example yet, the image that gives most such cells one."""
    images, rows = len(run.image_ids), np.isin(run.cells, cells)
    numbers, places = np.unique(run.cells[rows], return_inverse=True)
    cell, image = np.divmod(np.unique(places * images + run.image[rows]), max(images, 1))
    of_cells, (order, starts) = ragged.groups(cell, len(numbers)), grouped(image, images)
    is_open = ~ragged.holding(cell[np.isin(image, chosen)], len(numbers))
    gains = np.bincount(image[is_open[cell]], minlength=images)
    for place in numbers.searchsorted(cells).tolist():
        if is_open[place]:
            candidates = image[of_cells[place]]
            yield (best := candidates.item(gains[candidates].argmax()))
            for closed in cell[order[starts[best] : starts[best + 1]]].tolist():
                gains[image[of_cells[closed]]] -= is_open[closed]
                is_open[closed] = False
