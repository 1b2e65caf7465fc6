"""Writes files whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path

from detect_eval.data.paths import split_suffix
from detect_eval.errors import OutputError
from detect_eval.formats.own_outputs import kind_of
from detect_eval.formats.registry import SUFFIXES


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        raise OutputError(f"{path} cannot be written: {cause}. Choose another place, or make room there.") from None
    except UnicodeEncodeError:
        raise OutputError(f"{path} cannot be written: the locale cannot spell a name. Set PYTHONUTF8=1.") from None


def is_a_stream(path: Path) -> bool:
    """A pipe or a device cannot be replaced, and neither should the log that /dev/stdout leads to."""
    return path.exists() and (not path.is_file() or path.parent.as_posix() in ("/dev", "/dev/fd"))


def is_blank(path: Path) -> bool:
    """As ``touch`` and ``mktemp`` leave a file, or ``echo``."""
    return path.is_file() and path.stat().st_size <= len("\r\n") and not path.read_bytes().strip()


def write_atomically(path: Path, data: bytes) -> None:
    with writing(path):
        if is_a_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists() and not os.access(target, os.W_OK):  # a rename would not ask
            raise OSError("it is read-only")
        draft = target.with_name(draft_name())
        try:
            draft.write_bytes(data)
            with draft.open("ab") as file:
                os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
            with suppress(OSError):
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def draft_name() -> str:
    return f".detect-eval-{os.urandom(6).hex()}.tmp"


def refuse_to_overwrite(path: Path, inputs: Iterable[str | None]) -> None:
    def is_it(given: Path) -> bool:
        # A baseline need not be there yet.
        return path.samefile(given) if path.exists() and given.exists() else path.resolve() == given.resolve()

    def is_among(given: Path) -> bool:
        return given.is_dir() and path.resolve().is_relative_to(given.resolve()) and _may_hold_labels(path)

    if not is_a_stream(path) and any(is_it(Path(given)) or is_among(Path(given)) for given in inputs if given):
        raise OutputError(f"{path} is one of the inputs, and would be lost. Write to another file.")


def _may_hold_labels(path: Path) -> bool:
    """An earlier report may lie in the folder of an input."""
    is_read = path.is_file() and split_suffix(path.name)[1] in chain.from_iterable(SUFFIXES.values())
    return is_read and kind_of(path) is None
