"""Whether kernels run compiled, and on how many threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Generic, ParamSpec, TypeVar

from detect_eval.errors import check_choice, option
from detect_eval.frozen import frozen
from detect_eval.kernels.cores import usable_cores

Params = ParamSpec("Params")
Returned = TypeVar("Returned")

JIT_MODES = ("auto", "on", "off")


@frozen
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


def current_runtime() -> Runtime:
    return _current.get()


def thread_count() -> int:
    return _current.get().threads or usable_cores()


class Kernel(Generic[Params, Returned]):
    """A function that fills contiguous arrays. It allocates nothing, never raises, and returns at most a whole number.

    It is compiled for the types of its annotations, with the functions that it calls by their bare names.
    """

    def __init__(self, function: Callable[Params, Returned]) -> None:
        self.plain = function
        self._compiled: Callable[Params, Returned] | None = None

    def __call__(self, *arguments: Params.args, **none: Params.kwargs) -> Returned:
        return (self.plain if _current.get().jit == "off" else self.compiled())(*arguments, **none)

    def compiled(self) -> Callable[Params, Returned]:
        """Its calls release the GIL."""
        if self._compiled is None:
            from detect_eval.kernels.compiled.choosing import quickest

            self._compiled = quickest(self.plain)
        return self._compiled
