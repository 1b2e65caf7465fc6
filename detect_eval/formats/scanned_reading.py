"""Tries the scanner on a file that is large enough to repay it."""

from contextlib import suppress

from detect_eval.data.table import Table
from detect_eval.errors import InputError
from detect_eval.formats.options import Reading
from detect_eval.formats.parsing.source import Source
from detect_eval.formats.recognition import read_with, recognise
from detect_eval.formats.registry import JSON, READERS, SUFFIXES, Reader
from detect_eval.kernels.runtime import current_runtime

_GZIP_RATIO = 4
_LEAST_BYTES = 1 << 16


def scanned(source: Source, reading: Reading) -> tuple[Reader, Table] | None:
    """None for a file that the plain readers are to take."""
    if not is_worth_scanning(source):
        return None
    from detect_eval.formats.readers.coco import LISTS
    from detect_eval.formats.readers.panoptic import SEGMENTS
    from detect_eval.formats.scanning.document import ScannedSource
    from detect_eval.formats.scanning.schema import Schema, Unscannable

    with suppress(Unscannable, InputError, UnicodeError, OSError, MemoryError):
        source = ScannedSource(source, {**LISTS, "annotations": Schema((*LISTS["annotations"].fields, SEGMENTS))})
        reader = recognise(source, READERS[: max(place for place, own in enumerate(READERS) if own.can_scan) + 1])
        if reader is not None and reader.can_scan and reading.format in (None, reader.format):
            return reader, read_with(reader, [source], reading)
    return None


def is_worth_scanning(source: Source) -> bool:
    if any(source.suffix in suffixes for kind, suffixes in SUFFIXES.items() if kind != JSON):
        return False
    try:
        if source.piped is None and not source.path.is_file():
            return False
        size = source.path.stat().st_size if source.piped is None else len(source.piped)
    except OSError:
        return False
    size *= _GZIP_RATIO if source.name.lower().endswith(".gz") else 1
    jit = current_runtime().jit
    return jit == "on" or (jit == "auto" and size >= _LEAST_BYTES)
