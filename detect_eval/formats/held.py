"""A side that is in memory, and is read as a file would be."""

from collections.abc import Callable
from typing import Any

from detect_eval.data.table import Table
from detect_eval.formats.options import Reading
from detect_eval.frozen import frozen


@frozen
class Held:
    kind: str  # such as "frame"
    reader: Callable[[str, Reading], Table]  # it gets the name for its messages

    def name(self, reading: Reading) -> str:
        whose = {True: "the truth's", False: "the detector's", None: "the"}[reading.is_truth]
        return f"{whose} {self.kind}"


class Loaded:
    """What the layers below ``api`` know of ``Detections``."""

    _table: Table
    _packed: Any = None  # in place of a table, where a ``from_*`` constructor made one image's

    @property
    def _in_pixels(self) -> Table:
        raise NotImplementedError
