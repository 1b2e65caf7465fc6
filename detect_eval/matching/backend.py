"""A back end maps a function over groups of images, and joins what it gives. The simplest has one group, here."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Protocol, TypeAlias, TypeVar

from numpy.typing import NDArray

from detect_eval import progress
from detect_eval.arrays import Bools, Floats
from detect_eval.matching.chance import chance_ious, portable
from detect_eval.matching.matcher import Matcher

Value = TypeVar("Value")


class Rows(Enum):
    """What an array has a row for, which says how it is cut into groups and joined again."""

    OBJECTS = auto()
    PREDICTIONS = auto()
    IMAGES = auto()
    ANY = auto()  # joined end to end
    OF_OBJECTS = auto()  # likewise, and its values are rows of objects
    OF_PREDICTIONS = auto()


# Of a tuple, that of each member or one for all.
Gives: TypeAlias = "Rows | tuple[Gives, ...]"
Column = tuple[Rows, NDArray[Any]]

PAIRS = Rows.OF_PREDICTIONS, Rows.OF_OBJECTS, Rows.ANY


class Backend(Protocol):
    def map(self, stage: str, function: Callable[..., Value], gives: Gives, *columns: Column) -> Value:
        """The function gets a group's ``Matcher`` and its rows of the columns. It must keep nothing, and pickle."""

    def map_shifted(self, among: Bools, *, sized: bool) -> Floats:
        """``chance_ious`` of the chosen predictions, for which they move from one group to another."""

    def above(self, kept: Bools) -> "Backend":
        """The same for these predictions alone."""


@dataclass(frozen=True)
class InProcess:
    matcher: Matcher

    def map(self, stage: str, function: Callable[..., Value], gives: Gives, *columns: Column) -> Value:
        progress.report(stage)
        return function(self.matcher, *(column for _, column in columns))

    def map_shifted(self, among: Bools, *, sized: bool) -> Floats:
        return chance_ious(portable(self.matcher.paired, among, sized=sized), self.matcher.similarity.on_other_images())

    def above(self, kept: Bools) -> "InProcess":
        return InProcess(self.matcher.above(kept))
