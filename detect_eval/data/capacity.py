"""How much an input may ask for. Beyond this a small file could take hours or all the memory, so it is refused."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from detect_eval.errors import InputError, option, quote
from detect_eval.frozen import frozen


class OverCapacityError(InputError):
    """``row`` is the shape at fault, while the message does not yet say where that is."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


@frozen
class Capacity:
    variable: str  # of the environment
    default: int
    unit: str
    cure: str

    @property
    def most(self) -> int:
        given = os.environ.get(self.variable, "").strip()
        digits = given.replace(",", "").replace("_", "")
        if given and not (digits.isdecimal() and len(digits) <= 18 and int(digits)):
            raise InputError(f"{self.variable} is {quote(given)}. Set it to a whole number above 0, or unset it.")
        return int(digits) if given else self.default

    def refusal(self, problem: str, row: int | None = None) -> OverCapacityError:
        return OverCapacityError(
            f"{problem}. The limit is {self.most:,} {self.unit}. {self.cure}, or raise the limit with the environment "
            f"variable {self.variable}.",
            row,
        )


EXPANSION = Capacity("DETECT_EVAL_MAX_EXPANSION", 200, "times its packed size", "Unpack it first")
NESTING = Capacity("DETECT_EVAL_MAX_NESTING", 100, "levels", "Flatten it")
ATTRIBUTES = Capacity("DETECT_EVAL_MAX_ATTRIBUTES", 1_000, "names", "Remove those that you do not need")
ANCESTORS = Capacity("DETECT_EVAL_MAX_ANCESTORS", 1_000_000, "ancestors of all classes together", "Flatten it")
VERTICES = Capacity("DETECT_EVAL_MAX_VERTICES", 1_000_000, "for one shape", "Simplify it")
CROSSINGS = Capacity(
    "DETECT_EVAL_MAX_CROSSINGS", 2_000, "more crossings than it has vertices", "Put its points in order"
)
PIXELS = Capacity("DETECT_EVAL_MAX_PIXELS", 150_000_000, "pixels", "Cut it into tiles")
RUNS = Capacity("DETECT_EVAL_MAX_RUNS", 5_000_000, "runs", "Make it smaller or smoother")
FRAMES = Capacity("DETECT_EVAL_MAX_FRAMES", 500_000, "frames", "Export each task or job by itself")
PAIRS = Capacity(
    "DETECT_EVAL_MAX_PAIRS",
    20_000_000,
    "pairs in one image",
    f"Remove duplicate predictions, drop the weakest with {option('min_score')}",
)
SLOW_PAIR = 40  # what a pair with a concave or a round shape counts as


@contextmanager
def locating(locate: Callable[[int], str]) -> Iterator[None]:
    """Geometry knows a shape only by its row. This adds where a user can find it."""
    try:
        yield
    except OverCapacityError as error:
        if error.row is None:
            raise
        raise OverCapacityError(f"{locate(error.row)}: {error.message}") from None
