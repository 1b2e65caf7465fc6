"""A shard on its worker."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from detect_eval.arrays import Bools
from detect_eval.data.plan import Paired
from detect_eval.matching.backend import InProcess
from detect_eval.matching.groups import Column, Gives
from detect_eval.matching.matcher import Matcher
from detect_eval.similarity.measure import Similarity

Value = TypeVar("Value")


class Held:
    """It keeps its overlaps from one task to the next. If Dask moves or spills it, they are found again."""

    def __init__(self, source: "Paired | Held", similarity: Similarity[Any], kept: Bools | None = None) -> None:
        """Its records, or the shard of which it has the ``kept`` predictions."""
        self._source, self._similarity, self._kept = source, similarity, kept
        if isinstance(source, Paired):
            self._backend, self._lock = InProcess(Matcher(source, similarity)), threading.Lock()
        else:
            assert kept is not None
            self._backend, self._lock = source._backend.above(kept), source._lock

    def __reduce__(self) -> tuple[Any, ...]:
        return Held, (self._source, self._similarity, self._kept)

    @property
    def paired(self) -> Paired:
        return self._backend.matcher.paired

    def above(self, kept: Bools) -> "Held":
        return Held(self, self._similarity, kept)

    def map(self, function: Callable[..., Value], gives: Gives, columns: Sequence[Column]) -> Value:
        """One at a time, as not every measure lets threads share its shapes."""
        with self._lock:
            return self._backend.map("", function, gives, *columns)

    def map_sequences(self, function: Callable[..., Value], gives: Gives, columns: Sequence[Column]) -> Value:
        with self._lock:
            return self._backend.map_sequences("", function, gives, *columns)
