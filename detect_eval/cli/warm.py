"""``detect-eval warm``."""

import click

from detect_eval.cli.screen import show
from detect_eval.cli.warming import warm
from detect_eval.errors import counted
from detect_eval.render.progress_bar import progress_bar


@click.command("warm", short_help="Compile the kernels now, for later runs.")
def warm_command() -> None:
    """Compile every kernel into the cache, so that no later run waits for that.

    Run it when you build a container image, or before CI saves its cache. NUMBA_CACHE_DIR chooses the folder. For an
    image that will run on other processors, set NUMBA_CPU_NAME=generic, both now and then.

    \b
    Example:
      detect-eval warm
    """
    with progress_bar():
        count, folders = warm()
    show(f"{counted(count, 'kernel')} ready in {' and '.join(map(str, folders)) or 'no cache'}.")
