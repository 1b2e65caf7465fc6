"""The one place that decides when a kernel is compiled, and on how many threads it runs.

Compiling costs more than a small job does, so kernels run as plain Python until the process has done enough work to
repay it. A kernel allocates nothing, never raises, and returns at most a whole number.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Generic, ParamSpec, TypeVar, cast

from detect_eval.errors import check_choice, option
from detect_eval.kernels.cores import usable_cores

Params = ParamSpec("Params")
Returned = TypeVar("Returned")

JIT_MODES = ("auto", "on", "off")

# Work is counted in rough microseconds of uncompiled running.
WORK_BEFORE_COMPILING = 1_000_000


@dataclass(frozen=True)
class Runtime:
    """``jit`` and ``threads``. No figure depends on either."""

    jit: str = "auto"
    threads: int | None = None

    def __post_init__(self) -> None:
        check_choice(option("jit"), self.jit, JIT_MODES)

    @contextmanager
    def in_use(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Runtime] = ContextVar("runtime", default=Runtime())  # noqa: B039 (it is frozen)
_work_done = 0


def current_runtime() -> Runtime:
    return _current.get()


def thread_count() -> int:
    return _current.get().threads or usable_cores()


def runs_compiled(work: int = 0) -> bool:
    """Whether kernels run compiled, once so much more work has been counted."""
    global _work_done
    mode = _current.get().jit
    if mode == "auto":
        _work_done += work
    return mode == "on" or (mode == "auto" and _work_done >= WORK_BEFORE_COMPILING)


class Kernel(Generic[Params, Returned]):
    """A function that fills contiguous arrays. Those that it calls by their bare names are compiled with it."""

    def __init__(self, function: Callable[Params, Returned]) -> None:
        self.plain = function
        self._compiled: Callable[Params, Returned] | None = None

    def for_work(self, work: int) -> Callable[Params, Returned]:
        """The form of this kernel that suits so much more work."""
        if not runs_compiled(work):
            return self.plain
        if self._compiled is None:
            from detect_eval.kernels.compiled.choosing import Compiled

            self._compiled = cast("Callable[Params, Returned]", Compiled(self.plain))
        return self._compiled
