"""``detect-eval warm``."""

from pathlib import Path

import click

from detect_eval.cli.screen import show
from detect_eval.errors import OutputError, counted
from detect_eval.kernels.compiled import cache
from detect_eval.kernels.compiled.shipping import every_kernel
from detect_eval.render.progress_bar import progress_bar


@click.command("warm", short_help="Compile any kernel that did not come compiled.")
def warm_command() -> None:
    """Compile into the cache each kernel that the package does not have compiled, so that no later run waits for it.

    That is needed only on a rare platform, or after a kernel is edited. NUMBA_CACHE_DIR chooses the folder. For a
    container image that will run on other processors, set NUMBA_CPU_NAME=generic, both now and then.

    \b
    Example:
      detect-eval warm
    """
    folders: list[Path] = []
    with progress_bar():
        for kernel in every_kernel():
            kernel.compiled()
            folders = _folders()
    show(f"{counted(len(cache.places), 'kernel')} ready in {' and '.join(map(str, folders)) or 'no cache'}.")


def _folders() -> list[Path]:
    if None in cache.places.values():
        tried = " or ".join(map(str, cache.folders()))
        raise OutputError(f"The kernels cannot be written to {tried}. Set NUMBA_CACHE_DIR to a folder that takes them.")
    return sorted(set(filter(None, cache.places.values())))
