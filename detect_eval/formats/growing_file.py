"""A native file that is written an image at a time, so that a run that stops has lost nothing."""

import json
import os
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from detect_eval.data.table import Table
from detect_eval.data.texts import TEXT
from detect_eval.disk import holds_data, is_a_stream, writing
from detect_eval.errors import InputError, OutputError, option
from detect_eval.formats.class_files import PathLike
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.reading import read_file
from detect_eval.formats.writers import native
from detect_eval.formats.writers.fitting import fitted

OTHER_SUFFIXES = (".gz", ".csv", ".xml", ".txt")


class GrowingFile(ExitStack):
    """It is not touched before the first image is done."""

    def __init__(self, out: PathLike | BinaryIO, *, resume: bool, force: bool) -> None:
        super().__init__()
        self._stream: BinaryIO | None = None if isinstance(out, str | os.PathLike) else out
        path = out if isinstance(out, str | os.PathLike) else "standard output"
        self._path = Path(path)
        self._kept_bytes, self._needs_a_newline = 0, False
        self._is_simplified = False
        self.earlier: Table | None = None
        if resume and force:
            raise InputError(
                f"{option('resume', True)} keeps the earlier work and {option('force', True)} drops it. Give one of "
                "them."
            )
        if not os.fspath(path) or self._path.is_dir() or self._path.suffix.lower() in OTHER_SUFFIXES:
            raise OutputError(f"{path} cannot take JSON Lines. Give a file such as found.jsonl, and convert it later.")
        if self._stream or force or not holds_data(self._path):
            return
        if not resume:
            raise OutputError(
                f"{path} already exists. Give {option('resume', True)} to go on from there, or {option('force', True)} "
                "to start anew."
            )
        self._read_earlier()

    @property
    def losses(self) -> list[str]:
        loss = "The native format has one ring an object, so masks and holes were written as outlines."
        return [loss] if self._is_simplified else []

    def add(self, image: Table) -> None:
        table = fitted(replace(image, lists_runs=True), "native", native.HOLDS)
        if TEXT in image.attributes:  # an empty one says that a code was found and not read
            table = replace(table, attributes={TEXT: image.attributes[TEXT], **table.attributes})
        shapes = image.shapes
        self._is_simplified |= shapes.masks is not None or bool((shapes.outlines.ring_counts > 1).any())
        line = "\n" * self._needs_a_newline + str(native.write(table).text)
        with writing(self._path):
            stream = self._stream = self._stream or self._open()
            stream.write(line.encode(errors="backslashreplace"))
            stream.flush()
        self._needs_a_newline = False

    def _open(self) -> BinaryIO:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        stream = self.enter_context(self._path.open("ab"))
        if not is_a_stream(self._path):
            stream.truncate(self._kept_bytes)
        return stream

    def _read_earlier(self) -> None:
        data = Source(self._path).read_bytes()
        if len(data) != self._path.stat().st_size:
            raise OutputError(f"{self._path} is compressed, so it cannot be resumed. Unpack it first.")
        whole = data[: max(map(data.rfind, (b"\n", b"\r"))) + 1]
        data = whole if _is_half_a_line(data[len(whole) :]) else data
        self._kept_bytes, self._needs_a_newline = len(data), data != whole
        if not data.strip():
            return
        self.earlier = read_file(Source(self._path, piped=data), Reading())
        if self.earlier.format != "native" or not data.lstrip(b"\xef\xbb\xbf").startswith(b"{"):
            raise OutputError(f"{self._path} is not native JSON Lines, so it cannot be resumed. Give another path.")


def _is_half_a_line(tail: bytes) -> bool:
    """As a run that was killed may leave."""
    try:
        json.loads(tail)
    except (ValueError, RecursionError):
        return tail.startswith(b'{"image"'[: len(tail)])
    return False
