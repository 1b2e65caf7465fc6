"""Makes a kernel's object file into a function."""

import ctypes
import struct
from collections.abc import Callable
from typing import Any

from detect_eval.kernels.compiled.arguments import Words, flatten, signature_of, word_formats
from detect_eval.kernels.compiled.linking import linked
from detect_eval.kernels.compiled.targets import this_platform, this_target

ENTRY = "enter_kernel"

_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_char_p)


def loaded(code: bytes, kernel: Callable[..., Any]) -> Callable[..., int]:
    address = linked(code)[ENTRY] if this_platform() == "linux-x86_64" else _linked_by_llvm(code)
    signature = signature_of(kernel)
    entry, pack = _PROTOTYPE(address), struct.Struct(word_formats(signature)).pack

    def call(*arguments: Any) -> int:
        words: Words = []
        held: list[Any] = []
        flatten(arguments, signature, words, held)
        answer: int = entry(pack(*words))
        return answer

    return call


def _linked_by_llvm(code: bytes) -> int:
    from llvmlite import binding as llvm

    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), this_target().machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address: int = engine.get_function_address(ENTRY)
    engine.detach()  # so that the code is never freed
    if not address:
        raise LookupError(f"the code has no symbol {ENTRY}")
    return address
