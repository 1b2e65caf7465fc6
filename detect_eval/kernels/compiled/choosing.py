"""Calls a kernel in the quickest way that works: as our own machine code, through Numba's ``njit``, or as Python."""

import os
import threading
from collections.abc import Callable
from typing import Any

from detect_eval import progress
from detect_eval.errors import quote
from detect_eval.kernels.compiled import cache
from detect_eval.kernels.compiled.arguments import ArgumentType, Words, flatten, unified

_COMPILING = "Compiling the kernels, once; later runs start at once"
# Under these a kernel is left to Numba, which can raise from it, or not compile it.
_DEBUGGING = ("NUMBA_BOUNDSCHECK", "NUMBA_DISABLE_JIT")

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)

# Takes a kernel's arguments, and the same as words.
_Caller = Callable[[tuple[Any, ...], Words], Any]

_NO_MACHINE_CODE = "This Numba or llvmlite cannot make detect-eval's own machine code ({}), so the kernels use njit."
_NO_NUMBA = "Numba cannot compile the kernels ({}), so they run as plain Python."
# Each is told once.
_failures: set[str] = set()


class Compiled:
    """A kernel, compiled for each combination of types that it is called with. Calls release the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._callers: dict[ArgumentType, _Caller] = {}

    def __call__(self, *arguments: Any) -> Any:
        words: Words = []
        held: list[Any] = []
        signature = flatten(arguments, words, held)
        if signature not in self._callers:
            with _lock:
                if signature not in self._callers:
                    self._callers[signature] = self._caller(signature, arguments)
        return self._callers[signature](arguments, words)

    def _caller(self, signature: ArgumentType, arguments: tuple[Any, ...]) -> _Caller:
        function = self._function
        is_debugged = any(os.environ.get(name, "0") not in ("", "0") for name in _DEBUGGING)
        if not is_debugged and _NO_MACHINE_CODE not in _failures:
            try:
                entry = _machine_code(function, signature)
            except Exception as error:  # private parts can change in any way
                _tell(_NO_MACHINE_CODE, error)
            else:
                return lambda _, words: entry(words)
        try:
            from detect_eval.kernels.compiled.jitting import jitted

            with progress.aside(_COMPILING):
                dispatcher, folder = jitted(function, unified(arguments), is_cached=not is_debugged)
        except Exception as error:
            _tell(_NO_NUMBA, error)
            cache.places.pop((function, signature), None)
            return lambda arguments, _: function(*arguments)
        if not is_debugged:
            cache.places[function, signature] = folder
        return lambda arguments, _: dispatcher(*unified(arguments))


def _machine_code(function: Callable[..., Any], signature: ArgumentType) -> Callable[[Words], int]:
    """Only making it needs Numba, whose import takes longer than most jobs."""
    from detect_eval.kernels.compiled.loading import loaded, target_name

    name = cache.entry_name(function.__name__, f"{function.__module__} {signature} {target_name()}")
    if found := cache.read(name):
        code, cache.places[function, signature] = found
        return loaded(code, signature)
    with progress.aside(_COMPILING):
        from detect_eval.kernels.compiled.compiling import machine_code
        from detect_eval.kernels.compiled.probe import check_machine_code

        check_machine_code()
        code = machine_code(function, signature)
    entry = loaded(code, signature)
    cache.places[function, signature] = cache.write(name, code)
    return entry


def _tell(failure: str, error: Exception) -> None:
    if failure not in _failures:
        _failures.add(failure)
        cause = f"{type(error).__name__}: {quote(str(error))}"
        progress.tell(f"{failure.format(cause)} That is slower, and gives the same figures.")
