"""Calls a kernel's machine code. Only making that code needs Numba, whose import takes longer than most jobs."""

import ctypes
import os
import struct
import threading
from collections.abc import Callable
from typing import Any

from llvmlite import binding as llvm

from detect_eval import progress
from detect_eval.kernels.compiled import cache
from detect_eval.kernels.compiled.arguments import ArgumentType, flatten, word_formats
from detect_eval.kernels.compiled.target import target_machine, target_name

ENTRY = "enter_kernel"

_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)
# Under these a kernel is left to Numba, which can raise from it, or not compile it.
_DEBUGGING = ("NUMBA_BOUNDSCHECK", "NUMBA_DISABLE_JIT")

_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)

# Takes a kernel's arguments, and the same as words.
_Caller = Callable[[tuple[Any, ...], list[int | float]], Any]


class Compiled:
    """A kernel, compiled for each combination of types that it is called with. Calls release the GIL."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._callers: dict[ArgumentType, _Caller] = {}

    def __call__(self, *arguments: Any) -> Any:
        words: list[int | float] = []
        held: list[Any] = []
        signature = flatten(arguments, words, held)
        if signature not in self._callers:
            with _lock:
                if signature not in self._callers:
                    self._callers[signature] = self._caller(signature)
        return self._callers[signature](arguments, words)

    def _caller(self, signature: ArgumentType) -> _Caller:
        is_debugged = any(os.environ.get(name, "0") not in ("", "0") for name in _DEBUGGING)
        code = None if is_debugged else self._code(signature)
        address = 0 if code is None else _loaded(code)
        if not address:
            from detect_eval.kernels.compiled.compiling import left_to_numba

            dispatcher = left_to_numba(self._function)
            return lambda arguments, _: dispatcher(*arguments)

        entry, pack = _PROTOTYPE(address), struct.Struct(word_formats(signature)).pack
        return lambda _, words: entry(pack(*words))

    def _code(self, signature: ArgumentType) -> bytes | None:
        function = self._function
        name = cache.entry_name(function.__name__, f"{function.__module__} {signature} {target_name()}")
        if (code := cache.read(name)) is not None:
            return code
        with progress.aside("Compiling the kernels, once; later runs start at once"):
            from detect_eval.kernels.compiled.compiling import machine_code

            code = machine_code(function, signature, ENTRY)
        if code is not None:
            cache.write(name, code)
        return code


def _loaded(code: bytes) -> int:
    """The address of its entry, or 0."""
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address: int = engine.get_function_address(ENTRY)
    engine.detach()  # so that the code is never freed
    return address
