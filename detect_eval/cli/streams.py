"""Output for programs to read, kept apart from what is printed for people."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from io import UnsupportedOperation
from pathlib import Path
from typing import BinaryIO

import click

from detect_eval.cli.screen import show_warnings
from detect_eval.formats.overwriting import OutputFile
from detect_eval.formats.own_outputs import Kind
from detect_eval.text import inert_json


@contextmanager
def reserved_stdout() -> Iterator[BinaryIO]:
    """Meanwhile, what a user's code prints goes to standard error, even from C or from a child process."""
    with ExitStack() as stack:
        stream = sys.stdout.buffer
        with suppress(UnsupportedOperation):  # it may have no descriptor
            ours, other = stream.fileno(), sys.stderr.fileno()
            stream = stack.enter_context(os.fdopen(os.dup(ours), "wb"))
            stack.callback(os.dup2, stream.fileno(), ours)
            os.dup2(other, ours)
        stack.enter_context(redirect_stdout(sys.stderr))
        yield stream


class JsonTarget:
    """Where ``--json`` sends the figures. Made before the work starts, so that it can refuse in time."""

    def __init__(self, path: str | None, kind: Kind, inputs: Iterable[str | None], *, force: bool) -> None:
        self.is_stdout = path == "-"
        self._file = None if path is None or self.is_stdout else OutputFile(Path(path), kind, force)
        if self._file:
            self._file.check(inputs)

    def write(self, text: str, warnings: Sequence[str]) -> None:
        if self._file:
            self._file.write(text.encode())
        elif self.is_stdout:
            show_warnings(warnings)
            click.echo(inert_json(text), nl=False)
