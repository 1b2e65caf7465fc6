"""``iou``: the overlap of every shape in one array with every shape in another."""

from typing import Any

from detect_eval.adapters.pairwise import shapes_of
from detect_eval.arrays import Floats
from detect_eval.data.options import checked_runtime
from detect_eval.errors import warn
from detect_eval.similarity.polygons import POLYGONS


def iou(a: Any, b: Any, *, jit: str = "auto", threads: int | None = None) -> Floats:
    """The N×M matrix of IoU, in float64.

    Each side is (N, 4) xyxy boxes, (N, K, 2) polygons, or a list that mixes boxes, polygons of any length and Shapely
    polygons. A polygon that crosses itself is repaired, with a ``DetectEvalWarning``.

    >>> import detect_eval as de
    >>> de.iou([[0, 0, 2, 2]], [[[0, 0], [2, 0], [2, 1], [0, 1]], [[5, 5], [6, 5], [6, 6], [5, 6]]]).tolist()
    [[0.5, 0.0]]
    """
    with checked_runtime(jit, threads).in_use():
        sides = {"a": POLYGONS.prepare(shapes_of(a, "a")), "b": POLYGONS.prepare(shapes_of(b, "b"))}
        repaired = {name: side.repaired.argmax() for name, side in sides.items() if side.repaired.any()}
        warn(f"{name}[{row}] crosses itself, and was repaired." for name, row in repaired.items())
        return POLYGONS.matrix(sides["a"], sides["b"])
