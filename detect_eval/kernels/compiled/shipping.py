"""Compiles every kernel ahead of time. The build runs this file, with a folder to fill.

With no folder it fills that of this checkout, for this platform alone.
"""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from pkgutil import walk_packages
from typing import Any

from detect_eval import kernels
from detect_eval.kernels.compiled import cache
from detect_eval.kernels.compiled.targets import TRIPLES, Target, this_platform, this_target
from detect_eval.kernels.cores import usable_cores
from detect_eval.kernels.runtime import Kernel

_MOST_PROCESSES = 4  # each has its own Numba, of some hundred megabytes


def every_kernel() -> list[Kernel[..., Any]]:
    names = (module.name for module in walk_packages(kernels.__path__, f"{kernels.__name__}."))
    modules = (import_module(name) for name in names if not name.startswith(str(__package__)))
    members = (member for module in modules for member in vars(module).values())
    return list(dict.fromkeys(member for member in members if isinstance(member, Kernel)))


def _ship(folder: Path, triples: dict[str, str]) -> None:
    targets = {platform: Target(triple) for platform, triple in triples.items()} | {this_platform(): this_target()}
    lacking = [
        place
        for place, kernel in enumerate(every_kernel())
        if not all(cache.read(cache.entry_name(kernel.plain, platform), [folder]) for platform in targets)
    ]
    compile_one, processes = partial(_compile, folder, targets), min(usable_cores(), _MOST_PROCESSES)
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        list(pool.map(compile_one, lacking))


def _compile(folder: Path, targets: dict[str, Target], place: int) -> None:
    """A kernel goes to another process by its place among them."""
    from detect_eval.kernels.compiled.compiling import machine_code
    from detect_eval.kernels.compiled.probe import check_machine_code

    check_machine_code()
    kernel = every_kernel()[place].plain
    for platform, code in zip(targets, machine_code(kernel, list(targets.values())), strict=True):
        if not cache.write(cache.entry_name(kernel, platform), code, [folder]):
            raise OSError(f"The kernels cannot be written to {folder}.")


if __name__ == "__main__":
    # The code must run on any processor of its family, whatever the builder has told Numba.
    for variable in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[variable]
    os.environ["NUMBA_CPU_NAME"] = "generic"
    is_for_all = len(sys.argv) > 1 and this_platform() == "linux-x86_64"
    _ship(Path(sys.argv[1]) if len(sys.argv) > 1 else cache.SHIPPED, TRIPLES if is_for_all else {})
