"""The processors and systems that machine code is made for."""

import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

# A wheel that is built on the first has code for all, and any other for its own. On Windows, LLVM loads only ELF.
TRIPLES = {
    "linux-x86_64": "x86_64-unknown-linux-gnu",
    "linux-aarch64": "aarch64-unknown-linux-gnu",
    "darwin-arm64": "arm64-apple-darwin20",
    "win-amd64": "x86_64-pc-windows-msvc-elf",
}


class Target(NamedTuple):
    triple: str
    processor: str = "generic"
    features: str = ""

    def machine(self) -> Any:
        from llvmlite import binding as llvm

        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        target = llvm.Target.from_triple(self.triple)
        # What LLVM's loader needs on each family.
        addresses = "static" if target.name.startswith("x86") else "pic" if target.name.startswith("ppc") else "default"
        return target.create_target_machine(
            self.processor, self.features, opt=3, reloc=addresses, codemodel="jitdefault", jit=True
        )


def this_platform() -> str:
    """That of the interpreter, which may be emulated, or have fewer bits than the processor."""
    if sys.platform == "win32":
        import sysconfig

        return sysconfig.get_platform()
    return f"{sys.platform}-{os.uname().machine}" + ("" if sys.maxsize > 2**32 else "-32")


@cache
def this_target() -> Target:
    """With this processor, unless Numba's own variables name another."""
    from llvmlite import binding as llvm

    name, features = os.environ.get("NUMBA_CPU_NAME"), os.environ.get("NUMBA_CPU_FEATURES")
    if features is None and name != "generic":
        with suppress(RuntimeError):  # LLVM cannot list them on every system
            features = llvm.get_host_cpu_features().flatten()
    return Target(llvm.get_process_triple(), name or llvm.get_host_cpu_name(), features or "")
