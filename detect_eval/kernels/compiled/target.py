"""The processor that code is made for: this one, unless Numba's own variables name another."""

import os
from contextlib import suppress
from functools import cache
from typing import Any

import llvmlite
from llvmlite import binding as llvm


@cache
def _processor() -> tuple[str, str]:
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
