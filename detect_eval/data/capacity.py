"""How much an input may ask for. Beyond this a small file could take hours or all the memory, so it is refused."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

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
    factor: int = 1  # a limit on many things is a multiple of that on one, so one variable raises both

    @property
    def most(self) -> int:
        given = os.environ.get(self.variable, "").strip()
        digits = given.replace(",", "").replace("_", "")
        if given and not (digits.isdecimal() and len(digits) <= 18 and int(digits)):
            raise InputError(f"{self.variable} is {quote(given)}. Set it to a whole number above 0, or unset it.")
        return self.factor * (int(digits) if given else self.default)

    def times(self, factor: int, unit: str, cure: str) -> "Capacity":
        return replace(self, factor=factor, unit=unit, cure=cure)

    def refusal(self, problem: str, row: int | None = None) -> OverCapacityError:
        multiple = f", of which it is {self.factor:,} times" * (self.factor > 1)
        return OverCapacityError(
            f"{problem}. The limit is {self.most:,} {self.unit}. {self.cure}, or raise the limit with the environment "
            f"variable {self.variable}{multiple}.",
            row,
        )

    def tallied(self, amount: int, name: str | None = None) -> int:
        """What the input has asked for so far, with this. A file that is read again counts once, by its name."""
        tally = _TALLY.get() or _Tally()
        with tally.lock:
            counted = 0 if name is None else tally.by_name.get((self, name), 0)
            if name is not None:
                tally.by_name[self, name] = amount
            tally.sums[self] = tally.sums.get(self, 0) + amount - counted
            return tally.sums[self]


class _Tally:
    def __init__(self) -> None:
        self.lock, self.sums, self.by_name = threading.Lock(), dict[Capacity, int](), dict[tuple[Capacity, str], int]()


_TALLY = ContextVar[_Tally | None]("tally", default=None)


@contextmanager
def as_one_input() -> Iterator[None]:
    """Within this, the files of a folder or the shapes of a file share the limits that are ``tallied``."""
    token = _TALLY.set(_TALLY.get() or _Tally())
    try:
        yield
    finally:
        _TALLY.reset(token)


EXPANSION = Capacity("DETECT_EVAL_MAX_EXPANSION", 200, "times its packed size", "Unpack it first")
NESTING = Capacity("DETECT_EVAL_MAX_NESTING", 100, "levels", "Flatten it")
ATTRIBUTES = Capacity("DETECT_EVAL_MAX_ATTRIBUTES", 1_000, "names", "Remove those that you do not need")
ANCESTORS = Capacity("DETECT_EVAL_MAX_ANCESTORS", 1_000_000, "ancestors of all classes together", "Flatten it")
COPIES = ANCESTORS.times(5, "copies, beyond 20 for each object or label", "Flatten it")
VERTICES = Capacity("DETECT_EVAL_MAX_VERTICES", 1_000_000, "for one shape", "Simplify it")
CROSSINGS = Capacity(
    "DETECT_EVAL_MAX_CROSSINGS", 2_000, "crossings, beyond one for each vertex up to 5,000", "Put its points in order"
)
ALL_CROSSINGS = CROSSINGS.times(3, "crossings in all, beyond one for each vertex up to 1,000", CROSSINGS.cure)
CROSSINGS_OF_TWO = CROSSINGS.times(50, "crossings more than they have vertices", "Simplify them")
WINDINGS = CROSSINGS.times(250, "for its windings times its vertices", "Put its points in order")
CLOSE_SIDES = VERTICES.times(20, "pairs of sides whose boxes overlap, beyond 50 for each side", "Simplify the outline")
PIXELS = Capacity("DETECT_EVAL_MAX_PIXELS", 150_000_000, "pixels", "Cut it into tiles")
RUNS = Capacity("DETECT_EVAL_MAX_RUNS", 5_000_000, "runs", "Make it smaller or smoother")
ALL_RUNS = RUNS.times(
    10,
    "runs in all, beyond 4,000 for each shape or 10 for each byte of an image",
    "Scale the images down, split the set",
)
COMPARED_RUNS = RUNS.times(50, "runs more than usual", "Scale the images down, remove duplicates")
FRAMES = Capacity("DETECT_EVAL_MAX_FRAMES", 500_000, "frames, beyond one for each box", "Split it into sequences")
ALL_FRAMES = FRAMES.times(4, "frames in all, beyond one for each box", "Give fewer sequences at once")
PAIRS = Capacity(
    "DETECT_EVAL_MAX_PAIRS",
    20_000_000,
    "pairs in one image",
    f"Remove duplicate predictions, drop the weakest with {option('min_score')}",
)
ALL_PAIRS = PAIRS.times(3, "pairs in all, beyond 100 for each shape", PAIRS.cure)
SLOW_PAIR = 40  # what a pair with a concave or a round shape, of large masks or of long poses counts as
USUAL_RUNS = 4_000  # of a shape or a pair, as across a large photo. Only more count towards a sum
_RUNS_A_BYTE = 10


def check_all_runs(runs: int, where: Callable[[], str], *, shapes: int = 0, file_size: int = 0) -> None:
    """For masks as they are read: one by one, or from an image file, whose size tells how many runs to expect."""
    if ALL_RUNS.tallied(runs - USUAL_RUNS * shapes - _RUNS_A_BYTE * file_size) > ALL_RUNS.most:
        raise ALL_RUNS.refusal(f"{where()}: the masks up to here have too many runs of pixels")


def check_frames(frames: int, boxes: int, name: str) -> None:
    """For a file that states how many frames it has, each of which becomes an image."""
    if frames - boxes > FRAMES.most:
        raise FRAMES.refusal(f"{name} has {frames:,} frames")
    if ALL_FRAMES.tallied(max(frames - boxes, 0), name) > ALL_FRAMES.most:
        raise ALL_FRAMES.refusal(f"{name} has {frames:,} frames, and the files before it have more")


@contextmanager
def locating(locate: Callable[[int], str]) -> Iterator[None]:
    """Geometry knows a shape only by its row. This adds where a user can find it."""
    try:
        yield
    except OverCapacityError as error:
        if error.row is None:
            raise
        raise OverCapacityError(f"{locate(error.row)}: {error.message}") from None
