"""Loads a kernel's machine code with llvmlite alone."""

import ctypes
import struct
from collections.abc import Callable

from llvmlite import binding as llvm

from detect_eval.kernels.compiled.arguments import ArgumentType, Words, word_formats
from detect_eval.kernels.compiled.target import target_machine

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
