"""Loads a kernel's machine code with llvmlite alone, and says which processor it is for."""

import ctypes
import os
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite
from llvmlite import binding as llvm

from detect_eval.kernels.compiled.arguments import ArgumentType, Words, word_formats

ENTRY = "enter_kernel"

_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)


def loaded(code: bytes, signature: ArgumentType) -> Callable[[Words], int]:
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = engine.get_function_address(ENTRY)
    engine.detach()  # so that the code is never freed
    if not address:
        raise LookupError(f"the code has no symbol {ENTRY}")
    entry, pack = _PROTOTYPE(address), struct.Struct(word_formats(signature)).pack
    return lambda words: entry(pack(*words))


@cache
def _processor() -> tuple[str, str]:
    """This one, unless Numba's own variables name another."""
    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None and name != "generic":
        with suppress(RuntimeError):  # LLVM cannot list them on every system
            features = llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), features or ""


def target_name() -> str:
    return " ".join((llvmlite.__version__, llvm.get_process_triple(), *_processor()))


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    # What LLVM's loader needs on each family.
    addresses = "static" if target.name.startswith("x86") else "pic" if target.name.startswith("ppc") else "default"
    return target.create_target_machine(*_processor(), opt=3, reloc=addresses, codemodel="jitdefault", jit=True)
