"""Runs a task that holds the GIL on another core."""

import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryFile
from typing import TypeVar

Returned = TypeVar("Returned")

# It finds its modules where we do. A fork would be quicker, but is unsafe beside the progress bar's thread.
_PROGRAM = """
import sys
sys.path[:] = sys.argv[1:]
import gc, os, pickle
gc.disable()
pickle.dump(pickle.load(sys.stdin.buffer)(), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
sys.stdout.flush()
os._exit(0)
"""


@contextmanager
def in_second_process(task: Callable[[], Returned], *, is_worth_it: bool) -> Iterator[Callable[[], Returned]]:
    """Starts the task, and gives a function that waits for its value. The process ends with the block.

    If that process cannot start or fails, the task runs in this one, which also raises whatever is wrong with it.
    """

    def answer() -> Returned:
        if process is not None and process.wait() == 0:
            answered.seek(0)
            with suppress(pickle.UnpicklingError, EOFError):  # something else may have printed
                value: Returned = pickle.load(answered)
                return value
        return task()

    with ExitStack() as stack:
        process = None
        if is_worth_it and sys.executable:
            with suppress(OSError), TemporaryFile() as asked:
                # Files, as a pipe would make each side wait for the other.
                answered = stack.enter_context(TemporaryFile())
                pickle.dump(task, asked, pickle.HIGHEST_PROTOCOL)
                asked.seek(0)
                command = [sys.executable, "-c", _PROGRAM, *sys.path]
                process = subprocess.Popen(command, stdin=asked, stdout=answered, stderr=subprocess.DEVNULL)
                stack.enter_context(process)
                stack.callback(process.kill)
        yield answer
