"""A side that is in memory, and is read as a file would be."""

from collections.abc import Callable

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
