"""A listing as the page lays it out."""

from collections.abc import Sequence
from dataclasses import dataclass

from detect_eval.render.tables import Listing

MOST_ROWS = 200


@dataclass(frozen=True)
class Table:
    listing: Listing
    deciding: int = -1  # the column that stays in view on a narrow screen
    links: Sequence[str] = ()  # an address for each of the first rows, or the empty string
    linked: int = 0  # the column that has them
    tones: Sequence[str] = ()  # of each row: "good", "bad", "doubtful", or none
