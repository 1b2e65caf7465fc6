"""A back end maps a function over groups of images, and joins what it gives."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol, TypeVar, cast

from detect_eval import progress
from detect_eval.arrays import Bools, Floats
from detect_eval.frozen import frozen
from detect_eval.kernels.threads import in_order
from detect_eval.matching.chance import chance_ious, portable
from detect_eval.matching.groups import Column, Gives, Groups, Rows
from detect_eval.matching.matcher import Matcher
from detect_eval.matching.piles import PILES_AT_A_TIME, piles_in

__all__ = ["PAIRS", "Backend", "InProcess", "Rows"]

Value = TypeVar("Value")


PAIRS = Rows.OF_PREDICTIONS, Rows.OF_OBJECTS, Rows.ANY


class Backend(Protocol):
    def map(self, stage: str, function: Callable[..., Value], gives: Gives, *columns: Column) -> Value:
        """The function gets a group's ``Matcher`` and its rows of the columns. It must keep nothing, and pickle."""

    def map_sequences(self, stage: str, function: Callable[..., Value], gives: Gives, *columns: Column) -> Value:
        """The same over groups that cut no sequence of tracks."""

    def map_shifted(self, among: Bools, *, sized: bool) -> Floats:
        """``chance_ious`` of the chosen predictions, for which they move from one group to another."""

    def above(self, kept: Bools) -> "Backend":
        """The same for these predictions alone."""


@frozen
class InProcess:
    """All images are one group, whose pairs are kept. Only piles are set apart, and theirs are found each time."""

    matcher: Matcher
    _cut_from: "tuple[InProcess, Bools] | None" = None

    def map(self, stage: str, function: Callable[..., Value], gives: Gives, *columns: Column) -> Value:
        if self._parts is None:
            return self.map_sequences(stage, function, gives, *columns)
        progress.report(stage)
        (groups, matchers), answers = self._parts, []

        def answer(place: int) -> Value:
            with progress.reporting_to(lambda *_: None):
                return function(matchers[place].afresh() if place else matchers[0], *groups.own(place, columns))

        for own in in_order(answer, range(len(matchers)), most_threads=PILES_AT_A_TIME):
            answers.append(own)
            progress.report(stage, len(answers), len(matchers))
        return cast("Value", groups.joined(answers, gives))

    def map_sequences(self, stage: str, function: Callable[..., Value], gives: Gives, *columns: Column) -> Value:
        progress.report(stage)
        return function(self.matcher, *(column for _, column in columns))

    def map_shifted(self, among: Bools, *, sized: bool) -> Floats:
        return chance_ious(portable(self.matcher.paired, among, sized=sized), self.matcher.similarity.on_other_images())

    def above(self, kept: Bools) -> "InProcess":
        return InProcess(self.matcher.above(kept), (self, kept))

    @cached_property
    def _parts(self) -> tuple[Groups, list[Matcher]] | None:
        if self._cut_from is not None:
            whole, kept = self._cut_from
            if whole._parts is None:
                return None
            groups, own = whole._parts[0].above(kept)
            return groups, list(map(Matcher.above, whole._parts[1], own))
        paired = self.matcher.paired
        of_image = piles_in(paired, paired.predictions.image, limits_pairs=True)
        if of_image is None:
            return None
        groups = Groups.of(paired, of_image, int(of_image.max()) + 1)
        return groups, [Matcher(paired.of_images(own), self.matcher.similarity) for own in groups.rows[Rows.IMAGES]]
