"""Writes files whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from detect_eval.errors import OutputError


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


def holds_data(path: Path) -> bool:
    """Whether anything would be lost with it. Not with a file as ``touch`` and ``mktemp`` leave it, or ``echo``."""
    is_file = path.is_file() and not is_a_stream(path)
    return is_file and (path.stat().st_size > len("\r\n") or bool(path.read_bytes().strip()))


def write_atomically(path: Path, data: bytes) -> None:
    with writing(path):
        if is_a_stream(path):
            with path.open("ab") as stream:
                stream.write(data)
            return
        target = path.resolve()
        if target.exists() and not os.access(target, os.W_OK):  # a rename would not ask
            raise OSError("it is read-only")
        replace_file(target, data)


def replace_file(path: Path, data: bytes) -> None:
    """In one step, so that a reader sees the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(draft_name())
    try:
        draft.write_bytes(data)
        with draft.open("ab") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        with suppress(OSError):
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def draft_name() -> str:
    return f".detect-eval-{os.urandom(6).hex()}.tmp"
