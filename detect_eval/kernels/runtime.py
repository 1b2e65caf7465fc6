"""The one place that decides how and when a kernel is compiled.

Importing Numba costs more than a small job does, so kernels run as plain Python until the process has done enough
work to repay it. A kernel allocates nothing and calls only helpers in its own file, because Numba's cache watches no
other file.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, ParamSpec, TypeVar

from detect_eval import progress
from detect_eval.errors import check_choice

Params = ParamSpec("Params")
Returned = TypeVar("Returned")

JIT_MODES = ("auto", "on", "off")

# Work is counted in rough microseconds of uncompiled running.
WORK_BEFORE_COMPILING = 1_000_000

# No reference counts, which Numba would otherwise keep for the arrays passed to each helper.
_NUMBA_OPTIONS = {"_nrt": False, "error_model": "numpy"}

_mode: ContextVar[str] = ContextVar("jit_mode", default="auto")
_unregistered_helpers: list[Callable[..., Any]] = []
_work_done = 0


@contextmanager
def jit_mode(mode: str) -> Iterator[None]:
    check_choice("--jit", mode, JIT_MODES)
    token = _mode.set(mode)
    try:
        yield
    finally:
        _mode.reset(token)


def runs_compiled() -> bool:
    """Whether the next kernel would run compiled, however small its input."""
    mode = _mode.get()
    return mode == "on" or (mode == "auto" and _work_done >= WORK_BEFORE_COMPILING)


def helper(function: Callable[Params, Returned]) -> Callable[Params, Returned]:
    """Mark a function that kernels call."""
    _unregistered_helpers.append(function)
    return function


class Kernel(Generic[Params, Returned]):
    """A function that fills the arrays it is given."""

    def __init__(self, function: Callable[Params, Returned]) -> None:
        self._plain = function
        self._compiled: Any = None

    def for_work(self, work: int) -> Callable[Params, Returned]:
        """The form of this kernel that suits so much more work."""
        global _work_done
        if _mode.get() == "auto":
            _work_done += work
        if not runs_compiled():
            return self._plain
        if self._compiled is None:
            progress.report("Loading the kernels (the first run compiles them)")
            self._compiled = self._dispatcher(cache=True)
        return self._run_compiled

    def _run_compiled(self, *args: Params.args, **kwargs: Params.kwargs) -> Returned:
        returned: Returned
        try:
            returned = self._compiled(*args, **kwargs)
        except Exception:
            # A kernel never raises, so this is a cache that cannot be read or written.
            self._compiled = self._dispatcher(cache=False)
            returned = self._compiled(*args, **kwargs)
        return returned

    def _dispatcher(self, *, cache: bool) -> Any:
        import numba
        from numba.extending import register_jitable

        for function in list(_unregistered_helpers):
            register_jitable(**_NUMBA_OPTIONS)(function)
        _unregistered_helpers.clear()
        try:
            return numba.njit(nogil=True, cache=cache, **_NUMBA_OPTIONS)(self._plain)
        except RuntimeError:
            # Numba has tried the package's folder and the user's, and can write to neither.
            return numba.njit(nogil=True, **_NUMBA_OPTIONS)(self._plain)
