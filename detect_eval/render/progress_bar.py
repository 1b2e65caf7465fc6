"""Shows on a terminal how far long work is."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from detect_eval import progress
from detect_eval.text import printable

_SECONDS_BEFORE_A_BAR = 0.5


@contextmanager
def progress_bar() -> Iterator[None]:
    """On a terminal, a bar that appears only if the work turns out long, and leaves no trace."""
    if not sys.stderr.isatty():
        yield
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    # What a detector prints goes above the bar, unless it is bound for a file or a pipe.
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=sys.stdout.isatty())
    bar.add_task("", total=None)

    def listen(stage: str, done: int, total: int | None) -> None:
        # Rich's update cannot take a total back to unknown.
        task = bar.tasks[0]
        task.description, task.completed, task.total = printable(stage), done, total

    timer = threading.Timer(_SECONDS_BEFORE_A_BAR, bar.start)
    timer.start()
    try:
        with progress.reporting_to(listen):
            yield
    finally:
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()
